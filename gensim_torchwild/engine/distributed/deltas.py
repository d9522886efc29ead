"""A row's change as it travels: whole multiples of a step, in a byte for each float.

A record is the row's place in the list of those being merged (int32), the step, the row's updates (float32), and a byte
for each float. What a rank rounds off its own change stays in its weights, and travels with the next.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...kernels.rows import copy, prefetch_row, row_of
from ...native.jit import Entry, inline
from ...native.primitives import as_bytes, as_floats, part
from ...native.structs import Float32s
from ...system.arrays import Array

#: Columns of a record. Records are float32 arrays, in which the place and the bytes only lie.
PLACE, STEP, UPDATES, BYTES = range(4)
#: Steps in the largest float of a change.
_LEVELS = 127
_AHEAD = 4  # rows that are prefetched
_F, _U = np.float32, np.uint64


def new_records(count: int, width: int) -> Array:
    return np.empty((count, BYTES + -(-width // 4)), np.float32)


def places(records: Array) -> Array:
    return records.view(np.int32)[:, PLACE]


@inline
def floats_of(table: Array, row: Any) -> Float32s:
    return part(as_floats(table), np.int64(row) * table.shape[1], table.shape[1])


@inline
def _prefetch(weights: Array, base: Array, row: int) -> None:
    for table in (weights, base):
        prefetch_row(row_of(table, row, base.shape[1]), base.shape[1], False)


@inline
def _codes(records: Array, number: int, size: int) -> Any:
    return part(as_bytes(records), 4 * (number * records.shape[1] + BYTES), size)


@inline
def write(records: Array, count: int, place: int, updates: Any, now: Float32s, before: Float32s) -> int:
    """Append the change from one row to another, if there is any. Gives the new number of records."""
    largest, most, codes = np.int32(0), _F(_LEVELS), _codes(records, count, len(now))
    for d in range(len(now)):  # compared as integers, so that NaN counts as largest
        largest = max(largest, _F(abs(now[d] - before[d])).view(np.int32))
    if largest == 0:
        return count
    step = np.int32(largest).view(_F) / most
    step = _F(1e-30) if step < _F(1e-30) else step
    record, scale = records[_U(count)], _F(1) / step
    record[PLACE], record[STEP], record[UPDATES] = np.int32(place).view(_F), step, updates
    for d in range(len(now)):
        steps = (now[d] - before[d]) * scale
        steps = steps if steps < most else most  # a worker may have moved the row since
        codes[d] = np.int32(np.rint(steps if steps > -most else -most))
    return count + 1


@inline
def place_of(records: Array, number: int) -> int:
    return int(_F(records[_U(number), PLACE]).view(np.int32))


@inline
def add_to(target: Float32s, records: Array, number: int, sign: int) -> None:
    step, codes = _F(sign) * records[_U(number), STEP], _codes(records, number, len(target))
    for d in range(len(target)):
        target[d] += step * _F(codes[d])


@Entry
def find_changes(weights: Array, base: Array, updates: Array, ids: Array, records: Array) -> int:
    """Record those of these rows that differ from `base`, and give their number."""
    count = 0
    for place in range(len(ids)):
        coming, row = ids[min(place + _AHEAD, len(ids) - 1)], ids[place]
        _prefetch(weights, base, coming)
        count = write(records, count, place, updates[row], floats_of(weights, row), floats_of(base, row))
    return count


@Entry
def adopt(weights: Array, base: Array, ids: Array, sent: Array, agreed: Array, at_rest: bool) -> None:
    """Add the agreed changes to `base`, and to the weights in the place of those sent.

    Weights keep what they have gained since. If workers are `at_rest`, the weights become exactly `base`.
    """
    own = common = 0
    for place in range(len(ids)):
        coming = ids[min(place + _AHEAD, len(ids) - 1)]
        _prefetch(weights, base, coming)
        now, before, changed = floats_of(weights, ids[place]), floats_of(base, ids[place]), False
        if own < len(sent) and place_of(sent, own) == place:
            add_to(now, sent, own, -1)
            own, changed = own + 1, True
        if common < len(agreed) and place_of(agreed, common) == place:
            add_to(now, agreed, common, 1)
            add_to(before, agreed, common, 1)
            common, changed = common + 1, True
        if at_rest and changed:
            copy(row_of(now, 0, len(now)), row_of(before, 0, len(now)), len(now))
