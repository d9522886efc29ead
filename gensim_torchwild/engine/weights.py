"""Lending a model's arrays to the engine, and taking them back. Call it only while signals are held.

While it trains, the model holds `live` arrays that a kernel can use: views of shared torch tensors when workers are
processes. Afterwards it holds its own arrays again, with the trained values in them. A table in a file of its
own never moves.

The rule: whoever looks at the model, from a thread, a signal handler or a forked child, finds only rows that training
gave it. So an array is filled before the model shows it, and emptied only if nothing can reach it. The one exception
needs a process with no other thread, where nobody can look: there a large table moves in chunks, and the source of
each is released at once, so that it is never in memory twice.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..kernels.tables import Weights
from ..system import machine, memory, table_file
from ..system.arrays import CACHE_LINE, Array, aligned
from ..system.memory import Region, Shared, give_back, shortage

#: Where a table is kept: an object and the name of its attribute.
Place = tuple[Any, str]

_CHUNK_BYTES, _ALIGNED_BYTES = 16 << 20, 128 << 20


def kernel_ready(array: Array) -> bool:
    return bool(array.dtype == np.float32 and array.flags.c_contiguous and array.flags.aligned)


def _chunks(array: Array) -> Iterator[slice]:
    step = max(_CHUNK_BYTES // (4 * array.shape[1]), 1)
    return (slice(start, start + step) for start in range(0, len(array), step))


def _straddles_lines(table: Array) -> bool:
    """Whether each row could start on a cache line, in a copy of modest size, and does not."""
    fits = type(table) is np.ndarray and 0 < table.nbytes <= _ALIGNED_BYTES and table.strides[0] % CACHE_LINE == 0
    return fits and table.ctypes.data % CACHE_LINE != 0


def _nobody_can_look() -> bool:
    return len(sys._current_frames()) == 1


class _Loan:
    """One array, which may be in several places."""

    def __init__(self, places: list[Place], share: bool, align: bool) -> None:
        self.places = places
        self.original: Array = getattr(*places[0])
        self.live = self.original
        self.region: Region | None = None
        self._probe = object()
        self._usable = kernel_ready(self.original) and self.original.flags.writeable
        self.file = table_file.file_of(self.original) if self._usable else None
        if share and self.original.size and not self.file:
            self._move_in(Region(self.original.shape, np.float32))
        elif not self._usable:
            self.live = np.array(self.original, np.float32, order="C")
            self._show(self.live)
        elif align and _straddles_lines(self.original):
            self.live = aligned(self.original.size, np.float32).reshape(self.original.shape)
            self.live[:] = self.original
            self._show(self.live)

    def _show(self, array: Array) -> None:
        for place in self.places:
            setattr(*place, array)

    def _unreachable(self, name: str, but_for: int = 0) -> bool:
        """Whether only this object refers to one of its arrays, and that many others. A view refers to its base."""
        return sys.getrefcount(getattr(self, name)) == sys.getrefcount(getattr(self, "_probe")) + but_for  # noqa: B009

    def _move_in(self, region: Region) -> None:
        self.region, self.live = region, region.tensor().numpy()
        large = self.original.nbytes > _CHUNK_BYTES
        releasable = large and self._usable and _owns_memory(self.original)
        at_once = releasable and _nobody_can_look() and self._unreachable("original", but_for=len(self.places))
        needed, emptied = _CHUNK_BYTES if at_once else self.live.nbytes, 0
        try:
            if large and needed > (free := machine.free_memory()):
                raise shortage(needed, f"only {free / 1e6:,.1f} MB are free")
            for rows in _chunks(self.live):
                region.reserve(self.live[: rows.stop].nbytes)
                region.array[rows] = self.original[rows]
                if at_once:
                    emptied = rows.stop
                    give_back(self.original[rows], shared=False)
        except BaseException:
            if emptied:
                self.original[:emptied] = region.array[:emptied]
            region.close()
            raise
        self._show(self.live)
        if releasable and not at_once and self._unreachable("original"):
            give_back(self.original, shared=False)

    def settle(self) -> None:
        """Write the trained values back. A place that was given another array meanwhile keeps it."""
        if self.live is self.original:
            return
        region, places = self.region, self._showing_live()
        receives = self.original.flags.writeable and self.original.dtype.kind == "f"
        own = self.original if self._usable else np.empty_like(self.live) if region else self.live
        at_once = region and not region.inherited and _nobody_can_look() and self._unreachable("live", len(places))
        source = region.array if region else self.live
        for rows in _chunks(source):
            if own is not source:
                own[rows] = source[rows]
            if receives and own is not self.original:
                self.original[rows] = source[rows]
            if at_once:
                give_back(source[rows], shared=True)
        self.places = self._showing_live()
        self._show(own)
        if region:
            region.close()

    def _showing_live(self) -> list[Place]:
        return [place for place in self.places if getattr(*place, None) is self.live]


def _owns_memory(array: Array) -> bool:
    """Whether an array's memory is private to it, perhaps through a chain of bases that nothing else holds."""
    link: Any = array
    while not (isinstance(link, (bytes, bytearray)) or (type(link) is np.ndarray and link.flags.owndata)):
        if type(link) not in (np.ndarray, memoryview):
            return False
        link, probe = link.obj if isinstance(link, memoryview) else link.base, object()
        if sys.getrefcount(link) != sys.getrefcount(probe) + 1:
            return False
    return True


class Loans:
    def __init__(self, share: bool, align: bool = False) -> None:
        self._share, self._align = share, align
        self._loans: list[_Loan] = []
        self._forks = memory.forks()

    def borrow(self, places: Mapping[str, Place]) -> tuple[Weights, bool]:
        """The live arrays, and whether any is new. Call it before each epoch: a callback may have replaced them.

        A place whose name is not one of `Weights` is another name for one that is.
        """
        new = self._regroup(places)
        if self._share and self._forks != memory.forks():
            self.settle()  # a child forked by a callback keeps that epoch's weights, as it would under gensim
        for group in self._regroup(places):
            self._loans.append(_Loan(group, self._share, self._align))
        return Weights(**{name: getattr(*place) for name, place in places.items() if name in Weights._fields}), bool(
            new
        )

    def _regroup(self, places: Mapping[str, Place]) -> list[list[Place]]:
        """Settle the loans that the model no longer shows, and give the places of each array that has no loan."""
        groups: dict[int, list[Place]] = {}  # tables that are one array stay one array
        for place in places.values():
            groups.setdefault(id(getattr(*place)), []).append(place)
        for loan in self._loans[:]:
            if id(loan.live) in groups:
                loan.places = groups.pop(id(loan.live))
            else:
                self._loans.remove(loan)
                loan.settle()
        return list(groups.values())

    def rest(self) -> None:
        """The epoch is over. Forks until now were not a callback's."""
        self._forks = memory.forks()

    def regions(self) -> dict[int, Shared]:
        """By the `id` of the live array."""
        return {id(loan.live): shared for loan in self._loans if (shared := loan.region or loan.file)}

    def settle(self) -> None:
        while self._loans:
            self._loans.pop().settle()
