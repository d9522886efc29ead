"""The tables that follow from a vocabulary's counts. They are gensim's, but made by row and not by key.

gensim looks each row's count up as if its number might be a word, which is slow, and wrong if words are integers.
"""

from __future__ import annotations

import types
from typing import Any

import numpy as np
from gensim.models.keyedvectors import KeyedVectors

from .. import gensim_api, views
from ..protocols import Model


def fill_cum_table(model: Model, domain: int) -> bool:
    """False if the counts are so odd that it is left to gensim."""
    counts: Any = getattr(model.wv, "expandos", {}).get("count", ())
    if not len(counts) or len(counts) != len(model.wv) or counts.dtype.kind not in "iu" or counts.min() < 1:
        return False
    distinct = np.unique(counts)
    # One at a time, because NumPy's power of a whole array may round otherwise.
    powers = np.array([count ** float(model.ns_exponent) for count in distinct])
    totals = powers[distinct.searchsorted(counts)].cumsum()
    model.cum_table = np.rint(totals / totals[-1] * domain).astype(np.uint32)
    return True


def build_tree(model: Model) -> None:
    """gensim's Huffman tree, built on a view of the vocabulary in which no key can be taken for a row."""
    by_row = KeyedVectors(0)
    by_row.index_to_key, by_row.expandos = model.wv.index_to_key, model.wv.expandos
    gensim_api.word2vec["create_binary_tree"](types.SimpleNamespace(wv=views.quick_view(by_row)))
