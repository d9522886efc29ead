"""Replacing a file so that it is always whole, and stays what it was: its mode, its owner and any link to it."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterator
from typing import IO

from . import signals

_WINDOWS = os.name == "nt"


class KeptAsideError(OSError):
    """The new file is whole, but could not take the old one's place. `filename` says where it is."""


def local_path(url: str) -> str:
    """Of a `file://` address, or of a path."""
    path = url.removeprefix("file://")
    return os.path.expanduser(re.sub(r"^/(?=[A-Za-z]:)", "", path) if _WINDOWS else path)


def can_write(path: str) -> bool:
    return not os.path.isdir(path) and any(os.access(each, os.W_OK) for each in (path, _folder_of(path)))


def _folder_of(path: str) -> str:
    return os.path.dirname(os.path.realpath(path))


def _unnamed_file(folder: str) -> int | None:
    """Linux can make a file that has no name yet, so that no kill leaves a part of it behind."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir("/proc/self/fd"):
        with contextlib.suppress(OSError):  # not on every file system
            return os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666)
    return None


def _create(path: str, old: os.stat_result | None) -> int:
    flags = os.O_RDWR | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    return os.open(path, flags, 0o600 if old else 0o666)


def _take_after(descriptor: int, old: os.stat_result | None) -> None:
    if old and not _WINDOWS:
        with contextlib.suppress(OSError):  # only root can give a file away
            os.fchown(descriptor, old.st_uid, old.st_gid)
        with contextlib.suppress(OSError):  # some file systems have no modes
            os.fchmod(descriptor, stat.S_IMODE(old.st_mode))


def _copy(source: IO[bytes], target: IO[bytes]) -> None:
    source.seek(0)
    shutil.copyfileobj(source, target)
    target.flush()
    os.fsync(target.fileno())


def _name(unnamed: IO[bytes], path: str, old: os.stat_result | None) -> None:
    try:
        os.link(f"/proc/self/fd/{unnamed.fileno()}", path, src_dir_fd=unnamed.fileno())  # so that it follows the link
    except OSError:
        with open(_create(path, old), "wb") as named:
            _take_after(named.fileno(), old)
            _copy(unnamed, named)


def _put_in_place(partial: str, path: str, in_place: bool) -> None:
    """A file that is mounted on its own cannot be renamed over. It is overwritten, with the new one whole beside it."""
    try:
        try:
            os.replace(partial, path)
        except OSError as error:
            if not in_place or (error.errno not in (errno.EBUSY, errno.EXDEV) and os.access(_folder_of(path), os.W_OK)):
                raise
            with open(partial, "rb") as source, open(path, "wb") as target:
                _copy(source, target)
            os.remove(partial)
    except OSError as error:
        cause = f"cannot replace {path} ({error.strerror}), perhaps because it is open or mapped; the new file is kept"
        raise KeptAsideError(error.errno, cause, partial) from error


@contextlib.contextmanager
def replacing(path: str, durable: bool = True, in_place: bool = True) -> Iterator[IO[bytes]]:
    """Write a file that takes the place of `path` at the end of the block, unless that raises.

    A `durable` one is on the disk by then. Without `in_place`, the old file's bytes are never overwritten.
    A device or a pipe is just written to.
    """
    old = os.stat(path) if os.path.exists(path) else None
    if old and not stat.S_ISREG(old.st_mode):
        with open(path, "wb") as device:
            yield device
        return
    folder, name = os.path.split(path := os.path.realpath(path))
    folder = tempfile.gettempdir() if old and not os.access(folder, os.W_OK) and os.access(path, os.W_OK) else folder
    partial = os.path.join(folder, f".partial.{os.urandom(4).hex()}.{name[-50:]}")
    with signals.held():
        unnamed = _unnamed_file(folder)
        try:
            with open(_create(partial, old) if unnamed is None else unnamed, "r+b") as owner:
                _take_after(owner.fileno(), old)
                with signals.allowed(), open(owner.fileno(), "wb", closefd=False) as file:
                    yield file
                if durable:
                    os.fsync(owner.fileno())
                if unnamed is not None:
                    _name(owner, partial, old)
        except BaseException:
            with contextlib.suppress(FileNotFoundError):
                os.remove(partial)
            raise
        _put_in_place(partial, path, in_place)
