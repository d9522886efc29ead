"""The step of `sgd_step` for several hidden vectors at once. Each has its own target, and all have the same negatives.

That makes it two small products of matrices. A negative's row is fetched, read and written once for them all, and
the steps do not wait for each other's sigmoids. Only the scores are from the rows as they were: each step takes its
error from a row as the steps before it have left it. Otherwise input vectors would end up to a sixth too short.

Meanwhile the next block's rows are fetched a line at a time, and only into the second-level cache, which can await
many more lines than the first.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numba.types import boolean, int64, void

from ...native.vectors import (
    F32,
    I32,
    I64,
    Lanes,
    buffer,
    item,
    join,
    lane_sums,
    loop,
    primitive,
    sweep,
    sweep_blocks,
    variable,
    widen,
    widest,
)
from .gains import LANES, RULE_TYPES, Rule, gains_of

#: The steps of a block, which are scored two at a time, and its most negatives. These fit the registers of AVX2.
STEPS, NEGATIVES = 6, 5

#: The fields that a block reads of each step. Rows are addresses. An idle step has a target of -1, and spare rows.
STEP_FIELDS = [
    *((name, np.int64) for name in ("hidden", "target_row", "result", "next_target")),
    *(("target", np.int32), ("alpha", np.float32), ("factor", np.float32)),
]
_OFFSETS = {name: field[1] for name, field in (np.dtype(STEP_FIELDS).fields or {}).items()}


class Block(NamedTuple):
    """The arguments, which a `Rule` follows. Rows and lists are addresses."""

    steps: Any  # records that begin with `STEP_FIELDS`
    step_bytes: Any  # from one to the next, forwards or backwards
    rows: Any  # of the negatives
    words: Any  # int32, beside them; the one before the first may be read
    length: Any
    coming: Any  # a list of `NEGATIVES` rows to prefetch
    spare: Any  # a row of zeros, which stands in for missing negatives
    size: Any
    targets: Any  # whether the targets train, and not the negatives alone
    adds: Any  # whether the error is added to the result, or replaces it


def _field(builder: Any, a: Block, step: Any, name: str, kind: Any = I64) -> Any:
    record = builder.add(a.steps, builder.mul(step, a.step_bytes))
    return item(builder, builder.add(record, I64(_OFFSETS[name])), kind, I64(0))


def _scores(builder: Any, a: Block, pair: list[Any], negatives: list[Any], coming: list[Any]) -> Any:
    """`LANES` for each of two steps: its target's, then the negatives'."""
    wide = Lanes(builder, widest())
    sums = [[variable(builder, wide.type(None)) for _ in range(1 + NEGATIVES)] for _ in pair]
    hidden_rows, targets = ([_field(builder, a, step, name) for step in pair] for name in ("hidden", "target_row"))
    for lanes in sweep(builder, a.size):
        for row in coming:
            lanes.prefetch(row, level=2)
        hidden = [widen(builder, lanes.load(row)) for row in hidden_rows]
        for k in range(1 + NEGATIVES):
            values = [lanes.load(negatives[k - 1])] * 2 if k else [lanes.load(row) for row in targets]
            for part, value, totals in zip(hidden, values, sums, strict=True):
                builder.store(wide.fma(part, widen(builder, value), builder.load(totals[k])), totals[k])
    unused = [wide.type(None)] * (LANES - 1 - NEGATIVES)
    return lane_sums(builder, [part for totals in sums for part in (*map(builder.load, totals), *unused)])


def _used(builder: Any, a: Block, step: Any) -> Any:
    """A negative that hit a step's target is skipped in that step."""
    words = Lanes(builder, LANES, I64(-1), I32)
    place, target = words.type(list(range(LANES))), words.splat(_field(builder, a, step, "target", I32))
    missed = builder.icmp_signed("!=", words.load(a.words), target)
    listed = builder.icmp_signed("<=", place, words.splat(builder.trunc(a.length, I32)))
    used = builder.insert_element(builder.and_(missed, listed), a.targets, I32(0))
    return builder.and_(used, builder.icmp_signed(">=", target, words.constant(0)))


