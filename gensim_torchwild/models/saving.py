"""Saving and loading, in gensim's format and under gensim's class."""

from __future__ import annotations

import logging
from typing import IO, Any

import numpy as np
from gensim import utils

from . import disguise, gensim_api, mapfile, wrong_files
from .protocols import Model
from .training.state import KEY

logger = logging.getLogger("gensim_torchwild")

#: An earlier save or load leaves its lists of side files, which a save to a handle would repeat.
_STALE = ("__numpys", "__scipys", "__ignoreds", "__recursive_saveloads")


class WithoutDocuments:
    """A file that a model is saved to without its document vectors, which the caller writes beside it."""

    def __init__(self, file: IO[bytes]) -> None:
        self.write = file.write


def _twin(value: Any, kind: type, *without: str) -> Any:
    twin: Any = object.__new__(kind)
    vars(twin).update({name: part for name, part in vars(value).copy().items() if name not in without})
    return twin


def to_gensim(model: Model) -> Any:
    twin = _twin(model, gensim_api.kind_of(model), KEY)
    vars(twin).update({name: disguise.plain(vars(twin)[name]) for name in vars(twin).keys() & {"wv", "dv"}})
    if isinstance(callbacks := vars(twin).get("callbacks"), (list, tuple)):  # gensim's FastText keeps them
        twin.callbacks = type(callbacks)(each for each in callbacks if type(each).__module__ != "gensim_torchwild")
    return twin


def _documents(model: Model, dv: Any, apart: bool) -> None:
    """Give a model that is about to be saved a stand-in for document vectors that are in a file."""
    twin = vars(model)["dv"] = _twin(dv, type(dv), *_STALE, "vectors")
    if apart:
        vars(twin)["__numpys"], vars(model)["__recursive_saveloads"] = ["vectors"], ["dv"]
    else:
        twin.vectors = np.asarray(dv.vectors)  # a pickle would copy any subclass


def save(model: Model, own_class: bool, *args: Any, **kwargs: Any) -> None:
    """`own_class` says that the model is of a class of the user's, which may have its own idea of pickling."""
    target = args[0] if args else kwargs.get("fname_or_handle")
    mapfile.check_not_saved_over(model, target)
    dv = model.dv if mapfile.in_file(model) else None
    apart = isinstance(target, WithoutDocuments)
    if not own_class:
        # gensim takes large arrays off what it saves, meanwhile. Other threads must still find them on the model.
        model = _twin(to_gensim(model), gensim_api.kind_of(model), *_STALE)
        for name in ("wv", "dv"):
            if hasattr(part := vars(model).get(name), "_save_specials"):
                vars(model)[name] = _twin(part, type(part), *_STALE)
        if dv is not None:
            _documents(model, dv, apart)
        gensim_api.word2vec["save"](model, *args, **kwargs)
        return
    for part in (model, *map(vars(model).get, ("wv", "dv"))):
        for stale in _STALE:
            getattr(part, "__dict__", {}).pop(stale, None)
    state = vars(model).pop(KEY, None)
    try:
        if dv is not None:
            _documents(model, dv, apart)
        gensim_api.word2vec["save"](model, *args, **kwargs)
    finally:
        if dv is not None:
            model.dv = dv
        if state is not None:
            vars(model)[KEY] = state


def adopt_vectors(model: Model) -> None:
    for name in ("wv", "dv"):
        disguise.adopt(vars(model).get(name))


def load(cls: type, fname: Any, mmap: Any = None, rethrow: bool = False) -> Any:
    """gensim's `load`, but the model takes this package's class before it rebuilds the tables that were not saved."""

    class Loading(utils.SaveLoad):
        """Comes between gensim's `Word2Vec.load` and the `SaveLoad.load` that it calls."""

        @classmethod
        def load(cls, fname: Any, mmap: Any = None) -> Any:
            logger.info("loading a model from %s", fname)
            with wrong_files.unpickling(fname):
                model = utils.unpickle(fname)
            if isinstance(model, gensim_api.KeyedVectors):
                raise AttributeError(f"{fname} holds vectors alone, and no model: use KeyedVectors.load(path)")
            adopt_vectors(disguise.adopt(model))
            model._load_specials(fname, mmap, *utils.SaveLoad._adapt_by_suffix(fname))
            model.add_lifecycle_event("loaded", fname=fname)
            return model

    loader = type(cls.__name__, (gensim_api.Word2Vec, Loading), {})
    return gensim_api.word2vec["load"].__func__(loader, fname, mmap=mmap, rethrow=rethrow)
