"""The tables that follow from a vocabulary's counts. They are gensim's, but made by row and not by key.

gensim looks each row's count up as if its number might be a word, which is slow, and wrong if words are integers.
"""

from __future__ import annotations

import types
from typing import Any

import numpy as np

from ...bridge import gensim_api
from ...bridge.protocols import Model
from ...vectors.classes import KeyedVectors


def _by_row(model: Model) -> Any:
    """A stand-in for the model, in whose vocabulary no key can be taken for a row."""
    wv = KeyedVectors(0)
    wv.index_to_key, wv.expandos = range(len(model.wv)), model.wv.expandos
    return types.SimpleNamespace(wv=wv, ns_exponent=model.ns_exponent)


def fill_cum_table(model: Model, domain: int) -> None:
    counts: Any = model.wv.expandos.get("count", ())
    if not len(counts) or len(counts) != len(model.wv) or counts.dtype.kind not in "iu" or counts.max() < 1:
        gensim_api.word2vec["make_cum_table"](stand_in := _by_row(model), domain)
        model.cum_table = stand_in.cum_table
        return
    distinct = np.unique(counts)
    # One at a time, because NumPy's power of a whole array may round otherwise.
    powers = np.array([count ** float(model.ns_exponent) if count > 0 else 0.0 for count in distinct])
    totals = powers[distinct.searchsorted(counts)].cumsum()
    model.cum_table = np.rint(totals / totals[-1] * domain).astype(np.uint32)


def build_tree(model: Model) -> None:
    gensim_api.word2vec["create_binary_tree"](_by_row(model))
