"""The step that every mode shares: a hidden vector predicts a word (Mikolov et al. 2013).

A loss chooses output rows and their labels, and `descend` trains them.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from . import simd
from .descent import AHEAD, GROUP, LANES, descend_group, descend_wide_group
from .interface import Array
from .jit import CHECKED, inline, shared
from .sampling import NEGATIVES, advance, pick_negative
from .tables import Table, merge_rows, row, tier_of

_F = np.float32
_U = np.uint64

#: Negatives are drawn for this many steps at once.
DRAWN_STEPS = 128

#: Places in `Scratch.counters`.
EFFECTIVE, PREDICTIONS, SKIPPED, CURSOR, CLOCK, NEXT_TICK = range(6)


class Model(NamedTuple):
    """`Settings` and the arrays, in the form that compiled code takes."""

    words: Table
    docs: Table
    nodes: Table
    outputs: Table
    word_locks: Array
    doc_locks: Array
    keep: Array
    alias: Array
    path_ends: Array
    paths: Array
    due: Array  # merge schedules of words, nodes and outputs
    tick: int
    size: int
    hidden: int
    window: int
    negative: int
    tag_count: int
    null_word: int
    hs: bool
    shrink_windows: bool
    mean: bool
    share_negatives: bool
    compute_loss: bool
    frozen: bool  # inference: only document vectors learn


class Scratch(NamedTuple):
    """One worker's own memory."""

    hidden: Array
    error: Array
    zeros: Array
    inputs: Array  # addresses of the rows that make up the hidden vector
    factors: Array  # and the share of the error that each gets
    path: Array  # addresses of the target's Huffman nodes
    path_labels: Array
    drawn: Array  # for each of DRAWN_STEPS steps, a place for the target's address, then the negatives'
    drawn_labels: Array
    kept: Array  # the current text after subsampling
    streams: Array
    counters: Array
    sums: Array
    stop: Array


class Choice(NamedTuple):
    """Output rows: where their addresses and labels are listed, how many, and the target's own row."""

    rows: Any
    labels: Any
    length: Any
    target: Any
    step_bytes: Any


@inline
def descend(
    model: Model, scratch: Scratch, choice: Choice, hidden: int, alpha: Any, result: int, base: int, factor: Any
) -> None:
    """Train the chosen rows on `hidden`, and set `result = base + factor * error`."""
    for k in range(0, choice.length, GROUP):
        descend_group((
            hidden, choice.rows + 8 * k, choice.labels + 4 * k, min(choice.length - k, GROUP), choice.step_bytes,
            choice.target, result, result if k else base, factor, alpha, model.hidden,
            simd.address_of(scratch.sums), model.frozen, model.compute_loss,
        ))  # fmt: skip


@inline
def descend_wide(model: Model, scratch: Scratch, choice: Choice, alpha: Any, error: int, last: bool) -> int:
    """Train long rows on `scratch.hidden`. Takes the address of the error so far, and gives that of the new sum.

    The cache has no room to spare: `scratch.zeros` is not read, and the `last` choice overwrites the hidden vector.
    """
    hidden = simd.address_of(scratch.hidden)
    for k in range(0, choice.length, GROUP):
        result = hidden if last and k + GROUP >= choice.length else simd.address_of(scratch.error)
        base, carry = (hidden, _F(0)) if error == simd.address_of(scratch.zeros) else (error, _F(1))
        descend_wide_group((
            hidden, choice.rows + 8 * k, choice.labels + 4 * k, min(choice.length - k, GROUP), choice.step_bytes,
            choice.target, result, base, carry, alpha, model.hidden,
            simd.address_of(scratch.sums), model.frozen, model.compute_loss,
        ))  # fmt: skip
        error = result
    return error


@inline
def train_row(model: Model, scratch: Scratch, choice: Choice, source: int, alpha: Any, lock: Any) -> None:
    """One input row is the hidden vector, and takes the error."""
    error, zeros = simd.address_of(scratch.error), simd.address_of(scratch.zeros)
    direct = choice.length <= GROUP  # otherwise later groups must still see the row as it was
    descend(model, scratch, choice, source, alpha, source if direct else error, source if direct else zeros, lock)
    if not direct:
        simd.add_scaled((source, _F(1), error, model.size))


