"""Prefetching the rows that later steps will need. It changes no result."""

from __future__ import annotations

from ...native.jit import inline
from ...native.primitives import prefetch
from ..rows import LINE, prefetch_row
from .draws import PICKED_AHEAD, PICKS
from .hot_rows import peek_row
from .state import State
from .strands import word_at

#: How many positions ahead of the centre rows are prefetched.
AHEAD = 2
#: The last nodes of a path are prefetched. Those before them are busy enough to be in the cache.
_COLD_NODES = 4


@inline
def _path(state: State, position: int) -> None:
    """The end of the path to the word at a position, and what it takes to find those of later ones."""
    prefetch(state.path_ends, word_at(state, position + 2 * AHEAD), False)
    later = state.path_ends[word_at(state, position + AHEAD)]
    prefetch(state.paths, later, False)
    prefetch(state.paths, later + LINE, False)
    end = state.path_ends[word_at(state, position) + 1]
    for k in range(_COLD_NODES * (end > 0)):
        prefetch_row(peek_row(state.nodes, state.paths[max(end - 1 - k, 0)] >> 1), state.width, state.learns)


@inline
def look_ahead(state: State) -> None:
    """One step's share. Many rows at once would stall."""
    if state.arrived >= 0:
        position, state.arrived = state.arrived + AHEAD, -1
        if state.window:
            prefetch_row(peek_row(state.words, word_at(state, position + state.window)), state.size, state.learns)
        if state.hs:
            _path(state, position)
        if state.negative:
            prefetch_row(peek_row(state.outputs, word_at(state, position)), state.width, state.learns)
    fetched, left = max(state.fetched, state.dealt), state.negative
    while left > 0 and fetched < state.dealt + min(2 * state.negative, PICKED_AHEAD):
        prefetch_row(peek_row(state.outputs, state.picks[fetched & PICKS - 1]), state.width, state.learns)
        fetched, left = fetched + 1, left - state.sharers
    state.fetched = fetched
