"""The work done so far in an epoch."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Totals(NamedTuple):
    """Starts with the fields of a kernel's `Tally`."""

    effective_words: float = 0.0
    predictions: float = 0.0
    reused: float = 0.0
    loss: float = 0.0
    skipped_texts: float = 0.0
    score_sizes: float = 0.0
    scores: float = 0.0
    texts: float = 0.0
    raw_words: float = 0.0
    jobs: float = 0.0
    busy_seconds: float = 0.0
    progress: float = 0.0  # through the epoch, at the start of the furthest batch

    @classmethod
    def of(cls, parts: Iterable[Sequence[float]]) -> Totals:
        *added, progress = zip(*parts, strict=True)
        return cls._make((*map(sum, added), max(progress)))
