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

from ..corpus.files import TextFiles
from ..corpus.iterables import Vocabulary
from ..corpus.jobs import Parcel, Share
from ..corpus.sources import Mapper
from ..kernels.interface import WEIGHTS, Array, Settings
from .cluster import Cluster
from .epoch import Schedule
from .merging import Replica, merge
from .ranks import Ranks
from .ring import Ring, Totals

logger = logging.getLogger("gensim_torchwild")

#: Words that a rank trains in a round, at least.
_ROUND_WORDS = int(os.environ.get("RW", 40_000))
#: A row is merged about when all ranks together have used it this often.
_USES_PER_MERGE = int(os.environ.get("UM", 128))
_CHUNK_BYTES = 16 << 20
_UNSEEN, _SHARED = -1, -2


def _digest(index: Mapping[Any, int] | None) -> int:
    return zlib.crc32(ascii(list((index or {}).items())).encode())


class TorchCluster(Cluster):
    def __init__(self, workers: int) -> None:
        self._ranks = Ranks()
        self.share = Share(self._ranks.rank, self._ranks.size)
        self._workers = max(self._ranks.gather(workers))

    def begin_epoch(
        self,
        settings: Settings,
        arrays: Mapping[str, Array],
        vocabulary: Vocabulary,
        schedule: Schedule,
        seed: int,
        files: TextFiles | None,
        batch_words: int,
    ) -> None:
        facts = {
            "vocabulary": _digest(vocabulary.words),
            "tags": (vocabulary.tag_rows, _digest(vocabulary.tags)),
            "word counts or sample": zlib.crc32(arrays["keep"], zlib.crc32(arrays["output_share"])),
            **{field.name: getattr(settings, field.name) for field in dataclasses.fields(settings)},
            "objective": settings.objective is not None,
            **schedule._asdict(),
            "batch_words": batch_words,
            "seed": seed,
            "corpus files": files and [os.path.getsize(path) for path in files.paths],
            "lock factors": zlib.crc32(arrays["word_locks"], zlib.crc32(arrays["doc_locks"])),
            "initial weights": [zlib.crc32(arrays[name].reshape(-1)) for name in WEIGHTS],
        }
        self._check_agreement(facts)

        self._replicas = {name: Replica(arrays[name]) for name in WEIGHTS if len(arrays[name])}
        self._round_jobs = max(-(-_ROUND_WORDS // max(batch_words, 1)), 2 * self._workers)
        round_words = self._round_jobs * max(batch_words, 1) * self.share.size
        uses = {"words": arrays["word_share"], "outputs": arrays["output_share"], "nodes": arrays["node_share"]}
        if settings.mode == "dbow":
            del uses["words"]
        self._ranked: dict[str, tuple[Array, Array]] = {}
        for name in uses.keys() & self._replicas.keys():
            order = np.argsort(-uses[name], kind="stable")
            self._ranked[name] = order, _USES_PER_MERGE / np.maximum(uses[name][order] * round_words, 1e-30)
        #: Which rank trains each tag. Those that several do are merged in every round.
        self._trainers = np.full(len(arrays["docs"]), _UNSEEN, np.int32)
        self._shared_tags: list[Array] = []
        self._last, self._ranks.bytes_sent = (0, 0), 0

    def _check_agreement(self, facts: dict[str, Any]) -> None:
        everyone = self._ranks.gather(facts)
        for rank, theirs in enumerate(everyone):
            if differing := [name for name in facts if theirs.get(name) != everyone[0][name]]:
                raise ValueError(
                    f"rank {rank} differs from rank 0 in: {', '.join(differing)}. "
                    "Every rank must build the same model from the same corpus, with the same seed."
                )

    def spread(self, mapper: Mapper) -> Mapper:
        def across_ranks(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
            waiting, size = iter(items), self.share.size
            while batch := list(itertools.islice(waiting, size * self._workers)):
                found = self._ranks.gather(list(mapper(function, batch[self.share.rank :: size])))
                yield from (found[k % size][k // size] for k in range(len(batch)))

        return across_ranks

    def may_queue(self, ring: Ring) -> bool:
        return ring.waiting() < self._round_jobs  # enough to keep workers busy during a merge

    def after(self, parcel: Parcel) -> None:
        self._last = parcel.number, parcel.words_before
        if len(parcel.tags):
            owner, before = self.share.owner(parcel.number), self._trainers[parcel.tags]
            shared = (before != _UNSEEN) & (before != owner)
            self._trainers[parcel.tags] = np.where(shared, _SHARED, owner)
            self._shared_tags.append(parcel.tags[shared])
        turn, within = divmod(parcel.number + 1, self._round_jobs * self.share.size)
        if within == 0:
            waited = turn & -turn  # rounds since the last merge of the rarest rows that are due
            due = {name: order[: periods.searchsorted(2 * waited)] for name, (order, periods) in self._ranked.items()}
            if self._shared_tags:
                due["docs"], self._shared_tags = np.unique(np.concatenate(self._shared_tags)), []
            self._merge((turn, *self._last), due)

    def _merge(self, position: tuple[int, ...], due: Mapping[str, Array]) -> None:
        names = sorted(due)
        replicas = [self._replicas[name] for name in names]
        step = max(_CHUNK_BYTES // (4 * max(replica.base.shape[1] for replica in replicas)), 1)
        # The lengths go along, so that ranks which disagree stop at once and not in different chunks.
        longest = max(map(len, due.values()))
        for start in range(0, max(longest, 1), step):
            merge(
                self._ranks,
                (*position, longest),
                replicas,
                [np.sort(due[name][start : start + step]) for name in names],
            )

    def end_epoch(self, totals: Totals) -> Totals:
        self._merge((-1, *self._last), {name: np.arange(len(replica.base)) for name, replica in self._replicas.items()})
        self._replicas = {}
        sent, everyone = zip(*self._ranks.gather((self._ranks.bytes_sent, totals)), strict=True)
        totals = Totals(*map(sum, zip(*everyone, strict=True)))
        logger.info("ranks exchanged %i bytes, %.1f for each word", sum(sent), sum(sent) / max(totals.raw_words, 1))
        return totals

    def wait_for_all(self) -> None:
        self._ranks.gather(None)

    def close(self) -> None:
        self._replicas = {}
        self._ranks.close()
