"""Putting gensim's own classes on the engine.

Methods are replaced on the classes themselves. Rebinding the names in gensim's modules would miss earlier
imports and users' subclasses, and break gensim's `super(Name, self)` calls and its pickles.
"""

from __future__ import annotations

import types
from typing import Any

import gensim
from gensim.models import _fasttext_bin

from .._options import Backend
from ..bridge import disguise, docstrings, state
from ..files import facebook
from ..models import fasttext  # noqa: F401 (with it, every class of ours is known)
from ..phrases import classes as phrases
from . import tokenising

_MISSING = object()
#: Of the special names in our classes, the patch takes only these.
_SPECIAL = "__init__", "__getitem__", "__setattr__", "__str__", "__copy__"
#: What each replaced attribute was before, by its owner and its name.
_replaced: dict[tuple[Any, str], Any] = {}


def _as_method_of(kind: type, name: str, member: Any) -> Any:
    """Return a member for gensim's class. A function takes gensim's name, so that cloudpickle sends that name."""
    if isinstance(member, classmethod):
        return classmethod(_as_method_of(kind, name, member.__func__))
    if not isinstance(member, types.FunctionType):
        return member
    twin = docstrings.copy_of(member, name)
    twin.__module__ = kind.__module__
    twin.__qualname__ = f"{kind.__qualname__}.{name}"
    return twin


def install(backend: Backend) -> None:
    state.patched_backend = backend
    if _replaced:
        return
    for theirs, ours in disguise.OURS.items():
        if ours is phrases.applying.Phrased:  # gensim's `TransformedCorpus` serves its other models too
            continue
        for name, member in vars(ours).items():
            if name in _SPECIAL or not (name.startswith("__") or name == "_default_backend"):
                _replace(theirs, name, _as_method_of(theirs, name, member))
    for name in ("__reduce_ex__", "__copy__", "__deepcopy__"):  # so that ids stay ids wherever they are unpickled
        _replace(gensim.models.KeyedVectors, name, vars(disguise.Disguised)[name])
    # gensim's functions for Facebook's files look these up at each call, so earlier imports get them too.
    _replace(gensim.models.fasttext, "_load_fasttext_format", _load_facebook)
    _replace(_fasttext_bin, "save", facebook.save)
    _replace(gensim.utils, "_torchwild_tokens", tokenising.tokens)
    _replace(gensim.utils.simple_preprocess, "__code__", tokenising.simple_preprocess.__code__)


def _replace(owner: Any, name: str, member: Any) -> None:
    _replaced[owner, name] = owner.__code__ if name == "__code__" else vars(owner).get(name, _MISSING)
    setattr(owner, name, member)


def _load_facebook(model_file: Any, encoding: str = "utf-8", full_model: bool = True) -> Any:
    return facebook.load(gensim.models.FastText, model_file, encoding, full_model)


def remove() -> None:
    while _replaced:
        (theirs, name), member = _replaced.popitem()
        if member is _MISSING:
            delattr(theirs, name)
        else:
            setattr(theirs, name, member)
    phrases.unpack_all()
    state.patched_backend = None


def is_patched() -> bool:
    """Return whether `patch()` is in force.

    >>> is_patched()
    False
    """
    return bool(_replaced)
