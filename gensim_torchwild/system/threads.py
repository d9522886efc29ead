"""Running functions on other threads.

A signal handler may save a model or fork at any moment, so the calling thread must hold no lock that those need.
`ThreadPoolExecutor.submit` holds one, which every other executor and every fork waits for.
"""

from __future__ import annotations

import atexit
import collections
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from queue import SimpleQueue
from typing import Any

#: Each thread, with the queue that it serves. None in a queue ends all its threads.
_serving = weakref.WeakKeyDictionary[threading.Thread, SimpleQueue[Any]]()


def start(thread: threading.Thread) -> None:
    """`Thread.start` can put a `KeyError` of its own in the place of a signal handler's exception."""
    try:
        thread.start()
    except KeyError as error:
        raise (error.__context__ if error.args == (thread,) and error.__context__ else error) from None


def _try_start(thread: threading.Thread) -> bool:
    """Whether it could be started, as none can while Python exits."""
    try:
        start(thread)
    except RuntimeError as error:
        if "new thread" not in str(error):  # it is a signal handler's
            raise
        return False
    return True


def threaded_map(
    function: Callable[[Any], Any], items: Iterable[Any], threads: int, apart: bool = False, daemon: bool = True
) -> Iterator[Any]:
    """Gives the results in order, and reads only a little ahead. One thread is the caller, unless `apart`."""
    tasks, pending, started = SimpleQueue[Any](), collections.deque[SimpleQueue[Any]](), 0

    def serve() -> None:
        while (task := tasks.get()) and pending:
            try:
                task[1].put((function(task[0]), None))
            except BaseException as error:
                task[1].put((None, error))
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
                _serving[thread := threading.Thread(target=serve, daemon=daemon)] = tasks
                started += _try_start(thread)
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
    """Call it where no signal handler can raise inside it. Once it has begun, the process outlasts it."""
    apart = threading.current_thread() is threading.main_thread()
    list(threaded_map(lambda _: function(), [None], 1, apart, daemon=False))
