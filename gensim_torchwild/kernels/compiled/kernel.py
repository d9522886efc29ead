"""The compiled kernel: binds checked tables and private memory to the compiled loops."""

from __future__ import annotations

import functools
import time

import numpy as np

from ...system.arrays import CACHE_LINE, HUGE_PAGE, Array, address
from ..checks import check_job, check_tables
from ..interface import Inference, Job, Peers, Settings, Tally, empty_job
from ..negatives import searches
from ..tables import Tables, require
from . import hot_rows, runner, strands
from .descent import BLOCK, Shape
from .hot_rows import HotRows
from .loops import LOOPS, SLOPE
from .plan import MOST_AT_ONCE, WARM
from .sigmoid import FASTTEXT_SIGMOID, WORD2VEC_SIGMOID, Sigmoid, misses
from .state import Model, Scratch, new_scratch, with_room_for

_NO_VECTORS = np.zeros((0, 0), np.float32)
_NO_LEDGER = np.zeros(0, np.int64)
_UNUSED = HotRows(_NO_VECTORS, _NO_LEDGER, Peers())
#: On real text, the hidden vectors of FastText's skip-gram point much the same way, as words share n-grams. With the
#: usual allowance, two workers made its output rows 11% too long. Damping them more costs over a point instead.
_SUBWORD_BUNCH = 96
#: How long to wait for a worker that is in the middle of a merge, before trying again.
_MERGE_PAUSE = 0.001
#: With more rows, the sums of a block's scores would not fit in the registers.
_LARGEST_GROUP = 6
#: In entries of a ledger.
_LINE = CACHE_LINE // 8


class CompiledKernel:
    def __init__(self, settings: Settings, tables: Tables, peers: Peers) -> None:
        check_tables(settings, tables)
        require(len(peers.ledger) in (0, self.ledger_size(settings)), "a ledger of the wrong size")
        require(peers.ledger.dtype == np.int64 and 0 <= peers.member < peers.size, "a bad team")
        # Every array has been checked, or is made here, or is part of a job that will be checked.
        self._settings, self._tables, self._peers, self._loops = settings, tables, peers, LOOPS[settings.mode]
        self._writable = all(table.flags.writeable for table in tables.weights)
        self.hot = _hot_rows(settings, tables, peers)
        self._model = _bind(settings, tables, self.hot, _turnstile(settings, tables, peers))
        self._scratch = new_scratch(settings, tables, peers.stop, _taken(peers))

    @staticmethod
    def prepare(settings: Settings, inference: bool = False) -> None:
        _routine(settings, inference)
        loops = LOOPS[settings.mode]
        if not (entry := loops.infer if inference else loops.train).loaded:
            tables, peers = Tables(), Peers()
            check_job(empty_job(), 0, 0)
            bound = (
                _bind(settings, tables, _hot_rows(settings, tables, peers), 0),
                new_scratch(settings, tables, peers.stop, _taken(peers)),
            )
            entry.load(*bound, empty_job(), *((Inference(0.0, 0.0, 1), _NO_VECTORS) if inference else (1,)))

    @staticmethod
    def path(settings: Settings) -> str:
        count = strands.most_strands(settings)
        sampling = f"each draw of negatives serves up to {count} steps" if count > 1 else "fresh negatives in each step"
        tree = "steps share a path in the tree" if settings.traits.pairs else "one path in the tree for each step"
        return ", ".join([tree] * settings.hs + [sampling] * bool(settings.negative))

    @staticmethod
    def ledger_size(settings: Settings) -> int:
        return sum(_slots(settings).values()) + 4 * _LINE  # the turnstile and `_taken`, each after a gap

    @staticmethod
    def private_bytes(settings: Settings) -> int:
        return HUGE_PAGE * sum(map(bool, _slots(settings).values()))

    def end(self) -> None:
        stiffness = SLOPE * float(self._scratch.counters["hidden_square"][0] * self._scratch.strands["alpha"][0])
        while not all([hot.hand_in(stiffness) for hot in self.hot.values()]) and not self._peers.stop[0]:  # noqa: C419
            time.sleep(_MERGE_PAUSE)

    def train(self, job: Job) -> Tally:
        self.begin(job)
        self.advance(2**62)
        return self.tally()

    def tally(self) -> Tally:
        counters, head = self._scratch.counters[0], self._scratch.plan.head[0]
        return Tally(
            effective_words=int(counters["effective"]),
            predictions=int(counters["predictions"]),
            reused=int(counters["reused"]),
            skipped_texts=int(counters["skipped"]),
            loss=float(head["loss"]),
            score_sizes=float(head["score_sizes"]),
            scores=float(head["scores"]),
        )

    def begin(self, job: Job) -> None:
        """`train` in two parts, so that one thread can have several kernels take turns as if on as many cores."""
        require(self._writable, "the weights are read-only")
        model = self._model
        if searches(len(job.words), len(model.keep)):
            model = model._replace(guide=model.guide[:0], strands=1)
        self._arguments = model, self._ready_for(job, model, inference=False), job

    def advance(self, stretches: int) -> bool:
        """Gives whether the job is done."""
        return bool(self._loops.train.unchecked(*self._arguments, stretches))

    def infer(self, job: Job, schedule: Inference, out: Array) -> None:
        fits = out.shape == (len(job.word_ends), self._model.size) and out.dtype == np.float32 and out.flags.carray
        require(fits, "wrong array for the inferred vectors")
        model = self._model._replace(
            docs=self._model.docs._replace(address=out.ctypes.data, rows=len(out), size=out.shape[1]),
            doc_locks=np.ones(1, np.float32),
            words_learn=False,
        )
        scratch = self._ready_for(job, model, inference=True)
        self._loops.infer.unchecked(model, scratch, job, schedule, out)

    def _ready_for(self, job: Job, model: Model, inference: bool) -> Scratch:
        self.prepare(self._settings, inference)
        check_job(job, len(model.keep), model.docs.rows)
        scratch = self._scratch = with_room_for(job, self._settings, self._tables, self._scratch)
        counters, head = scratch.counters[0], scratch.plan.head[0]
        for name in ("effective", "skipped", "predictions", "reused", "strands"):
            counters[name] = 0
        head["loss"] = head["score_sizes"] = head["scores"] = 0
        head["routine"] = _routine(self._settings, inference)
        head["longest_block"] = _shape(self._settings, inference).block
        return scratch


