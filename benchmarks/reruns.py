"""What a repeatable run costs, and how alike reruns are: CBOW on the reviews, beside gensim.

Each run is a process of its own, with another PYTHONHASHSEED. Two runs are compared by the share of the ten nearest
neighbours that they have in common, over the thousand commonest words and over a thousand from all the vocabulary.
"""

from __future__ import annotations

import importlib
import json
import os
import statistics
import sys
import zlib
from typing import Any

from .common import cpu_name, in_process, parser, plain_file, read, row, timed

LIBRARIES = {"gensim": "gensim.models", "torchwild": "gensim_torchwild"}


def one_run(spec: dict[str, Any]) -> None:
    model = importlib.import_module(spec["library"]).Word2Vec(workers=spec["workers"], seed=spec["seed"])
    texts = read(spec["path"], documents=False)
    seconds = timed(model.build_vocab, texts) + timed(model.train, texts, total_examples=len(texts), epochs=5)
    keys = model.wv.index_to_key
    samples = keys[:1000], keys[:: max(len(keys) // 1000, 1)]
    neighbours = [[[key for key, _ in model.wv.most_similar(word)] for word in sample] for sample in samples]
    print(json.dumps({"seconds": seconds, "checksum": zlib.crc32(model.wv.vectors), "neighbours": neighbours}))


def _shared(first: dict[str, Any], second: dict[str, Any]) -> str:
    cells = []
    for sample in zip(first["neighbours"], second["neighbours"], strict=True):
        shares = (len(set(one) & set(other)) / len(one) for one, other in zip(*sample, strict=True))
        cells.append(f"{statistics.mean(shares):.0%}")
    return ", ".join(cells)


def main() -> None:
    arguments = parser(__doc__).parse_args()
    print(cpu_name())
    cases = [(library, workers) for library in LIBRARIES for workers in (1, arguments.workers)]
    runs: dict[tuple[str, int], list[dict[str, Any]]] = {case: [] for case in cases}
    with plain_file(arguments.data, "imdb") as path:
        for number, seed in enumerate([1] * max(arguments.rounds - 1, 2) + [2]):
            os.environ["PYTHONHASHSEED"] = str(number + 1)
            for library, workers in cases:
                spec = {"library": LIBRARIES[library], "workers": workers, "seed": seed, "path": str(path)}
                runs[library, workers].append(in_process("benchmarks.reruns", spec))
    row("", "workers", "time", "the same bits", "neighbours shared, one seed", "two seeds", head=True)
    for (library, workers), (first, second, *rest) in runs.items():
        seconds = statistics.median(run["seconds"] for run in (first, second, *rest))
        same = "yes" if first["checksum"] == second["checksum"] else "no"
        row(library, workers, f"{seconds:.1f} s", same, _shared(first, second), _shared(first, rest[-1]))


if __name__ == "__main__":
    one_run(json.loads(sys.argv[1])) if sys.argv[-1].startswith("{") else main()
