"""The learning rates of training, and the rates and epochs of inference."""

from __future__ import annotations

import logging
import math
import operator
from typing import Any

from ...bridge.protocols import Model
from ...bridge.state import FIRST_SETTINGS_KEY, POSITION_KEY, state_of
from ...inputs.values import plain
from ...kernels.interface import DEFAULT_ALPHA, DEFAULT_MIN_ALPHA, Inference

logger = logging.getLogger("gensim_torchwild")

#: Repeated subtraction that should have reached zero can leave this much.
_ROUNDING = 1e-12


def checked_alpha(name: str, value: Any) -> float:
    if not 0 <= value < math.inf:
        raise ValueError(
            f"{name} must be a finite number of at least 0, not {value}; "
            f"the defaults are {DEFAULT_ALPHA} and {DEFAULT_MIN_ALPHA}"
        )
    return float(value)


def _has_drifted(model: Model) -> bool:
    """Return whether a model that has been trained has a rate of zero or less. Warn the first time."""
    trained = model.train_count or vars(model).get(POSITION_KEY, {}).get("next_epoch")
    if not (trained and (-math.inf < model.alpha <= _ROUNDING or -math.inf < model.min_alpha < 0)):
        return False
    if state_of(model).first_time("drift"):
        logger.warning(
            "this model's alpha has drifted to %g, as it does in a loop that calls train() and lowers model.alpha by "
            "hand. A rate below zero counts as zero, so such epochs change nothing, and inference uses the first "
            "rates. Replace the loop by one call, train(..., epochs=N), which lowers alpha by itself.",
            min(model.alpha, model.min_alpha),
        )
    return True


def training_alphas(model: Model) -> tuple[float, float]:
    floor = 0.0 if _has_drifted(model) else -math.inf
    return checked_alpha("alpha", max(model.alpha, floor)), checked_alpha("min_alpha", max(model.min_alpha, floor))


def note_first_settings(model: Model) -> None:
    """Remember what a Doc2Vec was made with, before `train()` overwrites it."""
    if FIRST_SETTINGS_KEY not in vars(model):
        vars(model)[FIRST_SETTINGS_KEY] = {name: plain(getattr(model, name)) for name in Inference._fields}


def inference_defaults(model: Model) -> Inference:
    """Return the rates and epochs of an inference that is given none.

    They are the model's own, which are those of its last `train()`. After several calls those describe only the last
    stretch of its training, so they are raised to what the model was made with.
    """
    first = vars(model).get(FIRST_SETTINGS_KEY) if model.train_count > 1 else None
    alphas = (DEFAULT_ALPHA, DEFAULT_MIN_ALPHA) if _has_drifted(model) else (model.alpha, model.min_alpha)
    own = Inference(*alphas, model.epochs)
    if not first:
        return own
    return Inference(*(max(value or 0, first[name] or 0) for name, value in own._asdict().items()))


def inference_schedule(model: Model, alpha: Any, min_alpha: Any, epochs: Any) -> Inference:
    if not (alpha and min_alpha and epochs):
        own = inference_defaults(model)
        alpha = alpha or own.alpha
        min_alpha = min_alpha or own.min_alpha
        epochs = epochs or own.epochs
    if operator.index(epochs) < 1:
        raise ValueError(f"epochs must be at least 1, not {epochs}")
    return Inference(checked_alpha("alpha", alpha), checked_alpha("min_alpha", min_alpha), operator.index(epochs))
