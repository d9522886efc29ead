"""The epoch loop, with gensim's logs and callbacks in gensim's order."""

from __future__ import annotations

import dataclasses
import logging
import math
import os
import threading
from collections.abc import Iterable
from time import perf_counter
from typing import Any

from ..._options import Torchwild
from ..._version import __version__
from ...bridge.protocols import Model
from ...bridge.state import POSITION_KEY, Position, RunView, state_of
from ...corpus.job import Texts
from ...corpus.streamed import Streamed
from ...engine.epoch import Schedule
from ...engine.trainer import Cluster, Outcome, Trainer
from ...engine.worker_group import Parallelism
from ...files import mapfile
from ...inputs.recognise import ONE_SHOT
from ...inputs.values import plain
from . import planning, report
from .spec import describe, outline_of, training_alphas

logger = logging.getLogger("gensim_torchwild")
_gensim_logger = logging.getLogger("gensim.models.word2vec")

#: The outermost run on each set of word vectors, by process id and `id(model.wv)`. Shallow copies share those.
_running: dict[tuple[int, int], Run] = {}


def check_idle(model: Model, run: Run | None = None) -> None:
    """A callback may train the model that it is given, since the workers are at rest. Nothing else may."""
    key = os.getpid(), id(model.wv)
    other = _running.setdefault(key, run) if run else _running.get(key)
    if other and other is not run and (other.thread != threading.get_ident() or other.in_epoch):
        raise RuntimeError(
            "this model is being trained already; wait for that train() to return, or train a copy.deepcopy of it"
        )


