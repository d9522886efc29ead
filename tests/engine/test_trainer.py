"""Epochs, on threads and in processes."""

import numpy as np
import pytest
from helpers import ALWAYS, MODES, assert_same, built, corpus_for, lee, make, program, train

from gensim_torchwild import Torchwild
from gensim_torchwild.engine import trainer


@pytest.mark.parametrize("mode", MODES)
def test_one_worker_gives_the_same_bits_anywhere(mode):
    corpus = corpus_for(mode, lee(80))
    first = make(mode, corpus, hs=1)
    assert_same(first, make(mode, corpus, hs=1, backend=ALWAYS))
    assert_same(first, make(mode, corpus, hs=1, backend=Torchwild(cache_corpus=True)))
    assert not np.array_equal(first.syn1neg, make(mode, corpus, hs=1, seed=2).syn1neg)


def test_same_bits_under_any_hash_seed():
    assert (
        program("same_bits_under_any_hash_seed", PYTHONHASHSEED="1").stdout
        == program("same_bits_under_any_hash_seed", PYTHONHASHSEED="2").stdout
    )


def test_repeated_training_draws_afresh():
    model = built("cbow", lee(50))
    assert len({train(model, lee(50))[0] for _ in range(4)}) > 1


def test_workers_are_reused_and_light():
    program("workers_are_reused_and_light")


def test_finished_workers_stay_finished(monkeypatch):
    """A progress report also asks whether the workers are done, and must not use up the answer."""
    monkeypatch.setattr(trainer, "_REPORT_SECONDS", 1e-5)
    for backend in ("torchwild", ALWAYS):
        assert len(make("cbow", lee(70), epochs=200, workers=2, backend=backend).history) == 200
