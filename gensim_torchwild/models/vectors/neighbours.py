"""Exact search for many queries, by tiles of matrix products, and `most_similar_batch` on top of it."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ...corpus.jobs import bounds_of
from ...kernels.ranking import Best
from ...system import blas, machine
from ...system.arrays import Array
from ...system.threads import threaded_map
from .. import bars
from ..protocols import Vectors
from . import keys

#: The queries and the candidates of a tile, whose scores stay in a core's cache.
QUERIES, _CANDIDATES = 512, 1024


class Queries(NamedTuple):
    """A part of those that are asked. The rows that query `k` leaves out are `left_out[bounds[k] : bounds[k + 1]]`."""

    vectors: Array
    left_out: Array
    bounds: Array

    @classmethod
    def of(cls, vectors: Any, left_out: list[list[int]]) -> Queries:
        rows = np.fromiter(itertools.chain.from_iterable(left_out), np.int64)
        return cls(np.array(vectors, np.float32), rows, bounds_of(list(map(len, left_out))))


def scales_of(table: Array) -> Array:
    """One over each row's length. That of a row without a direction is zero."""
    with np.errstate(all="ignore"):
        scales = (np.einsum("ij,ij->i", table, table, dtype=np.float64) ** -0.5).astype(np.float32)
    return np.where(np.isfinite(scales), scales, np.float32(0))


def candidates(vectors: Vectors, among: Any, count: int) -> Array:
    """The rows that may be answers, in order, of the first `count`."""
    if among is not None:
        rows = np.unique(np.array([vectors.get_index(key) for key in keys.as_keys(among)], np.int64))
        return rows[rows < count]
    if len(vectors.key_to_index) < count:  # there may be room that no key has taken yet
        return np.flatnonzero([key is not None for key in vectors.index_to_key[:count]])
    return np.arange(count)


def keys_at(vectors: Vectors, rows: Array) -> Array:
    known = vectors.index_to_key
    if not any(isinstance(key, str) for key in known[:1]) or rows.size > len(known):
        every = np.fromiter((0 if key is None else key for key in known), object, len(known))
        if all(isinstance(key, keys.INTEGERS) and -(2**63) <= key < 2**63 for key in every):
            every = every.astype(np.int64)
        return every[rows]
    return np.fromiter(map(known.__getitem__, rows.ravel().tolist()), object, rows.size).reshape(rows.shape)


