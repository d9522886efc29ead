"""The modes of word2vec and doc2vec: what predicts each word. Each takes one turn of a strand."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...native.jit import inline, subroutine
from ...native.primitives import keep_rolled, part, sweep
from ...native.structs import Row, Rows
from ..rows import copy, row_of
from .hot_rows import Table, claim_row, lock_of
from .state import State, Strand
from .steps import begin, climb, find_path, sample
from .strands import move_on, neighbour

_F = np.float32


@inline
def pairs(state: State, strand: Strand) -> bool:
    """Skip-gram and PV-DBOW: each word of the window, and then each tag, predicts the centre.

    Where there are several strands, a turn is one step. A lone strand's turn is all the steps of a centre.
    """
    while strand.step == strand.steps:
        if not move_on(state, strand):
            return False
        strand.step, strand.steps = 0, strand.words + len(state.texts[strand.text].tags)
    text, target, alone = state.texts[strand.text], state.kept[strand.centre], state.strand_count == 1
    first, strand.step, state.alpha = strand.step, strand.steps if alone else strand.step + 1, text.alpha
    if state.hs:
        find_path(state, target, strand.step - first)
    for k in range(first, strand.step):
        if k < strand.words:
            table, index = state.words, state.kept[neighbour(strand, k)]
        else:
            table, index = state.docs, text.tags[k - strand.words]
        row, lock = claim_row(table, index, 1), lock_of(table, index)
        if state.hs:
            begin(state, row, row, row, lock)
            climb(state)
        if state.negative:
            begin(state, row, row, row, lock)
            sample(state, target)
        if state.share_negatives and alone and k + 1 < strand.words:
            state.stale = False
    state.predictions += strand.step - first
    return True


@inline
def list_input(state: State, place: int, table: Table, index: int) -> None:
    state.inputs[place], state.locks[place] = claim_row(table, index, 1), lock_of(table, index)


@inline
def _add_up(at: Any, result: Row, zeros: Row, rows: Rows, factor: Any) -> None:
    total, k = zeros[at], 0
    while k < len(rows):
        total, k = total + rows[k][at], k + 1
        keep_rolled()
    result[at] = factor * total


@subroutine
def add_up(state: State, result: Row, first: int, count: int, factor: Any) -> None:
    """`result = factor * the sum of those listed inputs`"""
    sweep(_add_up, state.size, None, (result, state.zeros, part(state.inputs, first, count), factor))


@inline
def _hand_out(at: Any, rows: Rows, locks: Any, error: Row, factor: Any) -> None:
    change, k = factor * error[at], 0
    while k < len(rows):
        row, lock, k = rows[k], locks[k], k + 1
        row[at] = row[at] + lock * change
        keep_rolled()


@subroutine
def hand_out(state: State, first: int, count: int, error: Row, factor: Any) -> None:
    """Each of those listed inputs takes `factor * its lock * error`."""
    sweep(
        _hand_out, state.size, None, (part(state.inputs, first, count), part(state.locks, first, count), error, factor)
    )


@inline
def predict_centre(state: State, strand: Strand, listed: int, learners: int, count: int) -> None:
    """That many listed inputs make the hidden vector, and the first `learners` take its error.

    They stand for `count` rows, whose mean or sum it is. Or else each of them is a slice of it.
    """
    word, fraction, size = state.kept[strand.centre], _F(1) / _F(max(count, 1)), state.size
    forward, backward = (fraction, _F(1)) if state.mean else (_F(1), fraction)
    state.alpha, state.predictions = state.texts[strand.text].alpha, state.predictions + 1
    climbs = state.hs
    while True:  # twice, if each of two losses has an error of its own
        hidden, state.next_pooled = state.next_pooled, state.pooled
        state.pooled = hidden
        if state.concatenates:
            for k in range(listed):
                copy(row_of(hidden, k, size), state.inputs[k], size)
        else:
            add_up(state, hidden, 0, listed, forward)
        begin(state, hidden, state.error, state.zeros, _F(1))
        samples = state.negative > 0 and (state.one_error or not climbs)
        if climbs:
            find_path(state, word, 1)
            climb(state)
        if samples:
            sample(state, word)
        if state.concatenates:
            for k in range(learners):
                hand_out(state, k, 1, row_of(state.error, k, size), backward)
        else:
            hand_out(state, 0, learners, state.error, backward)
        if samples or not state.negative:
            return
        climbs = False


@inline
def pooled(state: State, strand: Strand) -> bool:
    """CBOW and PV-DM: the tags and the window together predict the centre. For `dm_concat` the window is padded."""
    if not move_on(state, strand):
        return False
    text = state.texts[strand.text]
    tagged = len(text.tags)
    for k in range(tagged):
        list_input(state, k, state.docs, text.tags[k])
    if state.concatenates:
        strand.start, strand.words = strand.centre - state.window, 2 * state.window
    for k in range(strand.words):
        position = neighbour(strand, k)
        word = state.kept[position] if text.begin <= position < text.end else state.null_word
        list_input(state, tagged + k, state.words, word)
    listed = tagged + strand.words
    predict_centre(state, strand, listed, listed if state.learns else tagged, 1 if state.concatenates else listed)
    return True


@inline
def turn(state: State, strand: Strand) -> bool:
    """Gives False if the strand has ended."""
    return pooled(state, strand) if state.pools else pairs(state, strand)
