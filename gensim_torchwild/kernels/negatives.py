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
from ..native.primitives import part, span
from ..system.arrays import Array
from .sampling import GOLDEN, NEGATIVE_STREAM, STREAMS, high_half, next_bits, scramble, seed_streams
from .tables import Wheel, require

_U = np.uint64

#: Even draws are shuffled in decks of this many. In their own order, texts that lie a Fibonacci number of draws apart
#: would meet the same negatives, and their vectors would grow alike.
DECK = 1024
#: The draws that are made at a time.
HAND = 32
#: Above this, weights that differ by one count as equal.
_ROUNDED = 100


@inline
def first_number(streams: Any) -> Any:
    """Of the draws that follow from freshly seeded streams. It begins a deck, and is not zero."""
    return (np.int64(streams[NEGATIVE_STREAM] >> _U(24)) + 1) * DECK


@inline
def deal(number: int, streams: Any, runs: Any, guide: Any, hand: Any) -> None:
    """Fill a span with draws: even ones from that number on, or for 0 independent ones."""
    deck = number & -DECK
    bits = high_half(scramble(_U(deck)))
    for k in range(len(hand)):
        shuffled = ((number - deck + k) * (bits | 1) + (bits >> 16)) & (DECK - 1)
        angle = high_half(_U(deck + shuffled) * GOLDEN) if number else next_bits(streams, NEGATIVE_STREAM)
        at = 2 * guide[high_half(_U(angle) * _U(len(guide)))]
        at += 2 * (runs[at + 2] <= angle)  # usually enough, and no branch to mispredict
        while runs[at + 2] <= angle:
            at += 2
        start, first, end, past = runs[at], runs[at + 1], runs[at + 2], runs[at + 3]
        hand[k] = first + int((angle - start + 0.5) * (past - first) / (end - start))


def wheel_of(weights: Array) -> Wheel:
    """Most words of a sorted vocabulary have the same whole-number weight as their neighbours, but for rounding.

    So the wheel holds runs of equal words, and is small enough to stay in the cache.
    """
    weights = np.asarray(weights, np.float64)
    gaps = np.abs(np.diff(weights, prepend=-2))
    firsts = np.flatnonzero(gaps > (weights > _ROUNDED))
    drifts = np.maximum.reduceat(weights, firsts) - np.minimum.reduceat(weights, firsts) > 1
    firsts = np.flatnonzero(gaps > ((weights > _ROUNDED) & ~np.repeat(drifts, np.diff(firsts, append=len(weights)))))
    sums = np.r_[0, np.add.reduceat(weights, firsts).cumsum()]
    return Wheel(np.column_stack([np.rint(sums / sums[-1] * 2**32), np.r_[firsts, len(weights)]]).astype(np.int64))


@Entry
def _draw_negatives(seed: int, evenly: bool, streams: Array, runs: Array, guide: Array, out: Array) -> None:
    seed_streams(streams, seed)
    number = first_number(streams)
    for at in range(0, len(out), HAND):
        deal((number + at) * evenly, streams, span(runs), span(guide), part(span(out), at, HAND))


def draw_negatives(seed: int, wheel: Wheel, count: int, evenly: bool = False) -> Array:
    """The draws of a lone job with this seed, in order."""
    require(len(wheel.guide), "no wheel of negatives")
    out = np.empty(count + -count % HAND, np.int64)
    _draw_negatives(seed, evenly, np.zeros(STREAMS, np.uint64), wheel.runs, wheel.guide, out)
    return out[:count]
