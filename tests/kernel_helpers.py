"""Small tables and jobs for driving a kernel directly."""

import numpy as np

from gensim_torchwild.kernels.compiled.kernel import CompiledKernel
from gensim_torchwild.kernels.interface import Job, Peers
from gensim_torchwild.kernels.negatives import guide_table
from gensim_torchwild.kernels.tables import Locks, Tables, Weights

WORDS = 40


def tables_for(settings, scale=1.0, words=WORDS):
    random, counts = np.random.default_rng(0), np.arange(words, 0, -1) // 4 + 1

    def table(rows, width):
        return (random.normal(size=(rows, width)) * scale / width**0.25).astype(np.float32)

    return Tables(
        Weights(table(words, settings.size), table(3, settings.size), outputs=table(words, settings.hidden)),
        Locks(np.float32([1, 0.5, 0.75]), np.float32([0.5, 1])),
        keep=np.full(words, 2**32 - 1, np.uint32),
        cumulative=counts.cumsum().astype(np.uint32),
        guide=guide_table(counts),
    )


def with_weights(tables, **weights):
    return tables._replace(weights=tables.weights._replace(**weights))


def changed(before, after):
    return {name: getattr(after.weights, name) - table for name, table in before.weights.in_use().items()}


def team_of(settings, tables, size, age=0):
    """Kernels that share the tables, whose rows have had `age` updates."""
    counters = np.full(CompiledKernel.outline(settings).counters, age << 20, np.int64)
    counters[-32:] = 0  # no negative has been drawn, and no turn taken
    return [CompiledKernel(settings, tables, Peers(member=k, size=size, counters=counters)) for k in range(size)]


def job_of(words, tags=(), alpha=0.025, lead=0, trail=0, seed=7):
    ends = np.array([len(words)]), np.array([len(tags)])
    return Job(
        np.array(words, np.int32),
        ends[0],
        np.array(tags, np.int64),
        ends[1],
        lead,
        trail,
        np.full(1, alpha, float),
        seed,
    )


CASES = {
    "skipgram": ({"mode": "skipgram"}, ()),
    "shared": ({"mode": "skipgram", "share_negatives": True}, ()),
    "cbow": ({"mode": "cbow"}, ()),
    "cbow_sum": ({"mode": "cbow", "mean": False}, ()),
    "dbow": ({"mode": "dbow"}, (0, 2)),
    "dbow_words": ({"mode": "dbow_words"}, (1,)),
    "dm": ({"mode": "dm"}, (0, 1)),
    "concat": ({"mode": "concat", "null_word": 5, "tag_count": 2}, (2, 1)),
}
