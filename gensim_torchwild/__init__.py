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
    from ._config import show_config as show_config
    from ._options import Torchwild as Torchwild
    from .engine.errors import WorkerError as WorkerError
    from .inputs.corpus import Corpus as Corpus
    from .inputs.walks import Walks as Walks
    from .models.callbacks import Checkpoint as Checkpoint
    from .models.callbacks import EarlyStopping as EarlyStopping
    from .models.classes import Doc2Vec as Doc2Vec
    from .models.classes import Word2Vec as Word2Vec
    from .models.fasttext import FastText as FastText
    from .models.fasttext import load_facebook_model as load_facebook_model
    from .models.fasttext import load_facebook_vectors as load_facebook_vectors
    from .models.fasttext import save_facebook_model as save_facebook_model
    from .patching.methods import is_patched as is_patched
    from .patching.switch import patch as patch
    from .patching.switch import unpatch as unpatch
    from .phrases.classes import Phrases as Phrases
    from .vectors.classes import KeyedVectors as KeyedVectors
    from .vectors.embedding import to_embedding as to_embedding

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
    "to_embedding": "vectors.embedding",
    "unpatch": "patching.switch",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if _HOMES[name] not in ("_config", "_options", "engine.errors", "patching.switch"):
        importlib.import_module(f"{__name__}.models")  # gensim, and every class that stands in for one of its own
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
