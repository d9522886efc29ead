"""Anonymous shared memory, as a `memfd`.

It is not bounded by /dev/shm, is never written to a disk, cannot be opened by another user, and does not outlive the
processes that hold it. A system without it trains on threads.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import itertools
import math
import mmap
import os
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from . import linux, machine
from .arrays import HUGE_PAGE, Array

_NAME = "gensim_torchwild"
serial = itertools.count().__next__
_open_regions: weakref.WeakSet[Region] = weakref.WeakSet()
_forks = 0


class Layout(NamedTuple):
    """What a worker needs, beside the descriptor, to see a region as the same array."""

    serial: int
    shape: tuple[int, ...]
    dtype: str
    on_disk: bool = False

    @property
    def size(self) -> int:
        """Bytes, in whole huge pages if there is enough to fill one."""
        size = max(math.prod(self.shape) * np.dtype(self.dtype).itemsize, 1)
        unit = HUGE_PAGE if size >= HUGE_PAGE else mmap.PAGESIZE
        return -(-size // unit) * unit


class Shared(Protocol):
    """Memory that a worker can map."""

    descriptor: int
    layout: Layout


def available() -> bool:
    try:
        os.close(linux.memfd_create(_NAME))
    except OSError:
        return False
    return True


def refusal(size: int) -> str | None:
    """Why the system would not give a region of this size however much memory is free, if it would not."""
    descriptor = linux.memfd_create(_NAME)
    try:
        os.ftruncate(descriptor, size + HUGE_PAGE)
        os.posix_fallocate(descriptor, 0, 1)
    except OSError as error:
        if error.errno == errno.EFBIG:
            return f"the limit on the size of files, `ulimit -f`, is below the {size / 1e6:,.0f} MB that they share"
        return f"the system refuses to reserve shared memory: {error.strerror}"
    finally:
        os.close(descriptor)
    return None


def forks() -> int:
    """How many times this process has forked. A child sees each region that was open at the time."""
    return _forks


def shortage(size: int, cause: object) -> MemoryError:
    return MemoryError(
        f"training needs {size / 1e6:,.1f} MB more of memory ({cause}); raise the limit, make the model smaller, "
        "or use Torchwild(processes='never'), which trains in place"
    )


def map_array(descriptor: int, layout: Layout) -> Array:
    """Map a region until the array is collected. Unlike the `mmap` module, this holds no descriptor, and
    can start on the boundary that huge pages need."""
    span = layout.size + HUGE_PAGE
    try:
        reserved = linux.mmap(None, span, 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1)
        start = reserved + -reserved % HUGE_PAGE
        memory = (ctypes.c_char * layout.size).from_address(start)
        weakref.finalize(memory, linux.munmap, reserved, span).atexit = False
        linux.mmap(start, layout.size, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED | linux.MAP_FIXED, descriptor)
    except OSError as error:
        raise shortage(layout.size, error.strerror) from error
    if not layout.on_disk:
        linux.madvise(start, layout.size, linux.MADV_HUGEPAGE)
    return np.ndarray(layout.shape, layout.dtype, memoryview(memory))


def give_back(array: Array, shared: bool) -> None:
    """Return the whole pages of a contiguous array to the system. They read as zeros afterwards."""
    start = array.ctypes.data + -array.ctypes.data % mmap.PAGESIZE
    size = (array.ctypes.data + array.nbytes - start) // mmap.PAGESIZE * mmap.PAGESIZE
    linux.madvise(start, size, linux.MADV_REMOVE if shared else linux.MADV_DONTNEED)


class Region:
    """One shared array. Call `reserve` on its bytes before writing them."""

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        self.layout = Layout(serial(), shape, np.dtype(dtype).str)
        self._forks_before = _forks
        self.descriptor = linux.memfd_create(_NAME)
        self._close = weakref.finalize(self, os.close, self.descriptor)
        os.fchmod(self.descriptor, 0o600)
        self._reserved = 0
        try:
            os.ftruncate(self.descriptor, self.layout.size)
        except OSError as error:
            raise shortage(self.layout.size, error.strerror) from error
        self.array = map_array(self.descriptor, self.layout)
        self._mappings: list[Any] = [self.array]
        _open_regions.add(self)
        # Otherwise the caller, which writes every page first, would get them all on its own node.
        if len(nodes := machine.numa_nodes()) > 1:
            with contextlib.suppress(OSError):
                linux.interleave(self.array.ctypes.data, self.layout.size, nodes)

    @classmethod
    def zeros(cls, shape: tuple[int, ...], dtype: Any) -> Region:
        region = cls(shape, dtype)
        region.reserve(region.array.nbytes)
        return region

    @property
    def inherited(self) -> bool:
        """Whether a forked child may be reading it."""
        return _forks != self._forks_before

    def reserve(self, size: int) -> None:
        """Claim the first `size` bytes now, so that a shortage is an exception here and not a bus error later."""
        start, stop = self._reserved, min(size + -size % HUGE_PAGE, self.layout.size)
        if stop <= start:
            return
        try:
            # Linux 6.1 and later turn a range with any page in it into a huge page, on request.
            for at in range(start, stop, HUGE_PAGE):
                os.posix_fallocate(self.descriptor, at, 1)
            linux.madvise(self.array.ctypes.data + start, stop - start, linux.MADV_COLLAPSE)
            os.posix_fallocate(self.descriptor, start, stop - start)
        except OSError as error:
            raise shortage(self.layout.size, error.strerror) from error
        self._reserved = stop

    def tensor(self) -> Any:
        """The region as a float32 torch tensor whose `is_shared()` is true."""
        import torch

        path = f"/proc/self/fd/{self.descriptor}"
        try:
            flat = torch.from_file(path, shared=True, size=self.array.size, dtype=torch.float32, device="cpu")
        except RuntimeError:  # a sandbox with no such path: the same memory, through our own mapping
            return torch.from_numpy(self.array)
        self._mappings.append(flat.numpy())
        return flat.view(self.array.shape)

    def close(self) -> None:
        """The memory is freed once no process maps it."""
        _open_regions.discard(self)
        self._close()

    def _copy_on_write(self) -> None:
        for array in self._mappings:
            protection, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | linux.MAP_FIXED
            linux.mmap(array.ctypes.data, max(array.nbytes, 1), protection, flags, self.descriptor)
        self.close()


def _count_fork() -> None:
    global _forks
    _forks += 1


def _detach() -> None:
    """A forked child goes on seeing the regions, but what it writes stays its own."""
    for region in list(_open_regions):
        region._copy_on_write()


def after_fork(in_child: Callable[[], None], before: Callable[[], None] = lambda: None) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=before, after_in_child=in_child)


after_fork(_detach, before=_count_fork)
