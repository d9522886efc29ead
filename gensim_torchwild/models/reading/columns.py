"""Recognising corpora that are arrays or columns, without importing any library that the user has not."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...corpus.arrays import IntegerTexts, arrow_texts, integer_texts, is_arrow
from ...corpus.recording import Recording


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
