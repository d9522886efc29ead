"""Whatever a release saved opens, whole, and trains on. `released/write_format1.py` made these files."""

import dataclasses
import pickle

import gensim
import numpy as np
import pytest
from helpers import ROOT, train, weights
from released.write_format1 import DOCUMENTS, TEXTS

from gensim_torchwild import Doc2Vec, Torchwild, Word2Vec

FOLDER = ROOT / "tests/released/format1"
OPTIONS = Torchwild(processes="never", cache_corpus=True, share_negatives=True, parallel_vocab=False)


def opened(name):
    path = FOLDER / name
    return pickle.loads(path.read_bytes()) if path.suffix == ".pickle" else Word2Vec.load(str(path))


def assert_whole(model, name, epochs):
    with np.load(FOLDER / "vectors.npz") as saved:
        np.testing.assert_array_equal(np.vstack([model.wv.vectors, model.syn1neg]), saved[name.split(".")[0]])
    assert [epoch["raw_words"] for epoch in model.history] == [360] * epochs


@pytest.mark.parametrize("name", ["word2vec.model", "word2vec.pickle", "doc2vec.model", "doc2vec.pickle"])
def test_models_train_on(name):
    model, documents = opened(name), name.startswith("doc")
    assert type(model) is (Doc2Vec if documents else Word2Vec)
    assert model.backend == (OPTIONS if name == "word2vec.pickle" else "torchwild")
    assert_whole(model, name, 4)
    before = weights(model)
    train(model, DOCUMENTS if documents else TEXTS, compute_loss=True)
    assert all((table != before[part]).any() for part, table in weights(model).items())
    assert 0 < model.history[4]["loss"] < model.history[0]["loss"]
    assert not documents or model.dv.most_similar([model.infer_vector(TEXTS[1])])


@pytest.mark.parametrize("name", ["unfinished.model", "unfinished.pickle"])
def test_an_unfinished_run_resumes(name):
    model = opened(name)
    assert_whole(model, name, 2)
    model.resume(DOCUMENTS)
    assert [epoch["alpha"] for epoch in model.history] == pytest.approx(np.linspace(0.025, 0.0001, 5)[:4])
    assert model.train_count == 1 and model.history[3]["loss"] < model.history[1]["loss"]


def test_a_model_pickled_under_the_patch(patched):
    model = opened("patched.pickle")
    assert type(model) is gensim.models.Word2Vec and model.backend == OPTIONS
    assert_whole(model, "patched", 4)
    assert train(model, TEXTS) == (360, 360) and len(model.history) == 5


def test_options_and_callbacks(tmp_path, monkeypatch):
    options, callbacks = opened("options.pickle"), opened("callbacks.pickle")
    assert options == OPTIONS == dataclasses.replace(options) and options.private_rows and options.reuse_negatives
    monkeypatch.chdir(tmp_path)
    model = Word2Vec(TEXTS, min_count=1, epochs=50, backend=options, callbacks=callbacks)
    assert len(model.history) == 3 and len(Word2Vec.load("run.model").history) == 2
