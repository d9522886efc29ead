"""Whatever the kernel does, on any number of strands, is plain SGD: it gives the oracle's weights."""

import dataclasses
import math

import numpy as np
import pytest
from helpers import distance
from kernel_helpers import CASES, job_of, tables_for, team_of, with_weights
from oracle import Oracle

from gensim_torchwild.kernels.compiled import kernel as compiled
from gensim_torchwild.kernels.compiled.sigmoid import Sigmoid
from gensim_torchwild.kernels.interface import Job, Settings
from gensim_torchwild.kernels.negatives import guide_table
from gensim_torchwild.kernels.tables import Lists, Locks
from gensim_torchwild.kernels.tuning import tuning_of

WORDS = 3000
ALL = {**CASES, **{mode: ({"mode": mode}, ()) for mode in ("subword_skipgram", "subword_cbow")}}
#: A few words are so common that targets, negatives and inputs repeat in most rounds, and within steps.
ODDS = np.r_[[150] * 4, np.ones(WORDS - 4)]


@pytest.fixture
def smooth(monkeypatch):
    """A step of gensim's sigmoid would turn a rounding error into a visible one. These are too fine to see."""
    for name in ("WORD2VEC_SIGMOID", "FASTTEXT_SIGMOID"):
        monkeypatch.setattr(compiled, name, Sigmoid(32, 2**16, 2**22))
    return lambda score, label, sampling: label - 1 / (1 + math.exp(-score)) if abs(score) < 32 else 0


def job_with(lengths, tags, alpha, lead=0, trail=0):
    """Text `k` has `tags` tags of its own. Some words are unknown."""
    words = np.random.default_rng(1).choice(WORDS, sum(lengths), p=ODDS / ODDS.sum()).astype(np.int32)
    words[::37] = -1
    ends = np.cumsum(lengths), np.arange(tags * len(lengths)), tags * np.arange(1, len(lengths) + 1)
    return Job(words, *ends, lead, trail, alpha * np.linspace(1, 0.9, len(lengths)), 3)


