"""The caller's side of training.

    corpus --parcels--> Ring --> worker 1..n --updates--> Weights
                         '<------ totals ------'

The calling thread reads the corpus and fills the ring. Whenever it has to wait, it watches the workers and
reports progress. So an exception from the corpus, a dead worker and Ctrl-C all surface on that one thread.
"""

from __future__ import annotations

import contextlib
import dataclasses
import importlib
import logging
import sys
import threading
from collections.abc import Callable, Mapping
from time import perf_counter
from types import TracebackType
from typing import NamedTuple

import numpy as np

from ..corpus.iterables import Vocabulary
from ..corpus.jobs import ELSEWHERE, Limits, Parcel
from ..corpus.sources import Source
from ..kernels.interface import WEIGHTS, Array, Settings, kernel_class
from ..kernels.tables import aligned
from .cluster import Cluster
from .crews import ProcessCrew, hire
from .epoch import Order, Schedule
from .errors import uninterrupted
from .memory import Region
from .ring import Ring, Shape, Totals, pauses
from .weights import Place, Weights

logger = logging.getLogger("gensim_torchwild")

_REPORT_SECONDS = 0.1
_BURST = 6


@dataclasses.dataclass(frozen=True)
class Work:
    """A model, described without gensim."""

    settings: Settings
    places: Mapping[str, Place]
    tables: Mapping[str, Array]
    vocabulary: Vocabulary
    limits: Limits


class Outcome(NamedTuple):
    totals: Totals
    seconds: float
    busy: float  # the share of that time that workers had a job
    last_alpha: float


