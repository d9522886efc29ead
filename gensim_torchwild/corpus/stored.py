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
from .job import Counting, Decoder, Jobs, Reading, Texts, cut, job_stops
from .recording import Recording, Spool

Document = collections.namedtuple("Document", "words tags")
_TOKENS_AT_ONCE = 1 << 16
#: The pages of a mapped recording are handed back after this many jobs, so that memory does not grow with it.
_JOBS_MAPPED = 32


class Stored(Texts):
    """A recording."""

    def __init__(self, recording: Recording) -> None:
        self.recording, self.tagged, self.size = recording, recording.tagged, int(recording.word_bounds[-1])

    def __iter__(self) -> Iterator[Any]:
        recording = self.recording
        return map(Document, recording.texts(), recording.tag_lists()) if self.tagged else recording.texts()

    def sample(self, count: int) -> Iterable[Any]:
        texts = range(0, len(self.recording), len(self.recording) // count + 1)
        return (self.recording[text : text + 1][0] for text in texts)

    def count(self, how: Counting) -> Recording:
        how.seen(len(self.recording), int(self.recording.word_bounds[-1]))
        return self.recording

    def jobs(self, how: Reading) -> Jobs:
        found, vocabulary = self.recording, how.vocabulary
        tags, named = np.where(found.tags < vocabulary.tag_rows, found.tags, -1), found.tags < 0
        if vocabulary.tags:  # it is asked first, for integers too
            numbers, places = np.unique(found.tags[~named], return_inverse=True)
            tags[~named] = vocabulary.rows_of_tags(numbers.tolist())[places]
        tags[named] = vocabulary.rows_of_tags(found.tag_names)[~found.tags[named]]
        stops = job_stops(found.word_bounds, found.tag_bounds, how.limits)

        def epoch() -> Iterator[Job]:
            for job in cut(found.word_bounds, stops, how.limits, found.tag_bounds, tags):
                yield job._replace(words=found.codes[slice(*job.words)])
                if (job.number + 1) % _JOBS_MAPPED == 0:
                    memory.release(found.codes)

        return Decoder(vocabulary.word_rows(found.words, len(found.words)).take), epoch


class IntegerTexts(Texts):
    """Texts of integers, in place. No Python object is made for any token."""

    def __init__(self, parts: Any, part_bounds: Array, word_bounds: Array, unsigned: bool) -> None:
        """End to end, the `parts` are all the tokens: 1-D arrays, or the rows of a 2-D one."""
        self.parts, self.part_bounds, self.word_bounds, self.size = parts, part_bounds, word_bounds, word_bounds[-1]
        self.unsigned = unsigned  # whether tokens may be 2**63 or more

    def __iter__(self) -> Iterator[list[int]]:
        return (self._plain(self.values(*span)) for span in itertools.pairwise(self.word_bounds))

    def sample(self, count: int) -> Iterable[Any]:
        texts = range(0, len(self.word_bounds) - 1, (len(self.word_bounds) - 1) // count + 1)
        return (self._plain(self.values(*self.word_bounds[text : text + 2])) for text in texts)

    def values(self, low: int, high: int) -> Array:
        """Those tokens, as contiguous int64."""
        first, stop = self.part_bounds.searchsorted((low + 1, high)).tolist()
        if low == high:
            return np.zeros(0, np.int64)
        start, parts = int(self.part_bounds[first - 1]), self.parts[first - 1 : stop]
        if len(parts) == 1:
            return np.ascontiguousarray(parts[0][low - start : high - start], np.int64)
        if isinstance(parts, np.ndarray):
            return np.ascontiguousarray(parts, np.int64).reshape(-1)[low - start : high - start]
        cut = [parts[0][low - start :], *parts[1:-1], parts[-1][: high - self.part_bounds[stop - 1]]]
        return np.concatenate(cut, dtype=np.int64, casting="unsafe")

    def _plain(self, tokens: Array) -> list[int]:
        plain: list[int] = tokens.view(np.uint64 if self.unsigned else np.int64).tolist()
        return plain

    def record(self, keep: bool = True) -> Recording:
        counter, codes, total = IntegerCounter(), Spool(np.int32), int(self.word_bounds[-1])
        for low in range(0, total, _TOKENS_AT_ONCE):
            found = counter.add(self.values(low, min(low + _TOKENS_AT_ONCE, total)))
            codes.append(found if keep else NOTHING)
        return Recording(self._plain(counter.tokens), counter.counts.copy(), self.word_bounds, codes.finish())

    def count(self, how: Counting) -> Recording:
        how.seen(len(self.word_bounds) - 1, int(self.word_bounds[-1]))
        return self.record(keep=False)  # workers look integers up as quickly as codes

    def jobs(self, how: Reading) -> Jobs:
        if not how.vocabulary.table_repays(how.words):
            return Stored(self.record()).jobs(how)
        stops = job_stops(self.word_bounds, NOTHING, how.limits)

        def epoch() -> Iterator[Job]:
            return (job._replace(words=self.values(*job.words)) for job in cut(self.word_bounds, stops, how.limits))

        return Decoder(IntegerTable.of(how.vocabulary.trainable(), self.unsigned).encode), epoch
