"""Long runs on several ranks beside one rank: their time, their merges and their score.

Ranks of one worker each meet on loopback, and each stands for a machine. So times mean something only up to as many
ranks as there are cores. A row passes if its mean score is within a point of one rank's.
"""

from __future__ import annotations

import json
import logging
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import gensim_torchwild
from gensim_torchwild import Corpus, Torchwild

from . import common

_SG, _DBOW = {"sg": 1, "epochs": 5}, {"dm": 0, "epochs": 20}
CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "skipgram": ("mix", _SG),
    "dbow": ("imdb", _DBOW),
    "skipgram_sample": ("mix", _SG | {"sample": 1e-5, "epochs": 15}),
    "skipgram_negative": ("mix", _SG | {"negative": 15}),
    "skipgram_300": ("mix", _SG | {"vector_size": 300}),
    "dbow_sample": ("imdb", _DBOW | {"sample": 1e-5}),
    "dbow_large": ("imdb", _DBOW | {"negative": 15, "vector_size": 300}),
    "cbow": ("mix", {"epochs": 10}),
}


def _rank(spec: dict[str, Any]) -> None:
    import torch

    from gensim_torchwild.models.training import splitting

    torch.distributed.init_process_group("gloo")
    name, settings = CASES[spec["case"]]
    together, corpus, said = torch.distributed.get_world_size() > 1, Corpus.load(spec["corpus"]), list[str]()
    kind = gensim_torchwild.Doc2Vec if name == "imdb" else gensim_torchwild.Word2Vec
    model = kind(workers=1, seed=spec["seed"], backend=Torchwild(distributed=together, progress=False), **settings)
    model.build_vocab(corpus)
    splitting.obstacle = lambda *_: None  # the rule follows from this benchmark
    (handler := logging.Handler()).emit = lambda record: said.append(record.getMessage())
    (logger := logging.getLogger("gensim_torchwild")).addHandler(handler)
    logger.setLevel(logging.INFO)
    torch.distributed.barrier()
    seconds = common.timed(model.train, corpus, total_examples=len(corpus), epochs=model.epochs)
    if torch.distributed.get_rank() == 0:
        merges = re.findall(r"merged (\d+) times in ([\d.]+) s, and exchanged (\d+)", "\n".join(said))
        score = next(iter(common.accuracy(model, spec["labels"]).values()))
        print(json.dumps([seconds, score, *(sum(float(each[k]) for each in merges) for k in range(3))]))
    torch.distributed.destroy_process_group()


def _run(ranks: int, **spec: Any) -> list[float]:
    """Seconds, the score, and the number, the seconds and the bytes of all merges."""
    meeting = "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"
    command = [sys.executable, "-m", "torch.distributed.run", *meeting, f"--nproc-per-node={ranks}"]
    variables = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    printed = subprocess.check_output([*command, "-m", "benchmarks.distributed", json.dumps(spec)], env=variables)
    return json.loads(printed.splitlines()[-1])


def main() -> None:
    options = common.parser(__doc__)
    options.add_argument("--ranks", nargs="+", type=int, default=[2, 4, 8])
    options.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    arguments = options.parse_args()
    print(common.cpu_name())
    common.row("case", "ranks", "time", "speed", "score", "difference", "merges", "each", "verdict", head=True)
    for case in arguments.cases:
        name, counts = CASES[case][0], [1, *arguments.ranks]
        with common.plain_file(arguments.data, name) as path, tempfile.TemporaryDirectory() as folder:
            Corpus(common.read(path, name == "imdb")).save(stored := Path(folder, "corpus"))
            spec = {"case": case, "corpus": str(stored), "labels": str(arguments.data / "imdb.labels")}
            runs = [[_run(ranks, seed=seed, **spec) for ranks in counts] for seed in range(1, arguments.rounds + 1)]
        for ranks, own in zip(counts, zip(*runs, strict=True), strict=True):
            times, scores, merges, spent, sent = zip(*own, strict=True)
            seconds, score, count = statistics.median(times), statistics.mean(scores), max(sum(merges), 1)
            if ranks == 1:
                alone, best = seconds, score
            common.row(
                case,
                ranks,
                f"{seconds:.1f} s",
                f"{alone / seconds:.2f}x",
                f"{score:.1f}",
                f"{score - best:+.1f}",
                f"{merges[0]:.0f}",
                f"{1000 * sum(spent) / count:.0f} ms, {sum(sent) / count / ranks / 1e6:.1f} MB",
                "passes" if score >= best - 1 else "FAILS",
            )


if __name__ == "__main__":
    _rank(json.loads(sys.argv[1])) if "RANK" in os.environ else main()
