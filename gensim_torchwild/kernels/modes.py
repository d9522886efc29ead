"""The architectures. Each chooses its inputs, calls the shared step, and hands the error back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import simd
from .interface import Array, Inference, Job
from .jit import Entry, inline, template
from .sampling import draw_radius, seed_streams, start_inference, subsample
from .step import (
    EFFECTIVE,
    SKIPPED,
    Choice,
    Model,
    Scratch,
    choose,
    descend,
    descend_wide,
    discard_draws,
    expect,
    keep_time,
    list_next_target,
    losses,
    train_row,
)
from .tables import row

_F = np.float32
_U = np.uint64


class Text(NamedTuple):
    length: int  # its words are scratch.kept[:length]
    tags: Array
    first_tag: int
    tag_count: int
    alpha: Any


@inline
def _lock(locks: Array, index: Any) -> Any:
    if len(locks) == 1:
        return locks[0]
    return locks[_U(index) if index < len(locks) else _U(index) % _U(len(locks))]


@inline
def _expect_input(model: Model, scratch: Scratch, text: Text, centre: int) -> None:
    """Prefetch the word that is about to enter a window."""
    coming = scratch.kept[_U(min(centre + model.window + 2, text.length - 1))]
    simd.prefetch((row(model.words, coming), model.size, model.frozen))


@inline
def _window(model: Model, scratch: Scratch, text: Text, centre: int) -> tuple[int, int]:
    """Draw the window around a position."""
    radius = draw_radius(scratch.streams, model.window, model.shrink_windows)
    _expect_input(model, scratch, text, centre)
    return max(centre - radius, 0), min(centre + radius + 1, text.length)


@inline
def _pairs(model: Model, scratch: Scratch, text: Text, centre: int) -> int:
    """Skip-gram: each word of the window predicts the centre."""
    start, stop = _window(model, scratch, text, centre)
    nothing = np.int64(0)
    path = negatives = Choice(nothing, nothing, nothing, nothing, nothing)
    if model.hs:
        path = choose(model, scratch, scratch.kept[_U(centre)], 0)
    for k in range(stop - start - 1):
        word = scratch.kept[_U(start + k + (start + k >= centre))]
        if model.negative and not (model.share_negatives and k):
            negatives = choose(model, scratch, scratch.kept[_U(centre)], 1)
        source, lock = row(model.words, word), _lock(model.word_locks, word)
        for loss in losses(model):
            train_row(model, scratch, negatives if loss else path, source, text.alpha, lock)
    return stop - start - 1


@inline
def _dbow(model: Model, scratch: Scratch, text: Text, centre: int) -> int:
    """PV-DBOW: each tag predicts the centre."""
    for k in range(text.tag_count):
        tag = text.tags[_U(text.first_tag + k)]
        source, lock = row(model.docs, tag), _lock(model.doc_locks, tag)
        for loss in losses(model):
            train_row(model, scratch, choose(model, scratch, scratch.kept[_U(centre)], loss), source, text.alpha, lock)
    return text.tag_count


@inline
def _dbow_words(model: Model, scratch: Scratch, text: Text, centre: int) -> int:
    return _pairs(model, scratch, text, centre) + _dbow(model, scratch, text, centre)


@inline
def _list_tags(model: Model, scratch: Scratch, text: Text) -> None:
    for k in range(text.tag_count):
        tag = text.tags[_U(text.first_tag + k)]
        scratch.inputs[_U(k)], scratch.factors[_U(k)] = row(model.docs, tag), _lock(model.doc_locks, tag)


@inline
def _list_word(model: Model, scratch: Scratch, place: int, word: Any) -> None:
    scratch.inputs[_U(place)], scratch.factors[_U(place)] = row(model.words, word), _lock(model.word_locks, word)


@inline
def _predict(model: Model, scratch: Scratch, text: Text, centre: int, which: range, factor: Any) -> None:
    """Train `scratch.hidden` on the centre, and leave `factor` times the error in `scratch.error`."""
    hidden, error = simd.address_of(scratch.hidden), simd.address_of(scratch.error)
    base = simd.address_of(scratch.zeros)
    for loss in which:
        choice = choose(model, scratch, scratch.kept[_U(centre)], loss)
        descend(model, scratch, choice, hidden, text.alpha, error, base, factor)
        base = error if choice.length else base
    if base != error:  # a vocabulary of one word has an empty Huffman path
        simd.copy((error, base, model.hidden))


@inline
def _pooled(model: Model, scratch: Scratch, text: Text, centre: int, start: int, stop: int, which: range) -> None:
    """The mean or the sum of the tags and the window predicts the centre."""
    _list_tags(model, scratch, text)
    for k in range(stop - start - 1):
        _list_word(model, scratch, text.tag_count + k, scratch.kept[_U(start + k + (start + k >= centre))])
    count = text.tag_count + stop - start - 1
    share = _F(1) / _F(max(count, 1))
    inputs, factors = simd.address_of(scratch.inputs), simd.address_of(scratch.factors)
    simd.pool((simd.address_of(scratch.hidden), share if model.mean else _F(1), inputs, count, model.size))
    _predict(model, scratch, text, centre, which, _F(1) if model.mean else share)
    learners = text.tag_count if model.frozen else count
    simd.spread((inputs, factors, learners, simd.address_of(scratch.error), model.size))


@inline
def _cbow(model: Model, scratch: Scratch, text: Text, centre: int) -> int:
    """CBOW: each loss gets a fresh hidden vector."""
    start, stop = _window(model, scratch, text, centre)
    for loss in losses(model):
        _pooled(model, scratch, text, centre, start, stop, range(loss, loss + 1))
    return 1


@inline
def _dm(model: Model, scratch: Scratch, text: Text, centre: int) -> int:
    """PV-DM: both losses share one hidden vector."""
    start, stop = _window(model, scratch, text, centre)
    _pooled(model, scratch, text, centre, start, stop, losses(model))
    return 1


@inline
def _concat(model: Model, scratch: Scratch, text: Text, centre: int) -> int:
    """PV-DM with concatenation: the tags and a padded window each have a slice of the hidden vector."""
    _list_tags(model, scratch, text)
    for k in range(2 * model.window):
        position = centre - model.window + k + (k >= model.window)
        word = np.int64(scratch.kept[_U(position)]) if 0 <= position < text.length else model.null_word
        _list_word(model, scratch, text.tag_count + k, word)
    _expect_input(model, scratch, text, centre)
    hidden, error, stride = simd.address_of(scratch.hidden), simd.address_of(scratch.zeros), 4 * model.size
    slots = text.tag_count + 2 * model.window
    for slot in range(slots):
        simd.copy((hidden + slot * stride, scratch.inputs[_U(slot)], model.size))
    for loss in losses(model):
        choice = choose(model, scratch, scratch.kept[_U(centre)], loss)
        if loss:
            list_next_target(model, scratch, scratch.kept[_U(min(centre + 1, text.length - 1))])
        error = descend_wide(model, scratch, choice, text.alpha, error, loss == 1 or not model.negative)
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
    discard_draws(scratch)
    pace = max(int(min(schedule.alpha / 0.025, 16.0) + 0.5), 1)  # larger steps are merged sooner
    for index in range(len(job.word_ends)):
        start, stop = job.word_ends[index - 1] if index else 0, job.word_ends[index]
        first_tag = job.tag_ends[index - 1] if index else 0
        tag_count = job.tag_ends[index] - first_tag
        if model.frozen:
            start_inference(scratch.streams, job.words, start, stop, job.seed, inferred[index])
            discard_draws(scratch)
        if fixed_tags and tag_count != model.tag_count:
            scratch.counters[SKIPPED] += job.lead == 0
            continue
        for epoch in range(schedule.epochs):
            fall = (schedule.alpha - schedule.min_alpha) * epoch / max(schedule.epochs - 1, 1)
            streams, keep, kept = scratch.streams, model.keep, scratch.kept
            first = subsample(streams, keep, job.words, start, start + job.lead, kept, 0)
            last = subsample(streams, keep, job.words, start + job.lead, stop - job.trail, kept, first)
            length = subsample(streams, keep, job.words, stop - job.trail, stop, kept, last)
            text = Text(length, job.tags, first_tag, tag_count, _F(schedule.alpha - fall))
            for centre in range(first, last):
                if simd.peek((simd.address_of(scratch.stop),)):
                    return
                expect(model, kept[_U(min(centre + 2, length - 1))])
                keep_time(model, scratch, train_position(model, scratch, text, centre), pace)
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


ENTRIES = {
    "skipgram": train_skipgram,
    "cbow": train_cbow,
    "dbow": train_dbow,
    "dbow_words": train_dbow_words,
    "dm": train_dm,
    "concat": train_concat,
}
