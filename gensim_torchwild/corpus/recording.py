"""A corpus that has been read once, and is held as numbers. It depends on no model.

Each distinct word has a *code*: its place in `words`, in the order of first appearance.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..system.arrays import Array
from .iterables import Chunk
from .jobs import NO_TAGS
from .spool import Spool
from .text.lexicon import WordCounter
from .text.tokens import split_joined
from .vocabulary import PLAIN_STRINGS

_TEXTS_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class Recording:
    words: list[Any]
    counts: Array  # int64, by code
    word_bounds: Array  # int64: text `i` is `codes[word_bounds[i] : word_bounds[i + 1]]`
    codes: Array  # int32
    tag_bounds: Array = field(default_factory=lambda: NO_TAGS)  # likewise; empty if the texts are not documents
    tags: Array = field(default_factory=lambda: NO_TAGS)  # int64: an integer tag itself, or `~k` for `tag_names[k]`
    tag_names: list[Any] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.word_bounds) - 1

    @property
    def tagged(self) -> bool:
        return bool(len(self.tag_bounds))

    def values(self, low: int, high: int) -> Array:
        return self.codes[low:high]

    def texts(self) -> Iterator[list[Any]]:
        words = np.fromiter(self.words, object, len(self.words))
        return _lists(self.word_bounds, lambda low, high: words[self.codes[low:high]].tolist())

    def tag_lists(self) -> Iterator[list[Any]]:
        def decode(low: int, high: int) -> list[Any]:
            return [tag if tag >= 0 else self.tag_names[~tag] for tag in self.tags[low:high].tolist()]

        return _lists(self.tag_bounds, decode)


def _lists(bounds: Array, decode: Any) -> Iterator[list[Any]]:
    for first in range(0, len(bounds) - 1, _TEXTS_AT_ONCE):
        edges = bounds[first : first + _TEXTS_AT_ONCE + 1]
        items = decode(edges[0], edges[-1])
        for start, stop in itertools.pairwise((edges - edges[0]).tolist()):
            yield items[start:stop]


def new_numbering(known: list[Any]) -> defaultdict[Any, int]:
    """A dictionary that gives each new key the next number."""
    return defaultdict(itertools.count(len(known)).__next__, zip(known, itertools.count()))


def _newest(numbering: dict[Any, int], count: int) -> list[Any]:
    return list(itertools.islice(reversed(numbering), count))[::-1]


class Tokens:
    """Numbers and counts the tokens of chunks: in compiled code while all are plain strings, then in a dictionary.

    As in a dictionary, each of `words` is the very object that came first.
    """

    def __init__(self) -> None:
        self.words: list[Any] = []
        self._counter = WordCounter()
        self._numbering: defaultdict[Any, int] | None = None

    def add(self, chunk: Chunk) -> Array:
        """Gives the code of each token."""
        if self._numbering is None:
            if (codes := self._add_strings(chunk)) is not None:
                return codes
            self._numbering, self._counts = new_numbering(self.words), self._counter.counts[: len(self.words)].copy()
        with chunk.naming_faults():
            tokens = itertools.chain.from_iterable(chunk.texts)
            codes = np.fromiter(map(self._numbering.__getitem__, tokens), np.int32, chunk.words)
        self.words += _newest(self._numbering, len(self._numbering) - len(self.words))
        if len(self.words) > len(self._counts):
            self._counts = np.pad(self._counts, (0, len(self.words)))
        np.add.at(self._counts, codes, 1)
        return codes

    def _add_strings(self, chunk: Chunk) -> Array | None:
        if (text := chunk.joined()) is None:
            return None
        codes, firsts = self._counter.add(split_joined(text))
        homes = chunk.word_bounds.searchsorted(firsts, "right") - 1
        texts, places = map(chunk.texts.__getitem__, homes.tolist()), (firsts - chunk.word_bounds[homes]).tolist()
        fresh = list(map(list.__getitem__, texts, places))
        if not PLAIN_STRINGS.issuperset(map(type, fresh)):
            np.subtract.at(self._counter.counts, codes, 1)
            return None
        self.words += fresh
        return codes

    @property
    def counts(self) -> Array:
        return (self._counter.counts if self._numbering is None else self._counts)[: len(self.words)]


class Recorder:
    """Makes a `Recording` from chunks."""

    def __init__(self, tagged: bool) -> None:
        self.tokens, self._tagged, self._names = Tokens(), tagged, new_numbering([])
        self._codes, self._tags = Spool(np.int32), Spool(np.int64)
        self._word_bounds, self._tag_bounds = Spool(np.int64), Spool(np.int64)
        self._word_bounds.append([0])
        self._tag_bounds.append([0] * tagged)

    def keep(self, chunk: Chunk, codes: Array) -> None:
        """Takes what `tokens.add` gave for the chunk."""
        self._word_bounds.append(chunk.word_bounds[1:] + self._codes.length)
        self._codes.append(codes)
        if self._tagged:
            self._tag_bounds.append(chunk.tag_bounds[1:] + self._tags.length)
            with chunk.naming_faults():
                self._tags.append([tag if _is_row(tag) else ~self._names[tag] for tag in chunk.flat_tags()])

    def finish(self) -> Recording:
        arrays = (spool.finish() for spool in (self._word_bounds, self._codes, self._tag_bounds, self._tags))
        word_bounds, codes, tag_bounds, tags = arrays
        counts = self.tokens.counts.copy()
        return Recording(self.tokens.words, counts, word_bounds, codes, tag_bounds, tags, list(self._names))


def _is_row(tag: Any) -> bool:
    return (type(tag) is int or isinstance(tag, np.integer)) and 0 <= int(tag) < 2**63
