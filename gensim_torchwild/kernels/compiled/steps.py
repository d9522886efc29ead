"""One step of SGD (Mikolov et al. 2013), in which a hidden vector predicts a word:

    for each of the word's output rows, which has a label:
        gain = alpha * (label - sigmoid(hidden . row));  error += gain * row;  row += gain * hidden

The two losses, `sample` and `climb`, differ only in those rows. A mode calls `begin`, and then a loss.
Rows are scored in groups of six, so each list is followed by spare rows with no label.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...native.jit import inline, subroutine
from ...native.primitives import (
    GROUP,
    distance,
    keep_rolled,
    look_up,
    numbers,
    part,
    put,
    sums_across,
    sweep,
    take,
    total_size,
    zeros_for,
)
from ...native.structs import Float32s, Int32s, Row, Rows
from ..rows import products
from . import turnstile
from .draws import LONGEST, may_repeat, next_draw
from .hot_rows import claim_row
from .lookahead import look_ahead
from .sigmoid import NO_LABEL, loss_of
from .state import State

_F = np.float32


#: The most rows in a part of a step, where each is compared with all before it.
PART = 4 * GROUP


@inline
def begin(state: State, hidden: Row, result: Row, base: Row, factor: Any) -> None:
    """The next loss sets `result = base + factor * error`."""
    state.previous, state.hidden, state.result, state.base, state.factor = state.hidden, hidden, result, base, factor
    state.so_far = state.zeros


@subroutine
def _add_loss(state: State, scores: Any, labels: Int32s) -> None:
    for k in range(GROUP):
        state.loss += loss_of(state.losses, scores[k], labels[k]) * (labels[k] != NO_LABEL)


@inline
def _find_gains(state: State, rows: Rows, labels: Int32s, misses: Row) -> None:
    first = 0
    while first < len(rows):
        group = take(rows, first)
        scores = sums_across(sweep(products, state.width, zeros_for(group), (group, state.hidden)))
        steps = state.middle_step + state.steps_a_unit * scores
        put(state.gains, first, look_up(misses, state.steps, take(labels, first), steps, state.alpha))
        state.score_sizes += total_size(scores)
        if state.compute_loss:
            _add_loss(state, numbers(scores), part(labels, first, GROUP))
        first += GROUP


@inline
def _update(at: Any, rows: Rows, gains: Float32s, vectors: tuple[Row, ...], factor: Any, learns: bool) -> None:
    hidden, so_far, result, base = vectors
    towards, error, k = hidden[at], so_far[at], 0
    while k < len(rows):
        row, gain, k = rows[k], gains[k], k + 1
        before = row[at]
        error = error + gain * before
        if learns:
            row[at] = before + gain * towards
        keep_rolled()
    result[at] = base[at] + factor * error


@subroutine
def _descend(state: State, rows: Rows, labels: Int32s, misses: Row, ends_step: bool, in_turn: bool) -> None:
    """All these rows are scored before any is updated, so they must differ."""
    _find_gains(state, rows, labels, misses)
    look_ahead(state)  # there is time for it while the gains are awaited
    result, base, factor = (state.result, state.base, state.factor) if ends_step else (state.error, state.zeros, _F(1))
    vectors, state.so_far = (state.hidden, state.so_far, result, base), state.error
    ticket = turnstile.enter(state.turnstile) if in_turn else 0
    if state.learns:  # as a constant, which leaves no test in the loop
        sweep(_update, state.width, None, (rows, state.gains, vectors, factor, True))
    else:
        sweep(_update, state.width, None, (rows, state.gains, vectors, factor, False))
    if in_turn:
        turnstile.leave(state.turnstile, ticket)


@inline
def sample(state: State, word: int) -> None:
    """Negative sampling: the word's own row has the label 1, and the draw's negatives 0, unless they are it."""
    target = claim_row(state.outputs, word, 1)
    rows = next_draw(state, min(state.negative, LONGEST))
    if may_repeat(state, word) or state.negative > LONGEST:
        _sample_in_parts(state, target, rows)
    else:
        rows[0] = target
        _descend(state, rows, state.labels, state.sampling_misses, True, False)
    state.scores += 1 + state.negative


@subroutine
def _sample_in_parts(state: State, target: Row, drawn: Rows) -> None:
    """A repeated negative must meet its row as the first has left it, so it begins a new part."""
    rows, labels, count = state.part, state.part_labels, 1
    rows[0], labels[0] = target, 1
    for number in range(state.negative):
        if number and number % LONGEST == 0:
            drawn = next_draw(state, min(state.negative - number, LONGEST))
        row, ends_part = drawn[1 + number % LONGEST], count == PART
        if distance(row, target):
            for k in range(count):
                ends_part |= not distance(rows[k], row)
            if ends_part:
                _descend(state, _filled(state, rows, labels, count), labels, state.sampling_misses, False, False)
                count = 0
            rows[count], labels[count], count = row, 0, count + 1
    _descend(state, _filled(state, rows, labels, count), labels, state.sampling_misses, True, False)


@inline
def _filled(state: State, rows: Rows, labels: Int32s, count: int) -> Rows:
    """That many rows, with spare ones after them."""
    for k in range(GROUP):
        rows[count + k], labels[count + k] = state.spare, NO_LABEL
    return part(rows, 0, count)


@subroutine
def find_path(state: State, word: int, steps: int) -> None:
    """List the nodes on the way from the root to a word, for that many calls of `climb`."""
    start, count = state.path_ends[word], state.path_ends[word + 1] - state.path_ends[word]
    for k in range(count):
        turn = state.paths[start + k]
        state.room_for_path[k], state.turns[k] = claim_row(state.nodes, turn >> 1, steps), turn & 1
    state.path = _filled(state, state.room_for_path, state.turns, count)
    state.scores += count * steps


@inline
def climb(state: State) -> None:
    """Hierarchical softmax: each node of the path has the turn that is taken there as its label."""
    _descend(state, state.path, state.turns, state.tree_misses, True, state.takes_turns)
