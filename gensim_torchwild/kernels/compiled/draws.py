"""A worker's negatives. A *draw* is a list of rows: a place for the target, and then the negatives of one step.

Words are *picked* some way ahead, so that their rows can be prefetched. A draw serves until it is declared `stale`.
"""

from __future__ import annotations

from ...native.jit import inline, subroutine
from ...native.primitives import fetch_add, part
from ...native.structs import Rows
from ..negatives import AT_ONCE, BLOCK, draw_by_search, draw_guided
from .hot_rows import claim_row
from .state import State

#: The most negatives of a draw. A step that needs more takes several.
LONGEST = 256
#: The room for picked words, and the slots of `State.last_drawn`, which tells by a hash which words a draw has.
PICKS, SLOTS = 2 * LONGEST, 1024
#: How far ahead of the draws words are picked.
PICKED_AHEAD = 16


@subroutine
def _pick(state: State) -> None:
    """In a loop of their own, their waits for memory overlap."""
    evenly = state.draws_evenly and state.sharers > 1
    if evenly and state.number == state.last_number:  # the whole team goes through one sequence
        state.number = fetch_add(state.taken, 0, BLOCK)
        state.last_number = state.number + BLOCK
    hand = part(state.picks, state.picked & PICKS - 1, AT_ONCE)
    if len(state.guide):
        draw_guided(state.number * evenly, state.streams, state.runs, state.guide, hand)
    else:
        draw_by_search(state.streams, state.cumulative, state.points, hand)
    state.picked, state.number = state.picked + AT_ONCE, state.number + AT_ONCE * evenly


@subroutine
def _draw(state: State, count: int) -> None:
    while state.dealt + count + PICKED_AHEAD > state.picked:
        _pick(state)
    number, dealt, uses, repeats = state.draws + 1, state.dealt, state.sharers * state.rounds_a_draw, False
    rows, picks, last_drawn = state.draw, state.picks, state.last_drawn
    for k in range(count):
        word = picks[dealt + k & PICKS - 1]
        rows[1 + k] = claim_row(state.outputs, word, uses)
        repeats |= last_drawn[word & SLOTS - 1] == number
        last_drawn[word & SLOTS - 1] = number
    state.draws, state.dealt, state.repeats = number, dealt + count, repeats


@inline
def next_draw(state: State, count: int) -> Rows:
    """That many negatives. A strand on its own uses them once."""
    if state.stale:
        _draw(state, count)
    state.stale = state.sharers == 1
    return part(state.draw, 0, 1 + count)


@inline
def may_repeat(state: State, word: int) -> bool:
    """Whether the last draw may hold a word twice, or this one."""
    return bool(state.repeats | (state.last_drawn[word & SLOTS - 1] == state.draws))
