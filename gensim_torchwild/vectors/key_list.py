"""`index_to_key`: a list that sees every edit, and so can answer questions about all its keys without a scan."""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

NUMBERS = (int, np.integer, float, np.floating)
#: Equal values of these types have equal hashes, so a dictionary finds what a scan would.
_HASHED = frozenset({str, np.str_, int, np.int64, np.int32, type(None)})
#: A dictionary of the keys takes about as long to make as this many scans.
_SCANS = 8


def _kind_of(key: Any, row: int) -> str:
    if isinstance(key, NUMBERS):
        return "row" if key == row else "id"
    if isinstance(key, str):
        return "numeral" if key.removeprefix("-").isdecimal() else "other"
    return "vacant" if key is None else "other"


def _forgetting(method: Callable[..., Any]) -> Any:
    @functools.wraps(method)
    def edit(self: KeyList, *args: Any, **kwargs: Any) -> Any:
        try:
            return method(self, *args, **kwargs)
        finally:
            vars(self).clear()

    return edit


class KeyList(list[Any]):
    """What it knows is of its first keys, so appending costs nothing. Its pickles are plain lists."""

    _tally: tuple[int, collections.Counter[str]] = 0, collections.Counter()
    _places: tuple[int, dict[Any, int] | None] = 0, {}
    _scans = 0

    __init__, __delitem__, __imul__, clear, insert, pop, remove, reverse, sort = (
        _forgetting(getattr(list, name))
        for name in ("__init__", "__delitem__", "__imul__", "clear", "insert", "pop", "remove", "reverse", "sort")
    )

    def __setitem__(self, place: Any, key: Any) -> None:
        (known, kinds), old = self._tally, self[place]
        super().__setitem__(place, key)
        vars(self).clear()
        if known and not isinstance(place, slice):
            if (row := place % len(self)) < known:
                kinds[_kind_of(old, row)] -= 1
                kinds[_kind_of(key, row)] += 1
            self._tally = known, kinds

    def kinds(self) -> collections.Counter[str]:
        """How many keys are of each kind that `_kind_of` tells."""
        known, kinds = self._tally
        if known < len(self):
            kinds = kinds + collections.Counter(map(_kind_of, self[known:], range(known, len(self))))
            self._tally = len(self), kinds
        return kinds

    def _places_for(self, key: Any) -> dict[Any, int] | None:
        """The first place of each key, once that repays, and unless only a scan can tell."""
        known, places = self._places
        self._scans += 1
        if self._scans <= _SCANS or places is None or type(key) not in _HASHED:
            return None
        if known < len(self):
            places = (places or {}) if _HASHED.issuperset(map(type, self[known:])) else None
            for row in range(known, len(self)) if places is not None else ():
                places.setdefault(self[row], row)  # type: ignore[union-attr]
            self._places = len(self), places
        return places

    def __contains__(self, key: Any) -> bool:
        return super().__contains__(key) if (places := self._places_for(key)) is None else key in places

    def index(self, key: Any, *span: Any) -> int:
        if span or (places := self._places_for(key)) is None:
            return super().index(key, *span)
        return places[key] if key in places else [].index(key)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return list, (), None, iter(self)


def tracked(vectors: Any) -> KeyList:
    """Make the vectors' list one of these, if it is a plain one. What is no list at all is only copied."""
    keys = vectors.index_to_key
    if type(keys) is list:
        keys = vectors.index_to_key = KeyList(keys)
    return keys if isinstance(keys, KeyList) else KeyList(keys)
