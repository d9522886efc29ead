"""How many workers a model gets, and of which kind."""

from __future__ import annotations

import logging
from typing import Any

from .._options import Torchwild
from ..engine import pool
from ..engine.machine import usable_cpus

logger = logging.getLogger("gensim_torchwild")

#: A job of fewer predictions is over before processes and torch have started.
SMALL_JOB = 5_000_000


def worker_count(workers: Any) -> int:
    """A positive count, since gensim trains nothing with any other."""
    count = int(workers)
    if count == -1:
        return usable_cpus()
    if count < 1:
        raise ValueError(f"workers must be at least 1, or -1 for all usable CPUs, not {workers}")
    return count


def start_early(model: Any, options: Torchwild) -> None:
    """Start the processes that a large job on this model would get. `train()` reports a bad `workers`."""
    workers = min(int(model.workers), usable_cpus())
    if options.processes != "never" and workers > 1:
        pool.start_early(workers)


def staffing(model: Any, options: Torchwild, predictions: float) -> tuple[int, bool]:
    """The number of workers, and whether they are processes."""
    workers = model.workers = worker_count(model.workers)
    if options.processes == "always":
        return workers, True
    if workers > (usable := usable_cpus()):
        logger.info("using %i workers and not %i, as there are only %i usable CPUs", usable, workers, usable)
        workers = usable
    return workers, options.processes == "auto" and workers > 1 and predictions >= SMALL_JOB
