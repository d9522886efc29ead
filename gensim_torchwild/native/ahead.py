"""Compiling on another core, while the program does something else. The code comes back through the cache.

The process that does it waits a minute for more, since it compiles a second kernel in half the time of a new process.
"""

from __future__ import annotations

import atexit
import contextlib
import gc
import importlib
import os
import subprocess
import sys
import threading
import time

from ..system import machine
from . import cache

#: A child that takes longer than this many seconds, several times what it needs, may be no Python at all.
_PATIENCE = 40
_IDLE_SECONDS = 60
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
#: The child, by our process id. A fork has none at first.
_children: dict[int, subprocess.Popen[bytes]] = {}
#: What has been asked for, by our process id and its name: the child that compiles it, and its deadline.
_asked: dict[tuple[int, str], tuple[subprocess.Popen[bytes], float]] = {}


def serve() -> None:
    """The child's main loop. It leaves after any failure, which tells the caller to stop waiting."""
    gc.disable()
    while True:
        idle = threading.Timer(_IDLE_SECONDS, os._exit, [0])
        idle.start()
        request = sys.stdin.readline().split()
        idle.cancel()
        if not request:
            return
        name, module, function, argument = request
        getattr(importlib.import_module(module), function)(argument)
        if not cache.read(name):
            return


def started(name: str) -> bool:
    return (os.getpid(), name) in _asked


def _child() -> subprocess.Popen[bytes]:
    if os.getpid() not in _children or _children[os.getpid()].poll() is not None:
        _end()
        _children[os.getpid()] = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *machine.import_path()],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=machine.worker_environment(),
        )
    return _children[os.getpid()]


def start(name: str, module: str, function: str, argument: str) -> None:
    """Have another interpreter call one of this package's functions, which compiles the code of that name."""
    embedded = not sys.orig_argv  # `sys.executable` is then the host program
    if embedded or machine.usable_cpus() < 2 or not (machine.has_interpreter() and cache.writable()):
        return
    with contextlib.suppress(OSError):
        child = _child()
        assert child.stdin
        child.stdin.write(f"{name} {module} {function} {argument}\n".encode())
        _asked[os.getpid(), name] = child, time.monotonic() + _PATIENCE


def wait(name: str) -> None:
    """Wait for the child that compiles this. If it fails, the caller finds no code in the cache, and compiles it."""
    child, deadline = _asked[os.getpid(), name]
    while child.poll() is None and not cache.read(name):
        if time.monotonic() > deadline:
            child.kill()
        time.sleep(0.02)


@atexit.register
def _end() -> None:
    if child := _children.pop(os.getpid(), None):
        with child:
            child.kill()
