"""Ranks of one worker each, on loopback: accuracy, bytes exchanged, and speed against one rank."""

from __future__ import annotations

import json
import logging
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

from gensim_torchwild import Torchwild

from .common import MAIN_MODES, accuracy, alternate, parser, plain_file, prepared, rate


class Traffic(logging.Handler):
    total = 0

    def emit(self, record: Any) -> None:
        if record.msg.startswith("ranks exchanged"):
            self.total += record.args[0]


def rank(spec: dict[str, Any]) -> None:
    logger, traffic = logging.getLogger("gensim_torchwild"), Traffic()
    logger.setLevel(logging.INFO)
    logger.addHandler(traffic)
    documents, settings = MAIN_MODES[spec["mode"]]
    model = prepared(spec["path"], documents, 1, **settings)
    model.backend = Torchwild(distributed=int(os.environ["WORLD_SIZE"]) > 1, processes="always")
    rate(model, spec["path"], spec["epochs"])
    if os.environ["RANK"] == "0":
        words, seconds = (sum(epoch[key] for epoch in model.history) for key in ("raw_words", "seconds"))
        scores = accuracy(model, spec["labels"]) if spec["labels"] else {}
        print(json.dumps({"M words/s": words / seconds / 1e6, "bytes a word": traffic.total / words, **scores}))


def launch(ranks: int, mode: str, path: Path, epochs: int, labels: Path | None = None) -> dict[str, float]:
    spec = json.dumps({"mode": mode, "path": str(path), "epochs": epochs, "labels": labels and str(labels)})
    meeting = [
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
        f"--nproc-per-node={ranks}",
    ]
    command = [sys.executable, "-m", "torch.distributed.run", *meeting, "-m", "benchmarks.distributed", spec]
    variables = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    return json.loads(
        subprocess.run(command, env=variables, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1]
    )


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--modes", nargs="*", choices=MAIN_MODES, default=list(MAIN_MODES))
    options.add_argument("--ranks", nargs="+", type=int, default=[2, 4])
    arguments = options.parse_args()
    for mode in arguments.modes:
        with plain_file(arguments.data, "imdb" if MAIN_MODES[mode][0] else "mix") as path:
            for ranks in arguments.ranks:
                found = launch(ranks, mode, path, 5, arguments.data / "imdb.labels")
                print(f"{mode}, {ranks} ranks:", ", ".join(f"{k} {v:.1f}" for k, v in found.items()), flush=True)
    if arguments.rounds:
        with plain_file(arguments.data, "mix") as path:

            def speed(ranks: int) -> float:
                return launch(ranks, "skip-gram", path, 5)["M words/s"]

            found = alternate(arguments.rounds, one=partial(speed, 1), two=partial(speed, 2))
        print(
            f"skip-gram: one rank {found['one']:.2f}, two {found['two']:.2f} M words/s, "
            f"{found['two'] / found['one']:.2f}x"
        )


if __name__ == "__main__":
    rank(json.loads(sys.argv[1])) if sys.argv[-1].startswith("{") else main()
