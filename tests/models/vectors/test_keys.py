"""An integer key is a key."""

import copy
import pickle

import gensim
import numpy as np
import pytest
from gensim.models.doc2vec import TaggedDocument
from helpers import lee, make, tagged, train, warnings_in

import gensim_torchwild
from gensim_torchwild import Doc2Vec, KeyedVectors, Word2Vec

SMALL = {"vector_size": 8, "min_count": 1, "epochs": 1, "workers": 1}
EVEN = 2 * np.random.default_rng(0).integers(100, size=(300, 10))


@pytest.fixture(params=["subclass", "patch"])
def library(request):
    if request.param == "patch":
        request.getfixturevalue("patched")
    return gensim.models if request.param == "patch" else gensim_torchwild


@pytest.mark.parametrize("first", [EVEN, [[0, 0, 0, 1, 1, 2, "a", "b", "c"]], lee(2)], ids=["ids", "rows", "words"])
@pytest.mark.parametrize("settings", [{}, {"hs": 1}, {"backend": "gensim"}], ids=str)
def test_an_update_keeps_every_new_id_and_its_count(library, first, settings):
    first, new = (np.asarray(first).tolist() if first is EVEN else first), (EVEN + 3).tolist()
    model = library.Word2Vec(first, **SMALL, **settings)
    model.build_vocab(new, update=True)
    train(model, new)
    tokens = [token for text in first + new for token in text]
    assert {key: model.wv.get_vecattr(key, "count") for key in model.wv.index_to_key} == {
        key: tokens.count(key) for key in set(tokens)
    }


def test_an_unknown_id_is_unknown_in_every_method(library):
    wv = library.Word2Vec(EVEN, **SMALL).wv
    for unknown in (17, np.int32(17), pytest.importorskip("pyarrow").scalar(17)):
        assert unknown not in wv and not wv.has_index_for(unknown)
        for call in (wv.__getitem__, wv.get_vector, wv.most_similar, wv.distances, wv.most_similar_cosmul):
            with pytest.raises(KeyError):
                call(unknown)
    np.testing.assert_array_equal(wv.get_mean_vector([17, 4]), wv.get_mean_vector([4]))
    assert wv.vectors_for_all([4, 17, 0, 2, 4]).index_to_key == [4, 0, 2]


def test_ids_answer_as_the_same_strings_would():
    arrow, ids = pytest.importorskip("pyarrow"), Word2Vec(EVEN, **SMALL).wv
    words = gensim.models.KeyedVectors(8)
    words.add_vectors(list(map(str, ids.index_to_key)), ids.vectors)
    for name in ("most_similar", "most_similar_cosmul"):
        expected = [(int(key), score) for key, score in getattr(words, name)(["4", "6"], ["8"])]
        for given in ([4, 6], np.array([4, 6]), arrow.array([4, 6])):
            assert getattr(ids, name)(given, 8) == expected
    np.testing.assert_array_equal(ids[arrow.array([4, 6])], words[["4", "6"]])
    np.testing.assert_array_equal(ids.distances(4, np.array([6, 8])), words.distances("4", ["6", "8"]))


def test_row_numbers_keep_working(caplog):
    words, documents = make("cbow", lee(9)).wv, make("dbow", tagged(lee(9))).dv
    assert (words[3] == words.vectors[3]).all() and 3 in documents and (documents[3] == documents.vectors[3]).all()
    assert not warnings_in(caplog)
    large = Word2Vec(EVEN + 1000, **SMALL).wv
    assert 3 not in large and (large[3] == large.vectors[3]).all()
    assert large.most_similar(3) == large.most_similar(large.index_to_key[3])
    (said,) = warnings_in(caplog)
    assert "vectors.vectors[3]" in said


def test_after_any_copy_or_load(tmp_path):
    model = Doc2Vec([TaggedDocument(row, [n]) for n, row in enumerate(EVEN.tolist())], **SMALL)
    model.save(str(tmp_path / "model"))
    model.wv.save(str(tmp_path / "vectors"), sep_limit=9)
    twins = Doc2Vec.load(str(tmp_path / "model")), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)
    for wv in (*(twin.wv for twin in twins), KeyedVectors.load(tmp_path / "vectors"), copy.copy(model.wv)):
        assert type(wv) is KeyedVectors and 17 not in wv and (wv[4] == model.wv[4]).all()
    assert type(model.dv) is KeyedVectors and type(model.to_gensim().wv) is gensim.models.KeyedVectors
    assert type(gensim.models.KeyedVectors.load(str(tmp_path / "vectors"))) is gensim.models.KeyedVectors
    assert b"torchwild" not in pickle.dumps(model.dv)


@pytest.mark.parametrize("binary", [False, True])
def test_ids_are_exported_once_and_come_back(tmp_path, caplog, binary):
    wv, path = Word2Vec([[0] * 9 + [1] * 5 + [7, 7, 2, 1000]], **SMALL).wv, tmp_path / "vectors"
    wv.save_word2vec_format(path, binary=binary)
    back = KeyedVectors.load_word2vec_format(path, binary=binary, key_type=int)
    assert sorted(back.index_to_key) == [0, 1, 2, 7, 1000] and (back[wv.index_to_key] == wv.vectors).all()
    KeyedVectors.load_word2vec_format(path, binary=binary)[2]
    assert "key_type=int" in warnings_in(caplog)[0]
    other = Word2Vec([[7, 3]], **SMALL).wv
    other.intersect_word2vec_format(path, binary=binary)
    assert (other[7] == wv[7]).all() and other.vectors_lockf[other.get_index(7)] == 0
    make("dbow", tagged(lee(9))).dv.save_word2vec_format(path)
    assert [line.split()[0] for line in path.read_text().splitlines()[1:]] == list("012345678")
