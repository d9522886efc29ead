"""The worker processes of one `train()` call, borrowed from the pool."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Mapping
from multiprocessing import connection

from ...system import machine
from ...system.memory import Shared
from ..epoch import WorkerArgs
from ..errors import CannotStartError, WorkerError
from . import pool
from .shipping import Shipper

#: A new worker that has not answered after this long never will.
_START_SECONDS = 120
#: After a failure, workers get this long to hand in the updates that they hold.
_STOP_SECONDS = 0.3
#: After a run, they get this long to let go of the model.
_RELEASE_SECONDS = 1.0


class ProcessExecutor:
    def __init__(self, cpus: list[set[int] | None], meanwhile: Callable[[], None]) -> None:
        """`cpus` says where each worker may run. `meanwhile` is called while new workers are starting."""
        self._workers: list[pool.Worker] = []
        self._busy: set[pool.Worker] = set()
        self._shipper = Shipper()
        self._closing = False
        try:
            for _ in cpus:
                self._workers.append(pool.take())
            meanwhile()
            for place, allowed in enumerate(cpus):
                machine.confine(self._lease(place).process.pid, allowed)
        except BaseException:
            self.close(orderly=False)
            raise

    def _lease(self, place: int) -> pool.Worker:
        while True:
            worker = self._workers[place]
            try:
                worker.send("lease", machine.import_path(), machine.working_folder())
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

    def start(self, args: WorkerArgs, regions: Mapping[int, Shared]) -> None:
        shipment, descriptors = self._shipper.pack(args, regions)
        for number, worker in enumerate(self._workers):
            self._busy.add(worker)
            worker.send("train", shipment, number, pool.handled_signals(), descriptors=descriptors)

    def wait(self, seconds: float) -> bool:
        for worker in _readable(self._workers, seconds if self._busy else 0):
            self._busy.discard(worker)
            worker.receive()
        return not self._busy

    def close(self, orderly: bool) -> None:
        """Return the workers to the pool, or kill them. If this is interrupted, it can be called again."""
        # After a failure or an interruption no worker is used again, since a message may have been cut in two.
        orderly = orderly and not self._closing
        self._closing = True
        self._shipper.close()
        workers = self._workers[:]
        if orderly:
            self._busy = set(workers)
            for worker in workers:
                with contextlib.suppress(WorkerError):
                    worker.send("release")
        deadline = time.monotonic() + (_RELEASE_SECONDS if orderly else _STOP_SECONDS)
        for worker in workers:
            with contextlib.suppress(WorkerError):
                is_busy = worker in self._busy and worker.process.returncode is None
                has_answered = is_busy and _readable([worker], max(deadline - time.monotonic(), 0))
                if has_answered and orderly:
                    worker.receive()
                    self._workers.remove(worker)
                    pool.put_back([worker])
                    continue
            worker.kill()  # one that has not answered may have been stopped
            self._workers.remove(worker)


def _readable(workers: list[pool.Worker], seconds: float) -> list[pool.Worker]:
    """Return the workers that have replied or died, waiting up to that long for the first."""
    ready = connection.wait([worker.end for worker in workers], seconds)
    return [worker for worker in workers if worker.end in ready]
