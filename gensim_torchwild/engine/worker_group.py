"""What one `train()` call holds: its workers, the weights that they train, and the memory that they meet in."""

from __future__ import annotations

import functools
import importlib
import logging
import queue
import sys
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..corpus.job import Decoder, Limits
from ..kernels.interface import Settings, kernel_class
from ..kernels.tables import Weights
from ..system import machine, memory, threads
from ..system.arrays import Array, aligned
from .epoch import EpochConfig, WorkerArgs, work
from .errors import CannotStartError
from .plan import Placement, Plan, bytes_to_start
from .processes.executor import ProcessExecutor
from .ring import Ring, Shape
from .weights import Attribute, LiveTables

logger = logging.getLogger("gensim_torchwild")


class ThreadExecutor:
    """Workers that are threads. Even one gets a thread, so that the caller can read the corpus and hear Ctrl-C."""

    def __init__(self, workers: int, pin: bool) -> None:
        self._workers = workers
        self._pin = pin
        self._threads: list[threading.Thread] = []
        self._running = 0

    @functools.cached_property
    def _endings(self) -> queue.Queue[BaseException | None]:
        """It is no SimpleQueue: before Python 3.13, that waits for ever if the timeout passes as `get` begins."""
        return queue.Queue()

    def start(self, args: WorkerArgs, regions: Mapping[int, memory.Shared]) -> None:
        """Begin an epoch. `regions` holds those arrays of `args` that are shared already, by `id`."""
        self._threads = []
        for worker, cpus in enumerate(machine.placements(self._workers, self._pin)):
            thread = threading.Thread(target=self._work, args=(args, worker, cpus, self._endings), daemon=True)
            threads.start(thread)
            self._threads.append(thread)
            self._running += 1

    def _work(self, args: WorkerArgs, worker: int, cpus: set[int] | None, endings: queue.Queue[Any]) -> None:
        try:
            machine.confine(0, cpus)  # this confines only the calling thread
            work(args, worker, own_process=False)
        except BaseException as error:
            endings.put(error)
        else:
            endings.put(None)

    def wait(self, seconds: float) -> bool:
        try:
            error = self._endings.get(timeout=seconds if self._running else 0)
        except queue.Empty:
            return not self._running
        self._running -= 1
        if error:
            raise error
        return not self._running

    def close(self, orderly: bool) -> None:
        """Wait until no worker will touch the weights again. The ring's stop flag must have been raised."""
        for thread in self._threads:
            thread.join()


def _import_torch() -> None:
    """Import torch whole, or not at all: after a Ctrl-C in the middle, it could never be imported again."""
    failures: list[Exception] = []

    def load() -> None:
        try:
            importlib.import_module("torch")
        except Exception as error:
            failures.append(error)

    if sys.modules.get("torch") is None:
        threads.uninterrupted(load)
        if failures:
            raise CannotStartError(f"torch, which holds the shared weights, cannot be imported: {failures[0]}")


def warn_of_threads(cause: object, workers: int) -> None:
    logger.warning("cannot use worker processes (%s); working on %i threads instead", cause, workers)


class WorkerGroup:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.in_processes = False
        self._executor: ThreadExecutor | ProcessExecutor | None = None
        self._tables = LiveTables(share=False, align=plan.placement is Placement.ALIGNED)
        self._ring: Ring | None = None
        self._memory: dict[str, tuple[Array, memory.Region | None]] = {}
        self._tables_are_new = True

    def start_workers(self, settings: Settings, limits: Limits) -> None:
        """Get the kernel ready, and the workers if there are none yet."""
        kernel = kernel_class(settings.kernel)
        if self._executor is None:
            plan = self._plan
            reason = plan.reason
            if plan.processes:
                try:
                    self._start_processes(settings, limits)
                except (CannotStartError, memory.RefusedError) as error:
                    reason = "processes cannot be used"
                    warn_of_threads(error, plan.workers)
                    self._dismiss(orderly=True)
            self._executor = self._executor or ThreadExecutor(plan.workers, plan.pin_workers)
            if logger.isEnabledFor(logging.INFO):
                where = "worker processes" if self.in_processes else "threads in this process"
                logger.info(
                    "training on the %s kernel with %i %s (%s): %s",
                    settings.kernel,
                    plan.workers,
                    where,
                    reason,
                    kernel.outline(settings).path,
                )
        kernel.prepare(settings)

    def _start_processes(self, settings: Settings, limits: Limits) -> None:
        plan = self._plan
        largest = max(plan.table_bytes, Shape(plan.workers, limits.most_bytes).size)
        memory.Region((largest,), np.uint8, reserved=1)  # to learn now whether the system refuses that size
        needed = bytes_to_start(settings, limits, plan.workers)
        if needed > (free := machine.free_memory()):
            raise memory.shortage(needed, f"for {plan.workers} workers; only {free / 1e6:,.1f} MB are free")
        self._executor = ProcessExecutor(machine.placements(plan.workers, plan.pin_workers), meanwhile=_import_torch)
        memory.trim()
        self._tables = LiveTables(share=True)
        self.in_processes = True

    def bind(self, places: Mapping[str, Attribute]) -> Weights:
        weights, new = self._tables.bind(places)
        self._tables_are_new |= new
        return weights

    def start(self, config: EpochConfig, decoder: Decoder) -> Ring:
        """Set the workers to an epoch, and return the ring to feed them through."""
        assert self._executor
        shape = Shape(self._plan.workers, config.limits.most_bytes)
        slots = self._common("ring", shape.size, np.uint8)
        counters = self._common(
            "counters", kernel_class(config.settings.kernel).outline(config.settings).counters, np.int64
        )
        if self._tables_are_new:  # the tables were replaced, so reset the rows' update counts
            counters[:] = 0
            self._tables_are_new = False
        ring = self._ring = Ring(slots, shape)
        ring.reset()
        regions = self._tables.regions() | {id(array): region for array, region in self._memory.values() if region}
        self._executor.start(WorkerArgs(config, decoder, shape, slots, counters), regions)
        return ring

    def _common(self, name: str, size: int, dtype: Any) -> Array:
        """Return memory that the caller and all workers see. It is kept from epoch to epoch."""
        if name not in self._memory or len(self._memory[name][0]) != size:
            region = memory.Region((size,), dtype) if self.in_processes else None
            self._memory[name] = region.shared() if region else aligned(size, dtype), region
        return self._memory[name][0]

    def wait(self, seconds: float) -> bool:
        """Return whether every worker has finished within that time. Raise what any of them raised."""
        assert self._executor
        return self._executor.wait(seconds)

    def rest(self) -> None:
        self._tables.rest()

    def _dismiss(self, orderly: bool) -> None:
        if self._executor:
            self._executor.close(orderly)
        self._executor = None

    def close(self, orderly: bool) -> None:
        """Stop the workers, and give the model its own arrays back. If this is interrupted, it can be called again."""
        if self._ring:
            self._ring.stop()
        self._dismiss(orderly)
        self._tables.settle()
        self._ring = None
        self._memory = {}
