"""Rows of floats as text. They are written as NumPy's `str` does, with the fewest digits that read back the same."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...native import jit
from ...native.jit import Entry, inline
from ...system.arrays import Array, for_reading
from .tokens import NEWLINE, SPACE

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


@inline
def _digits(text: Array, at: int, value: int) -> tuple[int, int]:
    """Where a run of digits ends, and `value` with them written after it."""
    while 48 <= text[np.uint64(at)] <= 57:
        at, value = at + 1, 10 * value + text[np.uint64(at)] - 48
    return at, value


@Entry
def _read(text: Array, table: Array) -> bool:
    """Up to 15 digits times an exact power of ten are rounded once, so rightly. False for anything else."""
    at = 0
    for row in range(len(table)):
        for column in range(table.shape[1]):
            if at >= len(text):
                return False
            start = at + (text[at] == 45)  # a minus sign
            point, value = _digits(text, start, 0)
            end, value = _digits(text, point + 1, value) if text[point] == 46 else (point, value)
            count, power = end - start - (end > point), min(point + 1 - end, 0)
            if text[end] == 101:  # an exponent
                first = end + 1 + (text[end + 1] == 45 or text[end + 1] == 43)
                stop, exponent = _digits(text, first, 0)
                count *= 0 < stop - first < 4
                power, end = power + (-exponent if text[end + 1] == 45 else exponent), stop
            if not 0 < count <= 15 or abs(power) >= len(_POWERS):
                return False
            if text[end] != (SPACE if column + 1 < table.shape[1] else NEWLINE):
                return False
            size = value / _POWERS[-power] if power < 0 else value * _POWERS[power]
            table[row, column], at = -size if start > at else size, end + 1
    return True


def read_rows(lines: Sequence[bytes], size: int) -> Array:
    """The numbers of lines that have single spaces between them, as float64. Raises ValueError if it cannot."""
    text, table = np.frombuffer(b"\n".join([*lines, b""]), np.uint8), np.empty((len(lines), size))
    if not jit.DISABLED and _read(for_reading(text, np.uint8), table):  # every scan stops at the last newline
        return table
    return np.loadtxt(lines, delimiter=" ", comments=None, ndmin=2)
