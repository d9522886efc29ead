"""The system calls that Python does not offer, or that some of its builds lack."""

from __future__ import annotations

import ctypes
import errno
import functools
import os
import platform
import sys
from typing import Any

AVAILABLE = sys.platform == "linux"
MAP_FIXED = 0x10
MADV_DONTNEED, MADV_REMOVE, MADV_HUGEPAGE, MADV_COLLAPSE = 4, 9, 14, 25
_MFD_CLOEXEC = 1
_MPOL_DEFAULT, _MPOL_INTERLEAVE = 0, 3
_NUMBERS = {
    "x86_64": {"memfd_create": 319, "mbind": 237, "get_mempolicy": 239},
    "aarch64": {"memfd_create": 279, "mbind": 235, "get_mempolicy": 236},
}


@functools.cache
def _libc() -> Any:
    libc = ctypes.CDLL(None, use_errno=True)
    address, size, number = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
    libc.mmap.restype = ctypes.c_ssize_t
    libc.mmap.argtypes = [address, size, number, number, number, ctypes.c_long]
    libc.munmap.argtypes = [address, size]
    libc.madvise.argtypes = [address, size, number]
    return libc


def _checked(result: int) -> int:
    if result == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _syscall(name: str, *arguments: Any) -> int:
    if not AVAILABLE or platform.machine() not in _NUMBERS:
        raise OSError(errno.ENOSYS, f"this system has no {name}")
    words = (_NUMBERS[platform.machine()][name], *arguments)
    return _checked(_libc().syscall(*(ctypes.c_long(word) if isinstance(word, int) else word for word in words)))


def memfd_create(name: str) -> int:
    """conda's Pythons are built without `os.memfd_create`."""
    if hasattr(os, "memfd_create"):
        return os.memfd_create(name)
    return _syscall("memfd_create", name.encode(), _MFD_CLOEXEC)


def mmap(address: int | None, size: int, protection: int, flags: int, descriptor: int) -> int:
    return _checked(_libc().mmap(address, size, protection, flags, descriptor, 0))


def munmap(address: int, size: int) -> None:
    _libc().munmap(address, size)


def madvise(address: int, size: int, advice: int) -> None:
    """Advice that the system does not take is no error."""
    if AVAILABLE and size > 0:
        _libc().madvise(address, size, advice)


def interleave(address: int, size: int, nodes: list[int]) -> None:
    """Have a range's future pages take turns among NUMA nodes, unless the process has a policy of its own."""
    policy, mask = ctypes.c_int(), (ctypes.c_uint64 * (max(nodes) // 64 + 2))()
    for node in nodes:
        mask[node // 64] |= 1 << node % 64
    _syscall("get_mempolicy", ctypes.byref(policy), 0, 0, 0, 0)
    if policy.value == _MPOL_DEFAULT:
        _syscall("mbind", address, size, _MPOL_INTERLEAVE, mask, 64 * len(mask), 0)
