"""Lending a model's arrays to the engine, and taking them back.

While it trains, the model holds `live` arrays that a kernel can use: views of shared torch tensors when
workers are processes. Afterwards it holds its own arrays again, with the trained values in them. They
must be private, or a child forked later would write into its parent's model.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..kernels.interface import Array
from . import machine
from .errors import uninterrupted
from .memory import Region, give_back, shortage

#: Where a table is kept: an object and the name of its attribute.
Place = tuple[Any, str]

_CHUNK_BYTES = 16 << 20


def kernel_ready(array: Array) -> bool:
    return bool(array.dtype == np.float32 and array.flags.c_contiguous and array.flags.aligned)


def _chunks(array: Array) -> Iterator[slice]:
    step = max(_CHUNK_BYTES // (4 * array.shape[1]), 1)
    return (slice(start, start + step) for start in range(0, len(array), step))


class _Loan:
    """One array. A large one moves in chunks, and the source of each is released, unless anything else
    can see that source: a reader must never find zeros."""

    def __init__(self, places: list[Place], share: bool) -> None:
        self.places = places
        self.original: Array = getattr(*places[0])
        self.live = self.original
        self.region: Region | None = None
        self._probe = object()
        self._usable = kernel_ready(self.original) and self.original.flags.writeable
        self._emptied = 0  # rows whose only copy is the live one
        if share and self.original.size:
            self.region = Region(self.original.shape, np.float32)
            self.live = self.region.tensor().numpy()
        elif not self._usable:
            self.live = np.array(self.original, np.float32, order="C")
        self._put(self.live)
        if self.region:
            try:
                self._move_in(self.region)
            except BaseException:
                if self._emptied:
                    self.original[: self._emptied] = self.live[: self._emptied]
                self._put(self.original)
                raise

    def _put(self, array: Array) -> None:
        for place in self.places:
            setattr(*place, array)

    def _only_ours(self, name: str) -> bool:
        """Whether nothing but this object refers to one of its arrays. A view refers to its base."""
        return sys.getrefcount(getattr(self, name)) == sys.getrefcount(getattr(self, "_probe"))  # noqa: B009

    def _move_in(self, region: Region) -> None:
        large = self.original.nbytes > _CHUNK_BYTES
        release = large and self._usable and self._only_ours("original") and _owns_memory(self.original)
        needed = _CHUNK_BYTES if release else self.live.nbytes
        if large and needed > (free := machine.free_memory()):
            raise shortage(needed, f"only {free / 1e6:,.1f} MB are free")
        for rows in _chunks(self.live):
            region.reserve(self.live[: rows.stop].nbytes)
            region.array[rows] = self.original[rows]
            if release:
                self._emptied = rows.stop
                give_back(self.original[rows], shared=False)

    def settle(self) -> None:
        """Write the trained values back. A place that was given another array meanwhile keeps it."""
        if self.live is self.original:
            return
        self.places = [place for place in self.places if getattr(*place, None) is self.live]
        receives = self.original.flags.writeable and self.original.dtype.kind == "f"
        own = self.original if self._usable else np.empty_like(self.live) if self.region else self.live
        self._put(own)
        release = self.region is not None and self._only_ours("live")
        source = self.region.array if self.region else self.live
        for rows in _chunks(source):
            if own is not source:
                own[rows] = source[rows]
            if receives and own is not self.original:
                self.original[rows] = source[rows]
            if release:
                give_back(source[rows], shared=True)
        if self.region:
            self.region.close()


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


class Weights:
    def __init__(self, share: bool) -> None:
        self._share = share
        self._loans: list[_Loan] = []

    def borrow(self, places: Mapping[str, Place]) -> dict[str, Array]:
        """The live arrays. Call it before each epoch: a callback may have replaced any of them."""
        groups: dict[int, list[Place]] = {}  # tables that are one array stay one array
        for place in places.values():
            groups.setdefault(id(getattr(*place)), []).append(place)
        with uninterrupted():
            for loan in self._loans[:]:
                if id(loan.live) in groups:
                    loan.places = groups.pop(id(loan.live))
                else:
                    self._loans.remove(loan)
                    loan.settle()
            for group in groups.values():
                self._loans.append(_Loan(group, self._share))
        return {name: getattr(*place) for name, place in places.items()}

    def regions(self) -> dict[int, Region]:
        """By the `id` of the live array."""
        return {id(loan.live): loan.region for loan in self._loans if loan.region}

    def settle(self) -> None:
        with uninterrupted():
            while self._loans:
                self._loans.pop().settle()
