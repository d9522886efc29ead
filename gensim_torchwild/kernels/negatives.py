"""Drawing negatives. Each word has a part of the numbers below 2**32 as long as its weight, and a draw is a point.

A guide table (Chen and Asau 1974) finds the word at a point. A call too small to repay making one searches `cum_table`.

Draws are independent, as in gensim, or else *quasi-random*: point `n` is `n` golden ratios from a random start, so a
word comes up at nearly regular intervals. Reuse gives a row several updates at once, which PV-DM bears only if
those are evenly spaced. Elsewhere even spacing slows the start of learning.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..native.jit import Entry, inline
from ..native.primitives import part, span
from ..system.arrays import Array
from .sampling import GOLDEN, NEGATIVE_STREAM, STREAMS, high_half, next_bits, scramble, seed_streams
from .tables import GuideTable, Tables

_U = np.uint64

#: Quasi-random draws are shuffled in blocks of this many. In their own order, texts that lie a Fibonacci number of
#: draws apart would meet the same negatives, and their vectors would grow alike.
BLOCK = 1024
#: The draws that are made at a time, so that their waits for memory overlap.
AT_ONCE = 32
#: Above this weight, two that differ by one count as equal, since `cum_table` is rounded.
_ROUNDED = 100


@inline
def first_number(streams: Any) -> Any:
    """Return the number of the first quasi-random draw for freshly seeded streams. It begins a block, and is not 0."""
    return (np.int64(streams[NEGATIVE_STREAM] >> _U(24)) + 1) * BLOCK


@inline
def _point(number: int, k: int, streams: Any) -> int:
    """Return the point of draw `number + k`, or an independent point if `number` is 0."""
    block = number & -BLOCK
    bits = high_half(scramble(_U(block)))
    shuffled = ((number - block + k) * (bits | 1) + (bits >> 16)) & (BLOCK - 1)
    return int(high_half(_U(block + shuffled) * GOLDEN) if number else next_bits(streams, NEGATIVE_STREAM))


@inline
def draw_guided(number: int, streams: Any, runs: Any, entries: Any, words: Any) -> None:
    """Fill a span with draws: quasi-random ones from that number on, or for 0 independent ones."""
    for k in range(len(words)):
        point = _point(number, k, streams)
        at = 2 * entries[high_half(_U(point) * _U(len(entries)))]
        at += 2 * (runs[at + 2] <= point)  # usually enough, and no branch to mispredict
        while runs[at + 2] <= point:
            at += 2
        start = runs[at]
        first = runs[at + 1]
        end = runs[at + 2]
        past = runs[at + 3]
        words[k] = first + int((point - start + 0.5) * (past - first) / (end - start))


@inline
def draw_by_search(streams: Any, cumulative: Any, points: Any, words: Any) -> None:
    """Make independent draws, by binary searches that go side by side. They stay in range whatever the table holds."""
    left = len(cumulative)
    for k in range(len(words)):
        points[k] = high_half(_U(next_bits(streams, NEGATIVE_STREAM)) * _U(cumulative[left - 1]))
        words[k] = 0
    while left > 1:
        half = left >> 1
        for k in range(len(words)):
            is_past = (cumulative[words[k] + half - 1] - points[k] - 1) >> 63  # all ones or zeros, with no branch
            words[k] += half & is_past
        left -= half


def guide_table(weights: Array) -> GuideTable:
    """Return the guide table for the words' weights as negatives.

    Most words of a sorted vocabulary have the same weight as their neighbours, but for rounding. So the table holds
    runs of equal words, and is small enough to stay in the cache.
    """
    weights = np.asarray(weights, np.float64)
    gaps = np.abs(np.diff(weights, prepend=-2))
    is_rounded = weights > _ROUNDED
    firsts = np.flatnonzero(gaps > np.where(is_rounded, 1, 0))
    # Many steps of one can add up to a real difference. A run that drifts so is cut wherever the weight changes.
    drifts = np.maximum.reduceat(weights, firsts) - np.minimum.reduceat(weights, firsts) > 1
    is_rounded &= ~np.repeat(drifts, np.diff(firsts, append=len(weights)))
    firsts = np.flatnonzero(gaps > np.where(is_rounded, 1, 0))

    sums = np.r_[0, np.add.reduceat(weights, firsts).cumsum()]
    points = np.rint(sums / sums[-1] * 2**32)
    return GuideTable(np.column_stack([points, np.r_[firsts, len(weights)]]).astype(np.int64))


@Entry
def _draw_negatives(seed: int, evenly: bool, streams: Array, runs: Array, entries: Array, out: Array) -> None:
    seed_streams(streams, seed)
    number = first_number(streams)
    for at in range(0, len(out), AT_ONCE):
        draw_guided(number + at if evenly else 0, streams, span(runs), span(entries), part(span(out), at, AT_ONCE))


def draw_negatives(seed: int, tables: Tables, count: int, evenly: bool = False) -> Array:
    """Return the draws of a lone job with this seed, in order. Without a guide table they are NumPy's."""
    if not len(tables.guide.entries):
        points = np.random.default_rng(seed).integers(tables.cumulative[-1], size=count, dtype=np.uint32)
        return tables.cumulative[:-1].searchsorted(points, "right").astype(np.int64)
    out = np.empty(count + -count % AT_ONCE, np.int64)
    guide = tables.guide
    _draw_negatives(seed, evenly, np.zeros(STREAMS, np.uint64), guide.runs, guide.entries, out)
    return out[:count]
