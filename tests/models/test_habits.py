"""What gensim's users do, works."""

import copy
import lzma
import subprocess
import tempfile
import types
from functools import partial

import gensim
import numpy as np
import pytest
import smart_open
from gensim.models import KeyedVectors
from gensim.models.doc2vec import TaggedDocument
from gensim.models.word2vec import PathLineSentences
from helpers import (
    ALWAYS,
    Hook,
    assert_same,
    built,
    joined,
    lee,
    make,
    program,
    start,
    tagged,
    train,
    warnings_in,
    weights,
)

import gensim_torchwild
from gensim_torchwild import Checkpoint, Corpus, Doc2Vec, FastText, Torchwild, Word2Vec


@pytest.mark.parametrize("part", ["dv", "wv", "syn1neg", "dv.vectors", "wv.vectors", "cum_table"])
@pytest.mark.parametrize("how", ["None", "deleted", "ignored"])
def test_a_shrunken_model_saves_and_loads_wherever_gensims_does(tmp_path, part, how):
    def survives(library):
        model, path = make("dm", tagged(lee(9)), library=library), str(tmp_path / library.__name__)
        *owners, name = part.split(".")
        if how != "ignored":
            shrink(getattr(model, owners[0]) if owners else model, name, how)
        try:
            model.save(path, ignore=[name] * (how == "ignored"))
            library.Doc2Vec.load(path).save(path)
        except AttributeError:
            return False
        return True

    assert survives(gensim_torchwild) >= survives(gensim.models)
    assert how == "deleted" or survives(gensim_torchwild)


def shrink(owner, name, how):
    setattr(owner, name, None) if how == "None" else delattr(owner, name)


@pytest.mark.parametrize("how", ["None", "deleted"])
@pytest.mark.parametrize("mode", ["dbow", "dbow_words", "dm"])
def test_inference_needs_only_the_tables_that_it_reads(mode, how):
    model = make(mode, tagged(lee(9)))
    expected = model.infer_vectors(lee(2))
    shrink(model, "dv", how)
    np.testing.assert_array_equal(model.infer_vectors(lee(2)), expected)
    shrink(model.wv, "vectors", how)
    if mode == "dm":
        with pytest.raises(ValueError, match="no wv.vectors, which this needs"):
            model.infer_vector(lee()[0])
    else:
        np.testing.assert_array_equal(model.infer_vector(lee()[0]), expected[0])


def test_the_hand_written_alpha_loop(caplog):
    corpus = tagged(lee(30))
    model, kept = built("dbow", corpus, min_alpha=0.025), []
    for _ in range(20):
        train(model, corpus)
        kept.append(weights(model))
        model.min_alpha = model.alpha = model.alpha - 0.002
    assert_same(kept[12], kept[19])
    assert not np.array_equal(kept[11]["docs"], kept[12]["docs"])
    np.testing.assert_array_equal(model.infer_vector(lee()[0]), model.infer_vector(lee()[0], 0.025, 0.025, epochs=2))
    (warning,) = warnings_in(caplog)
    assert "loop" in warning and "epochs=N" in warning
    for call in (partial(train, model, corpus, start_alpha=-0.1), partial(model.infer_vector, ["the"], alpha=-0.1)):
        with pytest.raises(ValueError, match="alpha must be"):
            call()
    with pytest.raises(ValueError, match="alpha must be"):
        make("dbow", corpus, alpha=-0.1)


@pytest.mark.parametrize("options", [{}, {"processes": "always"}, {"cache_corpus": True}, {"parallel_vocab": False}])
@pytest.mark.parametrize("count", [30, 300])
def test_a_corpus_that_refills_its_lists(options, count):
    class Refilling:
        def __iter__(self):
            document = TaggedDocument([], [])
            for number, words in enumerate(lee(count)):
                document.words[:], document.tags[:] = words, [number, "all"][: 1 + number % 2]
                yield document

    copies = [copy.deepcopy(document) for document in Refilling()]
    assert_same(make("dm", Refilling(), backend=Torchwild(**options)), make("dm", copies))
    assert list(Corpus(Refilling())) == copies


def test_workers_read_what_the_caller_would(tmp_path, monkeypatch):
    expected = make("cbow", lee())
    (tmp_path / "real/run").mkdir(parents=True)
    (tmp_path / "link").symlink_to("real/run")
    (tmp_path / "real/texts").write_bytes(joined(lee()))
    (tmp_path / "texts").write_bytes(joined(lee(9)))
    monkeypatch.chdir(tmp_path)
    with open("real/texts") as named, tempfile.TemporaryFile() as unnamed:
        unnamed.write(joined(lee())), unnamed.flush()
        for path in ("link/../texts", f"/dev/fd/{named.fileno()}", f"/dev/fd/{unnamed.fileno()}"):
            assert_same(make("cbow", corpus_file=path, backend=ALWAYS, callbacks=[Hook()]), expected)


