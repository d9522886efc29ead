"""Whole calls, as users time them: each in a fresh process with the kernels cached, gensim and the engine in turn."""

from __future__ import annotations

import importlib
import itertools
import json
import logging
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from . import chart, jobs
from .common import cpu_name, in_process, parser, plain_file, read, row, timed
from .corpora import item_sessions
from .tasks import as_texts

OURS, GENSIM = "gensim_torchwild", "gensim.models"


def constructor(library: Any, spec: dict[str, Any], kind: str, corpus: str, form: str, **settings: Any) -> float:
    path, epochs = spec[corpus], spec["gensim_epochs"] if library.__name__ == GENSIM else 5
    texts, file = (read(path, kind == "Doc2Vec"), None) if form == "list" else (None, path)
    started = time.perf_counter()
    model = getattr(library, kind)(texts, file, workers=spec["workers"], epochs=epochs, **settings)
    return time.perf_counter() - started + model.total_train_time * (5 / epochs - 1)


def vocabulary(library: Any, spec: dict[str, Any], form: str) -> float:
    corpus = {"corpus_iterable": read(spec["mix"], False)} if form == "list" else {"corpus_file": spec["mix"]}
    return timed(library.Word2Vec(workers=spec["workers"]).build_vocab, **corpus)


def load(library: Any, spec: dict[str, Any]) -> float:
    return timed(library.Word2Vec.load, spec["model"])


