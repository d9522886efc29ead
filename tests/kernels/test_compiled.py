"""The compiled kernel against a plain NumPy reference."""

import dataclasses
import mmap

import numpy as np
import pytest
from gensim.models.doc2vec import TaggedDocument
from helpers import MODES, corpus_for, distance, make, weights
from kernel_helpers import CASES, WORDS, changed, job_of, reference, tables_for, team_of, with_weights

from gensim_torchwild import Torchwild
from gensim_torchwild.kernels.compiled import hot_rows
from gensim_torchwild.kernels.compiled.kernel import CompiledKernel
from gensim_torchwild.kernels.interface import Settings, Team
from gensim_torchwild.kernels.tables import Locks


@pytest.mark.parametrize("peers", [1, 2], ids=["in place", "hot rows"])
@pytest.mark.parametrize(("size", "negative"), [(1, 1), (7, 5), (19, 2), (33, 9), (101, 5), (211, 15)])
@pytest.mark.parametrize("case", CASES)
def test_negative_sampling_matches_numpy(monkeypatch, case, size, negative, peers):
    monkeypatch.setattr(hot_rows, "most_held_back", lambda workers: 10**6)  # so that a row stays in one place
    own, tags = CASES[case]
    settings = Settings(size=size, window=2, negative=negative, hs=False, shrink_windows=False, **own)
    settings = dataclasses.replace(settings, compute_loss=True, private_rows=True)
    job = job_of(np.random.default_rng(size).integers(-1, WORDS, 150), tags, alpha=0.01)
    before, expected, found = (tables_for(settings, scale=1.5) for _ in range(3))
    loss = reference(settings, expected, job)
    kernel = team_of(settings, found, peers, age=10**9)[0]
    tally = kernel.train(job)
    kernel.end()
    assert tally.loss == pytest.approx(loss, rel=1e-3)
    assert tally.effective_words == (job.words >= 0).sum() + len(tags)
    for name, change in changed(before, found).items():
        assert distance(change, changed(before, expected)[name]) < 5e-3, name


def test_rows_past_four_billion_floats(tmp_path):
    settings = Settings("dm", 300, 2, 5, False)
    rows = 2**32 // 300 + 1000
    with open(tmp_path / "sparse", "w+b") as file:
        file.truncate(rows * 1200)
        docs = np.ndarray((rows, 300), np.float32, mmap.mmap(file.fileno(), 0))
    (tmp_path / "sparse").unlink()
    small = with_weights(tables_for(settings), docs=np.zeros((1, 300), np.float32))._replace(locks=Locks())
    large = with_weights(tables_for(settings), docs=docs)._replace(locks=Locks())
    CompiledKernel(settings, small, Team()).train(job_of(range(20), [0]))
    CompiledKernel(settings, large, Team()).train(job_of(range(20), [rows - 1]))
    assert docs[-1].any() and not docs[:2000].any()
    np.testing.assert_array_equal(docs[-1], small.weights.docs[0])


@pytest.mark.parametrize("seed", range(48))
def test_random_models_and_settings(seed):
    random = np.random.default_rng(seed)

    def choice(*values):
        return values[random.integers(len(values))]

    mode, vocabulary = list(MODES)[seed % len(MODES)], choice(1, 2, 30, 500)
    lengths = [choice(0, 1, 2, 40, 40, 300) for _ in range(12)] + [choice(5, 5, 21_000)]
    corpus = corpus_for(mode, [[f"w{w}" * (w % 5 + 1) for w in random.zipf(1.3, n) % vocabulary] for n in lengths])
    if mode in ("dbow", "dm"):
        corpus = [TaggedDocument(words, random.integers(0, 9, choice(0, 1, 7))) for words, _ in corpus]
    hs, negative = choice((1, 0), (0, 1), (0, 5), (1, 7), (0, 40))
    model = make(
        mode, corpus, hs=hs, negative=negative, min_count=1, workers=choice(1, 2), alpha=0.005,
        vector_size=choice(1, 5, 16, 50), window=choice(1, 5, 30), sample=choice(0, 0.01), compute_loss=True,
        batch_words=choice(1, 100, 10_000), shrink_windows=choice(True, False),
        backend=Torchwild(share_negatives=choice(True, False), cache_corpus=choice(True, False)),
    )  # fmt: skip
    assert [epoch["raw_words"] for epoch in model.history] == [sum(lengths)] * 2
    assert all(np.isfinite(table).all() for table in weights(model).values())
    if hasattr(model, "dv"):
        assert np.isfinite(model.infer_vectors([text.words for text in corpus], epochs=1)).all()
