"""One step of SGD (Mikolov et al. 2013), in which a hidden vector predicts a word:

    for each of the word's output rows, which has a label:
        gain = alpha * (label - sigmoid(hidden . row));  error += gain * row;  row += gain * hidden

The two losses, `negative_sampling` and `hierarchical_softmax`, differ only in those rows. The rows go through the
registers in groups of six, so each list of them is followed by rows of zeros with no label.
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
    width: int  # that of the hidden vector, and of output rows
    # The tables of `sigmoid.py`, and how they are read.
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
    labels: Int32s  # those of a whole draw
    path: Rows
    huffman_codes: Int32s  # the labels of the nodes in `path`
    group: Rows  # one group of a draw that repeats a word
    group_labels: Int32s
    turnstile: Int64s  # empty if steps never take turns
    takes_turns: bool
    # The last step's alpha, and the last two hidden vectors.
    alpha: Float32
    hidden: Row
    previous: Row
    # The sums that go into the job's `Tally`.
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
    """Score a group of rows, and return `alpha * (label - sigmoid(score))` for each."""
    scores = sums_across(sweep(products, steps.width, zeros_for(group), (group, step.hidden)))
    steps.score_sizes += total_size(scores)
    if len(steps.losses):
        _add_loss(steps, numbers(scores), labels)
    entries = steps.middle_entry + floor(steps.entries_a_unit * scores)  # a sum would round a tiny score to zero
    return look_up(errors, steps.entries, take(labels, 0), entries, step.alpha)


@inline
def _update_group(at: Any, rows: Any, gains: Any, learners: int, step: Step, so_far: Row) -> None:
    """Add a group's error to the result, and update the first `learners` of its rows."""
    before = rows[at]
    hidden = step.hidden[at]
    base = step.base[at]
    error = add_all(so_far[at], gains * before)
    store_first(learners, rows, at, before + gains * hidden)
    step.result[at] = base + step.factor * error


@inline
def _unfinished(steps: Steps, step: Step) -> Step:
    """Return the step for rows that are not its last, whose error waits in `partial`."""
    return Step(step.hidden, step.alpha, steps.partial, steps.zeros, _F(1))


@inline
def _descend(model: Model, steps: Steps, step: Step, rows: Rows, labels: Int32s, in_tree: bool, so_far: Row) -> None:
    """Take a step on some output rows, whose error is added to that `so_far`.

    All the rows are scored before any is updated, so they must differ.
    """
    first = 0
    errors = steps.tree_errors if in_tree else steps.sampling_errors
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
        own = step if left <= GROUP else _unfinished(steps, step)
        learners = left if model.learns else 0
        if learners >= GROUP:  # as a constant, which leaves no test in the loop
            sweep(_update_group, steps.width, None, (group, gains, GROUP, own, so_far))
        else:
            sweep(_update_group, steps.width, None, (group, gains, learners, own, so_far))
        if left <= GROUP:
            break
        first = first + GROUP
        so_far = steps.partial
        group = take(rows, first)
        gains = take(steps.gains, first)
    if in_turn:
        turnstile.leave(steps.turnstile, ticket)


@subroutine
def _descend_group(model: Model, steps: Steps, step: Step, count: int, so_far: Row) -> None:
    rows = _padded(steps, steps.group, steps.group_labels, count)
    _descend(model, steps, step, rows, steps.group_labels, False, so_far)


@inline
def _note(steps: Steps, step: Step, scores: int) -> None:
    """Remember a step, for the review and for the tally."""
    steps.previous = steps.hidden
    steps.hidden = step.hidden
    steps.alpha = step.alpha
    steps.scores += scores


@inline
def negative_sampling(model: Model, steps: Steps, step: Step, word: int) -> None:
    """Take a step in which the word's own row has the label 1, and each negative that is another word has 0."""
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
    """Do the same for a draw that may repeat a word. A repeat must see the first update, so it begins a new group."""
    rows = steps.group
    labels = steps.group_labels
    count = 1
    so_far = steps.zeros
    rows[0] = target
    labels[0] = 1
    for number in range(model.negative):
        if number and number % LONGEST_DRAW == 0:
            drawn = next_draw(steps.draws, model.outputs, min(model.negative - number, LONGEST_DRAW))
        row = drawn[1 + number % LONGEST_DRAW]
        ends_group = count == GROUP
        if distance(row, target):
            for k in range(count):
                ends_group |= not distance(rows[k], row)
            if ends_group:
                _descend_group(model, steps, _unfinished(steps, step), count, so_far)
                count = 0
                so_far = steps.partial
            rows[count] = row
            labels[count] = 0
            count += 1
    _descend_group(model, steps, step, count, so_far)


@inline
def _padded(steps: Steps, rows: Rows, labels: Int32s, count: int) -> Rows:
    """Return the first `count` rows, after putting a group of zeros behind them."""
    for k in range(GROUP):
        rows[count + k] = steps.zeros
        labels[count + k] = NO_LABEL
    return part(rows, 0, count)


@subroutine
def find_path(model: Model, steps: Steps, word: int, uses: int) -> Rows:
    """Return the nodes on the way from the root to a word, claimed for that many steps."""
    start = model.path_ends[word]
    count = model.path_ends[word + 1] - model.path_ends[word]
    for k in range(count):
        entry = model.paths[start + k]
        steps.path[k] = claim_row(model.nodes, entry >> 1, uses)
        steps.huffman_codes[k] = entry & 1
    return _padded(steps, steps.path, steps.huffman_codes, count)


@inline
def hierarchical_softmax(model: Model, steps: Steps, step: Step, path: Rows) -> None:
    """Take a step in which each node of the word's path has the Huffman code at that node as its label."""
    _note(steps, step, len(path))
    _descend(model, steps, step, path, steps.huffman_codes, True, steps.zeros)
