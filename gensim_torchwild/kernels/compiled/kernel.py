"""The compiled kernel: binds checked tables and private memory to the compiled loops."""

from __future__ import annotations

import time
from typing import Any

import numpy as np

from ...native.jit import Entry
from ...native.primitives import GROUP
from ...native.structs import ADDRESS
from ...system.arrays import CACHE_LINE, HUGE_PAGE, NOTHING, Array, aligned
from ..interface import Inference, Job, Outline, Peers, Settings, Tally, check_job, check_tables
from ..negatives import AT_ONCE
from ..rows import stride_of
from ..sampling import STREAMS
from ..tables import Locks, Tables, require
from . import draws, hot_rows, loops, strands, subwords
from .model import Model
from .modes import Inputs
from .sigmoid import FASTTEXT_SIGMOID, LOSSES, NO_LABEL, WORD2VEC_SIGMOID, misses
from .steps import Steps

_UNLOCKED = Locks().words
#: How long to wait for a worker that is in the middle of a merge, before trying again.
_MERGE_PAUSE = 0.001
#: In counters.
_LINE = CACHE_LINE // 8
#: Up to this context, private output rows cost PV-DBOW with words little. At twice that, a large team loses points.
_WIDEST_CONTEXT = 32


class CompiledKernel:
    def __init__(self, settings: Settings, tables: Tables, peers: Peers) -> None:
        check_tables(settings, tables)
        require(len(peers.counters) in (0, self.outline(settings).counters), "the wrong number of counters")
        require(peers.counters.dtype == np.int64 and 0 <= peers.member < peers.size, "a bad team")
        self._settings, self._tables, self._peers, self._run = settings, tables, peers, entry(settings.traits.subwords)
        self._writable = all(table.flags.writeable for table in tables.weights)
        self.worker = _worker(settings, tables, peers)

    @staticmethod
    def prepare(settings: Settings) -> None:
        entry(settings.traits.subwords).load(0, loops.TRAIN)

    @staticmethod
    def outline(settings: Settings) -> Outline:
        count, slots = strands.most_strands(settings), _slots(settings).values()
        sampling = f"each draw of negatives serves up to {count} steps" if count > 1 else "fresh negatives in each step"
        path = ", ".join(["one path in the tree for each step"] * settings.hs + [sampling] * bool(settings.negative))
        # The turnstile and `Draws.taken` are among the counters, each after a gap.
        return Outline(path, sum(slots) + 4 * _LINE, HUGE_PAGE * sum(map(bool, slots)))

    def end(self) -> None:
        while self._run(self.worker.address, loops.FLUSH) and not self._peers.stop[0]:
            time.sleep(_MERGE_PAUSE)

    def train(self, job: Job) -> Tally:
        require(self._writable, "the weights are read-only")
        self._take(job, len(self._tables.weights.docs))
        worker, own, steps = self.worker, self.worker.job, self.worker.steps
        worker.reused = own.effective_words = own.skipped_texts = 0
        steps.update(predictions=0, loss=0, score_sizes=0, scores=0)
        self._run(worker.address, loops.TRAIN)
        words, skipped = own.effective_words, own.skipped_texts
        return Tally(words, steps.predictions, worker.reused, steps.loss, skipped, steps.score_sizes, steps.scores)

    def infer(self, job: Job, schedule: Inference, out: Array) -> None:
        """The kernel cannot train afterwards."""
        worker, fits = self.worker, out.shape == (len(job.word_ends), self._settings.size) and out.flags.writeable
        require(fits, "wrong array for the inferred vectors")
        if worker.model.learns:
            worker.model.update(learns=False, docs=hot_rows.table_of(out, _UNLOCKED, NOTHING, self._peers))
            self._writable, worker.steps.losses, worker.strands.most = False, LOSSES[:0], 1
        self._take(job, len(out))
        worker.model.docs.floats = out
        worker.job.update(epochs=schedule.epochs, fall=schedule.alpha - schedule.min_alpha)
        self._run(worker.address, loops.INFER)

    def _take(self, job: Job, docs: int) -> None:
        check_job(job, len(self._tables.keep), docs)
        _make_room(self.worker, job, self._settings)
        self.worker.job.update(**dict(zip(Job._fields[: Job._fields.index("number")], job, strict=False)))


def entry(subwords: Any) -> Entry:
    return loops.SUBWORDS if subwords else loops.WORDS


def _slots(settings: Settings) -> dict[str, int]:
    """How many rows of each table may be private."""
    # The hidden vectors of FastText's skip-gram point much the same way, as words share n-grams. Private output rows
    # would end too long.
    alike = settings.traits.subwords and settings.traits.pairs
    wide = settings.traits.pairs and settings.traits.reads_tags and settings.context > _WIDEST_CONTEXT
    wanted = {
        "words": (settings.traits.reads_words, settings.size),
        "docs": (False, settings.size),  # a document's own vector is trained by one worker at a time
        "ngrams": (False, settings.size),  # the busy ones are scattered over the table
        "nodes": (settings.hs, settings.hidden),
        "outputs": (settings.negative and not (alike or wide), settings.hidden),
    }
    allowed = settings.private_rows
    return {name: hot_rows.most_slots(width) * bool(allowed and used) for name, (used, width) in wanted.items()}


