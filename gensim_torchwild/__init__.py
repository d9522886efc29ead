"""A drop-in Hogwild training backend for gensim's Word2Vec, Doc2Vec and FastText.

The names in `__all__` are the public surface; every submodule is private. They are imported on first
use, because worker processes import this package and must not pay for gensim or torch.
"""

from __future__ import annotations

# gensim and its clients need these, and a thread that outlives the main one could no longer import them.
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

#: The modules that define them.
_HOMES = {
    "_config": ["show_config"],
    "_options": ["Torchwild"],
    "engine.errors": ["WorkerError"],
    "inputs.corpus": ["Corpus"],
    "inputs.walks": ["Walks"],
    "models.callbacks": ["Checkpoint", "EarlyStopping"],
    "models.classes": ["Doc2Vec", "Word2Vec"],
    "models.fasttext": ["FastText", "load_facebook_model", "load_facebook_vectors", "save_facebook_model"],
    "patching.methods": ["is_patched"],
    "patching.switch": ["patch", "unpatch"],
    "phrases.classes": ["Phrases"],
    "vectors.classes": ["KeyedVectors", "to_embedding"],
}


def __getattr__(name: str) -> Any:
    if not (home := next((home for home, names in _HOMES.items() if name in names), None)):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if home not in ("_config", "_options", "engine.errors", "patching.switch"):
        importlib.import_module(f"{__name__}.models")  # gensim, and every class that stands in for one of its own
    return getattr(importlib.import_module(f"{__name__}.{home}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
