"""The time of `train()` in every mode: the engine, and gensim or an earlier commit, in turn.

A short trial chooses the faster of gensim's inputs, a list or a file.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import gensim_torchwild

from .common import alternate, cpu_name, parser, row
from .corpora import corpus_file


class Case(NamedTuple):
    title: str
    corpus: str
    kind: str
    settings: dict[str, Any]
    epochs: int
    options: dict[str, Any] = {}


_HS, _DBOW, _SG = {"hs": 1, "negative": 0}, {"dm": 0}, {"sg": 1}
_ITEMS, _WALKS = {"vector_size": 64, "window": 20, "min_count": 1}, {"vector_size": 128, "window": 10, "min_count": 0}
_LARGE = {"vector_size": 300, "negative": 15}
_TRIAL = {"epochs": 1, "part": 0.1}
CASES = {
    "dbow": Case("PV-DBOW", "imdb", "Doc2Vec", _DBOW, 3),
    "dm": Case("PV-DM", "imdb", "Doc2Vec", {}, 2),
    "dbow_words": Case("PV-DBOW, `dbow_words`", "imdb", "Doc2Vec", _DBOW | {"dbow_words": 1}, 1),
    "dbow_hs": Case("PV-DBOW, hierarchical softmax", "imdb", "Doc2Vec", _DBOW | _HS, 2),
    "dbow_300": Case("PV-DBOW, 300 dimensions", "imdb", "Doc2Vec", _DBOW | {"vector_size": 300}, 2),
    "concat": Case("PV-DM, `dm_concat`", "imdb", "Doc2Vec", {"dm_concat": 1}, 1),
    "cbow": Case("CBOW", "mix", "Word2Vec", {}, 2),
    "cbow_300": Case("CBOW, 300 dimensions, 15 negatives", "mix", "Word2Vec", _LARGE, 1),
    "cbow_hs": Case("CBOW, hierarchical softmax", "mix", "Word2Vec", _HS, 1),
    "skipgram": Case("skip-gram", "mix", "Word2Vec", _SG, 1),
    "skipgram_50": Case("skip-gram, 50 dimensions", "mix", "Word2Vec", _SG | {"vector_size": 50}, 1),
    "shared": Case("skip-gram, `share_negatives=True`", "mix", "Word2Vec", _SG, 1, {"share_negatives": True}),
    "skipgram_hs": Case("skip-gram, hierarchical softmax", "mix", "Word2Vec", _SG | _HS, 1),
    "fasttext": Case("FastText CBOW", "mix", "FastText", {}, 1),
    "fasttext_sg": Case("FastText skip-gram", "mix", "FastText", _SG, 1),
    "items": Case("skip-gram on sessions, 64 dimensions, window 20", "items", "Word2Vec", _SG | _ITEMS, 1),
    "deepwalk": Case("DeepWalk on BlogCatalog", "walks", "Word2Vec", _SG | _WALKS, 1),
}


@contextlib.contextmanager
def contender(path: Path, documents: bool, checkout: Path | None = None) -> Iterator[Callable[..., float]]:
    """A function that times one run, in a process of its own. That imports the package from `checkout`."""
    with tempfile.TemporaryDirectory() as folder:
        places = os.pathsep.join(str(place.absolute()) for place in (checkout, Path(__file__).parents[1]) if place)
        Path(folder, "benchmarks").symlink_to(Path(__file__).parent)  # these, and not the other checkout's
        command = [sys.executable, "-m", "benchmarks.contender", json.dumps([str(path.absolute()), documents, folder])]
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=folder, env={**os.environ, "PYTHONPATH": places}, **pipes) as child:

            def run(**order: Any) -> float:
                print(json.dumps(order), file=child.stdin, flush=True)
                return float(json.loads(child.stdout.readline())["seconds"])

            yield run


def measure(case: Case, path: Path, runs: list[Callable[..., float]], arguments: Any) -> dict[str, Any]:
    epochs = arguments.epochs or case.epochs
    with tempfile.TemporaryDirectory() as folder:
        model = getattr(gensim_torchwild, case.kind)(workers=arguments.workers, **case.settings)
        model.build_vocab(corpus_file=path)
        model.save(f"{folder}/model")
        order = {"model": f"{folder}/model", "form": "list", "options": case.options, "epochs": epochs, "part": 1}
        theirs = order if arguments.baseline else order | {"options": None}
        if not arguments.baseline:
            theirs["form"] = min(("list", "file"), key=lambda form: runs[0](**theirs | _TRIAL | {"form": form}))
        found = alternate(arguments.rounds, theirs=partial(runs[0], **theirs), ours=partial(runs[1], **order))
    return found | {"epochs": epochs, "words": model.corpus_total_words * epochs}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    options.add_argument("--epochs", type=int, help="for every case, in place of its own")
    options.add_argument("--baseline", type=Path, help="a checkout of another commit, to time in the place of gensim")
    arguments = options.parse_args()
    print(cpu_name())
    row(
        "mode",
        "epochs",
        "the baseline" if arguments.baseline else "gensim",
        "torchwild",
        "M words/s",
        "ratio",
        head=True,
    )
    for corpus, cases in itertools.groupby(map(CASES.get, arguments.cases), lambda case: case.corpus):
        with contextlib.ExitStack() as stack:
            path = stack.enter_context(corpus_file(arguments.data, corpus, arguments.scale))
            runs = [stack.enter_context(contender(path, corpus == "imdb", at)) for at in (arguments.baseline, None)]
            for case in cases:
                theirs, ours, epochs, words = measure(case, path, runs, arguments).values()
                times = f"{theirs:.1f} s", f"{ours:.1f} s"
                row(case.title, epochs, *times, f"{words / ours / 1e6:.1f}", f"**{theirs / ours:.2f}x**")


if __name__ == "__main__":
    main()
