"""A corpus in local text files, which workers count and read for themselves. The caller only hands out job numbers.

A compressed file can be read only from its start. So compressed files are first read into ids, on all workers, and then
train in their order. Where the ids do not fit, each worker trains a whole file, side by side with the others.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Generator, Iterable, Iterator
from typing import Any

import numpy as np

from ..kernels.interface import Job
from ..system.arrays import NOTHING, Array
from .errors import naming_bad_files
from .job import Counting, Decoder, Jobs, Limits, Reading, Texts
from .recording import Coded, NoRoomError, Recording, Spool
from .stored import Stored
from .text.index import FileIndex, Location, build_index, survey
from .text.lexicon import Lexicon, WordCounter, split_joined
from .text.ranges import Range, Stream, TextFiles, blocks, ranges, sentence_ends
from .text.tokens import split_lines

#: Files are indexed in ranges of this many bytes.
_RANGE_BYTES = 1 << 22
#: They are counted in ranges of at most this many, since a range's ids wait in memory until those before it are done.
_COUNTED_BYTES = 1 << 23
#: A word of running text takes about this many bytes, with its space.
BYTES_A_WORD = 6


def count_range(part: Range, keep: bool) -> tuple[bytes, Array, Array, list[Array]]:
    """Return a range's distinct words, their counts, where its lines end, and with `keep` each token's code."""
    counter = WordCounter()
    line_ends = [NOTHING]
    codes = []
    seen = 0
    for block in blocks(part):
        words, ends = split_lines(block)
        found, _ = counter.add(words)
        if keep:
            codes.append(found)
        line_ends.append(seen + ends)
        seen += len(found)
    return counter.spellings(), counter.counts, np.concatenate(line_ends), codes


class Files(Texts):
    numeric = False
    remedy = "split the corpus into more files of about the same size, or decompress it"

    def __init__(self, files: TextFiles, lines: Texts, fits: bool = False, keeps: bool = False) -> None:
        """`lines` is the same corpus as the calling thread reads it.

        `fits` says that there is room for its ids. With `keeps`, the count then keeps them for training.
        """
        self.files = self._files = files
        self.tagged = lines.tagged
        self.origins = lines.origins
        self.size = files.size() / BYTES_A_WORD
        self._lines = lines
        self._fits = fits
        self._keeps = keeps
        #: The files' stamp when the next two were made. A callback may rewrite the files.
        self._stamp = files.stamp()
        self._stored: Stored | None = None
        self._index: tuple[Limits, FileIndex] | None = None

    def __iter__(self) -> Iterator[Any]:
        return iter(self._lines)

    def coded(self) -> Iterator[Coded]:
        return self._lines.coded()

    def sample(self, count: int) -> Iterable[Any]:
        start = next(blocks(Range(0, self._files.paths[0], self._files.compressed[0], 0, None)), b"")
        return map(str.split, start.decode().split("\n", count)[:-1])

    def count(self, how: Counting) -> Recording:
        return self._read(how, keep=self._keeps and self._fits)

    def record(self, how: Counting) -> Recording:
        if self._fits:
            self._read(how, keep=True)
        return self._stored.recording if self._stored else self._lines.record(how)

    def _read(self, how: Counting, keep: bool) -> Recording:
        """Count ranges of the files side by side, and merge their counts in order."""
        files = self._files
        counter = WordCounter()
        codes = Spool(np.int32, self.size or 0)
        word_bounds = Spool(np.int64)
        word_bounds.append([0])
        words = line_start = 0
        parts = ranges(files, min(files.size() // how.cores + 1, _COUNTED_BYTES))
        with naming_bad_files(files.paths):
            for spellings, counts, ends, own_codes in how.mapper(functools.partial(count_range, keep=keep), parts):
                common, _ = counter.add(split_joined(spellings), counts)
                if keep:
                    try:
                        for block in own_codes:
                            codes.append(common.take(block))
                    except NoRoomError:
                        keep = self._fits = False
                        codes = Spool(np.int32)
                ends = ends + words
                longest = files.sentence_length
                word_bounds.append(ends if longest is None else sentence_ends(ends, line_start, longest))
                if len(ends):
                    line_start = int(ends[-1])
                more = int(counts.sum())
                words += more
                how.seen(0, more)
        # A line's tag is its number.
        tag_bounds = np.arange(word_bounds.length, dtype=np.int64) if self.tagged else NOTHING
        known = counter.spellings().decode().split("\n")[:-1]
        recording = Recording(known, counter.counts, word_bounds.finish(), codes.finish(), tag_bounds, tag_bounds[:-1])
        self._stored = Stored(recording) if keep else None
        return recording

    def jobs(self, how: Reading) -> Jobs:
        files = self._files
        vocabulary = how.vocabulary
        if self._stamp != (stamp := files.stamp()):
            self._stamp = stamp
            self._stored = self._index = None
        repays = vocabulary.table_repays(how.words)
        compressed = any(files.compressed)
        if compressed and repays and self._fits and not (self._stored or how.split):
            self._read(Counting.on(how.workers), keep=True)
        if self._stored:
            return self._stored.jobs(how)
        # One Python thread feeds more workers than a few files would keep busy.
        too_few = compressed and (how.split or len(files.paths) < max(how.workers / 2, 2))
        if too_few or vocabulary.tags or not repays:
            return self._lines.jobs(how)
        if not self._index or self._index[0] != how.limits:
            with naming_bad_files(files.paths):
                surveys = how.mapper(survey, ranges(files, _RANGE_BYTES))
                self._index = how.limits, build_index(files, surveys, how.limits)
        index = self._index[1]
        reader = FileReader(index, Lexicon.of_vocabulary(vocabulary.trainable()), vocabulary.tag_rows)
        reader.side_by_side = compressed and how.workers > 1
        return reader, functools.partial(_epoch, index)


def _epoch(index: FileIndex) -> Iterator[Job]:
    """Yield jobs whose `words` is a range of rows of the index. All that start in one compressed file go as one."""
    homes = index.file_ends.searchsorted(index.jobs[:, 0], "right").clip(max=len(index.file_ends) - 1)
    number = 0
    while number < len(homes):
        stop = int(homes.searchsorted(homes[number], "right")) if index.files.compressed[homes[number]] else number + 1
        first = Location(*index.jobs[number].tolist())
        numbers = np.array([number, stop], np.int64)
        yield Job(numbers, number=number, texts_before=first.texts_before, words_before=first.words_before)
        number = stop


class FileReader(Decoder):
    def __init__(self, index: FileIndex, lexicon: Lexicon, tag_rows: int) -> None:
        """Lines past `tag_rows` have no tag."""
        self._index = index
        self._lexicon = lexicon
        self._tag_rows = tag_rows

    def __call__(self, jobs: Iterable[Job]) -> Generator[Job, None, None]:
        with contextlib.closing(Stream(self._index.files, self._index.file_ends)) as stream:
            for job in jobs:
                yield from (self._read(stream, number) for number in range(*job.words.tolist()))

    def _read(self, stream: Stream, number: int) -> Job:
        files = self._index.files
        at = Location(*self._index.jobs[number].tolist())
        words, line_ends = split_lines(stream.read(at.start, at.stop))
        rows = self._lexicon.encode(words)[at.skip : at.skip + at.words]
        ends = np.concatenate([[0], line_ends - at.skip, [at.words]]).clip(0, at.words)
        tags = NOTHING
        tag_ends = np.zeros(at.texts, np.int64)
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
