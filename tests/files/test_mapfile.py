"""Document vectors that live in `dv_mapfile`."""

import copy
import errno
import pickle
import shutil

import gensim
import numpy as np
import pytest
from gensim.models.doc2vec import TaggedDocument
from helpers import ALWAYS, Hook, assert_same, built, lee, make, program, tagged, train, warnings_in, weights

import gensim_torchwild
from gensim_torchwild import Checkpoint, Doc2Vec, Torchwild
from gensim_torchwild.models import callbacks
from gensim_torchwild.system import arrays, atomic_file

DOCUMENTS = tagged(lee(40))
PLACES = pytest.mark.parametrize("backend", [Torchwild(processes="never"), ALWAYS], ids=["threads", "processes"])


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "_CHUNK_FLOATS", 150)
    return tmp_path / "vectors"


def assert_in_file(model, path):
    vectors = model.dv.vectors
    assert isinstance(vectors, np.memmap)
    np.testing.assert_array_equal(np.fromfile(path, np.float32, vectors.size), vectors.ravel())


@pytest.mark.parametrize("size", [20, 21])
def test_the_vectors_begin_as_gensims(path, size):
    model = built("dm", DOCUMENTS, dv_mapfile=path, vector_size=size, seed=5)
    assert_in_file(model, path)
    assert_same(model, built("dm", DOCUMENTS, library=gensim.models, vector_size=size, seed=5))


@PLACES
@pytest.mark.parametrize("mode", ["dbow", "dm", "concat"])
def test_they_train_in_place_to_the_same_values(path, backend, mode):
    model = built(mode, DOCUMENTS, dv_mapfile=str(path), backend=backend)
    table, seen = model.dv.vectors, []

    def look(model):
        assert_in_file(model, path)
        seen.append(model.dv.vectors is table)

    train(model, DOCUMENTS, 2, callbacks=[Hook(on_epoch_end=look)])
    assert seen == [True, True] and model.dv.vectors is table
    assert_same(model, make(mode, DOCUMENTS))


@pytest.mark.parametrize("old, new", [(int, int), (str, str), (str, int)])
def test_an_update_gives_what_it_gives_in_memory(path, old, new):
    first = [TaggedDocument(words, [old(n)]) for n, words in enumerate(lee(21))]
    more = [TaggedDocument(words, [new(21 + n)]) for n, words in enumerate(lee(40)[21:])]
    models = [make("dm", first, vector_size=21, dv_mapfile=name) for name in (path, None)]
    inode = path.stat().st_ino
    for model in models:
        model.build_vocab(more, update=True)
        train(model, more)
    assert_same(*models)
    assert_in_file(models[0], path)
    assert (path.stat().st_ino == inode) == (old is new)  # rows that stay where they are are not copied


@pytest.mark.parametrize("mmap", [None, "r"])
@pytest.mark.parametrize("sep_limit", [10, 10**9])
def test_plain_gensim_loads_it_without_the_file(path, mmap, sep_limit):
    model = make("dm", DOCUMENTS, dv_mapfile=str(path))
    model.save(f"{path}.model", sep_limit=sep_limit)
    assert_in_file(model, path)
    path.unlink()
    loaded = gensim.models.Doc2Vec.load(f"{path}.model", mmap=mmap)
    assert_same(loaded, model)
    assert type(loaded) is gensim.models.Doc2Vec and loaded.dv.most_similar(3) == model.dv.most_similar(3)


