"""Checking learning rates, and going on safely when a hand-written loop has run a model's down to nothing."""

from __future__ import annotations

import logging
import math
from typing import Any

from ...bridge.protocols import Model
from ...bridge.state import POSITION_KEY, state_of

logger = logging.getLogger("gensim_torchwild")

DEFAULT_ALPHA, DEFAULT_MIN_ALPHA = 0.025, 0.0001
#: Repeated subtraction that should have reached zero can leave this much.
_ROUNDING = 1e-12


def checked(name: str, value: Any) -> float:
    if not 0 <= value < math.inf:
        raise ValueError(
            f"{name} must be a finite number of at least 0, not {value}; "
            f"the defaults are {DEFAULT_ALPHA} and {DEFAULT_MIN_ALPHA}"
        )
    return float(value)


def _drifted(model: Model) -> bool:
    """Whether a model that has been trained has a rate of zero or less. Warns the first time."""
    trained = model.train_count or vars(model).get(POSITION_KEY, {}).get("next_epoch")
    if not (trained and (-math.inf < model.alpha <= _ROUNDING or -math.inf < model.min_alpha < 0)):
        return False
    state = state_of(model)
    if not state.warned_of_alpha:
        state.warned_of_alpha = True
        logger.warning(
            "this model's alpha has drifted to %g, as it does in a loop that calls train() and lowers model.alpha by "
            "hand. A rate below zero counts as zero, so such epochs change nothing, and inference uses the default "
            "rates. Replace the loop by one call, train(..., epochs=N), which lowers alpha by itself.",
            min(model.alpha, model.min_alpha),
        )
    return True


def for_training(model: Model) -> tuple[float, float]:
    floor = 0.0 if _drifted(model) else -math.inf
    return checked("alpha", max(model.alpha, floor)), checked("min_alpha", max(model.min_alpha, floor))


def for_inference(model: Model, alpha: Any, min_alpha: Any) -> tuple[float, float]:
    own = model.alpha, model.min_alpha
    if not (alpha and min_alpha) and _drifted(model):
        own = DEFAULT_ALPHA, DEFAULT_MIN_ALPHA
    return checked("alpha", alpha or own[0]), checked("min_alpha", min_alpha or own[1])
