"""The main loop of a worker process. It imports neither gensim nor, for the compiled kernel, torch."""

from __future__ import annotations

import contextlib
import gc
import os
import signal
import sys
import threading
import weakref
from multiprocessing.connection import Connection

from ...native.jit import notices
from ...native.object_code import start_runtime
from ...system.arrays import Array
from .. import epoch
from ..errors import Failure
from . import channel
from .shipping import Shipment, unpack

IDLE_SECONDS = 60.0


class _Commands:
    def __init__(self) -> None:
        self._mapped: dict[int, Array] = {}
        self.descriptors: list[int] = []
        #: How long to wait for the next command.
        self.patience: float | None = IDLE_SECONDS

    def lease(self, path: list[str], folder: str) -> None:
        """Serve one `train()`, seeing the modules that the caller sees."""
        self.patience = None
        sys.path[:] = path
        with contextlib.suppress(OSError):
            os.chdir(folder)

    def train(self, shipment: Shipment, worker: int, handled: list[int]) -> None:
        _ignore(handled)
        epoch.work(unpack(shipment, self.descriptors, self._mapped), worker, own_process=True)

    def release(self) -> None:
        """Let go of the model, and leave if no more work comes soon."""
        left = [weakref.ref(array) for array in self._mapped.values()]
        self._mapped.clear()
        if any(array() is not None for array in left):
            gc.collect()
        self.patience = IDLE_SECONDS
        with contextlib.suppress(OSError):
            os.chdir("/")


def _ignore(numbers: list[int]) -> None:
    """A scheduler sends its warning to every process of a job. What the caller handles is for the caller alone."""
    for number in set(numbers) - {signal.SIGCHLD}:
        signal.signal(number, signal.SIG_IGN)


def _leave_with_caller() -> None:
    """Standard input is a pipe that only the caller holds, so it ends when the caller does, however it dies."""
    os.read(0, 1)
    os._exit(0)


def main(descriptor: int, handled: list[int]) -> None:
    """The `handled` signals have been blocked since before this process began."""
    _ignore(handled)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, handled)
    threading.Thread(target=_leave_with_caller, daemon=True).start()
    end = Connection(descriptor)
    commands = _Commands()
    start_runtime()
    notices.disabled = True  # the caller gives its own
    with contextlib.suppress(EOFError, OSError):
        while end.poll(commands.patience):
            (name, *arguments), commands.descriptors = channel.receive(end)
            try:
                reply = getattr(commands, name)(*arguments)
            except BaseException as error:
                reply = Failure.of(error)
            for held in commands.descriptors:
                os.close(held)
            if sys.stdout:
                sys.stdout.flush()
            channel.send(end, reply)
            del reply, arguments
    os._exit(0)