class Trainer:
    """The workers and the borrowed weights of one `train()` call."""

    def __init__(self, source: Source, cluster: Cluster, workers: int, processes: bool, pin: bool, peers: int) -> None:
        self._source, self._cluster = source, cluster
        self._torch_loaded = _load_torch() if processes else None
        self._crew = hire(workers, processes, pin)
        self.in_processes = isinstance(self._crew, ProcessCrew)
        self._weights = Weights(share=self.in_processes)
        self._peers = peers
        self._ring: Ring | None = None
        self._ring_memory: tuple[Shape, Array, Region | None] | None = None
        self._advised = False

    def __enter__(self) -> Trainer:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        with uninterrupted():
            try:
                if self._ring:
                    self._ring.stop()
                self._crew.close(orderly=error is None)
            finally:
                self._weights.settle()
                self._source.close()
                if self._ring_memory and (region := self._ring_memory[2]):
                    region.close()

    def run_epoch(self, work: Work, schedule: Schedule, seed: int, report: Callable[[Totals, int], None]) -> Outcome:
        while self._torch_loaded and not self._torch_loaded.wait(_REPORT_SECONDS):
            self._crew.wait(0)
        settings = dataclasses.replace(work.settings, peers=self._peers, dedicated=self.in_processes)
        kernel_class(settings.kernel).prepare(settings)
        arrays = {name: np.zeros((0, settings.hidden), np.float32) for name in WEIGHTS}
        arrays["docs"] = np.zeros((0, settings.size), np.float32)
        arrays |= self._weights.borrow(work.places)
        arrays |= work.tables
        self._cluster.begin_epoch(
            work.settings, arrays, work.vocabulary, schedule, seed, self._source.files, work.limits.batch
        )
        arrays |= self._source.prepare(work.vocabulary, work.limits, self._cluster.spread(self._crew.map))

        shape = Shape(self._crew.size, work.limits.parcel_bytes)
        arrays["ring"], region = self._memory_for(shape)
        ring = self._ring = Ring(arrays["ring"], shape)
        ring.reset()
        regions = self._weights.regions() | ({id(arrays["ring"]): region} if region else {})
        started = perf_counter()
        order = Order(settings, schedule, seed, shape, self._source.files, work.vocabulary.tag_rows, self._burst())
        self._crew.start(order, arrays, regions)
        last, reading = self._feed(ring, report)
        totals = ring.totals()
        seconds = perf_counter() - started
        busy = min(totals.busy_seconds / (seconds * self._crew.size), 1.0)
        self._advise(seconds, busy, reading)
        totals = self._cluster.end_epoch(totals)
        _check_finite(totals, arrays, schedule)
        return Outcome(totals, perf_counter() - started, busy, schedule.at(last))

    def _burst(self) -> int:
        """One where a parcel is a whole file, or where jobs held back would escape a merge between machines."""
        files = self._source.files
        return 1 if self._cluster.share.size > 1 or (files and any(files.compressed)) else _BURST

    def _memory_for(self, shape: Shape) -> tuple[Array, Region | None]:
        if not self._ring_memory or self._ring_memory[0] != shape:
            region = Region((shape.size,), np.uint8) if self.in_processes else None
            if region:
                region.reserve(shape.size)
            self._ring_memory = shape, region.array if region else aligned(shape.size, np.uint8), region
        return self._ring_memory[1:]

    def _feed(self, ring: Ring, report: Callable[[Totals, int], None]) -> tuple[Parcel, float]:
        """Run the epoch to its end. Gives its last parcel, and the seconds spent reading the corpus."""
        last, reading = Parcel(ELSEWHERE, 0, 0, 0), 0.0
        mark = perf_counter()
        next_report = mark + _REPORT_SECONDS
        alone = self._cluster.share.size == 1  # merges are timed by the feeding, so it has to be even

        def look_up() -> None:
            nonlocal next_report
            if perf_counter() > next_report:
                next_report = perf_counter() + _REPORT_SECONDS
                self._crew.wait(0)
                report(ring.totals(), ring.waiting())

        for parcel in self._source.parcels(self._cluster.share):
            reading += perf_counter() - mark
            if parcel is not None:
                last = parcel
                waits = pauses(0.004)
                while parcel.kind != ELSEWHERE and not (self._cluster.may_queue(ring) and ring.offer(parcel)):
                    self._crew.wait(ring.slack() if alone else next(waits))
                    look_up()
                self._cluster.after(parcel)
            look_up()
            mark = perf_counter()
        ring.close()
        while not self._crew.wait(_REPORT_SECONDS):
            look_up()
        return last, reading

    def _advise(self, seconds: float, busy: float, reading: float) -> None:
        files = self._source.files
        corpus_at_fault = any(files.compressed) if files else reading > 0.7 * seconds
        if seconds > 1 and busy < 0.6 and corpus_at_fault and not self._advised:
            self._advised = True
            logger.warning(
                "workers waited for the corpus %.0f%% of the epoch; %s", 100 * (1 - busy), self._source.remedy
            )


def _load_torch() -> threading.Event:
    """The import takes seconds. On a thread it overlaps the workers' start, and the caller can still notice
    a dead worker or Ctrl-C, which would otherwise leave torch half imported."""
    loaded = threading.Event()

    def load() -> None:
        with contextlib.suppress(Exception):  # the import that needs torch will report it
            importlib.import_module("torch")
        loaded.set()

    if "torch" in sys.modules:
        load()
    else:
        threading.Thread(target=load).start()
    return loaded


def _check_finite(totals: Totals, arrays: Mapping[str, Array], schedule: Schedule) -> None:
    """Kernels notice the rows that they read. Tables are scanned too, unless that would outweigh the epoch."""
    tables = [arrays[name] for name in WEIGHTS if 0 < len(arrays[name]) <= 10 * totals.raw_words + 10_000]
    if totals.diverged or not all(np.isfinite(table.min()) and np.isfinite(table.max()) for table in tables):
        raise FloatingPointError(
            f"weights became NaN or infinite in epoch {schedule.epoch}. alpha={schedule.alpha:g} is probably too "
            "high (the default is 0.025): build the model again with a lower alpha. If you set any weights "
            "yourself, check that they are finite."
        )
