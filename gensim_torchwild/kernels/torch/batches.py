"""Turning a job into a list of predictions, for the torch kernel, which trains them in minibatches."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...native.jit import Entry
from ...system.arrays import Array
from ..interface import Job, Settings
from ..negatives import draw_negatives
from ..tables import Tables

#: A batch adds up the gradients of a row, all taken at the same point, so a row that it holds many times
#: overshoots and can diverge. So a job's batches are small enough to hold its busiest row this often, on average.
#: Where the user has fixed their size, a row held more often gets this many times its mean gradient, and learns slower.
MOST_REPEATS = 16
#: Each repeat overshoots by more with a larger alpha and more negatives, so the product of the three is bounded too.
_MOST_PULL = 4
LARGEST_DEFAULT_BATCH = 256


class Bags(NamedTuple):
    """The rows of one input table that each prediction uses, end to end."""

    rows: Array
    owners: Array  # the prediction of each
    bounds: Array  # where each prediction's rows start, then the end
    forward: Array  # each row's weight in the hidden vector
    backward: Array  # the factor by which each row takes the error


class Examples(NamedTuple):
    outputs: Array  # (predictions, 1 + negative): the target first
    output_factors: Array
    inputs: dict[str, Bags]
    effective_words: int
    batch: int  # predictions in one step


class _Contexts(NamedTuple):
    """Each item of these arrays is one context: its centre, its span of words, and its span of the job's tags."""

    centre: Array
    first_word: Array
    word_count: Array
    first_tag: Array
    tag_count: Array


@Entry
def _damp(rows: Array, bounds: Array, seen: Array, factors: Array) -> None:
    """Scale down rows that repeat in `rows[bounds[b]:bounds[b + 1]]`. `seen` is zeros, before and after."""
    for batch in range(len(bounds) - 1):
        for i in range(bounds[batch], bounds[batch + 1]):
            seen[rows[i]] += 1
        for i in range(bounds[batch], bounds[batch + 1]):
            factors[i] *= min(1.0, MOST_REPEATS / seen[rows[i]])
        for i in range(bounds[batch], bounds[batch + 1]):
            seen[rows[i]] = 0


