"""The compiled kernel: binds checked tables and private memory to the compiled loops."""

from __future__ import annotations

import time
from typing import Any

import numpy as np

from ...native.jit import Entry
from ...native.primitives import GROUP
from ...native.structs import ADDRESS
from ...system.arrays import CACHE_LINE, HUGE_PAGE, Array, aligned
from ..interface import Inference, Job, Peers, Settings, Tally, check_job, check_tables
from ..rows import LINE
from ..sampling import STREAMS
from ..tables import Locks, Tables, require
from . import draws, hot_rows, loops, strands, subwords
from .sigmoid import FASTTEXT_SIGMOID, LOSSES, NO_LABEL, WORD2VEC_SIGMOID, misses
from .state import STRANDS, State, Strand, Summed, Text
from .steps import PART

_NO_LEDGER, _UNLOCKED = np.zeros(0, np.int64), Locks().words
#: How long to wait for a worker that is in the middle of a merge, before trying again.
_MERGE_PAUSE = 0.001
#: In entries of a ledger.
_LINE = CACHE_LINE // 8


class CompiledKernel:
    def __init__(self, settings: Settings, tables: Tables, peers: Peers) -> None:
        check_tables(settings, tables)
        require(len(peers.ledger) in (0, self.ledger_size(settings)), "a ledger of the wrong size")
        require(peers.ledger.dtype == np.int64 and 0 <= peers.member < peers.size, "a bad team")
        self._settings, self._tables, self._peers, self._run = settings, tables, peers, entry(settings.traits.subwords)
        self._writable = all(table.flags.writeable for table in tables.weights)
        self.state = State(**_tables(settings, tables, peers))
        _bind(self.state, settings, tables, peers)
        _add_scratch(self.state, settings, tables)

    @staticmethod
    def prepare(settings: Settings, inference: bool = False) -> None:
        entry(settings.traits.subwords).load(0, loops.TRAIN)

    @staticmethod
    def path(settings: Settings) -> str:
        count = strands.most_strands(settings)
        sampling = f"each draw of negatives serves up to {count} steps" if count > 1 else "fresh negatives in each step"
        return ", ".join(["one path in the tree for each step"] * settings.hs + [sampling] * bool(settings.negative))

    @staticmethod
    def ledger_size(settings: Settings) -> int:
        return sum(_slots(settings).values()) + 4 * _LINE  # the turnstile and `_taken`, each after a gap

    @staticmethod
    def private_bytes(settings: Settings) -> int:
        return HUGE_PAGE * sum(map(bool, _slots(settings).values()))

    def end(self) -> None:
        while self._run(self.state.address, loops.HAND_IN) and not self._peers.stop[0]:
            time.sleep(_MERGE_PAUSE)

    def train(self, job: Job) -> Tally:
        require(self._writable, "the weights are read-only")
        self._take(job, len(self._tables.weights.docs))
        self.state.update(**dict.fromkeys(Tally._fields, 0))
        self._run(self.state.address, loops.TRAIN)
        return Tally(*(getattr(self.state, name) for name in Tally._fields))

    def infer(self, job: Job, schedule: Inference, out: Array) -> None:
        """The kernel cannot train afterwards."""
        fits = out.shape == (len(job.word_ends), self._settings.size) and out.flags.writeable
        require(fits, "wrong array for the inferred vectors")
        if self.state.learns:
            self._writable, self._inferred = False, hot_rows.table_of(out, _UNLOCKED, _NO_LEDGER, self._peers)
            self.state.update(learns=False, compute_loss=False, most_strands=1)
        self._take(job, len(out))
        self._inferred.floats = out
        self.state.update(docs=self._inferred, epochs=schedule.epochs, fall=schedule.alpha - schedule.min_alpha)
        self._run(self.state.address, loops.INFER)

    def _take(self, job: Job, docs: int) -> None:
        check_job(job, len(self._tables.keep), docs)
        _make_room(self.state, job, self._settings)
        self.state.update(
            job_words=job.words, word_ends=job.word_ends, tags=job.tags, tag_ends=job.tag_ends, alphas=job.alphas,
            lead=job.lead, trail=job.trail, seed=job.seed,
        )  # fmt: skip


def entry(subwords: Any) -> Entry:
    return loops.SUBWORDS if subwords else loops.WORDS


def _slots(settings: Settings) -> dict[str, int]:
    """How many rows of each table may be private."""
    # On real text the hidden vectors of FastText's skip-gram point much the same way, as words share n-grams. Private
    # output rows then end a tenth too long.
    alike = settings.traits.subwords and settings.traits.pairs
    wanted = {
        "words": (settings.traits.reads_words, settings.size),
        "docs": (False, settings.size),  # a document's own vector is trained by one worker at a time
        "ngrams": (False, settings.size),  # the busy ones are scattered over the table
        "nodes": (settings.hs, settings.hidden),
        "outputs": (settings.negative and not alike, settings.hidden),
    }
    allowed = settings.private_rows
    return {name: hot_rows.most_slots(width) * bool(allowed and used) for name, (used, width) in wanted.items()}


def _taken(peers: Peers) -> Array:
    """A lone worker starts its draws anew in each epoch, so that a resumed run has the same bits."""
    return peers.ledger[-_LINE:] if peers.size > 1 and len(peers.ledger) else np.zeros(_LINE, np.int64)


