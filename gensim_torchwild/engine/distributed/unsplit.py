"""A run that several machines cannot share: rank 0 trains it, and the others get the model after each epoch."""

from __future__ import annotations

from ...corpus.job import Decoder, Vocabulary
from ...kernels.interface import Tally
from ..epoch import EpochConfig
from ..trainer import Cluster
from . import agreement
from .ranks import Ranks


class Unsplit(Cluster):
    def __init__(self, ranks: Ranks) -> None:
        self._ranks = ranks
        self.rank = ranks.rank
        self.size = ranks.size

    def begin_epoch(self, config: EpochConfig, vocabulary: Vocabulary, decoder: Decoder) -> None:
        agreement.check(self._ranks, agreement.model_facts(config, vocabulary))
        self._tables = config.tables.weights.in_use()

    def end_epoch(self, totals: Tally, goes_on: bool) -> Tally:
        for table in self._tables.values():
            self._ranks.from_first(table)
        self._tables = {}
        return Tally(*self._ranks.gather(totals)[0])

    def wait_for_all(self) -> None:
        self._ranks.gather(None)

    def close(self) -> None:
        self._ranks.close()
