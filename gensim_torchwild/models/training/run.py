"""The epoch loop, with gensim's logs and callbacks in gensim's order."""

from __future__ import annotations

import dataclasses
import logging
import math
import os
import threading
import types
from collections.abc import Iterable
from time import perf_counter
from typing import Any

import numpy as np

from ..._options import Torchwild
from ..._version import __version__
from ...bridge.protocols import Model
from ...bridge.state import OUTDATED_KEY, POSITION_KEY, Position, RunView, state_of
from ...corpus.job import Texts
from ...corpus.streamed import Streamed
from ...engine.epoch import Schedule
from ...engine.plan import Plan
from ...engine.trainer import Cluster, ModelSpec, Outcome, Trainer
from ...engine.worker_group import warn_of_threads
from ...files import mapfile
from ...inputs.recognise import ONE_SHOT
from ...inputs.values import plain
from ...kernels.interface import Tally
from . import planning, report
from .rates import training_alphas
from .spec import describe

logger = logging.getLogger("gensim_torchwild")
_gensim_logger = logging.getLogger("gensim.models.word2vec")

#: The outermost run on each set of word vectors, by process id and `id(model.wv)`. Shallow copies share those.
_running: dict[tuple[int, int], Run] = {}


def check_idle(model: Model, run: Run | None = None) -> None:
    """Refuse to train a model that is being trained, unless a callback asks, while the workers are at rest.

    With `run`, also claim the model for that run.
    """
    key = os.getpid(), id(model.wv)
    other = _running.setdefault(key, run) if run else _running.get(key)
    if other and other is not run and (other.thread != threading.get_ident() or other.in_epoch):
        raise RuntimeError(
            "this model is being trained already; wait for that train() to return, or train a copy.deepcopy of it"
        )


def mark_outdated(model: Model) -> None:
    """Note that FastText's word vectors are about to fall behind the rows that they are composed from."""
    if getattr(model.wv, "bucket", 0):
        vars(model.wv)[OUTDATED_KEY] = True


