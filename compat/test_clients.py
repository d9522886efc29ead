"""Real libraries, unchanged, with and without the patch. They run in the `clients` environment."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from clients.articles import neighbours_agree, passages
from gensim.models import KeyedVectors

CLIENTS = Path(__file__).parent / "clients"
RUNNERS = {"gensim": [], "torchwild": ["-m", "gensim_torchwild"]}
MARGIN = 0.03


def run(folder, backend, *arguments):
    """Run with INFO logging on, and check whose loop trained."""
    (folder / "sitecustomize.py").write_text("import logging; logging.basicConfig(level=logging.INFO)")
    done = subprocess.run(
        [sys.executable, *RUNNERS[backend], *arguments],
        cwd=folder, env={**os.environ, "PYTHONPATH": str(folder)}, capture_output=True, text=True, timeout=500,
    )  # fmt: skip
    assert done.returncode == 0, done.stderr[-4000:]
    trainings = done.stderr.count("training model with")
    assert trainings and done.stderr.count("training on the compiled kernel") == trainings * (backend == "torchwild")
    return done.stdout


@pytest.mark.timeout(1100)
@pytest.mark.parametrize("client", ["pecanpy", "spec2vec", "top2vec", "phrases", "grid_search", "compress_fasttext"])
def test_client(tmp_path, client):
    theirs, ours = (float(run(tmp_path, backend, CLIENTS / f"run_{client}.py").split()[-1]) for backend in RUNNERS)
    print(f"{client}: gensim {theirs:.3f}, torchwild {ours:.3f}")
    assert ours > theirs - MARGIN and theirs > 0.5


def test_word2vec_standalone(tmp_path):
    texts, labels = passages()
    (tmp_path / "texts").write_text("".join(" ".join(text) + "\n" for text in texts), encoding="utf-8")
    scores = []
    for backend in RUNNERS:
        options = "-train texts -output vectors -cbow 0 -iter 10 -min_count 2 -threads 2"
        run(tmp_path, backend, "-m", "gensim.scripts.word2vec_standalone", *options.split())
        vectors = KeyedVectors.load_word2vec_format(str(tmp_path / "vectors"))
        scores.append(neighbours_agree([vectors.get_mean_vector(text) for text in texts], labels))
    print(f"word2vec_standalone: gensim {scores[0]:.3f}, torchwild {scores[1]:.3f}")
    assert scores[1] > scores[0] - MARGIN and scores[0] > 0.5
