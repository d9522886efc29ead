"""One worker's part of one epoch. Threads and processes run the same code."""

from __future__ import annotations

import contextlib
from time import perf_counter
from typing import NamedTuple

import numpy as np

from ..corpus.jobs import Limits
from ..corpus.parcels import Parcel
from ..corpus.text.decoding import Decoder, Lookups
from ..kernels.interface import Job, Kernel, Peers, Settings, kernel_class
from ..kernels.tables import Tables
from ..system.arrays import Array
from .ring import Ring, Shape
from .schedule import Schedule
from .totals import Totals
from .usage import Usage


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
    lookups: Lookups
    shape: Shape
    ring: Array
    ledger: Array
    #: For `Usage`.
    seen: Array


def train_job(kernel: Kernel, config: EpochConfig, ids: Parcel, started: float) -> Totals:
    progress = config.schedule.progress_in(ids, config.limits)
    alphas = np.empty(len(ids.word_ends))
    alphas[:] = config.schedule.at(progress)
    job = Job(ids.data, ids.word_ends, ids.tags, ids.tag_ends, ids.lead, ids.trail, alphas, config.seed + ids.number)
    tally = kernel.train(job)
    texts, words = 0 if ids.trail else len(ids.word_ends), len(ids.data) - ids.lead - ids.trail
    furthest = progress[-1] if isinstance(progress, np.ndarray) else progress
    return Totals(*tally, texts, words, 1, perf_counter() - started, furthest)


def work(args: WorkerArgs, worker: int, own_process: bool) -> None:
    """Take jobs until there are no more."""
    ring, config, done = Ring(args.ring, args.shape), args.config, Totals()
    peers = Peers(ring.stop_flag, worker, args.shape.workers, args.ledger, own_process)
    kernel = kernel_class(config.settings.kernel)(config.settings, config.tables, peers)
    usage = Usage(args.seen)
    with contextlib.closing(Decoder(args.lookups)) as decoder:
        while parcel := ring.take():
            started = perf_counter()
            for ids in decoder.jobs(parcel):
                done, started = Totals.of([done, train_job(kernel, config, ids, started)]), perf_counter()
                usage.add(ids.data)
                ring.record(worker, done)
                if ring.stop_flag[0]:
                    break
        kernel.end()
