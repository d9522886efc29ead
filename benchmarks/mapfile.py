"""A 4 GB table of document vectors in `dv_mapfile`, against the same in memory: speed and private memory."""

from __future__ import annotations

import contextlib
import json
import logging
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import psutil

from gensim_torchwild import Doc2Vec, Torchwild

from .common import cpu_name, in_process, parser, plain_file, row, timed

SIZE, DOCUMENTS, WORDS = 400, 2_500_000, 20


def private_megabytes() -> float:
    """Of this process and its workers: all that they hold except pages of files, which the system can take back."""
    found, own = 0, psutil.Process()
    for process in (own, *own.children(recursive=True)):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
            lines = Path(f"/proc/{process.pid}/smaps_rollup").read_text().splitlines()
            found += sum(int(line.split()[1]) for line in lines if line.startswith(("Pss_Anon:", "Pss_Shmem:")))
    return found * 1024 / 1e6


def run(spec: dict[str, Any]) -> None:
    logging.disable(logging.WARNING)
    samples = [0.0]

    def watch() -> None:
        while True:
            samples.append(private_megabytes())
            time.sleep(1)

    threading.Thread(target=watch, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        settings = {"dm": 0, "vector_size": SIZE, "workers": spec["workers"], "backend": Torchwild(progress=False)}
        model = Doc2Vec(dv_mapfile=Path(folder, "vectors") if spec["mapped"] else None, **settings)
        building = timed(model.build_vocab, corpus_file=spec["path"])
        training = timed(
            model.train, corpus_file=spec["path"], total_examples=model.corpus_count, epochs=spec["epochs"]
        )
        found = {"build": building, "train": training, "private": max(samples), "table": model.dv.vectors.nbytes / 1e6}
    print(json.dumps(found | {"epochs": sum(epoch["seconds"] for epoch in model.history)}))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--epochs", type=int, default=2)
    arguments = options.parse_args()
    with plain_file(arguments.data, "imdb") as reviews, tempfile.TemporaryDirectory() as folder:
        words = reviews.read_bytes().split()
        lines = [b" ".join(words[at : at + WORDS]) + b"\n" for at in range(0, len(words), WORDS)]
        with open(Path(folder, "texts"), "wb") as file:
            file.writelines(lines[n % len(lines)] for n in range(int(DOCUMENTS * arguments.scale)))
        spec = {"path": file.name, "workers": arguments.workers, "epochs": arguments.epochs}
        runs = [
            in_process("benchmarks.mapfile", spec | {"mapped": mapped}, every=600)
            for _ in range(arguments.rounds)
            for mapped in (False, True)
        ]
    print(f"{cpu_name()}; a table of {runs[0]['table']:,.0f} MB")
    row("document vectors", "`build_vocab`", "`train`", "its epochs alone", "peak private memory", head=True)
    for title, own in (("in memory", runs[::2]), ("in `dv_mapfile`", runs[1::2])):
        seconds = (f"{statistics.median(each[step] for each in own):.1f} s" for step in ("build", "train", "epochs"))
        row(title, *seconds, f"{max(each['private'] for each in own):,.0f} MB")


if __name__ == "__main__":
    run(json.loads(sys.argv[1])) if sys.argv[-1].startswith("{") else main()
