"""gensim's own queries, computed on whole arrays where gensim takes one key at a time."""

from __future__ import annotations

import itertools
import os
from typing import Any

import numpy as np
from gensim import matutils, utils

from ..bridge import disguise, gensim_api
from ..bridge.protocols import Vectors
from ..inputs.values import plain, plain_list
from ..system.arrays import Array
from . import keys as _keys
from .keys import LOOKUPS, STRING_TYPES
from .neighbours import Cosines, Queries

#: A loop takes up to this many keys faster than whole arrays do.
FEW_KEYS = 4
#: Rows are copied this many at a time, and so stay in the cache.
_ROWS_AT_ONCE = 1024
#: The answers that gensim looks at for each analogy.
_ANSWERS = 5
#: A vocabulary of up to this many words has few of a file's analogies, and gensim answers those in less time than a
#: second reading of the file takes.
_FEW_WORDS = 2000


def lengths(table: Array) -> Array:
    """Return the length of each row."""
    if len(table) <= _ROWS_AT_ONCE:
        return np.linalg.norm(table, axis=1)
    parts = range(0, len(table), _ROWS_AT_ONCE)
    return np.concatenate([np.linalg.norm(table[at : at + _ROWS_AT_ONCE], axis=1) for at in parts])


def is_plain(vectors: Vectors, *names: str) -> bool:
    """Return whether a key's vector is simply its row of float32, and no subclass overrides the named methods."""
    if disguise.overrides(vectors, *LOOKUPS, *names):
        return False
    return isinstance(vectors.vectors, np.ndarray) and vectors.vectors.dtype == np.float32


def stacked(vectors: Vectors, keys: list[Any]) -> Any:
    """Return the vectors of some keys as the rows of a new array."""
    if keys and is_plain(vectors):
        if len(keys) <= FEW_KEYS or hasattr(vectors, "bucket"):
            return np.array([vectors.get_vector(key) for key in keys])
        rows = _keys.rows_of(vectors, keys)
        if rows.min() >= 0:
            return np.asarray(vectors.vectors).take(rows, axis=0)
    return gensim_api.vectors["__getitem__"](vectors, keys)


def fill_subset(subset: Vectors, vectors: Any, keys: Any, infers: bool, copies_attributes: bool) -> None:
    """Do the work of `vectors_for_all`, into an empty `subset`."""
    wanted = list(dict.fromkeys(plain_list(keys, "keys") if not isinstance(keys, str) else keys))
    if not infers:
        wanted = list(filter(vectors.key_to_index.__contains__, wanted))
    if is_plain(vectors, "__getitem__") and not hasattr(vectors, "bucket"):
        rows = _keys.rows_of(vectors, wanted)
        chosen = list(itertools.compress(wanted, (rows >= 0).tolist()))
        subset.vectors = np.asarray(vectors.vectors).take(rows[rows >= 0], axis=0)
    else:
        chosen = [key for key in wanted if key in vectors] if infers else wanted
        table = np.array([vectors[key] for key in chosen], subset.vectors.dtype)
        subset.vectors = table.reshape(len(chosen), vectors.vector_size)
    subset.index_to_key = chosen
    subset.key_to_index = dict(zip(chosen, range(len(chosen)), strict=True))
    subset.next_index = len(chosen)
    if chosen:
        subset.expandos["count"] = np.arange(len(chosen), 0, -1, dtype=np.int64)
    if chosen and copies_attributes:
        _copy_attributes(subset, vectors)


def _copy_attributes(subset: Vectors, vectors: Any) -> None:
    rows = _keys.rows_of(vectors, subset.index_to_key)
    places = np.flatnonzero(rows >= 0)  # a word that FastText has composed has no attributes
    if not len(places):
        return
    for name, column in vectors.expandos.items():
        values = column[rows[places]]
        if disguise.overrides(vectors, "get_vecattr"):
            values = [vectors.get_vecattr(subset.index_to_key[place], name) for place in places]
        target = subset.expandos.get(name, np.zeros(len(subset), column.dtype))
        subset.expandos[name] = target.astype(column.dtype)
        subset.expandos[name][places] = values


def _has_only(side: Any, kinds: frozenset[type]) -> bool:
    return side is None or type(side) in kinds or (type(side) is list and kinds.issuperset(map(type, side)))


def ranked(vectors: Vectors, method: str, positive: Any, negative: Any, topn: Any, *args: Any, **kwargs: Any) -> Any:
    """Call one of gensim's two searches, with a vector in place of each key whose type gensim would misread."""
    search = gensim_api.vectors[method]
    takes_weights = method == "most_similar"
    usual = _keys.SIMPLE_TYPES if takes_weights else STRING_TYPES
    has_every_key = len(vectors.key_to_index) == len(vectors.index_to_key)
    if has_every_key and _has_only(positive, usual) and _has_only(negative, usual):
        return search(vectors, positive, negative, topn, *args, **kwargs)
    understood = (str, np.ndarray, *_keys.INTEGERS) if takes_weights else (str, np.ndarray)
    left_out = set()

    def term(each: Any) -> Any:
        if isinstance(each, understood):
            return each
        if not _keys.is_one_key(vectors, each):
            if isinstance(first := plain(each[0]), float) and first not in vectors.key_to_index:
                return np.asarray(each, np.float32)  # it is a vector, and no pair of a key and its weight
            return (term(_keys.as_query(each[0])), each[1]) if takes_weights else each
        left_out.add(vectors.index_to_key[vectors.get_index(each)])
        return vectors.get_vector(each, norm=True)

    positive = [term(each) for each in _keys.listed(vectors, positive)]
    negative = [term(each) for each in _keys.listed(vectors, negative)]
    found = search(vectors, positive, negative, topn + len(left_out) if topn and left_out else topn, *args, **kwargs)
    if type(found) is not list:  # without `topn` it is an array of all scores
        return found
    # A row that is reserved and still empty has the key None.
    answers = [pair for pair in found if pair[0] is not None and pair[0] not in left_out]
    return answers[: max(topn, 0)] if topn else answers


