"""The architectures, and all that the rest of the package needs to know of each.

A new mode is a row here and a function in `compiled/modes.py`. Nothing else tests a mode by name.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

Mode = Literal["skipgram", "cbow", "dbow", "dbow_words", "dm", "concat", "subword_skipgram", "subword_cbow"]


class Traits(NamedTuple):
    reads_words: bool = True  # the words of a window are inputs
    reads_tags: bool = False
    pairs: bool = False  # each word of a window makes a prediction of its own
    pools: bool = False  # the hidden vector is the mean or the sum of all inputs
    concatenates: bool = False  # each input is a slice of the hidden vector
    subwords: bool = False  # a word's inputs include its n-grams, and the sigmoid is fastText's
    clips: bool = False  # a saturated score of negative sampling counts as certain, and is not skipped
    infers_as: Mode | None = None  # the mode that fits a new document's vector


MODES: dict[Mode, Traits] = {
    "skipgram": Traits(pairs=True),
    "cbow": Traits(pools=True),
    "dbow": Traits(reads_words=False, reads_tags=True, infers_as="dbow"),
    "dbow_words": Traits(reads_tags=True, pairs=True, infers_as="dbow"),
    "dm": Traits(reads_tags=True, pools=True, infers_as="dm"),
    "concat": Traits(reads_tags=True, concatenates=True, infers_as="concat"),
    "subword_skipgram": Traits(pairs=True, subwords=True),
    "subword_cbow": Traits(pools=True, subwords=True, clips=True),
}
