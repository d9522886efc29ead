"""Starting a model's words from pretrained vectors."""

from __future__ import annotations

import logging
from typing import Any

import numpy as np
from gensim.models.keyedvectors import KeyedVectors

from ...kernels.traits import MODES
from ...system.arrays import Array
from ..protocols import Model
from ..training.spec import mode_of
from ..vectors import editing

logger = logging.getLogger("gensim_torchwild")


def warm_start(model: Model, vectors: Any, freeze: bool) -> int:
    wv = model.wv
    if not isinstance(vectors, KeyedVectors):
        raise TypeError(
            f"warm_start takes KeyedVectors, not a {type(vectors).__name__}; "
            "pass another model's .wv, or KeyedVectors.load_word2vec_format(path)"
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
    if not MODES[mode_of(model)].reads_words:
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
