"""Whole programs, from interpreter start to saved file; the first compilation; and fastText."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from gensim.test.utils import datapath

from .common import MAIN_MODES, alternate, parser, plain_file, prepared, rate, timed

SCRIPT = "from {} import Doc2Vec; Doc2Vec({}, dm=0, epochs={}, workers={}).save({!r})"
_LIST = "list(__import__('gensim').models.doc2vec.TaggedLineDocument({!r}))"


def script_seconds(library: str, corpus: str, epochs: int, workers: int, **variables: str) -> float:
    variables["PYTHONDONTWRITEBYTECODE"] = ""  # an installed package has its bytecode, as gensim has here
    with tempfile.TemporaryDirectory() as folder:
        code = SCRIPT.format(library, corpus, epochs, workers, f"{folder}/model")
        return timed(subprocess.run, [sys.executable, "-c", code], check=True, env={**os.environ, **variables})


def whole_script(title: str, path: str, epochs: int, workers: int, rounds: int, gensim_inputs: list[str]) -> None:
    corpora = {"file": f"corpus_file={path!r}", "list": _LIST.format(path)}
    script_seconds("gensim_torchwild", corpora["file"], 1, workers)  # so that the kernels are cached
    measures = {
        name: partial(script_seconds, "gensim.models", corpora[name], epochs, workers) for name in gensim_inputs
    }
    found = alternate(
        rounds, ours=partial(script_seconds, "gensim_torchwild", corpora["file"], epochs, workers), **measures
    )
    theirs = min(found[name] for name in gensim_inputs)
    print(f"{title}: gensim {theirs:.2f} s, torchwild {found['ours']:.2f} s, {theirs / found['ours']:.2f}x", flush=True)


def first_run() -> None:
    corpus = f"corpus_file={datapath('lee_background.cor')!r}, vector_size="
    with tempfile.TemporaryDirectory() as cache:
        seconds = [
            script_seconds("gensim_torchwild", corpus + size, 10, 2, NUMBA_CACHE_DIR=cache) for size in ("100", "77")
        ]
    print(f"first run ever {seconds[0]:.1f} s; then with another vector_size {seconds[1]:.1f} s", flush=True)


def fasttext_rate(command: str, path: Path, workers: int) -> float:
    """By its own report, which leaves out its vocabulary scan and saving."""
    options = f"-maxn 0 -dim 100 -ws 5 -neg 5 -t 1e-3 -minCount 5 -epoch 1 -lr 0.025 -thread {workers}"
    with tempfile.TemporaryDirectory() as folder:
        files = ["-input", str(path), "-output", f"{folder}/model"]
        log = subprocess.run(
            ["fasttext", command, *files, *options.split()], capture_output=True, text=True, check=True
        )
    return workers * int(re.findall(r"words/sec/thread:\s*(\d+)", log.stderr)[-1]) / 1e6


def main() -> None:
    options = parser(__doc__)
    options.add_argument(
        "--gensim-inputs", nargs="+", choices=["file", "list"], default=["file", "list"], help="for imdb"
    )
    arguments = options.parse_args()
    workers, rounds = arguments.workers, arguments.rounds
    first_run()
    whole_script("Lee, 40 epochs", datapath("lee_background.cor"), 40, workers, rounds, ["file", "list"])
    with plain_file(arguments.data, "imdb") as path:
        whole_script("imdb, 20 epochs", str(path), 20, workers, rounds, arguments.gensim_inputs)
    if not shutil.which("fasttext"):
        print("fastText is not installed")
        return
    with plain_file(arguments.data, "mix") as path:
        for name, command in (("CBOW", "cbow"), ("skip-gram", "skipgram")):
            model = prepared(path, False, workers, **MAIN_MODES[name][1])
            found = alternate(
                rounds, fastText=partial(fasttext_rate, command, path, workers), ours=partial(rate, model, path)
            )
            print(
                f"{name}, 1 epoch: fastText {found['fastText']:.2f}, torchwild {found['ours']:.2f} M words/s",
                flush=True,
            )


if __name__ == "__main__":
    main()
