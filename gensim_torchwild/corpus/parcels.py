"""The form in which a job travels from the caller to a worker."""

from __future__ import annotations

import struct
from typing import Any, NamedTuple

import numpy as np

from ..system.arrays import Array
from .jobs import Limits, Span

#: What a parcel's data is:
IDS = 0  # rows of the model's vocabulary, int32
TEXT = 1  # words that each end in a newline
CODES = 2  # places in a recorded corpus's own list of words, int32
INTEGERS = 3  # the tokens themselves, int64
FILE_JOBS = 4  # the first row of a file index, and the one after the last
WALKS = 5  # the arguments of `Walker.between`

NOTHING = np.zeros(0, np.int64)
_HEADER = struct.Struct("=qqdqqq4q")
#: For each word of `Limits.job`: enough for three pieces and `most_tags`, or for full lists of words, texts and tags.
_BYTES_A_WORD = 32


def most_bytes(limits: Limits) -> int:
    return _BYTES_A_WORD * limits.job + 2 * _HEADER.size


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

    @classmethod
    def of(
        cls, number: int, span: Span, word_bounds: Array, tags: tuple[Array, Array], texts: int = 0, words: int = 0
    ) -> Parcel:
        """A parcel with no data yet. `texts` and `words` came before those that the span counts from."""
        ends = word_bounds[span.first + 1 : span.stop + 1] - span.low
        ends[-1] = span.high - span.low
        place = texts + span.first + span.done, words + span.start
        return cls(IDS, number, *place, span.start - span.low, span.high - span.end, ends, *tags)

    def holding(self, kind: int, data: Any) -> Parcel:
        return Parcel(kind, *self[1:-1], data)

    def buffers(self) -> list[Any]:
        """The parcel as consecutive runs of bytes."""
        parts = [memoryview(part).cast("B") for part in self[6:]]  # type: ignore[arg-type]
        return [_HEADER.pack(*self[:6], *map(len, parts)), *parts]

    @classmethod
    def read(cls, memory: Any) -> Parcel:
        """Copy a parcel out of the memory that `buffers` were written to."""
        header = _HEADER.unpack_from(memory)
        body = np.frombuffer(memory, np.uint8, sum(header[6:]), _HEADER.size).copy()
        numbers = body[: len(body) - header[-1]].view(np.int64)
        texts, tags = header[6] // 8, (header[6] + header[7]) // 8
        return cls._make((*header[:6], numbers[:texts], numbers[texts:tags], numbers[tags:], body[numbers.nbytes :]))

    def fits(self, limits: Limits) -> bool:
        return sum(map(len, self.buffers())) <= most_bytes(limits)
