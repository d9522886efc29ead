"""What a run tells its user: gensim's progress lines, the progress bar, `model.history`, and warnings."""

from __future__ import annotations

import logging
import types
from time import perf_counter
from typing import Any

import numpy as np
from gensim.models.callbacks import CallbackAny2Vec

from ...bridge.protocols import Model
from ...bridge.state import state_of
from ...engine.epoch import Schedule
from ...engine.trainer import Outcome
from ...kernels.interface import DEFAULT_ALPHA, Settings, Tally
from ...system import bars

logger = logging.getLogger("gensim_torchwild")

#: Weights have blown up if an epoch's scores are this large on average. No model that learns comes near it.
_LARGEST_MEAN_SCORE = 100
#: The output rows of a sound model are shorter than about 30.
_LONGEST_ROW = 60
#: Beyond these, a setting is named as a likely cause of a blow-up.
_WIDE_WINDOW = 20
_MANY_NEGATIVES = 20
_HOOKS = "on_train_begin", "on_epoch_begin", "on_epoch_end", "on_train_end"


class Progress:
    def __init__(self, model: Model, show: bool | None, report_delay: float, machines: int) -> None:
        self._model = model
        self._report_delay = report_delay
        self._machines = machines
        self._bar_from = bars.due(show)
        self._bar: Any = None

    def begin_epoch(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self._started = perf_counter()
        self._next_line = 1.0

    def report(self, done: Tally, waiting: int) -> None:
        """Show the progress of an epoch, of which this machine has `done` that much, with some jobs `waiting`."""
        done = Tally(*(value * self._machines for value in done))
        schedule = self._schedule
        elapsed = perf_counter() - self._started
        if elapsed >= self._next_line and (schedule.total_texts or schedule.total_words):
            self._next_line = elapsed + self._report_delay
            # All that gensim asks of its two queues is their size.
            jobs = types.SimpleNamespace(qsize=lambda: waiting)
            results = types.SimpleNamespace(qsize=lambda: 0)
            self._model._log_progress(
                jobs,
                results,
                schedule.epoch,
                done.texts,
                schedule.total_texts,
                done.raw_words,
                schedule.total_words,
                done.effective_words,
                elapsed,
            )
        self.draw(done, min(schedule.progress(done.texts, done.raw_words), 1.0))

    def draw(self, done: Tally, part: float) -> None:
        if perf_counter() < self._bar_from:
            return
        schedule = self._schedule
        if self._bar is None:
            layout = "{desc} {percentage:3.0f}%|{bar}| {remaining} left{postfix}"
            self._bar = bars.new_bar(total=schedule.epochs, initial=schedule.epoch + part, bar_format=layout)
        facts = f"{done.raw_words / (perf_counter() - self._started):,.0f} words/s"
        if getattr(self._model, "compute_loss", False) and done.predictions:
            facts += f", loss {done.loss / done.predictions:.4f}"
        self._bar.set_description_str(f"epoch {schedule.epoch + 1}/{schedule.epochs}", refresh=False)
        self._bar.set_postfix_str(facts, refresh=False)
        self._bar.n = schedule.epoch + part
        self._bar.refresh()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


class History:
    """`model.history`: one dict for each epoch that the engine has trained."""

    def __get__(self, model: Model, owner: Any = None) -> Any:
        return self if model is None else vars(model).setdefault("history", [])


def record(model: Model, outcome: Outcome, schedule: Schedule) -> None:
    """Add an epoch to the model's counters and its history."""
    totals = outcome.totals
    model.total_train_time += outcome.seconds
    model.min_alpha_yet_reached = float(schedule.at(totals.progress))
    if model.compute_loss:
        model.running_training_loss += totals.loss
    history = vars(model).setdefault("history", [])
    if isinstance(history, list):  # a subclass may have its own idea of a history
        history.append(
            {
                "epoch": len(history),
                "loss": totals.loss / totals.predictions if model.compute_loss and totals.predictions else None,
                "alpha": model.min_alpha_yet_reached,
                "raw_words": int(totals.raw_words),
                "effective_words": int(totals.effective_words),
                "seconds": outcome.seconds,
                "busy": outcome.busy,
            }
        )


def _why_nothing_was_learnt(model: Model, settings: Settings, totals: Tally) -> str | None:
    if not totals.raw_words:
        return None
    if not totals.jobs_with_words:
        return (
            "none of its words is in the vocabulary. Give each text as a list of tokens, tokenised as the vocabulary "
            "was, and add new words with build_vocab(update=True)"
        )
    if settings.traits.reads_tags:
        trains_only_words = settings.traits.reads_words and not len(model.dv)
        if totals.jobs_with_tags or trains_only_words:
            return None
        return (
            "none of its tags is known, so no document has a vector to train. Add new tags with "
            "build_vocab(update=True), or get vectors for new documents with infer_vectors()"
        )
    if not (totals.jobs_with_neighbours and settings.window):
        return (
            "no known word has another within its window. Give each text as a list of several tokens, "
            "and check min_count and window"
        )
    return None


def warn_if_idle(model: Model, settings: Settings, totals: Tally) -> None:
    """Say why a whole run learnt nothing. A model gives each cause once, since online training makes many calls."""
    cause = _why_nothing_was_learnt(model, settings, totals)
    if cause and state_of(model).first_time(cause):
        logger.warning("train() had nothing to learn from this corpus: %s", cause)


def warn_of_idle_callbacks(model: Model, callbacks: list[Any]) -> None:
    for callback in callbacks:
        if hasattr(callback, "on_batch_end") or hasattr(callback, "on_batch_begin"):
            hooks = ((getattr(callback, name, None), getattr(CallbackAny2Vec, name)) for name in _HOOKS)
            is_idle = all(getattr(own, "__func__", None) is stock for own, stock in hooks)
            if is_idle and state_of(model).first_time(f"callback {type(callback).__qualname__}"):
                logger.warning(
                    "the callback %s is never called: since gensim 4, nothing calls on_batch_begin or on_batch_end; "
                    "use on_epoch_end",
                    type(callback).__name__,
                )


def _likely_settings(model: Model, alpha: float) -> str:
    pools = not model.sg and not getattr(model, "dm_concat", 0)
    suspects = {
        f"alpha={alpha:g} (the default is {DEFAULT_ALPHA})": alpha > DEFAULT_ALPHA,
        "sample=0 (the default is 0.001)": not model.sample,
        f"window={model.window}": pools and model.window > _WIDE_WINDOW,
        "cbow_mean=0": pools and not model.cbow_mean,
        f"negative={model.negative}": model.negative > _MANY_NEGATIVES,
    }
    found = ", ".join(name for name, odd in suspects.items() if odd)
    return f" The likely cause is {found}." if found else ""


def warn_of_blow_up(model: Model, totals: Tally, schedule: Schedule) -> bool:
    """Warn if an epoch's scores show a blow-up, and return whether they did.

    A row whose score is past 6 stops learning, so such weights never reach NaN.
    """
    if blown := totals.score_sizes > _LARGEST_MEAN_SCORE * totals.scores:
        logger.warning(
            "the weights have blown up in epoch %i: a score is %.3g in size on average, and past 6 a row stops "
            "learning, so this model is probably useless.%s Build it again with a lower alpha.",
            schedule.epoch,
            totals.score_sizes / totals.scores,
            _likely_settings(model, schedule.alpha),
        )
    return blown


def has_long_rows(model: Model) -> bool:
    """Return whether the weights have blown up. This reads whole tables, and so notices one late in an epoch too."""
    tables = (table for name in ("syn1", "syn1neg") if (table := vars(model).get(name)) is not None)
    return not all(np.einsum("ij,ij->i", table, table).max(initial=0) < _LONGEST_ROW**2 for table in tables)
