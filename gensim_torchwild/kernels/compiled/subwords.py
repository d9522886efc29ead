"""The modes of fastText (Bojanowski et al. 2017): a word's inputs are its own row and those of its n-grams.

A word has some 16 rows, and takes part in several steps in a row. So its rows are summed once, the sum takes each
error in their place, and they take the total at the end. That is exact as long as nothing else touches them meanwhile,
and so a job is one strand.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...native.jit import inline, subroutine
from ...native.primitives import part, prefetch, row_at
from ...native.structs import Row, Uint32s
from ..rows import LINE, add_scaled, copy, prefetch_row
from .hot_rows import claim_row, common_row, lock_of, peek_row
from .lookahead import AHEAD
from .modes import add_up, hand_out, list_input, predict_centre
from .state import State, Strand
from .steps import begin, climb, find_path, sample
from .strands import move_on, neighbour, word_at

_F = np.float32
#: Of `State.last_seen`.
SLOTS = 4096


@inline
def _ngrams_of(state: State, word: int) -> Uint32s:
    return part(state.subwords, state.subword_ends[word], state.subword_ends[word + 1] - state.subword_ends[word])


@subroutine
def _prefetch_inputs(state: State, position: int) -> None:
    """Those of the word at a position, and what it takes to find those of later ones."""
    prefetch(state.subword_ends, word_at(state, position + 2 * AHEAD), False)
    later = _ngrams_of(state, word_at(state, position + AHEAD))
    prefetch(later, 0, False)
    prefetch(later, LINE, False)
    word = word_at(state, position)
    ngrams = _ngrams_of(state, word)
    prefetch_row(peek_row(state.words, word), state.size, True)
    for k in range(len(ngrams)):
        prefetch_row(common_row(state.ngrams, ngrams[k]), state.size, True)


@inline
def _list_word(state: State, place: int, word: int, updates: int) -> int:
    """List a word's rows as inputs from that place on, and give their number."""
    ngrams = _ngrams_of(state, word)
    state.inputs[place], state.locks[place] = claim_row(state.words, word, updates), lock_of(state.words, word)
    for k in range(len(ngrams)):
        state.inputs[place + 1 + k] = common_row(state.ngrams, ngrams[k])
        state.locks[place + 1 + k] = lock_of(state.ngrams, ngrams[k])
    return 1 + len(ngrams)


@subroutine
def _settle(state: State, place: int, count: int, now: Row, before: Row, gain: Any) -> None:
    """Give listed rows the error that their sum has taken. The sum moved by `gain` for each unit of it."""
    if gain:
        add_scaled(before, _F(-1), now, state.size)
        hand_out(state, place, count, before, _F(-1) / gain)


@inline
def skipgram(state: State, strand: Strand) -> bool:
    """The centre predicts each word of the window. As in gensim, its rows' sum is divided by its n-grams' number."""
    if not move_on(state, strand):
        return False
    _prefetch_inputs(state, strand.centre + 1)
    state.arrived += state.window  # its targets are that far ahead
    word, state.alpha = state.kept[strand.centre], state.texts[strand.text].alpha
    count, ngrams = _list_word(state, 0, word, strand.words), _ngrams_of(state, word)
    gain, repeats, fraction = state.locks[0], _F(1), _F(1) / _F(max(len(ngrams), 1))
    for k in range(len(ngrams)):
        # They are sorted. One that the word has r times takes the error r times, and is in the sum r times.
        repeats = repeats + _F(2) if k and ngrams[k] == ngrams[k - 1] else _F(1)
        gain += repeats * state.locks[1 + k]
    hidden, before = state.pooled, row_at(state.sums, 0, state.size)
    add_up(state, hidden, 0, count, fraction)
    copy(before, hidden, state.size)
    for k in range(strand.words):
        target = state.kept[neighbour(strand, k)]
        if state.hs:
            begin(state, hidden, hidden, hidden, gain * fraction)
            find_path(state, target, 1)
            climb(state)
        if state.negative:
            begin(state, hidden, hidden, hidden, gain * fraction)
            sample(state, target)
    _settle(state, 0, count, hidden, before, gain * fraction)
    state.predictions += strand.words
    return True


@inline
def _slot(state: State, position: int) -> int:
    return position & len(state.summed) - 1


@inline
def _sum_at(state: State, position: int, which: int) -> Row:
    """The sum of the word at a position (0), or what that was at first (1)."""
    return row_at(state.sums, (2 * _slot(state, position) + which) * (state.size + -state.size % LINE), state.size)


