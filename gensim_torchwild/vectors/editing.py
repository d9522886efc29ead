"""Adding and replacing vectors, with all that follows from them: norms, counts, locks, and FastText's own rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from gensim.models.fasttext import FastTextKeyedVectors, ft_ngram_hashes

from ..bridge.protocols import Vectors
from ..inputs.values import plain_column
from ..system.arrays import Array, padded
from . import keys

#: The attributes that may hold a lock factor for each key.
LOCKS = "vectors_lockf", "vectors_vocab_lockf"
ALWAYS_KEPT = 2**32 - 1


def writable(vectors: Vectors, name: str) -> Array:
    if not getattr(vectors, name).flags.writeable:
        setattr(vectors, name, np.array(getattr(vectors, name)))
    table: Array = getattr(vectors, name)
    return table


def unlock_new_keys(vectors: Vectors, known: int) -> None:
    """Lock factors repeat, so keys added after the first `known` would otherwise take those of the first."""
    for name in LOCKS:
        if known > 1 and np.shape(locks := getattr(vectors, name, ())) == (known,):
            setattr(vectors, name, padded(np.asarray(locks), len(vectors), 1))


def list_ngrams(vectors: Vectors, rows: Any) -> None:
    """Of FastText's keys in those rows, which are new."""
    if isinstance(vectors, FastTextKeyedVectors) and vectors.buckets_word is not None:
        lists = vectors.buckets_word
        lists += [np.zeros(0, np.uint32)] * (len(vectors) - len(lists))
        for row in rows if vectors.bucket else ():
            hashes = ft_ngram_hashes(vectors.index_to_key[row], vectors.min_n, vectors.max_n, vectors.bucket)
            lists[row] = np.array(hashes, np.uint32)


def set_rows(vectors: Vectors, rows: Any, wanted: Array) -> None:
    """Give keys these vectors. Where they have n-grams, each one's own row makes up what those lack."""
    subwords = isinstance(vectors, FastTextKeyedVectors)
    same = subwords and vectors.vectors is vectors.vectors_vocab
    writable(vectors, "vectors")[rows] = wanted
    if same:
        vectors.vectors_vocab = vectors.vectors
    elif subwords:
        own = writable(vectors, "vectors_vocab")
        own[rows] = wanted
        if vectors.buckets_word is not None and vectors.vectors_ngrams is not None:
            for row, vector in zip(rows, wanted, strict=True):
                ngrams = vectors.vectors_ngrams[vectors.buckets_word[row]]
                own[row] = (1 + len(ngrams)) * vector - ngrams.sum(axis=0)
    if vectors.norms is not None:  # it may be shared with a shallow copy, as the vectors are
        writable(vectors, "norms")[rows] = np.linalg.norm(vectors.vectors[rows], axis=1)


def _append(vectors: Vectors, fresh: list[Any]) -> None:
    known, total = len(vectors), len(vectors) + len(fresh)
    tables = {name: vars(vectors).get(name) for name in ("vectors", "vectors_vocab", "norms")}
    grown = {id(table): padded(table, total) for table in tables.values() if table is not None}
    vars(vectors).update({name: grown[id(table)] for name, table in tables.items() if table is not None})
    for name, column in vectors.expandos.items():
        vectors.expandos[name] = padded(column, total, ALWAYS_KEPT if name == "sample_int" else 0)
    vectors.index_to_key.extend(fresh)
    vectors.key_to_index.update(zip(fresh, range(known, total), strict=True))
    unlock_new_keys(vectors, known)
    list_ngrams(vectors, range(known, total))


def checked(vectors: Vectors, count: int, weights: Any) -> Array:
    table: Array = np.asarray(weights, vectors.vectors.dtype)
    if table.shape != (count, vectors.vector_size) and (count or table.size):
        raise ValueError(
            f"{count} keys need vectors of shape {(count, vectors.vector_size)}, and these have {table.shape}"
        )
    return table.reshape(count, vectors.vector_size)


def add(vectors: Vectors, given: Any, weights: Any, extras: Any, replace: bool) -> None:
    """Of a key that is given twice, the last vector counts. Nothing changes unless all is in order."""
    if isinstance(given, (str, *keys.INTEGERS)):
        given, weights = [given], np.reshape(weights, (1, -1))
    given, extras = plain_column(given, "keys"), {name: np.asarray(each) for name, each in (extras or {}).items()}
    table, places = checked(vectors, len(given), weights), dict(zip(given, range(len(given)), strict=True))
    if any(len(column) != len(given) for column in extras.values()):
        raise ValueError(f"each array of extras needs a value for each of the {len(given)} keys")
    vectors.allocate_vecattrs(extras.keys(), [column.dtype for column in extras.values()])
    fresh = [key for key in places if keys.own_row(vectors, key) < 0] if len(vectors) else list(places)
    if fresh:
        _append(vectors, fresh)
    chosen = list(places) if replace else fresh
    rows, sources = [keys.own_row(vectors, key) for key in chosen], list(map(places.__getitem__, chosen))
    if rows:
        set_rows(vectors, rows, table if sources == list(range(len(table))) else table[sources])
    for name, column in extras.items():
        vectors.expandos[name][rows] = column[sources]
