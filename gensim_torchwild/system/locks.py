"""A lock between the threads and processes that write one path, on any machine that shares the folder."""

from __future__ import annotations

import contextlib
import errno
import hashlib
import os
import sys
import time
from collections.abc import Iterator

if sys.platform == "win32":
    import msvcrt

    def _lock(descriptor: int) -> None:
        while True:
            try:
                return msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
            except PermissionError:
                time.sleep(0.01)  # `LK_LOCK` would wait too, but looks only once a second

    def _unlock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX)

    def _unlock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing would not do, if a forked child has the descriptor too


def _acquire(name: str) -> int | None:
    """Return the descriptor of the locked file, or None where the folder cannot hold a lock."""
    while True:
        try:
            descriptor = os.open(name, os.O_RDWR | os.O_CREAT, 0o666)
        except OSError:
            return None
        try:
            _lock(descriptor)
            if os.path.samestat(os.fstat(descriptor), os.stat(name)):
                return descriptor
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ESTALE):
                os.close(descriptor)
                return None
        os.close(descriptor)  # the last holder removed the file while we waited for it


@contextlib.contextmanager
def locked(path: str) -> Iterator[None]:
    """Hold the lock of a path. Where the file system has no locks, the block runs without one.

    The lock is on a file beside the path. The system releases it if its holder is killed.
    """
    folder, own = os.path.split(path)
    name = os.path.join(folder, f".partial.{hashlib.sha256(os.fsencode(own)).hexdigest()[:16]}.lock")
    descriptor = _acquire(name)
    try:
        yield
    finally:
        # The file goes while it is still locked, so that nobody locks one that is about to go. Windows refuses that,
        # but also refuses to remove a file that another saver has open, so there it goes afterwards.
        with contextlib.suppress(OSError):
            os.remove(name)
        if descriptor is not None:
            with contextlib.suppress(OSError):
                _unlock(descriptor)
            os.close(descriptor)
        if sys.platform == "win32":
            with contextlib.suppress(OSError):
                os.remove(name)
