"""What it costs to move memory between two cores of this machine."""

from __future__ import annotations

import statistics
import threading
import time
from typing import Any, NamedTuple

import numba
import numpy as np

from gensim_torchwild.native import atomics, simd
from gensim_torchwild.system.arrays import aligned

_ROWS, _SIZE, _AHEAD = 256, 100, 4


class Costs(NamedTuple):
    """In seconds."""

    line: float  # for one line to go to a core that waits for it
    row: float  # more to update a prefetched row of 100 floats, if the other core wrote it last


@numba.njit(nogil=True)
def _take_turns(flag: Any, first: int, turns: int, table: Any, order: Any, ones: Any) -> None:
    for turn in range(first, turns, 2):
        while atomics.load((simd.address_of(flag),)) != turn:
            pass
        for k in range(len(order)):
            simd.prefetch((simd.address_of(table) + 4 * _SIZE * order[min(k + _AHEAD, len(order) - 1)], _SIZE, False))
            simd.add_scaled(
                (simd.address_of(table) + 4 * _SIZE * order[k], np.float32(1), simd.address_of(ones), _SIZE)
            )
        atomics.fetch_add((simd.address_of(flag), 1))


def _a_turn(turns: int, rows: int, shared: bool) -> float:
    flag, order = aligned(1, np.int64), np.random.default_rng(0).permutation(rows)
    tables, ones = [aligned(_ROWS * _SIZE, np.float32) for _ in range(2)], np.ones(_SIZE, np.float32)
    _take_turns(flag, 0, 0, tables[0], order, ones)
    other = threading.Thread(target=_take_turns, args=(flag, 1, turns, tables[not shared], order, ones))
    other.start()
    started = time.perf_counter()
    _take_turns(flag, 0, turns, tables[0], order, ones)
    other.join()
    return (time.perf_counter() - started) / turns


def measure(scale: float = 1.0) -> Costs:
    """It needs two idle cores."""
    turns = max(int(4000 * scale), 2)
    line = statistics.median(_a_turn(50 * turns, 0, True) for _ in range(5))
    row = statistics.median(_a_turn(turns, _ROWS, True) - _a_turn(turns, _ROWS, False) for _ in range(5)) / _ROWS
    return Costs(line, max(row, 0))
