"""Compiling the kernels that a program will probably need, on another core, before it asks for them."""

from __future__ import annotations

import linecache
import re
import sys

from ..native import ahead
from .compiled.kernel import entry
from .compiled.loops import TRAIN


def _script() -> str:
    return "".join(linecache.getlines(getattr(sys.modules.get("__main__"), "__file__", None) or ""))


def compile_for_script() -> None:
    """Before any model is made, and so only if the script itself makes one."""
    if re.search(r"(Word2Vec|Doc2Vec|FastText)\(", _script()):
        compile_ahead()


def compile_ahead(subwords: bool = False) -> None:
    """FastText's kernel shares most of the other's code, so it takes half as long after that one."""
    wanted = [subwords] if subwords or "FastText" not in _script() else [False, True]
    if names := {str(int(each)): name for each in wanted if (name := entry(each).lacking(0, TRAIN))}:
        ahead.start(list(names.values()), __name__, _load.__name__, "".join(names))


def _load(digits: str) -> None:
    for digit in digits:
        entry(int(digit)).load(0, TRAIN)
