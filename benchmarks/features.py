"""The cost of `compute_loss`, and inference against gensim's."""

from __future__ import annotations

import logging
from functools import partial
from typing import Any

import numpy as np

from .common import MAIN_MODES, alternate, parser, plain_file, prepared, rate, read, sentiment, timed


def inference(name: str, model: Any, texts: list[Any], arguments: Any) -> None:
    plain, vectors = model.to_gensim(), {}
    ways = {
        "gensim": lambda: [plain.infer_vector(words) for words in texts],
        "infer_vector": lambda: [model.infer_vector(words) for words in texts],
        "infer_vectors": lambda: model.infer_vectors(texts),
    }
    model.infer_vectors(texts)
    found = alternate(
        arguments.rounds, **{way: partial(timed, lambda w: vectors.update({w: ways[w]()}), way) for way in ways}
    )
    for way, seconds in found.items():
        score = sentiment(np.array(vectors[way]), arguments.data / "imdb.labels")
        print(
            f"{name}, {way}: {len(texts) / seconds:.0f} documents/s, "
            f"{found['gensim'] / seconds:.1f}x, sentiment {score:.1f}"
        )


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--documents", type=int, default=5000, help="how many to infer")
    arguments = options.parse_args()
    logging.disable(logging.WARNING)
    with plain_file(arguments.data, "imdb") as path:
        texts = [document.words for document in read(path, True)[: arguments.documents]]
        for name in ("PV-DBOW", "PV-DM"):
            model = prepared(path, True, arguments.workers, **MAIN_MODES[name][1])
            rate(model, path, epochs=5)
            inference(name, model, texts, arguments)
            found = alternate(
                3 * arguments.rounds, off=partial(rate, model, path), on=partial(rate, model, path, compute_loss=True)
            )
            print(f"{name}: compute_loss costs {1 - found['on'] / found['off']:.0%}", flush=True)


if __name__ == "__main__":
    main()
