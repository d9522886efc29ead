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

from ..kernels.interface import Array
from .damping import Curvature, damp
from .ranks import Ranks


class Rows(NamedTuple):
    ids: Array
    values: Array


class Replica:
    def __init__(self, weights: Array) -> None:
        self.weights, self.base = weights, weights.copy()
        #: How often one rank is expected to update each row between two merges.
        self.updates: Array = np.zeros(len(weights), np.float32)
        self.curvature: Curvature


def combine(deltas: Sequence[Rows], replica: Replica, alpha: float) -> Rows:
    """A row that only one rank changed keeps that rank's delta."""
    ids, ranks = np.unique(np.concatenate([part.ids for part in deltas]), return_counts=True)
    total = np.zeros((len(ids), replica.base.shape[1]), np.float32)
    for part in deltas:
        total[ids.searchsorted(part.ids)] += part.values
    if (several := ranks > 1).any():
        total[several] = damp(total[several], ranks[several], alpha * replica.updates[ids[several]], replica.curvature)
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
    snapshots, outgoing = [], []
    for replica, ids in zip(replicas, candidates, strict=True):
        now = replica.weights.take(ids, 0)
        deltas = now - replica.base.take(ids, 0)
        changed = (deltas != 0).any(axis=1)
        snapshots.append(Rows(ids[changed], now[changed]))
        picks = (changed & (ids % ranks.size == owner) for owner in range(ranks.size))
        outgoing.append([Rows(ids[pick], deltas[pick]) for pick in picks])
    received = ranks.swap(position, [_pack(parts) for parts in zip(*outgoing, strict=True)])

    agreed = []
    for replica, parts in zip(replicas, zip(*(_unpack(m, replicas) for m in received), strict=True), strict=True):
        ids, delta = combine(parts, replica, alpha)
        agreed.append(Rows(ids, replica.base.take(ids, 0) + delta))
    received = ranks.swap(position, [_pack(agreed)] * ranks.size)

    for replica, (ids, values) in zip(replicas, snapshots, strict=True):
        replica.base[ids] = values
    for message in received:
        for replica, (ids, values) in zip(replicas, _unpack(message, replicas), strict=True):
            # In this order, a row that nobody has touched since becomes exactly the agreed value.
            replica.weights[ids] = (replica.weights.take(ids, 0) - replica.base.take(ids, 0)) + values
            replica.base[ids] = values
