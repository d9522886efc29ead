"""Importing torch, which takes seconds, on a thread of its own.

There it overlaps other work, and the caller can still notice a dead worker or Ctrl-C, which would otherwise leave
torch half imported.
"""

from __future__ import annotations

import importlib
import os
import sys
import threading

from ...system import threads
from ..errors import CannotStartError


class _Import(threading.Thread):
    error: Exception | None = None

    def run(self) -> None:
        try:
            importlib.import_module("torch")
        except Exception as error:
            self.error = error


#: By process id, since a forked child has none of its parent's threads.
_imports: dict[int, _Import] = {}


def done() -> bool:
    running = _imports.get(os.getpid())
    return sys.modules.get("torch") is not None and not (running and running.is_alive())


def begin() -> None:
    if not done() and os.getpid() not in _imports:
        _imports[os.getpid()] = _Import()
        threads.start(_imports[os.getpid()])


def wait(seconds: float) -> bool:
    """Whether torch is ready within that time."""
    begin()
    if running := _imports.get(os.getpid()):
        running.join(seconds)
        if running.error and not done():
            raise CannotStartError(f"torch, which holds the shared weights, cannot be imported: {running.error}")
    return done()
