"""The model's tables while they train.

While it trains, the model holds *live* arrays that a kernel can use. Afterwards it holds its own arrays again, with the
trained values in them. Which array is live depends on the workers and on the model's own array:

    workers     the model's own array               the live array                        second copy
    ---------   ---------------------------------   -----------------------------------   -----------
    either      is in a `dv_mapfile`                that array; workers map the file      no
    threads     is writable, contiguous float32     that array                            no
    threads     the same, in a long run, but with   a copy whose rows start on cache      yes, up to
                rows that straddle cache lines      lines                                 128 MB
    threads     is read-only, or of another kind    a float32 copy, which the model keeps yes
    processes   was made in shared memory           a torch tensor over the same memory   no
    processes   is any other                        a torch tensor in new shared memory   yes

`build_vocab` makes a table in shared memory if the plan has processes. The model then holds a copy-on-write mapping of
it, which behaves as any array does, in a fork too.

An array is filled before the model shows it, and none is ever emptied. So whoever looks, from a thread, a signal
handler or a forked child, finds only rows that training gave it.
"""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..kernels.tables import Weights
from ..system import machine, memory, table_file
from ..system.arrays import CACHE_LINE, Array, aligned, is_kernel_ready, row_chunks
from ..system.memory import Region, Shared

#: Where a table is kept: an object and the name of its attribute.
Attribute = tuple[Any, str]

#: A larger table is not copied for the sake of alignment.
_ALIGNED_BYTES = 128 << 20
_shared_tables: weakref.WeakSet[_LiveTable] = weakref.WeakSet()


def _make_equal(target: Array, source: Array) -> None:
    """Copy a table, writing only where it differs. Two mappings of one region mostly share their pages."""
    for rows in row_chunks(0, *source.shape):
        if not np.array_equal(target[rows], source[rows]):
            target[rows] = source[rows]


def _straddles_lines(table: Array) -> bool:
    """Return whether a table's rows do not start on cache lines, though they would in a copy of modest size."""
    fits = type(table) is np.ndarray and 0 < table.nbytes <= _ALIGNED_BYTES and table.strides[0] % CACHE_LINE == 0
    return fits and table.ctypes.data % CACHE_LINE != 0


class _LiveTable:
    """One table in training. The model may hold it under several names, its `places`."""

    def __init__(self, places: list[Attribute], share: bool, align: bool) -> None:
        original: Array = getattr(*places[0])
        self.places = places
        self._original = original
        self.live = original
        self._usable = is_kernel_ready(original) and original.flags.writeable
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
        """Put one array in the place of another. A place that has been given a third meanwhile keeps that."""
        for place in self.places:
            if getattr(*place, None) is instead_of:
                object.__setattr__(*place, array)  # this leaves the norms, which another thread may be using

    def begin(self) -> None:
        self.show(self.live, self._original)

    def settle(self) -> None:
        """Write the trained values back. If this is interrupted, it can be called again."""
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
        self._share = share
        self._align = align
        self._tables: list[_LiveTable] = []
        self._forks = memory.forks

    def bind(self, places: Mapping[str, Attribute]) -> tuple[Weights, bool]:
        """Return the live arrays, and whether any is new. Call it before each epoch, as a callback may replace tables.

        A place whose name is not a field of `Weights` is a second name for one that is.
        """
        groups = self._regroup(places)
        new = bool(groups)
        if self._share and self._forks != memory.forks:
            self.settle()  # a child forked by a callback keeps that epoch's weights, as it would under gensim
            groups = self._regroup(places)
        for group in groups:
            self._tables.append(_LiveTable(group, self._share, self._align))
            self._tables[-1].begin()
        return Weights(**{name: getattr(*place) for name, place in places.items() if name in Weights._fields}), new

    def _regroup(self, places: Mapping[str, Attribute]) -> list[list[Attribute]]:
        """Settle the tables that the model no longer shows, and return the places of each array that is new."""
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
        """Note the fork count at the end of an epoch, so that a fork in the next callback is seen."""
        self._forks = memory.forks

    def regions(self) -> dict[int, Shared]:
        """Return the memory that workers can map, by the `id` of its live array."""
        return {id(table.live): shared for table in self._tables if (shared := table.region or table.file)}

    def settle(self) -> None:
        while self._tables:
            self._tables[-1].settle()
            self._tables.pop()
