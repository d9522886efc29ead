"""One worker's part of one epoch, and its learning rates. Threads and processes run the same code."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from ..corpus.job import Decoder, Limits, batch_starts
from ..kernels.interface import Job, Kernel, Peers, Settings, Tally, kernel_class
from ..kernels.tables import Tables
from ..system.arrays import Array, bounds_of
from .ring import Ring, Shape


class Schedule(NamedTuple):
    """gensim's linear decay. Progress counts texts, or words when the number of texts is not known."""

    alpha: float
    min_alpha: float
    epoch: int
    epochs: int
    total_texts: float | None
    total_words: float | None

    def progress(self, texts_before: Any, words_before: Any) -> Any:
        if self.total_texts:
            return texts_before / self.total_texts
        return words_before / self.total_words if self.total_words else 0.0 * words_before

    def progress_in(self, job: Job, limits: Limits) -> Any:
        """Return the progress at the start of a job. If it has several batches, return that of each text's batch."""
        if limits.batch == limits.job:
            return self.progress(job.texts_before, job.words_before)
        word_bounds, tag_bounds = (np.concatenate([[0], ends]) for ends in (job.word_ends, job.tag_ends))
        firsts = batch_starts(word_bounds, tag_bounds, limits)
        return self.progress(job.texts_before + firsts, job.words_before + word_bounds[firsts])

    def at(self, progress: Any) -> Any:
        fall = (self.alpha - self.min_alpha) * (self.epoch + progress) / self.epochs
        larger: Any = np.maximum if isinstance(fall, np.ndarray) else max
        return larger(self.min_alpha, self.alpha - fall)


class EpochConfig(NamedTuple):
    """What a job's result depends on, beside the job."""

    settings: Settings
    tables: Tables
    limits: Limits
    schedule: Schedule
    seed: int


class WorkerArgs(NamedTuple):
    """Everything that a worker needs for an epoch."""

    config: EpochConfig
    decoder: Decoder
    shape: Shape
    ring: Array
    counters: Array  # see `Peers`


def _has_neighbours(job: Job) -> bool:
    """Return whether any text of a job has two known words. The first text nearly always settles that."""
    if np.count_nonzero(job.words[: job.word_ends[0]] >= 0) > 1:
        return True
    known_before = bounds_of(job.words >= 0)[job.word_ends]
    return bool((np.diff(known_before) > 1).any())


def train_job(kernel: Kernel, config: EpochConfig, job: Job, started: float) -> Tally:
    progress = config.schedule.progress_in(job, config.limits)
    alphas = np.empty(len(job.word_ends))
    alphas[:] = config.schedule.at(progress)
    tally = kernel.train(job._replace(alphas=alphas, seed=config.seed + job.number))
    has_neighbours = _has_neighbours(job)
    return tally._replace(
        texts=0 if job.trail else len(job.word_ends),  # a long text counts at its last piece
        raw_words=len(job.words) - job.lead - job.trail,
        jobs=1,
        jobs_with_words=int(has_neighbours or job.words.max(initial=-1) >= 0),
        jobs_with_neighbours=int(has_neighbours),
        jobs_with_tags=int(len(job.tags) > 0),
        busy_seconds=perf_counter() - started,
        progress=progress[-1] if isinstance(progress, np.ndarray) else progress,
    )


def work(args: WorkerArgs, worker: int, own_process: bool) -> None:
    """Take jobs from the ring and train them, until there are no more."""
    config = args.config
    schedule = config.schedule
    ring = Ring(args.ring, args.shape)
    peers = Peers(ring.stop_flag, worker, args.shape.workers, args.counters, own_process)
    kernel = kernel_class(config.settings.kernel)(config.settings, config.tables, peers)
    done = Tally()
    started = 0.0

    def taken() -> Iterator[Job]:
        nonlocal started
        while job := ring.take():
            if not args.decoder.side_by_side:
                ring.begin(worker, schedule.at(schedule.progress(job.texts_before, job.words_before)))
            started = perf_counter()
            yield job

    with contextlib.closing(args.decoder(taken())) as jobs:
        for job in jobs:
            if args.decoder.side_by_side:  # the learning rate follows what all workers have done
                so_far = ring.totals()
                job = job._replace(texts_before=so_far.texts, words_before=int(so_far.raw_words))
            done = Tally.of([done, train_job(kernel, config, job, started)])
            started = perf_counter()
            ring.record(worker, done)
            if ring.stop_flag[0]:
                break
    kernel.end()
