"""fastText's modes (Bojanowski et al. 2017): a word's inputs are its own row and the rows of its character n-grams."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...native import simd
from ...native.arrays import Array
from ...native.jit import inline
from .block_step import STEPS
from .hot_rows import claim_row, common_row, peek_row
from .inputs import (
    draw_window,
    hand_back,
    list_row,
    lock,
    neighbour,
    pool,
    predict_from_list,
    prefetch_outputs,
    word_at,
)
from .state import Model, Scratch, Strand

_F = np.float32
_U = np.uint64


@inline
def _list_word(model: Model, scratch: Scratch, place: int, word: Any, updates: int, scale: Any) -> int:
    """List all the rows of a word, which is about to have this many updates, and give their number."""
    own = claim_row(model.words, word, updates) if updates else peek_row(model.words, word)
    list_row(scratch, place, own, scale * lock(model.word_locks, word))
    start = model.subword_ends[_U(word)]
    count = model.subword_ends[_U(word + 1)] - start
    for k in range(count):
        ngram = model.subwords[_U(start + k)]
        list_row(scratch, place + 1 + k, common_row(model.ngrams, ngram), scale * lock(model.ngram_locks, ngram))
    return count + 1


@inline
def _sum_rows(model: Model, scratch: Scratch, strand: Strand, word: Any, total: int, mean: bool) -> Any:
    """Pool a word's rows at `total`, keep a copy after it, and give how far it moves for each unit of error.

    The n-grams are sorted. One that the word has `r` times takes the error `r` times, and is in the sum `r` times.
    """
    listed = _list_word(model, scratch, strand.inputs, word, 0, _F(1))
    fraction, gain, run = _F(1) / _F(max(listed - 1, 1) if mean else 1), _F(0), _F(0)
    pool(model, scratch, strand, total, fraction, listed)
    simd.copy((total + 4 * model.padded_size, total, model.size))
    for k in range(strand.inputs, strand.inputs + listed):
        run = run + _F(2) if k > strand.inputs and scratch.inputs[_U(k)] == scratch.inputs[_U(k - 1)] else _F(1)
        gain += run * scratch.factors[_U(k)]
    return gain * fraction


@inline
def _settle(model: Model, scratch: Scratch, strand: Strand, word: Any, total: int, gain: Any, updates: int) -> None:
    """Give a word's rows the error that their sum has taken in their place."""
    if gain:
        before = total + 4 * model.padded_size
        listed = _list_word(model, scratch, strand.inputs, word, updates, _F(-1) / gain)
        simd.add_scaled((before, _F(-1), total, model.size))
        hand_back(model, scratch, strand, listed, before)


@inline
def _prefetch_ngrams(model: Model, scratch: Scratch, position: int) -> None:
    """Start fetching the n-grams of a word, and the list of those of the next."""
    word, later = word_at(scratch, position), word_at(scratch, position + 1)
    for k in range(model.subword_ends[_U(word)], model.subword_ends[_U(word + 1)]):
        simd.prefetch_far((common_row(model.ngrams, model.subwords[_U(k)]), model.size))
    simd.prefetch_line((simd.address_of(model.subwords) + 4 * model.subword_ends[_U(later)],))
    simd.prefetch_line((simd.address_of(model.subword_ends) + 8 * word_at(scratch, position + 2),))


@inline
def arrive_skipgram(model: Model, scratch: Scratch, strand: Strand) -> int:
    """The centre predicts each word of the window. As in gensim, its rows' sum is divided by its n-grams' number.

    So the rows are summed once, the sum takes each error in their place, and they take the total at the end. On one
    strand no other input changes meanwhile, and the result is as if every row took part in every step.
    """
    draw_window(model, scratch, strand)
    prefetch_outputs(model, scratch, strand, strand.centre + model.window)
    _prefetch_ngrams(model, scratch, strand.centre + 1)
    if strand.words:
        total = _sum_of(model, scratch, strand, 0)
        strand.factor = _sum_rows(model, scratch, strand, scratch.kept[_U(strand.centre)], total, True)
        strand.hidden = total
    return strand.words


@inline
def begin_skipgram(model: Model, scratch: Scratch, strand: Strand, tags: Array) -> None:
    strand.result = strand.hidden
    strand.target = scratch.kept[_U(neighbour(strand.start, strand.step, strand.centre))]


@inline
def finish_skipgram(model: Model, scratch: Scratch, strand: Strand, for_good: bool) -> None:
    if strand.step == strand.steps:
        _settle(model, scratch, strand, scratch.kept[_U(strand.centre)], strand.hidden, strand.factor, strand.steps)


@inline
def _slot(scratch: Scratch, strand: Strand, position: int) -> Any:
    return _U(strand.slots + (position & (len(scratch.gains_of_words) // STEPS - 1)))


@inline
def _sum_of(model: Model, scratch: Scratch, strand: Strand, position: int) -> Any:
    """The sum of the rows of the word at a position of the window. What it was at first comes next."""
    return simd.address_of(scratch.sums_of_words) + 8 * model.padded_size * np.int64(_slot(scratch, strand, position))


@inline
def arrive_cbow(model: Model, scratch: Scratch, strand: Strand) -> int:
    """All the rows of all the words of the window predict the centre.

    With `pool_once`, a word's rows are summed as it enters the widest window, and take their errors as it leaves.
    Meanwhile it misses the updates that other words give to n-grams that they have in common.
    """
    prefetch_outputs(model, scratch, strand, strand.centre)
    draw_window(model, scratch, strand)
    oldest, newest = max(strand.centre - model.window, strand.begin), strand.centre + model.window
    _prefetch_ngrams(model, scratch, newest + 1)
    if model.pool_once:
        for position in range(oldest if strand.centre == strand.first else newest, min(newest + 1, strand.end)):
            word, total = scratch.kept[_U(position)], _sum_of(model, scratch, strand, position)
            gain = _sum_rows(model, scratch, strand, word, total, False)
            scratch.gains_of_words[_slot(scratch, strand, position)] = gain
    return 1


@inline
def begin_cbow(model: Model, scratch: Scratch, strand: Strand, tags: Array) -> None:
    count, words, place = 0, strand.words, strand.inputs
    for k in range(words):
        position = neighbour(strand.start, k, strand.centre)
        word = scratch.kept[_U(position)]
        if model.pool_once:
            total = _sum_of(model, scratch, strand, position)
            list_row(scratch, place + k, total, scratch.gains_of_words[_slot(scratch, strand, position)])
            count += 1 + model.subword_ends[_U(word + 1)] - model.subword_ends[_U(word)]
        else:
            count += _list_word(model, scratch, place + count, word, 1, _F(1))
    strand.listed = words if model.pool_once else count
    predict_from_list(model, scratch, strand, strand.listed, count)


@inline
def finish_cbow(model: Model, scratch: Scratch, strand: Strand, for_good: bool) -> None:
    hand_back(model, scratch, strand, strand.listed, strand.error)
    if model.pool_once and for_good:
        oldest, past = strand.centre - model.window, min(strand.centre + model.window + 1, strand.end)
        for position in range(max(oldest, strand.begin), past if strand.centre == strand.last - 1 else oldest + 1):
            word, total = scratch.kept[_U(position)], _sum_of(model, scratch, strand, position)
            gain = scratch.gains_of_words[_slot(scratch, strand, position)]
            _settle(model, scratch, strand, word, total, gain, max(model.window, 1))
