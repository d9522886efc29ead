"""Vectors for new documents.

Inference only reads the model, so it runs on threads over the model's own arrays: nothing is copied, not
even from a read-only memory map. It needs only the tables that the model's mode reads.
"""

from __future__ import annotations

import dataclasses
import itertools
import logging
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from ..._memo import Same
from ..._options import Torchwild
from ...corpus.arrays import IntegerTexts
from ...corpus.errors import fault_of
from ...corpus.iterables import Chunk
from ...corpus.jobs import NO_TAGS, Limits, bounds_of, job_stops
from ...corpus.recording import Recording
from ...corpus.text.lexicon import Lexicon
from ...corpus.text.tokens import split_joined
from ...engine.weights import kernel_ready
from ...kernels.interface import Inference, Job, Kernel, Peers, Settings, kernel_class
from ...kernels.tables import Weights
from ...kernels.traits import MODES
from ...system.arrays import Array
from ...system.threads import threaded_map
from ..corpus import Corpus
from ..reading import columns, mistakes
from . import alpha as rates
from . import planning
from .spec import mode_of, places_of, settings_of, tables_of, trainable_words, vocabulary_of
from .state import state_of

logger = logging.getLogger("gensim_torchwild")

_LIMITS = Limits.of(0)
#: Some texts: a function that gives their ids, for the thread that takes them to call; and where each ends.
_Batch = tuple[Callable[[], Array], Array]


class _Frozen:
    """A model made ready for inference, with a kernel for each thread that is inside it."""

    def __init__(self, model: Any, settings: Settings) -> None:
        if settings.tag_count != 1:
            raise ValueError(f"a model with dm_tag_count={settings.tag_count} cannot infer one vector for a document")
        words = trainable_words(model)
        weights = {name: getattr(*place) for name, place in places_of(model, settings, words, with_docs=False).items()}
        #: A converted copy would miss later changes to the model's array.
        self.reusable = all(map(kernel_ready, weights.values()))
        self.settings = dataclasses.replace(settings, kernel=settings.kernel if settings.objective else "compiled")
        ready = Weights(**{name: np.require(array, np.float32, ["C", "A"]) for name, array in weights.items()})
        self._tables = tables_of(model, settings, words)._replace(weights=ready)
        self.vocabulary = vocabulary_of(model, words, with_tags=False)
        self.idle: list[Kernel] = []
        kernel_class(self.settings.kernel).prepare(self.settings, inference=True)

    def infer(self, batch: _Batch, schedule: Inference, idle: list[Kernel], team: Peers | None) -> tuple[Array, int]:
        """The vectors, and how many of the texts had no known word."""
        try:
            kernel = idle.pop()
        except IndexError:
            kernel = kernel_class(self.settings.kernel)(self.settings, self._tables, team or Peers())
        ids, ends = batch[0](), batch[1]
        rows = np.arange(len(ends) + 1, dtype=np.int64)
        vectors = np.empty((len(ends), self.settings.size), np.float32)
        kernel.infer(
            Job(ids, ends, rows[:-1], rows[1:], 0, 0, np.full(len(ends), schedule.alpha), 0), schedule, vectors
        )
        idle.append(kernel)
        if not np.isfinite(vectors).all():
            raise FloatingPointError(
                f"an inferred vector is NaN or infinite; alpha={schedule.alpha:g} is probably too high"
            )
        known = np.flatnonzero(ids >= 0).searchsorted(ends)
        return vectors, int(known[0] == 0) + int(np.count_nonzero(known[1:] == known[:-1]))


def _frozen(model: Any, options: Torchwild) -> _Frozen:
    """Kept between calls for as long as the model holds the very same objects."""
    wv = getattr(model, "wv", None)
    if wv is None:
        raise ValueError("inference needs the vocabulary in model.wv; to save memory, drop only its vectors")
    if not wv.key_to_index:
        raise RuntimeError("there is nothing to infer with yet; build the vocabulary and train the model first")
    settings, codes = settings_of(model, options, MODES[mode_of(model)].infers_as), wv.expandos.get("code")
    parts = [getattr(wv, "vectors", None), wv.key_to_index, wv.expandos.get("sample_int"), codes]
    parts += [None if codes is None else codes[0], *map(vars(model).get, ("syn1", "syn1neg", "cum_table"))]
    memo = state_of(model).memo
    found = memo.get(
        "inference", [(settings, model.sample, len(wv), *map(Same, parts))], lambda: _Frozen(model, settings)
    )
    if not found.reusable:
        memo.forget("inference")
    return found


