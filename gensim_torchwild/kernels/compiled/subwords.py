"""The modes of fastText (Bojanowski et al. 2017): a word's inputs are its own row and those of its n-grams.

A word has some 16 rows, and takes part in several steps in a row. So its rows are summed once, the sum takes each
error in their place, and they take the total at the end. That is exact as long as nothing else touches them meanwhile,
and so a job is one strand.
"""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np

from ...native.jit import inline, subroutine
from ...native.primitives import part, prefetch, row_at
from ...native.structs import Float32, Float32s, Int32s, Int64s, Row, Struct, Uint32s, span_of
from ..rows import LINE, add_scaled, copy, prefetch_row, stride_of
from .hot_rows import claim_row, common_row, lock_of, peek_row
from .model import Model
from .modes import Inputs, add_up, list_input, predict, scatter
from .steps import Step, Steps, find_path, hierarchical_softmax, negative_sampling
from .strands import AHEAD, Strand, Strands, look_ahead, move_on, neighbour, word_at

_F = np.float32
#: The length of `Sums.last_seen`.
SLOTS = 4096


class Summed(Struct):
    """A word near the centre, in CBOW."""

    gain: Float32  # how far its sum moves for each unit of error
    start: int  # in `Inputs.rows`, the first of its rows that are in the sum
    shared: int  # the first of its n-grams that are not
    end: int


class Sums(Struct):
    ngram_ends: Int64s
    ngrams: Uint32s
    most_rows: int  # of a word
    words: Annotated[Any, span_of(Summed)]  # a ring, by position
    floats: Float32s
    marks: Int32s
    last_seen: Int64s
    marked: int  # the position that `_mark` has reached


@inline
def _ngrams_of(sums: Sums, word: int) -> Uint32s:
    return part(sums.ngrams, sums.ngram_ends[word], sums.ngram_ends[word + 1] - sums.ngram_ends[word])


@subroutine
def _prefetch_inputs(model: Model, sums: Sums, strands: Strands, position: int) -> None:
    """Prefetch the rows of the word at a position, and what it takes to find those of later words."""
    prefetch(sums.ngram_ends, word_at(strands, position + 2 * AHEAD), False)
    later = _ngrams_of(sums, word_at(strands, position + AHEAD))
    prefetch(later, 0, False)
    prefetch(later, LINE, False)
    word = word_at(strands, position)
    ngrams = _ngrams_of(sums, word)
    prefetch_row(peek_row(model.words, word), model.size, True)
    for k in range(len(ngrams)):
        prefetch_row(common_row(model.ngrams, ngrams[k]), model.size, True)


@subroutine
def _settle(inputs: Inputs, place: int, count: int, now: Row, before: Row, gain: Any) -> None:
    """Give listed rows the error that their sum has taken. The sum moved by `gain` for each unit of it."""
    if gain:
        add_scaled(before, _F(-1), now, inputs.size)
        scatter(inputs, place, count, before, _F(-1) / gain)


@inline
def skipgram(model: Model, steps: Steps, inputs: Inputs, sums: Sums, strands: Strands, strand: Strand) -> bool:
    """The centre predicts each word of the window. As in gensim, its rows' sum is divided by its n-grams' number."""
    if not move_on(model, strands, strand):
        return False
    _prefetch_inputs(model, sums, strands, strand.centre + 1)
    look_ahead(model, strands, strand.centre + model.window)  # its targets are that far ahead
    word = strands.kept[strand.centre]
    alpha = strands.texts[strand.text].alpha
    inputs.rows[0] = claim_row(model.words, word, strand.words)
    inputs.locks[0] = lock_of(model.words, word)
    ngrams = _ngrams_of(sums, word)
    gain = inputs.locks[0]
    repeats = _F(1)
    for k in range(len(ngrams)):
        inputs.rows[1 + k] = common_row(model.ngrams, ngrams[k])
        inputs.locks[1 + k] = lock_of(model.ngrams, ngrams[k])
        # They are sorted. One that the word has r times takes the error r times, and is in the sum r times.
        repeats = repeats + _F(2) if k and ngrams[k] == ngrams[k - 1] else _F(1)
        gain += repeats * inputs.locks[1 + k]
    hidden = inputs.hidden
    before = row_at(sums.floats, 0, model.size)
    fraction = _F(1) / _F(max(len(ngrams), 1))
    add_up(inputs, 0, 1 + len(ngrams), hidden, fraction)
    copy(before, hidden, model.size)
    step = Step(hidden, alpha, hidden, hidden, gain * fraction)
    for k in range(strand.words):
        target = strands.kept[neighbour(strand, k)]
        if model.hs:
            hierarchical_softmax(model, steps, step, find_path(model, steps, target, 1))
        if model.negative:
            negative_sampling(model, steps, step, target)
    _settle(inputs, 0, 1 + len(ngrams), hidden, before, gain * fraction)
    steps.predictions += strand.words
    return True


@inline
def _slot(sums: Sums, position: int) -> int:
    return position & (len(sums.words) - 1)


@inline
def _sum_at(model: Model, sums: Sums, position: int, which: int) -> Row:
    """Return the sum of the word at a position if `which` is 0, and what that sum was at first if it is 1."""
    return row_at(sums.floats, (2 * _slot(sums, position) + which) * stride_of(model.size), model.size)


