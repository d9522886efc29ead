"""Alternate gensim and the engine, and print time, words/s, ratio, peak memory and accuracy."""

from __future__ import annotations

import json
import statistics
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import gensim

from .common import in_process, parser, plain_file
from .one_run import corpus_arguments


class Contender(NamedTuple):
    input: str
    options: dict[str, Any] | None  # None is gensim
    scored: bool = True


class Case(NamedTuple):
    title: str
    documents: bool
    settings: dict[str, Any]
    extra: dict[str, Contender] = {}
    input: str = "list"


_HS = {"hs": 1, "negative": 0}
_STREAMS = {"TaggedLineDocument": Contender("lines", {}, False), "own class": Contender("class", {}, False)}
CASES = {
    "dbow": Case("PV-DBOW", True, {"dm": 0}, _STREAMS),
    "dm": Case("PV-DM", True, {}),
    "cbow": Case("CBOW", False, {}),
    "skipgram": Case("skip-gram", False, {"sg": 1}, {"share_negatives": Contender("list", {"share_negatives": True})}),
    "dbow_words": Case("PV-DBOW, dbow_words", True, {"dm": 0, "dbow_words": 1}),
    "cbow_hs": Case("CBOW, hierarchical softmax", False, _HS),
    "dbow_hs": Case("PV-DBOW, hierarchical softmax", True, {"dm": 0, **_HS}),
    "concat": Case("PV-DM, dm_concat", True, {"dm_concat": 1}),
    "dbow_300": Case("PV-DBOW, 300 dimensions", True, {"dm": 0, "vector_size": 300}),
    "short": Case("PV-DM, 15 words, string tags", True, {}, input="short"),
}


def contenders(case: Case) -> dict[str, Contender]:
    plain = case.input == "list"  # a corpus_file has no string tags, and short texts have no labels
    found = {"gensim, list": Contender(case.input, None, plain), "torchwild": Contender(case.input, {}, plain)}
    return found | ({"gensim, file": Contender("file", None, False)} if plain else {}) | case.extra


def measure(case: Case, path: Path, labels: Path, arguments: Any) -> dict[str, list[dict[str, Any]]]:
    runs: dict[str, list[dict[str, Any]]] = {name: [] for name in contenders(case)}
    with tempfile.TemporaryDirectory() as folder:
        kind = gensim.models.Doc2Vec if case.documents else gensim.models.Word2Vec
        model = kind(workers=arguments.workers, **case.settings)
        model.build_vocab(**corpus_arguments("file" if case.input == "list" else case.input, str(path), case.documents))
        model.save(f"{folder}/model")
        del model
        for seed in range(1, arguments.rounds + 1):
            for name, contender in contenders(case).items():
                if name == "gensim, file" and seed > arguments.file_rounds:
                    continue
                epochs = (name == "gensim, file" and arguments.file_epochs) or arguments.epochs
                spec = {"model": f"{folder}/model", "path": str(path), "seed": seed, "epochs": epochs}
                spec |= {"input": contender.input, "options": contender.options}
                run = in_process("benchmarks.one_run", {**spec, "labels": contender.scored and str(labels)})
                runs[name].append(run | {key: run[key] * arguments.epochs / epochs for key in ("seconds", "words")})
    return {name: found for name, found in runs.items() if found}


def median(runs: list[dict[str, Any]], key: str = "seconds") -> float:
    return statistics.median(run[key] for run in runs)


def gensim_seconds(runs: dict[str, list[dict[str, Any]]]) -> float:
    """The median of gensim's faster input mode, however few rounds that mode ran."""
    return min(median(found) for name, found in runs.items() if name.startswith("gensim"))


def show(title: str, runs: dict[str, list[dict[str, Any]]]) -> None:
    print(title)
    for name, found in runs.items():
        seconds, scores = median(found), ""
        for task in found[0]["accuracy"]:
            values = [run["accuracy"][task] for run in found]
            scores += f"  {task} {statistics.mean(values):.1f} (spread {max(values) - min(values):.1f})"
        print(
            f"  {name:20}{seconds:7.1f} s {found[0]['words'] / seconds / 1e6:6.2f} M words/s "
            f"{gensim_seconds(runs) / seconds:5.1f}x {median(found, 'megabytes'):6.0f} MB{scores}",
            flush=True,
        )


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    options.add_argument("--corpus", help="use NAME.txt (and NAME.labels, if there) for every case")
    options.add_argument("--epochs", type=int, default=5)
    options.add_argument(
        "--file-rounds", type=int, default=99, help="run gensim's corpus_file mode in only this many rounds"
    )
    options.add_argument("--file-epochs", type=int, help="and for only this many epochs, scaling its time up")
    options.add_argument("--save", type=Path, help="add the runs to this JSON file, for benchmarks.chart")
    arguments = options.parse_args()
    for name in arguments.cases:
        case = CASES[name]
        corpus = arguments.corpus or ("imdb" if case.documents else "mix")
        with plain_file(arguments.data, corpus) as path:
            runs = measure(case, path, arguments.data / f"{corpus}.labels", arguments)
        show(f"{case.title} on {corpus}", runs)
        if arguments.save:
            saved = json.loads(arguments.save.read_text()) if arguments.save.exists() else {}
            arguments.save.write_text(json.dumps({**saved, name: runs}))


if __name__ == "__main__":
    main()
