"""Training across machines: Hogwild inside each rank, and merges between ranks.

Ranks take jobs in turn. All of them walk the same list of jobs, so they reach each merge at the same job
number, however uneven their shares. A round of merging takes the rows that are due: the most frequent
every round, the next every second round, and so on. The end of an epoch takes all.
"""

from __future__ import annotations

import dataclasses
import itertools
import logging
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ...corpus.files import TextFiles
from ...corpus.jobs import Limits
from ...corpus.parcels import Parcel, Shard
from ...corpus.sources import Mapper
from ...corpus.vocabulary import Vocabulary
from ...kernels.tables import Tables
from ...native.arrays import Array
from ..epoch import Plan
from ..ring import Ring
from ..totals import Totals
from .base import Cluster
from .damping import curvatures
from .merging import Replica, merge
from .ranks import Ranks

logger = logging.getLogger("gensim_torchwild")

#: Words in a round: of each rank, and of all together, whichever is more. Unless that makes too few rounds in
#: an epoch, or leaves workers idle.
_RANK_WORDS, _ROUND_WORDS = 60_000, 240_000
_FEWEST_ROUNDS = 24
#: A row is merged once all ranks together have used it a number of times between these two.
_FEWEST_USES, _MOST_USES = 32, 512
#: Within them, it is this share of all the row's uses so far, over the number of other ranks: a young row moves fast.
_SHARE_HELD_BACK = 0.4
_CHUNK_BYTES = 16 << 20
_UNSEEN, _SHARED = -1, -2


def _digest(index: Mapping[Any, int] | None) -> int:
    return zlib.crc32(ascii(list((index or {}).items())).encode())


def _checksum(*arrays: Array) -> list[int]:
    return [zlib.crc32(array.reshape(-1).data) for array in arrays]


def _uses_a_word(tables: Tables, counts: Array, negative: int) -> dict[str, Array]:
    """How often each row is used, for each word that is predicted."""
    kept = np.pad(counts, (0, len(tables.keep) - len(counts))) * (tables.keep / 2**32)
    kept = kept / kept.sum() if kept.sum() > 0 else np.full(len(kept), 1 / len(kept))
    uses = {"words": kept}
    if negative:
        uses["outputs"] = kept + negative * np.diff(tables.cumulative, prepend=0) / tables.cumulative[-1]
    if len(tables.paths):
        uses["nodes"] = np.bincount(tables.paths.values >> 1, kept.repeat(np.diff(tables.paths.ends)))
    if len(tables.subwords.values):
        # The n-grams of a word move together, so each moves as often as its busiest word does; but one n-gram is
        # only a part of each of its words.
        lengths, ngrams = np.diff(tables.subwords.ends), tables.subwords.values
        uses["ngrams"] = np.bincount(ngrams, (kept / (1 + lengths)).repeat(lengths))
        np.maximum.at(uses["ngrams"], ngrams, kept.repeat(lengths))
    return uses


