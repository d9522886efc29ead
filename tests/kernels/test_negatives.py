"""Reused negatives, and the other ways of drawing them, seen through the kernel itself."""

import tracemalloc

import gensim
import numpy as np
import pytest
from helpers import make, tagged
from kernel_helpers import job_of, tables_for, team_of, with_weights
from scipy import stats

import gensim_torchwild
from gensim_torchwild.kernels.compiled.kernel import CompiledKernel
from gensim_torchwild.kernels.interface import Job, Peers, Settings
from gensim_torchwild.kernels.negatives import guide_table
from gensim_torchwild.kernels.tables import Locks
from gensim_torchwild.kernels.tuning import STRANDS

LARGE = 30_000
STEP = 2.0**-12


def negatives_of(texts, negative=5, size=None, words=LARGE, seed=1, mode="dbow", flat=False, **more):
    """How often each text met each word as a negative, and the words' weights.

    Text `k` has the vector that is small along axis `k` and nothing else, and it never changes.
    """
    settings = Settings(mode, size or len(texts), 0, negative, False, **{"reuse_negatives": True, **more})
    weights = np.r_[0, np.ones(words - 1) if flat else 100 + 10**5 // np.arange(1, words)]  # the target is never drawn
    tables = tables_for(settings, words=words)._replace(
        guide=guide_table(weights), cumulative=weights.cumsum().astype(np.uint32), locks=Locks(docs=np.float32([0]))
    )
    tables = with_weights(tables, docs=STEP * np.eye(len(texts), settings.size, dtype=np.float32))
    tables.weights.outputs[:] = 0
    ends = np.cumsum(texts), np.arange(len(texts) + 1)
    job = Job(np.zeros(ends[0][-1], np.int32), ends[0], ends[1][:-1], ends[1][1:], 0, 0, np.ones(len(texts)), seed)
    CompiledKernel(settings, tables, Peers()).train(job)
    return np.round(tables.weights.outputs[1:, : len(texts)].T / (-0.494 * STEP)).astype(int), weights[1:]


def follows(found, weights, clump):
    """A chi-squared test over 40 groups of words, allowing for draws that come `clump` at a time."""
    groups = np.searchsorted(np.linspace(0, weights.sum(), 41)[1:-1], weights.cumsum())
    seen, expected = np.bincount(groups, found), np.bincount(groups, weights * found.sum() / weights.sum())
    kept = expected > 0
    return stats.chi2.sf(((seen - expected)[kept] ** 2 / expected[kept]).sum() / clump, kept.sum() - 1) > 0.001


@pytest.mark.parametrize("negative", [1, 2, 5, 7, 20])
def test_every_step_gets_all_its_negatives_from_the_right_distribution(negative):
    found = [negatives_of([50] * 100, negative, seed=seed) for seed in range(8)]
    assert all((each.sum(axis=1) == 50 * negative).all() for each, _ in found)
    total, weights = sum(each.sum(axis=0) for each, _ in found), found[0][1]
    assert follows(total, weights, STRANDS) and not follows(total, weights**0.9, STRANDS)


@pytest.mark.parametrize("negative", [2, 4, 5])
def test_fewer_than_five_negatives_are_never_reused(negative):
    allowed, fresh = (negatives_of([50] * 100, negative, reuse_negatives=on)[0] for on in (True, False))
    assert np.array_equal(allowed, fresh) == (negative < 5)


@pytest.mark.parametrize(("negative", "size"), [(6, 100), (5, 100), (5, 1100), (8, 300)])
def test_each_draw_is_used_several_times(negative, size):
    texts = [30] * 100
    reused, fresh = (negatives_of(texts, negative, size, flat=True, reuse_negatives=on)[0] for on in (True, False))
    assert reused.any(axis=0).sum() < 0.3 * fresh.any(axis=0).sum()


@pytest.mark.parametrize("length", [100, 300, 1500, 2250, 3000, 9000])
def test_a_document_meets_a_negative_twice_only_by_chance(length):
    texts = [length] * (9000 // length)
    reused, fresh = (negatives_of(texts, size=100, flat=True, reuse_negatives=on)[0] for on in (True, False))
    assert (reused.sum(axis=1) == fresh.sum(axis=1)).all()
    assert (reused**2).sum() == pytest.approx((fresh**2).sum(), rel=0.02)


@pytest.mark.parametrize(("workers", "reuse"), [(1, True), (5, True), (5, False)])
def test_reused_draws_are_even_across_the_jobs_of_a_team_and_others_are_independent(workers, reuse):
    settings = Settings("dm", 1, 1, 5, False, reuse_negatives=reuse)
    tables = tables_for(settings, words=LARGE)._replace(
        guide=guide_table(np.r_[0, np.ones(LARGE - 1)]), locks=Locks(words=np.float32([0]))
    )
    tables.weights.outputs[:], tables.weights.words[:] = 0, STEP
    for seed, kernel in enumerate(team_of(settings, tables, workers) * (100 // workers)):
        kernel.train(job_of([0] * 9600, alpha=1, seed=seed))
    counts = tables.weights.outputs[1:, 0] / (-0.494 * STEP)
    assert counts.mean() == pytest.approx(160, rel=0.01)
    assert counts.var() < 100 if reuse else counts.var() == pytest.approx(160, rel=0.05)  # reused at random: 1,280


@pytest.mark.parametrize("mode", ["skipgram", "cbow"])
def test_reuse_stops_while_hidden_vectors_overlap_and_then_resumes(mode):
    settings = Settings(mode, 4, 2, 5, False, reuse_negatives=True)
    tables = tables_for(settings)._replace(locks=Locks(words=np.float32([0])))
    kernel, shares = CompiledKernel(settings, tables, Peers()), []
    for value in (0.5, 4, 0.5):
        tables.weights.words[:] = value
        tally = kernel.train(job_of(np.arange(60_000) % 40))
        shares.append(tally.reused / tally.predictions)
    assert shares[0] == 1 and shares[1] < 0.05 and shares[2] > 0.8


def test_memory_does_not_grow_with_negative():
    assert negatives_of([3, 2], 2500)[0].sum(axis=1).tolist() == pytest.approx([7500, 5000], rel=1e-3)

    def peak(negative):
        settings = Settings("dbow", 4, 0, negative, False, reuse_negatives=True)
        tables = tables_for(settings)
        CompiledKernel.prepare(settings)
        tracemalloc.start()
        assert CompiledKernel(settings, tables, Peers()).train(job_of([1], [0], alpha=1e-9)).predictions == 1
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(2_000_000) < 1.05 * peak(5)


def test_document_vectors_are_as_long_as_gensims():
    random = np.random.default_rng(0)
    documents = tagged([(random.zipf(1.15, n) % 20_000).astype(str).tolist() for n in [40, 300, 3000] * 40])
    settings = {"vector_size": 100, "min_count": 1, "epochs": 6, "workers": 2}
    ours, theirs = (
        np.linalg.norm(make("dbow", documents, library=library, **settings).dv.vectors, axis=1).reshape(-1, 3).mean(0)
        for library in (gensim_torchwild, gensim.models)
    )
    np.testing.assert_allclose(ours, theirs, rtol=0.05)
