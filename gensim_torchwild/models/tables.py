"""Making a model's tables, with gensim's values.

Large ones are made on all cores, and in shared memory if worker processes will train them. Those that follow from the
counts are made by row: gensim takes each row's number for a key, which is slow, and wrong if words are integers.
"""

from __future__ import annotations

import contextlib
import types
from typing import Any

import numpy as np

from ..bridge import gensim_api
from ..bridge.protocols import Model
from ..bridge.state import engine_options
from ..files import mapfile
from ..system import machine, memory
from ..system.arrays import Array
from ..system.threads import threaded_map
from ..vectors.classes import KeyedVectors
from .training import planning
from .training.spec import outline_of

#: A second copy of a smaller table is not worth two file descriptors.
_LEAST_BYTES = 32 << 20


def _fill(model: Model, table: Array, seed: int) -> Array:
    """With the values that gensim gives it from that seed."""

    def fill(part: slice) -> None:
        for rows, chunk in mapfile.uniform(seed, part.start, part.stop, table.shape[1]):
            chunk *= 2
            chunk -= 1
            np.divide(chunk, table.shape[1], out=table[rows])

    list(threaded_map(fill, mapfile.chunks(0, *table.shape), planning.thread_count(model)))
    return table


def _make(model: Model, owner: Any, name: str, shape: tuple[int, int], seed: int | None) -> None:
    """Without a seed it holds zeros."""
    options, size = engine_options(model), 4 * shape[0] * shape[1]
    if not (options and _LEAST_BYTES <= size < machine.free_memory()):
        return
    with contextlib.suppress(MemoryError, memory.RefusedError):  # then gensim's own table will do
        if planning.expects_processes(model, options):
            region = memory.Region(shape, np.float32)
            if seed is not None:
                _fill(model, region.shared(), seed)
            setattr(owner, name, region.private())
        elif seed is not None:
            setattr(owner, name, _fill(model, np.empty(shape, np.float32), seed))


def make_inputs(model: Model) -> None:
    """Before gensim's `init_weights`, which keeps a table that has the right shape."""
    if (options := engine_options(model)) and (traits := outline_of(model, options).traits):
        wv = model.wv
        wanted = [(wv, "vectors_vocab" if traits.subwords else "vectors", len(wv), 0)] * traits.reads_words
        if traits.subwords:
            wanted.append((wv, "vectors_ngrams", wv.bucket, 1))
        if traits.reads_tags and not mapfile.wanted(model):
            wanted.append((model.dv, "vectors", len(model.dv), mapfile.DOCUMENT_SEED))
        for owner, name, rows, seed in wanted:
            if (old := getattr(owner, name, None)) is None or not len(old):
                _make(model, owner, name, (rows, wv.vector_size), model.seed + seed)


def make_outputs(model: Model) -> None:
    """After it, when they are zeros that nothing has touched."""
    for name in ["syn1"] * bool(model.hs) + ["syn1neg"] * bool(model.negative):
        _make(model, model, name, getattr(model, name).shape, None)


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
