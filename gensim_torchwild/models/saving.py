"""Saving and loading, in gensim's format and under gensim's class."""

from __future__ import annotations

import contextlib
import logging
import os
import pickle
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from gensim import utils

from ..system.atomic_file import replacing
from . import disguise, gensim_api, mapfile, wrong_files
from .protocols import Model
from .training.state import KEY

logger = logging.getLogger("gensim_torchwild")

#: An earlier save or load leaves its lists of side files, which a save to a handle would repeat.
_STALE = ("__numpys", "__scipys", "__ignoreds", "__recursive_saveloads")
#: gensim's `save` writes an array of this many numbers to a file of its own.
APART_FLOATS = 10 << 20


class WithoutDocuments:
    """A file that a model is saved to without its document vectors, which the caller writes beside it."""

    def __init__(self, file: IO[bytes]) -> None:
        self.write = file.write


def as_name(path: Any) -> Any:
    return os.fspath(path) if isinstance(path, os.PathLike) else path


def to_gensim(model: Model) -> Any:
    twin = disguise.twin(model, gensim_api.kind_of(model))
    vars(twin).pop(KEY, None)
    vars(twin).update({name: disguise.plain(vars(twin)[name]) for name in vars(twin).keys() & {"wv", "dv"}})
    if isinstance(callbacks := vars(twin).get("callbacks"), (list, tuple)):  # gensim's FastText keeps them
        twin.callbacks = type(callbacks)(each for each in callbacks if type(each).__module__ != "gensim_torchwild")
    return twin


@contextlib.contextmanager
def _to_be_saved(value: Any) -> Iterator[Any]:
    """gensim takes large arrays off what it saves, so it gets copies: other threads must still find those arrays.

    An object of the user's class may have its own idea of pickling. It is saved itself, and restored afterwards.
    """
    own, before = disguise.is_users(value), dict(vars(value))
    if not own:
        value = to_gensim(value) if isinstance(value, gensim_api.Word2Vec) else disguise.twin(value)
    try:
        parts = {name: disguise.twin(part) for name in ("wv", "dv") if _is_vectors(part := vars(value).get(name))}
        vars(value).update(parts)
        for part in (value, *parts.values()):
            for name in (KEY, *_STALE):
                vars(part).pop(name, None)
        yield value
    finally:
        if own:
            vars(value).update(before)


def _is_vectors(value: Any) -> bool:
    return isinstance(value, gensim_api.KeyedVectors)


def save(
    value: Any, fname_or_handle: Any, separately: Any = None, sep_limit: int = APART_FLOATS, ignore: Any = frozenset(),
    pickle_protocol: int = utils.PICKLE_PROTOCOL,
) -> None:  # fmt: skip
    """As in gensim. A local file and its side files replace the old ones only when all are whole."""
    target, in_file = as_name(fname_or_handle), mapfile.in_file(value)
    mapfile.check_not_saved_over(value, target)
    facts = {"fname_or_handle": str(target), "separately": str(separately), "sep_limit": sep_limit, "ignore": ignore}
    value.add_lifecycle_event("saving", **facts)
    with _to_be_saved(value) as saved, disguise.saving(), replacing(target) as (staged,):
        if isinstance(target, WithoutDocuments):
            del saved.dv.vectors
            vars(saved.dv)["__numpys"], vars(saved)["__recursive_saveloads"] = ["vectors"], ["dv"]
        elif in_file:
            saved.dv.vectors = np.asarray(saved.dv.vectors)  # a pickle would copy any subclass
        if hasattr(staged, "write"):
            pickle.dump(saved, staged, protocol=pickle_protocol)
        else:
            saved._smart_save(staged, separately, sep_limit, ignore, pickle_protocol=pickle_protocol)


def adopt_vectors(model: Model) -> None:
    for name in ("wv", "dv"):
        disguise.adopt(vars(model).get(name))


def finish_loading(found: Any, name: str, mmap: Any) -> Any:
    """Read the side files of something that was unpickled."""
    with wrong_files.side_files(name):
        found._load_specials(name, mmap, *utils.SaveLoad._adapt_by_suffix(name))
    found.add_lifecycle_event("loaded", fname=name)
    return found


def load(cls: type, fname: Any, mmap: Any = None, rethrow: bool = False) -> Any:
    """gensim's `load`, but the model takes this package's class before it rebuilds the tables that were not saved."""

    class Loading(utils.SaveLoad):
        """Comes between gensim's `Word2Vec.load` and the `SaveLoad.load` that it calls."""

        @classmethod
        def load(cls, fname: Any, mmap: Any = None) -> Any:
            logger.info("loading a model from %s", fname)
            with wrong_files.explaining(fname, wrong_files.SAVED, pickle.UnpicklingError):
                model = utils.unpickle(fname)
            if _is_vectors(model):
                raise AttributeError(f"{fname} holds vectors alone, and no model: use KeyedVectors.load(path)")
            adopt_vectors(disguise.adopt(model))
            return finish_loading(model, fname, mmap)

    loader = type(cls.__name__, (gensim_api.Word2Vec, Loading), {})
    return gensim_api.word2vec["load"].__func__(loader, as_name(fname), mmap=mmap, rethrow=rethrow)