class Search:
    """Among some `rows` of a table. A score is a cosine; or with an offset for each row, a product plus that."""

    def __init__(self, table: Array, rows: Array, offsets: Array | None = None) -> None:
        self._table, self._rows, self._cosine = np.asarray(table), rows, offsets is None
        self._in_place = not len(rows) or rows[-1] == len(rows) - 1
        self._offsets = np.zeros(len(rows), np.float32) if offsets is None else offsets[rows].astype(np.float32)
        self._scales = {first: scales_of(self._tile(first)) for first in range(0, len(rows), _CANDIDATES)}

    def _tile(self, first: int) -> Array:
        part = slice(first, min(first + _CANDIDATES, len(self._rows)))
        return np.asarray(self._table[part] if self._in_place else self._table[self._rows[part]], np.float32)

    def _answer(self, queries: Queries, topn: int) -> tuple[Array, Array]:
        asked, rows = np.nan_to_num(queries.vectors, posinf=0, neginf=0), self._rows
        if self._cosine:
            asked *= scales_of(asked)[:, None]
        places = queries.left_out if self._in_place else rows.searchsorted(queries.left_out)
        found = np.append(rows, -1)[places] == queries.left_out if not self._in_place else places < len(rows)
        owners = np.arange(len(asked)).repeat(np.diff(queries.bounds))
        pairs = np.sort(places[found] * len(asked) + owners[found])  # `np.unique` takes several times as long
        places, owners = np.divmod(pairs[np.diff(pairs, prepend=-1) != 0], len(asked))
        count = min(topn, len(rows) - np.bincount(owners).max(initial=0))
        if count < 1:
            return np.zeros((len(asked), 0), np.int64), np.zeros((len(asked), 0), np.float32)
        best, room = Best(len(asked), count), np.empty(len(asked) * _CANDIDATES, np.float32)
        for first, scales in self._scales.items():
            tile = (
                self._tile(first) if scales.all() else np.where(scales[:, None] > 0, self._tile(first), np.float32(0))
            )
            products = np.matmul(asked, tile.T, out=room[: len(asked) * len(tile)].reshape(len(asked), -1))
            own = slice(*places.searchsorted([first, first + len(tile)]))
            products[owners[own], places[own] - first] = np.nan  # which beats nothing
            best.add(products, scales if self._cosine else np.ones_like(scales), self._offsets[first:], first)
        places, scores = best.ranked()
        return rows[places], scores

    def best(self, total: int, part_of: Callable[[int, int], Queries], topn: int) -> tuple[Array, Array]:
        """The rows and scores for `total` queries, best first. `part_of(start, stop)` gives some of them."""
        count, threads = min(max(operator.index(topn), 0), len(self._rows)), machine.usable_cpus()
        rows, scores = np.zeros((total, count), np.int64), np.zeros((total, count), np.float32)
        step = -(-total // (threads * -(-total // (threads * QUERIES)))) if total > QUERIES // 8 else QUERIES
        starts = range(0, total, step)

        def answer(start: int) -> tuple[Array, Array]:
            return self._answer(part_of(start, min(start + step, total)), count)

        with blas.one_thread(len(starts) > 1), bars.counting(None, "neighbours", "queries", total) as add:
            shortest, answers = count, threaded_map(answer, starts, min(threads, len(starts)))
            for start, (found, values) in zip(starts, answers, strict=True):
                part, shortest = np.s_[start : start + step, : found.shape[1]], min(shortest, found.shape[1])
                rows[part], scores[part] = found, values
                add(len(found))
        return rows[:, :shortest], scores[:, :shortest]


def as_queries(queries: Any) -> Any:
    """Something that has a length and can be sliced."""
    queries = keys.as_items(queries)
    if isinstance(queries, np.ndarray):
        return np.atleast_2d(queries) if queries.dtype.kind == "f" else np.atleast_1d(queries)
    return [queries] if isinstance(queries, (str, *keys.INTEGERS)) else list(queries)


def _resolve(vectors: Vectors, query: Any) -> tuple[Any, list[int]]:
    """A query's vector, and the rows of its keys."""
    query = keys.as_items(query)
    several = isinstance(query, list) or np.ndim(query) == 1 and isinstance(query, np.ndarray)
    if several or (isinstance(query, (tuple, set, frozenset)) and not _is_key(vectors, query)):
        if keys.is_vector(vectors, query if several else list(query)):
            return query, []
        own = keys.as_keys(query)
        if not own:
            raise ValueError("a query is an empty list of keys, which nothing is similar to; leave it out")
        vector = vectors.get_mean_vector(own, ignore_missing=False)
    else:
        keys.warn_of_row(vectors, query)
        own, vector = [query], vectors.get_vector(query)
    return vector, [row for key in own if (row := vectors.get_index(key, -1)) >= 0]


def _is_key(vectors: Vectors, query: Iterable[Any]) -> bool:
    return not isinstance(query, set) and query in vectors.key_to_index


def most_similar_batch(vectors: Vectors, queries: Any, topn: int, among: Any) -> tuple[Array, Array]:
    table, asked = np.asarray(vectors.vectors), None if queries is None else as_queries(queries)

    def part_of(start: int, stop: int) -> Queries:
        if asked is None:
            return Queries(np.array(table[start:stop], np.float32), np.arange(start, stop), np.arange(stop - start + 1))
        found, rows = zip(*(_resolve(vectors, query) for query in asked[start:stop]), strict=True)
        return Queries.of(found, list(rows))

    search = Search(table, candidates(vectors, among, len(vectors)))
    rows, scores = search.best(len(vectors if asked is None else asked), part_of, topn)
    return keys_at(vectors, rows), np.ascontiguousarray(scores)
