"""Planning the two losses: which output rows a hidden vector meets, when it predicts a word."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...native import atomics, simd
from ...native.jit import inline, subroutine
from ...system.arrays import CACHE_LINE
from ..negatives import DECK, HAND, deal
from . import plan
from .hot_rows import claim_row, prefetch_place
from .plan import DRAW_MARKS, MOST_AT_ONCE, TARGET_MARKS, WARM, Pool, Prediction
from .state import DRAWS, ONES, PARTIAL, PICKS, ZEROS, Model, Scratch, Strand

_F = np.float32
_U = np.uint64

#: The last nodes of a path are prefetched. Those before them are busy enough to be in the cache.
_COLD_NODES = 4
#: A step scores all its rows before it updates any, so it must not hold one twice. A negative that may be a repeat
#: has this added to its address, and so has the first of its draw, or of a part of a long one. Each begins a step.
_CUT = 2
_PICKED_AHEAD = 16


@inline
def vector(scratch: Scratch, number: int) -> Any:
    """The address of a row of `Scratch.vectors`."""
    return simd.address_of(scratch.vectors) + number * scratch.vectors.strides[0]


@inline
def list_path(model: Model, scratch: Scratch, target: Any, steps: int) -> tuple[int, int]:
    """Hierarchical softmax: list the nodes on the way to a word, for this many steps. Gives the list and its length."""
    first, start = scratch.plan.head[0].listed, model.path_ends[_U(target)]
    count = model.path_ends[_U(target + 1)] - start
    for k in range(count):
        turn = model.paths[_U(start + k)]
        scratch.plan.rows[_U(first + k)] = claim_row(model.nodes, turn >> 1, steps) + (turn & 1)
    fetches, cold = scratch.plan.head[0].fetch_count, first + max(count - _COLD_NODES, 0)
    for k in range(_COLD_NODES):
        fetches = plan.fetch_after(scratch.plan, fetches, scratch.plan.rows[_U(cold + k)], k < count)
    scratch.plan.head[0].fetch_count = fetches
    scratch.plan.head[0].listed = first + max(count, 1)  # a list is known by its address
    return simd.address_of(scratch.plan.rows) + 8 * first, count


@inline
def prefetch_path(model: Model, sooner: Any, later: Any) -> None:
    """Start fetching what `list_path` will read for two words."""
    path = simd.address_of(model.paths) + 4 * model.path_ends[_U(sooner)]
    simd.prefetch_line((path,))
    simd.prefetch_line((path + CACHE_LINE,))
    simd.prefetch_line((simd.address_of(model.path_ends) + 8 * np.int64(later),))


@inline
def forget_draws(scratch: Scratch) -> None:
    """Make every strand's next negative a new draw."""
    scratch.counters[0].first_draw = scratch.counters[0].drawn


@inline
def _pick(model: Model, scratch: Scratch) -> None:
    """Choose the words of some negatives to come. In a loop of their own, their waits for memory overlap."""
    counters = scratch.counters[0]
    evenly = model.draws_evenly and counters.sharers > 1
    if evenly and counters.number == counters.last_number:  # the whole team goes through one sequence
        counters.number = atomics.fetch_add((simd.address_of(scratch.taken), DECK))
        counters.last_number = counters.number + DECK
    at = counters.picked & (PICKS - 1)
    deal(counters.number * evenly, scratch.streams, model.runs, model.guide, model.cumulative, scratch.picks, at)
    for k in range(at, at + HAND):
        prefetch_place(model.outputs, scratch.picks[_U(k)])
    counters.picked, counters.number = counters.picked + HAND, counters.number + HAND * evenly


