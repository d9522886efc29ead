"""The compiled kernel's Python side, which checks the tables and fills the records that the compiled loops read."""

from __future__ import annotations

import time
from typing import Any

import numpy as np

from ...native.jit import Entry
from ...native.primitives import GROUP
from ...native.structs import ADDRESS, Struct
from ...system.arrays import CACHE_LINE, HUGE_PAGE, NOTHING, Array, aligned
from ..interface import Inference, Job, Outline, Peers, Settings, Tally, check_job, check_tables
from ..negatives import AT_ONCE
from ..rows import stride_of
from ..sampling import STREAMS
from ..tables import Locks, Tables, require
from ..tuning import LONGEST_DRAW, STRANDS, PrivateRows, Tuning, tuning_of
from . import draws, hot_rows, loops, strands, subwords
from .model import Model
from .modes import Inputs
from .sigmoid import FASTTEXT_SIGMOID, LOSSES, NO_LABEL, WORD2VEC_SIGMOID, error_table
from .steps import Steps

_UNLOCKED = Locks().words
#: How many seconds to wait for a worker that is in the middle of a merge, before trying again.
_MERGE_PAUSE = 0.001
#: The counters in a cache line. The team's counters are those of the private rows, and then four such lines: a gap, the
#: turnstile, a gap, and `Draws.taken`.
_LINE = CACHE_LINE // 8
#: The records of a few lone kernels that have ended, by their layout. They refer to no model. Making one takes about as
#: long as all the rest of a `train()` on one short text.
_spare: dict[Any, loops.Worker] = {}
_MOST_SPARE = 4


class CompiledKernel:
    def __init__(self, settings: Settings, tables: Tables, peers: Peers) -> None:
        check_tables(settings, tables)
        require(not len(peers.counters) or len(peers.counters) == self.outline(settings).counters, "bad counters")
        require(peers.counters.dtype == np.int64 and 0 <= peers.member < peers.size, "a bad team")
        self._settings = settings
        self._tables = tables
        self._peers = peers
        self._run = entry(settings.traits.subwords)
        self._writable = all(table.flags.writeable for table in tables.weights)
        self._layout = None
        if peers.size == 1 and not len(peers.counters):
            self._layout = (
                settings,
                tuple(map(bool, map(len, tables.weights))),
                tables.paths.longest,
                tables.subwords.longest,
            )
        spare = _spare.pop(self._layout, None)
        self.worker = _as_new(spare) if spare else _worker(settings, tuning_of(settings, peers.size), tables, peers)
        self._arrays = _arrays(self.worker, tables, peers.stop)
        for struct, name, array in self._arrays:
            setattr(struct, name, array)

    @staticmethod
    def prepare(settings: Settings) -> None:
        entry(settings.traits.subwords).load(0, loops.TRAIN)

    @staticmethod
    def outline(settings: Settings) -> Outline:
        tuning = tuning_of(settings)
        losses = []
        if settings.hs:
            losses.append("one path in the tree for each step")
        if settings.negative and tuning.strands > 1:
            losses.append(f"each draw of negatives serves up to {tuning.strands} steps")
        elif settings.negative:
            losses.append("fresh negatives in each step")
        private = [rules.rows for rules in tuning.private.values() if rules.rows]
        return Outline(", ".join(losses), counters=sum(private) + 4 * _LINE, private_bytes=HUGE_PAGE * len(private))

    def end(self) -> None:
        while self._peers.size > 1 and self._run(self.worker.address, loops.FLUSH) and not self._peers.stop[0]:
            time.sleep(_MERGE_PAUSE)
        if self._layout and self.worker.model.learns:
            for struct, name, _ in self._arrays:
                struct.forget(name)
            if len(_spare) >= _MOST_SPARE:
                _spare.clear()
            _spare[self._layout] = self.worker
            del self.worker

    def train(self, job: Job) -> Tally:
        require(self._writable, "the weights are read-only")
        self._take(job, len(self._tables.weights.docs))
        worker = self.worker
        steps = worker.steps
        worker.reused = worker.job.effective_words = worker.job.skipped_texts = 0
        steps.predictions = steps.loss = steps.score_sizes = steps.scores = 0
        self._run(worker.address, loops.TRAIN)
        return Tally(
            effective_words=worker.job.effective_words,
            predictions=steps.predictions,
            reused=worker.reused,
            loss=steps.loss,
            skipped_texts=worker.job.skipped_texts,
            score_sizes=steps.score_sizes,
            scores=steps.scores,
        )

    def infer(self, job: Job, schedule: Inference, out: Array) -> None:
        """Fit the rows of `out`. The kernel cannot train afterwards."""
        fits = out.shape == (len(job.word_ends), self._settings.size) and out.flags.writeable
        require(fits, "wrong array for the inferred vectors")
        worker = self.worker
        if worker.model.learns:
            docs = hot_rows.table_of(out, _UNLOCKED, NOTHING, self._peers, PrivateRows())
            worker.model.update(learns=False, docs=docs)
            worker.steps.losses = LOSSES[:0]
            worker.strands.most = 1
            self._writable = False
        self._take(job, len(out))
        worker.model.docs.floats = out
        worker.job.update(epochs=schedule.epochs, fall=schedule.alpha - schedule.min_alpha)
        self._run(worker.address, loops.INFER)

    def _take(self, job: Job, docs: int) -> None:
        check_job(job, len(self._tables.keep), docs)
        _make_room(self.worker, job, self._settings)
        self.worker.job.update(
            words=job.words,
            word_ends=job.word_ends,
            tags=job.tags,
            tag_ends=job.tag_ends,
            alphas=job.alphas,
            lead=job.lead,
            trail=job.trail,
            seed=job.seed,
        )


