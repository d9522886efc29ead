"""Putting gensim's own classes on the engine.

Methods are replaced on the classes themselves. Rebinding the names in gensim's modules would miss earlier
imports and users' subclasses, and break gensim's `super(Name, self)` calls and its pickles.
"""

from __future__ import annotations

import types
from typing import Any

from .._options import Backend
from . import fasttext
from .training import state

_MISSING = object()
#: (class, name) -> what was there before.
_replaced: dict[tuple[type, str], Any] = {}


def _as_method_of(kind: type, name: str, member: Any) -> Any:
    """A function is copied under gensim's name, so that cloudpickle sends that name and not this package's."""
    if isinstance(member, classmethod):
        return classmethod(_as_method_of(kind, name, member.__func__))
    if not isinstance(member, types.FunctionType):
        return member
    twin = types.FunctionType(member.__code__, member.__globals__, name, member.__defaults__, member.__closure__)
    twin.__kwdefaults__, twin.__doc__, twin.__dict__ = member.__kwdefaults__, member.__doc__, vars(member)
    twin.__module__, twin.__qualname__ = kind.__module__, f"{kind.__qualname__}.{name}"
    return twin


def install(backend: Backend) -> None:
    state.patched_backend = backend
    if _replaced:
        return
    for theirs, ours in fasttext.OURS.items():
        for name, member in vars(ours).items():
            if name == "__init__" or not (name.startswith("__") or name in ("load", "_default_backend")):
                _replaced[theirs, name] = vars(theirs).get(name, _MISSING)
                setattr(theirs, name, _as_method_of(theirs, name, member))


def remove() -> None:
    while _replaced:
        (theirs, name), member = _replaced.popitem()
        if member is _MISSING:
            delattr(theirs, name)
        else:
            setattr(theirs, name, member)
    state.patched_backend = None


def is_patched() -> bool:
    """Whether `patch()` is in force."""
    return bool(_replaced)