def _terms(vectors: Vectors, keys: list[Any], unit: bool, ignore_missing: bool) -> tuple[Array, Array]:
    """Return the vectors of the keys that have one, and a mask of those keys. An array stands for itself."""
    has_ngrams = getattr(vectors, "bucket", 0)
    if set(map(type, keys)) == {str}:
        rows = np.fromiter(map(vectors.key_to_index.get, keys, itertools.repeat(-1)), np.int64, len(keys))
    elif hasattr(vectors, "bucket"):  # FastText takes no integer for the number of a row
        rows = np.array([-1 if isinstance(key, np.ndarray) else vectors.key_to_index.get(key, -1) for key in keys])
    else:
        rows = np.array([-1 if isinstance(key, np.ndarray) else vectors.get_index(key, -1) for key in keys])
    known = rows >= 0
    rows = rows[known]
    terms = np.asarray(vectors.vectors).take(rows, axis=0)
    if unit and len(rows):
        vectors.fill_norms()
        terms /= vectors.norms.take(rows)[:, None]
    others = {}
    for place in (~known).nonzero()[0].tolist():
        key = keys[place]
        if isinstance(key, np.ndarray):
            others[place] = key
        elif has_ngrams:
            others[place] = vectors.get_vector(key, norm=unit)
        elif not ignore_missing:
            raise KeyError(f"Key '{key}' not present in vocabulary")
    if not others:
        return terms, known
    every = np.zeros((len(keys), vectors.vector_size), np.float32)
    every[known] = terms
    every[list(others)] = list(others.values())
    known[list(others)] = True
    return every[known], known


def mean_vector(
    vectors: Vectors, keys: list[Any], weights: Any, pre_normalize: bool, post_normalize: bool, ignore_missing: bool
) -> Array:
    """Do the work of `get_mean_vector`. The terms are added in gensim's order, so the sum is rounded alike."""
    mean: Array = np.zeros(vectors.vector_size, np.float32)
    total_weight = 0
    for at in range(0, len(keys), _ROWS_AT_ONCE):
        terms, known = _terms(vectors, keys[at : at + _ROWS_AT_ONCE], pre_normalize, ignore_missing)
        if not len(terms):
            continue
        if weights is None:
            total_weight += len(terms)
        else:
            factors = weights[at : at + _ROWS_AT_ONCE][known]
            terms *= factors.astype(np.float32)[:, None]
            total_weight += np.abs(factors).cumsum()[-1]
        terms[0] += mean
        mean = terms.sum(axis=0)
    if total_weight > 0:
        mean = mean / total_weight
    return matutils.unitvec(mean).astype(np.float32) if post_normalize else mean


def with_analogies_answered(vectors: Vectors, path: Any, restrict_vocab: int | None, ignores_case: bool) -> Vectors:
    """Return a shallow copy of the vectors whose `most_similar` has the answers to a file's analogies ready.

    Where that cannot be done, return the vectors themselves.
    """
    is_file = isinstance(path, (str, os.PathLike)) and os.path.isfile(path)
    if not (is_file and is_plain(vectors, "most_similar", "get_mean_vector")) or not len(vectors) > _FEW_WORDS:
        return vectors
    spelling = str.upper if ignores_case else str
    allowed = vectors.index_to_key[:restrict_vocab]
    rows = {spelling(key): row for row, key in reversed(list(enumerate(allowed))) if isinstance(key, str)}
    with utils.open(path, "rb") as file:
        lines = [spelling(line.decode()).split() for line in file]
    # A line "a b c d" asks for the word that is nearest to b + c - a.
    known = (line for line in lines if len(line) == 4 and all(map(rows.__contains__, line)))
    asked = list({(b, c, a) for a, b, c, _ in known})
    inputs = np.array([[rows[word] for word in words] for words in asked], np.int64)
    search = Cosines(vectors, np.arange(len(allowed)))

    def part_of(start: int, stop: int) -> Queries:
        own = inputs[start:stop]
        units = vectors.vectors[own] / vectors.norms[own][..., None]
        return Queries(units[:, 0] + units[:, 1] - units[:, 2], own.ravel(), 3 * np.arange(len(own) + 1))

    best, _ = search.best(len(asked), part_of, _ANSWERS)
    answers = dict(zip(asked, best.tolist(), strict=True))
    ready: Vectors = disguise.twin(vectors)
    vars(ready)["most_similar"] = lambda positive, negative, **_: [
        (vectors.index_to_key[row], None) for row in answers[(*positive, *negative)] if row >= 0
    ]
    return ready
