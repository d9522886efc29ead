"""Running functions on other threads."""

from __future__ import annotations

import collections
import contextlib
import functools
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any


def threaded_map(
    function: Callable[[Any], Any], items: Iterable[Any], threads: int, apart: bool = False
) -> Iterator[Any]:
    """Gives the results in order, and reads only a little ahead. One thread is the caller, unless `apart`."""
    if threads < 2 and not apart:
        yield from map(function, items)
        return
    pool, pending = ThreadPoolExecutor(threads), collections.deque[Callable[[], Any]]()
    try:
        for item in items:
            pending.append(functools.partial(function, item))
            with contextlib.suppress(RuntimeError):  # once the main thread has ended, a pool takes no work
                pending[-1] = pool.submit(pending[-1]).result
            if len(pending) > 2 * threads:
                yield pending.popleft()()
        while pending:
            yield pending.popleft()()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def away_from_signals(function: Callable[[], object]) -> None:
    """Call it where no signal handler can raise inside it."""
    list(threaded_map(lambda _: function(), [None], 1, apart=threading.current_thread() is threading.main_thread()))
