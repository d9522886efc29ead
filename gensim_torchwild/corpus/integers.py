"""A hash table from an integer token to its id, in a plain array that workers can share.

Tokens are int64. Unsigned ones of 2**63 or more are taken by their bits.
"""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..native.jit import Entry, inline
from ..native.primitives import prefetch
from ..system.arrays import Array, for_reading

_U = np.uint64
#: The multiplier of the hash function.
_ODD = _U(0x9E3779B97F4A7C15)
#: A slot is prefetched this many tokens before it is needed.
_AHEAD = 16


def _is_real(word: Any) -> bool:
    return type(word) is int or isinstance(word, numbers.Real)


class IntegerTable(NamedTuple):
    #: Pairs of int64: a token, and its id + 1. The table is never more than half full.
    slots: Array

    @classmethod
    def holding(cls, tokens: Array, ids: Array, room: int = 0) -> IntegerTable:
        """Index distinct tokens, in a table with space for `room` in all."""
        table = cls(np.zeros(2 << (2 * max(room, len(tokens))).bit_length(), np.int64))
        _insert(table.slots, tokens, ids)
        return table

    @classmethod
    def of(cls, index: Mapping[Any, int], unsigned: bool) -> IntegerTable:
        """Index those words of a vocabulary that equal some int64, or with `unsigned` some uint64."""
        limits = np.iinfo(np.uint64 if unsigned else np.int64)
        low = int(limits.min)
        high = int(limits.max)
        known = {
            int(word): row for word, row in index.items() if _is_real(word) and low <= word <= high and word % 1 == 0
        }
        tokens = np.array(list(known), limits.dtype).view(np.int64)
        return cls.holding(tokens, np.fromiter(known.values(), np.int64, len(known)))

    def encode(self, tokens: Array) -> Array:
        """Return the id of each token, or -1."""
        ids = np.empty(len(tokens), np.int32)
        _look_up(self.slots, for_reading(tokens, np.int64), ids)
        return ids


@inline
def _home(slots: Array, token: Any) -> Any:
    """Return the first slot to try for a token."""
    mixed = _U(token) * _ODD
    mixed = (mixed ^ (mixed >> _U(32))) * _ODD
    return _U(2) * (((mixed >> _U(33)) * _U(len(slots))) >> _U(32))


@inline
def _slot(slots: Array, tokens: Array, i: int) -> Any:
    """Return the slot of token `i`, or the empty one where it would go. A later token's slot is prefetched."""
    prefetch(slots, _home(slots, tokens[_U(min(i + _AHEAD, len(tokens) - 1))]), False)
    slot = _home(slots, tokens[_U(i)])
    while slots[slot] != tokens[_U(i)] and slots[slot + _U(1)]:
        slot = (slot + _U(2)) & _U(len(slots) - 2)
    return slot


@Entry
def _insert(slots: Array, tokens: Array, ids: Array) -> None:
    for i in range(min(len(tokens), len(ids))):
        slot = _slot(slots, tokens, i)
        slots[slot] = tokens[i]
        slots[slot + _U(1)] = ids[i] + 1


@Entry
def _look_up(slots: Array, tokens: Array, ids: Array) -> None:
    for i in range(len(tokens)):
        ids[_U(i)] = slots[_slot(slots, tokens, i) + _U(1)] - 1


@Entry
def _count(slots: Array, tokens: Array, seen: Array, counts: Array, codes: Array, distinct: int) -> int:
    """Count tokens, write their numbers to `codes`, and return how many distinct ones have now been `seen`."""
    for i in range(len(tokens)):
        slot = _slot(slots, tokens, i)
        if not slots[slot + _U(1)]:
            slots[slot] = seen[distinct] = tokens[i]
            distinct = slots[slot + _U(1)] = distinct + 1
        code = codes[_U(i)] = slots[slot + _U(1)] - 1
        counts[_U(code)] += 1
    return distinct


class IntegerCounter:
    """Counts tokens, and numbers them in the order in which they first appear."""

    def __init__(self) -> None:
        self._seen = np.zeros(0, np.int64)
        self._counts = np.zeros(0, np.int64)
        self._distinct = 0
        self._table = IntegerTable.holding(self._seen, self._seen)

    def add(self, tokens: Array) -> Array:
        """Count some tokens, and return the number of each."""
        if (room := self._distinct + len(tokens)) > len(self._seen):
            room += room // 2
            self._table = IntegerTable.holding(self.tokens, np.arange(self._distinct, dtype=np.int64), room)
            self._seen = np.pad(self._seen, (0, room - len(self._seen)))
            self._counts = np.pad(self._counts, (0, room - len(self._counts)))
        codes = np.empty(len(tokens), np.int32)
        tokens = for_reading(tokens, np.int64)
        self._distinct = _count(self._table.slots, tokens, self._seen, self._counts, codes, self._distinct)
        return codes

    @property
    def tokens(self) -> Array:
        return self._seen[: self._distinct]

    @property
    def counts(self) -> Array:
        return self._counts[: self._distinct]