@inline
def _choose_path(model: Model, scratch: Scratch, target: Any) -> Choice:
    """Hierarchical softmax: the nodes on the way to the target."""
    start = model.path_ends[_U(target)]
    count = model.path_ends[_U(target + 1)] - start
    for k in range(count):
        turn = model.paths[_U(start + k)]
        scratch.path[_U(k)], scratch.path_labels[_U(k)] = row(model.nodes, turn >> 1), turn & 1
    return Choice(simd.address_of(scratch.path), simd.address_of(scratch.path_labels), count, np.int64(0), np.int64(0))


@shared
def _draw(outputs: Table, alias: Array, negative: int, streams: Array, drawn: Array) -> None:
    state = streams[NEGATIVES]
    for first in range(0, DRAWN_STEPS * (negative + 1), negative + 1):
        drawn[_U(first)] = simd.address_of(drawn)  # until the target is known: cached, so free to prefetch
        for place in range(first + 1, first + 1 + negative):
            state = advance(state)
            drawn[_U(place)] = row(outputs, pick_negative(state, alias))
    streams[NEGATIVES] = state


@inline
def _choose_negatives(model: Model, scratch: Scratch, target: Any) -> Choice:
    """Negative sampling: the target, then the draws."""
    width = model.negative + 1
    step = scratch.counters[CURSOR]
    if step == DRAWN_STEPS:
        _draw(model.outputs, model.alias, model.negative, scratch.streams, scratch.drawn)
        step = 0
    scratch.counters[CURSOR] = step + 1
    if CHECKED and (step + 1 + AHEAD) * width + LANES > len(scratch.drawn):
        raise IndexError("negatives out of bounds")
    own = scratch.drawn[_U(step * width)] = row(model.outputs, target)
    rows = simd.address_of(scratch.drawn) + 8 * step * width
    return Choice(rows, simd.address_of(scratch.drawn_labels), width, own, 8 * width)


@inline
def list_next_target(model: Model, scratch: Scratch, target: Any) -> None:
    """Put it with the negatives of the next step, so that `descend_wide` prefetches it too."""
    scratch.drawn[_U(scratch.counters[CURSOR] * (model.negative + 1))] = row(model.outputs, target)


@inline
def losses(model: Model) -> range:
    """0 is hierarchical softmax and 1 is negative sampling."""
    return range(0 if model.hs else 1, 2 if model.negative else 1)


@inline
def choose(model: Model, scratch: Scratch, target: Any, loss: int) -> Choice:
    if loss == 0:
        return _choose_path(model, scratch, target)
    return _choose_negatives(model, scratch, target)


@inline
def discard_draws(scratch: Scratch) -> None:
    """Due whenever the streams have been seeded."""
    scratch.counters[CURSOR] = DRAWN_STEPS


@inline
def expect(model: Model, target: Any) -> None:
    """Prefetch the output rows of a word that is about to be predicted."""
    if model.negative:
        simd.prefetch((row(model.outputs, target), model.hidden, model.frozen))
    if model.hs:  # the nodes near the root are in the cache already
        for k in range(model.path_ends[_U(target)] + 8, model.path_ends[_U(target + 1)]):
            simd.prefetch((row(model.nodes, model.paths[_U(k)] >> 1), model.hidden, model.frozen))


@inline
def keep_time(model: Model, scratch: Scratch, predictions: int, pace: int) -> None:
    """Move the clock on, and merge the hot rows that have come due."""
    scratch.counters[PREDICTIONS] += predictions
    scratch.counters[CLOCK] += predictions * pace
    while scratch.counters[CLOCK] >= scratch.counters[NEXT_TICK] * model.tick:
        tier = tier_of(scratch.counters[NEXT_TICK])
        scratch.counters[NEXT_TICK] += 1
        merge_rows(model.words, model.due[0, tier, 0], model.due[0, tier, 1])
        merge_rows(model.nodes, model.due[1, tier, 0], model.due[1, tier, 1])
        merge_rows(model.outputs, model.due[2, tier, 0], model.due[2, tier, 1])
