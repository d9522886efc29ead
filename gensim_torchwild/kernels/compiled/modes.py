"""The planners of word2vec and doc2vec. Each plans one turn of a strand, and gives False if the strand has ended."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...native.jit import inline
from ...system.arrays import Array
from . import plan
from .descent import BLOCK
from .inputs import draw_window, input_row, list_window, neighbour, path_to, predict_centre
from .outputs import next_draw, sample, sample_on
from .plan import NO_POOL, Prediction
from .state import PAIRS_AT_ONCE, Model, Scratch, Strand
from .strands import move_on, strand_at

_U = np.uint64


@inline
def _list_pairs(model: Model, scratch: Scratch, strand: Strand, tags: Array, listed: Array, least: int) -> int:
    """List the steps of a strand's next centres, in gensim's order, until there are that many. Gives their number."""
    count = 0
    while count < least and move_on(scratch, strand):
        centre, alpha = strand.centre, strand.alpha
        target = scratch.kept[_U(centre)]
        if model.window:
            draw_window(model, scratch, strand)
            start, words = strand.start, strand.words
            for k in range(words):
                pair: Any = listed[_U(count + k)]
                pair.input, pair.target, pair.alpha = scratch.kept[_U(neighbour(start, k, centre))], target, alpha
            count += words
        place, stop = strand.first_tag, strand.first_tag + strand.tag_count
        while place < stop:
            pair = listed[_U(count)]
            pair.input, pair.target, pair.alpha = ~tags[_U(place)], target, alpha
            place, count = place + 1, count + 1
    return count


@inline
def pairs(model: Model, scratch: Scratch, strand: Strand, tags: Array) -> bool:
    """Skip-gram and PV-DBOW: each word of the window, and then each tag, predicts the centre.

    Where there are several strands, one call plans a step of each. A lone strand's turn is all the steps of a centre.
    """
    if scratch.counters[0].strands > 1:
        return _round_of_pairs(model, scratch, tags)
    count, draw = _list_pairs(model, scratch, strand, tags, scratch.pairs[0], 1), strand.draw
    path, length = path_to(model, scratch, strand.centre, count) if model.hs and count else (0, 0)
    for k in range(count):
        pair: Any = scratch.pairs[0, _U(k)]
        row, factor, clear = input_row(model, scratch, pair.input)
        prediction = Prediction(row, row, row, factor, pair.alpha, NO_POOL)
        if model.hs:
            plan.make_room(scratch.plan)
            plan.step(scratch.plan, path, length, 0, model.tree_misses, prediction, clear)
        if model.negative:
            if model.share_negatives and pair.input >= 0:
                strand.draw = draw
            sample(model, scratch, strand, pair.target, prediction, clear)
    scratch.counters[0].predictions += count
    return count > 0


@inline
def _round_of_pairs(model: Model, scratch: Scratch, tags: Array) -> bool:
    plan.make_room(scratch.plan)
    counters, steps = scratch.counters[0], 0
    draw = next_draw(model, scratch, scratch.strands[0], model.negative)
    for place in range(counters.strands):
        strand, listed = scratch.strands[strand_at(scratch, place)], scratch.pairs[strand_at(scratch, place)]
        if strand.pair == strand.pairs:
            strand.pair, strand.pairs = 0, _list_pairs(model, scratch, strand, tags, listed, PAIRS_AT_ONCE)
            if not strand.pairs:
                continue
        pair: Any = listed[_U(strand.pair)]
        strand.pair, steps = strand.pair + 1, steps + 1
        row, factor, clear = input_row(model, scratch, pair.input)
        sample_on(
            model, scratch, strand, pair.target, Prediction(row, row, row, factor, pair.alpha, NO_POOL), clear, draw
        )
        if steps == counters.sharers:
            break
    counters.predictions += steps
    if model.share_negatives and counters.sharers > 1:
        counters.rounds = (counters.rounds + 1) % model.rounds_a_draw
        scratch.strands[0].draw -= model.negative if counters.rounds else 0
    return steps > 0


@inline
def _list_input(model: Model, scratch: Scratch, place: int, key: Any) -> int:
    row, factor, clear = input_row(model, scratch, key)
    plan.list_row(scratch.plan, place, row, factor)
    return clear


@inline
def pooled(model: Model, scratch: Scratch, strand: Strand, tags: Array) -> bool:
    """CBOW and PV-DM: the mean or the sum of the tags and the window predicts the centre."""
    if not move_on(scratch, strand):
        return False
    draw_window(model, scratch, strand)
    first, clear = scratch.plan.head[0].listed, BLOCK
    tagged, count = strand.tag_count, strand.tag_count + strand.words
    for k in range(tagged):
        clear = min(clear, _list_input(model, scratch, first + k, ~tags[_U(strand.first_tag + k)]))
    clear = list_window(model, scratch, strand, first + tagged, clear)
    predict_centre(model, scratch, strand, (count, count if model.words_learn else tagged, count), clear)
    return True


@inline
def concatenated(model: Model, scratch: Scratch, strand: Strand, tags: Array) -> bool:
    """PV-DM with concatenation: the tags and a padded window each have a slice of the hidden vector."""
    if not move_on(scratch, strand):
        return False
    first, tagged, count, clear = (
        scratch.plan.head[0].listed,
        strand.tag_count,
        strand.tag_count + 2 * model.window,
        BLOCK,
    )
    for k in range(count):
        position = neighbour(strand.centre - model.window, k - tagged, strand.centre)
        if k < tagged:
            key = ~tags[_U(strand.first_tag + k)]
        else:
            key = np.int64(scratch.kept[_U(position)]) if strand.begin <= position < strand.end else model.null_word
        clear = min(clear, _list_input(model, scratch, first + k, key))
    predict_centre(model, scratch, strand, (count, count if model.words_learn else tagged, 1), clear)
    return True
