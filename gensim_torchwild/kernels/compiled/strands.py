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

import numpy as np

from ...native.jit import inline
from ..interface import Job, Settings
from ..sampling import WINDOW_STREAM, next_bits, subsample
from .state import STRANDS, Model, Scratch, Strand

_U = np.uint64

#: The fewest positions in a strand, beyond a window's, so that strands meet different contexts.
_SHORTEST = 100
#: The most that the steps of a round meet in all. With 512, `benchmarks.sweep` loses five points at a large alpha.
_NEGATIVES_A_ROUND = 64
#: A turn of fastText's skip-gram is a whole window. With one of 30, turns cost one to three points.
_WIDEST_TURN = 10
#: Text at the defaults has about 0.1. From 0.3, reuse can cost any number of points, and blow the weights up.
MOST_OVERLAP = 0.25
#: With `share_negatives`, the rounds of several strands that one draw serves. On a lone strand it serves a window.
SHARED_ROUNDS = 3


def draws_evenly(settings: Settings) -> bool:
    """Where hidden vectors are so alike that reuse needs it: see `negatives`."""
    traits = settings.traits
    return traits.subwords or (traits.pools and (traits.reads_tags or not settings.mean))


def most_overlap(settings: Settings) -> float:
    """A document's vector is a small part of a pooled one, and loses a point at the full limit."""
    return MOST_OVERLAP / 2 if settings.traits.pools and settings.traits.reads_tags else MOST_OVERLAP


def most_strands(settings: Settings) -> int:
    traits = settings.traits
    in_order = traits.subwords and (traits.pools or settings.window > _WIDEST_TURN)  # CBOW's sums follow one window
    few = settings.negative < 2  # a lone negative takes the whole push, and reusing it costs a point
    if settings.hs or in_order or traits.concatenates or few or not settings.reuse_negatives:
        return 1
    return max(min(STRANDS, _NEGATIVES_A_ROUND // settings.negative), 1)


@inline
def keep_words(model: Model, scratch: Scratch, job: Job, texts: range, fall: float) -> tuple[int, int]:
    """Subsample texts into `scratch.kept`. Gives the positions that train; any others are the context of a piece."""
    counters, count, first, context = scratch.counters[0], 0, 0, 0
    for index in texts:
        start, stop = job.word_ends[index - 1] if index else 0, job.word_ends[index]
        text = scratch.texts[index - texts.start]
        text.begin, text.first_tag = count, job.tag_ends[index - 1] if index else 0
        text.tag_count, text.alpha = job.tag_ends[index] - text.first_tag, job.alphas[index] - fall
        if 0 <= model.tag_count != text.tag_count:
            counters.skipped += job.lead == 0
        else:
            streams, keep, kept = scratch.streams, model.keep, scratch.kept
            first = subsample(streams, keep, job.words, start, start + job.lead, kept, 0)
            last = subsample(streams, keep, job.words, start + job.lead, stop - job.trail, kept, count + first)
            count = subsample(streams, keep, job.words, stop - job.trail, stop, kept, last)
            context = count - last
            counters.effective += last - first - text.begin + (text.tag_count if job.lead == 0 else 0)
        text.end = count
    counters.kept, counters.marked = count, 0
    next_bits(scratch.streams, WINDOW_STREAM)
    return first, count - context


@inline
def _busiest_tag(scratch: Scratch, job: Job) -> int:
    """The most words that one tag has in the job, or a few more."""
    most = 0
    for slot in range(len(scratch.tag_words)):
        scratch.tag_words[slot] = 0
    for index in range(len(job.word_ends)):
        text = scratch.texts[index]
        for k in range(text.first_tag, text.first_tag + text.tag_count):
            slot = job.tags[k] & (len(scratch.tag_words) - 1)
            scratch.tag_words[slot] += text.end - text.begin
            most = max(most, scratch.tag_words[slot])
    return most


@inline
def count_strands(model: Model, scratch: Scratch, job: Job, positions: int) -> int:
    count = min(model.strands, positions // (_SHORTEST + 2 * model.window))
    if count > 1 and model.tags_apart:
        count = min(count, positions // max(_busiest_tag(scratch, job), 1))
    return max(count, 1)


@inline
def cut(scratch: Scratch, first: int, last: int, count: int) -> None:
    """Put each of that many strands before its part of these positions."""
    scratch.counters[0].strands, scratch.counters[0].leader = count, 0
    for number in range(count):
        strand = scratch.strands[number]
        strand.last = first + (last - first) * number // count
        strand.centre, strand.stop = strand.last - 1, first + (last - first) * (number + 1) // count
        strand.text, strand.pair, strand.pairs, strand.words = -1, 0, 0, 0


@inline
def strand_at(scratch: Scratch, place: int) -> Any:
    """The number of the strand that has this place in the round."""
    counters = scratch.counters[0]
    number = counters.leader + place
    return _U(number - counters.strands if number >= counters.strands else number)


@inline
def move_on(scratch: Scratch, strand: Strand) -> bool:
    """Go to the next position, if there is one."""
    if strand.centre + 1 >= strand.stop:
        return False
    strand.centre += 1
    if strand.centre == strand.last:
        strand.text += 1
        while scratch.texts[_U(strand.text)].end <= strand.centre:
            strand.text += 1
        text: Any = scratch.texts[_U(strand.text)]
        strand.begin, strand.end, strand.first_tag = text.begin, text.end, text.first_tag
        strand.tag_count, strand.alpha = text.tag_count, text.alpha
        strand.first, strand.last = strand.centre, min(text.end, strand.stop)
    return True
