"""An integer key is a key."""

import copy
import pickle

import gensim
import hypothesis
import joblib
import numpy as np
import pytest
from gensim.models.doc2vec import TaggedDocument
from helpers import lee, make, tagged, train, warnings_in
from hypothesis import strategies as st

import gensim_torchwild
from gensim_torchwild import Doc2Vec, KeyedVectors, Word2Vec
from gensim_torchwild.vectors import census
from gensim_torchwild.vectors.keys import has_ids

SMALL = {"vector_size": 8, "min_count": 1, "epochs": 1, "workers": 1}
EVEN = 2 * np.random.default_rng(0).integers(100, size=(300, 10))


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
    document = make("dbow", tagged(lee(9)))
    assert (document[3] == document.dv.vectors[3]).all()


def test_with_any_other_integer_key_an_integer_is_only_a_key(library):
    wv = library.Word2Vec([[*row, "a", "b"] for row in (EVEN + 1000).tolist()], **SMALL).wv
    for row in (0, 1, 50):
        assert row not in wv
        for call in (wv.__getitem__, wv.most_similar, lambda key: wv.most_similar_batch([1000], among=[key])):
            with pytest.raises(KeyError):
                call(row)
    assert 3 not in copy.copy(wv) and 3 not in copy.deepcopy(wv)
    pickled = pickle.dumps(wv)
    gensim_torchwild.unpatch()
    assert 3 not in pickle.loads(pickled)


def test_a_joblib_worker_gives_the_same_answers():
    wv = Word2Vec(EVEN, **SMALL).wv
    assert joblib.Parallel(2, timeout=100)(map(joblib.delayed(wv.__contains__), (3, 4))) == [False, True]


@pytest.mark.parametrize("count", [5, 20_000])
def test_a_key_that_is_renamed(count):
    wv = KeyedVectors(1)
    wv.add_vectors([*(f"w{n}" for n in range(count)), "77", "last"], np.ones((count + 2, 1)))
    assert 3 in wv
    wv.index_to_key[count], wv.key_to_index[77] = 77, wv.key_to_index.pop("77")
    assert 3 not in wv
    wv.index_to_key[count], wv.key_to_index["word"] = "word", wv.key_to_index.pop(77)
    assert 3 in wv


def test_baskets_as_long_as_a_vector_are_baskets():
    wv = Word2Vec(EVEN, **SMALL).wv
    baskets, arrow = EVEN[:3, :8], pytest.importorskip("pyarrow")
    expected = [[key for key, _ in wv.most_similar(basket, topn=4)] for basket in baskets.tolist()]
    padded = np.ma.masked_equal(np.c_[baskets, [2, 2, 2]] - np.r_[[0] * 8, 3], -1)
    for given in (
        baskets,
        baskets.tolist(),
        list(baskets),
        list(map(tuple, baskets)),
        arrow.array(list(baskets)),
        padded,
    ):
        assert wv.most_similar_batch(given, 4)[0].tolist() == expected
    assert [key for key, _ in wv.most_similar(baskets[0], topn=4)] == expected[0]


def test_what_has_two_meanings_is_refused():
    wv, tags = Word2Vec(EVEN, **SMALL).wv, make("dbow", tagged(lee(30))).dv
    mask, floats = np.arange(len(wv)) > 50, np.r_[EVEN[0, :7], np.nan]
    for said, call in (
        ("mask", lambda: wv.most_similar_batch([4], among=mask)),
        ("mask", lambda: wv.most_similar_batch(mask.tolist())),
        ("mask", lambda: tags[mask[:30]]),
        ("mask", lambda: wv.most_similar(mask)),
        ("masked", lambda: wv.most_similar_batch(np.ma.masked_equal([4, 6], 6))),
        ("ids or a vector", lambda: wv.most_similar_batch(floats[None])),
        ("ids or a vector", lambda: wv.most_similar(floats[::-1])),
        ("keys or a vector", lambda: tags.most_similar(np.arange(20))),
    ):
        with pytest.raises((TypeError, ValueError), match=said):
            call()


