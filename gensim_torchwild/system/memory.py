"""Anonymous shared memory, as a `memfd`.

It is not bounded by /dev/shm, is never written to a disk, cannot be opened by another user, and does not outlive the
processes that hold it. A system without it trains on threads.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import io
import itertools
import math
import mmap
import os
import sys
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from .arrays import Array

_libc: Any = sys.platform == "linux" and ctypes.CDLL(None, use_errno=True)
#: This is the C library's, since conda's Pythons are built without `os.memfd_create`.
_memfd_create: Any = getattr(_libc, "memfd_create", None)
#: Linux's flags.
_CLOSE_ON_EXEC = 1
_MAP_FIXED = 0x10
_REMAP_FIXED = 3
_HUGE_PAGES = 14
serial = itertools.count().__next__
#: How many times this process, and those that it was forked from, have forked.
forks = 0


class _Mapping(mmap.mmap):
    #: The region behind an array that `Region.private` has made.
    region: Region | None = None


class Layout(NamedTuple):
    """What a worker needs, beside the descriptor, to see a region as the same array."""

    serial: int
    shape: tuple[int, ...]
    dtype: str

    @property
    def size(self) -> int:
        return max(math.prod(self.shape) * np.dtype(self.dtype).itemsize, 1)


class Shared(Protocol):
    """Memory that a worker can map."""

    descriptor: int
    layout: Layout


class RefusedError(OSError):
    """The system gives no shared memory of that size, however much is free."""


def available() -> bool:
    return bool(_memfd_create)


def shortage(size: int, cause: object) -> MemoryError:
    return MemoryError(
        f"training needs {size / 1e6:,.1f} MB more of memory ({cause}); raise the limit, make the model smaller, "
        "or use Torchwild(processes='never'), which trains in place"
    )


@contextlib.contextmanager
def _asking_for(size: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOMEM, errno.ENOSPC):
            raise shortage(size, error.strerror) from error
        if error.errno is None:  # a signal handler raised it
            raise
        limit = "; see `ulimit -f`" if error.errno == errno.EFBIG else ""
        raise RefusedError(
            f"the system refuses {size / 1e6:,.0f} MB of shared memory: {error.strerror}{limit}"
        ) from error


def map_array(descriptor: int, layout: Layout, access: int = mmap.ACCESS_WRITE) -> Array:
    with _asking_for(layout.size):
        return np.ndarray(layout.shape, layout.dtype, _Mapping(descriptor, layout.size, access=access))


class Region:
    """One shared array, of zeros at first. Its memory is freed once nothing refers to it or maps it."""

    def __init__(self, shape: tuple[int, ...], dtype: Any, reserved: int | None = None) -> None:
        """All its bytes are `reserved` by default, so that a shortage is an exception now, and no bus error later."""
        self.layout = Layout(serial(), shape, np.dtype(dtype).str)
        self._forks = forks
        with _asking_for(self.layout.size):
            self.descriptor = _memfd_create(b"gensim_torchwild", _CLOSE_ON_EXEC)
            if self.descriptor < 0:
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
            # The file closes the descriptor when the region is freed. It does so in C, because a finaliser in Python
            # could run a signal handler, whose exception would then be dropped.
            self._closer = weakref.ref(self, io.FileIO(self.descriptor).__exit__)  # type: ignore[arg-type]
            os.fchmod(self.descriptor, 0o600)
            os.ftruncate(self.descriptor, self.layout.size)
            os.posix_fallocate(self.descriptor, 0, reserved or self.layout.size)

    def shared(self) -> Array:
        return map_array(self.descriptor, self.layout)

    def tensor(self) -> Any:
        """Return the region as a float32 torch tensor whose `is_shared()` is true."""
        import torch

        path = f"/proc/self/fd/{self.descriptor}"
        count = math.prod(self.layout.shape)
        try:
            flat = torch.from_file(path, shared=True, size=count, dtype=torch.float32, device="cpu")
            return flat.view(self.layout.shape)
        except RuntimeError:  # a sandbox may have no such path
            return torch.from_numpy(self.shared())

    def private(self) -> Array:
        """Return a copy-on-write array, which behaves as any other, in a fork too."""
        array = map_array(-1, self.layout, mmap.ACCESS_COPY)
        # Python's own mapping of the region would keep a descriptor, and so the memory, past `leave_region`.
        _map(array.ctypes.data, self.layout.size, _MAP_FIXED, self.descriptor)
        array.base.region = self  # type: ignore[union-attr]
        return array


def _map(start: int, size: int, flags: int, descriptor: int) -> int:
    _libc.mmap.restype = ctypes.c_ssize_t
    access = mmap.PROT_READ | mmap.PROT_WRITE
    place = ctypes.c_void_p(start), ctypes.c_size_t(size)
    with _asking_for(size):
        if (found := _libc.mmap(*place, access, mmap.MAP_PRIVATE | flags, descriptor, ctypes.c_long(0))) == -1:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return int(found)


def leave_region(array: Array) -> None:
    """Give an array from `Region.private` ordinary memory, at the same address and in one step, and let the region go.

    Otherwise every row that is written in place would be in memory twice.
    """
    if isinstance(array.base, _Mapping) and (region := array.base.region) and region.layout.shape == array.shape:
        copy = ctypes.c_void_p(_map(0, array.nbytes, mmap.MAP_ANONYMOUS, -1))
        size = ctypes.c_size_t(array.nbytes)
        _libc.madvise(copy, size, _HUGE_PAGES)
        ctypes.memmove(copy, array.ctypes.data, array.nbytes)
        if _libc.mremap(copy, size, size, _REMAP_FIXED, ctypes.c_void_p(array.ctypes.data)) == -1:
            _libc.munmap(copy, size)
        array.base.region = None


def release(array: Array) -> None:
    """Hand back the pages of an array that is mapped from a file. The system keeps them while it has room."""
    if isinstance(mapping := getattr(array.base, "obj", None), mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        mapping.madvise(mmap.MADV_DONTNEED)


def trim() -> None:
    """Hand back what threads have freed. glibc would keep it in their arenas, which no later work uses."""
    if hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(0)


def region_under(array: Array) -> Region | None:
    """Return the region behind an array from `Region.private`, unless a forked process may be reading it too."""
    region = array.base.region if isinstance(array.base, _Mapping) else None
    return region if region and region._forks == forks and region.layout.shape == array.shape else None


def _count_fork() -> None:
    global forks
    forks += 1


def after_fork(in_child: Callable[[], None], before: Callable[[], None] = lambda: None) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=before, after_in_child=in_child)


after_fork(lambda: None, before=_count_fork)
