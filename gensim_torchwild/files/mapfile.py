"""`dv_mapfile`: document vectors that live in a file.

A model marks its file with a label, which is saved with the model, and replaces no file that lacks it.
"""

from __future__ import annotations

import errno
import logging
import os
import uuid
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..bridge.initial import DOCUMENT_SEED, initial_rows
from ..bridge.protocols import Model
from ..bridge.state import state_of
from ..system import table_file
from ..system.arrays import Array, row_chunks

logger = logging.getLogger("gensim_torchwild")

#: The attribute that holds the label, `dv_mapfile` as it was given, and the whole path that it meant then.
KEY = "_torchwild_mapfile"
_UNAVAILABLE = (FileExistsError, FileNotFoundError, PermissionError)

#: A function that yields the rows of a table in chunks, from the given row on.
Chunks = Callable[[int], Iterator[Array]]


def wanted(model: Model) -> bool:
    return bool(getattr(getattr(model, "dv", None), "mapfile_path", None))


def in_file(model: Model) -> bool:
    return wanted(model) and table_file.file_of(model.dv.vectors) is not None


def _identity(model: Model) -> tuple[str, bytes]:
    """Return the whole path of a model's file, and the label that marks it as this model's."""
    given = os.fsdecode(model.dv.mapfile_path)
    known = vars(model).get(KEY)
    if not known or known["given"] != given:
        state_of(model).copied = False
        path = os.path.realpath(os.path.expanduser(given))
        known = vars(model)[KEY] = {"label": f"\ngensim_torchwild {uuid.uuid4().hex}\n", "given": given, "path": path}
    return known["path"], known["label"].encode()


def check(model: Model) -> None:
    """Refuse a path that the vectors cannot go to."""
    path, label = _identity(model)
    if not os.path.isdir(os.path.dirname(path)):
        raise FileNotFoundError(f"cannot write dv_mapfile {path}: create the folder {os.path.dirname(path)} first")
    if not table_file.is_free_for(path, label) or (state_of(model).copied and os.path.exists(path)):
        raise FileExistsError(
            f"dv_mapfile {path} exists and is not this model's, so it was left alone; name another file, or delete it"
        )


def check_not_saved_over(model: Model, name: Any) -> None:
    if in_file(model) and isinstance(name, (str, os.PathLike)):
        for path in (os.fspath(name), f"{os.fspath(name)}.dv.vectors.npy"):
            if os.path.realpath(path) == _identity(model)[0]:
                raise ValueError(f"saving would overwrite {path}, which is the model's dv_mapfile; use another name")


def _store(model: Model, count: int, rows: Chunks, appends: bool = False) -> None:
    (path, label) = _identity(model)
    dv = model.dv
    try:
        if appends and in_file(model):
            dv.vectors = table_file.extend(dv.vectors, path, label, count, rows(len(dv.vectors)))
        else:
            check(model)
            dv.vectors = table_file.create(path, label, (count, dv.vector_size), rows(0))
            state_of(model).copied = False
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        cause = f"no room for the document vectors ({error.strerror}); free some, or put dv_mapfile on another disk"
        raise OSError(error.errno, cause, path) from None


def store_if_free(model: Model, count: int, rows: Chunks, appends: bool = False) -> bool:
    """Move a model's existing vectors into its file, and return whether that was possible.

    The model may have been loaded on a machine where its file cannot be written, and must still train there.
    """
    try:
        _store(model, count, rows, appends)
    except OSError as reason:
        # Windows answers EINVAL to the truncation of a file that is mapped.
        if not (isinstance(reason, _UNAVAILABLE) or reason.errno == errno.EINVAL):
            raise
        logger.warning("the document vectors train in memory, unless you set model.dv.mapfile_path anew: %s", reason)
        return False
    return True


def initialise(model: Model) -> None:
    """Create the vectors in the file, with the values that gensim would give them."""
    dv = model.dv
    old = dv.vectors
    count = len(dv.index_to_key)
    width = dv.vector_size

    def rows(first: int) -> Iterator[Array]:
        for part, chunk in initial_rows(model.seed + DOCUMENT_SEED, first, count, width):
            chunk[: len(old[part]), : old.shape[1]] = old[part]
            yield chunk

    if count and len(old) <= count and old.shape != (count, width):
        _store(model, count, rows)


def before_training(model: Model) -> None:
    """Put vectors that were loaded or assigned into the file. Any that are on a writable mapping stay there."""
    if not wanted(model):
        return
    old = model.dv.vectors
    fits = isinstance(old, np.ndarray) and old.size and old.shape[1:] == (model.dv.vector_size,)
    if table_file.inherited(old):
        model.dv.vectors = np.array(old)
        state_of(model).copied = True
    elif fits and not (isinstance(old, np.memmap) and old.mode in ("r+", "w+")):
        store_if_free(model, len(old), lambda first: (old[part] for part in row_chunks(first, *old.shape)))
