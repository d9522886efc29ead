"""The loops of training and of inference: strands take turns for a stretch, and then private rows are reviewed."""

from __future__ import annotations

from collections.abc import Callable

from ...native.jit import Entry, inline, subroutine
from ...native.primitives import atomic_load, part, record_at
from ..negatives import first_number
from ..rows import dot
from ..sampling import seed_streams, start_inference
from . import modes, subwords
from .hot_rows import hand_in, is_private, review
from .state import STRETCH, State, Strand
from .strands import count_strands, cut, keep_words

#: The slope of the sigmoid, at its steepest.
_SLOPE = 0.25
#: How much of the running mean of a measure of hidden vectors each stretch replaces.
_FORGETTING = 1 / 16
#: What a stretch of one strand leaves of the overlap, so that strands try taking turns again now and then.
_FADING = 255 / 256
#: What an entry is asked to do.
TRAIN, INFER, HAND_IN = range(3)
_STATE = State.kind


@inline
def _measure(state: State) -> None:
    """The last hidden vector of a stretch, and its product with the one before."""
    weight = max(_FORGETTING, 1 / (state.stretches + 1))  # an epoch's first measures are all that it has
    state.hidden_square += weight * (dot(state.hidden, state.hidden, state.width) - state.hidden_square)
    if state.sharers == 1:  # the one before is of the same text, and tells nothing
        state.overlap *= _FADING
    else:
        state.overlap += weight * (state.alpha * abs(dot(state.hidden, state.previous, state.width)) - state.overlap)


@inline
def _review(state: State) -> None:
    state.stretches += 1
    review(state.words, state.stretches, state.alpha, 0.0)
    review(state.nodes, state.stretches, state.alpha, _SLOPE * state.hidden_square)
    review(state.outputs, state.stretches, state.alpha, _SLOPE * state.hidden_square)


@inline
def _hand_in(state: State) -> int:
    stiffness = _SLOPE * state.hidden_square * state.alpha
    return hand_in(state.words, 0.0) + hand_in(state.nodes, stiffness) + hand_in(state.outputs, stiffness)


def _entry(name: str, turn: Callable[[State, Strand], bool]) -> Entry:
    @inline
    def stretch(state: State) -> bool:
        """Gives False if the job ends with it."""
        goal, busy, count = state.predictions + STRETCH, True, state.strand_count
        while busy and state.predictions < goal:
            busy, number = False, state.leader
            for _ in range(count):
                strand, number = state.strands[number], number + 1 if number + 1 < count else 0
                busy |= turn(state, strand)
                if busy and state.sharers == 1:
                    break
            if state.sharers > 1:
                state.leader, state.rounds = state.leader + 1 if state.leader + 1 < count else 0, state.rounds + 1
                state.stale |= state.rounds_a_draw == 1 or state.rounds % state.rounds_a_draw == 0
        return busy

    @subroutine
    def go_through(state: State, first_text: int, texts: int, fall: float) -> None:
        first, last = keep_words(state, first_text, texts, fall)
        cut(state, first, last, count_strands(state, texts, last - first))
        busy = True
        while busy and not atomic_load(state.stop, 0):
            state.sharers = state.strand_count if state.overlap <= state.most_overlap else 1
            state.takes_turns = len(state.turnstile) > 0 and not is_private(state.nodes, state.paths[0] >> 1)
            before, state.stale = state.predictions, True  # the rows of the draw are from before the review
            busy = stretch(state)
            state.reused += (state.predictions - before) * (state.sharers > 1)
            if state.learns and state.predictions > before:
                _measure(state)
                _review(state)

    def run(address: int, task: int) -> int:
        """After `HAND_IN`, gives the number of rows that are still held."""
        state = record_at(_STATE, address)
        if task == HAND_IN:
            return _hand_in(state)
        if task == TRAIN:
            seed_streams(state.streams, state.seed)
            state.dealt = state.picked
            if not state.taken[0]:
                state.taken[0] = first_number(state.streams)
            go_through(state, 0, len(state.word_ends), 0.0)
            return 0
        for index in range(len(state.word_ends)):  # fit a row of `docs` to each text in turn
            start = state.word_ends[index - 1] if index else 0
            words = part(state.job_words, start, state.word_ends[index] - start)
            start_inference(state.streams, words, state.seed, part(state.docs.floats, index * state.size, state.size))
            state.dealt = state.picked
            for epoch in range(state.epochs):
                if atomic_load(state.stop, 0):
                    return 0
                go_through(state, index, 1, state.fall * epoch / max(state.epochs - 1, 1))
        return 0

    run.__name__ = run.__qualname__ = name  # by which the cache knows it
    return Entry(run)


WORDS, SUBWORDS = _entry("word2vec", modes.turn), _entry("fasttext", subwords.turn)
