"""The caller's side of training.

    corpus --parcels--> Ring --> worker 1..n --updates--> the model's tables
                         '<------ totals ------'

The calling thread reads the corpus and fills the ring. Whenever it has to wait, it watches the workers and
reports progress. So an exception from the corpus, a dead worker and Ctrl-C all surface on that one thread.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
import logging
import os
from collections.abc import Callable, Iterator, Mapping
from time import perf_counter
from typing import NamedTuple

import numpy as np

from ..corpus.jobs import Limits
from ..corpus.parcels import IDS, NOTHING, Parcel
from ..corpus.sources import ReadOptions, Source
from ..corpus.text.decoding import Lookups
from ..corpus.vocabulary import Vocabulary
from ..kernels.interface import Peers, Settings, kernel_class
from ..kernels.tables import Tables, Weights
from ..native import jit
from ..system import table_file
from ..system.arrays import Array
from ..system.threads import threaded_map
from .distributed.base import Cluster
from .epoch import EpochConfig, train_job
from .ring import Ring, pauses
from .schedule import Schedule
from .totals import Totals
from .weights import Place
from .worker_group import Parallelism, WorkerGroup

logger = logging.getLogger("gensim_torchwild")

_REPORT_SECONDS = 0.1
#: Merges between machines are timed by the feeding, so there the caller naps for no longer than this.
_EVEN_PAUSE = 0.004
#: An epoch of one job, with fewer floats than this to update, trains at once on the calling thread.
_INLINE_FLOATS = 20_000_000
#: Workers that were busy for less of an epoch, with the caller reading for more of it, waited for the corpus.
_STARVED, _READING = 0.6, 0.7
#: Tables are scanned for NaN when they have no more floats than this for each word of the epoch, or in all.
_SCANNED_A_WORD, _ALWAYS_SCANNED = 1, 100_000


@dataclasses.dataclass(frozen=True)
class ModelSpec:
    """A model, described without gensim."""

    settings: Settings
    places: Mapping[str, Place]
    #: Gives all tables but the weights.
    tables: Callable[[], Tables]
    counts: Array
    vocabulary: Vocabulary
    limits: Limits


class Outcome(NamedTuple):
    totals: Totals
    seconds: float
    busy: float  # the part of that time for which workers had a job


class Trainer:
    """The epochs of one `train()` call. Nothing is acquired before the first, and `close` may be repeated."""

    def __init__(self, source: Source, cluster: Cluster, parallelism: Parallelism) -> None:
        self._source, self._cluster, self._workers = source, cluster, parallelism.workers
        self._group = WorkerGroup(parallelism)
        self._process = os.getpid()
        self._advised = False
        self.in_epoch = False

    @property
    def in_processes(self) -> bool:
        return self._group.in_processes

    def close(self, orderly: bool) -> None:
        if self._process == os.getpid():  # a forked child that unwinds must leave its parent's run alone
            self._group.close(orderly)

    def run_epoch(
        self, spec: ModelSpec, schedule: Schedule, seed: int, report: Callable[[Totals, int], None]
    ) -> Outcome:
        if self._process != os.getpid() and self.in_processes:
            raise RuntimeError("a forked child cannot go on with its parent's train(); exit, or call train() anew")
        self.in_epoch = True
        outcome, weights = self._run_epoch(spec, schedule, seed, report)
        self.in_epoch = False
        _check_finite(outcome.totals, weights, schedule)
        return outcome

    def _run_epoch(
        self, spec: ModelSpec, schedule: Schedule, seed: int, report: Callable[[Totals, int], None]
    ) -> tuple[Outcome, Weights]:
        group, cluster, compilations = self._group, self._cluster, jit.compilations
        group.start_workers(spec.settings, spec.limits)
        mapper = cluster.across_ranks(functools.partial(threaded_map, threads=self._workers))
        cluster.before_reading(self._source.files, spec.limits)
        reading = ReadOptions(spec.vocabulary, spec.limits, mapper, by_workers=self.in_processes)
        lookups, parcels = self._source.epoch(reading)
        started = perf_counter()
        only, parcels = _only_job(parcels, lookups) if not cluster.splits else (None, parcels)
        reading_seconds = perf_counter() - started
        tables = spec.tables()._replace(weights=group.borrow(spec.places))
        config = EpochConfig(spec.settings, tables, spec.limits, schedule, seed)
        seen = group.counters(len(tables.keep)) if cluster.splits else NOTHING
        cluster.begin_epoch(config, spec.vocabulary, spec.counts, seen)
        started = perf_counter() - reading_seconds
        if only and not self.in_processes and _floats(config.settings, only) < _INLINE_FLOATS:
            kernel = kernel_class(config.settings.kernel)(config.settings, tables, Peers())
            totals = train_job(kernel, config, only, perf_counter())
        else:
            ring = group.start(config, lookups, seen)
            reading_seconds += self._feed(ring, lookups, parcels, report)
            totals = ring.totals()
        group.rest()
        seconds = perf_counter() - started
        busy = min(totals.busy_seconds / (seconds * self._workers), 1.0)
        if jit.compilations == compilations:  # a compilation looks like a slow corpus
            self._advise(seconds, busy, reading_seconds)
        return Outcome(cluster.end_epoch(totals), perf_counter() - started, busy), tables.weights

    def _feed(
        self, ring: Ring, lookups: Lookups, parcels: Iterator[Parcel | None], report: Callable[[Totals, int], None]
    ) -> float:
        """Run the epoch to its end. Gives the seconds spent reading the corpus."""
        cluster, wait = self._cluster, self._group.wait
        reading, next_report = 0.0, perf_counter() + _REPORT_SECONDS

        def look_up() -> None:
            nonlocal next_report
            if perf_counter() > next_report:
                next_report = perf_counter() + _REPORT_SECONDS
                wait(0)
                report(ring.totals(), ring.waiting())

        while True:
            mark = perf_counter()
            parcel = next(parcels, False)
            reading += perf_counter() - mark
            if parcel is False:
                break
            if isinstance(parcel, Parcel):
                waits = pauses(_EVEN_PAUSE)
                while cluster.owns(parcel) and not (cluster.may_queue(ring) and ring.offer(parcel)):
                    wait(ring.slack() if not cluster.splits else next(waits))
                    look_up()
                cluster.after(parcel, lookups)
            look_up()
        ring.close()
        while not wait(_REPORT_SECONDS):
            look_up()
        return reading

    def _advise(self, seconds: float, busy: float, reading: float) -> None:
        files = self._source.files
        corpus_at_fault = any(files.compressed) if files else reading > _READING * seconds
        if seconds > 1 and busy < _STARVED and corpus_at_fault and not self._advised:
            self._advised = True
            logger.warning(
                "workers waited for the corpus %.0f%% of the epoch; %s", 100 * (1 - busy), self._source.remedy
            )


def _only_job(parcels: Iterator[Parcel | None], lookups: Lookups) -> tuple[Parcel | None, Iterator[Parcel | None]]:
    """The epoch's one job as ids, if it has no other; and all its parcels, as they were."""
    head = list(itertools.islice(parcels, 2))
    only = head[0] if len(head) == 1 and not lookups.files else None
    return only and only.holding(IDS, lookups.ids(only.kind, only.data).copy()), itertools.chain(head, parcels)


def _floats(settings: Settings, job: Parcel) -> int:
    most_tags = int(np.diff(job.tag_ends, prepend=0).max()) if len(job.tags) > 1 else 1
    return len(job.data) * settings.floats_per_word * most_tags


def _check_finite(totals: Totals, weights: Weights, schedule: Schedule) -> None:
    """Kernels notice the rows that they read. Tables in memory are scanned too, unless that is slow."""
    words = totals.raw_words * (schedule.epochs if schedule.epoch + 1 == schedule.epochs else 1)
    tables = [table for table in weights if 0 < table.size <= _SCANNED_A_WORD * words + _ALWAYS_SCANNED]
    tables = [table for table in tables if not table_file.file_of(table)]
    if not np.isfinite(totals.score_sizes) or not all(
        np.isfinite(table.min()) and np.isfinite(table.max()) for table in tables
    ):
        raise FloatingPointError(
            f"weights became NaN or infinite in epoch {schedule.epoch}. alpha={schedule.alpha:g} is probably too "
            "high (the default is 0.025): build the model again with a lower alpha. If you set any weights "
            "yourself, check that they are finite."
        )
