"""What users hold becomes plain keys. Texts, tags, edges, contexts, queries and `among` all come through here.

No library is imported that the user has not imported.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

_SCALARS = frozenset({str, int, float, bytes, bool, type(None)})
_TABLES = frozenset({
    "pandas.DataFrame", "polars.DataFrame", "polars.LazyFrame", "pyarrow.Table", "pyarrow.RecordBatch",
    "datasets.Dataset", "datasets.DatasetDict", "datasets.IterableDataset", "datasets.IterableDatasetDict",
})  # fmt: skip


@functools.cache
def names_of(kind: type) -> frozenset[str]:
    return frozenset(f"{each.__module__.partition('.')[0]}.{each.__name__}" for each in kind.__mro__)


def is_a(value: Any, *names: str) -> bool:
    """`isinstance`, for classes given as "package.Name"."""
    return not names_of(type(value)).isdisjoint(names)  # type: ignore[arg-type]


def is_table(value: Any) -> bool:
    return is_a(value, *_TABLES)


def is_arrow(value: Any) -> bool:
    return is_a(value, "pyarrow.Array", "pyarrow.ChunkedArray")


def in_place(given: Any) -> Any:
    """A tensor or a column as a NumPy or an Arrow array, with no Python object for a cell. Anything else as it is."""
    if is_a(given, "torch.Tensor"):
        return (given.float() if "bfloat" in str(given.dtype) else given).numpy(force=True)
    if isinstance(given, np.matrix):
        return np.asarray(given)
    if is_a(given, "pandas.Series", "pandas.Index"):
        if hasattr(given.dtype, "pyarrow_dtype"):
            return given.array.__arrow_array__()
        in_numpy = isinstance(given.dtype, np.dtype) and given.dtype.kind not in "mM"
        return given.to_numpy() if in_numpy else given.to_numpy(object)
    if is_a(given, "polars.Series") and given.dtype.is_nested():
        if "Int128" in str(given.dtype):
            raise TypeError("Arrow cannot hold 128-bit integers; use column.cast(polars.List(polars.String)), or Int64")
        try:
            return given.to_arrow()
        except ImportError as error:
            raise ImportError("a Polars column of lists needs pyarrow; install it, or pass .to_list()") from error
    if is_a(given, "polars.Series"):
        return given.to_numpy() if given.dtype.is_numeric() and not given.null_count() else given.to_list()
    if is_a(given, "datasets.Column") and is_a(given.source, "datasets.Dataset"):
        as_stored = given.source.format["type"] != "custom"  # a transform changes the rows as they are read
        return given.source.select_columns(given.column_name).with_format("arrow")[:].column(0) if as_stored else given
    return given


def plain(given: Any) -> Any:
    """Python's own value for a scalar, and lists for an array, a tensor or a column. Anything else as it is.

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


def refuse_table(given: Any, what: str) -> None:
    if is_a(given, "scipy.spmatrix", "scipy.sparray"):
        raise TypeError(f"{what} is a sparse matrix; pass the columns that each row has, as in matrix.tolil().rows")
    if is_table(given):
        raise TypeError(
            f"{what} is a whole {type(given).__name__}, so its items would be the names of its columns; "
            "pass the column that holds them, such as table['tokens']"
        )


def plain_list(given: Any, what: str) -> list[Any]:
    """The items of anything that holds several. `what` names it in an error."""
    if type(found := plain(given)) is not list:
        refuse_table(given, what)
        if isinstance(found, (str, bytes)) or not isinstance(found, Iterable):
            raise TypeError(f"{what} must be a list, an array or a column, and not {given!r:.60}")
        found = plain(list(found))
    items: list[Any] = found
    return items


def plain_column(given: Any, what: str) -> list[Any]:
    """The same where each item belongs to a row of something else, so that a masked cell is None."""
    return plain_list(given.tolist() if np.ma.isMaskedArray(given) and given.ndim == 1 else given, what)


def sliceable(given: Any, what: str) -> Any:
    """A batch with a length, of which one part at a time can be made plain."""
    found = in_place(given)
    whole = type(found) in (list, tuple) or is_arrow(found) or (isinstance(found, np.ndarray) and found.ndim)
    return found if whole else plain_list(found, what)


def is_missing(key: Any) -> bool:
    return key is None or (isinstance(key, float) and key != key)
