"""When a row is merged: by the uses that this rank's workers have really made of it, never by the vocabulary's counts.

A *use* is one occurrence of a word that survives subsampling, or one draw of it as a negative. A row's *age* is its
uses before its last merge. A row is due once it has waited for a multiple of the square root of its age, so a young
row, which moves fast, is merged often, and an old one seldom.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...kernels.interface import Settings
from ...kernels.tables import Tables
from ...native.jit import Entry
from ...system.arrays import Array

_U = np.uint64

#: The fewest uses that a row waits for, and the multiple, for all ranks together. An output row starts at zero, and
#: until it has heard of all its first uses it pushes every input the same way, which costs similarities most.
_INPUTS_WAIT, _OUTPUTS_WAIT = (96, 4.0), (12, 4.0)
#: Those are for a corpus of this many words. In a smaller one, where traffic matters less, waits shrink to this part.
LARGE_CORPUS, _LEAST_PART = 90e6, 0.55
#: An output row of this age counts half its updates for damping. A younger one is behind where one machine would have
#: it, having waited, and a plainer sum lets it catch up.
_YOUTH = 130
#: A row is late if it has waited for this share of its age, and for twice the fewest uses.
_LATE = 0.1
#: Rows that are drawn to tell the curvature.
_SAMPLE = 1500


@Entry
def _find_due(waiting: Array, ages: Array, fewest: float, squared: float, due: Array) -> tuple[int, float]:
    """Gives the number of rows, and the uses of those that are late."""
    count, overdue = 0, 0.0
    for row in range(len(waiting)):
        uses, age = waiting[_U(row)], ages[_U(row)]
        if (uses >= fewest) & (uses * uses >= squared * age):
            due[count] = row
            count += 1
            overdue += uses * (uses >= max(_LATE * age, 2 * fewest))
    return count, overdue


class Due(NamedTuple):
    rows: dict[str, Array]
    late: float  # the share of the latest uses that were of late rows


class Waiting:
    """One rank's uses of the rows of every table but the documents'."""

    def __init__(self, ranks: int, corpus_words: float) -> None:
        self._ranks, self._part = ranks, min(max(corpus_words / LARGE_CORPUS, _LEAST_PART), 1.0)
        self._ages: dict[str, Array] = {}

    def begin_epoch(self, settings: Settings, tables: Tables, seen: Array) -> None:
        """`seen` counts the words that this rank's workers have trained, from zero."""
        self._settings, self._seen, self._before = settings, seen, np.zeros_like(seen)
        self._kept = (tables.keep / 2**32).astype(np.float32)
        weights = np.diff(tables.cumulative, prepend=0) / tables.cumulative[-1]
        self._drawn = (settings.negative * weights).astype(np.float32)
        rows = {name: len(table) for name, table in tables.weights.in_use().items() if name != "docs"}
        self._waiting = {name: np.zeros(count, np.float32) for name, count in rows.items()}
        self._ages = {
            name: np.resize(self._ages.get(name, 0), count).astype(np.float32) for name, count in rows.items()
        }
        self._latest = np.zeros(1, np.int64), np.ones(1, np.float32)

    def _take_counts(self) -> tuple[Array, Array]:
        words = np.flatnonzero(self._seen != self._before)
        now = self._seen[words]
        uses = ((now - self._before[words]) * self._kept[words]).astype(np.float32)
        self._before[words] = now
        return words, uses

    def due(self) -> Due:
        """Take in what the workers have done since the last call."""
        words, uses = self._take_counts()
        total, found, late = float(uses.sum()), {}, 0.0
        if total:
            self._latest = words, uses
        for name, waiting in self._waiting.items():
            waiting[words] += uses
            if name == "outputs":
                waiting[: len(self._drawn)] += np.float32(total) * self._drawn
            due = np.empty(len(waiting), np.int32)
            waits = _OUTPUTS_WAIT if name == "outputs" else _INPUTS_WAIT
            fewest, multiple = (self._part * each for each in waits)
            count, overdue = _find_due(waiting, self._ages[name], fewest / self._ranks, multiple**2 / self._ranks, due)
            found[name], late = due[:count], max(late, overdue / max(float(waiting[due[:count]].sum()), total, 1))
        return Due(found, late)

    def hand_over(self, name: str, rows: Array) -> Array:
        """These rows are being merged. Gives the updates that each has had since the last time."""
        uses, ages, settings = self._waiting[name][rows], self._ages[name][rows], self._settings
        self._waiting[name][rows], self._ages[name][rows] = 0, ages + uses
        if name == "outputs":
            ages += uses / 2
            uses *= ages / (ages + np.float32(_YOUTH / self._ranks))
        # A word is in the window of each of its neighbours, and in skip-gram is predicted from each.
        return uses * (settings.context if name == "words" else settings.predictions_per_word)

    def samples(self, random: np.random.Generator) -> dict[str, Array]:
        """Rows of the tables, drawn in proportion to their latest use."""
        latest, uses = self._latest
        words = latest[uses.cumsum().searchsorted(random.random(_SAMPLE) * uses.sum()).clip(max=len(latest) - 1)]
        negatives = self._drawn.cumsum().searchsorted(random.random(_SAMPLE) * self._settings.negative)
        drawn = random.random(_SAMPLE) * (1 + self._settings.negative) > 1
        found = {"words": words, "outputs": np.where(drawn, negatives.clip(max=len(self._drawn) - 1), words)}
        return {name: rows for name, rows in found.items() if name in self._waiting}
