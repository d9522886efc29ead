"""Taking turns at updating output rows, while the root of the tree is in the common table.

Every step writes the root. Where two cores update it at once, each loses its change to some of the row's cache lines.
What is left of an update then points in a direction that no later step corrects, and at a large alpha that noise cost
FastText's CBOW three points. A private root needs no turns, and that is where it mostly is.

The turnstile is a counter that is odd while a worker is inside. One that stays there too long has been stopped, or has
died, so the next goes in regardless. That risks one collision, and nobody can be kept waiting.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from llvmlite import ir

from .object_code import target
from .vectors import I64, variable

#: How often a worker finds the same one inside before it goes in, for each float that it is about to update.
#: A look takes a nanosecond or more, and a float from another core up to three.
_PATIENCE = 4


def _pause(builder: Any) -> None:
    """Leave the core to its other thread for a moment."""
    if target()[0].startswith("x86"):
        builder.call(
            builder.module.declare_intrinsic("llvm.x86.sse2.pause", (), ir.FunctionType(ir.VoidType(), [])), []
        )


def _enter(builder: Any, counter: Any, patience: Any) -> Any:
    """Gives the count that it leaves there."""
    seen, looks = variable(builder, I64(0)), variable(builder, I64(0))
    look, wait, attempt, inside = (builder.append_basic_block() for _ in range(4))
    builder.branch(look)
    builder.position_at_end(look)
    count = builder.load_atomic(counter, "monotonic", 8)
    same = builder.icmp_signed("==", count, builder.load(seen))
    builder.store(builder.select(same, builder.add(builder.load(looks), I64(1)), I64(0)), looks)
    builder.store(count, seen)
    taken = builder.trunc(count, ir.IntType(1))
    builder.cbranch(builder.and_(taken, builder.icmp_signed("<", builder.load(looks), patience)), wait, attempt)
    builder.position_at_end(wait)
    _pause(builder)
    builder.branch(look)
    builder.position_at_end(attempt)
    own = builder.or_(builder.add(count, I64(1)), I64(1))
    builder.cbranch(
        builder.extract_value(builder.cmpxchg(counter, count, own, "acquire", "monotonic"), 1), inside, look
    )
    builder.position_at_end(inside)
    return own


@contextlib.contextmanager
def turn(builder: Any, address: Any, floats: Any) -> Iterator[None]:
    """Around the code that updates about that many floats. An `address` of 0 means that there are no turns."""
    counter, own = builder.inttoptr(address, I64.as_pointer()), variable(builder, I64(0))
    wanted = builder.icmp_signed("!=", address, I64(0))
    with builder.if_then(wanted, likely=False):
        builder.store(_enter(builder, counter, builder.mul(floats, I64(_PATIENCE))), own)
    yield
    with builder.if_then(wanted, likely=False):  # unless another has gone in since
        builder.cmpxchg(counter, builder.load(own), builder.add(builder.load(own), I64(1)), "release", "monotonic")
