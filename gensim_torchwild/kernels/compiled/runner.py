"""The loop that runs a plan: a list of operations, in order.

    GATHER   vector = forward * sum of the inputs; or for `dm_concat`, the inputs side by side
    SCATTER  each input += factor * its weight * result
    STEP     one step of SGD, in which `vector` predicts the label of each output row: see `descent`

It is emitted for one length of row, so that sweeps are unrolled and rows stay in registers.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...native.routine import Routine
from ...native.turnstile import turn
from ...native.vectors import F32, F64, I32, I64, Lanes, Record, cases, chunks, item, loop, total, variable, widest
from .descent import LANES, Block, Shape, rows_in
from .fetcher import Fetcher

#: The first step of a block has the number of its steps as its kind.
SCATTER, GATHER, STEP = -1, 0, 1

#: Rows, vectors and lists are addresses. A list of rows is of int64.
OPERATION = np.dtype(
    [
        ("kind", np.int32),
        ("count", np.int32),
        ("rows", np.int64),  # distinct output rows, each with its label added to it
        ("target", np.int64),  # one more, with the label 1; or 0 for none
        ("numbers", np.int64),  # `sigmoid.misses`
        ("vector", np.int64),
        ("result", np.int64),  # a step sets `result = base + factor * error`
        ("base", np.int64),
        ("factor", np.float32),
        ("alpha", np.float32),
        ("inputs", np.int64),
        ("weights", np.int64),  # a float32 for each input
        ("gathered", np.int32),  # how many of the inputs are summed
        ("learners", np.int32),  # and how many are scattered to
        ("forward", np.float32),
    ],
    align=True,
)
#: What `run` is given, and what it adds to.
PROGRAM = np.dtype(
    [
        *((name, np.int64) for name in ("operations", "operation_count")),
        *((name, np.int64) for name in ("fetches", "fetch_count", "fetch_lead")),  # rows, in the order of their use
        *((name, np.int64) for name in ("gains", "gain_bytes")),  # room for the gains of each step of a block
        ("turnstile", np.int64),  # its address, or 0 while steps need not take turns
        *((name, np.float64) for name in ("loss", "score_sizes", "scores")),  # sums of the loss, |score| and 1
    ]
)


def _gather(builder: Any, shape: Shape, op: Record, fetcher: Fetcher) -> None:
    inputs, count, vector, forward = op.inputs, op.gathered, op.vector, op.forward
    if shape.concatenates:
        for k, row in rows_in(builder, inputs, count):
            for chunk in chunks(builder, 0, shape.size, 8):
                for lanes in chunk:
                    lanes.store(_slice(builder, shape, vector, k), lanes.load(row))
        return
    for chunk in chunks(builder, 0, shape.size, 2 * widest() - 3):
        sums = [variable(builder, lanes.constant(0)) for lanes in chunk]
        for k, row in rows_in(builder, inputs, count):
            if shape.subwords:
                fetcher.fetch(k, chunk)
            for lanes, part in zip(chunk, sums, strict=True):
                builder.store(builder.fadd(builder.load(part), lanes.load(row)), part)
        for lanes, part in zip(chunk, sums, strict=True):
            lanes.store(vector, builder.fmul(builder.load(part), lanes.splat(forward)))
    if shape.subwords:
        fetcher.move_on(count)


def _scatter(builder: Any, shape: Shape, op: Record, factor: Any, fetcher: Fetcher) -> None:
    inputs, count, weights, result = op.inputs, op.learners, op.weights, op.result
    for chunk in chunks(builder, 0, shape.size, 2 * widest() - 3):
        held = [lanes.load(result) for lanes in chunk]
        for k, row in rows_in(builder, inputs, count):
            if shape.subwords:
                fetcher.fetch(k, chunk)
            if shape.concatenates:
                held = [lanes.load(_slice(builder, shape, result, k)) for lanes in chunk]
            weight = builder.fmul(item(builder, weights, F32, k), factor)
            for lanes, part in zip(chunk, held, strict=True):
                lanes.store(row, lanes.fma(lanes.splat(weight), part, lanes.load(row)))
    if shape.subwords:
        fetcher.move_on(count)


def _slice(builder: Any, shape: Shape, vector: Any, number: Any) -> Any:
    return builder.add(vector, builder.mul(number, I64(4 * shape.size)))


@Routine
def run(builder: Any, shape: Shape, address: Any) -> None:
    """Takes a `PROGRAM`."""
    program = Record(builder, address, PROGRAM)
    fetcher, operations, ahead = Fetcher(builder, program, shape.learns), program.operations, variable(builder, I64(0))
    sizes, scores = variable(builder, Lanes(builder, LANES).constant(0)), variable(builder, I32(0))

    def operation(number: Any) -> Record:
        return Record(builder, builder.add(operations, builder.mul(number, I64(OPERATION.itemsize))), OPERATION)

    with loop(builder, I64(0), program.operation_count, ahead) as number:
        op = operation(number)
        fetcher.keep_up_with(number)
        for kind in cases(builder, op.kind, range(SCATTER, shape.block + 1)):
            builder.store(I64(max(kind, 1)), ahead)
            if kind < STEP:
                _gather(builder, shape, op, fetcher) if kind == GATHER else _scatter(
                    builder, shape, op, op.factor, fetcher
                )
                continue
            steps = [operation(builder.add(number, I64(n))) for n in range(kind)]
            for step in steps * shape.pools:
                _gather(builder, shape, step, fetcher)
            block = Block(builder, shape, program, steps, sizes)
            block.find_gains()
            floats = builder.mul(builder.zext(builder.add(op.count, I32(kind)), I64), I64(shape.hidden))
            with turn(builder, program.turnstile if shape.takes_turns else I64(0), floats):
                block.update(fetcher)
            for step in steps * shape.pools:
                _scatter(builder, shape, step, F32(1), fetcher)
            builder.store(
                builder.add(builder.load(scores), builder.mul(builder.add(op.count, I32(1)), I32(kind))), scores
            )
    program.add("score_sizes", total(builder, builder.load(sizes)))
    program.add("scores", builder.sitofp(builder.load(scores), F64))
