"""A run on several machines: who trains which jobs, and the rounds in which ranks merge what they have learnt."""

from __future__ import annotations

import logging
import zlib
from collections.abc import Mapping

import numpy as np

from ...corpus.jobs import Limits
from ...corpus.parcels import Parcel
from ...corpus.sources import Mapper
from ...corpus.text.decoding import Lookups
from ...corpus.text.files import TextFiles
from ...corpus.vocabulary import Vocabulary
from ...system.arrays import Array
from ..epoch import EpochConfig
from ..ring import Ring
from ..totals import Totals
from . import agreement
from .base import Cluster
from .damping import curvatures
from .due import LARGE_CORPUS, Waiting
from .merging import Merger, Replica, pack, unpack
from .ranks import Ranks

logger = logging.getLogger("gensim_torchwild")

#: The most words of one rank in a round, unless that would leave workers idle, and the factor by which rounds grow.
_ROUNDS, _ROUNDS_OF_A_LARGE_CORPUS = (250_000, 1.05), (750_000, 1.1)
#: Rounds grow while no more than this share of the uses are of late rows, and shrink otherwise.
_MOST_LATE, _SHRINKING = 0.5, 0.8
#: The curvature is estimated again once the run has grown by this factor, or after this many rounds.
_STALE_GROWTH, _STALE_ROUNDS = 1.1, 16
_CHUNK_BYTES = 32 << 20
_UNSEEN, _SHARED = -1, -2
#: Ranks check that they are at the same stage, and at the same job.
_FINDING_DUE, _ROUND, _EPOCH_END = range(3)


