"""Finding the words and lines in UTF-8 bytes, 64 bytes at a time, exactly as `str.split()` would."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core.types import int64, uint8, uint64
from numba.cpython.unsafe.numbers import trailing_zeros

from ..kernels.interface import Array
from ..kernels.jit import CHECKED, Entry, inline
from ..kernels.lanes import I64, Lanes, primitive
from ..kernels.simd import address_of

#: Compiled code reads up to this far past the end of the text.
PADDING = 128
NEWLINE, SPACE = 10, 32
_U = np.uint64


class Words(NamedTuple):
    """Word `i` is `data[starts[i]:stops[i]]`."""

    data: Array
    starts: Array
    stops: Array


@primitive(uint64(int64, uint8, uint8))
def _bytes_between(builder: Any, address: Any, low: Any, high: Any) -> Any:
    """One bit for each of 64 bytes: is it in `[low, high]`?"""
    lanes = Lanes(builder, 64, kind=ir.IntType(8))
    offsets = builder.sub(lanes.load(address), lanes.splat(low))
    return builder.bitcast(builder.icmp_unsigned("<=", offsets, lanes.splat(builder.sub(high, low))), I64)


@primitive(uint64(int64))
def _load_eight(builder: Any, address: Any) -> Any:
    return builder.load(builder.inttoptr(address, I64.as_pointer()), align=1)


@inline
def eight_bytes(data: Array, at: int, left: int) -> Any:
    """The next `min(left, 8)` bytes as a number."""
    if CHECKED and not 0 <= at <= len(data) - 8:
        raise IndexError("text out of bounds")
    bits = _U(4 * min(left, 8))
    return _load_eight((address_of(data) + at,)) & (((_U(1) << bits) << bits) - _U(1))


@Entry
def _find(data: Array, edges: bool, out: Array) -> int:
    """List the newlines, or else the places where a word starts or stops."""
    count, carry = 0, _U(1)
    for block in range(0, len(data) - PADDING + 1, 64):
        if CHECKED and block + 64 > len(data):
            raise IndexError("text out of bounds")
        at = address_of(data) + block
        if edges:
            blank = _bytes_between((at, 9, 13)) | _bytes_between((at, 28, SPACE))
            found, carry = blank ^ ((blank << _U(1)) | carry), blank >> _U(63)
        else:
            found = _bytes_between((at, NEWLINE, NEWLINE))
        while found:
            out[_U(count)] = block + np.int64(trailing_zeros(found))
            found &= found - _U(1)
            count += 1
    return count


@Entry
def _blank_wide_spaces(data: Array) -> None:
    """Overwrite every whitespace character outside ASCII with as many spaces as it has bytes."""
    for i in range(len(data) - PADDING):
        if data[i] == 0xC2 and (data[i + 1] == 0x85 or data[i + 1] == 0xA0):
            data[i] = data[i + 1] = SPACE
        elif 0xE1 <= data[i] <= 0xE3:
            code = (np.int64(data[i]) & 15) << 12 | (np.int64(data[i + 1]) & 63) << 6 | np.int64(data[i + 2]) & 63
            if 0x2000 <= code <= 0x200A or code in (0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000):
                data[i] = data[i + 1] = data[i + 2] = SPACE


@functools.partial(Entry, release_gil=False)
def count_newlines(text: bytes) -> int:
    """Unlike `bytes.count`, it does not branch at every one."""
    count = 0
    for i in range(len(text)):
        count += text[_U(i)] == NEWLINE
    return count


def _padded(text: Any) -> Array:
    data = np.full(len(text) + PADDING, SPACE, np.uint8)
    data[: len(text)] = np.frombuffer(text, np.uint8)
    return data


def _positions(data: Array, edges: bool) -> Array:
    out = np.empty(len(data), np.int64)
    return out[: _find(data, edges, out)]


def split_joined(text: Any) -> Words:
    """Split words that each end in a newline. They may be empty or hold spaces."""
    data = _padded(text)
    stops = _positions(data, False)
    starts = np.zeros_like(stops)
    starts[1:] = stops[:-1] + 1
    return Words(data, starts, stops)


def split_lines(text: bytes) -> tuple[Words, Array]:
    """Split on whitespace. Also gives the number of words before each newline."""
    data = _padded(text)
    if not text.isascii():
        _blank_wide_spaces(data)
    edges = _positions(data, True)
    words = Words(data, edges[0::2].copy(), edges[1::2].copy())
    return words, np.searchsorted(words.starts, _positions(data, False)).astype(np.int64, copy=False)
