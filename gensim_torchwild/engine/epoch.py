"""One worker's part of one epoch. Threads and processes run the same code."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from time import perf_counter
from typing import NamedTuple

import numpy as np

from ..corpus.decoding import Decoder
from ..corpus.files import TextFiles
from ..corpus.jobs import Parcel
from ..kernels.interface import Array, Job, Settings, kernel_class
from .ring import Ring, Shape, Totals


class Schedule(NamedTuple):
    """gensim's linear decay. Progress counts texts, or words when the number of texts is not known."""

    alpha: float
    min_alpha: float
    epoch: int
    epochs: int
    total_texts: float | None
    total_words: float | None

    def at(self, job: Parcel) -> float:
        if self.total_texts:
            done = job.texts_before / self.total_texts
        else:
            done = job.words_before / self.total_words if self.total_words else 0.0
        return max(self.min_alpha, self.alpha - (self.alpha - self.min_alpha) * (self.epoch + done) / self.epochs)


class Order(NamedTuple):
    """Everything about an epoch except its arrays."""

    settings: Settings
    schedule: Schedule
    seed: int
    ring: Shape
    files: TextFiles | None
    tag_rows: int
    #: Jobs that a worker decodes in one go. Training in between would push the lexicon out of the cache.
    burst: int


def _read_ahead(jobs: Iterable[Parcel], count: int) -> Iterator[Parcel]:
    jobs = iter(jobs)
    while ready := list(islice(jobs, count)):
        yield from ready


def work(order: Order, arrays: Mapping[str, Array], worker: int) -> None:
    """Take jobs until there are no more."""
    ring = Ring(arrays["ring"], order.ring)
    kernel = kernel_class(order.settings.kernel)(order.settings, arrays, ring.stop_flag)
    with contextlib.closing(Decoder(arrays, order.files, order.tag_rows)) as decoder:
        kernel.begin()
        while parcels := ring.take_several(order.burst):
            started = perf_counter()
            for ids in _read_ahead(chain.from_iterable(map(decoder.jobs, parcels)), order.burst):
                words = np.asarray(ids.data).view(np.int32)
                alpha, seed = order.schedule.at(ids), order.seed + ids.number
                tally = kernel.train(
                    Job(words, ids.word_ends, ids.tags, ids.tag_ends, ids.lead, ids.trail, alpha, seed)
                )
                texts = 0 if ids.trail else len(ids.word_ends)
                before, started = started, perf_counter()
                ring.record(worker, Totals(*tally, texts, len(words) - ids.lead - ids.trail, 1, started - before))
                if ring.stop_flag[0]:
                    break
        kernel.end()
