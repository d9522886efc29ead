"""Accuracy beside gensim over the settings, for every model and loss. It needs no data.

Combinations are drawn from a seed, and `verdict` has the rule. The exit status is 1 if any row fails.
"""

from __future__ import annotations

import argparse
from typing import Any

import numpy as np

from . import latent
from .accuracy import report
from .verdict import Row, add_options

MODELS = {
    "skip-gram": {"kind": "Word2Vec", "sg": 1},
    "CBOW": {"kind": "Word2Vec"},
    "PV-DBOW": {"kind": "Doc2Vec", "dm": 0},
    "PV-DBOW with words": {"kind": "Doc2Vec", "dm": 0, "dbow_words": 1},
    "PV-DM": {"kind": "Doc2Vec"},
    "PV-DM concat": {"kind": "Doc2Vec", "dm_concat": 1},
    "FastText skip-gram": {"kind": "FastText", "sg": 1, "bucket": 20_000},
    "FastText CBOW": {"kind": "FastText", "bucket": 20_000},
}
#: Each model takes these in turn.
LOSSES = "sampling", "tree", "sampling", "both", "sampling", "sampling"
RANGES: dict[str, tuple[Any, ...]] = {
    "alpha": (0.01, 0.025, 0.05, 0.1, 0.15),
    "sample": (0, 0, 1e-3, 1e-4, 1e-5),
    "window": (1, 2, 5, 10, 30, 200),
    "negative": (1, 2, 5, 15, 64),
    "ns_exponent": (-1, -0.5, 0, 0.75, 0.75, 1),
    "cbow_mean": (1, 1, 0),
    "min_count": (1, 5, 20),
    "vector_size": (10, 32, 53, 100, 128, 300),
    "workers": (1, 2, 2, 8, 32),
    "constant": (False, False, True),
}
#: A row's corpus is sized for about this much of gensim's work, in floats, within these numbers of words.
_FLOATS, _FEWEST_WORDS, _MOST_WORDS, _EPOCHS = 3e9, 20_000, 400_000, 3
#: In an epoch of a few batches, the order in which workers finish them moves a score by several points.
_BATCHES, _LEAST_BATCH = 40, 1000
#: However dear a word is. With less, a large team leaves most of its workers idle, and its score is chance.
_WORDS_A_WORKER = 2500
#: With `dm_concat`, the first texts of a run take up a direction of their own. On fewer words, the order in which its
#: workers happen to start moves gensim's own score between 67 and 81.
_CONCAT_WORDS_A_WORKER = 10_000


def _words(settings: dict[str, Any]) -> int:
    pairs = settings.get("sg") or settings.get("dbow_words")
    context = min(settings["window"] + 1, 100) * (pairs or settings.get("dm", 1))
    hidden = settings["vector_size"] * (1 + 2 * settings["window"] * settings.get("dm_concat", 0))
    outputs = settings["negative"] + 1 + 9 * settings["hs"]
    inputs = context * (20 if settings["kind"] == "FastText" else 1)
    floats = (context if pairs else 1) * outputs * (hidden + 100) + inputs * (settings["vector_size"] + 50) / 2
    kept = {1e-3: 0.65, 1e-4: 0.4, 1e-5: 0.15}.get(settings["sample"], 1)
    return int(np.clip(round(_FLOATS / (floats * kept * _EPOCHS), -4), _FEWEST_WORDS, _MOST_WORDS))


def draw(seed: int, count: int) -> list[Row]:
    random, rows = np.random.default_rng(seed), []
    for number in range(count):
        name, loss = list(MODELS)[number % len(MODELS)], LOSSES[number // len(MODELS) % len(LOSSES)]
        drawn = {setting: values[random.integers(len(values))] for setting, values in RANGES.items()}
        drawn |= {"hs": int(loss != "sampling"), "negative": drawn["negative"] * (loss != "tree")}
        if drawn.pop("constant"):
            drawn["min_alpha"] = drawn["alpha"]
        if "concat" in name:  # its output rows grow with the window
            drawn["window"] = min(drawn["window"], 10)
        workers, settings = drawn.pop("workers"), MODELS[name] | drawn
        title = f"{name}: " + " ".join(f"{setting}={value}" for setting, value in drawn.items())
        words = max(_words(settings), (_CONCAT_WORDS_A_WORKER if "concat" in name else _WORDS_A_WORKER) * workers)
        sizes = {"words": words, "batch_words": max(words // _BATCHES, _LEAST_BATCH)}
        rows.append(Row(title, latent.meanings, settings | sizes, _EPOCHS, workers))
    return rows


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--count", type=int, default=len(MODELS) * len(LOSSES))
    options.add_argument("--rows", type=int, nargs="+", help="only these, by their numbers")
    add_options(options)
    arguments = options.parse_args()
    rows = [row._replace(title=f"{n}. {row.title}") for n, row in enumerate(draw(arguments.draw, arguments.count))]
    raise SystemExit(report([rows[n] for n in arguments.rows or range(len(rows))], None, arguments))


if __name__ == "__main__":
    main()
