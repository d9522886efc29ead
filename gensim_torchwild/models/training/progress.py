"""gensim's progress lines, and the progress bar."""

from __future__ import annotations

from time import perf_counter
from typing import Any, NamedTuple

from ...bridge.protocols import Model
from ...engine.schedule import Schedule
from ...engine.totals import Totals
from ...system import bars


class _Queue(NamedTuple):
    """As much of a queue as gensim's logging looks at."""

    size: int

    def qsize(self) -> int:
        return self.size


class Progress:
    def __init__(self, model: Model, show: bool | None, report_delay: float, machines: int) -> None:
        self._model, self._report_delay, self._machines = model, report_delay, machines
        self._bar_from = bars.due(show)
        self._bar: Any = None

    def begin_epoch(self, schedule: Schedule) -> None:
        self._schedule, self._started, self._next_line = schedule, perf_counter(), 1.0

    def report(self, done: Totals, waiting: int) -> None:
        done = Totals(*(value * self._machines for value in done))
        schedule, elapsed = self._schedule, perf_counter() - self._started
        if elapsed >= self._next_line and (schedule.total_texts or schedule.total_words):
            self._next_line = elapsed + self._report_delay
            self._model._log_progress(
                _Queue(waiting), _Queue(0), schedule.epoch, done.texts, schedule.total_texts,
                done.raw_words, schedule.total_words, done.effective_words, elapsed,
            )  # fmt: skip
        part = (
            done.texts / schedule.total_texts if schedule.total_texts else done.raw_words / (schedule.total_words or 1)
        )
        self.draw(done, min(part, 1.0))

    def draw(self, done: Totals, part: float) -> None:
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
