"""FastText against gensim's, and with all that the other models have."""

import contextlib

import gensim
import numpy as np
import pytest
from gensim.test.utils import datapath
from helpers import ALWAYS, EXACT, Hook, assert_same, distance, joined, lee, train, weights
from hypothesis import given
from hypothesis import strategies as st

import gensim_torchwild
from gensim_torchwild import Checkpoint, EarlyStopping, FastText, Torchwild, load_facebook_model

SCRIPTS = ["naïve", "中文分词", "x", "aaaaaaaaaaaa", "ελληνικά", "🙂🙂", "abababab"]


def texts(count=20):
    return [text + SCRIPTS for text in lee(count)]


def fasttext(corpus=None, library=gensim_torchwild, **settings):
    settings = {"vector_size": 20, "min_count": 2, "epochs": 2, "workers": 1, "bucket": 3000, **settings}
    return library.FastText(corpus, **settings)


def tables(model):
    return {**weights(model), "own": np.array(model.wv.vectors_vocab), "ngrams": np.array(model.wv.vectors_ngrams)}


def both(adjust=lambda model: None, backend="torchwild", **settings):
    """How far each table's change is from gensim's, with randomness off."""
    pair = [fasttext(backend=backend, **EXACT | settings), fasttext(library=gensim.models, **EXACT | settings)]
    for model in pair:
        model.build_vocab(texts())
        adjust(model)
    before = tables(pair[1])
    assert_same(tables(pair[0]), before)
    assert train(pair[0], texts()) == train(pair[1], texts())
    ours, theirs = map(tables, pair)
    return max(distance(ours[name], theirs[name]) for name in before if before[name].size)


def one_negative(model):
    model.cum_table[:] = 2**31 - 1


@pytest.mark.parametrize("losses", [{}, {"hs": 0, "negative": 1}, {"negative": 1}], ids=["tree", "sampling", "both"])
@pytest.mark.parametrize("mode", [{"sg": 1}, {}, {"cbow_mean": 0, "alpha": 0.002}], ids=["skipgram", "cbow", "sum"])
def test_weights_match_gensims(mode, losses):
    assert both(one_negative if losses else lambda model: None, batch_words=1000, **mode, **losses) < 1e-3


@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.parametrize(
    "shape",
    [
        {"bucket": 0},
        {"bucket": 7, "alpha": 0.002},
        {"min_n": 1, "max_n": 2, "alpha": 0.005},
        {"min_n": 8, "max_n": 30},
        {"max_n": 0},
    ],
    ids=str,
)
def test_any_ngrams(sg, shape):
    assert both(sg=sg, backend=ALWAYS, **shape) < 1e-3


@pytest.mark.parametrize("sg", [0, 1])
def test_both_kinds_of_lock_factor(sg):
    def lock(model):
        model.wv.vectors_vocab_lockf = np.float32([0, 0.5, 1])
        model.wv.vectors_ngrams_lockf = np.resize(np.float32([1, 0, 0.25, 1]), 3000)

    assert both(lock, sg=sg) < 1e-3


@pytest.mark.parametrize("sg", [0, 1])
def test_saturated_scores_are_treated_as_in_gensim(sg):
    def saturate(model):
        one_negative(model)
        model.syn1neg[:] = np.random.default_rng(0).normal(size=model.syn1neg.shape) * (200 if sg else 400)

    assert both(saturate, sg=sg, hs=0, negative=1, alpha=1e-8, min_alpha=1e-8) < 1e-3


@given(st.lists(st.text(max_size=12), min_size=1, max_size=9, unique=True), st.integers(0, 4), st.integers(0, 7))
def test_ngrams_and_word_vectors_are_gensims(words, min_n, max_n):
    pair = [fasttext(library=each, min_n=min_n, max_n=max_n, min_count=1) for each in (gensim_torchwild, gensim.models)]
    for model in pair:
        model.build_vocab([words])
        model.build_vocab([["more", *words]], update=True)
    np.testing.assert_equal(*(model.wv.buckets_word for model in pair))
    assert_same(*map(tables, pair))
    assert pair[0].estimate_memory().items() > pair[1].estimate_memory().items()


