"""A hash table from the bytes of a word to its id, in plain arrays that workers can share.

A slot is two uint64: the word's first eight bytes; then its next three, its length up to 255, and `id + 1`.
That settles nearly every word of running text. Longer ones are compared with their full spelling.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...native.jit import Entry, inline
from ...native.primitives import bytes_between, load_eight, prefetch, trailing_zeros
from ...system.arrays import NOTHING, Array

#: Compiled code reads up to this far past the end of the text.
PADDING = 128
NEWLINE = 10
SPACE = 32
_U = np.uint64
#: `_MASKS[8 + n]` keeps the first `n` of eight bytes.
_MASKS = np.array([(1 << 8 * max(count, 0)) - 1 for count in range(-8, 9)], np.uint64)
#: The multiplier of the hash function.
_ODD = _U(0x9E3779B97F4A7C15)
#: A slot holds this many bytes of its word.
_SHORT = 11
#: A slot is prefetched this many words before it is needed.
_AHEAD = 24


class Words(NamedTuple):
    """Word `i` is `data[edges[2 * i] : edges[2 * i + 1]]`."""

    data: Array
    edges: Array

    @property
    def starts(self) -> Array:
        return self.edges[0::2]


@inline
def eight_bytes(data: Array, at: int, left: int) -> Any:
    """Return the next `min(left, 8)` bytes as a number. With `left` from -8 to 0, that is zero."""
    return load_eight(data, at) & _MASKS[_U(min(left, 8) + 8)]


@inline
def _find_joined(data: Array, edges: Array) -> int:
    """Write the edges of words that each end in a newline, and return the number of edges."""
    count = edges[0] = 0
    for block in range(0, len(data) - PADDING, 64):
        found = bytes_between(data, block, NEWLINE, NEWLINE)
        while found:
            stop = block + trailing_zeros(found)
            edges[_U(count + 1)] = stop
            edges[_U(count + 2)] = stop + 1
            found &= found - _U(1)
            count += 2
    return count


def padded(text: Any) -> Array:
    """Return a copy of some bytes, followed by `PADDING` spaces."""
    data = np.empty(len(text) + PADDING, np.uint8)
    data[:-PADDING] = np.frombuffer(text, np.uint8)
    data[-PADDING:] = SPACE
    return data


def split_joined(text: Any) -> Words:
    """Split words that each end in a newline. They may be empty or hold spaces."""
    data = padded(text)
    edges = np.empty(2 * len(text) + 1, np.int64)
    return Words(data, edges[: _split_joined(data, edges)])


class Lexicon(NamedTuple):
    slots: Array
    spellings: Array  # each ends in a newline
    offsets: Array  # by id, into spellings

    @classmethod
    def of(cls, words: Words, ids: Array, room: int = 0) -> Lexicon:
        """Index distinct words from `split_joined`, in a table with space for `room` words in all."""
        if len(ids) != len(words.starts) or (len(ids) and not 0 <= ids.min() <= ids.max() < 2**31):
            raise ValueError("wv.key_to_index holds an index that is no row of wv.vectors; build the vocabulary again")
        room = max(room, len(ids))
        slots = np.zeros(2 << (2 * room).bit_length(), np.uint64)
        lexicon = cls(slots, words.data, np.zeros(max(room, int(ids.max(initial=0)) + 1), np.int64))
        _insert(lexicon, words, ids)
        return lexicon

    @classmethod
    def of_vocabulary(cls, index: Mapping[Any, int]) -> Lexicon:
        """Index a vocabulary. Words that are no strings, or hold a newline, never arrive as bytes, and are left out."""
        known = index
        if set(map(type, index)) != {str} or "\n" in "".join(index):
            known = {word: row for word, row in index.items() if isinstance(word, str) and "\n" not in word}
        text = "\n".join([*known, ""]).encode("utf-8", "surrogatepass")
        return cls.of(split_joined(text), np.fromiter(known.values(), np.int64, len(known)))

    def encode(self, words: Words) -> Array:
        """Return the id of each word, or -1."""
        ids = np.empty(len(words.starts), np.int32)
        _look_up_words(self, words, ids)
        return ids

    def encode_joined(self, text: Array) -> Array:
        """Return the id of each of some words that end in newlines. This gives up the GIL only once."""
        data = np.frombuffer(bytearray(text) + b" " * PADDING, np.uint8)
        edges = np.empty(2 * len(text) + 1, np.int64)
        ids = np.empty(len(text), np.int32)
        return ids[: _look_up_joined(self, Words(data, edges), ids)]


@inline
def _span(words: Words, i: int) -> tuple[int, int]:
    """Return where a word starts, and its length."""
    start = words.edges[_U(2 * i)]
    return start, words.edges[_U(2 * i + 1)] - start


@inline
def _key(data: Array, start: int, length: int) -> tuple[Any, Any]:
    """Return the 64 and the 32 bits by which a slot knows a word."""
    more = eight_bytes(data, start + 8, min(length, _SHORT) - 8)
    return eight_bytes(data, start, length), more << _U(8) | _U(min(length, 255))


@inline
def _home(lexicon: Lexicon, words: Words, i: int) -> Any:
    """Return the number of the first slot to try for a word, and prefetch that slot."""
    start, length = _span(words, i)
    head, tail = _key(words.data, start, length)
    digest = (head ^ (head >> _U(29)) ^ (tail << _U(17))) * _ODD
    at = _SHORT
    while at < length:
        digest = (digest ^ (digest >> _U(29)) ^ eight_bytes(words.data, start + at, length - at)) * _ODD
        at += 8
    home = ((digest >> _U(33)) * _U(len(lexicon.slots))) >> _U(32)
    prefetch(lexicon.slots, 2 * np.int64(home), False)
    return home


@inline
def _id_at(lexicon: Lexicon, slot: Any) -> Any:
    return np.int64(np.uint32(lexicon.slots[slot + _U(1)])) - 1


@inline
def _spelled(lexicon: Lexicon, word: int, data: Array, start: int, length: int) -> bool:
    """Return whether a known word is spelt as those bytes. Its newline stops the comparison if it is shorter."""
    known = lexicon.offsets[_U(word)]
    at = _SHORT
    while at < length:
        if eight_bytes(lexicon.spellings, known + at, length - at) != eight_bytes(data, start + at, length - at):
            return False
        at += 8
    return bool(lexicon.spellings[_U(known + length)] == NEWLINE)


@inline
def _slot(lexicon: Lexicon, words: Words, i: int, home: Any) -> Any:
    """Return a word's slot, or the empty one where it would go. The table is never more than half full."""
    start, length = _span(words, i)
    head, tail = _key(words.data, start, length)
    slot = _U(2) * _U(home)
    while True:
        word = _id_at(lexicon, slot)
        same = (lexicon.slots[slot] == head) & (lexicon.slots[slot + _U(1)] >> _U(32) == tail)
        if word < 0 or (same and (length <= _SHORT or _spelled(lexicon, word, words.data, start, length))):
            return slot
        slot = (slot + _U(2)) & _U(len(lexicon.slots) - 2)


