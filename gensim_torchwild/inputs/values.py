"""Turning what users hold into plain keys. Texts, tags, edges, contexts, queries and `among` all come through here.

No library is imported that the user has not imported.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

_SCALARS = frozenset({str, int, float, bytes, bool, type(None)})
_TABLES = frozenset(
    {
        "pandas.DataFrame",
        "polars.DataFrame",
        "polars.LazyFrame",
        "pyarrow.Table",
        "pyarrow.RecordBatch",
        "datasets.Dataset",
        "datasets.DatasetDict",
        "datasets.IterableDataset",
        "datasets.IterableDatasetDict",
    }
)


@functools.cache
def names_of(kind: type) -> frozenset[str]:
    return frozenset(f"{each.__module__.partition('.')[0]}.{each.__name__}" for each in kind.__mro__)


def is_a(value: Any, *names: str) -> bool:
    """Like `isinstance`, for classes that are named as "package.Name", and need not have been imported."""
    return not names_of(type(value)).isdisjoint(names)  # type: ignore[arg-type]


def is_table(value: Any) -> bool:
    return is_a(value, *_TABLES)


def is_arrow(value: Any) -> bool:
    return is_a(value, "pyarrow.Array", "pyarrow.ChunkedArray")


def is_document(text: Any) -> bool:
    return hasattr(text, "words") and hasattr(text, "tags")


def _from_pandas(column: Any) -> Any:
    """Convert a Series, an Index or one of pandas' own arrays."""
    dtype = column.dtype
    if hasattr(dtype, "pyarrow_dtype"):
        return getattr(column, "array", column).__arrow_array__()
    if hasattr(dtype, "categories"):  # with a null, pandas would convert integers through floats
        categories = np.append(dtype.categories.to_numpy(object), np.array([None]))
        return categories[getattr(column, "array", column).codes]
    in_numpy = isinstance(dtype, np.dtype) and dtype.kind not in "mM"
    return column.to_numpy() if in_numpy else column.to_numpy(object)


def _from_polars(column: Any) -> Any:
    if column.dtype.is_nested() and "Int128" not in str(column.dtype):  # Arrow has no such integers
        with contextlib.suppress(ImportError):  # pyarrow is optional
            return column.to_arrow()
    return column.to_numpy() if column.dtype.is_numeric() and not column.null_count() else column.to_list()


def in_place(given: Any) -> Any:
    """Return a tensor or a column as a NumPy or an Arrow array, if possible without a copy. Others are unchanged."""
    if is_a(given, "torch.Tensor"):
        return (given.float() if "bfloat" in str(given.dtype) else given).numpy(force=True)
    if isinstance(given, np.matrix):
        return np.asarray(given)
    if is_a(given, "pandas.Series", "pandas.Index", "pandas.ExtensionArray"):
        return _from_pandas(given)
    if is_a(given, "polars.Series"):
        return _from_polars(given)
    if is_a(given, "datasets.Column") and is_a(given.source, "datasets.Dataset"):
        as_stored = given.source.format["type"] != "custom"  # a transform changes the rows as they are read
        return given.source.select_columns(given.column_name).with_format("arrow")[:].column(0) if as_stored else given
    return given


def plain(given: Any) -> Any:
    """Return Python's own value for a scalar, and lists for an array, a tensor or a column. Anything else is unchanged.

    A null becomes None. A masked cell is left out of its list.
    """
    if type(given) in _SCALARS:
        return given
    if type(given) is list:
        return given if _SCALARS.issuperset(map(type, given)) else list(map(plain, given))
    if given is np.ma.masked or is_a(given, "pandas.NAType", "pandas.NaTType"):
        return None
    if is_a(given, "pyarrow.Scalar"):
        return given.as_py()
    if is_arrow(given := in_place(given)):
        return given.to_pylist()
    if not isinstance(given, (np.ndarray, np.generic)):
        return given
    if np.ma.isMaskedArray(given):
        return list(map(plain, given)) if given.ndim > 1 else plain(np.ma.compressed(given))
    if given.dtype.kind in "mM":  # Python's dates do not equal these
        return list(given) if isinstance(given, np.ndarray) and given.ndim else given
    return plain(given.tolist()) if given.dtype == object else given.tolist()


def plain_number(given: Any) -> Any:
    """Like `plain`, for an argument that is one number. gensim also takes an array that holds only that."""
    return given.item() if isinstance(given, np.ndarray) else plain(given)


def refuse_table(given: Any, what: str) -> None:
    if is_a(given, "scipy.spmatrix", "scipy.sparray"):
        raise TypeError(f"{what} is a sparse matrix; pass the columns that each row has, as in matrix.tolil().rows")
    if is_table(given):
        raise TypeError(
            f"{what} is a whole {type(given).__name__}, so its items would be the names of its columns; "
            "pass the column that holds them, such as table['tokens']"
        )


def plain_list(given: Any, what: str) -> list[Any]:
    """Return the items of any collection as a list of plain values. `what` names the collection in an error."""
    if type(found := plain(given)) is not list:
        refuse_table(given, what)
        if isinstance(found, (str, bytes)) or not isinstance(found, Iterable):
            raise TypeError(f"{what} must be a list, an array or a column, and not {given!r:.60}")
        found = plain(list(found))
    items: list[Any] = found
    return items


def plain_column(given: Any, what: str) -> list[Any]:
    """Like `plain_list`, for items that each belong to a row of something else. So a masked cell stays, as None."""
    return plain_list(given.tolist() if np.ma.isMaskedArray(given) and given.ndim == 1 else given, what)


def sliceable(given: Any, what: str) -> Any:
    """Return a batch as something that has a length and can be sliced, so that one part at a time can be made plain."""
    found = in_place(given)
    whole = type(found) in (list, tuple) or is_arrow(found) or (isinstance(found, np.ndarray) and found.ndim)
    return found if whole else plain_list(found, what)


def is_missing(key: Any) -> bool:
    return key is None or (isinstance(key, float) and key != key)