def _spans(starts: Array, counts: Array) -> tuple[Array, Array]:
    """Return every position of every span, and the number of the span that each is in."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return np.arange(len(owners)) + (starts - counts.cumsum() + counts)[owners], owners


class ExampleMaker:
    """Makes the examples of one job after another. The tables and the jobs must have been checked."""

    def __init__(self, settings: Settings, tables: Tables, batch_size: int | None) -> None:
        self._settings = settings
        self._tables = tables
        self._batch_size = batch_size
        self._seen = np.zeros(max(*map(len, tables.weights), 1), np.int32)

    def make(self, job: Job) -> Examples:
        random = np.random.default_rng(job.seed)
        survives = self._tables.keep[job.words] >= random.integers(2**32, size=len(job.words), dtype=np.uint32)
        places = np.flatnonzero((job.words >= 0) & survives)
        words = job.words[places].astype(np.int64)
        centres = np.arange(*places.searchsorted([job.lead, len(job.words) - job.trail]))

        predictions = self._predictions(self._windows(job, places, centres, random))
        # They are shuffled, so that a batch is not all of one text.
        order = random.permutation(len(predictions.centre))
        predictions = _Contexts(*(column[order] for column in predictions))

        inputs = self._inputs(job, words, predictions)
        negatives = self._negatives(job.seed, predictions.centre, predictions.word_count)
        outputs = np.column_stack([words[predictions.centre], negatives])
        factors = np.ones(outputs.shape, np.float32)
        batch = self._batch_for(job, inputs, outputs, factors)
        return Examples(outputs, factors, inputs, len(centres) + (0 if job.lead else len(job.tags)), batch)

    def _windows(self, job: Job, places: Array, centres: Array, random: np.random.Generator) -> _Contexts:
        """Return the whole context of each centre. `places` are those of the words that subsampling has kept."""
        texts = job.word_ends.searchsorted(places[centres], "right")
        text_bounds = np.r_[0, places.searchsorted(job.word_ends)]
        tag_bounds = np.r_[0, job.tag_ends]
        window = self._settings.window
        radius = random.integers(1, window + 1, len(centres)) if self._settings.shrink_windows and window else window
        first_word = np.maximum(centres - radius, text_bounds[texts])
        word_count = np.minimum(centres + radius + 1, text_bounds[texts + 1]) - first_word - 1
        return _Contexts(centres, first_word, word_count, tag_bounds[texts], np.diff(tag_bounds)[texts])

    def _predictions(self, whole: _Contexts) -> _Contexts:
        """A mode that pools makes one prediction from each context. Any other makes one from each word and tag."""
        traits = self._settings.traits
        if traits.pools:
            return whole
        at, owners = _spans(whole.first_word, whole.word_count if traits.pairs else np.zeros_like(whole.word_count))
        by_words = _Contexts(whole.centre[owners], at, np.ones_like(at), np.zeros_like(at), np.zeros_like(at))
        at, owners = _spans(whole.first_tag, whole.tag_count)
        by_tags = _Contexts(whole.centre[owners], np.zeros_like(at), np.zeros_like(at), at, np.ones_like(at))
        return _Contexts(*map(np.concatenate, zip(by_words, by_tags, strict=True)))

    def _inputs(self, job: Job, words: Array, predictions: _Contexts) -> dict[str, Bags]:
        fraction = (1 / np.maximum(predictions.word_count + predictions.tag_count, 1)).astype(np.float32)
        ones = np.ones_like(fraction)
        forward, backward = (fraction, ones) if self._settings.mean else (ones, fraction)
        word_at, word_owners = _spans(predictions.first_word, predictions.word_count)
        word_at += word_at >= predictions.centre[word_owners]  # a window skips its centre
        tag_at, tag_owners = _spans(predictions.first_tag, predictions.tag_count)
        inputs = {}
        for table, locks, rows, owners, counts in (
            ("words", self._tables.locks.words, words[word_at], word_owners, predictions.word_count),
            ("docs", self._tables.locks.docs, job.tags[tag_at], tag_owners, predictions.tag_count),
        ):
            if len(rows):
                factors = backward[owners] * locks[rows % len(locks)]
                inputs[table] = Bags(rows, owners, np.r_[0, counts.cumsum()], forward[owners], factors)
        return inputs

    def _batch_for(self, job: Job, inputs: dict[str, Bags], outputs: Array, factors: Array) -> int:
        """Return the size of the job's batches. If the user has fixed it, damp the rows that repeat too often."""
        uses = [(bags.rows, bags.bounds, bags.backward) for bags in inputs.values()]
        uses.append((outputs.ravel(), np.arange(len(outputs) + 1) * outputs.shape[1], factors.ravel()))
        if batch := self._batch_size:
            for rows, bounds, scaled in uses:
                _damp(rows, np.r_[bounds[:-1:batch], bounds[-1]], self._seen, scaled)
            return batch
        busiest = max(np.unique(rows, return_counts=True)[1].max(initial=1) for rows, _, _ in uses)
        repeats = _MOST_PULL / max(_MOST_PULL / MOST_REPEATS, float(job.alphas.max()) * self._settings.negative)
        return min(max(int(repeats * len(outputs) / busiest), 1), LARGEST_DEFAULT_BATCH)

    def _negatives(self, seed: int, centre: Array, word_count: Array) -> Array:
        shape = len(centre), self._settings.negative
        drawn = draw_negatives(seed, self._tables, shape[0] * shape[1]).reshape(shape)
        if self._settings.share_negatives and self._settings.traits.pairs:
            pairs = np.flatnonzero(word_count)
            drawn[pairs] = drawn[np.unique(centre[pairs], return_inverse=True)[1]]
        return drawn