class TorchCluster(Cluster):
    def __init__(self, workers: int, words_per_epoch: float) -> None:
        self._ranks = Ranks()
        self.shard = Shard(self._ranks.rank, self._ranks.size)
        self._workers, words = map(max, zip(*self._ranks.gather((workers, words_per_epoch)), strict=True))
        self._epoch_words, size = words, self.shard.size
        self._round_words = min(max(_RANK_WORDS, _ROUND_WORDS // size), int(words / _FEWEST_ROUNDS / size))

    def before_reading(self, files: TextFiles | None, limits: Limits) -> None:
        sizes = files and [os.path.getsize(path) for path in files.paths]
        self._check_agreement({"batch_words": limits.batch, "corpus files": sizes})

    def begin_epoch(self, plan: Plan, vocabulary: Vocabulary, counts: Array) -> None:
        settings, tables, schedule, batch_words = plan.settings, plan.tables, plan.schedule, plan.limits.job
        facts = {
            "vocabulary": _digest(vocabulary.words),
            "tags": (vocabulary.tag_rows, _digest(vocabulary.tags)),
            "word counts or sample": _checksum(tables.keep, tables.cumulative, np.ascontiguousarray(counts)),
            **{field.name: getattr(settings, field.name) for field in dataclasses.fields(settings)},
            "objective": settings.objective is not None,
            **schedule._asdict(),
            "seed": plan.seed,
            "lock factors": _checksum(*tables.locks),
            "initial weights": _checksum(*tables.weights),
        }
        self._check_agreement(facts)

        self._replicas = {name: Replica(table) for name, table in tables.weights.in_use().items()}
        self._round_jobs = max(self._round_words // max(batch_words, 1), self._workers)
        self._settings, self._schedule, self._alpha = settings, schedule, schedule.alpha
        self._plan(tables, counts, self._round_jobs * max(batch_words, 1) * self.shard.size)
        self._estimate_curvature()
        #: Which rank trains each tag. Those that several do are merged in every round.
        self._trainers = np.full(len(tables.weights.docs), _UNSEEN, np.int32)
        self._shared_tags: list[Array] = []
        self._last, self._ranks.bytes_sent = (0, 0), 0

    def _plan(self, tables: Tables, counts: Array, round_words: int) -> None:
        """Rank the rows of each table by use, and find how many rounds each may wait."""
        settings, tags = self._settings, len(tables.weights.docs)
        shares = _uses_a_word(tables, counts, settings.negative)
        self._uses = {"docs": (np.arange(0, tags, tags // 1000 + 1), np.broadcast_to(1.0, tags))} if tags else {}
        self._periods: dict[str, Array] = {}
        words_so_far = self._epoch_words * (self._schedule.epoch + 0.5)
        held_back = _SHARE_HELD_BACK * words_so_far / max(self.shard.size - 1, 1)
        for name, share in shares.items():
            if name not in self._replicas or not len(share) or (name == "words" and not settings.traits.reads_words):
                continue
            order, per_round = np.argsort(-share, kind="stable"), np.maximum(share * round_words, 1e-30)
            rounds = np.clip(held_back / round_words, _FEWEST_USES / per_round, _MOST_USES / per_round)
            periods = 2 ** np.floor(np.log2(np.maximum(rounds, 1)))
            self._uses[name], self._periods[name] = (order, share), periods[order]
            # A word is in the window of each of its neighbours, and in skip-gram is predicted from each.
            repeats = settings.window + 1 if name in ("words", "ngrams") or settings.traits.pairs else 1
            uses = per_round * np.minimum(periods, self._epoch_words / round_words)
            self._replicas[name].updates[: len(share)] = uses * repeats / self.shard.size

    def _estimate_curvature(self) -> None:
        found = curvatures(self._settings, {name: each.base for name, each in self._replicas.items()}, self._uses)
        for name, replica in self._replicas.items():
            replica.curvature = found[name]

    def _check_agreement(self, facts: dict[str, Any]) -> None:
        everyone = self._ranks.gather(facts)
        for rank, theirs in enumerate(everyone):
            if differing := [name for name in facts if theirs.get(name) != everyone[0][name]]:
                raise ValueError(
                    f"rank {rank} differs from rank 0 in: {', '.join(differing)}. "
                    "Every rank must build the same model from the same corpus, with the same seed."
                )

    def across_ranks(self, mapper: Mapper) -> Mapper:
        def across_ranks(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
            waiting, size = iter(items), self.shard.size
            while batch := list(itertools.islice(waiting, size * self._workers)):
                found = self._ranks.gather(list(mapper(function, batch[self.shard.rank :: size])))
                yield from (found[k % size][k // size] for k in range(len(batch)))

        return across_ranks

    def may_queue(self, ring: Ring) -> bool:
        return ring.waiting() < self._round_jobs  # enough to keep workers busy during a merge

    def after(self, parcel: Parcel) -> None:
        self._last, self._alpha = (
            (parcel.number, parcel.words_before),
            float(self._schedule.at(self._schedule.progress(parcel.texts_before, parcel.words_before))),
        )
        if len(parcel.tags):
            owner, before = self.shard.owner(parcel.number), self._trainers[parcel.tags]
            shared = (before != _UNSEEN) & (before != owner)
            self._trainers[parcel.tags] = np.where(shared, _SHARED, owner)
            self._shared_tags.append(parcel.tags[shared])
            words = np.repeat(np.diff(parcel.word_ends, prepend=0), np.diff(parcel.tag_ends, prepend=0))
            np.add.at(self._replicas["docs"].updates, parcel.tags, (words / self.shard.size).astype(np.float32))
        turn, within = divmod(parcel.number + 1, self._round_jobs * self.shard.size)
        if within == 0:
            if turn % 8 == 0 or turn <= 4:
                self._estimate_curvature()
            longest = turn & -turn  # the longest period that divides this turn
            due = {
                name: self._uses[name][0][: found.searchsorted(longest, "right")]
                for name, found in self._periods.items()
            }
            if self._shared_tags:
                due["docs"], self._shared_tags = np.unique(np.concatenate(self._shared_tags)), []
            self._merge((turn, *self._last), due)
            if "docs" in due:
                self._replicas["docs"].updates[due["docs"]] = 0

    def _merge(self, position: tuple[int, ...], due: Mapping[str, Array]) -> None:
        names = sorted(due)
        replicas = [self._replicas[name] for name in names]
        step = max(_CHUNK_BYTES // (4 * self._settings.hidden), 1)
        # The lengths go along, so that ranks which disagree stop at once and not in different chunks.
        longest = max(map(len, due.values()), default=0)
        for start in range(0, longest, step):
            rows = [np.sort(due[name][start : start + step]) for name in names]
            merge(self._ranks, (*position, longest), replicas, rows, self._alpha)

    def end_epoch(self, totals: Totals) -> Totals:
        self._merge((-1, *self._last), {name: np.arange(len(replica.base)) for name, replica in self._replicas.items()})
        self._replicas = {}
        sent, everyone = zip(*self._ranks.gather((self._ranks.bytes_sent, totals)), strict=True)
        totals = Totals.of(everyone)
        logger.info("ranks exchanged %i bytes, %.1f for each word", sum(sent), sum(sent) / max(totals.raw_words, 1))
        return totals

    def wait_for_all(self) -> None:
        self._ranks.gather(None)

    def close(self) -> None:
        self._replicas = {}
        self._ranks.close()
