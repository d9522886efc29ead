"""One timed `train()`, in a fresh process. The other benchmarks start this."""

from __future__ import annotations

import json
import logging
import sys
import time
from collections.abc import Iterator
from typing import Any

import gensim
import numpy as np
from gensim.models.doc2vec import TaggedDocument, TaggedLineDocument

from .common import accuracy, read


class Reviews:
    """A corpus class as users write them."""

    def __init__(self, path: str) -> None:
        self.path = path

    def __iter__(self) -> Iterator[TaggedDocument]:
        with open(self.path, encoding="utf-8") as lines:
            for number, line in enumerate(lines):
                yield TaggedDocument(line.split(), [number])


def short_texts(path: str) -> list[TaggedDocument]:
    """The first 1.5 million words, as texts of 15 words with string tags."""
    with open(path, encoding="utf-8") as file:
        words = file.read().split()[:1_500_000]
    return [TaggedDocument(words[at : at + 15], [f"text-{at}"]) for at in range(0, len(words), 15)]


def corpus_arguments(kind: str, path: str, documents: bool) -> dict[str, Any]:
    if kind == "file":
        return {"corpus_file": path}
    readers = {
        "list": lambda p: read(p, documents),
        "short": short_texts,
        "lines": TaggedLineDocument,
        "class": Reviews,
    }
    return {"corpus_iterable": readers[kind](path)}


def start_workers(model: Any) -> None:
    """Have workers running with this model's kernel loaded, by training a throw-away model."""
    names = ("hs", "negative", "workers", "backend")
    documents = hasattr(model, "dv")
    mode = (
        {"dm": model.dm, "dm_concat": model.dm_concat, "dbow_words": model.dbow_words}
        if documents
        else {"sg": model.sg}
    )
    words = [str(n % 50) for n in range(1000)]
    texts = [TaggedDocument(words, [n]) if documents else words for n in range(600)]
    type(model)(texts, vector_size=8, sample=1e-5, epochs=9, **mode, **{name: getattr(model, name) for name in names})


def main(spec: dict[str, Any]) -> None:
    logging.disable(logging.WARNING)
    library: Any = gensim.models
    if spec["options"] is not None:
        import gensim_torchwild as library
    model = library.Word2Vec.load(spec["model"])
    model.seed, model.random = spec["seed"], np.random.RandomState(spec["seed"])
    for vectors in (model.wv, getattr(model, "dv", model.wv)):
        vectors.vectors = np.zeros((0, model.vector_size), np.float32)
    model.init_weights()
    corpus = corpus_arguments(spec["input"], spec["path"], hasattr(model, "dv"))
    if spec["options"] is not None:
        model.backend = library.Torchwild(**spec["options"])
        start_workers(model)
    totals = {"total_examples": model.corpus_count, "total_words": model.corpus_total_words}
    started = time.perf_counter()
    model.train(**corpus, **totals, epochs=spec["epochs"], **spec.get("train", {}))
    seconds = time.perf_counter() - started
    print("trained", flush=True)
    scores = accuracy(model, spec["labels"]) if spec["labels"] else {}
    print(json.dumps({"seconds": seconds, "words": model.corpus_total_words * spec["epochs"], "accuracy": scores}))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
