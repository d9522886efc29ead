"""Exact search for many queries, by tiles of matrix products, and `most_similar_batch` on top of it."""

from __future__ import annotations

import contextlib
import itertools
import logging
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..bridge.protocols import Vectors
from ..inputs.values import plain, plain_list, sliceable
from ..kernels.ranking import Best
from ..system import bars, blas, machine
from ..system.arrays import Array, bounds_of
from . import keys

logger = logging.getLogger("gensim_torchwild")

#: The candidates of a tile, whose scores for `Search.QUERIES` stay in a core's cache.
_CANDIDATES = 1024
#: What pads a row of integer keys.
NO_ID = np.iinfo(np.int64).min


class Queries(NamedTuple):
    """A part of those that are asked. The rows that query `k` leaves out are `left_out[bounds[k] : bounds[k + 1]]`."""

    vectors: Array
    left_out: Array
    bounds: Array
    #: Where a query is a mixture of the `vectors`: a sparse matrix of their shares in each.
    shares: Any = None


def scales_of(table: Array) -> Array:
    """One over each row's length. That of a row without a direction is zero."""
    with np.errstate(all="ignore"):
        scales = (np.einsum("ij,ij->i", table, table, dtype=np.float64) ** -0.5).astype(np.float32)
    return np.where(np.isfinite(scales), scales, np.float32(0))


def finite(table: Array) -> Array:
    """A row with a NaN or an infinity in it becomes zeros."""
    table = np.asarray(table, np.float32)
    sound = np.isfinite(np.einsum("ij->i", table))
    return table if sound.all() else np.where(sound[:, None], table, np.float32(0))


def candidates(vectors: Vectors, among: Any, count: int) -> Array:
    """The rows that may be answers, in order, of the first `count`."""
    if among is None:
        vacant = len(vectors.key_to_index) < count  # there may be room that no key has taken yet
        return np.flatnonzero([k is not None for k in vectors.index_to_key[:count]]) if vacant else np.arange(count)
    given = keys.as_keys(vectors, among, "among")
    rows = np.array([vectors.get_index(key, -1) for key in given], np.int64)
    skipped = list(itertools.compress(given, (rows < 0) | (rows >= count)))
    if skipped and len(skipped) == len(given):
        raise none_known(vectors, "among", given[0])
    if skipped:
        logger.warning("skipped %i keys of among that cannot be scored, such as %r", len(skipped), skipped[0])
    return np.unique(rows[(rows >= 0) & (rows < count)])


def none_known(vectors: Vectors, what: str, example: Any) -> KeyError:
    known = vectors.index_to_key[:3]
    return KeyError(f"no key of {what} is known, such as {example!r}; pass keys of the model's type, such as {known}")


def keys_at(vectors: Vectors, rows: Array) -> Array:
    """A row of -1 is padding."""
    known = vectors.index_to_key
    if any(isinstance(key, str) for key in known[:1]) and rows.size <= len(known):
        found = (known[row] if row >= 0 else None for row in rows.ravel().tolist())
        return np.fromiter(found, object, rows.size).reshape(rows.shape)
    every = np.fromiter([*known, None], object, len(known) + 1)
    if all(key is None or (isinstance(key, keys.INTEGERS) and NO_ID < key < 2**63) for key in known):
        every = np.array([NO_ID if key is None else key for key in every], np.int64)
    return every[rows]


