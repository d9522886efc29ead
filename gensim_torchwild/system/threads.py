"""Running functions on other threads.

A signal handler may save a model or fork at any moment, so the calling thread must hold no lock that those need.
`ThreadPoolExecutor.submit` holds one, which every other executor and every fork waits for.
"""

from __future__ import annotations

import atexit
import collections
import contextlib
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from queue import SimpleQueue
from typing import Any

#: Each thread, with the queue that it serves. A None in a queue ends all of its threads.
_serving = weakref.WeakKeyDictionary[threading.Thread, SimpleQueue[Any]]()
#: The seconds between looks at a function that must end before an interruption is raised.
_PAUSE = 0.001


def start(thread: threading.Thread) -> None:
    """Start a thread. `Thread.start` alone can raise a `KeyError` in place of a signal handler's exception."""
    try:
        thread.start()
    except KeyError as error:
        raise (error.__context__ if error.args == (thread,) and error.__context__ else error) from None


def _try_start(thread: threading.Thread) -> bool:
    """Start a thread, and return whether that was possible. It is not while Python exits."""
    try:
        start(thread)
    except RuntimeError as error:
        if "new thread" not in str(error):  # then a signal handler raised it
            raise
        return False
    return True


def threaded_map(
    function: Callable[[Any], Any], items: Iterable[Any], threads: int, apart: bool = False, daemon: bool = True
) -> Iterator[Any]:
    """Like `map`, on that many threads. The results come in order, and only a few items are read ahead.

    With one thread the caller does the work itself, unless it is to be done `apart` from the caller.
    """
    tasks = SimpleQueue[Any]()
    pending = collections.deque[SimpleQueue[Any]]()  # for each task, the queue that its result comes in
    started = 0

    def serve() -> None:
        while (task := tasks.get()) and pending:
            item, reply = task
            try:
                reply.put((function(item), None))
            except BaseException as error:
                reply.put((None, error))
        tasks.put(None)

    def oldest() -> Any:
        result, *error = pending[0].get()
        pending.popleft()
        if error[0] is not None:
            raise error.pop()  # a name for it would keep this frame and its traceback in a cycle
        return result

    try:
        for item in items:
            if started < threads and (threads > 1 or apart):
                thread = threading.Thread(target=serve, daemon=daemon)
                _serving[thread] = tasks
                if _try_start(thread):
                    started += 1
            if not started:
                yield function(item)
                continue
            pending.append(SimpleQueue())
            tasks.put((item, pending[-1]))
            if len(pending) > 2 * threads:
                yield oldest()
        while pending:
            yield oldest()
    finally:
        pending.clear()
        tasks.put(None)


@atexit.register
def _finish() -> None:
    """Native code must not run on while Python is taken apart."""
    for thread, tasks in list(_serving.items()):
        tasks.put(None)
        if thread.is_alive():
            thread.join()


def away_from_signals(function: Callable[[], object]) -> None:
    """Call a function where no signal handler can raise inside it.

    A handler's exception reaches the caller at once. The function goes on, and Python waits for it before it exits.
    """
    apart = threading.current_thread() is threading.main_thread()
    list(threaded_map(lambda _: function(), [None], 1, apart, daemon=False))


def uninterrupted(function: Callable[[], object]) -> None:
    """Call a function whole, or not at all. A signal handler's exception reaches the caller only afterwards."""
    claim = threading.Lock()  # taken by the function as it begins, or by the caller to call it off
    ended: list[bool] = []
    process = os.getpid()

    def run() -> None:
        if claim.acquire(blocking=False):
            try:
                function()
            finally:
                ended.append(True)

    try:
        away_from_signals(run)
    except BaseException:
        has_begun = not claim.acquire(blocking=False)
        while has_begun and not ended and os.getpid() == process:  # a child that a handler forked has no such thread
            with contextlib.suppress(BaseException):  # a second Ctrl-C
                time.sleep(_PAUSE)
        raise