class Run:
    """The epochs that a `Position` says are left."""

    def __init__(self, model: Model, options: Torchwild, position: Position, corpus: Texts, from_file: bool) -> None:
        self._model = model
        self._options = options
        self._position = position
        self._corpus = corpus
        self._from_file = from_file
        self._view = RunView(position)
        epochs = position["epochs"] - position["next_epoch"]
        self._work = planning.Work.of_call(model, corpus, position["total_examples"], position["total_words"], epochs)
        self._key = os.getpid(), id(model.wv)
        self.thread = threading.get_ident()
        #: The run whose callback has begun this one, if any.
        self._outer = state_of(model).run
        self._cluster = Cluster()
        self._trainer: Trainer | None = None
        self._progress: report.Progress | None = None
        self._spec: ModelSpec | None = None
        self._totals = Tally()
        self._open = False
        self._finished = False
        self._warned_of_tags = False

    @property
    def in_epoch(self) -> bool:
        return bool(self._trainer and self._trainer.in_epoch)

    def finish(self, callbacks: Iterable[Any], report_delay: float) -> tuple[int, int]:
        """Run the epochs, and return the numbers of effective and of raw words."""
        model = self._model
        position = self._position
        self._callbacks = list(callbacks)
        report.warn_of_idle_callbacks(model, self._callbacks)
        try:
            try:
                self._begin()
                self._call("on_train_begin")
                started = perf_counter() - 1e-5  # gensim divides by the time
                self._epochs(report_delay)
                self._cluster.wait_for_all()
                self._finished = True
            finally:
                self._close()
        finally:
            self._close()  # again, since a signal handler's exception may have cut the first call short
        totals = self._totals
        if self._spec and self._view.rank == 0:
            report.warn_if_idle(model, self._spec.settings, totals)
        share = math.ceil(100 * totals.reused / max(totals.predictions, 1))
        logger.info("made %i predictions, %i%% of them on reused negatives", totals.predictions, share)
        self._count_run(perf_counter() - started)
        self._call("on_train_end")
        return position["effective_words"], position["raw_words"]

    def _call(self, hook: str) -> None:
        for callback in self._callbacks:
            try:
                getattr(callback, hook)(self._model)
            finally:
                if self._view.own_loss is not None:  # the callback has measured a held-out loss
                    self._model.running_training_loss = self._view.own_loss
                    self._view.own_loss = None

    def _begin(self) -> None:
        model = self._model
        check_idle(model, self)
        self._open = True
        if hasattr(model, "dv"):
            mapfile.before_training(model)
        model.workers = planning.worker_count(model.workers)
        plan = self._plan = planning.plan_for(model, self._options, self._work)
        if plan.workers < model.workers:
            logger.info(
                "using %i workers and not %i, as there are only %i usable CPUs",
                plan.workers,
                model.workers,
                plan.workers,
            )
        if self._options.processes == "always" and not plan.processes:
            warn_of_threads(plan.reason, plan.workers)
        self._announce()
        if self._options.distributed:
            self._join_cluster()
        self._view.rank = self._cluster.rank
        state_of(model).run = self._view

    def _join_cluster(self) -> None:
        from .splitting import cluster_for  # which imports torch

        epochs = self._position["epochs"]
        self._cluster = cluster_for(self._model, self._options, self._work.words, epochs, self._position["next_epoch"])
        if not self._cluster.splits:  # rank 0 trains, just as one machine would
            self._options = dataclasses.replace(self._options, distributed=False)
            self._plan = planning.plan_for(self._model, self._options, self._work)
            if self._cluster.rank:
                self._corpus = Streamed([])
                self._plan = Plan(workers=1, processes=False, reason="rank 0 trains")

    def _close(self) -> None:
        """Release all that the run holds. If this is interrupted, it can be called again."""
        if self._open:
            state_of(self._model).inference = None  # its kernels hold on to arrays that are about to move
            try:
                if self._trainer:
                    self._trainer.close(orderly=self._finished)
                if self._progress:
                    self._progress.close()
                self._refresh()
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

    def _epochs(self, report_delay: float) -> None:
        model = self._model
        position = self._position
        epochs = range(position["next_epoch"], position["epochs"])
        shows_bar = self._options.progress if self._view.rank == 0 else False
        sharers = self._cluster.size if self._cluster.splits else 1
        progress = self._progress = report.Progress(model, shows_bar, report_delay, sharers)
        trainer = self._trainer = Trainer(self._cluster, self._plan)
        for epoch in epochs:
            self._call("on_epoch_begin")
            state_of(model).inference = None
            if self._callbacks:  # they may have changed anything
                self._corpus = self._corpus.renew() if self._corpus.renew else self._corpus
                self._take_up(trainer, 1)
            elif epoch == epochs[0]:
                self._take_up(trainer, len(epochs))
            schedule, seed = self._next_epoch(epoch)
            progress.begin_epoch(schedule)
            outcome = trainer.run_epoch(schedule, seed, progress.report)
            progress.draw(outcome.totals, 1.0)
            self._check(outcome.totals, schedule)
            self._log(outcome, schedule)
            self._record(outcome, schedule)
            if self._callbacks:
                self._refresh()
            self._call("on_epoch_end")
            if self._view.stop:
                position["epochs"] = position["next_epoch"]  # nothing is left to resume
                for action in self._view.on_stop:
                    action(model)
                break

    def _take_up(self, trainer: Trainer, epochs: int) -> None:
        """Give the trainer the model and the corpus as they are now, for that many epochs."""
        self._spec = self._describe()
        # `processes="always"` takes the path of a long run, however short this one is.
        words = math.inf if self._options.processes == "always" else self._work.words * epochs
        trainer.take_up(self._spec, self._corpus, words, epochs)

    def _check(self, totals: Tally, schedule: Schedule) -> None:
        texts = int(totals.texts)
        skipped = int(totals.skipped_texts)
        if not texts:
            self._check_empty(schedule)
        if skipped:
            advice = f"dm_concat needs exactly dm_tag_count={self._model.dm_tag_count} known tags on each document"
            if skipped == texts:
                raise ValueError(f"{advice}, and none of the {texts} has that many; change dm_tag_count or the tags")
            if not self._warned_of_tags:
                logger.warning("skipped %i of %i documents: %s", skipped, texts, advice)
            self._warned_of_tags = True
        if not self._view.blown:
            self._view.blown = report.warn_of_blow_up(self._model, totals, schedule)

    def _check_empty(self, schedule: Schedule) -> None:
        """An empty batch is no error for a model that has been trained. A corpus that has run dry is."""
        is_from_facebook = hasattr(self._model, "num_original_vectors")
        is_trained = self._model.train_count or is_from_facebook
        was_promised = schedule.total_texts or schedule.total_words
        has_run_dry = self._position["raw_words"] or not is_trained
        if was_promised and has_run_dry and not self._corpus.rereadable:
            cause = f"the corpus gave no texts in epoch {schedule.epoch}, so it can probably be read only once"
            raise TypeError(f"{cause}. {ONE_SHOT}")
        if not is_trained:
            _gensim_logger.warning(
                "train() called with an empty iterator; make sure that the corpus can be read more than once"
            )

    def _log(self, outcome: Outcome, schedule: Schedule) -> None:
        """Log an epoch, and move the position past it."""
        totals = outcome.totals
        texts = int(totals.texts)
        raw_words = int(totals.raw_words)
        effective_words = int(totals.effective_words)
        self._model._log_epoch_end(
            schedule.epoch,
            texts,
            schedule.total_texts,
            raw_words,
            schedule.total_words,
            effective_words,
            outcome.seconds,
            self._from_file,
        )
        self._totals = Tally.of([self._totals, totals]) if self._totals.jobs else totals
        position = self._position
        position["next_epoch"] = schedule.epoch + 1
        position["corpus_size"] = texts, raw_words
        position["raw_words"] += raw_words
        position["effective_words"] += effective_words
        position["jobs"] += int(totals.jobs)

    # The methods below are all that reads the model's schedule, or changes its record. `Measurement` has its own.

    def _announce(self) -> None:
        model = self._model
        model.add_lifecycle_event(
            "train",
            msg=f"training model with {model.workers} workers on {len(model.wv)} vocabulary and {model.layer1_size} "
            f"features, using sg={model.sg} hs={model.hs} sample={model.sample} negative={model.negative} "
            f"window={model.window} shrink_windows={model.shrink_windows}",
        )
        if events := getattr(model, "lifecycle_events", None):  # added afterwards, so that the log line is gensim's
            options = {name: plain(value) for name, value in vars(self._options).items()}
            options["objective"] = self._position.get("objective")
            events[-1].update(torchwild=__version__, workers=self._plan.workers, options=options)
        vars(model)[POSITION_KEY] = self._position

    def _describe(self) -> ModelSpec:
        return describe(self._model, self._options, self._plan.job_words, self._work.promised)

    def _next_epoch(self, epoch: int) -> tuple[Schedule, int]:
        """Return an epoch's schedule and its seed."""
        model = self._model
        totals = self._position["total_examples"], self._position["total_words"]
        schedule = Schedule(*training_alphas(model), epoch, plain(model.epochs), *totals)
        mark_outdated(model)
        # The seed is what `random.bytes(7)` would give, in a tenth of the time.
        first, second = divmod(int(model.random.randint(1 << 64, dtype=np.uint64)), 1 << 32)
        return schedule, (second & 0xFFFFFF) << 32 | first

    def _record(self, outcome: Outcome, schedule: Schedule) -> None:
        report.record(self._model, outcome, schedule)

    def _refresh(self) -> None:
        """Make the word vectors and the norms follow from the new weights."""
        self._model._clear_post_train()

    def _count_run(self, seconds: float) -> None:
        model = self._model
        position = self._position
        vars(model).pop(POSITION_KEY, None)
        if self._outer and not self._outer.measures:
            vars(model)[POSITION_KEY] = self._outer.position
        model._log_train_end(position["raw_words"], position["effective_words"], seconds, position["jobs"])
        model.train_count += 1


