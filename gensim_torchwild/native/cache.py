"""Compiled code on disk: one file for each function, argument types and CPU.

numba's own cache watches only the file that defines a function, and trusts what it reads. Here a folder is named
for a digest of all the sources that its functions can reach, and a file begins with the checksum of the rest.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import importlib.resources
import logging
import os
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np

from ..system import signals

logger = logging.getLogger("gensim_torchwild")

#: The layers that hold compiled code, lowest first. Imports point down only, so code depends on no later one.
LAYERS = ("system", "native", "kernels", "corpus", "engine")
#: A folder that no process has used for this long is removed when something is next compiled.
_KEPT_SECONDS = 30 * 24 * 3600
#: The longest wait for another process to compile the same function.
_WAIT_SECONDS = 600
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_PACKAGE = __name__.partition(".")[0]


def _sources(place: Any) -> Iterator[bytes]:
    for entry in sorted(place.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith((".py", ".pyc")):
            yield entry.name.encode() + entry.read_bytes()
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _sources(entry)


def _source_digests() -> dict[str, str]:
    """For each layer, a digest of it, of the layers below, and of the tools that compile them."""
    tools = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    digest, found = hashlib.sha256(repr((tools, numba.config.BOUNDSCHECK, int(numba.config.OPT))).encode()), {}
    for layer in LAYERS:
        try:
            sources = list(_sources(importlib.resources.files(_PACKAGE) / layer))
        except OSError:
            sources = []
        for source in sources or [Path(sys.executable).read_bytes()]:  # a frozen program holds its modules itself
            digest.update(source)
        found[layer] = f"{layer}-{digest.hexdigest()[:16]}"
    return found


#: Taken now, so that it describes the code that this process runs even if the files change later.
_DIGESTS = _source_digests()


@functools.cache
def root() -> Path | None:
    """The first writable place for compiled code, or None."""
    for place in _places():
        with contextlib.suppress(OSError):
            place.mkdir(parents=True, exist_ok=True, mode=0o700)
            tempfile.TemporaryFile(dir=place).close()
            return place
    return None


def _places() -> Iterator[Path]:
    if os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(os.environ["NUMBA_CACHE_DIR"]).absolute() / _PACKAGE
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    if home.is_absolute():
        yield home / _PACKAGE
    with contextlib.suppress(OSError):
        with tempfile.TemporaryFile() as file:
            user = os.fstat(file.fileno()).st_uid
        place = Path(tempfile.gettempdir()) / f"{_PACKAGE}-{user}"
        place.mkdir(exist_ok=True, mode=0o700)
        # Cached code is executed, so a folder that another user could have filled will not do.
        found = place.lstat()
        if stat.S_ISDIR(found.st_mode) and found.st_uid == user and not found.st_mode & 0o077:
            yield place


class Slot:
    """The file of one compiled function. No failure to use it is an error: the function is compiled instead."""

    def __init__(self, function: Any, variant: str) -> None:
        self._layer = function.__module__.split(".")[1]
        name = hashlib.sha256(f"{function.__module__} {variant}".encode()).hexdigest()[:16]
        self.name = f"{function.__name__}-{name}"
        self._name = Path(_DIGESTS[self._layer], self.name)

    def read_or_make(self, make: Callable[[], bytes]) -> bytes:
        if (code := self._read()) is None:
            with self._sole_compiler():
                if (code := self._read()) is None:
                    logger.info("compiling %s", self.name.partition("-")[0])
                    self._write(code := make())
        return code

    def _read(self) -> bytes | None:
        """The contents, if they are whole. A place that is read-only, as in an image, is read all the same."""
        for place in _places():
            with contextlib.suppress(OSError):
                data = (place / self._name).read_bytes()
                if hashlib.sha256(data[_CHECKSUM_BYTES:]).digest() == data[:_CHECKSUM_BYTES]:
                    with contextlib.suppress(OSError):
                        os.utime(place / self._name.parent)  # it is in use
                    return data[_CHECKSUM_BYTES:]
                logger.info("the cached kernel %s is damaged, and will be compiled again", place / self._name)
            if place == root():
                break
        return None

    @contextlib.contextmanager
    def _sole_compiler(self) -> Iterator[None]:
        """Make simultaneous first runs wait for one compilation."""
        import filelock

        lock, deadline = filelock.FileLock(f"{(root() or Path()) / self._name}.lock"), time.monotonic() + _WAIT_SECONDS
        try:
            while (place := root()) and not lock.is_locked and time.monotonic() < deadline:
                try:
                    (place / self._name.parent).mkdir(parents=True, exist_ok=True, mode=0o700)
                    lock.acquire(timeout=0.1)
                except filelock.Timeout:
                    pass
                except (OSError, NotImplementedError):  # some network file systems have no locks
                    break
                signals.deliver()
            yield
        finally:
            lock.release()

    def _write(self, contents: bytes) -> None:
        place = root()
        if place is None or _source_digests()[self._layer] != _DIGESTS[self._layer]:
            return  # the files changed under this process, which may have imported some of each version
        partial = Path(f"{place / self._name}.{os.urandom(4).hex()}")
        try:
            partial.write_bytes(hashlib.sha256(contents).digest() + contents)
            partial.replace(place / self._name)
        except OSError as error:
            logger.warning("cannot use the kernel cache in %s (%s)", place, error)
            with contextlib.suppress(OSError):
                partial.unlink()
        _remove_unused(place)


def _remove_unused(place: Path) -> None:
    with contextlib.suppress(OSError):
        for folder in place.glob("*" + "[0-9a-f]" * 16):
            if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
