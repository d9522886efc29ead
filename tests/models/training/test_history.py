"""Loss, history and progress."""

import fcntl
import json
import os
import pty
import struct
import subprocess
import sys
import termios
import time

import numpy as np
import pytest
from helpers import (
    ALWAYS,
    EXACT,
    MODES,
    PROGRAMS,
    Hook,
    assert_same,
    built,
    corpus_for,
    environment,
    lee,
    make,
    program,
    tagged,
    train,
)

from gensim_torchwild import Torchwild


@pytest.mark.parametrize("mode", MODES)
def test_loss_falls_and_is_the_same_for_two_workers(mode):
    corpus, running = corpus_for(mode, lee()), []
    hook = Hook(on_epoch_end=lambda model: running.append(model.get_latest_training_loss()))
    one = make(mode, corpus, compute_loss=True, epochs=4, callbacks=[hook])
    two = make(mode, corpus, compute_loss=True, epochs=4, workers=2, backend=ALWAYS)
    assert 0 < one.history[-1]["loss"] < one.history[0]["loss"] < 6 * np.log(2)
    assert two.get_latest_training_loss() == pytest.approx(one.get_latest_training_loss(), rel=0.05)
    assert running == sorted(set(running)) and type(running[-1]) is float
    assert_same(one, make(mode, corpus, epochs=4))


def test_an_untrained_tree_loses_log_2_at_every_node():
    model = make("cbow", lee(20), **EXACT, compute_loss=True, epochs=1, alpha=1e-20, min_alpha=1e-20)
    nodes = model.wv.expandos["count"] @ [len(code) for code in model.wv.expandos["code"]]
    assert model.get_latest_training_loss() == pytest.approx(nodes * np.log(2), rel=1e-4)


def test_loss_keeps_growing_past_float32():
    model = built("dbow", tagged(lee()), sample=0, negative=60, vector_size=4)
    train(model, tagged(lee()), epochs=20, start_alpha=1e-20, end_alpha=1e-20, compute_loss=True)
    predictions = sum(epoch["effective_words"] - 300 for epoch in model.history)
    assert model.get_latest_training_loss() == pytest.approx(predictions * 61 * np.log(2), rel=0.01)
    assert model.get_latest_training_loss() > 2**25


def test_history():
    model = make("cbow", lee())
    effective, raw = train(model, lee(), compute_loss=True)
    assert json.loads(json.dumps(model.history)) == model.history
    assert [(epoch["epoch"], epoch["loss"] is None) for epoch in model.history] == [(0, True), (1, True), (2, False)]
    last = model.history[-1]
    assert list(last) == ["epoch", "loss", "alpha", "raw_words", "effective_words", "seconds", "busy"]
    assert (last["effective_words"], last["raw_words"], last["alpha"]) == (effective, raw, model.min_alpha_yet_reached)
    assert last["loss"] == pytest.approx(model.get_latest_training_loss() / effective) and 0 < last["busy"] <= 1


def test_progress_bar(capsys):
    make("cbow", lee(), compute_loss=True, backend=Torchwild(progress=True))
    shown = capsys.readouterr().err
    assert all(part in shown for part in ("epoch 2/2", "100%", "words/s", "left", "loss"))
    assert program("slow_run").stderr == ""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    subprocess.run(
        [sys.executable, PROGRAMS / "slow_run.py"], stderr=theirs, env=environment(), check=True, timeout=100
    )
    os.set_blocking(ours, False)
    time.sleep(0.1)
    assert b"epoch 2/2" in os.read(ours, 9999)
    os.close(ours), os.close(theirs)
