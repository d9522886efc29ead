"""`predict_output_batch`, and warm starts from a whole model."""

import functools
import tracemalloc

import numpy as np
import pandas
import pyarrow
import pytest
from gensim.models.doc2vec import TaggedDocument
from helpers import built, lee, make, train, warnings_in
from scipy.special import softmax

from gensim_torchwild import Corpus, FastText, Word2Vec

BASKETS = 10**9 + (400 ** np.random.default_rng(0).random((3000, 8))).astype(np.int64)
CONTEXTS = BASKETS[:700, :4].tolist()


@functools.cache
def shop(sg=1):
    return Word2Vec(BASKETS, sg=sg, vector_size=16, workers=1)


@pytest.mark.parametrize("prior", [None, 0, 2.0])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("sg", [0, 1])
def test_scores_follow_the_formula_and_leave_the_context_out(prior, weighted, sg):
    model, among = shop(sg), shop(sg).wv.index_to_key[::2]
    contexts = [dict(zip(each, [0.5, 3, 1, 2], strict=True)) for each in CONTEXTS] if weighted else CONTEXTS
    keys, scores = model.predict_output_batch(contexts, 7, among=among, prior=prior)
    offsets = ((0.5 if sg else 0.75) if prior is None else prior) * np.log(model.wv.expandos["count"])
    for context, found, values in zip(contexts, keys, scores, strict=True):
        known = [key for key in context if key in model.wv]
        logits, weights = model.wv[known] @ model.syn1neg.T + offsets, [context[k] for k in known] if weighted else None
        every = np.average(softmax(logits, axis=1) if sg else logits, 0, weights)
        best = sorted((every[model.wv.get_index(key)] for key in among if key not in context), reverse=True)
        np.testing.assert_allclose(values, best[:7], rtol=1e-4, atol=1e-4 * (not sg))
        np.testing.assert_allclose(values, every[list(map(model.wv.get_index, found))], rtol=1e-4, atol=1e-4 * (not sg))
        assert not set(found) & set(context)


def test_a_large_catalogue_is_scored_in_tiles_and_in_little_memory():
    (model := Word2Vec(sg=1, vector_size=8, min_count=1)).build_vocab(np.arange(30_000).reshape(-1, 10))
    model.syn1neg = np.random.default_rng(0).normal(0, 300, (30_000, 8)).astype(np.float32)
    model.predict_output_batch([[1]])
    tracemalloc.start()
    keys, scores = model.predict_output_batch(np.arange(3000).reshape(-1, 2), 3)
    assert tracemalloc.get_traced_memory()[1] < 30e6
    tracemalloc.stop()
    every = softmax(model.wv[[8, 9]] @ model.syn1neg.T, axis=1).mean(axis=0)
    np.testing.assert_allclose(scores[4], every[list(map(model.wv.get_index, keys[4]))], rtol=1e-3)
    np.testing.assert_allclose(scores[4], np.sort(every)[:-4:-1], rtol=1e-3)


def test_a_batch_with_no_known_key_and_a_bad_weight_are_refused():
    with pytest.raises(KeyError, match="no key of any context is known, such as '1000"):
        shop().predict_output_batch(np.array(CONTEXTS).astype(str))
    for weight in (-1, np.nan, "2"):
        with pytest.raises(ValueError, match="weights of a context"):
            shop().predict_output_batch([{CONTEXTS[0][0]: weight}])


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_without_a_prior_the_order_is_that_of_predict_output_word(kind):
    model, context = (
        kind(lee(), workers=1, **{"bucket": 999} if kind is FastText else {}),
        ["israeli", "armyish", "said"],
    )
    expected = [word for word, _ in model.predict_output_word(context, 8) if word not in context]
    assert model.predict_output_batch([context], 5, prior=0)[0][0].tolist() == expected[:5]


@pytest.mark.parametrize(
    "form", [np.array, pyarrow.array, Corpus, iter, lambda rows: pandas.Series(rows, range(len(rows), 0, -1))]
)
def test_every_form_of_contexts(form):
    np.testing.assert_equal(shop().predict_output_batch(form(CONTEXTS)), shop().predict_output_batch(CONTEXTS))


@pytest.mark.parametrize("prior", [None, 0, -1])
def test_a_context_with_no_known_key_gets_the_commonest(prior):
    model = built("cbow", [list("abbbbccccccccddd")], min_count=1, sorted_vocab=0)
    masked = np.ma.masked_equal(["a"], "a")
    keys, _ = model.predict_output_batch([[], [0, "z"], None, masked, ["a"]], 3, prior=prior)
    assert keys[:4].tolist() == [list("cbd")] * 4


def test_what_cannot_predict_is_refused():
    with pytest.raises(ValueError, match="negative sampling"):
        make("cbow", lee(9), hs=1, negative=0).predict_output_batch([["the"]])
    with pytest.raises(TypeError, match=r"pass \[keys\]"):
        shop().predict_output_batch(CONTEXTS[0])


def test_memory_does_not_grow_with_the_contexts():
    def beside_results(contexts):
        tracemalloc.start()
        keys, scores = shop().predict_output_batch(contexts, 1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - 2 * (keys.nbytes + scores.nbytes)

    few, many = (np.resize(BASKETS, (count, BASKETS.shape[1])) for count in (65_536, 327_680))
    beside_results(few)
    assert beside_results(many) < 1.5 * beside_results(few)


def test_a_whole_model_gives_its_output_rows_and_tags():
    documents = [TaggedDocument(words, [f"d{number}"]) for number, words in enumerate(lee(60))]
    old, new = make("dm", documents[:40]), built("dm", documents[:19:-1])
    common = [word for word in new.wv.index_to_key if word in old.wv]
    assert new.warm_start(old) == len(common) < len(new.wv)
    rows = [[model.wv.get_index(word) for word in common] for model in (new, old)]
    assert (new.syn1neg[rows[0]] == old.syn1neg[rows[1]]).all() and new.syn1neg.any(axis=1).sum() == len(common)
    assert (new.wv[common] == old.wv[common]).all() and (new.dv["d25"] == old.dv["d25"]).all() and "d3" not in new.dv


def test_a_tree_keeps_what_it_can(caplog):
    tree = {"hs": 1, "negative": 0}
    old, same = make("cbow", lee(200), epochs=20, **tree), built("cbow", lee(200), **tree)
    same.warm_start(old)
    np.testing.assert_allclose(same.syn1[:-1], old.syn1[:-1], atol=1e-4)
    losses = []
    for source in (old, old.wv):
        (model := built("cbow", lee(220), **tree)).warm_start(source)
        train(model, lee(220), compute_loss=True, start_alpha=0.005)
        losses.append(model.history[0]["loss"])
    assert losses[0] < losses[1]
    built("cbow", lee(200)).warm_start(old)
    assert "has no syn1neg" in warnings_in(caplog)[-1]
