"""How this package uses numba: inlined helpers, and entry points cached on disk."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import logging
import os
import stat
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite.binding import get_host_cpu_name
from numba.core import event
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

logger = logging.getLogger("gensim_torchwild")

F = TypeVar("F", bound=Callable[..., Any])

#: With NUMBA_BOUNDSCHECK=1, row addresses are checked as well as array indexes.
CHECKED = bool(numba.config.BOUNDSCHECK)

# Without numba's runtime there is no allocation and no reference counting in compiled code.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_PACKAGE = Path(__file__).resolve().parent.parent
_lock = threading.RLock()


def inline(function: F) -> F:
    """Compile a helper that melts into its compiled callers."""
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def template(function: F) -> F:
    """Paste a helper into each caller before typing, so that it can take a function and still be cached."""
    return cast(F, numba.njit(inline="always", **_OPTIONS)(function))


def shared(function: F) -> F:
    """Compile a large helper once, for compiled callers to call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def warm_up() -> None:
    """Set up as much of numba as cached code needs."""
    rtsys.initialize(cpu_target.target_context)


class Entry:
    """A function that Python calls.

    It is loaded or compiled for the types of its first call, and refuses any others afterwards.
    """

    def __init__(self, function: Callable[..., Any], release_gil: bool = True) -> None:
        self.function, self._release_gil = function, release_gil
        self._compiled: Any = None

    def __call__(self, *args: Any) -> Any:
        if self._compiled is None:
            self.load(*args)
        return self._compiled(*args)

    def load(self, *example: Any) -> None:
        """Make the function ready for arguments like these, without running it."""
        with _lock:
            if self._compiled is not None:
                return
            signature = tuple(numba.typeof(value) for value in example)
            folder = cache_folder()
            try:
                self._compiled = self._build(signature, folder)
            except OSError as error:  # a full disk, or a folder removed meanwhile
                logger.warning("cannot use the kernel cache in %s (%s)", folder, error)
                self._compiled = self._build(signature, None)

    def _build(self, signature: tuple[Any, ...], folder: Path | None) -> Any:
        # numba reads this setting once, when a function is decorated.
        before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder or "")
        try:
            compiled = numba.njit(cache=bool(folder), nogil=self._release_gil, **_OPTIONS)(self.function)
        finally:
            numba.config.CACHE_DIR = before
        _load_without_the_compiler(compiled)
        with _one_compiler(folder, self.function), event.install_listener("numba:compile", _Announcer(compiled)):
            compiled.compile(signature)
        compiled.disable_compile()
        return compiled


def _load_without_the_compiler(compiled: Any) -> None:
    """Before it reads its cache, numba imports all that it can compile, which takes as long as a small job.

    Cached code needs none of that, and a compilation imports it anyway.
    """
    cache: Any = getattr(compiled, "_cache", None)
    if hasattr(cache, "_load_overload"):
        warm_up()
        cache.load_overload = cache._load_overload


class _Announcer(event.Listener):
    """Logs a cache miss, which is the only time that numba sends this event."""

    def __init__(self, compiled: Any) -> None:
        self.compiled = compiled

    def on_start(self, happened: Any) -> None:
        if happened.data["dispatcher"] is self.compiled:
            logger.info("compiling %s for this CPU; later runs load it from the cache", self.compiled.__name__)

    def on_end(self, happened: Any) -> None:
        pass


@contextlib.contextmanager
def _one_compiler(folder: Path | None, function: Any) -> Iterator[None]:
    """Make simultaneous first runs wait for one compilation. Later loads take no lock, and so run side by side."""
    if folder is None or sys.platform == "win32":
        yield
        return
    import fcntl

    # numba discards what it cached when a file's time changes.
    done = folder / f"{function.__name__}-{os.stat(function.__code__.co_filename).st_mtime_ns}.done"
    if done.exists():
        yield
        return
    with open(folder / "lock", "a") as file:
        with contextlib.suppress(OSError):  # some network file systems have no locks
            fcntl.lockf(file, fcntl.LOCK_EX)
        yield
        done.touch()


@functools.cache
def cache_folder() -> Path | None:
    """The first writable place for compiled code, or None.

    Its name is a digest of all compiled sources, because numba watches only the entry point's file.
    """
    digest = hashlib.sha256(f"{_PACKAGE} {sys.version} {numba.__version__} {get_host_cpu_name()} {CHECKED}".encode())
    for layer in ("kernels", "corpus", "engine"):
        for source in sorted((_PACKAGE / layer).glob("*.py")):
            text = source.read_bytes()
            if b".jit import" in text or b"import numba" in text or b"NamedTuple" in text:
                digest.update(text)
    for root in _cache_roots():
        with contextlib.suppress(OSError):
            folder = root / digest.hexdigest()[:16]
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


def _cache_roots() -> Iterator[Path]:
    if os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(os.environ["NUMBA_CACHE_DIR"]).absolute() / "gensim_torchwild"
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    if home.is_absolute():
        yield home / "gensim_torchwild"
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            root = Path(tempfile.gettempdir()) / f"gensim_torchwild-{os.getuid()}"
            root.mkdir(exist_ok=True, mode=0o700)
            # Cached code is executed, so a folder that another user could have filled will not do.
            found = root.lstat()
            if stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077:
                yield root


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)