def entry(subwords: bool) -> Entry:
    return loops.SUBWORDS if subwords else loops.WORDS


def _model(settings: Settings, tuning: Tuning, tables: Tables, peers: Peers) -> Model:
    traits = settings.traits
    model = Model(
        size=settings.size,
        window=settings.window if traits.reads_words else 0,
        negative=settings.negative,
        tag_count=settings.tag_count if traits.concatenates else -1,
        null_word=settings.null_word,
        pools=traits.pools or traits.concatenates,
        concatenates=traits.concatenates,
        hs=settings.hs,
        shrink_windows=settings.shrink_windows,
        mean=settings.mean,
        one_error=traits.reads_tags,
        share_negatives=tuning.shares_windows,
        learns=True,
    )
    counters = peers.counters if peers.size > 1 else NOTHING
    for name, rules in tuning.private.items():
        weights = getattr(tables.weights, name)
        if len(weights):
            locks = getattr(tables.locks, name, _UNLOCKED)
            setattr(model, name, hot_rows.table_of(weights, locks, counters[: rules.rows], peers, rules))
        counters = counters[rules.rows :]
    return model


def _draws(tuning: Tuning, peers: Peers, streams: Array, zeros: Array) -> draws.Draws:
    # A lone worker starts its quasi-random draws anew in each epoch, so that a resumed run has the same bits.
    in_team = peers.size > 1 and len(peers.counters)
    return draws.Draws(
        streams=streams,
        points=aligned(AT_ONCE, np.int64),
        evenly=tuning.quasi_random,
        taken=peers.counters[-_LINE:] if in_team else np.zeros(_LINE, np.int64),
        queue=aligned(draws.QUEUE, np.int32),
        rows=np.full(1 + LONGEST_DRAW + GROUP, zeros.ctypes.data, ADDRESS),
        last_drawn=np.full(draws.SLOTS, -1, np.int64),
        rounds=tuning.rounds_a_draw,
    )


def _steps(settings: Settings, tuning: Tuning, tables: Tables, peers: Peers, streams: Array, zeros: Array) -> Steps:
    """Return a worker's `Steps`. Each list has room for a group of rows past its end, which `take` reads."""
    sigmoid = FASTTEXT_SIGMOID if settings.traits.subwords else WORD2VEC_SIGMOID
    path = tables.paths.longest + GROUP
    labels = np.zeros(1 + min(settings.negative, LONGEST_DRAW) + GROUP, np.int32)
    labels[0] = 1
    labels[-GROUP:] = NO_LABEL
    takes_turns = tuning.takes_turns and len(tables.paths.values)
    return Steps(
        draws=_draws(tuning, peers, streams, zeros),
        width=settings.hidden,
        tree_errors=error_table(sigmoid, False),
        sampling_errors=error_table(sigmoid, settings.traits.clips),
        losses=LOSSES if settings.compute_loss else LOSSES[:0],
        entries_a_unit=sigmoid.entries_a_unit,
        middle_entry=(sigmoid.last + 1) // 2,
        entries=sigmoid.last + 1,
        zeros=zeros,
        partial=aligned(len(zeros), np.float32),
        gains=aligned(max(path, LONGEST_DRAW + GROUP), np.float32),
        labels=labels,
        path=aligned(path, ADDRESS),
        huffman_codes=aligned(path, np.int32),
        group=aligned(2 * GROUP, ADDRESS),
        group_labels=aligned(2 * GROUP, np.int32),
        turnstile=peers.counters[-3 * _LINE :] if takes_turns else NOTHING,
        hidden=zeros,
    )


