"""Time and memory on a corpus ten times as long, and the peak memory of a 2 GB Doc2Vec."""

from __future__ import annotations

import json
import logging
import sys
import tempfile
import threading
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from gensim.models.doc2vec import TaggedDocument
from gensim.models.word2vec import LineSentence

from gensim_torchwild import Corpus, Doc2Vec, Torchwild, Word2Vec

from .common import alternate, cpu_name, in_process, parser, plain_file, prepared, read, row, timed


def long_corpus(path: Path, workers: int, rounds: int, scale: float) -> None:
    """The same model both times, and the same number of words in all."""
    walks = np.random.default_rng(0).integers(int(50_000 * scale), size=(int(200_000 * scale), 40), dtype=np.int32)
    nodes = Word2Vec(workers=workers)
    nodes.build_vocab(walks)
    row("CBOW, time for a word", "10 epochs", "ten times the corpus, 1 epoch", head=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tenfold").write_bytes(path.read_bytes() * 10)
        words, files = prepared(path, False, workers), (path, Path(folder, "tenfold"))
        for title, model, name, corpora in (
            ("`mix`, from a file", words, "corpus_file", files),
            ("`mix`, from a `Corpus`", words, "corpus_iterable", [Corpus(LineSentence(str(file))) for file in files]),
            ("200,000 walks, from an array", nodes, "corpus_iterable", (walks, np.tile(walks, (10, 1)))),
        ):
            runs = {
                str(times): partial(
                    timed, model.train, **{name: corpus}, total_examples=times * model.corpus_count, epochs=10 // times
                )
                for times, corpus in zip((1, 10), corpora, strict=True)
            }
            row(
                title,
                *(f"{1e8 * each / model.corpus_total_words:.0f} ns" for each in alternate(rounds, **runs).values()),
            )


def large_model(spec: dict[str, Any]) -> None:
    """1.7 million document vectors of 300 floats. The reviews are spread evenly over them."""
    logging.disable(logging.WARNING)
    if spec["other_thread"]:
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    apart = max(int(68 * spec["scale"]), 1)
    documents = [TaggedDocument(words, [apart * n]) for n, words in enumerate(read(spec["path"], False))]
    documents = [TaggedDocument(list(map(sys.intern, words)), tags) for words, tags in documents]
    backend = Torchwild(processes=spec["processes"]) if spec["processes"] else "gensim"
    model = Doc2Vec(documents, dm=0, vector_size=300, epochs=1, workers=spec["workers"], backend=backend)
    print(json.dumps({"model": model.dv.vectors.nbytes / 1e6}))


def main() -> None:
    arguments = parser(__doc__).parse_args()
    print(cpu_name())
    if arguments.rounds:
        with plain_file(arguments.data, "mix") as path:
            long_corpus(path, arguments.workers, arguments.rounds, arguments.scale)
    row("a large Doc2Vec", "its vectors", "peak memory", head=True)
    with plain_file(arguments.data, "imdb") as path:
        for title, processes, other_thread in (
            ("gensim's loop", None, False),
            ("threads", "never", False),
            ("processes", "always", False),
            ("processes, in a program that has other threads", "always", True),
        ):
            spec = {"processes": processes, "other_thread": other_thread, "path": str(path)}
            found = in_process("benchmarks.scale", spec | {"workers": arguments.workers, "scale": arguments.scale}, 0.1)
            row(title, f"{found['model']:,.0f} MB", f"{found['megabytes']:,.0f} MB")


if __name__ == "__main__":
    large_model(json.loads(sys.argv[1])) if sys.argv[-1].startswith("{") else main()
