"""Randomness: the generator, the radii of windows, and the start of an inferred vector."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..native.jit import inline

_U = np.uint64
#: The golden ratio's fraction, in 64 bits.
GOLDEN = _U(0x9E3779B97F4A7C15)

#: A job has one stream of random numbers for each purpose, so that none shifts another.
STREAMS = 3
SUBSAMPLING_STREAM, WINDOW_STREAM, NEGATIVE_STREAM = range(STREAMS)


@inline
def scramble(z: Any) -> Any:
    """Apply the output function of SplitMix64 (Steele, Lea and Flood 2014)."""
    z = (z ^ (z >> _U(30))) * _U(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> _U(27))) * _U(0x94D049BB133111EB)
    return z ^ (z >> _U(31))


@inline
def seed_streams(streams: Any, seed: Any) -> None:
    for purpose in range(STREAMS):
        streams[purpose] = scramble(scramble(_U(seed)) + _U(purpose))


@inline
def advance(state: Any) -> Any:
    """Take a step of Knuth's 64-bit linear congruential generator. Only the high half of a state is fit to use."""
    return state * _U(6364136223846793005) + _U(1442695040888963407)


@inline
def high_half(bits: Any) -> Any:
    return np.int64(bits >> _U(32))


@inline
def next_bits(streams: Any, purpose: int) -> int:
    """Return 32 random bits from one of the streams."""
    streams[purpose] = advance(streams[purpose])
    return high_half(streams[purpose])


@inline
def draw_radius(streams: Any, position: int, window: int) -> int:
    """Return the radius of the window at a position. It is the same in every call, until the stream advances."""
    return 1 + (high_half(scramble(streams[WINDOW_STREAM] + GOLDEN * _U(position))) * window >> 32)


@inline
def start_inference(streams: Any, words: Any, seed: int, vector: Any) -> None:
    """Seed the streams and the first guess at a vector from a text's own words."""
    digest = _U(seed)
    for at in range(len(words)):
        digest = scramble(digest + GOLDEN + _U(words[at] + 1))
    seed_streams(streams, np.int64(digest))
    for d in range(len(vector)):
        vector[d] = (next_bits(streams, WINDOW_STREAM) / 2.0**32 - 0.5) / len(vector)