def test_a_missing_tag_is_never_another_documents():
    arrow, pandas = pytest.importorskip("pyarrow"), pytest.importorskip("pandas")
    for tags in (
        arrow.chunked_array([arrow.array(["x", None, "y"]).dictionary_encode()]),
        arrow.DictionaryArray.from_arrays([0, 1, 0], ["x", None]),
        arrow.array([[1], [None], [2]]),
        pandas.Series(["x", None, "y"], dtype="category"),
        np.ma.masked_equal([4, 5, 6], 5),
        [1, float("nan"), 2],
    ):
        with pytest.raises(ValueError, match="tag of text 1 .* is missing"):
            gensim_torchwild.Corpus([["a"]] * 3, tags=tags)
    with pytest.raises(TypeError, match="True or False"):
        gensim_torchwild.Corpus([["a"]] * 3, tags=np.arange(3) > 1)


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
def test_ids_are_exported_once_and_come_back(tmp_path, binary):
    wv, path = Word2Vec([[0] * 9 + [1] * 5 + [7, 7, 2, 1000]], **SMALL).wv, tmp_path / "vectors"
    wv.save_word2vec_format(path, binary=binary)
    back = KeyedVectors.load_word2vec_format(path, binary=binary, key_type=int)
    assert sorted(back.index_to_key) == [0, 1, 2, 7, 1000] and (back[wv.index_to_key] == wv.vectors).all()
    spelt = KeyedVectors.load_word2vec_format(path, binary=binary)
    for ask in (spelt.__getitem__, spelt.get_vector, spelt.most_similar, spelt.__contains__):
        with pytest.raises(ValueError, match="the key '2', or row 2, which is the key '7'.*key_type=int"):
            ask(2)
    assert (spelt[1] == spelt["1"]).all()  # both meanings agree
    other = Word2Vec([[7, 3]], **SMALL).wv
    other.intersect_word2vec_format(path, binary=binary)
    assert (other[7] == wv[7]).all() and other.vectors_lockf[other.get_index(7)] == 0
    make("dbow", tagged(lee(9))).dv.save_word2vec_format(path)
    assert [line.split()[0] for line in path.read_text().splitlines()[1:]] == list("012345678")


def test_a_tuple_that_is_a_key_means_that_key():
    cells = [(x, y) for x in range(4) for y in range(4)]
    wv, words = (Word2Vec([keys] * 20, **SMALL).wv for keys in (cells, list(map(str, cells))))
    assert (wv[2, 1] == words["(2, 1)"]).all()
    assert wv.distances((2, 1), (0, 0)) == words.distances("(2, 1)", ["(0, 0)"])
    for name in ("most_similar", "most_similar_cosmul"):
        expected = [key for key, _ in getattr(words, name)(["(2, 1)"], ["(0, 3)"])]
        assert [str(key) for key, _ in getattr(wv, name)([(2, 1)], (0, 3))] == expected
    assert wv.most_similar_batch([(2, 1)])[0][0].tolist() == [key for key, _ in wv.most_similar([((2, 1), 2.0)])]


@hypothesis.given(st.lists(st.sampled_from(["a", "b", "7", "2", 0, 1, 2, 9, 1.5, ("a",)]), unique=True))
def test_keys_that_are_added_one_at_a_time(keys):
    wv = KeyedVectors(1)
    for count, key in enumerate(keys, 1):
        wv.index_to_key.append(key)
        wv.key_to_index[key] = count - 1
        assert has_ids(wv) == any(isinstance(key, int | float) and key != row for row, key in enumerate(keys[:count]))
        assert census.census_of(wv).only_numerals == (set(keys[:count]) <= {"7", "2"})


def test_the_list_of_keys_is_a_plain_one(tmp_path, library):
    torch = pytest.importorskip("torch")
    model = library.Doc2Vec([TaggedDocument(text, [f"d{n}"]) for n, text in enumerate(lee(9))], **SMALL)
    model.build_vocab([TaggedDocument(["new"], ["new"])], update=True)
    model.save(tmp_path / "model")
    loaded = library.Doc2Vec.load(tmp_path / "model")
    for keys in (each.index_to_key for each in (model.wv, model.dv, loaded.wv, loaded.dv)):
        torch.save({"keys": keys}, tmp_path / "net.pt")
        assert type(keys) is list and torch.load(tmp_path / "net.pt", weights_only=True)["keys"] == keys


@pytest.mark.parametrize("container", [list, np.array])
def test_the_keys_stay_the_object_that_was_assigned(library, container):
    wv = library.KeyedVectors(1)
    wv.add_vectors(list("abc"), [[0], [1], [2]])
    wv.index_to_key = keys = container(list("abc"))
    assert wv[1] == 1 and len(pickle.loads(pickle.dumps(wv))) == 3 and wv.most_similar("b")[0][0] == "c"
    assert wv.index_to_key is keys


def test_a_row_of_numerals_is_refused_only_if_it_is_a_key_elsewhere(library):
    wv = library.KeyedVectors(1)
    wv.add_vectors(["500", "1", "0"], [[0], [1], [2]])
    assert [wv[1], wv[2]] == [1, 2]
    with pytest.raises(ValueError, match="the key '0', or row 0"):
        wv[0]
    wv.add_vectors(["word"], [[3]])
    assert wv[0] == 0


def test_a_loop_of_add_vector_looks_at_each_key_a_few_times(monkeypatch):
    looks, is_numeral, wv = [], census.is_numeral, KeyedVectors(1, count=500)
    monkeypatch.setattr(census, "is_numeral", lambda key: looks.append(1) or is_numeral(key))
    for number in range(500):
        assert 499 in wv and wv.add_vector(f"{1000 + number}", [1]) == number
    assert 0 < len(looks) <= 500
