"""Subclasses that save and pickle as gensim's own classes, so that plain gensim opens them."""

from __future__ import annotations

import copy
import copyreg
from typing import Any, TypeVar

T = TypeVar("T")
#: gensim's classes, and this package's for each.
OURS: dict[type, type] = {}
_THEIRS: dict[type, type] = {}


def stands_for(theirs: type) -> Any:
    def register(ours: type) -> type:
        OURS[theirs], _THEIRS[ours] = ours, theirs
        return ours

    return register


def adopt(value: T) -> T:
    """Give an object of one of gensim's own classes this package's class for it."""
    if type(value) in OURS:
        value.__class__ = OURS[type(value)]
    return value


def plain(value: Any) -> Any:
    """The same attributes, under gensim's class."""
    if type(value) not in _THEIRS:
        return value
    twin: Any = object.__new__(_THEIRS[type(value)])
    twin.__dict__ = value.__dict__
    return twin


class Disguised:
    """A copy keeps its class, and so does a pickle of a subclass of the user's."""

    def __reduce_ex__(self, protocol: Any) -> Any:
        if type(self) not in _THEIRS:
            return object.__reduce_ex__(self, protocol)
        return copyreg._reconstructor, (_THEIRS[type(self)], object, None), vars(self)  # type: ignore[attr-defined]

    def __copy__(self) -> Any:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        twin = memo[id(self)] = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin
