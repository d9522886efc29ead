"""What every kind of corpus does, and the one rule for where jobs end, so that the same texts make the same jobs.

Whole texts are packed into a *batch* while they fit in `batch_words`, as in gensim, and a batch has one alpha.
A job is as many batches as fit in `Limits.job` words. A longer text is cut into pieces, each a
job, that carry their neighbours as context.

Texts are given by their bounds: text `i` has words `word_bounds[i]` to `word_bounds[i + 1]`, and tags likewise.
Texts without tags have no tag bounds.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from ..kernels.interface import Job
from ..native.jit import BriefEntry, inline
from ..system.arrays import NOTHING, Array, bounds_of, for_reading
from .recording import Recording
from .text.ranges import TextFiles

#: Python takes a tenth of the time of the smallest job. Past the largest, little is left to save.
_FEWEST_JOB_WORDS, _MOST_JOB_WORDS = 10_000, 32_000
#: The slots of the ring grow with it.
_MOST_BATCH_WORDS = 100_000
#: Of a job on its way, for each word of `Limits.job`: enough for three pieces and `most_tags`, or for full lists.
_BYTES_A_WORD = 32
#: Compiled tables repay their making, and their loading, from this many words for each of the vocabulary's, and in all.
_WORDS_AN_ENTRY, FEW_WORDS = 5, 50_000
#: Like the built-in `map`, but on several cores.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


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

    @property
    def most_bytes(self) -> int:
        return _BYTES_A_WORD * self.job + 64


#: For reading a corpus where its jobs do not matter.
LARGE_CHUNKS = Limits.of(0, _MOST_JOB_WORDS)


class Vocabulary(NamedTuple):
    """A model's words and tags, as a corpus needs them: to turn tokens into rows."""

    words: Mapping[Any, int]
    #: None when texts are plain lists of words. Integer tags below `tag_rows` are their own rows.
    tags: Mapping[Any, int] | None = None
    tag_rows: int = 0
    #: The rows of words that count as unknown, since they have no output row yet.
    added: range = range(0)

    def table_repays(self, words: float) -> bool:
        return words >= max(_WORDS_AN_ENTRY * len(self.words), FEW_WORDS)

    def trainable(self) -> Mapping[Any, int]:
        return {word: row for word, row in self.words.items() if row not in self.added} if self.added else self.words

    def word_rows(self, words: Iterable[Any], count: int) -> Array:
        """The row of each word, or -1."""
        rows = np.fromiter(map(self.words.get, words, repeat(-1)), np.int32, count)
        return np.where((self.added.start <= rows) & (rows < self.added.stop), -1, rows) if self.added else rows

    def rows_of_tags(self, tags: Sequence[Any]) -> Array:
        """The row of each tag, or -1."""
        rows = np.fromiter(map((self.tags or {}).get, tags, repeat(-1)), np.int64, len(tags))
        for at in np.flatnonzero(rows < 0).tolist():
            if isinstance(tag := tags[at], (int, np.integer)) and 0 <= tag < self.tag_rows:
                rows[at] = tag
        return rows


class Counting(NamedTuple):
    """How a corpus is to be counted."""

    #: Called with each further number of texts and of words.
    seen: Callable[[int, int], None] = lambda texts, words: None
    mapper: Mapper = map
    cores: int = 1  # that the mapper has


class Reading(NamedTuple):
    """How some epochs are to be read, between which none of the user's code runs."""

    vocabulary: Vocabulary
    limits: Limits
    words: float = 0  # about how many they have in all, which tells whether compiled tables repay
    epochs: int = 1
    mapper: Mapper = map
    readers: float = 1  # that need a compressed file each, to share the work


class Decoder:
    """A worker's side of a corpus. It is pickled for worker processes, and shared by threads."""

    def __init__(self, rows: Callable[[Array], Array] = np.asarray) -> None:
        """`rows` is given the `words` of a job as they were sent."""
        self._rows = rows

    def __call__(self, jobs: Iterable[Job]) -> Generator[Job, None, None]:
        return (job._replace(words=self._rows(job.words)) for job in jobs)


#: Each call of the function gives the jobs of an epoch, in order. Among them, None is a sign of life.
Jobs = tuple[Decoder, Callable[[], Iterator[Job | None]]]


class Texts:
    """A corpus that has been recognised. Each kind is a subclass, in a module of its own."""

    tagged = False
    #: Its words, or a guess at them, if that needs no reading.
    size: float | None = None
    #: The files behind it, and the same if workers can read them.
    origins: Sequence[Any] = ()
    files: TextFiles | None = None
    #: Whether it is sure to give its texts again, and whether it is held as numbers.
    rereadable = numeric = True
    #: For a copy of something that a callback may change: gives a new copy.
    renew: Callable[[], Texts] | None = None
    #: What would make it faster to read.
    remedy = "keep the corpus on a faster disk"

    def __iter__(self) -> Iterator[Any]:
        """The texts as Python objects, for gensim's own scan."""
        raise NotImplementedError

    def count(self, how: Counting) -> Recording:
        """Its words with their counts, its lengths and its tags. The recording may lack the texts themselves."""
        raise NotImplementedError

    def jobs(self, how: Reading) -> Jobs:
        raise NotImplementedError

    def sample(self, count: int) -> Iterable[Any]:
        """The words of up to that many texts, once it has been read."""
        return ()

    def warn(self) -> None:
        """Of any mistakes that reading it has shown."""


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


def cut(
    word_bounds: Array, stops: list[int], limits: Limits, tag_bounds: Array = NOTHING, tags: Array = NOTHING,
    at: int = 0,
) -> Iterator[Job]:  # fmt: skip
    """The jobs that end at `stops`, with long texts in pieces. `words` holds only where they begin and end.

    `tags` are rows, or -1. The first text is at that place in the corpus.
    """
    edges, size, number = word_bounds[[0, *stops]].tolist(), limits.job, 0
    for first, stop, low, high in zip([0, *stops], stops, edges, edges[1:], strict=False):
        own, ends = NOTHING, np.zeros(stop - first, np.int64)
        if len(bounds := tag_bounds[first : stop + 1]):
            own, ends = _known(tags[bounds[0] : bounds[-1]], bounds[1:] - bounds[0], at + first, limits)
        for start in range(low, max(high, low + 1), size):
            begin, end, past = max(start - size, low), min(start + size, high), min(start + 2 * size, high)
            word_ends = np.minimum(word_bounds[first + 1 : stop + 1], past) - begin
            yield Job(
                np.array([begin, past], np.int64), word_ends, own, ends, start - begin, past - end, number=number,
                texts_before=at + first + (start - low) / max(high - low, 1), words_before=start,
            )  # fmt: skip
            number += 1


def _known(rows: Array, ends: Array, position: int, limits: Limits) -> tuple[Array, Array]:
    if len(rows) and rows.min() < 0:
        rows, ends = rows[rows >= 0], bounds_of(rows >= 0)[ends]
    if len(rows) > limits.most_tags:
        raise ValueError(
            f"text {position} of the corpus (counting from 0) has {len(rows)} tags, and the most is "
            f"{limits.most_tags}; repeat the text with a part of the tags each time"
        )
    return rows, ends
