"""NumPy arrays in the form that compiled code wants."""

from __future__ import annotations

import ctypes
import types
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
NOTHING = np.zeros(0, np.int64)
CACHE_LINE, HUGE_PAGE = 64, 2 << 20


def address(array: Array) -> int:
    """Where a writable array with no gaps begins. Several times quicker than `array.ctypes.data`."""
    return ctypes.addressof(ctypes.c_char.from_buffer(array.data))


def aligned(count: int, dtype: Any, boundary: int = CACHE_LINE) -> Array:
    """Zeros on cache lines, or huge pages, that nothing else shares. NumPy asks for huge pages from 4 MB."""
    size = count * np.dtype(dtype).itemsize
    raw = np.zeros(size + 2 * boundary, np.uint8)
    start = -address(raw) % boundary
    return raw[start : start + size].view(dtype)


def for_reading(values: Any, dtype: Any) -> Array:
    """A contiguous array that compiled code will only read, without a copy if it can be helped.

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
    """With at least that many rows."""
    if len(table) >= rows:
        return table
    return np.concatenate([table, np.full((rows - len(table), *table.shape[1:]), value, table.dtype)])


def bounds_of(lengths: Any) -> Array:
    """Where each of some lists begins when they lie end to end, and then the end."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    bounds[1:] = lengths
    return bounds.cumsum(out=bounds)
