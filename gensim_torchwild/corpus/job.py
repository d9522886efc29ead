"""What every kind of corpus does, and the one rule for where jobs end, so that the same texts make the same jobs.

Whole texts are packed into a *batch* while they fit in `batch_words`, as in gensim, and a batch has one alpha.
A job is as many batches as fit in `Limits.job` words. A longer text is cut into pieces, each a
job, that carry their neighbours as context.

Texts are given by their bounds: text `i` has words `word_bounds[i]` to `word_bounds[i + 1]`, and tags likewise.
Texts without tags have no tag bounds.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from ..kernels.interface import Job
from ..native.jit import BriefEntry, inline
from ..system.arrays import NOTHING, Array, bounds_of, for_reading
from ..system.threads import threaded_map
from .recording import Coded, Recording
from .text.ranges import TextFiles

#: Python takes a tenth of the time of the smallest job. Beyond the largest, little of that is left to save.
_FEWEST_JOB_WORDS = 10_000
_MOST_JOB_WORDS = 32_000
#: `batch_words` is capped, because the slots of the ring grow with it.
_MOST_BATCH_WORDS = 100_000
#: A slot of the ring has this many bytes for each word of `Limits.job`. That holds a piece of a long text with the
#: context on both sides and `most_tags` tags, or a job of as many texts as are allowed.
_BYTES_A_WORD = 32
#: A compiled hash table of the vocabulary repays its making once it looks up this many words for each that it holds.
_WORDS_AN_ENTRY = 5
#: With fewer words than this in all, Python is done before compiled code would be loaded.
FEW_WORDS = 50_000
#: A function like the built-in `map`, which may use several cores.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


class Limits(NamedTuple):
    """The sizes, in words, at which a corpus is cut."""

    batch: int
    #: This is also the most texts in a job, and the most tags in a job of several texts.
    job: int
    #: If it is not zero, batches are joined into one job only up to this many words.
    joined: int = 0

    @classmethod
    def of(cls, batch_words: int, job_words: float = 0, team: bool = False) -> Limits:
        """Return the limits whose jobs are as near to `job_words` as is allowed.

        With a `team` of workers a job may be as small as one batch. A team trains several jobs at once, and if those
        span much of a short run, steps at early learning rates undo the late ones.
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


#: The limits for reading a corpus when the jobs do not matter, as in counting it.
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
        """Return whether a compiled hash table of the vocabulary is worth making, to look up that many words."""
        return words >= max(_WORDS_AN_ENTRY * len(self.words), FEW_WORDS)

    def trainable(self) -> Mapping[Any, int]:
        return {word: row for word, row in self.words.items() if row not in self.added} if self.added else self.words

    def word_rows(self, words: Iterable[Any], count: int) -> Array:
        """Return the row of each of `count` words, or -1."""
        rows = np.fromiter(map(self.words.get, words, repeat(-1)), np.int32, count)
        return np.where((self.added.start <= rows) & (rows < self.added.stop), -1, rows) if self.added else rows

    def rows_of_tags(self, tags: Sequence[Any]) -> Array:
        """Return the row of each tag, or -1."""
        rows = np.fromiter(map((self.tags or {}).get, tags, repeat(-1)), np.int64, len(tags))
        for at in np.flatnonzero(rows < 0).tolist():
            if isinstance(tag := tags[at], (int, np.integer)) and 0 <= tag < self.tag_rows:
                rows[at] = tag
        return rows


class Counting(NamedTuple):
    """How a corpus is to be counted."""

    #: This is called with each further number of texts and of words.
    seen: Callable[[int, int], None] = lambda texts, words: None
    mapper: Mapper = map
    #: The number of cores that the mapper uses.
    cores: int = 1

    @classmethod
    def on(cls, threads: int) -> Counting:
        return cls(mapper=functools.partial(threaded_map, threads=threads), cores=threads)


class Reading(NamedTuple):
    """How a corpus is to be read for some epochs, between which none of the user's code runs."""

    vocabulary: Vocabulary
    limits: Limits
    #: About how many words those epochs have in all, which tells whether compiled tables repay.
    words: float = 0
    epochs: int = 1
    mapper: Mapper = map
    workers: int = 1
    #: Whether several machines take the jobs in turn.
    split: bool = False


class Decoder:
    """A worker's side of a corpus. It is pickled for worker processes, and shared by threads."""

    #: Whether workers train distant parts of the corpus at once, so that a job's place says nothing of the progress.
    side_by_side = False

    def __init__(self, rows: Callable[[Array], Array] = np.asarray) -> None:
        """`rows` turns the `words` of a job, as they were sent, into rows of the model."""
        self._rows = rows

    def __call__(self, jobs: Iterable[Job]) -> Generator[Job, None, None]:
        return (job._replace(words=self._rows(job.words)) for job in jobs)


#: A decoder, and a function that yields the jobs of one epoch in order. A None among them means "still reading".
Jobs = tuple[Decoder, Callable[[], Iterator[Job | None]]]


