"""Saving and loading, in gensim's format and under gensim's class."""

from __future__ import annotations

import contextlib
import functools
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
from ..bridge.state import KEY, OUTDATED_KEY, OWN_NORMS_KEY
from ..system.atomic_file import plain_path, replacing
from . import mapfile, wrong_files

logger = logging.getLogger("gensim_torchwild")

#: An earlier save or load leaves its lists of side files, which a save to a handle would repeat.
_STALE = ("__numpys", "__scipys", "__ignoreds", "__recursive_saveloads")
#: gensim's `save` writes an array of this many numbers to a file of its own.
APART_FLOATS = 10 << 20


class WithoutDocuments:
    """Wraps a file to which a model is saved without its document vectors, since the caller writes those beside it."""

    def __init__(self, file: IO[bytes]) -> None:
        self.write = file.write


class _FlatWriter:
    """Wraps a file, and hands it only flat bytes.

    From protocol 5, pickle passes an array's buffer as it is. paramiko takes the `len` of that for its size in bytes.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def write(self, data: Any) -> None:
        self._file.write(data.raw() if isinstance(data, pickle.PickleBuffer) else data)


def as_name(path: Any) -> Any:
    """Return a local file by its plain path, since NumPy knows neither `~` nor `file://`. Others are unchanged."""
    return plain_path(path) or (os.fspath(path) if isinstance(path, os.PathLike) else path)


def opened(name: Any, mode: str) -> Any:
    """Open a file by its name. One that is open already is used as it is, and is not closed afterwards."""
    is_open = hasattr(name, "read" if "r" in mode else "write")
    return contextlib.nullcontext(name) if is_open else utils.open(as_name(name), mode)


def to_gensim(model: Model) -> Any:
    """Return a shallow copy of a model, in which it and its vectors are of gensim's classes."""
    twin = disguise.twin(model, gensim_api.kind_of(model))
    vars(twin).pop(KEY, None)
    for name in vars(twin).keys() & {"wv", "dv"}:
        vars(twin)[name] = disguise.plain(vars(twin)[name])
    _drop_our_callbacks(twin)
    return twin


def _drop_our_callbacks(model: Any) -> None:
    callbacks = vars(model).get("callbacks")  # gensim's FastText keeps them
    if isinstance(callbacks, (list, tuple)):
        model.callbacks = type(callbacks)(each for each in callbacks if type(each).__module__ != "gensim_torchwild")


def drop_computed_norms(vectors: Any) -> None:
    """Forget the norms of some vectors, unless the user assigned them."""
    if vars(vectors).get("norms") is not None and OWN_NORMS_KEY not in vars(vectors):
        vars(vectors)["norms"] = None


@contextlib.contextmanager
def _to_be_saved(value: Any) -> Iterator[Any]:
    """Yield the object to pickle for a model, some vectors or phrases, without what must not be saved.

    gensim takes large arrays off the object that it saves, while other threads may need them. So it gets a copy.
    An object of a user's class may have its own way of pickling, so that is saved itself, and restored afterwards.
    """
    is_users = disguise.is_users(value)
    before = dict(vars(value))
    if not is_users:
        value = to_gensim(value) if isinstance(value, gensim_api.Word2Vec) else disguise.twin(value)
    try:
        # These keep their classes, for the sake of `_save_specials`, and pickle as gensim's.
        parts = {name: disguise.twin(before[name]) for name in ("wv", "dv") if _is_vectors(before.get(name))}
        vars(value).update(parts)
        for part in (value, *parts.values()):
            for name in (KEY, *_STALE):
                vars(part).pop(name, None)
            if _is_vectors(part):
                drop_computed_norms(part)
            if OUTDATED_KEY in vars(part):
                part.adjust_vectors()
        yield value
    finally:
        if is_users:
            vars(value).update(before)


def _is_vectors(value: Any) -> bool:
    return isinstance(value, gensim_api.KeyedVectors)


def save(
    self: Any,
    fname_or_handle: Any,
    separately: Any = None,
    sep_limit: int = APART_FLOATS,
    ignore: Any = frozenset(),
    pickle_protocol: int = utils.PICKLE_PROTOCOL,
) -> None:
    """The files are in gensim's format. Local ones replace the old files only when all of them are whole."""
    target = as_name(fname_or_handle)
    in_file = mapfile.in_file(self)
    mapfile.check_not_saved_over(self, target)
    self.add_lifecycle_event(
        "saving", fname_or_handle=str(target), separately=str(separately), sep_limit=sep_limit, ignore=ignore
    )
    with _to_be_saved(self) as saved, disguise.saving(), replacing(target) as (staged,):
        if isinstance(target, WithoutDocuments):
            del saved.dv.vectors
            vars(saved.dv)["__numpys"] = ["vectors"]
            vars(saved)["__recursive_saveloads"] = ["dv"]
        elif in_file:
            saved.dv.vectors = np.asarray(saved.dv.vectors)  # a pickle would copy an array of any subclass
        if hasattr(staged, "write"):
            pickle.dump(saved, _FlatWriter(staged), protocol=pickle_protocol)
        elif staged is target:  # gensim opens it, so it must not pickle with buffers: see `_FlatWriter`
            protocol = pickle_protocol if pickle_protocol in range(5) else 4
            saved._smart_save(staged, separately, sep_limit, ignore, pickle_protocol=protocol)
        else:
            saved._smart_save(staged, separately, sep_limit, ignore, pickle_protocol=pickle_protocol)
            for side in side_files(saved, staged):
                check_written(side)


