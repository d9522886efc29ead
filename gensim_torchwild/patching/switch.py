"""`patch()` and `unpatch()`, for this process and for the children that it starts.

The runner and child processes patch gensim only when, and if, they import it. A program may set thread counts before
its imports, and a child that never touches gensim should not wait for it.
"""

from __future__ import annotations

import importlib.util
import multiprocessing
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .._options import Backend, options_of

_KEY = "gensim_torchwild"


class _Inheritance:
    """Unpickling this patches the process that does it."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        return _inherit, (cloudpickle.dumps(self.backend),)


def _inherit(pickled: bytes) -> _Inheritance:
    import pickle

    backend = pickle.loads(pickled)
    patch_on_import(backend)
    return _Inheritance(backend)


def hand_down(backend: Backend | None) -> None:
    """Have the children that `multiprocessing` and joblib start from now on patch themselves, or not.

    Every `Process` takes a copy of its parent's `_config`, and is pickled to the child with it.
    """
    config = getattr(multiprocessing.current_process(), "_config", {})
    if backend is None:
        config.pop(_KEY, None)
    else:
        config[_KEY] = _Inheritance(backend)


def _methods() -> Any:
    importlib.import_module("..models", __package__)  # it imports gensim, which may itself call `patch`
    return importlib.import_module(".methods", __package__)


def patch(backend: Backend = "torchwild") -> None:
    """Train gensim's own `Word2Vec`, `Doc2Vec` and `FastText`, and their subclasses, on the engine.

    It reaches earlier imports, libraries that use gensim, and child processes that start afterwards. It may be
    repeated.

    Args:
        backend: `"torchwild"`, or a `Torchwild(...)` with options.

    >>> import gensim
    >>> patch()
    >>> gensim.models.Word2Vec().backend
    'torchwild'
    >>> unpatch()
    """
    options_of(backend)  # this refuses an unknown one
    _methods().install(backend)
    hand_down(backend)


def unpatch() -> None:
    """Give gensim's classes back everything that `patch()` replaced.

    >>> patch()
    >>> unpatch()
    >>> is_patched()
    False
    """
    _methods().remove()
    hand_down(None)


class _Watcher:
    """An import hook that patches gensim as soon as it has been imported."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._searching = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "gensim" or self._searching:
            return None
        self._searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._searching = False
        if spec and spec.loader:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_then_patch(module: ModuleType) -> None:
                execute(module)
                if self in sys.meta_path:
                    sys.meta_path.remove(self)
                    patch(self.backend)

            loader.exec_module = execute_then_patch
        return spec


def patch_on_import(backend: Backend) -> None:
    if "gensim" in sys.modules:
        patch(backend)
    else:
        sys.meta_path.insert(0, _Watcher(backend))
        hand_down(backend)
