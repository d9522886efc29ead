"""The torch kernel against the usual PyTorch recipe, on PV-DBOW; and its accuracy against the compiled kernel."""

from __future__ import annotations

import copy
import itertools
import logging
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import logsigmoid

from gensim_torchwild import Torchwild

from .common import MAIN_MODES, accuracy, alternate, parser, plain_file, prepared, rate, read


def staffed(model: Any, workers: int, **options: Any) -> Any:
    twin = copy.deepcopy(model)
    twin.workers, twin.backend = workers, Torchwild(processes="always", **options)
    return twin


def scaling(model: Any, path: Path, workers: int, rounds: int, **options: Any) -> dict[str, float]:
    """Millions of words a second, together and apart."""
    together, apart = staffed(model, workers, **options), [staffed(model, 1, **options) for _ in range(workers)]

    def side_by_side() -> float:
        with ThreadPoolExecutor(workers) as threads:
            return sum(threads.map(partial(rate, path=path), apart))

    rate(together, path)  # starts the workers
    return alternate(rounds, together=partial(rate, together, path), apart=side_by_side)


def textbook(hidden: Any, positive: Any, negatives: Any) -> Any:
    return -logsigmoid((hidden * positive).sum(1)).sum() - logsigmoid(-(negatives * hidden[:, None]).sum(2)).sum()


def recipe_worker(tables: Any, examples: Any, batch: int, threads: int, start: Any, results: Any) -> None:
    """Autograd and SGD on shared embeddings. Its examples are made beforehand, and not counted."""
    torch.set_num_threads(threads)
    docs, outputs = tables
    optimiser = torch.optim.SGD(tables.parameters(), lr=0.025)

    def step(rows: Any) -> int:
        optimiser.zero_grad()
        found = outputs(rows[:, 1:])
        textbook(docs(rows[:, 0]), found[:, 0], found[:, 1:]).backward()
        optimiser.step()
        return len(rows)

    step(examples[:batch])
    start.wait()
    started, done = time.perf_counter(), 0
    for at in itertools.cycle(range(0, len(examples), batch)):
        done += step(examples[at : at + batch])
        if time.perf_counter() - started > 1:
            break
    results.put(done / (time.perf_counter() - started))


def recipe_rate(model: Any, examples: Any, batch: int, workers: int, threads: int = 1) -> float:
    """Millions of predictions a second. Forking is safe here only because this process runs no torch pool."""
    context = torch.multiprocessing.get_context("fork")
    tables = torch.nn.ModuleList(
        torch.nn.Embedding.from_pretrained(torch.tensor(table), freeze=False)
        for table in (model.dv.vectors, model.syn1neg)
    ).share_memory()
    start, results = context.Barrier(workers), context.Queue()
    crew = [
        context.Process(target=recipe_worker, args=(tables, part, batch, threads, start, results))
        for part in examples.chunk(workers)
    ]
    for process in crew:
        process.start()
    total = sum(results.get(timeout=300) for _ in crew)
    for process in crew:
        process.join()
    return total / 1e6


def engine_rate(model: Any, path: Path) -> float:
    speed = rate(model, path)
    return speed * model.history[-1]["effective_words"] / model.history[-1]["raw_words"]


def speeds(path: Path, workers: int, rounds: int, batches: list[int]) -> None:
    model, documents = prepared(path, True, dm=0), read(path, True)[:6000]
    index = model.wv.key_to_index
    pairs = np.array([(tags[0], index[word]) for words, tags in documents[:2000] for word in words if word in index])
    negatives = model.cum_table.searchsorted(
        np.random.default_rng(0).integers(model.cum_table[-1], size=(len(pairs), 5))
    )
    examples = torch.from_numpy(np.hstack([pairs, negatives]))
    with tempfile.TemporaryDirectory() as folder:
        for batch in batches:
            part = Path(folder, str(batch))
            part.write_text("".join(" ".join(words) + "\n" for words, _ in documents[: 600 if batch == 10 else None]))
            built_in, own = (
                staffed(model, workers, kernel="torch", batch_size=batch, objective=f) for f in (None, textbook)
            )
            rate(own, part)
            found = alternate(
                rounds,
                recipe=partial(recipe_rate, model, examples, batch, workers),
                built_in=partial(engine_rate, built_in, part),
                objective=partial(engine_rate, own, part),
            )
            print(
                f"batch {batch}:",
                *(f"{k} {v:.4f} M/s ({v / found['recipe']:.1f}x)" for k, v in found.items()),
                flush=True,
            )
        print(
            f"recipe at batch 100, {workers} threads each: "
            f"{recipe_rate(model, examples, 100, workers, workers):.4f} M/s"
        )
        found = scaling(model, part, workers, 2 * rounds - 1, kernel="torch", batch_size=100)
        print(f"together against apart, batch 100: {found['together'] / found['apart']:.0%}", flush=True)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--accuracy", nargs="*", choices=MAIN_MODES, default=list(MAIN_MODES))
    options.add_argument("--batches", nargs="+", type=int, default=[10, 100, 256, 1000, 10_000])
    arguments = options.parse_args()
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    if arguments.rounds:
        with plain_file(arguments.data, "imdb") as path:
            speeds(path, arguments.workers, arguments.rounds, arguments.batches)
    for name in arguments.accuracy:
        documents, settings = MAIN_MODES[name]
        with plain_file(arguments.data, "imdb" if documents else "mix") as path:
            model = staffed(prepared(path, documents, **settings), arguments.workers, kernel="torch")
            speed = rate(model, path, epochs=5)
        scores = accuracy(model, arguments.data / "imdb.labels")
        print(f"{name}: {speed:.2f} M words/s,", *(f"{k} {v:.1f}" for k, v in scores.items()), flush=True)


if __name__ == "__main__":
    main()
