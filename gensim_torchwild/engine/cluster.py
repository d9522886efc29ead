"""The points at which the machines of a run meet. This base class is the run of one machine."""

from __future__ import annotations

from collections.abc import Mapping

from ..corpus.files import TextFiles
from ..corpus.iterables import Vocabulary
from ..corpus.jobs import Parcel, Share
from ..corpus.sources import Mapper
from ..kernels.interface import Array, Settings
from .epoch import Schedule
from .ring import Ring, Totals


class Cluster:
    share = Share()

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
        """Before any job: make sure that all machines start from the same model."""

    def spread(self, mapper: Mapper) -> Mapper:
        """Widen a `map` over this machine's workers to one over all machines."""
        return mapper

    def may_queue(self, ring: Ring) -> bool:
        """Whether the corpus may be read further ahead of the workers."""
        return True

    def after(self, parcel: Parcel) -> None:
        """Called for every job of every machine, in order."""

    def end_epoch(self, totals: Totals) -> Totals:
        """Workers are at rest: make the models equal, and add up everyone's totals."""
        return totals

    def wait_for_all(self) -> None:
        """After the last callback, so that no machine returns before a checkpoint is written."""

    def close(self) -> None:
        """The run is over, or has failed."""
