"""The workers of one `train()` call, as threads in the caller."""

from __future__ import annotations

import queue
import threading
from collections.abc import Mapping

from ..system import machine
from ..system.memory import Shared
from . import epoch


class ThreadExecutor:
    """Even one worker gets a thread, so that the caller stays free to read the corpus and hear Ctrl-C."""

    def __init__(self, cpus: list[set[int] | None]) -> None:
        """`cpus` says where each worker may run."""
        self._cpus = cpus
        self._threads: list[threading.Thread] = []
        # Not a SimpleQueue: before Python 3.13 its `get` waits for ever if the timeout passes as it begins.
        self._endings: queue.Queue[BaseException | None] = queue.Queue()
        self._running = 0

    def start(self, args: epoch.WorkerArgs, regions: Mapping[int, Shared]) -> None:
        self._threads = []
        for worker in range(len(self._cpus)):
            thread = threading.Thread(target=self._work, args=(args, worker), daemon=True)
            thread.start()
            self._threads.append(thread)
            self._running += 1

    def _work(self, args: epoch.WorkerArgs, worker: int) -> None:
        try:
            machine.confine(0, self._cpus[worker])  # this thread only
            epoch.work(args, worker, own_process=False)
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
