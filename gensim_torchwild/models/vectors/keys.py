"""Whether an integer that is not a key may be read as the number of a row, as gensim reads it."""

from __future__ import annotations

import dataclasses
import enum
import logging
import weakref
from typing import Any

import numpy as np

from ..protocols import Vectors

logger = logging.getLogger("gensim_torchwild")

INTEGERS = (int, np.integer)


class Rows(enum.Enum):
    ALWAYS = "there are no integer keys, or each is its own row"
    WHEN_ASKED = "there are integer keys, and none could be a row"
    NEVER = "some integer is a key, and also another key's row"


@dataclasses.dataclass
class _Known:
    index: dict[Any, int]
    sizes: tuple[int, int]
    rows: Rows
    warned: bool = False


#: Not on the vectors, whose attributes are all saved.
_known: weakref.WeakKeyDictionary[Any, _Known] = weakref.WeakKeyDictionary()


def _judge(index: dict[Any, int], length: int) -> Rows:
    in_range = moved = False
    for key, row in index.items():
        if type(key) is not str and isinstance(key, INTEGERS):
            in_range, moved = in_range or bool(0 <= key < length), moved or bool(key != row)
            if in_range and moved:
                return Rows.NEVER
    return Rows.WHEN_ASKED if moved else Rows.ALWAYS


def _facts(vectors: Vectors) -> _Known:
    index, known = vectors.key_to_index, _known.get(vectors)
    if not (known and known.index is index and known.sizes == (len(index), len(vectors))):
        known = _known[vectors] = _Known(index, (len(index), len(vectors)), _judge(index, len(vectors)))
    return known


def rows_of(vectors: Vectors) -> Rows:
    return _facts(vectors).rows if vectors.key_to_index else Rows.ALWAYS


def plain_key(key: Any) -> Any:
    """The value of an Arrow scalar, or anything else as it is."""
    return key.as_py() if hasattr(key, "as_py") else key


def could_be_row(vectors: Vectors, key: Any) -> bool:
    return isinstance(key, INTEGERS) and bool(0 <= key < len(vectors)) and key not in vectors.key_to_index


def warn_of_row(vectors: Vectors, row: Any) -> None:
    """Once for each set of vectors."""
    if not (known := _facts(vectors)).warned:
        known.warned, hint = True, ""
        if str(row) in vectors.key_to_index:
            hint = f"; for the key '{row}', pass that string, or load the file with key_type=int"
        logger.warning(
            "%i is not a key, so it was read as the number of a row, which belongs to the key %r. "
            "For a row, write vectors.vectors[%i]%s",
            row, vectors.index_to_key[row], row, hint,
        )  # fmt: skip


def asked_for(vectors: Vectors, key: Any) -> Any:
    """The key that the user means by something that they ask for directly."""
    key = plain_key(key)
    if could_be_row(vectors, key):
        rows = rows_of(vectors)
        if rows is Rows.WHEN_ASKED:
            warn_of_row(vectors, key)
            return vectors.index_to_key[key]
        as_text = vectors.key_to_index.get(str(key), key) != key and str(vectors.index_to_key[key]).isdigit()
        if rows is Rows.ALWAYS and as_text:  # ids that came back from a file
            warn_of_row(vectors, key)
    return key


def listed(vectors: Vectors, given: Any) -> list[Any]:
    """What `most_similar` takes as `positive`, as a list."""
    if hasattr(given, "to_pylist"):
        return list(given.to_pylist())
    if isinstance(given, np.ndarray) and given.ndim == 1:
        ids = given.dtype.kind in "iu" and (len(given) != vectors.vector_size or rows_of(vectors) is not Rows.ALWAYS)
        return list(given.tolist()) if ids else [given]
    given = plain_key(given)
    return [] if given is None else [given] if isinstance(given, (str, *INTEGERS)) else list(given)
