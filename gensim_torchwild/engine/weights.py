"""The model's tables while they train.

While it trains, the model holds `live` arrays that a kernel can use: views of shared torch tensors when workers are
processes. Afterwards it holds its own arrays again, with the trained values in them.

An array is filled before the model shows it, and none is ever emptied. So whoever looks, from a thread, a signal
handler or a forked child, finds only rows that training gave it. A table that was made in shared memory, or in a file
of its own, needs no second copy for that.
"""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..kernels.tables import Weights
from ..system import machine, memory, table_file
from ..system.arrays import CACHE_LINE, Array, aligned
from ..system.memory import Region, Shared

#: Where a table is kept: an object and the name of its attribute.
Attribute = tuple[Any, str]

_CHUNK_FLOATS, _ALIGNED_BYTES = 1 << 18, 128 << 20
_shared_tables: weakref.WeakSet[_LiveTable] = weakref.WeakSet()


def kernel_ready(array: Array) -> bool:
    return bool(array.dtype == np.float32 and array.flags.c_contiguous and array.flags.aligned)


def _make_equal(target: Array, source: Array) -> None:
    """Write only where they differ: two mappings of one region mostly have the same pages."""
    step = max(_CHUNK_FLOATS // source.shape[1], 1)
    for rows in (slice(start, start + step) for start in range(0, len(source), step)):
        if not np.array_equal(target[rows], source[rows]):
            target[rows] = source[rows]


def _straddles_lines(table: Array) -> bool:
    """Whether each row could start on a cache line, in a copy of modest size, and does not."""
    fits = type(table) is np.ndarray and 0 < table.nbytes <= _ALIGNED_BYTES and table.strides[0] % CACHE_LINE == 0
    return fits and table.ctypes.data % CACHE_LINE != 0


class _LiveTable:
    """One array, which may be in several places."""

    def __init__(self, places: list[Attribute], share: bool, align: bool) -> None:
        original: Array = getattr(*places[0])
        self.places, self._original, self.live = places, original, original
        self._usable = kernel_ready(original) and original.flags.writeable
        self.file = table_file.file_of(original) if self._usable else None
        self.region: Region | None = None
        if share and original.size and not self.file:
            self.region = memory.region_under(original) if self._usable else None
            if not self.region and 4 * original.size > (free := machine.free_memory()):
                raise memory.shortage(4 * original.size, f"only {free / 1e6:,.1f} MB are free")
            self.region = self.region or Region(original.shape, np.float32)
            self.live = self.region.tensor().numpy()
            _make_equal(self.live, original)
            _shared_tables.add(self)
        elif not self._usable or (align and _straddles_lines(original)):
            self.live = aligned(original.size, np.float32).reshape(original.shape)
            self.live[:] = original
        else:
            memory.leave_region(original)

    def show(self, array: Array, instead_of: Array) -> None:
        """A place that was given another array meanwhile keeps it."""
        for place in self.places:
            if getattr(*place, None) is instead_of:
                setattr(*place, array)

    def begin(self) -> None:
        self.show(self.live, self._original)

    def settle(self) -> None:
        """Write the trained values back. It may be interrupted, and called again."""
        if self.live is not self._original:
            if self._original.flags.writeable and self._original.dtype.kind == "f":
                _make_equal(self._original, self.live)
            self.show(self._original if self._usable else np.array(self.live), self.live)
        _shared_tables.discard(self)


def _detach() -> None:
    """A forked child goes on seeing the shared weights, but what it writes stays its own."""
    for table in _shared_tables:
        assert table.region
        table.show(table.region.private(), table.live)
        table.live = table._original
    _shared_tables.clear()


memory.after_fork(_detach)


class LiveTables:
    def __init__(self, share: bool, align: bool = False) -> None:
        self._share, self._align = share, align
        self._tables: list[_LiveTable] = []
        self._forks = memory.forks

    def bind(self, places: Mapping[str, Attribute]) -> tuple[Weights, bool]:
        """The live arrays, and whether any is new. Call it before each epoch: a callback may have replaced them.

        A place whose name is not one of `Weights` is another name for one that is.
        """
        new = bool(self._regroup(places))
        if self._share and self._forks != memory.forks:
            self.settle()  # a child forked by a callback keeps that epoch's weights, as it would under gensim
        for group in self._regroup(places):
            self._tables.append(_LiveTable(group, self._share, self._align))
            self._tables[-1].begin()
        return Weights(**{name: getattr(*place) for name, place in places.items() if name in Weights._fields}), new

    def _regroup(self, places: Mapping[str, Attribute]) -> list[list[Attribute]]:
        """Settle the tables that the model no longer shows, and give the places of each array that is new."""
        groups: dict[int, list[Attribute]] = {}  # tables that are one array stay one array
        for place in places.values():
            groups.setdefault(id(getattr(*place)), []).append(place)
        for table in self._tables[:]:
            if id(table.live) in groups:
                table.places = groups.pop(id(table.live))
            else:
                table.settle()
                self._tables.remove(table)
        return list(groups.values())

    def rest(self) -> None:
        """The epoch is over. Forks until now were not a callback's."""
        self._forks = memory.forks

    def regions(self) -> dict[int, Shared]:
        """By the `id` of the live array."""
        return {id(table.live): shared for table in self._tables if (shared := table.region or table.file)}

    def settle(self) -> None:
        while self._tables:
            self._tables[-1].settle()
            self._tables.pop()
