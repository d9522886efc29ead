"""Reading text files in parts, so that each worker can read its own."""

from __future__ import annotations

import codecs
import contextlib
import importlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

import numpy as np

from ...system.arrays import Array

_BLOCK = 1 << 18
_BLANKS = b" \n\t"
#: The suffixes that a worker can decompress with no help from the caller, and the module for each.
DECOMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
#: About how much text a compressed byte holds.
_EXPANSION = 3


@dataclass(frozen=True)
class TextFiles:
    """Local files with one text a line, read as one stream in which every file ends with a newline.

    A byte-order mark is no part of the stream.
    """

    paths: tuple[str, ...]
    compressed: tuple[str, ...]  # for each path: one of `DECOMPRESSORS`, or ""
    #: Lines are cut into sentences of this many words, and blank ones dropped. With None, each line is a
    #: document, tagged with its number.
    sentence_length: int | None

    def stamp(self) -> tuple[tuple[int, int, int], ...]:
        """Return something that changes when a file does."""
        return tuple((found.st_ino, found.st_size, found.st_mtime_ns) for found in map(os.stat, self.paths))

    def size(self) -> int:
        """Return roughly how many bytes of text the files hold."""
        return sum(
            os.path.getsize(p) * (_EXPANSION if packed else 1)
            for p, packed in zip(self.paths, self.compressed, strict=True)
        )


class Range(NamedTuple):
    """A part of a file that cuts no word. The last part of a file has no `stop`."""

    file: int
    path: str
    compressed: str
    start: int
    stop: int | None


@contextlib.contextmanager
def open_text(path: str, compressed: str) -> Iterator[IO[bytes]]:
    """Open a file's bytes, after its byte-order mark if it has one."""
    opener: Any = importlib.import_module(DECOMPRESSORS[compressed]).open if compressed else open
    with opener(path, "rb") as file:
        if file.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
            file.seek(0)
        yield file


def ranges(files: TextFiles, size: int) -> Iterator[Range]:
    """Cut plain files into parts of about `size` bytes. A compressed file is one part."""
    for number, (path, compressed) in enumerate(zip(files.paths, files.compressed, strict=True)):
        start = 0
        if not compressed and os.path.getsize(path) > size:
            with open(path, "rb") as file:
                while (stop := _after_blank(file, start + size)) is not None:
                    yield Range(number, path, "", start, stop)
                    start = stop
        yield Range(number, path, compressed, start, None)


def _after_blank(file: IO[bytes], position: int) -> int | None:
    """Return the first place from this position that follows a blank and has text after it, if there is one."""
    file.seek(position)
    while chunk := file.read(4096):
        if found := re.search(b"[" + _BLANKS + b"].", chunk, re.DOTALL):
            return position + found.start() + 1
        position += len(chunk)
    return None


def blocks(part: Range) -> Iterator[bytes]:
    """Yield the text of a range in blocks that cut no word. Raise if it is not UTF-8."""
    for block in _blocks(part):
        if not block.isascii():
            block.decode()
        yield block


def _blocks(part: Range) -> Iterator[bytes]:
    with open_text(part.path, part.compressed) as file:
        if part.start:
            file.seek(part.start)
        left = float("inf") if part.stop is None else part.stop - file.tell()
        held: list[bytes] = []
        last = b"\n"
        while left and (chunk := file.read(int(min(_BLOCK, left)))):
            left -= len(chunk)
            last = chunk[-1:]
            if cut := max(map(chunk.rfind, _BLANKS)) + 1:
                yield b"".join([*held, chunk[:cut]])
                held = []
            held.append(chunk[cut:])
        if part.stop is None and last != b"\n":
            yield b"".join([*held, b"\n"])


def sentence_ends(line_ends: Array, start: int, longest: int) -> Array:
    """Return where sentences end, given where lines do. Both count words, and the first line begins at `start`."""
    lengths = np.diff(line_ends, prepend=start)
    if lengths.max(initial=0) <= longest:
        ends: Array = line_ends[lengths > 0]
        return ends
    parts = -(-lengths // longest)
    within = np.arange(parts.sum()) - np.repeat(parts.cumsum() - parts, parts) + 1
    ends = np.minimum(np.repeat(line_ends - lengths, parts) + within * longest, np.repeat(line_ends, parts))
    return ends


class Stream:
    """Reads spans of the joined files. In a compressed file it only ever moves forward."""

    def __init__(self, files: TextFiles, file_ends: Array) -> None:
        self._files = files
        self._ends = file_ends
        self._stack = contextlib.ExitStack()
        self._file: IO[bytes]
        self._number = -1
        self._position = 0
        self._origin = 0
        self._last_start = 0
        self._last = b""

    def read(self, start: int, stop: int) -> bytes:
        # Consecutive jobs overlap a little, and a compressed file cannot go back, so the last span is kept.
        parts = [self._last[start - self._last_start : stop - self._last_start] if start >= self._last_start else b""]
        at = start + len(parts[0])
        while at < stop:
            number = int(np.searchsorted(self._ends, at, "right"))
            size = min(stop, int(self._ends[number])) - at
            self._move(number, at - (int(self._ends[number - 1]) if number else 0))
            parts.append(self._file.read(size).ljust(size, b"\n"))
            self._position += size
            at += size
        self._last_start = start
        self._last = b"".join(parts)
        return self._last

    def _move(self, number: int, position: int) -> None:
        compressed = self._files.compressed[number]
        if number != self._number or (compressed and position < self._position):
            self.close()
            self._file = self._stack.enter_context(open_text(self._files.paths[number], compressed))
            self._number = number
            self._position = 0
            self._origin = self._file.tell()
        if compressed:
            for skipped in range(self._position, position, _BLOCK):
                self._file.read(min(_BLOCK, position - skipped))
        else:
            self._file.seek(self._origin + position)
        self._position = position

    def close(self) -> None:
        self._stack.close()
        self._number = -1
