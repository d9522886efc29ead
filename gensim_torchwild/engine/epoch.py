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
from ..system.arrays import Array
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
        """At the start of a job; or, if it holds several batches, for each text at the start of its batch."""
        if limits.batch == limits.job:
            return self.progress(job.texts_before, job.words_before)
        word_bounds, tag_bounds = (np.concatenate([[0], ends]) for ends in (job.word_ends, job.tag_ends))
        firsts = batch_starts(word_bounds, tag_bounds, limits)
        return self.progress(job.texts_before + firsts, job.words_before + word_bounds[firsts])

    def at(self, progress: Any) -> Any:
        fall = (self.alpha - self.min_alpha) * (self.epoch + progress) / self.epochs
        return np.maximum(self.min_alpha, self.alpha - fall)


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


def train_job(kernel: Kernel, config: EpochConfig, job: Job, started: float) -> Tally:
    progress = config.schedule.progress_in(job, config.limits)
    alphas = np.empty(len(job.word_ends))
    alphas[:] = config.schedule.at(progress)
    tally = kernel.train(job._replace(alphas=alphas, seed=config.seed + job.number))
    texts, words = 0 if job.trail else len(job.word_ends), len(job.words) - job.lead - job.trail
    furthest = progress[-1] if isinstance(progress, np.ndarray) else progress
    busy = perf_counter() - started
    return tally._replace(texts=texts, raw_words=words, jobs=1, busy_seconds=busy, progress=furthest)


def work(args: WorkerArgs, worker: int, own_process: bool) -> None:
    """Take jobs until there are no more."""
    ring, config, done, started = Ring(args.ring, args.shape), args.config, Tally(), 0.0
    peers = Peers(ring.stop_flag, worker, args.shape.workers, args.counters, own_process)
    kernel = kernel_class(config.settings.kernel)(config.settings, config.tables, peers)

    def taken() -> Iterator[Job]:
        nonlocal started
        while job := ring.take():
            ring.begin(worker, config.schedule.at(config.schedule.progress(job.texts_before, job.words_before)))
            started = perf_counter()
            yield job

    with contextlib.closing(args.decoder(taken())) as jobs:
        for job in jobs:
            done, started = Tally.of([done, train_job(kernel, config, job, started)]), perf_counter()
            ring.record(worker, done)
            if ring.stop_flag[0]:
                break
    kernel.end()
