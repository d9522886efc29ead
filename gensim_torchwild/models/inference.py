"""Vectors for new documents.

Inference only reads the model, so it runs on threads over the model's own arrays: nothing is copied, not
even from a read-only memory map.
"""

from __future__ import annotations

import dataclasses
import logging
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from .._options import Torchwild
from ..corpus.errors import fault_of
from ..corpus.iterables import joined, lexicon_repays, word_ids
from ..corpus.lexicon import Lexicon
from ..corpus.tokens import split_joined
from ..engine.crews import threaded_map
from ..engine.machine import usable_cpus
from ..engine.weights import kernel_ready
from ..kernels.interface import WEIGHTS, Array, Inference, Job, Kernel, Settings, kernel_class, never_stop
from .attachment import attachment_of
from .describe import places_of, settings_of, tables_of, trainable_words, word_index
from .training import check_alpha
from .workers import worker_count

logger = logging.getLogger("gensim_torchwild")

_BATCH_WORDS = 10_000


class _Frozen:
    """A model made ready for inference, with a kernel for each thread that is inside it."""

    def __init__(self, model: Any, settings: Settings) -> None:
        if not len(model.wv.vectors):
            raise RuntimeError("there is nothing to infer with yet; build the vocabulary and train the model first")
        if settings.tag_count != 1:
            raise ValueError(f"a model with dm_tag_count={settings.tag_count} cannot infer one vector for a document")
        words = trainable_words(model)
        weights = {name: getattr(*place) for name, place in places_of(model, settings, words, with_docs=False).items()}
        #: A converted copy would miss later changes to the model's array.
        self.reusable = all(map(kernel_ready, weights.values()))
        self.arrays = {
            name: np.zeros((0, settings.size if name == "docs" else settings.hidden), np.float32) for name in WEIGHTS
        }
        self.arrays |= {name: np.require(array, np.float32, ["C", "A"]) for name, array in weights.items()}
        self.arrays |= tables_of(model, words)
        self.settings = dataclasses.replace(
            settings,
            mode="dbow" if settings.mode == "dbow_words" else settings.mode,
            kernel=settings.kernel if settings.objective else "compiled",
        )
        self.index = word_index(model, words)
        self.stop = never_stop()
        self._idle: list[Kernel] = []
        kernel_class(self.settings.kernel).prepare(self.settings)

    def infer(self, ids: Array, ends: Array, schedule: Inference) -> tuple[Array, int]:
        """The vectors, and how many of the texts had no known word."""
        try:
            kernel = self._idle.pop()
        except IndexError:
            kernel = kernel_class(self.settings.kernel)(self.settings, self.arrays, self.stop)
        rows = np.arange(len(ends) + 1, dtype=np.int64)
        vectors = np.empty((len(ends), self.settings.size), np.float32)
        kernel.infer(Job(ids, ends, rows[:-1], rows[1:], 0, 0, 0.0, 0), schedule, vectors)
        self._idle.append(kernel)
        if not np.isfinite(vectors).all():
            raise FloatingPointError(
                f"an inferred vector is NaN or infinite; alpha={schedule.alpha:g} is probably too high"
            )
        known = np.flatnonzero(ids >= 0).searchsorted(ends)
        return vectors, int(known[0] == 0) + int(np.count_nonzero(known[1:] == known[:-1]))


def _frozen(model: Any, options: Torchwild) -> _Frozen:
    """Kept between calls for as long as the model holds the very same objects."""
    wv, settings = model.wv, settings_of(model, options)
    codes = wv.expandos.get("code")
    parts = [wv.vectors, wv.key_to_index, wv.expandos.get("sample_int"), codes, None if codes is None else codes[0]]
    parts += [getattr(model, name, None) for name in ("syn1", "syn1neg", "cum_table")]
    key = settings, model.sample, len(wv), list(map(id, parts))
    cache = attachment_of(model).cache
    found = cache.get("inference")
    if found is None or found[0] != key:
        found = key, _Frozen(model, settings), parts
        if found[1].reusable:
            cache["inference"] = found
    return found[1]


