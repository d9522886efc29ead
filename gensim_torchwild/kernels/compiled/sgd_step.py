"""One gradient step on a group of output rows, as vector code.

score = hidden . row                           first pass, all rows at once
gain  = (label - sigmoid(score)) * alpha       one lane a row
error = sum(gain * row); row += gain * hidden  second pass
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numba.types import boolean, float32, int64, void

from ...native.vectors import (
    F64,
    I32,
    I64,
    WIDEST,
    Lanes,
    item,
    lane_sums,
    pick,
    primitive,
    sweep,
    sweep_unrolled,
    variable,
    widen,
)

#: The most rows in a group. Their running sums fit the registers of AVX2.
GROUP = 6
#: Lists of rows and labels are read this many at a time, and must be padded for it.
LANES = 8
#: How many steps past its own a list of rows is read, for prefetching.
AHEAD = 2


class Sigmoid(NamedTuple):
    """gensim's sigmoids are tables, and equal results need the same steps."""

    limit: Any  # a row whose score is this far from zero is left alone
    steps_a_unit: Any  # at which the table is read
    half_step: Any  # of those at which it was filled


#: 1000 steps over (-6, 6), but read at 83 a unit, so it is slightly biased: s(0) is 0.494.
WORD2VEC_SIGMOID = Sigmoid(*map(np.float32, (6, 83, 6 / 1000)))
#: 512 steps over (-8, 8).
FASTTEXT_SIGMOID = Sigmoid(*map(np.float32, (8, 32, 8 / 512)))


class Group(NamedTuple):
    """The arguments of a step. Rows and lists are addresses."""

    hidden: Any
    rows: Any
    labels: Any
    length: Any
    step_bytes: Any  # from `rows` to the list of the next step
    words: Any  # int32, beside the rows
    target: Any  # a row of this word with label 0 is a negative that hit the target: it is skipped
    result: Any
    base: Any
    factor: Any
    alpha: Any
    size: Any
    sums: Any  # float64: LANES partial losses, then LANES values that turn NaN if a score is not finite
    frozen: Any
    compute_loss: Any
    clips: Any  # a score past the limit counts as certain, and is not skipped
    limit: Any  # this and the next two are those of `Sigmoid`
    steps_a_unit: Any
    half_step: Any


class _Coming(NamedTuple):
    """Rows to prefetch during a sweep. They go a line at a time, because a CPU drops most of a burst."""

    rows: Any  # the address of their list, which is read each time: there are no registers to spare
    places: range
    cache_level: int = 1

    def fetch(self, lanes: Lanes, write: bool = False) -> None:
        for k in self.places:
            # x86 fetches for writing only into the first level.
            lanes.prefetch(
                item(lanes.builder, self.rows, I64, I64(k)), self.cache_level, write and self.cache_level == 1
            )


def _sweep(builder: Any, a: Group, rows: list[Any]) -> Iterator[Lanes]:
    return (sweep_unrolled if len(rows) == GROUP else sweep)(builder, a.size)


def _listed(builder: Any, rows: Any, count: int) -> list[Any]:
    return [item(builder, rows, I64, I64(k)) for k in range(count)]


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


def _scores(builder: Any, a: Group, rows: list[Any], coming: _Coming) -> Any:
    wide = Lanes(builder, WIDEST)
    sums = [variable(builder, wide.type(None)) for _ in rows]
    for lanes in _sweep(builder, a, rows):
        coming.fetch(lanes)
        hidden = widen(builder, lanes.load(a.hidden))
        for row, total in zip(rows, sums, strict=True):
            builder.store(wide.fma(hidden, widen(builder, lanes.load(row)), builder.load(total)), total)
    return lane_sums(builder, [builder.load(total) for total in sums])


def _used(builder: Any, a: Group) -> Any:
    lanes, words = Lanes(builder, LANES), Lanes(builder, LANES, kind=I32)
    missed = builder.icmp_signed("!=", words.load(a.words), words.splat(builder.trunc(a.target, I32)))
    return builder.or_(missed, builder.fcmp_ordered(">", lanes.load(a.labels), lanes.constant(0)))


def _keep_sums(builder: Any, a: Group, scores: Any, used: Any, count: int) -> None:
    """Comes after the update, which the next step is waiting for."""
    lanes = Lanes(builder, LANES)

    def accumulate(at: int, values: Any) -> None:
        doubles = Lanes(builder, LANES, I64(at), F64)
        doubles.store(a.sums, builder.fadd(doubles.load(a.sums), builder.fpext(values, doubles.type)))

    accumulate(LANES, builder.fsub(scores, scores))
    with builder.if_then(a.compute_loss):
        loss = builder.select(used, _loss(lanes, scores, lanes.load(a.labels)), lanes.constant(0))
        accumulate(0, pick(builder, loss, [lane if lane < count else LANES for lane in range(LANES)]))


def _gains(builder: Any, a: Group, scores: Any, used: Any) -> Any:
    lanes = Lanes(builder, LANES)
    zero, labels = lanes.constant(0), lanes.load(a.labels)
    limit, steps_a_unit = lanes.splat(a.limit), lanes.splat(a.steps_a_unit)
    within = builder.fcmp_ordered("<", lanes.call("fabs", scores), limit)
    step = lanes.call("floor", lanes.fma(scores, steps_a_unit, builder.fmul(limit, steps_a_unit)))
    tanh = _tanh(lanes, lanes.fma(step, lanes.splat(a.half_step), builder.fmul(limit, lanes.constant(-0.5))))
    miss = lanes.fma(tanh, lanes.constant(-0.5), builder.fsub(labels, lanes.constant(0.5)))
    certain = builder.fsub(labels, builder.select(builder.fcmp_ordered(">", scores, zero), lanes.constant(1), zero))
    beyond = builder.fmul(certain, lanes.splat(builder.select(a.clips, a.alpha, a.alpha.type(0))))
    gains = builder.fmul(miss, lanes.splat(a.alpha))
    return builder.select(builder.and_(used, within), gains, builder.select(used, beyond, zero))


def _update(builder: Any, a: Group, rows: list[Any], gains: Any, coming: _Coming) -> Iterator[tuple[Lanes, Any]]:
    """Emit the second pass. The body of the caller's `for` gets each part of the error."""
    broadcast = [pick(builder, gains, [k] * WIDEST) for k in range(len(rows))]
    with builder.if_else(a.frozen) as branches:
        for branch, learn in zip(branches, (False, True), strict=True):
            with branch:
                for lanes in _sweep(builder, a, rows):
                    coming.fetch(lanes, write=learn)
                    yield lanes, _exchange(lanes, lanes.load(a.hidden), rows, broadcast, learn)


def _exchange(lanes: Lanes, hidden: Any, rows: list[Any], gains: list[Any], learn: bool) -> Any:
    error = None
    for row, wide_gain in zip(rows, gains, strict=True):
        # Each row is stored before the next is loaded, so one that is listed twice gets both updates.
        gain, value = pick(lanes.builder, wide_gain, range(lanes.width)), lanes.load(row)
        error = lanes.builder.fmul(gain, value) if error is None else lanes.fma(gain, value, error)
        if learn:
            lanes.store(row, lanes.fma(gain, hidden, value))
    return error


def _groups(builder: Any, a: Group) -> Iterator[list[Any]]:
    """Emit the body of the caller's `for` once for each size of group, and choose one by `a.length`."""
    done = builder.append_basic_block("done")
    switch = builder.switch(a.length, done)
    for count in range(1, GROUP + 1):
        case = builder.append_basic_block(f"group{count}")
        switch.add_case(I64(count), case)
        builder.position_at_end(case)
        yield _listed(builder, a.rows, count)
        builder.branch(done)
    builder.position_at_end(done)


_SIGNATURE = void(*[int64] * 9, float32, float32, int64, int64, *[boolean] * 3, *[float32] * 3)


@primitive(_SIGNATURE)
def descend_group(builder: Any, *values: Any) -> None:
    """Takes `Group`, and sets `result = base + factor * error`."""
    a = Group(*values)
    for rows in _groups(builder, a):
        scores, used = _scores(builder, a, rows, _Coming(None, range(0))), _used(builder, a)
        gains = _gains(builder, a, scores, used)
        later = builder.add(a.rows, builder.mul(a.step_bytes, I64(AHEAD)))
        for lanes, error in _update(builder, a, rows, gains, _Coming(later, range(len(rows)))):
            lanes.store(a.result, lanes.fma(lanes.splat(a.factor), error, lanes.load(a.base)))
        _keep_sums(builder, a, scores, used, len(rows))


@primitive(_SIGNATURE)
def descend_wide_group(builder: Any, *values: Any) -> None:
    """Takes `Group`, and sets `result = factor * base + error`.

    It is for rows so long that one group fills the first-level cache. So the rows listed next are fetched
    only into the second, and during both passes.
    """
    a = Group(*values)
    for rows in _groups(builder, a):
        following = builder.add(a.rows, I64(8 * len(rows)))
        scores, used = _scores(builder, a, rows, _Coming(following, range(2), 2)), _used(builder, a)
        for lanes, error in _update(
            builder, a, rows, _gains(builder, a, scores, used), _Coming(following, range(2, GROUP), 2)
        ):
            lanes.store(a.result, lanes.fma(lanes.splat(a.factor), lanes.load(a.base), error))
        _keep_sums(builder, a, scores, used, len(rows))