def _sigmoid(settings: Settings) -> Sigmoid:
    return FASTTEXT_SIGMOID if settings.traits.subwords else WORD2VEC_SIGMOID


@functools.lru_cache(1)
def _shape(settings: Settings, inference: bool) -> Shape:
    groups = -(-settings.negative // _LARGEST_GROUP)
    return Shape(
        size=settings.size,
        hidden=settings.hidden,
        group=_LARGEST_GROUP if settings.hs or not groups else -(-settings.negative // groups),
        block=1 if inference or settings.traits.subwords else BLOCK,
        pools=settings.traits.pools or settings.traits.concatenates,
        concatenates=settings.traits.concatenates,
        subwords=settings.traits.subwords,
        takes_turns=_takes_turns(settings) and not inference,
        sigmoid=_sigmoid(settings),
        learns=not inference,
        compute_loss=settings.compute_loss and not inference,
    )


def _routine(settings: Settings, inference: bool) -> int:
    return runner.run.address(_shape(settings, inference))


def _slots(settings: Settings) -> dict[str, int]:
    """How many rows of each table may be private."""
    wanted = {
        "words": (settings.traits.reads_words, settings.size),
        "docs": (False, settings.size),  # a document's own vector is trained by one worker at a time
        "ngrams": (False, settings.size),  # the busy ones are scattered over the table
        "nodes": (settings.hs, settings.hidden),
        "outputs": (settings.negative, settings.hidden),
    }
    return {
        name: hot_rows.most_slots(width) * bool(settings.private_rows and used)
        for name, (used, width) in wanted.items()
    }


def _taken(peers: Peers) -> Array:
    """A lone worker starts its draws anew in each epoch, so that a resumed run has the same bits."""
    return peers.ledger[-_LINE:] if peers.size > 1 and len(peers.ledger) else np.zeros(_LINE, np.int64)


def _takes_turns(settings: Settings) -> bool:
    """Not where a window's steps form blocks. Those lose nothing by collisions, and turns would halve their speed."""
    return settings.hs and (settings.traits.subwords or not settings.traits.pairs)


def _turnstile(settings: Settings, tables: Tables, peers: Peers) -> int:
    shared = _takes_turns(settings) and len(tables.paths.values) and peers.size > 1 and len(peers.ledger)
    return address(peers.ledger[-3 * _LINE :]) if shared else 0


def _bunch(settings: Settings, name: str) -> int:
    """How many updates in a row push a row of that table one way. An input table has none."""
    if name == "outputs" and settings.traits.subwords and settings.traits.pairs:
        return max(settings.predictions_per_word, _SUBWORD_BUNCH)
    return settings.predictions_per_word if name in ("nodes", "outputs") else 0


def _hot_rows(settings: Settings, tables: Tables, peers: Peers) -> dict[str, HotRows]:
    found, ledger = {}, peers.ledger if peers.size > 1 else _NO_LEDGER
    for name, slots in _slots(settings).items():
        table, own, ledger = getattr(tables.weights, name), ledger[:slots], ledger[slots:]
        found[name] = HotRows(table, own, peers, _bunch(settings, name), name == "nodes") if len(table) else _UNUSED
    return found


def _bind(settings: Settings, tables: Tables, hot: dict[str, HotRows], turnstile: int) -> Model:
    traits = settings.traits
    return Model(
        **{name: rows.table for name, rows in hot.items()},
        word_locks=tables.locks.words,
        doc_locks=tables.locks.docs,
        ngram_locks=tables.locks.ngrams,
        keep=tables.keep,
        runs=tables.wheel.runs,
        guide=tables.wheel.guide,
        cumulative=tables.cumulative,
        path_ends=tables.paths.ends,
        paths=tables.paths.values,
        subword_ends=tables.subwords.ends,
        subwords=tables.subwords.values,
        tree_misses=address(misses(_sigmoid(settings), False)),
        sampling_misses=address(misses(_sigmoid(settings), traits.clips)),
        turnstile=turnstile,
        size=settings.size,
        window=settings.window * traits.reads_words,
        negative=settings.negative,
        tag_count=settings.tag_count if traits.concatenates else -1,
        null_word=settings.null_word,
        strands=strands.most_strands(settings),
        most_overlap=strands.most_overlap(settings),
        draws_evenly=strands.draws_evenly(settings),
        rounds_a_draw=strands.SHARED_ROUNDS if settings.shares_windows else 1,
        tags_apart=traits.reads_tags and not traits.pairs,
        hs=settings.hs,
        shrink_windows=settings.shrink_windows,
        mean=settings.mean,
        warm=2**16 if traits.concatenates else WARM,  # their inputs are shorter than the rows that are prefetched
        one_error=traits.reads_tags,
        share_negatives=settings.shares_windows and settings.negative <= MOST_AT_ONCE,
        words_learn=True,
    )


KERNEL = CompiledKernel
