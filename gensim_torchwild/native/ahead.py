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

#: A child that takes longer than this many seconds, several times what it needs, may be no Python at all.
_PATIENCE = 40
#: By process id, since a forked child has none of its parent's children; and by the name of what each compiles.
_children: dict[tuple[int, str], tuple[subprocess.Popen[bytes], float]] = {}


def started(name: str) -> bool:
    return (os.getpid(), name) in _children


def start(names: list[str], module: str, function: str, argument: str) -> None:
    """Have a fresh interpreter call one of this package's functions, which compiles these."""
    embedded = not sys.orig_argv  # `sys.executable` is then the host program
    if embedded or machine.usable_cpus() < 2 or not (machine.has_interpreter() and cache.writable()):
        return
    program = "import gc, importlib, sys; gc.disable(); sys.path[:] = sys.argv[4:]; "
    program += "getattr(importlib.import_module(sys.argv[1]), sys.argv[2])(sys.argv[3])"
    command, nowhere = [sys.executable, "-c", program, module, function, argument], subprocess.DEVNULL
    with contextlib.suppress(OSError):
        child = subprocess.Popen([*command, *machine.import_path()], stdin=nowhere, stdout=nowhere, stderr=nowhere)
        _children.update({(os.getpid(), name): (child, time.monotonic() + _PATIENCE) for name in names})


def wait(name: str) -> None:
    """If the child failed, the cache still lacks the code, and the caller compiles it."""
    child, deadline = _children[os.getpid(), name]
    while child.poll() is None and not cache.read(name):
        if time.monotonic() > deadline:
            child.kill()
        time.sleep(0.02)


@atexit.register
def _end() -> None:
    for (process, _), (child, _) in _children.items():
        if process == os.getpid():
            child.kill()
            child.wait()
