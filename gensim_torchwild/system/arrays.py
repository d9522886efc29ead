"""NumPy arrays in the form that compiled code wants."""

from __future__ import annotations

import ctypes
import types
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
NOTHING = np.zeros(0, np.int64)
#: Both are in bytes.
CACHE_LINE = 64
HUGE_PAGE = 2 << 20
#: Large tables are worked on in chunks of this many floats, which stay in the cache.
_CHUNK_FLOATS = 1 << 19


def address(array: Array) -> int:
    """Return where a writable, contiguous array begins. This is several times faster than `array.ctypes.data`."""
    return ctypes.addressof(ctypes.c_char.from_buffer(array.data))


def aligned(count: int, dtype: Any, boundary: int = CACHE_LINE) -> Array:
    """Return zeros on cache lines, or huge pages, that nothing else shares. NumPy asks for huge pages from 4 MB."""
    size = count * np.dtype(dtype).itemsize
    raw = np.zeros(size + 2 * boundary, np.uint8)
    start = -address(raw) % boundary
    return raw[start : start + size].view(dtype)


def is_kernel_ready(table: Array) -> bool:
    """Return whether compiled code can use a table of weights as it is."""
    return bool(table.dtype == np.float32 and table.flags.c_contiguous and table.flags.aligned)


def for_reading(values: Any, dtype: Any) -> Array:
    """Return a contiguous array that compiled code will only read, if possible without a copy.

    To numba a read-only array is another type, which would need another compilation. So it is marked as writable.
    """
    array: Array = np.ascontiguousarray(values, dtype)
    if not array.flags.aligned:
        return array.copy()
    if array.flags.writeable:
        return array
    interface = {**array.__array_interface__, "data": (array.ctypes.data, False)}
    return np.asarray(types.SimpleNamespace(__array_interface__=interface, owner=array))


def padded(table: Array, rows: int, value: Any = 0) -> Array:
    """Return the table with at least that many rows, of which any new ones hold `value`."""
    if len(table) >= rows:
        return table
    return np.concatenate([table, np.full((rows - len(table), *table.shape[1:]), value, table.dtype)])


def bounds_of(lengths: Any) -> Array:
    """Return where each of some lists begins when they lie end to end, followed by where the last one ends."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    bounds[1:] = lengths
    return bounds.cumsum(out=bounds)


def row_chunks(first: int, stop: int, width: int) -> Iterator[slice]:
    """Cut rows `first` to `stop` of a table of that width into chunks."""
    step = max(_CHUNK_FLOATS // width, 1)
    return (slice(start, min(start + step, stop)) for start in range(first, stop, step))
