"""Time and memory on a corpus ten times as long, and the peak memory of a 2 GB Doc2Vec."""

from __future__ import annotations

import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import gensim
from gensim.models.doc2vec import TaggedDocument

from .common import in_process, parser, plain_file, prepared, read


def long_corpus(path: Path, workers: int, rounds: int) -> None:
    """The same model both times, and the same number of words in all."""
    with tempfile.TemporaryDirectory() as folder:
        tenfold = Path(folder, "tenfold.txt")
        tenfold.write_bytes(path.read_bytes() * 10)
        model, specs = prepared(path, False, workers), {}
        for name, corpus, epochs in (("mix, 10 epochs", path, 10), ("ten times mix, 1 epoch", tenfold, 1)):
            model.save(f"{folder}/{epochs}")
            specs[name] = {"model": f"{folder}/{epochs}", "path": str(corpus), "epochs": epochs}
            model.corpus_count, model.corpus_total_words = 10 * model.corpus_count, 10 * model.corpus_total_words
        common = {"seed": 1, "input": "file", "options": {}, "labels": None}
        runs = [
            {name: in_process("benchmarks.one_run", spec | common) for name, spec in specs.items()}
            for _ in range(rounds)
        ]
    for name in specs:
        nanoseconds = statistics.median(1e9 * run[name]["seconds"] / run[name]["words"] for run in runs)
        print(f"{name}: {nanoseconds:.0f} ns a word, {max(run[name]['megabytes'] for run in runs):.0f} MB", flush=True)


def large_model(spec: dict[str, Any]) -> None:
    """1.7 million document vectors of 300 floats. The reviews are spread evenly over them."""
    library: Any = gensim.models
    if spec["ours"]:
        import gensim_torchwild as library
    documents = [TaggedDocument(words, [68 * n]) for n, words in enumerate(read(spec["path"], False))]
    documents = [TaggedDocument(list(map(sys.intern, words)), tags) for words, tags in documents]
    model = library.Doc2Vec(documents, dm=0, vector_size=300, epochs=1, workers=spec["workers"])
    print(json.dumps({"model": model.dv.vectors.nbytes / 1e6}))


def main() -> None:
    arguments = parser(__doc__).parse_args()
    with plain_file(arguments.data, "mix") as path:
        long_corpus(path, arguments.workers, arguments.rounds)
    with plain_file(arguments.data, "imdb") as path:
        for name in ("gensim", "torchwild"):
            spec = {"ours": name != "gensim", "path": str(path), "workers": arguments.workers}
            found = in_process("benchmarks.scale", spec, every=0.1)
            print(f"Doc2Vec of {found['model']:.0f} MB, {name}: peak {found['megabytes']:.0f} MB", flush=True)


if __name__ == "__main__":
    large_model(json.loads(sys.argv[1])) if sys.argv[-1].startswith("{") else main()
