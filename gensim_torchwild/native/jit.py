"""The decorators that compile: helpers for compiled code to call, and entry points for Python to call."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numba

from ..system.threads import away_from_signals
from . import ahead, cache, object_code

F = TypeVar("F", bound=Callable[..., Any])

#: With NUMBA_DISABLE_JIT=1 nothing here can run, since the vector primitives exist only as machine code.
DISABLED = bool(numba.config.DISABLE_JIT)

# Without numba's runtime there is no allocation and no reference counting in compiled code.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
notices = logging.getLogger("gensim_torchwild.compiling")
#: How many functions this process has had to compile.
compilations = 0
#: Each process has its own lock, since one that another thread held at a fork would never be released in the child.
_locks: dict[int, threading.Lock] = {}


def announce(name: str) -> None:
    global compilations
    compilations += 1
    writable = cache.writable()
    logging.getLogger("gensim_torchwild").info("compiling %s", name.partition("-")[0])
    if compilations == 1:
        kept = f"kept in {cache.ROOT}" if writable else f"not kept, as {cache.ROOT} is read-only: set NUMBA_CACHE_DIR"
        notices.warning("gensim_torchwild is compiling kernels for this CPU, for some seconds. They are %s", kept)


def inline(function: F) -> F:
    """Compile a helper into the body of each compiled caller."""
    object_code.declare_helper(function, inline=True)
    return function


def subroutine(function: F) -> F:
    """Compile a large or rarely used helper once, for compiled code to call."""
    object_code.declare_helper(function, inline=False)
    return function


class Entry:
    """A compiled function that Python calls. It releases the GIL.

    It is read from the cache, or compiled, for the types of its first call, and refuses any others afterwards.
    """

    release_gil = True

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._compiled: Any = None

    def __call__(self, *args: Any) -> Any:
        if self._compiled is None:
            self.load(*args)
        return self._compiled(*args)

    @property
    def loaded(self) -> bool:
        return self._compiled is not None

    def _name_for(self, example: tuple[Any, ...]) -> str:
        return cache.name_of(self.function, f"{tuple(map(numba.typeof, example))} {object_code.target()}")

    def load(self, *example: Any) -> None:
        """Make the function ready for arguments like these, without running it."""
        if self._compiled is None:
            name = self._name_for(example)
            if ahead.started(name) and not cache.read(name):
                announce(name)
                ahead.wait(name)
            away_from_signals(lambda: self._build(name, example))  # LLVM would lose a handler's exception

    def _build(self, name: str, example: tuple[Any, ...]) -> None:
        with _locks.setdefault(os.getpid(), threading.Lock()):
            if self._compiled is None:
                compiled = numba.njit(nogil=self.release_gil, **_OPTIONS)(self.function)
                if code := cache.read(name):
                    object_code.restore(compiled, code)
                else:
                    announce(name)
                    compiled.compile(tuple(map(numba.typeof, example)))
                    cache.write(name, object_code.dump(compiled))
                compiled.disable_compile()
                self._compiled = compiled

    def lacking(self, *example: Any) -> str | None:
        """Return the name of its code, if the cache lacks that and no other process is compiling it."""
        name = None if self.loaded or DISABLED else self._name_for(example)
        return name if name and not (ahead.started(name) or cache.read(name)) else None


class BriefEntry(Entry):
    """An `Entry` that keeps the GIL: a thread that gave it up for microseconds could wait milliseconds for it."""

    release_gil = False
