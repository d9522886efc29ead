"""FastText beside Facebook's own program (Debian's `fasttext`), with gensim's settings, for one epoch of `mix`."""

from __future__ import annotations

import re
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from gensim_torchwild import FastText

from .common import alternate, cpu_name, parser, plain_file, rate, row

_SETTINGS = "-minn 3 -maxn 6 -dim 100 -ws 5 -neg 5 -t 1e-3 -minCount 5 -epoch 1 -lr 0.025"


def facebooks_rate(command: str, path: Path, workers: int, buckets: int) -> float:
    """By its own report, which leaves out its vocabulary scan and saving."""
    with tempfile.TemporaryDirectory() as folder:
        options = ["-input", path, "-output", f"{folder}/model", "-thread", str(workers), "-bucket", str(buckets)]
        log = subprocess.run(
            ["fasttext", command, *options, *_SETTINGS.split()], capture_output=True, text=True, check=True
        )
    return workers * int(re.findall(r"words/sec/thread:\s*(\d+)", log.stderr)[-1]) / 1e6


def main() -> None:
    arguments = parser(__doc__).parse_args()
    if not shutil.which("fasttext"):
        raise SystemExit("this needs Facebook's program: apt-get install fasttext")
    print(cpu_name())
    row("M words/s", "fastText", "torchwild", "ratio", head=True)
    with plain_file(arguments.data, "mix") as path:
        for sg, command in enumerate(("cbow", "skipgram")):
            model = FastText(sg=sg, workers=arguments.workers, bucket=int(2e6 * arguments.scale))
            model.build_vocab(corpus_file=path)
            theirs = partial(facebooks_rate, command, path, arguments.workers, model.wv.bucket)
            found = alternate(arguments.rounds, theirs=theirs, ours=partial(rate, model, path))
            row(command, *(f"{each:.2f}" for each in found.values()), f"{found['ours'] / found['theirs']:.1f}x")


if __name__ == "__main__":
    main()
