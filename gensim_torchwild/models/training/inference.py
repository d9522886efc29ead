"""Vectors for new documents.

Inference only reads the model, so it runs on threads over the model's own arrays: nothing is copied, not
even from a read-only memory map. It needs only the tables that the model's mode reads.
"""

from __future__ import annotations

import dataclasses
import itertools
import logging
import operator
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..._options import Torchwild
from ...bridge.protocols import Model
from ...bridge.state import state_of
from ...corpus.errors import fault_of
from ...corpus.job import Limits, Reading, Texts
from ...inputs.queries import texts_to_query, tokens_of
from ...kernels.interface import MODES, Inference, Job, Kernel, Peers, Settings, kernel_class
from ...kernels.tables import Weights
from ...system import bars
from ...system.arrays import Array, is_kernel_ready
from ...system.threads import threaded_map
from . import planning
from .rates import inference_schedule
from .spec import mode_of, paths_of, places_of, settings_of, tables_of, trainable_words, vocabulary_of

logger = logging.getLogger("gensim_torchwild")


class _Frozen:
    """A model made ready for inference, with a kernel for each thread that has used it."""

    def __init__(self, model: Model, settings: Settings, sources: list[Any]) -> None:
        if settings.tag_count != 1:
            raise ValueError(f"a model with dm_tag_count={settings.tag_count} cannot infer one vector for a document")
        words = trainable_words(model)
        weights = {name: getattr(*place) for name, place in places_of(model, settings, words, with_docs=False).items()}
        # If any array has to be converted, this is not kept, since the copy would miss later changes to the model.
        self._in_place = all(map(is_kernel_ready, weights.values())) and all(map(_is_uint32, sources[:2]))
        self._sources = sources
        self._facts = settings, model.sample, len(model.wv)
        self.settings = dataclasses.replace(settings, kernel=settings.kernel if settings.objective else "compiled")
        ready = Weights(**{name: np.require(array, np.float32, ["C", "A"]) for name, array in weights.items()})
        self._tables = tables_of(model, settings, words, guided=False)._replace(weights=ready)
        self.vocabulary = vocabulary_of(model, words, with_tags=False)
        self.idle: list[Kernel] = []
        kernel_class(self.settings.kernel).prepare(self.settings)

    def is_current(self, model: Model, settings: Settings, sources: list[Any]) -> bool:
        same_arrays = self._in_place and all(map(operator.is_, sources, self._sources))
        return same_arrays and self._facts == (settings, model.sample, len(model.wv))

    def follow_tree(self, model: Model, rows: Array | None) -> None:
        """Take up any change to the Huffman paths of these rows, or with None of any, before inferring from them."""
        if self.settings.hs and (paths := paths_of(model, len(self._tables.keep), rows)) is not self._tables.paths:
            self._tables = self._tables._replace(paths=paths)
            self.idle = []

    def infer(
        self, ids: Array, ends: Array, schedule: Inference, idle: list[Kernel], peers: Peers | None = None
    ) -> tuple[Array, int]:
        """Return the vectors of some texts, and how many of them had no known word."""
        try:
            kernel = idle.pop()
        except IndexError:
            kernel = kernel_class(self.settings.kernel)(self.settings, self._tables, peers or Peers())
        rows = np.arange(len(ends) + 1, dtype=np.int64)  # each text's one tag is its row of the result
        vectors = np.empty((len(ends), self.settings.size), np.float32)
        job = Job(ids, ends, tags=rows[:-1], tag_ends=rows[1:], alphas=np.full(len(ends), schedule.alpha))
        kernel.infer(job, schedule, vectors)
        idle.append(kernel)
        if not np.isfinite(vectors).all():
            raise FloatingPointError(
                f"an inferred vector is NaN or infinite; alpha={schedule.alpha:g} is probably too high"
            )
        known = np.flatnonzero(ids >= 0).searchsorted(ends)
        return vectors, int(known[0] == 0) + int(np.count_nonzero(known[1:] == known[:-1]))


