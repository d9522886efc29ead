"""The workers of one `train()` call: processes, or threads in the caller. Both answer to `Crew`."""

from __future__ import annotations

import collections
import contextlib
import logging
import os
import queue
import selectors
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent import futures
from typing import Any, Protocol

from ..kernels.interface import Array
from . import epoch, machine, pool
from .errors import CannotStartError, WorkerError
from .memory import Region

logger = logging.getLogger("gensim_torchwild")

_START_SECONDS = 120
_STOP_SECONDS = 0.3


class Crew(Protocol):
    size: int

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """Run a function of this package on the workers, and give the results in order."""

    def start(self, order: epoch.Order, arrays: Mapping[str, Array], regions: Mapping[int, Region]) -> None:
        """Begin an epoch. `regions` holds those arrays that are shared already, by `id`."""

    def wait(self, seconds: float) -> bool:
        """Whether every worker finished in this time. Raises what any of them did."""

    def close(self, orderly: bool) -> None:
        """When this returns, no worker will touch the weights again. Raise the stop flag first."""


def _cpus(size: int, pin: bool) -> list[set[int] | None]:
    """Where each worker may run."""
    mask = machine.affinity()
    if not pin:
        return [mask] * size
    if not mask:
        logger.warning("pin_workers has no effect: this system does not let a process choose its CPUs")
        return [None] * size
    cpus = machine.cpus_by_core(mask)
    return [{cpus[worker % len(cpus)]} for worker in range(size)]


class ThreadCrew:
    """Even one worker gets a thread, so that the caller stays free to read the corpus and hear Ctrl-C."""

    def __init__(self, size: int, pin: bool) -> None:
        self.size = size
        self._cpus = _cpus(size, True) if pin else None
        self._threads: list[threading.Thread] = []
        self._endings: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()
        self._running = 0

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        return threaded_map(function, items, self.size)

    def start(self, order: epoch.Order, arrays: Mapping[str, Array], regions: Mapping[int, Region]) -> None:
        self._threads = []
        for worker in range(self.size):
            thread = threading.Thread(target=self._work, args=(order, arrays, worker), daemon=True)
            thread.start()
            self._threads.append(thread)
            self._running += 1

    def _work(self, order: epoch.Order, arrays: Mapping[str, Array], worker: int) -> None:
        try:
            if self._cpus and (cpus := self._cpus[worker]):
                os.sched_setaffinity(0, cpus)  # this thread only
            epoch.work(order, arrays, worker)
        except BaseException as error:
            self._endings.put(error)
        else:
            self._endings.put(None)

    def wait(self, seconds: float) -> bool:
        # Not join(): before Python 3.13, Ctrl-C inside it can mark a running thread as finished.
        try:
            error = self._endings.get(timeout=seconds if self._running else 0)
        except queue.Empty:
            return not self._running
        self._running -= 1
        if error:
            raise error
        return not self._running

    def close(self, orderly: bool) -> None:
        for thread in self._threads:
            thread.join()


def threaded_map(function: Callable[[Any], Any], items: Iterable[Any], threads: int) -> Iterator[Any]:
    """`map` on threads, reading only a little ahead."""
    executor = futures.ThreadPoolExecutor(threads)
    pending: collections.deque[futures.Future[Any]] = collections.deque()
    try:
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


class ProcessCrew:
    def __init__(self, size: int, pin: bool) -> None:
        self.size = size
        self._workers: list[pool.Worker] = []
        self._busy: set[pool.Worker] = set()
        self._copies: dict[int, tuple[Array, Region]] = {}
        try:
            for _ in range(size):
                self._workers.append(pool.take())
            for place, cpus in enumerate(_cpus(size, pin)):
                worker = self._lease(place)
                if cpus:
                    with contextlib.suppress(OSError):
                        os.sched_setaffinity(worker.process.pid, cpus)
        except BaseException:
            self.close(orderly=False)
            raise

    def _lease(self, place: int) -> pool.Worker:
        while True:
            worker = self._workers[place]
            try:
                worker.send("lease", pool.import_path(), pool.working_folder())
                if not _readable([worker], _START_SECONDS):
                    raise CannotStartError(f"a worker did not answer in {_START_SECONDS} seconds")
                worker.receive()
            except WorkerError as error:
                if not worker.new:  # it left while idle, which harms nobody
                    self._workers[place] = pool.take()
                elif worker.process.returncode >= 0:
                    raise CannotStartError(f"a new worker exited with status {worker.process.returncode}") from error
                else:
                    raise
            else:
                worker.new = False
                return worker

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        numbered = enumerate(items)
        doing: dict[pool.Worker, int] = {}
        done: dict[int, Any] = {}
        wanted = 0
        while True:
            for worker in self._workers:
                if worker not in doing and len(done) < 4 * self.size and (task := next(numbered, None)):
                    doing[worker] = task[0]
                    worker.send("call", function, task[1])
            if wanted in done:
                yield done.pop(wanted)
                wanted += 1
            elif not doing:
                return
            else:
                for worker in _readable(self._workers, None):
                    result = worker.receive()
                    done[doing.pop(worker)] = result

    def start(self, order: epoch.Order, arrays: Mapping[str, Array], regions: Mapping[int, Region]) -> None:
        import cloudpickle

        self._copies = {
            id(array): self._copies.get(id(array)) or (array, Region.holding(array))
            for array in arrays.values()
            if id(array) not in regions
        }
        shared = {name: regions.get(id(array)) or self._copies[id(array)][1] for name, array in arrays.items()}
        layouts = {name: region.layout for name, region in shared.items()}
        pickled = cloudpickle.dumps(order)
        for number, worker in enumerate(self._workers):
            self._busy.add(worker)
            worker.send("train", pickled, layouts, number, descriptors=[r.descriptor for r in shared.values()])

    def wait(self, seconds: float) -> bool:
        for worker in _readable(self._workers, seconds if self._busy else 0):
            self._busy.discard(worker)
            worker.receive()
        return not self._busy

    def close(self, orderly: bool) -> None:
        workers, self._workers = self._workers, []
        for _, region in self._copies.values():
            region.close()
        self._copies = {}
        if orderly:
            with contextlib.suppress(WorkerError):
                for worker in workers:
                    worker.send("release")
                for worker in workers:
                    worker.receive()
                pool.put_back(workers)
                return
        # An interrupt may have cut a message in two, so these workers are not used again. They get a
        # moment to hand in the updates that they hold.
        deadline = time.monotonic() + _STOP_SECONDS
        for worker in workers:
            if worker in self._busy and worker.process.returncode is None:
                _readable([worker], max(deadline - time.monotonic(), 0))
            worker.kill()


def _readable(workers: list[pool.Worker], seconds: float | None) -> list[pool.Worker]:
    """The workers that have replied or died."""
    with selectors.PollSelector() as selector:
        for worker in workers:
            selector.register(worker.end, selectors.EVENT_READ, worker)
        return [key.data for key, _ in selector.select(seconds)]


def hire(size: int, processes: bool, pin: bool) -> Crew:
    if processes:
        try:
            return ProcessCrew(size, pin)
        except CannotStartError as reason:
            logger.warning("cannot start worker processes (%s); working on %i threads in this process", reason, size)
    return ThreadCrew(size, pin)