@PLACES
@pytest.mark.parametrize("apart", [False, True])
def test_a_run_resumes_from_its_checkpoint_and_not_from_the_file(path, monkeypatch, backend, apart):
    def crash(model):
        if len(model.history) == 2:
            model.dv.vectors[:] = 7
            raise ZeroDivisionError

    monkeypatch.setattr(callbacks, "APART_FLOATS", 1 if apart else 10**9)
    saved, hooks = f"{path}.model", [Hook(on_epoch_end=crash), Checkpoint(f"{path}.model")]
    with pytest.raises(ZeroDivisionError):
        make("dm", DOCUMENTS, epochs=3, dv_mapfile=path, backend=backend, callbacks=hooks)
    assert isinstance(gensim.models.Doc2Vec.load(saved, mmap="r").dv.vectors, np.memmap) == apart
    model = Doc2Vec.load(saved, mmap="r")
    model.resume(DOCUMENTS, callbacks=[Checkpoint(saved)])
    assert_in_file(model, path)
    assert_same(model, make("dm", DOCUMENTS, epochs=3))
    assert_same(Doc2Vec.load(saved), model)


@pytest.mark.parametrize("owner", ["the user", "another model"])
def test_a_file_that_is_not_the_models_is_left_alone(path, owner):
    path.write_text("precious") if owner == "the user" else make("dbow", DOCUMENTS, dv_mapfile=path)
    before = path.read_bytes()
    with pytest.raises(FileExistsError, match="name another file"):
        make("dbow", DOCUMENTS, dv_mapfile=path)
    assert path.read_bytes() == before


def test_saving_over_the_file_is_refused(path):
    model = make("dbow", DOCUMENTS, dv_mapfile=path)
    with pytest.raises(ValueError, match="dv_mapfile"):
        model.save(str(path))
    with pytest.raises(ValueError, match="dv_mapfile"):
        train(model, DOCUMENTS, callbacks=[Checkpoint(path)])
    assert_in_file(model, path)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_training_a_copy_does_not_change_the_original(path, clone):
    model = make("dbow", DOCUMENTS, dv_mapfile=path)
    before, twin = weights(model), clone(model)
    train(twin, DOCUMENTS)
    assert_same(model, before)
    train(model, DOCUMENTS)
    assert_same(model, twin)


def test_a_loaded_model_trains_in_memory_where_its_file_is_taken(path, caplog):
    make("dbow", DOCUMENTS, dv_mapfile=path).save(f"{path}.model")
    path.write_text("precious")
    model = Doc2Vec.load(f"{path}.model")
    train(model, DOCUMENTS)
    assert path.read_text() == "precious" and "train in memory" in warnings_in(caplog)[-1]


def test_a_full_disk_is_an_error_before_training(path, monkeypatch):
    model = make("dbow", DOCUMENTS[:20], dv_mapfile=path)
    before, usage = path.read_bytes(), shutil.disk_usage(path.parent)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage._replace(free=100))
    with pytest.raises(OSError, match="another disk") as raised:
        built("dbow", DOCUMENTS, dv_mapfile=f"{path}2")
    assert raised.value.errno == errno.ENOSPC and list(path.parent.iterdir()) == [path]
    with pytest.raises(OSError, match="another disk"):
        model.build_vocab(DOCUMENTS[20:], update=True)
    assert path.read_bytes() == before and len(model.dv) == len(model.dv.vectors) == 20
    train(model, DOCUMENTS[:20])


def test_a_write_that_fails_and_a_forked_child_leave_the_file_as_it_was(tmp_path):
    program("nothing_else_changes_a_mapfile", cwd=tmp_path)


def test_where_a_mapped_file_cannot_be_truncated_the_model_trains_in_memory(path, tmp_path, monkeypatch, caplog):
    def as_on_windows(*_, **__):
        raise OSError(errno.EINVAL, "Invalid argument")

    make("dbow", DOCUMENTS, dv_mapfile=path).save(tmp_path / "model")
    model = gensim_torchwild.Doc2Vec.load(tmp_path / "model")
    before = model.dv.vectors.copy()
    monkeypatch.setattr(atomic_file, "_move", as_on_windows)
    train(model, DOCUMENTS)
    assert type(model.dv.vectors) is np.ndarray and (model.dv.vectors != before).any()
    assert "train in memory" in warnings_in(caplog)[0] and not list(tmp_path.glob(".partial.*"))
