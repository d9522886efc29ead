"""`build_vocab(update=True)` on a Doc2Vec: gensim's, but keeping the tags that it would forget."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gensim.models.doc2vec import TaggedLineDocument
from gensim.models.keyedvectors import KeyedVectors

from ...system.arrays import Array
from .. import mapfile
from ..protocols import Model
from ..training.state import engine_options, state_of

logger = logging.getLogger("gensim_torchwild")


def warn_of_reused_tags(model: Model, corpus_iterable: Any, corpus_file: Any) -> None:
    numbered = len(model.dv) - len(model.dv.key_to_index)
    if numbered and (corpus_file is not None or isinstance(corpus_iterable, TaggedLineDocument)):
        logger.warning(
            "a file's lines get the tags 0, 1, 2 ..., and this model has documents 0 to %i already, so training on the "
            "file will overwrite those with its texts. Unless the file begins with those same documents, give it new "
            "tags: [TaggedDocument(d.words, [%i + d.tags[0]]) for d in TaggedLineDocument(path)]",
            numbered - 1, numbered,
        )  # fmt: skip


def grow(model: Model, build: Callable[[], Any]) -> None:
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
    _add_tags(model, found)


def _add_rows(model: Model, moved: Array, count: int) -> None:
    """Make the vectors this many. Row `k` goes to `moved[k]`, and the others are new."""
    old, width = model.dv.vectors[: len(moved)], model.dv.vector_size
    moved, seed = moved[: len(old)], model.seed + mapfile.DOCUMENT_SEED + len(model.dv)

    def rows(first: int) -> Iterator[Array]:
        for part, chunk in mapfile.uniform(seed, first, count, width):
            chunk = (chunk - 0.5) * np.float32(2 / width)
            kept = slice(*moved.searchsorted([part.start, part.stop]))
            chunk[moved[kept] - part.start] = old[kept]
            yield chunk

    appends = len(old) == len(model.dv.vectors) and (not len(old) or moved[-1] == len(old) - 1)
    if not (
        count and engine_options(model) and mapfile.wanted(model) and mapfile.store_if_free(model, count, rows, appends)
    ):
        vectors = np.empty((count, width), np.float32)
        for part, chunk in zip(mapfile.chunks(0, count, width), rows(0), strict=True):
            vectors[part] = chunk
        model.dv.vectors = vectors


def _add_tags(model: Model, found: Any) -> None:
    """Integer tags are their own rows and the others follow them, so new integers push the others down."""
    known = model.dv
    old_numbered = len(known) - len(known.key_to_index)
    numbered = max(old_numbered, len(found) - len(found.key_to_index))
    old_named = known.index_to_key[old_numbered:]
    named = old_named + [tag for tag in found.key_to_index if tag not in known.key_to_index]
    moved = np.r_[0:old_numbered, numbered : numbered + len(old_named)]
    count = numbered + len(named)

    def carried(old: Any, new: Any) -> Any:
        new[moved[: len(old)]] = old[: len(moved)]
        return new

    _add_rows(model, moved, count)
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
