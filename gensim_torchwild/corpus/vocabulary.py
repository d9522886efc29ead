"""A model's words and tags, as the corpus layer needs them: to turn tokens into rows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import Any

import numpy as np

from .._memo import Memo
from ..system.arrays import Array
from .integers import IntegerTable
from .jobs import Limits
from .text.lexicon import Lexicon

#: Compiled tables repay their making, and their loading, from this many words for each of the vocabulary's, and in all.
_WORDS_AN_ENTRY, _FEWEST_WORDS = 5, 50_000
#: Another subclass of str may compare in a way that its bytes do not.
PLAIN_STRINGS = frozenset({str, np.str_})


@dataclass(frozen=True)
class Vocabulary:
    words: Mapping[Any, int]
    #: None when texts are plain lists of words. Integer tags below `tag_rows` are their own rows.
    tags: Mapping[Any, int] | None = None
    tag_rows: int = 0
    #: Where the compiled tables are kept from one call to the next.
    memo: Memo = field(default_factory=Memo)

    def table_repays(self, words: float) -> bool:
        return words >= max(_WORDS_AN_ENTRY * len(self.words), _FEWEST_WORDS)

    def lexicon(self) -> Lexicon:
        return self._lexicon()[0]

    def lexicon_for(self, words: float) -> Lexicon | None:
        """The lexicon, if looking up this many words repays it, and it answers as the dictionary does."""
        lexicon, exact = self._lexicon() if self.table_repays(words) else (None, False)
        return lexicon if exact else None

    def _lexicon(self) -> tuple[Lexicon, bool]:
        def derive() -> tuple[Lexicon, bool]:
            return Lexicon.of_vocabulary(self.words), PLAIN_STRINGS.issuperset(map(type, self.words))

        return self.memo.get("lexicon", [self.words], derive)

    def integer_table(self, unsigned: bool) -> IntegerTable:
        return self.memo.get("integers", [self.words, unsigned], lambda: IntegerTable.of(self.words, unsigned))

    def word_rows(self, texts: Iterable[Iterable[Any]], count: int) -> Array:
        """The row of each word, or -1."""
        return np.fromiter(map(self.words.get, chain.from_iterable(texts), repeat(-1)), np.int32, count)

    def rows_of_tags(self, tags: Sequence[Any]) -> Array:
        """The row of each tag, or -1."""
        found: list[Any] = list(map((self.tags or {}).get, tags))
        if None in found:
            limit = self.tag_rows
            found = [
                row if row is not None else tag if isinstance(tag, (int, np.integer)) and 0 <= tag < limit else -1
                for tag, row in zip(tags, found, strict=True)
            ]
        return np.array(found, np.int64)


def known_tags(rows: Array, ends: Array, position: int, limits: Limits) -> tuple[Array, Array]:
    """The ends and the rows of a job's tags, without the unknown ones. Its first text is at `position`."""
    if len(rows) and rows.min() < 0:
        ends = np.concatenate([[0], (rows >= 0).cumsum()])[ends]
        rows = rows[rows >= 0]
    if len(rows) > limits.most_tags:
        raise ValueError(
            f"text {position} of the corpus (counting from 0) has {len(rows)} tags, and the most is "
            f"{limits.most_tags}; repeat the text with a part of the tags each time"
        )
    return ends, rows
