"""Which keys a context predicts: the product of its mean input row with each output row."""

from __future__ import annotations

import logging
from typing import Any

import numpy as np

from ..system.arrays import Array
from .protocols import Model

_gensim_logger = logging.getLogger("gensim.models.word2vec")
#: The best of each run of this many scores rules most of the others out.
_RUN = 256


def _best(scores: Array, count: int) -> Array:
    """The places of the highest scores, in order."""
    tops = np.fmax.reduceat(scores, np.arange(0, len(scores), _RUN))
    places = np.flatnonzero(~(scores < np.sort(tops)[-count])) if count < len(tops) else np.arange(len(scores))
    return places[np.argsort(-scores[places], kind="stable")[:count]]


def output_word(model: Model, context: Any, topn: int | None) -> list[tuple[Any, Any]] | None:
    """For a model that has output rows."""
    wv = model.wv
    vectors = [wv.get_vector(word) for word in context if word in wv]
    if not vectors:
        _gensim_logger.warning("All the input context words are out-of-vocabulary for the current model.")
        return None
    hidden = np.add.reduce(vectors) / np.float32(len(vectors) if model.cbow_mean else 1)
    scores = model.syn1neg @ hidden
    places = _best(scores, len(scores) if topn is None else topn) if topn is None or topn > 0 else np.zeros(0, np.int64)
    odds = np.exp(scores - scores.max())
    return list(zip(map(wv.index_to_key.__getitem__, places.tolist()), odds[places] / odds.sum(), strict=True))
