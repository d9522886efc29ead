"""A job as a list of predictions, for a kernel that trains them in batches."""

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
    """Every position of every span, and the span that it is in."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return np.arange(len(owners)) + (starts - counts.cumsum() + counts)[owners], owners


class ExampleMaker:
    """Takes checked tables and jobs."""

    def __init__(self, settings: Settings, tables: Tables, batch_size: int | None) -> None:
        self._settings, self._tables, self._batch_size = settings, tables, batch_size
        self._seen = np.zeros(max(*map(len, tables.weights), 1), np.int32)

    def make(self, job: Job) -> Examples:
        """The predictions come shuffled, so that a batch is not all of one text."""
        settings, random = self._settings, np.random.default_rng(job.seed)
        lucky = self._tables.keep[job.words] >= random.integers(2**32, size=len(job.words), dtype=np.uint32)
        places = np.flatnonzero((job.words >= 0) & lucky)
        words = job.words[places].astype(np.int64)
        centres = np.arange(*places.searchsorted([job.lead, len(job.words) - job.trail]))
        texts = job.word_ends.searchsorted(places[centres], "right")
        text_bounds, tag_bounds = np.r_[0, places.searchsorted(job.word_ends)], np.r_[0, job.tag_ends]

        window = settings.window
        radius = random.integers(1, window + 1, len(centres)) if settings.shrink_windows and window else window
        first_word = np.maximum(centres - radius, text_bounds[texts])
        word_count = np.minimum(centres + radius + 1, text_bounds[texts + 1]) - first_word - 1
        first_tag, tag_count = tag_bounds[texts], np.diff(tag_bounds)[texts]

        # One column a prediction: its centre, and its spans of context words and of tags.
        if settings.traits.pools:
            plan = np.stack([centres, first_word, word_count, first_tag, tag_count])
        else:
            at, of = _spans(first_word, word_count * settings.traits.pairs)
            pairs = np.stack([centres[of], at, np.ones_like(at), at * 0, at * 0])
            at, of = _spans(first_tag, tag_count)
            plan = np.hstack([pairs, np.stack([centres[of], at * 0, at * 0, at, np.ones_like(at)])])
        centre, first_word, word_count, first_tag, tag_count = plan[:, random.permutation(plan.shape[1])]

        fraction = (1 / np.maximum(word_count + tag_count, 1)).astype(np.float32)
        forward, backward = (fraction, np.ones_like(fraction)) if settings.mean else (np.ones_like(fraction), fraction)
        at, word_owners = _spans(first_word, word_count)
        tag_at, tag_owners = _spans(first_tag, tag_count)
        inputs = {}
        for table, locks, rows, owners, counts in (
            ("words", self._tables.locks.words, words[at + (at >= centre[word_owners])], word_owners, word_count),
            ("docs", self._tables.locks.docs, job.tags[tag_at], tag_owners, tag_count),
        ):
            if len(rows):
                factors = backward[owners] * locks[rows % len(locks)]
                inputs[table] = Bags(rows, owners, np.r_[0, counts.cumsum()], forward[owners], factors)

        outputs = np.column_stack([words[centre], self._negatives(job.seed, centre, word_count)])
        factors = np.ones(outputs.shape, np.float32)
        uses = [(bags.rows, bags.bounds, bags.backward) for bags in inputs.values()]
        uses.append((outputs.ravel(), np.arange(len(outputs) + 1) * outputs.shape[1], factors.ravel()))
        if batch := self._batch_size:
            for rows, bounds, scaled in uses:
                _damp(rows, np.r_[bounds[:-1:batch], bounds[-1]], self._seen, scaled)
        else:
            busiest = max(np.unique(rows, return_counts=True)[1].max(initial=1) for rows, _, _ in uses)
            repeats = _MOST_PULL / max(_MOST_PULL / MOST_REPEATS, float(job.alphas.max()) * settings.negative)
            batch = min(max(int(repeats * len(outputs) / busiest), 1), LARGEST_DEFAULT_BATCH)
        return Examples(outputs, factors, inputs, len(centres) + (0 if job.lead else len(job.tags)), batch)

    def _negatives(self, seed: int, centre: Array, word_count: Array) -> Array:
        shape = len(centre), self._settings.negative
        drawn = draw_negatives(seed, self._tables, shape[0] * shape[1]).reshape(shape)
        if self._settings.share_negatives and self._settings.traits.pairs:
            pairs = np.flatnonzero(word_count)
            drawn[pairs] = drawn[np.unique(centre[pairs], return_inverse=True)[1]]
        return drawn
