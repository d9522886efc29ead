"""Negatives, drawn some steps ahead so that their rows can be prefetched. All follow from the job's seed."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...native import simd
from ...native.arrays import Array, aligned
from ...native.jit import inline, subroutine
from ..interface import Settings
from ..sampling import NEGATIVES, advance, pick_negative, search_negative
from ..tables import Tables
from .gains import LANES
from .hot_rows import Policy, Table, claim_row, common_row, review

_U = np.uint64

#: Negatives are drawn for this many steps at once, or for as many as `_MOST_DRAWN` allows.
_STEPS, _MOST_DRAWN = 32, 4096
#: A prediction with more negatives than this makes several steps, so that no memory grows with `negative`.
MOST_IN_A_STEP = 1024
#: How many steps past its own a list of rows is read, for prefetching.
AHEAD = 2


class Drawing(NamedTuple):
    """How negatives are drawn."""

    alias: Array  # if empty, `cumulative` is searched instead
    cumulative: Array
    negative: int  # for a prediction
    parts: int  # the steps that a prediction makes with them
    width: int  # the rows of a step: the target, then the negatives
    steps: int  # that are drawn for at once


class Draws(NamedTuple):
    rows: Array  # for each step, a place for the target's address, then the negatives' addresses
    labels: Array
    words: Array  # the same negatives as ids, with no places for targets; the number before the first may be read
    cursor: Array  # the next step of `rows` to use, and how many blocks there have been


def drawing(settings: Settings, tables: Tables) -> Drawing:
    each = min(settings.negative, MOST_IN_A_STEP)
    return Drawing(
        alias=tables.alias.table,
        cumulative=tables.cumulative,
        negative=settings.negative,
        parts=-(-settings.negative // MOST_IN_A_STEP),
        width=each + 1,
        steps=min(_MOST_DRAWN // (each + 1), _STEPS),
    )


def new_draws(drawing: Drawing) -> Draws:
    labels = aligned(drawing.width + LANES, np.float32)
    labels[0] = 1
    return Draws(
        rows=aligned((drawing.steps + AHEAD) * drawing.width + LANES, np.int64),
        labels=labels,
        words=aligned(1 + drawing.steps * drawing.width + LANES, np.int32)[1:],
        cursor=aligned(2, np.int64),
    )


@inline
def forget_draws(drawing: Drawing, draws: Draws) -> None:
    """Forget the negatives drawn ahead; call this after seeding."""
    draws.cursor[0], draws.cursor[1] = drawing.steps, 0


@subroutine
def draw_ahead(
    drawing: Drawing, draws: Draws, streams: Array, outputs: Table, policy: Policy, clock: int, updates: int
) -> None:
    """List the negatives of the coming steps. `updates` is the most that one listing can bring to a row."""
    review(outputs, policy, clock)  # only here does no listed address await its step
    state, each = streams[NEGATIVES], drawing.width - 1
    for k in range(drawing.steps * each):
        state = advance(state)
        if len(drawing.alias):
            draws.words[_U(k)] = pick_negative(state, drawing.alias)
        else:
            draws.words[_U(k)] = search_negative(state, drawing.cumulative)
    streams[NEGATIVES] = state
    # Until a step's target is known, its place holds an address that is cached, and so free to prefetch.
    place = left = 0
    for k in range(drawing.steps * each):
        if not left:
            draws.rows[_U(place)], place, left = simd.address_of(draws.rows), place + 1, each
        word = draws.words[_U(k)]
        draws.rows[_U(place)] = claim_row(outputs, word, updates) if outputs.slots else common_row(outputs, word)
        place, left = place + 1, left - 1
    draws.cursor[0] = 0
