"""Corpora, accuracy, and running a measurement in a process of its own."""

from __future__ import annotations

import argparse
import contextlib
import json
import lzma
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil


def parser(description: str | None, needs_data: bool = True) -> argparse.ArgumentParser:
    found = argparse.ArgumentParser(description=description)
    found.add_argument(
        "data",
        type=Path,
        nargs=None if needs_data else "?",
        help="a folder with the corpora that docs/performance.md lists",
    )
    found.add_argument("--rounds", type=int, default=3)
    found.add_argument("--workers", type=int, default=2)
    found.add_argument("--scale", type=float, default=1.0, help="shrink the made-up corpora and models, for a trial")
    return found


def cpu_name() -> str:
    from llvmlite.binding import get_host_cpu_name

    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{named[1] if named else platform.processor()} ({get_host_cpu_name()}), {os.cpu_count()} CPUs"


def row(*cells: object, head: bool = False) -> None:
    """Print a row of a Markdown table."""
    print(
        "\n" * head + "| " + " | ".join(map(str, cells)) + " |" + ("\n" + "| --- " * len(cells) + "|") * head,
        flush=True,
    )


@contextlib.contextmanager
def plain_file(data: Path, name: str) -> Iterator[Path]:
    """`name` in the data folder, unpacked for the duration if need be."""
    if (data / f"{name}.txt").exists():
        yield data / f"{name}.txt"
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{name}.txt")
        with lzma.open(data / f"{name}.txt.xz") as packed, open(path, "wb") as plain:
            shutil.copyfileobj(packed, plain)
        yield path


def read(path: Path | str, documents: bool) -> list[Any]:
    from gensim.models.doc2vec import TaggedLineDocument
    from gensim.models.word2vec import LineSentence

    return list((TaggedLineDocument if documents else LineSentence)(str(path)))


def accuracy(model: Any, labels: Path | str) -> dict[str, float]:
    """In points. Documents: logistic regression, trained on the first 60% and scored on the rest."""
    from gensim.test.utils import datapath

    if hasattr(model, "dv"):
        return {"sentiment": sentiment(model.dv.vectors, labels)} if Path(labels).exists() else {}
    return {
        "analogies": 100 * model.wv.evaluate_word_analogies(datapath("questions-words.txt"), restrict_vocab=15000)[0],
        "WordSim-353": 100 * float(model.wv.evaluate_word_pairs(datapath("wordsim353.tsv"))[1][0]),
        "SimLex-999": 100 * float(model.wv.evaluate_word_pairs(datapath("simlex999.txt"))[1][0]),
    }


def sentiment(vectors: Any, labels: Path | str) -> float:
    from sklearn.linear_model import LogisticRegression

    truth = np.loadtxt(labels)[: len(vectors)]
    cut = len(truth) * 6 // 10
    return 100 * LogisticRegression(max_iter=1000).fit(vectors[:cut], truth[:cut]).score(vectors[cut:], truth[cut:])


def tree_megabytes(process: psutil.Process) -> float:
    """The proportional set size of a process and its descendants, so that shared pages count once."""
    total = 0
    with contextlib.suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            memory = member.memory_full_info()
            total += getattr(memory, "pss", memory.uss)
    return total / 1e6


def in_process(module: str, spec: dict[str, Any], every: float = 1.0, python: str = sys.executable) -> dict[str, Any]:
    """Run `python -m module SPEC`. Gives the JSON that it prints last, with the peak memory of its tree
    up to the moment that it prints anything."""
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        child = subprocess.Popen([python, "-m", module, json.dumps(spec)], stdout=output)
        watched, peak = psutil.Process(child.pid), 0.0
        while child.poll() is None:
            sample = tree_megabytes(watched)
            if not output.seek(0, 2):
                peak = max(peak, sample)
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(every)
        if child.returncode:
            raise SystemExit(f"{module} failed on {spec}")
        output.seek(0)
        return {**json.loads(output.readlines()[-1]), "megabytes": peak, "wall": time.perf_counter() - started}


def alternate(rounds: int, **measures: Callable[[], Any]) -> dict[str, Any]:
    """The median of each measure, taken in turn so that a noisy machine treats them alike."""
    values = [{name: measure() for name, measure in measures.items()} for _ in range(rounds)]
    return {name: np.median([each[name] for each in values], axis=0) for name in measures}


def timed(action: Callable[..., object], *args: Any, **kwargs: Any) -> float:
    started = time.perf_counter()
    action(*args, **kwargs)
    return time.perf_counter() - started


def clocks() -> Any:
    """Seconds of the clock, of this thread's CPU time, and of all threads' and child processes'."""
    children = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())
    return np.array([time.perf_counter(), time.thread_time(), time.process_time() + children])


def clocked(action: Callable[..., object], *args: Any, **kwargs: Any) -> Any:
    started = clocks()
    action(*args, **kwargs)
    return clocks() - started


def prepared(path: Path, documents: bool, workers: int = 2, **settings: Any) -> Any:
    """An untrained model with its vocabulary."""
    import gensim_torchwild as ours

    model = (ours.Doc2Vec if documents else ours.Word2Vec)(workers=workers, **settings)
    model.build_vocab(corpus_file=path)
    return model


def rate(model: Any, path: Path, epochs: int = 1, **more: Any) -> float:
    """Train on a file, and give millions of words a second."""
    seconds = timed(model.train, corpus_file=path, total_examples=model.corpus_count, epochs=epochs, **more)
    return sum(epoch["raw_words"] for epoch in model.history[-epochs:]) / seconds / 1e6


#: name -> (is it Doc2Vec, settings)
MAIN_MODES: dict[str, tuple[bool, dict[str, Any]]] = {
    "PV-DBOW": (True, {"dm": 0}),
    "PV-DM": (True, {}),
    "CBOW": (False, {}),
    "skip-gram": (False, {"sg": 1}),
}
