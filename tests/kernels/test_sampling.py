"""Random draws have the right distributions."""

import numpy as np
import pytest
from helpers import built, lee
from kernel_helpers import job_of, tables_for
from scipy import stats

from gensim_torchwild import Torchwild
from gensim_torchwild.kernels.compiled.kernel import CompiledKernel
from gensim_torchwild.kernels.interface import Peers, Settings
from gensim_torchwild.kernels.negatives import draw_negatives, guide_table
from gensim_torchwild.kernels.tables import Tables
from gensim_torchwild.models.training.spec import describe


def guided(weights):
    return Tables(guide=guide_table(weights))


@pytest.mark.parametrize(("exponent", "ordered"), [(0.75, 1), (0, 1), (-0.5, 1), (1, 0)])
def test_negatives_follow_the_vocabulary(exponent, ordered):
    model = built("cbow", lee(), ns_exponent=exponent, sorted_vocab=ordered)
    expected = model.wv.expandos["count"].astype(float) ** exponent
    tables, expected = describe(model, Torchwild()).tables(None), 2_000_000 * expected / expected.sum()
    independent, even = (np.bincount(draw_negatives(1, tables, 2_000_000, evenly)) for evenly in (False, True))
    assert 0.001 < stats.chisquare(independent, expected).pvalue < 0.999
    searched = np.bincount(draw_negatives(1, tables._replace(guide=Tables().guide), 2_000_000))
    assert 0.001 < stats.chisquare(searched, expected).pvalue < 0.999
    np.testing.assert_allclose(even, expected, rtol=1e-4, atol=8)


def test_an_even_draw_alone_has_the_distribution():
    weights = np.array([9, 5, 5, 5, 1, 15])
    found = np.bincount([draw_negatives(seed, guided(weights), 1, evenly=True)[0] for seed in range(4000)])
    assert stats.chisquare(found, 100 * weights).pvalue > 0.001


def test_a_word_is_not_always_drawn_beside_the_same_others():
    draws = draw_negatives(1, guided(np.ones(1000)), 500_000, evenly=True).reshape(-1, 5)
    beside = np.bincount(draws[(draws == 7).any(axis=1)].ravel())
    assert np.sort(beside)[-2] < 0.25 * beside[7]


def test_no_two_texts_meet_the_same_even_draws():
    texts = draw_negatives(1, guided(np.ones(4000)), 60_000, evenly=True).reshape(-1, 200)
    met = np.zeros((len(texts), 4000))
    np.put_along_axis(met, texts, 1, axis=1)
    assert np.quantile((met @ met.T)[np.triu_indices(len(texts), 1)], 0.99) < 50  # unshuffled, it is over 100


def test_a_word_of_no_weight_is_never_drawn():
    assert set(draw_negatives(1, guided(np.array([5, 0, 1, 0, 0, 900])), 100_000)) == {0, 2, 5}


def test_subsampling_and_window_radius_have_the_right_means():
    settings = Settings("skipgram", 4, 5, 1, False)
    arrays = tables_for(settings)
    arrays.keep[:] = 2**30
    tally = CompiledKernel(settings, arrays, Peers()).train(job_of([3] * 200_000))
    assert tally.effective_words == pytest.approx(50_000, rel=0.02)
    assert tally.predictions / tally.effective_words == pytest.approx(6, rel=0.02)


def test_weights_that_creep_are_not_taken_for_equal():
    weights = np.r_[np.arange(400, 100, -1), [500, 501, 500]]
    firsts = guide_table(weights).runs[:, 1]
    assert firsts.tolist() == [*range(301), 303]
