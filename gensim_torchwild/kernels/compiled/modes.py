"""The modes of word2vec (Mikolov et al. 2013) and doc2vec (Le and Mikolov 2014), which differ in what predicts a word.

`pairs` and `pooled` each take one turn of a strand, and return False once the strand has ended.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...native.jit import inline, subroutine
from ...native.primitives import keep_rolled, part, wide_sweep
from ...native.structs import Float32s, Row, Rows, Struct
from ..rows import copy, row_of
from .hot_rows import Table, claim_row, lock_of
from .model import Model
from .steps import Step, Steps, find_path, hierarchical_softmax, negative_sampling
from .strands import Strand, Strands, look_ahead, move_on, neighbour

_F = np.float32


class Inputs(Struct):
    """The rows that make one hidden vector."""

    rows: Rows
    locks: Float32s
    size: int
    zeros: Row
    error: Row
    hidden: Row  # room for this hidden vector and the last
    next_hidden: Row


@inline
def pairs(model: Model, steps: Steps, strands: Strands, strand: Strand) -> bool:
    """Skip-gram and PV-DBOW: each word of the window, and then each tag, predicts the centre.

    Where there are several strands, a turn is one step. A lone strand's turn is all the steps of a centre.
    """
    while strand.step == strand.steps:
        if not move_on(model, strands, strand):
            return False
        look_ahead(model, strands, strand.centre)
        strand.step = 0
        strand.steps = strand.words + len(strands.texts[strand.text].tags)
    text = strands.texts[strand.text]
    target = strands.kept[strand.centre]
    alone = strands.count == 1
    first = strand.step
    strand.step = strand.steps if alone else strand.step + 1
    path = find_path(model, steps, target, strand.step - first) if model.hs else steps.path
    for k in range(first, strand.step):
        if k < strand.words:
            table = model.words
            index = strands.kept[neighbour(strand, k)]
        else:
            table = model.docs
            index = text.tags[k - strand.words]
        row = claim_row(table, index, 1)
        step = Step(row, text.alpha, row, row, lock_of(table, index))
        if model.hs:
            hierarchical_softmax(model, steps, step, path)
        if model.negative:
            negative_sampling(model, steps, step, target)
        if model.share_negatives and alone and k + 1 < strand.words:
            steps.draws.stale = False
    steps.predictions += strand.step - first
    return True


@inline
def list_input(inputs: Inputs, place: int, table: Table, index: int) -> None:
    inputs.rows[place] = claim_row(table, index, 1)
    inputs.locks[place] = lock_of(table, index)


@inline
def _add_up(at: Any, result: Row, zeros: Row, rows: Rows, factor: Any) -> None:
    total = zeros[at]
    k = 0
    while k < len(rows):
        total = total + rows[k][at]
        k += 1
        keep_rolled()
    result[at] = factor * total


@subroutine
def add_up(inputs: Inputs, first: int, count: int, result: Row, factor: Any) -> None:
    """Set `result` to `factor` times the sum of those listed rows."""
    wide_sweep(_add_up, inputs.size, None, (result, inputs.zeros, part(inputs.rows, first, count), factor))


@inline
def _scatter(at: Any, rows: Rows, locks: Any, error: Row, factor: Any) -> None:
    change = factor * error[at]
    k = 0
    while k < len(rows):
        row = rows[k]
        lock = locks[k]
        k += 1
        row[at] = row[at] + lock * change
        keep_rolled()


@subroutine
def scatter(inputs: Inputs, first: int, count: int, error: Row, factor: Any) -> None:
    """Add `factor * lock * error` to each of those listed rows."""
    rows = part(inputs.rows, first, count)
    locks = part(inputs.locks, first, count)
    wide_sweep(_scatter, inputs.size, None, (rows, locks, error, factor))


@inline
def predict(model: Model, steps: Steps, inputs: Inputs, word: int, alpha: Any, counts: tuple[int, int, int]) -> None:
    """Predict a word from the listed inputs, and pass the error back to them.

    `counts` has the number of listed inputs, how many of the first of them learn, and how many rows they stand for. The
    hidden vector is the mean or the sum of those rows. With `dm_concat`, each input is a slice of it.
    """
    listed, learners, rows = counts
    fraction = _F(1) / _F(max(rows, 1))
    size = model.size
    in_tree = model.hs
    forward, backward = (fraction, _F(1)) if model.mean else (_F(1), fraction)
    steps.predictions += 1
    while True:  # twice, if each of two losses has an error of its own
        hidden = inputs.next_hidden  # the two rows take turns, so that the last hidden vector is kept
        inputs.next_hidden = inputs.hidden
        inputs.hidden = hidden
        if model.concatenates:
            for k in range(listed):
                copy(row_of(hidden, k, size), inputs.rows[k], size)
        else:
            add_up(inputs, 0, listed, hidden, forward)
        samples = model.negative > 0 and (model.one_error or not in_tree)
        error = inputs.error
        zeros = inputs.zeros
        if in_tree:
            path = find_path(model, steps, word, 1)
            hierarchical_softmax(model, steps, Step(hidden, alpha, error, zeros, _F(1)), path)
        if samples:
            negative_sampling(model, steps, Step(hidden, alpha, error, error if in_tree else zeros, _F(1)), word)
        if model.concatenates:
            for k in range(learners):
                scatter(inputs, k, 1, row_of(error, k, size), backward)
        else:
            scatter(inputs, 0, learners, error, backward)
        if samples or not model.negative:
            return
        in_tree = False


@inline
def pooled(model: Model, steps: Steps, inputs: Inputs, strands: Strands, strand: Strand) -> bool:
    """CBOW and PV-DM: the tags and the window together predict the centre. For `dm_concat` the window is padded."""
    if not move_on(model, strands, strand):
        return False
    look_ahead(model, strands, strand.centre)
    text = strands.texts[strand.text]
    tagged = len(text.tags)
    for k in range(tagged):
        list_input(inputs, k, model.docs, text.tags[k])
    if model.concatenates:
        strand.start = strand.centre - model.window
        strand.words = 2 * model.window
    for k in range(strand.words):
        position = neighbour(strand, k)
        word = strands.kept[position] if text.begin <= position < text.end else model.null_word
        list_input(inputs, tagged + k, model.words, word)
    listed = tagged + strand.words
    counts = listed, listed if model.learns else tagged, 1 if model.concatenates else listed
    predict(model, steps, inputs, strands.kept[strand.centre], text.alpha, counts)
    return True
