"""Replacing a file so that it is always whole."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import IO

from . import signals


def _unnamed_file(folder: str) -> int | None:
    """Linux can make a file that has no name yet, so that no kill leaves a part of it behind."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir("/proc/self/fd"):
        with contextlib.suppress(OSError):  # not on every file system
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None


@contextlib.contextmanager
def replacing(path: str, durable: bool = True) -> Iterator[IO[bytes]]:
    """Write a file that takes the place of `path` at the end of the block, unless that raises.

    A `durable` one is on the disk by then.
    """
    folder, name = os.path.split(os.path.realpath(path))
    partial = os.path.join(folder, f".partial.{name}")
    with signals.held():
        unnamed = _unnamed_file(folder)
        try:
            with open(partial if unnamed is None else unnamed, "wb") as owner:
                with signals.allowed(), open(owner.fileno(), "wb", closefd=False) as file:
                    yield file
                if durable:
                    os.fsync(owner.fileno())
                if unnamed is not None:
                    _remove(partial)
                    os.link(f"/proc/self/fd/{unnamed}", partial, src_dir_fd=unnamed)  # so that it follows the link
            os.replace(partial, os.path.join(folder, name))
        finally:
            _remove(partial)


def _remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)
