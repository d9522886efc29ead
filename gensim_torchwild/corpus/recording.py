"""A corpus that has been read once, and is held as numbers. It depends on no model.

Each distinct word has a *code*: its place in `words`, in the order of first appearance.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ..system.arrays import Array
from .iterables import Chunk, chunks
from .jobs import LARGE_CHUNKS, NO_TAGS
from .spool import NoRoomError, Spool
from .text.lexicon import WordCounter
from .text.tokens import split_joined
from .vocabulary import PLAIN_STRINGS

_TEXTS_AT_ONCE = 1024
#: Whether a recording holds the texts themselves, and not just their counts, lengths and tags.
Codes = Literal["required", "if there is room", "unwanted"]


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

    @property
    def has_codes(self) -> bool:
        return bool(len(self.codes) == self.word_bounds[-1])

    def values(self, low: int, high: int) -> Array:
        return self.codes[low:high]

    def __getitem__(self, part: slice) -> list[list[Any]]:
        """The words of some texts that follow each other."""
        bounds = self.word_bounds[part.start : part.stop + 1].tolist()
        return [[self.words[code] for code in self.codes[a:b].tolist()] for a, b in itertools.pairwise(bounds)]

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


class _Tokens:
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


def record(
    texts: Iterable[Any], tagged: bool, codes: Codes = "required", seen: Callable[[Chunk, int], None] | None = None
) -> Recording:
    """Read texts once. `seen` is given each chunk, and the number of distinct words so far."""
    tokens, names, kept = _Tokens(), new_numbering([]), Spool(np.int32)
    word_bounds, tag_bounds, tags, words = Spool(np.int64), Spool(np.int64), Spool(np.int64), 0
    word_bounds.append([0])
    tag_bounds.append([0] * tagged)
    for chunk in filter(None, chunks(texts, tagged, LARGE_CHUNKS)):
        for start in range(0, chunk.words, LARGE_CHUNKS.job):
            found = tokens.add(chunk.piece(start, start + LARGE_CHUNKS.job))
            try:
                if codes != "unwanted":
                    kept.append(found)
            except NoRoomError:
                if codes == "required":
                    raise
                codes, kept = "unwanted", Spool(np.int32)
        word_bounds.append(chunk.word_bounds[1:] + words)
        words += chunk.words
        if tagged:
            tag_bounds.append(chunk.tag_bounds[1:] + tags.length)
            with chunk.naming_faults():
                tags.append(tag_codes(chunk.flat_tags(), names))
        if seen:
            seen(chunk, len(tokens.words))
    arrays = word_bounds.finish(), kept.finish(), tag_bounds.finish(), tags.finish()
    return Recording(tokens.words, tokens.counts.copy(), *arrays, list(names))


def tag_codes(tags: Iterable[Any], names: defaultdict[Any, int]) -> list[int]:
    """As `Recording.tags` holds them."""
    return [tag if _is_row(tag) else ~names[tag] for tag in tags]


def _is_row(tag: Any) -> bool:
    return (type(tag) is int or isinstance(tag, np.integer)) and 0 <= int(tag) < 2**63