def _schedule(model: Any, alpha: Any, min_alpha: Any, epochs: Any) -> Inference:
    epochs = operator.index(epochs or model.epochs)
    if epochs < 1:
        raise ValueError(f"epochs must be at least 1, not {epochs}")
    return Inference(
        check_alpha("alpha", alpha or model.alpha), check_alpha("min_alpha", min_alpha or model.min_alpha), epochs
    )


def _tokens(document: Any, position: int) -> Sequence[Any]:
    if type(document) is list:
        return document
    if isinstance(document, str):
        raise TypeError(f"document {position} must be a list of tokens, not a single string; split it first")
    if hasattr(document, "words") and hasattr(document, "tags"):
        raise TypeError(f"document {position} must be a list of tokens; pass its .words")
    if not isinstance(document, Iterable):
        raise TypeError(f"document {position} must be a list of tokens, not {document!r:.80}")
    return list(document)


def _ids(index: Any, texts: list[Sequence[Any]], count: int, first: int) -> Array:
    try:
        return word_ids(index, texts, count)
    except TypeError as error:
        for position, text in enumerate(texts, first):
            if fault := fault_of(text, position, tagged=False):
                raise fault from error
        raise


def _warn(unknown: int, total: int) -> None:
    if unknown:
        logger.warning("%i of %i documents have no known word, so their vectors are small and random", unknown, total)


def infer_vector(model: Any, options: Torchwild, document: Any, alpha: Any, min_alpha: Any, epochs: Any) -> Array:
    tokens, frozen = _tokens(document, 0), _frozen(model, options)
    ids = _ids(frozen.index, [tokens], len(tokens), 0)
    vectors, unknown = frozen.infer(ids, np.array([len(ids)], np.int64), _schedule(model, alpha, min_alpha, epochs))
    _warn(unknown, 1)
    vector: Array = vectors[0]
    return vector


def _batches(documents: Iterable[Any]) -> Iterator[list[Sequence[Any]]]:
    batch: list[Sequence[Any]] = []
    size = 0
    for position, document in enumerate(documents):
        batch.append(list(_tokens(document, position)))
        size += len(batch[-1]) + 1
        if size >= _BATCH_WORDS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _encoded(documents: Iterable[Any], index: Any) -> Iterator[tuple[Any, Array]]:
    """Batches as ids, or as a lexicon and bytes for the thread that takes them to look up."""
    lexicon, decided, texts, words = None, False, 0, 0
    for batch in _batches(documents):
        ends = np.cumsum([len(text) for text in batch], dtype=np.int64)
        count = int(ends[-1])
        if not decided and words > 10 * len(index):
            decided, lexicon = True, Lexicon.of_vocabulary(index) if lexicon_repays(index, words) else None
        data = joined(batch) if lexicon else None
        yield (lexicon, data) if data else _ids(index, batch, count, texts), ends
        texts, words = texts + len(batch), words + count


def infer_vectors(
    model: Any, options: Torchwild, documents: Iterable[Any], alpha: Any, min_alpha: Any, epochs: Any
) -> Array:
    frozen = _Frozen(model, settings_of(model, options))  # its own, so that stopping it stops nobody else
    schedule = _schedule(model, alpha, min_alpha, epochs)

    def infer(batch: tuple[Any, Array]) -> tuple[Array, int]:
        words, ends = batch
        ids = words[0].encode(split_joined(words[1])) if isinstance(words, tuple) else words
        return frozen.infer(ids, ends, schedule)

    threads = 1 if frozen.settings.objective else min(worker_count(model.workers), usable_cpus())
    try:
        results = list(threaded_map(infer, _encoded(documents, frozen.index), threads))
    finally:
        frozen.stop[0] = 1
    vectors = np.concatenate([np.zeros((0, frozen.settings.size), np.float32), *(found for found, _ in results)])
    _warn(sum(unknown for _, unknown in results), len(vectors))
    return vectors
