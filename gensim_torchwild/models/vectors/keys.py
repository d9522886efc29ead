"""What a key means, and what a query does.

gensim reads an integer that is not a key as the number of a row. Here that is so only while every integer key is its
own row. With any other, the integers are *ids*, and are only ever keys.
"""

from __future__ import annotations

import dataclasses
import logging
import time
import weakref
from typing import Any

import numpy as np

from ..protocols import Vectors

logger = logging.getLogger("gensim_torchwild")

INTEGERS = (int, np.integer)
_FLOATS = (float, np.floating)
_NUMBERS = (*INTEGERS, *_FLOATS)
#: No program rewrites keys faster than this, in seconds for each. Comparing them takes a fifth as long.
_QUICKEST_EDIT = 10e-9


@dataclasses.dataclass
class _Verdict:
    """It holds while the keys are the same.

    Adding or renaming a few changes the `marks`. Rewriting all may not, but takes time, after which they are compared.
    """

    marks: tuple[Any, ...]
    keys: list[Any]
    has_ids: bool
    compared: float = 0.0
    warned: bool = False


#: Not on the vectors, whose attributes are all saved.
_verdicts: weakref.WeakKeyDictionary[Any, _Verdict] = weakref.WeakKeyDictionary()


def _verdict(vectors: Vectors) -> _Verdict:
    index, keys, known = vectors.key_to_index, vectors.index_to_key, _verdicts.get(vectors)
    marks, now = (id(index), len(index), len(keys), next(reversed(index.items()), None)), time.perf_counter()
    if known and known.marks == marks and now < known.compared + _QUICKEST_EDIT * len(keys):
        return known
    if not (known and known.marks == marks and known.keys == (keys if type(keys) is list else list(keys))):
        numbers = set(map(type, index)) != {str}
        moved = numbers and any(isinstance(key, _NUMBERS) and key != row for key, row in index.items())
        known = _verdicts[vectors] = _Verdict(marks, list(keys), moved)
    known.compared = time.perf_counter()
    return known


def has_ids(vectors: Vectors) -> bool:
    return bool(getattr(vectors, "key_to_index", None)) and _verdict(vectors).has_ids


def plain_key(key: Any) -> Any:
    """The value of an Arrow scalar, or anything else as it is."""
    return key.as_py() if hasattr(key, "as_py") else key


def own_row(vectors: Vectors, key: Any) -> int:
    """The row of a key, or -1. Doc2Vec's integer tags are keys that `key_to_index` lacks."""
    if (row := vectors.key_to_index.get(key, -1)) < 0 and isinstance(key, INTEGERS) and 0 <= key < len(vectors):
        holder = vectors.index_to_key[key]
        return int(key) if isinstance(holder, INTEGERS) and holder == key else -1
    return row


def row_of(vectors: Vectors, key: Any) -> int:
    """The row that something other than a string names, or -1."""
    key = plain_key(key)
    if key is np.ma.masked:
        raise ValueError("a masked cell is no key; leave those out with array.compressed()")
    row = own_row(vectors, key)
    if isinstance(key, (bool, np.bool_)) and (row < 0 or not isinstance(vectors.index_to_key[row], (bool, np.bool_))):
        raise TypeError("True and False are not keys here; for a mask, pass np.array(vectors.index_to_key)[mask]")
    if row < 0 and isinstance(key, INTEGERS) and 0 <= key < len(vectors):
        holder = vectors.index_to_key[key]
        if not (isinstance(holder, _NUMBERS) or has_ids(vectors)):
            return int(key)
    return row


def warn_of_row(vectors: Vectors, key: Any) -> None:
    """Once, if a row is asked for by a number whose spelling is another key, as when ids came back from a file."""
    if isinstance(key, INTEGERS) and vectors.key_to_index.get(str(key), key) != key and own_row(vectors, key) < 0:
        holder = vectors.index_to_key[key] if row_of(vectors, key) >= 0 else None
        if str(holder).isdigit() and not (known := _verdict(vectors)).warned:
            known.warned = True
            logger.warning(
                "the keys are strings, so %i is the number of a row, which belongs to the key %r; "
                "for the key '%i', pass that string, or load the file with key_type=int", key, holder, key,
            )  # fmt: skip


def as_items(given: Any) -> Any:
    """A column as a list, whose nulls are None. Anything else as it is."""
    if hasattr(given, "to_pylist"):
        return given.to_pylist()
    return given.to_list() if hasattr(given, "to_list") else plain_key(given)


def is_vector(vectors: Vectors, given: Any) -> bool:
    """Whether a list or a 1-D array is one vector, and not several keys. What could be either is refused."""
    if isinstance(given, np.ndarray):
        kind = given.dtype.kind
    else:
        numbers = len(given) and all(isinstance(each, _NUMBERS) and type(each) is not bool for each in given)
        kind = "O" if not numbers else "f" if any(isinstance(each, _FLOATS) for each in given) else "i"
    if kind not in "fiu":
        return False
    fits, whole = len(given) == vectors.vector_size, np.ma.compressed(given) if np.ma.isMaskedArray(given) else given
    if kind == "f":
        # A column of ids turns into floats once it has a NaN in it.
        ids = len(whole) and whole[0] % 1 == 0 or np.isnan(whole[:1]).any()
        ids = ids and (known := [each for each in whole if each == each]) and max(map(abs, known)) > 1
        if ids and all(each % 1 == 0 and own_row(vectors, int(each)) >= 0 for each in known):
            raise ValueError(f"{given!r:.60} could be ids or a vector; pass ids as integers, without NaN for padding")
    elif has_ids(vectors) or not fits:
        return False
    elif len(whole) and all(own_row(vectors, each) >= 0 for each in whole):
        if isinstance(given, np.ndarray):
            raise ValueError(f"{given!r:.60} could be keys or a vector; pass keys by .tolist(), and a vector as floats")
        return False
    if not fits or len(whole) < len(given):
        raise ValueError(
            f"a query has shape ({len(whole)},); each must be a key, keys, or a vector of {vectors.vector_size} floats"
        )
    return True


def as_keys(given: Any) -> list[Any]:
    """The keys of a list, an array or a column. Masked cells are left out, as they are of a corpus."""
    given = as_items(given)
    if isinstance(given, np.ndarray):
        return list((np.ma.compressed(given) if np.ma.isMaskedArray(given) else given).tolist())
    return [given] if isinstance(given, (str, bytes, *INTEGERS)) else list(given)


def listed(vectors: Vectors, given: Any) -> list[Any]:
    """What `most_similar` takes as `positive`, as a list of keys and vectors."""
    if given is None or type(given) is str:
        return [] if given is None else [given]
    given, found = as_items(given), []
    single = isinstance(given, (str, *INTEGERS)) or (isinstance(given, np.ndarray) and given.ndim == 1)
    for each in [given] if single else given:
        if isinstance(each, np.ndarray) and each.ndim == 1 and not is_vector(vectors, each):
            found += as_keys(each)
        else:
            found.append(each if type(each) is str else plain_key(each))
            warn_of_row(vectors, found[-1])
    return found
