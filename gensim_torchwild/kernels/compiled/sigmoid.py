"""The sigmoid and the loss as tables. gensim's sigmoids are tables too, and equal results need the same entries."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

from ...native.jit import inline
from ...native.structs import Float32s
from ...system.arrays import Array

_F = np.float32
#: The label of a row that only fills a group. Its gain is zero.
NO_LABEL = 2


class Sigmoid(NamedTuple):
    limit: int  # a row whose score is this far from zero is left alone
    entries_a_unit: int  # the scale at which the table is read
    entries: int  # the number of entries that it was filled with

    @property
    def last(self) -> int:
        """The entry of `error_table` for a score above the limit. That for one below it is the first."""
        return 2 * self.limit * self.entries_a_unit + 1


#: This one is read more coarsely than it was filled, so it is slightly biased: s(0) is 0.494.
WORD2VEC_SIGMOID = Sigmoid(6, 83, 1000)
FASTTEXT_SIGMOID = Sigmoid(8, 32, 512)

_LOSS_LIMIT = 16
_LOSSES_A_UNIT = 64
#: `log(1 + exp(-x))`. Straight lines between these are within 1e-5 of it.
LOSSES = np.logaddexp(0, -np.arange(_LOSS_LIMIT * _LOSSES_A_UNIT + 2) / _LOSSES_A_UNIT).astype(_F)


@functools.cache
def error_table(sigmoid: Sigmoid, clips: bool) -> Array:
    """Return `label - sigmoid(score)` at `[label, entry]`. With `clips`, a score past the limit counts as certain."""
    scores = (2 * np.arange(sigmoid.last - 1) / sigmoid.entries - 1) * sigmoid.limit
    table = np.zeros((NO_LABEL + 1, sigmoid.last + 1), _F)
    table[:NO_LABEL] = np.arange(2)[:, None] - np.r_[0, 1 / (1 + np.exp(-scores)), 1]
    if not clips:
        table[:, [0, -1]] *= 0
    return table


@inline
def loss_of(table: Float32s, score: Any, label: int) -> Any:
    """Return `-log sigmoid(score)` for the label 1, and `-log sigmoid(-score)` for 0. The table is `LOSSES`."""
    size = abs(score)
    place = (size if size < _F(_LOSS_LIMIT) else _F(_LOSS_LIMIT)) * _F(_LOSSES_A_UNIT)
    below = int(place)
    wrong = (size + score * _F(1 - 2 * label)) * _F(0.5)
    return wrong + table[below] + (place - _F(below)) * (table[below + 1] - table[below])
