"""A model's words and tags, as a corpus needs them: to turn tokens into rows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from ..system.arrays import Array

#: Compiled tables repay their making, and their loading, from this many words for each of the vocabulary's, and in all.
_WORDS_AN_ENTRY, FEW_WORDS = 5, 50_000
#: Another subclass of str may compare in a way that its bytes do not.
PLAIN_STRINGS = frozenset({str, np.str_})


class Vocabulary(NamedTuple):
    words: Mapping[Any, int]
    #: None when texts are plain lists of words. Integer tags below `tag_rows` are their own rows.
    tags: Mapping[Any, int] | None = None
    tag_rows: int = 0
    #: The rows of words that count as unknown, since they have no output row yet.
    added: range = range(0)

    def table_repays(self, words: float) -> bool:
        return words >= max(_WORDS_AN_ENTRY * len(self.words), FEW_WORDS)

    def trainable(self) -> Mapping[Any, int]:
        return {word: row for word, row in self.words.items() if row not in self.added} if self.added else self.words

    def word_rows(self, words: Iterable[Any], count: int) -> Array:
        """The row of each word, or -1."""
        rows = np.fromiter(map(self.words.get, words, repeat(-1)), np.int32, count)
        return np.where((self.added.start <= rows) & (rows < self.added.stop), -1, rows) if self.added else rows

    def rows_of_tags(self, tags: Sequence[Any]) -> Array:
        """The row of each tag, or -1."""
        rows = np.fromiter(map((self.tags or {}).get, tags, repeat(-1)), np.int64, len(tags))
        for at in np.flatnonzero(rows < 0).tolist():
            if isinstance(tag := tags[at], (int, np.integer)) and 0 <= tag < self.tag_rows:
                rows[at] = tag
        return rows
