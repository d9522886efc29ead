"""The decorators that compile: helpers for compiled code to call, and entry points for Python to call."""

from __future__ import annotations

import contextlib
import gc
import logging
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numba

from ..system import signals
from . import cache, object_code

F = TypeVar("F", bound=Callable[..., Any])

#: With NUMBA_DISABLE_JIT=1 nothing here can run, since the vector primitives exist only as machine code.
DISABLED = bool(numba.config.DISABLE_JIT)

# Without numba's runtime there is no allocation and no reference counting in compiled code.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
notices = logging.getLogger("gensim_torchwild.compiling")
#: How many functions this process has had to compile.
compilations = 0
#: By process id: a lock that another thread held at a fork would never be released in the child.
_locks: dict[int, threading.RLock] = {}


@contextlib.contextmanager
def compiler_turn() -> Iterator[None]:
    """Around compiling or loading code: one thread at a time, and no signal handler, whose error LLVM would lose."""
    lock = _locks.setdefault(os.getpid(), threading.RLock())
    with signals.held():
        while not lock.acquire(timeout=0.1):
            signals.deliver()
        try:
            yield
        finally:
            lock.release()


def _announce() -> None:
    global compilations
    compilations += 1
    if compilations == 1:
        kept = f"kept in {cache.root()}" if cache.root() else "not kept, as no folder is writable: set NUMBA_CACHE_DIR"
        notices.warning(
            "gensim_torchwild is compiling kernels for this CPU, which takes some seconds. They are %s", kept
        )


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

    def load(self, *example: Any) -> None:
        """Make the function ready for arguments like these, without running it."""
        with compiler_turn():
            if self._compiled is None:
                self._compiled = self._build(tuple(numba.typeof(value) for value in example))

    def _build(self, signature: tuple[Any, ...]) -> Any:
        compiled = numba.njit(nogil=self.release_gil, **_OPTIONS)(self.function)
        slot = cache.Slot(self.function, f"{signature} {object_code.target()}")

        def build() -> bytes:
            _announce()
            collects = gc.isenabled()
            gc.disable()  # it would go through all of the user's objects, again and again
            try:
                compiled.compile(signature)
            finally:
                if collects:
                    gc.enable()
            return object_code.dump(compiled)

        code = slot.read_or_make(build)
        if not compiled.signatures:
            object_code.restore(compiled, code)
        compiled.disable_compile()
        return compiled


class BriefEntry(Entry):
    """An `Entry` that keeps the GIL: a thread that gave it up for microseconds could wait milliseconds for it."""

    release_gil = False
