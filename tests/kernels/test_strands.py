"""Steps that share their negatives, against the same steps taken one by one."""

import dataclasses

import numpy as np
import pytest
from helpers import distance
from kernel_helpers import CASES, changed, draws, tables_for, team_of, with_weights

from gensim_torchwild.kernels.compiled import strands
from gensim_torchwild.kernels.compiled.block_step import NEGATIVES, STEPS
from gensim_torchwild.kernels.compiled.kernel import CompiledKernel
from gensim_torchwild.kernels.interface import Job, Settings, Team
from gensim_torchwild.kernels.sampling import alias_table
from gensim_torchwild.kernels.tables import Lists, Locks

WORDS = 4000
ALL = {**CASES, **{mode: ({"mode": mode}, ()) for mode in ("subword_skipgram", "subword_cbow")}}


@pytest.fixture(autouse=True)
def however_small_the_table(monkeypatch):
    monkeypatch.setattr(strands, "_CACHED_BYTES", 0)


def job_with(lengths, tags, alpha, lead=0, trail=0):
    """Text `k` has `tags` tags of its own."""
    words = np.random.default_rng(1).integers(-20, WORDS, sum(lengths)).clip(min=-1).astype(np.int32)
    ends = np.cumsum(lengths), np.arange(tags * len(lengths)), tags * np.arange(1, len(lengths) + 1)
    return Job(words, *ends, lead, trail, alpha * np.linspace(1, 0.5, len(lengths)), 3)


def tables_with_everything(settings):
    """Every negative is word 7, so the order of the draws does not matter."""
    random, tables = np.random.default_rng(2), tables_for(settings, scale=0.3, words=WORDS)
    docs, ngrams, nodes = (
        random.normal(0, 0.1, (400, width)).astype(np.float32) for width in (settings.size,) * 2 + (settings.hidden,)
    )
    ends = np.r_[0, random.integers(0, 5, WORDS).cumsum()]
    lists = Lists(ends, np.concatenate([np.sort(random.choice(400, n, False)) for n in np.diff(ends)]).astype("u4"))
    tables = tables._replace(alias=alias_table(np.arange(WORDS) == 7), paths=lists, subwords=lists)
    return with_weights(tables, docs=docs, ngrams=ngrams, nodes=nodes)


def same_either_way(settings, job, peers=1):
    found = []
    for reuse in (True, False):
        tables = tables_with_everything(settings)
        kernel = team_of(dataclasses.replace(settings, reuse_negatives=reuse), tables, peers, age=10**9)[0]
        tally = kernel.train(job)
        kernel.end()
        found.append((tally, changed(tables_with_everything(settings), tables)))
    (tally, changes), (expected_tally, expected) = found
    assert tally == pytest.approx(expected_tally, rel=2e-3)
    assert not np.array_equal(changes["outputs"], expected["outputs"])
    for name, change in expected.items():
        assert not changes[name].any() if not change.any() else distance(changes[name], change) < 0.03, name


@pytest.mark.parametrize(
    ("size", "negative", "hs", "peers"), [(100, 5, 0, 2), (7, 1, 1, 1), (53, 3, 0, 1), (128, 12, 1, 2)]
)
@pytest.mark.parametrize("case", ALL)
def test_small_steps_add_up_to_the_same_in_any_order(case, size, negative, hs, peers):
    own, tags = ALL[case]
    settings = Settings(size=size, window=2, negative=negative, hs=bool(hs), shrink_windows=False, **own)
    settings = dataclasses.replace(settings, compute_loss=True, private_rows=True)
    same_either_way(settings, job_with([0, 1, 2, 90, 0, 0, 37] * 10 + [0], len(tags), 1e-4 / (1 + negative)), peers)


@pytest.mark.parametrize("mode", ["skipgram", "cbow", "subword_cbow"])
@pytest.mark.parametrize("length", [1001, 3000])
def test_a_piece_of_a_long_text(mode, length):
    settings = Settings(mode, 20, 3, 5, False, shrink_windows=False, private_rows=True)
    same_either_way(settings, job_with([length], 0, 4e-5, lead=300, trail=300))


@pytest.mark.parametrize(("size", "negative"), [(100, 5), (37, 2), (64, 13)])
def test_a_round_is_scored_at_once_and_updated_in_turn(size, negative):
    settings = Settings("dbow", size, 0, negative, False, reuse_negatives=True)
    start = np.random.default_rng(0).normal(0, 0.3, (STEPS, size)).astype(np.float32)
    tables = with_weights(tables_for(settings, scale=0.5, words=WORDS), docs=start.copy())._replace(locks=Locks())
    job = job_with([200] * STEPS, 1, 0.05)
    job = job._replace(words=job.words.clip(min=0))
    docs, outputs, before = start.copy(), tables.weights.outputs.copy(), tables.weights.outputs.copy()
    negatives = draws(tables.alias, job.seed, 200 * negative).reshape(200, negative)
    for turn, (targets, drawn) in enumerate(zip(job.words.reshape(STEPS, -1).T, negatives, strict=True)):
        hidden = docs.copy()
        for first in range(0, negative, NEGATIVES):
            rows = np.column_stack([targets, np.tile(drawn[first : first + NEGATIVES], (STEPS, 1))])
            labels, scores = np.arange(rows.shape[1]) == 0, np.einsum("sd,srd->sr", hidden, outputs[rows])
            gains = (labels - 1 / (1 + np.exp(6 - np.floor((scores + 6) * 83) * 0.012))) * job.alphas[:, None]
            gains *= np.where(labels, first == 0, rows != targets[:, None]) & (abs(scores) < 6)
            for column in np.roll(range(rows.shape[1]), -1):
                for step in range(STEPS)[:: 1 if turn % 2 else -1]:
                    docs[step] += gains[step, column] * outputs[rows[step, column]]
                    outputs[rows[step, column]] += gains[step, column] * hidden[step]
    CompiledKernel(settings, tables, Team()).train(job)
    assert distance(tables.weights.docs - start, docs - start) < 5e-3
    assert distance(tables.weights.outputs - before, outputs - before) < 5e-3


def test_texts_that_share_a_tag_get_fresh_draws():
    found = []
    for reuse in (True, False):
        settings = Settings("dbow", 16, 0, 5, False, reuse_negatives=reuse)
        job, tables = job_with([50] * 40, 1, 0.025), tables_for(settings, words=WORDS)
        CompiledKernel(settings, tables, Team()).train(job._replace(tags=job.tags % 2))
        found.append(tables.weights.docs)
    np.testing.assert_array_equal(*found)
