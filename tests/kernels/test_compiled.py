"""The compiled kernel at the limits of its tables and settings."""

import collections
import gc
import mmap
import weakref

import numpy as np
import pytest
from gensim.models.doc2vec import TaggedDocument
from helpers import MODES, assert_same, built, corpus_for, lee, make, train, weights
from kernel_helpers import job_of, tables_for, with_weights

from gensim_torchwild import Torchwild
from gensim_torchwild.kernels.compiled import kernel as kernel_module
from gensim_torchwild.kernels.compiled.kernel import CompiledKernel
from gensim_torchwild.kernels.interface import Peers, Settings
from gensim_torchwild.kernels.tables import Locks


def test_rows_past_four_billion_floats(tmp_path):
    settings = Settings("dm", 300, 2, 5, False)
    rows = 2**32 // 300 + 1000
    with open(tmp_path / "sparse", "w+b") as file:
        file.truncate(rows * 1200)
        docs = np.ndarray((rows, 300), np.float32, mmap.mmap(file.fileno(), 0))
    (tmp_path / "sparse").unlink()
    small = with_weights(tables_for(settings), docs=np.zeros((1, 300), np.float32))._replace(locks=Locks())
    large = with_weights(tables_for(settings), docs=docs)._replace(locks=Locks())
    CompiledKernel(settings, small, Peers()).train(job_of(range(20), [0]))
    CompiledKernel(settings, large, Peers()).train(job_of(range(20), [rows - 1]))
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


@pytest.mark.parametrize("mode", ["skipgram", "dm"])
def test_a_record_that_is_reused_gives_a_new_ones_bits_and_holds_no_model(monkeypatch, mode):
    def small_calls():
        corpus = corpus_for(mode, lee(40))
        model = built(mode, corpus, hs=mode == "skipgram")
        for _ in range(3):
            train(model, corpus)
        return model

    reused = small_calls()
    found, table = weights(reused), weakref.ref(reused.syn1neg)
    del reused
    gc.collect()
    assert kernel_module._spare and table() is None
    monkeypatch.setattr(kernel_module, "_spare", collections.UserDict())
    monkeypatch.setattr(kernel_module._spare, "pop", lambda *_: None)
    assert_same(small_calls(), found)
