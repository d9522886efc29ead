"""A made-up language whose meanings are known, so that a score has little noise and never saturates.

Every word and every text has a direction in a small space. A text draws its words by Zipf's law, tilted towards
its own direction. The score is the correlation between the cosines of the learnt vectors and of those directions.
"""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

import numpy as np
from gensim.models.doc2vec import TaggedDocument

from .tasks import Make

_STEMS, _DIMENSIONS, _TILT, _SCORED = 1000, 4, 4.0, 500
_ENDINGS = "", "ed", "ing"


def _directions(random: Any, count: int) -> Any:
    found = random.normal(size=(count, _DIMENSIONS))
    return found / np.linalg.norm(found, axis=1, keepdims=True)


@functools.lru_cache(2)
def language(words: int) -> tuple[list[list[str]], Any, list[str], Any]:
    """About that many words in texts of 20 to 250, the texts' directions, the stems, and theirs."""
    random = np.random.default_rng(0)
    stems = ["".join(random.choice(list("bdgklmnrstaeiou"), 4 + rank % 4)) + chr(256 + rank) for rank in range(_STEMS)]
    spellings = np.array([stem + ending for stem in stems for ending in _ENDINGS], object)
    meanings, topics = _directions(random, _STEMS), _directions(random, max(words // 90, 20))
    ranks = np.arange(1, len(spellings) + 1)
    odds = (np.exp(_TILT * meanings @ topic).repeat(len(_ENDINGS)) / ranks for topic in topics)
    lengths = (20 * 12.5 ** random.random(len(topics))).astype(int)
    texts = [random.choice(spellings, n, p=p / p.sum()).tolist() for n, p in zip(lengths, odds, strict=True)]
    return texts, topics, stems, meanings


def _agreement(vectors: Any, truth: Any) -> float:
    with np.errstate(all="ignore"):
        vectors = vectors.astype(float) - vectors.mean(axis=0, dtype=float)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        pairs = np.triu_indices(len(truth), 1)
        return 100 * float(np.corrcoef((vectors @ vectors.T)[pairs], (truth @ truth.T)[pairs])[0, 1])


def meanings(make: Make, data: Path | None, kind: str, words: int, unseen: bool = False, **settings: Any) -> float:
    """Of the texts for Doc2Vec, and of the stems otherwise. `unseen` scores inferred texts, or a new ending."""
    texts, topics, stems, truth = language(words)
    if kind == "Doc2Vec":
        model = make(kind, [TaggedDocument(text, [n]) for n, text in enumerate(texts)], **settings)
        vectors = np.array(list(map(model.infer_vector, texts[:_SCORED]))) if unseen else model.dv.vectors[:_SCORED]
        return _agreement(vectors, topics[:_SCORED])
    model = make(kind, texts, **settings)
    known = [rank for rank, stem in enumerate(stems[:_SCORED]) if stem in model.wv.key_to_index]
    return _agreement(model.wv[[stems[rank] + "um" * unseen for rank in known]], truth[known])
