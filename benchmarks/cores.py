"""Speed by the number of workers on this machine, beside gensim's. It needs no data."""

from __future__ import annotations

import copy
import logging
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from gensim_torchwild import Word2Vec

from .common import MAIN_MODES, alternate, cpu_name, parser, prepared, row, timed
from .corpora import made_up_text


def _rate(model: Any, path: Path, workers: int, backend: str) -> float:
    """Millions of words a second."""
    twin = copy.deepcopy(model)
    twin.workers, twin.backend = workers, backend
    counts = {"total_examples": twin.corpus_count, "total_words": twin.corpus_total_words}
    return twin.corpus_total_words / timed(twin.train, corpus_file=str(path), epochs=1, **counts) / 1e6


def main() -> None:
    options = parser(__doc__, needs_data=False)
    options.add_argument("--modes", nargs="+", choices=MAIN_MODES, default=["PV-DBOW", "CBOW"])
    arguments, cpus = options.parse_args(), Word2Vec(workers=-1).workers
    logging.disable(logging.WARNING)
    print(cpu_name())
    row("mode", "workers", "gensim, M words/s", "torchwild", "ratio", head=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "texts")
        path.write_text(made_up_text(int(max(2e6 * cpus * arguments.scale, 20_000))))
        for mode in arguments.modes:
            model = prepared(path, MAIN_MODES[mode][0], **MAIN_MODES[mode][1])
            for workers in sorted({cpus, *(2**k for k in range(cpus.bit_length()))}):
                sides = {side: partial(_rate, model, path, workers, side) for side in ("gensim", "torchwild")}
                theirs, ours = alternate(arguments.rounds, **sides).values()
                row(mode, workers, f"{theirs:.2f}", f"{ours:.2f}", f"{ours / theirs:.1f}x")


if __name__ == "__main__":
    main()
