"""A corpus that has been read once, and is held as numbers. It depends on no model.

Each distinct word has a *code*: its place in `words`, in the order of first appearance.
"""

from __future__ import annotations

import io
import itertools
import mmap
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..system.arrays import NOTHING, Array

_TEXTS_AT_ONCE = 1024
#: A larger array goes to a file, which the system keeps in memory only while it has room.
IN_MEMORY_BYTES = 256 << 20


class Coded(NamedTuple):
    """Some consecutive texts of a corpus. Text `i` is `codes[bounds[i] : bounds[i + 1]]`, which are places in `words`.

    Later chunks share the same list of words, and append to it, until one begins a new list.
    """

    words: list[Any]
    codes: Array
    bounds: Array


@dataclass(frozen=True, eq=False)
class Recording:
    words: list[Any]
    counts: Array  # int64, by code
    word_bounds: Array  # int64: text `i` is `codes[word_bounds[i] : word_bounds[i + 1]]`
    codes: Array  # int32
    tag_bounds: Array = field(default_factory=lambda: NOTHING)  # likewise; empty if the texts are not documents
    tags: Array = field(default_factory=lambda: NOTHING)  # int64: an integer tag itself, or `~k` for `tag_names[k]`
    tag_names: list[Any] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.word_bounds) - 1

    @property
    def tagged(self) -> bool:
        return bool(len(self.tag_bounds))

    def __getitem__(self, part: slice) -> list[list[Any]]:
        """Return the words of some consecutive texts."""
        bounds = self.word_bounds[part.start : part.stop + 1].tolist()
        return [[self.words[code] for code in self.codes[a:b].tolist()] for a, b in itertools.pairwise(bounds)]

    def texts(self) -> Iterator[list[Any]]:
        words = np.fromiter(self.words, object, len(self.words))
        return _lists(self.word_bounds, lambda low, high: words[self.codes[low:high]].tolist())

    def tag_lists(self) -> Iterator[list[Any]]:
        return _lists(self.tag_bounds, self.tags_between)

    def tags_between(self, low: int, high: int) -> list[Any]:
        return [tag if tag >= 0 else self.tag_names[~tag] for tag in self.tags[low:high].tolist()]


def _lists(bounds: Array, decode: Any) -> Iterator[list[Any]]:
    """Yield the list that lies between each two bounds. `decode(low, high)` gives the items of many lists at once."""
    for first in range(0, len(bounds) - 1, _TEXTS_AT_ONCE):
        edges = bounds[first : first + _TEXTS_AT_ONCE + 1]
        items = decode(edges[0], edges[-1])
        for start, stop in itertools.pairwise((edges - edges[0]).tolist()):
            yield items[start:stop]


def new_numbering(known: list[Any]) -> defaultdict[Any, int]:
    """Return a dictionary that numbers the `known` keys, and gives each new key the next number."""
    return defaultdict(itertools.count(len(known)).__next__, zip(known, itertools.count()))


def newest_keys(numbering: dict[Any, int], known: int) -> list[Any]:
    """Return the keys after the first `known`, in order, without going through those."""
    return list(itertools.islice(reversed(numbering), len(numbering) - known))[::-1]


def tag_codes(tags: list[Any], names: defaultdict[Any, int]) -> Array:
    """Return tags as `Recording.tags` holds them. New names are added to `names`."""
    if set(map(type, tags)) == {str}:
        return ~np.fromiter(map(names.__getitem__, tags), np.int64, len(tags))
    return np.array([tag if _is_row(tag) else ~names[tag] for tag in tags], np.int64)


def _is_row(tag: Any) -> bool:
    return (type(tag) is int or isinstance(tag, np.integer)) and 0 <= int(tag) < 2**63


class NoRoomError(OSError):
    """The temporary folder is full, or cannot be written."""


class Spool:
    """An array that grows by appending: in memory, or in an unnamed temporary file if it is or will be large."""

    def __init__(self, dtype: Any, expected: float = 0) -> None:
        self._dtype = np.dtype(dtype)
        self._expected = expected
        self._file = io.BytesIO()
        self._on_disk = False
        self.length = 0

    def append(self, values: Any) -> None:
        values = np.ascontiguousarray(values, self._dtype)
        if not len(values):
            return
        self.length += len(values)
        try:
            if not self._on_disk and max(self.length, self._expected) * self._dtype.itemsize > IN_MEMORY_BYTES:
                held = self._file.getbuffer()
                self._on_disk = True
                self._file = tempfile.TemporaryFile(buffering=0)  # type: ignore[assignment]  # noqa: SIM115
                self._write(held)
            self._write(values.data.cast("B"))
        except OSError as error:
            if error.errno is None:  # a signal handler raised it
                raise
            self._file.close()
            raise NoRoomError(
                error.errno,
                f"no room for the corpus's word ids in {tempfile.gettempdir()} after {self.length:,} of them "
                f"({error.strerror}); they take 4 bytes a word. Point TMPDIR at a larger disk, "
                "or pass the texts themselves, without Corpus or cache_corpus",
            ) from error

    def _write(self, data: memoryview) -> None:
        while data:
            data = data[self._file.write(data) :]

    def finish(self) -> Array:
        with self._file as file:
            held = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if self._on_disk else file.getvalue()
        return np.frombuffer(held, self._dtype)