def _is_uint32(table: Any) -> bool:
    return table is None or (getattr(table, "dtype", None) == np.uint32 and table.flags.c_contiguous)


def _frozen(model: Model, options: Torchwild) -> _Frozen:
    """Return the model made ready. That is kept between calls, while the arrays that it reads are the same objects."""
    wv = getattr(model, "wv", None)
    if wv is None:
        raise ValueError("inference needs the vocabulary in model.wv; to save memory, drop only its vectors")
    if not wv.key_to_index:
        raise RuntimeError("there is nothing to infer with yet; build the vocabulary and train the model first")
    settings = settings_of(model, options, MODES[mode_of(model)].infers_as)
    state = state_of(model)
    sources = [wv.expandos.get("sample_int"), *map(vars(model).get, ("cum_table", "syn1", "syn1neg"))]
    sources += getattr(wv, "vectors", None), wv.key_to_index
    found: _Frozen | None = state.inference
    if not (found and found.is_current(model, settings, sources)):
        found = state.inference = _Frozen(model, settings, sources)
    return found


def _warn(unknown: int, total: int) -> None:
    if unknown:
        logger.warning("%i of %i documents have no known word, so their vectors are small and random", unknown, total)


def infer_vector(model: Model, options: Torchwild, document: Any, alpha: Any, min_alpha: Any, epochs: Any) -> Array:
    tokens = tokens_of(document, 0)
    frozen = _frozen(model, options)
    try:
        ids = frozen.vocabulary.word_rows(tokens, len(tokens))
    except TypeError as error:
        raise fault_of(tokens, 0, tagged=False) or error from error
    schedule = inference_schedule(model, alpha, min_alpha, epochs)
    frozen.follow_tree(model, ids)
    vectors, unknown = frozen.infer(ids, np.array([len(ids)], np.int64), schedule, frozen.idle)
    _warn(unknown, 1)
    vector: Array = vectors[0]
    return vector


def _jobs(texts: Texts, frozen: _Frozen) -> Iterator[Job]:
    """Yield the jobs that training would make, as rows, but with each long text in one piece."""
    decoder, epoch = texts.jobs(Reading(frozen.vocabulary, Limits.of(0), texts.size or 0))
    pieces: list[Array] = []
    for job in decoder(filter(None, epoch())):
        pieces.append(job.words[job.lead : len(job.words) - job.trail])
        if not job.trail:
            rows = np.concatenate(pieces)
            pieces = []
            yield job._replace(words=rows, word_ends=np.r_[job.word_ends[:-1], len(rows)].astype(np.int64))


def infer_vectors(
    model: Model, options: Torchwild, documents: Iterable[Any], alpha: Any, min_alpha: Any, epochs: Any
) -> Array:
    frozen = _frozen(model, options)
    schedule = inference_schedule(model, alpha, min_alpha, epochs)
    jobs = _jobs(texts_to_query(documents), frozen)
    head = list(itertools.islice(jobs, 2))
    frozen.follow_tree(model, head[0].words if len(head) == 1 else None)
    peers = Peers()
    done: Iterator[tuple[Array, int]]
    if len(head) > 1:
        kernels: list[Kernel] = []  # these are the call's own, so that stopping them stops no other call
        threads = 1 if frozen.settings.objective else planning.thread_count(model)
        done = threaded_map(
            lambda job: frozen.infer(job.words, job.word_ends, schedule, kernels, peers),
            itertools.chain(head, jobs),
            threads,
        )
    else:
        done = (frozen.infer(job.words, job.word_ends, schedule, frozen.idle) for job in head)
    parts = [np.zeros((0, frozen.settings.size), np.float32)]
    unknown = 0
    try:
        with bars.counting(options.progress, "inferring", "documents", operator.length_hint(documents) or None) as add:
            for vectors, without_words in done:
                parts.append(vectors)
                unknown += without_words
                add(len(vectors))
    finally:
        peers.stop[0] = 1
    _warn(unknown, sum(map(len, parts)))
    return np.concatenate(parts)
