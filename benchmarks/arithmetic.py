"""The least time that a prediction could take: its multiply-adds, at the rate of a matrix product on one core."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from gensim_torchwild import Torchwild
from gensim_torchwild.models.training.spec import describe

from .common import timed

_SIDE = 768


@functools.cache
def _multiply_adds_a_second() -> float:
    square = np.ones((_SIDE, _SIDE), np.float32)
    with threadpool_limits(1):
        return _SIDE**3 / min(timed(np.matmul, square, square) for _ in range(20))


def limit(model: Any) -> float:
    """In seconds. An output row is swept for its score, the error and its update; a pooled row in and out."""
    spec = describe(model, Torchwild())
    settings, tables = spec.settings, spec.tables(None)
    mean = functools.partial(np.average, weights=spec.counts * (tables.keep / 2**32))
    outputs = settings.negative + bool(settings.negative) + (mean(np.diff(tables.paths.ends)) if settings.hs else 0)
    inputs = 2 * (settings.context + settings.traits.reads_tags) if settings.traits.pools else 1
    if settings.traits.subwords:
        inputs += 2 * (1 + mean(np.diff(tables.subwords.ends))) / settings.predictions_per_word
    return float(3 * outputs * settings.hidden + inputs * settings.size) / _multiply_adds_a_second()
