"""The model shows whole weights at every moment, to everyone."""

import ast
import copy
import ctypes
import os
import weakref
from concurrent.futures import ThreadPoolExecutor

import gensim
import numpy as np
import pytest
from helpers import ALWAYS, Hook, assert_same, built, lee, make, program, tagged, train, trains_in_workers, weights

import gensim_torchwild
from gensim_torchwild.models import tables
from gensim_torchwild.system import arrays
from gensim_torchwild.system.memory import region_under


def test_weights_are_shared_tensors():
    seen = []

    def look(model):
        for table in (model.wv.vectors, model.dv.vectors, model.syn1neg):
            seen.append((type(table.base).__name__, table.base.is_shared(), table.base.data_ptr() == table.ctypes.data))
        seen.append(model.syn1neg.base.any().item())

    make("dm", tagged(lee(60)), epochs=1, workers=2, backend=ALWAYS, callbacks=[Hook(on_epoch_end=look)])
    assert seen == [*[("Tensor", True, True)] * 3, True]
    trains_in_workers()


@pytest.mark.parametrize("backend", ["torchwild", ALWAYS], ids=["caller", "worker"])
@pytest.mark.parametrize("size", [20, 1500], ids=["small", "large"])
def test_live_weights_and_held_arrays(backend, size):
    corpus, seen, kept = tagged(lee()), [], []
    expected = make("dm", corpus, vector_size=size)
    model = built("dm", corpus, backend=backend, vector_size=size)
    held, row = model.syn1neg, model.dv.vectors[3]

    def look(model):
        seen.append(weights(model))
        kept.append(model.dv.vectors)

    train(model, corpus, epochs=2, callbacks=[Hook(on_epoch_end=look)])
    assert_same(model, expected)
    assert_same(seen[1], expected)
    assert not np.array_equal(seen[0]["words"], seen[1]["words"])
    assert held is model.syn1neg and np.array_equal(row, expected.dv.vectors[3])
    np.testing.assert_array_equal(kept[0], expected.dv.vectors)


def test_a_large_table_is_not_held_twice():
    program("a_large_table_is_not_held_twice")


@pytest.mark.parametrize("backend", ["torchwild", ALWAYS], ids=["caller", "worker"])
def test_callbacks_may_replace_arrays_and_settings(backend):
    def meddle(model):
        model.wv.vectors = model.wv.vectors * 0.5
        model.window = 2
        model.build_vocab([["brand", "new"] * 5], update=True)

    def run(library, **more):
        model = built("cbow", lee(20), library=library, hs=1, negative=0, sample=0, shrink_windows=False, **more)
        model.train(
            lee(20) + [["brand", "new"] * 5], total_examples=21, epochs=2, callbacks=[Hook(on_epoch_end=meddle)]
        )
        return model.wv.vectors

    np.testing.assert_allclose(run(gensim_torchwild, backend=backend), run(gensim.models), atol=2e-4)


def test_a_forked_child_cannot_change_the_trained_model():
    program("a_forked_child_cannot_change_the_trained_model")


@pytest.mark.slow
def test_signals_forks_and_reads_at_random_moments():
    """`make compat` runs a thousand."""
    assert len(ast.literal_eval(program("campaign", 40, 1).stdout)) == 7


def test_a_child_forked_in_a_callback_has_a_snapshot():
    program("forks_in_a_callback")


@pytest.mark.parametrize("after_epochs", [1, 2])
@pytest.mark.slow
def test_ctrl_c_while_a_worker_is_stopped(after_epochs):
    assert program("stopped_worker", after_epochs).stdout == "True\n"


@pytest.mark.parametrize("backend", ["torchwild", ALWAYS], ids=["caller", "worker"])
def test_a_second_train_at_once_is_refused_unless_it_is_a_callbacks(backend):
    model, errors = built("cbow", lee(), backend=backend), []

    def rival(twin):
        with pytest.raises(RuntimeError, match="being trained already") as caught:
            twin.train(lee(), total_examples=300, epochs=9, start_alpha=1.0)
        errors.append(caught.value)

    def meddle(model):
        if len(model.history) == 1:
            with ThreadPoolExecutor(1) as threads:
                list(threads.map(rival, [model, copy.copy(model)]))
            train(model, lee(), epochs=2)

    def texts():
        yield from lee()
        rival(model)

    train(model, lee(), epochs=2, callbacks=[Hook(on_epoch_end=meddle)])
    train(model, texts())
    assert len(errors) == 3 and len(model.history) == 5 and model.alpha == 0.025 and model.syn1neg.flags.owndata


def test_saving_takes_no_array_off_the_model(tmp_path, monkeypatch):
    model, seen, save = make("dm", tagged(lee(20))), [], np.save
    monkeypatch.setattr(np, "save", lambda *args: seen.append(weights(model)) or save(*args))
    model.save(str(tmp_path / "model"), sep_limit=10)
    assert len(seen) >= 3
    for each in seen:
        assert_same(each, model)


def test_a_table_that_only_a_weak_reference_or_a_pointer_knows_is_never_emptied():
    model, seen = built("cbow", lee(), vector_size=1500, backend=ALWAYS), []
    table, pointer = weakref.ref(model.wv.vectors), model.wv.vectors.ctypes.data
    raw = (ctypes.c_float * 1500).from_address(pointer + 6000 * 900)
    train(model, lee(), callbacks=[Hook(on_epoch_end=lambda _: seen.append(table().any(axis=1).all() and any(raw)))])
    assert seen == [True] and model.wv.vectors.ctypes.data == pointer


@pytest.mark.parametrize("kind", ["Doc2Vec", "FastText"])
def test_large_tables_start_with_gensims_values(monkeypatch, kind):
    monkeypatch.setattr(tables, "_LEAST_BYTES", 0)
    monkeypatch.setattr(arrays, "_CHUNK_FLOATS", 7 * 33)
    more, corpus = ({}, tagged(lee(50))) if kind == "Doc2Vec" else ({"bucket": 999}, lee(50))
    models = [getattr(gensim_torchwild, kind)(vector_size=7, backend=b, **more) for b in ("torchwild", "gensim")]
    for model in models:
        model.build_vocab(corpus)
    assert_same(*models)


@pytest.mark.parametrize(("kind", "more"), [("Doc2Vec", {"hs": 1, "negative": 5}), ("FastText", {"bucket": 999})])
def test_tables_that_are_made_in_shared_memory_behave_as_any_others(monkeypatch, kind, more):
    monkeypatch.setattr(tables, "_LEAST_BYTES", 0)
    corpus = tagged(lee(50)) if kind == "Doc2Vec" else lee(50)
    model, expected = (getattr(gensim_torchwild, kind)(workers=1, backend=b, **more) for b in (ALWAYS, "torchwild"))
    for each in (model, expected):
        each.build_vocab(corpus)
        each.syn1neg[3] = 0.5  # which only its own mapping sees
        train(each, corpus)
    assert region_under(model.syn1neg) and region_under(model.dv.vectors if "hs" in more else model.wv.vectors_ngrams)
    assert_same(model, expected)
    reading, writing = os.pipe()
    if not (child := os.fork()):
        os.read(reading, 1)
        same = np.array_equal(model.syn1neg, snapshot := expected.syn1neg) and snapshot.any()
        model.syn1neg[:] = 0
        os._exit(not same)
    for each in (model, expected):
        train(each, corpus)
    os.write(writing, b".")
    assert os.waitpid(child, 0)[1] == 0
    assert_same(model, expected)
