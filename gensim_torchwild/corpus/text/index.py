"""The index of a file's jobs: the same jobs that its texts would make as a list.

Threads `survey` ranges of the files side by side. The caller packs the line lengths that they report into
jobs, and keeps one row a job. A job is found again from an anchor: the byte offset of every 128th word.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...system.arrays import NOTHING, Array
from ..job import Limits, cut, job_stops
from .ranges import Range, TextFiles, blocks, sentence_ends
from .tokens import split_lines

_ANCHOR_WORDS = 128
_BYTE, _WORD, _LINE = range(3)


class Survey(NamedTuple):
    file: int
    line_ends: Array  # counted in words
    anchors: Array  # rows of (byte, word, line); the last is the end of the range


class Location(NamedTuple):
    """Where a job is in the files, and in the corpus."""

    start: int  # the span of the stream to read
    stop: int
    skip: int  # words of that span before the job's own
    words: int
    lead: int
    trail: int
    first_text: int
    texts: int
    first_line: int  # of the job's first document, counted from the start of the span
    words_before: int
    piece_start: int
    text_length: int

    @property
    def texts_before(self) -> float:
        return self.first_text + (self.piece_start / self.text_length if self.piece_start else 0.0)


class FileIndex(NamedTuple):
    files: TextFiles
    jobs: Array  # one `Location` a row
    file_ends: Array  # in bytes of the stream


def survey(part: Range) -> Survey:
    line_ends = [np.zeros(0, np.int64)]
    anchors = []
    at = np.zeros(3, np.int64)
    for block in blocks(part):
        words, ends = split_lines(block)
        marked = np.arange(0, len(words.starts), _ANCHOR_WORDS)
        anchors.append(at + np.column_stack([words.starts[marked], marked, np.searchsorted(ends, marked, "right")]))
        line_ends.append(at[_WORD] + ends)
        at = at + np.array([len(block), len(words.starts), len(ends)])
    return Survey(part.file, np.concatenate(line_ends), np.vstack([*anchors, at]))


def build_index(files: TextFiles, surveys: Iterable[Survey], limits: Limits) -> FileIndex:
    packer = _Packer(limits)
    file_ends = np.zeros(len(files.paths), np.int64)
    for file, line_ends, anchors in surveys:
        origin = packer.anchors[-1]
        ends = line_ends + origin[_WORD]
        if files.sentence_length is not None:
            ends = sentence_ends(ends, int(packer.bounds[-1]), files.sentence_length)
        packer.add(ends, anchors + origin)
        file_ends[file] = packer.anchors[-1, _BYTE]
    packer.pack(final=True)
    return FileIndex(files, np.concatenate(packer.rows), file_ends)


class _Packer:
    """Holds the texts that are not in a job yet: text `first_text + i` is words `bounds[i]:bounds[i + 1]`."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.bounds = np.zeros(1, np.int64)
        self.anchors = np.zeros((1, 3), np.int64)
        self.first_text = 0
        self.rows: list[Array] = []

    def add(self, ends: Array, anchors: Array) -> None:
        self.bounds = np.concatenate([self.bounds, ends])
        self.anchors = np.concatenate([self.anchors, anchors])
        self.pack(final=False)

    def pack(self, final: bool) -> None:
        bounds = self.bounds
        anchored = self.anchors[:, _WORD].copy()
        jobs = []
        stops = job_stops(bounds, NOTHING, self.limits, final)  # one tag a text never ends a job
        for job in cut(bounds, stops, self.limits):
            low, high = job.words.tolist()
            first = int(job.texts_before)
            texts = len(job.word_ends)
            byte, word, line = self.anchors[anchored.searchsorted(low, "right") - 1].tolist()
            text = self.first_text + first
            text_start = int(bounds[first])
            jobs.append(
                Location(
                    start=byte,
                    stop=max(byte, int(self.anchors[anchored.searchsorted(high), _BYTE])),
                    skip=low - word,
                    words=high - low,
                    lead=job.lead,
                    trail=job.trail,
                    first_text=text,
                    texts=texts,
                    first_line=text - line,
                    words_before=job.words_before,
                    piece_start=job.words_before - text_start,
                    text_length=int(bounds[first + texts]) - text_start,
                )
            )
        self.rows.append(np.array(jobs, np.int64).reshape(-1, len(Location._fields)))
        packed = stops[-1] if stops else 0
        self.first_text += packed
        self.bounds = bounds[packed:]
        self.anchors = self.anchors[anchored.searchsorted(self.bounds[0], "right") - 1 :]
