"""Choosing the moments at which Python's signal handlers run.

A handler can run between any two instructions of the main thread, read the model, and raise anything. Inside
`held()` it waits for `deliver()`, for `allowed()` or for the end of the block. So it never finds a table half moved,
never cuts a clean-up short, and its exception is never mistaken for one of ours.
"""

from __future__ import annotations

import contextlib
import importlib
import signal
import threading
from collections.abc import Iterator
from typing import Any

_SIGNALS = sorted(map(int, signal.valid_signals()))
#: `signal` wraps this module's functions in enum lookups, which would be a fifth of the time of a tiny `train()`.
_raw = importlib.import_module("_signal")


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


def handled() -> list[int]:
    """The signals for which this program has a handler."""
    return [number for number in _SIGNALS if callable(_raw.getsignal(number))]


@contextlib.contextmanager
def held() -> Iterator[None]:
    if _gate.closed or threading.current_thread() is not threading.main_thread():
        yield
        return
    ours: dict[int, _Deferring] = {}
    try:
        _gate.closed = True
        for number in handled():
            ours[number] = _Deferring(_raw.getsignal(number))
            _raw.signal(number, ours[number])
        yield
    finally:
        try:
            for number, deferring in ours.items():
                if _raw.getsignal(number) is deferring:  # or else a handler has installed another
                    _raw.signal(number, deferring.handler)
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
