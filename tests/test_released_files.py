"""Whatever a release saved opens, whole, and trains on. `released/write_format1.py` made these files."""

import dataclasses
import pickle

import gensim
import numpy as np
import pytest
from helpers import ROOT, assert_same, train, weights
from released.write_format1 import BASKETS, DOCUMENTS, SETTINGS, TEXTS

from gensim_torchwild import Corpus, Doc2Vec, KeyedVectors, Phrases, Torchwild, Word2Vec

RELEASED = ROOT / "tests/released"
LATER = ["c36929a", "6f3cc63", "3a77764"]


class Release:
    def __init__(self, name):
        self.folder, scan = RELEASED / name, False if name == "format1" else None
        self.options = Torchwild(processes="never", cache_corpus=True, share_negatives=True, parallel_vocab=scan)

    def open(self, name, kind=Word2Vec):
        path = self.folder / name
        return pickle.loads(path.read_bytes()) if path.suffix == ".pickle" else kind.load(str(path))


@pytest.fixture(params=["format1", "dc477c0", *LATER])
def release(request):
    return Release(request.param)


def assert_whole(release, model, name, epochs):
    with np.load(release.folder / "vectors.npz") as saved:
        np.testing.assert_array_equal(np.vstack([model.wv.vectors, model.syn1neg]), saved[name.split(".")[0]])
    assert [epoch["raw_words"] for epoch in model.history] == [360] * epochs


@pytest.mark.parametrize("name", ["word2vec.model", "word2vec.pickle", "doc2vec.model", "doc2vec.pickle"])
def test_models_train_on(release, name):
    model, documents = release.open(name), name.startswith("doc")
    assert type(model) is (Doc2Vec if documents else Word2Vec)
    assert model.backend == (release.options if name == "word2vec.pickle" else "torchwild")
    assert_whole(release, model, name, 4)
    before = weights(model)
    train(model, DOCUMENTS if documents else TEXTS, compute_loss=True)
    assert all((table != before[part]).any() for part, table in weights(model).items())
    assert 0 < model.history[4]["loss"] < model.history[0]["loss"]
    assert not documents or model.dv.most_similar([model.infer_vector(TEXTS[1])])


@pytest.mark.parametrize("name", ["unfinished.model", "unfinished.pickle"])
def test_an_unfinished_run_resumes(release, name):
    model = release.open(name)
    assert_whole(release, model, name, 2)
    model.resume(DOCUMENTS)
    assert [epoch["alpha"] for epoch in model.history] == pytest.approx(np.linspace(0.025, 0.0001, 5)[:4])
    assert model.train_count == 1 and model.history[3]["loss"] < model.history[1]["loss"]


def test_a_model_pickled_under_the_patch(release, patched):
    model = release.open("patched.pickle")
    assert type(model) is gensim.models.Word2Vec and model.backend == release.options
    assert_whole(release, model, "patched", 4)
    assert train(model, TEXTS) == (360, 360) and len(model.history) == 5


def test_options_and_callbacks(release, tmp_path, monkeypatch):
    options, callbacks = release.open("options.pickle"), release.open("callbacks.pickle")
    assert (
        options == release.options == dataclasses.replace(options) and options.private_rows and options.reuse_negatives
    )
    monkeypatch.chdir(tmp_path)
    model = Word2Vec(TEXTS, min_count=1, epochs=50, backend=options, callbacks=callbacks)
    assert len(model.history) == len(Word2Vec.load("run.model").history) == 3


@pytest.mark.parametrize("name", ["dc477c0", *LATER])
def test_fasttext_and_corpora(name):
    release = Release(name)
    model = release.open("fasttext.model")
    np.testing.assert_array_equal(model.wv[["w1", "unseen"]], np.load(release.folder / "fasttext.npy"))
    assert train(model, TEXTS) == (360, 360)
    assert list(Corpus.load(release.folder / "corpus")) == list(release.open("corpus.pickle")) == DOCUMENTS


@pytest.mark.parametrize("suffix", ["model", "pickle"])
@pytest.mark.parametrize("release", LATER, indirect=True)
def test_ids_are_still_keys(release, suffix):
    items, expected = release.open(f"items.{suffix}"), np.load(release.folder / "ids.npy")
    for vectors in (items.wv, release.open(f"ids.{suffix}", KeyedVectors)):
        np.testing.assert_array_equal([vectors[key] for key in range(23)], expected)
    assert 23 not in items.wv and items.wv.most_similar_batch([3], 1)[0][0, 0] == vectors.most_similar(3)[0][0]
    assert train(items, BASKETS) == (360, 360)


@pytest.mark.parametrize("name", ["subwords.model", "subwords.pickle", "fasttext.pickle"])
@pytest.mark.parametrize("release", LATER, indirect=True)
def test_subwords(release, name):
    found = release.open(name, KeyedVectors)
    np.testing.assert_array_equal(
        getattr(found, "wv", found)[["w1", "unseen"]], np.load(release.folder / "fasttext.npy")
    )


@pytest.mark.parametrize("suffix", ["model", "pickle"])
@pytest.mark.parametrize("release", LATER, indirect=True)
def test_phrases(release, suffix):
    theirs = gensim.models.Phrases(TEXTS, min_count=1, threshold=0.5)
    phrases, frozen = (release.open(f"{name}.{suffix}", Phrases) for name in ("phrases", "frozen"))
    assert list(phrases[TEXTS]) == list(frozen[TEXTS]) == list(theirs[TEXTS]) != TEXTS
    for each in (phrases, theirs):
        each.add_vocab(TEXTS[:9])
    assert dict(phrases.vocab) == theirs.vocab


@pytest.mark.parametrize("release", LATER[1:], indirect=True)
def test_walks(release):
    fresh, (counted, expected) = release.open("walks.pickle"), release.open("counted_walks.pickle")
    assert list(fresh) == list(counted) == expected
    assert_same(*(Word2Vec(each, **SETTINGS) for each in (fresh, expected)))
    assert_same(*(Word2Vec(each, **SETTINGS) for each in (counted, expected)))