@inline
def _fill(lexicon: Lexicon, slot: Any, word: int, offset: int, length: int) -> None:
    lexicon.slots[slot], tail = _key(lexicon.spellings, offset, length)
    lexicon.slots[slot + _U(1)] = tail << _U(32) | _U(word + 1)
    lexicon.offsets[word] = offset


@Entry
def _insert(lexicon: Lexicon, words: Words, ids: Array) -> None:
    for i in range(len(ids)):
        _home(lexicon, words, min(i + _AHEAD, len(ids) - 1))
        start, length = _span(words, i)
        _fill(lexicon, _slot(lexicon, words, i, _home(lexicon, words, i)), ids[i], start, length)


@inline
def _look_up(lexicon: Lexicon, words: Words, ids: Array) -> None:
    """Write the id of each word. The number of its first slot waits in `ids` while that slot is fetched."""
    for i in range(-_AHEAD, len(ids)):
        if i + _AHEAD < len(ids):
            ids[_U(i + _AHEAD)] = _home(lexicon, words, i + _AHEAD)
        if i >= 0:
            ids[_U(i)] = _id_at(lexicon, _slot(lexicon, words, i, np.uint32(ids[_U(i)])))


_split_joined = Entry(_find_joined)
_look_up_words = Entry(_look_up)


