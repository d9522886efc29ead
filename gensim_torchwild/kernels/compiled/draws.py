"""A worker's negatives. A *draw* is a list of rows: a place for the target, and then the negatives of one step.

Words are *picked* some way ahead, so that their rows can be prefetched. A draw is made when the first strand needs it,
and is kept for the others until the stretch ends. Places in draws are numbered as if their list had no end.
"""

from __future__ import annotations

from ...native.jit import inline, subroutine
from ...native.primitives import GROUP, fetch_add, part
from ...native.structs import Rows
from ..negatives import DECK, HAND, deal
from .hot_rows import claim_row
from .state import State, Strand

#: More places than one strand of several can go through in a stretch.
KEPT = 4096
#: The most negatives of a draw. A step that needs more takes several.
LONGEST = 256
#: The room for picked words, and the slots of `State.last_drawn`, which has the latest place of each word by a hash.
PICKS, SLOTS = 2 * LONGEST, 1024
#: How far ahead of the draws words are picked.
PICKED_AHEAD = 16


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
def length_of(count: int) -> int:
    """Of a draw of that many negatives. Spare rows fill its last group."""
    return (count + GROUP) // GROUP * GROUP


@subroutine
def _draw(state: State, count: int) -> None:
    while state.dealt + count + PICKED_AHEAD > state.picked:
        _pick(state)
    first, dealt, uses, repeats = state.drawn, state.dealt, state.sharers * state.rounds_a_draw, False
    rows, picks, last_drawn = part(state.draws, _index(state, first), length_of(count)), state.picks, state.last_drawn
    for k in range(1, 1 + count):
        word = picks[dealt + k - 1 & PICKS - 1]
        rows[k] = claim_row(state.outputs, word, uses)
        repeats |= last_drawn[word & SLOTS - 1] > first
        last_drawn[word & SLOTS - 1] = first + k
    for k in range(1 + count, len(rows)):
        rows[k] = state.spare
    state.repeats[_index(state, first)], state.drawn, state.dealt = repeats, first + len(rows), dealt + count


@inline
def _index(state: State, place: int) -> int:
    return place - state.first_draw & KEPT - 1


@inline
def next_draw(state: State, strand: Strand, count: int, word: int) -> tuple[Rows, bool]:
    """That many negatives that a strand has not met, and whether they may hold a word twice, or this one."""
    first = max(strand.draw, state.first_draw)
    strand.draw = first + length_of(count)
    if first == state.drawn:
        _draw(state, count)
    index = _index(state, first)
    return part(state.draws, index, 1 + count), (state.repeats[index] != 0) | (
        state.last_drawn[word & SLOTS - 1] > first
    )
