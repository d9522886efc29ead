"""The step that every mode shares: a hidden vector predicts a word (Mikolov et al. 2013).

A mode gives a strand its `hidden`, `target`, `result` and `factor`. Each loss then chooses output rows, trains them,
and gives `factor * error` to the result. Where that is the hidden vector itself, it is an input row, and learns.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...native import simd
from ...native.arrays import CACHE_LINE
from ...native.jit import CHECKED, inline, template
from .block_step import NEGATIVES, STEPS, Block, descend_block
from .gains import LANES, Rule
from .hot_rows import claim_row, peek_row, review
from .negatives import AHEAD, MOST_IN_A_STEP, draw_ahead
from .sgd_step import GROUP, Group, descend_group, descend_long_group
from .state import CLOCK, PREDICTIONS, Model, Scratch, Strand

_F = np.float32
_U = np.uint64

#: The nodes this near the root of the tree stay in the cache.
_CACHED_LEVELS = 10
_NO_WORD = -1
#: With `share_negatives`, a draw serves strands for this many rounds, about a window's pairs. A power of two.
_SHARED_ROUNDS = 4


class _Choice(NamedTuple):
    """Output rows: where their addresses and labels are listed, and how many they are."""

    rows: Any
    labels: Any
    length: Any
    words: Any
    target: Any  # `_NO_WORD` for the nodes of the tree
    coming: Any


@inline
def clock(scratch: Scratch) -> int:
    """The predictions that this worker has made in the epoch."""
    return scratch.counters[CLOCK] + scratch.counters[PREDICTIONS]


@inline
def _rule(model: Model, scratch: Scratch, clips: bool) -> Rule:
    limit, steps_a_unit, half_step = model.sigmoid
    return Rule(limit, steps_a_unit, half_step, clips, model.compute_loss, simd.address_of(scratch.sums))


@template
def _descend(model: Model, scratch: Scratch, strand: Strand, choice: _Choice, tree: bool, adds: bool) -> None:
    """Train the chosen rows on one hidden vector. `adds` says that the result holds an earlier error."""
    zeros, rule = simd.address_of(scratch.zeros), _rule(model, scratch, model.clips and not tree)
    deferred = strand.result == strand.hidden and choice.length > GROUP  # later groups must see the row as it was
    result = strand.error if deferred else strand.result
    base = result if (adds or result == strand.hidden) and not deferred else zeros
    for k in range(0, max(choice.length, 1), GROUP):  # a vocabulary of one word has an empty Huffman path
        group = Group(
            hidden=strand.hidden, rows=choice.rows + 8 * k, labels=choice.labels + 4 * k,
            length=min(choice.length - k, GROUP), coming=choice.coming + 8 * k, words=choice.words + 4 * k,
            target=choice.target, result=result, base=result if k else base, size=model.hidden,
            factor=strand.factor, alpha=strand.alpha, frozen=model.frozen,
        )  # fmt: skip
        if tree:
            descend_long_group((group, rule))
        else:
            descend_group((group, rule))
    if deferred:
        simd.add_scaled((strand.hidden, _F(1), result, model.hidden))


@inline
def list_path(model: Model, scratch: Scratch, target: Any, steps: int) -> None:
    """Hierarchical softmax: list the nodes on the way to the target, for this many steps."""
    review(model.nodes, model.policy, clock(scratch))
    start = model.path_ends[_U(target)]
    for k in range(model.path_ends[_U(target + 1)] - start):
        turn = model.paths[_U(start + k)]
        scratch.path[_U(k)], scratch.path_labels[_U(k)] = claim_row(model.nodes, turn >> 1, steps), turn & 1


@inline
def descend_path(model: Model, scratch: Scratch, strand: Strand) -> None:
    """Train the nodes that were listed for a strand's target."""
    rows, labels = simd.address_of(scratch.path), simd.address_of(scratch.path_labels)
    length = model.path_ends[_U(strand.target + 1)] - model.path_ends[_U(strand.target)]
    # The labels serve as words too, since none of them looks like `_NO_WORD`.
    _descend(model, scratch, strand, _Choice(rows, labels, length, labels, np.int64(_NO_WORD), rows), True, False)