def tables_with_everything(settings, scale=0.1):
    random, tables = np.random.default_rng(2), tables_for(settings, scale=scale, words=WORDS)
    docs, ngrams, nodes = (
        random.normal(0, scale / width**0.25, (WORDS, width)).astype(np.float32)
        for width in (settings.size, settings.size, settings.hidden)
    )
    ends = np.r_[0, random.integers(0, 5, WORDS).cumsum()]
    turns = [2 * random.choice(WORDS // (1 + word % 50), n, False) + word % 2 for word, n in enumerate(np.diff(ends))]
    lists = [np.sort(random.choice(WORDS, n, p=ODDS / ODDS.sum())) for n in np.diff(ends)]  # with repeats
    paths, subwords = (Lists(ends, np.concatenate(each).astype(np.uint32)) for each in (turns, lists))
    locks = Locks(np.float32([0.2, 0.1, 0]), np.float32([0.1, 0.2]), np.float32([0.1, 0.05, 0, 0.1, 0.02]))
    tables = tables._replace(guide=guide_table(ODDS), paths=paths, subwords=subwords, locks=locks)
    return with_weights(tables, docs=docs, ngrams=ngrams, nodes=nodes)


def tune(monkeypatch, **changes):
    before = compiled.tuning_of
    monkeypatch.setattr(compiled, "tuning_of", lambda *given: before(*given)._replace(**changes))


@pytest.fixture(autouse=True)
def any_overlap(monkeypatch):
    tune(monkeypatch, most_overlap=math.inf)


def compare(settings, job, miss, tolerance=2e-4, peers=1, scale=0.1, in_turns=True):
    before, tables = (tables_with_everything(settings, scale) for _ in range(2))
    oracle = Oracle(settings, before, miss)
    strands = tuning_of(settings).strands if in_turns else 1
    oracle.train(job, strands)
    kernel = team_of(settings, tables, peers, age=10**9)[0]
    tally = kernel.train(job)
    kernel.end()
    assert tally.predictions == oracle.predictions
    assert tally.reused == tally.predictions * (strands > 1)
    assert tally.loss == pytest.approx(oracle.loss * settings.compute_loss, rel=1e-4 + tolerance)
    for name, start in before.weights.in_use().items():
        assert distance(getattr(tables.weights, name) - start, oracle.weights[name] - start) < tolerance, name
    inputs = "words" if settings.traits.reads_words else "docs"
    assert (getattr(tables.weights, inputs) != getattr(before.weights, inputs)).any()
    return kernel


def settings_for(case, size, negative, hs=False, window=2, **more):
    return Settings(size=size, window=window, negative=negative, hs=hs, reuse_negatives=True, **ALL[case][0], **more)


@pytest.mark.parametrize(
    ("size", "negative", "hs"), [(100, 5, 0), (1, 1, 0), (7, 2, 1), (53, 20, 0), (128, 0, 1), (311, 6, 0)]
)
@pytest.mark.parametrize("case", ALL)
def test_at_a_large_alpha_with_repeats(smooth, case, size, negative, hs):
    settings = settings_for(case, size, negative, bool(hs), compute_loss=size == 100)
    compare(settings, job_with([0, 1, 2, 60, 0, 0, 27] * 10 + [0], len(ALL[case][1]), 0.5), smooth)


@pytest.mark.parametrize("case", ["skipgram", "cbow", "dbow", "dbow_words", "dm"])
def test_strands_that_overlap_too_much_run_in_gensims_order(smooth, monkeypatch, case):
    tune(monkeypatch, most_overlap=-1.0)
    settings = settings_for(case, 7, 5)
    assert tuning_of(settings).strands > 1
    compare(settings, job_with([90] * 10, len(ALL[case][1]), 0.5), smooth, in_turns=False)


@pytest.mark.parametrize("case", ALL)
def test_a_worker_sees_its_own_updates_of_private_rows(smooth, case):
    settings = settings_for(case, 7, 2, True, private_rows=True)
    alpha = 0.025 if settings.traits.pairs else 0.1  # more would leave skip-gram's output rows common
    state = compare(settings, job_with([90] * 25, len(ALL[case][1]), alpha), smooth, peers=2).worker.model
    assert (state.words if case == "subword_skipgram" else state.outputs).reviews["merges"].sum() > 4


@pytest.mark.parametrize("case", ["skipgram", "cbow", "subword_cbow", "subword_skipgram"])
def test_a_piece_of_a_long_text(smooth, case):
    compare(settings_for(case, 7, 2, window=3), job_with([1500], 0, 0.5, lead=300, trail=300), smooth)


@pytest.mark.parametrize(("window", "negative"), [(40, 2), (300, 1), (1, 600)])
@pytest.mark.parametrize("case", ["dbow_words", "dm", "concat", "subword_cbow", "subword_skipgram"])
def test_turns_that_are_long(smooth, case, window, negative):
    settings = dataclasses.replace(settings_for(case, 7, negative, window=window), reuse_negatives=False)
    compare(settings, job_with([90, 1, 20], len(ALL[case][1]), 0.05), smooth, tolerance=1e-3)


@pytest.mark.parametrize("case", ["dm", "subword_cbow", "subword_skipgram"])
def test_gensims_sigmoids_with_saturated_scores(case):
    limit, steps_a_unit, steps = (8, 32, 512) if "subword" in case else (6, 83, 1000)
    saturated = []

    def miss(score, label, sampling):
        if abs(score) >= limit:
            saturated.append(score)
            return (label - (score > 0)) * (sampling and case == "subword_cbow")
        return label - 1 / (1 + math.exp(limit - int((score + limit) * steps_a_unit) * 2 * limit / steps))

    settings = settings_for(case, 100, 5, True, compute_loss=True)
    compare(settings, job_with([90] * 10, len(ALL[case][1]), 0.02), miss, tolerance=5e-3, scale=2.5)
    assert len(saturated) > 10


def test_the_oracle_notices_another_order(smooth, monkeypatch):
    tune(monkeypatch, strands=7)
    with pytest.raises(AssertionError, match="words"):
        compare(settings_for("cbow", 7, 2), job_with([90] * 10, 0, 0.5), smooth)


def test_texts_that_share_a_tag_get_fresh_draws():
    settings, job = settings_for("dbow", 7, 5), job_with([50] * 40, 1, 0.025)
    kernel = team_of(settings, tables_with_everything(settings), 1)[0]
    assert kernel.train(job).reused and not kernel.train(job._replace(tags=job.tags * 0)).reused
    assert not kernel.train(job_of(range(150), [0])).reused


@pytest.mark.parametrize("negative", [32, 256])
@pytest.mark.parametrize("case", ["dbow_words", "cbow"])
def test_rounds_that_are_long(smooth, case, negative):
    settings = settings_for(case, 7, negative, window=1)
    compare(settings, job_with([90] * 10, len(ALL[case][1]), 0.05), smooth, tolerance=1e-3)
