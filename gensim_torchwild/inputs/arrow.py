"""An Arrow column of lists as a corpus. No Python object is made for any token."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..corpus.integers import IntegerCounter
from ..corpus.recording import Recording, Spool, new_numbering
from ..corpus.stored import IntegerTexts, Stored
from ..system.arrays import Array, bounds_of

_TOKENS_AT_ONCE = 1 << 16
_ROWS_AT_ONCE = 1 << 16
#: Rows that lie in more chunks than this are copied together, `_ROWS_COPIED` at a time.
_MOST_CHUNKS = 16
_ROWS_COPIED = 1 << 13


def arrow_texts(column: Any) -> IntegerTexts | Stored | None:
    """Return a column of lists of integers, strings or bytes as a corpus. Return None for any other column."""
    import pyarrow as arrow

    if len(getattr(column.type, "shape", ())) == 1:  # a fixed-shape tensor is a list underneath
        chunks = [chunk.storage for chunk in getattr(column, "chunks", [column])]
        column = arrow.chunked_array(chunks, column.type.storage_type)
    item = column.type.value_type if hasattr(column.type, "value_field") else arrow.null()
    if arrow.types.is_dictionary(item):
        item = item.value_type
    lengths = [np.zeros(0, np.int64)]
    if arrow.types.is_integer(item):
        parts = [part.cast(item).to_numpy() for part in _flattened(column, lengths)]
        word_bounds = bounds_of(np.concatenate(lengths))
        return IntegerTexts(parts, bounds_of(list(map(len, parts))), word_bounds, arrow.types.is_unsigned_integer(item))
    if arrow.types.is_nested(item) or not ("string" in str(item) or "binary" in str(item)):
        return None
    parts = list(_flattened(column, lengths))
    kind = arrow.large_string() if "string" in str(item) else arrow.large_binary()
    return Stored(_record_strings(parts, bounds_of(np.concatenate(lengths)), kind))


def _flattened(column: Any, lengths: list[Array]) -> Iterator[Any]:
    """Yield the tokens of some rows at a time, and append the lengths of those rows to `lengths`."""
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
    """Yield the column in slices. Small chunks are copied together, since a shuffled dataset has one for each row."""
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
    numbering = new_numbering([])
    codes = Spool(np.int32)
    counts = np.zeros(0, np.int64)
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
