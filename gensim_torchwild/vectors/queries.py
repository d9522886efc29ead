"""gensim's own queries, with whole arrays where it takes one key at a time."""

from __future__ import annotations

import itertools
import os
from typing import Any

import numpy as np
from gensim import matutils, utils

from ..bridge import disguise, gensim_api
from ..bridge.protocols import Vectors
from ..system.arrays import Array
from . import keys as _keys
from .neighbours import Cosines, Queries

#: Rows are copied this many at a time, and so stay in the cache.
_ROWS_AT_ONCE = 1024
#: The answers that gensim looks at for each analogy.
_ANSWERS = 5


def lengths(table: Array) -> Array:
    parts = range(0, max(len(table), 1), _ROWS_AT_ONCE)
    return np.concatenate([np.linalg.norm(table[at : at + _ROWS_AT_ONCE], axis=1) for at in parts])


def is_plain(vectors: Vectors, *names: str) -> bool:
    """Whether a key's vector is its row of float32, and none of these methods is a subclass's own."""
    own = disguise.is_users(vectors) and not gensim_api.is_stock(vectors, "get_vector", "__contains__", *names)
    return not own and isinstance(vectors.vectors, np.ndarray) and vectors.vectors.dtype == np.float32


def ranked(vectors: Vectors, method: str, positive: Any, negative: Any, topn: Any, *args: Any, **kwargs: Any) -> Any:
    """Call one of gensim's searches. It gets the vector of each key whose type it would take for something else."""
    known, left_out = (str, *_keys.INTEGERS) if method == "most_similar" else (str,), set()

    def term(each: Any) -> Any:
        if isinstance(each, (*known, np.ndarray)):
            return each
        if not _keys.is_one_key(vectors, each):  # a key or a vector, and its weight
            return (term(_keys.as_query(each[0])), each[1]) if method == "most_similar" else each
        left_out.add(vectors.index_to_key[vectors.get_index(each)])
        return vectors.get_vector(each, norm=True)

    sides = [list(map(term, _keys.listed(vectors, side))) for side in (positive, negative)]
    found = gensim_api.vectors[method](vectors, *sides, topn and topn + len(left_out), *args, **kwargs)
    if type(found) is not list:
        return found
    return [pair for pair in found if pair[0] is not None and pair[0] not in left_out][: max(topn or len(found), 0)]


def _terms(vectors: Vectors, keys: list[Any], unit: bool, skips: bool) -> tuple[Array, Array]:
    """The vectors of the keys that have one, and which keys those are."""
    if set(map(type, keys)) == {str}:
        rows = np.fromiter(map(vectors.key_to_index.get, keys, itertools.repeat(-1)), np.int64, len(keys))
    else:
        rows = np.array([-1 if isinstance(key, np.ndarray) else vectors.get_index(key, -1) for key in keys])
    known = rows >= 0
    terms = np.asarray(vectors.vectors).take(rows := rows[known], axis=0)
    if unit and len(rows):
        vectors.fill_norms()
        terms /= vectors.norms.take(rows)[:, None]
    others, infers = {}, getattr(vectors, "bucket", 0)
    for place in (~known).nonzero()[0].tolist():
        if isinstance(key := keys[place], np.ndarray) or infers:
            others[place] = key if isinstance(key, np.ndarray) else vectors.get_vector(key, norm=unit)
        elif not skips:
            raise KeyError(f"Key '{key}' not present in vocabulary")
    if not others:
        return terms, known
    every = np.zeros((len(keys), vectors.vector_size), np.float32)
    every[known], every[list(others)], known[list(others)] = terms, list(others.values()), True
    return every[known], known


def mean_vector(vectors: Vectors, keys: list[Any], weights: Any, unit: bool, rescales: bool, skips: bool) -> Array:
    """The terms are added in gensim's order, so the sum is rounded as its is."""
    mean: Array = np.zeros(vectors.vector_size, np.float32)
    total = 0
    for at in range(0, len(keys), _ROWS_AT_ONCE):
        terms, known = _terms(vectors, keys[at : at + _ROWS_AT_ONCE], unit, skips)
        if len(terms):
            if weights is not None:
                terms *= (factors := weights[at : at + _ROWS_AT_ONCE][known]).astype(np.float32)[:, None]
            terms[0] += mean
            mean, total = terms.sum(axis=0), total + (len(terms) if weights is None else np.abs(factors).cumsum()[-1])
    mean = mean / total if total > 0 else mean
    return matutils.unitvec(mean).astype(np.float32) if rescales else mean


def with_analogies_answered(vectors: Vectors, path: Any, most: int | None, ignores_case: bool) -> Vectors:
    """The same vectors, whose `most_similar` has the answers to a file's analogies ready."""
    if not (isinstance(path, (str, os.PathLike)) and os.path.isfile(path) and is_plain(vectors, "most_similar")):
        return vectors
    spelt = str.upper if ignores_case else str
    rows = {spelt(key): row for row, key in reversed(list(enumerate(vectors.index_to_key[:most]))) if type(key) is str}
    with utils.open(path, "rb") as lines:
        quadruplets = (list(map(spelt, line.decode().split())) for line in lines)
        asked = list({(a[1], a[2], a[0]) for a in quadruplets if len(a) == 4 and all(map(rows.__contains__, a))})
    inputs = np.array([[rows[word] for word in words] for words in asked], np.int64)
    vectors.fill_norms()

    def part_of(start: int, stop: int) -> Queries:
        own = inputs[start:stop]
        units = vectors.vectors[own] / vectors.norms[own][..., None]
        return Queries(units[:, 0] + units[:, 1] - units[:, 2], own.ravel(), 3 * np.arange(len(own) + 1))

    search = Cosines(vectors.vectors, np.arange(len(vectors.index_to_key[:most])))
    best, twin = search.best(len(asked), part_of, _ANSWERS)[0], disguise.twin(vectors)
    answers = dict(zip(asked, best.tolist(), strict=True))
    twin.most_similar = lambda positive, negative, **_: [
        (vectors.index_to_key[row], None) for row in answers[(*positive, *negative)] if row >= 0
    ]
    return twin
