"""Contention, counted, and the speed on many cores that it projects. It needs two cores, and no data.

Any number of workers take turns on one thread, a stretch each, and their writes to rows that others write are counted.
An epoch then takes as long as the slowest of:

- the workers' own time, plus the cost of a move for each write to a row that one core would have kept in its cache;
- the busiest line, which goes to one core at a time: a row, a line of the ledger, or the counter of jobs or draws;
- the caller, which reads the corpus and hands out jobs.

It assumes that a move costs what it does between two cores of this machine, that memory keeps up with all cores, and
that each row has the age that it has after `_MATURE_WORDS`. Every figure from it is a projection.
"""

from __future__ import annotations

import collections
import contextlib
import copy
import logging
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import gensim_torchwild
from gensim_torchwild import Corpus, Torchwild
from gensim_torchwild.corpus.sources import ReadOptions
from gensim_torchwild.kernels.compiled import hot_rows
from gensim_torchwild.kernels.compiled.kernel import CompiledKernel
from gensim_torchwild.kernels.compiled.strands import most_strands
from gensim_torchwild.kernels.interface import Job, Peers
from gensim_torchwild.kernels.negatives import DECK
from gensim_torchwild.kernels.tables import Weights
from gensim_torchwild.models.reading.inputs import Input
from gensim_torchwild.models.training.planning import source_for
from gensim_torchwild.models.training.spec import describe

from . import arithmetic, transfers
from .common import cpu_name, parser, plain_file, read, row, timed
from .corpora import made_up_text
from .supply import drain

_TREE, _MATURE_WORDS = {"hs": 1, "negative": 0}, 100e6
#: A guess at the costs between the chiplets of a large CPU.
_DISTANT = transfers.Costs(line=100e-9, row=40e-9)
MODES: dict[str, tuple[str, dict[str, Any]]] = {
    "PV-DBOW": ("Doc2Vec", {"dm": 0}),
    "PV-DM": ("Doc2Vec", {}),
    "CBOW": ("Word2Vec", {}),
    "skip-gram": ("Word2Vec", {"sg": 1}),
    "PV-DBOW, tree": ("Doc2Vec", {"dm": 0, **_TREE}),
    "CBOW, tree": ("Word2Vec", _TREE),
    "skip-gram, tree": ("Word2Vec", {"sg": 1, **_TREE}),
    "FastText CBOW": ("FastText", {"bucket": 500_000}),
    "FastText skip-gram": ("FastText", {"sg": 1, "bucket": 500_000}),
}


class Counts(NamedTuple):
    """For each word of the corpus."""

    predictions: float
    busiest: float  # writes to one line
    where: str
    moved: float  # rows


def _jobs(model: Any, corpus: Corpus) -> list[Job]:
    spec = describe(model, Torchwild(), job_words=1e9)
    source = source_for(model, Torchwild(), Input(model, corpus), 1e9, 1, False)
    lookups, parcels = source.epoch(ReadOptions(spec.vocabulary, spec.limits))
    alpha = model.alpha / 2
    return [
        Job(
            lookups.ids(p.kind, p.data),
            p.word_ends,
            p.tags.copy(),
            p.tag_ends,
            p.lead,
            p.trail,
            np.full(len(p.word_ends), alpha),
            p.number,
        )
        for p in filter(None, parcels)
    ]


def _in_turns(kernels: list[CompiledKernel], jobs: list[Job]) -> int:
    """Gives the number of predictions."""
    waiting, busy, predictions = iter(jobs), collections.deque((kernel, False) for kernel in kernels), 0
    while busy:
        kernel, begun = busy.popleft()
        if not begun:
            if (job := next(waiting, None)) is None:
                continue
            kernel.begin(job)
        done = kernel.advance(1)
        predictions += done and int(kernel.tally().predictions)
        busy.append((kernel, not done))
    return predictions


def count(model: Any, corpus: Corpus, workers: int, **options: Any) -> Counts:
    spec, jobs, words = describe(model, Torchwild(**options)), _jobs(model, corpus), model.corpus_total_words
    settings, weights = spec.settings, Weights(**{name: getattr(*place).copy() for name, place in spec.places.items()})
    tables, ledger = (
        spec.tables(None)._replace(weights=weights),
        np.zeros(CompiledKernel.ledger_size(settings), np.int64),
    )
    kernels = [CompiledKernel(settings, tables, Peers(member=k, size=workers, ledger=ledger)) for k in range(workers)]

    def noted(field: str) -> dict[str, Any]:
        return {name: sum(kernel.hot[name].table.notes[field] for kernel in kernels) for name in kernels[0].hot}

    _in_turns(kernels, jobs)
    ledger *= max(int(_MATURE_WORDS / words), 1)
    before, taken = (noted("common_updates"), noted("merges")), kernels[0]._scratch.taken
    drawn_before, predictions = int(taken[0]), _in_turns(kernels, jobs)
    counters = {"the queue": [len(jobs)], "the draws": [(int(taken[0]) - drawn_before) / DECK]}
    updates, merges = (
        {name: now[name] - then[name] for name in now}
        for now, then in zip((noted("common_updates"), noted("merges")), before, strict=True)
    )
    uses = spec.counts * (tables.keep / 2**32)
    if settings.negative:  # a worker writes a negative for all its strands at once
        slots, drawn = (
            len(updates["outputs"]),
            settings.negative * np.diff(tables.cumulative, prepend=0) / tables.cumulative[-1],
        )
        own = uses / uses.sum()
        updates["outputs"] = updates["outputs"] * ((own + drawn / most_strands(settings)) / (own + drawn))[:slots]
    if settings.traits.pairs and not settings.traits.subwords:  # and a path for all its steps
        updates["nodes"] = updates["nodes"] / settings.predictions_per_word
    if settings.traits.subwords:  # a word's n-grams are never private, and are written once for each use
        updates["words"] = updates["words"] / settings.context
        each = np.bincount(tables.subwords.values, uses.repeat(np.diff(tables.subwords.ends)))
        updates["ngrams"], merges["ngrams"] = np.sort(each)[-hot_rows.most_slots(settings.size) :], 0
    writes = {name: updates[name] + merges[name] for name in updates}
    reviews = np.concatenate([np.ravel(each) for each in merges.values()])
    lines = {**writes, "the ledger": np.add.reduceat(reviews, range(0, len(reviews), 8)), **counters}
    where = max(lines, key=lambda name: np.max(lines[name], initial=0))
    moved = sum(each.sum() for each in writes.values()) * (workers - 1) / workers
    return Counts(predictions / words, np.max(lines[where]) / words, where, moved / words)


