"""What compiled code needs beyond plain numba: spans of memory, vectors, atomics and prefetch. Only this emits LLVM.

    def scale(at, row, factor):
        row[at] = factor * row[at]

    sweep(scale, size, None, (row, factor))

`at` is the lanes of a register of AVX-512, AVX2 or NEON. What is left of a row takes one narrower pass for each binary
digit of its length, which is quicker than one masked pass. So nothing past the end of a row is touched, and one piece
of code serves rows of any length.
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from .object_code import declare, private_numba, target

with private_numba():
    from numba.core import cgutils

_F32 = ir.FloatType()
_I8 = ir.IntType(8)
_I32 = ir.IntType(32)
_I64 = ir.IntType(64)
#: The floats in a vector. NEON's registers serve in pairs.
WIDE = 16 if "+avx512f" in target()[2] else 8
#: The rows that are scored together. With more, their addresses and sums would not fit in the registers.
GROUP = 6


class Span(types.Type):
    """Items in memory that something else keeps alive. No index wraps round, and small integers are read as int64."""

    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"Span({item})")


class Start(types.Type):
    """A row of floats, known by where it starts."""

    def __init__(self) -> None:
        super().__init__("Row")


class Fields(types.Record):
    """A record whose fields may be spans, for which numba has no dtype."""

    dtype = np.dtype(np.uint8)


class Lanes(types.Type):
    """An index that stands for `width` floats in a row."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Lanes({width})")


class Floats(types.Type):
    """`count` vectors. In `+`, `-` and `*` a lone one meets each of the others, and a narrow one is padded with zeros.

    A number on the left stands for a vector of it, and a tuple of numbers for one of each.
    """

    def __init__(self, count: int, width: int) -> None:
        self.count = count
        self.width = width
        super().__init__(f"Floats({count}, {width})")


def _model(kind: type, layout: Callable[[Any, Any], Any]) -> None:
    register_model(kind)(lambda manager, each: models.PrimitiveModel(manager, each, layout(manager, each)))


_model(Span, lambda manager, kind: ir.LiteralStructType([manager[kind.item].get_data_type().as_pointer(), _I64]))
_model(Lanes, lambda manager, kind: _I64)
_model(Floats, lambda manager, kind: ir.ArrayType(ir.VectorType(_F32, kind.width), kind.count))
register_model(Fields)(models.RecordModel)
_model(Start, lambda manager, kind: _F32.as_pointer())
ROW = Start()


class _Code:
    """The place where a primitive emits its instructions."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context = context
        self.ir = builder
        self.kinds = signature.args
        self.result = signature.return_type

    def parts(self, value: Any) -> list[Any]:
        return list(cgutils.unpack_tuple(self.ir, value, len(value.type.elements)))

    def joined(self, parts: Sequence[Any]) -> Any:
        """Return the primitive's result, made from its parts."""
        whole = self.context.get_value_type(self.result)(None)
        for place, part in enumerate(parts):
            whole = self.ir.insert_value(whole, part, place)
        return whole

    def bounds(self, items: Any, kind: Any = None) -> list[Any]:
        """Return the start and the length of the first argument, which is a row, a span or an array without gaps."""
        if (kind := kind or self.kinds[0]) == ROW:  # it was checked when it was found
            return [items, _I64(2**62)]
        if not isinstance(kind, types.Array):
            return self.parts(items)
        array = self.context.make_array(kind)(self.context, self.ir, items)
        return [array.data, array.nitems]

    def pointer(self, items: Any, index: Any, count: Any = 1, kind: Any = None) -> Any:
        """Return a pointer to that many items. With NUMBA_BOUNDSCHECK=1, they must be there."""
        start, length = self.bounds(items, kind)
        if numba.config.BOUNDSCHECK:
            end = self.ir.add(index, _I64(count) if isinstance(count, int) else count)
            outside = self.ir.or_(self.ir.icmp_unsigned(">", index, end), self.ir.icmp_unsigned(">", end, length))
            with self.ir.if_then(outside):
                self.context.call_conv.return_user_exc(self.ir, IndexError, ("span out of bounds",))
        return self.ir.gep(start, [index], inbounds=True)

    def lanes(self, row: Any, at: Any, width: int, item: Any = _F32, kind: Any = ROW) -> Any:
        return self.ir.bitcast(self.pointer(row, at, width, kind), ir.VectorType(item, width).as_pointer())

    def pick(self, vector: Any, lanes: Sequence[int], second: Any = None) -> Any:
        """Return those lanes of `vector` followed by `second`, or by zeros."""
        return self.ir.shuffle_vector(vector, second or vector.type(None), ir.VectorType(_I32, len(lanes))(list(lanes)))

    def spread(self, number: Any, width: int) -> Any:
        return self.pick(self.ir.insert_element(ir.VectorType(number.type, 1)(None), number, _I32(0)), [0] * width)

    def vectors(self, value: Any, kind: Any, width: int) -> list[Any]:
        if isinstance(kind, Floats):
            lanes = [min(lane, kind.width) for lane in range(width)]
            return [self.pick(part, lanes) if kind.width < width else part for part in self.parts(value)]
        if isinstance(kind, types.UniTuple):
            return [self.spread(number, width) for number in self.parts(value)]
        return [self.spread(self.context.cast(self.ir, value, kind, types.float32), width)]

    def call(self, name: str, result: Any, *args: Any) -> Any:
        kind = ir.FunctionType(result, [each.type for each in args])
        return self.ir.call(cgutils.get_or_insert_function(self.ir.module, kind, name), args)


