"""Randomness: the generator, subsampling of frequent words, and the radii of windows."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..native.jit import inline
from ..system.arrays import Array

_U = np.uint64
#: The golden ratio's fraction, in 64 bits.
GOLDEN = _U(0x9E3779B97F4A7C15)

#: A job has one stream of random numbers for each purpose, so that none shifts another.
STREAMS = 3
SUBSAMPLING_STREAM, WINDOW_STREAM, NEGATIVE_STREAM = range(STREAMS)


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
def draw_radius(streams: Array, position: int, window: int, shrink: bool) -> Any:
    """It follows from the position, whenever it is asked for, until the stream of windows advances."""
    if shrink and window > 0:
        bits = scramble(streams[WINDOW_STREAM] + GOLDEN * _U(position)) >> _U(32)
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
        digest = scramble(digest + GOLDEN + _U(words[i] + 1))
    seed_streams(streams, digest)
    for d in range(len(vector)):
        vector[d] = (next_bits(streams, WINDOW_STREAM) / 2.0**32 - 0.5) / len(vector)
