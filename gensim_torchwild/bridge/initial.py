"""The random values that gensim gives a new table of vectors, made a chunk of rows at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..system.arrays import Array, row_chunks

#: gensim adds these to the model's seed for the n-grams' table and for the documents'.
NGRAM_SEED = 1
DOCUMENT_SEED = 7919


def initial_rows(seed: Any, first: int, stop: int, width: int) -> Iterator[tuple[slice, Array]]:
    """Yield rows `first` to `stop` of the table that gensim makes from a seed, as slices with their values.

    The values are uniform between `-1 / width` and `1 / width`.
    """
    random = np.random.default_rng(seed)
    # One step of the generator gives two float32.
    random.bit_generator.advance(first * width // 2)  # type: ignore[attr-defined]
    random.random(first * width % 2, np.float32)
    for rows in row_chunks(first, stop, width):
        chunk = random.random((rows.stop - rows.start, width), np.float32)
        chunk *= 2
        chunk -= 1
        chunk /= width
        yield rows, chunk
