"""Where jobs begin and end, and the form in which they travel.

Whole texts are packed into a job while they fit in `batch` words, which is gensim's rule. A text of more
than `piece` words is cut into pieces, each a job, that carry their neighbours as context. Iterables and
files follow the same rule, so a job's number, alpha and seed do not depend on the kind of input.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..kernels.interface import Array

#: What a parcel holds: word ids; words joined by newlines; a run of rows in a file index; nothing.
IDS, TEXT, FILE_JOBS, ELSEWHERE = range(4)

NOTHING = np.zeros(0, np.int64)
_HEADER = struct.Struct("=qqdqqq4q")


class Limits(NamedTuple):
    batch: int
    piece: int  # also the most texts in a job, and the most tags in a job of several texts

    @classmethod
    def of(cls, batch_words: int) -> Limits:
        batch = int(min(max(batch_words, 0), 100_000))
        return cls(batch, max(batch, 10_000))

    @property
    def most_tags(self) -> int:
        return 2 * self.piece

    @property
    def parcel_bytes(self) -> int:
        """Enough for any job as ids: three pieces and `most_tags`, or full lists of words, texts and tags."""
        return 32 * self.piece


class Share(NamedTuple):
    """The jobs of one machine among several: every `size`-th, from number `rank`."""

    rank: int = 0
    size: int = 1

    def owner(self, job: int) -> int:
        return job % self.size


class Piece(NamedTuple):
    """Positions in a text: `[start, stop)` trains, and the rest of `[low, high)` is context."""

    low: int
    start: int
    stop: int
    high: int


def pieces(length: int, piece: int) -> Iterator[Piece]:
    for start in range(0, length, piece):
        yield Piece(max(start - piece, 0), start, min(start + piece, length), min(start + 2 * piece, length))


class Parcel(NamedTuple):
    kind: int
    number: int
    texts_before: float  # fractional inside a long text
    words_before: int
    lead: int = 0
    trail: int = 0
    word_ends: Array = NOTHING
    tag_ends: Array = NOTHING
    tags: Array = NOTHING
    data: Any = b""

    def buffers(self) -> list[Any]:
        """The parcel as consecutive runs of bytes."""
        parts = [np.frombuffer(part, np.uint8) for part in self[6:]]
        return [np.frombuffer(_HEADER.pack(*self[:6], *map(len, parts)), np.uint8), *parts]

    @classmethod
    def read(cls, memory: Any) -> Parcel:
        """Copy a parcel out of the memory that `buffers` were written to."""
        header = _HEADER.unpack_from(memory)
        body = np.frombuffer(memory, np.uint8, sum(header[6:]), _HEADER.size).copy()
        numbers = body[: len(body) - header[-1]].view(np.int64)
        texts, tags = header[6] // 8, (header[6] + header[7]) // 8
        return cls._make((*header[:6], numbers[:texts], numbers[texts:tags], numbers[tags:], body[numbers.nbytes :]))

    def fits(self, limits: Limits) -> bool:
        return _HEADER.size + sum(np.frombuffer(part, np.uint8).size for part in self[6:]) <= limits.parcel_bytes
