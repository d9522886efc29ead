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
_SMALLEST, _LARGEST = 1.001e-4, 1000
_MOST_BYTES = 18


@inline
def _shortest(value: np.float32) -> tuple[int, int]:
    """The digits of a positive number, and how many of them follow the point."""
    for places in range(1, 13):
        digits = np.rint(np.float64(value) * _POWERS[places])
        if np.float32(digits / _POWERS[places]) == value:
            break
    return int(digits), places


@Entry
def _write(table: Array, usual: Array, others: Array, out: Array) -> int:
    """`others` spells the numbers that are not `usual`, each with a space after it."""
    at = taken = 0
    for row in range(len(table)):
        for column in range(table.shape[1]):
            if usual[row, column]:
                out[at] = 45  # a minus sign
                at += table[row, column] < 0
                digits, places = _shortest(abs(table[row, column]))
                whole = int(digits / _POWERS[places])
                length = places + 2 + (whole > 9) + (whole > 99) + (whole > 999)
                for k in range(length):
                    out[at + length - 1 - k] = 46 if k == places else 48 + np.uint64(digits) % np.uint64(10)
                    digits = digits if k == places else int(np.int64(np.uint64(digits) // np.uint64(10)))
                at += length
            else:
                while others[taken] != SPACE:
                    out[at], at, taken = others[taken], at + 1, taken + 1
                taken += 1
            out[at] = SPACE if column + 1 < table.shape[1] else NEWLINE
            at += 1
    return at


def spell_rows(table: Array) -> list[bytes]:
    """Each row's numbers, with spaces between them."""
    if table.dtype != np.float32 or not table.size or jit.DISABLED:
        return [" ".join(map(str, row)).encode() for row in table]
    table = for_reading(table, np.float32)
    # Below a power of two the floats are closer together, so the nearest decimal may not be the one that reads back.
    usual = (np.abs(table) > _SMALLEST) & (np.abs(table) < _LARGEST) & (table.view(np.uint32) << 9 != 0)
    others = "".join(f"{value!s} " for value in table[~usual]).encode()
    out = np.empty(table.size * _MOST_BYTES + len(others), np.uint8)
    length = _write(table, usual, np.frombuffer(others, np.uint8).copy(), out)
    return out[:length].tobytes().split(b"\n")[:-1]
