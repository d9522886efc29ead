"""Randomness: the generator, subsampling of frequent words, and the draw of negatives."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..native.jit import Entry, inline
from ..system.arrays import Array
from .tables import Alias

_U = np.uint64
_GOLDEN = _U(0x9E3779B97F4A7C15)

#: A job has one stream of random numbers for each purpose, so that none shifts another.
STREAMS = 3
SUBSAMPLING_STREAM, WINDOW_STREAM, NEGATIVE_STREAM = range(STREAMS)

#: For a job this short, on a vocabulary this large, even checking that the alias table is current costs too much.
_SHORT_JOB_WORDS, _LARGE_VOCABULARY = 1000, 20_000


def searches(job_words: float, vocabulary: int) -> bool:
    """Whether a job draws its negatives with `search_negative`, and so needs no alias table."""
    return job_words <= _SHORT_JOB_WORDS and vocabulary >= _LARGE_VOCABULARY


@inline
def scramble(value: Any) -> Any:
    """The output function of SplitMix64 (Steele, Lea and Flood 2014)."""
    z = _U(value)
    z = (z ^ (z >> _U(30))) * _U(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> _U(27))) * _U(0x94D049BB133111EB)
    return z ^ (z >> _U(31))


@inline
def seed_streams(streams: Array, seed: Any) -> None:
    for purpose in range(STREAMS):
        streams[purpose] = scramble(scramble(seed) + _U(purpose))


@inline
def advance(state: Any) -> Any:
    """Knuth's 64-bit linear congruential generator. Only the high half of a state is fit to use."""
    return state * _U(6364136223846793005) + _U(1442695040888963407)


@inline
def next_bits(streams: Array, purpose: int) -> Any:
    """32 random bits."""
    streams[purpose] = advance(streams[purpose])
    return streams[purpose] >> _U(32)


@inline
def pick_negative(state: Any, alias: Array) -> Any:
    """See `alias_table`. The whole part of `draw * runs` picks a column, and its fraction one of two runs."""
    scaled = (state >> _U(32)) * _U(len(alias) >> 2)
    column = _U(4) * (scaled >> _U(32))
    other = _U(alias[column + _U(1)])
    run = other ^ ((column ^ other) & _U(-np.int64(np.uint32(scaled) < alias[column])))  # no branch to mispredict
    second_draw = ((state ^ (state >> _U(32))) * _GOLDEN) >> _U(32)
    return np.int64(_U(alias[run + _U(2)]) + ((second_draw * _U(alias[run + _U(3)])) >> _U(32)))


@inline
def search_negative(state: Any, cumulative: Array) -> Any:
    """The first word whose running sum of weights exceeds a draw. In range whatever the table holds."""
    draw = ((state >> _U(32)) * _U(cumulative[-1])) >> _U(32)
    low, high = 0, len(cumulative) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (low, middle) if cumulative[_U(middle)] > draw else (middle + 1, high)
    return low


@inline
def draw_radius(streams: Array, position: int, window: int, shrink: bool) -> Any:
    """It follows from the position, whenever it is asked for, until the stream of windows advances."""
    if shrink and window > 0:
        bits = scramble(streams[WINDOW_STREAM] + _GOLDEN * _U(position)) >> _U(32)
        return 1 + np.int64((bits * _U(window)) >> _U(32))
    return window


@inline
def subsample(streams: Array, keep: Array, words: Array, start: int, stop: int, kept: Array, count: int) -> int:
    """Append the known words of `words[start:stop]` that survive to `kept[:count]`, without a branch."""
    state = streams[SUBSAMPLING_STREAM]
    for i in range(start, stop):
        word = words[_U(i)]
        state = advance(state)
        kept[_U(count)] = word
        count += (word >= 0) & (keep[_U(max(word, 0))] >= state >> _U(32))
    streams[SUBSAMPLING_STREAM] = state
    return count


@inline
def start_inference(streams: Array, words: Array, start: int, stop: int, seed: int, vector: Array) -> None:
    """Seed the streams and the first guess at a vector from a text's own words."""
    digest = _U(seed)
    for i in range(start, stop):
        digest = scramble(digest + _GOLDEN + _U(words[i] + 1))
    seed_streams(streams, digest)
    for d in range(len(vector)):
        vector[d] = (next_bits(streams, WINDOW_STREAM) / 2.0**32 - 0.5) / len(vector)


@Entry
def _pair_up(mass: Array, order: Array, alias: Array) -> None:
    """Vose's method. `order` holds the light runs from its front and the heavy ones from its back."""
    light, heavy = 0, len(mass)
    for run in range(len(mass)):
        alias[run, 0], alias[run, 1] = 0, 4 * run
        if mass[run] < 1:
            order[light] = run
            light += 1
        else:
            heavy -= 1
            order[heavy] = run
    while light > 0 and heavy < len(mass):
        small, large = order[light - 1], order[heavy]
        alias[small, 0], alias[small, 1] = np.uint32(max(mass[small], 0.0) * (2.0**32 - 1)), 4 * large
        mass[large] -= 1 - mass[small]
        if mass[large] < 1:
            order[light - 1] = large
            heavy += 1
        else:
            light -= 1


@Entry
def _mark_runs(weights: Array, starts_run: Array) -> None:
    low = high = -2.0
    for word in range(len(weights)):
        low, high = min(low, weights[word]), max(high, weights[word])
        if high - low > (1 if low >= 100 else 0):
            starts_run[word] = True
            low = high = weights[word]


def alias_table(weights: Array) -> Alias:
    """Walker's alias table, for drawing words in proportion to whole-number `weights`.

    Most words of a sorted vocabulary have the same weight as their neighbours, but for rounding. So the table
    picks a run of equal words, and is small enough to stay in the cache. Each run has four numbers:
    a threshold, where its alias is in the table, its first word, and its length.
    """
    weights, starts_run = np.array(weights, np.float64), np.zeros(len(weights), np.bool_)
    _mark_runs(weights, starts_run)
    starts = np.flatnonzero(starts_run)
    alias = np.empty((len(starts), 4), np.uint32)
    alias[:, 2], alias[:, 3] = starts, np.diff(starts, append=len(weights))
    _pair_up(np.add.reduceat(weights, starts) * (len(starts) / weights.sum()), np.empty(len(starts), np.int64), alias)
    return Alias(alias.ravel())


@Entry
def draw_negatives(seed: int, streams: Array, alias: Array, out: Array) -> None:
    """The negatives of a job with this seed, in order, if none is used twice."""
    seed_streams(streams, seed)
    for i in range(len(out)):
        streams[NEGATIVE_STREAM] = advance(streams[NEGATIVE_STREAM])
        out[i] = pick_negative(streams[NEGATIVE_STREAM], alias)
