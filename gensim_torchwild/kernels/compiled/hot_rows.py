"""Rows of a weight table, and a worker's private copies of the contended ones.

When cores write the same row, its cache lines shuttle between them. So a worker may train a row in a private
copy for a number of updates, its *allowance*, and then merge the copy into the common table:

    common += private - base;  private = base = common

Nothing is taken from the vocabulary's counts. A worker counts each update before it makes it. Once a row's
allowance is spent, further updates go to the common table until the row's next *review*, which merges it and
decides on a new allowance from what really happened to the row:

- Its *age* is the updates that all workers have made to it. Together they hold back only a small share of that,
  since learning takes off by feedback between young rows, and any delay slows it.
- Together they never hold back more than `most_held_back`, whatever the age. Workers that have not seen each
  other's updates all correct the same error, and their sum overshoots.
- A row that this worker has updated rarely since the last review is not contended, and trains in the common table.

The team's ledger has an int64 for each row: its age, and below that a count of the workers that are reviewing it.
Only a worker that finds the count at zero merges, so that merges never overlap. Nobody waits: the others try later.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...native import atomics, simd
from ...native.arrays import CACHE_LINE, HUGE_PAGE, Array, address, aligned
from ...native.jit import CHECKED, Entry, inline, subroutine
from ..interface import Team

_U = np.uint64

#: Of one table, for one worker. Beyond it, copies compete for the cache more than they save.
PRIVATE_BYTES = 640 << 10
#: The team holds back at most one update in this many of a row's age.
AGE_PER_HELD_UPDATE = 256
#: A smaller allowance saves nothing. When there is not that much for everyone, only some workers get any.
LEAST_ALLOWANCE = 4
#: A row that is updated less often than once in this many predictions has left other cores' caches anyway.
CONTENDED_WITHIN = 2048
#: A row in the common table is reviewed after a quarter as many updates again as its age, within these limits.
_FIRST_REVIEW, _SOONEST_REVIEW, _LATEST_REVIEW = 4, 256, 1024
#: The alpha that `most_held_back` is for. Larger steps are held back in smaller numbers.
_USUAL_ALPHA = 0.025

_AGE_SHIFT = 20
_REVIEWERS = (1 << _AGE_SHIFT) - 1
#: A countdown runs to 0 while its row is private, and to this otherwise. Passing either flips the same bit.
_COMMON_BIT = 62
_COMMON = -(1 << _COMMON_BIT)
#: Columns of `Table.notes`: where the countdown started, the clock at that time, and whether the copy is in use.
_START, _SINCE, _HOLDING = range(3)


def most_held_back(workers: int) -> int:
    """The updates of one row that a whole team may hold back.

    Two workers can at worst correct an error twice, which is stable. Sixteen that hold back 256 in all cost
    skip-gram five points on analogies; with 128, none.
    """
    return 256 if workers <= 2 else 96


def most_slots(width: int) -> int:
    return PRIVATE_BYTES // _stride(width)


def _stride(width: int) -> int:
    return max(-(-4 * width // CACHE_LINE), 1) * CACHE_LINE


class Table(NamedTuple):
    """Rows `first` to `first + slots` may be private. Addresses are bare: `HotRows` keeps their memory alive."""

    address: int
    rows: int
    size: int
    first: int
    slots: int
    private: int  # the address of the private copies, which their bases follow
    stride: int
    ledger: int
    countdowns: Array  # one a slot, and a last that all other rows share
    notes: Array
    due: Array  # the number of slots that await review, then those slots


class Policy(NamedTuple):
    member: int
    workers: int
    most: int


def policy(team: Team, alpha: float) -> Policy:
    return Policy(team.member, team.size, int(most_held_back(team.size) * _USUAL_ALPHA / max(alpha, _USUAL_ALPHA)))


class HotRows:
    """One worker's view of one table. With an empty `ledger`, every row trains in the common table."""

    def __init__(self, weights: Array, ledger: Array, from_end: bool = False) -> None:
        """Sorted vocabularies begin with their busiest rows; `from_end` is for tables that end with them."""
        rows, size = weights.shape
        slots, stride = min(rows, len(ledger)), _stride(size)
        private = aligned(2 * slots * stride // 4, np.float32, HUGE_PAGE) if slots else ledger
        self._memory = weights, ledger, private
        countdowns, notes = np.empty(slots + 1, np.int64), np.zeros((slots, 3), np.int64)
        countdowns[-1] = -1  # far enough from _COMMON never to come due
        if slots:
            countdowns[:-1] = notes[:, _START] = _COMMON + _FIRST_REVIEW
        self.table = Table(
            address=weights.ctypes.data, rows=rows, size=size, first=rows - slots if from_end else 0, slots=slots,
            private=slots and address(private), stride=stride, ledger=slots and address(ledger),
            countdowns=countdowns, notes=notes, due=np.zeros(slots + 1, np.int64),
        )  # fmt: skip

    def hand_in(self) -> bool:
        """Merge all that is held back. False if another worker was in the way, and this must be called again."""
        return not (self.table.slots and _hand_in(self.table))


@inline
def common_row(table: Table, index: Any) -> Any:
    if CHECKED and not 0 <= index < table.rows:
        raise IndexError("row out of bounds")
    return table.address + np.int64(index) * table.size * 4


@inline
def _slot_of(table: Table, index: Any) -> Any:
    return min(_U(np.int64(index) - table.first), _U(table.slots))


@inline
def _address(table: Table, index: Any, slot: Any, countdown: Any) -> Any:
    common, private = common_row(table, index), table.private + np.int64(slot) * table.stride
    return private if countdown >= 0 else common


@inline
def peek_row(table: Table, index: Any) -> Any:
    """Where a row would be trained now. For prefetching only."""
    slot = _slot_of(table, index)
    return _address(table, index, slot, table.countdowns[slot])


@inline
def claim_row(table: Table, index: Any, updates: int) -> Any:
    """Count some updates of a row, and give the address at which to make them. It holds until the next `review`."""
    slot = _slot_of(table, index)
    before = table.countdowns[slot]
    after = table.countdowns[slot] = before - updates
    if _U(before ^ after) >> _U(_COMMON_BIT):
        table.due[0] += 1
        table.due[_U(table.due[0])] = slot
        simd.prefetch((common_row(table, index), table.size, False))
        simd.prefetch((table.private + (np.int64(slot) + table.slots) * table.stride, table.size, False))
        simd.prefetch_line((table.ledger + 8 * np.int64(slot),))
    return _address(table, index, slot, after)


@inline
def review(table: Table, policy: Policy, clock: int) -> None:
    """Review the rows that have come due. `clock` counts this worker's predictions."""
    if table.due[0]:
        _review_due(table, policy, clock)


@inline
def _report(table: Table, slot: int) -> tuple[int, int]:
    """Add this worker's updates to a row's age, and merge any that it holds. Gives their number, and the age."""
    updates, entry = table.notes[slot, _START] - table.countdowns[slot], table.ledger + 8 * slot
    holding = table.notes[slot, _HOLDING]
    found = atomics.fetch_add((entry, (updates << _AGE_SHIFT) + holding))
    if holding:
        if not found & _REVIEWERS:
            private = table.private + slot * table.stride
            base = private + table.slots * table.stride
            simd.merge((common_row(table, table.first + slot), private, base, table.size))
            table.notes[slot, _HOLDING] = 0
        atomics.fetch_add((entry, -1))
    return updates, np.int64(_U(found) >> _U(_AGE_SHIFT)) + updates


@inline
def _allowance(policy: Policy, slot: int, age: int) -> int:
    total = min(age // AGE_PER_HELD_UPDATE, policy.most)
    if total >= LEAST_ALLOWANCE * policy.workers:
        return total // policy.workers
    turn = (policy.member + slot) % policy.workers
    return LEAST_ALLOWANCE if turn < total // LEAST_ALLOWANCE else 0


@subroutine
def _review_due(table: Table, policy: Policy, clock: int) -> None:
    for k in range(table.due[0]):
        slot = table.due[k + 1]
        held = table.notes[slot, _HOLDING]
        updates, age = _report(table, slot)
        contended = clock - table.notes[slot, _SINCE] <= updates * CONTENDED_WITHIN
        countdown = _allowance(policy, slot, age) if contended else 0
        if table.notes[slot, _HOLDING]:  # another worker is merging it
            countdown = _COMMON + _FIRST_REVIEW
        elif countdown:
            if not held:
                private = table.private + slot * table.stride
                simd.copy((private, common_row(table, table.first + slot), table.size))
                simd.copy((private + table.slots * table.stride, private, table.size))
            table.notes[slot, _HOLDING] = 1
        else:
            countdown = _COMMON + min(max(age // (4 * policy.workers), _SOONEST_REVIEW), _LATEST_REVIEW)
        table.countdowns[slot] = table.notes[slot, _START] = countdown
        table.notes[slot, _SINCE] = clock
    table.due[0] = 0


@Entry
def _hand_in(table: Table) -> int:
    """Gives the number of rows that are still held."""
    held = table.due[0] = 0
    for slot in range(table.slots):
        _report(table, slot)
        table.countdowns[slot] = table.notes[slot, _START] = _COMMON + _FIRST_REVIEW
        held += table.notes[slot, _HOLDING]
    return held
