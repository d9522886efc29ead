"""`get_mean_vectors` gives `get_mean_vector` of each text."""

import functools
import tracemalloc

import numpy as np
import pytest
from helpers import lee, tagged

from gensim_torchwild import Corpus, FastText, KeyedVectors, Word2Vec
from gensim_torchwild.corpus import streamed
from gensim_torchwild.vectors import subwords

TEXTS = [*lee(120)[20:], [], ["unheard", "ofwords"], ["the"] * 40_000, ["the"]]


@functools.cache
def vectors_of(kind):
    return kind(lee(40), vector_size=21, epochs=2, **{"bucket": 500} if kind is FastText else {}).wv


def one_at_a_time(wv, texts, weights=None, **settings):
    rows = []
    for text in texts:
        own = None if weights is None else [weights.get(key, 0) for key in text]
        has_key = any(key in wv and (weights is None or weights.get(key)) for key in text)
        rows.append(wv.get_mean_vector(text, own, **settings) if has_key else np.zeros(wv.vector_size))
    return np.array(rows)


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("pre", [False, True])
@pytest.mark.parametrize("post", [False, True])
def test_each_row_is_the_mean_of_its_text(kind, weighted, pre, post):
    wv, settings = vectors_of(kind), {"pre_normalize": pre, "post_normalize": post}
    weights = {word: len(word) - 3.5 for text in lee(60) for word in text} if weighted else None
    found = wv.get_mean_vectors(TEXTS, weights, **settings)
    assert type(found) is np.ndarray and found.dtype == np.float32
    np.testing.assert_allclose(found, one_at_a_time(wv, TEXTS, weights, **settings), atol=3e-4)


@pytest.mark.parametrize(
    "form", [iter, tuple, Corpus, lambda texts: Corpus(tagged(texts)), lambda texts: map(iter, texts)]
)
def test_every_form_of_texts(form):
    wv = vectors_of(Word2Vec)
    np.testing.assert_array_equal(wv.get_mean_vectors(form(TEXTS)), wv.get_mean_vectors(TEXTS))


def test_an_unknown_id_adds_no_other_items_vector():
    wv = KeyedVectors(2)
    wv.add_vectors([10, 20], np.eye(2))
    assert wv.get_mean_vectors(np.array([[10, 0, 1], [10, 20, 1], [0, 1, 0]])).tolist() == [[1, 0], [0.5, 0.5], [0, 0]]
    assert wv.get_mean_vectors([]).shape == (0, 2)


def test_bad_input_is_named():
    wv = vectors_of(Word2Vec)
    with pytest.raises(TypeError, match="document 1 must be a list of tokens"):
        wv.get_mean_vectors([["the"], "the cat"])
    with pytest.raises(TypeError, match="weights must map keys"):
        wv.get_mean_vectors([["the"]], [1.0])
    with pytest.raises(ValueError, match="weight of 'the'"):
        wv.get_mean_vectors([["the"]], {"the": np.nan})


def test_an_unknown_word_is_composed_once(monkeypatch):
    composed, compose = [], subwords.compose_unknown
    monkeypatch.setattr(subwords, "compose_unknown", lambda wv, words: composed.extend(words) or compose(wv, words))
    vectors_of(FastText).get_mean_vectors([["the", "unheard"] * 50] * 2000)
    assert composed == ["unheard"]


def test_the_words_may_be_forgotten_on_the_way(monkeypatch):
    expected = vectors_of(FastText).get_mean_vectors(TEXTS * 3)
    monkeypatch.setattr(streamed, "_MOST_CODED_WORDS", 10)
    np.testing.assert_array_equal(vectors_of(FastText).get_mean_vectors(TEXTS * 3), expected)


def peak_of(call):
    tracemalloc.start()
    try:
        result = call()
        return tracemalloc.get_traced_memory()[1] - result.nbytes
    finally:
        tracemalloc.stop()


def test_memory_grows_with_neither_the_corpus_nor_a_mapped_table(tmp_path):
    wv = KeyedVectors(100)
    wv.add_vectors([str(n) for n in range(100_000)], np.ones((100_000, 100), np.float32))
    wv.save(tmp_path / "vectors", sep_limit=9)
    wv, text = KeyedVectors.load(tmp_path / "vectors", mmap="r"), [str(n) for n in range(0, 100_000, 100)]
    wv.get_mean_vectors([text])
    small, large = (peak_of(lambda: wv.get_mean_vectors([text] * count)) for count in (200, 2000))  # noqa: B023
    assert large < 1.2 * small < wv.vectors.nbytes / 3
