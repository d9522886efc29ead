"""Rows of a weight table, and a worker's private copies of the hottest ones.

When cores write the same rows, their cache lines shuttle between the cores. So a worker trains the
most used rows in a private copy, and adds its changes to the common table from time to time:

    common += private - base;  private = base = common

Time is counted in ticks of a few predictions. Rows are ranked by use and merged every 1, 2, 4, ...
ticks, so that each gathers about the same small number of updates between two merges.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from . import simd
from .interface import Array
from .jit import CHECKED, Entry, inline, shared

_TIERS = 20
_LINE = 64


def _budget(peers: int) -> float:
    """The updates of one row that a worker may hold back, at the default alpha.

    Workers that have not seen each other's updates all correct the same error. Two can at worst do it twice,
    which is stable. Sixteen that hold back 256 in all cost skip-gram five points on analogies; with 128, none.
    """
    return 128 if peers <= 2 else 96 / peers


def _private_bytes(peers: int) -> int:
    """How much of one table a worker copies. All workers' copies together compete for the last-level cache."""
    return (8 if peers <= 2 else 2) << 20


def peers_for(workers: int, words: float, epochs: int) -> int:
    """The number of workers to plan hot rows for, given the words of an epoch. With 1 there are none.

    They cost a copy in every epoch, and updates that are held back slow the start of learning. A short run
    does not make up for that; a long run of short epochs does, if it holds back as little as four workers would.
    """
    if workers < 2 or words >= 500_000:
        return workers
    return max(workers, 4) if words >= 50_000 and words * epochs >= 2_000_000 else 1


def tick_length(peers: int) -> int:
    """In predictions. The root of the Huffman tree is updated in every one."""
    return max(min(int(_budget(peers)), 32), 1)


class Table(NamedTuple):
    """Addresses only: whoever makes one keeps the arrays alive."""

    address: int
    rows: int
    size: int
    hot_first: int = 0
    hot_rows: int = 0
    hot_address: int = 0
    hot_stride: int = 0


class HotRows:
    """The private memory and the merge schedule of one table."""

    def __init__(self, weights: Array, touches: Array | None = None, peers: int = 1, from_end: bool = False) -> None:
        """`touches` are per row and prediction. `from_end` says that the last rows are the hottest."""
        rows, size = weights.shape
        self.table = Table(weights.ctypes.data, rows, size)
        #: `due[k]` is the range of rows to merge on a tick that is an odd multiple of 2**k.
        self.due = np.zeros((_TIERS, 2), np.int64)
        if touches is None or peers < 2 or _budget(peers) < 2:  # to merge after every update saves nothing
            return
        stride = -(-4 * size // _LINE) * _LINE
        ranked = touches[::-1] if from_end else touches
        count = min(len(ranked), _private_bytes(peers) // stride)
        # An unsorted vocabulary may hide a frequent word among rare ones: rank by the worst still to come.
        per_tick = np.maximum.accumulate(ranked[:count][::-1])[::-1] * tick_length(peers)
        budget = _budget(peers)
        counts = np.array([np.count_nonzero(per_tick * 2.0 ** (k + 1) > budget) for k in range(_TIERS)])
        counts[-1] = count
        end = len(ranked)
        self.due[:, 0], self.due[:, 1] = (end - counts, end) if from_end else (0, counts)
        self._memory = aligned(2 * count * stride // 4, np.float32)
        self.table = self.table._replace(
            hot_first=end - count if from_end else 0,
            hot_rows=count,
            hot_address=self._memory.ctypes.data,
            hot_stride=stride,
        )

    def copy_in(self) -> None:
        """Start from the common table as it is now."""
        _copy_in(self.table)

    def hand_in(self) -> None:
        """Add every change still held back to the common table."""
        _hand_in(self.table)


def aligned(count: int, dtype: Any) -> Array:
    """Zeros on cache lines that nothing else shares."""
    size = count * np.dtype(dtype).itemsize
    raw = np.zeros(size + 2 * _LINE, np.uint8)
    start = -raw.ctypes.data % _LINE
    return raw[start : start + size].view(dtype)


@inline
def row(table: Table, index: Any) -> Any:
    """The address at which this worker trains a row."""
    if CHECKED and not 0 <= index < table.rows:
        raise IndexError("row out of bounds")
    rank = np.int64(index) - table.hot_first
    common = table.address + np.int64(index) * table.size * 4
    private = table.hot_address + rank * table.hot_stride
    return private if np.uint64(rank) < np.uint64(table.hot_rows) else common


@shared
def merge_rows(table: Table, start: int, stop: int) -> None:
    if CHECKED and start < stop and not table.hot_first <= start < stop <= table.hot_first + table.hot_rows:
        raise IndexError("hot row out of bounds")
    for index in range(start, stop):
        common = table.address + index * table.size * 4
        simd.prefetch((common + 16 * table.size, table.size, False))
        private = row(table, index)
        simd.merge((common, private, private + table.hot_rows * table.hot_stride, table.size))


@inline
def tier_of(tick: int) -> int:
    tier = 0
    while tier < _TIERS - 1 and not (tick >> tier) & 1:
        tier += 1
    return tier


@Entry
def _copy_in(table: Table) -> None:
    for index in range(table.hot_first, table.hot_first + table.hot_rows):
        private = row(table, index)
        simd.copy((private, table.address + index * table.size * 4, table.size))
        simd.copy((private + table.hot_rows * table.hot_stride, private, table.size))


@Entry
def _hand_in(table: Table) -> None:
    merge_rows(table, table.hot_first, table.hot_first + table.hot_rows)