def nightly(library: Any, spec: dict[str, Any]) -> float:
    items = int(1e6 * spec["scale"])
    sessions = as_texts(item_sessions(items + items // 100, max(int(30_000 * spec["scale"]), 1)))
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        model = library.Word2Vec.load(spec["model"])
        model.build_vocab(sessions, update=True)
        model.train(sessions, total_examples=len(sessions), epochs=5)
        model.save(f"{folder}/model")
        return time.perf_counter() - started


def walks(library: Any, spec: dict[str, Any]) -> float:
    """gensim's time includes turning the array into the lists of strings that it needs."""
    array = np.random.default_rng(0).integers(int(50_000 * spec["scale"]), size=(int(200_000 * spec["scale"]), 40))
    started = time.perf_counter()
    texts = array if library.__name__ == OURS else [list(map(str, walk)) for walk in array.tolist()]
    library.Word2Vec(texts, epochs=2, workers=spec["workers"])
    return time.perf_counter() - started


def sweep(library: Any, spec: dict[str, Any]) -> float:
    texts, ours = read(spec["imdb"], True), library.__name__ == OURS
    epochs, started, scaled = 5 if ours else spec["gensim_epochs"], time.perf_counter(), 0.0
    corpus = library.Corpus(texts) if ours else texts
    for size, min_count, sample in itertools.product([50, 100], [2, 5, 10], [1e-3, 1e-4]):
        settings = {"vector_size": size, "min_count": min_count, "sample": sample, "epochs": epochs}
        scaled += library.Doc2Vec(corpus, dm=0, workers=spec["workers"], **settings).total_train_time * (5 / epochs - 1)
    return time.perf_counter() - started + scaled


def _constructor(*what: str, **settings: Any) -> Callable[..., float]:
    return lambda library, spec: constructor(library, spec, *what, **settings)


CALLS: dict[str, tuple[str, Callable[..., float]]] = {
    "job_phrases": ("phrases, CBOW, neighbours of 5,000 words", jobs.phrases_to_neighbours),
    "job_sessions": ("200,000 sessions, skip-gram, neighbours of all", jobs.sessions_to_neighbours),
    "job_documents": ("PV-DBOW, infer 5,000, their neighbours", jobs.documents_to_neighbours),
    "dbow": ("`Doc2Vec(list, dm=0)`", _constructor("Doc2Vec", "imdb", "list", dm=0)),
    "dbow_file": ("`Doc2Vec(corpus_file=..., dm=0)`", _constructor("Doc2Vec", "imdb", "file", dm=0)),
    "cbow": ("`Word2Vec(list)`", _constructor("Word2Vec", "mix", "list")),
    "cbow_file": ("`Word2Vec(corpus_file=...)`", _constructor("Word2Vec", "mix", "file")),
    "skipgram": ("`Word2Vec(list, sg=1)`", _constructor("Word2Vec", "mix", "list", sg=1)),
    "fasttext": ("`FastText(list)`", _constructor("FastText", "mix", "list")),
    "fasttext_sg": ("`FastText(list, sg=1)`", _constructor("FastText", "mix", "list", sg=1)),
    "vocab": ("`build_vocab(list)`", lambda library, spec: vocabulary(library, spec, "list")),
    "vocab_file": ("`build_vocab(corpus_file=...)`", lambda library, spec: vocabulary(library, spec, "file")),
    "load": ("`load()` of a million words", load),
    "nightly": ("load a million items, update and train on 30,000 sessions, save", nightly),
    "walks": ("CBOW on an array of 200,000 walks of 40, 2 epochs", walks),
    "phrases": ("`Phrases`: learn, freeze and apply", jobs.phrases),
    "neighbours": ("10 neighbours of 5,000 among 200,000 x 100", jobs.neighbours),
    "read_text": ("read 100,000 x 100 as text", jobs.read_text),
    "write_text": ("write 100,000 x 100 as text", jobs.write_text),
    "facebook": ("`load_facebook_vectors`, 2 million buckets", jobs.facebook_vectors),
    "facebook_mapped": (
        'the same with `mmap="r"`',
        lambda library, spec: jobs.facebook_vectors(library, spec, mmap="r"),
    ),
    "sweep": ("12 PV-DBOW settings over one `Corpus`", sweep),
}


def one_call(spec: dict[str, Any]) -> None:
    logging.disable(logging.WARNING)
    library = importlib.import_module(spec["library"])
    library.FastText, library.Phrases  # noqa: B018 (imports are not timed)
    trained, train = [], library.Word2Vec.train
    scale = 5 / spec["gensim_epochs"] if spec["library"] == GENSIM else 1

    def timed_train(model: Any, *args: Any, **kwargs: Any) -> None:
        trained.append(timed(train, model, *args, **kwargs) + model.total_train_time * (scale - 1))

    if spec["call"] in ("cbow", "skipgram", "fasttext", "fasttext_sg"):
        library.Word2Vec.train = timed_train
    seconds = CALLS[spec["call"]][1](library, spec)
    print(json.dumps({"seconds": seconds, "training": sum(trained)}))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--calls", nargs="+", choices=CALLS, default=list(CALLS))
    options.add_argument("--gensim-epochs", type=int, default=5, help="train gensim for fewer, and scale those up to 5")
    options.add_argument("--chart", type=Path, help="draw these calls in an SVG file")
    arguments, medians = options.parse_args(), {}
    print(cpu_name())
    row("call", "gensim", "torchwild", "ratio", "peak MB, gensim and torchwild", head=True)
    with (
        plain_file(arguments.data, "imdb") as imdb,
        plain_file(arguments.data, "mix") as mix,
        tempfile.TemporaryDirectory() as folder,
    ):
        spec = {name: getattr(arguments, name) for name in ("workers", "scale", "gensim_epochs")}
        spec |= {"imdb": str(imdb), "mix": str(mix), "model": f"{folder}/model"}
        spec |= {name: f"{folder}/{name}" for name in ("text vectors", "facebook")}
        jobs.write_files(importlib.import_module(OURS), spec, arguments.calls)
        if {"load", "nightly"} & set(arguments.calls):
            model, items = importlib.import_module(OURS).Word2Vec(workers=arguments.workers), int(1e6 * arguments.scale)
            model.build_vocab_from_freq({str(item): 5 + 10**7 // (item + 1) for item in range(items)})
            model.save(spec["model"])
            del model
        for call in arguments.calls:
            runs = [
                [
                    in_process("benchmarks.calls", spec | {"call": call, "library": library}, every=0.5)
                    for library in (GENSIM, OURS)
                ]
                for _ in range(arguments.rounds)
            ]
            for key, title in (("seconds", CALLS[call][0]), ("training", "its `train()` alone")):
                theirs, ours = (statistics.median(run[key] for run in side) for side in zip(*runs, strict=True))
                peaks = ", ".join(f"{max(run['megabytes'] for run in side):.0f}" for side in zip(*runs, strict=True))
                medians.setdefault(CALLS[call][0], (theirs, ours))
                if ours:
                    row(
                        title,
                        f"{theirs:.1f} s",
                        f"{ours:.1f} s",
                        f"**{theirs / ours:.1f}x**",
                        peaks * (key == "seconds"),
                    )
    if arguments.chart:
        chart.draw(medians, f"{cpu_name()}; {arguments.workers} workers", arguments.chart)


if __name__ == "__main__":
    one_call(json.loads(sys.argv[1])) if sys.argv[-1].startswith("{") else main()
