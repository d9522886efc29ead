"""How a job is run."""

import logging

import pytest
from helpers import ALWAYS, lee, make, program

from gensim_torchwild import Doc2Vec, Word2Vec
from gensim_torchwild.engine.processes import machine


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
