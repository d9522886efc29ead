"""`infer_vector` and `infer_vectors`."""

import copy
import functools
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import ALWAYS, EXACT, assert_same, distance, lee, make, tagged, train, weights

from gensim_torchwild import Doc2Vec

DOCUMENT_MODES = ["dbow", "dbow_words", "dm", "dm_sum", "concat"]


@functools.cache
def trained(mode):
    return make(mode, tagged(lee()), epochs=10, workers=2)


@pytest.mark.parametrize("mode", DOCUMENT_MODES)
def test_matches_gensim_when_randomness_is_off(mode, monkeypatch):
    model, words = make(mode, tagged(lee(50)), **EXACT, epochs=5), lee()[60]
    first_guess = model.infer_vector(words, alpha=1e-30, min_alpha=1e-30)
    monkeypatch.setattr("gensim.models.doc2vec.pseudorandom_weak_vector", lambda *a, **k: first_guess.copy())
    expected = model.to_gensim().infer_vector(words, alpha=0.05, epochs=7)
    assert distance(model.infer_vector(words, alpha=0.05, epochs=7), expected) < 2e-3


@pytest.mark.parametrize("mode", DOCUMENT_MODES)
def test_a_vector_depends_only_on_its_tokens(mode):
    model, texts = trained(mode), [*lee(), [], sum(lee(80), [])]
    before = weights(model)
    together = model.infer_vectors(iter(texts), epochs=3)
    assert together.shape == (302, 20) and together.dtype == np.float32
    with ThreadPoolExecutor(4) as threads:
        apart = list(threads.map(functools.partial(model.infer_vector, epochs=3), texts[::-1]))
    np.testing.assert_array_equal(together, apart[::-1])
    model.workers = 1
    np.testing.assert_array_equal(together[5:99], model.infer_vectors(map(tuple, texts[5:99]), epochs=3))
    assert_same(model, before)


def test_finds_documents_as_well_as_gensim():
    model = make("dbow", tagged(lee()), epochs=30)

    def found(vectors):
        return np.mean((np.array(vectors) @ model.dv.get_normed_vectors().T).argmax(axis=1) == np.arange(300))

    assert (
        found(model.infer_vectors(lee())) > found([model.to_gensim().infer_vector(text) for text in lee()]) - 0.03 > 0.8
    )


def test_follows_changes_to_the_model():
    model, words = make("dm", tagged(lee(20))), lee()[3]
    seen = [model.infer_vector(words)]
    for change in (
        lambda: train(model, tagged(lee(20))),
        lambda: setattr(model, "backend", ALWAYS) or train(model, tagged(lee(20))),
        lambda: setattr(model, "window", 2),
        lambda: setattr(model, "syn1neg", np.float64(model.syn1neg * 2)),
        lambda: model.syn1neg.__imul__(2),
        lambda: model.build_vocab(tagged(lee(40)), update=True),
    ):
        change()
        seen.append(model.infer_vector(words))
        assert not np.array_equal(seen[-1], seen[-2])
        np.testing.assert_array_equal(seen[-1], model.infer_vectors([words])[0])


def test_unknown_documents_get_one_warning(caplog):
    vectors = trained("dm").infer_vectors([[], ["the"], ["qqq"], *lee(), ["zzz", "yyy"]])
    assert [record.getMessage()[:19] for record in caplog.records] == ["3 of 304 documents "]
    assert np.isfinite(vectors).all() and trained("dm").infer_vectors([]).shape == (0, 20)


@pytest.mark.parametrize(
    ("document", "message"),
    [("a string", "not a single string"), (None, "not None"), ([["a"]], "unhashable"), (tagged([["a"]])[0], ".words")],
)
def test_bad_documents(document, message):
    with pytest.raises(TypeError, match=f" 1 .*{message}"):
        trained("dm").infer_vectors([["the"], document])
    with pytest.raises(TypeError, match=message):
        trained("dm").infer_vector(document)


def test_a_read_only_map_is_not_copied(tmp_path):
    model = make("dm", tagged(lee()), vector_size=1000, epochs=1, workers=2)
    model.save(str(tmp_path / "model"), sep_limit=10_000)
    expected, mapped = model.infer_vectors(lee(9)), Doc2Vec.load(str(tmp_path / "model"), mmap="r")
    tracemalloc.start()
    found, single = mapped.infer_vectors(lee(9)), mapped.infer_vector(lee()[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(found, expected) and np.array_equal(single, expected[0]) and peak < model.syn1neg.nbytes / 4


def test_tables_that_are_edited_in_place_are_noticed():
    model, text = make("dbow", tagged(lee(50))), lee(1)[0]
    before = model.infer_vector(text)
    model.cum_table[:] = model.cum_table[-1]
    assert (model.infer_vector(text) != before).any()
    np.testing.assert_array_equal(model.infer_vector(text), copy.deepcopy(model).infer_vector(text))


def test_a_tree_that_is_changed_in_place_is_noticed():
    model, text = make("dbow", tagged(lee(50)), hs=1, negative=0), lee(1)[0]
    before = model.infer_vector(text)
    model.wv.set_vecattr("the", "code", 1 - model.wv.get_vecattr("the", "code"))
    assert (model.infer_vector(text) != before).any()
    np.testing.assert_array_equal(model.infer_vector(text), copy.deepcopy(model).infer_vector(text))


def test_a_text_longer_than_a_job_is_inferred_whole():
    model, texts = make("dm", tagged(lee(50))), [lee(1)[0], sum(lee(150), []), []]
    np.testing.assert_array_equal(model.infer_vectors(texts), [model.infer_vector(text) for text in texts])
