"""Machine code that is emitted for some constants, such as a row's length, and that compiled code calls by address.

It does not pass through numba's front end, so one more set of constants costs a fraction of a second.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

from llvmlite import ir
from numba.types import int64, void

from . import cache, jit, object_code
from .vectors import I64, primitive

_TYPE = ir.FunctionType(ir.VoidType(), [I64])


class Routine:
    """Decorates `emit(builder, constants, argument)`, whose argument is an address. Constants need a stable `repr`."""

    def __init__(self, emit: Callable[[Any, Any, Any], None]) -> None:
        self._emit = emit
        self._loaded: dict[Hashable, tuple[Any, int]] = {}

    def address(self, constants: Hashable) -> int:
        """It stays valid for as long as the process lives."""
        if constants not in self._loaded:
            with jit.compiler_turn():
                if constants not in self._loaded:
                    self._loaded[constants] = self._load(constants)
        return self._loaded[constants][1]

    def _load(self, constants: Hashable) -> tuple[Any, int]:
        slot = cache.Slot(self._emit, f"{constants} {object_code.target()}")
        name = slot.name.replace("-", "_")  # all routines of a process are linked together

        def build() -> bytes:
            module = ir.Module(name)
            function = ir.Function(module, _TYPE, name)
            builder = ir.IRBuilder(function.append_basic_block())
            self._emit(builder, constants, *function.args)
            builder.ret_void()
            return object_code.compile_module(module)

        return object_code.link(slot.read_or_make(build), name)


@primitive(void(int64, int64))
def call(builder: Any, routine: Any, argument: Any) -> None:
    builder.call(builder.inttoptr(routine, _TYPE.as_pointer()), [argument])
