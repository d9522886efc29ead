"""Files to and from Facebook's own program, which is Debian's package `fasttext`."""

import subprocess

import numpy as np
import pytest
from gensim.models.fasttext import save_facebook_model
from helpers import joined, lee

from gensim_torchwild import FastText, load_facebook_model

WORDS = ["the", "government", "unheard", "naïve", "中文"]


def assert_same_vectors(model, path):
    command = ["fasttext", "print-word-vectors", path]
    printed = subprocess.run(command, input=" ".join(WORDS), capture_output=True, encoding="utf-8", check=True).stdout
    theirs = np.array([line.split()[1:] for line in printed.splitlines()], np.float32)
    np.testing.assert_allclose(model.wv[WORDS], theirs, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("sg", [0, 1])
def test_it_reads_our_model(tmp_path, sg):
    model = FastText(lee(), sg=sg, vector_size=30, bucket=20_000, workers=2)
    save_facebook_model(model, str(tmp_path / "model.bin"))
    assert_same_vectors(model, tmp_path / "model.bin")


@pytest.mark.parametrize("loss", ["ns", "hs"])
def test_we_train_its_model_further(tmp_path, loss):
    (tmp_path / "texts").write_bytes(joined(lee(150)))
    options = f"skipgram -input texts -output first -dim 30 -bucket 20000 -thread 2 -loss {loss}"
    subprocess.run(["fasttext", *options.split()], cwd=tmp_path, capture_output=True, check=True)
    model = load_facebook_model(tmp_path / "first.bin")
    assert_same_vectors(model, tmp_path / "first.bin")
    model.train(lee()[150:], total_examples=150, epochs=4, compute_loss=True)
    assert model.history[-1]["loss"] < model.history[0]["loss"]
    save_facebook_model(model, str(tmp_path / "second.bin"))
    assert_same_vectors(model, tmp_path / "second.bin")
