"""The architectures. Each chooses its inputs, calls the shared step, and hands the error back."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...native import atomics, simd
from ...native.arrays import Array
from ...native.jit import Entry, inline, template
from ..interface import Inference, Job
from ..sampling import seed_streams, start_inference, subsample
from ..traits import Mode
from . import subwords
from .hot_rows import claim_row, common_row, review
from .inputs import (
    Text,
    hand_back,
    list_tags,
    list_word,
    lock,
    neighbour,
    predict_from_list,
    prefetch_input,
    prefetch_outputs,
    window,
    word_at,
)
from .losses import (
    SAMPLING,
    TREE,
    Choice,
    choose,
    choose_negatives,
    choose_path,
    clock,
    descend_wide,
    list_next_target,
    losses,
    train_row,
)
from .negatives import forget_draws
from .state import EFFECTIVE, PREDICTIONS, SKIPPED, TEXT_START, Model, Scratch

_F = np.float32
_U = np.uint64


@inline
def _pairs(model: Model, scratch: Scratch, text: Text, centre: int) -> int:
    """Skip-gram: each word of the window predicts the centre."""
    start, pairs = window(model, scratch, text, centre)
    target, nothing = scratch.kept[_U(centre)], np.int64(0)
    path = negatives = Choice(nothing, nothing, nothing, nothing, nothing, nothing)
    if model.hs:
        path = choose_path(model, scratch, target, pairs)
    for k in range(pairs):
        word = scratch.kept[_U(neighbour(start, k, centre))]
        source, factor = claim_row(model.words, word, len(losses(model))), lock(model.word_locks, word)
        for loss in losses(model):
            if loss >= SAMPLING and not (model.share_negatives and k):
                negatives = choose_negatives(model, scratch, target, loss, pairs if model.share_negatives else 1)
            train_row(model, scratch, path if loss == TREE else negatives, source, text.alpha, factor)
    return pairs


@inline
def _dbow(model: Model, scratch: Scratch, text: Text, centre: int) -> int:
    """PV-DBOW: each tag predicts the centre."""
    for k in range(text.tag_count):
        tag = text.tags[_U(text.first_tag + k)]
        source, factor = common_row(model.docs, tag), lock(model.doc_locks, tag)
        for loss in losses(model):
            train_row(
                model, scratch, choose(model, scratch, scratch.kept[_U(centre)], loss), source, text.alpha, factor
            )
    return text.tag_count


@inline
def _dbow_words(model: Model, scratch: Scratch, text: Text, centre: int) -> int:
    return _pairs(model, scratch, text, centre) + _dbow(model, scratch, text, centre)


@inline
def _pooled(model: Model, scratch: Scratch, text: Text, centre: int, start: int, words: int, which: range) -> None:
    """The mean or the sum of the tags and the window predicts the centre."""
    list_tags(model, scratch, text)
    for k in range(words):
        list_word(model, scratch, text.tag_count + k, scratch.kept[_U(neighbour(start, k, centre))])
    count = text.tag_count + words
    predict_from_list(model, scratch, text, centre, which, count, count)
    hand_back(model, scratch, text.tag_count if model.frozen else count, simd.address_of(scratch.error))


@inline
def _cbow(model: Model, scratch: Scratch, text: Text, centre: int) -> int:
    """CBOW: each loss gets a fresh hidden vector."""
    start, words = window(model, scratch, text, centre)
    for loss in losses(model):
        _pooled(model, scratch, text, centre, start, words, range(loss, loss + 1))
    return 1


@inline
def _dm(model: Model, scratch: Scratch, text: Text, centre: int) -> int:
    """PV-DM: both losses share one hidden vector."""
    start, words = window(model, scratch, text, centre)
    _pooled(model, scratch, text, centre, start, words, losses(model))
    return 1


@inline
def _concat(model: Model, scratch: Scratch, text: Text, centre: int) -> int:
    """PV-DM with concatenation: the tags and a padded window each have a slice of the hidden vector."""
    list_tags(model, scratch, text)
    for k in range(2 * model.window):
        position = neighbour(centre - model.window, k, centre)
        word = np.int64(scratch.kept[_U(position)]) if 0 <= position < text.length else model.null_word
        list_word(model, scratch, text.tag_count + k, word)
    prefetch_input(model, scratch, text, centre)
    hidden, error, stride = simd.address_of(scratch.hidden), simd.address_of(scratch.zeros), 4 * model.size
    slots = text.tag_count + 2 * model.window
    for slot in range(slots):
        simd.copy((hidden + slot * stride, scratch.inputs[_U(slot)], model.size))
    for loss in losses(model):
        choice = choose(model, scratch, scratch.kept[_U(centre)], loss)
        if loss != TREE:
            list_next_target(model, scratch, word_at(scratch, text, centre + 1))
        error = descend_wide(model, scratch, choice, text.alpha, error, loss == model.drawing.parts)
    for slot in range(text.tag_count if model.frozen else slots):
        simd.add_scaled((scratch.inputs[_U(slot)], scratch.factors[_U(slot)], error + slot * stride, model.size))
    return 1


@template
def _run(
    train_position: Callable[..., int], fixed_tags: bool,
    model: Model, scratch: Scratch, job: Job, schedule: Inference, inferred: Array,
) -> None:  # fmt: skip
    """Go over a job's texts, `schedule.epochs` times each. Training is the case of one epoch."""
    seed_streams(scratch.streams, job.seed)
    forget_draws(model.drawing, scratch.draws)
    for index in range(len(job.word_ends)):
        start, stop = job.word_ends[index - 1] if index else 0, job.word_ends[index]
        first_tag = job.tag_ends[index - 1] if index else 0
        tag_count = job.tag_ends[index] - first_tag
        if model.frozen:
            start_inference(scratch.streams, job.words, start, stop, job.seed, inferred[index])
            forget_draws(model.drawing, scratch.draws)
        if fixed_tags and tag_count != model.tag_count:
            scratch.counters[SKIPPED] += job.lead == 0
            continue
        for epoch in range(schedule.epochs):
            fall = (schedule.alpha - schedule.min_alpha) * epoch / max(schedule.epochs - 1, 1)
            streams, keep, kept = scratch.streams, model.keep, scratch.kept
            first = subsample(streams, keep, job.words, start, start + job.lead, kept, 0)
            last = subsample(streams, keep, job.words, start + job.lead, stop - job.trail, kept, first)
            length = subsample(streams, keep, job.words, stop - job.trail, stop, kept, last)
            text = Text(length, first, last, job.tags, first_tag, tag_count, _F(job.alphas[index] - fall))
            scratch.counters[TEXT_START] = scratch.counters[PREDICTIONS]
            for centre in range(first, last):
                if atomics.load((simd.address_of(scratch.stop),)):
                    return
                prefetch_outputs(model, scratch, text, centre)
                review(model.words, model.policy, clock(scratch))
                review(model.nodes, model.policy, clock(scratch))
                predictions = train_position(model, scratch, text, centre)
                scratch.counters[PREDICTIONS] += predictions
            scratch.counters[EFFECTIVE] += last - first + (tag_count if job.lead == 0 else 0)


