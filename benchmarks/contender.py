"""One side of `benchmarks.compare`: a process that holds a corpus, and times a `train()` for each line that it is sent.

It uses only the public names, so that it can run an earlier commit too.
"""

from __future__ import annotations

import copy
import itertools
import json
import logging
import sys
import time
from pathlib import Path
from typing import Any

import gensim
from gensim.models.doc2vec import TaggedLineDocument
from gensim.models.word2vec import LineSentence


class Contender:
    def __init__(self, path: str, documents: bool, folder: str) -> None:
        self._path, self._folder, self._reader = path, folder, TaggedLineDocument if documents else LineSentence
        self._texts: list[Any] = []
        self._loaded: tuple[Any, Any] = None, None

    def _corpus(self, form: str, texts: int, whole: bool) -> dict[str, Any]:
        if form == "list":
            self._texts += itertools.islice(self._reader(self._path), len(self._texts), max(texts, len(self._texts)))
            return {"corpus_iterable": self._texts[:texts]}
        if whole:
            return {"corpus_file": self._path}
        with open(self._path, "rb") as lines:
            Path(self._folder, "part").write_bytes(b"".join(itertools.islice(lines, texts)))
        return {"corpus_file": f"{self._folder}/part"}

    def run(self, model: str, form: str, options: dict[str, Any] | None, epochs: int, part: float) -> dict[str, float]:
        """Train a fresh copy of a saved model on that `part` of the corpus. With no `options`, in gensim."""
        library: Any = gensim.models
        if options is not None:
            import gensim_torchwild as library
        if first := self._loaded[0] != (model, library):
            self._loaded = (model, library), library.Word2Vec.load(model, mmap="r")
        fresh = copy.deepcopy(self._loaded[1])
        texts = max(int(fresh.corpus_count * part), 1)
        corpus = self._corpus(form, texts, part == 1)
        if options is not None:
            if first:  # load the kernels, and start the workers
                sample, twin = list(itertools.islice(self._reader(self._path), 2000)), copy.deepcopy(fresh)
                twin.backend = library.Torchwild(**options, processes="always")
                twin.train(sample, total_words=twin.corpus_total_words, epochs=2)
            fresh.backend = library.Torchwild(**options)
        started = time.perf_counter()
        fresh.train(**corpus, total_examples=texts, total_words=int(fresh.corpus_total_words * part), epochs=epochs)
        return {"seconds": time.perf_counter() - started}


def main() -> None:
    logging.disable(logging.WARNING)
    contender = Contender(*json.loads(sys.argv[1]))
    for line in sys.stdin:
        print(json.dumps(contender.run(**json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
