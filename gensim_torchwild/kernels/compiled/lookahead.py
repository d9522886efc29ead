"""Prefetching the rows that later positions will need. It changes no result."""

from __future__ import annotations

from ...native.jit import inline
from ...native.primitives import prefetch
from ..rows import LINE, prefetch_row
from .hot_rows import peek_row
from .model import Model
from .strands import Strands, word_at

#: How many positions ahead of the centre rows are prefetched.
AHEAD = 2
#: The last nodes of a path are prefetched. Those before them are busy enough to be in the cache.
_COLD_NODES = 6


@inline
def _path(model: Model, strands: Strands, position: int) -> None:
    """The end of the path to the word at a position, and what it takes to find those of later ones."""
    prefetch(model.path_ends, word_at(strands, position + 2 * AHEAD), False)
    later = model.path_ends[word_at(strands, position + AHEAD)]
    prefetch(model.paths, later, False)
    prefetch(model.paths, later + LINE, False)
    end = model.path_ends[word_at(strands, position) + 1]
    for k in range(_COLD_NODES * (end > 0)):
        prefetch_row(peek_row(model.nodes, model.paths[max(end - 1 - k, 0)] >> 1), model.nodes.size, model.learns)


@inline
def look_ahead(model: Model, strands: Strands, centre: int) -> None:
    position = centre + AHEAD
    if model.window:
        prefetch_row(peek_row(model.words, word_at(strands, position + model.window)), model.size, model.learns)
    if model.hs:
        _path(model, strands, position)
    if model.negative:
        prefetch_row(peek_row(model.outputs, word_at(strands, position)), model.outputs.size, model.learns)
