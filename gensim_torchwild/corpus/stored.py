"""Corpora that are numbers already. The caller only copies slices, and the workers do the rest."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..kernels.interface import Job
from ..system import memory
from ..system.arrays import NOTHING, Array
from .integers import IntegerCounter, IntegerTable
from .job import LARGE_CHUNKS, Counting, Decoder, Jobs, Reading, Texts, Vocabulary, cut, job_stops
from .recording import Coded, Recording, Spool

Document = collections.namedtuple("Document", "words tags")
_TOKENS_AT_ONCE = 1 << 16
#: The pages of a mapped recording are handed back after this many jobs, so that memory does not grow with it.
_JOBS_MAPPED = 32


def _chunk_bounds(word_bounds: Array) -> Iterator[Array]:
    stops = job_stops(word_bounds, NOTHING, LARGE_CHUNKS)
    return (word_bounds[first : stop + 1] for first, stop in itertools.pairwise([0, *stops]))


class Stored(Texts):
    """A corpus that is held as a `Recording`."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.tagged = recording.tagged
        self.size = int(recording.word_bounds[-1])

    def __iter__(self) -> Iterator[Any]:
        recording = self.recording
        return map(Document, recording.texts(), recording.tag_lists()) if self.tagged else recording.texts()

    def sample(self, count: int) -> Iterable[Any]:
        texts = range(0, len(self.recording), len(self.recording) // count + 1)
        return (self.recording[text : text + 1][0] for text in texts)

    def count(self, how: Counting) -> Recording:
        how.seen(len(self.recording), int(self.recording.word_bounds[-1]))
        return self.recording

    def record(self, how: Counting) -> Recording:
        return self.count(how)

    def coded(self) -> Iterator[Coded]:
        found = self.recording
        for bounds in _chunk_bounds(found.word_bounds):
            yield Coded(found.words, found.codes[bounds[0] : bounds[-1]], bounds - bounds[0])

    def _tag_rows(self, vocabulary: Vocabulary) -> Array:
        """Return the model's row for each tag of the corpus, or -1."""
        tags = self.recording.tags
        named = tags < 0
        rows = np.where(tags < vocabulary.tag_rows, tags, -1)
        if vocabulary.tags:  # an integer may be a key of the model's, in another row than its own
            numbers, places = np.unique(tags[~named], return_inverse=True)
            rows[~named] = vocabulary.rows_of_tags(numbers.tolist())[places]
        rows[named] = vocabulary.rows_of_tags(self.recording.tag_names)[~tags[named]]
        return rows

    def jobs(self, how: Reading) -> Jobs:
        found = self.recording
        tags = self._tag_rows(how.vocabulary)
        stops = job_stops(found.word_bounds, found.tag_bounds, how.limits)

        def epoch() -> Iterator[Job]:
            for job in cut(found.word_bounds, stops, how.limits, found.tag_bounds, tags):
                yield job._replace(words=found.codes[slice(*job.words)])
                if (job.number + 1) % _JOBS_MAPPED == 0:
                    memory.release(found.codes)

        return Decoder(how.vocabulary.word_rows(found.words, len(found.words)).take), epoch


class IntegerTexts(Texts):
    """Texts of integers, in place. No Python object is made for any token."""

    def __init__(self, parts: Any, part_bounds: Array, word_bounds: Array, unsigned: bool) -> None:
        """End to end, the `parts` are all the tokens: 1-D arrays, or the rows of a 2-D one."""
        self.parts = parts
        self.part_bounds = part_bounds
        self.word_bounds = word_bounds
        self.size = word_bounds[-1]
        #: Whether tokens may be 2**63 or more.
        self.unsigned = unsigned

    def __iter__(self) -> Iterator[list[int]]:
        return (self._plain(self.values(*span)) for span in itertools.pairwise(self.word_bounds))

    def sample(self, count: int) -> Iterable[Any]:
        texts = range(0, len(self.word_bounds) - 1, (len(self.word_bounds) - 1) // count + 1)
        return (self._plain(self.values(*self.word_bounds[text : text + 2])) for text in texts)

    def values(self, low: int, high: int) -> Array:
        """Return those tokens as contiguous int64."""
        first, stop = self.part_bounds.searchsorted((low + 1, high)).tolist()
        if low == high:
            return np.zeros(0, np.int64)
        start = int(self.part_bounds[first - 1])
        parts = self.parts[first - 1 : stop]
        if len(parts) == 1:
            return np.ascontiguousarray(parts[0][low - start : high - start], np.int64)
        if isinstance(parts, np.ndarray):
            return np.ascontiguousarray(parts, np.int64).reshape(-1)[low - start : high - start]
        cut = [parts[0][low - start :], *parts[1:-1], parts[-1][: high - self.part_bounds[stop - 1]]]
        return np.concatenate(cut, dtype=np.int64, casting="unsafe")

    def _plain(self, tokens: Array) -> list[int]:
        plain: list[int] = tokens.view(np.uint64 if self.unsigned else np.int64).tolist()
        return plain

    def _read(self, how: Counting, keep: bool) -> Recording:
        counter = IntegerCounter()
        codes = Spool(np.int32)
        total = int(self.word_bounds[-1])
        for low in range(0, total, _TOKENS_AT_ONCE):
            found = counter.add(self.values(low, min(low + _TOKENS_AT_ONCE, total)))
            codes.append(found if keep else NOTHING)
        how.seen(len(self.word_bounds) - 1, total)
        return Recording(self._plain(counter.tokens), counter.counts.copy(), self.word_bounds, codes.finish())

    def record(self, how: Counting) -> Recording:
        return self._read(how, keep=True)

    def count(self, how: Counting) -> Recording:
        return self._read(how, keep=False)  # workers look integers up as fast as they do codes

    def coded(self) -> Iterator[Coded]:
        counter = IntegerCounter()
        words: list[int] = []
        for bounds in _chunk_bounds(self.word_bounds):
            codes = counter.add(self.values(bounds[0], bounds[-1]))
            words += self._plain(counter.tokens[len(words) :])
            yield Coded(words, codes, bounds - bounds[0])

    def jobs(self, how: Reading) -> Jobs:
        if not how.vocabulary.table_repays(how.words):
            return Stored(self.record(Counting())).jobs(how)
        stops = job_stops(self.word_bounds, NOTHING, how.limits)

        def epoch() -> Iterator[Job]:
            return (job._replace(words=self.values(*job.words)) for job in cut(self.word_bounds, stops, how.limits))

        return Decoder(IntegerTable.of(how.vocabulary.trainable(), self.unsigned).encode), epoch
