"""Commands, replies and failures over a socket pair, with file descriptors attached. Texts never come this way."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection
from typing import Any

from ..errors import WorkerError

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
    """Return a message and its descriptors. Raise `EOFError`, or an `OSError`, once the other side has gone."""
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


_CAUSES = {
    "SIGKILL": "the system probably ran out of memory, or someone killed it; check the memory limit and the kernel log",
    "SIGTERM": "another program, such as a job scheduler, probably asked it to stop",
    "SIGBUS": "the memory or disk behind the shared weights probably ran out",
    "SIGSEGV": "native code crashed; run again with NUMBA_BOUNDSCHECK=1 and report what it prints",
    "SIGILL": "cached kernels were probably built for another CPU; delete the cache that show_config() names",
    "SIGXCPU": "it reached its limit of CPU time; see `ulimit -t`",
}


def death_notice(pid: int, status: int) -> WorkerError:
    if status >= 0:
        what = f"exited with status {status}: its own error, if any, is on standard error"
    else:
        name = signal.Signals(-status).name if -status in set(signal.Signals) else f"signal {-status}"
        what = f"was killed by {name}: {_CAUSES.get(name, 'another program probably sent it')}"
    return WorkerError(f"worker process {pid} {what}. The model keeps what it has learnt, and can train again.")
