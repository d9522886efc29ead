"""Exact search for many queries at once, and `most_similar_batch` on top of it.

The queries are cut into parts, one for each thread at a time. A part is multiplied with one *tile* of candidates after
another, and only each query's best scores so far are kept.
"""

from __future__ import annotations

import contextlib
import itertools
import logging
import math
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
from .census import NO_ID, census_of

logger = logging.getLogger("gensim_torchwild")

#: The candidates of a tile for a full part. Their scores for `Search.QUERIES` queries stay in a core's cache.
_CANDIDATES = 1024
#: Each part reads the whole table, so parts with fewer queries than this would mostly repeat each other's work.
_FEWEST_QUERIES = 64
#: Where at least this share of the rows are candidates, a few queries score all rows faster than those are gathered.
_DENSE_SHARE = 0.2


class Queries(NamedTuple):
    """Some of the queries. Query `k` must not be answered with the rows `left_out[bounds[k] : bounds[k + 1]]`."""

    vectors: Array
    left_out: Array
    bounds: Array
    #: Where a query is a mixture of the `vectors`: a sparse matrix of their shares in each.
    shares: Any = None


def scales_of(table: Array) -> Array:
    """Return one over each row's length, or zero for a row that has no direction."""
    with np.errstate(all="ignore"):
        scales = (np.einsum("ij,ij->i", table, table, dtype=np.float64) ** -0.5).astype(np.float32)
    return np.where(np.isfinite(scales), scales, np.float32(0))


def finite(table: Array) -> Array:
    """Return the table as float32, with zeros for each row that holds a NaN or an infinity."""
    table = np.asarray(table, np.float32)
    sound = np.isfinite(np.einsum("ij->i", table))
    return table if sound.all() else np.where(sound[:, None], table, np.float32(0))


def candidates(vectors: Vectors, among: Any, count: int) -> Array:
    """Return those of the first `count` rows that may be answers, in rising order."""
    if among is None:
        # A reserved row has the key None until it is filled. If there is any, `next_index` is one, or the last row is.
        if count and None in (vectors.index_to_key[row] for row in (min(vectors.next_index, count - 1), count - 1)):
            return np.flatnonzero([key is not None for key in vectors.index_to_key[:count]])
        return np.arange(count)
    given = among if type(among) is list else keys.as_keys(vectors, among, "among")
    rows = keys.rows_of(vectors, given)
    usable = (rows >= 0) & (rows < count)
    if not usable.all():
        if not usable.any():
            raise none_known(vectors, "among", given[0])
        skipped = np.flatnonzero(~usable)
        logger.warning("skipped %i keys of among that cannot be scored, such as %r", len(skipped), given[skipped[0]])
    allowed = np.zeros(count, np.bool_)
    allowed[rows[usable]] = True
    return np.flatnonzero(allowed)


def none_known(vectors: Vectors, what: str, example: Any) -> KeyError:
    known = vectors.index_to_key[:3]
    return KeyError(f"no key of {what} is known, such as {example!r}; pass keys of the model's type, such as {known}")


def keys_at(vectors: Vectors, rows: Array) -> Array:
    """Return the keys of some rows, as int64 if all keys are integers. The row -1 gives padding."""
    known = vectors.index_to_key
    if rows.size > len(known):
        found = np.fromiter([*known, None], object, len(known) + 1)[rows.ravel()]
    else:
        found = np.fromiter((known[row] if row >= 0 else None for row in rows.ravel().tolist()), object, rows.size)
    if census_of(vectors).only_int64:
        found[rows.ravel() < 0] = NO_ID
        found = found.astype(np.int64)
    return found.reshape(rows.shape)


