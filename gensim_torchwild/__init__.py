"""A drop-in Hogwild training backend for gensim's Word2Vec, Doc2Vec and FastText.

The names in `__all__` are the public surface; every submodule is private. They are imported on first
use, because worker processes import this package and must not pay for gensim or torch.
"""

from __future__ import annotations

# gensim and its clients need these two, and a thread that outlives the main one could no longer import them.
import concurrent.futures.process
import concurrent.futures.thread  # noqa: F401
import importlib
from typing import TYPE_CHECKING, Any

from ._version import __version__ as __version__

if TYPE_CHECKING:
    from ._config import show_config
    from ._options import Torchwild
    from .engine.errors import WorkerError
    from .inputs.corpus import Corpus
    from .inputs.walks import Walks
    from .models.callbacks import Checkpoint, EarlyStopping
    from .models.classes import Doc2Vec, Word2Vec
    from .models.fasttext import FastText, load_facebook_model, load_facebook_vectors, save_facebook_model
    from .patching.methods import is_patched
    from .patching.switch import patch, unpatch
    from .phrases.classes import Phrases
    from .vectors.classes import KeyedVectors, to_embedding


__all__ = [
    "Checkpoint",
    "Corpus",
    "Doc2Vec",
    "EarlyStopping",
    "FastText",
    "KeyedVectors",
    "Phrases",
    "Torchwild",
    "Walks",
    "Word2Vec",
    "WorkerError",
    "is_patched",
    "load_facebook_model",
    "load_facebook_vectors",
    "patch",
    "save_facebook_model",
    "show_config",
    "to_embedding",
    "unpatch",
]

#: The module that defines each name.
_HOMES = {
    "Checkpoint": "models.callbacks",
    "Corpus": "inputs.corpus",
    "Doc2Vec": "models.classes",
    "EarlyStopping": "models.callbacks",
    "FastText": "models.fasttext",
    "KeyedVectors": "vectors.classes",
    "Phrases": "phrases.classes",
    "Torchwild": "_options",
    "Walks": "inputs.walks",
    "Word2Vec": "models.classes",
    "WorkerError": "engine.errors",
    "is_patched": "patching.methods",
    "load_facebook_model": "models.fasttext",
    "load_facebook_vectors": "models.fasttext",
    "patch": "patching.switch",
    "save_facebook_model": "models.fasttext",
    "show_config": "_config",
    "to_embedding": "vectors.classes",
    "unpatch": "patching.switch",
}
_WITHOUT_GENSIM = "_config", "_options", "engine.errors", "patching.switch"


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if _HOMES[name] not in _WITHOUT_GENSIM:
        importlib.import_module(f"{__name__}.models")  # gensim, and every class that stands in for one of its own
    found = globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def load_ipython_extension(shell: Any) -> None:
    """IPython calls this for `%load_ext gensim_torchwild`."""
    __getattr__("patch")()


def unload_ipython_extension(shell: Any) -> None:
    """IPython calls this for `%unload_ext gensim_torchwild`."""
    __getattr__("unpatch")()
