"""The loops of training and of inference: strands take turns for an interval, and then private rows are reviewed."""

from __future__ import annotations

from collections.abc import Callable

from ...native.jit import Entry, inline, subroutine
from ...native.primitives import atomic_load, part, record_at
from ...native.structs import Int64s, Struct
from ..rows import dot
from ..sampling import seed_streams, start_inference
from . import modes, subwords
from .draws import restart
from .hot_rows import flush, is_private, review
from .model import Model
from .steps import Steps
from .strands import JobArrays, Strand, Strands, count_strands, cut, keep_words

#: Private rows are reviewed after each *interval* of this many predictions.
INTERVAL = 64
#: The slope of the sigmoid, at its steepest.
_SLOPE = 0.25
#: How much of the running mean of a measure of hidden vectors each interval replaces.
_FORGETTING = 1 / 16
#: What an interval of one strand leaves of the overlap, so that strands try taking turns again now and then.
_FADING = 255 / 256
#: What an entry is asked to do.
TRAIN, INFER, FLUSH = range(3)


class Worker(Struct):
    model: Model
    job: JobArrays
    strands: Strands
    steps: Steps
    inputs: modes.Inputs
    sums: subwords.Sums
    stop: Int64s
    intervals: int  # of the whole epoch
    hidden_square: float  # the squared length of recent hidden vectors
    overlap: float  # how alike recent hidden vectors are; `strands.py` defines it
    most_overlap: float
    reused: int


_WORKER = Worker.kind


@inline
def _review(worker: Worker) -> None:
    """Measure the interval's last hidden vector, and its product with the one before. Then review private rows."""
    model = worker.model
    steps = worker.steps
    worker.intervals += 1
    weight = max(_FORGETTING, 1 / worker.intervals)  # an epoch's first measures are all that it has
    worker.hidden_square += weight * (dot(steps.hidden, steps.hidden, steps.width) - worker.hidden_square)
    if steps.draws.sharers == 1:  # the one before is of the same text, and tells nothing
        worker.overlap *= _FADING
    else:
        worker.overlap += weight * (steps.alpha * abs(dot(steps.hidden, steps.previous, steps.width)) - worker.overlap)
    review(model.words, worker.intervals, steps.alpha, 0.0)
    review(model.nodes, worker.intervals, steps.alpha, _SLOPE * worker.hidden_square)
    review(model.outputs, worker.intervals, steps.alpha, _SLOPE * worker.hidden_square)


@inline
def _word_turn(worker: Worker, strand: Strand) -> bool:
    if worker.model.pools:
        return modes.pooled(worker.model, worker.steps, worker.inputs, worker.strands, strand)
    return modes.pairs(worker.model, worker.steps, worker.strands, strand)


@inline
def _subword_turn(worker: Worker, strand: Strand) -> bool:
    if worker.model.pools:
        return subwords.cbow(worker.model, worker.steps, worker.inputs, worker.sums, worker.strands, strand)
    return subwords.skipgram(worker.model, worker.steps, worker.inputs, worker.sums, worker.strands, strand)


def _entry(name: str, turn: Callable[[Worker, Strand], bool]) -> Entry:
    """Return the compiled loop for one family of models, in which `turn` takes one turn of a strand."""

    @inline
    def interval(worker: Worker) -> bool:
        """Train one interval. Return False if the job has ended in it."""
        strands = worker.strands
        steps = worker.steps
        draws = worker.steps.draws
        goal = steps.predictions + INTERVAL
        busy = True
        count = strands.count
        while busy and steps.predictions < goal:
            busy = False
            number = strands.leader
            for _ in range(count):
                busy |= turn(worker, strands.each[number])
                number = number + 1 if number + 1 < count else 0
                if busy and draws.sharers == 1:
                    break
            if draws.sharers > 1:
                strands.leader = strands.leader + 1 if strands.leader + 1 < count else 0
                strands.rounds += 1
                draws.stale |= draws.rounds == 1 or strands.rounds % draws.rounds == 0
        return busy

    @subroutine
    def go_through(worker: Worker, first_text: int, texts: int, fall: float) -> None:
        """Train some texts of the job, at a learning rate that is lower than theirs by `fall`."""
        model = worker.model
        strands = worker.strands
        steps = worker.steps
        first, last = keep_words(model, worker.job, strands, first_text, texts, fall)
        cut(strands, first, last, count_strands(strands, texts, last - first))
        busy = True
        worker.sums.marked = 0
        while busy and not atomic_load(worker.stop, 0):
            steps.draws.sharers = strands.count if worker.overlap <= worker.most_overlap else 1
            steps.takes_turns = len(steps.turnstile) > 0 and not is_private(model.nodes, model.paths[0] >> 1)
            steps.draws.stale = True  # the review may have moved the rows of the last draw
            before = steps.predictions
            busy = interval(worker)
            if steps.draws.sharers > 1:
                worker.reused += steps.predictions - before
            if model.learns and steps.predictions > before:
                _review(worker)

    def run(address: int, task: int) -> int:
        """Do a task. After `FLUSH`, return the number of rows that are still held."""
        worker = record_at(_WORKER, address)
        model = worker.model
        job = worker.job
        streams = worker.strands.streams
        if task == FLUSH:
            stiffness = _SLOPE * worker.hidden_square * worker.steps.alpha
            return flush(model.words, 0.0) + flush(model.nodes, stiffness) + flush(model.outputs, stiffness)
        if task == TRAIN:
            seed_streams(streams, job.seed)
            restart(worker.steps.draws)
            go_through(worker, 0, len(job.word_ends), 0.0)
            return 0
        for index in range(len(job.word_ends)):  # fit a row of `docs` to each text in turn
            start = job.word_ends[index - 1] if index else 0
            words = part(job.words, start, job.word_ends[index] - start)
            start_inference(streams, words, job.seed, part(model.docs.floats, index * model.size, model.size))
            restart(worker.steps.draws)
            for epoch in range(job.epochs):
                if atomic_load(worker.stop, 0):
                    return 0
                go_through(worker, index, 1, job.fall * epoch / max(job.epochs - 1, 1))
        return 0

    run.__name__ = run.__qualname__ = name  # by which the cache knows it
    return Entry(run)


WORDS = _entry("word2vec", _word_turn)
SUBWORDS = _entry("fasttext", _subword_turn)
