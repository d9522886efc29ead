"""Noticing weights that blow up without reaching NaN.

A row whose score is past 6 stops learning, so a model that overshoots does not overflow: it sticks, with huge scores.
"""

from __future__ import annotations

import logging

import numpy as np

from ...bridge.protocols import Model
from ...engine.schedule import Schedule
from ...engine.totals import Totals
from .alpha import DEFAULT_ALPHA

logger = logging.getLogger("gensim_torchwild")

#: The mean size of an epoch's scores. In `benchmarks.sweep`, no model that learns comes near it.
_LARGEST_MEAN_SCORE = 100
#: The output rows of a sound model are shorter than about 30.
_LONGEST_ROW = 60
_WIDE_WINDOW, _MANY_NEGATIVES = 20, 20


def _likely_settings(model: Model, alpha: float) -> str:
    pools = not model.sg and not getattr(model, "dm_concat", 0)
    suspects = {
        f"alpha={alpha:g} (the default is {DEFAULT_ALPHA})": alpha > DEFAULT_ALPHA,
        "sample=0 (the default is 0.001)": not model.sample,
        f"window={model.window}": pools and model.window > _WIDE_WINDOW,
        "cbow_mean=0": pools and not model.cbow_mean,
        f"negative={model.negative}": model.negative > _MANY_NEGATIVES,
    }
    return ", ".join(name for name, odd in suspects.items() if odd) or "weights that were set by hand"


def warn(model: Model, totals: Totals, schedule: Schedule) -> bool:
    """Gives whether there was cause to."""
    if blown := totals.score_sizes > _LARGEST_MEAN_SCORE * totals.scores:
        logger.warning(
            "the weights have blown up in epoch %i: a score is %.3g in size on average, and past 6 a row stops "
            "learning, so this model is probably useless. The likely cause is %s. Build it again with a lower alpha.",
            schedule.epoch, totals.score_sizes / totals.scores, _likely_settings(model, schedule.alpha),
        )  # fmt: skip
    return blown


def has_long_rows(model: Model) -> bool:
    """This reads whole tables, but it also notices a blow-up that began too late in an epoch to move its mean."""
    tables = (table for name in ("syn1", "syn1neg") if (table := vars(model).get(name)) is not None)
    return not all(np.einsum("ij,ij->i", table, table).max(initial=0) < _LONGEST_ROW**2 for table in tables)
