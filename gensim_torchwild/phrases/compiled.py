"""Counting and joining phrases (Mikolov et al. 2013) by the rules of gensim's `Phrases`, with no string for each.

A chunk's tokens are laid end to end with the delimiter between them, so every candidate is a span of those bytes:
a word that is not a connector, any connectors after it, and the next word that is not one. Spans are counted and
looked up by their bytes, so a token that holds the delimiter meets the phrase that is spelt alike.
"""

from __future__ import annotations

import collections
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..corpus.chunks import Chunk
from ..corpus.integers import IntegerCounter
from ..corpus.job import LARGE_CHUNKS
from ..corpus.recording import Recording, Spool
from ..corpus.streamed import Streamed
from ..corpus.text.lexicon import Lexicon, WordCounter, Words, padded, split_joined
from ..inputs.values import plain
from ..native.jit import Entry
from ..system.arrays import Array

#: This stands for a line break inside a token. UTF-8 has no such byte.
_BREAK = b"\xff"
#: A function that says whether a first word, the connectors and a last word make a phrase.
Judge = Callable[[str, list[str], str], bool]


def _encoded(token: str) -> bytes:
    return token.encode("utf-8", "surrogatepass").replace(b"\n", _BREAK)


def _decoded(spellings: bytes) -> list[str]:
    if _BREAK in spellings:
        return [each.replace(_BREAK, b"\n").decode("utf-8", "surrogatepass") for each in spellings.split(b"\n")[:-1]]
    return spellings.decode("utf-8", "surrogatepass").split("\n")[:-1]


def _lexicon(words: Iterable[Any]) -> Lexicon:
    found = split_joined(b"".join(_encoded(word) + b"\n" for word in words if isinstance(word, str)))
    return Lexicon.of(found, np.arange(len(found.starts), dtype=np.int64))


class _Laid(NamedTuple):
    """A chunk's tokens, and for each that is not a connector, the last such token before it in its text, or -1."""

    chunk: Chunk
    words: Words
    connectors: Array
    before: Array

    def spans(self, firsts: Array, lasts: Array) -> Words:
        edges = np.empty(2 * len(firsts), np.int64)
        edges[0::2] = self.words.edges[0::2][firsts]
        edges[1::2] = self.words.edges[1::2][lasts]
        return Words(self.words.data, edges)


def _link(connectors: Array, bounds: Array) -> Array:
    """Return `_Laid.before`, given which tokens are connectors and the bounds of the texts."""
    words = np.flatnonzero(~connectors)
    before = np.full(len(connectors), -1, np.int64)
    firsts = words.searchsorted(bounds)
    before[words[1:]] = words[:-1]
    before[words[firsts[firsts < len(words)]]] = -1
    return before


def _chunks(texts: Iterable[Any]) -> Iterator[Chunk]:
    if type(texts) not in (list, tuple) or set(map(type, texts)) != {list}:
        texts = (text if type(text) is list or not isinstance(text, Iterable) else list(plain(text)) for text in texts)
    return Streamed(texts).chunks(LARGE_CHUNKS)


def _lay_out(chunk: Chunk, delimiter: str, connectors: Lexicon) -> _Laid:
    if (utf8 := chunk.utf8()) is not None:
        joined = utf8.tobytes()
    else:
        for position, text in enumerate(chunk.texts, chunk.position):
            for token in itertools.filterfalse(lambda each: isinstance(each, str), text):
                raise TypeError(f"text {position} holds {token!r:.40}, and phrases are made of strings; use str(token)")
        joined = b"".join(_encoded(token) + b"\n" for text in chunk.texts for token in text)
    words = split_joined(joined)
    between = _encoded(delimiter)
    flags = connectors.encode(words) >= 0 if connectors.slots.any() else np.zeros(chunk.words, np.bool_)
    # Each newline becomes the delimiter, which moves the later words unless it is one byte too.
    shift = (len(between) - 1) * (np.arange(len(words.edges)) >> 1) if len(between) != 1 else 0
    laid = Words(padded(joined.replace(b"\n", between)), words.edges + shift)
    return _Laid(chunk, laid, flags, _link(flags, chunk.word_bounds))


def _laid_out(
    texts: Iterable[Any], delimiter: str, connectors: Collection[Any], joins: Callable[[_Laid], Array] | None = None
) -> Iterator[tuple[_Laid, Array, int]]:
    """Yield each chunk, a mask of the words that `joins` ties to the one before, and where the chunk is cut.

    Only a piece of a long text is cut, and any other has 0 there. The cut is at a word which ends no phrase, and the
    next piece begins with that word.
    """
    known = _lexicon(connectors)
    for chunk in _chunks(texts):
        start = 0
        size = LARGE_CHUNKS.job
        while True:
            laid = _lay_out(chunk.piece(start, start + size), delimiter, known)
            joined = joins(laid) if joins else np.zeros_like(laid.connectors)
            if start + size >= chunk.words:
                yield laid, joined, 0
                break
            if cut := int(np.flatnonzero(~(joined | laid.connectors)).max(initial=0)):
                yield laid, joined, cut
                start += cut
            else:
                size *= 2


