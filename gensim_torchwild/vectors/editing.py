"""Adding and replacing vectors, with all that follows from them: norms, counts, locks, and FastText's own rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from gensim.models.fasttext import FastTextKeyedVectors, ft_ngram_hashes

from ..bridge import disguise
from ..bridge.protocols import Vectors
from ..files.reading import Reader
from ..inputs.values import plain_column
from ..system.arrays import Array, padded
from . import keys

#: The attributes that may hold a lock factor for each key.
LOCKS = "vectors_lockf", "vectors_vocab_lockf"
#: The `sample_int` of a word that subsampling never drops.
ALWAYS_KEPT = 2**32 - 1


def writable(owner: Any, name: str) -> Array:
    """Return one of an object's arrays, after replacing it by a copy if it is read-only."""
    table: Array = getattr(owner, name)
    if not table.flags.writeable:
        table = np.array(table)
        object.__setattr__(owner, name, table)  # the values are the same, so the norms stay
    return table


def unlock_new_keys(vectors: Vectors, known: int) -> None:
    """Lock factors repeat, so keys added after the first `known` would otherwise take those of the first."""
    for name in LOCKS:
        if known > 1 and np.shape(locks := getattr(vectors, name, ())) == (known,):
            setattr(vectors, name, padded(np.asarray(locks), len(vectors), 1))


def list_ngrams(vectors: Vectors, rows: Any) -> None:
    """In FastText, list the n-grams of the new keys in those rows."""
    if not isinstance(vectors, FastTextKeyedVectors) or vectors.buckets_word is None:
        return
    lists = vectors.buckets_word
    lists += [np.zeros(0, np.uint32)] * (len(vectors) - len(lists))
    if vectors.bucket:
        for row in rows:
            hashes = ft_ngram_hashes(vectors.index_to_key[row], vectors.min_n, vectors.max_n, vectors.bucket)
            lists[row] = np.array(hashes, np.uint32)


def set_rows(vectors: Vectors, rows: Any, wanted: Array) -> None:
    """Give the keys in those rows these vectors. In FastText, a word's own row makes up what its n-grams lack."""
    subwords = isinstance(vectors, FastTextKeyedVectors)
    one_table = subwords and vectors.vectors is vectors.vectors_vocab
    writable(vectors, "vectors")[rows] = wanted
    if one_table:
        vectors.vectors_vocab = vectors.vectors
    elif subwords:
        own = writable(vectors, "vectors_vocab")
        own[rows] = wanted
        if vectors.buckets_word is not None and vectors.vectors_ngrams is not None:
            for row, vector in zip(rows, wanted, strict=True):
                ngrams = vectors.vectors_ngrams[vectors.buckets_word[row]]
                own[row] = (1 + len(ngrams)) * vector - ngrams.sum(axis=0)
    if vectors.norms is not None:  # in place, because a shallow copy shares the norms as it does the table
        writable(vectors, "norms")[rows] = np.linalg.norm(vectors.vectors[rows], axis=1)


def take_reserved_row(vectors: Vectors, key: Any) -> int:
    row = vectors.key_to_index[key] = vectors.next_index
    vectors.index_to_key[row] = key
    vectors.__dict__["next_index"] = row + 1
    return row


def _append(vectors: Vectors, fresh: list[Any]) -> None:
    """Add rows of zeros for new keys. Attributes that are one array stay one array."""
    known = len(vectors)
    total = known + len(fresh)
    grown: dict[int, Array] = {}
    for name, table in [(name, vars(vectors).get(name)) for name in ("vectors", "vectors_vocab", "norms")]:
        if table is not None:
            if id(table) not in grown:
                grown[id(table)] = padded(table, total)
            vars(vectors)[name] = grown[id(table)]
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
    """Do the work of `add_vectors`. Everything is checked before anything changes."""
    if isinstance(given, (str, *keys.INTEGERS)):
        given = [given]
        weights = np.reshape(weights, (1, -1))
    given = plain_column(given, "keys")
    table = checked(vectors, len(given), weights)
    extras = {name: np.asarray(column) for name, column in (extras or {}).items()}
    if any(len(column) != len(given) for column in extras.values()):
        raise ValueError(f"each array of extras needs a value for each of the {len(given)} keys")
    vectors.allocate_vecattrs(extras.keys(), [column.dtype for column in extras.values()])

    known = len(vectors)
    places = dict(zip(given, range(len(given)), strict=True))  # the last place of each key
    fresh = [key for key in places if keys.own_row(vectors, key) < 0] if known else list(places)
    old = [key for key in places if keys.own_row(vectors, key) >= 0] if replace else []
    rows = [*range(known, known + len(fresh)), *map(vectors.get_index, old)]
    sources = list(map(places.__getitem__, fresh + old))
    if fresh:
        _append(vectors, fresh)
    if rows:
        in_order = sources == list(range(len(table)))
        set_rows(vectors, rows, table if in_order else table[sources])
    for name, column in extras.items():
        vectors.expandos[name][rows] = column[sources]


def intersect(vectors: Vectors, reader: Reader, lock_factor: float) -> None:
    """Do the work of `intersect_word2vec_format`. Nothing changes unless the whole file can be read."""
    index = {str(key): row for key, row in vectors.key_to_index.items() if isinstance(key, keys.INTEGERS)}
    if disguise.overrides(vectors, "get_index"):
        index |= {key: vectors.get_index(key) for key in vectors.key_to_index}
    else:
        index |= vectors.key_to_index
    found: dict[int, Array] = {}
    with reader.opened() as (_, size, parts):
        if size != vectors.vector_size:
            raise ValueError(f"{reader.name} has vectors of size {size}; build the model with vector_size={size}")
        for words, table in parts:
            found |= {index[word]: row.copy() for word, row in zip(words, table, strict=True) if word in index}
    if found:
        set_rows(vectors, np.array(list(found)), np.array(list(found.values())))
        locks = getattr(vectors, "vectors_lockf", np.ones(1, np.float32))
        vectors.vectors_lockf = locks if len(locks) == len(vectors) else np.resize(locks, len(vectors))
        vectors.vectors_lockf[list(found)] = lock_factor
    message = f"merged {len(found)} vectors into {vectors.vectors.shape} matrix from {reader.name}"
    vectors.add_lifecycle_event("intersect_word2vec_format", msg=message)