@Entry
def train_skipgram(model: Model, scratch: Scratch, job: Job, schedule: Inference, inferred: Array) -> None:
    _run(_pairs, False, model, scratch, job, schedule, inferred)


@Entry
def train_cbow(model: Model, scratch: Scratch, job: Job, schedule: Inference, inferred: Array) -> None:
    _run(_cbow, False, model, scratch, job, schedule, inferred)


@Entry
def train_dbow(model: Model, scratch: Scratch, job: Job, schedule: Inference, inferred: Array) -> None:
    _run(_dbow, False, model, scratch, job, schedule, inferred)


@Entry
def train_dbow_words(model: Model, scratch: Scratch, job: Job, schedule: Inference, inferred: Array) -> None:
    _run(_dbow_words, False, model, scratch, job, schedule, inferred)


@Entry
def train_dm(model: Model, scratch: Scratch, job: Job, schedule: Inference, inferred: Array) -> None:
    _run(_dm, False, model, scratch, job, schedule, inferred)


@Entry
def train_concat(model: Model, scratch: Scratch, job: Job, schedule: Inference, inferred: Array) -> None:
    _run(_concat, True, model, scratch, job, schedule, inferred)


@Entry
def train_subword_skipgram(model: Model, scratch: Scratch, job: Job, schedule: Inference, inferred: Array) -> None:
    _run(subwords.skipgram, False, model, scratch, job, schedule, inferred)


@Entry
def train_subword_cbow(model: Model, scratch: Scratch, job: Job, schedule: Inference, inferred: Array) -> None:
    _run(subwords.cbow, False, model, scratch, job, schedule, inferred)


ENTRIES: dict[Mode, Entry] = {
    "skipgram": train_skipgram,
    "cbow": train_cbow,
    "dbow": train_dbow,
    "dbow_words": train_dbow_words,
    "dm": train_dm,
    "concat": train_concat,
    "subword_skipgram": train_subword_skipgram,
    "subword_cbow": train_subword_cbow,
}
