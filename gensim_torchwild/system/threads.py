"""`map` on threads. Unlike `concurrent.futures`, it still works after the main thread has ended."""

from __future__ import annotations

import collections
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any


def threaded_map(function: Callable[[Any], Any], items: Iterable[Any], threads: int) -> Iterator[Any]:
    """Gives the results in order, and reads only a little ahead."""
    if threads < 2:
        yield from map(function, items)
        return
    tasks: queue.SimpleQueue[Any] = queue.SimpleQueue()
    pending: collections.deque[queue.SimpleQueue[Any]] = collections.deque()
    started, wanted = 0, True

    def work() -> None:
        while (task := tasks.get()) and wanted:
            try:
                task[1].put((function(task[0]), None))
            except BaseException as error:
                task[1].put((None, error))

    def result() -> Any:
        value, error = pending.popleft().get()
        if error is not None:
            raise error
        return value

    try:
        for item in items:
            if started < threads:
                started += 1
                threading.Thread(target=work, daemon=True).start()
            pending.append(queue.SimpleQueue())
            tasks.put((item, pending[-1]))
            if len(pending) > 2 * threads:
                yield result()
        while pending:
            yield result()
    finally:
        wanted = False
        for _ in range(started):
            tasks.put(None)
