"""The modes of word2vec and doc2vec: what predicts each word. Each takes a strand's turn, or gives False at its end."""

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
        strand.step, strand.steps = 0, strand.words + len(strands.texts[strand.text].tags)
    text, target, alone = strands.texts[strand.text], strands.kept[strand.centre], strands.count == 1
    first, strand.step = strand.step, strand.steps if alone else strand.step + 1
    path = find_path(model, steps, target, strand.step - first) if model.hs else steps.path
    for k in range(first, strand.step):
        if k < strand.words:
            table, index = model.words, strands.kept[neighbour(strand, k)]
        else:
            table, index = model.docs, text.tags[k - strand.words]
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
    inputs.rows[place], inputs.locks[place] = claim_row(table, index, 1), lock_of(table, index)


@inline
def _add_up(at: Any, result: Row, zeros: Row, rows: Rows, factor: Any) -> None:
    total, k = zeros[at], 0
    while k < len(rows):
        total, k = total + rows[k][at], k + 1
        keep_rolled()
    result[at] = factor * total


@subroutine
def add_up(inputs: Inputs, first: int, count: int, result: Row, factor: Any) -> None:
    """`result = factor * the sum of those listed rows`"""
    wide_sweep(_add_up, inputs.size, None, (result, inputs.zeros, part(inputs.rows, first, count), factor))


@inline
def _scatter(at: Any, rows: Rows, locks: Any, error: Row, factor: Any) -> None:
    change, k = factor * error[at], 0
    while k < len(rows):
        row, lock, k = rows[k], locks[k], k + 1
        row[at] = row[at] + lock * change
        keep_rolled()


@subroutine
def scatter(inputs: Inputs, first: int, count: int, error: Row, factor: Any) -> None:
    """Each of those listed rows takes `factor * its lock * error`."""
    rows, locks = part(inputs.rows, first, count), part(inputs.locks, first, count)
    wide_sweep(_scatter, inputs.size, None, (rows, locks, error, factor))


@inline
def predict(model: Model, steps: Steps, inputs: Inputs, word: int, alpha: Any, counts: tuple[int, int, int]) -> None:
    """Some listed inputs make the hidden vector, and the first of them, the learners, take its error.

    They stand for a number of rows, whose mean or sum it is. Or else each of them is a slice of it.
    """
    listed, learners, rows = counts
    fraction, size, in_tree = _F(1) / _F(max(rows, 1)), model.size, model.hs
    forward, backward = (fraction, _F(1)) if model.mean else (_F(1), fraction)
    steps.predictions += 1
    while True:  # twice, if each of two losses has an error of its own
        hidden, inputs.next_hidden = inputs.next_hidden, inputs.hidden
        inputs.hidden = hidden
        if model.concatenates:
            for k in range(listed):
                copy(row_of(hidden, k, size), inputs.rows[k], size)
        else:
            add_up(inputs, 0, listed, hidden, forward)
        samples, error, zeros = model.negative > 0 and (model.one_error or not in_tree), inputs.error, inputs.zeros
        if in_tree:
            hierarchical_softmax(
                model, steps, Step(hidden, alpha, error, zeros, _F(1)), find_path(model, steps, word, 1)
            )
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
        strand.start, strand.words = strand.centre - model.window, 2 * model.window
    for k in range(strand.words):
        position = neighbour(strand, k)
        word = strands.kept[position] if text.begin <= position < text.end else model.null_word
        list_input(inputs, tagged + k, model.words, word)
    listed = tagged + strand.words
    counts = listed, listed if model.learns else tagged, 1 if model.concatenates else listed
    predict(model, steps, inputs, strands.kept[strand.centre], text.alpha, counts)
    return True
