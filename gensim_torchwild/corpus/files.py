"""A corpus in local text files, which workers count and read for themselves. The caller hands out job numbers."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Generator, Iterable, Iterator
from typing import Any

import numpy as np

from ..kernels.interface import Job
from ..system.arrays import NOTHING, Array
from .errors import naming_bad_files
from .job import Counting, Decoder, Jobs, Reading, Texts
from .recording import NoRoomError, Recording, Spool
from .stored import Stored
from .text.index import FileIndex, Location, build_index, survey
from .text.lexicon import Lexicon, WordCounter, split_joined
from .text.ranges import Range, Stream, TextFiles, blocks, ranges, sentence_ends
from .text.tokens import split_lines

#: Of the ranges that are surveyed, and the most of those that are counted, whose ids wait in memory.
_RANGE_BYTES, _COUNTED_BYTES = 1 << 22, 1 << 23
_BYTES_A_WORD = 6


def count_range(part: Range, keep: bool) -> tuple[bytes, Array, Array, list[Array]]:
    """Its distinct words, their counts, where its lines end, and each token's place among those words."""
    counter, line_ends, codes, seen = WordCounter(), [NOTHING], [], 0
    for block in blocks(part):
        words, ends = split_lines(block)
        found, _ = counter.add(words)
        codes += [found] * keep
        line_ends.append(seen + ends)
        seen += len(found)
    return counter.spellings(), counter.counts, np.concatenate(line_ends), codes


class Files(Texts):
    numeric = False
    remedy = "split the corpus into more files of about the same size, or decompress it"

    def __init__(self, files: TextFiles, lines: Texts, keeps: bool = False) -> None:
        """`lines` is the same corpus, read by the caller. With `keeps`, the count keeps its ids for training."""
        self.files = self._files = files
        self._lines, self._keeps, self.tagged, self.origins = lines, keeps, lines.tagged, lines.origins
        self.size = files.size() / _BYTES_A_WORD
        self._stored: Stored | None = None
        self._index: tuple[Any, FileIndex] | None = None

    def __iter__(self) -> Iterator[Any]:
        return iter(self._lines)

    def sample(self, count: int) -> Iterable[Any]:
        start = next(blocks(Range(0, self._files.paths[0], self._files.compressed[0], 0, None)), b"")
        return map(str.split, start.decode().split("\n", count)[:-1])

    def count(self, how: Counting) -> Recording:
        files, counter, word_bounds = self._files, WordCounter(), Spool(np.int64)
        codes = Spool(np.int32, self.size or 0)
        word_bounds.append([0])
        parts, words, line_start = ranges(files, min(files.size() // how.cores + 1, _COUNTED_BYTES)), 0, 0
        with naming_bad_files(files.paths):
            for spellings, counts, ends, own in how.mapper(functools.partial(count_range, keep=self._keeps), parts):
                common, _ = counter.add(split_joined(spellings), counts)
                try:
                    for block in own * self._keeps:
                        codes.append(common.take(block))
                except NoRoomError:
                    self._keeps, codes = False, Spool(np.int32)
                ends, longest = ends + words, files.sentence_length
                word_bounds.append(ends if longest is None else sentence_ends(ends, line_start, longest))
                line_start = int(ends[-1]) if len(ends) else line_start
                words += (more := int(counts.sum()))
                how.seen(0, more)
        numbers = np.arange(word_bounds.length * self.tagged, dtype=np.int64)
        known = counter.spellings().decode().split("\n")[:-1]
        recording = Recording(known, counter.counts, word_bounds.finish(), codes.finish(), numbers, numbers[:-1])
        self._stored = Stored(recording) if self._keeps else None
        return recording

    def jobs(self, how: Reading) -> Jobs:
        files, vocabulary = self._files, how.vocabulary
        # A compressed file can only be read through by one reader, so there must be enough to go round.
        too_few = any(files.compressed) and len(files.paths) < max(how.readers, 2)
        if self._stored or too_few or vocabulary.tags or not vocabulary.table_repays(how.words):
            return (self._stored or self._lines).jobs(how)
        if not self._index or self._index[0] != (files.stamp(), how.limits):
            with naming_bad_files(files.paths):
                version, surveys = (files.stamp(), how.limits), how.mapper(survey, ranges(files, _RANGE_BYTES))
                self._index = version, build_index(files, surveys, how.limits)
        reader = FileReader(self._index[1], Lexicon.of_vocabulary(vocabulary.trainable()), vocabulary.tag_rows)
        return reader, functools.partial(_epoch, self._index[1])


def _epoch(index: FileIndex) -> Iterator[Job]:
    """All the jobs that start in one compressed file go as one, to a worker that reads it through."""
    homes, number = index.file_ends.searchsorted(index.jobs[:, 0], "right").clip(max=len(index.file_ends) - 1), 0
    while number < len(homes):
        stop = int(homes.searchsorted(homes[number], "right")) if index.files.compressed[homes[number]] else number + 1
        last = Location(*index.jobs[stop - 1].tolist())
        numbers = np.array([number, stop], np.int64)
        yield Job(numbers, number=number, texts_before=last.texts_before, words_before=last.words_before)
        number = stop


class FileReader(Decoder):
    def __init__(self, index: FileIndex, lexicon: Lexicon, tag_rows: int) -> None:
        """Lines past `tag_rows` have no tag."""
        self._index, self._lexicon, self._tag_rows = index, lexicon, tag_rows

    def __call__(self, jobs: Iterable[Job]) -> Generator[Job, None, None]:
        with contextlib.closing(Stream(self._index.files, self._index.file_ends)) as stream:
            for job in jobs:
                yield from (self._read(stream, number) for number in range(*job.words.tolist()))

    def _read(self, stream: Stream, number: int) -> Job:
        files, at = self._index.files, Location(*self._index.jobs[number].tolist())
        words, line_ends = split_lines(stream.read(at.start, at.stop))
        rows = self._lexicon.encode(words)[at.skip : at.skip + at.words]
        ends = np.concatenate([[0], line_ends - at.skip, [at.words]]).clip(0, at.words)
        tags, tag_ends = NOTHING, np.zeros(at.texts, np.int64)
        if files.sentence_length is None:
            lines = np.arange(at.texts, dtype=np.int64)
            ends = ends.take(lines + at.first_line + 1, mode="clip")
            tags = (lines + at.first_text)[: max(self._tag_rows - at.first_text, 0)]
            tag_ends = np.minimum(lines + 1, len(tags))
        else:
            ends = sentence_ends(ends, 0, files.sentence_length)
        if len(rows) != at.words or len(ends) != at.texts or ends[-1] != at.words:
            raise RuntimeError(
                f"the corpus changed while it was being read ({files.paths[0]}); train on a copy that nothing writes to"
            )
        job = Job(rows, ends, tags, tag_ends, at.lead, at.trail)
        return job._replace(number=number, texts_before=at.texts_before, words_before=at.words_before)
