"""What compiled code knows: the model, and one worker's own memory."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...native.arrays import CACHE_LINE, Array, address, aligned
from ..interface import Job, Settings
from ..sampling import STREAMS
from ..tables import Tables
from .block_step import STEP_FIELDS, STEPS
from .gains import LANES, Sigmoid
from .hot_rows import Policy, Table
from .negatives import Drawing, Draws, new_draws

#: Places in `Scratch.counters`. The first three are for one job; `CLOCK` is the predictions of all earlier jobs.
#: `KEPT` is the words in `Scratch.kept`.
EFFECTIVE, PREDICTIONS, SKIPPED, CLOCK, KEPT = range(5)

_TEXT_FIELDS = [(name, np.int64) for name in ("begin", "end", "first_tag", "tag_count")]
#: Where a text's words are in `Scratch.kept`, and its tags in the job's.
TEXT = np.dtype([*_TEXT_FIELDS, ("alpha", np.float64)])
#: A place in a job, and the step that is under way there: see `strands`.
STRAND = np.dtype(
    [
        *STEP_FIELDS,
        *_TEXT_FIELDS,
        *(
            (name, np.int64)
            for name in (
                "alone",  # whether it is the job's only strand
                *("text", "centre", "stop"),  # where it is, and the position before which it ends
                *("first", "last"),  # the positions of this text that it trains
                *("start", "words"),  # the centre's window: where it starts, and its words beside the centre
                *("step", "steps"),  # of the centre
                *("pooled", "error"),  # addresses of rows of its own
                *("inputs", "listed"),  # where its part of `Scratch.inputs` begins, and how many there take the error
                "slots",  # and its part of `Scratch.gains_of_words`
            )
        ),
    ],
    align=True,
)
Strand = Any
_TAG_SLOTS = 1024


class Model(NamedTuple):
    """`Settings` and `Tables`, in the form that compiled code takes."""

    words: Table
    docs: Table
    nodes: Table
    outputs: Table
    ngrams: Table
    sigmoid: Sigmoid
    policy: Policy
    drawing: Drawing
    word_locks: Array
    doc_locks: Array
    ngram_locks: Array
    keep: Array
    path_ends: Array
    paths: Array
    subword_ends: Array
    subwords: Array
    size: int
    padded_size: int  # to whole cache lines
    hidden: int
    window: int
    tag_count: int
    null_word: int
    strands: int  # the most that a job is cut into
    tags_apart: bool  # see `strands`
    hs: bool
    shrink_windows: bool
    mean: bool
    share_negatives: bool
    compute_loss: bool
    clips: bool
    pool_once: bool  # see `subwords.cbow`
    frozen: bool  # inference: only document vectors learn


class Scratch(NamedTuple):
    strands: Array
    rows: Array  # `pooled` and `error` of each strand, then the zeros
    zeros: Array
    inputs: Array  # addresses of the rows that make up a hidden vector
    factors: Array  # and the factor by which each takes the error
    sums_of_words: Array  # fastText: two rows for each position of a window, in a ring
    gains_of_words: Array  # and how far each sum moves for a unit of error
    path: Array  # addresses of the target's Huffman nodes
    path_labels: Array
    draws: Draws
    kept: Array  # the words that survive subsampling
    texts: Array
    tag_words: Array  # how many words each tag has, by a hash of it
    streams: Array
    counters: Array
    sums: Array
    stop: Array


def new_scratch(settings: Settings, tables: Tables, drawing: Drawing, stop: Array) -> Scratch:
    """The lists that depend on a job are left to `with_room_for`."""
    rows = aligned((2 * STEPS + 1) * padded(settings.hidden), np.float32).reshape(2 * STEPS + 1, -1)
    scratch = Scratch(
        strands=aligned(STEPS, STRAND),
        rows=rows,
        zeros=rows[-1],
        inputs=np.zeros(0, np.int64),
        factors=np.zeros(0, np.float32),
        sums_of_words=np.zeros(0, np.float32),
        gains_of_words=np.zeros(0, np.float32),
        path=aligned(tables.paths.longest + 1, np.int64),
        path_labels=aligned(tables.paths.longest + 2 * LANES, np.float32),
        draws=new_draws(drawing),
        kept=np.zeros(0, np.int32),
        texts=np.zeros(0, TEXT),
        tag_words=np.empty(_TAG_SLOTS, np.int32),
        streams=aligned(STREAMS, np.uint64),
        counters=aligned(KEPT + 1, np.int64),
        sums=aligned(2 * LANES, np.float64),
        stop=stop,
    )
    scratch.draws.rows[:] = address(rows)  # prefetching an unmapped address is slow
    return scratch


def with_room_for(job: Job, settings: Settings, tables: Tables, scratch: Scratch) -> Scratch:
    """The same memory, with any list that is too short for a job replaced."""
    if len(scratch.kept) <= len(job.words):
        scratch = scratch._replace(kept=aligned(2 * len(job.words) + 1, np.int32))
    if len(scratch.texts) < len(job.word_ends):
        scratch = scratch._replace(texts=np.empty(2 * len(job.word_ends), TEXT))
    traits = settings.traits
    context = 2 * settings.window if traits.concatenates else min(2 * settings.window, len(job.words))
    inputs = STEPS * (len(job.tags) + (context + 1) * (2 + tables.subwords.longest if traits.subwords else 1))
    if len(scratch.inputs) < inputs:
        scratch = scratch._replace(inputs=aligned(2 * inputs, np.int64), factors=aligned(2 * inputs, np.float32))
    if traits.subwords and len(scratch.gains_of_words) <= STEPS * context:
        slots = STEPS << context.bit_length()
        rows = aligned(2 * slots * padded(settings.size), np.float32)
        scratch = scratch._replace(sums_of_words=rows, gains_of_words=aligned(slots, np.float32))
    return scratch


def padded(size: int) -> int:
    return size + -size % (CACHE_LINE // 4)