class Search:
    """Among some `rows` of a table. A score is the product with a row, plus that row's offset."""

    #: In one part.
    QUERIES = 512

    def __init__(self, table: Array, rows: Array, offsets: Array | None = None) -> None:
        self._table, self._rows = np.asarray(table), rows
        self._in_place = not len(rows) or rows[-1] == len(rows) - 1
        self._offsets = np.zeros(len(rows), np.float32) if offsets is None else offsets[rows].astype(np.float32)

    def _products(self, asked: Array) -> Iterator[tuple[slice, Array, Array]]:
        room = np.empty(len(asked) * _CANDIDATES, np.float32)
        for first in range(0, len(self._rows), _CANDIDATES):
            part = slice(first, min(first + _CANDIDATES, len(self._rows)))
            tile = finite(self._table[part] if self._in_place else self._table[self._rows[part]])
            yield part, tile, np.matmul(asked, tile.T, out=room[: len(asked) * len(tile)].reshape(len(asked), -1))

    def _tiles(self, queries: Queries) -> Iterator[tuple[Array, Array, Array]]:
        """For one run of candidates after another: numbers, with the scales and offsets that make scores of them."""
        for part, tile, products in self._products(finite(queries.shares @ queries.vectors)):
            yield products, np.ones(len(tile), np.float32), self._offsets[part]

    def _answer(self, queries: Queries, count: int) -> tuple[Array, Array]:
        rows, asked = self._rows, len(queries.bounds) - 1
        places = queries.left_out if self._in_place else rows.searchsorted(queries.left_out)
        found = places < len(rows) if self._in_place else np.append(rows, -1)[places] == queries.left_out
        owners = np.arange(asked, dtype=np.int64).repeat(np.diff(queries.bounds))
        places, owners = np.divmod(np.sort(places[found] * asked + owners[found]), asked)
        best, first = Best(asked, count), 0
        for numbers, scales, offsets in self._tiles(queries):
            own = slice(*places.searchsorted([first, first + len(scales)]))
            numbers[owners[own], places[own] - first] = np.nan  # which beats nothing
            best.add(numbers, scales, offsets, first)
            first += len(scales)
        places, scores = best.ranked()
        return np.where(scores > -np.inf, rows[places], -1), scores

    def best(self, total: int, part_of: Callable[[int, int], Queries], topn: int) -> tuple[Array, Array]:
        """The rows and scores for `total` queries, best first. `part_of(start, stop)` gives some of them."""
        count, threads = min(max(operator.index(topn), 0), len(self._rows)), machine.usable_cpus()
        rows, scores = np.zeros((total, count), np.int64), np.zeros((total, count), np.float32)
        step = -(-total // (threads * -(-total // (threads * self.QUERIES)))) if total > 64 else self.QUERIES
        starts = range(0, total if count else 0, step)

        def answer(start: int) -> int:
            stop = min(start + step, total)
            rows[start:stop], scores[start:stop] = self._answer(part_of(start, stop), count)
            return stop - start

        done = blas.one_thread_each(answer, starts, min(threads, len(starts)))
        with contextlib.closing(done), bars.counting(None, "neighbours", "queries", total) as add:
            for amount in done:
                add(amount)
        return rows, scores


class Cosines(Search):
    def __init__(self, table: Array, rows: Array) -> None:
        super().__init__(table, rows)
        parts = range(0, len(rows) + 1, _CANDIDATES)
        self._scales = np.concatenate([scales_of(self._table[rows[at : at + _CANDIDATES]]) for at in parts])

    def _tiles(self, queries: Queries) -> Iterator[tuple[Array, Array, Array]]:
        asked = finite(queries.vectors)
        for part, _, products in self._products(asked * scales_of(asked)[:, None]):
            yield products, self._scales[part], self._offsets[part]


def _resolve(vectors: Vectors, query: Any) -> tuple[Any, list[int]]:
    """A query's vector, and the rows of its keys."""
    if keys.is_one_key(vectors, query := keys.as_query(query)):
        own, vector = [query], vectors.get_vector(query)
    elif keys.is_vector(vectors, query := query if isinstance(query, np.ndarray) else plain_list(query, "a query")):
        return query, []
    elif own := plain(query):
        vector = vectors.get_mean_vector(own, ignore_missing=False)
    else:
        raise ValueError("a query is an empty list of keys, which nothing is similar to; leave it out")
    return vector, [row for key in own if (row := vectors.get_index(key, -1)) >= 0]


def most_similar_batch(vectors: Vectors, queries: Any, topn: int, among: Any) -> tuple[Array, Array]:
    table, asked = np.asarray(vectors.vectors), None
    if queries is not None:
        asked = sliceable([queries] if keys.is_one_key(vectors, queries) else queries, "queries")
        asked = np.atleast_2d(asked) if isinstance(asked, np.ndarray) and asked.dtype.kind == "f" else asked

    def part_of(start: int, stop: int) -> Queries:
        if asked is None:
            return Queries(table[start:stop], np.arange(start, stop, dtype=np.int64), np.arange(stop - start + 1))
        found, rows = zip(*(_resolve(vectors, query) for query in asked[start:stop]), strict=True)
        left_out = np.fromiter(itertools.chain.from_iterable(rows), np.int64)
        return Queries(np.array(found, np.float32), left_out, bounds_of(list(map(len, rows))))

    search = Cosines(table, candidates(vectors, among, len(vectors)))
    rows, scores = search.best(len(vectors if asked is None else asked), part_of, topn)
    return keys_at(vectors, rows), scores