class Search:
    """A search among some `rows` of a table. A score is the product with a row, plus that row's offset."""

    #: The most queries in one part.
    QUERIES = 512

    def __init__(self, table: Array, rows: Array, offsets: Array | None = None) -> None:
        self._table = np.asarray(table)
        self._rows = rows
        self._are_first_rows = not len(rows) or rows[-1] == len(rows) - 1
        self._offsets = np.zeros(len(rows), np.float32) if offsets is None else offsets[rows].astype(np.float32)
        #: Whether the candidates are known to be finite float32, so that they can be multiplied where they lie.
        self._sound = False

    def _products(self, asked: Array) -> Iterator[tuple[slice, Array]]:
        """Yield the places of each tile among the candidates, and its products with the queries."""
        dense = len(self._rows) >= _DENSE_SHARE * len(self._table)
        if len(asked) == 1 and self._sound and (self._are_first_rows or dense):
            products = self._table[: self._rows[-1] + 1] @ asked[0]
            yield slice(None), (products if self._are_first_rows else products[self._rows])[None]
            return
        room = np.empty(len(asked) * _CANDIDATES, np.float32)
        for first in range(0, len(self._rows), _CANDIDATES):
            part = slice(first, min(first + _CANDIDATES, len(self._rows)))
            tile = self._table[part] if self._are_first_rows else self._table[self._rows[part]]
            if not self._sound:
                tile = finite(tile)
            yield part, np.matmul(asked, tile.T, out=room[: len(asked) * len(tile)].reshape(len(asked), -1))

    def _tiles(self, queries: Queries) -> Iterator[tuple[Array, Array, Array]]:
        """Yield `numbers, scales, offsets` for each tile. Its scores are `numbers * scales + offsets`."""
        for part, products in self._products(finite(queries.shares @ queries.vectors)):
            yield products, np.ones(products.shape[1], np.float32), self._offsets[part]

    def _excluded(self, queries: Queries) -> tuple[Array, Array]:
        """Return the places among the candidates that some query leaves out, in rising order, and those queries."""
        asked = len(queries.bounds) - 1
        owners = np.arange(asked, dtype=np.int64).repeat(np.diff(queries.bounds))
        places = self._rows.searchsorted(queries.left_out)
        is_candidate = self._rows.take(places, mode="clip") == queries.left_out
        return np.divmod(np.sort(places[is_candidate] * asked + owners[is_candidate]), asked)

    def _answer(self, queries: Queries, count: int) -> tuple[Array, Array]:
        places, owners = self._excluded(queries)
        best = Best(len(queries.bounds) - 1, count)
        first = 0
        for numbers, scales, offsets in self._tiles(queries):
            own = slice(*places.searchsorted([first, first + len(scales)]))
            numbers[owners[own], places[own] - first] = np.nan  # a NaN beats no other score
            best.add(numbers, scales, offsets, first)
            first += len(scales)
        places, scores = best.ranked()
        return np.where(scores > -np.inf, self._rows[places], -1), scores

    def _division(self, total: int) -> tuple[int, int]:
        """Return the number of threads for that many queries, and the queries in a part."""
        if total < 2 * _FEWEST_QUERIES:
            return 1, max(total, 1)
        threads = min(machine.usable_cpus(), blas.MOST_THREADS, total // _FEWEST_QUERIES)
        parts_a_thread = math.ceil(total / (threads * self.QUERIES))
        return threads, math.ceil(total / (threads * parts_a_thread))

    def best(self, total: int, part_of: Callable[[int, int], Queries], topn: int) -> tuple[Array, Array]:
        """Return the rows and scores for `total` queries, best first. `part_of(start, stop)` gives some of them."""
        count = min(max(operator.index(topn), 0), len(self._rows))
        rows = np.zeros((total, count), np.int64)
        scores = np.zeros((total, count), np.float32)
        if not count:
            return rows, scores
        threads, step = self._division(total)

        def answer(start: int) -> int:
            stop = min(start + step, total)
            rows[start:stop], scores[start:stop] = self._answer(part_of(start, stop), count)
            return stop - start

        done = blas.one_thread_each(answer, range(0, total, step), threads)
        with contextlib.closing(done), bars.counting(None, "neighbours", "queries", total) as add:
            for amount in done:
                add(amount)
        return rows, scores


class Cosines(Search):
    """A search by cosine. It divides by the vectors' `norms`, as `most_similar` does."""

    def __init__(self, vectors: Vectors, rows: Array) -> None:
        super().__init__(vectors.vectors, rows)
        vectors.fill_norms()
        norms = vectors.norms[: len(rows)] if self._are_first_rows else vectors.norms[rows]
        with np.errstate(all="ignore"):
            self._scales = np.reciprocal(norms, dtype=np.float32)
        odd = np.zeros(0, np.int64)
        if len(rows) and not 0 < self._scales.min() <= self._scales.max() < np.inf:
            # These rows are zero or not finite, or their squares are out of float32's range.
            odd = np.flatnonzero(~((self._scales > 0) & (self._scales < np.inf)))
        self._sound = self._table.dtype == np.float32
        for first in range(0, len(odd), _CANDIDATES):
            places = odd[first : first + _CANDIDATES]
            tile = self._table[rows[places]]
            self._scales[places] = scales_of(tile)
            self._sound = self._sound and bool(np.isfinite(tile).all())

    def _tiles(self, queries: Queries) -> Iterator[tuple[Array, Array, Array]]:
        asked = finite(queries.vectors)
        for part, products in self._products(asked * scales_of(asked)[:, None]):
            yield products, self._scales[part], self._offsets[part]


def _resolve(vectors: Vectors, query: Any) -> tuple[Any, list[int]]:
    """Return a query's vector, and the rows of its own keys."""
    query = keys.as_query(query)
    if keys.is_one_key(vectors, query):
        own = [query]
        vector = vectors.get_vector(query)
    else:
        if not isinstance(query, np.ndarray):
            query = plain_list(query, "a query")
        if keys.is_vector(vectors, query):
            return query, []
        own = plain(query)
        if not own:
            raise ValueError("a query is an empty list of keys, which nothing is similar to; leave it out")
        vector = vectors.get_mean_vector(own, ignore_missing=False)
    return vector, [row for key in own if (row := vectors.get_index(key, -1)) >= 0]


def most_similar_batch(vectors: Vectors, queries: Any, topn: int, among: Any) -> tuple[Array, Array]:
    table = np.asarray(vectors.vectors)
    asked = None
    if queries is not None:
        asked = sliceable([queries] if keys.is_one_key(vectors, queries) else queries, "queries")
        if isinstance(asked, np.ndarray) and asked.dtype.kind == "f":
            asked = np.atleast_2d(asked)

    def part_of(start: int, stop: int) -> Queries:
        if asked is None:
            return Queries(table[start:stop], np.arange(start, stop, dtype=np.int64), np.arange(stop - start + 1))
        found, rows = zip(*(_resolve(vectors, query) for query in asked[start:stop]), strict=True)
        left_out = np.fromiter(itertools.chain.from_iterable(rows), np.int64)
        return Queries(np.array(found, np.float32), left_out, bounds_of(list(map(len, rows))))

    search = Cosines(vectors, candidates(vectors, among, len(vectors)))
    rows, scores = search.best(len(vectors if asked is None else asked), part_of, topn)
    return keys_at(vectors, rows), scores
