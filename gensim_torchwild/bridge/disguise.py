"""How this package's classes take the place of gensim's: in a class's ancestry, in files, and in pickles.

A method of ours stands exactly where gensim's stood, and calls gensim's original through `gensim_api`. That is so under
`patch()`, which puts it on gensim's class, and in a subclass, whose ancestors `StandIn` puts in the same order.
"""

from __future__ import annotations

import contextlib
import contextvars
import copy
import copyreg
import inspect
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
#: The default of an argument that gensim lacks.
UNSET: Any = object()
#: gensim's classes, and this package's for each.
OURS: dict[type, type] = {}
_THEIRS: dict[type, type] = {}
_saving = contextvars.ContextVar("saving", default=False)


def stands_for(theirs: type) -> Any:
    def register(ours: type) -> type:
        OURS[theirs], _THEIRS[ours] = ours, theirs
        return ours

    return register


def is_users(value: Any) -> bool:
    """Whether an object is of a subclass that is neither gensim's nor this package's."""
    return type(value) not in OURS and type(value) not in _THEIRS


def adopt(value: T) -> T:
    """Give an object of one of gensim's own classes this package's class for it."""
    if type(value) in OURS:
        value.__class__ = OURS[type(value)]
    return value


def twin(value: Any, kind: type | None = None) -> Any:
    """A shallow copy, made without the class's say."""
    found: Any = object.__new__(kind or type(value))
    vars(found).update(vars(value).copy())
    return found


def plain(value: Any) -> Any:
    """The same attributes, under gensim's class."""
    if type(value) not in _THEIRS:
        return value
    found: Any = object.__new__(_THEIRS[type(value)])
    found.__dict__ = value.__dict__
    return found


@contextlib.contextmanager
def saving() -> Iterator[None]:
    """Around `save()`, whose files are gensim's whatever they hold."""
    token = _saving.set(True)
    try:
        yield
    finally:
        _saving.reset(token)


class StandIn:
    def __init_subclass__(cls, **options: Any) -> None:
        """Move each of our classes behind the user's subclasses of gensim's, whose `super()` then reaches ours."""
        super().__init_subclass__(**options)
        for ours in [kind for kind in cls.__mro__[1:] if kind in _THEIRS]:
            if cls.__mro__[cls.__mro__.index(ours) + 1] is not _THEIRS[ours]:
                others = [base for base in cls.__bases__ if base is not ours]
                at = 1 + max(place for place, base in enumerate(others) if issubclass(base, _THEIRS[ours]))
                cls.__bases__ = (*others[:at], ours, *others[at:])


class Disguised(StandIn):
    """Pickles as gensim's class, unless that would answer otherwise. Copies, and the user's subclasses, keep theirs."""

    def _needs_this_package(self) -> bool:
        return False

    def __reduce_ex__(self, protocol: Any) -> Any:
        if is_users(self):
            return object.__reduce_ex__(self, protocol)
        kind = _THEIRS.get(type(self), type(self))
        kind = OURS[kind] if not _saving.get() and self._needs_this_package() else kind
        return copyreg._reconstructor, (kind, object, None), vars(self)  # type: ignore[attr-defined]

    def __copy__(self) -> Any:
        return twin(self)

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
