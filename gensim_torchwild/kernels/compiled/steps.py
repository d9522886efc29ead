"""One step of SGD (Mikolov et al. 2013), in which a hidden vector predicts a word:

    for each of the word's output rows, which has a label:
        gain = alpha * (label - sigmoid(hidden . row));  error += gain * row;  row += gain * hidden

The two losses differ only in those rows. A mode calls `begin` and a loss, and then gives its inputs `state.error`.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...native.jit import inline, subroutine
from ...native.primitives import GROUP, part, sums_across, sweep, take, total, zeros_for
from ...native.structs import Int32s, Row, Rows
from ..rows import products
from . import turnstile
from .draws import negative_at
from .hot_rows import claim_row
from .sigmoid import loss_of, miss_of
from .state import State, Strand

_F = np.float32


@inline
def begin(state: State, hidden: Row) -> None:
    state.previous, state.hidden, state.so_far = state.hidden, hidden, state.zeros


@inline
def _gain(state: State, misses: Row, score: Any, label: int, real: bool) -> Any:
    return state.alpha * miss_of(misses, state.steps_a_unit, state.last_step, score, label) if real else _F(0)


@inline
def _update(at: Any, rows: Any, gains: Any, hidden: Row, error: Row, so_far: Row, learns: bool) -> None:
    before, towards = rows[at], hidden[at]
    error[at] = total(so_far[at], gains * before)
    if learns:
        rows[at] = before + gains * towards


@subroutine
def _descend(state: State, listed: Rows, labels: Int32s, misses: Row, in_turn: bool) -> None:
    """The step on up to six rows. All are scored before any is updated, so they must differ."""
    hidden, rows, count = state.hidden, take(listed, state.spare), len(listed)
    a, b, c, d, e, f = scores = sums_across(sweep(products, len(hidden), zeros_for(rows), (rows, hidden)))
    gains = (
        _gain(state, misses, a, labels[0], count > 0),
        _gain(state, misses, b, labels[1], count > 1),
        _gain(state, misses, c, labels[2], count > 2),
        _gain(state, misses, d, labels[3], count > 3),
        _gain(state, misses, e, labels[4], count > 4),
        _gain(state, misses, f, labels[5], count > 5),
    )
    ticket = turnstile.enter(state.turnstile) if in_turn else 0
    sweep(_update, len(hidden), None, (rows, gains, hidden, state.error, state.so_far, state.learns))
    if in_turn:
        turnstile.leave(state.turnstile, ticket)
    state.so_far = state.error
    state.scores += count
    state.score_sizes += abs(a) + abs(b) + abs(c) + abs(d) + abs(e) + abs(f)
    if state.compute_loss:
        for k in range(count):
            state.loss += loss_of(state.losses, scores[k], labels[k])


@subroutine
def sample(state: State, strand: Strand, word: int) -> None:
    """Negative sampling: the word's own row has the label 1, and the strand's next negatives 0, unless they are it."""
    group, labels, count = state.group, state.labels, 1
    group[0], labels[0] = claim_row(state.outputs, word, 1), 1
    first = max(strand.draw, state.first_draw)
    strand.draw = first + state.negative
    for number in range(first, strand.draw):
        negative = negative_at(state, number)
        if count == GROUP or negative.before >= first:  # a repeat must meet its row as the earlier one leaves it
            _descend(state, part(group, 0, count), labels, state.sampling_misses, False)
            first, count, labels[0] = number, 0, 0
        group[count] = negative.row
        count += negative.word != word
    _descend(state, part(group, 0, count), labels, state.sampling_misses, False)


@subroutine
def find_path(state: State, word: int, steps: int) -> None:
    """List the nodes on the way from the root to a word, for that many calls of `climb`."""
    start = state.path_ends[word]
    state.path_length = state.path_ends[word + 1] - start
    for k in range(state.path_length):
        turn = state.paths[start + k]
        state.path[k], state.turns[k] = claim_row(state.nodes, turn >> 1, steps), turn & 1


@inline
def climb(state: State) -> None:
    """Hierarchical softmax: each node of the path has the turn that is taken there as its label."""
    first = 0
    while first == 0 or first < state.path_length:
        nodes = part(state.path, first, min(state.path_length - first, GROUP))
        _descend(state, nodes, part(state.turns, first, GROUP), state.tree_misses, state.takes_turns and first == 0)
        first += GROUP
