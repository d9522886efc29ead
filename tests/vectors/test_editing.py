"""After vectors are added or replaced, every query, save and export is right."""

import gensim
import numpy as np
import pytest
from gensim.models.doc2vec import TaggedDocument
from helpers import lee, make, tagged, train

from gensim_torchwild import Doc2Vec, FastText, KeyedVectors, Word2Vec, load_facebook_model, save_facebook_model

MODELS = {
    "word2vec": lambda: make("cbow", lee(9), sample=0),
    "tree": lambda: make("cbow", lee(9), hs=1, negative=0),
    "fasttext": lambda: FastText(lee(9), vector_size=20, min_count=2, bucket=999, epochs=1),
    "no ngrams": lambda: FastText(lee(9), vector_size=20, min_count=2, bucket=0, epochs=1),
}
EDITS = {
    "add_vectors": lambda wv, key, vector: wv.add_vectors([key], [vector], replace=True),
    "add_vector": lambda wv, key, vector: wv.add_vector(key, vector),
    "assignment": lambda wv, key, vector: wv.__setitem__(key, vector),
}
NEW = np.linspace(-1, 2, 20, dtype=np.float32)
pytestmark = pytest.mark.filterwarnings("ignore:each add_vector")


@pytest.mark.parametrize("key", ["the", "newcomer"])
@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("kind", MODELS)
def test_queries_saves_and_exports(tmp_path, kind, edit, key):
    model, path = MODELS[kind](), str(tmp_path / "file")
    model.save(path, sep_limit=9)
    model = Word2Vec.load(path, mmap="r")
    model.wv.most_similar("of")
    EDITS[edit](model.wv, key, NEW)
    model.save(path)
    model.wv.save_word2vec_format(path + ".txt", path + ".counts")
    loaded = Word2Vec.load(path)
    found = [model.wv, loaded.wv, KeyedVectors.load_word2vec_format(path + ".txt", path + ".counts")]
    found.append(gensim.models.Word2Vec.load(path).wv)
    if isinstance(model, FastText):
        save_facebook_model(model, path + ".bin")
        found.append(load_facebook_model(path + ".bin").wv)
    for wv in found:
        np.testing.assert_allclose(wv[[key, "of"]], [NEW, model.wv["of"]], atol=1e-5)
        assert wv.most_similar([NEW], topn=1) == [(key, pytest.approx(1))] and len(wv) == len(model.wv)
    assert train(loaded, lee(9))[0]


@pytest.mark.parametrize("times", [1, 30], ids=["rarer than min_count", "common"])
@pytest.mark.parametrize("kind", MODELS)
def test_an_added_key_trains_in_the_next_update(kind, times):
    model, more = MODELS[kind](), [["newcomer", *lee(1)[0][:30]]] * times + lee(12)
    model.wv.vectors_lockf = np.ones(len(model.wv), np.float32)
    model.wv.vectors_lockf[0] = 0
    model.wv.add_vectors(["newcomer"], [NEW])
    model.build_vocab(more, update=True)
    np.testing.assert_allclose(model.wv["newcomer"], NEW, atol=1e-5)
    assert model.wv.get_vecattr("newcomer", "count") == times
    train(model, more, epochs=3)
    assert 1e-4 < np.abs(model.wv["newcomer"] - NEW).max() < 1


def test_reserved_rows_are_never_answers(tmp_path):
    wv = KeyedVectors(2, count=3)
    wv.add_vectors(["a", "b", "a"], [[9, 9], [0, 1], [1, 1]], extras={"count": np.array([1, 2, 3])})
    wv.add_vector("c", [1, 0])
    wv.save_word2vec_format(tmp_path / "file")
    assert (tmp_path / "file").read_text() == "3 2\na 1.0 1.0\nb 0.0 1.0\nc 1.0 0.0\n"
    with np.errstate(invalid="ignore"):
        assert [key for key, _ in wv.most_similar("c")] == wv.most_similar_batch("c", 2)[0][0].tolist() == ["a", "b"]


def test_a_wrong_shape_changes_nothing():
    wv = KeyedVectors(2)
    with pytest.raises(ValueError, match="need vectors of shape"):
        wv.add_vectors(["a"], [[1, 2, 3]])
    assert not wv.key_to_index and not wv.index_to_key


def test_a_documents_vector_is_replaced_in_its_row_and_an_added_one_survives_an_update():
    model = make("dbow", tagged(lee(9)))
    model.dv[3], model.dv[12] = NEW, -NEW
    assert len(model.dv) == 10 and (model.dv.vectors[3] == NEW).all()
    model.build_vocab([TaggedDocument(["the"], [15])], update=True)
    assert model.dv.index_to_key == list(range(16)) and (model.dv[[3, 12]] == [NEW, -NEW]).all()


@pytest.mark.parametrize("count", [5, 9, 20])
@pytest.mark.parametrize("kind", [Word2Vec, FastText, Doc2Vec])
def test_a_second_build_vocab_leaves_each_key_its_own_vector(kind, count):
    def corpus(texts):
        return [TaggedDocument(text, [" ".join(text[:9])]) for text in texts] if kind is Doc2Vec else texts

    model = kind(corpus(lee(9)), vector_size=8, min_count=2, **{"bucket": 99} if kind is FastText else {})
    parts = [model.wv, model.dv] if kind is Doc2Vec else [model.wv]
    before = [{key: part[key].copy() for key in part.index_to_key} for part in parts]
    model.build_vocab(again := corpus(lee(count)[::-1]))
    for part, old in zip(parts, before, strict=True):
        assert len(part.key_to_index) == len(part.vectors) == len(part)
        assert all((part[key] == old[key]).all() for key in part.index_to_key if key in old)
        assert len({row.tobytes() for row in (*part.vectors, *old.values())}) == len({*old, *part.index_to_key})
    assert train(model, again) != (0, 0)
