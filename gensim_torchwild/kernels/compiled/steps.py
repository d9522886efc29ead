"""One step of SGD (Mikolov et al. 2013), in which a hidden vector predicts a word:

    for each of the word's output rows, which has a label:
        gain = alpha * (label - sigmoid(hidden . row));  error += gain * row;  row += gain * hidden

The two losses, `sample` and `climb`, differ only in those rows. They go through the registers in groups of six, so
each list of them is followed by rows of zeros with no label.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...native.jit import inline, subroutine
from ...native.primitives import (
    GROUP,
    add_all,
    distance,
    floor,
    look_up,
    numbers,
    part,
    put,
    store_first,
    sums_across,
    sweep,
    take,
    total_size,
    zeros_for,
)
from ...native.structs import Float32, Float32s, Int32s, Int64s, Row, Rows, Struct
from ..rows import products
from ..tuning import LONGEST_DRAW
from . import turnstile
from .draws import Draws, may_repeat, next_draw, prefetch_negatives
from .hot_rows import claim_row
from .model import Model
from .sigmoid import NO_LABEL, loss_of

_F = np.float32


class Step(NamedTuple):
    """A loss scores the hidden vector, and then sets `result = base + factor * error`."""

    hidden: Row
    alpha: Any
    result: Row
    base: Row
    factor: Any


class Steps(Struct):
    """What steps work with, beside the model, and what they add up."""

    draws: Draws
    width: int  # of the hidden vector, and of output rows
    # See `sigmoid`.
    tree_errors: Row
    sampling_errors: Row
    losses: Float32s  # empty unless the loss is wanted
    entries_a_unit: Float32
    middle_entry: Float32
    entries: int
    # Scratch.
    zeros: Row
    partial: Row  # the error of the groups so far
    gains: Float32s
    labels: Int32s  # of a whole draw
    path: Rows
    huffman_codes: Int32s  # the labels of the nodes in `path`
    group: Rows  # of a draw with repeats
    group_labels: Int32s
    turnstile: Int64s  # empty if steps never take turns
    takes_turns: bool
    # The last step's alpha, and the last two hidden vectors.
    alpha: Float32
    hidden: Row
    previous: Row
    # See `Tally`.
    predictions: int
    loss: float
    score_sizes: float
    scores: int


@subroutine
def _add_loss(steps: Steps, scores: Any, labels: Int32s) -> None:
    for k in range(GROUP):
        steps.loss += loss_of(steps.losses, scores[k], labels[k]) * (labels[k] != NO_LABEL)


@inline
def _gains(steps: Steps, step: Step, group: Any, labels: Int32s, errors: Row) -> Any:
    scores = sums_across(sweep(products, steps.width, zeros_for(group), (group, step.hidden)))
    steps.score_sizes += total_size(scores)
    if len(steps.losses):
        _add_loss(steps, numbers(scores), labels)
    entries = steps.middle_entry + floor(steps.entries_a_unit * scores)  # a sum would round a tiny score to zero
    return look_up(errors, steps.entries, take(labels, 0), entries, step.alpha)


@inline
def _update_group(at: Any, rows: Any, gains: Any, learners: int, step: Step, so_far: Row) -> None:
    """Only the first `learners` of the rows change."""
    before, hidden, base = rows[at], step.hidden[at], step.base[at]
    error = add_all(so_far[at], gains * before)
    store_first(learners, rows, at, before + gains * hidden)
    step.result[at] = base + step.factor * error


@inline
def _unfinished(steps: Steps, step: Step) -> Step:
    """For rows that are not a step's last: their error waits in `partial`."""
    return Step(step.hidden, step.alpha, steps.partial, steps.zeros, _F(1))