class Split(Cluster):
    """The first ranks take jobs in turn."""

    splits = True

    def __init__(self, ranks: Ranks, trainers: int, workers: int, words: float, solo_words: float) -> None:
        """`words` are those of an epoch. Rank 0 trains the run's first `solo_words` alone."""
        self._ranks, self.rank, self.size, self._sharers = ranks, ranks.rank, ranks.size, trainers
        everyone = ranks.gather((workers, words, solo_words))
        self._workers, words, self._solo_words = map(max, zip(*everyone, strict=True))
        self._waiting, self._random = Waiting(trainers, words), np.random.default_rng(0)
        self._longest_round, self._growth = _ROUNDS_OF_A_LARGE_CORPUS if words >= LARGE_CORPUS else _ROUNDS
        self._round_jobs = float(self._workers)  # of each rank
        self._jobs = self._rounds = 0  # of the whole run
        self._vocabulary: Vocabulary | None = None

    def before_reading(self, files: TextFiles | None, limits: Limits) -> None:
        agreement.check(self._ranks, {"batch_words": limits, **agreement.file_facts(files)})
        self._solo_jobs = int(self._solo_words // limits.job) - self._jobs

    def _owner(self, parcel: Parcel) -> int:
        return parcel.number % self._sharers if parcel.number >= self._solo_jobs else 0

    def owns(self, parcel: Parcel) -> bool:
        return self._owner(parcel) == self.rank

    def across_ranks(self, mapper: Mapper) -> Mapper:
        return self._ranks.widened(mapper, self._workers)

    def begin_epoch(self, config: EpochConfig, vocabulary: Vocabulary, counts: Array, seen: Array) -> None:
        facts = {**config.schedule._asdict(), "seed": config.seed}
        # With no callbacks the description of the model stays the same object, and nothing can have changed it.
        touched = vocabulary is not self._vocabulary
        agreement.check(self._ranks, facts | (agreement.model_facts(config, vocabulary, counts) if touched else {}))
        if touched:
            self._replicas = {name: Replica(table) for name, table in config.tables.weights.in_use().items()}
        self._vocabulary, self._config = vocabulary, config
        self._waiting.begin_epoch(config.settings, config.tables, seen)
        #: Which rank trains each tag. Those that several do are merged in every round.
        self._owners = np.full(len(config.tables.weights.docs), _UNSEEN, np.int32)
        self._shared_tags: list[Array] = []
        self._last, self._alpha, self._next_round, self._estimated = (0, 0, 0), config.schedule.alpha, 0, (0, 0)
        self._ranks.bytes_sent, self._merger = 0, Merger(self._ranks, self._sharers, self._workers)

    def may_queue(self, ring: Ring) -> bool:
        return ring.waiting() < int(self._round_jobs)  # enough to keep workers busy during a merge

    def after(self, parcel: Parcel, lookups: Lookups) -> None:
        checksum = self._last[-1]
        for part in (parcel.word_ends, parcel.tags, lookups.contents(parcel)):
            checksum = zlib.crc32(np.ascontiguousarray(part).data, checksum)
        self._last, self._jobs = (parcel.number, parcel.words_before, checksum), self._jobs + 1
        if len(parcel.tags):
            self._note_tags(parcel)
        if parcel.number + 1 >= self._next_round:
            schedule = self._config.schedule
            self._alpha = float(schedule.at(schedule.progress(parcel.texts_before, parcel.words_before)))
            self._round()
            self._next_round = parcel.number + 1 + int(self._round_jobs) * self._sharers

    def _note_tags(self, parcel: Parcel) -> None:
        owner, before = self._owner(parcel), self._owners[parcel.tags]
        shared = (before != _UNSEEN) & (before != owner)
        self._owners[parcel.tags] = np.where(shared, _SHARED, owner)
        self._shared_tags.append(parcel.tags[shared])
        if owner == self.rank:
            words = np.repeat(np.diff(parcel.word_ends, prepend=0), np.diff(parcel.tag_ends, prepend=0))
            np.add.at(self._replicas["docs"].updates, parcel.tags, words.astype(np.float32))

    def _round(self) -> None:
        """A row is merged if it is due on any rank."""
        own, late = self._waiting.due()
        message = pack([*own.values(), np.array([late], np.float32)])
        everyone = [
            unpack(each, len(own) + 1) for each in self._ranks.swap((_FINDING_DUE, *self._last), [message] * self.size)
        ]
        *rows, lates = map(np.concatenate, zip(*everyone, strict=True))
        due = {name: _distinct(found) for name, found in zip(own, rows, strict=True)}
        if self._shared_tags:
            due["docs"], self._shared_tags = _distinct(np.concatenate(self._shared_tags)), []
        self._merge(_ROUND, due)
        grows = lates.view(np.float32).max() <= _MOST_LATE and self._last[0] >= self._solo_jobs
        jobs = self._round_jobs * (self._growth if grows else _SHRINKING)
        self._round_jobs = max(min(jobs, self._longest_round / self._config.limits.job), self._workers)
        self._rounds += 1

    def _estimate_curvature(self) -> None:
        jobs, rounds = self._estimated
        if self._jobs >= _STALE_GROWTH * jobs or self._rounds >= rounds + _STALE_ROUNDS:
            samples, bases = self._waiting.samples(self._random), {n: each.base for n, each in self._replicas.items()}
            if docs := self._replicas.get("docs"):  # their base is as old as the epoch
                bases["docs"], samples["docs"] = docs.weights, docs.changed_rows(self._random)
            found = curvatures(self._config.settings, bases, samples)
            for name, replica in self._replicas.items():
                replica.curvature = found[name]
            self._estimated = self._jobs, self._rounds

    def _merge(self, stage: int, due: Mapping[str, Array]) -> None:
        self._estimate_curvature()
        for name, rows in due.items():
            if name != "docs":
                self._replicas[name].updates[rows] = self._waiting.hand_over(name, rows)
        step = max(_CHUNK_BYTES // (4 * self._config.settings.hidden), 1)
        for start in range(0, max(map(len, due.values()), default=0), step):
            chunk = {self._replicas[name]: rows[start : start + step] for name, rows in due.items()}
            self._merger.merge((stage, *self._last), chunk, self._alpha, last=stage == _EPOCH_END)
        if "docs" in due:
            self._replicas["docs"].updates[due["docs"]] = 0

    def end_epoch(self, totals: Totals) -> Totals:
        self._waiting.due()
        if docs := self._replicas.get("docs"):
            # Workers find a file's tags themselves. One that several ranks trained is of a text that filled their jobs.
            docs.updates[self._owners == _UNSEEN] = self._config.limits.job
        self._merge(_EPOCH_END, {name: np.arange(len(replica.base)) for name, replica in self._replicas.items()})
        sent, everyone = zip(*self._ranks.gather((self._ranks.bytes_sent, totals)), strict=True)
        totals = Totals.of(everyone)
        logger.info("ranks exchanged %i bytes, %.1f for each word", sum(sent), sum(sent) / max(totals.raw_words, 1))
        return totals

    def wait_for_all(self) -> None:
        self._ranks.gather(None)

    def close(self) -> None:
        self._replicas = {}
        self._ranks.close()


def _distinct(rows: Array) -> Array:
    """In order. Several times quicker than `np.unique`."""
    return (rows := np.sort(rows))[np.diff(rows, prepend=-1) != 0]
