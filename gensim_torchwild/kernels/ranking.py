"""Keeping each query's best candidates, while tiles of scores go by."""

from __future__ import annotations

import numpy as np

from ..native import jit
from ..native.jit import Entry, inline
from ..system.arrays import Array
from .tables import require

_U = np.uint64
#: Scores are compared with the worst that is kept this many at a time. Nearly always none beats it.
RUN = 64


@inline
def _replace_worst(scores: Array, places: Array, score: float, place: int) -> None:
    """In a heap that has its worst entry first. Of equal scores, the later place is the worse."""
    at = 0
    while 2 * at + 1 < len(scores):
        left, right = 2 * at + 1, min(2 * at + 2, len(scores) - 1)
        worse = scores[right] < scores[left] or (scores[right] == scores[left] and places[right] > places[left])
        child = right if worse else left
        if scores[child] >= score:
            break
        scores[at], places[at], at = scores[child], places[child], child
    scores[at], places[at] = score, place


@Entry
def _keep_best(tile: Array, scales: Array, first: int, left_out: Array, scores: Array, places: Array) -> None:
    for query in range(len(tile)):
        row = tile[query]
        for start in range(0, len(scales), RUN):
            worst, better, stop = scores[query, 0], np.int32(0), min(start + RUN, len(scales))
            for k in range(_U(start), _U(stop)):
                better = np.int32(better + np.int32(row[k] * scales[k] > worst))
            for at in range(start, stop if better else start):
                if row[at] * scales[at] > scores[query, 0] and first + at != left_out[query]:
                    _replace_worst(scores[query], places[query], row[at] * scales[at], first + at)


class Best:
    """For some queries. Each has one place that is `left_out` of its answers, or -1."""

    def __init__(self, left_out: Array, count: int) -> None:
        require(count > 0, "no answers are wanted")
        self._left_out = np.array(left_out, np.int64)
        self._scores = np.full((len(left_out), count), -np.inf, np.float32)
        self._places = np.zeros((len(left_out), count), np.int64)

    def add(self, tile: Array, scales: Array, first: int) -> None:
        """`tile * scales` are the scores of the places from `first` on, which must follow those of the last tile."""
        require(tile.shape == (len(self._scores), len(scales)), "a tile of the wrong shape")
        keep = _keep_best.function if jit.DISABLED else _keep_best
        keep(tile, scales, first, self._left_out, self._scores, self._places)

    def ranked(self) -> tuple[Array, Array]:
        """The places and their scores, best first."""
        order = np.lexsort((self._places, -self._scores))
        return np.take_along_axis(self._places, order, 1), np.take_along_axis(self._scores, order, 1)
