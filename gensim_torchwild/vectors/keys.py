"""What a key means, and how the arguments of a query are read.

gensim reads an integer that is not a key as the number of a row. Here that is so only while every integer key equals
its own row. If one does not, the integers are *ids*, and an unknown id is never taken for a row.
"""

from __future__ import annotations

import contextlib
import itertools
from typing import Any

import numpy as np

from ..bridge import disguise
from ..bridge.protocols import Vectors
from ..inputs.values import in_place, plain, plain_list, refuse_table
from ..system.arrays import Array
from .census import INTEGERS as INTEGERS
from .census import NUMBERS, census_of, numbered_row

STRING_TYPES = frozenset({str, np.str_})
#: A value of exactly one of these types is one key, and needs no conversion.
SIMPLE_TYPES = STRING_TYPES | {int, np.int64, np.int32, np.uint64, np.uint32}
#: The methods by which gensim gets from a key to its vector.
LOOKUPS = "__contains__", "has_index_for", "get_index", "get_vector", "fill_norms"


def has_ids(vectors: Vectors) -> bool:
    return hasattr(vectors, "key_to_index") and census_of(vectors).has_ids


def own_row(vectors: Vectors, key: Any) -> int:
    """Return the row of a key, or -1. Doc2Vec's integer tags are keys, though `key_to_index` lacks them."""
    row = vectors.key_to_index.get(key, -1)
    if row < 0 and isinstance(key, INTEGERS) and 0 <= key < len(vectors):
        holder = vectors.index_to_key[key]
        if isinstance(holder, INTEGERS) and holder == key:
            return int(key)
    return row


def row_of(vectors: Vectors, key: Any) -> Any:
    """Return the row that a value of any type names, or -1."""
    if key is np.ma.masked:
        raise ValueError("a masked cell is no key; leave those out with array.compressed()")
    if not (isinstance(key, np.ndarray) and key.ndim):
        key = plain(key)
    row = vectors.key_to_index.get(key, -1)
    if isinstance(key, bool) and (row < 0 or not isinstance(vectors.index_to_key[row], (bool, np.bool_))):
        raise TypeError("True and False are not keys here; for a mask, pass np.array(vectors.index_to_key)[mask]")
    return numbered_row(vectors, key) if row < 0 and isinstance(key, int) else row


def rows_of(vectors: Vectors, keys: list[Any]) -> Array:
    """Return `get_index(key, -1)` for each of some keys, as int64."""
    kinds = set(map(type, keys))
    if not kinds <= SIMPLE_TYPES or disguise.overrides(vectors, "get_index"):
        return np.array([vectors.get_index(key, -1) for key in keys], np.int64)
    rows = np.fromiter(map(vectors.key_to_index.get, keys, itertools.repeat(-1)), np.int64, len(keys))
    if not kinds <= STRING_TYPES:  # an integer may still be the number of a row
        missing = np.flatnonzero(rows < 0)
        rows[missing] = [vectors.get_index(keys[place], -1) for place in missing.tolist()]
    return rows


def is_one_key(vectors: Vectors, given: Any) -> bool:
    """Return whether a plain value is a single key, known or not, rather than a collection or a number of a vector."""
    if isinstance(given, (tuple, frozenset)):
        with contextlib.suppress(TypeError):
            return given in vectors.key_to_index
    if given is np.ma.masked:  # `row_of` will refuse it
        return True
    return isinstance(given, (str, bytes)) or not (hasattr(given, "__iter__") or isinstance(given, float))


def as_keys(vectors: Vectors, given: Any, what: str) -> list[Any]:
    """Return one key, or several in any container, as a list. `what` names the argument in an error."""
    given = plain(given)
    if type(given) is list:
        return given
    return [given] if is_one_key(vectors, given) else plain_list(given, what)


def as_query(given: Any) -> Any:
    """Like `plain`, but an array or a tensor of numbers stays an array, as it may be a vector."""
    if type(given) in (str, list) or given is np.ma.masked:
        return given
    refuse_table(given, "a query")
    found = in_place(given)
    if isinstance(found, np.ndarray) and found.ndim and found.dtype.kind in "fiu":
        return found
    return plain(found)


def _dtype_kind(given: Any) -> str:
    """Return NumPy's letter for the items of a list or an array: "i" or "u" for integers, and "f" for floats."""
    if isinstance(given, np.ndarray):
        return given.dtype.kind
    if not len(given) or not all(isinstance(each, NUMBERS) and type(each) is not bool for each in given):
        return "O"
    return "i" if all(isinstance(each, INTEGERS) for each in given) else "f"


def _could_be_ids(vectors: Vectors, floats: Any) -> bool:
    """A column of ids turns into floats once it holds a NaN. Vectors of only 0, 1 and -1 are never taken for ids."""
    if not len(floats) or floats[0] % 1 > 0:
        return False
    present = [each for each in floats if not np.isnan(each)]
    if max(map(abs, present), default=0) <= 1:
        return False
    return all(each % 1 == 0 and own_row(vectors, int(each)) >= 0 for each in present)


def is_vector(vectors: Vectors, given: Any) -> bool:
    """Return whether a list or a 1-D array is one vector, rather than several keys. What could be either is refused."""
    kind = _dtype_kind(given)
    if kind not in "fiu":
        return False
    fits = len(given) == vectors.vector_size
    cells = np.ma.compressed(given) if np.ma.isMaskedArray(given) else given
    if kind == "f":
        if _could_be_ids(vectors, cells):
            raise ValueError(f"{given!r:.60} could be ids or a vector; pass ids as integers, without NaN for padding")
    elif not fits or has_ids(vectors):
        return False
    elif len(cells) and all(own_row(vectors, each) >= 0 for each in cells):
        if isinstance(given, np.ndarray):
            raise ValueError(f"{given!r:.60} could be keys or a vector; pass keys by .tolist(), and a vector as floats")
        return False
    if not fits or len(cells) < len(given):
        raise ValueError(
            f"a query has shape ({len(cells)},); each must be a key, keys, or a vector of {vectors.vector_size} floats"
        )
    return True


def listed(vectors: Vectors, given: Any) -> list[Any]:
    """Return what `most_similar` takes as `positive` as a list of keys, vectors, and pairs of either with a weight."""
    if given is None:
        return []
    given = as_query(given)
    if is_one_key(vectors, given) or (isinstance(given, np.ndarray) and given.ndim == 1):
        given = [given]
    found = []
    for each in map(as_query, given):
        if isinstance(each, np.ndarray) and each.ndim == 1 and not is_vector(vectors, each):
            found.extend(plain(each))
        else:
            found.append(each)
    return found