@Entry
def _list_counted(edges: Array, connectors: Array, before: Array, spans: Array, ends: Array) -> int:
    """List the spans to count: each word, and then the candidate that it ends. Return their number.

    `ends` gets the number of spans up to each token.
    """
    count = ends[0] = 0
    for at in range(len(before)):
        if not connectors[at]:
            spans[2 * count] = edges[2 * at]
            spans[2 * count + 1] = edges[2 * at + 1]
            count += 1
        if before[at] >= 0:
            spans[2 * count] = edges[2 * before[at]]
            spans[2 * count + 1] = edges[2 * at + 1]
            count += 1
        ends[at + 1] = count
    return count


def _pruned(counter: WordCounter, least: int) -> WordCounter:
    kept = counter.counts >= least
    words = split_joined(counter.spellings())
    fresh = WordCounter()
    fresh.add(Words(words.data, words.edges.reshape(-1, 2)[kept].ravel()), counter.counts[kept])
    return fresh


class Counts(collections.UserDict[str, int]):
    """Entries and their counts, in order of appearance. They become a dictionary only when one is needed.

    That takes longer than the counting, and eight times the memory. A copy or a pickle is a plain dictionary.
    """

    _data: dict[str, int]

    def __init__(self, spellings: bytes, counts: Array) -> None:
        self._packed: tuple[bytes, Array] | None = spellings, counts

    @property
    def data(self) -> dict[str, int]:  # type: ignore[override]
        if packed := self._packed:
            made = dict(zip(_decoded(packed[0]), packed[1].tolist(), strict=True))
            vars(self).setdefault("_data", made)  # another thread may have been first
            self._packed = None
        return self._data

    def __len__(self) -> int:
        return len(packed[1]) if (packed := self._packed) else len(self._data)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return dict, (), None, None, iter(self.data.items())

    def frequent(
        self, least: float, parts: Callable[[str], Iterable[str]]
    ) -> tuple[list[str], Callable[[str, int], int]]:
        """Return the entries with at least that count, and a `get` that knows them and their parts."""
        if not (packed := self._packed):
            return [entry for entry, count in self._data.items() if count >= least], self._data.get
        words = split_joined(packed[0])
        counts = packed[1]

        def chosen(wanted: Array) -> dict[str, int]:
            edges = words.edges.reshape(-1, 2)[wanted].ravel()
            few = WordCounter()
            few.add(Words(words.data, edges))
            return dict(zip(_decoded(few.spellings()), counts[wanted].tolist(), strict=True))

        known = chosen(counts >= least)
        entries = list(known)
        if rare := {part for entry in entries for part in parts(entry)}.difference(known):
            known |= chosen(_lexicon(rare).encode(words) >= 0)
        return entries, known.get


def count(
    texts: Iterable[Any], delimiter: str, connectors: Collection[Any], most: float, seen: Callable[[int], None]
) -> tuple[int, Counts, int]:
    """Return the least count that the next pruning would keep, the counts in order of appearance, and the words read.

    Whenever a text leaves more than `most` entries, those below the least count go, and that rises by one.
    """
    counter = WordCounter()
    least = 1
    words = 0
    done = 0
    for laid, _, cut in _laid_out(texts, delimiter, connectors):
        spans = np.empty(4 * laid.chunk.words, np.int64)
        ends = np.empty(laid.chunk.words + 1, np.int64)
        total = _list_counted(laid.words.edges, laid.connectors, laid.before, spans, ends)
        ends = ends[laid.chunk.word_bounds[1:]]
        while len(ends):
            known = len(counter.counts)
            codes, firsts = counter.add(Words(laid.words.data, spans[2 * done : 2 * total]))
            if cut or len(counter.counts) <= most:
                break
            # Find the text that went over the limit, take back what followed it, prune, and go on from there.
            last = int((known + firsts.searchsorted(ends - done) > most).argmax())
            np.subtract.at(counter.counts, codes[ends[last] - done :], 1)
            counter = _pruned(counter, least)
            least += 1
            done = ends[last]
            ends = ends[last + 1 :]
        words += cut or laid.chunk.words
        done = 1 if cut else 0  # the word at a cut has been counted
        seen(cut or laid.chunk.words)
    return least, Counts(counter.spellings(), counter.counts.copy()), words


