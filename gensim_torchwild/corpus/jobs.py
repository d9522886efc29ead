"""Where jobs begin and end. Every kind of corpus uses this one rule, so the same texts make the same jobs.

Whole texts are packed into a *batch* while they fit in `batch_words`, as in gensim, and a batch has one alpha.
A job is as many batches as fit in `Limits.job` words. A longer text is cut into pieces, each a
job, that carry their neighbours as context.

Texts are given by their bounds: text `i` has words `word_bounds[i]` to `word_bounds[i + 1]`, and tags likewise.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..native.jit import BriefEntry, inline
from ..system.arrays import Array, bounds_of, for_reading  # noqa

#: Python takes a tenth of the time of the smallest job. Past the largest, little is left to save.
_FEWEST_JOB_WORDS, _MOST_JOB_WORDS = 10_000, 32_000
#: The slots of the ring grow with it.
_MOST_BATCH_WORDS = 100_000

#: The tag bounds of texts that have no tags.
NO_TAGS = np.zeros(0, np.int64)


class Limits(NamedTuple):
    batch: int
    job: int  # also the most texts in a job, and the most tags in a job of several texts
    joined: int = 0  # batches join into a job of up to this many words, where that is fewer

    @classmethod
    def of(cls, batch_words: int, job_words: float = 0, team: bool = False) -> Limits:
        """Jobs get as near to `job_words` as they may.

        Those of a `team` may be as small as a batch. It trains several at once, and if they span much of a short
        run, early learning rates undo the late ones.
        """
        batch = int(min(max(batch_words, 0), _MOST_BATCH_WORDS))
        wanted = max(batch, int(min(job_words, _MOST_JOB_WORDS)))
        return cls(batch, max(wanted, _FEWEST_JOB_WORDS), wanted if team and job_words else 0)

    @property
    def most_tags(self) -> int:
        return 2 * self.job


#: For reading a corpus where its jobs do not matter.
LARGE_CHUNKS = Limits.of(0, _MOST_JOB_WORDS)


class Span(NamedTuple):
    """A job: texts `first` to `stop`. Words `start` to `end` train, and the rest of `low` to `high` is context."""

    first: int
    stop: int
    low: int
    start: int
    end: int
    high: int
    done: float  # the part of a long text that comes before this piece


@inline
def _fit(word_bounds: Array, tag_bounds: Array, first: int, stop: int, words: int, items: int) -> bool:
    tags = tag_bounds[stop] - tag_bounds[first] if len(tag_bounds) else 0
    return bool(word_bounds[stop] - word_bounds[first] <= words and max(tags, stop - first) <= items)


@inline
def _end_of_batch(word_bounds: Array, tag_bounds: Array, first: int, batch: int, job: int) -> int:
    stop = first + 1
    while stop + 1 < len(word_bounds) and _fit(word_bounds, tag_bounds, first, stop + 1, batch, job):
        stop += 1
    return stop


@BriefEntry
def _pack(word_bounds: Array, tag_bounds: Array, batch: int, job: int, joined: int, stops: Array) -> int:
    """Write where each job ends, or if `joined` is -1 each batch, and give their number."""
    first = stop = count = 0
    while stop + 1 < len(word_bounds):
        further = _end_of_batch(word_bounds, tag_bounds, stop, batch, job)
        if stop == 0 or not _fit(word_bounds, tag_bounds, first, further, joined, job):
            first, count = stop, count + 1
        stop = stops[count - 1] = further
    return count


def _stops(word_bounds: Array, tag_bounds: Array, limits: Limits, merge: bool) -> Array:
    if len(tag_bounds) not in (0, len(word_bounds)):
        raise ValueError("every text needs its tags")
    stops = np.empty(len(word_bounds), np.int64)
    sizes = limits.batch, limits.job, (limits.joined or limits.job) if merge else -1
    return stops[: _pack(for_reading(word_bounds, np.int64), for_reading(tag_bounds, np.int64), *sizes, stops)]


def job_stops(word_bounds: Array, tag_bounds: Array, limits: Limits, final: bool = True) -> list[int]:
    """After how many texts each job ends. Unless they are `final`, only those that more texts could not change."""
    stops: list[int] = _stops(word_bounds, tag_bounds, limits, True).tolist()
    return stops if final else stops[:-1]


def batch_starts(word_bounds: Array, tag_bounds: Array, limits: Limits) -> Array:
    """For each text of one job, the first text of its batch."""
    bounds = np.concatenate([[0], _stops(word_bounds, tag_bounds, limits, False)])
    return bounds[:-1].repeat(np.diff(bounds))


def spans(word_bounds: Array, stops: list[int], limits: Limits) -> Iterator[Span]:
    """The jobs that end at `stops`, with long texts in pieces."""
    edges, size = word_bounds[[0, *stops]].tolist(), limits.job
    for first, stop, low, high in zip([0, *stops], stops, edges, edges[1:], strict=False):
        if high - low <= size:
            yield Span(first, stop, low, low, high, high, 0.0)
            continue
        for start in range(low, high, size):
            around = max(start - size, low), start, min(start + size, high), min(start + 2 * size, high)
            yield Span(first, stop, *around, (start - low) / (high - low))
