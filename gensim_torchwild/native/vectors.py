"""Emitting LLVM vector code over rows of float32, given by address.

LLVM's vector types lower to AVX-512, AVX2 or NEON alike. A row of any length is swept in whole vectors,
then 4 floats at a time, then 1. So nothing past its end is touched, and rows need no padding. `sweep` takes the
length at run time; `parts` and `chunks` take it as a constant, and unroll.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from llvmlite import ir
from numba.extending import intrinsic
from numba.types import BaseTuple

from .object_code import private_numba, target

with private_numba():
    from numba.core import cgutils

F32, F64, I8, I32, I64 = ir.FloatType(), ir.DoubleType(), ir.IntType(8), ir.IntType(32), ir.IntType(64)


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

    def prefetch(self, row: Any, write: bool = False) -> None:
        """A hint to fill the cache, harmless at any address.

        `write` also takes the line from other cores now, which saves the store a second trip to them.
        """
        byte = ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [byte, I32, I32, I32])
        fetch = self.builder.module.declare_intrinsic("llvm.prefetch", [byte], kind)
        line = self.builder.bitcast(self._pointer(row), byte)
        self.builder.call(fetch, [line, I32(int(write)), I32(3), I32(1)])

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


def least(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.icmp_signed("<", first, second), first, second)


@contextlib.contextmanager
def loop(builder: Any, start: Any, stop: Any, step: Any = 1) -> Iterator[Any]:
    """`step` is a number, or a variable that the body sets."""
    index = variable(builder, start)
    test, body, after = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    now = builder.load(index)
    builder.cbranch(builder.icmp_signed("<", now, stop), body, after)
    builder.position_at_end(body)
    yield now
    # An empty statement that keeps LLVM from unrolling these short loops, slowly and for the worse.
    builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
    builder.store(builder.add(now, I64(step) if isinstance(step, int) else builder.load(step), flags=["nsw"]), index)
    builder.branch(test)
    builder.position_at_end(after)


def cases(builder: Any, value: Any, known: Sequence[int]) -> Iterator[int]:
    """Emit the body of the caller's `for` once for each known value. The last also serves for any other."""
    *blocks, after = (builder.append_basic_block() for _ in range(len(known) + 1))
    switch = builder.switch(value, blocks[-1])
    for case, block in zip(known, blocks, strict=True):
        switch.add_case(value.type(case), block)
        builder.position_at_end(block)
        yield case
        builder.branch(after)
    builder.position_at_end(after)


def sweep(builder: Any, size: Any) -> Iterator[Lanes]:
    """Emit one loop per width; the body of the caller's `for` becomes the body of each."""
    start = I64(0)
    for width in (widest(), 4, 1):
        stop = builder.sub(size, builder.urem(size, I64(width)))
        with loop(builder, start, stop, width) as at:
            yield Lanes(builder, width, at)
        start = stop


def parts(builder: Any, start: Any, floats: int) -> list[Lanes]:
    """The vectors that cover a constant number of floats exactly, widest first."""
    found, at = [], 0
    while at < floats:
        width = min(widest(), 1 << (floats - at).bit_length() - 1)
        found.append(Lanes(builder, width, builder.add(start, I64(at))))
        at += width
    return found


def chunks(builder: Any, start: int, stop: int, most: int) -> Iterator[list[Lanes]]:
    """Sweep a constant range of a row in few chunks of about equal size, each of up to `most` vectors."""
    whole, rest = divmod(stop - start, widest())
    vectors = whole + rest.bit_count()
    if vectors > most:
        step = -(-vectors // -(-vectors // most))
        last = start + min(whole // step, (vectors - 1) // step) * step * widest()
        with loop(builder, I64(start), I64(last), step * widest()) as first:
            yield parts(builder, first, step * widest())
        start = last
    if start < stop:
        yield parts(builder, I64(start), stop - start)


def total(builder: Any, vector: Any) -> Any:
    """The sum of a vector's lanes."""
    while (half := vector.type.count // 2) > 0:
        vector = builder.fadd(pick(builder, vector, range(half)), pick(builder, vector, range(half, 2 * half)))
    return builder.extract_element(vector, I32(0))


def _totals(builder: Any, sums: list[Any]) -> Any:
    """The totals of up to eight of the widest vectors, as the first lanes of one."""
    wide = widest()
    for low in ((0, wide, 1, wide + 1), (0, 1, wide, wide + 1)):  # within each four lanes
        lanes = [quarter + lane for quarter in range(0, wide, 4) for lane in low]
        sums = [
            builder.fadd(pick(builder, a, lanes, b), pick(builder, a, [lane + 2 for lane in lanes], b))
            for a, b in itertools.zip_longest(sums[::2], sums[1::2])
        ]
    lanes, (a, b) = [q + s + k for q in range(0, wide // 2, 4) for s in (0, wide) for k in range(4)], [*sums, None][:2]
    both = builder.fadd(pick(builder, a, lanes, b), pick(builder, a, [lane + wide // 2 for lane in lanes], b))
    return both if wide == 8 else builder.fadd(pick(builder, both, range(8)), pick(builder, both, range(8, 16)))


def dots(builder: Any, size: int, groups: list[list[tuple[Any, Any]]]) -> Iterator[Any]:
    """For each group of up to eight pairs of rows, a vector of their dot products.

    As many groups as the registers can sum share a sweep, and so the loads of the rows that they have in common.
    """
    wide, whole = Lanes(builder, widest()), size - size % widest()
    together = max(3 * widest() // 2 // len(groups[0]), 1)

    def sweep_once(pairs: list[tuple[Any, Any]]) -> Iterator[Any]:
        # With few pairs each has several sums in turn, which do not wait for each other.
        ways = max(4 // len(pairs), 1)
        sums = [[variable(builder, wide.constant(-0.0)) for _ in range(ways)] for _ in pairs]
        for chunk in itertools.chain([parts(builder, I64(whole), size - whole)], chunks(builder, 0, whole, 6)):
            for n, lanes in enumerate(chunk):
                load = functools.cache(lanes.load)
                for (first, second), own in zip(pairs, sums, strict=True):
                    so_far = builder.load(own[n % ways])
                    if lanes.width == wide.width:
                        so_far = wide.fma(load(first), load(second), so_far)
                    else:
                        so_far = builder.fadd(so_far, widen(builder, builder.fmul(load(first), load(second))))
                    builder.store(so_far, own[n % ways])
        return iter([functools.reduce(builder.fadd, map(builder.load, own)) for own in sums])

    for at in range(0, len(groups), together):
        found = sweep_once([pair for group in groups[at : at + together] for pair in group])
        yield from [_totals(builder, [next(found) for _ in group]) for group in groups[at : at + together]]


class Record:
    """The fields of a NumPy record at an address, as attributes that load them."""

    def __init__(self, builder: Any, address: Any, dtype: Any) -> None:
        self._builder, self._address, self._fields = builder, address, dtype.fields

    def _pointer(self, name: str) -> Any:
        dtype, offset = self._fields[name]
        kind = {"f4": F32, "f8": F64, "i8": I64, "i4": I32}[dtype.str[1:]]
        return self._builder.inttoptr(self._builder.add(self._address, I64(offset)), kind.as_pointer())

    def __getattr__(self, name: str) -> Any:
        return self._builder.load(self._pointer(name))

    def add(self, name: str, amount: Any) -> None:
        """To a field of float64."""
        amount = amount if amount.type == F64 else self._builder.fpext(amount, F64)
        self._builder.store(self._builder.fadd(getattr(self, name), amount), self._pointer(name))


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