def side_files(value: Any, name: str, extension: str | None = None) -> Iterator[str]:
    """Yield the files of the dense arrays that gensim has saved beside an object's main file, by the object's lists."""
    extension = extension or ("npz" if utils.SaveLoad._adapt_by_suffix(name)[0] else "npy")
    for array in vars(value).get("__numpys", ()):
        yield f"{name}.{array}.{extension}"
    for part in vars(value).get("__recursive_saveloads", ()):
        yield from side_files(getattr(value, part), f"{name}.{part}", extension)


def check_written(side: str) -> None:
    """Raise if an array's file is too short. NumPy reports no error that it meets in a file's last bytes."""
    if not side.endswith(".npy"):
        return
    with open(side, "rb") as file:
        if np.lib.format.read_magic(file) == (1, 0):
            shape, _, dtype = np.lib.format.read_array_header_1_0(file)
            if not dtype.hasobject and os.path.getsize(side) < file.tell() + math.prod(shape) * dtype.itemsize:
                raise OSError(f"{os.path.basename(side)} was not written in full; the disk is probably full")


def adopt_vectors(model: Model) -> None:
    for name in ("wv", "dv"):
        disguise.adopt(vars(model).get(name))


def _version_of(path: str | None) -> tuple[int, int, int] | None:
    """Return something that changes when a file is saved anew."""
    if path:
        with contextlib.suppress(OSError):
            found = os.stat(path)
            return found.st_ino, found.st_size, found.st_mtime_ns
    return None


def _stem_of_sides(value: Any, path: str) -> str:
    """Return the name that side files begin with.

    Those of a link are beside the file that it leads to, unless gensim's own `save` has put them beside the link.
    """
    if not os.path.islink(path):
        return path
    beside_link = any(os.path.exists(side) and not os.path.islink(side) for side in side_files(value, path))
    real = os.path.realpath(path)
    return real if not beside_link and any(map(os.path.exists, side_files(value, real))) else path


def read(source: Any, mmap: Any, unpickled: Callable[[Any], object]) -> Any:
    """Do the work of gensim's `SaveLoad.load`. `unpickled` sees the object before its side files are read."""
    source = as_name(source)
    name = source if isinstance(source, str) else str(getattr(source, "name", ""))
    path = plain_path(source)
    logger.info("loading %s", source)
    before = _version_of(path)
    with wrong_files.explaining(source, wrong_files.SAVED, pickle.UnpicklingError), opened(source, "rb") as file:
        found = pickle.load(file, encoding="latin1")
        unpickled(found)
        stem = _stem_of_sides(found, name)
        sides = list(side_files(found, stem))
        with wrong_files.naming_side_files(stem, sides):
            found._load_specials(stem, mmap, *utils.SaveLoad._adapt_by_suffix(name))
        if sides and _version_of(path) != before:
            raise OSError(f"{name} was saved anew while it was being loaded, so its files may not match; load it again")
    found.add_lifecycle_event("loaded", fname=name)
    return found


@functools.cache
def _with_our_reader(kind: type) -> type:
    """Return a subclass of one of gensim's classes, in which `super().load` is `read`."""

    class Reading(utils.SaveLoad):
        @classmethod
        def load(cls, fname: Any, mmap: Any = None, *, unpickled: Callable[[Any], object]) -> Any:
            return read(fname, mmap, unpickled)

    return type(kind.__name__, (kind, Reading), {})


def load_as(kind: type, original: Any, unpickled: Callable[[Any], object], *args: Any, **kwargs: Any) -> Any:
    """Run the `original` load of one of gensim's classes, which upgrades old files, on top of `read`."""
    return original.__func__(_with_our_reader(kind), *args, unpickled=unpickled, **kwargs)


def load(cls: type, *args: Any, **kwargs: Any) -> Any:
    """Load a model. It takes this package's class before it rebuilds the tables that were not saved."""

    def unpickled(model: Any) -> None:
        if _is_vectors(model):
            raise AttributeError("the file holds vectors alone, and no model: use KeyedVectors.load(path)")
        if issubclass(cls, disguise.StandIn):
            adopt_vectors(disguise.adopt(model))

    return load_as(gensim_api.Word2Vec, gensim_api.word2vec["load"], unpickled, *args, **kwargs)
