"""What worker processes cost and save, against threads: the figures behind `processes="auto"`."""

from __future__ import annotations

import logging
from functools import partial
from typing import Any

from gensim_torchwild import Corpus, Torchwild

from .common import alternate, cpu_name, parser, plain_file, prepared, read, row, timed
from .corpora import Reviews


def main() -> None:
    arguments = parser(__doc__).parse_args()
    logging.disable(logging.WARNING)
    print(cpu_name())
    with plain_file(arguments.data, "imdb") as path:
        documents = read(path, True)
        recorded, models = (
            Corpus(documents),
            {size: prepared(path, True, arguments.workers, dm=0, vector_size=size) for size in (100, 128)},
        )

        def seconds(corpus: Any, size: int, processes: str, **options: Any) -> float:
            models[size].backend = Torchwild(processes=processes, **options)
            return timed(models[size].train, corpus, total_examples=len(documents), epochs=2)

        seconds(documents[:99], 100, "never")
        first, again = (seconds(documents[:99], 100, "always") for _ in range(2))
        print(f"processes cost {first:.1f} s the first time, and {again:.2f} s afterwards")
        row("2 epochs of PV-DBOW", "threads", "processes", head=True)
        for title, job in {
            "from a `Corpus`": partial(seconds, recorded, 100),
            "the same with 128 dimensions": partial(seconds, recorded, 128),
            "streamed by a class of the user's": partial(seconds, Reviews(path), 100),
            "on the torch kernel in batches of 256, 3,000 reviews": partial(
                seconds, documents[:3000], 100, kernel="torch", batch_size=256
            ),
        }.items():
            found = alternate(arguments.rounds, threads=partial(job, "never"), processes=partial(job, "always"))
            row(title, *(f"{each:.2f} s" for each in found.values()))


if __name__ == "__main__":
    main()
