"""`build_vocab(update=True)` on a Doc2Vec: gensim's, but keeping the tags that it would forget."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any

import numpy as np
from gensim.models.doc2vec import TaggedLineDocument
from gensim.models.keyedvectors import KeyedVectors

from .state import state_of

logger = logging.getLogger("gensim_torchwild")

#: gensim adds this to the model's seed for document vectors.
DOCUMENT_SEED = 7919


def warn_of_reused_tags(model: Any, corpus_iterable: Any, corpus_file: Any) -> None:
    numbered = len(model.dv) - len(model.dv.key_to_index)
    if numbered and (corpus_file is not None or isinstance(corpus_iterable, TaggedLineDocument)):
        logger.warning(
            "a file's lines get the tags 0, 1, 2 ..., and this model has documents 0 to %i already, so training on the "
            "file will overwrite those with its texts. Unless the file begins with those same documents, give it new "
            "tags: [TaggedDocument(d.words, [%i + d.tags[0]]) for d in TaggedLineDocument(path)]",
            numbered - 1, numbered,
        )  # fmt: skip


def grow(model: Any, build: Callable[[], Any]) -> None:
    if not len(model.wv.vectors):
        raise RuntimeError("there is no vocabulary to update yet; call build_vocab() without update=True first")
    known, null_word = model.dv, model.null_word
    # With null_word set, gensim would add the padding word a second time and orphan the trained one.
    model.dv, model.null_word = KeyedVectors(known.vector_size), null_word and "\0" not in model.wv.key_to_index
    try:
        state_of(model).known_tags = len(known)
        build()
        found = model.dv
    finally:
        state_of(model).known_tags = 0
        model.dv, model.null_word = known, null_word
    _add_tags(known, found, model.seed + DOCUMENT_SEED + len(known))


def _add_tags(known: Any, found: Any, seed: int) -> None:
    """Integer tags are their own rows and the others follow them, so new integers push the others down."""
    old_numbered = len(known) - len(known.key_to_index)
    numbered = max(old_numbered, len(found) - len(found.key_to_index))
    old_named = known.index_to_key[old_numbered:]
    named = old_named + [tag for tag in found.key_to_index if tag not in known.key_to_index]
    moved = np.r_[0:old_numbered, numbered : numbered + len(old_named)]
    count = numbered + len(named)

    def carried(old: Any, new: Any) -> Any:
        new[moved[: len(old)]] = old[: len(moved)]
        return new

    fresh = np.random.default_rng(seed).random((count, known.vector_size), np.float32)
    fresh -= 0.5
    fresh *= 2 / known.vector_size
    known.vectors = carried(known.vectors, fresh)
    if len(getattr(known, "vectors_lockf", ())) > 1:
        known.vectors_lockf = carried(np.resize(known.vectors_lockf, len(moved)), np.ones(count, np.float32))
    known.expandos = {name: carried(old, np.zeros(count, old.dtype)) for name, old in known.expandos.items()}
    known.index_to_key = [*range(numbered), *named]
    known.key_to_index = {tag: row for row, tag in enumerate(named, numbered)}
    known.norms = None
    rows = [known.key_to_index[tag] for tag in found.key_to_index]
    for name, counts in found.expandos.items():
        known.expandos.setdefault(name, np.zeros(count, counts.dtype))[rows] += counts[
            list(found.key_to_index.values())
        ]
