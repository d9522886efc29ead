"""The learning rate."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..corpus.jobs import Limits, batch_starts
from ..corpus.parcels import Parcel


class Schedule(NamedTuple):
    """gensim's linear decay. Progress counts texts, or words when the number of texts is not known."""

    alpha: float
    min_alpha: float
    epoch: int
    epochs: int
    total_texts: float | None
    total_words: float | None

    def progress(self, texts_before: Any, words_before: Any) -> Any:
        if self.total_texts:
            return texts_before / self.total_texts
        return words_before / self.total_words if self.total_words else 0.0 * words_before

    def progress_in(self, job: Parcel, limits: Limits) -> Any:
        """At the start of a job; or, if it holds several batches, for each text at the start of its batch."""
        if limits.batch == limits.job:
            return self.progress(job.texts_before, job.words_before)
        word_bounds, tag_bounds = (np.concatenate([[0], ends]) for ends in (job.word_ends, job.tag_ends))
        firsts = batch_starts(word_bounds, tag_bounds, limits)
        return self.progress(job.texts_before + firsts, job.words_before + word_bounds[firsts])

    def at(self, progress: Any) -> Any:
        fall = (self.alpha - self.min_alpha) * (self.epoch + progress) / self.epochs
        return np.maximum(self.min_alpha, self.alpha - fall)
