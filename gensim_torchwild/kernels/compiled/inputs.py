"""What the modes have in common: windows, and lists of input rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...native import simd
from ...native.arrays import Array
from ...native.jit import inline
from ..sampling import draw_radius
from .hot_rows import claim_row, common_row, peek_row
from .losses import prefetch_path
from .state import KEPT, Model, Scratch, Strand

_F = np.float32
_U = np.uint64

#: How many positions before its use a row is prefetched. What tells where the row is comes as much earlier again.
_AHEAD = 2


@inline
def lock(locks: Array, index: Any) -> Any:
    if len(locks) == 1:
        return locks[0]
    return locks[_U(index) if index < len(locks) else _U(index) % _U(len(locks))]


@inline
def word_at(scratch: Scratch, position: int) -> Any:
    """In whichever text. Past the end of them all, the last word."""
    return scratch.kept[_U(min(position, scratch.counters[KEPT] - 1))]


@inline
def prefetch_input(model: Model, scratch: Scratch, strand: Strand) -> None:
    """Start fetching the word that is about to enter a window."""
    coming = word_at(scratch, strand.centre + model.window + _AHEAD)
    simd.prefetch_far((peek_row(model.words, coming), model.size))


@inline
def prefetch_outputs(model: Model, scratch: Scratch, strand: Strand, position: int) -> None:
    """Start fetching what the targets after this one will need."""
    if model.hs:
        prefetch_path(model, word_at(scratch, position + _AHEAD), word_at(scratch, position + 2 * _AHEAD))
        simd.prefetch_line((simd.address_of(model.path_ends) + 8 * word_at(scratch, position + 3 * _AHEAD),))
    if not strand.alone:
        strand.next_target = peek_row(model.outputs, word_at(scratch, position + 1))
    elif model.drawing.negative:
        simd.prefetch((peek_row(model.outputs, word_at(scratch, position + _AHEAD)), model.hidden, model.frozen))


@inline
def draw_window(model: Model, scratch: Scratch, strand: Strand) -> None:
    radius = draw_radius(scratch.streams, model.window, model.shrink_windows)
    prefetch_input(model, scratch, strand)
    strand.start = max(strand.centre - radius, strand.begin)
    strand.words = min(strand.centre + radius + 1, strand.end) - strand.start - 1


@inline
def neighbour(start: int, k: int, centre: int) -> int:
    """The position of word `k` of a window."""
    return start + k + (start + k >= centre)


@inline
def list_row(scratch: Scratch, place: int, address: Any, factor: Any) -> None:
    scratch.inputs[_U(place)], scratch.factors[_U(place)] = address, factor


@inline
def list_tags(model: Model, scratch: Scratch, strand: Strand, tags: Array) -> None:
    for k in range(strand.tag_count):
        tag = tags[_U(strand.first_tag + k)]
        list_row(scratch, strand.inputs + k, common_row(model.docs, tag), lock(model.doc_locks, tag))


@inline
def list_word(model: Model, scratch: Scratch, place: int, word: Any) -> None:
    list_row(scratch, place, claim_row(model.words, word, 1), lock(model.word_locks, word))


@inline
def pool(model: Model, scratch: Scratch, strand: Strand, target: int, factor: Any, listed: int) -> None:
    """`target = factor * sum of the first rows of a strand's list`"""
    simd.pool((target, factor, simd.address_of(scratch.inputs) + 8 * strand.inputs, listed, model.size))


@inline
def predict_from_list(model: Model, scratch: Scratch, strand: Strand, listed: int, count: int) -> None:
    """The mean or the sum of the `listed` rows, which stand for `count` inputs, is to predict the centre.

    The error for each input will be in `strand.error`.
    """
    fraction = _F(1) / _F(max(count, 1))
    pool(model, scratch, strand, strand.pooled, fraction if model.mean else _F(1), listed)
    strand.hidden, strand.result, strand.factor = strand.pooled, strand.error, _F(1) if model.mean else fraction
    strand.target = scratch.kept[_U(strand.centre)]


@inline
def hand_back(model: Model, scratch: Scratch, strand: Strand, listed: int, error: int) -> None:
    """Add an error to the first rows of a strand's list, each by its factor."""
    rows, factors = simd.address_of(scratch.inputs), simd.address_of(scratch.factors)
    simd.scatter((rows + 8 * strand.inputs, factors + 4 * strand.inputs, listed, error, model.size))
