"""Choosing the moments at which Python's signal handlers run.

A handler can run between any two instructions of the main thread, read the model, and raise anything. Inside
`held()` it waits for `deliver()`, for `allowed()` or for the end of the block. So it never finds a table half moved,
never cuts a clean-up short, and its exception is never mistaken for one of ours.
"""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import os
import signal
import threading
from collections.abc import Iterator
from typing import Any

_SIGNALS = sorted(map(int, signal.valid_signals()))
#: `signal` wraps this module's functions in enum lookups, which would be a fifth of the time of a tiny `train()`.
_raw = importlib.import_module("_signal")
_libc = ctypes.CDLL(None) if os.name == "posix" else None
_WARNINGS = [int(each) for each in signal.Signals if each.name in ("SIGUSR1", "SIGUSR2", "SIGTERM", "SIGHUP")]


class _Gate(threading.local):
    """Handlers run on the main thread, so only its gate is ever closed."""

    closed = False

    def __init__(self) -> None:
        self.waiting: dict[int, tuple[Any, Any]] = {}


_gate = _Gate()


class _Deferring:
    """Stands in for a handler. While the gate is open it is that handler, so one that is left behind is harmless."""

    def __init__(self, handler: Any) -> None:
        self.handler = handler

    def __call__(self, number: int, frame: Any) -> None:
        if _gate.closed:
            _gate.waiting[number] = self.handler, frame
        else:
            self.handler(number, frame)


def _action(number: int) -> Any:
    """What the system does on a signal: a `struct sigaction`, which begins with the handler's address."""
    action = (ctypes.c_size_t * 64)()
    if _libc:
        _libc.sigaction(number, None, action)
    return action


def _set_handler(number: int, handler: Any) -> None:
    """Change Python's handler alone. C code, such as faulthandler, may have put its own in front of it."""
    action = _action(number)
    _raw.signal(number, handler)
    if _libc:
        _libc.sigaction(number, action, None)


def _handled_in_python() -> list[int]:
    return [number for number in _SIGNALS if callable(_raw.getsignal(number))]


def handled() -> list[int]:
    """The signals for which this program has a handler in Python, and those of a scheduler for which it has any."""
    return sorted({*_handled_in_python(), *(number for number in _WARNINGS if _action(number)[0] > signal.SIG_IGN)})


@contextlib.contextmanager
def held() -> Iterator[None]:
    if _gate.closed or threading.current_thread() is not threading.main_thread():
        yield
        return
    ours: dict[int, _Deferring] = {}
    try:
        _gate.closed = True
        for number in _handled_in_python():
            ours[number] = _Deferring(_raw.getsignal(number))
            _set_handler(number, ours[number])
        yield
    finally:
        try:
            for number, deferring in ours.items():
                if _raw.getsignal(number) is deferring:  # or else a handler has installed another
                    _set_handler(number, deferring.handler)
        finally:
            _gate.closed = False
            _run_waiting()


@contextlib.contextmanager
def allowed() -> Iterator[None]:
    """Inside `held()`: around the user's code, and anything else that may block for long."""
    before = _gate.closed
    try:
        _gate.closed = False
        _run_waiting()
        yield
    finally:
        _gate.closed = before


def deliver() -> None:
    """Inside `held()`: run the handlers of the signals that have come."""
    if _gate.waiting:
        with allowed():
            pass


def _run_waiting() -> None:
    if _gate.waiting:
        number, (handler, frame) = _gate.waiting.popitem()
        try:
            handler(number, frame)
        finally:
            _run_waiting()
