"""`Checkpoint` and `EarlyStopping`."""

from __future__ import annotations

import logging
import math
import operator
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import smart_open
from gensim.models.callbacks import CallbackAny2Vec
from smart_open.compression import get_supported_extensions

from ..bridge.protocols import Model
from ..bridge.state import KEY, RunView, state_of
from ..files import mapfile
from ..files.saving import APART_FLOATS, WithoutDocuments, check_written
from ..system.atomic_file import plain_path, replacing
from .training import report

logger = logging.getLogger("gensim_torchwild")


def _run_of(model: Model, callback: object) -> RunView:
    run = state_of(model).run if KEY in vars(model) else None
    if run is None:
        raise ValueError(
            f"{type(callback).__name__} cannot work on gensim's own loop; "
            "use this package's models with backend='torchwild'"
        )
    return run


def _at_least_one(name: str, value: int) -> int:
    if operator.index(value) < 1:
        raise ValueError(f"{name} must be at least 1, not {value}")
    return value


def _goes_apart(model: Model, path: str) -> bool:
    compressed = path.endswith(tuple(get_supported_extensions()))
    return mapfile.in_file(model) and model.dv.vectors.size >= APART_FLOATS and not compressed


class Checkpoint(CallbackAny2Vec):
    """A callback that saves the model as it trains, so that `load(path).resume(corpus)` can finish the run.

    The arrays go inside the one file, except that large vectors from a `dv_mapfile` go beside it. A local file is
    renamed into place when it is whole, so a kill leaves the last checkpoint loadable. Weights that have blown up
    replace none.

    Args:
        path: Anything that `save` takes.
        every: The number of epochs between saves. The model is also saved when the run ends.

    >>> model = Word2Vec([["tea", "and", "cake"]] * 20, epochs=4, callbacks=[Checkpoint("run.model", every=2)])
    >>> len(Word2Vec.load("run.model").history)
    4
    """

    __module__ = "gensim_torchwild"

    def __init__(self, path: str | os.PathLike[str], every: int = 1) -> None:
        self.path = os.fspath(path)
        self.every = _at_least_one("every", every)

    def on_train_begin(self, model: Model) -> None:
        run = _run_of(model, self)
        if run.rank != 0 or run.measures:
            return
        run.on_stop.append(self._save)
        smart_open.parse_uri(self.path)  # refuses an unknown scheme
        if os.path.isdir(self.path):
            raise PermissionError(f"cannot write the checkpoint {self.path}: name a file in a writable folder")
        mapfile.check_not_saved_over(model, plain_path(self.path))
        with replacing(self.path, renamed=True):
            pass  # a file that cannot be written is refused now, and not an epoch later

    def on_epoch_end(self, model: Model) -> None:
        run = _run_of(model, self)
        done = run.position["next_epoch"]
        is_due = done % self.every == 0 or done == run.position["epochs"]
        if is_due and run.rank == 0 and not (run.stop or run.measures):
            self._save(model)

    def _save(self, model: Model) -> None:
        path = plain_path(self.path)
        if (not path or os.path.exists(path)) and (_run_of(model, self).blown or report.has_long_rows(model)):
            logger.warning("the weights have blown up, so the checkpoint %s is left as it was", self.path)
            return
        apart = path and _goes_apart(model, path)
        with replacing(self.path, renamed=not (path and os.path.exists(path))) as (staged,):
            with smart_open.open(staged, "wb") as file:
                model.save(WithoutDocuments(file) if apart else file, pickle_protocol=5)  # which copies no array
            if apart:
                np.save(f"{staged}.dv.vectors.npy", model.dv.vectors)
                check_written(f"{staged}.dv.vectors.npy")


class EarlyStopping(CallbackAny2Vec):
    """A callback that ends training once it has stopped improving. The model keeps the weights of the last epoch.

    Args:
        patience: The number of epochs in a row that may fail to beat the best.
        min_delta: An epoch must beat the best by more than this.
        score: A function of the model, for which higher is better. By default the mean training loss is watched.

    >>> stop = EarlyStopping(patience=2, score=lambda model: 0.5)
    >>> len(Word2Vec([["tea", "and", "cake"]] * 20, epochs=50, callbacks=[stop]).history)
    3
    """

    __module__ = "gensim_torchwild"

    def __init__(self, patience: int = 3, min_delta: float = 0.0, score: Callable[[Any], float] | None = None) -> None:
        if not min_delta >= 0:
            raise ValueError(f"min_delta must be at least 0, not {min_delta}")
        if score is not None and not callable(score):
            raise TypeError(f"score must be a function of the model, not {score!r}")
        self.patience = _at_least_one("patience", patience)
        self.min_delta = min_delta
        self.score = score

    def on_train_begin(self, model: Model) -> None:
        done = _run_of(model, self).position["next_epoch"]
        self._best = -math.inf
        self._stale = 0
        if self.score is None and not _run_of(model, self).measures:
            model.compute_loss = True
            for epoch in model.history[len(model.history) - done :]:  # those of a resumed run
                if epoch["loss"] is not None:
                    self._observe(-epoch["loss"])

    def on_epoch_end(self, model: Model) -> None:
        if self.score is not None:
            self._observe(float(self.score(model)))
        elif not _run_of(model, self).measures and (loss := model.history[-1]["loss"]) is not None:
            self._observe(-loss)
        if self._stale >= self.patience:
            logger.info("stopping early: no improvement in %i epochs", self._stale)
            _run_of(model, self).stop = True

    def _observe(self, value: float) -> None:
        if value > self._best + self.min_delta:
            self._best = value
            self._stale = 0
        else:
            self._stale += 1
