"""Emitting LLVM vector code over rows of float32, given by address.

LLVM's vector types lower to AVX-512, AVX2 or NEON alike. A row of any length is swept in whole vectors,
then 4 floats at a time, then 1. So nothing past its end is touched, rows need no padding, and the length is a
run-time value that costs no recompilation.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from llvmlite import ir
from numba.extending import intrinsic
from numba.types import BaseTuple

from .object_code import private_numba, target

with private_numba():
    from numba.core import cgutils

F32, F64, I8, I32, I64 = ir.FloatType(), ir.DoubleType(), ir.IntType(8), ir.IntType(32), ir.IntType(64)
#: gensim's default `vector_size`.
USUAL = 100


@functools.cache
def widest() -> int:
    """The floats in a vector. There are twice as many registers as that: NEON's 32 serve in pairs."""
    return 16 if "+avx512f" in target()[2] else 8


class Lanes:
    """Operations on `width` values, at position `at` of whichever row is named."""

    def __init__(self, builder: Any, width: int, at: Any = None, kind: Any = F32) -> None:
        self.builder, self.width, self.at, self.kind = builder, width, at or I64(0), kind
        self.type = ir.VectorType(kind, width)

    def _pointer(self, row: Any) -> Any:
        first = self.builder.inttoptr(row, self.kind.as_pointer())
        return self.builder.bitcast(self.builder.gep(first, [self.at]), self.type.as_pointer())

    def load(self, row: Any) -> Any:
        return self.builder.load(self._pointer(row), align=1)

    def store(self, row: Any, value: Any) -> None:
        self.builder.store(value, self._pointer(row), align=1)

    def prefetch(self, row: Any, level: int = 1, write: bool = False) -> None:
        """A hint to fill the cache of that level, harmless at any address.

        `write` also takes the line from other cores now, which saves the store a second trip to them.
        """
        byte = ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [byte, I32, I32, I32])
        fetch = self.builder.module.declare_intrinsic("llvm.prefetch", [byte], kind)
        line = self.builder.bitcast(self._pointer(row), byte)
        self.builder.call(fetch, [line, I32(int(write)), I32(4 - level), I32(1)])

    def constant(self, value: float) -> Any:
        return self.type([value] * self.width)

    def splat(self, scalar: Any) -> Any:
        return pick(self.builder, self.builder.insert_element(self.type(None), scalar, I32(0)), [0] * self.width)

    def call(self, name: str, *args: Any) -> Any:
        kind = ir.FunctionType(self.type, [self.type] * len(args))
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}.v{self.width}f32")
        return self.builder.call(function, args)

    def fma(self, a: Any, b: Any, c: Any) -> Any:
        return self.call("fmuladd", a, b, c)

    def polynomial(self, x: Any, *coefficients: float) -> Any:
        """Horner's rule, highest power first."""
        total = self.constant(coefficients[0])
        for coefficient in coefficients[1:]:
            total = self.fma(total, x, self.constant(coefficient))
        return total


def pick(builder: Any, vector: Any, lanes: Sequence[int], second: Any = None) -> Any:
    """Choose lanes of `vector` followed by `second`, which is zeros by default."""
    return builder.shuffle_vector(vector, second or vector.type(None), ir.VectorType(I32, len(lanes))(list(lanes)))


def widen(builder: Any, vector: Any) -> Any:
    """Pad with zeros to the widest vector."""
    return pick(builder, vector, [min(lane, vector.type.count) for lane in range(widest())])


def join(builder: Any, first: Any, second: Any) -> Any:
    return pick(builder, first, range(2 * first.type.count), second)


