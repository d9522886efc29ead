"""Workers on one model against as many unrelated one-worker runs; accuracy with 16 workers; the CPU's limits."""

from __future__ import annotations

import copy
import logging
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from gensim_torchwild import Torchwild

from .common import MAIN_MODES, accuracy, alternate, parser, plain_file, prepared, rate, timed


def staffed(model: Any, workers: int, **options: Any) -> Any:
    twin = copy.deepcopy(model)
    twin.workers, twin.backend = workers, Torchwild(processes="always", **options)
    return twin


def scaling(model: Any, path: Path, workers: int, rounds: int, **options: Any) -> dict[str, float]:
    """Millions of words a second, together and apart."""
    together, apart = staffed(model, workers, **options), [staffed(model, 1, **options) for _ in range(workers)]

    def side_by_side() -> float:
        with ThreadPoolExecutor(workers) as threads:
            return sum(threads.map(partial(rate, path=path), apart))

    rate(together, path)  # starts the workers
    return alternate(rounds, together=partial(rate, together, path), apart=side_by_side)


def limits() -> tuple[float, float]:
    """One core's GFLOP/s in a matrix product, and its GB/s read and written over a table of 40 MB."""
    square, table = np.ones((1000, 1000), np.float32), np.ones(10**7, np.float32)
    with threadpool_limits(1):
        found = alternate(
            9, product=partial(timed, np.matmul, square, square), sweep=partial(timed, table.__imul__, 1.0)
        )
    return 2 / found["product"], 0.08 / found["sweep"]


def main() -> None:
    arguments = parser(__doc__).parse_args()
    logging.disable(logging.WARNING)
    for name, (documents, settings) in MAIN_MODES.items():
        with plain_file(arguments.data, "imdb" if documents else "mix") as path:
            model = prepared(path, documents, **settings)
            found = scaling(model, path, arguments.workers, arguments.rounds)
            crowd = staffed(model, 16)
            rate(crowd, path, epochs=5, compute_loss=True)
        scores = accuracy(crowd, arguments.data / "imdb.labels")
        epoch = crowd.history[0]
        predictions = (
            crowd.get_latest_training_loss() / sum(each["loss"] for each in crowd.history) / epoch["raw_words"]
        )
        # A prediction makes three multiply-adds for each float of six output rows; an input row makes about one.
        inputs = {"PV-DM": 7, "CBOW": 6}.get(name, 1)
        steps = found["together"] / arguments.workers * predictions
        flops, traffic = steps * (36 + 3 * inputs) / 10, steps * (6 + inputs) * 0.8
        peak_flops, peak_traffic = limits()
        print(
            f"{name}: together {found['together']:.2f}, apart {found['apart']:.2f} M words/s, "
            f"{found['together'] / found['apart']:.0%}; a core does {flops:.0f} of {peak_flops:.0f} GFLOP/s and moves "
            f"{traffic:.0f} of {peak_traffic:.0f} GB/s; 16 workers:", *(f"{k} {v:.1f}" for k, v in scores.items()),
            flush=True,
        )  # fmt: skip


if __name__ == "__main__":
    main()