@inline
def next_draw(model: Model, scratch: Scratch, strand: Strand, count: int) -> int:
    """The number of the next negatives that a strand has not met. They are drawn now, unless another came first."""
    counters, draws = scratch.counters[0], scratch.draws
    first = max(strand.draw, counters.first_draw)
    strand.draw = first + count
    if first == counters.drawn:
        if first - counters.first_draw > DRAWS:
            plan.run(scratch.plan)
            forget_draws(scratch)
        while counters.picked < first + count + _PICKED_AHEAD:
            _pick(model, scratch)
        uses = counters.sharers * model.rounds_a_draw
        place, cuts = first - counters.first_draw, _CUT * (count < model.negative)
        for k in range(count):
            word = scratch.picks[_U((first + k) & (PICKS - 1))]
            row, cut = (
                claim_row(model.outputs, word, uses),
                _CUT * (plan.mark(scratch.plan, DRAW_MARKS, word, first + k) < k),
            )
            plan.fetch(scratch.plan, row, True)
            draws[_U(place + k)], cuts = row + cut, cuts | cut
        draws[_U(place)] |= cuts
        counters.drawn = first + count
    return first


@inline
def sample(model: Model, scratch: Scratch, strand: Strand, word: Any, prediction: Prediction, clear: int) -> None:
    """Negative sampling for a word, on the strand's next negatives. See `plan.step` for `clear`."""
    plan.make_room(scratch.plan)
    draw = next_draw(model, scratch, strand, min(model.negative, MOST_AT_ONCE))
    sample_on(model, scratch, strand, word, prediction, clear, draw)


@inline
def sample_on(
    model: Model, scratch: Scratch, strand: Strand, word: Any, each: Prediction, clear: int, draw: int
) -> None:
    counters, target = scratch.counters[0], claim_row(model.outputs, word, 1)
    place, unmet = draw - counters.first_draw, plan.mark(scratch.plan, TARGET_MARKS, word, scratch.plan.head[0].steps)
    plan.fetch(scratch.plan, target, unmet > WARM)
    drawn_too = plan.since(scratch.plan, DRAW_MARKS, word, counters.drawn) < counters.drawn - draw
    if drawn_too or scratch.draws[_U(place)] & _CUT:
        _sample_in_parts(model, scratch, strand, target, each, draw)
    else:
        rows = simd.address_of(scratch.draws) + 8 * place
        plan.step(scratch.plan, rows, model.negative, target, model.sampling_misses, each, min(clear, unmet))


@subroutine
def _sample_in_parts(model: Model, scratch: Scratch, strand: Strand, target: int, each: Prediction, draw: int) -> None:
    """Where negatives repeat, are very many, or include the target, which is skipped."""
    head, choices, misses = scratch.plan.head[0], scratch.plan.choices, model.sampling_misses
    hidden, result, base, factor, alpha, pool = each
    # The inputs must stay as they are until the last part.
    partial, so_far = vector(scratch, PARTIAL), vector(scratch, ZEROS) if result == hidden else base
    unchanged, left, own = Pool(pool.first, pool.size, 0, pool.forward), model.negative, target
    while True:
        plan.make_room(scratch.plan)
        count, first = min(left, MOST_AT_ONCE), head.chosen
        left -= count
        for k in range(count + 1):
            row = scratch.draws[_U(draw - scratch.counters[0].first_draw + k)] if k < count else _CUT
            if row & _CUT and k and (k < count or left or result == hidden):
                part = Prediction(hidden, partial, so_far, factor, alpha, unchanged)
                plan.step(scratch.plan, simd.address_of(choices) + 8 * first, head.chosen - first, own, misses, part, 0)
                first, so_far, own = head.chosen, partial, 0
            choices[_U(head.chosen)] = row & ~_CUT
            head.chosen += k < count and row & ~_CUT != target
        if not left:
            break
        draw = next_draw(model, scratch, strand, min(left, MOST_AT_ONCE))
    if result == hidden:
        plan.add_to(scratch.plan, result, _F(1), partial, vector(scratch, ONES))
    else:
        part = Prediction(hidden, result, so_far, factor, alpha, pool)
        plan.step(scratch.plan, simd.address_of(choices) + 8 * first, head.chosen - first, own, misses, part, 0)
    head.block_rows = 0
