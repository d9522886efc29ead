"""What a key means, and what a query does.

gensim reads an integer that is not a key as the number of a row. Here that is so only while every integer key is its
own row. With any other, the integers are *ids*, and are only ever keys.
"""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np

from ..bridge.protocols import Vectors
from ..inputs.values import in_place, is_arrow, plain, plain_list, refuse_table
from .key_list import NUMBERS, tracked

INTEGERS = (int, np.integer)


def has_ids(vectors: Vectors) -> bool:
    return bool(getattr(vectors, "index_to_key", None)) and tracked(vectors).kinds()["id"] > 0


def own_row(vectors: Vectors, key: Any) -> int:
    """The row of a key, or -1. Doc2Vec's integer tags are keys that `key_to_index` lacks."""
    if (row := vectors.key_to_index.get(key, -1)) < 0 and isinstance(key, INTEGERS) and 0 <= key < len(vectors):
        holder = vectors.index_to_key[key]
        return int(key) if isinstance(holder, INTEGERS) and holder == key else -1
    return row


def row_of(vectors: Vectors, key: Any) -> int:
    """The row that something other than a string names, or -1."""
    if key is np.ma.masked:
        raise ValueError("a masked cell is no key; leave those out with array.compressed()")
    row = own_row(vectors, key := key if isinstance(key, np.ndarray) and key.ndim else plain(key))
    if isinstance(key, bool) and (row < 0 or not isinstance(vectors.index_to_key[row], (bool, np.bool_))):
        raise TypeError("True and False are not keys here; for a mask, pass np.array(vectors.index_to_key)[mask]")
    if row >= 0 or not (isinstance(key, int) and 0 <= key < len(vectors)):
        return row
    if isinstance(holder := vectors.index_to_key[key], NUMBERS) or has_ids(vectors):
        return -1
    if isinstance(holder, str) and holder != str(key):
        kinds = tracked(vectors).kinds()
        if kinds["numeral"] + kinds["vacant"] == len(vectors):
            raise ValueError(
                f"every key is a number in a string, so {key} could mean the key '{key}', or row {key}, which is the "
                f"key {holder!r}. Pass '{key}' or vectors.index_to_key[{key}], or load a file with key_type=int"
            )
    return key


def is_one_key(vectors: Vectors, given: Any) -> bool:
    """Whether a plain value is one key, known or not, and does not hold several."""
    if isinstance(given, (tuple, frozenset)):
        with contextlib.suppress(TypeError):
            return given in vectors.key_to_index
    if given is np.ma.masked:  # which `row_of` refuses
        return True
    return isinstance(given, (str, bytes)) or not (hasattr(given, "__iter__") or isinstance(given, float))


def as_keys(vectors: Vectors, given: Any, what: str) -> list[Any]:
    """One key, or several."""
    return [given] if is_one_key(vectors, given := plain(given)) else plain_list(given, what)


def as_query(given: Any) -> Any:
    """`plain`, except that an array or a tensor of numbers stays an array, as it may be a vector."""
    if given is np.ma.masked or type(given) is str:
        return given
    refuse_table(given, "a query")
    if is_arrow(found := in_place(given)) or not isinstance(found, np.ndarray):
        return plain(found) if type(found) is not list else found
    return found if found.ndim and found.dtype.kind in "fiu" else plain(found)


def is_vector(vectors: Vectors, given: Any) -> bool:
    """Whether a list or a 1-D array is one vector, and not several keys. What could be either is refused."""
    if isinstance(given, np.ndarray):
        kind = given.dtype.kind
    else:
        numbers = len(given) and all(isinstance(each, NUMBERS) and type(each) is not bool for each in given)
        kind = "O" if not numbers else "i" if all(isinstance(each, INTEGERS) for each in given) else "f"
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


def listed(vectors: Vectors, given: Any) -> list[Any]:
    """What `most_similar` takes as `positive`, as a list of keys, vectors, and pairs of either with a weight."""
    if given is None or type(given) is str:
        return [] if given is None else [given]
    given, found = as_query(given), list[Any]()
    single = is_one_key(vectors, given) or (isinstance(given, np.ndarray) and given.ndim == 1)
    for each in [given] if single else map(as_query, given):
        several = isinstance(each, np.ndarray) and each.ndim == 1 and not is_vector(vectors, each)
        found += plain(each) if several else [each]
    return found
