"""What one `train()` call holds: its workers, the weights that they train, and the memory that they meet in."""

from __future__ import annotations

import logging
import queue
import threading
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..corpus.job import Decoder, Limits
from ..kernels.interface import Settings, kernel_class
from ..kernels.tables import Weights
from ..system import machine, memory, threads
from ..system.arrays import Array, aligned
from .epoch import EpochConfig, WorkerArgs, work
from .errors import CannotStartError
from .processes import pool, torch_import
from .processes.executor import ProcessExecutor
from .ring import Ring, Shape
from .weights import Attribute, LiveTables

logger = logging.getLogger("gensim_torchwild")

_LOOK_UP_SECONDS = 0.1
#: The memory of its own that a worker process has before it trains.
_INTERPRETER_BYTES = 70 << 20
#: And what importing torch adds to the caller.
_TORCH_BYTES = 180 << 20


class ThreadExecutor:
    """Even one worker gets a thread, so that the caller stays free to read the corpus and hear Ctrl-C."""

    def __init__(self, cpus: list[set[int] | None]) -> None:
        """`cpus` says where each worker may run."""
        self._cpus = cpus
        self._threads: list[threading.Thread] = []
        # Not a SimpleQueue: before Python 3.13 its `get` waits for ever if the timeout passes as it begins.
        self._endings: queue.Queue[BaseException | None] = queue.Queue()
        self._running = 0

    def start(self, args: WorkerArgs, regions: Mapping[int, memory.Shared]) -> None:
        """Begin an epoch. `regions` holds those arrays of `args` that are shared already, by `id`."""
        self._threads = []
        for worker in range(len(self._cpus)):
            thread = threading.Thread(target=self._work, args=(args, worker), daemon=True)
            threads.start(thread)
            self._threads.append(thread)
            self._running += 1

    def _work(self, args: WorkerArgs, worker: int) -> None:
        try:
            machine.confine(0, self._cpus[worker])  # this thread only
            work(args, worker, own_process=False)
        except BaseException as error:
            self._endings.put(error)
        else:
            self._endings.put(None)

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
        """When this returns, no worker will touch the weights again. Raise the stop flag first."""
        for thread in self._threads:
            thread.join()


class Parallelism(NamedTuple):
    workers: int
    processes: bool
    reason: str
    pin: bool
    long_run: bool  # whether it repays threads to put the tables on cache lines
    table_bytes: int


def group_bytes(settings: Settings, limits: Limits, workers: int, processes: bool) -> int:
    """About the memory of the workers and their queue."""
    each = kernel_class(settings.kernel).outline(settings).private_bytes + _INTERPRETER_BYTES * processes
    return Shape(workers, limits.most_bytes).size + workers * each + _TORCH_BYTES * processes


class WorkerGroup:
    def __init__(self, parallelism: Parallelism) -> None:
        self._parallelism = parallelism
        self.in_processes = False
        self._executor: ThreadExecutor | ProcessExecutor | None = None
        self._tables = LiveTables(share=False, align=parallelism.long_run)
        self._ring: Ring | None = None
        self._memory: dict[str, tuple[Array, memory.Region | None]] = {}
        self._young = True

    def start_workers(self, settings: Settings, limits: Limits) -> None:
        """Get the kernel ready, and the workers if there are none yet."""
        kernel = kernel_class(settings.kernel)
        if self._executor is None:
            workers, processes, reason, pin, _, table_bytes = self._parallelism
            cpus = machine.placements(workers, pin)
            try:
                if processes:
                    largest = max(table_bytes, Shape(workers, limits.most_bytes).size)
                    self._start_processes(cpus, kernel.outline(settings).private_bytes, largest)
            except (CannotStartError, memory.RefusedError) as error:
                reason = "processes cannot be used"
                logger.warning("cannot use worker processes (%s); working on %i threads instead", error, workers)
                self._dismiss(orderly=True)
            self._executor = self._executor or ThreadExecutor(cpus)
            where = "worker processes" if self.in_processes else "threads in this process"
            logger.info(
                "training on the %s kernel with %i %s (%s): %s",
                settings.kernel, workers, where, reason, kernel.outline(settings).path,
            )  # fmt: skip
        kernel.prepare(settings)

    def _start_processes(self, cpus: list[set[int] | None], private_bytes: int, largest: int) -> None:
        if obstacle := pool.obstacle():
            raise CannotStartError(obstacle)
        memory.Region((largest,), np.uint8, reserved=1)  # to learn now whether the system refuses it
        needed = len(cpus) * private_bytes + max(len(cpus) - pool.idle(), 0) * _INTERPRETER_BYTES
        if needed > (free := machine.free_memory()):
            raise memory.shortage(needed, f"for {len(cpus)} workers; only {free / 1e6:,.1f} MB are free")
        torch_import.begin()
        self._executor = ProcessExecutor(cpus)
        while not torch_import.wait(_LOOK_UP_SECONDS):
            self._executor.wait(0)
        memory.trim()
        self._tables, self.in_processes = LiveTables(share=True), True

    def bind(self, places: Mapping[str, Attribute]) -> Weights:
        weights, new = self._tables.bind(places)
        self._young |= new
        return weights

    def start(self, config: EpochConfig, decoder: Decoder) -> Ring:
        """Set the workers to an epoch, and give the ring to feed them through."""
        assert self._executor
        shape = Shape(self._parallelism.workers, config.limits.most_bytes)
        slots = self._common("ring", shape.size, np.uint8)
        counters = self._common(
            "counters", kernel_class(config.settings.kernel).outline(config.settings).counters, np.int64
        )
        if self._young:  # the ages in it were those of other rows
            counters[:], self._young = 0, False
        ring = self._ring = Ring(slots, shape)
        ring.reset()
        regions = self._tables.regions() | {id(array): region for array, region in self._memory.values() if region}
        self._executor.start(WorkerArgs(config, decoder, shape, slots, counters), regions)
        return ring

    def _common(self, name: str, size: int, dtype: Any) -> Array:
        """Memory that the caller and all workers see, kept from epoch to epoch."""
        if name not in self._memory or len(self._memory[name][0]) != size:
            region = memory.Region((size,), dtype) if self.in_processes else None
            self._memory[name] = region.shared() if region else aligned(size, dtype), region
        return self._memory[name][0]

    def wait(self, seconds: float) -> bool:
        """Whether every worker finished in this time. Raises what any of them did."""
        assert self._executor
        return self._executor.wait(seconds)

    def rest(self) -> None:
        self._tables.rest()

    def _dismiss(self, orderly: bool) -> None:
        if self._executor:
            self._executor.close(orderly)
        self._executor = None

    def close(self, orderly: bool) -> None:
        """It may be interrupted, and called again."""
        if self._ring:
            self._ring.stop()
        self._dismiss(orderly)
        self._tables.settle()
        self._ring, self._memory = None, {}
