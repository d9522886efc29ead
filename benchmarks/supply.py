"""How fast the caller can supply jobs, with the kernel switched off, and how fast the vocabulary is counted."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gensim_torchwild import Torchwild, Word2Vec
from gensim_torchwild.corpus.jobs import Share
from gensim_torchwild.corpus.sources import CachedSource, FileSource, IterableSource, Source
from gensim_torchwild.engine.ring import Ring, Shape
from gensim_torchwild.models import inputs
from gensim_torchwild.models.describe import Work, describe

from .common import alternate, parser, plain_file, prepared, read, timed
from .one_run import Reviews


def drain(source: Source, work: Work) -> None:
    """One epoch of the caller's work: make each parcel, and copy it into a ring that never fills."""
    shape = Shape(1, work.limits.parcel_bytes)
    ring = Ring(np.zeros(shape.size, np.uint8), shape)
    for parcel in filter(None, source.parcels(Share())):
        if not ring.offer(parcel):
            ring.reset()
            ring.offer(parcel)


def supply(path: Path, rounds: int) -> None:
    model, texts = prepared(path, True, dm=0), read(path, True)
    work, files = describe(model, Torchwild()), inputs.text_files(model, inputs.as_iterable(model, None, path))
    assert files
    sources: dict[str, Any] = {
        "list": IterableSource(texts, 1e9),
        "iterable": IterableSource(Reviews(str(path)), 1e9),
        "file": FileSource(files),
        "cache": CachedSource(texts, 1e9),
    }
    for source in sources.values():
        source.prepare(work.vocabulary, work.limits, map)
        drain(source, work)
    for name, seconds in alternate(rounds, **{k: partial(timed, drain, v, work) for k, v in sources.items()}).items():
        print(f"{name}: {model.corpus_total_words / seconds / 1e6:.0f} M words/s")
    sources["cache"].close()


def vocabulary(path: Path, workers: int, rounds: int) -> None:
    def seconds(step: str, backend: Any) -> float:
        return timed(getattr(Word2Vec(workers=workers, backend=backend), step), corpus_file=str(path))

    for step in ("scan_vocab", "build_vocab"):
        found = alternate(
            rounds, gensim=partial(seconds, step, "gensim"), ours=partial(seconds, step, Torchwild(parallel_vocab=True))
        )
        print(
            f"{step}: gensim {found['gensim']:.2f} s, parallel_vocab {found['ours']:.2f} s, "
            f"{found['gensim'] / found['ours']:.1f}x"
        )


def main() -> None:
    arguments = parser(__doc__).parse_args()
    with plain_file(arguments.data, "imdb") as path:
        supply(path, arguments.rounds)
    with plain_file(arguments.data, "mix") as path:
        vocabulary(path, arguments.workers, arguments.rounds)


if __name__ == "__main__":
    main()
