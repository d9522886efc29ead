"""A row's change as it travels: one byte a float, in steps of 1/127 of the largest.

That rounds a change by under 1% of its length, without bias, which is far below the noise of the steps that made it.
A record is the row's place in the list of those being merged (int32), the step, the row's updates (float32), and bytes.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numba.types import float32, int64, void

from ...native import simd
from ...native.arrays import Array
from ...native.jit import Entry, inline
from ...native.vectors import F32, I8, I32, Lanes, pick, primitive, sweep, variable, widen, widest

#: Columns of a record. Records are float32 arrays, in which the place and the bytes only lie.
PLACE, STEP, UPDATES, BYTES = range(4)
_LEVELS = np.float32(127)
_AHEAD = 4  # rows that are prefetched
_U = np.uint64


def new_records(count: int, width: int) -> Array:
    return np.empty((count, BYTES + -(-width // 4)), np.float32)


def places(records: Array) -> Array:
    return records.view(np.int32)[:, PLACE]


def _bytes(lanes: Lanes) -> Lanes:
    return Lanes(lanes.builder, lanes.width, lanes.at, I8)


def _decoded(lanes: Lanes, codes: Any, step: Any, onto: Any) -> Any:
    return lanes.fma(lanes.builder.sitofp(_bytes(lanes).load(codes), lanes.type), lanes.splat(step), onto)


@primitive(float32(int64, int64, int64))
def _largest_change(builder: Any, now: Any, before: Any, size: Any) -> Any:
    """Compared as integers, so that NaN counts as largest."""
    wide = Lanes(builder, widest(), kind=I32)
    most = variable(builder, wide.type(None))

    def larger(a: Any, b: Any) -> Any:
        return builder.select(builder.icmp_signed(">", a, b), a, b)

    for lanes in sweep(builder, size):
        change = widen(builder, lanes.call("fabs", builder.fsub(lanes.load(now), lanes.load(before))))
        builder.store(larger(builder.load(most), builder.bitcast(change, wide.type)), most)
    found = builder.load(most)
    while (half := found.type.count // 2) > 0:
        found = larger(pick(builder, found, range(half)), pick(builder, found, range(half, 2 * half)))
    return builder.bitcast(found, F32)


@primitive(void(int64, int64, int64, float32, int64))
def _round(builder: Any, codes: Any, now: Any, before: Any, step: Any, size: Any) -> None:
    scale = builder.fdiv(F32(1), step)
    for lanes in sweep(builder, size):
        steps = lanes.call("rint", builder.fmul(builder.fsub(lanes.load(now), lanes.load(before)), lanes.splat(scale)))
        whole = builder.fptosi(steps, Lanes(builder, lanes.width, kind=I32).type)
        _bytes(lanes).store(codes, builder.trunc(whole, _bytes(lanes).type))


@primitive(void(int64, int64, float32, int64))
def _add(builder: Any, target: Any, codes: Any, step: Any, size: Any) -> None:
    for lanes in sweep(builder, size):
        lanes.store(target, _decoded(lanes, codes, step, lanes.load(target)))


@primitive(void(int64, int64, int64, int64, float32, int64))
def _move(builder: Any, now: Any, base: Any, snapshot: Any, codes: Any, step: Any, size: Any) -> None:
    for lanes in sweep(builder, size):
        agreed = _decoded(lanes, codes, step, lanes.load(base))
        # In this order, a row that nobody has touched since becomes exactly the agreed value.
        lanes.store(now, builder.fadd(builder.fsub(lanes.load(now), lanes.load(snapshot)), agreed))
        lanes.store(base, agreed)


@inline
def row_at(table: Array, row: Any) -> int:
    return int(simd.address_of(table) + table.strides[0] * np.int64(row))


@inline
def write(records: Array, count: int, place: int, updates: Any, now: int, before: int, size: int, always: bool) -> int:
    """Append the change from one row to another, `always` or if there is any. Gives the new number of records."""
    largest = _largest_change((now, before, size))
    if largest == 0 and not always:
        return count
    step = max(largest / _LEVELS, np.float32(1e-30))
    record = records[_U(count)]
    record[PLACE], record[STEP], record[UPDATES] = np.int32(place).view(np.float32), step, updates
    _round((row_at(records, count) + 4 * BYTES, now, before, step, size))
    return count + 1


@inline
def place_of(records: Array, number: int) -> int:
    return int(np.float32(records[_U(number), PLACE]).view(np.int32))


@inline
def add_to(target: int, records: Array, number: int, size: int) -> None:
    _add((target, row_at(records, number) + 4 * BYTES, records[_U(number), STEP], size))


@Entry
def find_changes(weights: Array, base: Array, updates: Array, ids: Array, snapshots: Array, records: Array) -> int:
    """Take a snapshot of each of these rows, record those that differ from `base`, and give their number."""
    count, size = 0, weights.shape[1]
    for place in range(len(ids)):
        coming, row, snapshot = ids[min(place + _AHEAD, len(ids) - 1)], ids[place], row_at(snapshots, place)
        simd.prefetch_far((row_at(weights, coming), size))
        simd.prefetch_far((row_at(base, coming), size))
        simd.copy((snapshot, row_at(weights, row), size))
        count = write(records, count, place, updates[row], snapshot, row_at(base, row), size, False)
    return count


@Entry
def adopt(weights: Array, base: Array, ids: Array, snapshots: Array, records: Array) -> None:
    """Add these changes to `base`, and make that the weights, with whatever they have gained since the snapshots."""
    size = weights.shape[1]
    for number in range(len(records)):
        coming, place = place_of(records, min(number + _AHEAD, len(records) - 1)), place_of(records, number)
        for row in (row_at(weights, ids[coming]), row_at(base, ids[coming]), row_at(snapshots, coming)):
            simd.prefetch_far((row, size))
        rows = row_at(weights, ids[place]), row_at(base, ids[place]), row_at(snapshots, place)
        _move((rows, row_at(records, number) + 4 * BYTES, records[number, STEP], size))
