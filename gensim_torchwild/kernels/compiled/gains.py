"""From scores to gains, `(label - sigmoid(score)) * alpha`, and to losses, as vector code with one lane a row."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numba.types import boolean, float32, int64

from ...native.vectors import F64, I64, Lanes, pick

#: Lists of words and labels are read this many at a time, and must be padded for it.
LANES = 8


class Sigmoid(NamedTuple):
    """gensim's sigmoids are tables, and equal results need the same steps."""

    limit: Any  # a row whose score is this far from zero is left alone
    steps_a_unit: Any  # at which the table is read
    half_step: Any  # of those at which it was filled


#: 1000 steps over (-6, 6), but read at 83 a unit, so it is slightly biased: s(0) is 0.494.
WORD2VEC_SIGMOID = Sigmoid(*map(np.float32, (6, 83, 6 / 1000)))
#: 512 steps over (-8, 8).
FASTTEXT_SIGMOID = Sigmoid(*map(np.float32, (8, 32, 8 / 512)))


class Rule(NamedTuple):
    """The last arguments of a step. The first three are those of `Sigmoid`."""

    limit: Any
    steps_a_unit: Any
    half_step: Any
    clips: Any  # a score past the limit counts as certain, and is not skipped
    compute_loss: Any
    sums: Any  # the address of float64: LANES partial losses, then LANES values that turn NaN if a score is not finite


RULE_TYPES = (float32, float32, float32, boolean, boolean, int64)


def _tanh(lanes: Lanes, x: Any) -> Any:
    """The [7/6] Pade approximant: within 1e-6 up to 3, and 2e-5 up to 4."""
    square = lanes.builder.fmul(x, x)
    above = lanes.builder.fmul(x, lanes.polynomial(square, 1, 378, 17325, 135135))
    return lanes.builder.fdiv(above, lanes.polynomial(square, 28, 3150, 62370, 135135))


def _loss(lanes: Lanes, scores: Any, labels: Any) -> Any:
    """`-log sigmoid(+-score)`, within 5e-4, saturated or not."""
    builder, constant = lanes.builder, lanes.constant
    wrong = builder.fmul(scores, lanes.polynomial(labels, -2, 1))
    half = builder.fmul(lanes.call("fabs", scores), constant(0.5))
    t = _tanh(lanes, builder.select(builder.fcmp_ordered("<", half, constant(4)), half, constant(4)))
    u = builder.fdiv(builder.fsub(constant(1), t), builder.fadd(constant(3), t))
    hinge = builder.select(builder.fcmp_ordered(">", wrong, constant(0)), wrong, constant(0))
    return lanes.fma(u, lanes.polynomial(builder.fmul(u, u), 2 / 7, 2 / 5, 2 / 3, 2), hinge)  # 2 atanh(u)


def _keep_sums(lanes: Lanes, rule: Rule, scores: Any, labels: Any, used: Any) -> None:
    builder = lanes.builder

    def accumulate(at: int, values: Any) -> None:
        values, doubles = builder.select(used, values, lanes.constant(0)), Lanes(builder, LANES, I64(at), F64)
        if lanes.width > LANES:
            values = builder.fadd(pick(builder, values, range(LANES)), pick(builder, values, range(LANES, 2 * LANES)))
        doubles.store(rule.sums, builder.fadd(doubles.load(rule.sums), builder.fpext(values, doubles.type)))

    accumulate(LANES, builder.fsub(scores, scores))
    with builder.if_then(rule.compute_loss):
        accumulate(0, _loss(lanes, scores, labels))


def gains_of(builder: Any, rule: Rule, scores: Any, labels: Any, used: Any, alpha: Any) -> Any:
    """For `LANES` rows, or twice as many. A row that is not `used` gets none, and adds nothing to the sums."""
    lanes = Lanes(builder, scores.type.count)
    zero, limit, steps_a_unit = lanes.constant(0), lanes.splat(rule.limit), lanes.splat(rule.steps_a_unit)
    within = builder.fcmp_ordered("<", lanes.call("fabs", scores), limit)
    step = lanes.call("floor", lanes.fma(scores, steps_a_unit, builder.fmul(limit, steps_a_unit)))
    tanh = _tanh(lanes, lanes.fma(step, lanes.splat(rule.half_step), builder.fmul(limit, lanes.constant(-0.5))))
    miss = lanes.fma(tanh, lanes.constant(-0.5), builder.fsub(labels, lanes.constant(0.5)))
    certain = builder.fsub(labels, builder.select(builder.fcmp_ordered(">", scores, zero), lanes.constant(1), zero))
    beyond = builder.fmul(certain, lanes.splat(builder.uitofp(rule.clips, lanes.kind)))
    gains = builder.select(used, builder.fmul(builder.select(within, miss, beyond), alpha), zero)
    _keep_sums(lanes, rule, scores, labels, used)
    return gains
