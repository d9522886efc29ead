"""Files are gensim's own, and everything that copies a model works."""

import copy
import io
import pickle
from pathlib import Path

import cloudpickle
import gensim
import joblib
import numpy as np
import pytest
from helpers import ALWAYS, Hook, assert_same, built, corpus_for, lee, make, program, tagged, train, weights

import gensim_torchwild
from gensim_torchwild import Checkpoint, Doc2Vec, Torchwild, Word2Vec


def test_plain_gensim_loads_infers_and_trains_on(tmp_path):
    paths = [
        str(tmp_path / name) for name in ("one", "parts", "packed.gz", "checkpoint", "handle", "patched", "pickle")
    ]
    own = Torchwild(kernel="torch", objective=lambda h, p, n: ((h - p) ** 2).sum())
    model = make("dm", tagged(lee(20)), backend=own, compute_loss=True, callbacks=[Checkpoint(paths[3])])
    model.infer_vector(["the"])
    model.save(paths[0])
    model.save(paths[1], sep_limit=10)
    model.save(paths[2], sep_limit=10)
    with open(paths[4], "wb") as handle:
        model.save(handle)
    gensim_torchwild.patch()
    try:
        model = make("dm", tagged(lee(20)), library=gensim.models, backend=own)
        model.save(paths[5])
        Path(paths[6]).write_bytes(pickle.dumps(model))
        (tmp_path / "method").write_bytes(cloudpickle.dumps(model.infer_vector))  # as Spark and dask send it
        assert model.backend is own
    finally:
        gensim_torchwild.unpatch()
    assert (tmp_path / "parts.dv.vectors.npy").exists() and (tmp_path / "packed.gz.syn1neg.npz").exists()
    program("only_gensim", *paths, tmp_path / "method")


@pytest.mark.parametrize(("mode", "kind"), [("cbow", Word2Vec), ("dm", Doc2Vec)])
def test_a_gensim_file_loads_as_ours(tmp_path, mode, kind):
    corpus = corpus_for(mode, lee(20))
    make(mode, corpus, library=gensim.models).save(str(tmp_path / "model"))
    model = Word2Vec.load(str(tmp_path / "model"))
    train(model, corpus)
    assert type(model) is kind and len(model.history) == 1


@pytest.mark.parametrize("backend", ["torchwild", ALWAYS], ids=["caller", "worker"])
@pytest.mark.parametrize("mmap", ["r", "r+", "c"])
def test_memory_maps(tmp_path, mmap, backend):
    corpus, path = tagged(lee(20)), str(tmp_path / "model")
    expected = make("dm", corpus)
    expected.save(path, sep_limit=100)
    before = weights(expected)
    model = Doc2Vec.load(path, mmap=mmap)
    assert isinstance(model.syn1neg, np.memmap)
    model.backend = backend
    for each in (model, expected):
        train(each, corpus)
    assert_same(model, expected)
    assert_same(Doc2Vec.load(path), expected if mmap == "r+" else before)


def test_saving_inside_a_callback(tmp_path):
    path = str(tmp_path / "model")
    hook = Hook(on_epoch_end=lambda model: model.save(path, sep_limit=10))
    model = make("dm", tagged(lee(20)), backend=ALWAYS, callbacks=[hook])
    assert_same(model, make("dm", tagged(lee(20))))
    assert_same(model, gensim.models.Doc2Vec.load(path))


def through_joblib(model):
    file = io.BytesIO()
    joblib.dump(model, file)
    file.seek(0)
    return joblib.load(file)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model)), through_joblib])
def test_copies_keep_class_backend_and_state(clone):
    corpus = tagged(lee(20))
    model = make("dm", corpus, backend=ALWAYS)
    model.infer_vector(["the"])
    twin = clone(model)
    assert type(twin) is Doc2Vec and twin.backend == ALWAYS and twin.history == model.history
    train(twin, corpus)
    assert not np.array_equal(twin.syn1neg, model.syn1neg)
    train(model, corpus)
    assert_same(twin, model)


class Mine(Word2Vec):
    pass


def test_a_users_subclass_keeps_its_class(tmp_path):
    Mine(lee(20), backend=ALWAYS).save(str(tmp_path / "model"))
    assert type(Mine.load(str(tmp_path / "model"))) is Mine


def test_format_1_opens():
    """What a release wrote must open for ever: these values are never to be edited."""
    backend = {
        "processes": "never", "cache_corpus": True, "share_negatives": False, "parallel_vocab": False,
        "pin_workers": False, "progress": None, "kernel": "compiled", "objective": None, "batch_size": None,
        "distributed": False,
    }  # fmt: skip
    run = {
        "format": 1, "train_count": 0, "epochs": 3, "next_epoch": 1, "total_examples": 2, "total_words": None,
        "corpus_size": (2, 8), "effective_words": 8, "raw_words": 8, "jobs": 1,
    }  # fmt: skip
    corpus = [["a", "b"] * 2] * 2
    model = pickle.loads(b"cgensim_torchwild\nWord2Vec\n)\x81.")
    vars(model).update(vars(built("cbow", corpus, sample=0, epochs=3).to_gensim()))
    vars(model).update(_torchwild={"format": 1, "backend": backend}, _torchwild_run=run)
    assert model.backend == Torchwild(processes="never", cache_corpus=True, parallel_vocab=False)
    assert model.resume(corpus) == (24, 24)
    vars(model)["_torchwild_run"] = {"format": 2}
    with pytest.raises(ValueError, match="newer gensim_torchwild"):
        model.resume(corpus)
