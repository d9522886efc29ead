"""What an epoch leaves on the model, beside its weights: gensim's counters, and `model.history`."""

from __future__ import annotations

from typing import Any

from ...bridge.protocols import Model
from ...bridge.state import Position
from ...engine.schedule import Schedule
from ...engine.trainer import Outcome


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
