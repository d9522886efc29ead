"""A table that lives in a file, and trains there: its rows of float32, and then a label that says whose it is."""

from __future__ import annotations

import dataclasses
import errno
import mmap
import os
import shutil
import weakref
from collections.abc import Iterable
from typing import Any

import numpy as np

from .arrays import Array
from .atomic_file import replacing
from .memory import Layout, serial


@dataclasses.dataclass
class TableFile:
    """An open file of a table. Workers map its descriptor, which stays right whatever becomes of the file's name."""

    descriptor: int
    layout: Layout
    process: int
    folder: str


#: The open files, by the mapping under each one's array.
_open: weakref.WeakKeyDictionary[Any, TableFile] = weakref.WeakKeyDictionary()


def _found(array: Array) -> TableFile | None:
    file = _open.get(array.base) if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap) else None
    return file if file and array.shape == file.layout.shape else None


def file_of(array: Array) -> TableFile | None:
    """Return the file under a table, if this process has put the table in one."""
    file = _found(array)
    return file if file and file.process == os.getpid() else None


def inherited(array: Array) -> bool:
    """Return whether writing to a table would change that of the process which forked this one."""
    return _found(array) is not file_of(array)


def is_free_for(path: str, label: bytes) -> bool:
    """Return whether a path names nothing, an empty file, or a table with this label."""
    if not os.path.isfile(path):
        return not os.path.exists(path)
    with open(path, "rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - len(label), 0))
        return file.read() in (b"", label)


def _check_room(path: str, size: int) -> None:
    total, _, free = shutil.disk_usage(os.path.dirname(path))
    if total and size > free:  # some file systems, such as FUSE ones, report no size
        raise OSError(errno.ENOSPC, f"{size / 1e6:,.1f} MB are needed, and only {free / 1e6:,.1f} MB are free")


def _map(descriptor: int, shape: tuple[int, int], path: str) -> Array:
    with open(descriptor, "r+b", closefd=False) as file:
        array = np.memmap(file, np.float32, "r+", shape=shape)
    own = os.dup(descriptor)
    weakref.finalize(array.base, os.close, own)
    layout = Layout(serial(), shape, array.dtype.str)
    _open[array.base] = TableFile(own, layout, os.getpid(), os.path.dirname(path))
    return array


def create(path: str, label: bytes, shape: tuple[int, int], chunks: Iterable[Array]) -> Array:
    """Write a new file in the place of any old one, whose mappings keep their rows.

    Every byte is written, so a full disk is an error here and not a signal during training.
    """
    _check_room(path, 4 * shape[0] * shape[1])
    with replacing(path, renamed=True, precious=False) as (staged,), open(staged, "wb") as file:
        for chunk in chunks:
            file.write(np.ascontiguousarray(chunk, np.float32).data)
        file.write(label)
        written = os.fstat(file.fileno())
    with open(path, "r+b") as file:
        if not os.path.samestat(written, os.fstat(file.fileno())):
            raise FileExistsError(errno.EEXIST, "another program is writing it too")
        return _map(file.fileno(), shape, path)


def extend(array: Array, path: str, label: bytes, rows: int, chunks: Iterable[Array]) -> Array:
    """Append to the file of a table, up to this many rows. If that fails, the file is as it was."""
    table = file_of(array)
    assert table
    _check_room(path, (rows - len(array)) * array.strides[0])
    try:
        with open(table.descriptor, "r+b", closefd=False) as file:
            file.seek(array.nbytes)
            for chunk in chunks:
                file.write(np.ascontiguousarray(chunk, np.float32).data)
            file.write(label)
    except BaseException:
        os.ftruncate(table.descriptor, array.nbytes + len(label))
        os.lseek(table.descriptor, array.nbytes, os.SEEK_SET)
        os.write(table.descriptor, label)
        raise
    return _map(table.descriptor, (rows, array.shape[1]), path)
