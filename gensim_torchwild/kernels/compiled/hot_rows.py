"""Rows of a weight table, and a worker's private copies of the contended ones.

When cores write the same row, its cache lines shuttle between them. So a worker may train a row in a private
copy for a number of updates, its *allowance*, and then merge the copy into the common table:

    common += believed * (private - base);  private = base = common

Nothing is taken from the vocabulary's counts. A worker counts each update as it makes it. At the end of the interval
in which a row's allowance is spent, a *review* merges the row, and decides on a new allowance from what really
happened to it. A row is in one place for a whole interval, so a worker always sees its own updates.

- A row's *age* is the updates that all workers have made to it. Together they hold back only a small share of that,
  since learning takes off by feedback between young rows, and any delay slows it.
- Workers that have not seen each other's updates all correct the same error, and their sum overshoots. So an output
  row's merge is damped by `kernels.damping`, for as many workers as really changed it meanwhile. Damping costs
  input rows accuracy, so of those the whole team holds back only a few.
- A row that this worker updates rarely is not contended. It trains in the common table, and so does one that a
  single interval would take past its allowance.

The team shares a counter for each row: its age, and below that a count of the workers that are reviewing it.
Only a worker that finds the count at zero merges, so that merges never overlap. Nobody waits: the others try later.
The limits that follow from a model's settings are in `kernels/tuning.py`.
"""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np

from ...native.jit import inline, subroutine
from ...native.primitives import at_most, distance, fetch_add, moved, prefetch, row_at, sweep
from ...native.structs import Float32s, Int64s, Row, Struct, span_of
from ...system.arrays import HUGE_PAGE, Array, aligned
from ..damping import believed_share
from ..interface import DEFAULT_ALPHA, Peers
from ..rows import copy, prefetch_row, row_of, stride_of
from ..tuning import PrivateRows

#: The team holds back at most one update in this many of a row's age.
AGE_PER_HELD_UPDATE = 256
#: A smaller allowance saves nothing. When there is not that much for every worker, only some get any.
LEAST_ALLOWANCE = 4
#: A row that is updated less often than once in this many intervals has left other cores' caches anyway.
CONTENDED_WITHIN = 32
#: Every row is first reviewed after this many updates.
_FIRST_REVIEW = 4
#: A row that stays in the common table is next reviewed when its age has grown by a quarter, within these limits.
_SOONEST_REVIEW = 256
_LATEST_REVIEW = 1024
#: A row's shared counter holds the number of its reviewers in this many low bits, and its age above them.
_AGE_SHIFT = 20
_REVIEWERS = (1 << _AGE_SHIFT) - 1
_AGES = (1 << 64 - _AGE_SHIFT) - 1
#: This is added to a countdown that has run out, so that the row is listed for review only once.
_LISTED = 1 << 48


class Slot(Struct):
    countdown: int  # the updates until the row's review
    offset: int  # the distance from the common row to its private copy, or 0 if that is not in use


class Review(Struct):
    """What a row's last review found."""

    start: int  # the countdown that it set
    since: int  # the interval in which it took place
    age: int
    merges: int  # how many this worker has made of the row


class Table(Struct):
    """One worker's view of one table. Rows `first` to `first + slots` may be private."""

    floats: Float32s
    locks: Float32s
    size: int
    first: int
    slots: int
    copies: Float32s  # the private copies, and then their bases
    stride: int
    counters: Int64s
    member: int
    workers: int
    most: int  # this and the next three are explained in `PrivateRows`
    damped: bool
    overshoot: float
    most_alpha: float
    places: Annotated[Any, span_of(Slot)]  # one for each slot, and a last one that all other rows share
    reviews: Annotated[Any, span_of(Review)]
    due: Int64s  # the slots that await review
    due_count: int


def table_of(weights: Array, locks: Array, counters: Array, peers: Peers, rules: PrivateRows) -> Table:
    """Return one worker's view of a table. Without `counters`, which the team shares, every row is common."""
    rows, size = weights.shape
    slots = min(rows, len(counters))
    table = Table(floats=weights, locks=locks, size=size, places=Slot.array(slots + 1))
    table.places["countdown"][-1] = 1 << 62  # the rows that have no slot never come due
    if slots:
        table.update(
            first=rows - slots if rules.at_end else 0,
            slots=slots,
            stride=stride_of(size),
            counters=counters,
            copies=aligned(2 * slots * stride_of(size), np.float32, HUGE_PAGE),
            reviews=Review.array(slots),
            due=np.zeros(slots, np.int64),
            member=peers.member,
            workers=peers.size,
            most=rules.most_held,
            damped=rules.damped,
            overshoot=rules.overshoot,
            most_alpha=np.float32(rules.most_alpha),
        )
        table.places["countdown"][:-1] = table.reviews["start"] = _FIRST_REVIEW
    return table


@inline
def lock_of(table: Table, index: int) -> Any:
    """Return the factor by which a row takes its error."""
    count = len(table.locks)
    if count == 1:
        return table.locks[0]
    return table.locks[index if index < count else index % count]


@inline
def common_row(table: Table, index: int) -> Row:
    return row_of(table.floats, index, table.size)


