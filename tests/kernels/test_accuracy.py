"""Every mode against gensim on a real task, with randomness on.

The task is to tell, from the vectors alone, whether two halves come from the same news article of the Lee
corpus. The score is the mean reciprocal rank of each first half's own second half, among 300.
"""

import contextlib
import functools

import numpy as np
import pytest
from helpers import MODES, corpus_for, lee, make

from benchmarks import latent, verdict
from benchmarks.accuracy import ROWS
from gensim_torchwild import Torchwild
from gensim_torchwild.kernels.compiled.hot_rows import Table
from gensim_torchwild.kernels.compiled.kernel import CompiledKernel
from gensim_torchwild.kernels.tables import GuideTable, Locks
from gensim_torchwild.system import machine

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


@pytest.fixture
def paths(monkeypatch):
    """What the kernels of threads really did: their merges of private rows, and their steps on reused negatives."""
    found, train, end = [], CompiledKernel.train, CompiledKernel.end

    def noting_reuse(self, job):
        found.extend(["reused"] * bool((tally := train(self, job)).reused))
        return tally

    def noting_merges(self):
        tables = (each for each in vars(self.worker.model).values() if isinstance(each, Table))
        found.extend("private" for table in tables if table.slots and table.reviews["merges"].any())
        end(self)

    monkeypatch.setattr(CompiledKernel, "train", noting_reuse)
    monkeypatch.setattr(CompiledKernel, "end", noting_merges)
    monkeypatch.setattr(machine, "usable_cpus", lambda: 4)
    return found


@pytest.mark.parametrize("settings", [{}, {"hs": 1, "negative": 0}], ids=["negative sampling", "hierarchical softmax"])
@pytest.mark.parametrize("mode", MODES)
def test_level_with_gensim_at_the_default_alpha(paths, mode, settings):
    chance, settings = np.mean(1 / np.arange(1, 301)), settings | {"alpha": 0.025, "epochs": 30}
    assert score(mode, "torchwild", workers=2, **settings) > bar(mode, **settings) > 2 * chance
    assert set(paths) == ({"private"} if "hs" in settings or mode == "concat" else {"private", "reused"})


@pytest.mark.parametrize("mode", ["skipgram", "cbow", "dbow", "dm"])
def test_level_with_gensim_in_processes_at_a_larger_alpha(mode):
    assert score(mode, Torchwild(processes="always"), workers=2) > bar(mode)


def test_shared_negatives_and_the_torch_kernel():
    assert score("skipgram", Torchwild(share_negatives=True)) > bar("skipgram")
    assert score("dbow", Torchwild(kernel="torch")) > bar("dbow")


def test_private_hot_rows_with_many_workers(paths):
    """Merges that lost their updates would raise the loss by 2.5%."""
    losses = [make("cbow", HALVES * 10, hs=1, compute_loss=True, workers=n).history[-1]["loss"] for n in (1, 4)]
    assert losses[1] == pytest.approx(losses[0], rel=0.01) and "private" in paths


DAMAGE = {
    "negatives are always the first word": lambda tables: tables._replace(
        guide=GuideTable(np.array([[0, 0], [2**32, 1]]))
    ),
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


def judged(row, **options):
    """By the rule of the whole suite, which also checks the path that the row ran on."""
    engine = functools.partial(verdict.run, row, None, options=options)
    with contextlib.closing(verdict.Gensim()) as gensims:
        return verdict.judge(row, None, gensims, engine, range(1, 17), row.path)


HARSH = {"words": 100_000, "alpha": 0.1, "sample": 0, "vector_size": 32, "min_count": 1}
#: Steps whose scores are stale blow up on each of these.
STEEP = {
    "skip-gram": {"kind": "Word2Vec", "sg": 1},
    "CBOW": {"kind": "Word2Vec", "window": 10},
    "PV-DBOW": {"kind": "Doc2Vec", "dm": 0},
    "PV-DM": {"kind": "Doc2Vec", "window": 10},
    "skip-gram with a tree": {"kind": "Word2Vec", "sg": 1, "hs": 1, "negative": 0},
    "FastText skip-gram": {"kind": "FastText", "sg": 1, "bucket": 20_000, "alpha": 0.05},
    "FastText CBOW": {"kind": "FastText", "bucket": 20_000, "alpha": 0.05},
}


@pytest.mark.parametrize("name", STEEP)
def test_large_steps_with_the_default_options(name):
    found = judged(verdict.Row(name, latent.meanings, HARSH | STEEP[name], 3, 1))
    assert found.outcome.startswith("passes") and not found.ours[0].warned, found.cells()


def test_skipgrams_tree_at_a_large_alpha_when_cores_are_busy():
    """Private copies of its nodes would lose a point here."""
    settings = STEEP["skip-gram with a tree"] | {"alpha": 0.15, "sample": 1e-4, "window": 10, "vector_size": 100}
    row = verdict.Row("", latent.meanings, settings | {"words": 160_000, "batch_words": 4000, "min_count": 1}, 3, 2)
    found = judged(row._replace(busy=True), processes="never")
    assert found.outcome.startswith("passes"), found.cells()


def test_the_rule():
    def runs(*scores, length=1.0, path="reused"):
        return [verdict.Run(score, length, 1.0, path) for score in scores]

    level = runs(50, 50, 50)
    assert verdict.decide(runs(49.6, 49.5, 49.4), level, "reused") == "passes"
    assert verdict.decide(runs(53, 50, 47), level, "reused") is None
    assert verdict.decide(runs(48.6, 48.5, 48.4), level, "reused") == "FAILS: score"
    assert verdict.decide(runs(50, 50, 50, length=1.2), level, "reused") == "FAILS: input rows"
    assert "did not run on" in verdict.decide(runs(50, 50, 50, path="fresh"), level, "reused")


def test_a_graph_whose_rows_are_all_young(monkeypatch):
    """A schedule that holds back updates of young rows loses points here."""
    row, start = ROWS["graph_small"]._replace(settings={"sg": 1, "nodes": 2000}), CompiledKernel.__init__

    def all_rows_seem_old(self, settings, tables, team):
        team.counters[:] |= 1 << 50
        start(self, settings, tables, team)

    def mean_score(options):
        return np.mean([verdict.run(row, None, seed, options).score for seed in range(1, 6)])

    least = mean_score(None) - verdict.MARGIN
    assert mean_score({}) > least
    monkeypatch.setattr(CompiledKernel, "__init__", all_rows_seem_old)
    assert mean_score({"processes": "never"}) < least
