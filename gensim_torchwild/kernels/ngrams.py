"""fastText's character n-grams (Bojanowski et al. 2017) outside training: their hashes, and the words' vectors."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..native.jit import Entry, inline
from ..native.primitives import as_floats
from ..system.arrays import Array, for_reading
from .rows import add_scaled, copy, prefetch_row, row_of
from .tables import Lists, require

_FNV_START = np.uint32(2166136261)
_FNV_PRIME = np.uint32(16777619)
#: This many rows are prefetched.
_AHEAD = 4


@inline
def _starts_character(byte: int) -> bool:
    return byte & 0xC0 != 0x80


@Entry
def _hash(text: Array, bounds: Array, shortest: int, longest: int, buckets: int, ends: Array, hashes: Array) -> None:
    """Write where each word's n-grams end, and as many of their buckets as `hashes` has room for.

    The hash is FNV-1a, which takes each byte as signed, as fastText does.
    """
    count = 0
    for word in range(len(bounds) - 1):
        first = bounds[word]
        last = bounds[word + 1]
        for start in range(first, last):
            digest = _FNV_START
            length = 0
            at = start
            while at < last and length < longest and _starts_character(text[start]):
                digest = np.uint32((digest ^ np.uint32(np.int8(text[at]))) * _FNV_PRIME)
                at += 1
                if at == last or _starts_character(text[at]):
                    length += 1
                    if length >= shortest and (length > 1 or first < start and at < last):  # not "<" or ">" alone
                        if count < len(hashes):
                            hashes[count] = digest % buckets
                        count += 1
        ends[word + 1] = count


def hash_ngrams(words: Sequence[bytes], shortest: int, longest: int, buckets: int) -> Lists:
    """Return the buckets of each word's n-grams. A word is given in UTF-8, with its "<" and ">"."""
    require(buckets > 0, "no buckets")
    text = for_reading(np.frombuffer(b"".join(words), np.uint8), np.uint8)
    ends = np.zeros(len(words) + 1, np.int64)
    bounds = np.cumsum([0, *map(len, words)], dtype=np.int64)
    _hash(text, bounds, shortest, longest, buckets, ends, np.empty(0, np.uint32))  # this only counts them
    hashes = np.empty(ends[-1], np.uint32)
    _hash(text, bounds, shortest, longest, buckets, ends, hashes)
    return Lists(ends, hashes)


@Entry
def _compose(own: Array, ngrams: Array, ends: Array, buckets: Array, out: Array) -> None:
    size = out.shape[1]
    table = as_floats(ngrams)
    for word in range(len(out)):
        row = row_of(as_floats(out), word, size)
        copy(row, row_of(as_floats(own), word, size), size)
        for k in range(ends[word], ends[word + 1]):
            prefetch_row(row_of(table, np.int64(buckets[min(k + _AHEAD, len(buckets) - 1)]), size), size, False)
            add_scaled(row, np.float32(1), row_of(table, np.int64(buckets[k]), size), size)
        count = np.float32(ends[word + 1] - ends[word] + 1)
        for d in range(size):
            out[word, d] /= count


def compose(own: Array, ngrams: Array, lists: Lists, rows: slice, out: Array) -> None:
    """Set those rows of `out` to the mean of the word's `own` row and the rows of its n-grams."""
    require(own.shape == out.shape == (len(lists), ngrams.shape[1]), "word vectors of the wrong shape")
    require(lists.limit <= len(ngrams) and out.flags.c_contiguous, "n-gram out of range")
    require(ngrams.dtype == np.float32 and ngrams.flags.c_contiguous, "n-gram vectors of the wrong type")
    # The n-grams are passed as bytes, since a table that is mapped from one of Facebook's files begins at any address.
    own = for_reading(own[rows], np.float32)
    ngrams = for_reading(ngrams.reshape(-1).view(np.uint8), np.uint8)
    _compose(own, ngrams, lists.ends[rows.start :], lists.values, out[rows])
