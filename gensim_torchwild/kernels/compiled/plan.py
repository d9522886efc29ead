"""The plan of a stretch of a job: flat lists of operations and of rows, which `runner.run` then carries out.

Writing a plan reads no weight. Since it is written before it runs, every row is known in time to be prefetched.

Steps in a row that meet one list of output rows become a block, as long as they share no input and no target.
To tell, each step leaves its number as a *mark* on those, by a hash of their ids. A false match only ends a block.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...native import routine, simd
from ...native.jit import inline
from ...system.arrays import Array, address, aligned
from .descent import BLOCK, LANES
from .runner import GATHER, OPERATION, PROGRAM, SCATTER, STEP

_U = np.uint64

#: The most output rows that may be chosen between two calls of `make_room`, and as many operations, beside
#: one for each strand.
MOST_AT_ONCE = 256
#: A plan runs early if it grows past these. Only a wide window, or many negatives, get that far in one stretch.
_OPERATIONS, _CHOICES, _FETCHES = 512, 2048, 2048

#: The rows of `Plan.marks`, and their length.
INPUT_MARKS, TARGET_MARKS, DRAW_MARKS = range(3)
_MARKS = 4096
#: A row that one of this many steps has marked is still in the cache.
WARM = 128

_HEAD = np.dtype(
    [
        *PROGRAM.descr,
        *((name, np.int64) for name in ("routine", "size")),  # the address of `runner.run`, and the floats of a row
        ("longest_block", np.int64),  # that it can run
        *((name, np.int64) for name in ("listed", "chosen")),  # how much of `Plan.rows` and `Plan.choices` is in use
        *((name, np.int64) for name in ("steps", "block")),  # those of the job so far, and of the last block
        ("fetched", np.int64),  # by `start_fetching`
        ("block_rows", np.int64),  # the list that the last block meets, if the last operation is a step
    ]
)


class Plan(NamedTuple):
    head: Array  # one record
    operations: Array
    rows: Array  # lists of input rows, and Huffman paths. They last until the end of the stretch.
    weights: Array  # beside them: the factor by which an input row takes an error
    choices: Array  # lists of a target and its negatives. They last until the plan runs.
    fetches: Array
    gains: Array
    marks: Array


def new_plan(longest_path: int, fetch_lead: int, size: int) -> Plan:
    """`rows` and `weights` depend on the job, and are left empty."""
    plan = Plan(
        head=aligned(1, _HEAD),
        operations=aligned(_OPERATIONS + MOST_AT_ONCE + 32, OPERATION),
        rows=np.zeros(0, np.int64),
        weights=np.zeros(0, np.float32),
        choices=aligned(_CHOICES + MOST_AT_ONCE + 2 * LANES, np.int64),
        fetches=aligned(_FETCHES + 1, np.int64),
        gains=aligned(BLOCK * (max(longest_path, MOST_AT_ONCE) + 2 * LANES), np.float32),
        marks=np.empty((DRAW_MARKS + 1, _MARKS), np.uint16),
    )
    for name in ("operations", "fetches", "gains"):
        plan.head[name] = address(getattr(plan, name))
    plan.head["gain_bytes"], plan.head["fetch_lead"], plan.head["size"] = plan.gains.nbytes // BLOCK, fetch_lead, size
    return plan


@inline
def run(plan: Plan) -> None:
    """Carry out the operations so far."""
    head = plan.head[0]
    head.fetch_count = min(head.fetch_count, _FETCHES)
    routine.call((head.routine, simd.address_of(plan.head)))
    head.operation_count = head.block_rows = head.fetch_count = head.fetched = head.chosen = 0


@inline
def make_room(plan: Plan) -> None:
    if plan.head[0].operation_count > _OPERATIONS or plan.head[0].chosen > _CHOICES:
        run(plan)


@inline
def fetch(plan: Plan, row: Any, cold: bool) -> None:
    """Say that a row will be needed about here, and whether it is likely to be out of the cache."""
    plan.head[0].fetch_count = fetch_after(plan, plan.head[0].fetch_count, row, cold)


@inline
def fetch_after(plan: Plan, count: int, row: Any, cold: bool) -> int:
    """`fetch` for a loop that keeps the count itself. A list that is too long wraps round."""
    plan.fetches[_U(count & _FETCHES - 1)] = row
    return count + cold


@inline
def start_fetching(plan: Plan) -> None:
    """Prefetch the first rows of a plan while the rest is written, since no earlier operation will."""
    head = plan.head[0]
    while head.fetched < min(head.fetch_lead, head.fetch_count):
        simd.prefetch((plan.fetches[_U(head.fetched)], head.size, False))
        head.fetched += 1


@inline
def list_row(plan: Plan, place: int, row: Any, weight: Any) -> None:
    plan.rows[_U(place)], plan.weights[_U(place)] = row, weight


@inline
def clear_marks(plan: Plan) -> None:
    """So that blocks, and with them the rounding, follow from the job alone."""
    plan.head[0].steps = 0
    for kind in range(DRAW_MARKS + 1):
        for slot in range(_MARKS):
            plan.marks[kind, slot] = 1 << 15


@inline
def since(plan: Plan, kind: int, key: Any, now: Any) -> Any:
    """How many came between the last that marked this key, and number `now`. It may be too few."""
    return (now - 1 - np.int64(plan.marks[kind, _U(key & _MARKS - 1)])) & 0xFFFF


@inline
def mark(plan: Plan, kind: int, key: Any, now: Any) -> Any:
    """Gives `since`."""
    between = since(plan, kind, key, now)
    plan.marks[kind, _U(key & _MARKS - 1)] = now
    return between


@inline
def _operation(plan: Plan, kind: int) -> Any:
    head = plan.head[0]
    op = plan.operations[_U(head.operation_count)]
    op.kind, head.operation_count, head.block_rows = kind, head.operation_count + 1, 0
    return op


@inline
def _set_inputs(plan: Plan, op: Any, first: int) -> None:
    op.inputs, op.weights = simd.address_of(plan.rows) + 8 * first, simd.address_of(plan.weights) + 4 * first


@inline
def gather(plan: Plan, first: int, count: int, vector: int, factor: Any) -> None:
    """`vector = factor * sum(rows[first : first + count])`"""
    op = _operation(plan, GATHER)
    _set_inputs(plan, op, first)
    op.gathered, op.vector, op.forward = count, vector, factor


@inline
def scatter(plan: Plan, first: int, count: int, vector: int, factor: Any) -> None:
    """Each of `rows[first : first + count]` takes `factor * its weight * vector`."""
    op = _operation(plan, SCATTER)
    _set_inputs(plan, op, first)
    op.learners, op.result, op.factor = count, vector, factor


@inline
def add_to(plan: Plan, row: int, factor: Any, vector: int, one: int) -> None:
    """`row += factor * vector`. `one` is the address of that number."""
    head, op = plan.head[0], _operation(plan, SCATTER)
    plan.choices[_U(head.chosen)] = row
    op.inputs, op.weights = simd.address_of(plan.choices) + 8 * head.chosen, one
    op.learners, op.result, op.factor, head.chosen = 1, vector, factor, head.chosen + 1


class Pool(NamedTuple):
    """A hidden vector that is `forward * sum(rows[first : first + size])`. The first `learners` take the result."""

    first: int
    size: int
    learners: int
    forward: Any


NO_POOL = Pool(-1, 0, 0, np.float32(0))


class Prediction(NamedTuple):
    """A hidden vector, and where its error goes: `result = base + factor * error`. All three are addresses."""

    hidden: Any
    result: Any
    base: Any
    factor: Any
    alpha: Any
    pool: Pool


@inline
def step(plan: Plan, rows: int, count: int, target: int, misses: int, prediction: Prediction, clear: int) -> None:
    """One step on the labelled rows that are listed at the address `rows`, and on a `target` unless that is 0.

    It has no input and no target in common with the last `clear` steps.
    """
    head, pool = plan.head[0], prediction.pool
    joins = (head.block_rows == rows) & (head.block < head.longest_block) & (head.block <= clear)
    block = head.block + 1 if joins else 1
    op = _operation(plan, STEP)
    plan.operations[_U(head.operation_count - block)].kind = block
    head.block, head.block_rows, head.steps = block, rows, head.steps + 1
    op.rows, op.count, op.target, op.numbers, op.vector = rows, count, target, misses, prediction.hidden
    op.result, op.base, op.factor, op.alpha = prediction.result, prediction.base, prediction.factor, prediction.alpha
    if pool.first >= 0:
        _set_inputs(plan, op, pool.first)
        op.gathered, op.learners, op.forward = pool.size, pool.learners, pool.forward