def projected(counts: Counts, costs: transfers.Costs, workers: int, alone: float, supply: float = 0) -> float:
    """The speed against one worker's. `alone` is its seconds for a word, and `supply` the caller's."""
    return alone / max((alone + counts.moved * costs.row) / workers, counts.busiest * costs.line, supply)


def seconds_a_word(model: Any, corpus: Corpus, workers: int) -> float:
    model.workers, model.backend = workers, Torchwild(processes="always", progress=False)
    model.train(corpus, total_examples=len(corpus), epochs=3)
    return float(np.median([epoch["seconds"] for epoch in model.history[-3:]])) / model.corpus_total_words


def beside_another(model: Any, corpus: Corpus) -> float:
    """One worker's seconds for a word while an unrelated one runs: what two cores lose whatever they train."""
    with ThreadPoolExecutor(2) as threads:
        return float(np.mean(list(threads.map(seconds_a_word, (model, copy.deepcopy(model)), [corpus] * 2, [1] * 2))))


def supplies(model: Any, inputs: dict[str, dict[str, Any]]) -> dict[str, float]:
    """The caller's seconds for a word in a later epoch, for each input."""
    spec, found = describe(model, Torchwild(), job_words=1e9), {}
    for name, given in inputs.items():
        source = source_for(model, Torchwild(), Input(model, **given), 1e9, 1, False)
        seconds = [timed(drain, source, ReadOptions(spec.vocabulary, spec.limits)) for _ in range(3)]
        found[name] = min(seconds[1:]) / model.corpus_total_words
    return found


@contextlib.contextmanager
def text_file(data: Path | None, words: float) -> Iterator[Path]:
    """About that many words: of `imdb` if there is data, and made up otherwise."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "texts")
        if data:
            with plain_file(data, "imdb") as whole, open(whole, "rb") as lines:
                path.write_bytes(b"".join(lines.readlines(int(5.5 * words))))
        else:
            path.write_text(made_up_text(int(words)))
        yield path


def built(mode: str, path: Path) -> tuple[Any, Corpus]:
    kind, settings = MODES[mode]
    model, corpus = getattr(gensim_torchwild, kind)(**settings), Corpus(read(path, kind == "Doc2Vec"))
    model.build_vocab(corpus)
    return model, corpus


def main() -> None:
    options = parser(__doc__, needs_data=False)
    options.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    options.add_argument("--teams", nargs="+", type=int, default=[2, 8, 32, 64])
    arguments = options.parse_args()
    logging.disable(logging.WARNING)
    costs, teams = transfers.measure(arguments.scale), arguments.teams
    print(f"{cpu_name()}; a line moves in {costs.line * 1e9:.0f} ns, and a moved row costs {costs.row * 1e9:.0f} ns")
    heads = (
        "ns a prediction, and the arithmetic's limit",
        "busiest line, of 1,000",
        "rows moved a prediction",
        "2 measured, and against one of two unrelated runs",
    )
    row(
        "mode",
        *heads,
        *(f"{n} projected" for n in teams),
        "32 from a file, a list",
        "with the scan",
        "32 distant cores",
        head=True,
    )
    with text_file(arguments.data, max(1.5e6 * arguments.scale, 20_000)) as path:
        for mode in arguments.modes:
            model, corpus = built(mode, path)
            alone, two = (seconds_a_word(model, corpus, workers) for workers in (1, 2))
            inputs = {"Corpus": {"corpus_iterable": corpus}, "file": {"corpus_iterable": None, "corpus_file": path}}
            supply = supplies(model, inputs | {"list": {"corpus_iterable": list(corpus)}})
            counts = {workers: count(model, corpus, workers) for workers in {*teams, 32}}
            speeds = [projected(counts[n], costs, n, alone, supply["Corpus"]) for n in teams]
            many, others = (
                counts[32],
                [projected(counts[32], costs, 32, alone, supply[name]) for name in ("file", "list")],
            )
            scan = timed(type(model)(workers=1).scan_vocab, corpus_file=path) / model.corpus_total_words
            whole = (scan + 5 * alone) / (scan + 5 * alone / others[0])
            row(
                mode,
                f"{1e9 * alone / many.predictions:.0f}, {1e9 * arithmetic.limit(model):.0f}",
                f"{1000 * many.busiest / many.predictions:.0f} ({many.where})",
                f"{many.moved / many.predictions:.2f}",
                f"{alone / two:.2f}, {beside_another(model, corpus) / two:.2f}",
                *(f"{speed:.1f}" for speed in speeds),
                ", ".join(f"{speed:.0f}" for speed in others),
                f"{whole:.0f}",
                f"{projected(many, _DISTANT, 32, alone, supply['Corpus']):.1f}",
            )


if __name__ == "__main__":
    main()
