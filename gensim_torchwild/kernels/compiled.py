"""The numba kernel: binds checked arrays and private memory to the compiled modes."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from .checks import check_arrays, check_job
from .descent import AHEAD, LANES
from .interface import WEIGHTS, Array, Inference, Job, Settings, Tally, empty_job, never_stop
from .modes import ENTRIES
from .step import CURSOR, DRAWN_STEPS, NEXT_TICK, Model, Scratch
from .tables import HotRows, Table, aligned, tick_length

_NO_VECTORS = np.zeros((0, 0), np.float32)


class CompiledKernel:
    def __init__(self, settings: Settings, arrays: Mapping[str, Array], stop: Array) -> None:
        check_arrays(settings, arrays)
        self._arrays = dict(arrays)  # tables are bare addresses: this keeps their memory alive
        self._writable = all(arrays[name].flags.writeable for name in WEIGHTS)
        self._entry = ENTRIES[settings.mode]
        self._hot = _hot_rows(settings, arrays)
        self._model = _model(settings, arrays, self._hot)
        longest_path = int(np.diff(arrays["path_ends"]).max()) if settings.hs else 0
        self._scratch = _scratch(settings, longest_path, stop)

    @staticmethod
    def prepare(settings: Settings) -> None:
        arrays: dict[str, Array] = dict.fromkeys(WEIGHTS, _NO_VECTORS)
        arrays |= {name: np.zeros(1, np.float32) for name in ("word_locks", "doc_locks")}
        arrays |= {name: np.zeros(1, np.uint32) for name in ("keep", "alias")}
        arrays |= {name: np.zeros(1, np.int64) for name in ("path_ends", "paths")}
        hot = HotRows(_NO_VECTORS)
        job = empty_job()
        check_job(job, 0, 0)
        model, scratch = _model(settings, arrays, [hot] * 3), _scratch(settings, 0, never_stop())
        ENTRIES[settings.mode].load(model, scratch, job, Inference(0.0, 0.0, 1), _NO_VECTORS)
        if settings.peers > 1:
            hot.copy_in()
            hot.hand_in()

    def begin(self) -> None:
        for hot in self._hot:
            if hot.table.hot_rows:
                hot.copy_in()

    def end(self) -> None:
        for hot in self._hot:
            if hot.table.hot_rows:
                hot.hand_in()

    def train(self, job: Job) -> Tally:
        if not self._writable:
            raise ValueError("refusing to run a kernel: the weights are read-only")
        self._run(self._model, job, Inference(job.alpha, job.alpha, 1), _NO_VECTORS)
        effective, predictions, skipped = self._scratch.counters[:CURSOR].tolist()
        loss, poison = self._scratch.sums.reshape(2, LANES).sum(axis=1).tolist()
        return Tally(effective, predictions, loss, skipped, diverged=poison != 0)

    def infer(self, job: Job, schedule: Inference, out: Array) -> None:
        if out.shape != (len(job.word_ends), self._model.size):
            raise ValueError("refusing to run a kernel: wrong shape for the inferred vectors")
        model = self._model._replace(
            docs=Table(out.ctypes.data, *out.shape),
            doc_locks=np.ones(1, np.float32),
            compute_loss=False,
            frozen=True,
        )
        self._run(model, job, schedule, out)

    def _run(self, model: Model, job: Job, schedule: Inference, out: Array) -> None:
        check_job(job, len(model.keep), model.docs.rows)
        if len(self._scratch.kept) <= len(job.words):
            self._scratch = self._scratch._replace(kept=aligned(2 * len(job.words) + 1, np.int32))
        inputs = len(job.tags) + 2 * min(model.window, len(job.words) if model.hidden == model.size else model.window)
        if len(self._scratch.inputs) < inputs:
            grown = {"inputs": aligned(2 * inputs, np.int64), "factors": aligned(2 * inputs, np.float32)}
            self._scratch = self._scratch._replace(**grown)
        self._scratch.counters[:CURSOR] = self._scratch.sums[:] = 0
        self._entry(model, self._scratch, job, schedule, out)


def _hot_rows(settings: Settings, arrays: Mapping[str, Array]) -> list[HotRows]:
    """Private rows for words, nodes and outputs, in that order."""
    peers = settings.peers
    if peers < 2:
        return [HotRows(arrays[name]) for name in ("words", "nodes", "outputs")]
    share = arrays["word_share"]
    context = settings.window + 1 if settings.shrink_windows and settings.mode != "concat" else 2 * settings.window
    inputs = {"skipgram": share, "dbow_words": share, "dbow": None}.get(settings.mode, share * context)
    return [
        HotRows(arrays["words"], inputs, peers),
        HotRows(arrays["nodes"], arrays["node_share"] if settings.hs else None, peers, from_end=True),
        HotRows(arrays["outputs"], arrays["output_share"] if settings.negative else None, peers),
    ]


def _model(settings: Settings, arrays: Mapping[str, Array], hot: list[HotRows]) -> Model:
    return Model(
        words=hot[0].table,
        docs=HotRows(arrays["docs"]).table,
        nodes=hot[1].table,
        outputs=hot[2].table,
        word_locks=arrays["word_locks"],
        doc_locks=arrays["doc_locks"],
        keep=arrays["keep"],
        alias=arrays["alias"],
        path_ends=arrays["path_ends"],
        paths=arrays["paths"],
        due=np.stack([rows.due for rows in hot]),
        tick=tick_length(settings.peers),
        size=settings.size,
        hidden=settings.hidden,
        window=settings.window,
        negative=settings.negative,
        tag_count=settings.tag_count,
        null_word=settings.null_word,
        hs=settings.hs,
        shrink_windows=settings.shrink_windows,
        mean=settings.mean,
        share_negatives=settings.share_negatives,
        compute_loss=settings.compute_loss,
        frozen=False,
    )


def _scratch(settings: Settings, longest_path: int, stop: Array) -> Scratch:
    scratch = Scratch(
        hidden=aligned(settings.hidden, np.float32),
        error=aligned(settings.hidden, np.float32),
        zeros=aligned(settings.hidden, np.float32),
        inputs=aligned(1, np.int64),
        factors=aligned(1, np.float32),
        path=aligned(longest_path + LANES, np.int64),
        path_labels=aligned(longest_path + LANES, np.float32),
        drawn=aligned((DRAWN_STEPS + AHEAD) * (settings.negative + 1) + LANES, np.int64),
        drawn_labels=aligned(settings.negative + 1 + LANES, np.float32),
        kept=aligned(1, np.int32),
        streams=aligned(3, np.uint64),
        counters=aligned(NEXT_TICK + 1, np.int64),
        sums=aligned(2 * LANES, np.float64),
        stop=stop,
    )
    scratch.drawn[:] = scratch.path[:] = scratch.zeros.ctypes.data  # prefetching an unmapped address is slow
    scratch.drawn_labels[0] = scratch.counters[NEXT_TICK] = 1
    return scratch


KERNEL = CompiledKernel
