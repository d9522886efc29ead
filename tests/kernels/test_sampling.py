"""Random draws have the right distributions."""

import numpy as np
import pytest
from helpers import built, lee
from kernel_helpers import draws, job_of, tables_for
from scipy import stats

from gensim_torchwild import Torchwild
from gensim_torchwild.kernels.compiled.kernel import CompiledKernel
from gensim_torchwild.kernels.interface import Peers, Settings
from gensim_torchwild.kernels.sampling import alias_table
from gensim_torchwild.models.training.spec import describe


@pytest.mark.parametrize(("exponent", "ordered"), [(0.75, 1), (0, 1), (-0.5, 1), (1, 0)])
def test_negatives_follow_the_vocabulary(exponent, ordered):
    model = built("cbow", lee(), ns_exponent=exponent, sorted_vocab=ordered)
    expected = model.wv.expandos["count"].astype(float) ** exponent
    found = np.bincount(draws(describe(model, Torchwild()).tables(None).alias, 1, 2_000_000), minlength=len(expected))
    assert stats.chisquare(found, expected * found.sum() / expected.sum()).pvalue > 0.001


def test_a_word_of_no_weight_is_never_drawn():
    assert set(draws(alias_table(np.array([5, 0, 1, 0, 0, 900])), 1, 100_000)) == {0, 2, 5}


def test_subsampling_and_window_radius_have_the_right_means():
    settings = Settings("skipgram", 4, 5, 1, False)
    arrays = tables_for(settings)
    arrays.keep[:] = 2**30
    tally = CompiledKernel(settings, arrays, Peers()).train(job_of([3] * 200_000))
    assert tally.effective_words == pytest.approx(50_000, rel=0.02)
    assert tally.predictions / tally.effective_words == pytest.approx(6, rel=0.02)
