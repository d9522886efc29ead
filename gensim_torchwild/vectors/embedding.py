"""From gensim's vectors into torch."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from gensim.models.keyedvectors import KeyedVectors

if TYPE_CHECKING:
    import torch


def to_embedding(vectors: Any, *, freeze: bool = True) -> torch.nn.Embedding:
    """A `torch.nn.Embedding` over the same memory as `model.wv` or `model.dv`.

    Row `vectors.get_index(key)` is the vector of `key`. With `freeze=False` the weight takes gradients, and
    an optimiser changes the gensim model too.
    """
    import torch

    if not isinstance(vectors, KeyedVectors):
        raise TypeError(f"to_embedding takes model.wv or model.dv, not a {type(vectors).__name__}")
    if not vectors.vectors.flags.writeable:
        raise ValueError("these vectors are read-only, which torch cannot respect; load the model with mmap='c'")
    embedding: torch.nn.Embedding = torch.nn.Embedding.from_pretrained(torch.from_numpy(vectors.vectors), freeze=freeze)
    return embedding
