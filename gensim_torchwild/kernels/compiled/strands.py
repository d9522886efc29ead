"""Going through a job at several places at once.

A step waits mostly for its negatives, which are random rows. So a job is cut into *strands* of equal length, which
take turns, and each draw of negatives serves one step of every strand while its rows are in the cache. Those steps
have contexts that lie far apart, and every negative that a step sees has the vocabulary's distribution. One strand
is gensim's order, with fresh draws.

The first step of a round meets its negatives before the others have pushed them away, and so gets a larger error.
So the strands take turns at going first, or a document's vector would tell its strand.

A document's vector sums the errors of all its steps, and grows too long if they repeat a negative. So where tags are
what predicts, no strand is shorter than the words of the job's busiest tag.

Reuse also pushes a negative several times in whichever direction hidden vectors have in common. A worker measures
that as their *overlap*, `alpha * |hidden . other|`, which is how far one strand's step can move the next one's score.
While it is large, the strands run one after another, in gensim's order and on fresh draws. Concatenations always do:
they lose up to three points by turns alone.
"""

from __future__ import annotations

from typing import Any

from ...native.jit import inline, subroutine
from ...native.primitives import part
from ..interface import Settings
from ..sampling import SUBSAMPLING_STREAM, WINDOW_STREAM, advance, draw_radius, high_half, next_bits
from .state import STRANDS, State, Strand

#: Of `State.tag_words`.
TAG_SLOTS = 1024
#: The fewest positions in a strand, beyond a window's, so that strands meet different contexts.
_SHORTEST = 100
#: The most that the steps of a round meet in all. With 512, `benchmarks.sweep` loses five points at a large alpha.
_NEGATIVES_A_ROUND = 64
#: Text at the defaults has about 0.1. From 0.3, reuse can cost any number of points, and blow the weights up.
MOST_OVERLAP = 0.25
#: With `share_negatives`, the rounds of several strands that one draw serves. On a lone strand it serves a window.
SHARED_ROUNDS = 3


def draws_evenly(settings: Settings) -> bool:
    """Where hidden vectors are so alike that reuse needs it: see `negatives`."""
    traits = settings.traits
    return traits.pools and (traits.reads_tags or not settings.mean)


def most_overlap(settings: Settings) -> float:
    """A document's vector is a small part of a pooled one, and loses a point at the full limit."""
    return MOST_OVERLAP / 2 if settings.traits.pools and settings.traits.reads_tags else MOST_OVERLAP


def most_strands(settings: Settings) -> int:
    traits = settings.traits
    few = settings.negative < 2  # a lone negative takes the whole push, and reusing it costs a point
    if settings.hs or traits.subwords or traits.concatenates or few or not settings.reuse_negatives:
        return 1
    return max(min(STRANDS, _NEGATIVES_A_ROUND // settings.negative), 1)


@inline
def keep_words(state: State, first_text: int, texts: int, fall: float) -> tuple[int, int]:
    """Subsample texts into `state.kept`. Gives the positions that train; any others are the context of a piece."""
    count = first = context = 0
    for index in range(first_text, first_text + texts):
        start, stop = state.word_ends[index - 1] if index else 0, state.word_ends[index]
        text, first_tag = state.texts[index - first_text], state.tag_ends[index - 1] if index else 0
        text.begin, text.alpha = count, state.alphas[index] - fall
        text.tags = part(state.tags, first_tag, state.tag_ends[index] - first_tag)
        if 0 <= state.tag_count != len(text.tags):
            state.skipped_texts += state.lead == 0
        else:
            first = _keep(state, start, start + state.lead, 0)
            last = _keep(state, start + state.lead, stop - state.trail, count + first)
            count = _keep(state, stop - state.trail, stop, last)
            context = count - last
            state.effective_words += last - first - text.begin + (len(text.tags) if state.lead == 0 else 0)
        text.end = count
    state.kept_count, state.marked = count, 0
    next_bits(state.streams, WINDOW_STREAM)
    return first, count - context


@subroutine
def _keep(state: State, start: int, stop: int, count: int) -> int:
    """Append those of the job's words that are known and survive to `kept[:count]`, without a branch."""
    bits, words, keep, kept = state.streams[SUBSAMPLING_STREAM], state.job_words, state.keep, state.kept
    for at in range(start, stop):
        word = kept[count] = words[at]
        bits = advance(bits)
        count += (word >= 0) & (keep[max(word, 0)] >= high_half(bits))
    state.streams[SUBSAMPLING_STREAM] = bits
    return count


@inline
def count_strands(state: State, texts: int, positions: int) -> int:
    count = min(state.most_strands, positions // (_SHORTEST + 2 * state.window))
    if count > 1 and state.tags_apart:
        busiest = 1  # the most words that one tag has in the job, or a few more
        for slot in range(TAG_SLOTS):
            state.tag_words[slot] = 0
        for index in range(texts):
            text = state.texts[index]
            for k in range(len(text.tags)):
                slot = text.tags[k] & TAG_SLOTS - 1
                state.tag_words[slot] += text.end - text.begin
                busiest = max(busiest, state.tag_words[slot])
        count = min(count, positions // busiest)
    return max(count, 1)


@inline
def cut(state: State, first: int, last: int, count: int) -> None:
    """Put each of that many strands before its part of these positions."""
    state.strand_count, state.leader, state.rounds = count, 0, 0
    for number in range(count):
        strand = state.strands[number]
        strand.last = first + (last - first) * number // count
        strand.centre, strand.stop = strand.last - 1, first + (last - first) * (number + 1) // count
        strand.text, strand.step, strand.steps, strand.words = -1, 0, 0, 0


@inline
def move_on(state: State, strand: Strand) -> bool:
    """Go to the next position, if there is one, and draw its window."""
    centre = strand.centre + 1
    if centre >= strand.stop:
        return False
    if centre == strand.last:
        strand.text += 1
        while state.texts[strand.text].end <= centre:
            strand.text += 1
        strand.first, strand.last = centre, min(state.texts[strand.text].end, strand.stop)
    strand.centre, state.arrived, text = centre, centre, state.texts[strand.text]
    if state.window:
        radius = draw_radius(state.streams, centre, state.window) if state.shrink_windows else state.window
        strand.start = max(centre - radius, text.begin)
        strand.words = min(centre + radius + 1, text.end) - strand.start - 1
    return True


@inline
def neighbour(strand: Strand, k: int) -> int:
    """The position of word `k` of the window."""
    return strand.start + k + (strand.start + k >= strand.centre)


@inline
def word_at(state: State, position: int) -> Any:
    """In whichever text. Past the end of them all, the last word."""
    return state.kept[min(position, state.kept_count - 1)]
