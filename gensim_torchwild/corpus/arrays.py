"""Texts that are arrays: a 2-D array of integers, a list of 1-D ones, or an Arrow column of lists.

No Python object is made for any token. pyarrow is used only on objects that are its own.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..system.arrays import Array
from .integers import IntegerCounter
from .jobs import NO_TAGS, bounds_of
from .recording import Recording, new_numbering
from .spool import Spool

_TOKENS_AT_ONCE, _ROWS_AT_ONCE = 1 << 16, 1 << 16
_MOST_CHUNKS, _ROWS_COPIED = 16, 1 << 13


@dataclass(frozen=True, eq=False)
class IntegerTexts:
    """Texts of integers, in place. End to end, the `parts` are all their tokens."""

    parts: Any  # 1-D arrays, or the rows of a 2-D one
    part_bounds: Array
    word_bounds: Array
    unsigned: bool  # whether tokens may be 2**63 or more

    tag_bounds = NO_TAGS

    def __len__(self) -> int:
        return len(self.word_bounds) - 1

    def __iter__(self) -> Iterator[list[int]]:
        for low, high in zip(self.word_bounds[:-1], self.word_bounds[1:], strict=True):
            yield self._plain(self.values(low, high))

    def values(self, low: int, high: int) -> Array:
        """Those tokens, as contiguous int64."""
        first, stop = self.part_bounds.searchsorted((low + 1, high)).tolist()
        if low == high:
            return np.zeros(0, np.int64)
        start, parts = int(self.part_bounds[first - 1]), self.parts[first - 1 : stop]
        if len(parts) == 1:
            return np.ascontiguousarray(parts[0][low - start : high - start], np.int64)
        if isinstance(parts, np.ndarray):
            return np.ascontiguousarray(parts, np.int64).reshape(-1)[low - start : high - start]
        cut = [parts[0][low - start :], *parts[1:-1], parts[-1][: high - self.part_bounds[stop - 1]]]
        return np.concatenate(cut, dtype=np.int64, casting="unsafe")

    def _plain(self, tokens: Array) -> list[int]:
        plain: list[int] = tokens.view(np.uint64 if self.unsigned else np.int64).tolist()
        return plain

    def record(self, keep_codes: bool = True) -> Recording:
        counter, codes, total = IntegerCounter(), Spool(np.int32), int(self.word_bounds[-1])
        for low in range(0, total, _TOKENS_AT_ONCE):
            found = counter.add(self.values(low, min(low + _TOKENS_AT_ONCE, total)))
            if keep_codes:
                codes.append(found)
        return Recording(self._plain(counter.tokens), counter.counts.copy(), self.word_bounds, codes.finish())


def integer_texts(arrays: Any) -> IntegerTexts | None:
    """For a 2-D array of integers, or a list of 1-D ones. None for anything else."""
    plain = (np.ndarray, np.memmap)  # a masked array, or a matrix, means something else
    if type(arrays) in plain and arrays.ndim == 2 and arrays.dtype.kind in "iu":
        bounds = np.arange(len(arrays) + 1, dtype=np.int64) * arrays.shape[1]
        return IntegerTexts(np.asarray(arrays), bounds, bounds, arrays.dtype.kind == "u")
    if type(arrays) not in (list, tuple) or not arrays or type(arrays[0]) not in plain:
        return None
    if not all(type(each) in plain and each.ndim == 1 for each in arrays):
        return None
    types = {each.dtype for each in arrays if len(each)}
    unsigned = any(kind.kind == "u" and kind.itemsize == 8 for kind in types)
    if not types or not {kind.kind for kind in types} <= ({"u"} if unsigned else {"i", "u"}):
        return None
    bounds = bounds_of(list(map(len, arrays)))
    return IntegerTexts(arrays, bounds, bounds, unsigned)


def is_arrow(column: Any) -> bool:
    arrow = sys.modules.get("pyarrow")
    return arrow is not None and isinstance(column, (arrow.Array, arrow.ChunkedArray))


def arrow_texts(column: Any) -> IntegerTexts | Recording:
    """For an Arrow column of lists of integers, strings or bytes."""
    import pyarrow as arrow

    kinds = arrow.types
    if len(getattr(column.type, "shape", ())) == 1:  # a fixed-shape tensor is a list underneath
        parts = [chunk.storage for chunk in getattr(column, "chunks", [column])]
        column = arrow.chunked_array(parts, column.type.storage_type)
    listed = column.type.value_type if hasattr(column.type, "value_field") else arrow.null()
    item = listed.value_type if kinds.is_dictionary(listed) else listed
    if kinds.is_decimal(item):
        raise TypeError(
            f"the Arrow column holds ids of type {item}; cast it with column.cast(pyarrow.list_(pyarrow.string())), "
            "or to int64 if they fit"
        )
    if not (kinds.is_integer(item) or "string" in str(item) or "binary" in str(item)) or kinds.is_nested(item):
        raise TypeError(
            f"the Arrow column is of type {column.type}, and must hold a list of integers or of strings in each row; "
            "split each text into tokens first, for example with pyarrow.compute.utf8_split_whitespace"
        )
    lengths, parts = [np.zeros(0, np.int64)], []
    for part in _flattened(column, lengths):
        parts.append(part.cast(item).to_numpy() if kinds.is_integer(item) else part)
    word_bounds = bounds_of(np.concatenate(lengths))
    if not kinds.is_integer(item):
        return _record_strings(
            parts, word_bounds, arrow.large_string() if "string" in str(item) else arrow.large_binary()
        )
    return IntegerTexts(parts, bounds_of(list(map(len, parts))), word_bounds, kinds.is_unsigned_integer(item))


def _flattened(column: Any, lengths: list[Array]) -> Iterator[Any]:
    """The tokens of some rows at a time. Their lengths are added to `lengths`."""
    import pyarrow.compute as compute

    row = 0
    for rows in _slices(column):
        if rows.null_count:
            raise _null(row + compute.index(rows.is_null(), True).as_py(), "is null")
        tokens = rows.flatten()
        lengths.append(compute.list_value_length(rows).to_numpy())
        if (place := compute.index(_nulls(tokens), True).as_py()) >= 0:
            raise _null(row + int(lengths[-1].cumsum().searchsorted(place, "right")), "holds a null")
        yield tokens
        row += len(rows)


def _slices(column: Any) -> Iterator[Any]:
    """Small chunks are copied together: a shuffled dataset has one for each row."""
    for start in range(0, len(column), _ROWS_AT_ONCE):
        rows = column.slice(start, _ROWS_AT_ONCE)
        if getattr(rows, "num_chunks", 1) > _MOST_CHUNKS:
            yield from (rows.slice(at, _ROWS_COPIED).combine_chunks() for at in range(0, len(rows), _ROWS_COPIED))
        else:
            yield from getattr(rows, "chunks", [rows])


def _nulls(tokens: Any) -> Any:
    if hasattr(tokens, "dictionary"):
        return tokens.dictionary.is_null().take(tokens.indices).fill_null(True)
    return tokens.is_null()


def _null(row: int, what: str) -> ValueError:
    return ValueError(f"row {row} of the Arrow column (counting from 0) {what}; drop or fill the nulls first")


def _record_strings(parts: list[Any], word_bounds: Array, kind: Any) -> Recording:
    numbering, codes, counts = new_numbering([]), Spool(np.int32), np.zeros(0, np.int64)
    for part in parts:
        coded = part if hasattr(part, "dictionary") else part.cast(kind).dictionary_encode()
        counter = IntegerCounter()  # a dictionary may be in any order, and hold words that are not used
        indices = coded.indices.to_numpy()
        own = [counter.add(indices[at : at + _TOKENS_AT_ONCE]) for at in range(0, len(indices), _TOKENS_AT_ONCE)]
        words = coded.dictionary.cast(kind).take(counter.tokens).to_pylist()
        common = np.fromiter(map(numbering.__getitem__, words), np.int32, len(words))
        counts = np.pad(counts, (0, len(numbering) - len(counts)))
        np.add.at(counts, common, counter.counts)
        for each in own:
            codes.append(common[each])
    return Recording(list(numbering), counts, word_bounds, codes.finish())
