"""How a job is run."""

import dataclasses
import logging

import gensim
import numpy as np
import pytest
from helpers import (
    ALWAYS,
    EXACT,
    Counted,
    Hook,
    assert_same,
    built,
    corpus_for,
    distance,
    joined,
    lee,
    make,
    program,
    train,
)

import gensim_torchwild
from gensim_torchwild import Doc2Vec, Torchwild, Word2Vec
from gensim_torchwild.engine.plan import Placement
from gensim_torchwild.models import tables
from gensim_torchwild.models.training import planning
from gensim_torchwild.system import machine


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


def plan_of(monkeypatch, words, cpus=8, free=1e12, tables=1e8, stream=False, **options):
    monkeypatch.setattr(machine, "usable_cpus", lambda: cpus)
    monkeypatch.setattr(machine, "free_memory", lambda: free)
    monkeypatch.setattr(planning, "_table_bytes", lambda model: tables)
    return planning.plan_for(Word2Vec(workers=cpus), Torchwild(**options), planning.Work(words, words, 1, stream))


def test_a_small_update_of_a_large_model_moves_no_table(monkeypatch):
    small, large = (plan_of(monkeypatch, words, tables=7e9) for words in (1e7, 1e11))
    assert (small.processes, small.placement) == (False, Placement.IN_PLACE)
    assert (large.processes, large.placement) == (True, Placement.SHARED)


def test_a_stream_and_the_torch_kernel_get_processes_sooner(monkeypatch):
    assert not plan_of(monkeypatch, 1e8, cpus=2).processes
    assert plan_of(monkeypatch, 1e8, cpus=2, stream=True).processes
    assert plan_of(monkeypatch, 2e7, cpus=2, kernel="torch").processes
    assert not plan_of(monkeypatch, 1e7, cpus=2, stream=True).processes


def test_work_is_counted_in_seconds_on_the_clock(monkeypatch):
    assert plan_of(monkeypatch, 1e9, cpus=2).processes and not plan_of(monkeypatch, 1e9, cpus=64).processes


def test_processes_that_do_not_fit_in_memory_become_threads(monkeypatch):
    roomy, tight = (plan_of(monkeypatch, 1e12, cpus=64, free=free) for free in (64e9, 2e9))
    assert roomy.processes and (tight.processes, tight.workers) == (False, 64) and "MB" in tight.reason


def test_one_function_plans_for_every_call(monkeypatch):
    plans, plan_for = [], planning.plan_for
    monkeypatch.setattr(tables, "_LEAST_BYTES", 0)
    monkeypatch.setattr(
        planning, "plan_for", lambda *given, **more: plans.append(plan_for(*given, **more)) or plans[-1]
    )
    model = make("cbow", backend=ALWAYS)
    for call in (lambda: model.build_vocab(lee(9)), model.estimate_memory, lambda: train(model, lee(9))):
        plans.clear()
        call()
        assert plans and all(plan.processes for plan in plans)
    assert len(plans) == 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        plans[0].workers = 2


def test_negatives_are_reused_only_on_a_corpus_as_large_as_the_counts():
    def reuses(count):
        pair = [built("cbow", lee(), vector_size=100, backend=Torchwild(reuse_negatives=on)) for on in (True, False)]
        for model in pair:
            model.train(lee(count), total_examples=count, epochs=1)
        return not np.array_equal(pair[0].syn1neg, pair[1].syn1neg)

    assert reuses(300) and not reuses(100)


@pytest.mark.parametrize(
    ("mode", "alpha", "reuses"), [("dbow", 0.025, True), ("dbow", 0.05, False), ("skipgram", 0.05, True)]
)
def test_documents_that_train_alone_take_fresh_negatives_above_the_default_alpha(mode, alpha, reuses):
    corpus = corpus_for(mode, lee())
    pair = [built(mode, corpus, backend=Torchwild(reuse_negatives=on)) for on in (True, False)]
    for model in pair:
        model.train(corpus, total_examples=len(corpus), epochs=1, start_alpha=alpha)
    assert np.array_equal(pair[0].syn1neg, pair[1].syn1neg) != reuses


@pytest.mark.parametrize("mode", ["cbow", "dm"])
def test_large_jobs_keep_gensims_alphas_in_every_form(monkeypatch, tmp_path, mode):
    monkeypatch.setattr(planning, "_JOBS_A_WORKER", 2)
    corpus = corpus_for(mode, lee())
    (tmp_path / "texts").write_bytes(joined(lee()))
    found, expected = (
        make(mode, corpus, library=each, **EXACT, epochs=1) for each in (gensim_torchwild, gensim.models)
    )
    assert distance(found.syn1, expected.syn1) < 1e-3 and found.min_alpha_yet_reached == expected.min_alpha_yet_reached
    for form in ({"corpus": Counted(corpus)}, {"corpus_file": tmp_path / "texts", "callbacks": [Hook()]}):
        assert_same(make(mode, **form), make(mode, corpus))
