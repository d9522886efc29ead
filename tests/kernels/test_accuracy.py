"""Every mode against gensim on a real task, with randomness on.

The task is to tell, from the vectors alone, whether two halves come from the same news article of the Lee
corpus. The score is the mean reciprocal rank of each first half's own second half, among 300.
"""

import functools

import numpy as np
import pytest
from helpers import MODES, corpus_for, lee, make

from benchmarks.accuracy import ROWS, passes, scores
from gensim_torchwild import Torchwild
from gensim_torchwild.kernels.compiled.kernel import CompiledKernel
from gensim_torchwild.kernels.tables import Alias, Locks

HALVES = [text[: len(text) // 2] for text in lee()] + [text[len(text) // 2 :] for text in lee()]
#: Room for the luck of one seed. The damaged kernels below lose more.
MARGIN = 0.04


def score(mode, backend, **settings):
    settings = {"vector_size": 32, "epochs": 15, "alpha": 0.05, "window": 3, **settings}
    model = make(mode, corpus_for(mode, HALVES), backend=backend, **settings)
    vectors = model.dv.vectors if hasattr(model, "dv") else np.array([model.wv.get_mean_vector(t) for t in HALVES])
    vectors = vectors - vectors.mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    likeness = vectors[:300] @ vectors[300:].T
    return float(np.mean(1 / (likeness >= likeness.diagonal()[:, None]).sum(axis=1)))


@functools.cache
def bar(mode, **settings):
    return score(mode, "gensim", **settings) - MARGIN


@pytest.mark.parametrize("settings", [{}, {"hs": 1, "negative": 0}], ids=["negative sampling", "hierarchical softmax"])
@pytest.mark.parametrize("mode", MODES)
def test_level_with_gensim(mode, settings):
    chance = np.mean(1 / np.arange(1, 301))
    assert score(mode, Torchwild(processes="always"), workers=2, **settings) > bar(mode, **settings) > 2 * chance


def test_shared_negatives_and_the_torch_kernel():
    assert score("skipgram", Torchwild(share_negatives=True)) > bar("skipgram")
    assert score("dbow", Torchwild(kernel="torch")) > bar("dbow")


def test_private_hot_rows_with_many_workers():
    many = HALVES * 10  # long enough an epoch for hot rows to be used
    losses = [
        make("cbow", many, hs=1, compute_loss=True, workers=workers, backend=Torchwild(processes="always")).history[-1][
            "loss"
        ]
        for workers in (1, 4)
    ]
    assert losses[1] == pytest.approx(losses[0], rel=0.05)


@pytest.mark.parametrize("mode", ["dbow", "dm"])
def test_private_hot_rows_in_a_long_run_of_short_epochs(mode):
    assert score(mode, Torchwild(processes="always"), workers=2, epochs=40) > bar(mode, epochs=40)


DAMAGE = {
    "negatives are always the first word": lambda tables: tables._replace(alias=Alias(np.uint32([0, 0, 0, 1]))),
    "inputs get a twentieth of the error": lambda tables: tables._replace(
        locks=Locks(*(locks / 20 for locks in tables.locks))
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("mode", ["cbow", "skipgram", "dbow", "dm"])
def test_a_damaged_kernel_fails(monkeypatch, mode, damage):
    sound = CompiledKernel.__init__
    monkeypatch.setattr(
        CompiledKernel,
        "__init__",
        lambda self, settings, tables, team: sound(self, settings, DAMAGE[damage](tables), team),
    )
    assert score(mode, Torchwild(processes="never")) < bar(mode)


SEEDS = 5
#: The quick part of `benchmarks.accuracy`. A schedule that holds back updates of young rows loses points on each.
QUICK = {
    "graph": ROWS["graph_small"]._replace(settings={"sg": 1, "nodes": 2000, "vector_size": 64}),
    "ordered": ROWS["ordered"]._replace(settings={"sg": 1, "count": 2500}, workers=8),
}


@functools.cache
def gensims_scores(name):
    return scores(QUICK[name], None, SEEDS, None)


@pytest.mark.parametrize("name", QUICK)
def test_the_quick_part_of_the_suite(name):
    found = scores(QUICK[name], None, SEEDS, {})
    assert passes(found, gensims_scores(name)), (found, gensims_scores(name))


def test_it_fails_when_young_rows_are_private(monkeypatch):
    start = CompiledKernel.__init__

    def all_rows_seem_old(self, settings, tables, team):
        team.ledger[:] |= 1 << 50
        start(self, settings, tables, team)

    monkeypatch.setattr(CompiledKernel, "__init__", all_rows_seem_old)
    found = scores(QUICK["graph"], None, SEEDS, {"processes": "never"})
    assert not passes(found, gensims_scores("graph")), (found, gensims_scores("graph"))
