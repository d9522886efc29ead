"""Some of the texts of a recording, as a recording of their own."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

from ..system.arrays import NOTHING, Array, bounds_of
from .integers import IntegerCounter
from .job import LARGE_CHUNKS, job_stops
from .recording import Recording, Spool


def _gathered(values: Array, bounds: Array, texts: Array) -> tuple[Array, Iterator[Array]]:
    """Return the bounds that the lists of those texts have end to end, and their values, a chunk at a time."""
    starts = bounds[texts]
    new_bounds = bounds_of(bounds[texts + 1] - starts)

    def chunks() -> Iterator[Array]:
        for first, stop in itertools.pairwise([0, *job_stops(new_bounds, NOTHING, LARGE_CHUNKS)]):
            own = new_bounds[first : stop + 1]
            shifts = (starts[first:stop] - own[:-1]).repeat(np.diff(own))
            yield values[np.arange(own[0], own[-1]) + shifts]

    return new_bounds, chunks()


def select(recording: Recording, texts: Array) -> Recording:
    """Return what reading the texts with those numbers would give. Words that they lack are left out."""
    counter = IntegerCounter()
    codes = Spool(np.int32)
    word_bounds, chunks = _gathered(recording.codes, recording.word_bounds, texts)
    for chunk in chunks:
        codes.append(counter.add(chunk))
    words = [recording.words[code] for code in counter.tokens.tolist()]
    if not recording.tagged:
        return Recording(words, counter.counts.copy(), word_bounds, codes.finish())

    tag_bounds, chunks = _gathered(recording.tags, recording.tag_bounds, texts)
    tags = np.concatenate([NOTHING, *chunks])
    named = tags < 0
    names = IntegerCounter()
    tags[named] = ~names.add(~tags[named])
    tag_names = [recording.tag_names[code] for code in names.tokens.tolist()]
    return Recording(words, counter.counts.copy(), word_bounds, codes.finish(), tag_bounds, tags, tag_names)
