"""Counting the words of files, a range at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..kernels.interface import Array
from .files import Range, TextFiles, blocks, sentence_ends
from .lexicon import WordCounter
from .tokens import split_joined, split_lines


class Counts(NamedTuple):
    spellings: bytes
    counts: Array
    line_ends: Array


def count_range(part: Range) -> Counts:
    counter, line_ends, seen = WordCounter(), [np.zeros(0, np.int64)], 0
    for block in blocks(part):
        words, ends = split_lines(block)
        counter.add(words)
        line_ends.append(seen + ends)
        seen += len(words.starts)
    return Counts(*counter.result(), np.concatenate(line_ends))


def add_up(files: TextFiles, parts: Iterable[Counts]) -> tuple[defaultdict[str, int], int, int]:
    """Word counts in order of first appearance, the number of words, and the number of texts."""
    counter = WordCounter()
    words = texts = line_start = 0
    for part in parts:
        counter.add(split_joined(part.spellings), part.counts)
        ends = part.line_ends + words
        texts += len(ends if files.sentence_length is None else sentence_ends(ends, line_start, files.sentence_length))
        line_start = int(ends[-1]) if len(ends) else line_start
        words += int(part.counts.sum())
    spellings, counts = counter.result()
    return defaultdict(int, zip(spellings.decode().split("\n")[:-1], counts.tolist(), strict=True)), words, texts


def compile_counting() -> None:
    """Once in the caller, so that workers find it in the cache."""
    WordCounter().add(split_lines("é".encode())[0])
