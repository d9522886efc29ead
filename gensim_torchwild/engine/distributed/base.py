"""The points at which the machines of a run meet. This base class is the run of one machine."""

from __future__ import annotations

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


class Cluster:
    rank, size = 0, 1
    #: Whether the machines share the jobs. If not, rank 0 trains them all.
    splits = False

    def across_ranks(self, mapper: Mapper) -> Mapper:
        """Widen a `map` over this machine's cores to one over all machines."""
        return mapper

    def before_reading(self, files: TextFiles | None, limits: Limits) -> None:
        """Make sure that all machines will cut the corpus alike."""

    def begin_epoch(self, config: EpochConfig, vocabulary: Vocabulary, counts: Array, seen: Array) -> None:
        """Before any job: make sure that all machines start from the same model. `seen` is for `usage.Usage`."""

    def may_queue(self, ring: Ring) -> bool:
        """Whether the corpus may be read further ahead of the workers."""
        return True

    def owns(self, parcel: Parcel) -> bool:
        return True

    def after(self, parcel: Parcel, lookups: Lookups) -> None:
        """Called for every job of every machine, in order."""

    def end_epoch(self, totals: Totals) -> Totals:
        """Workers are at rest: make the models equal, and add up everyone's totals."""
        return totals

    def wait_for_all(self) -> None:
        """After the last callback, so that no machine returns before a checkpoint is written."""

    def close(self) -> None:
        """The run is over, or has failed."""
