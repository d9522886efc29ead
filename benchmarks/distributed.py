"""Accuracy across ranks beside gensim on one machine, on both sides of the rule for splitting. It needs no data.

Ranks of one worker each meet on loopback. `verdict` has the rule for passing. The exit status is 1 if any row fails.
"""

from __future__ import annotations

import argparse
import contextlib
import copy
import logging
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

import gensim_torchwild
from gensim_torchwild.models.training.splitting import LEAST_SHARE, trainers

from . import common, latent, verdict
from .corpora import made_up_text
from .sweep import MODELS
from .verdict import HEAD, Gensim, Row

#: Everything that the rule admits.
_ADMITTED: dict[str, tuple[Any, ...]] = {
    "window": (1, 2, 10),
    "vector_size": (10, 53, 64, 128),
    "epochs": (1, 2, 10),
}
_SPLIT = "skip-gram", "PV-DBOW"
_EPOCHS, _SHORT = 3, 360_000
_OPTIONS = {"distributed": True, "processes": "never", "progress": False}


def rows_for(ranks: int, draw: int) -> list[Row]:
    """First the longer runs, at the rule's edge. Words are counted over all epochs."""
    random, chosen = np.random.default_rng([draw, ranks]), list[tuple[str, float, dict[str, Any]]]()
    for name in _SPLIT:
        edge = LEAST_SHARE * trainers(getattr(gensim_torchwild, MODELS[name]["kind"])(), ranks)
        drawn = {setting: values[random.integers(len(values))] for setting, values in _ADMITTED.items()}
        chosen += [(name, 1.05 * edge, {}), (name, 1.05 * edge, drawn)]
    chosen += [("PV-DBOW", 0.95 * edge, {}), ("PV-DBOW", _SHORT, {"alpha": 0.1, "sample": 0})]
    chosen += [(name, _SHORT, {}) for name in MODELS if name not in _SPLIT]
    chosen += [(name, _SHORT, {"hs": 1, "negative": 5 * (ranks > 4)}) for name in MODELS]
    rows = []
    for name, words, given in chosen:
        title = ", ".join([name, *(f"{setting}={value}" for setting, value in given.items())])
        settings = MODELS[name] | {"vector_size": 32} | given
        epochs = settings.pop("epochs", _EPOCHS)
        rows.append(Row(title, latent.meanings, settings | {"words": int(words / epochs)}, epochs, 1))
    return rows


def _speeds(words: int) -> None:
    """Each rank has one worker, and stands for a machine of one core."""
    first = torch.distributed.get_rank() == 0

    def seconds(model: Any, path: Path, together: bool) -> float:
        torch.distributed.barrier()
        twin = copy.deepcopy(model)
        twin.backend = gensim_torchwild.Torchwild(**_OPTIONS | {"distributed": together})
        counts = {"total_examples": model.corpus_count, "epochs": _EPOCHS}
        return common.timed(twin.train, corpus_file=path, **counts) if together or first else 0

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "texts")).write_text(made_up_text(words))
        for name in ("skip-gram", "PV-DBOW"):
            documents, settings = common.MAIN_MODES[name]
            run = partial(seconds, common.prepared(path, documents, 1, **settings), path)
            alone, split = common.alternate(3, alone=partial(run, False), split=partial(run, True)).values()
            if first:
                print(f"{name}: {alone:.1f} s on one rank, and {split:.1f} s on all, {alone / split:.2f}x", flush=True)


def _rank(arguments: Any) -> bool:
    """Rank 0 judges, and tells the others which row and seed come next."""
    torch.distributed.init_process_group("gloo")
    logging.getLogger("gensim").setLevel(logging.ERROR)
    ranks, order, failed = torch.distributed.get_world_size(), torch.zeros(2, dtype=torch.int64), False
    if arguments.time:
        _speeds(arguments.time)
        return False
    rows = rows_for(ranks, arguments.draw)

    def together(number: int = 0, seed: int = 0) -> verdict.Run | None:
        order[:] = torch.tensor([number, seed])
        torch.distributed.broadcast(order, 0)
        return verdict.run(rows[order[0]], None, int(order[1]), _OPTIONS) if order[1] else None

    if torch.distributed.get_rank():
        while together():
            pass
        return False
    with contextlib.closing(Gensim(arguments.gensim)) as gensims:
        for number in arguments.rows or range(len(rows)):
            row = rows[number]
            found = verdict.judge(row, None, gensims, partial(together, number), range(1, arguments.seeds + 1))
            words = f"{row.settings['words'] * row.epochs / 1e6:.1f}"
            common.row(row.title, ranks, words, "yes" if found.ours[0].split else "no", *found.cells()[1:])
            failed |= found.failed
    together()
    return failed


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--ranks", nargs="+", type=int, default=[4, 8])
    options.add_argument("--rows", type=int, nargs="+", help="only these, by their numbers")
    options.add_argument("--draw", type=int, default=0, help="the seed of the settings that are drawn")
    options.add_argument("--seeds", type=int, default=16, help="the most for one row")
    options.add_argument("--gensim", type=Path, help="keep gensim's runs in this JSON file, and use those it holds")
    options.add_argument("--time", type=int, metavar="WORDS", help="instead, time 3 epochs of a text of that length")
    arguments = options.parse_args()
    if "RANK" in os.environ:
        failed = _rank(arguments)
        torch.distributed.destroy_process_group()
        raise SystemExit(failed)
    if not arguments.time:
        common.row("model", "ranks", "M words", "split", *HEAD[1:], head=True)
    meeting = "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"
    variables, statuses = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}, []
    for ranks in arguments.ranks:
        command = [sys.executable, "-m", "torch.distributed.run", *meeting, f"--nproc-per-node={ranks}"]
        statuses.append(subprocess.call([*command, "-m", "benchmarks.distributed", *sys.argv[1:]], env=variables))
    raise SystemExit(any(statuses))


if __name__ == "__main__":
    main()
