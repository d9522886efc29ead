"""Judging the engine beside gensim: runs in pairs of one seed, until the confidence bounds of their difference decide.

The rule is fixed, and has one baseline: gensim with as many workers. A row passes when the lower bound of its score is
within a point of gensim's, and both bounds of each table's mean row length are within `LENGTH_MARGIN`. It fails when a
bound shows the opposite. A row is looked at up to five times, so each look gets a fifth of the risk of 5%.

gensim's own races can move its result. So a row that does not pass is shown beside gensim with one worker too, which
changes no verdict.
"""

from __future__ import annotations

import contextlib
import json
import logging
import multiprocessing
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any, NamedTuple

import gensim
import numpy as np
from scipy import stats

import gensim_torchwild

MARGIN, LENGTH_MARGIN = 1.0, 0.10
#: The numbers of seeds after which a row is looked at, and the confidence of each bound at each look.
LOOKS, CONFIDENCE = (3, 5, 8, 16, 32), 0.99
#: No model that has learnt something has input rows this long on average.
_DIVERGED_LENGTH = 100
#: Nor does it score this little.
_LEAST_SCORE = 5


class Row(NamedTuple):
    title: str
    task: Callable[..., float]
    settings: dict[str, Any]
    epochs: int
    workers: int
    busy: bool = False  # other programs compete for every core

    @property
    def path(self) -> str:
        """What a large job with these settings trains on."""
        given = self.settings.get
        mode = given("dm_concat") or given("hs") or given("kind") == "FastText"
        odd = not 5 <= given("negative", 5) <= 32 or given("ns_exponent", 0.75) < 0.5
        steep = given("dm") == 0 and not given("dbow_words") and given("alpha", 0.025) > 0.025
        sampling = "fresh" if mode or odd or steep or self.task.__name__ == "further_training" else "reused"
        return "+".join(["tree"] * self.settings.get("hs", 0) + [sampling] * bool(self.settings.get("negative", 5)))


class Run(NamedTuple):
    score: float
    inputs: float  # the mean length of a row
    outputs: float
    path: str = ""
    warned: bool = False  # that the weights blew up
    reused: int = 0  # the percentage of predictions
    split: bool = False  # among ranks


class Verdict(NamedTuple):
    outcome: str  # "passes", "FAILS ...", "UNDECIDED ..." or "skipped ..."
    ours: list[Run]
    theirs: list[Run]

    @property
    def failed(self) -> bool:
        return self.outcome.startswith(("FAILS", "UNDECIDED"))

    def cells(self) -> list[Any]:
        theirs = np.mean([run[:3] for run in self.theirs], axis=0)
        if self.outcome.startswith("skipped"):
            return ["", 1, "", "", "", f"{self.outcome}; we {'warn' if self.ours[0].warned else 'do not warn'}"]
        difference, reach = _differences(self.ours, self.theirs)
        warned = "; we warn of a blow-up" * any(run.warned for run in self.ours)
        lengths = ", ".join(f"{ratio:.2f}" for ratio in np.exp(difference[1:]))
        score = f"{difference[0]:+.1f} ± {reach[0]:.1f}"
        path = self.ours[0].path.replace("reused", f"{self.ours[0].reused}% reused")
        return [path, len(self.ours), f"{theirs[0]:.1f}", score, lengths, self.outcome + warned]


HEAD = "path", "seeds", "gensim", "difference", "lengths in, out", "verdict"


@contextlib.contextmanager
def busy_cores(wanted: bool) -> Iterator[None]:
    """Keep one more program running for each core. They end with this one, however it ends."""
    spin = [sys.executable, "-c", f"import os\nwhile os.getppid() == {os.getpid()}: pass"]
    rivals = [subprocess.Popen(spin) for _ in range(wanted * (os.cpu_count() or 1))]
    try:
        yield
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()


@contextlib.contextmanager
def _listening() -> Iterator[list[str]]:
    logger, handler, lines = logging.getLogger("gensim_torchwild"), logging.Handler(), []
    handler.emit, level = lambda record: lines.append(record.getMessage()), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield lines
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def _length(*tables: Any) -> float:
    with np.errstate(all="ignore"):
        return float(np.linalg.norm(np.vstack([table for table in tables if table is not None]), axis=1).mean())


