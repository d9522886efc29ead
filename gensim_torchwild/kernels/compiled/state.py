"""What compiled code knows: the model, and one worker's own memory."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...native.arrays import CACHE_LINE, Array, address, aligned
from ..interface import Job, Settings
from ..sampling import STREAMS
from ..tables import Tables
from .hot_rows import Policy, Table
from .negatives import Drawing, Draws, new_draws
from .sgd_step import LANES, Sigmoid

#: Places in `Scratch.counters`. The first three are for one job; `CLOCK` is the predictions of all earlier jobs.
EFFECTIVE, PREDICTIONS, SKIPPED, CLOCK, TEXT_START = range(5)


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
    hs: bool
    shrink_windows: bool
    mean: bool
    share_negatives: bool
    compute_loss: bool
    clips: bool
    pool_once: bool  # see `subwords.cbow`
    frozen: bool  # inference: only document vectors learn


class Scratch(NamedTuple):
    hidden: Array
    error: Array
    zeros: Array
    inputs: Array  # addresses of the rows that make up the hidden vector
    factors: Array  # and the factor by which each takes the error
    sums_of_words: Array  # fastText: two rows for each position of the window, in a ring
    gains_of_words: Array  # and how far each sum moves for a unit of error
    path: Array  # addresses of the target's Huffman nodes
    path_labels: Array
    draws: Draws
    kept: Array  # the current text after subsampling
    streams: Array
    counters: Array
    sums: Array
    stop: Array


def new_scratch(settings: Settings, tables: Tables, drawing: Drawing, stop: Array) -> Scratch:
    """The lists that depend on a job are left to `with_room_for`."""
    zeros = aligned(settings.hidden, np.float32)
    scratch = Scratch(
        hidden=aligned(settings.hidden, np.float32),
        error=aligned(settings.hidden, np.float32),
        zeros=zeros,
        inputs=np.zeros(0, np.int64),
        factors=np.zeros(0, np.float32),
        sums_of_words=np.zeros(0, np.float32),
        gains_of_words=np.zeros(0, np.float32),
        path=aligned(tables.paths.longest + 2 * LANES, np.int64),
        path_labels=aligned(tables.paths.longest + LANES, np.float32),
        draws=new_draws(drawing),
        kept=np.zeros(0, np.int32),
        streams=aligned(STREAMS, np.uint64),
        counters=aligned(TEXT_START + 1, np.int64),
        sums=aligned(2 * LANES, np.float64),
        stop=stop,
    )
    scratch.draws.rows[:] = scratch.path[:] = address(zeros)  # prefetching an unmapped address is slow
    return scratch


def with_room_for(job: Job, settings: Settings, tables: Tables, scratch: Scratch) -> Scratch:
    """The same memory, with any list that is too short for a job replaced."""
    if len(scratch.kept) <= len(job.words):
        scratch = scratch._replace(kept=aligned(2 * len(job.words) + 1, np.int32))
    traits = settings.traits
    context = 2 * settings.window if traits.concatenates else min(2 * settings.window, len(job.words))
    inputs = len(job.tags) + (context + 1) * (2 + tables.subwords.longest if traits.subwords else 1)
    if len(scratch.inputs) < inputs:
        scratch = scratch._replace(inputs=aligned(2 * inputs, np.int64), factors=aligned(2 * inputs, np.float32))
    if traits.subwords and len(scratch.gains_of_words) <= context:
        slots = 1 << context.bit_length()
        rows = aligned(2 * slots * padded(settings.size), np.float32)
        scratch = scratch._replace(sums_of_words=rows, gains_of_words=aligned(slots, np.float32))
    return scratch


def padded(size: int) -> int:
    return size + -size % (CACHE_LINE // 4)
