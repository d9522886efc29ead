"""A worker's negatives. A *draw* is a list of rows: a place for the target, and then the negatives of one step.

Words are queued some way ahead, so that their rows can be prefetched. A draw serves until it is declared `stale`.
"""

from __future__ import annotations

from ...native.jit import inline, subroutine
from ...native.primitives import fetch_add, part
from ...native.structs import Int32s, Int64s, Rows, Struct, Uint32s, Uint64s
from ..negatives import AT_ONCE, BLOCK, draw_by_search, draw_guided, first_number
from ..rows import prefetch_row
from ..tuning import LONGEST_DRAW
from .hot_rows import Table, claim_row, peek_row

#: The lengths of `Draws.queue` and of `Draws.last_drawn`.
QUEUE = 2 * LONGEST_DRAW
SLOTS = 1024
_QUEUED_AHEAD = 16


class Draws(Struct):
    streams: Uint64s
    runs: Int64s  # this and the next are the guide table, without which `cumulative` is searched
    guide: Uint32s
    cumulative: Uint32s
    points: Int64s
    evenly: bool  # whether draws that are reused are quasi-random
    taken: Int64s  # the first number of those that no worker has taken, or 0 before they begin
    number: int  # the next of this worker's block of them, and its end
    last_number: int
    queue: Int32s  # a ring, and how many words have been put in, prefetched and used
    queued: int
    prefetched: int
    used: int
    rows: Rows  # the draw
    count: int  # of draws so far
    stale: bool
    repeats: bool
    last_drawn: Int64s  # the last draw that had a word, by a hash of it
    sharers: int  # the strands that one draw serves
    rounds: int  # and for how many turns of each


@inline
def restart(draws: Draws) -> None:
    """Forget the words that were queued ahead. Call this after seeding the streams."""
    draws.used = draws.queued
    if not draws.taken[0]:
        draws.taken[0] = first_number(draws.streams)


@subroutine
def _enqueue(draws: Draws) -> None:
    """Many words at once, so that their waits for memory overlap."""
    evenly = draws.evenly and draws.sharers > 1
    if evenly and draws.number == draws.last_number:  # the whole team goes through one sequence
        draws.number = fetch_add(draws.taken, 0, BLOCK)
        draws.last_number = draws.number + BLOCK
    words = part(draws.queue, draws.queued & QUEUE - 1, AT_ONCE)
    if len(draws.guide):
        draw_guided(draws.number * evenly, draws.streams, draws.runs, draws.guide, words)
    else:
        draw_by_search(draws.streams, draws.cumulative, draws.points, words)
    draws.queued, draws.number = draws.queued + AT_ONCE, draws.number + AT_ONCE * evenly


@subroutine
def _draw(draws: Draws, outputs: Table, count: int) -> None:
    while draws.used + count + _QUEUED_AHEAD > draws.queued:
        _enqueue(draws)
    number, used, uses, repeats = draws.count + 1, draws.used, draws.sharers * draws.rounds, False
    rows, queue, last_drawn = draws.rows, draws.queue, draws.last_drawn
    for k in range(count):
        word = queue[used + k & QUEUE - 1]
        rows[1 + k] = claim_row(outputs, word, uses)
        repeats |= last_drawn[word & SLOTS - 1] == number
        last_drawn[word & SLOTS - 1] = number
    draws.count, draws.used, draws.repeats = number, used + count, repeats


@inline
def next_draw(draws: Draws, outputs: Table, count: int) -> Rows:
    """That many negatives. A strand on its own uses them once."""
    if draws.stale:
        _draw(draws, outputs, count)
    draws.stale = draws.sharers == 1
    return part(draws.rows, 0, 1 + count)


@inline
def may_repeat(draws: Draws, word: int) -> bool:
    """Whether the last draw may hold a word twice, or this one."""
    return bool(draws.repeats | (draws.last_drawn[word & SLOTS - 1] == draws.count))


@inline
def prefetch_negatives(draws: Draws, outputs: Table, count: int, write: bool) -> None:
    """One step's share of the next draws' rows. Many rows at once would stall."""
    done, left = max(draws.prefetched, draws.used), count
    while left > 0 and done < draws.used + min(2 * count, _QUEUED_AHEAD):
        prefetch_row(peek_row(outputs, draws.queue[done & QUEUE - 1]), outputs.size, write)
        done, left = done + 1, left - draws.sharers
    draws.prefetched = done
