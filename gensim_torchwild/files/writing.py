"""Writing word2vec's files."""

from __future__ import annotations

import contextlib
import itertools
import logging
import os
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..bridge.protocols import Vectors
from ..system.arrays import padded
from ..system.atomic_file import plain_path, replacing
from .floats import spell_rows
from .reading import FLOATS_AT_ONCE
from .saving import opened

logger = logging.getLogger("gensim.models.keyedvectors")

#: What ends a key or a line, what UTF-8 cannot encode, and what a reader would take for a byte-order mark.
_UNFIT = re.compile("[ \n\ud800-\udfff]|^\ufeff")


def _spelt(keys: list[Any], prefix: str, taken: set[str]) -> list[bytes]:
    """Each differs from the others, and from those that are `taken`. A string that fits keeps its spelling."""
    names, changed = [f"{prefix}{key}" for key in keys], {}
    odd = [row for row, name in enumerate(names) if _UNFIT.search(name) or name in taken or type(keys[row]) is not str]
    taken.update(names[row] for row in set(range(len(names))).difference(odd))
    for row in odd:
        name = _UNFIT.sub("_", names[row])
        while name in taken:
            name += "_"
        if name != names[row]:
            names[row] = changed[keys[row]] = name
        taken.add(name)
    if changed:
        logging.getLogger("gensim_torchwild").warning(
            "word2vec's format cannot hold %i keys as they are, so they are written thus: %s; save() keeps any key",
            len(changed), ", ".join(f"{key!r} as {name!r}" for key, name in changed.items()),
        )  # fmt: skip
    return [name.encode() for name in names]


@contextlib.contextmanager
def _appending(*targets: Any) -> Iterator[list[Any]]:
    """If the block raises, local files are cut back to what they held."""
    sizes = {path: os.path.getsize(path) for path in map(plain_path, targets) if path and os.path.exists(path)}
    try:
        yield list(targets)
    except BaseException:
        for path, size in sizes.items():
            os.truncate(path, size)
        raise


def save(
    vectors: Vectors, name: Any, fvocab: Any, binary: bool, total: int | None, header: bool, prefix: str, append: bool,
    sort_attr: str, taken: set[str],
) -> None:  # fmt: skip
    known, counted = vectors.index_to_key, []
    rows = [row for row, key in enumerate(known) if key is not None or vectors.key_to_index.get(None) == row]
    if sort_attr in vectors.expandos:
        counts = padded(vectors.expandos[sort_attr], len(known))
        # A document's integer tag is its row, and has no count.
        numbered = itertools.takewhile(lambda row: known[row] == row and row not in vectors.key_to_index, rows)
        counted = sorted(rows[sum(1 for _ in numbered) :], key=counts.tolist().__getitem__, reverse=True)
        rows[len(rows) - len(counted) :] = counted
    elif fvocab is not None:
        raise ValueError(f"there is no vocabulary to write, as these vectors have no {sort_attr!r}; leave fvocab out")
    if vectors.vectors.shape != (len(vectors), vectors.vector_size):
        raise ValueError(f"there are {len(vectors)} keys, and vectors of shape {vectors.vectors.shape}")
    keys, mode = _spelt([known[row] for row in rows], prefix, taken), "ab" if append else "wb"
    logger.info("storing %i vectors of %i dimensions into %s", len(rows), vectors.vector_size, name)
    step = FLOATS_AT_ONCE // max(vectors.vector_size, 1) + 1
    with (_appending if append else replacing)(fvocab, name) as (fvocab, name), opened(name, mode) as file:
        if fvocab is not None:
            with opened(fvocab, mode) as vocabulary:
                for key, row in zip(keys[len(rows) - len(counted) :], counted, strict=True):
                    vocabulary.write(key + f" {counts[row]}\n".encode())
        if header:
            file.write(f"{len(rows) if total is None else total} {vectors.vector_size}\n".encode())
        for first in range(0, len(rows), step):
            table = np.asarray(vectors.vectors[rows[first : first + step]])
            spelt = [row.tobytes() for row in table.astype(np.float32)] if binary else spell_rows(table)
            layout = b"%b %b" if binary else b"%b %b\n"
            file.write(b"".join(layout % pair for pair in zip(keys[first : first + step], spelt, strict=True)))
