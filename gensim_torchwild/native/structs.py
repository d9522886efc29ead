"""Records that Python fills and compiled code shares by their address, so that a call passes one word."""

from __future__ import annotations

import struct
import typing
from typing import Annotated, Any, ClassVar

import numba
import numpy as np

from ..system.arrays import NOTHING, Array, address, aligned
from .primitives import ROW, Fields, Span

#: A span as NumPy sees it.
_SPAN = np.dtype([("address", np.uintp), ("length", np.int64)], align=True)
#: An item of `Rows`.
ADDRESS = np.dtype(np.uintp)
_SCALARS = {int: np.int64, float: np.float64, bool: np.bool_}
#: Fields are written with `struct`, which takes a third of the time that NumPy does.
_FORMATS = {_SPAN: "Nq", ADDRESS: "N", **{np.dtype(code): code for code in "qdf?"}}


def span_of(item: Any) -> tuple[Any, np.dtype[Any]]:
    """Return the annotation of a field that is given an array, as in `Annotated[Any, span_of(np.int32)]`."""
    return (Span(item.kind), item.dtype) if issubclass(item, Struct) else (Span(numba.from_dtype(item)), np.dtype(item))


#: Where every empty array is said to begin. Asking NumPy is slow.
_NOWHERE = NOTHING.ctypes.data


def _start_of(array: Array) -> int:
    if not array.size:
        return _NOWHERE
    return address(array) if array.flags.writeable else array.ctypes.data


class Struct:
    """A subclass lists its fields by annotations: `int`, `float`, `bool`, `Float32`, spans, and other structs.

    All are zero or empty at first. A struct keeps alive what it is given. One that is given to another moves into it.
    """

    dtype: ClassVar[np.dtype[Any]]
    kind: ClassVar[Any]  # its type in numba
    _items: ClassVar[dict[str, np.dtype[Any]]]  # the type of the items of each span
    _layouts: ClassVar[dict[str, tuple[struct.Struct, int]]]  # how each field is packed, and where

    def __init_subclass__(cls) -> None:
        hints = typing.get_type_hints(cls, include_extras=True)
        fields: dict[str, tuple[Any, Any]] = {}
        cls._items = {}
        for name in cls.__annotations__:
            given = hints[name]
            hint: Any = given.__metadata__[0] if hasattr(given, "__metadata__") else _SCALARS.get(given, given)
            if isinstance(hint, tuple):
                kind, cls._items[name] = hint
                fields[name] = kind, ADDRESS if kind == ROW else _SPAN
            elif issubclass(hint, Struct):
                fields[name] = hint.kind, hint.dtype
            else:
                fields[name] = numba.from_dtype(hint), hint
        cls.dtype = np.dtype([(name, dtype) for name, (_, dtype) in fields.items()], align=True)
        places: Any = cls.dtype.fields
        layout = [(name, {"type": kind, "offset": places[name][1]}) for name, (kind, _) in fields.items()]
        cls.kind = Fields(layout, cls.dtype.itemsize, True)
        cls._layouts = {
            name: (struct.Struct(_FORMATS.get(dtype, f"{dtype.itemsize}s")), offset)
            for name, (dtype, offset) in places.items()
        }

    def __init__(self, **fields: Any) -> None:
        memory = aligned(1, self.dtype)
        vars(self).update(address=memory.ctypes.data, _bytes=memory.view(np.uint8).data)
        self.update(**fields)

    def update(self, **fields: Any) -> None:
        for name, value in fields.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        layout, offset = self._layouts[name]
        if name in self._items:
            flags = value.flags
            if value.dtype != self._items[name] or not (flags.c_contiguous and flags.aligned):
                raise ValueError(f"refusing to run a kernel: bad {name}")
            self.__dict__[name] = value
            if layout.size == _SPAN.itemsize:
                layout.pack_into(self._bytes, offset, _start_of(value), value.size)
            else:
                layout.pack_into(self._bytes, offset, _start_of(value))
        elif isinstance(value, Struct):
            self.__dict__[name] = value
            layout.pack_into(self._bytes, offset, bytes(value._bytes))
            self._move_to(self._bytes)
        else:
            layout.pack_into(self._bytes, offset, value)

    def forget(self, name: str) -> None:
        """Stop keeping an array alive. Compiled code must not run until the field has been given another."""
        del self.__dict__[name]

    def _move_to(self, memory: memoryview) -> None:
        """Make this struct, and those in it, use the given memory from now on."""
        self.__dict__["_bytes"] = memory
        for name, part in vars(self).items():
            if isinstance(part, Struct):
                layout, offset = self._layouts[name]
                part._move_to(memory[offset : offset + layout.size])

    def __getattr__(self, name: str) -> Any:
        if name in self._items:
            return np.zeros(0, self._items[name])
        if name not in self._layouts:
            raise AttributeError(name)
        layout, offset = self._layouts[name]
        return layout.unpack_from(self._bytes, offset)[0]

    @classmethod
    def array(cls, count: int) -> Array:
        return aligned(count, cls.dtype)


Float32 = Annotated[Any, np.float32]
Row = Annotated[Any, (ROW, np.dtype(np.float32))]
Rows = Annotated[Any, (Span(ROW), ADDRESS)]
Float32s = Annotated[Any, span_of(np.float32)]
Int32s = Annotated[Any, span_of(np.int32)]
Int64s = Annotated[Any, span_of(np.int64)]
Uint32s = Annotated[Any, span_of(np.uint32)]
Uint64s = Annotated[Any, span_of(np.uint64)]
