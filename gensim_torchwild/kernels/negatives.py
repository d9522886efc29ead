"""Drawing negatives. The words lie around a wheel, each on an arc as long as its weight, and a draw is an angle.

Draws are independent, as in gensim, or else spread *evenly*: number `n` is at `n` golden ratios of a turn from a
random start, so a word comes up at nearly regular intervals. Reuse sends a row its pushes in bunches, which costs
PV-DM up to five points, and even spacing undoes that. Elsewhere it does harm: it slows the start of PV-DBOW by a
point, and even draws that are used once cost skip-gram two at a large alpha.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..native.jit import Entry, inline
from ..system.arrays import Array
from .sampling import GOLDEN, NEGATIVE_STREAM, STREAMS, next_bits, scramble, seed_streams
from .tables import Wheel, require

_U = np.uint64

#: Even draws are shuffled in decks of this many. In their own order, texts that lie a Fibonacci number of draws apart
#: would meet the same negatives, and their vectors would grow alike.
DECK = 1024
#: The draws that are made at a time.
HAND = 32
#: For a job this short, on a vocabulary this large, even checking that the wheel is current costs too much.
_SHORT_JOB_WORDS, _LARGE_VOCABULARY = 1000, 20_000


def searches(job_words: float, vocabulary: int) -> bool:
    """Whether a job finds its negatives in the running sum of the weights, and so needs no wheel."""
    return job_words <= _SHORT_JOB_WORDS and vocabulary >= _LARGE_VOCABULARY


@inline
def first_number(streams: Array) -> Any:
    """Of the draws that follow from freshly seeded streams. It begins a deck, and is not zero."""
    return (np.int64(streams[NEGATIVE_STREAM] >> _U(24)) + 1) * DECK


@inline
def _on_wheel(angle: Any, runs: Array, guide: Array) -> Any:
    run = _U(guide[(_U(angle) * _U(len(guide))) >> _U(32)])
    run += _U(runs[run + _U(1), 0] <= angle)  # usually enough, and no branch to mispredict
    while runs[run + _U(1), 0] <= angle:
        run += _U(1)
    start, first, end, past = runs[run, 0], runs[run, 1], runs[run + _U(1), 0], runs[run + _U(1), 1]
    return first + np.int64((angle - start + 0.5) * (past - first) / (end - start))


@inline
def _searched(angle: Any, cumulative: Array) -> Any:
    """In range whatever the table holds."""
    draw = (_U(angle) * _U(cumulative[-1])) >> _U(32)
    low, high = 0, len(cumulative) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (low, middle) if cumulative[_U(middle)] > draw else (middle + 1, high)
    return low


@inline
def deal(number: int, streams: Array, runs: Array, guide: Array, cumulative: Array, out: Array, at: int) -> None:
    """Write `HAND` draws to `out[at:]`: even ones from that number on, or for 0 independent ones.

    Without a `guide`, `cumulative` is searched.
    """
    deck = number & -DECK
    bits = np.int64(scramble(deck) >> _U(32))
    for k in range(HAND):
        shuffled = ((number - deck + k) * (bits | 1) + (bits >> 16)) & (DECK - 1)
        angle = np.int64((_U(deck + shuffled) * GOLDEN) >> _U(32) if number else next_bits(streams, NEGATIVE_STREAM))
        out[_U(at + k)] = _on_wheel(angle, runs, guide) if len(guide) else _searched(angle, cumulative)


@Entry
def _mark_runs(weights: Array, starts_run: Array) -> None:
    low = high = -2.0
    for word in range(len(weights)):
        low, high = min(low, weights[word]), max(high, weights[word])
        if high - low > (1 if low >= 100 else 0):
            starts_run[word] = True
            low = high = weights[word]


def wheel_of(weights: Array) -> Wheel:
    """Most words of a sorted vocabulary have the same whole-number weight as their neighbours, but for rounding.

    So the wheel holds runs of equal words, and is small enough to stay in the cache.
    """
    weights, starts_run = np.array(weights, np.float64), np.zeros(len(weights), np.bool_)
    _mark_runs(weights, starts_run)
    firsts = np.flatnonzero(starts_run)
    sums = np.r_[0, np.add.reduceat(weights, firsts).cumsum()]
    return Wheel(np.column_stack([np.rint(sums / sums[-1] * 2**32), np.r_[firsts, len(weights)]]).astype(np.int64))


@Entry
def _draw_negatives(seed: int, evenly: bool, streams: Array, runs: Array, guide: Array, out: Array) -> None:
    seed_streams(streams, seed)
    number = first_number(streams)
    for at in range(0, len(out), HAND):
        deal((number + at) * evenly, streams, runs, guide, guide, out, at)


def draw_negatives(seed: int, wheel: Wheel, count: int, evenly: bool = False) -> Array:
    """The draws of a lone job with this seed, in order."""
    require(len(wheel.guide), "no wheel of negatives")
    out = np.empty(count + -count % HAND, np.int64)
    _draw_negatives(seed, evenly, np.zeros(STREAMS, np.uint64), wheel.runs, wheel.guide, out)
    return out[:count]
