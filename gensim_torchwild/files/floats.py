"""Writing rows of floats as text, as NumPy's `str` does, with the fewest digits that read back the same."""

from __future__ import annotations

import numpy as np

from ..corpus.text.lexicon import NEWLINE, SPACE
from ..native import jit
from ..native.jit import Entry, inline
from ..system.arrays import Array, for_reading

#: Every power of ten that a double holds exactly.
_POWERS = np.array([float(10**power) for power in range(23)])
#: Between these, a number times its power of ten is exact as a double, and is written without an exponent.
_SMALLEST = 1.001e-4
_LARGEST = 1000
#: The most bytes that such a number takes, with its sign and the space after it.
_MOST_BYTES = 18
_MINUS = ord("-")
_POINT = ord(".")
_ZERO = ord("0")


@inline
def _shortest(value: np.float32) -> tuple[int, int]:
    """Return the fewest digits that read back as a positive number, and how many of them follow the point."""
    for places in range(1, 13):
        digits = np.rint(np.float64(value) * _POWERS[places])
        if np.float32(digits / _POWERS[places]) == value:
            break
    return int(digits), places


@inline
def _write_number(value: np.float32, out: Array, at: int) -> int:
    """Write one of the usual numbers at that place, and return where it ends."""
    if value < 0:
        out[at] = _MINUS
        at += 1
    digits, places = _shortest(abs(value))
    whole = int(digits / _POWERS[places])
    length = places + 2 + (whole > 9) + (whole > 99) + (whole > 999)
    left = np.uint64(digits)
    for k in range(length):  # from the last digit to the first
        if k == places:
            out[at + length - 1 - k] = _POINT
        else:
            out[at + length - 1 - k] = _ZERO + left % np.uint64(10)
            left //= np.uint64(10)
    return at + length


@Entry
def _write(table: Array, usual: Array, others: Array, out: Array) -> int:
    """Write a table, and return its length. `others` spells the numbers that are not `usual`, each with a space."""
    at = taken = 0
    for row in range(len(table)):
        for column in range(table.shape[1]):
            if usual[row, column]:
                at = _write_number(table[row, column], out, at)
            else:
                while others[taken] != SPACE:
                    out[at] = others[taken]
                    at += 1
                    taken += 1
                taken += 1
            out[at] = SPACE if column + 1 < table.shape[1] else NEWLINE
            at += 1
    return at


def spell_rows(table: Array) -> list[bytes]:
    """Return the numbers of each row as text, with spaces between them."""
    if table.dtype != np.float32 or not table.size or jit.DISABLED:
        return [" ".join(map(str, row)).encode() for row in table]
    table = for_reading(table, np.float32)
    # Below a power of two the floats are closer together, so the nearest decimal may not be the one that reads back.
    usual = (np.abs(table) > _SMALLEST) & (np.abs(table) < _LARGEST) & (table.view(np.uint32) << 9 != 0)
    others = "".join(f"{value!s} " for value in table[~usual]).encode()
    out = np.empty(table.size * _MOST_BYTES + len(others), np.uint8)
    length = _write(table, usual, np.frombuffer(others, np.uint8).copy(), out)
    return out[:length].tobytes().split(b"\n")[:-1]
