"""All that compiled code knows: the model, the job, and one worker's own memory."""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np

from ...native.structs import Float32, Float32s, Int32s, Int64s, Row, Rows, Struct, Uint32s, span_of
from .hot_rows import Table

#: The most strands of a job, and so the steps that one draw of negatives serves.
STRANDS = 8
#: Private rows are reviewed after each stretch of this many predictions.
STRETCH = 64


class Text(Struct):
    begin: int  # in `State.kept`
    end: int
    tags: Int64s
    alpha: Float32


class Strand(Struct):
    """A place in a job: see `strands`."""

    text: int
    centre: int
    stop: int  # the position before which it ends
    first: int  # the positions of this text that it trains
    last: int
    start: int  # of the centre's window
    words: int  # in that window, beside the centre
    step: int  # the next of the centre's steps in `modes.pairs`
    steps: int


class Summed(Struct):
    """A word near the centre in fastText's CBOW: see `subwords`."""

    gain: Float32  # by which its sum moves for each unit of error
    start: int  # in `State.inputs`, the first of its rows that are in the sum
    shared: int  # the first of its n-grams that are not
    end: int


class State(Struct):
    # The model: `Settings` and `Tables`.
    words: Table
    docs: Table
    ngrams: Table
    nodes: Table
    outputs: Table
    keep: Uint32s
    runs: Int64s
    guide: Uint32s
    cumulative: Uint32s
    points: Int64s
    path_ends: Int64s
    paths: Uint32s
    subword_ends: Int64s
    subwords: Uint32s
    size: int
    width: int  # of the hidden vector, and of output rows
    window: int
    negative: int
    tag_count: int  # a text with another number of tags is skipped, unless this is -1
    null_word: int
    pools: bool
    concatenates: bool
    hs: bool
    shrink_windows: bool
    mean: bool
    one_error: bool  # whether both losses share one hidden vector and one error
    share_negatives: bool
    compute_loss: bool
    # See `sigmoid`.
    tree_misses: Row
    sampling_misses: Row
    losses: Float32s
    steps_a_unit: Float32
    middle_step: Float32
    steps: int
    # See `strands` and `draws`.
    most_strands: int
    most_overlap: float
    tags_apart: bool
    draws_evenly: bool
    rounds_a_draw: int
    # What the team shares.
    stop: Int64s
    taken: Int64s  # the first number of the even draws that no worker has taken, or 0 before they begin
    turnstile: Int64s  # empty if steps never take turns

    # The job: `Job`, and `Inference` unless the model `learns`.
    job_words: Int32s
    word_ends: Int64s
    tags: Int64s
    tag_ends: Int64s
    alphas: Annotated[Any, span_of(np.float64)]
    lead: int
    trail: int
    seed: int
    learns: bool
    epochs: int
    fall: float  # of alpha, over those epochs
    # Its `Tally`.
    effective_words: int
    predictions: int
    reused: int
    loss: float
    skipped_texts: int
    score_sizes: float
    scores: int

    # Where the worker is in it.
    streams: Annotated[Any, span_of(np.uint64)]
    kept: Int32s  # the words that survive subsampling
    kept_count: int
    texts: Annotated[Any, span_of(Text)]
    tag_words: Int32s  # how many words each tag has, by a hash of it
    strands: Annotated[Any, span_of(Strand)]
    strand_count: int
    sharers: int  # the strands that take turns in this stretch: all, or one
    leader: int  # the strand that goes first in this round
    stretches: int  # of the whole epoch
    takes_turns: bool  # in this stretch
    hidden_square: float  # the squared length of recent hidden vectors
    overlap: float
    # See `draws`.
    picks: Int32s
    picked: int
    fetched: int
    dealt: int
    draw: Rows
    draws: int  # so far
    stale: bool
    repeats: bool
    rounds: int  # of the job's strands, so far
    last_drawn: Int64s
    number: int  # what is left of its part of the team's even draws
    last_number: int
    # The step: see `steps`.
    alpha: Float32
    hidden: Row
    previous: Row  # the hidden vector before it
    error: Row
    so_far: Row  # `zeros`, until some of the error is in `error`
    result: Row
    base: Row
    factor: Float32
    zeros: Row
    spare: Row  # stands in for the rows that a group lacks
    pooled: Row  # room for this hidden vector and the last
    next_pooled: Row
    inputs: Rows
    locks: Float32s
    gains: Float32s
    labels: Int32s  # of a whole draw
    part: Rows
    part_labels: Int32s
    path: Rows
    room_for_path: Rows
    turns: Int32s
    arrived: int  # the position that a strand has just reached, until `look_ahead` has seen it; or else -1
    # See `subwords`.
    summed: Annotated[Any, span_of(Summed)]
    most_rows: int  # of a word
    sums: Float32s
    marks: Int32s
    last_seen: Int64s
    marked: int
