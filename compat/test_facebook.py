"""Files to and from Facebook's own program, which is Debian's package `fasttext`."""

import subprocess

import numpy as np
import pytest
from helpers import joined, lee

from gensim_torchwild import FastText, load_facebook_model, save_facebook_model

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


def facebooks_loss(path, texts):
    """Of a skip-gram tree, in NumPy, from the tree's definition and what Facebook's program prints of the file."""

    def dump(part):
        printed = subprocess.run(["fasttext", "dump", path, part], capture_output=True, encoding="utf-8", check=True)
        return [line.split() for line in printed.stdout.splitlines()[1:]]

    words, nodes = dump("dict"), np.array(dump("output"), np.float32)
    leaves, inner, paths = [(int(count), [word]) for word, count, _ in words], [], {word: [] for word, *_ in words}
    for node in range(len(words) - 1):
        pair = [leaves.pop() if leaves and (not inner or leaves[-1][0] < inner[0][0]) else inner.pop(0) for _ in "lr"]
        for sign, (_, members) in zip((-1, 1), pair, strict=True):
            for word in members:
                paths[word].append(sign * nodes[node])
        inner.append((pair[0][0] + pair[1][0], pair[0][1] + pair[1][1]))
    vectors, known = load_facebook_model(path).wv, [[word for word in text if word in paths] for text in texts]
    pairs = [pair for text in known for a, b in zip(text, text[1:], strict=False) for pair in ((a, b), (b, a))]
    return np.mean([np.logaddexp(0, -np.array(paths[b]) @ vectors[a]).sum() for a, b in pairs])


def our_loss(model, texts):
    model.window, model.sample = 1, 0
    model.train(texts, total_examples=len(texts), epochs=1, start_alpha=1e-9, end_alpha=1e-9, compute_loss=True)
    return model.history[-1]["loss"]


def test_a_tree_means_the_same_in_both_directions(tmp_path):
    (tmp_path / "texts").write_bytes(joined(lee()))
    options = "skipgram -input texts -output theirs -dim 30 -bucket 20000 -thread 1 -loss hs -epoch 10 -t 1"
    said = subprocess.run(["fasttext", *options.split()], cwd=tmp_path, capture_output=True, text=True, check=True)
    model, reported = load_facebook_model(tmp_path / "theirs.bin"), float(said.stderr.split("loss:")[-1].split()[0])
    loss = our_loss(model, lee(30))
    assert loss == pytest.approx(facebooks_loss(tmp_path / "theirs.bin", lee(30)), rel=0.01) and loss < reported
    own = FastText(lee(), sg=1, hs=1, negative=0, sample=0, vector_size=30, bucket=20_000, epochs=10, workers=1)
    save_facebook_model(own, tmp_path / "ours.bin")
    learnt, exported = our_loss(own, lee(30)), facebooks_loss(tmp_path / "ours.bin", lee(30))
    own.syn1[:] = 0
    assert exported < (learnt + our_loss(own, lee(30))) / 2
