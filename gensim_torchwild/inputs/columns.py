"""Recognising corpora that are arrays or columns, without importing any library that the user has not."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..corpus.arrays import IntegerTexts, arrow_texts, integer_texts, is_arrow
from ..corpus.jobs import bounds_of
from ..corpus.recording import Recording, new_numbering, tag_codes


def is_a(value: Any, *names: str) -> bool:
    """`isinstance`, for classes given as "package.Name"."""
    return any(f"{kind.__module__.partition('.')[0]}.{kind.__name__}" in names for kind in type(value).__mro__)


def as_list(corpus: Any) -> Any:
    """The items of a pandas Series or a 1-D array of objects, as they are now. Anything else is left as it is."""
    series = type(corpus).__name__ == "Series" and is_a(corpus, "pandas.Series")
    if (series or type(corpus) is np.ndarray) and corpus.ndim == 1 and corpus.dtype == object:
        return corpus.tolist()
    return corpus


def _as_arrow(corpus: Any) -> Any:
    if is_a(corpus, "polars.Series") and corpus.dtype.is_nested():
        if "Int128" in str(corpus.dtype):
            raise TypeError("Arrow cannot hold 128-bit integers; use column.cast(polars.List(polars.String)), or Int64")
        try:
            return corpus.to_arrow()
        except ImportError as error:
            raise ImportError("training on a Polars column needs pyarrow; install it, or pass .to_list()") from error
    if is_a(corpus, "datasets.Column") and is_a(corpus.source, "datasets.Dataset"):
        plain = corpus.source.format["type"] != "custom"  # a transform changes the rows as they are read
        return corpus.source.select_columns(corpus.column_name).with_format("arrow")[:].column(0) if plain else corpus
    if is_a(corpus, "pandas.Series") and "list" in str(getattr(corpus.dtype, "pyarrow_dtype", "")):
        return corpus.array.__arrow_array__()
    return corpus


def as_numbers(corpus: Any) -> IntegerTexts | Recording | None:
    """The corpus in a form that needs no Python object for a token, if it is an array or a column."""
    if type(corpus) not in (list, tuple) and is_arrow(column := _as_arrow(corpus)):
        return arrow_texts(column)
    return integer_texts(as_list(corpus))


def unmasked(corpus: Any) -> Any:
    """A masked array, or a list of masked rows, as its rows without their masked cells. Anything else as it is."""
    if isinstance(corpus, np.ma.MaskedArray) and corpus.ndim == 2:
        ends = (~np.ma.getmaskarray(corpus)).sum(axis=1).cumsum()
        return np.split(corpus.compressed(), ends[:-1]) if len(corpus) else []
    if type(corpus) in (list, tuple) and corpus and isinstance(corpus[0], np.ma.MaskedArray):
        return [np.ma.compressed(row) for row in corpus]
    return corpus


def _tags_as_array(column: Any) -> Any:
    """NumPy alone would give a masked cell, or the null of a dictionary, another row's value."""
    if is_arrow(column) and (column.null_count or "int" not in str(column.type)[:4]):
        column = column.to_pylist()
    elif np.ma.is_masked(column):
        column = column.tolist()
    return np.asarray(column) if hasattr(column, "__array__") else np.fromiter(column, object)


def with_tags(recording: Recording, column: Any) -> Recording:
    """`column` has a tag, or a list of tags, for each text."""
    if recording.tagged:
        raise ValueError("the texts are documents that have tags already; pass their words, or leave tags out")
    if isinstance(column, (str, bytes)) or not isinstance(column, Iterable):
        raise TypeError(f"tags must have an item for each text, and not be {column!r:.60}; pass the column itself")
    array = _tags_as_array(column)
    if array.ndim not in (1, 2) or len(array) != len(recording):
        raise ValueError(f"there are {len(recording)} texts, and tags of shape {array.shape}; give each text one item")
    if array.dtype.kind in "iu" and (not array.size or 0 <= array.min() <= array.max() < 2**63):
        bounds = np.arange(len(array) + 1) * (array.shape[1] if array.ndim == 2 else 1)
        return dataclasses.replace(recording, tag_bounds=bounds, tags=array.astype(np.int64).ravel())
    lists = [each.tolist() if isinstance(each, np.ndarray) else each for each in array.tolist()]
    lists = [each if isinstance(each, (list, tuple)) else [each] for each in lists]
    for row, tags in enumerate(lists):
        if any(tag is None or tag is np.ma.masked or type(tag).__name__ == "NAType" or tag != tag for tag in tags):
            raise ValueError(f"the tag of text {row} (counting from 0) is missing; drop or fill the nulls first")
        if any(isinstance(tag, (bool, np.bool_)) for tag in tags):
            raise TypeError(f"the tag of text {row} is True or False, which would be the tag 1 or 0; use strings")
    names = new_numbering([])
    codes = np.array(tag_codes(itertools.chain.from_iterable(lists), names), np.int64)
    return dataclasses.replace(
        recording, tag_bounds=bounds_of(list(map(len, lists))), tags=codes, tag_names=list(names)
    )