@inline
def _copy_of(table: Table, slot: int) -> Row:
    return row_at(table.copies, slot * table.stride, table.size)


@inline
def _slot_of(table: Table, index: int) -> int:
    return at_most(index - table.first, table.slots)


@inline
def is_private(table: Table, index: int) -> Any:
    return table.places[_slot_of(table, index)].offset != 0


@inline
def peek_row(table: Table, index: int) -> Row:
    """Return where a row is in this interval, without counting an update."""
    return moved(common_row(table, index), table.places[_slot_of(table, index)].offset)


@subroutine
def _list_for_review(table: Table, slot: int) -> None:
    """Mark a row as due, and start fetching what its review will need from other cores."""
    table.places[slot].countdown += _LISTED
    table.due[table.due_count] = slot
    table.due_count += 1
    prefetch(table.counters, slot, True)
    if table.places[slot].offset:
        prefetch_row(common_row(table, table.first + slot), table.size, True)
        prefetch_row(_copy_of(table, table.slots + slot), table.size, True)


@inline
def claim_row(table: Table, index: int, updates: int) -> Row:
    """Count some updates of a row, and return the place at which to make them in this interval."""
    row = peek_row(table, index)
    slot = _slot_of(table, index)
    place = table.places[slot]
    place.countdown -= updates
    if place.countdown <= 0:
        _list_for_review(table, slot)
    return row


@inline
def _merge(at: Any, common: Row, private: Row, base: Row, believed: Any) -> None:
    common[at] = private[at] = base[at] = common[at] + believed * (private[at] - base[at])


@subroutine
def _report(table: Table, slot: int, stiffness: float) -> tuple[int, bool]:
    """Add this worker's updates to a row's age, and merge any that it holds.

    Each update moves the row a share `stiffness` of the way to its goal. Return the number of updates, and whether none
    is held any longer.
    """
    place = table.places[slot]
    last = table.reviews[slot]
    updates = (last.start - place.countdown) & (_LISTED - 1)
    holding = place.offset != 0
    found = fetch_add(table.counters, slot, (updates << _AGE_SHIFT) + holding)
    age = ((found >> _AGE_SHIFT) & _AGES) + updates
    merges = holding and (found & _REVIEWERS) == 0
    if merges:
        # The row's age has grown by the updates of all who trained it meanwhile.
        trainers = max(min(age - last.age, updates * table.workers), updates, 1) / max(updates, 1)
        believed = table.overshoot * believed_share(np.float32(updates * stiffness), np.float32(trainers))
        rows = common_row(table, table.first + slot), _copy_of(table, slot), _copy_of(table, table.slots + slot)
        sweep(_merge, table.size, None, (rows[0], rows[1], rows[2], believed if believed < 1 else 1.0))
    if holding:
        fetch_add(table.counters, slot, -1)
    last.age = age
    last.merges = last.merges + merges
    return updates, merges or not holding


@inline
def _allowance(table: Table, slot: int, age: int, alpha: float) -> int:
    """Return how many updates of a row of that age this worker may hold back."""
    if not alpha <= table.most_alpha:
        return 0
    # Larger steps are held back in smaller numbers, and those of an output row by the square.
    share = DEFAULT_ALPHA / alpha if alpha > DEFAULT_ALPHA else 1.0
    most = int(table.most * (share * share if table.damped else share))
    total = min(age // AGE_PER_HELD_UPDATE, most)
    if total >= LEAST_ALLOWANCE * table.workers:
        return total // table.workers
    turn = (table.member + slot) % table.workers
    return LEAST_ALLOWANCE if turn < total // LEAST_ALLOWANCE else 0


@subroutine
def review(table: Table, interval: int, alpha: float, curvature: float) -> None:
    """Review the rows that have come due. `interval` counts those of this worker."""
    for k in range(table.due_count):
        slot = table.due[k]
        place = table.places[slot]
        last = table.reviews[slot]
        updates, free = _report(table, slot, alpha * curvature)
        countdown = _allowance(table, slot, last.age, alpha)
        intervals = interval - last.since
        if not free:  # another worker is merging it
            countdown = 1
        elif intervals > updates * CONTENDED_WITHIN or updates > countdown * intervals:  # too quiet, or too busy
            countdown = min(max(last.age // (4 * table.workers), _SOONEST_REVIEW), _LATEST_REVIEW)
            place.offset = 0
        elif not place.offset:
            copy(_copy_of(table, slot), common_row(table, table.first + slot), table.size)
            copy(_copy_of(table, table.slots + slot), _copy_of(table, slot), table.size)
            place.offset = distance(common_row(table, table.first + slot), _copy_of(table, slot))
        place.countdown = last.start = countdown
        last.since = interval
    table.due_count = 0


@subroutine
def flush(table: Table, stiffness: float) -> int:
    """Merge all that is held back. Return the number of rows that are still held, as another worker was in the way."""
    held = table.due_count = 0
    for slot in range(table.slots):
        place = table.places[slot]
        if _report(table, slot, stiffness)[1]:
            place.offset = 0
        place.countdown = table.reviews[slot].start = _FIRST_REVIEW
        held += place.offset != 0
    return held
