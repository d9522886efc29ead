"""The caller's side of training.

    corpus ----jobs---> Ring --> worker 1..n --updates--> the model's tables
                         '<------ totals ------'

The calling thread reads the corpus and fills the ring. Whenever it has to wait, it watches the workers and
reports progress. So an exception from the corpus, a dead worker and Ctrl-C all surface on that one thread.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
import logging
import math
import os
import time
from collections.abc import Callable, Iterator, Mapping
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from ..corpus.job import Decoder, Jobs, Limits, Mapper, Reading, Texts, Vocabulary
from ..corpus.text.ranges import TextFiles
from ..kernels.interface import Job, Peers, Settings, Tally, kernel_class
from ..kernels.tables import Tables, Weights
from ..native import jit
from ..system import table_file
from ..system.arrays import Array
from ..system.threads import threaded_map
from .epoch import EpochConfig, Schedule, train_job
from .plan import Plan
from .ring import Ring
from .weights import Attribute
from .worker_group import WorkerGroup

logger = logging.getLogger("gensim_torchwild")

_REPORT_SECONDS = 0.1
#: An epoch of one job, with fewer floats than this to update, trains at once on the calling thread.
_INLINE_FLOATS = 20_000_000
#: Workers are said to have waited for the corpus if they were busy for less than the first share of an epoch, while the
#: caller was reading for more than the second.
_STARVED = 0.6
_READING = 0.7
#: A table is scanned for NaN if it has no more floats than the run has trained words, plus this many.
_ALWAYS_SCANNED = 100_000


@dataclasses.dataclass(frozen=True)
class ModelSpec:
    """A model, described without gensim."""

    settings: Settings
    places: Mapping[str, Attribute]
    #: This returns all tables but the weights. Its argument is the only rows that an epoch has, or None for any.
    tables: Callable[[Array | None], Tables]
    vocabulary: Vocabulary
    limits: Limits


class Outcome(NamedTuple):
    totals: Tally
    seconds: float
    busy: float  # the part of that time for which workers had a job


class Cluster:
    """The points at which the machines of a run meet. This base class is the run of one machine."""

    rank = 0
    size = 1
    #: Whether the machines share the jobs. If not, rank 0 trains them all.
    splits = False

    def before_reading(self, files: TextFiles | None, limits: Limits, mapper: Mapper) -> Mapper:
        """Make sure that all machines will cut the corpus alike. Return a `map` over all their cores."""
        return mapper

    def begin_epoch(self, config: EpochConfig, vocabulary: Vocabulary, decoder: Decoder) -> None:
        """Make sure that all machines start an epoch from the same model."""

    def share(self, jobs: Iterator[Job | None], ring: Ring) -> Iterator[Job | None]:
        """Yield this machine's share of the jobs. It may meet the other machines between any two."""
        return jobs

    def end_epoch(self, totals: Tally, goes_on: bool) -> Tally:
        """Return the sum of all machines' totals, and synchronise their weights.

        That can be skipped if the run `goes_on` to another epoch with no callback between.
        """
        return totals

    def wait_for_all(self) -> None:
        """Wait for every machine's last callback, so that none returns before a checkpoint is written."""

    def close(self) -> None:
        """Leave the other machines, since the run is over or has failed."""


