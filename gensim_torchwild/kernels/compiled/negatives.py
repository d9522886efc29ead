"""Negatives, drawn some steps ahead so that their rows can be prefetched, and each used several times.

A step waits mostly for its negatives, which are random rows. So a draw serves `USES` steps, `lag` draws apart:
far enough to meet other contexts, and near enough for its row to be in the cache still. Every negative that a step
sees has the vocabulary's distribution, and those of one step are independent. All follow from the job's seed.

A document's vector sums the errors of all its steps, and grows too long if they repeat a negative. So once a
document has had as many steps as lie between two uses, the rest of it gets fresh draws.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...native import simd
from ...native.arrays import Array, aligned
from ...native.jit import inline, subroutine
from ..interface import Settings
from ..sampling import NEGATIVES, advance, pick_negative, search_negative
from ..tables import Tables
from .hot_rows import Policy, Table, claim_row, common_row, review
from .sgd_step import AHEAD, LANES

_U = np.uint64

#: Negatives are drawn for this many steps at once, or for as many as `_MOST_DRAWN` allows.
_STEPS, _MOST_DRAWN = 32, 4096
#: A prediction with more negatives than this makes several steps, so that no memory grows with `negative`.
MOST_IN_A_STEP = 1024
USES = 5
#: The steps between two uses of a draw. Where a document may meet only one, they are more than most documents have.
_STEPS_APART, _STEPS_APART_IN_DOCUMENTS = 97, 397
#: A table this small stays in the cache anyway.
_CACHED_BYTES = 1 << 20
#: A vocabulary must be this many times the draws that await another use, or they would be a large part of it.
_WORDS_PER_WAITING_DRAW = 4

#: Places in `Draws.counters`: the next step of `rows` to use, and how many draws `history` has had.
CURSOR, _DRAWN = range(2)


class Drawing(NamedTuple):
    """How negatives are drawn."""

    alias: Array  # if empty, `cumulative` is searched instead
    cumulative: Array
    negative: int  # for a prediction
    parts: int  # the steps that a prediction makes with them
    width: int  # the rows of a step: the target, then the negatives
    steps: int  # that are drawn for at once
    updates: int  # the most that one listing of a negative can bring to its row
    lag: int  # the draws between two uses of one; 0 for no reuse
    reuse_within: int  # the predictions at the start of a text that may have reused negatives


class Draws(NamedTuple):
    rows: Array  # for each step, a place for the target's address, then the negatives' addresses
    labels: Array
    words: Array  # the same negatives as ids, with no places for targets; the number before the first may be read
    history: Array  # a ring of the latest draws
    counters: Array


def drawing(settings: Settings, tables: Tables, shared: bool) -> Drawing:
    """`shared` says that all the pairs of a window use one set of negatives."""
    each = min(settings.negative, MOST_IN_A_STEP)
    steps = min(_MOST_DRAWN // (each + 1), _STEPS)
    one_vector_a_text = settings.traits.reads_tags and not settings.traits.pairs
    most = len(tables.keep) * USES // (_WORDS_PER_WAITING_DRAW * (USES - 1) * max(each, 1))
    apart = min(_STEPS_APART_IN_DOCUMENTS if one_vector_a_text else _STEPS_APART, most)
    reuse = settings.reuse_negatives and apart >= _STEPS_APART and each == settings.negative
    reuse = reuse and tables.weights.outputs.nbytes > _CACHED_BYTES
    return Drawing(
        alias=tables.alias.table,
        cumulative=tables.cumulative,
        negative=settings.negative,
        parts=-(-settings.negative // MOST_IN_A_STEP),
        width=each + 1,
        steps=steps,
        updates=max(2 * settings.window, 1) if shared else 1,
        lag=apart * each // USES if reuse else 0,
        reuse_within=apart - steps if one_vector_a_text else 2**62,
    )


def new_draws(drawing: Drawing) -> Draws:
    labels = aligned(drawing.width + LANES, np.float32)
    labels[0] = 1
    return Draws(
        rows=aligned((drawing.steps + AHEAD) * drawing.width + LANES, np.int64),
        labels=labels,
        words=aligned(1 + drawing.steps * drawing.width + USES + LANES, np.int32)[1:],
        history=aligned(1 << (USES * drawing.lag).bit_length(), np.int32),
        counters=aligned(_DRAWN + 1, np.int64),
    )


@inline
def forget_draws(drawing: Drawing, draws: Draws) -> None:
    """Forget the negatives drawn ahead; call this after seeding."""
    draws.counters[CURSOR], draws.counters[_DRAWN] = drawing.steps, 0


@subroutine
def _draw_fresh(drawing: Drawing, streams: Array, words: Array, count: int) -> None:
    state = streams[NEGATIVES]
    for i in range(count):
        state = advance(state)
        if len(drawing.alias):
            words[_U(i)] = pick_negative(state, drawing.alias)
        else:
            words[_U(i)] = search_negative(state, drawing.cumulative)
    streams[NEGATIVES] = state


@inline
def _draw_reusing(drawing: Drawing, draws: Draws, streams: Array, count: int) -> None:
    """Of every `USES` negatives the first is fresh, and the others were fresh 1, 2, ... lags before."""
    history, drawn, last = draws.history, draws.counters[_DRAWN], len(draws.history) - 1
    if not drawn:
        drawn = (USES - 1) * drawing.lag
        _draw_fresh(drawing, streams, history, drawn)
    state = streams[NEGATIVES]
    for first in range(0, count, USES):
        state = advance(state)
        history[_U(drawn & last)] = pick_negative(state, drawing.alias)
        for use in range(USES):
            draws.words[_U(first + use)] = history[_U((drawn - use * drawing.lag) & last)]
        drawn += 1
    streams[NEGATIVES], draws.counters[_DRAWN] = state, drawn


@subroutine
def draw_ahead(
    drawing: Drawing, draws: Draws, streams: Array, outputs: Table, policy: Policy, clock: int, into_text: int
) -> None:
    """List the negatives of the coming steps. `into_text` is the predictions that the current text has had."""
    review(outputs, policy, clock)  # only here does no listed address await its step
    each = drawing.width - 1
    if drawing.lag and len(drawing.alias) and into_text <= drawing.reuse_within:
        _draw_reusing(drawing, draws, streams, drawing.steps * each)
    else:
        _draw_fresh(drawing, streams, draws.words, drawing.steps * each)
    # Until a step's target is known, its place holds an address that is cached, and so free to prefetch.
    place = left = 0
    for k in range(drawing.steps * each):
        if not left:
            draws.rows[_U(place)], place, left = simd.address_of(draws.rows), place + 1, each
        word = draws.words[_U(k)]
        draws.rows[_U(place)] = (
            claim_row(outputs, word, drawing.updates) if outputs.slots else common_row(outputs, word)
        )
        place, left = place + 1, left - 1
    draws.counters[CURSOR] = 0
