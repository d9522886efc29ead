"""What compiled code knows: the model, and one worker's own memory."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...system.arrays import CACHE_LINE, Array, aligned
from ..interface import Job, Settings
from ..sampling import STREAMS
from ..tables import Tables
from .descent import BLOCK, LANES
from .hot_rows import Table
from .plan import MOST_AT_ONCE, Plan, new_plan

#: The most strands of a job, and so the steps that one draw of negatives serves.
STRANDS = 8
#: A stretch ends after this many predictions, or with this many rows listed.
STRETCH, STRETCH_ROWS = 64, 2048
#: The negatives that are kept for strands to share, and the room for words that have been picked for them.
DRAWS, PICKS = 1024, 2 * MOST_AT_ONCE
#: How many rows before its use a row is prefetched. A word of fastText has some 16, which come from main memory.
_FETCH_LEAD, _SUBWORD_FETCH_LEAD = 24, 96
_TAG_SLOTS, _NGRAM_SLOTS = 1024, 4096


def _integers(*names: str) -> list[tuple[str, Any]]:
    return [(name, np.int64) for name in names]


#: Where a text's words are in `Scratch.kept`, and its tags in the job's.
TEXT = np.dtype([*_integers("begin", "end", "first_tag", "tag_count"), ("alpha", np.float32)], align=True)
#: A place in a job: see `strands`.
STRAND = np.dtype(
    [
        *((name, TEXT[name]) for name in TEXT.names or ()),
        *_integers("text", "centre", "stop"),  # where it is, and the position before which it ends
        *_integers("first", "last"),  # the positions of this text that it trains
        *_integers("start", "words"),  # the centre's window: where it starts, and its words beside the centre
        *_integers("pair", "pairs"),  # the next of its `Scratch.pairs`, and how many it has
        *_integers("draw"),  # the number of its next negative
    ],
    align=True,
)
Strand = Any
#: A step of skip-gram or PV-DBOW. Its input is a word, or `~tag`.
PAIR = np.dtype([("input", np.int64), ("target", np.int32), ("alpha", np.float32)])
#: A strand lists whole centres until it has this many pairs.
PAIRS_AT_ONCE = 32
COUNTERS = np.dtype(
    [
        *_integers("effective", "skipped", "predictions", "reused"),  # of this job, for its `Tally`
        *_integers("kept", "strands"),  # how many of each the job has
        *_integers("sharers"),  # the strands that take turns in this stretch: all, or one
        *_integers("leader"),  # the strand that goes first in this round
        *_integers("first_draw", "drawn"),  # the numbers of the first negative in `Scratch.draws`, and of the next
        *_integers("picked"),  # the number of the first negative that has no word yet
        *_integers("number", "last_number"),  # what is left of its part of the team's sequence of draws
        *_integers("rounds"),  # that the last draw has served, with `share_negatives`
        *_integers("marked", "turns"),  # see `subwords`
        *_integers("stretches"),  # of the whole epoch
        ("hidden_square", np.float64),  # the squared length of recent hidden vectors
        ("overlap", np.float64),  # see `strands`
    ]
)


class Model(NamedTuple):
    """`Settings` and `Tables`, in the form that compiled code takes."""

    words: Table
    docs: Table
    nodes: Table
    outputs: Table
    ngrams: Table
    word_locks: Array
    doc_locks: Array
    ngram_locks: Array
    keep: Array
    runs: Array
    guide: Array  # if empty, `cumulative` is searched instead
    cumulative: Array
    path_ends: Array
    paths: Array
    subword_ends: Array
    subwords: Array
    tree_misses: int  # addresses of `sigmoid.misses`
    sampling_misses: int
    turnstile: int  # its address, or 0 if steps never take turns
    size: int
    window: int
    negative: int
    tag_count: int  # a text with another number of tags is skipped, unless this is -1
    null_word: int
    strands: int  # the most that a job is cut into
    most_overlap: float
    draws_evenly: bool  # while strands share the draws
    rounds_a_draw: int
    tags_apart: bool  # see `strands`
    hs: bool
    shrink_windows: bool
    mean: bool
    warm: int  # an input row that one of this many steps took is not prefetched
    one_error: bool  # whether both losses share one hidden vector and one error
    share_negatives: bool
    words_learn: bool


class Scratch(NamedTuple):
    plan: Plan
    counters: Array  # one record
    strands: Array
    kept: Array  # the words that survive subsampling
    texts: Array
    pairs: Array  # a row for each strand
    tag_words: Array  # how many words each tag has, by a hash of it
    draws: Array
    picks: Array
    taken: Array  # the first number of that sequence that no worker has taken, or 0 before it begins
    streams: Array
    vectors: Array  # rows as wide as a hidden vector
    window_sums: Array  # the last four are for `subwords`
    window_gains: Array
    window_marks: Array
    last_seen: Array
    stop: Array


#: The rows of `Scratch.vectors`. Each step of a block has the first two. `PARTIAL` is an error that is not complete.
HIDDEN, ERROR, PARTIAL, ZEROS, ONES = 0, BLOCK, 2 * BLOCK, 2 * BLOCK + 1, 2 * BLOCK + 2


def new_scratch(settings: Settings, tables: Tables, stop: Array, taken: Array) -> Scratch:
    """The lists that depend on a job are left to `with_room_for`."""
    vectors = aligned((ONES + 1) * _padded(settings.hidden), np.float32).reshape(ONES + 1, -1)
    vectors[ONES] = 1
    subwords = settings.traits.subwords
    return Scratch(
        plan=new_plan(tables.paths.longest, _SUBWORD_FETCH_LEAD if subwords else _FETCH_LEAD, settings.size),
        counters=aligned(1, COUNTERS),
        strands=aligned(STRANDS, STRAND),
        kept=np.zeros(0, np.int32),
        texts=np.zeros(0, TEXT),
        pairs=np.zeros((STRANDS, 0), PAIR),
        tag_words=np.empty(_TAG_SLOTS, np.int32),
        draws=aligned(DRAWS + MOST_AT_ONCE + LANES, np.int64),
        picks=aligned(PICKS, np.int32),
        taken=taken,
        streams=aligned(STREAMS, np.uint64),
        vectors=vectors,
        window_sums=np.zeros((0, 0), np.float32),
        window_gains=np.zeros(0, np.float32),
        window_marks=np.zeros((0, 0), np.int64),
        last_seen=np.empty(_NGRAM_SLOTS * subwords, np.int64),
        stop=stop,
    )


def with_room_for(job: Job, settings: Settings, tables: Tables, scratch: Scratch) -> Scratch:
    """The same memory, with any list that is too short for a job replaced."""
    if len(scratch.kept) <= len(job.words):
        scratch = scratch._replace(kept=aligned(2 * len(job.words) + 1, np.int32))
    if len(scratch.texts) < len(job.word_ends):
        scratch = scratch._replace(texts=np.empty(2 * len(job.word_ends), TEXT))
    traits, path, word = settings.traits, tables.paths.longest + 1, tables.subwords.longest + 5
    span = 1 + (2 * settings.window if traits.concatenates else min(2 * settings.window, len(job.words)))
    if scratch.pairs.shape[1] < (pairs := PAIRS_AT_ONCE + span + len(job.tags)):
        scratch = scratch._replace(pairs=np.empty((STRANDS, 2 * pairs), PAIR))
    if traits.subwords and traits.pools and len(scratch.window_gains) < (words := 2 * span + STRETCH):
        slots = 1 << (words - 1).bit_length()  # so that none is used twice in a stretch
        scratch = scratch._replace(
            window_sums=aligned(2 * slots * _padded(settings.size), np.float32).reshape(2 * slots, -1),
            window_gains=np.empty(slots, np.float32),
            window_marks=np.empty((slots, word), np.int64),
        )
    # The most that one turn of each strand lists.
    if not traits.subwords:
        turn = STRANDS * (len(job.tags) + span + path)
    else:
        turn = span * word + path if traits.pools else STRANDS * (word + span * path)
    if len(scratch.plan.rows) < (rows := STRETCH_ROWS + turn + scratch.window_marks.size + LANES):
        plan = scratch.plan._replace(rows=aligned(2 * rows, np.int64), weights=aligned(2 * rows, np.float32))
        scratch = scratch._replace(plan=plan)
    return scratch


def _padded(size: int) -> int:
    return size + -size % (CACHE_LINE // 4)
