"""How fast the caller can supply jobs to worker processes, with the kernel switched off."""

from __future__ import annotations

from functools import partial

import numpy as np

from gensim_torchwild import Corpus, Torchwild, Word2Vec
from gensim_torchwild.corpus.parcels import most_bytes
from gensim_torchwild.corpus.sources import ReadOptions, Source
from gensim_torchwild.engine.ring import Ring, Shape
from gensim_torchwild.models.reading.inputs import Input
from gensim_torchwild.models.training.planning import source_for
from gensim_torchwild.models.training.spec import describe

from .common import alternate, cpu_name, parser, plain_file, prepared, read, row, timed
from .corpora import Reviews


def drain(source: Source, reading: ReadOptions) -> None:
    """One epoch of the caller's work: make each parcel, and copy it into a ring that never fills."""
    shape = Shape(1, most_bytes(reading.limits))
    ring = Ring(np.zeros(shape.size, np.uint8), shape)
    for parcel in filter(None, source.epoch(reading)[1]):
        if not ring.offer(parcel):
            ring.reset()
            ring.offer(parcel)


def main() -> None:
    arguments = parser(__doc__).parse_args()
    print(cpu_name())
    row("corpus, in its first epoch", "M words/s", head=True)
    with plain_file(arguments.data, "imdb") as path:
        model, texts, nodes = prepared(path, True, dm=0), read(path, True), Word2Vec()
        walks = np.random.default_rng(0).integers(int(50_000 * arguments.scale), size=(int(1e6 * arguments.scale), 40))
        nodes.build_vocab(walks)

        def rate(model: Word2Vec, corpus: object, file: object = None) -> float:
            work = describe(model, Torchwild(), job_words=1e9)
            source = source_for(model, Torchwild(), Input(model, corpus, file), 1e9, 1, False)
            return model.corpus_total_words / timed(drain, source, ReadOptions(work.vocabulary, work.limits)) / 1e6

        corpora = {
            "an iterable that splits the lines of a file": partial(rate, model, Reviews(path)),
            "a list": partial(rate, model, texts),
            "a plain file, with the indexing of its lines on one core": partial(rate, model, None, path),
            "a `Corpus` of `imdb`, with the look-up of its distinct words": partial(rate, model, Corpus(texts)),
            "a 2-D array of int64, 40 million tokens": partial(rate, nodes, walks),
            "a `Corpus` of that array": partial(rate, nodes, Corpus(walks)),
        }
        for title, found in alternate(arguments.rounds, **corpora).items():
            row(title, f"{found:.0f}")


if __name__ == "__main__":
    main()
