"""What the modes have in common: a text, its windows, and lists of input rows."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...native import simd
from ...native.arrays import Array
from ...native.jit import inline
from ..sampling import draw_radius
from .hot_rows import claim_row, common_row, peek_row
from .losses import choose, descend, prefetch_path, prefetch_target
from .state import Model, Scratch

_F = np.float32
_U = np.uint64

#: How many positions before its use a row is prefetched. What tells where the row is comes as much earlier again.
_AHEAD = 2


class Text(NamedTuple):
    length: int  # its words are scratch.kept[:length]
    first: int  # the positions that train; any others are the context of a piece
    last: int
    tags: Array
    first_tag: int
    tag_count: int
    alpha: Any


@inline
def lock(locks: Array, index: Any) -> Any:
    if len(locks) == 1:
        return locks[0]
    return locks[_U(index) if index < len(locks) else _U(index) % _U(len(locks))]


@inline
def word_at(scratch: Scratch, text: Text, position: int) -> Any:
    """Past the end of the text, its last word."""
    return scratch.kept[_U(min(position, text.length - 1))]


@inline
def prefetch_input(model: Model, scratch: Scratch, text: Text, centre: int) -> None:
    """Start fetching the word that is about to enter a window."""
    coming = word_at(scratch, text, centre + model.window + _AHEAD)
    simd.prefetch((peek_row(model.words, coming), model.size, model.frozen))


@inline
def prefetch_outputs(model: Model, scratch: Scratch, text: Text, centre: int) -> None:
    """Start fetching what the coming targets will need."""
    prefetch_path(model, word_at(scratch, text, centre + 2 * _AHEAD), word_at(scratch, text, centre + 3 * _AHEAD))
    prefetch_target(model, word_at(scratch, text, centre + _AHEAD))


@inline
def window(model: Model, scratch: Scratch, text: Text, centre: int) -> tuple[int, int]:
    """Draw the window around a position. Gives where it starts, and how many words it has beside the centre."""
    radius = draw_radius(scratch.streams, model.window, model.shrink_windows)
    prefetch_input(model, scratch, text, centre)
    start = max(centre - radius, 0)
    return start, min(centre + radius + 1, text.length) - start - 1


@inline
def neighbour(start: int, k: int, centre: int) -> int:
    """The position of word `k` of a window."""
    return start + k + (start + k >= centre)


@inline
def list_row(scratch: Scratch, place: int, address: Any, factor: Any) -> None:
    scratch.inputs[_U(place)], scratch.factors[_U(place)] = address, factor


@inline
def list_tags(model: Model, scratch: Scratch, text: Text) -> None:
    for k in range(text.tag_count):
        tag = text.tags[_U(text.first_tag + k)]
        list_row(scratch, k, common_row(model.docs, tag), lock(model.doc_locks, tag))


@inline
def list_word(model: Model, scratch: Scratch, place: int, word: Any) -> None:
    list_row(scratch, place, claim_row(model.words, word, 1), lock(model.word_locks, word))


@inline
def predict_from_list(
    model: Model, scratch: Scratch, text: Text, centre: int, which: range, listed: int, count: int
) -> None:
    """The mean or the sum of the `listed` rows, which stand for `count` inputs, predicts the centre by these losses.

    The error for each input is left in `scratch.error`.
    """
    hidden, error = simd.address_of(scratch.hidden), simd.address_of(scratch.error)
    fraction, base = _F(1) / _F(max(count, 1)), simd.address_of(scratch.zeros)
    simd.pool((hidden, fraction if model.mean else _F(1), simd.address_of(scratch.inputs), listed, model.size))
    for loss in which:
        choice = choose(model, scratch, scratch.kept[_U(centre)], loss)
        descend(model, scratch, choice, hidden, text.alpha, error, base, _F(1) if model.mean else fraction)
        base = error if choice.length else base
    if base != error:  # a vocabulary of one word has an empty Huffman path
        simd.copy((error, base, model.hidden))


@inline
def hand_back(model: Model, scratch: Scratch, listed: int, error: int) -> None:
    """Add an error to the first `listed` rows, each by its factor."""
    simd.scatter((simd.address_of(scratch.inputs), simd.address_of(scratch.factors), listed, error, model.size))