def _schedule(model: Any, alpha: Any, min_alpha: Any, epochs: Any) -> Inference:
    epochs = operator.index(epochs or model.epochs)
    if epochs < 1:
        raise ValueError(f"epochs must be at least 1, not {epochs}")
    return Inference(*rates.for_inference(model, alpha, min_alpha), epochs)


def _tokens(document: Any, position: int) -> list[Any]:
    if type(document) is not list:
        if isinstance(document, str):
            raise TypeError(f"document {position} must be a list of tokens, not a single string; split it first")
        if hasattr(document, "words") and hasattr(document, "tags"):
            raise TypeError(f"document {position} must be a list of tokens; pass its .words")
        if not isinstance(document, Iterable):
            raise TypeError(f"document {position} must be a list of tokens, not {document!r:.80}")
    return list(document)


def _warn(unknown: int, total: int) -> None:
    if unknown:
        logger.warning("%i of %i documents have no known word, so their vectors are small and random", unknown, total)


def infer_vector(model: Any, options: Torchwild, document: Any, alpha: Any, min_alpha: Any, epochs: Any) -> Array:
    tokens, frozen = _tokens(document, 0), _frozen(model, options)
    try:
        ids = frozen.vocabulary.word_rows([tokens], len(tokens))
    except TypeError as error:
        raise fault_of(tokens, 0, tagged=False) or error from error
    batch = lambda: ids, np.array([len(ids)], np.int64)
    vectors, unknown = frozen.infer(batch, _schedule(model, alpha, min_alpha, epochs), frozen.idle, None)
    _warn(unknown, 1)
    vector: Array = vectors[0]
    return vector


def _blocks(documents: Iterable[Any]) -> Iterator[Chunk]:
    """Jobs do not matter here, since a vector depends only on its own text: any run of enough words will do."""
    texts: list[list[Any]] = []
    first = size = 0
    for position, document in enumerate(documents):
        texts.append(_tokens(document, position))
        size += len(texts[-1]) + 1
        if size >= _LIMITS.job:
            yield Chunk(first, texts, bounds_of(list(map(len, texts))), None, NO_TAGS)
            first, texts, size = position + 1, [], 0
    if texts:
        yield Chunk(first, texts, bounds_of(list(map(len, texts))), None, NO_TAGS)


def _python_batches(documents: Iterable[Any], frozen: _Frozen) -> Iterator[_Batch]:
    vocabulary, words, decided = frozen.vocabulary, 0, False
    lexicon: Lexicon | None = None
    for block in _blocks(documents):
        words += block.words
        if not decided and vocabulary.table_repays(words):
            decided, lexicon = True, vocabulary.lexicon_for(words)
        if lexicon and (text := block.joined()) is not None:
            yield lambda table=lexicon, text=text: table.encode(split_joined(text)), block.word_bounds[1:]  # type: ignore[misc]
        else:
            with block.naming_faults():
                yield vocabulary.word_rows(block.texts, block.words).view, block.word_bounds[1:]


def _stored_batches(texts: Recording | IntegerTexts, frozen: _Frozen) -> Iterator[_Batch]:
    recording = texts.record() if isinstance(texts, IntegerTexts) else texts
    rows, bounds = frozen.vocabulary.word_rows([recording.words], len(recording.words)), recording.word_bounds
    for first, stop in itertools.pairwise([0, *job_stops(bounds, NO_TAGS, _LIMITS)]):
        yield (
            rows.take(recording.values(bounds[first], bounds[stop])).view,
            bounds[first + 1 : stop + 1] - bounds[first],
        )


def infer_vectors(
    model: Any, options: Torchwild, documents: Iterable[Any], alpha: Any, min_alpha: Any, epochs: Any
) -> Array:
    mistakes.check_type(documents)
    frozen, schedule = _frozen(model, options), _schedule(model, alpha, min_alpha, epochs)
    stored = documents._recording if isinstance(documents, Corpus) else columns.as_numbers(documents)
    batches = _python_batches(documents, frozen) if stored is None else _stored_batches(stored, frozen)
    head = list(itertools.islice(batches, 2))
    if len(head) < 2:
        results = [frozen.infer(batch, schedule, frozen.idle, None) for batch in head]
    else:
        threads, team = 1 if frozen.settings.objective else planning.thread_count(model), Peers()
        kernels: list[Kernel] = []  # its own, so that stopping them stops nobody else
        try:
            work = itertools.chain(head, batches)
            results = list(threaded_map(lambda batch: frozen.infer(batch, schedule, kernels, team), work, threads))
        finally:
            team.stop[0] = 1
    vectors = np.concatenate([np.zeros((0, frozen.settings.size), np.float32), *(found for found, _ in results)])
    _warn(sum(unknown for _, unknown in results), len(vectors))
    return vectors
