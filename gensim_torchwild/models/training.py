"""`train()` and `resume()`: the epoch loop, with gensim's checks, logs and callbacks in gensim's order."""

from __future__ import annotations

import contextlib
import logging
import math
import operator
from collections.abc import Iterable
from time import perf_counter
from typing import Any

from .._options import Torchwild
from ..engine.cluster import Cluster
from ..engine.epoch import Schedule
from ..engine.trainer import Outcome, Trainer
from ..kernels.interface import kernel_class
from ..kernels.tables import peers_for
from . import inputs
from .attachment import FORMAT, attachment_of, check_format
from .describe import describe, mode_of, settings_of
from .progress import Progress
from .workers import staffing, worker_count

logger = logging.getLogger("gensim_torchwild")
_gensim_logger = logging.getLogger("gensim.models.word2vec")

#: The attribute that holds an unfinished run, as built-in types, so that any saved model can resume.
STATE_KEY = "_torchwild_run"


def check_alpha(name: str, value: Any) -> float:
    if not 0 <= value < math.inf:
        raise ValueError(
            f"{name} must be a finite number of at least 0, not {value}; the defaults are 0.025 and 0.0001"
        )
    return float(value)


def _number(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else value


def train(
    model: Any,
    options: Torchwild,
    *,
    corpus_iterable: Any = None,
    corpus_file: Any = None,
    total_examples: Any = None,
    total_words: Any = None,
    epochs: Any = None,
    start_alpha: Any = None,
    end_alpha: Any = None,
    report_delay: float = 1.0,
    compute_loss: bool = False,
    callbacks: Iterable[Any] = (),
) -> tuple[int, int]:
    before = model.alpha, model.min_alpha, model.epochs
    try:
        model.alpha, model.min_alpha, model.epochs = start_alpha or model.alpha, end_alpha or model.min_alpha, epochs
        check_alpha("alpha", model.alpha)
        check_alpha("min_alpha", model.min_alpha)
        model._check_training_sanity(epochs=epochs, total_examples=total_examples, total_words=total_words)
        passes = 1 if options.cache_corpus else epochs
        model._check_corpus_sanity(corpus_iterable=corpus_iterable, corpus_file=corpus_file, passes=passes)
        state = {
            "format": FORMAT,
            "train_count": model.train_count,
            "epochs": operator.index(epochs),
            "next_epoch": 0,
            "total_examples": _number(total_examples),
            "total_words": _number(total_words),
            "corpus_size": None,  # texts and words, once an epoch has counted them
            "effective_words": 0,
            "raw_words": 0,
            "jobs": 0,
        }
        kernel_class(options.kernel).prepare(settings_of(model, options))
    except BaseException:
        model.alpha, model.min_alpha, model.epochs = before
        raise
    model.compute_loss = compute_loss
    model.running_training_loss = 0.0
    return Run(model, options, state, corpus_iterable, corpus_file).finish(callbacks, report_delay)


def resume(
    model: Any,
    options: Torchwild,
    corpus_iterable: Any,
    corpus_file: Any,
    callbacks: Iterable[Any],
    report_delay: float,
) -> tuple[int, int]:
    state = vars(model).get(STATE_KEY)
    if state is not None:
        check_format(state)
    if state is None or state["train_count"] != model.train_count:
        raise RuntimeError(
            "this model has no unfinished training to resume; load a file that Checkpoint wrote, or call train()"
        )
    passes = state["epochs"] - state["next_epoch"] + 1
    model._check_corpus_sanity(corpus_iterable=corpus_iterable, corpus_file=corpus_file, passes=passes)
    found = inputs.measure(model, inputs.as_iterable(model, corpus_iterable, corpus_file))
    expected = state["corpus_size"] or (state["total_examples"] or found[0], state["total_words"] or found[1])
    if found != tuple(expected):
        raise ValueError(
            f"the run began on {expected[0]} texts of {expected[1]} words, but this corpus has {found[0]} texts of "
            f"{found[1]} words; resume with the same corpus, or call train() to start a new run"
        )
    return Run(model, options, dict(state), corpus_iterable, corpus_file).finish(callbacks, report_delay)


class Run:
    """The epochs that `state` says are left."""

    def __init__(
        self, model: Any, options: Torchwild, state: dict[str, Any], corpus_iterable: Any, corpus_file: Any
    ) -> None:
        self.model, self.options, self.state = model, options, state
        self.corpus = inputs.as_iterable(model, corpus_iterable, corpus_file)
        self.words = inputs.words_in(model, self.corpus, state["total_examples"], state["total_words"])
        self.from_file = corpus_iterable is None
        #: A callback sets this to end the run after the current epoch.
        self.stop = False
        self.rank = 0
        self._warned_of_tags = False

    def finish(self, callbacks: Iterable[Any], report_delay: float) -> tuple[int, int]:
        model, state, callbacks = self.model, self.state, list(callbacks)
        model.add_lifecycle_event(
            "train",
            msg=f"training model with {model.workers} workers on {len(model.wv)} vocabulary and {model.layer1_size} "
            f"features, using sg={model.sg} hs={model.hs} sample={model.sample} negative={model.negative} "
            f"window={model.window} shrink_windows={model.shrink_windows}",
        )
        with contextlib.closing(self._cluster()) as cluster:
            self.rank = cluster.share.rank
            attachment_of(model).run = self
            vars(model)[STATE_KEY] = state
            try:
                for callback in callbacks:
                    callback.on_train_begin(model)
                started = perf_counter() - 1e-5
                self._epochs(cluster, callbacks, report_delay)
                cluster.wait_for_all()
            finally:
                attachment_of(model).run = None
                model._clear_post_train()
        vars(model).pop(STATE_KEY, None)
        model._log_train_end(state["raw_words"], state["effective_words"], perf_counter() - started, state["jobs"])
        model.train_count += 1
        for callback in callbacks:
            callback.on_train_end(model)
        return state["effective_words"], state["raw_words"]

    def _cluster(self) -> Cluster:
        if not self.options.distributed:
            return Cluster()
        from ..engine.distributed import TorchCluster

        return TorchCluster(worker_count(self.model.workers), self.words)

    def _epochs(self, cluster: Cluster, callbacks: list[Any], report_delay: float) -> None:
        model, options, state = self.model, self.options, self.state
        epochs = range(state["next_epoch"], state["epochs"])
        words = self.words
        effort = model.window + 1 if mode_of(model) in ("skipgram", "dbow_words", "concat") else 1
        effort *= 10 if options.kernel == "torch" else 1
        workers, processes = staffing(model, options, words * len(epochs) * effort)
        source = inputs.source_of(
            model, self.corpus, options, workers, words * len(epochs), len(epochs) > 1 and not callbacks
        )
        progress = Progress(model, options.progress if self.rank == 0 else False, report_delay, cluster.share.size)
        # Most rows of a small corpus would stay private all epoch, and miss the merges between machines.
        peers = peers_for(workers, words, 1 if options.distributed else len(epochs))
        with contextlib.ExitStack() as stack:
            stack.callback(progress.close)
            trainer = stack.enter_context(Trainer(source, cluster, workers, processes, options.pin_workers, peers))
            stack.callback(self._forget_inference)
            where = "worker processes" if trainer.in_processes else "threads in this process"
            logger.info("training on the %s kernel with %i %s", options.kernel, workers, where)
            work = None
            for epoch in epochs:
                for callback in callbacks:
                    callback.on_epoch_begin(model)
                self._forget_inference()
                if callbacks or work is None:  # a callback may have changed anything
                    work = describe(model, options)
                schedule = Schedule(
                    check_alpha("alpha", model.alpha), check_alpha("min_alpha", model.min_alpha),
                    epoch, _number(model.epochs), state["total_examples"], state["total_words"],
                )  # fmt: skip
                progress.begin_epoch(schedule)
                seed = int.from_bytes(model.random.bytes(7), "little")
                outcome = trainer.run_epoch(work, schedule, seed, progress.report)
                progress.draw(outcome.totals, 1.0)
                self._check(outcome, schedule)
                self._record(outcome, schedule)
                for callback in callbacks:
                    callback.on_epoch_end(model)
                if self.stop:
                    break

    def _forget_inference(self) -> None:
        """Kernels kept for `infer_vector` hold on to arrays that are about to move."""
        attachment_of(self.model).cache.pop("inference", None)

    def _check(self, outcome: Outcome, schedule: Schedule) -> None:
        texts, skipped = int(outcome.totals.texts), int(outcome.totals.skipped_texts)
        if not texts:
            if schedule.total_texts or schedule.total_words:
                inputs.check_not_spent(self.corpus, schedule.epoch, schedule.epochs)
            if not self.model.train_count:
                _gensim_logger.warning(
                    "train() called with an empty iterator; make sure that the corpus can be read more than once"
                )
        if skipped:
            advice = f"dm_concat needs exactly dm_tag_count={self.model.dm_tag_count} known tags on each document"
            if skipped == texts:
                raise ValueError(f"{advice}, and none of the {texts} has that many; change dm_tag_count or the tags")
            if not self._warned_of_tags:
                logger.warning("skipped %i of %i documents: %s", skipped, texts, advice)
            self._warned_of_tags = True

    def _record(self, outcome: Outcome, schedule: Schedule) -> None:
        model, state, totals = self.model, self.state, outcome.totals
        texts, raw, effective = int(totals.texts), int(totals.raw_words), int(totals.effective_words)
        model._log_epoch_end(
            schedule.epoch, texts, schedule.total_texts, raw, schedule.total_words, effective, outcome.seconds,
            self.from_file,
        )  # fmt: skip
        model.total_train_time += outcome.seconds
        model.min_alpha_yet_reached = outcome.last_alpha
        loss = None
        if model.compute_loss:
            model.running_training_loss += totals.loss
            loss = totals.loss / totals.predictions if totals.predictions else None
        history = vars(model).setdefault("history", [])
        if isinstance(history, list):  # a subclass may have its own idea of a history
            history.append(
                {
                    "epoch": len(history),
                    "loss": loss,
                    "alpha": float(outcome.last_alpha),
                    "raw_words": raw,
                    "effective_words": effective,
                    "seconds": outcome.seconds,
                    "busy": outcome.busy,
                }
            )
        state["next_epoch"], state["corpus_size"] = schedule.epoch + 1, (texts, raw)
        state["raw_words"] += raw
        state["effective_words"] += effective
        state["jobs"] += int(totals.jobs)
