"""Weights that blow up without reaching NaN."""

import numpy as np
import pytest
from helpers import ALWAYS, Hook, built, corpus_for, lee, make, train, warnings_in

from gensim_torchwild import Torchwild


@pytest.mark.parametrize(
    "backend", ["torchwild", ALWAYS, Torchwild(kernel="torch")], ids=["threads", "processes", "torch"]
)
@pytest.mark.parametrize("mode", ["cbow", "dbow"])
def test_it_is_said_once_in_the_epoch_when_it_happens(caplog, mode, backend):
    def blow_up(model):
        if len(model.history) == 2:
            model.syn1neg[:] = np.random.default_rng(0).normal(0, 1e5, model.syn1neg.shape)

    corpus = corpus_for(mode, lee())
    train(built(mode, corpus, backend=backend, sample=0), corpus, 4, callbacks=[Hook(on_epoch_end=blow_up)])
    (said,) = warnings_in(caplog)
    assert "blown up in epoch 2" in said and "sample=0" in said


def test_a_rate_that_ruins_the_model_is_named(caplog):
    make("cbow", lee(), alpha=0.9, sample=0)
    assert "alpha=0.9" in warnings_in(caplog)[0]


@pytest.mark.parametrize("mode", ["cbow", "skipgram", "dbow", "dm", "concat"])
def test_a_model_that_has_only_learnt_its_corpus_by_heart_gets_no_warning(caplog, mode):
    make(mode, corpus_for(mode, lee(10)), alpha=0.05, sample=0, epochs=300, min_count=1)
    assert not warnings_in(caplog)
