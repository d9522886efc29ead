"""`get_mean_vectors`: the mean vector of each of many texts.

The texts are read a chunk at a time, and each distinct word is looked up once. A chunk's sums are then one sparse
product of its words' factors with the table.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from ..bridge import disguise
from ..bridge.protocols import Vectors
from ..corpus.recording import Coded
from ..inputs.queries import texts_to_query
from ..inputs.values import is_a
from ..kernels.ranking import mix
from ..native import jit
from ..system import bars
from ..system.arrays import Array, bounds_of, is_kernel_ready
from . import keys, subwords
from .neighbours import scales_of

#: The row of a word that has no vector.
_UNKNOWN = -1


class _Growing:
    """An array that is appended to, and doubles its room when that runs out."""

    def __init__(self, dtype: Any, *row_shape: int) -> None:
        self._room = np.empty((0, *row_shape), dtype)
        self.values = self._room

    def extend(self, more: Array) -> None:
        used = len(self.values)
        if used + len(more) > len(self._room):
            self._room = np.empty((2 * used + len(more), *self._room.shape[1:]), self._room.dtype)
            self._room[:used] = self.values
        self._room[used : used + len(more)] = more
        self.values = self._room[: used + len(more)]


class _Terms:
    """What each distinct word of some texts adds to a mean, by the word's code."""

    def __init__(self, vectors: Vectors, words: list[Any], weights: Mapping[Any, float] | None, unit: bool) -> None:
        """`words` grows as the texts are read. With `unit`, each vector counts as if its length were 1."""
        self.words = words
        self._vectors = vectors
        self._weights = weights
        self._unit = unit
        self._table = np.asarray(vectors.vectors)
        #: The vectors that are not rows of the table: words that FastText composes, or all those of a subclass.
        self._others = _Growing(np.float32, vectors.vector_size)
        #: A word's row in the table, or `len(table) + k` for row `k` of the others.
        self._rows = _Growing(np.int64)
        #: The factor of a word's vector in a sum, and what the word adds to the divisor of the mean.
        self._factors = _Growing(np.float32)
        self._sizes = _Growing(np.float32)

    def _look_up(self, words: list[Any]) -> None:
        vectors = self._vectors
        rows = np.full(len(words), _UNKNOWN, np.int64)
        scales = np.ones(len(words), np.float32)
        if disguise.overrides(vectors, *keys.LOOKUPS) or jit.DISABLED:
            places = [place for place, word in enumerate(words) if word in vectors]
            others = [vectors.get_vector(words[place], norm=self._unit) for place in places]
            self._add_others(rows, places, np.array(others, np.float32).reshape(-1, vectors.vector_size))
        elif hasattr(vectors, "bucket"):
            rows[:] = [vectors.key_to_index.get(word, _UNKNOWN) for word in words]
            places = np.flatnonzero(rows < 0).tolist()
            if vectors.bucket and places:
                composed = subwords.compose_unknown(vectors, [words[place] for place in places])
                self._add_others(rows, places, composed * scales_of(composed)[:, None] if self._unit else composed)
        else:
            rows = keys.rows_of(vectors, words)
        in_table = (rows >= 0) & (rows < len(self._table))
        if self._unit and in_table.any():
            vectors.fill_norms()
            norms = vectors.norms[rows[in_table]]
            scales[in_table] = np.divide(1, norms, out=np.zeros(len(norms)), where=norms != 0)
        weights = self._weights_of(words) * (rows >= 0)
        self._rows.extend(np.where(weights != 0, rows, _UNKNOWN))
        self._factors.extend(weights * scales)
        self._sizes.extend(np.abs(weights))

    def _add_others(self, rows: Array, places: list[int], others: Array) -> None:
        rows[places] = len(self._table) + len(self._others.values) + np.arange(len(others))
        self._others.extend(others)

    def _weights_of(self, words: list[Any]) -> Array:
        if self._weights is None:
            return np.ones(len(words), np.float32)
        found = np.array([self._weights.get(word, 0) for word in words], np.float32)
        if not np.isfinite(found).all():
            word = words[np.isfinite(found).argmin()]
            raise ValueError(f"the weight of {word!r} is {self._weights.get(word)}; give each key a finite weight")
        return found

    def means(self, chunk: Coded) -> Array:
        if len(self._rows.values) < len(self.words):
            self._look_up(self.words[len(self._rows.values) :])
        rows = self._rows.values[chunk.codes]
        beyond = rows >= len(self._table)
        sums = self._sums(self._table, chunk, rows, (rows >= 0) & ~beyond)
        if beyond.any():
            sums += self._sums(self._others.values, chunk, rows - len(self._table), beyond)
        running = np.concatenate([[0], self._sizes.values[chunk.codes].cumsum(dtype=np.float64)])
        divisors = np.diff(running[chunk.bounds]).astype(np.float32)[:, None]
        np.divide(sums, divisors, out=sums, where=divisors > 0)
        return sums

    def _sums(self, table: Array, chunk: Coded, rows: Array, used: Array) -> Array:
        """Return for each text the weighted sum of its `used` tokens, whose vectors are those `rows` of a table."""
        rows = rows[used]
        if not is_kernel_ready(table):  # only the rows that are needed are converted
            distinct, rows = np.unique(rows, return_inverse=True)
            table = table[distinct].astype(np.float32)
        factors = self._factors.values[chunk.codes[used]]
        shape = len(chunk.bounds) - 1, len(table)
        return mix(sparse.csr_matrix((factors, rows, bounds_of(used)[chunk.bounds]), shape), table)


def mean_vectors(vectors: Any, texts: Iterable[Any], weights: Any, pre_normalize: bool, post_normalize: bool) -> Array:
    if is_a(weights, "pandas.Series"):
        weights = weights.to_dict()
    if not (weights is None or isinstance(weights, Mapping)):
        raise TypeError(f"weights must map keys to weights, and not be {weights!r:.60}; pass dict(zip(keys, weights))")
    found = np.empty((operator.length_hint(texts), vectors.vector_size), np.float32)
    done = 0
    terms = None
    with bars.counting(None, "means", "texts", len(found) or None) as add:
        for chunk in texts_to_query(texts).coded():
            if terms is None or terms.words is not chunk.words:
                terms = _Terms(vectors, chunk.words, weights, pre_normalize)
            means = terms.means(chunk)
            if post_normalize:
                means *= scales_of(means)[:, None]
            if done + len(means) > len(found):  # in place, so that the result is never in memory twice
                found.resize((done * 5 // 4 + len(means), vectors.vector_size), refcheck=False)
            found[done : done + len(means)] = means
            done += len(means)
            add(len(means))
    found.resize((done, vectors.vector_size), refcheck=False)
    return found
