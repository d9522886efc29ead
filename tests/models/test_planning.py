"""How a job is run."""

import logging

import numpy as np
import pytest
from helpers import ALWAYS, built, lee, make, program

from gensim_torchwild import Doc2Vec, Torchwild, Word2Vec
from gensim_torchwild.engine.processes import machine
from gensim_torchwild.kernels.compiled.kernel import CompiledKernel
from gensim_torchwild.models import planning
from gensim_torchwild.models.spec import describe


def test_worker_counts(caplog):
    assert Word2Vec(workers=-1).workers == machine.usable_cpus()
    with pytest.raises(ValueError, match="workers must be at least 1"):
        Doc2Vec(workers=0)
    with caplog.at_level(logging.INFO):
        assert make("cbow", lee(20), workers=999).workers == 999
        make("cbow", lee(20), workers=3, backend=ALWAYS)
    assert f"using {machine.usable_cpus()} workers and not 999" in caplog.text
    assert "with 3 worker processes" in caplog.text


def test_small_jobs_stay_in_the_caller_and_large_ones_do_not():
    program("small_jobs_stay_in_the_caller_and_large_ones_do_not")


@pytest.mark.parametrize(("words", "in_flight"), [(1000, 4), (600_000, 7), (10**8, 1250)])
def test_a_short_run_has_few_jobs_in_flight(words, in_flight):
    model = built("cbow", lee(9), workers=64)
    assert planning.staffing(model, ALWAYS, describe(model, ALWAYS).settings, words, False, 0).in_flight == in_flight


def test_only_that_many_workers_get_jobs(monkeypatch):
    teams, start = [], CompiledKernel.__init__
    monkeypatch.setattr(machine, "usable_cpus", lambda: 64)
    monkeypatch.setattr(CompiledKernel, "__init__", lambda *args: teams.append(args[-1].size) or start(*args))
    make("cbow", lee(), workers=64, epochs=1)
    assert teams == [4] * 4


def test_negatives_are_reused_only_on_a_corpus_as_large_as_the_counts():
    def reuses(count):
        pair = [built("cbow", lee(), vector_size=100, backend=Torchwild(reuse_negatives=on)) for on in (True, False)]
        for model in pair:
            model.train(lee(count), total_examples=count, epochs=1)
        return not np.array_equal(pair[0].syn1neg, pair[1].syn1neg)

    assert reuses(300) and not reuses(100)
