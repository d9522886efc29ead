"""Compiling a model's kernel on another core, while the calling thread counts the model's corpus."""

from __future__ import annotations

from ...native import ahead
from .kernel import entry
from .loops import TRAIN


def compile_ahead(subwords: bool) -> None:
    """Start compiling the kernel with or without `subwords`, if the cache lacks it."""
    if name := entry(subwords).lacking(0, TRAIN):
        ahead.start(name, __name__, _compile.__name__, "subwords" if subwords else "words")


def _compile(which: str) -> None:
    entry(which == "subwords").load(0, TRAIN)
