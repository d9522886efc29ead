"""Checkpoints and early stopping."""

import contextlib
import os
from pathlib import Path

import gensim
import numpy as np
import pytest
from helpers import ALWAYS, Hook, assert_same, built, corpus_for, lee, make, start, tagged, train, wait_until

from gensim_torchwild import Checkpoint, EarlyStopping, Torchwild, Word2Vec


def test_gensims_loop_says_what_it_cannot_do(tmp_path, caplog):
    corpus = tagged(lee(9))
    model = make("dm", corpus, backend="gensim", compute_loss=True)
    assert "computes no loss" in caplog.text
    assert model.infer_vectors(lee(2)).shape == (2, 20) and "one document at a time" in caplog.text
    for callback in (Checkpoint(tmp_path / "model"), EarlyStopping(1)):
        with pytest.raises(ValueError, match="cannot work on gensim's own loop"):
            train(model, corpus, callbacks=[callback])
    with pytest.raises(ValueError, match="cannot resume"):
        model.resume(corpus)


def crash_after(epochs):
    def check(model):
        if len(model.history) == epochs:
            raise KeyboardInterrupt

    return Hook(on_epoch_end=check)


@pytest.mark.parametrize(("mode", "name"), [("skipgram", "model"), ("dm", "model.gz"), ("concat", "model")])
@pytest.mark.parametrize("from_file", [False, True])
def test_resuming_gives_the_same_bits(tmp_path, mode, name, from_file):
    (tmp_path / "texts").write_text("".join(" ".join(text) + "\n" for text in lee(70)))
    corpus = {"corpus_file": tmp_path / "texts"} if from_file else {"corpus_iterable": corpus_for(mode, lee(70))}
    settings, path = {"epochs": 5, "hs": 1, "compute_loss": True}, str(tmp_path / name)
    expected = make(mode, corpus_for(mode, lee(70)), **settings)
    with pytest.raises(KeyboardInterrupt):
        make(
            mode,
            corpus_for(mode, lee(70)),
            **settings,
            backend=ALWAYS,
            callbacks=[Checkpoint(path, every=2), crash_after(3)],
        )
    model = Word2Vec.load(path)
    assert len(model.history) == 2
    for other in (lee(69), [*lee(69), ["shorter"]]):
        with pytest.raises(ValueError, match="began on 70 texts.*same corpus"):
            model.resume(corpus_for(mode, other))
    model.resume(**corpus, callbacks=[Checkpoint(path, every=2)])
    finished = Word2Vec.load(path)
    finished.resume(**corpus)
    for each in (model, finished):
        assert_same(each, expected)
        assert [epoch["loss"] for epoch in each.history] == [epoch["loss"] for epoch in expected.history]
        assert (each.train_count, each.running_training_loss) == (1, expected.running_training_loss)
    with pytest.raises(RuntimeError, match="no unfinished training"):
        model.resume(**corpus)


def test_a_kill_while_writing_leaves_a_checkpoint(tmp_path):
    child = start("a_kill_while_writing_leaves_a_checkpoint", cwd=tmp_path)

    def writing():
        with contextlib.suppress(OSError):
            return any(str(tmp_path) in os.readlink(link) for link in Path(f"/proc/{child.pid}/fd").iterdir())

    try:
        wait_until(lambda: (tmp_path / "model").exists() and writing(), seconds=120)
    finally:
        child.kill()
        child.communicate()
    assert [path.name for path in tmp_path.iterdir() if path.is_file()] == ["model"]
    model = gensim.models.Doc2Vec.load(str(tmp_path / "model"))
    assert model.syn1neg.size > 10 * 1024**2 and model.syn1neg.any() and 0 < len(model.history) < 50


def test_an_unwritable_checkpoint_fails_before_training(tmp_path):
    model = built("cbow", lee(9))
    with pytest.raises(FileNotFoundError, match="create the folder"):
        train(model, lee(9), callbacks=[Checkpoint(tmp_path / "missing" / "model")])
    assert not model.syn1neg.any()


def test_early_stopping():
    scores, ended = iter([1, 2, 2.05, 3, 2, 3.05, 9]), []
    stopper = EarlyStopping(2, 0.1, score=lambda model: next(scores))
    model = make("cbow", lee(20), epochs=50, backend=ALWAYS, callbacks=[stopper, Hook(on_train_end=ended.append)])
    assert (len(model.history), model.train_count, ended) == (6, 1, [model])
    model = make("dm", tagged(lee()), epochs=50, callbacks=[EarlyStopping(patience=1, min_delta=0.05)])
    falls = -np.diff([epoch["loss"] for epoch in model.history])
    assert (falls[:-1] > 0.05).all() and falls[-1] <= 0.05 and 2 < len(model.history) < 50


@pytest.mark.parametrize("order", [1, -1])
def test_a_run_that_stops_early_writes_its_checkpoint_and_stays_stopped(tmp_path, order):
    callbacks = [EarlyStopping(2, score=lambda model: 0), Checkpoint(tmp_path / "model", every=10)][::order]
    model = make("cbow", lee(9), epochs=30, callbacks=callbacks)
    loaded = Word2Vec.load(tmp_path / "model")
    loaded.resume(lee(9))
    assert len(loaded.history) == 3
    assert_same(loaded, model)


def test_a_blown_up_epoch_never_replaces_a_sound_checkpoint(tmp_path):
    model = make("skipgram", lee(), sample=0, vector_size=100, epochs=1, callbacks=[Checkpoint(tmp_path / "model")])
    sound = (tmp_path / "model").read_bytes()
    train(model, lee(), start_alpha=2.0, callbacks=[Checkpoint(tmp_path / "model")])
    assert np.linalg.norm(model.syn1neg, axis=1).max() > 100 and (tmp_path / "model").read_bytes() == sound


def test_resume_refuses_another_loss_and_a_lone_rank(tmp_path):
    def still(hidden, positive, negatives):
        return 0 * hidden.sum()

    backend, path = Torchwild(kernel="torch", objective=still), tmp_path / "model"
    with pytest.raises(KeyboardInterrupt):
        make("cbow", lee(9), backend=backend, callbacks=[Checkpoint(path), crash_after(1)])
    model = Word2Vec.load(path)
    with pytest.raises(ValueError, match="began with the objective still, and not the built-in loss"):
        model.resume(lee(9))
    model.backend, model._torchwild_run["distributed"] = backend, True
    with pytest.raises(ValueError, match="began across ranks"):
        model.resume(lee(9))
    model._torchwild_run["distributed"] = False
    model.resume(lee(9))
    assert len(model.history) == 2 and not model.syn1neg.any()
