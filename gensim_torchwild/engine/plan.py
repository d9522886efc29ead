"""The plan of one call: who trains, and where the tables are meanwhile. `models/training/planning.py` makes it."""

from __future__ import annotations

import enum
import sys
from dataclasses import dataclass

from ..corpus.job import Limits
from ..kernels.interface import Settings, kernel_class
from .processes import pool
from .ring import Shape

#: The memory of its own that a worker process has before it trains.
_INTERPRETER_BYTES = 70 << 20
#: The memory that importing torch adds to the caller.
_TORCH_BYTES = 180 << 20


class Placement(enum.Enum):
    """Where the tables are while they train. `weights.py` has the details."""

    IN_PLACE = enum.auto()
    ALIGNED = enum.auto()
    SHARED = enum.auto()


@dataclass(frozen=True)
class Plan:
    workers: int
    #: Whether the workers are processes, rather than threads, and why.
    processes: bool
    reason: str
    placement: Placement = Placement.IN_PLACE
    #: The size that jobs should have, in words.
    job_words: float = 0
    pin_workers: bool = False
    #: The bytes of the tables that are not in shared memory or in a file yet.
    table_bytes: int = 0


def worker_bytes(settings: Settings, limits: Limits, workers: int, processes: bool) -> int:
    """Return about how much memory some workers and their queue need, beside the tables."""
    found = (
        Shape(workers, limits.most_bytes).size + workers * kernel_class(settings.kernel).outline(settings).private_bytes
    )
    if processes:
        found += workers * _INTERPRETER_BYTES + _TORCH_BYTES
    return found


def bytes_to_start(settings: Settings, limits: Limits, workers: int) -> int:
    """Return how much of that is still to be found for processes, as idle workers and torch may be there already."""
    present = min(pool.idle(), workers) * _INTERPRETER_BYTES
    if "torch" in sys.modules:
        present += _TORCH_BYTES
    return worker_bytes(settings, limits, workers, processes=True) - present
