"""Progress bars, which appear only once work has gone on for a while and someone is watching."""

from __future__ import annotations

import contextlib
import math
import sys
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any

#: The seconds before a bar appears.
_DELAY = 2.0


def _someone_is_watching() -> bool:
    try:
        in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
        return in_notebook or bool(sys.stderr.isatty())
    except (AttributeError, ValueError):
        return False


def due(show: bool | None) -> float:
    """Return when a bar should appear, by `perf_counter`. `show` is `Torchwild.progress`."""
    if show is None:
        return perf_counter() + _DELAY if _someone_is_watching() else math.inf
    return 0.0 if show else math.inf


def new_bar(**options: Any) -> Any:
    from tqdm import tqdm

    # tqdm's monitoring thread would outlive the call, so it is switched off.
    return type("Bar", (tqdm,), {"monitor_interval": 0})(**options)


@contextlib.contextmanager
def counting(show: bool | None, title: str, unit: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show a bar during the block. Yield the function to call with each further amount that has been done."""
    start = due(show)
    done = 0
    bar = None

    def add(amount: int) -> None:
        nonlocal done, bar
        done += amount
        if bar is not None:
            bar.update(amount)
        elif perf_counter() >= start:
            bar = new_bar(desc=title, unit=f" {unit}", total=total, initial=done, unit_scale=True)

    try:
        yield add
    finally:
        if bar is not None:
            bar.close()