def _turnstile(settings: Settings, tables: Tables, peers: Peers) -> Array:
    """Not where the steps of a window share a path. Those lose nothing by collisions, and turns halve their speed."""
    wanted = settings.hs and (settings.traits.subwords or not settings.traits.pairs) and len(tables.paths.values)
    return peers.ledger[-3 * _LINE :] if wanted and peers.size > 1 else _NO_LEDGER


def _bunch(settings: Settings, name: str) -> int:
    """How many updates in a row push a row of that table one way. An input table has none."""
    return settings.predictions_per_word if name in ("nodes", "outputs") else 0


def _tables(settings: Settings, tables: Tables, peers: Peers) -> dict[str, hot_rows.Table]:
    found, ledger = {}, peers.ledger if peers.size > 1 else _NO_LEDGER
    stiff = settings.traits.pairs and not settings.traits.subwords
    for name, slots in _slots(settings).items():
        weights, locks = getattr(tables.weights, name), getattr(tables.locks, name, _UNLOCKED)
        if len(weights):
            bunch = _bunch(settings, name)
            found[name] = hot_rows.table_of(weights, locks, ledger[:slots], peers, bunch, name == "nodes", stiff)
        ledger = ledger[slots:]
    return found


def _bind(state: State, settings: Settings, tables: Tables, peers: Peers) -> None:
    traits = settings.traits
    sigmoid = FASTTEXT_SIGMOID if traits.subwords else WORD2VEC_SIGMOID
    state.keep, state.runs, state.guide = tables.keep, tables.guide.runs, tables.guide.entries
    state.cumulative, state.points = tables.cumulative, aligned(32, np.int64)
    state.path_ends, state.paths = tables.paths.ends, tables.paths.values
    state.subword_ends, state.subwords = tables.subwords.ends, tables.subwords.values
    for name in ("size", "negative", "null_word", "hs", "shrink_windows", "mean", "compute_loss"):
        setattr(state, name, getattr(settings, name))
    state.window = settings.window * traits.reads_words
    state.tag_count = settings.tag_count if traits.concatenates else -1
    state.pools, state.concatenates = traits.pools or traits.concatenates, traits.concatenates
    state.one_error, state.learns = traits.reads_tags, True
    state.tree_misses, state.sampling_misses = misses(sigmoid, False), misses(sigmoid, traits.clips)
    state.steps_a_unit, state.steps, state.losses = sigmoid.steps_a_unit, sigmoid.last + 1, LOSSES
    state.middle_step = state.steps // 2
    state.most_strands, state.most_overlap = strands.most_strands(settings), strands.most_overlap(settings)
    state.tags_apart, state.draws_evenly = traits.reads_tags and not traits.pairs, strands.draws_evenly(settings)
    state.share_negatives = settings.shares_windows and settings.negative <= draws.LONGEST
    state.rounds_a_draw = strands.SHARED_ROUNDS if settings.shares_windows else 1
    state.stop, state.taken, state.turnstile = peers.stop, _taken(peers), _turnstile(settings, tables, peers)


def _add_scratch(state: State, settings: Settings, tables: Tables) -> None:
    """The lists that depend on a job are left empty. `take` reads a group past the end of any list."""
    state.streams, state.strands = aligned(STREAMS, np.uint64), Strand.array(STRANDS)
    state.picks = aligned(draws.PICKS, np.int32)
    state.part, state.part_labels = (aligned(PART + GROUP, kind) for kind in (ADDRESS, np.int32))
    state.gains = aligned(max(tables.paths.longest, draws.LONGEST) + GROUP, np.float32)
    state.labels = np.array([1] + [0] * min(settings.negative, draws.LONGEST) + [NO_LABEL] * GROUP, np.int32)
    state.last_drawn, state.tag_words = np.full(draws.SLOTS, -1, np.int64), np.empty(strands.TAG_SLOTS, np.int32)
    vectors = aligned(5 * _padded(settings.hidden), np.float32).reshape(5, -1)[:, : settings.hidden]
    state.error, state.spare, state.pooled, state.next_pooled, state.zeros = vectors
    state.hidden, state.width = state.zeros, settings.hidden
    state.draw = np.full(1 + draws.LONGEST + GROUP, state.spare.ctypes.data, ADDRESS)
    state.room_for_path, state.turns = (aligned(tables.paths.longest + GROUP, kind) for kind in (ADDRESS, np.int32))
    state.most_rows = 1 + tables.subwords.longest * settings.traits.subwords
    state.last_seen = np.empty(subwords.SLOTS * settings.traits.subwords, np.int64)


def _make_room(state: State, job: Job, settings: Settings) -> None:
    """Replace any list that is too short for a job."""
    if len(state.kept) <= len(job.words):
        state.kept = aligned(2 * len(job.words) + 1, np.int32)
    if len(state.texts) < len(job.word_ends):
        state.texts = Text.array(2 * len(job.word_ends))
    traits = settings.traits
    span = 1 + (2 * settings.window if traits.concatenates else min(2 * settings.window, len(job.words)))
    slots = 1 << (2 * span).bit_length() if traits.subwords and traits.pools else 1  # for a window, and the marks ahead
    inputs = GROUP + (2 * slots * state.most_rows if traits.subwords else len(job.tags) + span)
    if len(state.inputs) < inputs:
        state.inputs, state.locks = aligned(2 * inputs, ADDRESS), aligned(2 * inputs, np.float32)
    if traits.subwords and len(state.summed) < slots:
        state.summed, state.marks = Summed.array(slots), aligned(inputs, np.int32)
        state.sums = aligned(2 * slots * _padded(settings.size), np.float32)


def _padded(size: int) -> int:
    return size + -size % LINE


KERNEL = CompiledKernel
