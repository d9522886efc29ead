"""The loops of training and of inference, for each planner: plan a stretch, run it, and review the private rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ...native import atomics, simd
from ...native.jit import Entry, inline
from ...system.arrays import Array
from ..interface import Inference, Job
from ..negatives import first_number
from ..sampling import seed_streams, start_inference
from ..traits import Mode
from . import modes, plan, subwords
from .hot_rows import common_row, peek_row, review
from .outputs import forget_draws
from .runner import STEP
from .state import STRETCH, STRETCH_ROWS, Model, Scratch
from .strands import count_strands, cut, keep_words, strand_at

#: The slope of the sigmoid, at its steepest.
SLOPE = 0.25
#: How much of the running mean of a measure of hidden vectors each stretch replaces.
_FORGETTING = 1 / 16
#: What a stretch of one strand leaves of the overlap, so that strands try taking turns again now and then.
_FADING = 255 / 256


class Loops(NamedTuple):
    train: Entry
    infer: Entry


@inline
def _start_afresh(scratch: Scratch) -> None:
    plan.clear_marks(scratch.plan)
    counters = scratch.counters[0]
    counters.drawn = counters.picked = counters.rounds = 0
    for number in range(len(scratch.strands)):
        scratch.strands[number].draw = 0


@inline
def _note_hidden(model: Model, scratch: Scratch, operations: int) -> None:
    """Measure the last hidden vector of those operations, and its product with the one before it."""
    counters, size, last = scratch.counters[0], max(model.nodes.size, model.outputs.size), 0
    weight = max(_FORGETTING, 1 / (counters.stretches + 1))  # an epoch's first measures are all that it has
    for k in range(operations - 1, -1, -1):
        op = scratch.plan.operations[k]
        if op.kind >= STEP and not last:
            last = op.vector
            counters.hidden_square += weight * (simd.dot((last, last, size)) - counters.hidden_square)
            if counters.sharers == 1:  # the one before it is of the same text, and tells nothing
                counters.overlap *= _FADING
                break
        elif op.kind >= STEP and op.vector != last:
            counters.overlap += weight * (op.alpha * abs(simd.dot((last, op.vector, size))) - counters.overlap)
            break


@inline
def _turnstile(model: Model) -> int:
    """Its address, if this stretch trains the root of the tree in the common table."""
    if not model.turnstile:
        return 0
    root = model.paths[0] >> 1
    return model.turnstile if peek_row(model.nodes, root) == common_row(model.nodes, root) else 0


@inline
def _review(model: Model, scratch: Scratch) -> None:
    counters, alpha = scratch.counters[0], scratch.strands[0].alpha
    counters.stretches += 1
    review(model.words, counters.stretches, alpha, 0.0)
    review(model.nodes, counters.stretches, alpha, SLOPE * counters.hidden_square)
    review(model.outputs, counters.stretches, alpha, SLOPE * counters.hidden_square)


def _loops(planner: Any, in_rounds: bool = False) -> Loops:
    """A planner `in_rounds` takes the turns of all strands in one call."""

    @inline
    def plan_stretch(model: Model, scratch: Scratch, tags: Array) -> bool:
        """Gives False if the job ends with it."""
        counters, head = scratch.counters[0], scratch.plan.head[0]
        head.listed, before, busy = 0, counters.predictions, True
        counters.sharers = counters.strands if counters.overlap <= model.most_overlap else 1
        forget_draws(scratch)  # their addresses are from before the review
        while busy and counters.predictions < before + STRETCH and head.listed < STRETCH_ROWS:
            busy = False
            for place in range(1 if in_rounds else counters.strands):
                strand = scratch.strands[strand_at(scratch, place)]
                if counters.sharers == 1:
                    strand.draw = counters.drawn
                busy |= planner(model, scratch, strand, tags)
                plan.start_fetching(scratch.plan)
                if busy and counters.sharers == 1:
                    break
            if counters.sharers > 1:
                counters.leader = strand_at(scratch, 1)
        counters.reused += (counters.predictions - before) * (counters.sharers > 1)
        return busy

    def train(model: Model, scratch: Scratch, job: Job, stretches: int) -> bool:
        """Train on a job for that many stretches more, and give whether it is done. It begins if it has no strands."""
        if not scratch.counters[0].strands:
            seed_streams(scratch.streams, job.seed)
            _start_afresh(scratch)
            if not scratch.taken[0]:
                scratch.taken[0] = first_number(scratch.streams)
            first, last = keep_words(model, scratch, job, range(len(job.word_ends)), 0.0)
            cut(scratch, first, last, count_strands(model, scratch, job, last - first))
        for _ in range(stretches):
            scratch.plan.head[0].turnstile = _turnstile(model)
            busy, operations = plan_stretch(model, scratch, job.tags), scratch.plan.head[0].operation_count
            plan.run(scratch.plan)
            _note_hidden(model, scratch, operations)
            _review(model, scratch)
            if not busy or atomics.load((simd.address_of(scratch.stop),)):
                return True
        return False

    def infer(model: Model, scratch: Scratch, job: Job, schedule: Inference, inferred: Array) -> None:
        """Fit a row of `inferred` to each text in turn."""
        for index in range(len(job.word_ends)):
            start, stop = job.word_ends[index - 1] if index else 0, job.word_ends[index]
            start_inference(scratch.streams, job.words, start, stop, job.seed, inferred[index])
            _start_afresh(scratch)
            for epoch in range(schedule.epochs):
                fall = (schedule.alpha - schedule.min_alpha) * epoch / max(schedule.epochs - 1, 1)
                first, last = keep_words(model, scratch, job, range(index, index + 1), fall)
                cut(scratch, first, last, 1)
                busy = True
                while busy:
                    if atomics.load((simd.address_of(scratch.stop),)):
                        return
                    busy = plan_stretch(model, scratch, job.tags)
                    plan.run(scratch.plan)

    return Loops(_entry(train, planner), _entry(infer, planner))


def _entry(function: Callable[..., Any], planner: Any) -> Entry:
    """The cache knows a function by its name."""
    function.__name__ = function.__qualname__ = f"{function.__name__}_{planner.__name__}"
    return Entry(function)


_PAIRS, _POOLED = _loops(modes.pairs, in_rounds=True), _loops(modes.pooled)
LOOPS: dict[Mode, Loops] = {
    "skipgram": _PAIRS,
    "cbow": _POOLED,
    "dbow": _PAIRS,
    "dbow_words": _PAIRS,
    "dm": _POOLED,
    "concat": _loops(modes.concatenated),
    "subword_skipgram": _loops(subwords.skipgram),
    "subword_cbow": _loops(subwords.cbow),
}
