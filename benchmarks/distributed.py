"""Ranks of one worker each, on loopback: accuracy beside one machine's, the cost of merging, and a projection."""

from __future__ import annotations

import contextlib
import json
import logging
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gensim_torchwild

from . import tasks
from .common import MAIN_MODES, accuracy, cpu_name, parser, plain_file, row

GRAPHS = {"BlogCatalog": (tasks.blogcatalog, 10), "planted graph": (tasks.planted_graph, 5)}  # and walks a node
JOBS = [*MAIN_MODES, *GRAPHS]
COSTS = "bytes", "serial", "spread"
MACHINES, CORES, LINK_BYTES = 8, 32, 10e9 / 8


class _NotScoredHereError(Exception):
    """Only rank 0 scores the model."""


class Rank(logging.Handler):
    """Makes models, and notes what the latest one cost."""

    def __init__(self) -> None:
        super().__init__()
        self.seed, self.costs = 1, dict[str, float]()

    def emit(self, record: logging.LogRecord) -> None:
        if found := re.match(r"ranks exchanged (\d+) bytes.*? ([\d.]+) s .*? ([\d.]+) s", record.getMessage()):
            for cost, value in zip(COSTS, found.groups(), strict=True):
                self.costs[cost] += float(value)

    def make(self, kind: str, texts: Any, **settings: Any) -> Any:
        several = int(os.environ["WORLD_SIZE"]) > 1
        backend = gensim_torchwild.Torchwild(distributed=several, processes="never", progress=False)
        corpus = {"corpus_file" if isinstance(texts, Path) else "corpus_iterable": texts}
        model = getattr(gensim_torchwild, kind)(workers=1, seed=self.seed, backend=backend, **settings)
        model.build_vocab(**corpus)
        self.costs, started = dict.fromkeys(COSTS, 0.0), time.process_time()
        model.train(**corpus, total_examples=model.corpus_count, epochs=model.epochs)
        self.costs |= {"words": model.corpus_total_words * model.epochs, "cpu": time.process_time() - started}
        if os.environ["RANK"] != "0":
            raise _NotScoredHereError
        return model

    def scores(self, job: str, data: Path, corpus: Path, chosen: dict[str, int]) -> dict[str, float]:
        if job in GRAPHS:
            return {"groups": GRAPHS[job][0](self.make, data, walks=GRAPHS[job][1], sg=1, **chosen | {"epochs": 1})}
        documents, settings = MAIN_MODES[job]
        model = self.make("Doc2Vec" if documents else "Word2Vec", corpus, **settings, **chosen)
        return accuracy(model, data / "imdb.labels")


def rank(spec: dict[str, Any]) -> None:
    logger, this = logging.getLogger("gensim_torchwild"), Rank()
    logger.setLevel(logging.INFO)
    logger.addHandler(this)
    for job, corpus in spec["jobs"].items():
        for this.seed in range(1, spec["seeds"] + 1):
            with contextlib.suppress(_NotScoredHereError):
                scores = this.scores(job, Path(spec["data"]), Path(corpus), spec["settings"])
                print(json.dumps({"job": job, "scores": scores, **this.costs}), flush=True)


def launch(ranks: int, data: Path, jobs: dict[str, Path], settings: dict[str, int], seeds: int) -> list[dict[str, Any]]:
    spec = json.dumps({"data": data, "jobs": jobs, "settings": settings, "seeds": seeds}, default=str)
    meeting = "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"
    command = [sys.executable, "-m", "torch.distributed.run", *meeting, f"--nproc-per-node={ranks}"]
    variables = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        [*command, "-m", "benchmarks.distributed", spec], env=variables, stdout=subprocess.PIPE, check=True
    )
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith(b"{")]


def print_scores(runs: dict[int, list[dict[str, Any]]]) -> None:
    row("job", "score", *(f"{ranks} ranks" if ranks > 1 else "one machine" for ranks in runs), head=True)
    for job, names in {run["job"]: run["scores"] for found in runs.values() for run in found}.items():
        own = [[run for run in found if run["job"] == job] for found in runs.values()]
        for name in names:
            row(job, name, *(f"{statistics.mean(run['scores'][name] for run in found):.1f}" for found in own))
        row(job, "bytes a word", *(f"{statistics.mean(r['bytes'] / r['words'] for r in found):.0f}" for found in own))


def print_costs(runs: dict[int, list[dict[str, Any]]]) -> None:
    """A rank's figures are rank 0's. Its CPU time is that of all its threads."""
    row("ranks", "bytes a word", "a rank's CPU time", "of which merging, on one core + on any", head=True)
    for ranks, (run, *_) in runs.items():
        merging = f"{run['serial']:.2f} + {run['spread']:.2f} s, {(run['serial'] + run['spread']) / run['cpu']:.1%}"
        row(ranks, f"{run['bytes'] / run['words']:.1f}", f"{run['cpu']:.1f} s", merging)
    if {1, MACHINES} <= runs.keys():
        alone, split = runs[1][0], runs[MACHINES][0]
        training, sending = alone["cpu"] / (MACHINES * CORES), split["bytes"] / MACHINES / LINK_BYTES
        merging = split["serial"] + split["spread"] / MACHINES
        print(
            f"\nProjected for {MACHINES} machines: training {training:.2f} s, beside merging {merging:.2f} s and "
            f"sending {sending:.2f} s: {alone['words'] / max(training, merging + sending) / 1e6:.0f} M words/s"
        )


@contextlib.contextmanager
def repeated(path: Path, times: int) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "corpus").write_bytes(path.read_bytes() * times)
        yield Path(folder, "corpus")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--modes", nargs="*", choices=JOBS, default=JOBS)
    options.add_argument("--ranks", nargs="+", type=int, default=[1, 2, 4, 8])
    options.add_argument("--times", type=int, default=10, help="copies of mix in the large corpus; 0 leaves it out")
    options.add_argument("--epochs", type=int, default=5, help="of mix and imdb; the others have one")
    options.add_argument("--tree", action="store_true", help="hierarchical softmax, in place of negative sampling")
    arguments = options.parse_args()
    data, counts = arguments.data, arguments.ranks
    settings = {"epochs": arguments.epochs} | ({"hs": 1, "negative": 0} if arguments.tree else {})
    print(cpu_name())
    with plain_file(data, "mix") as mix, plain_file(data, "imdb") as imdb:
        if jobs := {job: imdb if job.startswith("PV") else mix for job in arguments.modes}:
            print_scores({ranks: launch(ranks, data, jobs, settings, arguments.rounds) for ranks in counts})
        if arguments.times:
            with repeated(mix, arguments.times) as large:
                runs = {
                    ranks: launch(ranks, data, {"skip-gram": large}, settings | {"epochs": 1}, 1) for ranks in counts
                }
            print_scores(runs)
            print_costs(runs)


if __name__ == "__main__":
    rank(json.loads(sys.argv[1])) if sys.argv[-1].startswith("{") else main()
