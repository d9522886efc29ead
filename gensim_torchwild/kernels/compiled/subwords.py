"""The planners of fastText (Bojanowski et al. 2017): a word's inputs are its own row and those of its n-grams.

A word has some 16 rows, and takes part in several steps in a row. So its rows are summed once, the sum takes each
error in their place, and they take the total at the end. That is exact as long as nothing else touches them meanwhile.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...native import simd
from ...native.jit import inline
from ...system.arrays import CACHE_LINE, Array
from . import plan
from .hot_rows import claim_row, common_row, peek_row
from .inputs import draw_window, lock, neighbour, path_to, predict_centre, word_at
from .outputs import sample, vector
from .plan import NO_POOL, Prediction
from .state import ERROR, HIDDEN, ONES, Model, Scratch, Strand
from .strands import move_on

_F = np.float32
_U = np.uint64

#: A row of `Scratch.window_marks` tells which of a word's n-grams another word may share. First come the same for its
#: own row, and where `_enter` has listed its n-grams: the first, the first that is shared, and the end.
_OWN, _START, _SHARED, _END, _NGRAMS = range(5)


@inline
def _prefetch_list(model: Model, scratch: Scratch, position: int) -> None:
    """Start fetching the lists of n-grams of the words that come after this one."""
    listed = simd.address_of(model.subwords) + 4 * model.subword_ends[_U(word_at(scratch, position + 2))]
    simd.prefetch_line((listed,))
    simd.prefetch_line((listed + CACHE_LINE,))
    simd.prefetch_line((simd.address_of(model.subword_ends) + 8 * word_at(scratch, position + 4),))


@inline
def _sum(scratch: Scratch, first: int, stop: int, total: int, before: int, factor: Any) -> None:
    """Sum those listed rows at `total`, and keep a copy at `before`."""
    place = scratch.plan.head[0].listed
    plan.list_row(scratch.plan, place, total, _F(1))
    scratch.plan.head[0].listed = place + 1
    plan.make_room(scratch.plan)
    plan.gather(scratch.plan, first, stop - first, total, factor)
    plan.gather(scratch.plan, place, 1, before, _F(1))


@inline
def _settle(scratch: Scratch, first: int, stop: int, total: int, before: int, gain: Any) -> None:
    """Give listed rows the error that their sum has taken. The sum moved by `gain` for each unit of it."""
    if gain:
        plan.make_room(scratch.plan)
        plan.add_to(scratch.plan, before, _F(-1), total, vector(scratch, ONES))
        plan.scatter(scratch.plan, first, stop - first, before, _F(-1) / gain)


@inline
def skipgram(model: Model, scratch: Scratch, strand: Strand, tags: Array) -> bool:
    """The centre predicts each word of the window. As in gensim, its rows' sum is divided by its n-grams' number.

    A turn is all the steps of a centre, so no other input changes meanwhile.
    """
    if not move_on(scratch, strand):
        return False
    draw_window(model, scratch, strand)
    _prefetch_list(model, scratch, strand.centre)
    word, first = scratch.kept[_U(strand.centre)], scratch.plan.head[0].listed
    start, gain, repeats = model.subword_ends[_U(word)], lock(model.word_locks, word), _F(1)
    ngrams = model.subword_ends[_U(word + 1)] - start
    plan.list_row(scratch.plan, first, claim_row(model.words, word, strand.words), gain)
    for k in range(ngrams):
        ngram = model.subwords[_U(start + k)]
        plan.list_row(scratch.plan, first + 1 + k, common_row(model.ngrams, ngram), lock(model.ngram_locks, ngram))
        # They are sorted. One that the word has r times takes the error r times, and is in the sum r times.
        repeats = repeats + _F(2) if k and ngram == model.subwords[_U(start + k - 1)] else _F(1)
        gain += repeats * lock(model.ngram_locks, ngram)
    for k in range(1 + ngrams):
        plan.fetch(scratch.plan, scratch.plan.rows[_U(first + k)], True)
    scratch.counters[0].turns += 1  # the last turn's sum stays, so that their overlap can be measured
    total, before = vector(scratch, HIDDEN + (scratch.counters[0].turns & 1)), vector(scratch, ERROR)
    fraction = _F(1) / _F(max(ngrams, 1))
    stop = scratch.plan.head[0].listed = first + 1 + ngrams
    _sum(scratch, first, stop, total, before, fraction)
    prediction = Prediction(total, total, total, gain * fraction, strand.alpha, NO_POOL)
    for k in range(strand.words):
        position = neighbour(strand.start, k, strand.centre)
        if model.hs:
            path, length = path_to(model, scratch, position, 1)
            plan.make_room(scratch.plan)
            plan.step(scratch.plan, path, length, 0, model.tree_misses, prediction, 0)
        if model.negative:
            sample(model, scratch, strand, scratch.kept[_U(position)], prediction, 0)
    _settle(scratch, first, stop, total, before, gain * fraction)
    scratch.counters[0].predictions += strand.words
    return True


@inline
def _slot(scratch: Scratch, position: int) -> Any:
    return _U(position & (len(scratch.window_gains) - 1))


@inline
def _sums_of(scratch: Scratch, position: int) -> tuple[int, int]:
    """Where the sum of the word at a position is, and what that was at first."""
    stride = scratch.window_sums.strides[0]
    total = simd.address_of(scratch.window_sums) + 2 * stride * np.int64(_slot(scratch, position))
    return total, total + stride


@inline
def _mark(model: Model, scratch: Scratch, position: int) -> None:
    """Mark the rows that a word shares with itself or with one of the `2 * window` words before, on both sides.

    `last_seen` has the position and the place at which a row last occurred, by a hash. A clash marks too many.
    """
    word, slot, marks = scratch.kept[_U(position)], _slot(scratch, position), scratch.window_marks
    _prefetch_list(model, scratch, position)
    start, oldest = model.subword_ends[_U(word)], max(position - 2 * model.window, 0) << 32
    for k in range(-1, model.subword_ends[_U(word + 1)] - start):
        row, place = (np.int64(model.subwords[_U(start + k)]), _NGRAMS + k) if k >= 0 else (~np.int64(word), _OWN)
        home, here = _U(row & (len(scratch.last_seen) - 1)), position << 32 | place
        seen, scratch.last_seen[home] = scratch.last_seen[home], here
        shared = seen >= oldest
        other = seen if shared else here
        marks[slot, _U(place)] = marks[_slot(scratch, other >> 32), _U(other & 0xFFFFFFFF)] = shared


@inline
def _enter(model: Model, scratch: Scratch, position: int) -> None:
    """Sum the rows of a word that no other shares. Its n-grams stay listed, past the rows of any stretch."""
    counters, slot, marks = scratch.counters[0], _slot(scratch, position), scratch.window_marks
    for later in range(counters.marked, min(position + 2 * model.window + 1, counters.kept)):
        _mark(model, scratch, later)
        counters.marked = later + 1
    word, first = scratch.kept[_U(position)], len(scratch.plan.rows) - np.int64(slot + _U(1)) * marks.shape[1]
    start, gain = model.subword_ends[_U(word)], _F(0)
    low, high = first + 1, first + 1 + model.subword_ends[_U(word + 1)] - start
    marks[slot, _START], marks[slot, _END] = low, high
    for k in range(high - low):
        ngram, shared = model.subwords[_U(start + k)], marks[slot, _U(_NGRAMS + k)]
        row, weight = common_row(model.ngrams, ngram), lock(model.ngram_locks, ngram)
        plan.list_row(scratch.plan, high - 1 if shared else low, row, weight)
        plan.fetch(scratch.plan, row, True)
        low, high, gain = low + 1 - shared, high - shared, gain + weight * _F(1 - shared)
    own, weight = peek_row(model.words, word), lock(model.word_locks, word)
    plan.list_row(scratch.plan, first, own, weight)
    plan.fetch(scratch.plan, own, True)
    marks[slot, _SHARED], scratch.window_gains[slot] = low, gain + weight * _F(1 - marks[slot, _OWN])
    total, before = _sums_of(scratch, position)
    _sum(scratch, first + marks[slot, _OWN], low, total, before, _F(1))


@inline
def _leave(model: Model, scratch: Scratch, position: int) -> None:
    marks, word = scratch.window_marks[_slot(scratch, position)], scratch.kept[_U(position)]
    if not marks[_OWN]:  # it may have become private, or common, in a review since it entered
        scratch.plan.rows[_U(marks[_START] - 1)] = claim_row(model.words, word, model.window + 1)
    total, before = _sums_of(scratch, position)
    gain = scratch.window_gains[_slot(scratch, position)]
    _settle(scratch, marks[_START] - 1 + marks[_OWN], marks[_SHARED], total, before, gain)


@inline
def cbow(model: Model, scratch: Scratch, strand: Strand, tags: Array) -> bool:
    """All the rows of all the words of the window predict the centre. It needs the job to be one strand.

    A word's rows are summed as it enters the widest window, and settled as it leaves. Any that another word could
    touch in that time is left out of the sum, and takes part in each step itself.
    """
    if not move_on(scratch, strand):
        return False
    oldest, newest = strand.centre - model.window, strand.centre + model.window
    first, past = max(oldest, strand.begin), min(newest + 1, strand.end)
    if not scratch.counters[0].marked:
        scratch.counters[0].marked = first
        for home in range(len(scratch.last_seen)):
            scratch.last_seen[home] = -1
    for position in range(first if strand.centre == strand.first else newest, past):
        _enter(model, scratch, position)
    draw_window(model, scratch, strand)
    place = start = scratch.plan.head[0].listed
    count = 0
    for k in range(strand.words):
        position = neighbour(strand.start, k, strand.centre)
        slot, word = _slot(scratch, position), scratch.kept[_U(position)]
        marks = scratch.window_marks[slot]
        plan.list_row(scratch.plan, place, _sums_of(scratch, position)[0], scratch.window_gains[slot])
        place, count = place + 1, count + 1 + marks[_END] - marks[_START]
        if marks[_OWN]:
            plan.list_row(scratch.plan, place, claim_row(model.words, word, 1), lock(model.word_locks, word))
            place += 1
        for at in range(marks[_SHARED], marks[_END]):
            plan.list_row(scratch.plan, place, scratch.plan.rows[_U(at)], scratch.plan.weights[_U(at)])
            place += 1
    predict_centre(model, scratch, strand, (place - start, place - start, count), 0)
    for position in range(first, past if strand.centre == strand.last - 1 else oldest + 1):
        _leave(model, scratch, position)
    return True