@inline
def _descend(model: Model, steps: Steps, step: Step, rows: Rows, labels: Int32s, in_tree: bool, so_far: Row) -> None:
    """All these rows are scored before any is updated, so they must differ. Their error adds to that `so_far`."""
    first, errors = 0, steps.tree_errors if in_tree else steps.sampling_errors
    while first + GROUP < len(rows):
        first += GROUP
    while True:  # backwards, which leaves the first group and its gains in registers
        group = take(rows, first)
        gains = _gains(steps, step, group, part(labels, first, GROUP), errors)
        if not first:
            break
        put(steps.gains, first, gains)
        first -= GROUP
    if not in_tree:  # there is time for it while the gains are awaited
        prefetch_negatives(steps.draws, model.outputs, model.negative, model.learns)
    in_turn = in_tree and steps.takes_turns
    ticket = turnstile.enter(steps.turnstile) if in_turn else 0
    while True:
        left = len(rows) - first
        own, learners = step if left <= GROUP else _unfinished(steps, step), left * model.learns
        if learners >= GROUP:  # as a constant, which leaves no test in the loop
            sweep(_update_group, steps.width, None, (group, gains, GROUP, own, so_far))
        else:
            sweep(_update_group, steps.width, None, (group, gains, learners, own, so_far))
        if left <= GROUP:
            break
        first, so_far = first + GROUP, steps.partial
        group, gains = take(rows, first), take(steps.gains, first)
    if in_turn:
        turnstile.leave(steps.turnstile, ticket)


@subroutine
def _descend_group(model: Model, steps: Steps, step: Step, count: int, so_far: Row) -> None:
    rows = _padded(steps, steps.group, steps.group_labels, count)
    _descend(model, steps, step, rows, steps.group_labels, False, so_far)


@inline
def _note(steps: Steps, step: Step, scores: int) -> None:
    steps.previous, steps.hidden, steps.alpha = steps.hidden, step.hidden, step.alpha
    steps.scores += scores


@inline
def negative_sampling(model: Model, steps: Steps, step: Step, word: int) -> None:
    """Negative sampling: the word's own row has the label 1, and the draw's negatives 0, unless they are it."""
    target = claim_row(model.outputs, word, 1)
    rows = next_draw(steps.draws, model.outputs, min(model.negative, LONGEST_DRAW))
    _note(steps, step, 1 + model.negative)
    if may_repeat(steps.draws, word) or model.negative > LONGEST_DRAW:
        _sample_with_repeats(model, steps, step, target, rows)
    else:
        rows[0] = target
        _descend(model, steps, step, rows, steps.labels, False, steps.zeros)


@subroutine
def _sample_with_repeats(model: Model, steps: Steps, step: Step, target: Row, drawn: Rows) -> None:
    """A repeated negative must meet its row as the first has left it, so it begins a new group."""
    rows, labels, count, so_far = steps.group, steps.group_labels, 1, steps.zeros
    rows[0], labels[0] = target, 1
    for number in range(model.negative):
        if number and number % LONGEST_DRAW == 0:
            drawn = next_draw(steps.draws, model.outputs, min(model.negative - number, LONGEST_DRAW))
        row, ends_group = drawn[1 + number % LONGEST_DRAW], count == GROUP
        if distance(row, target):
            for k in range(count):
                ends_group |= not distance(rows[k], row)
            if ends_group:
                _descend_group(model, steps, _unfinished(steps, step), count, so_far)
                count, so_far = 0, steps.partial
            rows[count], labels[count], count = row, 0, count + 1
    _descend_group(model, steps, step, count, so_far)


@inline
def _padded(steps: Steps, rows: Rows, labels: Int32s, count: int) -> Rows:
    """That many rows, with a group of zeros after them."""
    for k in range(GROUP):
        rows[count + k], labels[count + k] = steps.zeros, NO_LABEL
    return part(rows, 0, count)


@subroutine
def find_path(model: Model, steps: Steps, word: int, uses: int) -> Rows:
    """The nodes on the way from the root to a word, for that many calls of `climb`."""
    start, count = model.path_ends[word], model.path_ends[word + 1] - model.path_ends[word]
    for k in range(count):
        turn = model.paths[start + k]
        steps.path[k], steps.huffman_codes[k] = claim_row(model.nodes, turn >> 1, uses), turn & 1
    return _padded(steps, steps.path, steps.huffman_codes, count)


@inline
def hierarchical_softmax(model: Model, steps: Steps, step: Step, path: Rows) -> None:
    """Hierarchical softmax: each node of the path has the turn that is taken there as its label."""
    _note(steps, step, len(path))
    _descend(model, steps, step, path, steps.huffman_codes, True, steps.zeros)
