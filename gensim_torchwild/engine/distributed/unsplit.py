"""A run that several machines cannot share: rank 0 trains it, and the others get the model after each epoch."""

from __future__ import annotations

import contextlib
import threading

from ...corpus.job import Decoder, Limits, Mapper, Vocabulary
from ...corpus.text.ranges import TextFiles
from ...kernels.interface import Tally
from ...system import threads
from ..epoch import EpochConfig
from ..errors import WorkerError
from ..trainer import Cluster
from . import agreement
from .ranks import Ranks

#: While it works, rank 0 says so this often, in seconds. So no wait times out, and a lost machine is still noticed.
_HEARTBEAT = 1.0


class Unsplit(Cluster):
    def __init__(self, ranks: Ranks) -> None:
        self._ranks, self.rank, self.size = ranks, ranks.rank, ranks.size
        self._done, self._heart = threading.Event(), threading.Thread()

    def _beat(self) -> None:
        with contextlib.suppress(WorkerError):  # the caller meets it again
            while not self._done.wait(_HEARTBEAT):
                self._ranks.gather(True)

    def _work(self) -> None:
        if self.rank == 0:
            self._done.clear()
            self._heart = threading.Thread(target=self._beat, daemon=True)
            threads.start(self._heart)

    def _rest(self) -> None:
        self._done.set()
        if self._heart.is_alive():
            self._heart.join()

    def _meet(self) -> None:
        self._rest()
        while self._ranks.gather(False)[0]:
            pass

    def before_reading(self, files: TextFiles | None, limits: Limits, mapper: Mapper) -> Mapper:
        self._work()
        return mapper

    def begin_epoch(self, config: EpochConfig, vocabulary: Vocabulary, decoder: Decoder) -> None:
        self._meet()
        agreement.check(self._ranks, agreement.model_facts(config, vocabulary))
        self._tables = config.tables.weights.in_use()
        self._work()

    def end_epoch(self, totals: Tally, unseen: bool) -> Tally:
        self._meet()
        for table in self._tables.values():
            self._ranks.from_first(table)
        self._tables = {}
        return Tally(*self._ranks.gather(totals)[0])

    def wait_for_all(self) -> None:
        self._ranks.gather(None)

    def close(self) -> None:
        self._rest()
        self._ranks.close()