def lane_sums(builder: Any, vectors: Sequence[Any]) -> Any:
    """Sum each of 8 or 16 vectors into one lane of the result, two vectors to an instruction."""
    parts, width = list(vectors), vectors[0].type.count
    run = width  # the lanes that still belong to one sum
    while run > 1:
        low = [lane for lane in range(width * min(len(parts), 2)) if lane % run < run // 2]
        high = [lane + run // 2 for lane in low]
        pairs = [(parts[k], parts[min(k + 1, len(parts) - 1)]) for k in range(0, len(parts), 2)]
        parts = [builder.fadd(pick(builder, a, low, b), pick(builder, a, high, b)) for a, b in pairs]
        run //= 2
    return parts[0] if len(parts) == 1 else join(builder, *parts)


@contextlib.contextmanager
def loop(builder: Any, start: Any, stop: Any, step: int = 1) -> Iterator[Any]:
    with cgutils.for_range_slice(builder, start, stop, I64(step)) as (index, _):
        yield index
        # An empty statement that keeps LLVM from unrolling these short loops, slowly and for the worse.
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)


def sweep(builder: Any, size: Any) -> Iterator[Lanes]:
    """Emit one loop per width; the body of the caller's `for` becomes the body of each."""
    for (lanes,) in sweep_blocks(builder, size, 1):
        yield lanes


def sweep_blocks(builder: Any, size: Any, vectors: int) -> Iterator[list[Lanes]]:
    """Like `sweep`, but in blocks of up to this many vectors, which is a power of two."""
    start, wide = I64(0), widest()
    for width, count in [*((wide, vectors >> k) for k in range(vectors.bit_length())), (4, 1), (1, 1)]:
        step = width * count
        stop = builder.sub(size, builder.urem(size, I64(step)))
        with loop(builder, start, stop, step) as at:
            yield [Lanes(builder, width, builder.add(at, I64(k * width))) for k in range(count)]
        start = stop


def sweep_held(builder: Any, size: Any) -> Iterator[list[Lanes]]:
    """Blocks for a body that holds them in registers while a list of rows goes by, so as few as will fit.

    A multiple of the usual length has no remainder to go over the list again for.
    """
    wide = widest()
    usual = builder.select(builder.icmp_signed("==", builder.urem(size, I64(USUAL)), I64(0)), size, I64(0))
    with loop(builder, I64(0), usual, USUAL) as first:
        parts = [Lanes(builder, min(wide, USUAL - at), builder.add(first, I64(at))) for at in range(0, USUAL, wide)]
        for k in range(0, len(parts), 7):
            yield parts[k : k + 7]
    with builder.if_then(builder.icmp_signed("==", usual, I64(0))):
        yield from sweep_blocks(builder, size, wide // 2)


def variable(builder: Any, value: Any) -> Any:
    """A place for a value that changes in a loop, such as a running sum. It ends up in a register."""
    return cgutils.alloca_once_value(builder, value)


def buffer(builder: Any, floats: int) -> Any:
    """The address of memory on the stack, which holds anything at first."""
    with builder.goto_entry_block():
        place = builder.alloca(F32, floats)
        place.align = 64
    return builder.ptrtoint(place, I64)


def item(builder: Any, address: Any, kind: Any, index: Any) -> Any:
    """Load one value of a list."""
    return builder.load(builder.gep(builder.inttoptr(address, kind.as_pointer()), [index]))


def _flattened(builder: Any, value: Any, kind: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(kind, BaseTuple):
        for part in zip(cgutils.unpack_tuple(builder, value), kind, strict=True):
            yield from _flattened(builder, *part)
    else:
        yield value, kind


def primitive(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(builder, *values)` into a function that compiled code calls with one tuple of arguments.

    The tuple may be a named one, or be made of several.
    """

    def decorate(emit: Callable[..., Any]) -> Any:
        @intrinsic
        def typed(typing: Any, arguments: Any) -> Any:
            def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
                given = zip(_flattened(builder, args[0], arguments), signature.args, strict=True)
                return emit(builder, *(context.cast(builder, *each, wanted) for each, wanted in given))

            return signature.return_type(arguments), generate

        return typed

    return decorate