@Entry
def _join(edges: Array, connectors: Array, accepted: Array, bounds: Array, spans: Array, ends: Array) -> int:
    """List the spans of the phrased tokens, from left to right, and return their number.

    As in gensim, an empty token that does not end a phrase is dropped.
    """
    count = ends[0] = 0
    for text in range(len(bounds) - 1):
        open_ = -1  # the place among the spans of a word that could begin a phrase
        for at in range(bounds[text], bounds[text + 1]):
            if accepted[at] and open_ >= 0:
                spans[2 * open_ + 1] = edges[2 * at + 1]
                count = open_ + 1
                open_ = -1
            elif connectors[at] or edges[2 * at] < edges[2 * at + 1]:
                spans[2 * count] = edges[2 * at]
                spans[2 * count + 1] = edges[2 * at + 1]
                if not connectors[at]:
                    open_ = count
                count += 1
            else:
                open_ = -1
        ends[text + 1] = count
    return count


class Phraser:
    """Joins the candidates that are spelt as one of `possible`, and that a `judge`, if there is one, accepts."""

    def __init__(
        self, possible: Iterable[Any], judge: Judge | None, delimiter: str, connectors: Collection[Any]
    ) -> None:
        self._possible = _lexicon(possible)
        self._judge = judge
        self._delimiter = delimiter
        self._connectors = connectors
        self._judged = IntegerCounter()
        self._verdicts = bytearray()

    def _accepted(self, laid: _Laid) -> Array:
        """Return a mask of the tokens that end a candidate which is a phrase."""
        lasts = np.flatnonzero(laid.before >= 0)
        found = self._possible.encode(laid.spans(laid.before[lasts], lasts)).astype(np.int64)
        lasts = lasts[found >= 0]
        found = found[found >= 0]
        accepted = np.zeros(laid.chunk.words, np.bool_)
        accepted[lasts] = True
        if self._judge and len(lasts):
            # The lengths of its first and last words tell the ways in which one spelling can be split.
            lengths = laid.words.edges[1::2] - laid.words.starts
            firsts = laid.before[lasts]
            codes = self._judged.add(found << 32 | (lengths[firsts] << 16 ^ lengths[lasts]) & 0xFFFFFFFF)
            new = np.flatnonzero(codes >= len(self._verdicts))
            tokens = list(itertools.chain.from_iterable(laid.chunk.texts)) if len(new) else []
            new = new[np.unique(codes[new], return_index=True)[1]]
            for first, last in zip(firsts[new].tolist(), lasts[new].tolist(), strict=True):
                self._verdicts.append(self._judge(tokens[first], tokens[first + 1 : last], tokens[last]))
            accepted[lasts] = np.frombuffer(self._verdicts, np.bool_)[codes]
        return accepted

    def _codes(self, texts: Iterable[Any], counter: WordCounter) -> Iterator[tuple[Array, Array]]:
        """Yield for each chunk the codes of its phrased tokens, and the bounds of the texts that it ends."""
        for laid, accepted, cut in _laid_out(texts, self._delimiter, self._connectors, self._accepted):
            bounds = np.array([0, cut], np.int64) if cut else laid.chunk.word_bounds
            spans = np.empty(2 * laid.chunk.words, np.int64)
            ends = np.empty(len(bounds), np.int64)
            total = _join(laid.words.edges, laid.connectors, accepted, bounds, spans, ends)
            yield counter.add(Words(laid.words.data, spans[: 2 * total]))[0], ends[:1] if cut else ends

    def record(self, texts: Iterable[Any]) -> Recording:
        counter = WordCounter()
        codes = Spool(np.int32)
        bounds = Spool(np.int64)
        bounds.append([0])
        for found, ends in self._codes(texts, counter):
            bounds.append(ends[1:] + codes.length)
            codes.append(found)
        return Recording(_decoded(counter.spellings()), counter.counts.copy(), bounds.finish(), codes.finish())

    def texts(self, texts: Iterable[Any]) -> Iterator[list[str]]:
        counter = WordCounter()
        words = np.empty(0, object)
        known = 0
        used = 0
        tokens: list[str] = []
        for codes, ends in self._codes(texts, counter):
            spellings = counter.spellings(used)
            fresh = _decoded(spellings)
            if known + len(fresh) > len(words):
                words = np.concatenate([words, np.empty(len(words) + len(fresh), object)])
            words[known : known + len(fresh)] = fresh
            known = known + len(fresh)
            used = used + len(spellings)
            ends[1:] += len(tokens)
            tokens += words[codes].tolist()
            yield from (tokens[start:stop] for start, stop in itertools.pairwise(ends.tolist()))
            del tokens[: ends[-1]]
