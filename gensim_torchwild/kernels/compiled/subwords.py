"""fastText's modes (Bojanowski et al. 2017): a word's inputs are its own row and the rows of its character n-grams."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...native import simd
from ...native.jit import inline
from .hot_rows import claim_row, common_row, peek_row
from .inputs import Text, hand_back, list_row, lock, neighbour, predict_from_list, window, word_at
from .losses import choose, losses, prefetch_target, train_row
from .state import Model, Scratch

_F = np.float32
_U = np.uint64


@inline
def _list_ngrams(model: Model, scratch: Scratch, place: int, word: Any) -> tuple[int, Any]:
    """List a word's n-grams from `place` on. Gives their number, and how far their sum moves for each unit of error.

    They are sorted. One that the word has `r` times takes the error `r` times, and is in the sum `r` times.
    """
    start = model.subword_ends[_U(word)]
    count, gain, run = model.subword_ends[_U(word + 1)] - start, _F(0), _F(0)
    for k in range(count):
        ngram = model.subwords[_U(start + k)]
        factor = lock(model.ngram_locks, ngram)
        list_row(scratch, place + k, common_row(model.ngrams, ngram), factor)
        run = run + _F(2) if k and ngram == model.subwords[_U(start + k - 1)] else _F(1)
        gain += run * factor
    return count, gain


@inline
def _list_word(model: Model, scratch: Scratch, place: int, word: Any, updates: int) -> tuple[int, Any]:
    """List all the rows of a word, which is about to have this many updates. Gives what `_list_ngrams` does."""
    own = lock(model.word_locks, word)
    list_row(scratch, place, claim_row(model.words, word, updates) if updates else peek_row(model.words, word), own)
    count, gain = _list_ngrams(model, scratch, place + 1, word)
    return count + 1, gain + own


@inline
def _prefetch_ngrams(model: Model, scratch: Scratch, text: Text, position: int) -> None:
    """Start fetching the n-grams of a word, and the list of those of the next."""
    word, later = word_at(scratch, text, position), word_at(scratch, text, position + 1)
    for k in range(model.subword_ends[_U(word)], model.subword_ends[_U(word + 1)]):
        simd.prefetch((common_row(model.ngrams, model.subwords[_U(k)]), model.size, False))
    simd.prefetch_line((simd.address_of(model.subwords) + 4 * model.subword_ends[_U(later)],))
    simd.prefetch_line((simd.address_of(model.subword_ends) + 8 * word_at(scratch, text, position + 2),))


@inline
def skipgram(model: Model, scratch: Scratch, text: Text, centre: int) -> int:
    """The centre predicts each word of the window. As in gensim, its rows' sum is divided by its n-grams' number.

    No other input changes meanwhile. So the rows are summed once, the sum takes each error in their place, and they
    take the total at the end: the same result as if every row took part in every step.
    """
    start, pairs = window(model, scratch, text, centre)
    prefetch_target(model, word_at(scratch, text, centre + model.window + 1))
    _prefetch_ngrams(model, scratch, text, centre + 1)
    listed, gain = _list_word(model, scratch, 0, scratch.kept[_U(centre)], max(pairs, 1))
    hidden, total, fraction = simd.address_of(scratch.hidden), simd.address_of(scratch.sums_of_words), _F(1)
    fraction /= _F(max(listed - 1, 1))
    simd.pool((hidden, fraction, simd.address_of(scratch.inputs), listed, model.size))
    simd.copy((total, hidden, model.size))
    for k in range(pairs):
        for loss in losses(model):
            choice = choose(model, scratch, scratch.kept[_U(neighbour(start, k, centre))], loss)
            train_row(model, scratch, choice, hidden, text.alpha, gain * fraction)
    if pairs and gain:
        simd.add_scaled((total, _F(-1), hidden, model.size))
        for k in range(listed):
            scratch.factors[_U(k)] *= _F(-1) / (gain * fraction)
        hand_back(model, scratch, listed, total)
    return pairs


@inline
def _slot(scratch: Scratch, position: int) -> Any:
    return _U(position & (len(scratch.gains_of_words) - 1))


@inline
def _sum_of(model: Model, scratch: Scratch, position: int) -> Any:
    """The sum of the rows of the word at a position of the window. The error that it has taken comes next."""
    return simd.address_of(scratch.sums_of_words) + 8 * model.padded_size * np.int64(_slot(scratch, position))


@inline
def _enter(model: Model, scratch: Scratch, position: int) -> None:
    listed, gain = _list_word(model, scratch, 0, scratch.kept[_U(position)], 0)
    total = _sum_of(model, scratch, position)
    simd.pool((total, _F(1), simd.address_of(scratch.inputs), listed, model.size))
    simd.copy((total + 4 * model.padded_size, simd.address_of(scratch.zeros), model.size))
    scratch.gains_of_words[_slot(scratch, position)] = gain


@inline
def _leave(model: Model, scratch: Scratch, position: int) -> None:
    listed, _ = _list_word(model, scratch, 0, scratch.kept[_U(position)], max(model.window, 1))
    hand_back(model, scratch, listed, _sum_of(model, scratch, position) + 4 * model.padded_size)


@inline
def _list_window(model: Model, scratch: Scratch, start: int, words: int, centre: int) -> tuple[int, int, int]:
    """Gives the number of rows to pool, of inputs that they stand for, and of rows that take the error."""
    count = 0
    for k in range(words):
        position = neighbour(start, k, centre)
        word = scratch.kept[_U(position)]
        if model.pool_once:
            total = _sum_of(model, scratch, position)
            list_row(scratch, k, total, scratch.gains_of_words[_slot(scratch, position)])
            list_row(scratch, words + k, total + 4 * model.padded_size, _F(1))
            count += 1 + model.subword_ends[_U(word + 1)] - model.subword_ends[_U(word)]
        else:
            count += _list_word(model, scratch, count, word, 1)[0]
    return (words, count, 2 * words) if model.pool_once else (count, count, count)


@inline
def cbow(model: Model, scratch: Scratch, text: Text, centre: int) -> int:
    """All the rows of all the words of the window predict the centre.

    With `pool_once`, a word's rows are summed as it enters the widest window, and take their errors as it leaves.
    Meanwhile it misses the updates that its neighbours give to n-grams that they have in common.
    """
    start, words = window(model, scratch, text, centre)
    oldest, newest = centre - model.window, centre + model.window
    _prefetch_ngrams(model, scratch, text, newest + 1)
    if model.pool_once:
        for position in range(max(oldest, 0) if centre == text.first else newest, min(newest + 1, text.length)):
            _enter(model, scratch, position)
    for loss in losses(model):
        listed, count, learners = _list_window(model, scratch, start, words, centre)
        predict_from_list(model, scratch, text, centre, range(loss, loss + 1), listed, count)
        hand_back(model, scratch, learners, simd.address_of(scratch.error))
    if model.pool_once:
        for position in range(max(oldest, 0), min(newest + 1, text.length) if centre == text.last - 1 else oldest + 1):
            _leave(model, scratch, position)
    return 1