def _worker(settings: Settings, tuning: Tuning, tables: Tables, peers: Peers) -> loops.Worker:
    """Return a worker's record, but for its `_arrays`, and the lists that `_make_room` puts into it."""
    streams = aligned(STREAMS, np.uint64)
    zeros, error, hidden, next_hidden = aligned(4 * stride_of(settings.hidden), np.float32).reshape(4, -1)
    worker = loops.Worker(
        model=_model(settings, tuning, tables, peers),
        job=strands.JobArrays(),
        strands=strands.Strands(
            streams=streams,
            each=strands.Strand.array(STRANDS),
            most=tuning.strands,
            shortest=tuning.shortest_strand,
            tag_words=np.empty(strands.TAG_SLOTS if tuning.strands_span_tags else 0, np.int32),
        ),
        steps=_steps(settings, tuning, tables, peers, streams, zeros),
        inputs=Inputs(size=settings.size, zeros=zeros, error=error, hidden=hidden, next_hidden=next_hidden),
        most_overlap=tuning.most_overlap,
    )
    if settings.traits.subwords:
        worker.sums = subwords.Sums(
            most_rows=1 + tables.subwords.longest,
            last_seen=np.empty(subwords.SLOTS, np.int64),
        )
    return worker


def _arrays(worker: loops.Worker, tables: Tables, stop: Array) -> list[tuple[Struct, str, Array]]:
    """Return the fields of a worker's record that point into a model, each with its array."""
    model = worker.model
    own_draws = worker.steps.draws
    found: list[tuple[Struct, str, Array]] = [
        (worker, "stop", stop),
        (model, "keep", tables.keep),
        (own_draws, "runs", tables.guide.runs),
        (own_draws, "guide", tables.guide.entries),
        (own_draws, "cumulative", tables.cumulative),
    ]
    for name, weights in zip(tables.weights._fields, tables.weights, strict=True):
        if len(weights):
            table = getattr(model, name)
            found += (table, "floats", weights), (table, "locks", getattr(tables.locks, name, _UNLOCKED))
    if model.hs:
        found += (model, "path_ends", tables.paths.ends), (model, "paths", tables.paths.values)
    if "sums" in vars(worker):
        found += (worker.sums, "ngram_ends", tables.subwords.ends), (worker.sums, "ngrams", tables.subwords.values)
    return found


def _as_new(worker: loops.Worker) -> loops.Worker:
    """Make a lone worker's record forget all that could change its next steps."""
    worker.update(intervals=0, hidden_square=0, overlap=0)
    worker.steps.hidden = worker.steps.zeros
    worker.steps.draws.update(number=0, last_number=0)
    worker.steps.draws.taken[:] = 0
    return worker


def _make_room(worker: loops.Worker, job: Job, settings: Settings) -> None:
    """Replace any list that is too short for a job."""
    traits = settings.traits
    if len(worker.strands.kept) <= len(job.words):
        worker.strands.kept = aligned(2 * len(job.words) + 1, np.int32)
    if len(worker.strands.texts) < len(job.word_ends):
        worker.strands.texts = strands.Text.array(2 * len(job.word_ends))
    window_words = 1 + (2 * settings.window if traits.concatenates else min(2 * settings.window, len(job.words)))
    rows = GROUP + len(job.tags) + window_words
    if traits.subwords:
        # CBOW keeps a ring of sums: for the words of a window, and for those ahead whose rows it has marked.
        sums = worker.sums
        slots = 1 << (2 * window_words).bit_length() if traits.pools else 1
        rows = GROUP + 2 * slots * sums.most_rows
        if len(sums.words) < slots:
            sums.words = subwords.Summed.array(slots)
            sums.marks = aligned(rows, np.int32)
            sums.floats = aligned(2 * slots * stride_of(settings.size), np.float32)
    if len(worker.inputs.rows) < rows:
        worker.inputs.rows = aligned(2 * rows, ADDRESS)
        worker.inputs.locks = aligned(2 * rows, np.float32)


KERNEL = CompiledKernel
