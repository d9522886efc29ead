"""Anonymous shared memory: a `memfd`, or else a temporary file with no name.

Neither is bounded by /dev/shm, can be opened by another user, or outlives the processes that hold it.
"""

from __future__ import annotations

import ctypes
import errno
import functools
import itertools
import math
import mmap
import os
import sys
import tempfile
import weakref
from typing import Any, NamedTuple

import numpy as np

from ..kernels.interface import Array

HUGE_PAGE = 2 << 20
_LINUX = sys.platform == "linux"
_MAP_FIXED = 0x10
_MADV_DONTNEED, _MADV_REMOVE, _MADV_HUGEPAGE, _MADV_COLLAPSE = 4, 9, 14, 25
_serials = itertools.count()


class Layout(NamedTuple):
    """What a worker needs, beside the descriptor, to see a region as the same array."""

    serial: int
    shape: tuple[int, ...]
    dtype: str

    @property
    def size(self) -> int:
        """Bytes, in whole huge pages if there is enough to fill one."""
        size = max(math.prod(self.shape) * np.dtype(self.dtype).itemsize, 1)
        unit = HUGE_PAGE if size >= HUGE_PAGE else mmap.PAGESIZE
        return -(-size // unit) * unit


def kind() -> str:
    try:
        os.close(os.memfd_create("gensim_torchwild"))
    except (AttributeError, OSError):
        return "temporary file"
    return "memfd"


def shortage(size: int, cause: object, on_disk: bool = False) -> Exception:
    need = f"training needs {size / 1e6:,.1f} MB more"
    other = "make the model smaller, or use Torchwild(processes='never'), which trains in place"
    if on_disk:
        where = tempfile.gettempdir()
        return OSError(errno.ENOSPC, f"{need} in {where} ({cause}); point TMPDIR at a larger disk, {other}")
    return MemoryError(f"{need} of shared memory ({cause}); raise the limit, {other}")


@functools.cache
def _libc() -> Any:
    libc = ctypes.CDLL(None, use_errno=True)
    address, size, number = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
    libc.mmap.restype = ctypes.c_ssize_t
    libc.mmap.argtypes = [address, size, number, number, number, ctypes.c_long]
    libc.munmap.argtypes = [address, size]
    libc.madvise.argtypes = [address, size, number]
    return libc


def _mmap(address: int | None, size: int, protection: int, flags: int, descriptor: int) -> int:
    found: int = _libc().mmap(address, size, protection, flags, descriptor, 0)
    if found == -1:
        raise shortage(size, os.strerror(ctypes.get_errno()))
    return found


def map_array(descriptor: int, layout: Layout) -> Array:
    """Map a region until the array is collected. Unlike the `mmap` module, this holds no descriptor, and
    can start on the boundary that huge pages need."""
    span = layout.size + HUGE_PAGE
    reserved = _mmap(None, span, 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1)
    start = reserved + -reserved % HUGE_PAGE
    memory = (ctypes.c_char * layout.size).from_address(start)
    weakref.finalize(memory, _libc().munmap, reserved, span).atexit = False
    _mmap(start, layout.size, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED | _MAP_FIXED, descriptor)
    if _LINUX:
        _libc().madvise(start, layout.size, _MADV_HUGEPAGE)
    return np.ndarray(layout.shape, layout.dtype, memoryview(memory))


def give_back(array: Array, shared: bool) -> None:
    """Return the whole pages of a contiguous array to the system. They read as zeros afterwards."""
    start = array.ctypes.data + -array.ctypes.data % mmap.PAGESIZE
    size = (array.ctypes.data + array.nbytes - start) // mmap.PAGESIZE * mmap.PAGESIZE
    if _LINUX and size > 0:
        _libc().madvise(start, size, _MADV_REMOVE if shared else _MADV_DONTNEED)


class Region:
    """One shared array. Call `reserve` on its bytes before writing them."""

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        self.layout = Layout(next(_serials), shape, np.dtype(dtype).str)
        self._on_disk = kind() != "memfd"
        if self._on_disk:
            with tempfile.TemporaryFile() as file:
                self.descriptor = os.dup(file.fileno())
        else:
            self.descriptor = os.memfd_create("gensim_torchwild")
            os.fchmod(self.descriptor, 0o600)
        self.close = weakref.finalize(self, os.close, self.descriptor)
        self._reserved = 0
        try:
            os.ftruncate(self.descriptor, self.layout.size)
        except OSError as error:
            raise shortage(self.layout.size, error.strerror, self._on_disk) from error
        self.array = map_array(self.descriptor, self.layout)

    @classmethod
    def holding(cls, array: Array) -> Region:
        region = cls(array.shape, array.dtype)
        region.reserve(array.nbytes)
        region.array[...] = array
        return region

    def reserve(self, size: int) -> None:
        """Claim the first `size` bytes now, so that a shortage is an exception here and not a bus error later."""
        start, stop = self._reserved, min(size + -size % HUGE_PAGE, self.layout.size)
        if stop <= start:
            return
        try:
            if self._on_disk:
                for at in range(start, stop, HUGE_PAGE):
                    zeros = bytes(min(HUGE_PAGE, stop - at))
                    if os.pwrite(self.descriptor, zeros, at) < len(zeros):
                        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            else:
                # Linux 6.1 and later turn a range with any page in it into a huge page, on request.
                for at in range(start, stop, HUGE_PAGE):
                    os.posix_fallocate(self.descriptor, at, 1)
                _libc().madvise(self.array.ctypes.data + start, stop - start, _MADV_COLLAPSE)
                os.posix_fallocate(self.descriptor, start, stop - start)
        except OSError as error:
            raise shortage(self.layout.size, error.strerror, self._on_disk) from error
        self._reserved = stop

    def tensor(self) -> Any:
        """The region as a float32 torch tensor whose `is_shared()` is true."""
        import torch

        path = f"/proc/self/fd/{self.descriptor}" if _LINUX else f"/dev/fd/{self.descriptor}"
        try:
            flat = torch.from_file(path, shared=True, size=self.array.size, dtype=torch.float32, device="cpu")
        except RuntimeError:  # a sandbox with no such path: the same memory, through our own mapping
            return torch.from_numpy(self.array)
        return flat.view(self.array.shape)
