"""The modes of word2vec and doc2vec: what predicts each word. Each takes one turn of a strand."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...native.jit import inline, subroutine
from ...native.primitives import GROUP, part, prefetch, sweep, take, total
from ...native.structs import Row, Rows
from ..rows import LINE, add_scaled, copy, prefetch_row, row_of
from .hot_rows import Table, claim_row, lock_of, peek_row
from .state import State, Strand
from .steps import begin, climb, find_path, sample
from .strands import move_on, neighbour, word_at

_F = np.float32
#: How many positions ahead of the centre rows are prefetched.
AHEAD = 2
#: The last nodes of a path are prefetched. Those before them are busy enough to be in the cache.
_COLD_NODES = 4


@subroutine
def prefetch_outputs(state: State, position: int) -> None:
    """Those of the word at a position, and what it takes to find those of later ones."""
    word = word_at(state, position)
    if state.negative:
        prefetch_row(peek_row(state.outputs, word), state.learns)
    if state.hs:
        prefetch(state.path_ends, word_at(state, position + 4 * AHEAD), False)
        path = state.path_ends[word_at(state, position + 2 * AHEAD)]
        prefetch(state.paths, path, False)
        prefetch(state.paths, path + LINE, False)
        end = state.path_ends[word + 1]
        for at in range(max(state.path_ends[word], end - _COLD_NODES), end):
            prefetch_row(peek_row(state.nodes, state.paths[at] >> 1), state.learns)


@subroutine
def _next_centre(state: State, strand: Strand) -> bool:
    if not move_on(state, strand):
        return False
    prefetch_outputs(state, strand.centre + AHEAD)
    if state.window:
        prefetch_row(peek_row(state.words, word_at(state, strand.centre + state.window + AHEAD)), state.learns)
    return True


@inline
def pairs(state: State, strand: Strand) -> bool:
    """Skip-gram and PV-DBOW: each word of the window, and then each tag, predicts the centre.

    Where there are several strands, a turn is one step. A lone strand's turn is all the steps of a centre.
    """
    while strand.step == strand.steps:
        if not _next_centre(state, strand):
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
            begin(state, row)
            climb(state)
            add_scaled(row, lock, state.error)
        if state.negative:
            begin(state, row)
            sample(state, strand, target)
            add_scaled(row, lock, state.error)
        if state.share_negatives:  # a draw serves a lone strand's window, or some rounds of several
            strand.rounds = (strand.rounds + 1) % state.rounds_a_draw
            if k + 1 < strand.words if alone else strand.rounds != 0:
                strand.draw -= state.negative
    state.predictions += strand.step - first
    return True


@inline
def list_input(state: State, place: int, table: Table, index: int) -> None:
    state.inputs[place], state.locks[place] = claim_row(table, index, 1), lock_of(table, index)


@inline
def _add_up(at: Any, result: Row, so_far: Row, rows: Any, factor: Any) -> None:
    result[at] = factor * total(so_far[at], rows[at])


@subroutine
def add_up(state: State, result: Row, rows: Rows, factor: Any) -> None:
    """`result = factor * sum(rows)`"""
    so_far, left = state.zeros, rows
    while True:
        last = len(left) <= GROUP
        sweep(_add_up, len(result), None, (result, so_far, take(left, state.zeros), factor if last else _F(1)))
        if last:
            return
        so_far, left = result, part(left, GROUP, len(left) - GROUP)


@subroutine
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
                copy(row_of(hidden, k, size), state.inputs[k])
        else:
            add_up(state, hidden, part(state.inputs, 0, listed), forward)
        begin(state, hidden)
        if climbs:
            find_path(state, word, 1)
            climb(state)
        samples = state.negative > 0 and (state.one_error or not climbs)
        if samples:
            sample(state, strand, word)
        for k in range(learners):
            add_scaled(state.inputs[k], backward * state.locks[k], row_of(state.error, k * state.concatenates, size))
        if samples or not state.negative:
            return
        climbs = False


@inline
def pooled(state: State, strand: Strand) -> bool:
    """CBOW and PV-DM: the tags and the window together predict the centre. For `dm_concat` the window is padded."""
    if not _next_centre(state, strand):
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