class Run:
    """The epochs that a `Position` says are left."""

    def __init__(self, model: Model, options: Torchwild, position: Position, corpus: Texts, from_file: bool) -> None:
        self._model, self._options, self._corpus, self._from_file = model, options, corpus, from_file
        self._view = RunView(position)
        self._words = planning.epoch_words(model, corpus, position["total_examples"], position["total_words"])
        self._key, self.thread = (os.getpid(), id(model.wv)), threading.get_ident()
        self._outer = state_of(model).run
        self._cluster = Cluster()
        self._trainer: Trainer | None = None
        self._progress: report.Progress | None = None
        self._open = self._finished = self._warned_of_tags = False
        self._predictions = self._reused = 0.0

    @property
    def in_epoch(self) -> bool:
        return bool(self._trainer and self._trainer.in_epoch)

    def finish(self, callbacks: Iterable[Any], report_delay: float) -> tuple[int, int]:
        model, position, callbacks = self._model, self._view.position, list(callbacks)
        try:
            try:
                self._begin()
                for callback in callbacks:
                    callback.on_train_begin(model)
                started = perf_counter() - 1e-5
                self._epochs(callbacks, report_delay)
                self._cluster.wait_for_all()
                self._finished = True
            finally:
                self._close()
        finally:
            self._close()
        vars(model).pop(POSITION_KEY, None)
        if self._outer:
            vars(model)[POSITION_KEY] = self._outer.position
        seconds = perf_counter() - started
        share = math.ceil(100 * self._reused / max(self._predictions, 1))
        logger.info("made %i predictions, %i%% of them on reused negatives", self._predictions, share)
        model._log_train_end(position["raw_words"], position["effective_words"], seconds, position["jobs"])
        model.train_count += 1
        for callback in callbacks:
            callback.on_train_end(model)
        return position["effective_words"], position["raw_words"]

    def _begin(self) -> None:
        model = self._model
        check_idle(model, self)
        self._open = True
        if hasattr(model, "dv"):
            mapfile.before_training(model)
        position, outline = self._view.position, outline_of(model, self._options)
        words = self._words * (position["epochs"] - position["next_epoch"])
        self._parallelism = planning.parallelism(model, self._options, outline, words, planning.table_bytes(model))
        model.add_lifecycle_event(
            "train",
            msg=f"training model with {model.workers} workers on {len(model.wv)} vocabulary and {model.layer1_size} "
            f"features, using sg={model.sg} hs={model.hs} sample={model.sample} negative={model.negative} "
            f"window={model.window} shrink_windows={model.shrink_windows}",
        )
        for event in (getattr(model, "lifecycle_events", None) or [])[-1:]:  # after gensim has logged it as its own
            options = {name: plain(value) for name, value in vars(self._options).items()}
            options["objective"] = position.get("objective")
            event.update(torchwild=__version__, workers=int(self._parallelism.workers), options=options)
        if self._options.distributed:
            from .splitting import cluster_for

            done, epochs = position["next_epoch"], position["epochs"]
            self._cluster = cluster_for(model, self._options, self._words, epochs, done)
            self._options = dataclasses.replace(self._options, distributed=self._cluster.splits)
            if self._cluster.rank and not self._cluster.splits:
                self._corpus, self._parallelism = Streamed([]), Parallelism(1, False, "rank 0 trains", False, False, 0)
        self._view.rank = self._cluster.rank
        state_of(model).run = self._view
        vars(model)[POSITION_KEY] = self._view.position

    def _close(self) -> None:
        """It is called twice, as a signal's handler may cut the first call short."""
        if self._open:
            state_of(self._model).inference = None  # its kernels hold on to arrays that are about to move
            try:
                if self._trainer:
                    self._trainer.close(orderly=self._finished)
                if self._progress:
                    self._progress.close()
                self._model._clear_post_train()
                self._open = False
            finally:
                state_of(self._model).run = self._outer
                self._release()
                if self._key[0] == os.getpid():
                    self._cluster.close()
        self._release()

    def _release(self) -> None:
        if _running.get(self._key) is self:
            del _running[self._key]

    def _describe(self, trainer: Trainer, epochs: int) -> None:
        """The model and the corpus as they are now, for that many epochs."""
        model, options, position = self._model, self._options, self._view.position
        promised = planning.promised_words(model, position["total_examples"], position["total_words"])
        job_words, guided = planning.job_words(model, options, promised), planning.guides_draws(model, promised)
        spec = describe(model, planning.options_for(model, options, promised), job_words, guided)
        trainer.take_up(spec, self._corpus, math.inf if options.processes == "always" else self._words * epochs, epochs)

    def _epochs(self, callbacks: list[Any], report_delay: float) -> None:
        model, options, position = self._model, self._options, self._view.position
        epochs, shown = range(position["next_epoch"], position["epochs"]), self._view.rank == 0 and options.progress
        sharers = self._cluster.size if self._cluster.splits else 1
        progress = self._progress = report.Progress(model, shown, report_delay, sharers)
        trainer = self._trainer = Trainer(self._cluster, self._parallelism)
        for epoch in epochs:
            for callback in callbacks:
                callback.on_epoch_begin(model)
            state_of(model).inference = None
            totals = position["total_examples"], position["total_words"]
            if callbacks:  # which may have changed anything
                self._corpus = self._corpus.renew() if self._corpus.renew else self._corpus
            if callbacks or epoch == epochs[0]:
                self._describe(trainer, 1 if callbacks else len(epochs))
            schedule = Schedule(*training_alphas(model), epoch, plain(model.epochs), *totals)
            progress.begin_epoch(schedule)
            seed = int.from_bytes(model.random.bytes(7), "little")
            outcome = trainer.run_epoch(schedule, seed, progress.report)
            progress.draw(outcome.totals, 1.0)
            self._check(outcome, schedule)
            self._log(outcome, schedule)
            report.record(model, position, outcome, schedule)
            if callbacks:  # they must see word vectors and norms that follow from the new weights
                model._clear_post_train()
            for callback in callbacks:
                callback.on_epoch_end(model)
            if self._view.stop:
                position["epochs"] = position["next_epoch"]  # nothing is left to resume
                for action in self._view.on_stop:
                    action(model)
                break

    def _check(self, outcome: Outcome, schedule: Schedule) -> None:
        texts, skipped = int(outcome.totals.texts), int(outcome.totals.skipped_texts)
        if not texts:
            if (schedule.total_texts or schedule.total_words) and not self._corpus.rereadable:
                cause = f"the corpus gave no texts in epoch {schedule.epoch}, so it can probably be read only once"
                raise TypeError(f"{cause}. {ONE_SHOT}")
            if not self._model.train_count:
                _gensim_logger.warning(
                    "train() called with an empty iterator; make sure that the corpus can be read more than once"
                )
        if skipped:
            advice = f"dm_concat needs exactly dm_tag_count={self._model.dm_tag_count} known tags on each document"
            if skipped == texts:
                raise ValueError(f"{advice}, and none of the {texts} has that many; change dm_tag_count or the tags")
            if not self._warned_of_tags:
                logger.warning("skipped %i of %i documents: %s", skipped, texts, advice)
            self._warned_of_tags = True
        if not self._view.blown:
            self._view.blown = report.warn_of_blow_up(self._model, outcome.totals, schedule)

    def _log(self, outcome: Outcome, schedule: Schedule) -> None:
        totals = outcome.totals
        self._predictions, self._reused = self._predictions + totals.predictions, self._reused + totals.reused
        self._model._log_epoch_end(
            schedule.epoch, int(totals.texts), schedule.total_texts, int(totals.raw_words), schedule.total_words,
            int(totals.effective_words), outcome.seconds, self._from_file,
        )  # fmt: skip
