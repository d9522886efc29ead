"""Counting the words of files, a range at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from ...system.arrays import Array
from ..recording import Recording
from ..spool import Spool
from .files import Range, TextFiles, blocks, sentence_ends
from .lexicon import WordCounter
from .tokens import split_joined, split_lines


class Counted(NamedTuple):
    """One range. Its codes are places in its own list of spellings."""

    spellings: bytes
    counts: Array
    line_ends: Array
    codes: list[Array]


def count_range(part: Range, keep_codes: bool) -> Counted:
    counter, line_ends, codes, seen = WordCounter(), [np.zeros(0, np.int64)], [], 0
    for block in blocks(part):
        words, ends = split_lines(block)
        found, _ = counter.add(words)
        codes += [found] * keep_codes
        line_ends.append(seen + ends)
        seen += len(found)
    return Counted(counter.spellings(), counter.counts, np.concatenate(line_ends), codes)


def add_up(files: TextFiles, parts: Iterable[Counted], seen: Callable[[int], None] = lambda words: None) -> Recording:
    """The ranges, in order, as one corpus. It has codes if they do, and never tags."""
    counter, codes, word_bounds = WordCounter(), Spool(np.int32), Spool(np.int64)
    word_bounds.append([0])
    words = line_start = 0
    for spellings, counts, line_ends, part_codes in parts:
        common, _ = counter.add(split_joined(spellings), counts)
        for own in part_codes:
            codes.append(common.take(own))
        ends = line_ends + words
        longest = files.sentence_length
        word_bounds.append(ends if longest is None else sentence_ends(ends, line_start, longest))
        line_start = int(ends[-1]) if len(ends) else line_start
        words += (more := int(counts.sum()))
        seen(more)
    known = counter.spellings().decode().split("\n")[:-1]
    return Recording(known, counter.counts, word_bounds.finish(), codes.finish())
