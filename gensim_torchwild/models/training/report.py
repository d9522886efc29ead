"""What a run tells: gensim's progress lines, the progress bar, `model.history`, and weights that blow up."""

from __future__ import annotations

import logging
import types
from time import perf_counter
from typing import Any

import numpy as np

from ...bridge.protocols import Model
from ...bridge.state import Position
from ...engine.epoch import Schedule
from ...engine.trainer import Outcome
from ...kernels.interface import Tally
from ...system import bars
from .spec import DEFAULT_ALPHA

logger = logging.getLogger("gensim_torchwild")

#: The mean size of an epoch's scores. In `benchmarks.sweep`, no model that learns comes near it.
_LARGEST_MEAN_SCORE = 100
#: The output rows of a sound model are shorter than about 30.
_LONGEST_ROW = 60
_WIDE_WINDOW, _MANY_NEGATIVES = 20, 20


class Progress:
    def __init__(self, model: Model, show: bool | None, report_delay: float, machines: int) -> None:
        self._model, self._report_delay, self._machines = model, report_delay, machines
        self._bar_from = bars.due(show)
        self._bar: Any = None

    def begin_epoch(self, schedule: Schedule) -> None:
        self._schedule, self._started, self._next_line = schedule, perf_counter(), 1.0

    def report(self, done: Tally, waiting: int) -> None:
        done = Tally(*(value * self._machines for value in done))
        schedule, elapsed = self._schedule, perf_counter() - self._started
        if elapsed >= self._next_line and (schedule.total_texts or schedule.total_words):
            self._next_line = elapsed + self._report_delay
            queues = (types.SimpleNamespace(qsize=size.__int__) for size in (waiting, 0))  # all that gensim asks of one
            self._model._log_progress(
                *queues, schedule.epoch, done.texts, schedule.total_texts,
                done.raw_words, schedule.total_words, done.effective_words, elapsed,
            )  # fmt: skip
        part = (
            done.texts / schedule.total_texts if schedule.total_texts else done.raw_words / (schedule.total_words or 1)
        )
        self.draw(done, min(part, 1.0))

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


def record(model: Model, position: Position, outcome: Outcome, schedule: Schedule) -> None:
    totals = outcome.totals
    texts, raw, effective = int(totals.texts), int(totals.raw_words), int(totals.effective_words)
    model.total_train_time += outcome.seconds
    model.min_alpha_yet_reached = float(schedule.at(totals.progress))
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
                "alpha": model.min_alpha_yet_reached,
                "raw_words": raw,
                "effective_words": effective,
                "seconds": outcome.seconds,
                "busy": outcome.busy,
            }
        )
    position["next_epoch"], position["corpus_size"] = schedule.epoch + 1, (texts, raw)
    position["raw_words"] += raw
    position["effective_words"] += effective
    position["jobs"] += int(totals.jobs)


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
    """Gives whether there was cause to. A row whose score is past 6 stops learning, so it never reaches NaN."""
    if blown := totals.score_sizes > _LARGEST_MEAN_SCORE * totals.scores:
        logger.warning(
            "the weights have blown up in epoch %i: a score is %.3g in size on average, and past 6 a row stops "
            "learning, so this model is probably useless.%s Build it again with a lower alpha.",
            schedule.epoch, totals.score_sizes / totals.scores, _likely_settings(model, schedule.alpha),
        )  # fmt: skip
    return blown


def has_long_rows(model: Model) -> bool:
    """This reads whole tables, but it also notices a blow-up that began too late in an epoch to move its mean."""
    tables = (table for name in ("syn1", "syn1neg") if (table := vars(model).get(name)) is not None)
    return not all(np.einsum("ij,ij->i", table, table).max(initial=0) < _LONGEST_ROW**2 for table in tables)
