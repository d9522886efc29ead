"""Speed by the number of workers on this machine: measured, projected, and gensim's. It needs no data."""

from __future__ import annotations

import copy
import logging
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from gensim_torchwild import Torchwild, Word2Vec

from . import contention, transfers
from .common import alternate, cpu_name, parser, rate, row, timed


def staffed(model: Any, workers: int, **options: Any) -> Any:
    twin = copy.deepcopy(model)
    twin.workers, twin.backend = workers, Torchwild(processes="always", **options)
    return twin


def scaling(model: Any, path: Path, workers: int, rounds: int, others: Any = (), **options: Any) -> dict[str, float]:
    """Millions of words a second, together and apart."""
    together, apart = staffed(model, workers, **options), [staffed(model, 1, **options) for _ in range(workers)]

    def side_by_side() -> float:
        with ThreadPoolExecutor(workers) as threads:
            return sum(threads.map(partial(rate, path=path), apart))

    rate(together, path)  # starts the workers
    return alternate(rounds, together=partial(rate, together, path), apart=side_by_side, **dict(others))


def gensims_rate(model: Any, path: Path, workers: int) -> float:
    twin = copy.deepcopy(model)
    twin.workers, twin.backend = workers, "gensim"
    counts = {"total_examples": twin.corpus_count, "total_words": twin.corpus_total_words}
    return twin.corpus_total_words / timed(twin.train, corpus_file=str(path), epochs=1, **counts) / 1e6


def main() -> None:
    options = parser(__doc__, needs_data=False)
    options.add_argument("--modes", nargs="+", choices=contention.MODES, default=["PV-DBOW", "CBOW", "CBOW, tree"])
    arguments, cpus = options.parse_args(), Word2Vec(workers=-1).workers
    logging.disable(logging.WARNING)
    costs, teams = transfers.measure(arguments.scale), sorted({cpus, *(2**k for k in range(cpus.bit_length()))})
    print(cpu_name())
    row(
        "mode", "workers", "M words/s", "against one worker", "projected", "gensim, M words/s", "against one", head=True
    )
    with contention.text_file(arguments.data, max(max(2e6, 2e5 * cpus) * arguments.scale, 20_000)) as path:
        for mode in arguments.modes:
            model, corpus = contention.built(mode, path)
            supply = contention.supplies(model, {"": {"corpus_iterable": corpus}})[""]
            found = {n: (contention.seconds_a_word(model, corpus, n), gensims_rate(model, path, n)) for n in teams}
            alone, gensim_alone = found[1]
            for workers, (seconds, gensims) in found.items():
                counts = contention.count(model, corpus, workers) if workers > 1 else None
                expected = contention.projected(counts, costs, workers, alone, supply) if counts else 1
                speeds = 1e-6 / seconds, alone / seconds, expected, gensims, gensims / gensim_alone
                row(mode, workers, *(f"{speed:.2f}" for speed in speeds))


if __name__ == "__main__":
    main()
