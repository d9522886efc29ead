"""Finding the words and lines in UTF-8 bytes, 64 bytes at a time, exactly as `str.split()` would."""

from __future__ import annotations

import numpy as np

from ...native.jit import Entry
from ...native.primitives import bytes_between, count_ones, trailing_zeros
from ...system.arrays import Array
from .lexicon import NEWLINE, PADDING, SPACE, Words, padded

#: Edges are listed this many at a time, spare ones and all, which is cheaper than a mispredicted branch.
_BURST = 32
_U = np.uint64


@Entry
def _find_words(data: Array, edges: Array, line_ends: Array) -> tuple[int, int]:
    """Write the edges of words and the ends of lines, and return how many there are of each.

    `blank` has a bit for each byte of a block that is white space, and `found` one for each byte at which that changes.
    """
    count = 0
    lines = 0
    carry = _U(1)
    for block in range(0, len(data) - PADDING + 1, 64):
        blank = bytes_between(data, block, 9, 13) | bytes_between(data, block, 28, SPACE)
        found = blank ^ ((blank << _U(1)) | carry)
        carry = blank >> _U(63)
        newlines = bytes_between(data, block, NEWLINE, NEWLINE)
        while newlines:
            so_far = newlines ^ (newlines - _U(1))  # the bytes up to the first newline, and itself
            line_ends[_U(lines)] = (count + count_ones(found & so_far)) >> 1
            newlines = newlines & ~so_far
            lines += 1
        total = count_ones(found)
        for first in range(count, count + total, _BURST):
            for k in range(_BURST):
                edges[_U(first + k)] = block + trailing_zeros(found)
                found &= found - _U(1)
        count += total
    return count, lines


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


def split_lines(text: bytes) -> tuple[Words, Array]:
    """Split a text on white space. Return its words, and the number of words before each newline."""
    data = padded(text)
    if not text.isascii():
        _blank_wide_spaces(data)
    edges = np.empty(len(text) + 1 + _BURST, np.int64)
    line_ends = np.empty(len(text), np.int64)
    count, lines = _find_words(data, edges, line_ends)
    return Words(data, edges[:count]), line_ends[:lines].copy()
