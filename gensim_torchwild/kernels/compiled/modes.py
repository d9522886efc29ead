"""The architectures. Each chooses its inputs, and hands the error back: see `rounds`."""

from __future__ import annotations

import numpy as np

from ...native import simd
from ...native.arrays import Array
from ...native.jit import Entry, inline
from ..interface import Inference, Job
from ..traits import Mode
from . import subwords
from .hot_rows import claim_row, common_row
from .inputs import (
    draw_window,
    hand_back,
    list_tags,
    list_word,
    lock,
    neighbour,
    predict_from_list,
    prefetch_input,
    prefetch_outputs,
)
from .rounds import Habits, run
from .state import Model, Scratch, Strand

_F = np.float32
_U = np.uint64


@inline
def _arrive_pairs(model: Model, scratch: Scratch, strand: Strand) -> int:
    """Skip-gram and PV-DBOW: each word of the window, and then each tag, predicts the centre."""
    prefetch_outputs(model, scratch, strand, strand.centre)
    strand.words = 0
    if model.window:
        draw_window(model, scratch, strand)
    return strand.words + strand.tag_count


@inline
def _begin_pair(model: Model, scratch: Scratch, strand: Strand, tags: Array) -> None:
    if strand.step < strand.words:
        word = scratch.kept[_U(neighbour(strand.start, strand.step, strand.centre))]
        row, factor = claim_row(model.words, word, model.hs + model.drawing.parts), lock(model.word_locks, word)
    else:
        tag = tags[_U(strand.first_tag + strand.step - strand.words)]
        row, factor = common_row(model.docs, tag), lock(model.doc_locks, tag)
    strand.hidden, strand.result, strand.factor, strand.target = row, row, factor, scratch.kept[_U(strand.centre)]


@inline
def _finish_pair(model: Model, scratch: Scratch, strand: Strand, for_good: bool) -> None:
    """Its row has taken the error already."""


@inline
def _arrive_pooled(model: Model, scratch: Scratch, strand: Strand) -> int:
    """CBOW and PV-DM: the mean or the sum of the tags and the window predicts the centre."""
    prefetch_outputs(model, scratch, strand, strand.centre)
    draw_window(model, scratch, strand)
    return 1


@inline
def _begin_pooled(model: Model, scratch: Scratch, strand: Strand, tags: Array) -> None:
    list_tags(model, scratch, strand, tags)
    start, centre, place = strand.start, strand.centre, strand.inputs + strand.tag_count
    for k in range(strand.words):
        list_word(model, scratch, place + k, scratch.kept[_U(neighbour(start, k, centre))])
    count = strand.tag_count + strand.words
    predict_from_list(model, scratch, strand, count, count)


@inline
def _finish_pooled(model: Model, scratch: Scratch, strand: Strand, for_good: bool) -> None:
    hand_back(model, scratch, strand, strand.tag_count + (0 if model.frozen else strand.words), strand.error)


@inline
def _arrive_concat(model: Model, scratch: Scratch, strand: Strand) -> int:
    """PV-DM with concatenation: the tags and a padded window each have a slice of the hidden vector."""
    prefetch_outputs(model, scratch, strand, strand.centre)
    prefetch_input(model, scratch, strand)
    return 1


@inline
def _begin_concat(model: Model, scratch: Scratch, strand: Strand, tags: Array) -> None:
    list_tags(model, scratch, strand, tags)
    for k in range(2 * model.window):
        position = neighbour(strand.centre - model.window, k, strand.centre)
        word = np.int64(scratch.kept[_U(position)]) if strand.begin <= position < strand.end else model.null_word
        list_word(model, scratch, strand.inputs + strand.tag_count + k, word)
    for slot in range(strand.tag_count + 2 * model.window):
        simd.copy((strand.pooled + 4 * model.size * slot, scratch.inputs[_U(strand.inputs + slot)], model.size))
    strand.hidden, strand.result, strand.factor = strand.pooled, strand.error, _F(1)
    strand.target = scratch.kept[_U(strand.centre)]


@inline
def _finish_concat(model: Model, scratch: Scratch, strand: Strand, for_good: bool) -> None:
    for slot in range(strand.tag_count + (0 if model.frozen else 2 * model.window)):
        row, factor = scratch.inputs[_U(strand.inputs + slot)], scratch.factors[_U(strand.inputs + slot)]
        simd.add_scaled((row, factor, strand.error + 4 * model.size * slot, model.size))


_PAIRS, _CBOW, _DM, _CONCAT = Habits(in_place=True), Habits(rebuilds=True), Habits(), Habits(fixed_tags=True)
_SUBWORD_PAIRS = Habits(in_place=True, one_target=False)


@Entry
def train_pairs(model: Model, scratch: Scratch, job: Job, schedule: Inference, inferred: Array) -> None:
    run(_arrive_pairs, _begin_pair, _finish_pair, _PAIRS, model, scratch, job, schedule, inferred)


@Entry
def train_cbow(model: Model, scratch: Scratch, job: Job, schedule: Inference, inferred: Array) -> None:
    run(_arrive_pooled, _begin_pooled, _finish_pooled, _CBOW, model, scratch, job, schedule, inferred)


@Entry
def train_dm(model: Model, scratch: Scratch, job: Job, schedule: Inference, inferred: Array) -> None:
    run(_arrive_pooled, _begin_pooled, _finish_pooled, _DM, model, scratch, job, schedule, inferred)


@Entry
def train_concat(model: Model, scratch: Scratch, job: Job, schedule: Inference, inferred: Array) -> None:
    run(_arrive_concat, _begin_concat, _finish_concat, _CONCAT, model, scratch, job, schedule, inferred)


@Entry
def train_subword_skipgram(model: Model, scratch: Scratch, job: Job, schedule: Inference, inferred: Array) -> None:
    run(
        subwords.arrive_skipgram, subwords.begin_skipgram, subwords.finish_skipgram, _SUBWORD_PAIRS,
        model, scratch, job, schedule, inferred,
    )  # fmt: skip


@Entry
def train_subword_cbow(model: Model, scratch: Scratch, job: Job, schedule: Inference, inferred: Array) -> None:
    run(subwords.arrive_cbow, subwords.begin_cbow, subwords.finish_cbow, _CBOW, model, scratch, job, schedule, inferred)


ENTRIES: dict[Mode, Entry] = {
    "skipgram": train_pairs,
    "cbow": train_cbow,
    "dbow": train_pairs,
    "dbow_words": train_pairs,
    "dm": train_dm,
    "concat": train_concat,
    "subword_skipgram": train_subword_skipgram,
    "subword_cbow": train_subword_cbow,
}
