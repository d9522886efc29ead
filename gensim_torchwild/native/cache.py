"""Compiled code on disk: one file for each function, argument types and CPU.

numba's own cache watches only the file that defines a function, and trusts what it reads. Here the folder is named
for a digest of all the sources that compiled code can reach, and a file begins with the checksum of the rest.
"""

from __future__ import annotations

import contextlib
import hashlib
import importlib.resources
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np

from ..system.atomic_file import replacing

#: The subpackages that hold compiled code, or its constants.
LAYERS = ("system", "native", "kernels", "corpus", "engine", "files", "phrases")
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_PACKAGE = __name__.partition(".")[0]


def _sources(place: Any) -> Iterator[bytes]:
    for entry in sorted(place.iterdir() if place.is_dir() else (), key=lambda entry: entry.name):
        if entry.name.endswith((".py", ".pyc")):
            yield entry.name.encode() + entry.read_bytes()
        elif entry.name != "__pycache__":
            yield from _sources(entry)


def _digest() -> str:
    tools = sys.version, numba.__version__, llvmlite.__version__, np.__version__, numba.config.BOUNDSCHECK
    sources = [source for layer in LAYERS for source in _sources(importlib.resources.files(_PACKAGE) / layer)]
    code = b"".join(sources) or Path(sys.executable).read_bytes()  # a frozen program holds its modules itself
    return hashlib.sha256(f"{tools} {int(numba.config.OPT)}".encode() + code).hexdigest()[:16]


_HOME = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
ROOT = Path(_HOME, _PACKAGE).absolute()
_FOLDER = ROOT / _digest()


def writable() -> bool:
    with contextlib.suppress(OSError):
        _FOLDER.mkdir(parents=True, exist_ok=True, mode=0o700)
    return os.access(_FOLDER, os.W_OK)


def name_of(function: Any, variant: str) -> str:
    return f"{function.__name__}-{hashlib.sha256(f'{function.__module__} {variant}'.encode()).hexdigest()[:16]}"


def read(name: str) -> bytes | None:
    """Return the code of that name, if it is there and whole."""
    with contextlib.suppress(OSError):
        data = (_FOLDER / name).read_bytes()
        if hashlib.sha256(data[_CHECKSUM_BYTES:]).digest() == data[:_CHECKSUM_BYTES]:
            return data[_CHECKSUM_BYTES:]
    return None


def write(name: str, code: bytes) -> None:
    """Keep some code. If that fails, the next process compiles it again."""
    with contextlib.suppress(OSError), replacing(_FOLDER / name, renamed=True, precious=False) as (staged,):
        Path(staged).write_bytes(hashlib.sha256(code).digest() + code)
