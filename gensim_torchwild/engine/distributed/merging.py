"""Merging the replicas of a table.

Every rank keeps `base`, the table as it was last agreed. The rows to merge are dealt out among the ranks:

    each rank --deltas of the rows it changed--> the rows' owners --agreed deltas--> every rank

Owners add the deltas up, and scale the sum as `damping` explains. Every rank adds the same bytes to the same base.
Workers go on training meanwhile; what they add during a merge is kept for the next one.

A row's change travels as a *record*: its place in the list being merged (int32), a step, the row's updates (float32),
and for each float a byte of whole steps. What a rank rounds off its own change travels with its next.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...kernels.rows import copy, prefetch_row, row_of
from ...kernels.tables import require, within
from ...native.jit import Entry, inline
from ...native.primitives import as_bytes, as_floats, part
from ...native.structs import Float32s
from ...system import table_file
from ...system.arrays import Array
from ...system.threads import threaded_map
from .damping import Curvature, damp
from .ranks import Ranks

_F = np.float32
_U = np.uint64
#: Columns of a record. Records are float32 arrays, in which the place and the bytes only lie.
PLACE, STEP, UPDATES, BYTES = range(4)
#: The largest float of a change is this many steps.
_LEVELS = 127
#: This many rows are prefetched.
_AHEAD = 4
#: This many rows are tried in the search for some that have changed.
_LOOKED_AT = 4000


def new_records(count: int, width: int) -> Array:
    return np.empty((count, BYTES + -(-width // 4)), np.float32)


@inline
def floats_of(table: Array, row: Any) -> Float32s:
    return part(as_floats(table), np.int64(row) * table.shape[1], table.shape[1])


@inline
def _prefetch(weights: Array, base: Array, row: int) -> None:
    for table in (weights, base):
        prefetch_row(row_of(table, row, base.shape[1]), base.shape[1], False)


@inline
def _codes(records: Array, number: int, size: int) -> Any:
    return part(as_bytes(records), 4 * (number * records.shape[1] + BYTES), size)


@inline
def write(records: Array, count: int, place: int, updates: Any, now: Float32s, before: Float32s) -> int:
    """Append the change from one row to another, if there is any. Return the new number of records."""
    largest = np.int32(0)
    most = _F(_LEVELS)
    codes = _codes(records, count, len(now))
    for d in range(len(now)):  # compared as integers, so that NaN counts as largest
        largest = max(largest, _F(abs(now[d] - before[d])).view(np.int32))
    if largest == 0:
        return count
    step = np.int32(largest).view(_F) / most
    step = _F(1e-30) if step < _F(1e-30) else step
    record = records[_U(count)]
    scale = _F(1) / step
    record[PLACE] = np.int32(place).view(_F)
    record[STEP] = step
    record[UPDATES] = updates
    for d in range(len(now)):
        steps = (now[d] - before[d]) * scale
        steps = steps if steps < most else most  # a worker may have moved the row since
        codes[d] = np.int32(np.rint(steps if steps > -most else -most))
    return count + 1


@inline
def place_of(records: Array, number: int) -> int:
    return int(_F(records[_U(number), PLACE]).view(np.int32))


@inline
def add_to(target: Float32s, records: Array, number: int, sign: int) -> None:
    step = _F(sign) * records[_U(number), STEP]
    codes = _codes(records, number, len(target))
    for d in range(len(target)):
        target[d] += step * _F(codes[d])


@Entry
def find_changes(weights: Array, base: Array, updates: Array, ids: Array, records: Array) -> int:
    """Record those of these rows that differ from `base`, and return their number."""
    count = 0
    for place in range(len(ids)):
        coming = ids[min(place + _AHEAD, len(ids) - 1)]
        row = ids[place]
        _prefetch(weights, base, coming)
        count = write(records, count, place, updates[row], floats_of(weights, row), floats_of(base, row))
    return count


@Entry
def _adopt(weights: Array, base: Array, ids: Array, sent: Array, agreed: Array, at_rest: bool) -> None:
    """Add the agreed changes to `base`, and to the weights in the place of those sent.

    Weights keep what they have gained since. If workers are `at_rest`, the weights become exactly `base`.
    """
    own = common = 0
    for place in range(len(ids)):
        coming = ids[min(place + _AHEAD, len(ids) - 1)]
        _prefetch(weights, base, coming)
        now = floats_of(weights, ids[place])
        before = floats_of(base, ids[place])
        changed = False
        if own < len(sent) and place_of(sent, own) == place:
            add_to(now, sent, own, -1)
            own += 1
            changed = True
        if common < len(agreed) and place_of(agreed, common) == place:
            add_to(now, agreed, common, 1)
            add_to(before, agreed, common, 1)
            common += 1
            changed = True
        if at_rest and changed:
            copy(row_of(now, 0, len(now)), row_of(before, 0, len(now)), len(now))


class Changes(NamedTuple):
    """Rows of one owner, and the records of those that this rank has changed."""

    ids: Array
    records: Array


def _copy(table: Array) -> Array:
    """Return a copy of a table. If the table is in a file, so is the copy."""
    if not (file := table_file.file_of(table)):
        return np.array(table)
    with tempfile.TemporaryFile(dir=file.folder) as scratch:
        scratch.write(table.data)
        return np.asarray(np.memmap(scratch, np.float32, "r+", shape=table.shape))


class Replica:
    def __init__(self, weights: Array) -> None:
        self.weights = np.asarray(weights)
        self.base = _copy(weights)
        self.width = weights.shape[1]
        #: How often this rank has updated each row since its last merge.
        self.updates: Array = np.zeros(len(weights), np.float32)
        self.columns = new_records(0, self.width).shape[1]
        self.curvature: Curvature

    def changed_rows(self, random: np.random.Generator) -> Array:
        """Return some rows that this rank has trained since they were merged, or any rows if none is found."""
        rows = (len(self.base) * random.random(_LOOKED_AT) ** 3).astype(np.int64)  # the first are usually trained first
        changed = rows[self.weights[rows, 0] != self.base[rows, 0]]
        return changed if len(changed) else rows

    def changes(self, ids: Array) -> Changes:
        require(within(ids, 0, len(self.base)), "a row to merge is not in the table")
        ids = np.array(ids, np.int64)
        records = new_records(len(ids), self.width)
        return Changes(ids, records[: find_changes(self.weights, self.base, self.updates, ids, records)])

    def combine(self, rows: int, parts: Sequence[Array], alpha: float) -> Array:
        """Return the agreed records for this many rows, given those of each rank."""
        require(self.width == self.curvature.directions.shape[1], "a curvature of the wrong size")
        ends = np.cumsum([len(part) for part in parts])
        records = np.concatenate(parts)
        self._check(records, rows)
        agreed = new_records(rows, self.width)
        scratch = np.zeros((3, self.width), np.float32)
        cursors = np.concatenate([[0], ends[:-1]])
        return agreed[: _combine(records, cursors, ends, self.curvature, alpha, scratch, agreed)]

    def adopt(self, sent: Changes, agreed: Array, at_rest: bool) -> None:
        self._check(agreed, len(sent.ids))
        _adopt(self.weights, self.base, sent.ids, sent.records, agreed, at_rest)

    def _check(self, records: Array, rows: int) -> None:
        fits = records.shape[1] == self.columns
        require(fits and within(records.view(np.int32)[:, PLACE], 0, rows), "a change to a row that is not due")


@Entry
def _combine(
    records: Array,
    cursors: Array,
    ends: Array,
    curvature: Curvature,
    alpha: float,
    scratch: Array,
    agreed: Array,
) -> int:
    """Write the agreed records, and return their number.

    A row that only one rank changed keeps that rank's delta. Ranks that made few of the updates count for less.
    """
    count = 0
    total = floats_of(scratch, 0)
    zeros = floats_of(scratch, 1)
    for place in range(len(agreed)):
        ranks = 0
        updates = _F(0)
        squares = _F(0)
        scratch[0] = 0
        for rank in range(len(cursors)):
            if cursors[rank] < ends[rank] and place_of(records, cursors[rank]) == place:
                add_to(total, records, cursors[rank], 1)
                own = records[cursors[rank], UPDATES]
                ranks += 1
                updates = updates + own
                squares = squares + own * own
                cursors[rank] += 1
        if ranks > 1 and squares > 0:
            damp(total, curvature, updates * updates / squares, _F(alpha * squares / updates), scratch[2])
        if ranks:
            count = write(agreed, count, place, updates, total, zeros)
    return count


def pack(parts: Sequence[Array]) -> Array:
    """Join arrays of four-byte items into one message."""
    sizes = np.array([part.size for part in parts], np.int32)
    return np.concatenate([sizes, *(part.view(np.int32).ravel() for part in parts)])


def unpack(message: Array, count: int) -> list[Array]:
    ends = (count + message[:count].cumsum()).tolist()
    return [message[start:end] for start, end in zip([count, *ends], ends, strict=False)]


def merge(
    ranks: Ranks,
    owners: int,
    threads: int,
    position: Sequence[int],
    due: Mapping[Replica, Array],
    alpha: float,
    last: bool,
) -> None:
    """Agree on these rows, which are the same on every rank, in a part for each thread.

    After the `last` merge, the rows are equal on all ranks.
    Only the first ranks, which train and so can tell the rows' curvature, are `owners` of rows.
    """
    replicas, parts = zip(*((each, part) for each in due for part in np.array_split(due[each], threads)), strict=True)
    shares = [slice(rank, None, owners) if rank < owners else slice(0) for rank in range(ranks.size)]

    def for_parts(function: Callable[[int], Any]) -> list[Any]:
        return list(threaded_map(function, range(len(parts)), threads))

    def exchange(messages: list[Array]) -> list[list[Array]]:
        """Send a message to each rank. Return, for each part, the records that each rank has sent."""
        found = zip(replicas, *(unpack(each, len(parts)) for each in ranks.swap(position, messages)), strict=True)
        return [[each.view(_F).reshape(-1, replica.columns) for each in records] for replica, *records in found]

    sent = for_parts(lambda k: [replicas[k].changes(parts[k][share]) for share in shares])
    received = exchange([pack([changes[rank].records for changes in sent]) for rank in range(ranks.size)])
    own = for_parts(lambda k: replicas[k].combine(len(sent[k][ranks.rank].ids), received[k], alpha))
    agreed = exchange([pack(own)] * ranks.size)
    for_parts(lambda k: [replicas[k].adopt(*pair, last) for pair in zip(sent[k], agreed[k], strict=True)])
