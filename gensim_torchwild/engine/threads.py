"""The workers of one `train()` call: threads in the caller, or processes. Both answer to `Executor`."""

from __future__ import annotations

import queue
import threading
from collections.abc import Mapping
from typing import Protocol

from ..system import cores
from ..system.memory import Shared
from . import epoch


class Executor(Protocol):
    def start(self, order: epoch.Order, regions: Mapping[int, Shared]) -> None:
        """Begin an epoch. `regions` holds those arrays of the order that are shared already, by `id`."""

    def wait(self, seconds: float) -> bool:
        """Whether every worker finished in this time. Raises what any of them did."""

    def close(self, orderly: bool) -> None:
        """When this returns, no worker will touch the weights again. Raise the stop flag first."""


class ThreadExecutor:
    """Even one worker gets a thread, so that the caller stays free to read the corpus and hear Ctrl-C."""

    def __init__(self, cpus: list[set[int] | None]) -> None:
        """`cpus` says where each worker may run."""
        self._cpus = cpus
        self._threads: list[threading.Thread] = []
        # Not a SimpleQueue: before Python 3.13 its `get` waits for ever if the timeout passes as it begins.
        self._endings: queue.Queue[BaseException | None] = queue.Queue()
        self._running = 0

    def start(self, order: epoch.Order, regions: Mapping[int, Shared]) -> None:
        self._threads = []
        for worker in range(len(self._cpus)):
            thread = threading.Thread(target=self._work, args=(order, worker), daemon=True)
            thread.start()
            self._threads.append(thread)
            self._running += 1

    def _work(self, order: epoch.Order, worker: int) -> None:
        try:
            cores.confine(0, self._cpus[worker])  # this thread only
            epoch.work(order, worker, own_process=False)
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
        for thread in self._threads:
            thread.join()
