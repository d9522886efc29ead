"""A worker's negatives, for negative sampling (Mikolov et al. 2013).

A *draw* is a list of rows: a place for the target, and then the negatives of one step. Words are queued some way
ahead, so that their rows can be prefetched. A draw serves until it is declared `stale`.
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
    # The guide table. Without one, `cumulative` is searched, with `points` as scratch.
    runs: Int64s
    guide: Uint32s
    cumulative: Uint32s
    points: Int64s
    # Quasi-random draws, which are used if `evenly` is set and draws are reused. They are numbered. `taken` holds the
    # first number that no worker has taken, or 0 at first. This worker has those from `number` to `last_number`.
    evenly: bool
    taken: Int64s
    number: int
    last_number: int
    # A ring of words, and how many have been put into it, prefetched and used.
    queue: Int32s
    queued: int
    prefetched: int
    used: int
    # The current draw, the number of draws so far, and whether this one is used up or may hold a word twice.
    rows: Rows
    count: int
    stale: bool
    repeats: bool
    # The last draw that had each word, by a hash of the word.
    last_drawn: Int64s
    # The number of strands that one draw serves, and for how many turns of each.
    sharers: int
    rounds: int


@inline
def restart(draws: Draws) -> None:
    """Forget the words that were queued ahead. Call this after seeding the streams."""
    draws.used = draws.queued
    if not draws.taken[0]:
        draws.taken[0] = first_number(draws.streams)


@subroutine
def _enqueue(draws: Draws) -> None:
    """Queue many words at once, so that their waits for memory overlap."""
    number = 0  # which asks for independent draws
    if draws.evenly and draws.sharers > 1:
        if draws.number == draws.last_number:  # the whole team goes through one sequence, a block at a time
            draws.number = fetch_add(draws.taken, 0, BLOCK)
            draws.last_number = draws.number + BLOCK
        number = draws.number
        draws.number += AT_ONCE
    words = part(draws.queue, draws.queued & (QUEUE - 1), AT_ONCE)
    if len(draws.guide):
        draw_guided(number, draws.streams, draws.runs, draws.guide, words)
    else:
        draw_by_search(draws.streams, draws.cumulative, draws.points, words)
    draws.queued += AT_ONCE


@subroutine
def _draw(draws: Draws, outputs: Table, count: int) -> None:
    while draws.used + count + _QUEUED_AHEAD > draws.queued:
        _enqueue(draws)
    number = draws.count + 1
    used = draws.used
    uses = draws.sharers * draws.rounds
    repeats = False
    rows = draws.rows
    queue = draws.queue
    last_drawn = draws.last_drawn
    for k in range(count):
        word = queue[(used + k) & (QUEUE - 1)]
        rows[1 + k] = claim_row(outputs, word, uses)
        repeats |= last_drawn[word & (SLOTS - 1)] == number
        last_drawn[word & (SLOTS - 1)] = number
    draws.count = number
    draws.used = used + count
    draws.repeats = repeats


@inline
def next_draw(draws: Draws, outputs: Table, count: int) -> Rows:
    """Return a draw of that many negatives. A strand on its own uses them once."""
    if draws.stale:
        _draw(draws, outputs, count)
    draws.stale = draws.sharers == 1
    return part(draws.rows, 0, 1 + count)


@inline
def may_repeat(draws: Draws, word: int) -> bool:
    """Return whether the last draw may hold some word twice, or may hold this word."""
    return bool(draws.repeats | (draws.last_drawn[word & (SLOTS - 1)] == draws.count))


@inline
def prefetch_negatives(draws: Draws, outputs: Table, count: int, write: bool) -> None:
    """Prefetch one step's share of the next draws' rows. Many rows at once would stall the core."""
    done = max(draws.prefetched, draws.used)
    left = count
    while left > 0 and done < draws.used + min(2 * count, _QUEUED_AHEAD):
        prefetch_row(peek_row(outputs, draws.queue[done & (QUEUE - 1)]), outputs.size, write)
        done += 1
        left = left - draws.sharers
    draws.prefetched = done
