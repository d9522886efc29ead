"""Workers on one model, with and without private rows, against as many unrelated one-worker runs."""

from __future__ import annotations

import copy
import logging
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from gensim_torchwild import Torchwild

from .common import MAIN_MODES, alternate, cpu_name, parser, plain_file, prepared, rate, row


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


def main() -> None:
    arguments = parser(__doc__).parse_args()
    logging.disable(logging.WARNING)
    print(cpu_name())
    row("M words/s", "together", "without private rows", "apart", head=True)
    for name, (documents, settings) in MAIN_MODES.items():
        with plain_file(arguments.data, "imdb" if documents else "mix") as path:
            model = prepared(path, documents, **settings)
            common = partial(rate, staffed(model, arguments.workers, private_rows=False), path)
            found = scaling(model, path, arguments.workers, arguments.rounds, {"common": common})
        row(name, *(f"{found[way]:.2f}" for way in ("together", "common", "apart")))


if __name__ == "__main__":
    main()
