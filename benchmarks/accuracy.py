"""Accuracy beside gensim over the kinds of job. Every change to a kernel or a schedule has to pass it, and `sweep`.

`verdict` has the rule. The exit status is 1 if any row fails.
"""

from __future__ import annotations

import contextlib
import functools
import logging
from pathlib import Path
from typing import Any

from gensim_torchwild.system.machine import usable_cpus

from . import common, latent, tasks
from .verdict import HEAD, Gensim, Row, add_options, judge, run

SG, CBOW, DBOW, DM, HS = {"sg": 1}, {"sg": 0}, {"dm": 0}, {"dm": 1}, {"hs": 1, "negative": 0}
FLAT, STEEP = {"steepness": 0}, {"steepness": 1}
SUBWORDS = {"kind": "FastText", "share": 0.25, "bucket": 200_000}
UNSEEN = {"kind": "FastText", "words": 300_000, "unseen": True, "bucket": 50_000, "vector_size": 32}
INFERRED = {"kind": "Doc2Vec", "words": 300_000, "unseen": True, "alpha": 0.1, "sample": 0}
ROWS = {
    "dbow": Row("reviews, PV-DBOW", tasks.reviews, DBOW, 2, 2),
    "dm": Row("reviews, PV-DM", tasks.reviews, DM, 5, 16),
    "dbow_hs": Row("reviews, PV-DBOW, `hs`", tasks.reviews, DBOW | HS, 2, 64),
    "dm_hs": Row("reviews, PV-DM, `hs`", tasks.reviews, DM | HS, 1, 2, busy=True),
    "cbow": Row("analogies, CBOW", tasks.analogies, CBOW, 3, 2),
    "skipgram": Row("analogies, skip-gram", tasks.analogies, SG, 1, 16),
    "graph": Row("planted graph, skip-gram", tasks.planted_graph, SG, 1, 2),
    "graph_small": Row("small planted graph, skip-gram", tasks.planted_graph, SG | {"nodes": 3000}, 1, 2),
    "graph_busy": Row("planted graph, skip-gram", tasks.planted_graph, SG, 1, 16, busy=True),
    "graph_hs": Row("planted graph, skip-gram, `hs`", tasks.planted_graph, SG | HS | {"walks": 2}, 1, 2),
    "graph_cbow": Row("planted graph, CBOW", tasks.planted_graph, CBOW, 4, 64),
    "blogcatalog": Row("BlogCatalog, skip-gram", tasks.blogcatalog, SG, 1, 2),
    "flat": Row("flat sessions, skip-gram", tasks.shop, SG | FLAT | {"count": 9000}, 1, 2),
    "flat_hs": Row("flat sessions, CBOW, `hs`", tasks.shop, CBOW | HS | FLAT | {"count": 16_000}, 1, 16),
    "steep": Row("steep sessions, skip-gram", tasks.shop, SG | STEEP | {"count": 8000}, 1, 16, busy=True),
    "steep_cbow": Row("steep sessions, CBOW", tasks.shop, CBOW | STEEP | {"count": 2400}, 10, 64),
    "labels": Row("class labels as tags, PV-DBOW", tasks.class_labels, DBOW, 5, 16),
    "labels_dm": Row("class labels as tags, PV-DM", tasks.class_labels, DM, 5, 2),
    "ordered": Row("ordered shops, skip-gram", tasks.ordered, SG, 1, 16, busy=True),
    "ordered_2": Row("ordered shops, skip-gram", tasks.ordered, SG, 1, 2),
    "further_2": Row("further training, skip-gram", tasks.further_training, SG, 5, 2),
    "ordered_64": Row("ordered shops, skip-gram", tasks.ordered, SG, 1, 64),
    "further": Row("further training, skip-gram", tasks.further_training, SG, 5, 16, busy=True),
    "further_64": Row("further training, CBOW", tasks.further_training, CBOW, 1, 64, busy=True),
    "fasttext": Row("analogies, FastText CBOW", tasks.analogies, CBOW | SUBWORDS, 2, 2),
    "fasttext_sg": Row("analogies, FastText skip-gram", tasks.analogies, SG | SUBWORDS, 1, 16),
    "fasttext_sg_2": Row("analogies, FastText skip-gram", tasks.analogies, SG | SUBWORDS, 1, 2),
    "unknown": Row("unknown words, FastText CBOW", latent.meanings, CBOW | UNSEEN, 3, 2),
    "unknown_sg": Row("unknown words, FastText skip-gram, `hs`", latent.meanings, SG | HS | UNSEEN, 1, 16),
    "inferred": Row("inferred texts, PV-DBOW, high alpha", latent.meanings, DBOW | INFERRED, 3, 2),
    "inferred_dm": Row("inferred texts, PV-DM, high alpha", latent.meanings, DM | INFERRED, 3, 2),
}


def report(rows: list[Row], data: Path | None, arguments: Any) -> bool:
    """Print a table, and give whether any row failed. The smallest teams come first, so that workers are reused."""
    most = arguments.team or max(row.workers for row in rows)
    if arguments.options.get("processes", "always") != "always" and most > (cpus := usable_cpus()):
        raise SystemExit(f'{most} workers would be cut to the {cpus} CPUs here; leave "processes" out of --options')
    logging.getLogger("gensim").setLevel(logging.ERROR)
    common.row("job", "epochs", "workers", *HEAD, head=True)
    failed, first = False, 1 + 100 * arguments.draw
    with contextlib.closing(Gensim(arguments.gensim)) as gensims:
        for row in sorted(rows, key=lambda row: row.workers):
            row = row._replace(workers=arguments.team or row.workers)
            engine = functools.partial(run, row, data, options=arguments.options)
            path = None if arguments.options.keys() & {"kernel", "reuse_negatives"} else row.path
            verdict = judge(row, data, gensims, engine, range(first, first + arguments.seeds), path)
            workers = f"{row.workers}{', busy cores' * row.busy}"
            common.row(row.title, row.epochs, workers, *verdict.cells())
            failed |= verdict.failed
    return failed


def main() -> None:
    options = common.parser(__doc__)
    options.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    add_options(options)
    arguments = options.parse_args()
    raise SystemExit(report([ROWS[name] for name in arguments.rows], arguments.data, arguments))


if __name__ == "__main__":
    main()