@pytest.mark.parametrize("sg", [0, 1])
def test_one_worker_gives_the_same_bits_from_any_input_and_after_resuming(tmp_path, sg):
    def crash(model):
        if len(model.history) == 2:
            raise InterruptedError

    (tmp_path / "texts").write_bytes(joined(texts(90)))
    expected = fasttext(texts(90), sg=sg, epochs=3, compute_loss=True)
    assert 0 < expected.history[2]["loss"] < expected.history[0]["loss"]
    assert_same(tables(fasttext(corpus_file=tmp_path / "texts", sg=sg, epochs=3, backend=ALWAYS)), tables(expected))
    model = fasttext(sg=sg, backend=ALWAYS)
    model.build_vocab(texts(90))
    with pytest.raises(InterruptedError):
        train(model, texts(90), 3, callbacks=[Checkpoint(tmp_path / "model"), Hook(on_epoch_end=crash)])
    model = FastText.load(str(tmp_path / "model"))
    model.resume(texts(90))
    assert type(model) is FastText
    assert_same(tables(model), tables(expected))


@pytest.mark.parametrize("bucket", [0, 3000])
def test_callbacks_see_current_word_vectors(bucket):
    seen = []
    hook = Hook(on_epoch_end=lambda model: seen.append(model.wv["the"].copy()))
    model = fasttext(texts(), bucket=bucket, backend=ALWAYS, callbacks=[hook, EarlyStopping(5)])
    assert (seen[0] != seen[1]).all() and (seen[1] == model.wv["the"]).all()
    assert (model.wv.vectors is model.wv.vectors_vocab) == (bucket == 0)


def test_files_are_gensims(tmp_path):
    model = fasttext(texts(), callbacks=[Checkpoint(tmp_path / "checkpoint")])
    model.save(str(tmp_path / "model"), sep_limit=100)
    for name in ("model", "checkpoint"):
        assert b"gensim_torchwild" not in (tmp_path / name).read_bytes().replace(bytes(tmp_path), b"")
        plain = gensim.models.FastText.load(str(tmp_path / name))
        assert type(plain) is gensim.models.FastText
        np.testing.assert_array_equal(plain.wv[["the", "unseen"]], model.wv[["the", "unseen"]])
    mapped = FastText.load(str(tmp_path / "model"), mmap="r")
    for each in (mapped, model):
        train(each, texts())
    assert_same(tables(mapped), tables(model))


@pytest.mark.parametrize("backend", ["torchwild", ALWAYS], ids=["caller", "worker"])
def test_a_facebook_model_takes_new_words(backend):
    model, more = load_facebook_model(datapath("lee_fasttext.bin")), [["zebra", "quagga", "the"] * 9] * 5
    assert type(model) is FastText
    model.backend = backend
    model.build_vocab(more, update=True)
    before = model.wv[["zebra", "zebras"]]
    train(model, more, epochs=3)
    assert "zebra" in model.wv.key_to_index and (model.wv[["zebra", "zebras"]] != before).all()


def test_gensims_faults_are_not_inherited():
    with contextlib.suppress(FloatingPointError):  # gensim crashes
        assert np.isfinite(fasttext(texts(), sg=1, alpha=1, window=29).wv.vectors).all()
    model = fasttext()
    model.reset_from(fasttext(texts()))
    train(model, texts())
    for locks, frozen in ((np.zeros(1), len(model.wv)), (np.arange(len(model.wv)) >= 9, 9)):
        model.wv.vectors_lockf, before = locks, model.wv.vectors.copy()
        train(model, texts())
        assert np.flatnonzero((model.wv.vectors == before).all(axis=1)).tolist() == list(range(frozen))


def test_the_torch_kernel_refuses():
    pytest.importorskip("torch")
    with pytest.raises(ValueError, match="does not train FastText"):
        fasttext(texts(), backend=Torchwild(kernel="torch"))


def test_under_the_patch(patched):
    model = fasttext(texts(), library=gensim.models, backend=ALWAYS, compute_loss=True)
    assert model.history[1]["loss"] and fasttext(texts(), library=gensim.models, backend="gensim").history == []
    assert_same(tables(model), tables(fasttext(texts())))


@pytest.mark.parametrize("size", [100, 1000])
def test_a_tiny_score_falls_on_gensims_side_of_the_sigmoids_middle(size):
    assert both(vector_size=size) < 1e-4
