"""Which keys a context predicts: the product of its mean input row with each output row."""

from __future__ import annotations

import logging
from collections.abc import Callable
from itertools import chain, pairwise, repeat
from typing import Any

import numpy as np
from scipy import sparse

from ..corpus.jobs import bounds_of
from ..kernels.traits import MODES
from ..system.arrays import Array
from .corpus import Corpus
from .protocols import Model, Vectors
from .training.spec import mode_of
from .vectors import keys
from .vectors.neighbours import Queries, Search, candidates, keys_at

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
    top = scores.max()
    odds = np.exp(scores - (top - top.clip(-30, 30)))  # gensim's bits, short of where those overflow
    return list(zip(map(wv.index_to_key.__getitem__, places.tolist()), odds[places] / odds.sum(), strict=True))


def _sliceable(contexts: Any) -> tuple[int, Callable[[int, int], list[Any]]]:
    """Their number, and a function that gives some of them."""
    if isinstance(contexts, Corpus):
        recording = contexts._recording

        def some(start: int, stop: int) -> list[Any]:
            bounds = recording.word_bounds[start : stop + 1].tolist()
            return [[recording.words[code] for code in recording.codes[a:b].tolist()] for a, b in pairwise(bounds)]

        return len(contexts), some
    if isinstance(contexts, (str, bytes)) or hasattr(contexts, "columns"):
        raise TypeError(f"contexts must have a list of keys for each, and not be a {type(contexts).__name__}")
    rows = getattr(contexts, "iloc", contexts) if hasattr(contexts, "__getitem__") else (contexts := list(contexts))
    return len(contexts), lambda start, stop: keys.as_items(rows[start:stop])


def _listed(context: Any) -> list[Any]:
    if type(context) is list:
        return context
    if isinstance(context, (str, bytes, *keys.INTEGERS)):
        raise TypeError(f"each context must be a list of keys, not {context!r:.60}; for one context, pass [keys]")
    return [] if context is None else keys.as_keys(context)


def _queries(wv: Vectors, contexts: list[list[Any]]) -> Queries:
    """The mean input row of each context, which is zeros if no key of it is known."""
    lengths, tokens = list(map(len, contexts)), chain.from_iterable(contexts)
    rows = np.fromiter(map(wv.key_to_index.get, tokens, repeat(-1)), np.int64, sum(lengths))
    bounds, rows = bounds_of(rows >= 0)[bounds_of(lengths)], rows[rows >= 0]
    shares = (1 / np.diff(bounds).clip(min=1)).astype(np.float32).repeat(np.diff(bounds))
    means = np.asarray(sparse.csr_matrix((shares, rows, bounds), (len(contexts), len(wv.vectors))) @ wv.vectors)
    for place in np.flatnonzero(np.diff(bounds) < lengths) if getattr(wv, "bucket", 0) else ():
        if words := [word for word in contexts[place] if isinstance(word, str)]:  # FastText knows any of them
            means[place] = wv.get_mean_vector(words, pre_normalize=False)
    return Queries(means.astype(np.float32, copy=False), rows, bounds)


def output_batch(model: Model, contexts: Any, topn: int, among: Any, prior: float | None) -> tuple[Array, Array]:
    if not model.negative or getattr(model, "syn1neg", None) is None:
        raise ValueError(
            "predict_output_batch scores each key's output row, which only a model that was trained with negative "
            "sampling has; a tree has rows for its nodes instead. Train one with negative=5"
        )
    if model.syn1neg.shape[1] != model.wv.vector_size or not MODES[mode_of(model)].reads_words:
        raise ValueError("in PV-DBOW and with dm_concat, the mean of some words predicts nothing; use a Word2Vec")
    if not np.isfinite(prior := model.ns_exponent if prior is None else prior):
        raise ValueError(f"prior must be a finite number, not {prior!r}")
    wv, (total, some) = model.wv, _sliceable(contexts)
    counts = wv.expandos["count"][: min(len(model.syn1neg), len(wv))]
    offsets, allowed = prior * np.log(counts.clip(min=1)), candidates(wv, among, len(counts))
    unknown = np.zeros(total, np.bool_)

    def part_of(start: int, stop: int) -> Queries:
        found = _queries(wv, list(map(_listed, some(start, stop))))
        unknown[start:stop] = (np.diff(found.bounds) == 0) & ~found.vectors.any(axis=1)
        return found

    rows, scores = Search(model.syn1neg, allowed, offsets).best(total, part_of, topn)
    if unknown.any():
        commonest = allowed[np.argsort(-counts[allowed], kind="stable")[: rows.shape[1]]]
        rows[unknown], scores[unknown] = commonest, offsets[commonest]
    return keys_at(wv, rows), np.ascontiguousarray(scores)
