"""Finding the keys that a context predicts, for `predict_output_word` and `predict_output_batch`."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping
from itertools import chain, repeat
from typing import Any

import numpy as np
from scipy import sparse

from ..bridge.protocols import Model, Vectors
from ..inputs.corpus import Corpus
from ..inputs.values import plain, plain_list, sliceable
from ..kernels.interface import Traits
from ..kernels.ranking import mix
from ..system.arrays import Array, bounds_of
from . import keys
from .neighbours import Queries, Search, candidates, finite, keys_at, none_known

_gensim_logger = logging.getLogger("gensim.models.word2vec")
#: The best of each run of this many scores rules most of the others out.
_RUN = 256
#: Skip-gram's default prior is this much below `ns_exponent`. In `benchmarks.baskets` it suits both sets of data.
_BELOW_EXPONENT = 0.25
#: The most floats in one tile of predictions, or of scores.
_TILE_FLOATS = 1 << 19


def _best(scores: Array, count: int) -> Array:
    """Return the places of the highest scores, best first."""
    tops = np.fmax.reduceat(scores, np.arange(0, len(scores), _RUN)) if len(scores) > count * _RUN else scores
    if count < len(tops):
        places = np.flatnonzero(~(scores < np.partition(tops, -count)[-count]))
    else:
        places = np.arange(len(scores))
    return places[np.argsort(-scores[places], kind="stable")[:count]]


def output_word(model: Model, context: Any, topn: int | None) -> list[tuple[Any, Any]] | None:
    """Do the work of `predict_output_word`, for a model that has output rows."""
    wv = model.wv
    known = [word for word in context if word in wv]
    if not known:
        _gensim_logger.warning("All the input context words are out-of-vocabulary for the current model.")
        return None
    if getattr(wv, "bucket", 0):
        vectors = np.array([wv.get_vector(word) for word in known])
    else:
        vectors = wv.vectors.take([wv.get_index(word) for word in known], axis=0)
    hidden = np.add.reduce(vectors) / np.float32(len(vectors) if model.cbow_mean else 1)
    scores = model.syn1neg @ hidden
    count = len(scores) if topn is None else int(topn)
    places = _best(scores, count) if count > 0 else np.zeros(0, np.int64)
    top = scores.max()
    # The scores are shifted only if they could overflow, so that the result is otherwise gensim's to the bit.
    odds = np.exp(scores if -30 <= top <= 30 else scores - (top - top.clip(-30, 30)))
    return list(zip(map(wv.index_to_key.__getitem__, places.tolist()), odds[places] / odds.sum(), strict=True))


class _Predictions(Search):
    """A score is the mean of what each key of a context predicts by itself: a softmax over all output rows."""

    #: A key's predictions are made once for all the contexts of a part.
    QUERIES = 16_384

    def __init__(self, table: Array, rows: Array, offsets: Array) -> None:
        super().__init__(table, rows)
        self._priors = offsets

    def _logits(self, inputs: Array, rows: Array, width: int) -> Iterator[Array]:
        """Yield the logits of some output rows, `width` at a time.

        The last two columns of `inputs` are the factor of the prior, and a term to add.
        """
        room = np.empty(len(inputs) * width, np.float32)
        for part in (rows[first : first + width] for first in range(0, len(rows), width)):
            outputs = np.column_stack([finite(self._table[part]), self._priors[part], np.ones(len(part), np.float32)])
            yield np.matmul(inputs, outputs.T, out=room[: len(inputs) * len(part)].reshape(len(inputs), len(part)))

    def _log_sums(self, inputs: Array) -> Array:
        """Return the logarithm of the softmax's denominator for each input."""
        found = np.full(len(inputs), -np.inf)
        width = min(len(self._priors), _TILE_FLOATS // _RUN)
        for first in range(0, len(inputs), _RUN):
            part = slice(first, first + _RUN)
            for logits in self._logits(inputs[part], np.arange(len(self._priors)), width):
                top = logits.max(axis=1)
                logits -= top[:, None]
                sums = np.exp(logits, out=logits) @ np.ones(logits.shape[1], np.float32)
                found[part] = np.logaddexp(found[part], top + np.log(sums))
        return found

    def _tiles(self, queries: Queries) -> Iterator[tuple[Array, Array, Array]]:
        ones = np.ones(len(queries.vectors), np.float32)
        inputs = np.column_stack([finite(queries.vectors), ones, 0 * ones])
        inputs[:, -1] = -self._log_sums(inputs)
        width = max(_TILE_FLOATS // max(queries.shares.shape) // 32, 4) * 32
        for logits in self._logits(inputs, self._rows, width):
            ones = np.ones(logits.shape[1], np.float32)
            yield mix(queries.shares, np.exp(logits, out=logits)), ones, 0 * ones


def _context(wv: Vectors, given: Any) -> Any:
    """Return a context as a list of keys, or as a dictionary of their weights."""
    if isinstance(given := plain(given), Mapping):
        return dict(zip(plain_list(given, "a context"), plain_list(given.values(), "its weights"), strict=True))
    if given is None or type(given) is list:
        return given or []
    if isinstance(given, tuple) or not keys.is_one_key(wv, given):
        return keys.as_keys(wv, given, "a context")
    raise TypeError(f"each context must be a list of keys, not {given!r:.60}; for one context, pass [keys]")


def _weights(contexts: list[Any], count: int) -> Array:
    if dict not in map(type, contexts):
        return np.ones(count)
    given = [*chain.from_iterable(each.values() if type(each) is dict else repeat(1, len(each)) for each in contexts)]
    for weight in given:
        if not (isinstance(weight, (int, float)) and 0 <= weight < np.inf):
            raise ValueError(f"the weights of a context must be finite numbers and not negative, but one is {weight!r}")
    return np.array(given, np.float64)


def _queries(wv: Vectors, contexts: list[Any]) -> Queries:
    """Return the input row of each distinct key, and their shares in each context. Unknown keys have no share."""
    lengths = list(map(len, contexts))
    tokens = list(chain.from_iterable(contexts))
    try:
        rows = np.fromiter(map(wv.key_to_index.get, tokens, repeat(-1)), np.int64, len(tokens))
    except TypeError as error:
        raise TypeError(f"a context holds something that is no key ({error}); make each a flat list") from None
    weights = _weights(contexts, len(rows))
    places = rows.copy()
    unseen = dict[str, int]()
    if getattr(wv, "bucket", 0):  # FastText has a vector for any word
        for at in np.flatnonzero(rows < 0).tolist():
            if isinstance(tokens[at], str):
                places[at] = len(wv) + unseen.setdefault(tokens[at], len(unseen))
    used = (places >= 0) & (weights > 0)
    bounds = bounds_of(lengths)
    owners = np.arange(len(contexts)).repeat(lengths)[used]
    distinct, columns = np.unique(places[used], return_inverse=True)
    fractions = (weights[used] / np.bincount(owners, weights[used])[owners]).astype(np.float32)
    shares = sparse.csr_matrix((fractions, columns, bounds_of(used)[bounds]), (len(contexts), len(distinct)))
    words = list(unseen)
    known = distinct < len(wv)
    vectors = np.vstack([wv.vectors[distinct[known]], *(wv.get_vector(words[k - len(wv)]) for k in distinct[~known])])
    return Queries(vectors, rows[rows >= 0], bounds_of(rows >= 0)[bounds], shares)


def output_batch(
    model: Model, traits: Traits, contexts: Any, topn: int, among: Any, prior: float | None
) -> tuple[Array, Array]:
    if not model.negative or getattr(model, "syn1neg", None) is None:
        raise ValueError(
            "predict_output_batch scores each key's output row, which only a model that was trained with negative "
            "sampling has; hierarchical softmax has none. Train one with negative=5"
        )
    if traits.concatenates or not traits.reads_words:
        raise ValueError("in PV-DBOW and with dm_concat, the mean of some words predicts nothing; use a Word2Vec")
    if prior is None:
        prior = model.ns_exponent - _BELOW_EXPONENT if traits.pairs else model.ns_exponent
    if not np.isfinite(prior):
        raise ValueError(f"prior must be a finite number, not {prior!r}")
    wv = model.wv
    batch = contexts._recording if isinstance(contexts, Corpus) else sliceable(contexts, "contexts")
    counts = wv.expandos["count"][: min(len(model.syn1neg), len(wv))]
    offsets = (prior * np.log(counts.clip(min=1))).astype(np.float32)
    allowed = candidates(wv, among, len(counts))
    blank = np.zeros(len(batch), np.bool_)  # the contexts that have no known key
    examples: dict[int, list[Any] | None] = {}  # for each part: None if it has a known key, or else its first key

    def part_of(start: int, stop: int) -> Queries:
        part = [_context(wv, each) for each in batch[start:stop]]
        found = _queries(wv, part)
        blank[start:stop] = np.diff(found.shares.indptr) == 0
        examples[start] = None if len(found.left_out) or len(found.vectors) else [*chain.from_iterable(part)][:1]
        return found

    search = (_Predictions if traits.pairs else Search)(model.syn1neg, allowed, offsets)
    rows, scores = search.best(len(batch), part_of, topn)
    if None not in examples.values() and any(examples.values()):
        raise none_known(wv, "any context", next(filter(None, map(examples.get, sorted(examples))))[0])
    if blank.any():  # these get the commonest keys
        commonest = allowed[np.argsort(-counts[allowed], kind="stable")[: rows.shape[1]]]
        alone = np.exp(offsets - np.logaddexp.reduce(offsets)) if traits.pairs else offsets
        rows[blank] = commonest
        scores[blank] = alone[commonest]
    return keys_at(wv, rows), scores
