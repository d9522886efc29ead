"""A row's change as it travels: whole multiples of a step, in four bits a float during an epoch and eight at its end.

A record is the row's place in the list of those being merged (int32), the step, the row's updates (float32), and a byte
for each float. What a rank rounds off its own change stays in its weights, and travels with the next.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numba.types import float32, int64, void

from ...native import simd
from ...native.jit import Entry, inline
from ...native.vectors import F32, I8, I32, Lanes, pick, primitive, sweep, variable, widen, widest
from ...system.arrays import Array

#: Columns of a record. Records are float32 arrays, in which the place and the bytes only lie.
PLACE, STEP, UPDATES, BYTES = range(4)
#: Steps in the largest float of a change.
COARSE, FINE = 7, 127
_HIGH = np.uint32(0xF0F0F0F0)
_AHEAD = 4  # rows that are prefetched
_U = np.uint64


def new_records(count: int, width: int) -> Array:
    return np.empty((count, BYTES + 2 * -(-width // 8)), np.float32)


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


@primitive(void(int64, int64, int64, float32, float32, int64))
def _round(builder: Any, codes: Any, now: Any, before: Any, step: Any, most: Any, size: Any) -> None:
    scale = builder.fdiv(F32(1), step)
    for lanes in sweep(builder, size):
        steps = builder.fmul(builder.fsub(lanes.load(now), lanes.load(before)), lanes.splat(scale))
        for sign, bound in ((">", most), ("<", builder.fsub(F32(0), most))):  # a worker may have moved the row since
            steps = builder.select(builder.fcmp_unordered(sign, steps, lanes.splat(bound)), lanes.splat(bound), steps)
        steps = lanes.call("rint", steps)
        whole = builder.fptosi(steps, Lanes(builder, lanes.width, kind=I32).type)
        _bytes(lanes).store(codes, builder.trunc(whole, _bytes(lanes).type))


@primitive(void(int64, int64, float32, int64))
def _add(builder: Any, target: Any, codes: Any, step: Any, size: Any) -> None:
    for lanes in sweep(builder, size):
        lanes.store(target, _decoded(lanes, codes, step, lanes.load(target)))


@inline
def row_at(table: Array, row: Any) -> int:
    return int(simd.address_of(table) + table.strides[0] * np.int64(row))


@inline
def write(records: Array, count: int, place: int, updates: Any, now: int, before: int, size: int, levels: int) -> int:
    """Append the change from one row to another, if there is any. Gives the new number of records."""
    largest = _largest_change((now, before, size))
    if largest == 0:
        return count
    step = max(largest / np.float32(levels), np.float32(1e-30))
    record = records[_U(count)]
    record[PLACE], record[STEP], record[UPDATES] = np.int32(place).view(np.float32), step, updates
    _round((row_at(records, count) + 4 * BYTES, now, before, step, np.float32(levels), size))
    return count + 1


@inline
def place_of(records: Array, number: int) -> int:
    return int(np.float32(records[_U(number), PLACE]).view(np.int32))


@inline
def add_to(target: int, records: Array, number: int, size: int, sign: int) -> None:
    _add((target, row_at(records, number) + 4 * BYTES, np.float32(sign) * records[_U(number), STEP], size))


@Entry
def find_changes(weights: Array, base: Array, updates: Array, ids: Array, levels: int, records: Array) -> int:
    """Record those of these rows that differ from `base`, and give their number."""
    count, size = 0, weights.shape[1]
    for place in range(len(ids)):
        coming, row = ids[min(place + _AHEAD, len(ids) - 1)], ids[place]
        simd.prefetch((row_at(weights, coming), size, True))
        simd.prefetch((row_at(base, coming), size, True))
        count = write(records, count, place, updates[row], row_at(weights, row), row_at(base, row), size, levels)
    return count


@Entry
def adopt(weights: Array, base: Array, ids: Array, sent: Array, agreed: Array, at_rest: bool) -> None:
    """Add the agreed changes to `base`, and to the weights in the place of those sent.

    Weights keep what they have gained since. If workers are `at_rest`, the weights become exactly `base`.
    """
    size, own, common = weights.shape[1], 0, 0
    for place in range(len(ids)):
        coming = ids[min(place + _AHEAD, len(ids) - 1)]
        simd.prefetch((row_at(weights, coming), size, True))
        simd.prefetch((row_at(base, coming), size, True))
        now, before, changed = row_at(weights, ids[place]), row_at(base, ids[place]), False
        if own < len(sent) and place_of(sent, own) == place:
            add_to(now, sent, own, size, -1)
            own, changed = own + 1, True
        if common < len(agreed) and place_of(agreed, common) == place:
            add_to(now, agreed, common, size, 1)
            add_to(before, agreed, common, size, 1)
            common, changed = common + 1, True
        if at_rest and changed:
            simd.copy((now, before, size))


@Entry
def _halve(records: Array, halves: Array) -> None:
    count = halves.shape[1] - BYTES
    for number in range(len(records)):
        full, half = records[_U(number)], halves[_U(number)]
        half[PLACE], half[STEP], half[UPDATES] = full[PLACE], full[STEP], full[UPDATES]
        for k in range(BYTES, BYTES + count):
            half[_U(k)] = (full[_U(k)] & ~_HIGH) | (full[_U(k + count)] << 4 & _HIGH)


@Entry
def _double(halves: Array, records: Array) -> None:
    count = halves.shape[1] - BYTES
    for number in range(len(records)):
        full, half = records[_U(number)], halves[_U(number)]
        full[PLACE], full[STEP], full[UPDATES] = half[PLACE], half[STEP], half[UPDATES]
        for k in range(BYTES, BYTES + count):
            full[_U(k)], full[_U(k + count)] = half[_U(k)] << 4 & _HIGH, half[_U(k)] & _HIGH


def to_wire(records: Array, levels: int) -> Array:
    if levels == FINE:
        return records
    halves = np.empty((len(records), (records.shape[1] + BYTES) // 2), np.uint32)
    _halve(records.view(np.uint32), halves)
    return halves


def from_wire(message: Array, width: int, levels: int) -> Array:
    columns = new_records(0, width).shape[1]
    if levels == FINE:
        return message.view(np.float32).reshape(-1, columns)
    halves = message.view(np.uint32).reshape(-1, (columns + BYTES) // 2)
    records = new_records(len(halves), width)
    _double(halves, records.view(np.uint32))
    records[:, STEP] /= 16  # each half byte is now the top of a byte, where its sign belongs
    return records
