"""gensim's sigmoids are tables, and equal results need the same steps. Here they are, and the loss."""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from ...native.vectors import F32, I32, I64, Lanes, item, total
from ...system.arrays import Array


class Sigmoid(NamedTuple):
    limit: int  # a row whose score is this far from zero is left alone
    steps_a_unit: int  # at which the table is read
    steps: int  # at which it was filled

    @property
    def last(self) -> int:
        """The entry of `misses` for a score above the limit. That for one below it is the first."""
        return 2 * self.limit * self.steps_a_unit + 1


#: Read more coarsely than it was filled, so it is slightly biased: s(0) is 0.494.
WORD2VEC_SIGMOID = Sigmoid(6, 83, 1000)
FASTTEXT_SIGMOID = Sigmoid(8, 32, 512)

#: `log(1 + exp(-x))` is this polynomial in `t = exp(-x)`, times t, to within 1e-6.
_POINTS = np.linspace(1e-6, 1, 99)
_LOG1P = np.polyfit(_POINTS, np.log1p(_POINTS) / _POINTS, 7).round(7).tolist()


@functools.cache
def misses(sigmoid: Sigmoid, clips: bool) -> Array:
    """`label - sigmoid(score)` at `[step, label]`. With `clips`, a score past the limit counts as certain."""
    scores = (2 * np.arange(sigmoid.last - 1) / sigmoid.steps - 1) * sigmoid.limit
    table = np.arange(2) - np.r_[0, 1 / (1 + np.exp(-scores)), 1][:, None]
    table[[0, -1]] *= clips
    return table.astype(np.float32)


def misses_of(lanes: Lanes, sigmoid: Sigmoid, table: Any, scores: Any, labels: Any, used: int) -> Any:
    """Look the first `used` lanes up in a table of `misses`. The others are zero. NaN counts as a very low score."""
    builder, found = lanes.builder, lanes.constant(0)
    low, high = lanes.constant(0), lanes.constant(sigmoid.last)
    place = lanes.fma(scores, lanes.constant(sigmoid.steps_a_unit), lanes.constant((sigmoid.last + 1) // 2))
    place = builder.select(builder.fcmp_ordered(">", place, low), place, low)
    steps = builder.fptosi(builder.select(builder.fcmp_ordered("<", place, high), place, high), labels.type)
    entries = builder.add(builder.add(steps, steps), labels)
    for lane in map(I32, range(used)):
        entry = builder.zext(builder.extract_element(entries, lane), I64)
        found = builder.insert_element(found, item(builder, table, F32, entry), lane)
    return found


def loss_of(lanes: Lanes, scores: Any, labels: Any, count: Any) -> Any:
    """The sum of `-log sigmoid(+-score)` over that many lanes, saturated or not."""
    builder, sizes, numbers = lanes.builder, lanes.call("fabs", scores), Lanes(lanes.builder, lanes.width, kind=I32)
    small = builder.fmul(lanes.call("minnum", sizes, lanes.constant(16)), lanes.constant(-1 / 16))
    decay = lanes.polynomial(small, *(1 / math.factorial(power) for power in range(8, -1, -1)))
    for _ in range(4):  # from exp(-size / 16)
        decay = builder.fmul(decay, decay)
    signs = lanes.fma(builder.sitofp(labels, lanes.type), lanes.constant(-2), lanes.constant(1))
    wrong = builder.fmul(lanes.fma(scores, signs, sizes), lanes.constant(0.5))
    losses = lanes.fma(lanes.polynomial(decay, *_LOG1P), decay, wrong)
    real = builder.icmp_signed("<", numbers.type(list(range(lanes.width))), numbers.splat(count))
    return total(builder, builder.select(real, losses, lanes.constant(0)))