@inline
def _first_row(sums: Sums, position: int) -> int:
    """Return where the rows of the word at a position are in `marks` and `Inputs`. A step's own rows come first."""
    return (len(sums.words) + _slot(sums, position)) * sums.most_rows


@inline
def _mark(model: Model, sums: Sums, position: int, word: int) -> None:
    """Mark the rows that a word shares with itself or with one of the `2 * window` words before, on both sides.

    `last_seen` has the position and the place at which a row last occurred, by a hash. A clash marks too many.
    """
    first = _first_row(sums, position)
    ngrams = _ngrams_of(sums, word)
    oldest = max(position - 2 * model.window, 0) << 32
    for k in range(1 + len(ngrams)):
        home = (ngrams[k - 1] if k else ~word) & (SLOTS - 1)
        here = position << 32 | k
        seen = sums.last_seen[home]
        sums.last_seen[home] = here
        shared = seen >= oldest
        other = seen if shared else here
        sums.marks[first + k] = sums.marks[_first_row(sums, other >> 32) + (other & 0xFFFFFFFF)] = shared


@inline
def _enter(model: Model, inputs: Inputs, sums: Sums, strands: Strands, position: int) -> None:
    """Sum the rows of a word that no other shares. After its own they are listed first, and the shared ones last."""
    while sums.marked < min(position + 2 * model.window + 1, strands.kept_count):
        prefetch(sums.ngram_ends, word_at(strands, sums.marked + 2 * AHEAD), False)
        prefetch(_ngrams_of(sums, word_at(strands, sums.marked + AHEAD)), 0, False)
        _mark(model, sums, sums.marked, strands.kept[sums.marked])
        sums.marked += 1
    _prefetch_inputs(model, sums, strands, position + AHEAD)
    word = strands.kept[position]
    first = _first_row(sums, position)
    summed = sums.words[_slot(sums, position)]
    ngrams = _ngrams_of(sums, word)
    own = 1 - sums.marks[first]
    inputs.rows[first] = peek_row(model.words, word)
    inputs.locks[first] = lock_of(model.words, word)
    low = first + 1
    high = first + len(ngrams)
    gain = inputs.locks[first] * _F(own)
    for k in range(len(ngrams)):
        shared = sums.marks[first + 1 + k]
        lock = lock_of(model.ngrams, ngrams[k])
        # There is no branch here, since `shared` cannot be predicted.
        place = high if shared else low
        inputs.rows[place] = common_row(model.ngrams, ngrams[k])
        inputs.locks[place] = lock
        low = low + 1 - shared
        high = high - shared
        gain = gain + lock * _F(1 - shared)
    summed.gain = gain
    summed.start = first + 1 - own
    summed.shared = low
    summed.end = first + 1 + len(ngrams)
    now = _sum_at(model, sums, position, 0)
    add_up(inputs, summed.start, low - summed.start, now, _F(1))
    copy(_sum_at(model, sums, position, 1), now, model.size)


@inline
def _leave(model: Model, inputs: Inputs, sums: Sums, position: int, word: int) -> None:
    """Pass the error that a word's sum has taken on to its rows, as the word leaves the widest window."""
    first = _first_row(sums, position)
    summed = sums.words[_slot(sums, position)]
    if summed.start == first:  # it may have become private, or common, in a review since it entered
        inputs.rows[first] = claim_row(model.words, word, model.window + 1)
    now = _sum_at(model, sums, position, 0)
    before = _sum_at(model, sums, position, 1)
    _settle(inputs, summed.start, summed.shared - summed.start, now, before, summed.gain)


@inline
def cbow(model: Model, steps: Steps, inputs: Inputs, sums: Sums, strands: Strands, strand: Strand) -> bool:
    """All the rows of all the words of the window predict the centre.

    A word's rows are summed as it enters the widest window, and settled as it leaves. Any that another word could
    touch in that time is left out of the sum, and takes part in each step itself.
    """
    if not move_on(model, strands, strand):
        return False
    look_ahead(model, strands, strand.centre)
    text = strands.texts[strand.text]
    oldest = strand.centre - model.window
    newest = strand.centre + model.window
    start = max(oldest, text.begin)
    past = min(newest + 1, text.end)
    if not sums.marked:
        sums.marked = start
        for home in range(SLOTS):
            sums.last_seen[home] = -1
    for position in range(start if strand.centre == strand.first else newest, past):
        _enter(model, inputs, sums, strands, position)
    listed = count = 0
    for k in range(strand.words):
        position = neighbour(strand, k)
        first = _first_row(sums, position)
        summed = sums.words[_slot(sums, position)]
        inputs.rows[listed] = _sum_at(model, sums, position, 0)
        inputs.locks[listed] = summed.gain
        listed += 1
        count = count + summed.end - first
        if summed.start > first:
            list_input(inputs, listed, model.words, strands.kept[position])
            listed += 1
        for place in range(summed.shared, summed.end):
            inputs.rows[listed] = inputs.rows[place]
            inputs.locks[listed] = inputs.locks[place]
            listed += 1
    predict(model, steps, inputs, strands.kept[strand.centre], text.alpha, (listed, listed, count))
    for position in range(start, past if strand.centre == strand.last - 1 else oldest + 1):
        _leave(model, inputs, sums, position, strands.kept[position])
    return True
