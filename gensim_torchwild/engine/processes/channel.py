"""Commands and replies over a socket pair, with file descriptors attached. Texts never come this way."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection
from typing import Any

_MOST_DESCRIPTORS = 64


def pair() -> tuple[Connection, Connection]:
    first, second = socket.socketpair()
    for end in (first, second):
        end.settimeout(None)  # whatever socket.setdefaulttimeout says
    return Connection(first.detach()), Connection(second.detach())


def send(end: Connection, message: Any, descriptors: Sequence[int] = ()) -> None:
    with _no_sigpipe():
        end.send((message, len(descriptors)))
        if descriptors:
            with _as_socket(end) as carrier:
                socket.send_fds(carrier, [b"\0"], descriptors)


def receive(end: Connection) -> tuple[Any, list[int]]:
    """Raises EOFError, or an OSError, once the other side has gone."""
    message, count = end.recv()
    if not count:
        return message, []
    with _as_socket(end) as carrier:
        return message, socket.recv_fds(carrier, 1, _MOST_DESCRIPTORS)[1]


def _as_socket(end: Connection) -> socket.socket:
    carrier = socket.socket(fileno=os.dup(end.fileno()))
    carrier.settimeout(None)
    return carrier


@contextlib.contextmanager
def _no_sigpipe() -> Iterator[None]:
    """A script may have restored SIGPIPE's default, and a dead worker must not kill it."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPIPE])
    try:
        yield
    finally:
        if signal.SIGPIPE in signal.sigpending():
            signal.sigwait([signal.SIGPIPE])
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
