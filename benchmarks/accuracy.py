"""The accuracy suite, beside gensim. Every change to a kernel or a schedule has to pass it.

A row passes if the engine's mean over the seeds is below gensim's by no more than one point, or than the spread
of gensim's own scores if that is more. The exit status is 1 if any row fails.
"""

from __future__ import annotations

import contextlib
import json
import logging
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gensim

import gensim_torchwild

from . import common, tasks


class Row(NamedTuple):
    title: str
    task: Callable[..., float]
    settings: dict[str, Any]
    epochs: int
    workers: int
    busy: bool = False  # other programs compete for every core


SG, CBOW, DBOW, DM, HS = {"sg": 1}, {"sg": 0}, {"dm": 0}, {"dm": 1}, {"hs": 1, "negative": 0}
FLAT, STEEP = {"steepness": 0}, {"steepness": 1}
SUBWORDS = {"kind": "FastText", "share": 0.25, "bucket": 200_000}
ROWS = {
    "dbow": Row("reviews, PV-DBOW", tasks.reviews, DBOW, 2, 2),
    "dm": Row("reviews, PV-DM", tasks.reviews, DM, 5, 16),
    "dbow_hs": Row("reviews, PV-DBOW, tree", tasks.reviews, DBOW | HS, 2, 64),
    "dm_hs": Row("reviews, PV-DM, tree", tasks.reviews, DM | HS, 1, 2, busy=True),
    "cbow": Row("analogies, CBOW", tasks.analogies, CBOW, 3, 2),
    "skipgram": Row("analogies, skip-gram", tasks.analogies, SG, 1, 16),
    "graph": Row("planted graph, skip-gram", tasks.planted_graph, SG, 1, 2),
    "graph_small": Row("small planted graph, skip-gram", tasks.planted_graph, SG | {"nodes": 3000}, 1, 2),
    "graph_busy": Row("planted graph, skip-gram", tasks.planted_graph, SG, 1, 16, busy=True),
    "graph_hs": Row("planted graph, skip-gram, tree", tasks.planted_graph, SG | HS | {"walks": 2}, 1, 2),
    "graph_cbow": Row("planted graph, CBOW", tasks.planted_graph, CBOW, 4, 64),
    "blogcatalog": Row("BlogCatalog, skip-gram", tasks.blogcatalog, SG, 1, 2),
    "flat": Row("flat sessions, skip-gram", tasks.shop, SG | FLAT | {"count": 9000}, 1, 2),
    "flat_hs": Row("flat sessions, CBOW, tree", tasks.shop, CBOW | HS | FLAT | {"count": 16_000}, 1, 16),
    "steep": Row("steep sessions, skip-gram", tasks.shop, SG | STEEP | {"count": 8000}, 1, 16, busy=True),
    "steep_cbow": Row("steep sessions, CBOW", tasks.shop, CBOW | STEEP | {"count": 2400}, 10, 64),
    "labels": Row("class labels as tags, PV-DBOW", tasks.class_labels, DBOW, 5, 16),
    "labels_dm": Row("class labels as tags, PV-DM", tasks.class_labels, DM, 5, 2),
    "ordered": Row("ordered shops, skip-gram", tasks.ordered, SG, 1, 16, busy=True),
    "ordered_64": Row("ordered shops, skip-gram", tasks.ordered, SG, 1, 64),
    "further": Row("further training, skip-gram", tasks.further_training, SG, 5, 16, busy=True),
    "further_64": Row("further training, CBOW", tasks.further_training, CBOW, 1, 64, busy=True),
    "fasttext": Row("analogies, FastText CBOW", tasks.analogies, CBOW | SUBWORDS, 2, 2),
    "fasttext_sg": Row("analogies, FastText skip-gram", tasks.analogies, SG | SUBWORDS, 1, 16),
    "unknown": Row("unknown words, FastText CBOW", tasks.unknown_words, CBOW | {"count": 16_000}, 1, 2),
    "unknown_sg": Row("unknown words, FastText skip-gram, tree", tasks.unknown_words, SG | HS | {"count": 3000}, 1, 16),
}


@contextlib.contextmanager
def busy_cores(wanted: bool) -> Iterator[None]:
    """Keep one more program running for each core. They end with this one, however it ends."""
    spin = [sys.executable, "-c", f"import os\nwhile os.getppid() == {os.getpid()}: pass"]
    rivals = [subprocess.Popen(spin) for _ in range(wanted * (os.cpu_count() or 1))]
    try:
        yield
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()


def scores(row: Row, data: Path | None, seeds: int, options: dict[str, Any] | None) -> list[float]:
    """One score a seed. `options` are those of `Torchwild`; None means gensim."""

    def score(seed: int) -> float:
        def make(kind: str, corpus: Any, **settings: Any) -> Any:
            if options is None:
                return getattr(gensim.models, kind)(corpus, seed=seed, **settings)
            backend = gensim_torchwild.Torchwild(**{"processes": "always", **options})
            return getattr(gensim_torchwild, kind)(corpus, seed=seed, backend=backend, **settings)

        return float(row.task(make, data, epochs=row.epochs, workers=row.workers, **row.settings))

    # gensim's threads take turns at one lock whether or not the cores are busy, so only the engine gets rivals.
    with busy_cores(row.busy and options is not None):
        return [score(seed) for seed in range(1, seeds + 1)]


def passes(ours: list[float], theirs: list[float]) -> bool:
    return statistics.mean(ours) >= statistics.mean(theirs) - max(1, max(theirs) - min(theirs))


def main() -> None:
    options = common.parser(__doc__)
    options.add_argument("--rows", nargs="+", choices=ROWS, default=sorted(ROWS, key=lambda name: ROWS[name].workers))
    options.add_argument("--options", type=json.loads, default={}, help="for Torchwild, as JSON")
    options.add_argument("--gensim", type=Path, help="keep gensim's scores in this JSON file, and use those it holds")
    arguments = options.parse_args()
    logging.disable(logging.WARNING)
    known = json.loads(arguments.gensim.read_text()) if arguments.gensim and arguments.gensim.exists() else {}
    failed = False
    common.row("job", "epochs", "workers", "gensim (spread)", "torchwild (spread)", head=True)
    for row in map(ROWS.__getitem__, arguments.rows):
        key = f"{row.task.__name__} {row.settings} {row.epochs} {row.workers} {arguments.rounds}"
        theirs = known[key] = known.get(key) or scores(row, arguments.data, arguments.rounds, None)
        if arguments.gensim:
            arguments.gensim.write_text(json.dumps(known))
        ours = scores(row, arguments.data, arguments.rounds, arguments.options)
        failed |= not passes(ours, theirs)
        figures = [f"{statistics.mean(found):.1f} ({max(found) - min(found):.1f})" for found in (theirs, ours)]
        cells = [row.title, row.epochs, f"{row.workers}{', busy cores' * row.busy}", *figures]
        common.row(*cells, *["FAILS"] * (not passes(ours, theirs)))
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
