"""The main loop of a worker process. It imports neither gensim nor, for the compiled kernel, torch."""

from __future__ import annotations

import contextlib
import gc
import os
import pickle
import socket
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any

from ..kernels.interface import Array
from ..kernels.jit import warm_up
from . import channel, epoch
from .errors import Failure
from .memory import Layout, map_array

IDLE_SECONDS = 60.0


class _Commands:
    def __init__(self, end: socket.socket) -> None:
        self._end = end
        self._mapped: dict[int, Array] = {}
        self.descriptors: list[int] = []

    def lease(self, path: list[str], folder: str | None) -> None:
        """Serve one `train()`, seeing the modules that the caller sees."""
        self._end.settimeout(None)
        sys.path[:] = path
        with contextlib.suppress(OSError):
            os.chdir(folder or "/")

    def call(self, function: Callable[[Any], Any], argument: Any) -> Any:
        return function(argument)

    def train(self, order: bytes, layouts: dict[str, Layout], worker: int) -> None:
        mapped = {}
        for layout, descriptor in zip(layouts.values(), self.descriptors, strict=True):
            known = self._mapped.get(layout.serial)
            mapped[layout.serial] = self._mapped[layout.serial] = (
                map_array(descriptor, layout) if known is None else known
            )
        self._mapped = mapped
        epoch.work(pickle.loads(order), {name: mapped[layout.serial] for name, layout in layouts.items()}, worker)

    def release(self) -> None:
        """Let go of the model, and leave if no more work comes soon."""
        left = [weakref.ref(array) for array in self._mapped.values()]
        self._mapped = {}
        if any(array() is not None for array in left):
            gc.collect()
        self._end.settimeout(IDLE_SECONDS)
        with contextlib.suppress(OSError):
            os.chdir("/")


def _leave_with_caller() -> None:
    """Standard input is a pipe that only the caller holds, so it ends when the caller does, however it dies."""
    os.read(0, 1)
    os._exit(0)


def main(descriptor: int, early: bool) -> None:
    threading.Thread(target=_leave_with_caller, daemon=True).start()
    end = socket.socket(fileno=descriptor)
    commands = _Commands(end)
    if early:
        warm_up()
        commands.release()
    with contextlib.suppress(EOFError, OSError):
        while True:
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
