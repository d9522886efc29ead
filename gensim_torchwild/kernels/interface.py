"""What the engine hands to a kernel, and the little that it asks of one."""

from __future__ import annotations

import importlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..system.arrays import Array
from .tables import Tables
from .traits import MODES, Mode, Traits

#: The nodes on a Huffman path, and the n-grams of a word, on average.
_USUAL_PATH, _USUAL_NGRAMS = 11, 16


@dataclass(frozen=True)
class Settings:
    """The scalars of a model. Its arrays are in `Tables`."""

    mode: Mode
    size: int
    window: int
    negative: int
    hs: bool
    shrink_windows: bool = True
    mean: bool = True
    tag_count: int = 1
    null_word: int = 0
    share_negatives: bool = False
    reuse_negatives: bool = False
    private_rows: bool = False
    compute_loss: bool = False
    kernel: str = "compiled"
    batch_size: int | None = None
    objective: Any = None

    @property
    def traits(self) -> Traits:
        return MODES[self.mode]

    @property
    def shares_windows(self) -> bool:
        """Whether `share_negatives` applies."""
        return self.share_negatives and self.traits.pairs and not self.traits.subwords

    @property
    def hidden(self) -> int:
        """The width of the hidden vector, and so of every output row."""
        return self.size * (self.tag_count + 2 * self.window if self.traits.concatenates else 1)

    @property
    def context(self) -> int:
        """How many words a window holds on average, away from the ends of a text."""
        if not self.traits.reads_words:
            return 0
        return self.window + 1 if self.shrink_windows and not self.traits.concatenates else 2 * self.window

    @property
    def predictions_per_word(self) -> int:
        return max(self.context, 1) + self.traits.reads_tags if self.traits.pairs else 1

    @property
    def floats_per_word(self) -> int:
        """Roughly how many floats are read and written for each word: the measure of a job's cost."""
        outputs = self.negative + bool(self.negative) + _USUAL_PATH * self.hs
        inputs = max(self.context, 1) + 2 * _USUAL_NGRAMS * self.traits.subwords
        return self.predictions_per_word * outputs * self.hidden + inputs * self.size


@dataclass(frozen=True)
class Peers:
    """A kernel's place among those that train the same weights at once. The default is a kernel on its own."""

    #: Work ends early once `stop[0]` is not zero.
    stop: Array = field(default_factory=lambda: np.zeros(1, np.int64))
    member: int = 0
    size: int = 1
    #: Memory that all members share, and that outlasts an epoch: `Kernel.ledger_size` int64, zeros at first.
    ledger: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    #: Whether the kernel has its process to itself, and so may change process-wide settings.
    own_process: bool = False


class Job(NamedTuple):
    """Texts as ids, end to end. An unknown word is -1; unknown tags are left out.

    A piece of a long text is a job of its own. Its first `lead` and last `trail` words belong to the
    neighbouring pieces and serve as context only.
    """

    words: Array  # int32
    word_ends: Array  # int64, one per text
    tags: Array  # int64
    tag_ends: Array  # int64, one per text
    lead: int
    trail: int
    alphas: Array  # float64, one per text
    seed: int


class Tally(NamedTuple):
    """What a kernel did with one job."""

    effective_words: float = 0.0
    predictions: float = 0.0
    reused: float = 0.0  # predictions whose negatives other strands met too
    loss: float = 0.0
    skipped_texts: float = 0.0
    score_sizes: float = 0.0  # the sum of |hidden . row|, which tells when weights blow up
    scores: float = 0.0  # and how many those were


class Inference(NamedTuple):
    """The schedule for new document vectors. Texts and seeds come in a `Job`."""

    alpha: float
    min_alpha: float
    epochs: int


class Kernel(Protocol):
    """One worker's trainer for one epoch. It is used by one thread at a time."""

    def __init__(self, settings: Settings, tables: Tables, peers: Peers) -> None:
        """Check the tables, and bind them."""

    @staticmethod
    def prepare(settings: Settings, inference: bool = False) -> None:
        """Refuse settings that cannot run, and compile. Called before any weight changes."""

    @staticmethod
    def path(settings: Settings) -> str:
        """How it will train, for the log."""

    @staticmethod
    def ledger_size(settings: Settings) -> int:
        """The length of `Peers.ledger`."""

    @staticmethod
    def private_bytes(settings: Settings) -> int:
        """About the most memory that one of a team allocates."""

    def train(self, job: Job) -> Tally:
        """Train on one job."""

    def end(self) -> None:
        """Finish the epoch, leaving every update in the weights."""

    def infer(self, job: Job, schedule: Inference, out: Array) -> None:
        """Fit row `i` of `out` to text `i`, changing nothing else."""


def kernel_class(name: str) -> type[Kernel]:
    """Import a kernel by name, so that a process pays only for the one it runs."""
    found: type[Kernel] = importlib.import_module(f"{__package__}.{name}.kernel").KERNEL
    return found