@pytest.mark.slow
def test_standard_input(tmp_path):
    (tmp_path / "texts").write_bytes(joined(lee()))
    with open(tmp_path / "texts") as file:
        redirected = start("reads_standard_input", stdin=file)
    assert redirected.communicate(timeout=100) == ("True\n", "")
    piped = start("reads_standard_input", stdin=subprocess.PIPE)
    assert "can probably be read only once" in piped.communicate((tmp_path / "texts").read_text(), timeout=100)[1]


@pytest.mark.parametrize("suffix", [".packed", ".gz"])
def test_a_compressor_of_the_users(tmp_path, monkeypatch, suffix):
    registry = smart_open.compression._COMPRESSOR_REGISTRY
    monkeypatch.setitem(registry, suffix, lambda file, mode, **_: lzma.LZMAFile(file, mode))  # noqa: SIM115
    for number in range(2):
        (tmp_path / f"{number}{suffix}").write_bytes(lzma.compress(joined(lee()[150 * number :][:150])))
    assert_same(make("cbow", PathLineSentences(str(tmp_path)), backend=ALWAYS, callbacks=[Hook()]), make("cbow", lee()))


def test_a_thread_that_outlives_the_main_one():
    assert program("outlives_the_main_thread").stdout == "True\n" * 2


def test_a_checkpoint_takes_every_path_that_save_takes(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "link").symlink_to("linked")
    transport = types.SimpleNamespace(SCHEME="memory", parse_uri=lambda uri: {"scheme": "memory"}, open=None)
    transport.open_uri = lambda uri, mode, params: (tmp_path / "remote").open(mode)
    monkeypatch.setitem(smart_open.transport._REGISTRY, "memory", transport)
    paths = ["~/home.gz", (tmp_path / "url").as_uri(), tmp_path / "link", "memory://model"]
    model = make("cbow", lee(9), callbacks=list(map(Checkpoint, paths)))
    for name in ("home.gz", "url", "linked", "remote"):
        assert_same(Word2Vec.load(str(tmp_path / name)), model)
    with pytest.raises(NotImplementedError, match="unheard"):
        train(model, lee(9), callbacks=[Checkpoint("unheard://model")])
    assert len(model.history) == 2


def test_reset_from_and_dm_concat():
    corpus = tagged(lee(9))
    model = make("concat")
    model.reset_from(built("concat", corpus))
    train(model, corpus, epochs=2)
    assert_same(model, make("concat", corpus))
    model = make("concat")
    model.reset_from(built("dm", corpus))
    with pytest.raises(ValueError, match="reset_from"):
        train(model, corpus)


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize("kind", [Word2Vec, Doc2Vec, partial(FastText, bucket=50_000)], ids=["w2v", "d2v", "ft"])
def test_warm_start(kind, freeze):
    pretrained, corpus = KeyedVectors(20), tagged(lee(30)) if kind is Doc2Vec else lee(30)
    pretrained.add_vectors(["unheard", "said", "the"], np.random.default_rng(0).normal(0, 0.1, (3, 20)))
    model, known = kind(vector_size=20), ["said", "the"]
    with pytest.raises(RuntimeError, match="build_vocab"):
        model.warm_start(pretrained)
    model.build_vocab(corpus)
    assert model.warm_start(pretrained, freeze=freeze) == 2
    np.testing.assert_allclose(model.wv[known], pretrained[known], atol=1e-6)
    more = [["zebra", "quagga", "of"] * 9] * 5
    more = tagged(more) if kind is Doc2Vec else more
    model.build_vocab(more, update=True)
    before = model.wv.vectors.copy()
    model.sample = 0
    train(model, corpus + more)
    still = [model.wv.index_to_key[row] for row in np.flatnonzero((model.wv.vectors == before).all(axis=1))]
    assert sorted(still) == (known if freeze else [])


def test_warm_start_refuses_vectors_that_cannot_help():
    model = built("cbow", lee(9))
    before = weights(model)
    for size, word, message in ((7, "the", "vector_size=7"), (20, "THE", "none of the model's")):
        pretrained = KeyedVectors(size)
        pretrained.add_vectors([word], np.ones((1, size)))
        with pytest.raises(ValueError, match=message):
            model.warm_start(pretrained)
    with pytest.raises(TypeError, match="load a file first"):
        model.warm_start("vectors.bin")
    assert_same(model, before)


@pytest.mark.parametrize("kind", ["Word2Vec", "Doc2Vec", "FastText"])
@pytest.mark.parametrize(("old", "new"), [("size", "vector_size"), ("iter", "epochs")])
def test_gensim_3s_arguments_name_their_successors(kind, old, new):
    with pytest.raises(TypeError, match=f"pass {new}=7"):
        getattr(gensim_torchwild, kind)(**{old: 7})
