"""Facts about the types of a whole vocabulary's keys. They decide, for one, what an integer means if it is no key.

Finding them takes a pass over the keys. So they are remembered for each `KeyedVectors`, and later only the keys that
have been added are examined. They are kept here, since every attribute of the vectors would be saved.
"""

from __future__ import annotations

import dataclasses
import itertools
import weakref
from typing import Any

import numpy as np

from ..bridge.protocols import Vectors

INTEGERS = (int, np.integer)
NUMBERS = (*INTEGERS, float, np.floating)
#: This pads a row of answers whose keys are integers.
NO_ID = np.iinfo(np.int64).min


@dataclasses.dataclass(frozen=True, slots=True)
class Census:
    #: Whether any key is an id: a number other than that of its own row.
    has_ids: bool = False
    #: Whether every key is a numeral, such as "7".
    only_numerals: bool = True
    #: Whether every key is an integer that int64 can hold, beside the one value that pads rows of answers.
    only_int64: bool = True
    #: Whether an integer that is no key can only mean a row.
    allows_rows: bool = False
    # These tell whether the keys have changed. A dictionary keeps its newest key last.
    key_to_index: Any = None
    size: int = 0
    newest: Any = None


_EMPTY = Census()
#: By the `id` of the vectors.
_known: dict[int, Census] = {}


def is_numeral(key: Any) -> bool:
    return isinstance(key, str) and key.removeprefix("-").isdecimal()


def census_of(vectors: Vectors) -> Census:
    index = vectors.key_to_index
    known = _known.get(id(vectors), _EMPTY)
    if known.key_to_index is index and known.size == len(index) and known.newest is next(reversed(index)):
        return known
    if not (isinstance(index, dict) and index):
        return _EMPTY
    if known is _EMPTY:
        weakref.finalize(vectors, _known.pop, id(vectors), None)
    found = _known[id(vectors)] = _updated(known, index)
    return found


def _updated(known: Census, index: dict[Any, int]) -> Census:
    added = len(index) - known.size
    keys = []  # newest first, and copied in one step, as another thread may be adding more
    if known.key_to_index is index and added > 0:
        keys = list(itertools.islice(reversed(index), added + 1))
    if not keys or keys.pop() is not known.newest:
        known = _EMPTY
        keys = list(reversed(index))
    has_numbers = any(issubclass(kind, NUMBERS) for kind in set(map(type, keys)))
    has_ids = has_numbers and any(isinstance(key, NUMBERS) and key != index.get(key) for key in keys)
    only_numerals = known.only_numerals and all(map(is_numeral, keys))
    only_int64 = known.only_int64 and all(isinstance(key, INTEGERS) and NO_ID < key < 2**63 for key in keys)
    has_ids = has_ids or known.has_ids
    allows_rows = not (has_ids or only_numerals)
    return Census(has_ids, only_numerals, only_int64, allows_rows, index, known.size + len(keys), keys[0])


def numbered_row(vectors: Vectors, number: Any) -> Any:
    """Return the row that an integer names when `key_to_index` lacks it, or -1 if it is an unknown id."""
    keys = vectors.index_to_key
    if not 0 <= number < len(keys):
        return -1
    # This is the first test of `census_of`. Calling that would make a loop over rows slower than in gensim.
    index = vectors.key_to_index
    known = _known.get(id(vectors), _EMPTY)
    if (
        known.allows_rows
        and known.key_to_index is index
        and known.size == len(index)
        and known.newest is next(reversed(index))
    ):
        return number

    if isinstance(keys[number], NUMBERS):  # such as one of Doc2Vec's integer tags, which `key_to_index` lacks
        return number if keys[number] == number else -1
    census = census_of(vectors)
    if census.has_ids:
        return -1
    if census.only_numerals and not isinstance(keys[0], INTEGERS) and index.get(str(number), number) != number:
        raise ValueError(
            f"every key is a number in a string, so {number} could mean the key '{number}', or row {number}, which is "
            f"the key {keys[number]!r}. Pass '{number}' or vectors.index_to_key[{number}], or load a file with "
            "key_type=int"
        )
    return number
