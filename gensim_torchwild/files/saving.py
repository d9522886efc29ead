"""Saving and loading, in gensim's format and under gensim's class."""

from __future__ import annotations

import contextlib
import logging
import math
import os
import pickle
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np
from gensim import utils

from ..bridge import disguise, gensim_api
from ..bridge.protocols import Model
from ..bridge.state import KEY
from ..system.atomic_file import plain_path, replacing, side_files
from . import mapfile, wrong_files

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
    """A local file by its plain path, since NumPy knows neither `~` nor `file://`."""
    return plain_path(path) or (os.fspath(path) if isinstance(path, os.PathLike) else path)


def opened(name: Any, mode: str) -> Any:
    """A file that is open already stays so."""
    is_open = hasattr(name, "read" if "r" in mode else "write")
    return contextlib.nullcontext(name) if is_open else utils.open(as_name(name), mode)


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
            check_side_files(staged)


def check_side_files(name: Any) -> None:
    """NumPy reports no error that it meets in a file's last bytes."""
    for side in side_files(name) if plain_path(name) else ():
        with open(side, "rb") as file:
            if side.endswith(".npy") and np.lib.format.read_magic(file) == (1, 0):
                shape, _, kind = np.lib.format.read_array_header_1_0(file)
                if not kind.hasobject and os.path.getsize(side) < file.tell() + math.prod(shape) * kind.itemsize:
                    raise OSError(f"{os.path.basename(side)} was not written in full; the disk is probably full")


def adopt_vectors(model: Model) -> None:
    for name in ("wv", "dv"):
        disguise.adopt(vars(model).get(name))


def _version_of(path: str | None) -> Any:
    with contextlib.suppress(OSError):
        return path and ((found := os.stat(path)).st_ino, found.st_size, found.st_mtime_ns)


def _stem_of_sides(path: str) -> str:
    """Those of a link are beside the file that it leads to, unless gensim's own `save` has put them beside the link."""
    real = os.path.realpath(path)
    return real if os.path.islink(path) and side_files(real) and all(map(os.path.islink, side_files(path))) else path


def read(source: Any, mmap: Any, unpickled: Callable[[Any], object]) -> Any:
    """gensim's `SaveLoad.load`. `unpickled` sees the object before its side files are read."""
    name, path = as_name(source), plain_path(source)
    logger.info("loading %s", name)
    before = _version_of(path)
    with wrong_files.explaining(name, wrong_files.SAVED, pickle.UnpicklingError), opened(name, "rb") as file:
        unpickled(found := pickle.load(file, encoding="latin1"))
        name = name if isinstance(name, str) else str(getattr(name, "name", ""))
        with wrong_files.naming_side_files(stem := _stem_of_sides(name)):
            found._load_specials(stem, mmap, *utils.SaveLoad._adapt_by_suffix(name))
        parts = [found, *map(vars(found).get, vars(found).get("__recursive_saveloads", ()))]
        if any(getattr(part, "__numpys", None) for part in parts) and _version_of(path) != before:
            raise OSError(f"{name} was saved anew while it was being loaded, so its files may not match; load it again")
    found.add_lifecycle_event("loaded", fname=name)
    return found


def load_as(kind: type, original: Any, unpickled: Callable[[Any], object], *args: Any, **kwargs: Any) -> Any:
    """Run the `original` load of one of gensim's classes, which upgrades old files, on top of `read`."""

    class Reading(utils.SaveLoad):
        @classmethod
        def load(cls, fname: Any, mmap: Any = None) -> Any:
            return read(fname, mmap, unpickled)

    return original.__func__(type(kind.__name__, (kind, Reading), {}), *args, **kwargs)


def load(cls: type, *args: Any, **kwargs: Any) -> Any:
    """A model takes this package's class before it rebuilds the tables that were not saved."""

    def unpickled(model: Any) -> None:
        if _is_vectors(model):
            raise AttributeError("the file holds vectors alone, and no model: use KeyedVectors.load(path)")
        if issubclass(cls, disguise.StandIn):
            adopt_vectors(disguise.adopt(model))

    return load_as(gensim_api.Word2Vec, gensim_api.word2vec["load"], unpickled, *args, **kwargs)