class Measurement(Run):
    """A run at a learning rate of zero, which changes only the loss that `get_latest_training_loss` gives.

    Its windows and negatives are the same in every call, so that two losses differ only as the weights do.
    """

    def __init__(
        self, model: Model, options: Torchwild, position: Position, corpus: Texts, from_file: bool, compute_loss: bool
    ) -> None:
        super().__init__(model, options, position, corpus, from_file)
        self._compute_loss = compute_loss
        self._view.measures = True

    def _announce(self) -> None:
        if self._outer and self._outer.own_loss is None:
            self._outer.own_loss = self._model.running_training_loss
        self._model.running_training_loss = 0.0

    def _describe(self) -> ModelSpec:
        spec = super()._describe()
        # Reused negatives would make the loss noisier.
        settings = dataclasses.replace(
            spec.settings,
            compute_loss=self._compute_loss,
            reuse_negatives=False,
        )
        # A table that training would convert, such as one of float64, must stay as it is.
        holders = {name: types.SimpleNamespace(table=getattr(*place)) for name, place in spec.places.items()}
        for holder in holders.values():
            holder.table = np.require(holder.table, np.float32, ["C", "A", "W"])
        places = {name: (holder, "table") for name, holder in holders.items()}
        return dataclasses.replace(spec, settings=settings, places=places)

    def _next_epoch(self, epoch: int) -> tuple[Schedule, int]:
        position = self._position
        schedule = Schedule(0.0, 0.0, epoch, position["epochs"], position["total_examples"], position["total_words"])
        return schedule, epoch << 32

    def _record(self, outcome: Outcome, schedule: Schedule) -> None:
        if self._compute_loss:
            self._model.running_training_loss += outcome.totals.loss

    def _refresh(self) -> None:
        pass

    def _count_run(self, seconds: float) -> None:
        pass
