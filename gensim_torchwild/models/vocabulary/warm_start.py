"""Starting a model's words from pretrained vectors, or all its rows from another model's."""

from __future__ import annotations

import logging
from typing import Any

import numpy as np
from gensim.models.keyedvectors import KeyedVectors

from ...bridge import gensim_api
from ...bridge.protocols import Model
from ...files import trees
from ...kernels.interface import MODES
from ...system.arrays import Array, row_chunks
from ...vectors import editing
from ..training.spec import mode_of
from .rebuilding import matching_rows

logger = logging.getLogger("gensim_torchwild")


def warm_start(model: Model, source: Any, freeze: bool) -> int:
    if not isinstance(source, gensim_api.Word2Vec):
        return _take_words(model, source, freeze)
    if source.layer1_size != model.layer1_size and source.wv.vector_size == model.wv.vector_size:
        raise ValueError("with dm_concat, both models need it, and the same window and dm_tag_count; or else pass .wv")
    count = _take_words(model, source.wv, freeze, whole=True)
    _take_outputs(model, source)
    if hasattr(model, "dv") and hasattr(source, "dv"):
        rows, theirs = matching_rows(model.dv, source.dv)
        for part in row_chunks(0, len(rows), model.vector_size):
            editing.set_rows(model.dv, rows[part], source.dv.vectors[theirs[part]])
    return count


def _take_outputs(model: Model, source: Model) -> None:
    rows, theirs = matching_rows(model.wv, source.wv)

    def copy_rows(new: Array, old: Array) -> Array:
        known = (theirs < len(old)) & (rows < len(new))
        new[rows[known]] = old[theirs[known]]
        return new

    def source_has(name: str, used: int) -> bool:
        if not used or getattr(source, name, None) is None:
            logger.warning("the other model has no %s, so those output rows keep their values", name)
            return False
        return True

    if model.negative and source_has("syn1neg", source.negative):
        copy_rows(editing.writable(model, "syn1neg"), source.syn1neg)
    if model.hs and source_has("syn1", source.hs):  # the two trees differ, so the nodes go by way of the words
        words = copy_rows(np.zeros_like(model.syn1), trees.word_rows(trees.Tree.of(source.wv), source.syn1))
        model.syn1 = trees.node_rows(trees.Tree.of(model.wv), words)


def _take_words(model: Model, vectors: Any, freeze: bool, whole: bool = False) -> int:
    wv = model.wv
    if not isinstance(vectors, KeyedVectors):
        raise TypeError(
            f"warm_start takes a model or KeyedVectors, not a {type(vectors).__name__}; "
            "load a file first, by Word2Vec.load(path) or KeyedVectors.load_word2vec_format(path)"
        )
    if not len(wv.vectors):
        raise RuntimeError("there are no words to start yet; call build_vocab() first")
    if vectors.vector_size != wv.vector_size:
        raise ValueError(
            f"the pretrained vectors have size {vectors.vector_size}, and the model's {wv.vector_size}; "
            f"build the model with vector_size={vectors.vector_size}"
        )
    common = [
        (row, vectors.key_to_index[word]) for word, row in wv.key_to_index.items() if word in vectors.key_to_index
    ]
    if not common:
        raise ValueError(
            f"the pretrained vectors, with words such as {vectors.index_to_key[:3]}, have none of the model's, such as "
            f"{wv.index_to_key[:3]}; tokenise the corpus as theirs was"
        )
    rows, theirs = np.array(common).T
    if not (whole or MODES[mode_of(model)].reads_words):
        logger.warning("PV-DBOW reads no word vectors, so these will not affect the documents; pass dbow_words=1")
    shape = "bucket", "min_n", "max_n"
    if getattr(wv, "bucket", 0) and all(getattr(vectors, name, None) == getattr(wv, name) for name in shape):
        editing.writable(wv, "vectors_ngrams")[:] = vectors.vectors_ngrams
        wv.adjust_vectors()
        wv.norms = None
    editing.set_rows(wv, rows, vectors.vectors[theirs])
    _lock(wv, "vectors_lockf", len(wv), rows, freeze)
    return len(rows)


def _lock(owner: Any, name: str, length: int, rows: Array, freeze: bool) -> None:
    locks = np.asarray(getattr(owner, name, 1), np.float32)
    if freeze or locks.size > 1:
        locks = np.resize(locks, length)
        locks[rows] = 0 if freeze else 1
        setattr(owner, name, locks)
