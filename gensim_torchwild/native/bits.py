"""Primitives for scanning text: bytes as bit masks, and counts of bits."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba.types import int64, uint8, uint64

from .vectors import I64, Lanes, primitive


@primitive(uint64(int64, uint8, uint8))
def bytes_between(builder: Any, address: Any, low: Any, high: Any) -> Any:
    """One bit for each of 64 bytes: is it in `[low, high]`?"""
    lanes = Lanes(builder, 64, kind=ir.IntType(8))
    offsets = builder.sub(lanes.load(address), lanes.splat(low))
    return builder.bitcast(builder.icmp_unsigned("<=", offsets, lanes.splat(builder.sub(high, low))), I64)


@primitive(uint64(int64))
def load_eight(builder: Any, address: Any) -> Any:
    """Eight bytes as a number, from any address."""
    return builder.load(builder.inttoptr(address, I64.as_pointer()), align=1)


@primitive(int64(uint64))
def count_ones(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@primitive(int64(uint64))
def trailing_zeros(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, ir.IntType(1)(0))
