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
_PROGRAM = """
import gc, importlib, sys
gc.disable()
module, function, argument = sys.argv[1:4]
sys.path[:] = sys.argv[4:]
getattr(importlib.import_module(module), function)(argument)
"""
#: Each child with its deadline, by our process id and the name of what it compiles. A fork has no children at first.
_children: dict[tuple[int, str], tuple[subprocess.Popen[bytes], float]] = {}


def started(name: str) -> bool:
    return (os.getpid(), name) in _children


def start(name: str, module: str, function: str, argument: str) -> None:
    """Have a fresh interpreter call one of this package's functions, which compiles the code of that name."""
    embedded = not sys.orig_argv  # `sys.executable` is then the host program
    if embedded or machine.usable_cpus() < 2 or not (machine.has_interpreter() and cache.writable()):
        return
    command = [sys.executable, "-c", _PROGRAM, module, function, argument, *machine.import_path()]
    nowhere = subprocess.DEVNULL
    with contextlib.suppress(OSError):
        child = subprocess.Popen(
            command, stdin=nowhere, stdout=nowhere, stderr=nowhere, env=machine.worker_environment()
        )
        _children[os.getpid(), name] = child, time.monotonic() + _PATIENCE


def wait(name: str) -> None:
    """Wait for the child that compiles this. If it fails, the caller finds no code in the cache, and compiles it."""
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
