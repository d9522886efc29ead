"""A hash table from the bytes of a word to its id, in plain arrays that workers can share.

A slot is two uint64: the word's first eight bytes, then `length << 32 | id + 1`. Most words are settled
by that one cache line; longer ones are compared with their full spelling.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..kernels.interface import Array
from ..kernels.jit import Entry, inline
from ..kernels.simd import address_of, prefetch_line
from .jobs import NOTHING
from .tokens import NEWLINE, PADDING, Words, eight_bytes, split_joined

_U = np.uint64
_ODD = _U(0x9E3779B97F4A7C15)


class Lexicon(NamedTuple):
    slots: Array
    spellings: Array
    offsets: Array  # by id, into spellings

    @classmethod
    def of(cls, words: Words, ids: Array, room: int = 0) -> Lexicon:
        """Index distinct words, in a table with space for `room` words in all."""
        if len(ids) != len(words.starts) or (len(ids) and not 0 <= ids.min() <= ids.max() < 2**31):
            raise ValueError("wv.key_to_index holds an index that is no row of wv.vectors; build the vocabulary again")
        room = max(room, len(ids))
        slots = np.zeros(2 << (2 * room).bit_length(), np.uint64)
        lexicon = cls(slots, words.data, np.zeros(max(room, int(ids.max(initial=0)) + 1), np.int64))
        _insert(lexicon, words, ids)
        return lexicon

    @classmethod
    def of_vocabulary(cls, index: Mapping[Any, int]) -> Lexicon:
        """Words that are no strings or hold a newline are left out: they never arrive as bytes."""
        known = {word: row for word, row in index.items() if isinstance(word, str) and "\n" not in word}
        text = "\n".join([*known, ""]).encode("utf-8", "surrogatepass")
        return cls.of(split_joined(text), np.fromiter(known.values(), np.int64, len(known)))

    def encode(self, words: Words) -> Array:
        """The id of each word, or -1."""
        ids = np.empty(len(words.starts), np.int32)
        _look_up(self, words, ids)
        return ids


@inline
def _home(lexicon: Lexicon, digest: Any) -> Any:
    return (((digest ^ (digest >> _U(32))) * _ODD) >> _U(30)) & _U(len(lexicon.slots) - 2)


@inline
def _look_ahead(lexicon: Lexicon, words: Words, i: int) -> None:
    """Prefetch the slot of a later word. For one of more than eight bytes it is the wrong slot, and harmless."""
    later = _U(min(i + 12, len(words.starts) - 1))
    length = words.stops[later] - words.starts[later]
    digest = (eight_bytes(words.data, words.starts[later], length) + _U(length)) * _ODD
    prefetch_line((address_of(lexicon.slots) + 8 * np.int64(_home(lexicon, digest)),))


@inline
def _slot(lexicon: Lexicon, data: Array, start: int, length: int) -> Any:
    """Where a word is, or the empty slot where it would go. The table is never more than half full."""
    head = eight_bytes(data, start, length)
    digest = (head + _U(length)) * _ODD
    for at in range(8, length, 8):
        digest = ((digest >> _U(29)) ^ digest ^ eight_bytes(data, start + at, length - at)) * _ODD
    slot, mask = _home(lexicon, digest), _U(len(lexicon.slots) - 2)
    while True:
        tail = lexicon.slots[slot + _U(1)]
        if lexicon.slots[slot] == head and tail >> _U(32) == _U(length) and tail:
            difference = _U(0)
            for at in range(8, length, 8):
                known = lexicon.offsets[np.uint32(tail) - np.uint32(1)] + at
                difference |= eight_bytes(lexicon.spellings, known, length - at) ^ eight_bytes(
                    data, start + at, length - at
                )
            if not difference:
                return slot
        elif not tail:
            return slot
        slot = (slot + _U(2)) & mask


@inline
def _id_at(lexicon: Lexicon, slot: Any) -> Any:
    return np.int64(np.uint32(lexicon.slots[slot + _U(1)])) - 1


@inline
def _fill(lexicon: Lexicon, slot: Any, word: int, offset: int, length: int) -> None:
    lexicon.slots[slot] = eight_bytes(lexicon.spellings, offset, length)
    lexicon.slots[slot + _U(1)] = _U(length) << _U(32) | _U(word + 1)
    lexicon.offsets[word] = offset


@Entry
def _insert(lexicon: Lexicon, words: Words, ids: Array) -> None:
    for i in range(len(ids)):
        _look_ahead(lexicon, words, i)
        start, length = words.starts[i], words.stops[i] - words.starts[i]
        _fill(lexicon, _slot(lexicon, words.data, start, length), ids[i], start, length)


@Entry
def _look_up(lexicon: Lexicon, words: Words, ids: Array) -> None:
    for i in range(len(ids)):
        _look_ahead(lexicon, words, i)
        ids[i] = _id_at(lexicon, _slot(lexicon, words.data, words.starts[i], words.stops[i] - words.starts[i]))


@Entry
def _count(lexicon: Lexicon, words: Words, times: Array, counts: Array, distinct: int, used: int) -> tuple[int, int]:
    for i in range(len(words.starts)):
        _look_ahead(lexicon, words, i)
        start, length = words.starts[i], words.stops[i] - words.starts[i]
        slot = _slot(lexicon, words.data, start, length)
        if _id_at(lexicon, slot) < 0:
            for k in range(length):
                lexicon.spellings[used + k] = words.data[start + k]
            lexicon.spellings[used + length] = NEWLINE
            _fill(lexicon, slot, distinct, used, length)
            distinct, used = distinct + 1, used + length + 1
        counts[_id_at(lexicon, slot)] += times[i] if len(times) else 1
    return distinct, used


class WordCounter:
    """Counts words, and remembers the order in which they first appeared."""

    def __init__(self) -> None:
        self._lexicon = Lexicon.of_vocabulary({})
        self._counts = np.zeros(0, np.int64)
        self._distinct = self._used = 0

    def add(self, words: Words, times: Array = NOTHING) -> None:
        """Count each word once, or as many `times` as are given for it."""
        if len(times) not in (0, len(words.starts)):
            raise ValueError("one count is needed for each word")
        room, size = self._distinct + len(words.starts), self._used + len(words.data) + PADDING
        if room > len(self._counts):
            spellings = self._lexicon.spellings
            known = split_joined(spellings[: self._used])
            self._lexicon = Lexicon.of(known, np.arange(self._distinct, dtype=np.int64), room + room // 4)
            self._counts = np.pad(self._counts, (0, room + room // 4 - len(self._counts)))
        if size > len(self._lexicon.spellings):
            self._lexicon = self._lexicon._replace(spellings=np.pad(self._lexicon.spellings, (0, size)))
        self._distinct, self._used = _count(self._lexicon, words, times, self._counts, self._distinct, self._used)

    def result(self) -> tuple[bytes, Array]:
        """The distinct words, each ending in a newline, and their counts."""
        return self._lexicon.spellings[: self._used].tobytes(), self._counts[: self._distinct].copy()
