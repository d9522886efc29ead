"""The compiled kernel: binds checked tables and private memory to the compiled modes."""

from __future__ import annotations

import time

import numpy as np

from ...native.arrays import HUGE_PAGE, Array
from ..checks import check_job, check_tables
from ..interface import Inference, Job, Settings, Tally, Team, empty_job
from ..sampling import searches
from ..tables import Tables, require
from . import hot_rows, negatives, strands
from .gains import FASTTEXT_SIGMOID, LANES, WORD2VEC_SIGMOID
from .hot_rows import HotRows
from .modes import ENTRIES
from .state import CLOCK, PREDICTIONS, Model, Scratch, new_scratch, padded, with_room_for

_NO_VECTORS = np.zeros((0, 0), np.float32)
_NO_LEDGER = np.zeros(0, np.int64)
_UNUSED = HotRows(_NO_VECTORS, _NO_LEDGER)
_ONCE = Inference(0.0, 0.0, 1)
#: How long to wait for a worker that is in the middle of a merge, before trying again.
_MERGE_PAUSE = 0.001


class CompiledKernel:
    def __init__(self, settings: Settings, tables: Tables, team: Team) -> None:
        check_tables(settings, tables)
        require(len(team.ledger) in (0, self.ledger_size(settings)), "a ledger of the wrong size")
        require(team.ledger.dtype == np.int64 and 0 <= team.member < team.size, "a bad team")
        self.prepare(settings)
        # Every array has been checked, or is made here, or is part of a job that will be checked.
        self._settings, self._tables, self._team, self._entry = settings, tables, team, ENTRIES[settings.mode].unchecked
        self._writable = all(table.flags.writeable for table in tables.weights)
        self._hot = _hot_rows(settings, tables, team)
        self._model, self._scratch = _bind(settings, tables, team, self._hot)

    @staticmethod
    def prepare(settings: Settings) -> None:
        if not (entry := ENTRIES[settings.mode]).loaded:
            tables, team = Tables(), Team()
            check_job(empty_job(), 0, 0)
            entry.load(
                *_bind(settings, tables, team, _hot_rows(settings, tables, team)), empty_job(), _ONCE, _NO_VECTORS
            )

    @staticmethod
    def ledger_size(settings: Settings) -> int:
        return sum(_slots(settings).values())

    @staticmethod
    def private_bytes(settings: Settings) -> int:
        return HUGE_PAGE * sum(map(bool, _slots(settings).values()))

    def end(self) -> None:
        while not all([hot.hand_in() for hot in self._hot.values()]) and not self._team.stop[0]:  # noqa: C419
            time.sleep(_MERGE_PAUSE)

    def train(self, job: Job) -> Tally:
        require(self._writable, "the weights are read-only")
        model = self._model
        if model.policy != (policy := hot_rows.policy(self._team, job.alphas[0] if len(job.alphas) else 0)):
            model = self._model = model._replace(policy=policy)
        if searches(len(job.words), len(model.keep)):
            model = model._replace(drawing=model.drawing._replace(alias=model.drawing.alias[:0]), strands=1)
        self._run(model, job, _ONCE, _NO_VECTORS)
        effective, predictions, skipped = self._scratch.counters[:CLOCK].tolist()
        sums = self._scratch.sums.tolist()
        return Tally(effective, predictions, sum(sums[:LANES]), skipped, diverged=sum(sums[LANES:]) != 0)

    def infer(self, job: Job, schedule: Inference, out: Array) -> None:
        fits = out.shape == (len(job.word_ends), self._model.size) and out.dtype == np.float32 and out.flags.carray
        require(fits, "wrong array for the inferred vectors")
        model = self._model._replace(
            docs=self._model.docs._replace(address=out.ctypes.data, rows=len(out), size=out.shape[1]),
            doc_locks=np.ones(1, np.float32),
            strands=1,
            compute_loss=False,
            frozen=True,
        )
        self._run(model, job, schedule, out)

    def _run(self, model: Model, job: Job, schedule: Inference, out: Array) -> None:
        check_job(job, len(model.keep), model.docs.rows)
        scratch = self._scratch = with_room_for(job, self._settings, self._tables, self._scratch)
        scratch.counters[CLOCK] += scratch.counters[PREDICTIONS]
        scratch.counters[:CLOCK] = scratch.sums[:] = 0
        self._entry(model, scratch, job, schedule, out)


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


def _hot_rows(settings: Settings, tables: Tables, team: Team) -> dict[str, HotRows]:
    found, ledger = {}, team.ledger if team.size > 1 else _NO_LEDGER
    for name, slots in _slots(settings).items():
        table = getattr(tables.weights, name)  # the root of the Huffman tree is its last node
        found[name], ledger = HotRows(table, ledger[:slots], name == "nodes") if len(table) else _UNUSED, ledger[slots:]
    return found


def _bind(settings: Settings, tables: Tables, team: Team, hot: dict[str, HotRows]) -> tuple[Model, Scratch]:
    traits = settings.traits
    shared = (
        settings.share_negatives
        and traits.pairs
        and not traits.subwords
        and settings.negative <= negatives.MOST_IN_A_STEP
    )
    model = Model(
        **{name: rows.table for name, rows in hot.items()},
        sigmoid=FASTTEXT_SIGMOID if traits.subwords else WORD2VEC_SIGMOID,
        policy=hot_rows.policy(team, 0),
        drawing=negatives.drawing(settings, tables),
        word_locks=tables.locks.words,
        doc_locks=tables.locks.docs,
        ngram_locks=tables.locks.ngrams,
        keep=tables.keep,
        path_ends=tables.paths.ends,
        paths=tables.paths.values,
        subword_ends=tables.subwords.ends,
        subwords=tables.subwords.values,
        size=settings.size,
        padded_size=padded(settings.size),
        hidden=settings.hidden,
        window=settings.window * traits.reads_words,
        tag_count=settings.tag_count,
        null_word=settings.null_word,
        strands=strands.most_strands(settings, tables),
        tags_apart=traits.reads_tags and not traits.pairs,
        hs=settings.hs,
        shrink_windows=settings.shrink_windows,
        mean=settings.mean,
        share_negatives=shared,
        compute_loss=settings.compute_loss,
        clips=traits.clips,
        pool_once=settings.private_rows,
        frozen=False,
    )
    return model, new_scratch(settings, tables, model.drawing, team.stop)


KERNEL = CompiledKernel
