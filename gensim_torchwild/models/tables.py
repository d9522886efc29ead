"""Making a model's tables, with gensim's values.

Large ones are made on all cores, and in shared memory if worker processes will train them. Those that follow from the
counts are made by row. gensim takes each row's number for a key, which is slow, and wrong if the words are integers.
"""

from __future__ import annotations

import contextlib
import types
from typing import Any

import numpy as np

from ..bridge import disguise, gensim_api
from ..bridge.initial import DOCUMENT_SEED, NGRAM_SEED, initial_rows
from ..bridge.protocols import Model
from ..bridge.state import engine_options
from ..engine.plan import Placement
from ..files import mapfile
from ..kernels.interface import MODES
from ..system import machine, memory
from ..system.arrays import Array, row_chunks
from ..system.threads import threaded_map
from ..vectors import keys
from .training import planning
from .training.spec import mode_of

#: A smaller table is left to gensim. A second copy of it costs less than holding two file descriptors for it.
_LEAST_BYTES = 32 << 20
#: The methods through which gensim reads the counts, and writes the Huffman codes.
_BY_KEY = "get_vecattr", "set_vecattr", "allocate_vecattrs", "get_index"


def _fill(model: Model, table: Array, seed: Any) -> Array:
    """Give a table the values that gensim makes from that seed."""

    def fill(part: slice) -> None:
        for rows, chunk in initial_rows(seed, part.start, part.stop, table.shape[1]):
            table[rows] = chunk

    list(threaded_map(fill, row_chunks(0, *table.shape), planning.thread_count(model)))
    return table


def _make(model: Model, owner: Any, name: str, shape: tuple[int, int], seed_offset: int | None) -> None:
    """Make one table, if it is large. Without a `seed_offset` it holds zeros."""
    size = 4 * shape[0] * shape[1]
    if size < _LEAST_BYTES or not (options := engine_options(model)) or size >= machine.free_memory():
        return
    seed = model.seed + seed_offset if seed_offset else model.seed  # Word2Vec's may be None, or a list
    plan = planning.plan_for(model, options, planning.Work.counted(model), has_tables=False)
    with contextlib.suppress(MemoryError, memory.RefusedError):  # then gensim's own table will do
        if plan.placement is Placement.SHARED:
            region = memory.Region(shape, np.float32)
            if seed_offset is not None:
                _fill(model, region.shared(), seed)
            setattr(owner, name, region.private())
        elif seed_offset is not None:
            setattr(owner, name, _fill(model, np.empty(shape, np.float32), seed))


def make_inputs(model: Model) -> None:
    """Make the input tables. Call it before gensim's `init_weights`, which keeps a table that has the right shape."""
    traits = MODES[mode_of(model)]
    wv = model.wv
    wanted = []
    if traits.reads_words:
        wanted.append((wv, "vectors_vocab" if traits.subwords else "vectors", len(wv), 0))
    if traits.subwords:
        wanted.append((wv, "vectors_ngrams", wv.bucket, NGRAM_SEED))
    if traits.reads_tags and not mapfile.wanted(model):
        wanted.append((model.dv, "vectors", len(model.dv), DOCUMENT_SEED))
    for owner, name, rows, seed_offset in wanted:
        old = getattr(owner, name, None)
        if old is None or not len(old):
            _make(model, owner, name, (rows, wv.vector_size), seed_offset)


def output_names(model: Model) -> list[str]:
    return [name for name, used in (("syn1", model.hs), ("syn1neg", model.negative)) if used]


def make_outputs(model: Model) -> None:
    """Move the output tables. Call it after gensim's `init_weights`, while they are zeros that nothing has touched."""
    for name in output_names(model):
        _make(model, model, name, getattr(model, name).shape, None)


def _by_row(model: Model) -> Any:
    """Return a stand-in for the model, in whose vocabulary every row's number is its key."""
    if disguise.overrides(model.wv, *_BY_KEY) and not keys.has_ids(model.wv):
        return model
    wv = gensim_api.KeyedVectors(0)
    rows = range(len(model.wv))
    wv.index_to_key = rows
    wv.key_to_index = dict(zip(rows, rows, strict=True))
    wv.expandos = model.wv.expandos
    return types.SimpleNamespace(wv=disguise.adopt(wv), ns_exponent=model.ns_exponent)


def fill_cum_table(model: Model, domain: int) -> None:
    counts: Any = model.wv.expandos.get("count", ())
    are_usual = len(counts) == len(model.wv) > 0 and counts.dtype.kind in "iu" and counts.max() > 0
    if not are_usual or disguise.overrides(model.wv, "get_vecattr", "get_index"):
        stand_in = _by_row(model)
        gensim_api.word2vec["make_cum_table"](stand_in, domain)
        model.cum_table = stand_in.cum_table
        return
    distinct = np.unique(counts)
    # One at a time, because NumPy's power of a whole array may round otherwise.
    powers = np.array([count ** float(model.ns_exponent) if count > 0 else 0.0 for count in distinct])
    totals = powers[distinct.searchsorted(counts)].cumsum()
    model.cum_table = np.rint(totals / totals[-1] * domain).astype(np.uint32)


def build_tree(model: Model) -> None:
    gensim_api.word2vec["create_binary_tree"](_by_row(model))
