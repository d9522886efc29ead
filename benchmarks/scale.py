"""The peak memory of a 2 GB Doc2Vec."""

from __future__ import annotations

import json
import logging
import sys
from typing import Any

from gensim.models.doc2vec import TaggedDocument

from gensim_torchwild import Doc2Vec, Torchwild

from .common import cpu_name, in_process, parser, plain_file, read, row


def large_model(spec: dict[str, Any]) -> None:
    """1.7 million document vectors of 300 floats. The reviews are spread evenly over them."""
    logging.disable(logging.WARNING)
    apart = max(int(68 * spec["scale"]), 1)
    documents = [TaggedDocument(words, [apart * n]) for n, words in enumerate(read(spec["path"], False))]
    documents = [TaggedDocument(list(map(sys.intern, words)), tags) for words, tags in documents]
    backend = Torchwild(processes=spec["processes"]) if spec["processes"] else "gensim"
    model = Doc2Vec(documents, dm=0, vector_size=300, epochs=1, workers=spec["workers"], backend=backend)
    print(json.dumps({"model": model.dv.vectors.nbytes / 1e6}))


def main() -> None:
    arguments = parser(__doc__).parse_args()
    print(cpu_name())
    row("a large Doc2Vec", "its vectors", "peak memory", head=True)
    with plain_file(arguments.data, "imdb") as path:
        for title, processes in {"gensim's loop": None, "threads": "never", "processes": "always"}.items():
            spec = {"processes": processes, "path": str(path)}
            found = in_process("benchmarks.scale", spec | {"workers": arguments.workers, "scale": arguments.scale}, 0.1)
            row(title, f"{found['model']:,.0f} MB", f"{found['megabytes']:,.0f} MB")


if __name__ == "__main__":
    large_model(json.loads(sys.argv[1])) if sys.argv[-1].startswith("{") else main()
