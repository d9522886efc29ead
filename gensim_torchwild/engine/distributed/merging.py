"""Merging the replicas of a table.

Every rank keeps `base`, the table as it was last agreed. The rows to merge are dealt out among the ranks:

    each rank --deltas of the rows it changed--> the rows' owners --agreed deltas--> every rank

Owners add the deltas up, and scale the sum as `damping` explains. Every rank adds the same bytes to the same base.
Workers go on training meanwhile; what they add during a merge is kept for the next one.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from ...kernels.tables import require, within
from ...native.jit import Entry
from ...system import table_file
from ...system.arrays import Array
from ...system.threads import threaded_map
from . import deltas
from .damping import Curvature, damp
from .ranks import Ranks

T = TypeVar("T")
_F = np.float32
_LOOKED_AT = 4000


class Changes(NamedTuple):
    """Rows of one owner, and the records of those that this rank has changed."""

    ids: Array
    records: Array


def _copy(table: Array) -> Array:
    """That of a table on disk is on disk too."""
    if not (file := table_file.file_of(table)):
        return np.array(table)
    with tempfile.TemporaryFile(dir=file.folder) as scratch:
        scratch.write(table.data)
        return np.asarray(np.memmap(scratch, np.float32, "r+", shape=table.shape))


class Replica:
    def __init__(self, weights: Array) -> None:
        self.weights, self.base, self.width = np.asarray(weights), _copy(weights), weights.shape[1]
        #: How often this rank has updated each row since its last merge.
        self.updates: Array = np.zeros(len(weights), np.float32)
        self.columns = deltas.new_records(0, self.width).shape[1]
        self.curvature: Curvature

    def changed_rows(self, random: np.random.Generator) -> Array:
        """Some rows that this rank has trained since they were merged; or any, if none is found."""
        rows = (len(self.base) * random.random(_LOOKED_AT) ** 3).astype(np.int64)  # the first are usually trained first
        changed = rows[self.weights[rows, 0] != self.base[rows, 0]]
        return changed if len(changed) else rows

    def changes(self, ids: Array) -> Changes:
        require(within(ids, 0, len(self.base)), "a row to merge is not in the table")
        ids, records = np.array(ids, np.int64), deltas.new_records(len(ids), self.width)
        return Changes(ids, records[: deltas.find_changes(self.weights, self.base, self.updates, ids, records)])

    def combine(self, rows: int, parts: Sequence[Array], alpha: float) -> Array:
        """From each rank's records for this many rows, the agreed ones."""
        require(self.width == self.curvature.directions.shape[1], "a curvature of the wrong size")
        ends, records = np.cumsum([len(part) for part in parts]), np.concatenate(parts)
        self._check(records, rows)
        agreed, scratch = deltas.new_records(rows, self.width), np.zeros((3, self.width), np.float32)
        cursors = np.concatenate([[0], ends[:-1]])
        return agreed[: _combine(records, cursors, ends, self.curvature, alpha, scratch, agreed)]

    def adopt(self, sent: Changes, agreed: Array, at_rest: bool) -> None:
        self._check(agreed, len(sent.ids))
        deltas.adopt(self.weights, self.base, sent.ids, sent.records, agreed, at_rest)

    def _check(self, records: Array, rows: int) -> None:
        fits = records.shape[1] == self.columns
        require(fits and within(deltas.places(records), 0, rows), "a change to a row that is not being merged")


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
    """A row that only one rank changed keeps that rank's delta. Ranks that made few of the updates count for less."""
    count, total, zeros = 0, deltas.floats_of(scratch, 0), deltas.floats_of(scratch, 1)
    for place in range(len(agreed)):
        ranks, updates, squares = 0, _F(0), _F(0)
        scratch[0] = 0
        for rank in range(len(cursors)):
            if cursors[rank] < ends[rank] and deltas.place_of(records, cursors[rank]) == place:
                deltas.add_to(total, records, cursors[rank], 1)
                own = records[cursors[rank], deltas.UPDATES]
                ranks, updates, squares = ranks + 1, updates + own, squares + own * own
                cursors[rank] += 1
        if ranks > 1 and squares > 0:
            damp(total, curvature, updates * updates / squares, _F(alpha * squares / updates), scratch[2])
        if ranks:
            count = deltas.write(agreed, count, place, updates, total, zeros)
    return count


def pack(parts: Sequence[Array]) -> Array:
    """Arrays of four-byte items as one message."""
    sizes = np.array([part.size for part in parts], np.int32)
    return np.concatenate([sizes, *(part.view(np.int32).ravel() for part in parts)])


def unpack(message: Array, count: int) -> list[Array]:
    ends = (count + message[:count].cumsum()).tolist()
    return [message[start:end] for start, end in zip([count, *ends], ends, strict=False)]


class Merger:
    """The work for each other rank is a piece of its own, and pieces run on several threads."""

    def __init__(self, ranks: Ranks, trainers: int, threads: int) -> None:
        """Only the first ranks, which train, own rows. No other can tell their curvature."""
        self._ranks, self._owners, self._threads = ranks, trainers, min(threads, ranks.size)

    def _pieces(self, function: Callable[[int], T]) -> list[T]:
        return list(threaded_map(function, range(self._ranks.size), self._threads))

    def merge(self, position: Sequence[int], due: Mapping[Replica, Array], alpha: float, last: bool) -> None:
        """Agree on these rows, which are the same on every rank. An epoch's `last` merge makes them equal."""
        ranks = self._ranks

        def read(message: Array) -> list[Array]:
            parts = zip(unpack(message, len(due)), due, strict=True)
            return [part.view(_F).reshape(-1, replica.columns) for part, replica in parts]

        def changes_for(owner: int) -> tuple[list[Changes], Array]:
            owned = slice(owner, None, self._owners) if owner < self._owners else slice(0)
            found = [replica.changes(ids[owned]) for replica, ids in due.items()]
            return found, pack([changes.records for changes in found])

        def adopt_from(owner: int) -> None:
            for replica, changes, records in zip(due, sent[owner], read(agreed[owner]), strict=True):
                replica.adopt(changes, records, last)

        sent, messages = zip(*self._pieces(changes_for), strict=True)
        received = ranks.swap(position, messages)
        by_table = zip(due, sent[ranks.rank], *self._pieces(lambda rank: read(received[rank])), strict=True)
        own = pack([replica.combine(len(mine.ids), parts, alpha) for replica, mine, *parts in by_table])
        agreed = ranks.swap(position, [own] * ranks.size)
        self._pieces(adopt_from)
