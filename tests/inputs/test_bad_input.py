"""Bad input gets an error that names the cause and the fix, and the model loses nothing."""

import itertools

import numpy as np
import pytest
from gensim.models.doc2vec import TaggedDocument
from helpers import ALWAYS, assert_same, built, corpus_for, lee, make, tagged, train, weights

from gensim_torchwild import Torchwild


@pytest.mark.parametrize("stage", ["scan", "train"])
@pytest.mark.parametrize(
    ("mode", "text", "kind", "message"),
    [
        ("cbow", None, TypeError, "is None; make it a list"),
        ("cbow", float("nan"), TypeError, "float; make it a list"),
        ("cbow", ["a", ["b"]], TypeError, "unhashable token of type list"),
        ("dm", ["a", "b"], AttributeError, "no .words.*TaggedDocument"),
        ("dm", type("Bare", (), {"words": ["a"]})(), AttributeError, "no .tags.*TaggedDocument"),
        ("dm", TaggedDocument(None, [1]), TypeError, "is None"),
        ("dm", TaggedDocument(["a"], 7), TypeError, "int; make it a list of tags"),
        ("dm", TaggedDocument(["a"], [[7]]), TypeError, "unhashable tag"),
        ("dm", TaggedDocument([{}], [7]), TypeError, "unhashable token"),
    ],
)
def test_a_bad_text_is_named(stage, mode, text, kind, message):
    corpus = corpus_for(mode, lee(90))
    model = built(mode, corpus)
    corpus[77] = text
    with pytest.raises(kind, match=f"text 77 of the corpus.*{message}"):
        model.build_vocab(corpus) if stage == "scan" else train(model, corpus)


class Wrapper:
    def __init__(self, texts):
        self.texts = iter(texts)

    def __iter__(self):
        return self.texts


@pytest.mark.parametrize(
    "once", [iter, lambda texts: map(list, texts), lambda texts: (t for t in texts), itertools.chain, Wrapper]
)
def test_one_shot_iterators(once):
    with pytest.raises(TypeError, match="read only once.*Pass a list"):
        make("cbow", once(lee(9)))
    model = built("cbow", once(lee(9)))
    with pytest.raises(TypeError, match="read only once"):
        train(model, once(lee(9)), epochs=2)
    words = model.corpus_total_words
    assert train(model, once(lee(9)))[1] == words
    model.backend = Torchwild(cache_corpus=True)
    assert train(model, once(lee(9)), epochs=2)[1] == 2 * words


def test_an_iterator_that_rewinds_itself_works():
    class Rewinding(Wrapper):
        def __iter__(self):
            self.texts = iter(lee(9))
            return self

        def __next__(self):
            return next(self.texts)

    assert_same(make("cbow", Rewinding([])), make("cbow", lee(9)))


def test_an_empty_corpus_only_warns(caplog):
    assert train(built("cbow", lee(9)), [], epochs=2) == (0, 0)
    assert "empty iterator" in caplog.text


def test_wrong_tag_counts_under_concat(caplog):
    corpus = tagged(lee(9))
    corpus[2], corpus[5] = TaggedDocument(lee()[2], [2, 3]), TaggedDocument(lee()[5], [])
    make("concat", corpus)
    assert caplog.text.count("skipped 2 of 9 documents") == 1
    with pytest.raises(ValueError, match="dm_tag_count=3.*none of the 9"):
        make("concat", corpus, dm_tag_count=3)


@pytest.mark.parametrize("arguments", [{"start_alpha": -0.1}, {"end_alpha": -1e-3}, {"start_alpha": float("nan")}])
def test_bad_alpha(arguments):
    model = built("cbow", lee(9))
    before = weights(model)
    with pytest.raises(ValueError, match="alpha must be a finite number of at least 0"):
        train(model, lee(9), **arguments)
    assert_same(model, before)
    assert (model.alpha, model.min_alpha, model.epochs) == (0.025, 0.0001, 2)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("backend", "alpha"),
    [
        ("torchwild", 1e39),  # with less, every score saturates and the weights stay finite
        (ALWAYS, 1e39),
        (Torchwild(kernel="torch"), 1e39),
        (Torchwild(kernel="torch", objective=lambda hidden, positive, _: -(hidden * positive).sum()), 1e30),
    ],
    ids=["caller", "worker", "torch", "objective"],
)
def test_divergence_points_at_alpha(backend, alpha):
    with pytest.raises(FloatingPointError, match="alpha=1e"):
        make("cbow", lee(50), alpha=alpha, backend=backend)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("m.wv.vectors = m.wv.vectors[:-1]", "wv.vectors has shape"),
        ("m.dv.vectors = m.dv.vectors[:, :5]", "dv.vectors has shape"),
        ("m.dv.vectors = m.dv.vectors[:3]", "dv.vectors has shape"),
        ("m.syn1neg = m.syn1neg.ravel()", "syn1neg has shape"),
        ("m.syn1 = m.syn1[:7]", "syn1 has shape"),
        ("del m.syn1neg", "no syn1neg"),
        ("m.syn1neg = m.syn1neg.tolist()", "syn1neg must be a NumPy array"),
        ("m.wv.vectors_lockf = np.ones(0)", "wv.vectors_lockf has shape"),
        ("m.dv.vectors_lockf = np.ones((9, 20))", "dv.vectors_lockf has shape"),
        ("m.cum_table = m.cum_table[::-1]", "cum_table must rise"),
        ("m.cum_table = np.arange(99999)", "cum_table has shape"),
        ("m.wv.expandos['point'][0][:] = 10**6", "does not fit syn1"),
        ("m.wv.expandos['sample_int'] = np.ones(3, np.uint32)", "no sample_int"),
        ("m.wv.key_to_index['the'] = 10**6", "word out of range"),
        ("m.dv.key_to_index[3] = 10**6", "tag out of range"),
        ("m.window = -1", "window must be at least 0"),
    ],
)
def test_a_damaged_model_is_refused(change, message):
    model = built("dm", tagged(lee(9)), hs=1)
    exec(change, {"m": model, "np": np})
    with pytest.raises((ValueError, TypeError), match=message):
        train(model, tagged(lee(9)))


def read_only(array):
    return np.frombuffer(array.tobytes(), np.float32).reshape(array.shape)


@pytest.mark.parametrize("backend", ["torchwild", ALWAYS], ids=["caller", "worker"])
@pytest.mark.parametrize(
    "recast",
    [np.float64, np.asfortranarray, lambda a: np.repeat(a, 2, axis=1)[:, ::2], lambda a: a.astype(">f4"), read_only],
)
def test_replaced_arrays_train_correctly(recast, backend):
    corpus = tagged(lee(20))
    expected, model = make("dm", corpus), built("dm", corpus, backend=backend)
    held = model.wv.vectors = recast(model.wv.vectors)
    model.dv.vectors, model.syn1neg = recast(model.dv.vectors), recast(model.syn1neg)
    model.wv.vectors_lockf = np.ones(len(model.wv), np.int64)
    train(model, corpus, epochs=2)
    assert_same(model, expected)
    assert model.wv.vectors.dtype == np.float32 and model.wv.vectors.flags.c_contiguous
    assert np.array_equal(held, expected.wv.vectors) == (recast is not read_only)
