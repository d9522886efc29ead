"""`show_config()`."""

from __future__ import annotations

import importlib.metadata
import os
import platform

from ._version import __version__
from .native import cache
from .native.object_code import target
from .system import machine, memory


def _version(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return "not installed"


def _vector_instructions() -> str:
    known = ("sse4.2", "avx", "avx2", "fma", "avx512f", "neon", "sve")
    used = target()[2].split(",")
    return " ".join(name for name in known if f"+{name}" in used)


def show_config() -> None:
    """Print what a bug report needs: versions, CPUs, vector instructions, shared memory and the kernel cache.

    >>> show_config()
    gensim_torchwild:...
    """
    rows = {
        "gensim_torchwild": __version__,
        "python": f"{platform.python_version()} on {platform.platform()}",
        **{name: _version(name) for name in ("gensim", "torch", "numpy", "numba", "llvmlite", "smart_open")},
        "usable CPUs": f"{machine.usable_cpus()} of {os.cpu_count()}",
        "CPU": target()[1],
        "vector instructions": _vector_instructions(),
        "shared memory": "memfd" if memory.available() else "none, so workers are threads",
        "kernel cache": cache.ROOT if cache.writable() else f"{cache.ROOT}, which is read-only",
    }
    for name, value in rows.items():
        print(f"{name + ':':21}{value}")
