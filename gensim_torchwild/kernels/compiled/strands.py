"""Going through a job at several places at once.

A step waits mostly for its negatives, which are random rows. So a job is cut into *strands* of equal length, which
advance together, and the steps of a round share one draw of negatives. Each draw thus serves several contexts that
lie far apart, and every negative that a step sees has the vocabulary's distribution. One strand is gensim's order.

A document's vector sums the errors of all its steps, and grows too long if they repeat a negative. So where tags
are what predicts, no strand is shorter than the words of the job's busiest tag.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...native import simd
from ...native.jit import inline
from ..interface import Job, Settings
from ..sampling import subsample
from ..tables import Tables
from .block_step import STEPS
from .negatives import MOST_IN_A_STEP
from .state import EFFECTIVE, KEPT, SKIPPED, Model, Scratch, Strand

_U = np.uint64

#: The fewest positions in a strand, beyond a window's, so that strands meet different contexts.
_SHORTEST = 100
#: With fewer strands, a block is slower than its steps would be one by one.
_FEWEST = 3
#: A table this small stays in the cache anyway.
_CACHED_BYTES = 1 << 20
#: A vocabulary has this many words for each of `negative`, or one draw would be a large part of it.
_WORDS_A_NEGATIVE = 300


def most_strands(settings: Settings, tables: Tables) -> int:
    large = tables.weights.outputs.nbytes > _CACHED_BYTES and len(tables.keep) >= _WORDS_A_NEGATIVE * settings.negative
    return STEPS if settings.reuse_negatives and large and 0 < settings.negative <= MOST_IN_A_STEP else 1


@inline
def keep_words(
    model: Model, scratch: Scratch, job: Job, texts: range, fixed_tags: bool, fall: float
) -> tuple[int, int]:
    """Subsample texts into `scratch.kept`. Gives the positions that train; any others are the context of a piece."""
    count = first = context = 0
    for index in texts:
        start, stop = job.word_ends[index - 1] if index else 0, job.word_ends[index]
        text = scratch.texts[index - texts.start]
        text.begin, text.first_tag = count, job.tag_ends[index - 1] if index else 0
        text.tag_count, text.alpha = job.tag_ends[index] - text.first_tag, job.alphas[index] - fall
        if fixed_tags and text.tag_count != model.tag_count:
            scratch.counters[SKIPPED] += job.lead == 0
        else:
            streams, keep, kept = scratch.streams, model.keep, scratch.kept
            first = subsample(streams, keep, job.words, start, start + job.lead, kept, 0)
            last = subsample(streams, keep, job.words, start + job.lead, stop - job.trail, kept, count + first)
            count = subsample(streams, keep, job.words, stop - job.trail, stop, kept, last)
            context = count - last
            scratch.counters[EFFECTIVE] += last - first - text.begin + (text.tag_count if job.lead == 0 else 0)
        text.end = count
    scratch.counters[KEPT] = count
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
def rest(scratch: Scratch, strand: Strand) -> None:
    """Make a strand's steps idle."""
    strand.target, strand.factor = -1, 0
    strand.hidden = strand.target_row = strand.result = strand.next_target = strand.pooled


@inline
def cut(model: Model, scratch: Scratch, job: Job, first: int, last: int) -> int:
    """Put each strand before its part of these positions, and give how many have one."""
    count = min(model.strands, (last - first) // (_SHORTEST + 2 * model.window))
    if count > 1 and model.tags_apart:
        count = min(count, (last - first) // max(_busiest_tag(scratch, job), 1))
    count = count if count >= _FEWEST else 1
    for number in range(STEPS if count > 1 else 1):
        strand = scratch.strands[number]
        strand.pooled = simd.address_of(scratch.rows[2 * number])
        strand.error = simd.address_of(scratch.rows[2 * number + 1])
        strand.inputs = len(scratch.inputs) // STEPS * number
        strand.slots = len(scratch.gains_of_words) // STEPS * number
        strand.last = first + (last - first) * number // count
        strand.centre, strand.stop = strand.last - 1, first + (last - first) * (number + 1) // count
        strand.text, strand.step, strand.steps, strand.alone = -1, 0, 0, count == 1
        rest(scratch, strand)
    return count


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
