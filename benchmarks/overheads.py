"""Small jobs and ordinary habits, in a process that has trained before: where fixed costs would show."""

from __future__ import annotations

import logging
import tempfile
from collections import namedtuple
from functools import partial
from pathlib import Path
from typing import Any

import gensim
import pandas
from gensim.models.callbacks import CallbackAny2Vec

import gensim_torchwild

from .common import alternate, cpu_name, parser, plain_file, prepared, read, row, timed

LIBRARIES = {"gensim": gensim.models, "ours": gensim_torchwild}
Review = namedtuple("Review", "words tags stars")


class Iterable:
    def __init__(self, texts: list[Any]) -> None:
        self.texts = texts

    def __iter__(self) -> Any:
        return iter(self.texts)


def beside_gensim(title: str, rounds: int, **calls: Any) -> None:
    calls["ours"]()
    found = alternate(rounds, **{name: partial(timed, call) for name, call in calls.items()})
    row(title, *(f"{1000 * seconds:.1f} ms" for seconds in found.values()), f"{found['gensim'] / found['ours']:.1f}x")


def sizes(documents: list[Any], workers: int, rounds: int) -> None:
    for count in (10, 30, 100, 300, 1000, 3000):
        calls = {
            name: partial(each.Doc2Vec, documents[:count], dm=0, workers=workers) for name, each in LIBRARIES.items()
        }
        beside_gensim(f"`Doc2Vec(dm=0)` on {count:,} reviews", rounds * (3 if count < 1000 else 1), **calls)


def one_sentence(words: int, workers: int, rounds: int) -> None:
    ours, sentence = gensim_torchwild.Word2Vec(workers=workers), [str(words // n - 1) for n in range(1, 21)]
    ours.build_vocab_from_freq({str(word): 5 + 10**7 // (word + 1) for word in range(words)})
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "text").write_text(" ".join(sentence))
        for form, corpus in (("list", {"corpus_iterable": [sentence]}), ("file", {"corpus_file": f"{folder}/text"})):
            models = {"gensim": ours.to_gensim(), "ours": ours}
            calls = {
                name: partial(model.train, **corpus, total_examples=1, total_words=20, epochs=1)
                for name, model in models.items()
            }
            beside_gensim(
                f"`train()` on one sentence, {words:,} words, from a {form}",
                rounds * (30 if form == "list" else 1),
                **calls,
            )


def habits(path: Path, documents: list[Any], workers: int, rounds: int) -> None:
    model, tiny = (prepared(path, True, workers, dm=0, batch_words=size) for size in (10_000, 4))

    def train(corpus: Any, epochs: int = 3, calls: int = 1, on: Any = model, **more: Any) -> float:
        return sum(timed(on.train, corpus, total_examples=len(documents), epochs=epochs, **more) for _ in range(calls))

    ways = {
        "a plain iterable, in one call": partial(train, Iterable(documents)),
        "the same, in a loop of `train(epochs=1)`": partial(train, Iterable(documents), 1, 3),
        "the same, with a callback": partial(train, Iterable(documents), callbacks=[CallbackAny2Vec()]),
        "a list": partial(train, documents),
        "a list, with `batch_words=4`": partial(train, documents, on=tiny),
        "a pandas Series": partial(train, pandas.Series(documents)),
        "named tuples of the user's": partial(train, [Review(*document, 5) for document in documents]),
    }
    train(documents, 1)
    row("3 epochs of PV-DBOW from", "time", head=True)
    for title, seconds in alternate(rounds, **ways).items():
        row(title, f"{seconds:.2f} s")
    eight = [document.words for document in documents[:8]]
    ways = {
        "`infer_vectors`": partial(model.infer_vectors, eight),
        "a loop": lambda: list(map(model.infer_vector, eight)),
    }
    for title, seconds in alternate(30 * rounds, **{title: partial(timed, way) for title, way in ways.items()}).items():
        row(f"(inferring eight texts by {title})", f"{1000 * seconds:.2f} ms")


def main() -> None:
    arguments = parser(__doc__).parse_args()
    logging.disable(logging.WARNING)
    print(cpu_name())
    with plain_file(arguments.data, "imdb") as path:
        documents = read(path, True)
        row("call", "gensim", "torchwild", "ratio", head=True)
        sizes(documents, arguments.workers, arguments.rounds)
        for words in (200_000, 3_000_000):
            one_sentence(int(words * arguments.scale), arguments.workers, arguments.rounds)
        habits(path, documents, arguments.workers, arguments.rounds)


if __name__ == "__main__":
    main()
