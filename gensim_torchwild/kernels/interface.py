"""What the engine hands to a kernel, and the little that it asks of one."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Mode = Literal["skipgram", "cbow", "dbow", "dbow_words", "dm", "concat"]

#: The tables that training changes. Every other array is read only.
WEIGHTS = ("words", "docs", "nodes", "outputs")

#: Kernel name -> the module whose `KERNEL` class implements it.
KERNELS = {"compiled": "compiled", "torch": "torch_kernel"}


@dataclass(frozen=True)
class Settings:
    """The scalars of a model. Its arrays travel beside it, in a mapping with these names:

    words, docs              input vectors, float32 (rows, size)
    nodes, outputs           hierarchical softmax and negative sampling rows, float32 (rows, hidden)
    word_locks, doc_locks    float32 factors, indexed modulo their length
    keep                     uint32 per word: it is kept when this is not below a 32-bit draw
    alias                    uint32, for drawing negatives: see `sampling.alias_table`
    path_ends, paths         Huffman paths, end to end, as `2 * node + label`
    word_share, output_share, node_share
                             how often each row is used, per predicted word
    """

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
    compute_loss: bool = False
    kernel: str = "compiled"
    batch_size: int | None = None
    objective: Any = None
    #: How many kernels update these weights at once, when they should keep private hot rows.
    peers: int = 1
    #: Whether the kernel has its process to itself, and so may change process-wide settings.
    dedicated: bool = False

    @property
    def hidden(self) -> int:
        """The width of the hidden vector, and so of every output row."""
        return self.size * (self.tag_count + 2 * self.window if self.mode == "concat" else 1)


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
    alpha: float
    seed: int


def empty_job() -> Job:
    """Something of the right types to compile for."""
    nothing = np.zeros(0, np.int64)
    return Job(np.zeros(0, np.int32), nothing, nothing, nothing, 0, 0, 0.0, 0)


class Tally(NamedTuple):
    """What a kernel did with one job."""

    effective_words: float = 0.0
    predictions: float = 0.0
    loss: float = 0.0
    skipped_texts: float = 0.0
    diverged: float = 0.0


class Inference(NamedTuple):
    """The schedule for new document vectors. Texts and seeds come in a `Job`."""

    alpha: float
    min_alpha: float
    epochs: int


class Kernel(Protocol):
    """One worker's trainer. It is used by one thread at a time."""

    def __init__(self, settings: Settings, arrays: Mapping[str, Array], stop: Array) -> None:
        """Bind checked arrays. Work ends early once `stop[0]` is not zero."""

    @staticmethod
    def prepare(settings: Settings) -> None:
        """Refuse settings that cannot run, and compile. Called before any weight changes."""

    def begin(self) -> None:
        """Start an epoch; the weights may have been changed since the last one."""

    def train(self, job: Job) -> Tally:
        """Train on one job."""

    def end(self) -> None:
        """Finish an epoch, leaving every update in the weights."""

    def infer(self, job: Job, schedule: Inference, out: Array) -> None:
        """Fit row `i` of `out` to text `i`, changing nothing else."""


def kernel_class(name: str) -> type[Kernel]:
    """Import a kernel by name, so that a process pays only for the one it runs."""
    found: type[Kernel] = importlib.import_module(f"{__package__}.{KERNELS[name]}").KERNEL
    return found


def never_stop() -> Array:
    """A stop flag that nobody raises."""
    return np.zeros(1, np.int64)
