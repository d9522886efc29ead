"""Compiling on another core, while the program does something else. The code comes back through the cache."""

from __future__ import annotations

import atexit
import contextlib
import os
import subprocess
import sys
import time

from ..system import machine
from . import cache

#: By process id, since a forked child has none of its parent's children; and by the name of what each compiles.
_children: dict[tuple[int, str], subprocess.Popen[bytes]] = {}


def started(name: str) -> bool:
    return (os.getpid(), name) in _children


def start(names: list[str], module: str, function: str, argument: str) -> bool:
    """Have a fresh interpreter call one of this package's functions, which compiles these. Gives whether it could."""
    if machine.usable_cpus() < 2 or not (machine.has_interpreter() and cache.writable()):
        return False
    program = "import gc, importlib, sys; gc.disable(); sys.path[:] = sys.argv[4:]; "
    program += "getattr(importlib.import_module(sys.argv[1]), sys.argv[2])(sys.argv[3])"
    command, nowhere = [sys.executable, "-c", program, module, function, argument], subprocess.DEVNULL
    with contextlib.suppress(OSError):
        child = subprocess.Popen([*command, *machine.import_path()], stdin=nowhere, stdout=nowhere, stderr=nowhere)
        _children.update({(os.getpid(), name): child for name in names})
    return started(names[0])


def wait(name: str) -> None:
    """If the child failed, the cache still lacks the code, and the caller compiles it."""
    while started(name) and _children[os.getpid(), name].poll() is None and not cache.read(name):
        time.sleep(0.02)


@atexit.register
def _end() -> None:
    for (process, _), child in _children.items():
        if process == os.getpid():
            child.kill()
            child.wait()