def _model(settings: Settings, tables: Tables, peers: Peers) -> Model:
    traits, counters = settings.traits, peers.counters if peers.size > 1 else NOTHING
    model = Model(
        **{name: getattr(settings, name) for name in ("size", "negative", "null_word", "hs", "shrink_windows", "mean")},
        keep=tables.keep, path_ends=tables.paths.ends, paths=tables.paths.values,
        window=settings.window * traits.reads_words, tag_count=settings.tag_count if traits.concatenates else -1,
        pools=traits.pools or traits.concatenates, concatenates=traits.concatenates, one_error=traits.reads_tags,
        share_negatives=settings.shares_windows and settings.negative <= draws.LONGEST, learns=True,
    )  # fmt: skip
    for name, slots in _slots(settings).items():
        weights, locks = getattr(tables.weights, name), getattr(tables.locks, name, _UNLOCKED)
        if len(weights):
            steps = settings.predictions_per_word * (name in ("nodes", "outputs"))
            kinds = name == "nodes", traits.pairs and not traits.subwords
            setattr(model, name, hot_rows.table_of(weights, locks, counters[:slots], peers, steps, *kinds))
        counters = counters[slots:]
    return model


def _draws(settings: Settings, tables: Tables, peers: Peers, streams: Array, zeros: Array) -> draws.Draws:
    """A lone worker starts its quasi-random draws anew in each epoch, so that a resumed run has the same bits."""
    return draws.Draws(
        streams=streams, runs=tables.guide.runs, guide=tables.guide.entries, cumulative=tables.cumulative,
        points=aligned(AT_ONCE, np.int64), evenly=strands.draws_evenly(settings), queue=aligned(draws.QUEUE, np.int32),
        taken=peers.counters[-_LINE:] if peers.size > 1 and len(peers.counters) else np.zeros(_LINE, np.int64),
        rows=np.full(1 + draws.LONGEST + GROUP, zeros.ctypes.data, ADDRESS),
        last_drawn=np.full(draws.SLOTS, -1, np.int64), rounds=strands.SHARED_ROUNDS if settings.shares_windows else 1,
    )  # fmt: skip


def _worker(settings: Settings, tables: Tables, peers: Peers) -> loops.Worker:
    """The lists that depend on a job are left empty. `take` reads a group past the end of any list."""
    traits, streams, path = settings.traits, aligned(STREAMS, np.uint64), tables.paths.longest + GROUP
    sigmoid = FASTTEXT_SIGMOID if traits.subwords else WORD2VEC_SIGMOID
    zeros, partial, error, hidden, other = aligned(5 * stride_of(settings.hidden), np.float32).reshape(5, -1)
    # A step waits with its gains in hand. Those of a concatenation are too large to be applied late.
    in_turns = peers.size > 1 and settings.hs and not traits.concatenates and len(tables.paths.values)
    steps = Steps(
        draws=_draws(settings, tables, peers, streams, zeros), width=settings.hidden,
        tree_misses=misses(sigmoid, False), sampling_misses=misses(sigmoid, traits.clips),
        losses=LOSSES[: None if settings.compute_loss else 0], entries_a_unit=sigmoid.entries_a_unit,
        middle_entry=(sigmoid.last + 1) // 2, entries=sigmoid.last + 1, zeros=zeros, partial=partial, hidden=zeros,
        gains=aligned(max(path, draws.LONGEST + GROUP), np.float32),
        labels=np.array([1] + [0] * min(settings.negative, draws.LONGEST) + [NO_LABEL] * GROUP, np.int32),
        path=aligned(path, ADDRESS), turns=aligned(path, np.int32), group=aligned(2 * GROUP, ADDRESS),
        group_labels=aligned(2 * GROUP, np.int32), turnstile=peers.counters[-3 * _LINE :] if in_turns else NOTHING,
    )  # fmt: skip
    places = strands.Strands(
        streams=streams, each=strands.Strand.array(strands.STRANDS), most=strands.most_strands(settings),
        tag_words=np.empty(strands.TAG_SLOTS * (traits.reads_tags and not traits.pairs), np.int32),
    )  # fmt: skip
    sums = subwords.Sums(
        ngram_ends=tables.subwords.ends, ngrams=tables.subwords.values, most_rows=1 + tables.subwords.longest,
        last_seen=np.empty(subwords.SLOTS * traits.subwords, np.int64),
    )  # fmt: skip
    return loops.Worker(
        model=_model(settings, tables, peers), job=strands.JobArrays(), strands=places, steps=steps, sums=sums,
        inputs=Inputs(size=settings.size, zeros=zeros, error=error, hidden=hidden, next_hidden=other),
        stop=peers.stop, most_overlap=strands.most_overlap(settings),
    )  # fmt: skip


def _make_room(worker: loops.Worker, job: Job, settings: Settings) -> None:
    """Replace any list that is too short for a job."""
    traits, places, inputs, sums = settings.traits, worker.strands, worker.inputs, worker.sums
    if len(places.kept) <= len(job.words):
        places.kept = aligned(2 * len(job.words) + 1, np.int32)
    if len(places.texts) < len(job.word_ends):
        places.texts = strands.Text.array(2 * len(job.word_ends))
    span = 1 + (2 * settings.window if traits.concatenates else min(2 * settings.window, len(job.words)))
    slots = 1 << (2 * span).bit_length() if traits.subwords and traits.pools else 1  # for a window, and the marks ahead
    rows = GROUP + (2 * slots * sums.most_rows if traits.subwords else len(job.tags) + span)
    if len(inputs.rows) < rows:
        inputs.rows, inputs.locks = aligned(2 * rows, ADDRESS), aligned(2 * rows, np.float32)
    if traits.subwords and len(sums.words) < slots:
        sums.words, sums.marks = subwords.Summed.array(slots), aligned(rows, np.int32)
        sums.floats = aligned(2 * slots * stride_of(settings.size), np.float32)


KERNEL = CompiledKernel
