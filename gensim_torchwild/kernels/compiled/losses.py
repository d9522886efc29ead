"""The step that every mode shares: a hidden vector predicts a word (Mikolov et al. 2013).

A loss chooses output rows and their labels, and `descend` trains them.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...native import simd
from ...native.arrays import CACHE_LINE
from ...native.jit import CHECKED, inline
from .hot_rows import claim_row, peek_row
from .negatives import CURSOR, MOST_IN_A_STEP, draw_ahead
from .sgd_step import AHEAD, GROUP, LANES, Group, descend_group, descend_wide_group
from .state import CLOCK, PREDICTIONS, TEXT_START, Model, Scratch

_F = np.float32
_U = np.uint64

#: The losses, by number. Any further parts of a very long list of negatives follow.
TREE, SAMPLING = 0, 1
#: The nodes this near the root of the tree stay in the cache.
_CACHED_LEVELS = 10
_NO_WORD = -1


class Choice(NamedTuple):
    """Output rows: where their addresses and labels are listed, and how many they are."""

    rows: Any
    labels: Any
    length: Any
    words: Any
    target: Any  # `_NO_WORD` for the nodes of the tree
    step_bytes: Any  # from this list to that of the next step


@inline
def _group(
    model: Model, scratch: Scratch, choice: Choice, first: int, hidden: int, alpha: Any, result: int, base: int,
    factor: Any,
) -> Group:  # fmt: skip
    return Group(
        hidden=hidden, rows=choice.rows + 8 * first, labels=choice.labels + 4 * first,
        length=min(choice.length - first, GROUP), step_bytes=choice.step_bytes,
        words=choice.words + 4 * first, target=choice.target,
        result=result, base=base, factor=factor, alpha=alpha, size=model.hidden, sums=simd.address_of(scratch.sums),
        frozen=model.frozen, compute_loss=model.compute_loss, clips=model.clips & (choice.target != _NO_WORD),
        limit=model.sigmoid.limit, steps_a_unit=model.sigmoid.steps_a_unit, half_step=model.sigmoid.half_step,
    )  # fmt: skip


@inline
def descend(
    model: Model, scratch: Scratch, choice: Choice, hidden: int, alpha: Any, result: int, base: int, factor: Any
) -> None:
    """Train the chosen rows on `hidden`, and set `result = base + factor * error`."""
    for k in range(0, choice.length, GROUP):
        descend_group(_group(model, scratch, choice, k, hidden, alpha, result, result if k else base, factor))


@inline
def descend_wide(model: Model, scratch: Scratch, choice: Choice, alpha: Any, error: int, last: bool) -> int:
    """Train long rows on `scratch.hidden`. Takes the address of the error so far, and gives that of the new sum.

    The cache has no room to spare: `scratch.zeros` is not read, and the `last` choice overwrites the hidden vector.
    """
    hidden = simd.address_of(scratch.hidden)
    for k in range(0, choice.length, GROUP):
        result = hidden if last and k + GROUP >= choice.length else simd.address_of(scratch.error)
        base, carry = (hidden, _F(0)) if error == simd.address_of(scratch.zeros) else (error, _F(1))
        descend_wide_group(_group(model, scratch, choice, k, hidden, alpha, result, base, carry))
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
def choose_path(model: Model, scratch: Scratch, target: Any, steps: int) -> Choice:
    """Hierarchical softmax: the nodes on the way to the target, for this many steps."""
    start = model.path_ends[_U(target)]
    count = model.path_ends[_U(target + 1)] - start
    for k in range(count):
        turn = model.paths[_U(start + k)]
        scratch.path[_U(k)], scratch.path_labels[_U(k)] = claim_row(model.nodes, turn >> 1, steps), turn & 1
    labels = simd.address_of(scratch.path_labels)  # they serve as words too, since none of them looks like `_NO_WORD`
    return Choice(simd.address_of(scratch.path), labels, count, labels, np.int64(_NO_WORD), np.int64(0))


@inline
def clock(scratch: Scratch) -> int:
    """The predictions that this worker has made in the epoch."""
    return scratch.counters[CLOCK] + scratch.counters[PREDICTIONS]


@inline
def choose_negatives(model: Model, scratch: Scratch, target: Any, loss: int, steps: int) -> Choice:
    """Negative sampling: the target, then the draws, for this many steps."""
    drawing, draws = model.drawing, scratch.draws
    if draws.counters[CURSOR] == drawing.steps:
        into_text = scratch.counters[PREDICTIONS] - scratch.counters[TEXT_START]
        draw_ahead(drawing, draws, scratch.streams, model.outputs, model.policy, clock(scratch), into_text)
    step = draws.counters[CURSOR]
    first, words = step * drawing.width, simd.address_of(draws.words) + 4 * (step * (drawing.width - 1) - 1)
    draws.counters[CURSOR] += 1
    if CHECKED and first + (1 + AHEAD) * drawing.width + LANES > len(draws.rows):
        raise IndexError("negatives out of bounds")
    draws.rows[_U(first)] = claim_row(model.outputs, target, steps)
    rows, labels = simd.address_of(draws.rows) + 8 * first, simd.address_of(draws.labels)
    if loss == SAMPLING:
        return Choice(rows, labels, drawing.width, words, np.int64(target), 8 * drawing.width)
    left = drawing.negative - (loss - SAMPLING) * MOST_IN_A_STEP
    return Choice(rows + 8, labels + 4, min(left, MOST_IN_A_STEP), words + 4, np.int64(target), np.int64(0))


@inline
def list_next_target(model: Model, scratch: Scratch, target: Any) -> None:
    """Put it with the negatives of the next step, so that `descend_wide` prefetches it too."""
    draws = scratch.draws
    draws.rows[_U(draws.counters[CURSOR] * model.drawing.width)] = peek_row(model.outputs, target)


@inline
def losses(model: Model) -> range:
    return range(TREE if model.hs else SAMPLING, SAMPLING + model.drawing.parts)


@inline
def choose(model: Model, scratch: Scratch, target: Any, loss: int) -> Choice:
    """The output rows for one step."""
    if loss == TREE:
        return choose_path(model, scratch, target, 1)
    return choose_negatives(model, scratch, target, loss, 1)


@inline
def prefetch_target(model: Model, target: Any) -> None:
    """Start fetching the output rows of a word that is about to be predicted."""
    if model.drawing.negative:
        simd.prefetch((peek_row(model.outputs, target), model.hidden, model.frozen))
    if model.hs:
        for k in range(model.path_ends[_U(target)] + _CACHED_LEVELS, model.path_ends[_U(target + 1)]):
            simd.prefetch((peek_row(model.nodes, model.paths[_U(k)] >> 1), model.hidden, model.frozen))


@inline
def prefetch_path(model: Model, sooner: Any, later: Any) -> None:
    """Start fetching what `prefetch_target` will read: the path of one word, and where that of another begins."""
    if model.hs:
        path = simd.address_of(model.paths) + 4 * model.path_ends[_U(sooner)]
        simd.prefetch_line((path,))
        simd.prefetch_line((path + CACHE_LINE,))
        simd.prefetch_line((simd.address_of(model.path_ends) + 8 * later,))
