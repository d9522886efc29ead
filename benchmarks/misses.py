"""Cache misses for each prediction of PV-DBOW with one worker, as simulated by valgrind's cachegrind.

It runs the same short job for one epoch and for three, and divides the difference. The simulated caches are a core's
own: 48 KB and 1 MB. Prefetches are not simulated, so this counts the lines that must be fetched, however early.
"""

from __future__ import annotations

import json
import os
import queue
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from .common import parser, plain_file, prepared, row

#: valgrind cannot run AVX-512.
_AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "", "OPENBLAS_NUM_THREADS": "1"}


def train(folder: str, epochs: int) -> None:
    vars(queue)["SimpleQueue"] = queue.Queue  # or the baseline, run this slowly, hangs: see `ThreadExecutor`
    from gensim_torchwild import Doc2Vec

    model = Doc2Vec.load(f"{folder}/model")
    model.train(corpus_file=f"{folder}/texts", total_examples=model.corpus_count, epochs=epochs)
    print(sum(epoch["effective_words"] for epoch in model.history))


def simulated(folder: str, epochs: int, checkout: Path) -> list[int]:
    """Predictions, instructions, and misses of each level."""
    command = [sys.executable, "-m", "benchmarks.misses", json.dumps([folder, epochs])]
    run = {"env": {**os.environ, **_AVX2, "PYTHONPATH": str(checkout.absolute())}, "cwd": folder, "check": True}
    if epochs == 1:  # compile now, for the CPU that valgrind shows, so that neither count includes it
        subprocess.run(["valgrind", "--tool=none", *command], capture_output=True, **run)
    caches = ["--cache-sim=yes", "--D1=49152,12,64", "--LL=1048576,16,64", f"--cachegrind-out-file={folder}/out"]
    done = subprocess.run(["valgrind", "--tool=cachegrind", *caches, *command], capture_output=True, text=True, **run)
    counts = [re.search(rf"{name}:\s+([\d,]+)", done.stderr)[1] for name in (r"I\s+refs", r"D1\s+misses", "LLd misses")]
    return [int(done.stdout), *(int(count.replace(",", "")) for count in counts)]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--baseline", type=Path, help="a checkout of another commit, to simulate as well")
    arguments = options.parse_args()
    row("for each prediction", "instructions", "first-level misses", "second-level misses", head=True)
    with plain_file(arguments.data, "imdb") as path, tempfile.TemporaryDirectory() as folder:
        prepared(path, True, 1, dm=0).save(f"{folder}/model")
        Path(folder, "texts").write_bytes(b"".join(path.read_bytes().splitlines(True)[:1500]))
        Path(folder, "benchmarks").symlink_to(Path(__file__).parent)  # these, and not the other checkout's
        for name, checkout in (("baseline", arguments.baseline), ("this commit", Path(__file__).parents[1])):
            if checkout:
                short, long = (simulated(folder, epochs, checkout) for epochs in (1, 3))
                steps, *counts = (more - less for less, more in zip(short, long, strict=True))
                row(name, *(f"{count / steps:.1f}" for count in counts))


if __name__ == "__main__":
    train(*json.loads(sys.argv[1])) if sys.argv[-1].startswith("[") else main()