def _primitive(result: Any, *patterns: Any, name: Any = None) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(code, *values)` a function, or the operator `name`, for arguments whose types fit the patterns.

    `result` is a type, or a function of the arguments' types. Whole numbers that are to be an int64 are cast to it.
    """

    def typer(*given: Any) -> Any:
        kinds = list(map(_fitted, given, patterns))
        if len(given) != len(patterns) or None in kinds:
            return None
        return (result if isinstance(result, types.Type) else result(*kinds))(*kinds)

    def decorate(emit: Callable[..., Any]) -> Any:
        declare(name or emit, typer, patterns, lambda *place: emit(_Code(*place[:3]), *place[3]))
        return emit

    return decorate


def _fitted(kind: Any, pattern: Any) -> Any:
    """Return the type as which an argument is passed, or None if it does not fit a pattern."""
    if pattern is types.int64 and isinstance(kind, types.Integer | types.Boolean):
        return pattern
    kind = types.unliteral(kind)
    fits = pattern in (kind, types.Any) or (isinstance(pattern, type) and isinstance(kind, pattern))
    return kind if fits else None


def _read_as(kind: Any) -> Any:
    return types.int64 if isinstance(kind, types.Integer) and kind.bitwidth < 64 else kind


# Spans


@_primitive(lambda array: Span(array.dtype), types.Array)
def span(code: _Code, array: Any) -> Any:
    """Return all the items of an array without gaps."""
    return code.joined(code.bounds(array))


def _viewed(code: _Code, array: Any) -> Any:
    """Return the memory of an array without gaps as other items. For `sweep` it may begin at any address."""
    (start, length) = code.bounds(array)
    item = code.result.item
    length = code.ir.udiv(code.ir.mul(length, _I64(code.kinds[0].dtype.bitwidth)), _I64(item.bitwidth))
    return code.joined([code.ir.bitcast(start, code.context.get_data_type(item).as_pointer()), length])


as_floats = _primitive(Span(types.float32), types.Array)(lambda code, array: _viewed(code, array))
as_bytes = _primitive(Span(types.int8), types.Array)(lambda code, array: _viewed(code, array))


@_primitive(lambda items, *_: items, Span, types.int64, types.int64)
def part(code: _Code, items: Any, start: Any, count: Any) -> Any:
    """Return `items[start : start + count]`."""
    return code.joined([code.pointer(items, start, count), count])


@_primitive(ROW, types.Any, types.int64, types.int64)
def row_at(code: _Code, floats: Any, start: Any, size: Any) -> Any:
    """Return the row of that size from `floats[start]` on."""
    return code.pointer(floats, start, size)


@_primitive(lambda items, _: types.UniTuple(items.item, GROUP), Span, types.int64)
def take(code: _Code, items: Any, first: Any) -> Any:
    """Return `GROUP` items as a tuple. Those past the end of the span must be in memory too."""
    start = code.pointer(items, first, 0)
    return code.joined([code.ir.load(code.ir.gep(start, [_I64(k)])) for k in range(GROUP)])


@_primitive(types.none, Span, types.int64, types.UniTuple)
def put(code: _Code, items: Any, first: Any, group: Any) -> None:
    """Store a tuple of `GROUP` items."""
    start = code.pointer(items, first, GROUP)
    for k, item in enumerate(code.parts(group)):
        code.ir.store(item, code.ir.gep(start, [_I64(k)]))


@_primitive(types.int64, types.int64, types.int64)
def at_most(code: _Code, index: Any, limit: Any) -> Any:
    """Return the index if it is from 0 to `limit`, and otherwise `limit`."""
    return code.ir.select(code.ir.icmp_unsigned("<", index, limit), index, limit)


@_primitive(types.int64, Start, Start)
def distance(code: _Code, first: Any, second: Any) -> Any:
    """Return what `moved` takes to get from one row to another."""
    return code.ir.sub(code.ir.ptrtoint(second, _I64), code.ir.ptrtoint(first, _I64))


@_primitive(ROW, Start, types.int64)
def moved(code: _Code, row: Any, distance: Any) -> Any:
    return code.ir.inttoptr(code.ir.add(code.ir.ptrtoint(row, _I64), distance), row.type)


@_primitive(lambda kind, address: kind.instance_type, types.TypeRef, types.int64)
def record_at(code: _Code, kind: Any, address: Any) -> Any:
    return code.ir.inttoptr(address, code.context.get_value_type(code.result))


@_primitive(types.int64, Span, name=len)
def _length(code: _Code, items: Any) -> Any:
    return code.parts(items)[1]


@_primitive(lambda items, _: _read_as(items.item), Span, types.int64, name=operator.getitem)
def _get(code: _Code, items: Any, index: Any) -> Any:
    item = code.kinds[0].item
    value = code.context.unpack_value(code.ir, item, code.pointer(items, index))
    return code.context.cast(code.ir, value, item, code.result)


@_primitive(types.none, Span, types.int64, types.Any, name=operator.setitem)
def _set(code: _Code, items: Any, index: Any, value: Any) -> None:
    item = code.kinds[0].item
    value = code.context.cast(code.ir, value, code.kinds[2], item)
    code.context.pack_value(code.ir, item, value, code.pointer(items, index))


# Vectors


def _shape(*kinds: Any) -> Floats:
    return Floats(max(getattr(each, "count", 1) for each in kinds), max(getattr(each, "width", 1) for each in kinds))


def _load(code: _Code, rows: Any, at: Any) -> Any:
    """Load `row[at]`, or the same of each in a tuple of rows."""
    rows = [rows] if code.kinds[0] == ROW else code.parts(rows)
    return code.joined([code.ir.load(code.lanes(row, at, code.result.width), align=1) for row in rows])


@_primitive(types.none, Start, Lanes, Floats, name=operator.setitem)
def _store(code: _Code, row: Any, at: Any, value: Any) -> None:
    code.ir.store(code.parts(value)[0], code.lanes(row, at, code.kinds[1].width), align=1)


@_primitive(types.none, types.int64, types.UniTuple, Lanes, Floats)
def store_first(code: _Code, count: Any, rows: Any, at: Any, values: Any) -> None:
    """Set `row[at] = value` for the first `count` of a tuple of rows."""
    for k, (row, value) in enumerate(zip(code.parts(rows), code.parts(values), strict=True)):
        with code.ir.if_then(code.ir.icmp_signed(">", count, _I64(k))):
            code.ir.store(value, code.lanes(row, at, code.kinds[2].width), align=1)


@_primitive(lambda first, _: first, Floats, Floats)
def add_all(code: _Code, first: Any, others: Any) -> Any:
    """Return one vector plus each of some others, in their order."""
    add = functools.partial(code.ir.fadd, flags=["contract"])
    return code.joined([functools.reduce(add, code.parts(others), code.parts(first)[0])])


def _arithmetic(instruction: str, code: _Code, *values: Any) -> Any:
    left, right = (code.vectors(*each, code.result.width) for each in zip(values, code.kinds, strict=True))
    pairs = itertools.islice(zip(itertools.cycle(left), itertools.cycle(right)), code.result.count)
    return code.joined([getattr(code.ir, instruction)(*pair, flags=["contract"]) for pair in pairs])


for _rows in (Start, types.UniTuple):
    _primitive(_shape, _rows, Lanes, name=operator.getitem)(_load)
for _name, _instruction in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul")):
    _primitive(_shape, types.Any, Floats, name=_name)(functools.partial(_arithmetic, _instruction))


@_primitive(lambda rows: Floats(getattr(rows, "count", 1), WIDE), types.Any)
def zeros_for(code: _Code, rows: Any) -> Any:
    """Return a vector of zeros for a row, or for each of a tuple of them."""
    return code.joined([])


@_primitive(Floats(1, 8), Floats)
def sums_across(code: _Code, vectors: Any) -> Any:
    """Return the sum of each of up to eight whole vectors, as the lanes of one. Any other lanes are zero."""

    def fold(first: Any, second: Any, lanes: list[int], gap: int) -> Any:
        return code.ir.fadd(code.pick(first, lanes, second), code.pick(first, [k + gap for k in lanes], second))

    sums = code.parts(vectors)
    for low in ((0, WIDE, 1, WIDE + 1), (0, 1, WIDE, WIDE + 1)):  # within each four lanes
        lanes = [four + lane for four in range(0, WIDE, 4) for lane in low]
        sums = [fold(*pair, lanes, 2) for pair in itertools.zip_longest(sums[::2], sums[1::2])]
    lanes = [four + side + k for four in range(0, WIDE // 2, 4) for side in (0, WIDE) for k in range(4)]
    found = fold(sums[0], [*sums, None][1], lanes, WIDE // 2)
    return code.joined([found if WIDE == 8 else fold(found, None, list(range(8)), 8)])


@_primitive(lambda vector: types.UniTuple(types.float32, GROUP), Floats)
def numbers(code: _Code, vector: Any) -> Any:
    """Return the first `GROUP` lanes of a vector."""
    return code.joined([code.ir.extract_element(code.parts(vector)[0], _I32(k)) for k in range(GROUP)])


@_primitive(lambda vector: vector, Floats)
def floor(code: _Code, vector: Any) -> Any:
    (found,) = code.parts(vector)
    return code.joined([code.call(f"llvm.floor.v{found.type.count}f32", found.type, found)])


@_primitive(types.float32, Floats)
def total_size(code: _Code, vector: Any) -> Any:
    """Return the sum of the absolute values of a vector's lanes."""
    (found,) = code.parts(vector)
    found = code.call(f"llvm.fabs.v{found.type.count}f32", found.type, found)
    while (half := found.type.count // 2) > 0:
        found = code.ir.fadd(code.pick(found, range(half)), code.pick(found, range(half, 2 * half)))
    return code.ir.extract_element(found, _I32(0))


@_primitive(types.UniTuple(types.float32, GROUP), Start, types.int64, types.UniTuple, Floats, types.float32)
def look_up(code: _Code, table: Any, width: Any, lines: Any, places: Any, factor: Any) -> Any:
    """Return `factor * table[line, int(place)]` for each of a group. Places are kept within the width; NaN is 0."""
    (found,) = code.parts(places)
    builder = code.ir
    for sign, limit in ((">", _I64(0)), ("<", builder.sub(width, _I64(1)))):
        limits = code.spread(builder.sitofp(limit, _F32), found.type.count)
        found = builder.select(builder.fcmp_ordered(sign, found, limits), found, limits)
    found = builder.fptosi(found, ir.VectorType(_I32, found.type.count))
    items = []
    for k, line in enumerate(code.parts(lines)):
        column = builder.zext(builder.extract_element(found, _I32(k)), _I64)
        index = builder.add(builder.mul(builder.sext(line, _I64), width), column)
        items.append(builder.load(builder.gep(table, [index])))
    return code.joined([builder.fmul(each, factor) for each in items])


@_primitive(types.none)
def keep_rolled(code: _Code) -> None:
    """Emit an empty statement, which keeps LLVM from unrolling a short loop, slowly and for the worse."""
    code.ir.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)


def _sweeping(widest: int) -> Any:
    def _sweep(typing: Any, body: Any, size: Any, start: Any, args: Any) -> Any:
        """Call `body(at, *args)` along rows of that size. Return `start` plus its results, unless that is None."""
        widths = [widest >> k for k in range(widest.bit_length())]
        calls = {width: typing.resolve_function_type(body, (Lanes(width), *args), {}) for width in widths}

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            code = _Code(context, builder, signature)
            found = cgutils.alloca_once_value(builder, values[2])

            def once(width: int, at: Any) -> None:
                call = calls[width]
                casts = zip(code.parts(values[3]), args, calls[width].args[1:], strict=True)
                term = context.get_function(body, call)(builder, [at, *(context.cast(builder, *c) for c in casts)])
                if start != types.none:
                    adding = _Code(context, builder, start(start, call.return_type))
                    builder.store(_arithmetic("fadd", adding, builder.load(found), term), found)
                keep_rolled(code)

            with cgutils.for_range_slice(builder, _I64(0), builder.and_(values[1], _I64(-widest)), _I64(widest)) as at:
                once(widest, at[0])
            for width in widths[1:]:
                with builder.if_then(builder.icmp_unsigned("!=", builder.and_(values[1], _I64(width)), _I64(0))):
                    once(width, builder.and_(values[1], _I64(-2 * width)))
            return builder.load(found)

        return start(body, types.int64, start, args), emit

    return intrinsic(_sweep)


sweep = _sweeping(WIDE)
#: This one is for a body that loops over rows, and so should take several registers of each at a time.
wide_sweep = _sweeping(32)


# Other cores, and the cache. `items` may be an array too.


@_primitive(types.none, types.Any, types.int64, types.int64)
def prefetch(code: _Code, items: Any, index: Any, write: Any) -> None:
    """Start fetching the cache line of an item, which need not exist. To `write` it also takes it from other cores."""
    line = code.ir.bitcast(code.ir.gep(code.bounds(items)[0], [index]), _I8.as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [line.type, _I32, _I32, _I32])
    fetch = code.ir.module.declare_intrinsic("llvm.prefetch", [line.type], kind)
    with code.ir.if_else(code.ir.trunc(write, ir.IntType(1))) as branches:
        for branch, intent in zip(branches, (1, 0), strict=True):
            with branch:
                code.ir.call(fetch, [line, _I32(intent), _I32(3), _I32(1)])


@_primitive(types.int64, types.Any, types.int64)
def atomic_load(code: _Code, items: Any, index: Any) -> Any:
    """Read an int64, and see all that its writer wrote before it."""
    return code.ir.load_atomic(code.pointer(items, index), "acquire", 8)


@_primitive(types.int64, types.Any, types.int64, types.int64)
def fetch_add(code: _Code, items: Any, index: Any, amount: Any) -> Any:
    """Add to an int64 in one step, and return what it was."""
    return code.ir.atomic_rmw("add", code.pointer(items, index), amount, "seq_cst")


@_primitive(types.boolean, types.Any, types.int64, types.int64, types.int64)
def replace_if(code: _Code, items: Any, index: Any, expected: Any, new: Any) -> Any:
    """Set an int64 in one step if it is as expected, and return whether it was."""
    return code.ir.extract_value(code.ir.cmpxchg(code.pointer(items, index), expected, new, "acq_rel", "monotonic"), 1)


# Text


@_primitive(types.uint64, types.Array, types.int64, types.int64, types.int64)
def bytes_between(code: _Code, data: Any, at: Any, low: Any, high: Any) -> Any:
    """Return a bit for each of the 64 bytes from `at` on, which is set if the byte is from `low` to `high`."""
    low, gap = (code.spread(code.ir.trunc(each, _I8), 64) for each in (low, code.ir.sub(high, low)))
    found = code.ir.load(code.lanes(data, at, 64, _I8, code.kinds[0]), align=1)
    return code.ir.bitcast(code.ir.icmp_unsigned("<=", code.ir.sub(found, low), gap), _I64)


@_primitive(types.uint64, types.Array, types.int64)
def load_eight(code: _Code, data: Any, at: Any) -> Any:
    """Return eight bytes as a number."""
    return code.ir.load(code.ir.bitcast(code.pointer(data, at, 8), _I64.as_pointer()), align=1)


@_primitive(types.int64, types.uint64)
def count_ones(code: _Code, bits: Any) -> Any:
    return code.ir.ctpop(bits)


@_primitive(types.int64, types.uint64)
def trailing_zeros(code: _Code, bits: Any) -> Any:
    return code.ir.cttz(bits, ir.IntType(1)(0))
