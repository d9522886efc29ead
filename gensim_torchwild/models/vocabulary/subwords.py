"""A FastText model's n-grams: the lists and locks that training needs, and gensim's slow loops over them, compiled."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from gensim.models.fasttext import FastTextKeyedVectors

from ...corpus.jobs import bounds_of
from ...engine.weights import kernel_ready
from ...kernels.ngrams import compose, hash_ngrams
from ...kernels.tables import Lists, Locks
from ...system import machine
from ...system.arrays import Array
from ...system.threads import threaded_map
from ..protocols import Vectors

_WORDS_AT_ONCE = 8192


def hashed(wv: Vectors) -> Lists:
    words = [("<%s>" % word).encode() for word in wv.index_to_key]  # noqa: UP031 (as gensim spells a tuple)
    return hash_ngrams(words, int(wv.min_n), int(wv.max_n), int(wv.bucket))


def _as_lists(buckets_word: Sequence[Array]) -> Lists:
    values = np.concatenate([np.zeros(0, np.uint32), *buckets_word], dtype=np.uint32, casting="unsafe")
    return Lists(bounds_of(list(map(len, buckets_word))), values)


def sorted_lists(buckets_word: Any, words: int) -> Lists:
    """Each word's buckets, in rising order."""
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
    whole, least = np.resize(whole, len(lists)), np.ones(max(lists.limit, 1), np.float32)
    np.minimum.at(least, lists.values, whole.repeat(np.diff(lists.ends)))
    return locks._replace(
        words=np.resize(locks.words, len(whole)) * whole, ngrams=np.resize(locks.ngrams, len(least)) * least
    )


class CompiledNgrams(FastTextKeyedVectors):
    """The same results, bit for bit."""

    def recalc_char_ngram_buckets(self) -> None:
        if not (self.bucket > 0 and min(self.min_n, self.max_n) >= 0):
            super().recalc_char_ngram_buckets()
            return
        lists = hashed(self)
        ends = lists.ends.tolist()
        self.buckets_word = list(map(lists.values.__getitem__, map(slice, ends, ends[1:])))

    def adjust_vectors(self) -> None:
        own, ngrams = self.vectors_vocab, self.vectors_ngrams
        if not self.bucket or not (kernel_ready(own) and kernel_ready(ngrams) and len(own) == len(self.buckets_word)):
            super().adjust_vectors()
            return
        lists, vectors = _as_lists(self.buckets_word), np.empty(own.shape, np.float32)
        parts = [slice(first, first + _WORDS_AT_ONCE) for first in range(0, len(own), _WORDS_AT_ONCE)]
        threads = machine.usable_cpus() if len(parts) > 1 else 1
        for _ in threaded_map(lambda rows: compose(own, ngrams, lists, rows, vectors), parts, threads):
            pass
        self.vectors = vectors
