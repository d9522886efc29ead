"""gensim's own queries give gensim's results."""

import functools
import tracemalloc

import gensim
import numpy as np
import pytest
from gensim.utils import simple_preprocess
from helpers import lee, make
from hypothesis import given
from hypothesis import strategies as st

import gensim_torchwild
from gensim_torchwild import FastText, KeyedVectors, Word2Vec
from gensim_torchwild.vectors import queries

WORDS = st.sampled_from(["the", "of", "said", "palestinian", "fire", "sydney", "unheardof", "x"])


@functools.cache
def pair(kind=Word2Vec, **more):
    model = kind(lee(100), vector_size=12, workers=1, **{"bucket": 500} if kind is FastText else more)
    return model, model.to_gensim()


def outcome(call, *args, **kwargs):
    try:
        return call(*args, **kwargs)
    except (KeyError, ValueError) as error:
        return type(error)


@given(st.sampled_from([Word2Vec, FastText]), st.lists(WORDS | st.integers(0, 3), max_size=30), st.data())
def test_means_have_gensims_bits(kind, keys, data):
    ours, theirs = (model.wv for model in pair(kind))
    keys = [ours.vectors[key] if isinstance(key, int) else key for key in keys]
    weights = data.draw(st.none() | st.lists(st.floats(-2, 2, width=32), min_size=len(keys), max_size=len(keys)))
    flags = data.draw(st.tuples(*[st.booleans()] * 3))
    found, expected = (outcome(each.get_mean_vector, keys, weights, *flags) for each in (ours, theirs))
    assert np.array_equal(found, expected) and getattr(found, "dtype", 0) == getattr(expected, "dtype", 0)


@given(st.sampled_from([Word2Vec, FastText]), *[st.lists(WORDS, min_size=1, max_size=9)] * 2)
def test_what_is_built_on_means(kind, first, second):
    found = [
        [
            outcome(wv.most_similar, first, second),
            outcome(wv.n_similarity, first, second),
            outcome(wv.doesnt_match, first),
        ]
        + ([wv.get_sentence_vector(first).tolist()] if kind is FastText else [])
        for wv in (model.wv for model in pair(kind))
    ]
    assert found[0] == found[1]


def test_a_mean_of_many_keys_and_of_a_subclasses_own_vectors():
    class Doubled(KeyedVectors):
        def get_vector(self, key, norm=False):
            return 2 * super().get_vector(key, norm)

    ours, theirs = (model.wv for model in pair())
    words, doubled = sum(lee(20), []), Doubled(12)
    doubled.add_vectors(ours.index_to_key, ours.vectors)
    assert (
        len(words) > 2 * queries._ROWS_AT_ONCE and (ours.get_mean_vector(words) == theirs.get_mean_vector(words)).all()
    )
    assert (doubled.get_mean_vector(words) == 2 * theirs.get_mean_vector(words)).all()


def test_a_first_query_does_not_copy_the_table():
    vectors = KeyedVectors(100)
    vectors.add_vectors(list(map(str, range(50_000))), np.random.default_rng(0).random((50_000, 100), np.float32))
    tracemalloc.start()
    vectors.most_similar("7")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < vectors.vectors.nbytes / 10 and (vectors.norms == np.linalg.norm(vectors.vectors, axis=1)).all()


@given(st.integers(0, 999), st.sampled_from([5, 9, 300_000]), st.booleans(), st.booleans())
def test_analogies(tmp_path_factory, seed, most, ignores_case, dummies):
    random, path = np.random.default_rng(seed), tmp_path_factory.getbasetemp() / "analogies"
    words = ["a", "A", "b", "c", "D", "d", "e", "é", "f", "g", "h"]
    lines = [" ".join(random.choice([*words, "unknown"], random.choice([4] * 9 + [3]))) for _ in range(80)]
    path.write_text("\n".join([": one", *lines[:40], ": two", *lines[40:]]), "utf-8")
    table, found = random.normal(size=(len(words), 6)), []
    for kind in (KeyedVectors, gensim.models.KeyedVectors):
        (vectors := kind(6)).add_vectors(words, table)
        found.append(vectors.evaluate_word_analogies(str(path), most, ignores_case, dummy4unknown=dummies))
    assert found[0] == found[1]


@given(st.lists(WORDS, max_size=6), st.sampled_from([0, 1, 2, 10, 9999]), st.booleans())
def test_predict_output_word(context, topn, mean):
    found, expected = (model.predict_output_word(context, topn) for model in pair(cbow_mean=mean))
    assert (found is None) == (expected is None) and len(found or ()) == len(expected or ())
    if expected:
        np.testing.assert_allclose([p for _, p in found], [p for _, p in expected], rtol=1e-4)
        assert found[0][0] == expected[0][0] and type(found[0][1]) is type(expected[0][1])
        everything = dict(pair(cbow_mean=mean)[1].predict_output_word(context, 9999))
        np.testing.assert_allclose([p for _, p in found], [everything[word] for word, _ in found], rtol=1e-4)


@given(st.text("aB_9 -'é²İǅ\u0301\n", max_size=40) | st.text(max_size=20) | st.binary(max_size=20), st.data())
def test_simple_preprocess_under_the_patch(text, data):
    options = data.draw(st.tuples(st.booleans(), st.integers(0, 3), st.integers(2, 15)))
    expected = simple_preprocess(text, *options)
    gensim_torchwild.patch()
    try:
        assert "tokenising" in simple_preprocess.__code__.co_filename and simple_preprocess(text, *options) == expected
    finally:
        gensim_torchwild.unpatch()
    assert "tokenising" not in simple_preprocess.__code__.co_filename


@pytest.mark.usefixtures("patched")
def test_a_script_may_replace_gensims_pattern(monkeypatch):
    monkeypatch.setattr(gensim.utils, "PAT_ALPHABETIC", gensim.utils.re.compile(r"\w+"))
    assert simple_preprocess("R2D2 is") == ["r2d2", "is"]


@pytest.mark.parametrize("form", [list, tuple, np.ndarray.tolist])
def test_a_list_of_floats_is_a_vector(form):
    wv = make("cbow", lee(30)).wv
    assert wv.similar_by_vector(form(wv["the"])) == wv.similar_by_vector(wv["the"])
