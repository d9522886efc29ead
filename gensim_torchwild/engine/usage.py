"""How often workers have met each word, for those who must know which rows are changing."""

from __future__ import annotations

import numpy as np

from ..kernels.tables import require
from ..native.jit import Entry
from ..native.primitives import fetch_add
from ..system.arrays import Array

_U = np.uint64


@Entry
def _count(words: Array, own: Array, distinct: Array, seen: Array) -> None:
    found = 0
    for word in words:
        if 0 <= word < len(own):
            distinct[_U(found)] = word
            found += own[_U(word)] == 0
            own[_U(word)] += 1
    for word in distinct[:found]:
        fetch_add(seen, word, own[_U(word)])
        own[_U(word)] = 0


class Usage:
    """One worker's side. It adds up each job first, so that workers seldom write to the same counter."""

    def __init__(self, seen: Array) -> None:
        """`seen` is an int64 for each word, which all workers share; or is empty, if nobody asks."""
        require(seen.dtype == np.int64 and seen.ndim == 1 and seen.flags.carray, "bad counters of words")
        self._seen, self._own = seen, np.zeros(len(seen), np.int32)

    def add(self, words: Array) -> None:
        if len(self._seen):
            _count(words, self._own, np.empty(len(words) + 1, np.int32), self._seen)