class Texts:
    """A corpus that has been recognised. Each kind is a subclass, in a module of its own."""

    tagged = False
    #: The number of its words, or an estimate, if that is known without reading it.
    size: float | None = None
    #: The files behind it.
    origins: Sequence[Any] = ()
    #: The same files, if workers can read them.
    files: TextFiles | None = None
    #: Whether it is sure to give its texts again.
    rereadable = True
    #: Whether it is held as numbers, so that counting it makes no Python objects.
    numeric = True
    #: Whether the calling thread must run Python code for each of its texts, in every epoch.
    is_stream = False
    #: Whether it is a column of a table, whose NumPy scalars become plain keys.
    is_column = False
    #: If it is a copy of something that a callback may change, this makes a new copy.
    renew: Callable[[], Texts] | None = None
    #: The advice for a user whose workers wait for it.
    remedy = "keep the corpus on a faster disk"

    def __iter__(self) -> Iterator[Any]:
        """Yield the texts as Python objects, for gensim's own scan."""
        raise NotImplementedError

    def count(self, how: Counting) -> Recording:
        """Return its words with their counts, its lengths and its tags. The recording may lack the texts themselves."""
        raise NotImplementedError

    def record(self, how: Counting) -> Recording:
        """Return the same with the texts. Raise `NoRoomError` if they fit nowhere."""
        raise NotImplementedError

    def coded(self) -> Iterator[Coded]:
        """Yield the texts as numbers, a chunk at a time, and keep none of them."""
        raise NotImplementedError

    def jobs(self, how: Reading) -> Jobs:
        raise NotImplementedError

    def sample(self, count: int) -> Iterable[Any]:
        """Return the words of up to that many texts, once it has been read."""
        return ()

    def warn(self) -> None:
        """Log any mistakes that reading it has shown."""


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
    """Write where each job ends, or each batch if `joined` is -1, and return their number."""
    first = stop = count = 0
    while stop + 1 < len(word_bounds):
        further = _end_of_batch(word_bounds, tag_bounds, stop, batch, job)
        if stop == 0 or not _fit(word_bounds, tag_bounds, first, further, joined, job):
            first = stop
            count += 1
        stop = stops[count - 1] = further
    return count


def _stops(word_bounds: Array, tag_bounds: Array, limits: Limits, merge: bool) -> Array:
    if len(tag_bounds) not in (0, len(word_bounds)):
        raise ValueError("every text needs its tags")
    stops = np.empty(len(word_bounds), np.int64)
    sizes = limits.batch, limits.job, (limits.joined or limits.job) if merge else -1
    return stops[: _pack(for_reading(word_bounds, np.int64), for_reading(tag_bounds, np.int64), *sizes, stops)]


def job_stops(word_bounds: Array, tag_bounds: Array, limits: Limits, final: bool = True) -> list[int]:
    """Return after how many texts each job ends.

    Unless the texts are the `final` ones, the last job is left out, since more texts could join it.
    """
    if len(word_bounds) == 2:  # online training passes one text at a time
        return [1] if final else []
    stops: list[int] = _stops(word_bounds, tag_bounds, limits, True).tolist()
    return stops if final else stops[:-1]


def batch_starts(word_bounds: Array, tag_bounds: Array, limits: Limits) -> Array:
    """Return, for each text of one job, the first text of its batch."""
    bounds = np.concatenate([[0], _stops(word_bounds, tag_bounds, limits, False)])
    return bounds[:-1].repeat(np.diff(bounds))


def cut(
    word_bounds: Array,
    stops: list[int],
    limits: Limits,
    tag_bounds: Array = NOTHING,
    tags: Array = NOTHING,
    position: int = 0,
) -> Iterator[Job]:
    """Yield the jobs that end at `stops`, with long texts in pieces. A job's `words` is only where they begin and end.

    `tags` are rows, or -1. The first text is at that `position` in the corpus.
    """
    size = limits.job
    numbers = itertools.count()
    for first, stop in itertools.pairwise([0, *stops]):
        low = word_bounds.item(first)
        high = word_bounds.item(stop)
        own_tags = NOTHING
        tag_ends = np.zeros(stop - first, np.int64)
        if len(bounds := tag_bounds[first : stop + 1]):
            own_tags, tag_ends = _known(tags[bounds[0] : bounds[-1]], bounds[1:] - bounds[0], position + first, limits)
        for start in range(low, max(high, low + 1), size):
            # The piece trains `start` to `end`, and has its context from `begin` to `past`.
            begin = max(start - size, low)
            end = min(start + size, high)
            past = min(start + 2 * size, high)
            yield Job(
                words=np.array([begin, past], np.int64),
                word_ends=np.minimum(word_bounds[first + 1 : stop + 1], past) - begin,
                tags=own_tags,
                tag_ends=tag_ends,
                lead=start - begin,
                trail=past - end,
                number=next(numbers),
                texts_before=position + first + (start - low) / max(high - low, 1),
                words_before=start,
            )


def _known(rows: Array, ends: Array, position: int, limits: Limits) -> tuple[Array, Array]:
    """Leave the unknown tags out of a job's."""
    if len(rows) and rows.min() < 0:
        ends = bounds_of(rows >= 0)[ends]
        rows = rows[rows >= 0]
    if len(rows) > limits.most_tags:
        raise ValueError(
            f"text {position} of the corpus (counting from 0) has {len(rows)} tags, and the most is "
            f"{limits.most_tags}; repeat the text with a part of the tags each time"
        )
    return rows, ends
