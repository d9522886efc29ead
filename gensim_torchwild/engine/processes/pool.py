"""Starting worker processes, and keeping them for the next `train()`.

A worker is a fresh interpreter started with `subprocess`. Forking after OpenMP has run deadlocks;
`multiprocessing`'s spawn runs an unguarded script again, and refuses to start children in a `Pool` worker.
loky's workers share queues, whose locks a killed worker can take with it.
"""

from __future__ import annotations

import atexit
import contextlib
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from typing import Any

from ...system import machine, memory
from ..errors import CannotStartError, Failure, WorkerError
from . import channel
from .channel import death_notice

_lock = threading.Lock()
_idle: list[Worker] = []
_alive: set[Worker] = set()


def handled_signals() -> list[int]:
    """Return the signals that workers leave to this program: those it handles in Python, and a scheduler's warnings."""
    own = (number for number in signal.valid_signals() if callable(signal.getsignal(number)))
    return sorted(map(int, {*own, signal.SIGUSR1, signal.SIGUSR2}))


def obstacle() -> str | None:
    """Return why no worker process can run here, or None if they can."""
    if not memory.available():
        return "they share memory by Linux's memfd, which this system lacks"
    if not machine.has_interpreter():
        return "this program has no Python interpreter to start"
    return None


class Worker:
    def __init__(self) -> None:
        try:
            self.end, theirs = channel.pair()
        except OSError as error:
            raise CannotStartError(str(error)) from error
        handled = handled_signals()
        program = f"import sys; sys.path[:] = {machine.import_path()!a}; from {__package__}.worker import main; "
        before = signal.pthread_sigmask(signal.SIG_BLOCK, handled)  # the worker inherits this, until it ignores them
        try:
            # In a session of its own, Ctrl-C reaches only the caller, which then stops the workers in order.
            self.process = subprocess.Popen(
                [sys.executable, "-c", f"{program}main({theirs.fileno()}, {handled})"],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env=machine.worker_environment(),
                start_new_session=True,
            )
        except (OSError, RuntimeError) as error:
            self.end.close()
            raise CannotStartError(str(error)) from error
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
            theirs.close()
        #: Whether it has yet to answer for the first time.
        self.new = True
        _alive.add(self)

    def send(self, *command: Any, descriptors: Sequence[int] = ()) -> None:
        try:
            channel.send(self.end, command, descriptors)
        except ConnectionError:
            raise self._died() from None

    def receive(self) -> Any:
        try:
            reply, _ = channel.receive(self.end)
        except (EOFError, ConnectionError):
            raise self._died() from None
        if isinstance(reply, Failure):
            raise reply.exception()
        return reply

    def _died(self) -> WorkerError:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(1)
        self.kill()
        return death_notice(self.process.pid, self.process.returncode)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        self.let_go()

    def let_go(self) -> None:
        _alive.discard(self)
        self.end.close()
        if self.process.stdin:
            self.process.stdin.close()


def take() -> Worker:
    """Return an idle worker, which may have left meanwhile, or else a new one."""
    with _lock:
        if _idle:
            return _idle.pop()
    return Worker()


def idle() -> int:
    return len(_idle)


def put_back(workers: list[Worker]) -> None:
    with _lock:
        for gone in [worker for worker in _idle if worker.process.poll() is not None]:
            _idle.remove(gone)
            gone.let_go()
        _idle.extend(reversed(workers))


@atexit.register
def shut_down() -> None:
    with _lock:
        _idle.clear()
    for worker in list(_alive):
        worker.kill()


def _disown() -> None:
    """A forked child must neither talk to its parent's workers nor keep them alive."""
    global _lock
    _lock = threading.Lock()
    _idle.clear()
    for worker in list(_alive):
        worker.process.returncode = 0  # so that Popen never signals or waits for it
        worker.let_go()


memory.after_fork(_disown)