def _gain(builder: Any, a: Block, rule: Rule, negatives: list[Any], gains: Any) -> None:
    lanes = Lanes(builder, LANES)
    with loop(builder, I64(0), I64(STEPS), 2) as first:
        pair, both = [first, builder.add(first, I64(1))], Lanes(builder, 2 * LANES, builder.mul(first, I64(LANES)))
        coming = [item(builder, a.coming, I64, builder.udiv(first, I64(2)))]
        coming += [_field(builder, a, step, "next_target") for step in pair]
        scores = _scores(builder, a, pair, negatives, coming)
        used = join(builder, *(_used(builder, a, step) for step in pair))
        alpha = join(builder, *(lanes.splat(_field(builder, a, step, "alpha", F32)) for step in pair))
        labels = both.type([float(lane % LANES == 0) for lane in range(2 * LANES)])
        both.store(gains, gains_of(builder, rule, scores, labels, used, alpha))


def _exchange(block: list[Lanes], row: Any, takers: list[tuple[Any, list[Any], list[Any]]]) -> None:
    """A taker is the address of a gain, and a step's parts of its hidden vector and of its error, which grows."""
    builder, values = block[0].builder, [lanes.load(row) for lanes in block]
    for gain, hidden, error in takers:
        factor = block[0].splat(item(builder, gain, F32, I64(0)))
        for k, lanes in enumerate(block):
            error[k] = builder.fmul(factor, values[k]) if error[k] is None else lanes.fma(factor, values[k], error[k])
            values[k] = lanes.fma(factor, hidden[k], values[k])
    for lanes, value in zip(block, values, strict=True):
        lanes.store(row, value)


def _update(builder: Any, a: Block, negatives: list[Any], gains: Any) -> None:
    """Each row is stored before the next is loaded, so one that is listed twice gets both updates."""
    steps = [I64(step) for step in range(STEPS)]

    def gain(step: int, k: int) -> Any:
        return builder.add(gains, I64(4 * (step * LANES + k)))

    for block in sweep_blocks(builder, a.size, widest() // 8):
        for k in range(STEPS // 2, NEGATIVES):
            for lanes in block:
                lanes.prefetch(item(builder, a.coming, I64, I64(k)), level=2)
        hidden = [[lanes.load(_field(builder, a, step, "hidden")) for lanes in block] for step in steps]
        errors: list[list[Any]] = [[None] * len(block) for _ in steps]
        for k, row in enumerate(negatives, 1):
            _exchange(block, row, [(gain(step, k), hidden[step], errors[step]) for step in range(STEPS)])
        for number, step in enumerate(steps):
            _exchange(
                block, _field(builder, a, step, "target_row"), [(gain(number, 0), hidden[number], errors[number])]
            )
            result, factor = _field(builder, a, step, "result"), _field(builder, a, step, "factor", F32)
            base = builder.select(a.adds, result, a.spare)
            for lanes, error in zip(block, errors[number], strict=True):
                lanes.store(result, lanes.fma(lanes.splat(factor), error, lanes.load(base)))


@primitive(void(*[int64] * 8, boolean, boolean, *RULE_TYPES))
def descend_block(builder: Any, *values: Any) -> None:
    """Takes `Block` and `Rule`, and gives each step's result its `factor * error`."""
    a, rule = Block(*values[: len(Block._fields)]), Rule(*values[len(Block._fields) :])
    negatives = [
        builder.select(builder.icmp_signed(">", a.length, I64(k)), item(builder, a.rows, I64, I64(k)), a.spare)
        for k in range(NEGATIVES)
    ]
    gains = buffer(builder, STEPS * LANES)
    _gain(builder, a, rule, negatives, gains)
    _update(builder, a, negatives, gains)