class Trainer:
    """The epochs of one `train()` call. Nothing is acquired before the first, and `close` may be repeated."""

    def __init__(self, cluster: Cluster, plan: Plan) -> None:
        self._cluster = cluster
        self._workers = plan.workers
        self._group = WorkerGroup(plan)
        self._process = os.getpid()
        self._advised = False
        self.in_epoch = False

    @property
    def in_processes(self) -> bool:
        return self._group.in_processes

    def close(self, orderly: bool) -> None:
        if self._process == os.getpid():  # a forked child that unwinds must leave its parent's run alone
            self._group.close(orderly)

    def take_up(self, spec: ModelSpec, texts: Texts, words: float, epochs: int) -> None:
        """Prepare for that many epochs, of that many words in all, during which nothing changes the model or corpus."""
        self._spec = spec
        self._texts = texts
        self._words = words
        self._epochs = epochs
        self._jobs: Jobs | None = None

    def run_epoch(self, schedule: Schedule, seed: int, report: Callable[[Tally, int], None]) -> Outcome:
        if self._process != os.getpid() and self.in_processes:
            raise RuntimeError("a forked child cannot go on with its parent's train(); exit, or call train() anew")
        self.in_epoch = True
        outcome, weights = self._run_epoch(schedule, seed, report)
        self.in_epoch = False
        _check_finite(outcome.totals, weights, schedule)
        return outcome

    def _epoch_jobs(self) -> Jobs:
        """Return the corpus as jobs. The first epoch after `take_up` may read all of it for that."""
        spec = self._spec
        mapper: Mapper = functools.partial(threaded_map, threads=self._workers)
        mapper = self._cluster.before_reading(self._texts.files, spec.limits, mapper)
        if self._jobs is None:
            how = Reading(
                spec.vocabulary, spec.limits, self._words, self._epochs, mapper, self._workers, self._cluster.splits
            )
            self._jobs = self._texts.jobs(how)
        return self._jobs

    def _run_epoch(
        self, schedule: Schedule, seed: int, report: Callable[[Tally, int], None]
    ) -> tuple[Outcome, Weights]:
        spec = self._spec
        group = self._group
        cluster = self._cluster
        compilations = jit.compilations
        group.start_workers(spec.settings, spec.limits)
        decoder, epoch = self._epoch_jobs()

        started = perf_counter()
        only, jobs = (None, epoch()) if cluster.splits else _only_job(epoch(), decoder)
        reading_seconds = perf_counter() - started
        tables = spec.tables(only.words if only else None)._replace(weights=group.bind(spec.places))
        config = EpochConfig(spec.settings, tables, spec.limits, schedule, seed)
        cluster.begin_epoch(config, spec.vocabulary, decoder)

        started = perf_counter() - reading_seconds
        if only and not self.in_processes and _floats(config.settings, only) < _INLINE_FLOATS:
            kernel = kernel_class(config.settings.kernel)(config.settings, tables, Peers())
            totals = train_job(kernel, config, only, perf_counter())
            kernel.end()
        else:
            ring = group.start(config, decoder)
            reading_seconds += self._feed(ring, cluster.share(jobs, ring), report)
            totals = ring.totals()
        group.rest()

        seconds = perf_counter() - started
        busy = min(totals.busy_seconds / (seconds * self._workers), 1.0)
        if jit.compilations == compilations and not cluster.splits:  # a compilation or a merge looks like a slow corpus
            self._advise(seconds, busy, reading_seconds)
        self._epochs -= 1
        totals = cluster.end_epoch(totals, goes_on=self._epochs > 0 and self._texts.rereadable)
        return Outcome(totals, perf_counter() - started, busy), tables.weights

    def _feed(self, ring: Ring, jobs: Iterator[Job | None], report: Callable[[Tally, int], None]) -> float:
        """Run the epoch to its end. Return the seconds that were spent reading the corpus."""
        wait = self._group.wait
        reading = 0.0
        mark = perf_counter()
        next_report = mark + _REPORT_SECONDS

        def look_up() -> None:
            nonlocal next_report
            if perf_counter() > next_report:
                next_report = perf_counter() + _REPORT_SECONDS
                wait(0)
                report(ring.totals(), ring.waiting())

        for job in jobs:
            reading += perf_counter() - mark
            while job and not ring.offer(job):
                # Not a timed wait for the workers. On Windows that ends only on a tick of 15.6 ms, in which a large
                # team empties the ring.
                time.sleep(ring.slack())
                wait(0)
                look_up()
            look_up()
            mark = perf_counter()
        ring.close()
        while not wait(_REPORT_SECONDS):
            look_up()
        return reading

    def _advise(self, seconds: float, busy: float, reading: float) -> None:
        files = self._texts.files
        corpus_at_fault = any(files.compressed) if files else reading > _READING * seconds
        if seconds > 1 and busy < _STARVED and corpus_at_fault and not self._advised:
            self._advised = True
            logger.warning("workers waited for the corpus %i%% of the epoch; %s", 100 * (1 - busy), self._texts.remedy)


def _only_job(jobs: Iterator[Job | None], decoder: Decoder) -> tuple[Job | None, Iterator[Job | None]]:
    """Return the epoch's one job, decoded, or None if it has more. Also return all its jobs, as they were."""
    head: list[Any] = list(itertools.islice(jobs, 2))
    decoded = list(itertools.islice(decoder(head), 2)) if len(head) == 1 and head[0] else []
    return decoded[0] if len(decoded) == 1 else None, itertools.chain(head, jobs)


def _floats(settings: Settings, job: Job) -> int:
    most_tags = int(np.diff(job.tag_ends, prepend=0).max()) if len(job.tags) > 1 else 1
    return len(job.words) * settings.floats_per_word * most_tags


def _check_finite(totals: Tally, weights: Weights, schedule: Schedule) -> None:
    """Raise if weights are NaN. Kernels notice the rows that they read, and tables are scanned unless that is slow."""
    words = totals.raw_words * (schedule.epochs if schedule.epoch + 1 == schedule.epochs else 1)
    tables = [table for table in weights if 0 < table.size <= words + _ALWAYS_SCANNED]
    tables = [table for table in tables if not table_file.file_of(table)]
    extremes = (extreme for table in tables for extreme in (table.min(), table.max()))
    if not (math.isfinite(totals.score_sizes) and all(map(math.isfinite, extremes))):
        raise FloatingPointError(
            f"weights became NaN or infinite in epoch {schedule.epoch}. alpha={schedule.alpha:g} is probably too "
            "high (the default is 0.025): build the model again with a lower alpha. If you set any weights "
            "yourself, check that they are finite."
        )
