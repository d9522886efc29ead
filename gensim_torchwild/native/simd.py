"""Small vector primitives for compiled code. Rows, and lists of rows, are given by address."""

from __future__ import annotations

from typing import Any

from numba.extending import intrinsic
from numba.types import boolean, float32, int64, void

from .vectors import I64, Lanes, primitive, sweep, total, variable, widen, widest


@primitive(void(int64, float32, int64, int64))
def add_scaled(builder: Any, target: Any, factor: Any, source: Any, size: Any) -> None:
    """`target += factor * source`"""
    for lanes in sweep(builder, size):
        lanes.store(target, lanes.fma(lanes.splat(factor), lanes.load(source), lanes.load(target)))


@primitive(void(int64, int64, int64))
def copy(builder: Any, target: Any, source: Any, size: Any) -> None:
    """`target = source`"""
    for lanes in sweep(builder, size):
        lanes.store(target, lanes.load(source))


@primitive(void(int64, int64, int64, float32, int64))
def merge(builder: Any, common: Any, private: Any, base: Any, factor: Any, size: Any) -> None:
    """Add `factor * (private - base)` to `common`, then set all three to the sum."""
    for lanes in sweep(builder, size):
        change = builder.fsub(lanes.load(private), lanes.load(base))
        merged = lanes.fma(lanes.splat(factor), change, lanes.load(common))
        for row in (common, private, base):
            lanes.store(row, merged)


@primitive(float32(int64, int64, int64))
def dot(builder: Any, first: Any, second: Any, size: Any) -> Any:
    found = variable(builder, Lanes(builder, widest()).constant(0))
    for lanes in sweep(builder, size):
        product = builder.fmul(lanes.load(first), lanes.load(second))
        builder.store(builder.fadd(builder.load(found), widen(builder, product)), found)
    return total(builder, builder.load(found))


@primitive(void(int64, int64, boolean))
def prefetch(builder: Any, row: Any, size: Any, frozen: Any) -> None:
    """Start fetching a row, to be written unless it is `frozen`. Past 400 bytes the CPU's own prefetcher takes over."""

    def lines(write: bool, *offsets: int) -> None:
        for offset in offsets:
            Lanes(builder, 1, I64(offset // 4)).prefetch(row, write=write)

    with builder.if_else(frozen) as branches:
        for branch, write in zip(branches, (False, True), strict=True):
            with branch:
                lines(write, 0, 64, 128, 192)
                with builder.if_then(builder.icmp_signed(">", size, I64(48)), likely=True):
                    lines(write, 256, 320, 384, 396)  # the last is the end of the usual row, of 100 floats


@primitive(void(int64))
def prefetch_line(builder: Any, address: Any) -> None:
    """Start fetching one cache line."""
    Lanes(builder, 1).prefetch(address)


def _address_of(typing: Any, array: Any) -> Any:
    """Where an array's data starts."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(context.make_array(array)(context, builder, args[0]).data, I64)

    return int64(array), emit


address_of: Any = intrinsic(_address_of)
