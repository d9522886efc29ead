"""Loss and history, checkpoints, early stopping, a growing Doc2Vec, progress, torch embeddings, show_config."""

import fcntl
import json
import os
import pty
import struct
import subprocess
import sys
import termios
import time

import gensim
import numpy as np
import pytest
from gensim.models.doc2vec import TaggedDocument
from helpers import (
    ALWAYS,
    EXACT,
    MODES,
    Hook,
    assert_same,
    built,
    corpus_for,
    environment,
    lee,
    make,
    python,
    script,
    tagged,
    train,
    wait_until,
)  # fmt: skip

from gensim_torchwild import Checkpoint, Doc2Vec, EarlyStopping, Torchwild, Word2Vec, show_config, to_embedding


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
    code = """
        from helpers import *
        make("dm", tagged(lee(40)), vector_size=8000, min_count=1, epochs=50, sample=1e-6,
             callbacks=[gensim_torchwild.Checkpoint("model")])
    """
    child = subprocess.Popen([sys.executable, script(tmp_path, code)], cwd=tmp_path, env=environment())
    try:
        wait_until(lambda: (tmp_path / "model").exists() and (tmp_path / ".partial.model").exists(), seconds=120)
    finally:
        child.kill()
        child.wait()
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


@pytest.mark.parametrize("mode", ["dbow", "dm", "concat"])
@pytest.mark.parametrize("old_tags", [[0, 2, 1], ["a", "b", "c"], [1, "a", "b"]])
@pytest.mark.parametrize("new_tags", [[7, 1], ["z", "a"], ["z", 5]])
def test_doc2vec_grows(tmp_path, mode, old_tags, new_tags):
    model = make(
        mode, [TaggedDocument(words, [tag]) for words, tag in zip(lee(), old_tags, strict=False)], hs=1, sample=0
    )
    model.dv.vectors_lockf = np.full(len(model.dv), 0.5, np.float32)
    old = {tag: model.dv[tag].copy() for tag in old_tags}
    words = dict(model.wv.key_to_index)
    more = [TaggedDocument(["zebra", "the", "quagga"] * 9, [tag]) for tag in new_tags]
    model.build_vocab(more, update=True)
    assert all((model.dv[tag] == vector).all() for tag, vector in old.items())
    assert all(model.dv.vectors_lockf[model.dv.get_index(tag)] == 0.5 for tag in old)
    assert all(model.dv.index_to_key[model.dv.get_index(tag)] == tag for tag in old_tags + new_tags)
    assert model.wv.key_to_index == {**words, "zebra": len(words), "quagga": len(words) + 1}
    assert "a" not in new_tags or model.dv.get_vecattr("a", "doc_count") == 1 + ("a" in old_tags)
    model.save(str(tmp_path / "model"))
    for each in (model, gensim.models.Doc2Vec.load(str(tmp_path / "model"))):
        before = {tag: each.dv[tag].copy() for tag in old_tags + new_tags}
        train(each, more)
        assert {tag for tag in before if (each.dv[tag] != before[tag]).any()} == set(new_tags)


def test_a_failed_update_keeps_the_tags():
    model = make("dm", tagged(lee(9)))
    with pytest.raises(AttributeError):
        model.build_vocab([TaggedDocument(["a"], ["new"]), None], update=True)
    assert model.dv.index_to_key == list(range(9))
    with pytest.raises(RuntimeError, match="without update=True"):
        Doc2Vec().build_vocab(tagged(lee(9)), update=True)


SLOW_RUN = """from helpers import *
make("cbow", lee(9), compute_loss=True, callbacks=[Hook(on_epoch_begin=lambda model: time.sleep(1.1))])
"""


def test_progress_bar(capsys):
    make("cbow", lee(), compute_loss=True, backend=Torchwild(progress=True))
    shown = capsys.readouterr().err
    assert all(part in shown for part in ("epoch 2/2", "100%", "words/s", "left", "loss"))
    assert python(SLOW_RUN).stderr == ""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    subprocess.run([sys.executable, "-c", SLOW_RUN], stderr=theirs, env=environment(), check=True, timeout=100)
    os.set_blocking(ours, False)
    time.sleep(0.1)
    assert b"epoch 2/2" in os.read(ours, 9999)
    os.close(ours), os.close(theirs)


def test_to_embedding_shares_memory():
    import torch

    model = make("dm", tagged(lee(9)))
    for vectors in (model.wv, model.dv):
        embedding = to_embedding(vectors)
        model.backend = ALWAYS
        train(model, tagged(lee(9)))
        assert isinstance(embedding, torch.nn.Embedding) and embedding.weight.data_ptr() == vectors.vectors.ctypes.data
        np.testing.assert_array_equal(embedding(torch.tensor(3)).numpy(), vectors.vectors[3])
    assert to_embedding(model.wv, freeze=False).weight.requires_grad
    with pytest.raises(TypeError, match="model.wv or model.dv"):
        to_embedding(model)
    model.wv.vectors.flags.writeable = False
    with pytest.raises(ValueError, match="mmap='c'"):
        to_embedding(model.wv)


def test_show_config(capsys):
    show_config()
    rows = dict(map(str.strip, line.split(":", 1)) for line in capsys.readouterr().out.splitlines())
    assert rows["gensim"] == gensim.__version__ and rows["shared memory"] == "memfd"
    assert "limited by" in rows["usable CPUs"] and rows["vector instructions"] and os.path.isdir(rows["kernel cache"])
