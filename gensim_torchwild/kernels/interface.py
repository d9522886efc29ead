"""What the engine hands to a kernel, and the checks that it must pass, since compiled code checks no bounds."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from ..system.arrays import NOTHING, Array
from .tables import Tables, require, within

#: gensim's learning rates, for which everything here is tuned.
DEFAULT_ALPHA = 0.025
DEFAULT_MIN_ALPHA = 0.0001
#: On average, a Huffman path has this many nodes, and a word this many n-grams.
_USUAL_PATH = 11
_USUAL_NGRAMS = 16


Mode = Literal["skipgram", "cbow", "dbow", "dbow_words", "dm", "concat", "subword_skipgram", "subword_cbow"]


class Traits(NamedTuple):
    reads_words: bool = True  # the words of a window are inputs
    reads_tags: bool = False
    pairs: bool = False  # each word of a window makes a prediction of its own
    pools: bool = False  # the hidden vector is the mean or the sum of all inputs
    concatenates: bool = False  # each input is a slice of the hidden vector
    subwords: bool = False  # a word's inputs include its n-grams, and the sigmoid is fastText's
    clips: bool = False  # a saturated score of negative sampling counts as certain, and is not skipped
    infers_as: Mode | None = None  # the mode that fits a new document's vector


#: A new mode is a row here and a function in `compiled/modes.py`. Nothing else tests a mode by name.
MODES: dict[Mode, Traits] = {
    "skipgram": Traits(pairs=True),
    "cbow": Traits(pools=True),
    "dbow": Traits(reads_words=False, reads_tags=True, infers_as="dbow"),
    "dbow_words": Traits(reads_tags=True, pairs=True, infers_as="dbow"),
    "dm": Traits(reads_tags=True, pools=True, infers_as="dm"),
    "concat": Traits(reads_tags=True, concatenates=True, infers_as="concat"),
    "subword_skipgram": Traits(pairs=True, subwords=True),
    "subword_cbow": Traits(pools=True, subwords=True, clips=True),
}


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
    ns_exponent: float = 0.75
    #: The learning rate at the start of the run.
    alpha: float = DEFAULT_ALPHA
    #: Whether the corpus is under half of what the vocabulary counted.
    small_part: bool = False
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
    #: Memory that all members share, and that outlasts an epoch: `Outline.counters` int64, zeros at first.
    counters: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    #: Whether the kernel has its process to itself, and so may change process-wide settings.
    own_process: bool = False


class Job(NamedTuple):
    """The unit of work: texts, end to end. Unknown tags are left out.

    A piece of a long text is a job of its own. Its first `lead` and last `trail` words belong to the
    neighbouring pieces and serve as context only.
    """

    #: For a kernel, int32 rows, with -1 for an unknown word. Until then, whatever its corpus's `Decoder` takes.
    words: Array
    word_ends: Array = NOTHING  # int64, one per text
    tags: Array = NOTHING  # int64
    tag_ends: Array = NOTHING  # int64, one per text
    lead: int = 0
    trail: int = 0
    # The worker derives these two from the three that follow.
    alphas: Array = NOTHING  # float64, one per text
    seed: int = 0
    number: int = 0  # in its epoch
    texts_before: float = 0.0  # fractional inside a long text
    words_before: int = 0


class Tally(NamedTuple):
    """The work of one job, or of several. A kernel gives the first group of fields, and the engine the second."""

    effective_words: float = 0.0
    predictions: float = 0.0
    reused: float = 0.0  # predictions whose negatives other strands met too
    loss: float = 0.0
    skipped_texts: float = 0.0
    score_sizes: float = 0.0  # the sum of |hidden . row|, which tells when weights blow up
    scores: float = 0.0  # and how many those were

    texts: float = 0.0
    raw_words: float = 0.0
    jobs: float = 0.0
    # The jobs that had any known word, a text with two of them, and any known tag.
    jobs_with_words: float = 0.0
    jobs_with_neighbours: float = 0.0
    jobs_with_tags: float = 0.0
    busy_seconds: float = 0.0
    progress: float = 0.0  # through the epoch, at the start of the furthest batch

    @classmethod
    def of(cls, parts: Iterable[Sequence[float]]) -> Tally:
        *added, progress = zip(*parts, strict=True)
        return cls._make((*map(sum, added), max(progress)))


class Inference(NamedTuple):
    """The schedule for new document vectors. Texts and seeds come in a `Job`."""

    alpha: float
    min_alpha: float
    epochs: int


class Outline(NamedTuple):
    """What a kernel will do and need."""

    path: str  # for the log
    counters: int  # the length of `Peers.counters`
    private_bytes: int  # about the most memory that one of a team allocates


class Kernel(Protocol):
    """One worker's trainer for one epoch. It is used by one thread at a time."""

    def __init__(self, settings: Settings, tables: Tables, peers: Peers) -> None:
        """Check the tables, and bind them."""

    @staticmethod
    def prepare(settings: Settings) -> None:
        """Refuse settings that cannot run, and compile. This is called before any weight changes."""

    @staticmethod
    def outline(settings: Settings) -> Outline: ...

    def train(self, job: Job) -> Tally:
        """Train on one job."""

    def end(self) -> None:
        """Finish the epoch, leaving every update in the weights. The kernel cannot be used afterwards."""

    def infer(self, job: Job, schedule: Inference, out: Array) -> None:
        """Fit row `i` of `out` to text `i`, changing nothing else."""


