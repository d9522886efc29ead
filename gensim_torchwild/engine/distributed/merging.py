"""Merging the replicas of a table.

Every rank keeps `base`, the table as it was last agreed. Row `r` belongs to rank `r % size`:

    each rank --deltas of the rows it changed--> the rows' owners --new values--> every rank

Owners add the deltas up, and scale the sum as `damping` explains.
Workers go on training meanwhile; what they add during a merge is kept for the next one.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...native.arrays import Array
from ...native.jit import Entry
from .damping import Curvature, damp
from .ranks import Ranks

_BLOCK_ROWS = 256  # so that the temporary arrays of `damp` stay in the cache


class Rows(NamedTuple):
    ids: Array
    values: Array


@Entry
def _find_changes(weights: Array, base: Array, ids: Array, snapshots: Array, deltas: Array) -> int:
    """Move the ids of changed rows to the front, and count them."""
    count = 0
    for k in range(len(ids)):
        now, before, snapshot, delta = weights[ids[k]], base[ids[k]], snapshots[count], deltas[count]
        changed = False
        for d in range(len(now)):
            value = now[d]
            snapshot[d], delta[d] = value, value - before[d]
            changed |= value != before[d]
        ids[count] = ids[k]
        count += changed
    return count


@Entry
def _adopt(weights: Array, base: Array, ids: Array, values: Array) -> None:
    for k in range(len(ids)):
        now, before, agreed = weights[ids[k]], base[ids[k]], values[k]
        for d in range(len(now)):
            # In this order, a row that nobody has touched since becomes exactly the agreed value.
            now[d], before[d] = (now[d] - before[d]) + agreed[d], agreed[d]


class Replica:
    def __init__(self, weights: Array) -> None:
        self.weights, self.base = weights, weights.copy()
        #: How often one rank is expected to update each row between two merges.
        self.updates: Array = np.zeros(len(weights), np.float32)
        self.curvature: Curvature

    def changes(self, ids: Array) -> tuple[Rows, Rows]:
        """Those of these rows that differ from `base`: their values, and their deltas."""
        ids = self._checked(ids)
        snapshots, deltas = np.empty((2, len(ids), self.base.shape[1]), np.float32)
        count = _find_changes(self.weights, self.base, ids, snapshots, deltas)
        return Rows(ids[:count], snapshots[:count]), Rows(ids[:count], deltas[:count])

    def adopt(self, agreed: Rows) -> None:
        """Make these values the base, and keep what the weights have gained over the old one."""
        if agreed.values.shape != (len(agreed.ids), self.base.shape[1]):
            raise ValueError("refusing to merge rows of the wrong shape")
        _adopt(self.weights, self.base, self._checked(agreed.ids), agreed.values)

    def _checked(self, ids: Array) -> Array:
        if len(ids) and not 0 <= ids.min() <= ids.max() < len(self.base):
            raise ValueError("refusing to merge a row that is not in the table")
        return np.array(ids, np.int64)


def combine(deltas: Sequence[Rows], replica: Replica, alpha: float) -> Rows:
    """A row that only one rank changed keeps that rank's delta."""
    ids, ranks = np.unique(np.concatenate([part.ids for part in deltas]), return_counts=True)
    total = np.zeros((len(ids), replica.base.shape[1]), np.float32)
    for part in deltas:
        total[ids.searchsorted(part.ids)] += part.values
    several = np.flatnonzero(ranks > 1)
    for start in range(0, len(several), _BLOCK_ROWS):
        rows = several[start : start + _BLOCK_ROWS]
        total[rows] = damp(total[rows], ranks[rows], alpha * replica.updates[ids[rows]], replica.curvature)
    return Rows(ids, total)


def _pack(parts: Sequence[Rows]) -> Array:
    counts = np.array([len(part.ids) for part in parts], np.int64)
    return np.concatenate(
        [array.reshape(-1).view(np.uint8) for array in (counts, *(a for part in parts for a in part))]
    )


def _unpack(message: Array, replicas: Sequence[Replica]) -> list[Rows]:
    at, parts = 8 * len(replicas), []
    for count, replica in zip(message[:at].view(np.int64).tolist(), replicas, strict=True):
        width = replica.base.shape[1]
        ids, values = message[at : at + 8 * count], message[at + 8 * count : at + (8 + 4 * width) * count]
        parts.append(Rows(ids.view(np.int64), values.view(np.float32).reshape(count, width)))
        at += len(ids) + len(values)
    return parts


def merge(
    ranks: Ranks, position: Sequence[int], replicas: Sequence[Replica], candidates: Sequence[Array], alpha: float
) -> None:
    """Agree on those of the `candidates` rows of each replica that any rank has changed."""
    changes = [
        [replica.changes(ids[ids % ranks.size == owner]) for replica, ids in zip(replicas, candidates, strict=True)]
        for owner in range(ranks.size)
    ]
    received = ranks.swap(position, [_pack([deltas for _, deltas in parts]) for parts in changes])

    agreed = []
    for replica, parts in zip(replicas, zip(*(_unpack(m, replicas) for m in received), strict=True), strict=True):
        ids, delta = combine(parts, replica, alpha)
        delta += replica.base.take(ids, 0)
        agreed.append(Rows(ids, delta))
    received = ranks.swap(position, [_pack(agreed)] * ranks.size)

    for parts_sent, message in zip(changes, received, strict=True):
        for replica, (snapshot, _), rows in zip(replicas, parts_sent, _unpack(message, replicas), strict=True):
            replica.base[snapshot.ids] = snapshot.values
            replica.adopt(rows)
