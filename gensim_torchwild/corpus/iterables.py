"""Packing the texts of a Python iterable into parcels, in the calling process.

The caller does as little per word as it can: it joins a job's words into bytes, and the worker that takes
the job looks them up. Words that cannot travel that way are looked up here, in the model's dictionary.
Each text is joined as it arrives, so that a streaming corpus makes the next one in memory that is still cached.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from time import monotonic
from typing import Any

import numpy as np

from ..kernels.interface import Array
from .errors import fault_of
from .jobs import ELSEWHERE, IDS, NOTHING, TEXT, Limits, Parcel, Share, pieces
from .tokens import count_newlines

_HEARTBEAT = 0.2

#: A list of words, or their bytes with a newline between each two.
_Text = Sequence[Any]


@dataclass(frozen=True)
class Vocabulary:
    words: Mapping[Any, int]
    #: None when texts are plain lists of words. Integer tags below `tag_rows` are their own rows.
    tags: Mapping[Any, int] | None = None
    tag_rows: int = 0
    #: Whether workers hold a `Lexicon` that gives the same answers as `words`.
    as_bytes: bool = False


def lexicon_repays(index: Mapping[Any, int], words: float) -> bool:
    """A short run does not repay building one, and a subclass of str may compare in a way that bytes do not."""
    return words > 10 * len(index) and set(map(type, index)) <= {str, np.str_}


def word_ids(index: Mapping[Any, int], texts: Iterable[Iterable[Any]], count: int) -> Array:
    return np.fromiter(map(index.get, chain.from_iterable(texts), repeat(-1)), np.int32, count)


def parcels(corpus: Iterable[Any], vocabulary: Vocabulary, limits: Limits, share: Share) -> Iterator[Parcel | None]:
    """One pass over the corpus. A slow corpus also yields None now and then, so that the engine can look up."""
    packer = _Packer(vocabulary, limits, share)
    tagged, (batch, piece) = vocabulary.tags is not None, limits
    texts: list[_Text] = []
    lengths: list[int] = []
    tags: list[Sequence[Any]] = []
    labels: Sequence[Any] = ()
    size = tag_total = 0
    joining = packer.sends_bytes()
    deadline = monotonic() + _HEARTBEAT
    for position, item in enumerate(corpus):
        try:
            words = item
            if tagged:
                words, labels = item.words, item.tags
                if type(labels) is not list:
                    labels = list(labels)
            length = len(words)
            if type(words) is not list:
                words = list(words)
                length = len(words)
        except (TypeError, AttributeError) as error:
            fault = fault_of(item, position, tagged)
            if fault is None:
                raise
            raise fault from error
        size += length
        tag_total += len(labels)
        if (size > batch or tag_total > piece or len(texts) == piece) and texts:
            yield from packer.pack(texts, lengths, tags)
            texts, lengths, tags, size, tag_total = [], [], [], length, len(labels)
            joining = packer.sends_bytes()
        elif monotonic() > deadline:
            yield None
            deadline = monotonic() + _HEARTBEAT
        texts.append(_join(words) if joining and length <= piece else words)
        lengths.append(length)
        tags.append(labels)
    if texts:
        yield from packer.pack(texts, lengths, tags)


def _join(words: Sequence[Any]) -> _Text:
    """Words stay as they are if one is no string or holds a newline itself."""
    try:
        text = "\n".join(words).encode("utf-8", "surrogatepass")
    except TypeError:
        return words
    return text if count_newlines(text) == len(words) - 1 else words


def _split(text: _Text) -> Sequence[Any]:
    return text.decode("utf-8", "surrogatepass").split("\n") if isinstance(text, bytes) else text


def _as_bytes(texts: list[_Text]) -> bytes | None:
    """Every word and a newline, if all the texts that have words were joined."""
    lines: list[Any] = [text for text in texts if text != []]
    try:
        return b"\n".join([*lines, b""])
    except TypeError:
        return None


def joined(texts: list[Sequence[Any]]) -> bytes | None:
    """Every word and a newline, if the words can travel that way."""
    return _as_bytes(list(map(_join, texts)))


@dataclass
class _Tagged:
    words: Sequence[Any]
    tags: Sequence[Any]


class _Packer:
    def __init__(self, vocabulary: Vocabulary, limits: Limits, share: Share) -> None:
        self.vocabulary, self.limits, self.share = vocabulary, limits, share
        self.jobs = self.texts = self.words = 0

    def sends_bytes(self) -> bool:
        """Whether the next job should be joined."""
        return self.vocabulary.as_bytes and self.share.owner(self.jobs) == self.share.rank

    def pack(self, texts: list[_Text], lengths: list[int], tags: list[Sequence[Any]]) -> Iterator[Parcel]:
        try:
            rows, tag_ends = self._tag_rows(tags)
            if lengths[0] <= self.limits.piece:
                yield self._parcel(texts, lengths, rows, tag_ends, 0.0, 0, 0)
            else:
                for low, start, stop, high in pieces(lengths[0], self.limits.piece):
                    part, done = texts[0][low:high], start / lengths[0]
                    part = _join(part) if self.sends_bytes() else part
                    yield self._parcel([part], [high - low], rows, tag_ends, done, start - low, high - stop)
        except TypeError as error:
            tagged = self.vocabulary.tags is not None
            for position, (words, labels) in enumerate(zip(map(_split, texts), tags, strict=True), self.texts):
                if fault := fault_of(_Tagged(words, labels) if tagged else words, position, tagged):
                    raise fault from error
            raise
        self.texts += len(texts)

    def _parcel(
        self, texts: list[_Text], lengths: list[int], rows: Array, tag_ends: Array, done: float, lead: int, trail: int
    ) -> Parcel:
        ends = np.array(lengths, np.int64).cumsum()
        count = int(ends[-1])
        parcel = Parcel(ELSEWHERE, self.jobs, self.texts + done, self.words, lead, trail, ends, tag_ends, rows)
        self.jobs += 1
        self.words += count - lead - trail
        if self.share.owner(parcel.number) != self.share.rank:
            return parcel
        if self.vocabulary.as_bytes and (data := _as_bytes(texts)):
            as_text = parcel._replace(kind=TEXT, data=data)
            if as_text.fits(self.limits):
                return as_text
        return parcel._replace(kind=IDS, data=word_ids(self.vocabulary.words, map(_split, texts), count))

    def _tag_rows(self, tags: list[Sequence[Any]]) -> tuple[Array, Array]:
        index, limit = self.vocabulary.tags, self.vocabulary.tag_rows
        if index is None:
            return NOTHING, np.zeros(len(tags), np.int64)
        flat = list(chain.from_iterable(tags))
        found: list[Any] = list(map(index.get, flat))
        if None in found:
            found = [
                row if row is not None else tag if isinstance(tag, (int, np.integer)) and 0 <= tag < limit else -1
                for tag, row in zip(flat, found, strict=True)
            ]
        rows = np.array(found, np.int64)
        ends = np.fromiter(map(len, tags), np.int64, len(tags)).cumsum()
        if len(rows) and rows.min() < 0:
            ends = np.concatenate([[0], (rows >= 0).cumsum()])[ends]
            rows = rows[rows >= 0]
        if len(rows) > self.limits.most_tags:
            raise ValueError(
                f"text {self.texts} of the corpus (counting from 0) has {len(rows)} tags, and the most is "
                f"{self.limits.most_tags}; repeat the text with a part of the tags each time"
            )
        return rows, ends