def run(row: Row, data: Path | None, seed: int, options: dict[str, Any] | None) -> Run:
    """`options` are those of `Torchwild`; None means gensim."""
    models = []

    def make(kind: str, corpus: Any, **settings: Any) -> Any:
        if options is not None:
            settings["backend"] = gensim_torchwild.Torchwild(**{"processes": "always", **options})
        library = gensim.models if options is None else gensim_torchwild
        models.append(getattr(library, kind)(corpus, seed=seed, **settings))
        return models[-1]

    with _listening() as lines:
        try:
            score = float(row.task(make, data, epochs=row.epochs, workers=row.workers, **row.settings))
        except FloatingPointError:
            return Run(np.nan, np.inf, np.inf, warned=True)
    model, said = models[-1], "\n".join(lines)
    reused = re.search(r"(\d+)% of them on reused negatives", said)
    share = int(reused[1]) if reused else 0  # it falls where hidden vectors overlap
    path = ["tree"] * model.hs + ["reused" if share else "fresh"] * bool(model.negative)
    inputs = _length(getattr(model, "dv", model.wv).vectors)
    outputs = _length(*map(vars(model).get, ("syn1", "syn1neg")))
    return Run(score, inputs, outputs, "+".join(path), "blown up" in said, share, "ranks split" in said)


class Gensim:
    """gensim's runs, in a process of their own, since it can crash where it diverges. A JSON `file` keeps them."""

    def __init__(self, file: Path | None = None) -> None:
        self._file, self._known = file, json.loads(file.read_text()) if file and file.exists() else {}
        self._pool: ProcessPoolExecutor | None = None

    def run(self, row: Row, data: Path | None, seed: int) -> Run:
        key = f"{row.task.__name__} {row.settings} {row.epochs} {row.workers} {seed}"
        if key not in self._known:
            self._pool = self._pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            try:
                self._known[key] = self._pool.submit(run, row, data, seed, None).result()
            except BrokenProcessPool:
                self._pool, self._known[key] = None, Run(np.nan, np.inf, np.inf)
            if self._file:
                self._file.write_text(json.dumps(self._known))
        return Run(*self._known[key])

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()


def _differences(ours: list[Run], theirs: list[Run]) -> tuple[Any, Any]:
    """Of the score and of the logarithms of the lengths: their means, and how far the bounds are from those."""
    first, second = (np.array([[run.score, *np.log(run[1:3])] for run in side]) for side in (ours, theirs))
    with np.errstate(invalid="ignore"):
        return (first - second).mean(axis=0), stats.t.ppf(CONFIDENCE, len(ours) - 1) * stats.sem(first - second)


def decide(ours: list[Run], theirs: list[Run], path: str | None) -> str | None:
    """None while more seeds are needed."""
    difference, reach = _differences(ours, theirs)
    excess = np.r_[-difference[0] - MARGIN, abs(difference[1:]) - np.log1p(LENGTH_MARGIN)]
    if not np.isfinite(excess).all():
        return "FAILS: blows up"
    if path and any(run.path != path for run in ours):
        return f"FAILS: did not run on the {path} path"
    for name, least in zip(("score", "input rows", "output rows"), excess - reach, strict=True):
        if least > 0:
            return f"FAILS: {name}"
    return "passes" if (excess + reach <= 0).all() else None


def judge(
    row: Row, data: Path | None, gensims: Gensim, engine: Callable[[int], Any], seeds: range, path: str | None = None
) -> Verdict:
    """`engine(seed)` gives a `Run`, which must have taken the `path` if one is given."""
    ours, theirs, outcome = [], [], None
    for count, seed in enumerate(seeds, 1):
        theirs.append(gensims.run(row, data, seed))
        # gensim's threads take turns at one lock whether or not the cores are busy, so only the engine gets rivals.
        with busy_cores(row.busy):
            ours.append(engine(seed))
        if not theirs[-1].inputs < _DIVERGED_LENGTH:
            return Verdict("skipped: gensim diverges", ours[-1:], theirs)
        if count == LOOKS[0] and not max(run.score for run in theirs) > _LEAST_SCORE:
            return Verdict("skipped: gensim learns nothing", ours[-1:], theirs)
        if count in LOOKS and (outcome := decide(ours, theirs, path)):
            break
    outcome = outcome or "UNDECIDED"
    if outcome != "passes" and row.workers > 1:
        alone = np.mean([gensims.run(row._replace(workers=1), data, seed).score for seed in seeds[: LOOKS[0]]])
        outcome += f"; gensim with one worker scores {alone:.1f}"
    return Verdict(outcome, ours, theirs)


def add_options(parser: Any) -> None:
    parser.add_argument("--options", type=json.loads, default={}, help="for Torchwild, as JSON")
    parser.add_argument("--gensim", type=Path, help="keep gensim's runs in this JSON file, and use those it holds")
    parser.add_argument("--draw", type=int, default=0, help="chooses the seeds, and the sweep's settings")
    parser.add_argument("--seeds", type=int, default=LOOKS[-1], help="the most for one row")
    parser.add_argument("--team", type=int, help="the workers of both sides in every row, in place of the row's own")
