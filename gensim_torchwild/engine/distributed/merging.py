"""Merging the replicas of a table.

Every rank keeps `base`, the table as it was last agreed. The rows to merge are dealt out among the ranks:

    each rank --deltas of the rows it changed--> the rows' owners --agreed deltas--> every rank

Owners add the deltas up, and scale the sum as `damping` explains. Every rank adds the same bytes to the same base.
Workers go on training meanwhile; what they add during a merge is kept for the next one.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...kernels.tables import require, within
from ...native import simd
from ...native.arrays import Array
from ...native.jit import Entry
from . import deltas
from .damping import Curvature, damp, new_total

if TYPE_CHECKING:
    from .ranks import Ranks

_F = np.float32


class Changes(NamedTuple):
    """Rows of one owner, as they were when their records were made."""

    ids: Array
    snapshots: Array
    records: Array


class Replica:
    def __init__(self, weights: Array, base: Array) -> None:
        """`base` is a copy of the weights."""
        self.weights, self.base, self.width = weights, base, weights.shape[1]
        #: How often this rank has updated each row since its last merge.
        self.updates: Array = np.zeros(len(weights), np.float32)
        self.curvature: Curvature

    def changes(self, ids: Array) -> Changes:
        require(within(ids, 0, len(self.base)), "a row to merge is not in the table")
        ids, snapshots = np.array(ids, np.int64), np.empty((len(ids), self.width), np.float32)
        records = deltas.new_records(len(ids), self.width)
        count = deltas.find_changes(self.weights, self.base, self.updates, ids, snapshots, records)
        return Changes(ids, snapshots, records[:count])

    def combine(self, rows: int, parts: Sequence[Array], alpha: float) -> Array:
        """From each rank's records for this many rows, the agreed ones."""
        require(self.width % self.curvature.directions.shape[1] == 0, "a curvature of the wrong size")
        ends, records = np.cumsum([len(part) for part in parts]), np.concatenate(parts)
        self._check(records, rows)
        agreed, total, zeros = deltas.new_records(rows, self.width), new_total(self.width), new_total(self.width)
        cursors = np.concatenate([[0], ends[:-1]])
        return agreed[: _combine(records, cursors, ends, self.curvature, alpha, total, zeros, self.width, agreed)]

    def adopt(self, sent: Changes, agreed: Array) -> None:
        self._check(agreed, len(sent.ids))
        deltas.adopt(self.weights, self.base, sent.ids, sent.snapshots, agreed)

    def _check(self, records: Array, rows: int) -> None:
        fits = records.shape[1] == deltas.new_records(0, self.width).shape[1]
        require(fits and within(deltas.places(records), 0, rows), "a change to a row that is not being merged")


@Entry
def _combine(
    records: Array, cursors: Array, ends: Array, curvature: Curvature, alpha: float, total: Array, zeros: Array,
    width: int, agreed: Array,
) -> int:  # fmt: skip
    """A row that only one rank changed keeps that rank's delta. Ranks that made few of the updates count for less."""
    count, at, nothing = 0, simd.address_of(total), simd.address_of(zeros)
    for place in range(len(agreed)):
        ranks, updates, squares = 0, _F(0), _F(0)
        simd.copy((at, nothing, width))
        for rank in range(len(cursors)):
            if cursors[rank] < ends[rank] and deltas.place_of(records, cursors[rank]) == place:
                deltas.add_to(at, records, cursors[rank], width)
                own = records[cursors[rank], deltas.UPDATES]
                ranks, updates, squares = ranks + 1, updates + own, squares + own * own
                cursors[rank] += 1
        if ranks > 1 and squares > 0:
            damp(at, width, curvature, updates * updates / squares, alpha * squares / updates)
        if ranks:
            count = deltas.write(agreed, count, place, updates, at, nothing, width, True)
    return count


def pack(parts: Sequence[Array]) -> Array:
    """Arrays of four-byte items as one message."""
    return np.concatenate([np.array([part.size for part in parts], np.int32), *(p.view(np.int32).ravel() for p in parts)])


def unpack(message: Array, count: int) -> list[Array]:
    ends = (count + message[:count].cumsum()).tolist()
    return [message[start:end] for start, end in zip([count, *ends], ends, strict=False)]


def _records(message: Array, replicas: Sequence[Replica]) -> list[Array]:
    widths = (deltas.new_records(0, replica.width).shape[1] for replica in replicas)
    parts = zip(unpack(message, len(replicas)), widths, strict=True)
    return [part.view(np.float32).reshape(-1, width) for part, width in parts]


def merge(ranks: Ranks, position: Sequence[int], replicas: Sequence[Replica], due: Sequence[Array], alpha: float) -> None:
    """Agree on the `due` rows of each replica, which are the same on every rank."""
    sent = [
        [replica.changes(ids[owner :: ranks.size]) for replica, ids in zip(replicas, due, strict=True)]
        for owner in range(ranks.size)
    ]
    received = ranks.swap(position, [pack([changes.records for changes in parts]) for parts in sent])
    by_table = zip(replicas, sent[ranks.rank], *(_records(message, replicas) for message in received), strict=True)
    agreed = [replica.combine(len(own.ids), parts, alpha) for replica, own, *parts in by_table]
    for parts, message in zip(sent, ranks.swap(position, [pack(agreed)] * ranks.size), strict=True):
        for replica, changes, records in zip(replicas, parts, _records(message, replicas), strict=True):
            replica.adopt(changes, records)
