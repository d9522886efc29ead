"""Docstrings for the methods that replace gensim's: gensim's own text, and then what differs here."""

from __future__ import annotations

import inspect
import types
from typing import Any

HEADING = "With gensim_torchwild\n---------------------"


def copy_of(function: types.FunctionType, name: str) -> types.FunctionType:
    """Return the same function as a new object, which can have a name and a docstring of its own."""
    found = types.FunctionType(
        function.__code__, function.__globals__, name, function.__defaults__, function.__closure__
    )
    found.__kwdefaults__ = function.__kwdefaults__
    found.__doc__ = function.__doc__
    found.__dict__.update(vars(function))
    return found


def inherit(ours: type, theirs: type) -> None:
    """Put gensim's docstring before that of each method of `ours` that replaces a documented one."""
    for name, member in list(vars(ours).items()):
        function: Any = getattr(member, "__func__", member)
        original = getattr(theirs, name, None)
        if not (inspect.isfunction(function) and inspect.isroutine(original) and original.__doc__):
            continue
        if not getattr(original, "__module__", "").startswith("gensim."):
            continue
        documented = copy_of(function, name)  # several classes may share one function
        documented.__qualname__ = f"{ours.__qualname__}.{name}"
        documented.__doc__ = inspect.cleandoc(original.__doc__)
        if function.__doc__:
            documented.__doc__ += f"\n\n{HEADING}\n{inspect.cleandoc(function.__doc__)}"
        setattr(ours, name, classmethod(documented) if isinstance(member, classmethod) else documented)
