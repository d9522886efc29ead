"""Keeping each query's best candidates, while tiles of scores go by."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..native import jit
from ..native.jit import Entry, inline
from ..native.primitives import as_floats, span, wide_sweep
from ..system.arrays import Array, for_reading
from .rows import row_of
from .tables import require, within

_U = np.uint64
#: Scores are compared with the worst that is kept this many at a time. Nearly always none beats it.
RUN = 64


@inline
def _replace_worst(scores: Array, places: Array, score: float, place: int) -> None:
    """Replace the first entry of a heap that has its worst first. Of equal scores, the later place is the worse."""
    at = 0
    while 2 * at + 1 < len(scores):
        left = 2 * at + 1
        right = min(2 * at + 2, len(scores) - 1)
        worse = scores[right] < scores[left] or (scores[right] == scores[left] and places[right] > places[left])
        child = right if worse else left
        if scores[child] >= score:
            break
        scores[at] = scores[child]
        places[at] = places[child]
        at = child
    scores[at] = score
    places[at] = place


@Entry
def _keep_best(tile: Array, scales: Array, offsets: Array, first: int, scores: Array, places: Array) -> None:
    for query in range(len(tile)):
        row = tile[query]
        for start in range(0, len(scales), RUN):
            worst = scores[query, 0]
            better = np.int32(0)
            stop = min(start + RUN, len(scales))
            for k in range(_U(start), _U(stop)):
                better = np.int32(better + np.int32(row[k] * scales[k] + offsets[k] > worst))
            if not better:
                continue
            for at in range(start, stop):
                score = row[at] * scales[at] + offsets[at]
                if score > scores[query, 0]:
                    _replace_worst(scores[query], places[query], score, first + at)


@inline
def _mixed(at: Any, result: Any, columns: Any, shares: Any, table: Any, size: int) -> None:
    total = result[at]
    for k in range(len(columns)):
        total = total + shares[k] * row_of(table, columns[k], size)[at]
    result[at] = total


@Entry
def _mix(bounds: Array, columns: Array, shares: Array, table: Array, out: Array) -> None:
    size = table.shape[1]
    rows = as_floats(table)
    for query in range(len(out)):
        own = slice(bounds[query], bounds[query + 1])
        result = row_of(as_floats(out), query, size)
        wide_sweep(_mixed, size, None, (result, span(columns[own]), span(shares[own]), rows, size))


def mix(shares: Any, table: Array) -> Array:
    """Return `shares @ table` for a CSR matrix. This is several times faster than SciPy."""
    if jit.DISABLED or not shares.nnz:
        return np.asarray(shares @ table)
    require(within(shares.indices, 0, len(table)) and within(shares.indptr, 0, shares.nnz + 1), "a misshapen mixture")
    out = np.zeros((shares.shape[0], table.shape[1]), np.float32)
    lists = (for_reading(each, np.int64) for each in (shares.indptr, shares.indices))
    _mix(*lists, for_reading(shares.data, np.float32), for_reading(table, np.float32), out)
    return out


class Best:
    """The best answers so far for each of some queries. A score of NaN is never among them."""

    def __init__(self, queries: int, count: int) -> None:
        require(count > 0, "no answers are wanted")
        self._scores = np.full((queries, count), -np.inf, np.float32)
        self._places = np.zeros((queries, count), np.int64)

    def add(self, tile: Array, scales: Array, offsets: Array, first: int) -> None:
        """`tile * scales + offsets` are the scores of the places from `first` on, which follow the last tile's."""
        require(tile.shape == (len(self._scores), len(scales)) and len(offsets) >= len(scales), "a misshapen tile")
        keep = _keep_best.function if jit.DISABLED else _keep_best
        keep(tile, scales, offsets, first, self._scores, self._places)

    def ranked(self) -> tuple[Array, Array]:
        """Return the places and their scores, best first."""
        order = np.lexsort((self._places, -self._scores))
        return np.take_along_axis(self._places, order, 1), np.take_along_axis(self._scores, order, 1)
