"""Numbering and counting tokens of any type, a chunk of texts at a time."""

from __future__ import annotations

import collections
import itertools
import operator
from typing import Any

import numpy as np

from ..system.arrays import Array
from .chunks import Chunk
from .recording import new_numbering, newest_keys
from .text.lexicon import WordCounter, split_joined

#: Any other subclass of str may compare in a way that its bytes do not.
PLAIN_STRINGS = frozenset({str, np.str_})


class TokenCounter:
    """Numbers and counts tokens: in compiled code while all are plain strings, and from then on in a dictionary.

    As in a dictionary, each of `words` has the type of the token that came first.
    """

    def __init__(self) -> None:
        self.words: list[Any] = []
        self._counter = WordCounter()
        self._numbering: collections.defaultdict[Any, int] | None = None

    def add(self, chunk: Chunk, utf8: Array | None) -> Array:
        """Return the code of each token of a chunk. `utf8` is `chunk.utf8()`, which another thread may have made."""
        if self._numbering is None:
            codes = None if utf8 is None else self._add_strings(chunk, utf8)
            if codes is not None:
                return codes
            self._counts = self.counts.copy()
            self._numbering = new_numbering(self.words)
        with chunk.naming_faults():
            tokens = itertools.chain.from_iterable(chunk.lists())
            codes = np.fromiter(map(self._numbering.__getitem__, tokens), np.int32, chunk.words)
        self.words += newest_keys(self._numbering, len(self.words))
        if len(self.words) > len(self._counts):
            self._counts = np.pad(self._counts, (0, len(self.words)))
        np.add.at(self._counts, codes, 1)
        return codes

    def _add_strings(self, chunk: Chunk, utf8: Array) -> Array | None:
        """Return None, and count nothing, if a new word is of another subclass of str."""
        used = self._counter.used
        codes, firsts = self._counter.add(split_joined(utf8))
        if chunk.joined:
            self.words += self._counter.spellings(used).decode("utf-8", "surrogatepass").split("\n")[:-1]
            return codes
        homes = chunk.word_bounds.searchsorted(firsts, "right") - 1  # the text that each new word is first in
        places = firsts - chunk.word_bounds[homes]
        fresh = list(map(operator.getitem, map(chunk.texts.__getitem__, homes.tolist()), places.tolist()))
        if not PLAIN_STRINGS.issuperset(map(type, fresh)):
            np.subtract.at(self._counter.counts, codes, 1)
            return None
        self.words += fresh
        return codes

    @property
    def counts(self) -> Array:
        counts = self._counter.counts if self._numbering is None else self._counts
        return counts[: len(self.words)]
