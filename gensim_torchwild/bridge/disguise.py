"""How this package's classes take the place of gensim's: in a class's ancestry, in files, and in pickles.

Each of our classes subclasses one of gensim's, and is registered by `stands_for`. Our methods reach gensim's originals
through `gensim_api`, and never through `super()`. The same function therefore works in our subclass, and on gensim's
own class once `patch()` has put it there.
"""

from __future__ import annotations

import contextlib
import contextvars
import copy
import copyreg
import inspect
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from . import docstrings, gensim_api

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
#: The default of an argument that gensim lacks.
UNSET: Any = object()
#: gensim's classes, and this package's for each.
OURS: dict[type, type] = {}
_THEIRS: dict[type, type] = {}
#: The classes on both sides. Any other class is a user's subclass.
BUILT_IN: set[type] = set()
_saving = contextvars.ContextVar("saving", default=False)


def stands_for(theirs: type) -> Any:
    """Register the decorated class as our version of one of gensim's, and complete its methods' docstrings."""

    def register(ours: type) -> type:
        OURS[theirs] = ours
        _THEIRS[ours] = theirs
        BUILT_IN.update((theirs, ours))
        docstrings.inherit(ours, theirs)
        return ours

    return register


def is_users(value: Any) -> bool:
    """Return whether an object is of a subclass that is neither gensim's nor this package's."""
    return type(value) not in BUILT_IN


def overrides(value: Any, *names: str) -> bool:
    """Return whether an object's class is a user's subclass with its own version of any of these methods.

    A fast path names the methods that gensim's code would have called, and is not taken if this is true.
    """
    return type(value) not in BUILT_IN and not gensim_api.is_stock(value, *names)


def adopt(value: T) -> T:
    """Give an object of one of gensim's own classes this package's class for it."""
    if type(value) in OURS:
        value.__class__ = OURS[type(value)]
    return value


def twin(value: Any, kind: type | None = None) -> Any:
    """Return a shallow copy, made without calling any method of the object's class."""
    found: Any = object.__new__(kind or type(value))
    vars(found).update(vars(value).copy())
    return found


def plain(value: Any) -> Any:
    """Return an object of gensim's class that shares this one's attributes."""
    if type(value) not in _THEIRS:
        return value
    found: Any = object.__new__(_THEIRS[type(value)])
    found.__dict__ = value.__dict__
    return found


@contextlib.contextmanager
def saving() -> Iterator[None]:
    """Within this block, objects pickle as gensim's classes whatever they hold. `save()` uses it."""
    token = _saving.set(True)
    try:
        yield
    finally:
        _saving.reset(token)


class StandIn:
    """A base of all our classes, which keeps each one directly before gensim's in the order of method resolution."""

    def __init_subclass__(cls, **options: Any) -> None:
        """Move each of our classes behind the user's subclasses of gensim's, whose `super()` then reaches ours."""
        super().__init_subclass__(**options)
        for ours in [kind for kind in cls.__mro__[1:] if kind in _THEIRS]:
            theirs = _THEIRS[ours]
            if cls.__mro__[cls.__mro__.index(ours) + 1] is not theirs:
                others = [base for base in cls.__bases__ if base is not ours]
                at = 1 + max(place for place, base in enumerate(others) if issubclass(base, theirs))
                cls.__bases__ = (*others[:at], ours, *others[at:])


class NotInherited:
    """Decorates `__copy__` or `__deepcopy__`, so that a user's subclass does not inherit it.

    The `copy` module then treats the subclass as it does under plain gensim, and calls its `__getstate__`.
    """

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __get__(self, instance: Any, owner: type) -> Any:
        if owner in BUILT_IN:
            return self._method.__get__(instance, owner)
        for kind in owner.__mro__:
            method = vars(kind).get(self._method.__name__)
            if method is not None and not isinstance(method, NotInherited):
                return method.__get__(instance, owner)
        return None


class Disguised(StandIn):
    """An object that pickles as gensim's class, unless that class would give other answers. Copies keep our class."""

    def _needs_this_package(self) -> bool:
        return False

    def __reduce_ex__(self, protocol: Any) -> Any:
        if is_users(self):
            return object.__reduce_ex__(self, protocol)
        kind = _THEIRS.get(type(self), type(self))
        if not _saving.get() and self._needs_this_package():
            kind = OURS[kind]
        return copyreg._reconstructor, (kind, object, None), vars(self)  # type: ignore[attr-defined]

    @NotInherited
    def __copy__(self) -> Any:
        return twin(self)

    @NotInherited
    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        found = memo[id(self)] = object.__new__(type(self))
        vars(found).update(copy.deepcopy(vars(self), memo))
        return found


def like(original: Callable[..., Any], **added: Any) -> Callable[[F], F]:
    """Show gensim's signature, with these keywords added, on a method that passes its arguments on."""

    def decorate(method: F) -> F:
        signature = inspect.signature(original)
        more = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=value) for name, value in added.items()]
        parameters = sorted([*signature.parameters.values(), *more], key=lambda parameter: parameter.kind)
        method.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        return method

    return decorate
