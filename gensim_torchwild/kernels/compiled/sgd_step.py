"""One gradient step of one hidden vector on a group of output rows, as vector code.

score = hidden . row                           first pass over the rows
gain  = (label - sigmoid(score)) * alpha       one lane a row
error = sum(gain * row); row += gain * hidden  second pass

The hidden vector and the error stay in registers while the rows go by.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from numba.types import boolean, float32, int64, void

from ...native.vectors import (
    F32,
    I32,
    I64,
    Lanes,
    buffer,
    item,
    lane_sums,
    loop,
    primitive,
    sweep_held,
    variable,
    widen,
    widest,
)
from .gains import LANES, RULE_TYPES, Rule, gains_of

#: The most rows in a group.
GROUP = 32


class Group(NamedTuple):
    """The arguments of a step, which a `Rule` follows. Rows and lists are addresses."""

    hidden: Any
    rows: Any
    labels: Any
    length: Any
    coming: Any  # a list as long, of rows to prefetch
    words: Any  # int32, beside the rows
    target: Any  # a row of this word with label 0 is a negative that hit the target: it is skipped
    result: Any
    base: Any
    size: Any
    factor: Any
    alpha: Any
    frozen: Any


def _partial(builder: Any, k: Any) -> Lanes:
    return Lanes(builder, widest(), builder.mul(k, I64(widest())))


def _score(builder: Any, a: Group, partials: Any) -> None:
    """Leave a vector for each row, whose lanes add up to its score."""
    for block in sweep_held(builder, a.size):
        hidden, later = [lanes.load(a.hidden) for lanes in block], builder.icmp_signed(">", block[0].at, I64(0))
        with loop(builder, I64(0), a.length) as k:
            row, wide = item(builder, a.rows, I64, k), _partial(builder, k)
            totals = [builder.select(later, wide.load(partials), wide.constant(0)), wide.constant(-0.0)]
            for lanes, part in zip(block, hidden, strict=True):  # two sums in turn, which do not wait for each other
                totals = [totals[1], wide.fma(widen(builder, part), widen(builder, lanes.load(row)), totals[0])]
            wide.store(partials, builder.fadd(*totals))


def _gain(builder: Any, a: Group, rule: Rule, partials: Any, gains: Any, at_once: int) -> None:
    with loop(builder, I64(0), a.length, at_once) as first:
        lanes, words = Lanes(builder, at_once, first), Lanes(builder, at_once, first, I32)
        parts = [_partial(builder, builder.add(first, I64(k))).load(partials) for k in range(at_once)]
        labels, left = lanes.load(a.labels), words.splat(builder.trunc(builder.sub(a.length, first), I32))
        missed = builder.icmp_signed("!=", words.load(a.words), words.splat(builder.trunc(a.target, I32)))
        used = builder.or_(missed, builder.fcmp_ordered(">", labels, lanes.constant(0)))
        used = builder.and_(used, builder.icmp_signed("<", words.type(list(range(at_once))), left))
        lanes.store(gains, gains_of(builder, rule, lane_sums(builder, parts), labels, used, lanes.splat(a.alpha)))


def _update(builder: Any, a: Group, gains: Any, learn: bool, fetch: bool) -> None:
    for block in sweep_held(builder, a.size):
        hidden = [lanes.load(a.hidden) for lanes in block]
        errors = [variable(builder, lanes.type(None)) for lanes in block]
        with loop(builder, I64(0), a.length) as k:
            row, coming = item(builder, a.rows, I64, k), item(builder, a.coming, I64, k)
            gain = item(builder, gains, F32, k)
            for lanes, part, error in zip(block, hidden, errors, strict=True):
                if fetch:
                    lanes.prefetch(coming, write=learn)
                value = lanes.load(row)
                builder.store(lanes.fma(lanes.splat(gain), value, builder.load(error)), error)
                if learn:
                    lanes.store(row, lanes.fma(lanes.splat(gain), part, value))
        for lanes, error in zip(block, errors, strict=True):
            lanes.store(a.result, lanes.fma(lanes.splat(a.factor), builder.load(error), lanes.load(a.base)))


def _descend(builder: Any, values: tuple[Any, ...], at_once: int, fetch: bool) -> None:
    a, rule = Group(*values[: len(Group._fields)]), Rule(*values[len(Group._fields) :])
    partials, gains = buffer(builder, GROUP * widest()), buffer(builder, GROUP)
    _score(builder, a, partials)
    _gain(builder, a, rule, partials, gains, at_once)
    with builder.if_else(a.frozen) as branches:
        for branch, learn in zip(branches, (False, True), strict=True):
            with branch:
                _update(builder, a, gains, learn, fetch)


_SIGNATURE = void(*[int64] * 10, float32, float32, boolean, *RULE_TYPES)


@primitive(_SIGNATURE)
def descend_group(builder: Any, *values: Any) -> None:
    """Takes `Group` and `Rule`, and sets `result = base + factor * error`. A row that is listed twice learns twice."""
    _descend(builder, values, LANES, True)


@primitive(_SIGNATURE)
def descend_long_group(builder: Any, *values: Any) -> None:
    """The same for a Huffman path. It reads labels twice as many at a time, and prefetches nothing."""
    _descend(builder, values, 2 * LANES, False)