@inline
def _next_draws(model: Model, scratch: Scratch, updates: int, again: bool) -> tuple[int, int]:
    """Where the rows and the words of a step are listed. Each list begins with a place for the target."""
    drawing, draws = model.drawing, scratch.draws
    draws.cursor[0] -= again
    if draws.cursor[0] == drawing.steps:
        draw_ahead(drawing, draws, scratch.streams, model.outputs, model.policy, clock(scratch), updates)
    step = draws.cursor[0]
    draws.cursor[0] += 1
    if CHECKED and (step + 1 + AHEAD) * drawing.width + LANES > len(draws.rows):
        raise IndexError("negatives out of bounds")
    rows = simd.address_of(draws.rows) + 8 * step * drawing.width
    return rows, simd.address_of(draws.words) + 4 * (step * (drawing.width - 1) - 1)


@inline
def descend_negatives(model: Model, scratch: Scratch, strand: Strand, adds: bool) -> None:
    """Negative sampling for one strand: the target, then fresh draws, or those of its window's previous pair."""
    drawing, draws, labels = model.drawing, scratch.draws, simd.address_of(scratch.draws.labels)
    again = model.share_negatives and 0 < strand.step < strand.words
    for part in range(drawing.parts):
        rows, words = _next_draws(model, scratch, max(2 * model.window, 1) if model.share_negatives else 1, again)
        length, skip = min(drawing.negative - part * MOST_IN_A_STEP, MOST_IN_A_STEP) + (part == 0), np.int64(part > 0)
        if not part:
            draws.rows[_U((draws.cursor[0] - 1) * drawing.width)] = claim_row(model.outputs, strand.target, 1)
        coming = rows + 8 * AHEAD * drawing.width
        choice = _Choice(rows + 8 * skip, labels + 4 * skip, length, words + 4 * skip, np.int64(strand.target), coming)
        _descend(model, scratch, strand, choice, False, adds or part > 0)


@inline
def descend_together(model: Model, scratch: Scratch, in_place: bool, adds: bool) -> None:
    """Negative sampling for all strands, on one draw. `in_place` says that their results are their hidden vectors."""
    rounds = _SHARED_ROUNDS if model.share_negatives else 1
    rows, words = _next_draws(model, scratch, STEPS * rounds, scratch.draws.cursor[1] & (rounds - 1) != 0)
    scratch.draws.cursor[1] += 1
    negative, deferred = model.drawing.negative, in_place and model.drawing.negative > NEGATIVES
    for number in range(STEPS):
        strand = scratch.strands[number]
        if strand.target >= 0:
            strand.target_row = claim_row(model.outputs, strand.target, 1)
        if deferred:
            strand.result = strand.error
    backwards, stride = scratch.draws.cursor[1] & 1, scratch.strands.itemsize  # so that no strand is always the first
    steps = simd.address_of(scratch.strands) + backwards * (STEPS - 1) * stride
    for k in range(0, negative, NEGATIVES):
        block = Block(
            steps=steps, step_bytes=stride * (1 - 2 * backwards), rows=rows + 8 * (1 + k),
            words=words + 4 * (1 + k), length=min(negative - k, NEGATIVES),
            coming=rows + 8 * (1 + k + NEGATIVES if k + NEGATIVES < negative else 2 + negative),
            spare=simd.address_of(scratch.zeros), size=model.hidden, targets=k == 0,
            adds=k > 0 or (not deferred if in_place else adds),
        )  # fmt: skip
        descend_block((block, _rule(model, scratch, model.clips)))
    for number in range(STEPS if deferred else 0):
        simd.add_scaled((scratch.strands[number].hidden, _F(1), scratch.strands[number].error, model.hidden))


@inline
def prefetch_path(model: Model, sooner: Any, later: Any) -> None:
    """Start fetching the nodes of one word, and the list of those of another."""
    for k in range(model.path_ends[_U(sooner)] + _CACHED_LEVELS, model.path_ends[_U(sooner + 1)]):
        simd.prefetch_far((peek_row(model.nodes, model.paths[_U(k)] >> 1), model.hidden))
    path = simd.address_of(model.paths) + 4 * model.path_ends[_U(later)]
    simd.prefetch_line((path,))
    simd.prefetch_line((path + CACHE_LINE,))
