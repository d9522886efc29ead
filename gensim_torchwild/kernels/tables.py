"""The arrays of a model, by name. The defaults stand for parts that a mode does not use."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..system.arrays import Array

_NO_ROWS = np.zeros((0, 0), np.float32)
_UNLOCKED = np.ones(1, np.float32)


def require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"refusing to run a kernel: {what}")


def within(values: Array, low: int, limit: int) -> bool:
    return len(values) == 0 or bool(values.min() >= low and values.max() < limit)


class Weights(NamedTuple):
    """The tables that training changes, all float32. Input rows are `size` wide, and output rows `hidden`."""

    words: Array = _NO_ROWS  # inputs
    docs: Array = _NO_ROWS  # inputs
    nodes: Array = _NO_ROWS  # outputs, for hierarchical softmax
    outputs: Array = _NO_ROWS  # outputs, for negative sampling
    ngrams: Array = _NO_ROWS  # inputs

    def in_use(self) -> dict[str, Array]:
        return {name: table for name, table in self._asdict().items() if table.size}


class Locks(NamedTuple):
    """The float32 factors by which input rows take their error, indexed modulo their length."""

    words: Array = _UNLOCKED
    docs: Array = _UNLOCKED
    ngrams: Array = _UNLOCKED


@dataclass(frozen=True)
class Lists:
    """A list of numbers for each word: `values[ends[word] : ends[word + 1]]`. It is checked once, when it is made."""

    ends: Array = field(default_factory=lambda: np.zeros(1, np.int64))
    values: Array = field(default_factory=lambda: np.zeros(0, np.uint32))
    longest: int = field(init=False)
    limit: int = field(init=False)  # every value is below it

    def __post_init__(self) -> None:
        ends = self.ends
        lengths = np.diff(self.ends)
        require((ends.dtype, self.values.dtype) == (np.int64, np.uint32), "lists of the wrong type")
        require(ends.flags.c_contiguous and self.values.flags.c_contiguous, "lists with gaps")
        require(ends[0] == 0 and ends[-1] == len(self.values) and lengths.min(initial=0) >= 0, "bad ends of lists")
        object.__setattr__(self, "longest", int(lengths.max(initial=0)))
        object.__setattr__(self, "limit", int(self.values.max()) + 1 if len(self.values) else 0)

    def __len__(self) -> int:
        return len(self.ends) - 1


@dataclass(frozen=True)
class GuideTable:
    """The table from which `negatives.py` draws. It is checked once, when it is made."""

    #: Each run of equal words has a row: the point below 2**32 at which it starts, and its first word. A last row
    #: holds 2**32 and the number of words.
    runs: Array = field(default_factory=lambda: np.zeros((0, 2), np.int64))
    entries: Array = field(init=False)  # the run at each of some evenly spaced points
    limit: int = field(init=False)  # every word that it can draw is below it

    def __post_init__(self) -> None:
        runs = self.runs
        entries = np.zeros(0, np.uint32)
        require(runs.dtype == np.int64 and runs.flags.c_contiguous and runs.shape[1:] == (2,), "bad guide table")
        if len(runs):
            whole = not runs[0].any() and runs[-1, 0] == 2**32
            require(whole and (np.diff(runs, axis=0) >= (0, 1)).all() and runs.min() >= 0, "bad guide table")
            points = (np.arange(2 * len(runs), dtype=np.uint64) << np.uint64(32)) // np.uint64(2 * len(runs))
            entries = (runs[:, 0].searchsorted(points.astype(np.int64), "right") - 1).astype(np.uint32)
        object.__setattr__(self, "entries", entries)
        object.__setattr__(self, "limit", int(runs[:, 1].max(initial=0)))


class Tables(NamedTuple):
    weights: Weights = Weights()
    locks: Locks = Locks()
    #: uint32 for each word that can train: it is kept when this is not below a 32-bit draw.
    keep: Array = np.zeros(0, np.uint32)
    #: uint32, the running sum of the words' weights as negatives.
    cumulative: Array = np.zeros(0, np.uint32)
    #: Without it, `cumulative` is searched.
    guide: GuideTable = GuideTable()
    #: Huffman paths, as `2 * node + label`.
    paths: Lists = Lists()
    #: The rows of each word's n-grams, in rising order.
    subwords: Lists = Lists()
