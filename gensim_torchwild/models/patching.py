"""Putting gensim's own classes on the engine.

Methods are replaced on the classes themselves. Rebinding the names in gensim's modules would miss earlier
imports and users' subclasses, and break gensim's `super(Name, self)` calls and its pickles.
"""

from __future__ import annotations

from typing import Any

from .._deferred import hand_down
from .._options import Backend, options_of
from . import attachment, classes, stock

_MISSING = object()
#: (class, name) -> what was there before.
_replaced: dict[tuple[type, str], Any] = {}


def patch(backend: Backend = "torchwild") -> None:
    """Train gensim's `Word2Vec` and `Doc2Vec`, and their subclasses, on this backend. May be called again."""
    options_of(backend)
    attachment.patched_backend = backend
    hand_down(backend)
    if _replaced:
        return
    for ours, theirs in ((classes.Word2Vec, stock.Word2Vec), (classes.Doc2Vec, stock.Doc2Vec)):
        for name, member in vars(ours).items():
            if name == "__init__" or not (name.startswith("__") or name in ("load", "_default_backend")):
                _replaced[theirs, name] = vars(theirs).get(name, _MISSING)
                setattr(theirs, name, member)


def unpatch() -> None:
    """Give gensim's classes back everything that `patch()` replaced."""
    while _replaced:
        (theirs, name), member = _replaced.popitem()
        if member is _MISSING:
            delattr(theirs, name)
        else:
            setattr(theirs, name, member)
    attachment.patched_backend = None
    hand_down(None)


def is_patched() -> bool:
    """Whether `patch()` is in force."""
    return bool(_replaced)
