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

from ..bridge import disguise
from ..bridge.protocols import Vectors
from ..system.arrays import Array, padded
from ..system.atomic_file import plain_path, replacing
from .floats import spell_rows
from .reading import FLOATS_AT_ONCE
from .saving import opened

logger = logging.getLogger("gensim.models.keyedvectors")

#: This matches what ends a key or a line, what UTF-8 cannot encode, and what a reader takes for a byte-order mark.
_UNFIT = re.compile("[ \n\ud800-\udfff]|^\ufeff")


def _spellings(keys: list[Any], prefix: str, taken: set[str]) -> list[bytes]:
    """Spell each key differently from the others, and from those that are `taken`. A string that fits is unchanged."""
    names = [f"{prefix}{key}" for key in keys]
    odd = [row for row, name in enumerate(names) if _UNFIT.search(name) or name in taken or type(keys[row]) is not str]
    taken.update(names[row] for row in set(range(len(names))).difference(odd))
    changed = {}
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
            len(changed),
            ", ".join(f"{key!r} as {name!r}" for key, name in changed.items()),
        )
    return [name.encode() for name in names]


@contextlib.contextmanager
def _appending(*targets: Any) -> Iterator[list[Any]]:
    """Like `replacing`, for appending. If the block raises, local files are cut back to what they held."""
    sizes = {path: os.path.getsize(path) for path in map(plain_path, targets) if path and os.path.exists(path)}
    try:
        yield list(targets)
    except BaseException:
        for path, size in sizes.items():
            os.truncate(path, size)
        raise


def _rows_in_order(vectors: Any, sort_attr: str) -> tuple[list[int], dict[int, Any]]:
    """Return the rows to write, and the count of each that has one. Those come last, the highest count first."""
    keys = vectors.index_to_key
    rows = [row for row, key in enumerate(keys) if key is not None or vectors.key_to_index.get(None) == row]
    if sort_attr not in vectors.expandos:
        return rows, {}
    # A document's integer tag is its row, and has no count.
    numbered = list(itertools.takewhile(lambda row: keys[row] == row and row not in vectors.key_to_index, rows))
    if disguise.overrides(vectors, "get_vecattr", "get_index"):
        counts: Any = {row: vectors.get_vecattr(keys[row], sort_attr) for row in rows[len(numbered) :]}
    else:
        counts = padded(vectors.expandos[sort_attr], len(keys)).tolist()
    counted = sorted(rows[len(numbered) :], key=counts.__getitem__, reverse=True)
    return numbered + counted, {row: counts[row] for row in counted}


def _table_of(vectors: Any, rows: list[int]) -> Array:
    if disguise.overrides(vectors, "__getitem__", "get_vector", "get_index"):
        return np.array([vectors[vectors.index_to_key[row]] for row in rows])
    return np.asarray(vectors.vectors[rows])


def save(
    vectors: Vectors,
    name: Any,
    fvocab: Any,
    binary: bool,
    total: int | None,
    header: bool,
    prefix: str,
    append: bool,
    sort_attr: str,
    taken: set[str],
) -> None:
    """Do the work of `save_word2vec_format`. `taken` holds the keys that the file has already, and gets these too."""
    if fvocab is not None and sort_attr not in vectors.expandos:
        raise ValueError(f"there is no vocabulary to write, as these vectors have no {sort_attr!r}; leave fvocab out")
    if vectors.vectors.shape != (len(vectors), vectors.vector_size):
        raise ValueError(f"there are {len(vectors)} keys, and vectors of shape {vectors.vectors.shape}")
    rows, counts = _rows_in_order(vectors, sort_attr)
    keys = _spellings([vectors.index_to_key[row] for row in rows], prefix, taken)
    logger.info("storing %i vectors of %i dimensions into %s", len(rows), vectors.vector_size, name)
    mode = "ab" if append else "wb"
    layout = b"%b %b" if binary else b"%b %b\n"
    step = FLOATS_AT_ONCE // max(vectors.vector_size, 1) + 1
    with (_appending if append else replacing)(fvocab, name) as (fvocab, name), opened(name, mode) as file:
        if fvocab is not None:
            with opened(fvocab, mode) as vocabulary:
                for key, count in zip(keys[len(rows) - len(counts) :], counts.values(), strict=True):
                    vocabulary.write(key + f" {count}\n".encode())
        if header:
            file.write(f"{len(rows) if total is None else total} {vectors.vector_size}\n".encode())
        for first in range(0, len(rows), step):
            table = _table_of(vectors, rows[first : first + step])
            numbers = [row.tobytes() for row in table.astype(np.float32)] if binary else spell_rows(table)
            file.write(b"".join(layout % pair for pair in zip(keys[first : first + step], numbers, strict=True)))