@functools.cache
def kernel_class(name: str) -> type[Kernel]:
    """Import a kernel by name, so that a process pays only for the one it runs."""
    found: type[Kernel] = importlib.import_module(f"{__package__}.{name}.kernel").KERNEL
    return found


def _check_layout(name: str, array: Array, dtype: Any, rank: int) -> None:
    flags = array.flags
    if not (array.dtype == dtype and array.ndim == rank and flags.c_contiguous and flags.aligned):
        require(False, f"bad {name}")


def check_tables(settings: Settings, tables: Tables) -> None:
    """Check that no index of the kernel's can leave a table. This takes the same time for a model of any size."""
    weights = tables.weights
    words = len(tables.keep)
    for name, table in zip(weights._fields, weights, strict=True):
        _check_layout(name, table, np.float32, 2)
        width = settings.hidden if name in ("nodes", "outputs") else settings.size
        require(not len(table) or table.shape[1] == width, "a table of the wrong width")
    for locks in tables.locks:
        _check_layout("lock factors", locks, np.float32, 1)
        require(len(locks), "no lock factors")
    _check_layout("subsampling thresholds", tables.keep, np.uint32, 1)
    _check_layout("weights of negatives", tables.cumulative, np.uint32, 1)
    require(settings.size > 0 and min(settings.negative, settings.tag_count) >= 0, "a negative setting")
    require(0 <= settings.window < 2**31, "window out of range")
    require(0 < words < 2**31 and 0 <= settings.null_word < words, "wrong number of words")
    require(words <= len(weights.words) or not settings.traits.reads_words, "too few word vectors")
    if settings.negative:
        require(len(weights.outputs) >= words, "too few output rows")
        require(0 < len(tables.cumulative) <= words and tables.guide.limit <= words, "negatives out of range")
    if settings.hs:
        require(len(tables.paths) == words, "a word with no Huffman path")
        require(tables.paths.limit <= 2 * len(weights.nodes), "Huffman node out of range")
    if settings.traits.subwords:
        require(len(tables.subwords) == words and tables.subwords.limit <= len(weights.ngrams), "n-gram out of range")


def _is_partition(ends: Array, total: int) -> bool:
    if not len(ends):
        return total == 0
    return bool(ends[0] >= 0 and ends[-1] == total and (len(ends) == 1 or (ends[1:] >= ends[:-1]).all()))


def check_job(job: Job, words: int, docs: int) -> None:
    paired = len(job.word_ends) == len(job.tag_ends) == len(job.alphas)
    whole = paired and _is_partition(job.word_ends, len(job.words)) and _is_partition(job.tag_ends, len(job.tags))
    require(whole, "bad text boundaries")
    if job.lead or job.trail:
        fits = min(job.lead, job.trail) >= 0 and job.lead + job.trail <= len(job.words)
        require(fits and len(job.word_ends) == 1, "bad piece of a long text")
    require(within(job.words, -1, words), "word out of range")
    require(within(job.tags, 0, docs), "tag out of range")
