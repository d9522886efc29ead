"""Going through a job at several places at once, so that steps can share their negatives.

A step waits mostly for its negatives, which are random rows. So a job is cut into *strands* of equal length, which
take turns, and each draw of negatives serves one step of every strand while its rows are in the cache. This is the
sharing of Ji et al. (2016), but among steps whose contexts lie far apart. Every negative that a step sees still has the
vocabulary's distribution. A job of one strand is trained in gensim's order, with fresh draws.

The first step of a round meets its negatives before the others have pushed them away, and so gets a larger error.
So the strands take turns at going first. Otherwise a document's vector would show which strand it was in.

Reuse also pushes a negative several times in whichever direction hidden vectors have in common. A worker measures
that as their *overlap*, `alpha * |hidden . other|`, which is how far one strand's step can move the next one's score.
While it is large, the strands run one after another on fresh draws. `kernels/tuning.py` has the limits.
"""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np

from ...native.jit import inline, subroutine
from ...native.primitives import part, prefetch
from ...native.structs import Float32, Int32s, Int64s, Struct, Uint64s, span_of
from ..rows import LINE, prefetch_row
from ..sampling import SUBSAMPLING_STREAM, WINDOW_STREAM, advance, draw_radius, high_half, next_bits
from .hot_rows import peek_row
from .model import Model

#: The length of `Strands.tag_words`.
TAG_SLOTS = 1024
#: How many positions ahead of the centre rows are prefetched.
AHEAD = 2
#: The last nodes of a path are prefetched. Those before them are busy enough to be in the cache.
_COLD_NODES = 6


class JobArrays(Struct):
    """A `Job`; in inference, its epochs and how far alpha falls over them; and two counts for the `Tally`."""

    words: Int32s
    word_ends: Int64s
    tags: Int64s
    tag_ends: Int64s
    alphas: Annotated[Any, span_of(np.float64)]
    lead: int
    trail: int
    seed: int
    epochs: int
    fall: float
    effective_words: int
    skipped_texts: int


class Text(Struct):
    begin: int  # in `Strands.kept`
    end: int
    tags: Int64s
    alpha: Float32


class Strand(Struct):
    text: int
    centre: int
    stop: int  # the position before which it ends
    first: int  # the positions of this text that it trains
    last: int
    start: int  # of the centre's window
    words: int  # in that window, beside the centre
    step: int  # the next of the centre's steps in `modes.pairs`
    steps: int


class Strands(Struct):
    streams: Uint64s
    kept: Int32s  # the words that survive subsampling
    kept_count: int
    texts: Annotated[Any, span_of(Text)]
    each: Annotated[Any, span_of(Strand)]
    count: int
    most: int
    shortest: int
    leader: int  # the strand that goes first in this round
    rounds: int  # so far
    tag_words: Int32s  # how many words each tag has, by a hash of it; empty unless tags are what predicts


@inline
def keep_words(
    model: Model, job: JobArrays, strands: Strands, first_text: int, texts: int, fall: float
) -> tuple[int, int]:
    """Subsample texts into `strands.kept`. Return the range of positions that train; any others are only context."""
    count = first = context = 0
    for index in range(first_text, first_text + texts):
        start = job.word_ends[index - 1] if index else 0
        stop = job.word_ends[index]
        text = strands.texts[index - first_text]
        first_tag = job.tag_ends[index - 1] if index else 0
        text.begin = count
        text.alpha = job.alphas[index] - fall
        text.tags = part(job.tags, first_tag, job.tag_ends[index] - first_tag)
        if model.tag_count >= 0 and len(text.tags) != model.tag_count:
            job.skipped_texts += job.lead == 0
        else:
            first = _keep(model, job, strands, start, start + job.lead, 0)
            last = _keep(model, job, strands, start + job.lead, stop - job.trail, count + first)
            count = _keep(model, job, strands, stop - job.trail, stop, last)
            context = count - last
            job.effective_words += last - first - text.begin + (len(text.tags) if job.lead == 0 else 0)
        text.end = count
    strands.kept_count = count
    next_bits(strands.streams, WINDOW_STREAM)
    return first, count - context


@subroutine
def _keep(model: Model, job: JobArrays, strands: Strands, start: int, stop: int, count: int) -> int:
    """Append those of the job's words that are known and survive to `kept[:count]`, without a branch."""
    bits = strands.streams[SUBSAMPLING_STREAM]
    words = job.words
    keep = model.keep
    kept = strands.kept
    for at in range(start, stop):
        word = kept[count] = words[at]
        bits = advance(bits)
        count += (word >= 0) & (keep[max(word, 0)] >= high_half(bits))
    strands.streams[SUBSAMPLING_STREAM] = bits
    return count


@inline
def count_strands(strands: Strands, texts: int, positions: int) -> int:
    """Return how many strands that many positions of that many texts are cut into."""
    count = min(strands.most, positions // strands.shortest)
    if count > 1 and len(strands.tag_words):
        busiest = 1  # the most words that one tag has in the job, or a few more
        for slot in range(TAG_SLOTS):
            strands.tag_words[slot] = 0
        for index in range(texts):
            text = strands.texts[index]
            for k in range(len(text.tags)):
                slot = text.tags[k] & (TAG_SLOTS - 1)
                strands.tag_words[slot] += text.end - text.begin
                busiest = max(busiest, strands.tag_words[slot])
        count = min(count, positions // busiest)
    return max(count, 1)


@inline
def cut(strands: Strands, first: int, last: int, count: int) -> None:
    """Put each of that many strands before its part of these positions."""
    strands.count = count
    strands.leader = 0
    strands.rounds = 0
    for number in range(count):
        strand = strands.each[number]
        strand.last = first + (last - first) * number // count
        strand.centre = strand.last - 1
        strand.stop = first + (last - first) * (number + 1) // count
        strand.text = -1
        strand.step = 0
        strand.steps = 0
        strand.words = 0


@inline
def move_on(model: Model, strands: Strands, strand: Strand) -> bool:
    """Go to the next position, if there is one, and draw its window."""
    centre = strand.centre + 1
    if centre >= strand.stop:
        return False
    if centre == strand.last:
        strand.text += 1
        while strands.texts[strand.text].end <= centre:
            strand.text += 1
        strand.first = centre
        strand.last = min(strands.texts[strand.text].end, strand.stop)
    strand.centre = centre
    text = strands.texts[strand.text]
    if model.window:
        radius = draw_radius(strands.streams, centre, model.window) if model.shrink_windows else model.window
        strand.start = max(centre - radius, text.begin)
        strand.words = min(centre + radius + 1, text.end) - strand.start - 1
    return True


@inline
def neighbour(strand: Strand, k: int) -> int:
    """Return the position of word `k` of the window, which skips the centre."""
    return strand.start + k + (strand.start + k >= strand.centre)


@inline
def word_at(strands: Strands, position: int) -> Any:
    """Return the word at a position, in whichever text. Past the end of them all, return the last word."""
    return strands.kept[min(position, strands.kept_count - 1)]


@inline
def _prefetch_path(model: Model, strands: Strands, position: int) -> None:
    """Prefetch the end of the path to the word at a position, and what it takes to find those of later words."""
    prefetch(model.path_ends, word_at(strands, position + 2 * AHEAD), False)
    later = model.path_ends[word_at(strands, position + AHEAD)]
    prefetch(model.paths, later, False)
    prefetch(model.paths, later + LINE, False)
    end = model.path_ends[word_at(strands, position) + 1]
    if end == 0:  # a vocabulary of one word has no paths
        return
    for k in range(_COLD_NODES):
        prefetch_row(peek_row(model.nodes, model.paths[max(end - 1 - k, 0)] >> 1), model.nodes.size, model.learns)


@inline
def look_ahead(model: Model, strands: Strands, centre: int) -> None:
    """Prefetch the rows that the strand at this centre will soon need. It changes no result."""
    position = centre + AHEAD
    if model.window:
        prefetch_row(peek_row(model.words, word_at(strands, position + model.window)), model.size, model.learns)
    if model.hs:
        _prefetch_path(model, strands, position)
    if model.negative:
        prefetch_row(peek_row(model.outputs, word_at(strands, position)), model.outputs.size, model.learns)
