"""Accuracy across ranks beside gensim on one machine, on both sides of the rule for splitting. It needs no data.

Ranks of one worker each meet on loopback. `verdict` has the rule for passing. The exit status is 1 if any row fails.
"""

from __future__ import annotations

import argparse
import contextlib
import logging
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

import gensim_torchwild
from gensim_torchwild.models.training.splitting import LEAST_SHARE, trainers

from . import common, latent, verdict
from .sweep import MODELS
from .verdict import HEAD, Gensim, Row

#: Everything that the rule admits.
_ADMITTED: dict[str, tuple[Any, ...]] = {
    "sample": (1e-3, 1e-4),
    "window": (1, 2, 10),
    "negative": (2, 8, 15),
    "ns_exponent": (0.5, 1),
    "vector_size": (10, 53, 64),
}
_EPOCHS, _SHORT = 3, 120_000
_OPTIONS = {"distributed": True, "processes": "never", "progress": False}


def rows_for(ranks: int, draw: int) -> list[Row]:
    random, chosen = np.random.default_rng([draw, ranks]), list[tuple[str, float, dict[str, Any]]]()
    for name in ("skip-gram", "PV-DBOW", "PV-DBOW with words"):
        edge = LEAST_SHARE * trainers(getattr(gensim_torchwild, MODELS[name]["kind"])(), ranks) / _EPOCHS
        drawn = {setting: values[random.integers(len(values))] for setting, values in _ADMITTED.items()}
        chosen += [(name, 1.05 * edge, {}), (name, 1.05 * edge, drawn)]
        chosen += [(name, 0.95 * edge, {})] * (name == "PV-DBOW")
    chosen += [("PV-DBOW", _SHORT, {"alpha": 0.1, "sample": 0})]
    chosen += [(name, _SHORT, {}) for name in MODELS if name not in ("skip-gram", "PV-DBOW", "PV-DBOW with words")]
    chosen += [(name, _SHORT, {"hs": 1, "negative": 5 * (ranks > 4)}) for name in MODELS]
    chosen += [("PV-DBOW with words", 1.05 * edge, {"alpha": 0.01, "window": 10, "vector_size": 10})]
    rows = []
    for name, words, given in chosen:
        title = ", ".join([name, *(f"{setting}={value}" for setting, value in given.items())])
        settings = MODELS[name] | {"vector_size": 32, "words": int(words)} | given
        rows.append(Row(title, latent.meanings, settings, _EPOCHS, 1))
    return rows


def _rank(arguments: Any) -> bool:
    """Rank 0 judges, and tells the others which row and seed come next."""
    torch.distributed.init_process_group("gloo")
    logging.getLogger("gensim").setLevel(logging.ERROR)
    ranks, order, failed = torch.distributed.get_world_size(), torch.zeros(2, dtype=torch.int64), False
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
            words = f"{row.settings['words'] * _EPOCHS / 1e6:.1f}"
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
    arguments = options.parse_args()
    if "RANK" in os.environ:
        raise SystemExit(_rank(arguments))
    common.row("model", "ranks", "M words", "split", *HEAD[1:], head=True)
    meeting = "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"
    variables, statuses = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}, []
    for ranks in arguments.ranks:
        command = [sys.executable, "-m", "torch.distributed.run", *meeting, f"--nproc-per-node={ranks}"]
        statuses.append(subprocess.call([*command, "-m", "benchmarks.distributed", *sys.argv[1:]], env=variables))
    raise SystemExit(any(statuses))


if __name__ == "__main__":
    main()
