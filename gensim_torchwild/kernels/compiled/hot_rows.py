"""Rows of a weight table, and a worker's private copies of the contended ones.

When cores write the same row, its cache lines shuttle between them. So a worker may train a row in a private
copy for a number of updates, its *allowance*, and then merge the copy into the common table:

    common += believed * (private - base);  private = base = common

Nothing is taken from the vocabulary's counts. A worker counts each update as it plans it. At the end of the stretch
in which a row's allowance is spent, a *review* merges the row, and decides on a new allowance from what really
happened to it. A row is in one place for a whole stretch, so a worker always sees its own updates.

- A row's *age* is the updates that all workers have made to it. Together they hold back only a small share of that,
  since learning takes off by feedback between young rows, and any delay slows it.
- Workers that have not seen each other's updates all correct the same error, and their sum overshoots. So an output
  row's merge is damped by `kernels.damping`, for as many workers as really changed it meanwhile. Damping costs
  input rows accuracy, so of those the whole team holds back no more than `most_held_back`.
- A row that this worker updates rarely is not contended. It trains in the common table, and so does one that a
  single stretch would take past its allowance.

The team's ledger has an int64 for each row: its age, and below that a count of the workers that are reviewing it.
Only a worker that finds the count at zero merges, so that merges never overlap. Nobody waits: the others try later.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...native import atomics, simd
from ...native.jit import CHECKED, Entry, inline, subroutine
from ...system.arrays import CACHE_LINE, HUGE_PAGE, Array, address, aligned
from ..damping import believed_share
from ..interface import Peers

_U = np.uint64

#: Of one table, for one worker. Beyond it, copies compete for the cache more than they save.
PRIVATE_BYTES = 640 << 10
#: The team holds back at most one update in this many of a row's age.
AGE_PER_HELD_UPDATE = 256
#: A smaller allowance saves nothing. When there is not that much for everyone, only some workers get any.
LEAST_ALLOWANCE = 4
#: Of an output row. It is more than a stretch gives the root of the tree.
MOST_ALLOWANCE = 128
#: The steps of one word all push its output rows one way. With more steps than this, the allowance falls in proportion:
#: in full, it made the rows of a window of 200 a fifth too long, and cost one of 30 over a point.
_USUAL_BUNCH = 12
#: A row that is updated less often than once in this many stretches has left other cores' caches anyway.
CONTENDED_WITHIN = 32
#: A row in the common table is reviewed after a quarter as many updates again as its age, within these limits.
_FIRST_REVIEW, _SOONEST_REVIEW, _LATEST_REVIEW = 4, 256, 1024
#: The alpha that the allowances are for. Larger steps are held back in smaller numbers: those of an output
#: row by the square, since at an alpha of 0.1 a quarter of the usual number can cost three points.
_USUAL_ALPHA = 0.025

#: A merge may correct an error up to twice, which is stable. The curvature is the largest that there could be, in
#: any direction, so damping by it in full slows the others: it cost PV-DBOW 0.4 points with two workers.
_OVERSHOOT = 2.0
#: A node of the tree sees both labels about as often, so its curvature is nearer the largest. At an alpha of 0.15,
#: skip-gram lost three points with 2.0; with 1.0 its input rows grew up to a tenth too long.
_TREE_OVERSHOOT = 1.3
_AGE_SHIFT = 20
_REVIEWERS = (1 << _AGE_SHIFT) - 1
#: Added to a countdown that has run out, so that it does so only once.
_LISTED = 1 << 48
#: The updates until a row's review, and how far its private copy is from the common row: zero if it has none in use.
_PLACE = np.dtype([("countdown", np.int64), ("offset", np.int64)])
#: From a row's last review: its countdown, the stretch and the row's age. Then its updates in the common table and
#: its merges, which together are this worker's writes to lines that others write too.
_NOTE = np.dtype([(name, np.int64) for name in ("start", "since", "age", "common_updates", "merges")])


def most_held_back(workers: int) -> int:
    """The updates of one input row that a whole team may hold back.

    Two workers can at worst correct an error twice, which is stable. Sixteen that hold back 256 in all cost
    skip-gram five points on analogies; with 128, none.
    """
    return 256 if workers <= 2 else 96


def most_of_output_row(workers: int, bunch: int) -> int:
    """The same for an output row, whose updates come `bunch` at a time."""
    return workers * MOST_ALLOWANCE * _USUAL_BUNCH // max(bunch, _USUAL_BUNCH)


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
    member: int
    workers: int
    most: int  # that the team holds back of a row
    damped: bool
    overshoot: float
    places: Array  # one a slot, and a last that all other rows share
    notes: Array
    due: Array  # the number of slots that await review, then those slots


class HotRows:
    """One worker's view of one table. With an empty `ledger`, every row trains in the common table."""

    def __init__(self, weights: Array, ledger: Array, peers: Peers, bunch: int = 0, tree: bool = False) -> None:
        """An output table has a `bunch`: the steps of one word.

        Sorted vocabularies begin with their busiest rows, and the nodes of a `tree` end with them.
        """
        most = most_of_output_row(peers.size, bunch) if bunch else most_held_back(peers.size)
        rows, size = weights.shape
        slots, stride = min(rows, len(ledger)), _stride(size)
        private = aligned(2 * slots * stride // 4, np.float32, HUGE_PAGE) if slots else ledger
        self._memory = weights, ledger, private
        places, notes = np.zeros(slots + 1, _PLACE), np.zeros(slots, _NOTE)
        places["countdown"][-1] = 1 << 62
        if slots:
            places["countdown"][:-1] = notes["start"] = _FIRST_REVIEW
        self.table = Table(
            address=weights.ctypes.data, rows=rows, size=size, first=rows - slots if tree else 0, slots=slots,
            private=slots and address(private), stride=stride, ledger=slots and address(ledger),
            member=peers.member, workers=peers.size, most=most, damped=bunch > 0,
            overshoot=_TREE_OVERSHOOT if tree else _OVERSHOOT,
            places=places, notes=notes, due=np.zeros(slots + 1, np.int64),
        )  # fmt: skip

    def hand_in(self, stiffness: float = 0.0) -> bool:
        """Merge all that is held back. False if another worker was in the way, and this must be called again."""
        return not (self.table.slots and _hand_in(self.table, stiffness if self.table.damped else 0.0))


@inline
def common_row(table: Table, index: Any) -> Any:
    if CHECKED and not 0 <= index < table.rows:
        raise IndexError("row out of bounds")
    return table.address + np.int64(index) * table.size * 4


@inline
def _slot_of(table: Table, index: Any) -> Any:
    return min(_U(np.int64(index) - table.first), _U(table.slots))


@inline
def peek_row(table: Table, index: Any) -> Any:
    """Where a row is in this stretch."""
    return common_row(table, index) + table.places[_slot_of(table, index)].offset


@inline
def prefetch_place(table: Table, index: Any) -> None:
    simd.prefetch_line((simd.address_of(table.places) + 16 * np.int64(_slot_of(table, index)),))


@inline
def claim_row(table: Table, index: Any, updates: int) -> Any:
    """Count some updates of a row, and give the address at which to make them in this stretch."""
    slot = _slot_of(table, index)
    place = table.places[slot]
    place.countdown -= updates
    if place.countdown <= 0:
        place.countdown += _LISTED
        table.due[0] += 1
        table.due[_U(table.due[0])] = slot
    return common_row(table, index) + place.offset


@inline
def review(table: Table, stretch: int, alpha: float, curvature: float) -> None:
    """Review the rows that have come due. `stretch` counts those of this worker."""
    if table.due[0]:
        _review_due(table, stretch, alpha, curvature)


@inline
def _report(table: Table, slot: int, stiffness: float) -> tuple[int, int, bool]:
    """Add this worker's updates to a row's age, and merge any that it holds, each `stiffness` of the way to its goal.

    Gives their number, the age, and whether they are held no longer.
    """
    place, note, entry = table.places[slot], table.notes[slot], table.ledger + 8 * slot
    updates, holding = (note.start - place.countdown) % _LISTED, place.offset != 0
    found = atomics.fetch_add((entry, (updates << _AGE_SHIFT) + holding))
    age, merges = np.int64(_U(found) >> _U(_AGE_SHIFT)) + updates, holding and not found & _REVIEWERS
    if merges:
        private, trainers = table.private + slot * table.stride, min((age - note.age) / max(updates, 1), table.workers)
        believed = min(table.overshoot * believed_share((updates * stiffness, max(trainers, 1.0))), 1.0)
        base = private + table.slots * table.stride
        simd.merge((common_row(table, table.first + slot), private, base, believed, table.size))
    if holding:
        atomics.fetch_add((entry, -1))
    note.age, note.merges, note.common_updates = (
        age,
        note.merges + merges,
        note.common_updates + updates * (not holding),
    )
    return updates, age, merges or not holding


@inline
def _allowance(table: Table, slot: int, age: int, alpha: float) -> int:
    part = _USUAL_ALPHA / max(alpha, _USUAL_ALPHA)
    most = int(table.most * (part * part if table.damped else part))
    total = min(age // AGE_PER_HELD_UPDATE, most)
    if total >= LEAST_ALLOWANCE * table.workers:
        return total // table.workers
    turn = (table.member + slot) % table.workers
    return LEAST_ALLOWANCE if turn < total // LEAST_ALLOWANCE else 0


@subroutine
def _review_due(table: Table, stretch: int, alpha: float, curvature: float) -> None:
    for k in range(table.due[0]):  # so that the waits for other cores overlap
        slot = table.due[k + 1]
        simd.prefetch_line((table.ledger + 8 * slot,))
        if table.places[slot].offset:
            simd.prefetch((common_row(table, table.first + slot), table.size, False))
            simd.prefetch((table.private + (slot + table.slots) * table.stride, table.size, False))
    for k in range(table.due[0]):
        slot = table.due[k + 1]
        place, note, private = table.places[slot], table.notes[slot], table.private + slot * table.stride
        updates, age, free = _report(table, slot, alpha * curvature)
        countdown, stretches = _allowance(table, slot, age, alpha), stretch - note.since
        if not free:  # another worker is merging it
            countdown = 1
        elif stretches > updates * CONTENDED_WITHIN or updates > countdown * stretches:
            countdown, place.offset = min(max(age // (4 * table.workers), _SOONEST_REVIEW), _LATEST_REVIEW), 0
        elif not place.offset:
            common = common_row(table, table.first + slot)
            simd.copy((private, common, table.size))
            simd.copy((private + table.slots * table.stride, private, table.size))
            place.offset = private - common
        place.countdown = note.start = countdown
        note.since = stretch
    table.due[0] = 0


@Entry
def _hand_in(table: Table, stiffness: float) -> int:
    """Gives the number of rows that are still held."""
    held = table.due[0] = 0
    for slot in range(table.slots):
        place = table.places[slot]
        if _report(table, slot, stiffness)[2]:
            place.offset = 0
        place.countdown = table.notes[slot].start = _FIRST_REVIEW
        held += place.offset != 0
    return held