@Entry
def _look_up_joined(lexicon: Lexicon, words: Words, ids: Array) -> int:
    count = _find_joined(words.data, words.edges) // 2
    _look_up(lexicon, words, ids[:count])
    return count


@Entry
def _count(
    lexicon: Lexicon, words: Words, times: Array, counts: Array, codes: Array, firsts: Array, distinct: int, used: int
) -> tuple[int, int]:
    """Count words and write their numbers to `codes`. Return the distinct words and the bytes of spellings now used.

    The number of each word's first slot waits in `codes` while that slot is fetched.
    """
    known = distinct
    for i in range(-_AHEAD, len(codes)):
        if i + _AHEAD < len(codes):
            codes[_U(i + _AHEAD)] = _home(lexicon, words, i + _AHEAD)
        if i < 0:
            continue
        slot = _slot(lexicon, words, i, np.uint32(codes[_U(i)]))
        if _id_at(lexicon, slot) < 0:
            start, length = _span(words, i)
            for k in range(length):
                lexicon.spellings[used + k] = words.data[start + k]
            lexicon.spellings[used + length] = NEWLINE
            _fill(lexicon, slot, distinct, used, length)
            firsts[distinct - known] = i
            distinct += 1
            used = used + length + 1
        codes[_U(i)] = _id_at(lexicon, slot)
    for i in range(len(codes)):
        counts[_U(codes[_U(i)])] += times[_U(i)] if len(times) else 1
    return distinct, used


class WordCounter:
    """Counts words, and numbers them in the order in which they first appear."""

    def __init__(self) -> None:
        self._lexicon = Lexicon.of_vocabulary({})
        self._counts = np.zeros(0, np.int64)
        self._distinct = self.used = 0

    def add(self, words: Words, times: Array = NOTHING) -> tuple[Array, Array]:
        """Count each word once, or as many `times` as are given for it.

        Return the number of each word, and the places of those that are new.
        """
        count = len(words.starts)
        known = self._distinct
        if len(times) not in (0, count):
            raise ValueError("one count is needed for each word")
        room = known + count
        size = self.used + int(words.edges[1::2].sum() - words.starts.sum()) + count + PADDING  # spans may overlap
        if room > len(self._counts):
            room = (1 << room.bit_length()) - 1  # the most that a table of that size takes
            known_words = split_joined(self._lexicon.spellings[: self.used])
            self._lexicon = Lexicon.of(known_words, np.arange(known, dtype=np.int64), room)
            self._counts = np.pad(self._counts, (0, room - len(self._counts)))
        if size > len(self._lexicon.spellings):
            self._lexicon = self._lexicon._replace(spellings=np.pad(self._lexicon.spellings, (0, size)))
        codes = np.empty(count, np.int32)
        firsts = np.empty(count, np.int64)
        self._distinct, self.used = _count(self._lexicon, words, times, self._counts, codes, firsts, known, self.used)
        return codes, firsts[: self._distinct - known]

    def spellings(self, start: int = 0) -> bytes:
        """Return the distinct words, each ending in a newline, from that byte on."""
        return self._lexicon.spellings[start : self.used].tobytes()

    @property
    def counts(self) -> Array:
        return self._counts[: self._distinct]
