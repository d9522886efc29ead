"""The loop that every mode runs: in each round, every strand makes one step.

A mode is three functions of a strand. `arrive` comes to a position and gives the number of its steps, `begin` sets up
one of them, and `finish` deals with its error.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ...native import atomics, simd
from ...native.arrays import Array
from ...native.jit import template
from ..interface import Inference, Job
from ..sampling import seed_streams, start_inference
from .hot_rows import review
from .losses import clock, descend_negatives, descend_path, descend_together, list_path
from .negatives import forget_draws
from .state import PREDICTIONS, Model, Scratch
from .strands import cut, keep_words, move_on, rest

#: Input rows are reviewed in a round of their own, when no step has listed any, and at most this often.
_ROUNDS_A_REVIEW = 5


class Habits(NamedTuple):
    in_place: bool = False  # the hidden vector takes its own error
    one_target: bool = True  # all the steps of a position have the same
    rebuilds: bool = False  # each loss gets a fresh hidden vector
    fixed_tags: bool = False  # a text without `Model.tag_count` tags is skipped


@template
def run(
    arrive: Callable[..., int], begin: Callable[..., None], finish: Callable[..., None], habits: Habits,
    model: Model, scratch: Scratch, job: Job, schedule: Inference, inferred: Array,
) -> None:  # fmt: skip
    """Train on all of a job's texts together, or infer each in turn, for `schedule.epochs`."""
    texts, sampling = len(job.word_ends), model.drawing.negative > 0
    seed_streams(scratch.streams, job.seed)
    forget_draws(model.drawing, scratch.draws)
    for turn in range(texts * schedule.epochs if model.frozen else 1):
        index, epoch = turn // schedule.epochs, turn % schedule.epochs
        if model.frozen and not epoch:
            start, stop = job.word_ends[index - 1] if index else 0, job.word_ends[index]
            start_inference(scratch.streams, job.words, start, stop, job.seed, inferred[index])
            forget_draws(model.drawing, scratch.draws)
        fall = (schedule.alpha - schedule.min_alpha) * epoch / max(schedule.epochs - 1, 1)
        chosen = range(index, index + 1 if model.frozen else texts)
        first, last = keep_words(model, scratch, job, chosen, habits.fixed_tags, fall)
        strands = busy = cut(model, scratch, job, first, last)
        unreviewed = 0
        while busy:
            if atomics.load((simd.address_of(scratch.stop),)):
                return
            unreviewed += 1
            reviewing, busy = unreviewed >= _ROUNDS_A_REVIEW and model.words.due[0] > 0, 0
            for number in range(strands):
                strand = scratch.strands[number]
                if strand.target >= 0:  # only now, so that its rows are still in the cache for its next step
                    strand.target, strand.step = -1, strand.step + 1
                    finish(model, scratch, strand, True)
                if reviewing:
                    continue
                while strand.step == strand.steps and move_on(scratch, strand):
                    strand.step, strand.steps = 0, arrive(model, scratch, strand)
                if strand.step == strand.steps:
                    rest(scratch, strand)
                    continue
                busy += 1
                begin(model, scratch, strand, job.tags)
                if model.hs:
                    same = habits.one_target and strands == 1
                    if not (same and strand.step):
                        list_path(model, scratch, strand.target, strand.steps if same else 1)
                    descend_path(model, scratch, strand)
                    if habits.rebuilds and sampling:
                        finish(model, scratch, strand, False)
                        begin(model, scratch, strand, job.tags)
            if sampling and busy:
                adds = model.hs and not habits.rebuilds
                if strands > 1:
                    descend_together(model, scratch, habits.in_place, adds)
                else:
                    descend_negatives(model, scratch, scratch.strands[0], adds)
            scratch.counters[PREDICTIONS] += busy
            if reviewing:
                review(model.words, model.policy, clock(scratch))
                unreviewed, busy = 0, strands
