"""A worker's negatives. They are numbered, and each strand goes through the numbers at its own pace.

A negative's word is *picked* some way ahead, so that its row can be prefetched. It is *drawn* when the first strand
reaches it, and is then kept for the others until the stretch ends.
"""

from __future__ import annotations

from ...native.jit import inline, subroutine
from ...native.primitives import fetch_add, part
from ..negatives import DECK, HAND, deal
from ..rows import prefetch_row
from .hot_rows import claim_row, peek_row
from .state import Negative, State

#: More negatives than one strand of several can meet in a stretch.
KEPT = 4096
#: The room for picked words, and the slots of `State.last_drawn`, which has the latest draw of each word by a hash.
PICKS, SLOTS = 4 * HAND, 1024
#: How far ahead of the draws words are picked, and rows prefetched.
_PICKED_AHEAD, _FETCHED_AHEAD = 16, 10


@subroutine
def _pick(state: State) -> None:
    """In a loop of their own, their waits for memory overlap."""
    evenly = state.draws_evenly and state.sharers > 1
    if evenly and state.number == state.last_number:  # the whole team goes through one sequence
        state.number = fetch_add(state.taken, 0, DECK)
        state.last_number = state.number + DECK
    hand = part(state.picks, state.picked & PICKS - 1, HAND)
    deal(state.number * evenly, state.streams, state.runs, state.guide, hand)
    state.picked, state.number = state.picked + HAND, state.number + HAND * evenly


@inline
def negative_at(state: State, number: int) -> Negative:
    """It is drawn now, unless another strand came first."""
    negative: Negative = state.negatives[number - state.first_draw & KEPT - 1]
    if number == state.drawn:
        if number + _PICKED_AHEAD > state.picked:
            _pick(state)
        prefetch_row(peek_row(state.outputs, state.picks[number + _FETCHED_AHEAD & PICKS - 1]), state.learns)
        word = negative.word = state.picks[number & PICKS - 1]
        negative.row = claim_row(state.outputs, word, state.sharers * state.rounds_a_draw)
        negative.before, state.last_drawn[word & SLOTS - 1] = state.last_drawn[word & SLOTS - 1], number
        state.drawn = number + 1
    return negative
