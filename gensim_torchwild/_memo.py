"""The one way in which this package keeps a derived thing: for as long as what it was derived from is unchanged."""

from __future__ import annotations

import ctypes
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


class Same:
    """A source that counts as unchanged while it is the very same object, whatever happens inside it."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Same) and other.value is self.value


def _snapshot(source: Any) -> Any:
    if isinstance(source, dict):
        return list(source), list(source.values())
    return source.copy() if isinstance(source, (np.ndarray, list)) else source


def _pointers(objects: Any) -> Any:
    return np.frombuffer((ctypes.c_size_t * objects.size).from_address(objects.ctypes.data), np.uintp)


def _unchanged(source: Any, snapshot: Any) -> bool:
    """Dictionaries and arrays of numbers are compared by content; lists and arrays of objects item by item."""
    if isinstance(source, dict):
        return bool((list(source), list(source.values())) == snapshot)
    if not isinstance(source, (np.ndarray, list)):
        return bool(type(source) is type(snapshot) and source == snapshot)
    if not isinstance(snapshot, (np.ndarray, list)) or len(source) != len(snapshot):
        return False
    if isinstance(source, np.ndarray) and source.dtype != object:
        return bool(np.array_equal(source, snapshot))
    if isinstance(source, np.ndarray) and isinstance(snapshot, np.ndarray) and source.flags.c_contiguous:
        return bool(np.array_equal(_pointers(source), _pointers(snapshot)))  # the snapshot keeps its own from reuse
    return all(map(operator.is_, source, snapshot))


class Memo:
    def __init__(self) -> None:
        self._kept: dict[str, tuple[list[Any], Any]] = {}

    def get(self, name: str, sources: Sequence[Any], derive: Callable[[], T]) -> T:
        """`derive()`, or what it gave last time."""
        kept = self._kept.get(name)
        if kept is None or not all(_unchanged(*pair) for pair in zip(sources, kept[0], strict=True)):
            self.forget(name)
            kept = self._kept[name] = list(map(_snapshot, sources)), derive()
        found: T = kept[1]
        return found

    def forget(self, name: str) -> None:
        self._kept.pop(name, None)
