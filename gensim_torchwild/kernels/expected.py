"""Compiling the kernels that a program will probably need, on another core, before it asks for them."""

from __future__ import annotations

import linecache
import sys

from ..native import ahead, jit
from .compiled.kernel import entry
from .compiled.loops import TRAIN


def _script_names_fasttext() -> bool:
    lines = linecache.getlines(getattr(sys.modules.get("__main__"), "__file__", None) or "")
    return any("FastText" in line for line in lines)


def compile_ahead(subwords: bool = False) -> None:
    """FastText's kernel shares most of the other's code, so it takes half as long after that one."""
    wanted = [subwords] if subwords or not _script_names_fasttext() else [False, True]
    names = {str(int(each)): name for each in wanted if (name := entry(each).lacking(0, TRAIN))}
    if names and ahead.start(list(names.values()), __name__, _load.__name__, "".join(names)):
        for name in names.values():
            jit.announce(name)


def _load(digits: str) -> None:
    for digit in digits:
        entry(int(digit)).load(0, TRAIN)
