"""A FastText model's n-grams: the lists and locks that training needs, and gensim's slow loops over them, compiled."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..bridge import disguise
from ..bridge.protocols import Vectors
from ..corpus.errors import HALF_A_CHARACTER
from ..kernels.ngrams import compose, hash_ngrams
from ..kernels.tables import Lists, Locks
from ..native import jit
from ..system import machine
from ..system.arrays import Array, bounds_of
from ..system.threads import threaded_map

_WORDS_AT_ONCE = 8192


def hashed(wv: Vectors, words: Sequence[Any]) -> Lists:
    """Return the buckets of each word's n-grams."""
    try:
        marked = [("<%s>" % word).encode() for word in words]  # noqa: UP031 (gensim spells a tuple this way)
    except UnicodeEncodeError as error:
        error.reason = f"the token {error.object[1:-1]!a} {HALF_A_CHARACTER}"
        raise
    return hash_ngrams(marked, int(wv.min_n), int(wv.max_n), int(wv.bucket))


def _as_lists(buckets_word: Sequence[Array]) -> Lists:
    values = np.concatenate([np.zeros(0, np.uint32), *buckets_word], dtype=np.uint32, casting="unsafe")
    return Lists(bounds_of(list(map(len, buckets_word))), values)


def sorted_lists(buckets_word: Any, words: int) -> Lists:
    """Return the buckets of each of the first `words` words, in rising order."""
    if buckets_word is None or len(buckets_word) < words:
        raise ValueError("some words have no n-grams listed; call wv.recalc_char_ngram_buckets()")
    lists = _as_lists(buckets_word[:words])
    keys = (np.arange(words, dtype=np.uint64) << np.uint64(32)).repeat(np.diff(lists.ends))
    keys |= lists.values
    keys.sort()
    return Lists(lists.ends, keys.astype(np.uint32))


def with_whole_word_locks(locks: Locks, whole: Array, lists: Lists) -> Locks:
    """`wv.vectors_lockf` is for a word's whole vector, so it holds back each of the word's n-grams too."""
    if len(whole) == 1:
        return locks._replace(words=locks.words * whole, ngrams=locks.ngrams * whole)
    whole = np.resize(whole, len(lists))
    least = np.ones(max(lists.limit, 1), np.float32)
    np.minimum.at(least, lists.values, whole.repeat(np.diff(lists.ends)))
    return locks._replace(
        words=np.resize(locks.words, len(whole)) * whole, ngrams=np.resize(locks.ngrams, len(least)) * least
    )


def _can_hash(wv: Vectors) -> bool:
    return not jit.DISABLED and wv.bucket > 0 and min(wv.min_n, wv.max_n) >= 0


def _can_compose(table: Array) -> bool:
    """The table need not be aligned, and one that is mapped from a file of Facebook's is not."""
    return bool(table.dtype == np.float32 and table.flags.c_contiguous)


def _in_parts(function: Callable[[slice], Any], words: int) -> list[Any]:
    """Call a function with each span of the rows of that many words, on all cores."""
    parts = [slice(first, first + _WORDS_AT_ONCE) for first in range(0, words, _WORDS_AT_ONCE)]
    return list(threaded_map(function, parts, machine.usable_cpus() if len(parts) > 1 else 1))


def list_buckets(wv: Vectors) -> bool:
    """Set `buckets_word`. Return False, and do nothing, in the cases that are left to gensim."""
    if not _can_hash(wv):
        return False
    lists = hashed(wv, wv.index_to_key)
    ends = lists.ends.tolist()
    wv.buckets_word = list(map(lists.values.__getitem__, map(slice, ends, ends[1:])))
    return True


def compose_vectors(wv: Vectors) -> bool:
    """Set `vectors` to the mean of each word's own row and its n-grams. Return False if that is left to gensim."""
    own = wv.vectors_vocab
    ngrams = wv.vectors_ngrams
    if jit.DISABLED or not wv.bucket or len(own) != len(wv.buckets_word):
        return False
    if not (_can_compose(own) and _can_compose(ngrams)):
        return False
    lists = _as_lists(wv.buckets_word)
    vectors = np.empty(own.shape, np.float32)
    _in_parts(lambda rows: compose(own, ngrams, lists, rows, vectors), len(own))
    wv.vectors = vectors
    return True


def compose_unknown(wv: Vectors, words: list[Any]) -> Array:
    """Return the vectors of words outside the vocabulary: the mean of each one's n-grams, or zeros if it has none."""
    ngrams = wv.vectors_ngrams
    if not _can_compose(ngrams):
        return np.array([wv.get_vector(word) for word in words], np.float32)
    lists = hashed(wv, words)
    vectors = np.zeros((len(words), ngrams.shape[1]), np.float32)
    compose(vectors, ngrams, lists, slice(0, len(words)), vectors)
    counts = np.diff(lists.ends).astype(np.float32)[:, None]
    vectors *= (counts + 1) / np.maximum(counts, 1)  # `compose` has counted the word's own row of zeros too
    return vectors


def composing_restores(wv: Vectors) -> bool:
    """Return whether a load that composes `vectors` anew would lose nothing.

    A load hashes the keys, so this does too: `buckets_word` may be that of other keys.
    """
    table: Any = vars(wv).get("vectors")
    if not (isinstance(table, np.ndarray) and len(table)):
        return True
    names = ("vectors_vocab", "vectors_ngrams") if wv.bucket else ("vectors_vocab",)
    sources: list[Any] = [vars(wv).get(name) for name in names]
    if not all(isinstance(source, np.ndarray) for source in sources):
        return False
    if len(table) != len(wv) or (sources[0].shape, sources[0].dtype) != (table.shape, table.dtype):
        return False
    if wv.bucket and wv.vectors_ngrams.shape != (wv.bucket, *table.shape[1:]):  # it may have been cut to save space
        return False
    is_stock = not disguise.overrides(wv, "recalc_char_ngram_buckets", "adjust_vectors")
    if is_stock and _can_hash(wv) and all(map(_can_compose, sources)):
        return all(_in_parts(lambda rows: _composing_gives(wv, rows), len(wv)))
    composed = disguise.twin(wv)
    composed.recalc_char_ngram_buckets()
    composed.adjust_vectors()
    return np.array_equal(composed.vectors, table)


def _composing_gives(wv: Vectors, rows: slice) -> bool:
    """Compare only some rows, so that a save needs no room for a second table."""
    own = wv.vectors_vocab[rows]
    composed = np.empty(own.shape, np.float32)
    compose(own, wv.vectors_ngrams, hashed(wv, wv.index_to_key[rows]), slice(0, len(own)), composed)
    return np.array_equal(composed, wv.vectors[rows])