@inline
def _first_row(state: State, position: int) -> int:
    """Where the rows of the word at a position are in `marks` and `inputs`. The rows of a step come before all."""
    return (len(state.summed) + _slot(state, position)) * state.most_rows


@inline
def _mark(state: State, position: int) -> None:
    """Mark the rows that a word shares with itself or with one of the `2 * window` words before, on both sides.

    `last_seen` has the position and the place at which a row last occurred, by a hash. A clash marks too many.
    """
    word, first = state.kept[position], _first_row(state, position)
    ngrams, oldest = _ngrams_of(state, word), max(position - 2 * state.window, 0) << 32
    for k in range(1 + len(ngrams)):
        home, here = (ngrams[k - 1] if k else ~word) & SLOTS - 1, position << 32 | k
        seen, state.last_seen[home] = state.last_seen[home], here
        shared = seen >= oldest
        other = seen if shared else here
        state.marks[first + k] = state.marks[_first_row(state, other >> 32) + (other & 0xFFFFFFFF)] = shared


@inline
def _enter(state: State, position: int) -> None:
    """Sum the rows of a word that no other shares. After its own they are listed first, and the shared ones last."""
    while state.marked < min(position + 2 * state.window + 1, state.kept_count):
        prefetch(state.subword_ends, word_at(state, state.marked + 2 * AHEAD), False)
        prefetch(_ngrams_of(state, word_at(state, state.marked + AHEAD)), 0, False)
        _mark(state, state.marked)
        state.marked += 1
    _prefetch_inputs(state, position + AHEAD)
    word, first, summed = state.kept[position], _first_row(state, position), state.summed[_slot(state, position)]
    ngrams, own = _ngrams_of(state, word), 1 - state.marks[first]
    state.inputs[first], state.locks[first] = peek_row(state.words, word), lock_of(state.words, word)
    low, high, gain = first + 1, first + len(ngrams), state.locks[first] * _F(own)
    for k in range(len(ngrams)):
        shared, lock = state.marks[first + 1 + k], lock_of(state.ngrams, ngrams[k])
        place = high if shared else low
        state.inputs[place], state.locks[place] = common_row(state.ngrams, ngrams[k]), lock
        low, high, gain = low + 1 - shared, high - shared, gain + lock * _F(1 - shared)
    summed.gain, summed.start, summed.shared, summed.end = gain, first + 1 - own, low, first + 1 + len(ngrams)
    add_up(state, _sum_at(state, position, 0), summed.start, low - summed.start, _F(1))
    copy(_sum_at(state, position, 1), _sum_at(state, position, 0), state.size)


@inline
def _leave(state: State, position: int) -> None:
    first, summed = _first_row(state, position), state.summed[_slot(state, position)]
    if summed.start == first:  # it may have become private, or common, in a review since it entered
        state.inputs[first] = claim_row(state.words, state.kept[position], state.window + 1)
    now, before = _sum_at(state, position, 0), _sum_at(state, position, 1)
    _settle(state, summed.start, summed.shared - summed.start, now, before, summed.gain)


@inline
def cbow(state: State, strand: Strand) -> bool:
    """All the rows of all the words of the window predict the centre.

    A word's rows are summed as it enters the widest window, and settled as it leaves. Any that another word could
    touch in that time is left out of the sum, and takes part in each step itself.
    """
    if not move_on(state, strand):
        return False
    text, oldest, newest = state.texts[strand.text], strand.centre - state.window, strand.centre + state.window
    start, past = max(oldest, text.begin), min(newest + 1, text.end)
    if not state.marked:
        state.marked = start
        for home in range(SLOTS):
            state.last_seen[home] = -1
    for position in range(start if strand.centre == strand.first else newest, past):
        _enter(state, position)
    listed = count = 0
    for k in range(strand.words):
        position = neighbour(strand, k)
        first, summed = _first_row(state, position), state.summed[_slot(state, position)]
        state.inputs[listed], state.locks[listed] = _sum_at(state, position, 0), summed.gain
        listed, count = listed + 1, count + summed.end - first
        if summed.start > first:
            list_input(state, listed, state.words, state.kept[position])
            listed += 1
        for place in range(summed.shared, summed.end):
            state.inputs[listed], state.locks[listed] = state.inputs[place], state.locks[place]
            listed += 1
    predict_centre(state, strand, listed, listed, count)
    for position in range(start, past if strand.centre == strand.last - 1 else oldest + 1):
        _leave(state, position)
    return True


@inline
def turn(state: State, strand: Strand) -> bool:
    """Gives False if the strand has ended."""
    return cbow(state, strand) if state.pools else skipgram(state, strand)
