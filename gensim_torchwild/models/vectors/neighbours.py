"""`most_similar_batch`: exact search, by tiles of matrix products."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ...kernels.ranking import Best
from ...system import machine
from ...system.arrays import Array
from ...system.threads import threaded_map
from .. import bars
from ..protocols import Vectors
from .keys import INTEGERS, asked_for

#: The queries and the candidates of a tile, whose scores stay in a core's cache.
_QUERIES, _CANDIDATES = 512, 1024


def _as_list(items: Any) -> Sequence[Any]:
    if isinstance(items, (str, *INTEGERS)):
        return [items]
    if isinstance(items, np.ndarray) and (items.ndim == 2 or items.dtype.kind == "f"):
        return np.atleast_2d(items)  # type: ignore[return-value]
    return list(items.to_pylist() if hasattr(items, "to_pylist") else items)


def _scales(table: Array) -> Array:
    """One over each row's length. That of a row without a direction is zero."""
    with np.errstate(all="ignore"):
        scales = (np.einsum("ij,ij->i", table, table, dtype=np.float64) ** -0.5).astype(np.float32)
    return np.where(np.isfinite(scales), scales, np.float32(0))


def _resolve(vectors: Vectors, query: Any) -> tuple[int, Any]:
    """The row of a key; or -1, and a vector."""
    if isinstance(query, (np.ndarray, list)):
        if np.shape(query) != (vectors.vector_size,):
            raise ValueError(
                f"a query has shape {np.shape(query)}; each must be a key, or a vector of {vectors.vector_size} floats"
            )
        return -1, query
    key = asked_for(vectors, query)
    row = vectors.get_index(key, -1)
    return (int(row), None) if row >= 0 else (-1, vectors.get_vector(key))


def _keys(vectors: Vectors, rows: Array) -> Array:
    keys = np.fromiter(vectors.index_to_key, object, len(vectors))
    if all(isinstance(key, INTEGERS) and -(2**63) <= key < 2**63 for key in keys):
        keys = keys.astype(np.int64)
    return keys[rows]


def most_similar_batch(vectors: Vectors, queries: Any, topn: int, among: Any) -> tuple[Array, Array]:
    topn, table = max(operator.index(topn), 0), np.asarray(vectors.vectors)[: len(vectors)]
    own, given = np.arange(len(table)), [None] * len(table)
    if queries is not None:
        resolved = [_resolve(vectors, query) for query in _as_list(queries)]
        own, given = np.array([row for row, _ in resolved], np.int64), [vector for _, vector in resolved]
    rows = np.arange(len(table))
    if among is not None:
        rows = np.unique(np.array([vectors.get_index(key) for key in _as_list(among)], np.int64))
    elif None in vectors.index_to_key[-1:]:  # room that no key has taken yet
        rows = rows[[key is not None for key in vectors.index_to_key]]
    left_out = np.where(np.isin(own, rows), rows.searchsorted(own), -1)
    count = min(topn, len(rows) - int((left_out >= 0).any()))
    places, scores = np.zeros((len(own), count), np.int64), np.zeros((len(own), count), np.float32)
    if not places.size:
        return _keys(vectors, places), scores

    def tile(first: int) -> Array:
        part = slice(first, first + _CANDIDATES)
        return np.asarray(table[part] if len(rows) == len(table) else table[rows[part]], np.float32)

    scales = {first: _scales(tile(first)) for first in range(0, len(rows), _CANDIDATES)}

    def answer(part: slice) -> int:
        asked = [table[row] if row >= 0 else vector for row, vector in zip(own[part], given[part], strict=True)]
        units, best = np.nan_to_num(np.array(asked, np.float32), posinf=0, neginf=0), Best(left_out[part], count)
        units *= _scales(units)[:, None]
        room = np.empty(len(units) * _CANDIDATES, np.float32)
        for first, scale in scales.items():
            candidates = tile(first) if scale.all() else np.where(scale[:, None] > 0, tile(first), np.float32(0))
            products = room[: len(units) * len(scale)].reshape(len(units), -1)
            best.add(np.matmul(units, candidates.T, out=products), scale, first)
        places[part], scores[part] = best.ranked()
        return len(units)

    threads = machine.usable_cpus()
    rounds = -(-len(own) // (threads * _QUERIES))
    step = -(-len(own) // (threads * rounds))
    parts = [slice(first, first + step) for first in range(0, len(own), step)]
    with threadpool_limits(1, "blas"), bars.counting(None, "neighbours", "queries", len(own)) as add:
        for done in threaded_map(answer, parts, threads):
            add(done)
    return _keys(vectors, rows[places]), scores
