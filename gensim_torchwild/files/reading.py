"""Reading word2vec's files: a line with the numbers of vectors and of dimensions, then each key and its vector."""

from __future__ import annotations

import codecs
import collections
import contextlib
import dataclasses
import io
import itertools
import logging
import re
import sys
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np

from ..system.arrays import Array
from . import wrong_files
from .saving import opened

logger = logging.getLogger("gensim.models.keyedvectors")

FLOATS_AT_ONCE = 1 << 18
Parts = Iterator[tuple[list[str], Array]]
#: A file without a header is judged by this many lines.
_LINES_JUDGED = 100
_NUMBER = re.compile(rb"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE).fullmatch
#: What is no number, but begins as a decimal one does, or is one with other punctuation.
_MISSPELT = re.compile(rb"\W*(\d*[.,]\d.*|\d[\d.,;]*(e[-+]?\d+)?\W*)", re.IGNORECASE).fullmatch


def _trailing_numbers(line: bytes) -> int:
    return sum(1 for _ in itertools.takewhile(_NUMBER, line.split()[: 0 if line[:1].strip() else None : -1]))


@dataclasses.dataclass
class Reader:
    name: Any
    binary: bool
    encoding: str
    errors: str
    datatype: Any = np.float32
    no_header: bool = False

    @contextlib.contextmanager
    def opened(self, limit: int | None = None) -> Iterator[tuple[int, int, Parts]]:
        """The number of vectors that the header promises, their size, and the keys and vectors in parts."""
        if self.binary and self.no_header:
            raise NotImplementedError("a binary file needs its header; no_header is for text")
        kind = wrong_files.BINARY if self.binary else wrong_files.HEADLESS if self.no_header else wrong_files.TEXT
        with wrong_files.explaining(self.name, kind), opened(self.name, "rb") as file:
            if self.binary and isinstance(file, io.TextIOBase):
                raise TypeError("a binary file must be opened with mode 'rb'")
            raw = itertools.takewhile(bool, iter(file.readline, None))
            lines = (line.encode(self.encoding) if isinstance(line, str) else line for line in raw)
            first = next(lines, b"").removeprefix(codecs.BOM_UTF8)
            numbered: Iterator[Any] = (
                pair for pair in enumerate(itertools.chain([first], lines), 1) if pair[1].strip()
            )
            if self.no_header:
                head = list(itertools.islice(numbered, _LINES_JUDGED))
                count, size, numbered = 0, self._size_of([line for _, line in head]), itertools.chain(head, numbered)
            else:
                count, size = self._header(next(numbered, (0, b""))[1])
            limit = int(min(limit, sys.maxsize)) if limit else None
            count = min(count, limit or count)
            parts = self._binary(file, size, limit) if self.binary else self._text(numbered, size, limit)
            yield count, size, self._at_least(count, parts)

    def _header(self, line: bytes) -> tuple[int, int]:
        if len(line.split()) != 2 or not all(map(bytes.isdigit, line.split())):
            raise ValueError(
                f"{self.name} begins with {line[:40]!r}, and not with the numbers of vectors and of "
                "dimensions; pass no_header=True if it has no such line, and convert UTF-16 to UTF-8"
            )
        count, size = map(int, line.split())
        return count, size

    def _size_of(self, lines: list[bytes]) -> int:
        """Of a file without a header, which may have come from a spreadsheet."""
        sizes = collections.Counter(map(_trailing_numbers, lines))
        size = max(sorted(sizes), key=sizes.__getitem__, default=0)
        rows = [line.split() for line in lines]
        first, rest = rows[0][-size:] if rows else [], b"".join(b"".join(row[1:]) for row in rows[1:])
        fault = None
        if not size:
            fault = "lines that do not end in numbers; put spaces or tabs between those, with decimal points, in UTF-8"
        elif b"\r" in lines[0].strip():
            fault = "lines that end in a carriage return alone; save it with LF or CRLF line ends"
        elif len(rows) > 1 and len(rows[0]) == 2 < len(rows[1]) and all(map(bytes.isdigit, rows[0])):
            fault = "a header; leave no_header out"
        elif size > 1 and b"." in rest and first in ([b"%i" % (k + base) for k in range(size)] for base in (0, 1)):
            fault = "the numbers of its columns on its first line; delete that line"
        elif all(_NUMBER(row[0]) and b"." in row[0] for row in rows):
            fault = "numbers, but no keys; begin each line with its key"
        elif len(rows) > 1 and any(
            all(len(row) > size + 1 and row[0] == b"%i" % n for n, row in enumerate(rows, base)) for base in (0, 1)
        ):
            fault = "the number of each row before its key; delete that column"
        elif len(rows) > 1 and all(re.fullmatch(rb'".+"', b" ".join(row[:-size])) for row in rows):
            fault = "quotation marks around its keys; save it without them"
        if fault:
            raise ValueError(f"{self.name} has {fault}. It begins {b''.join(lines[:1])[:60]!r}")
        return size

    def _at_least(self, count: int, parts: Parts) -> Parts:
        found = 0
        for part in parts:
            found += len(part[0])
            yield part
        if found < count:
            raise EOFError(
                f"{self.name} ends after {found} of its {count} vectors; copy it again, or correct its header"
                + ", unless a key holds a space" * self.binary
            )

    def _key(self, key: bytes, number: int) -> str:
        try:
            return key.decode(self.encoding, self.errors)
        except UnicodeDecodeError as error:
            error.reason += f" in key {number + 1} of {self.name}; pass its encoding, or unicode_errors='replace'"
            error.reason += ". Or the key before it holds a space, at which this format ends a key" * self.binary
            raise

    def _binary(self, file: IO[bytes], size: int, limit: int | None) -> Parts:
        data, done, width, most = b"", 0, 4 * size, limit or np.inf
        while done < most and (more := file.read(4 * max(FLOATS_AT_ONCE, size))):
            data, keys, starts, at = data + more, list[bytes](), [], 0
            lines = [] if done else data.split(b"\n", _LINES_JUDGED)[:-1]
            if lines and all(_trailing_numbers(line) >= max(size, 2) for line in lines):
                raise ValueError(f"{self.name} is {wrong_files.TEXT}")
            while done + len(keys) < most and 0 < (start := data.find(b" ", at) + 1) <= len(data) - width:
                keys.append(data[at : start - 1].lstrip(b"\n"))
                starts.append(start)
                at = start + width
            table = np.frombuffer(b"".join([data[k : k + width] for k in starts]), np.float32).reshape(len(keys), size)
            yield [self._key(key, number) for number, key in enumerate(keys, done)], table
            data, done = data[at:], done + len(keys)
        if done < most and data.strip():
            raise EOFError(f"{self.name} ends inside vector {done + 1}, or has a space in a key; write it again")

    def _text(self, numbered: Iterator[tuple[int, bytes]], size: int, limit: int | None) -> Parts:
        numbered, done, last = itertools.islice(numbered, limit), 0, 0
        written: dict[bytes, bytes] = {}  # each key, with the blanks around it
        while part := list(itertools.islice(numbered, FLOATS_AT_ONCE // max(size, 1) + 1)):
            wholes, _, numbers = zip(*(line.rstrip().partition(b" ") for _, line in part), strict=True)
            keys, table = wholes, _table(numbers, size)
            if table is None:
                wholes, keys, numbers = zip(*(self._split(line, number, size) for number, line in part), strict=True)
                table = _table(numbers, size)
            assert table is not None
            for (number, _), key, whole in zip(part, keys, wholes, strict=True):
                whole, last = b"\n" + whole if number > (last or 1 - self.no_header) + 1 else whole, number
                if written.setdefault(key, whole) != whole:
                    raise ValueError(
                        f"line {number} of {self.name} has the key {whole!r}, and an earlier one {written[key]!r}, "
                        "which may be one key or two; delete one, or write '_' for the blanks in a key"
                    )
            yield [self._key(key, number) for number, key in enumerate(keys, done)], table
            done += len(keys)

    def _split(self, line: bytes, number: int, size: int) -> tuple[bytes, bytes, bytes]:
        """The key with its blanks, the key, and the numbers. Nothing that may be of the vector passes for a key."""
        first, *numbers = line.rstrip().split(b" ")
        if len(numbers) == size and all(map(_NUMBER, numbers)):  # just as the format has it
            return first, first, b" ".join(numbers)
        whole, *numbers = (b"x" + line).rsplit(None, size)
        whole, spelt, key = whole[1:], b" ".join(numbers), whole[1:].strip()
        words, fault = key.split(), None
        if len(numbers) != size or not all(map(_NUMBER, numbers)):
            fault = "correct it, with decimal points in its numbers, or pass binary=True if the file is binary"
        elif odd := [w for w in words[1:] if (_NUMBER(w) or _MISSPELT(w)) and not (w.isdigit() and b"." in numbers[0])]:
            fault = f"{odd[0]!r} could end the key or begin the vector; correct it, or join the key's words by '_'"
        elif len(words) > 1 and (b"\t" in key or key[:1] == key[-1:] == b'"'):
            fault = "its key has quotation marks around it, or a tab in it; save the file without them"
        if fault:
            raise ValueError(f"line {number} of {self.name} is not a key and {size} numbers: {line[:60]!r}; {fault}")
        return whole, key or line[: len(line) - len(line.lstrip()) - 1], spelt


def _table(lines: tuple[bytes, ...], size: int) -> Array | None:
    """None unless each line is that many numbers."""
    with contextlib.suppress(ValueError):
        table = np.loadtxt(lines, delimiter=" ", comments=None, ndmin=2) if all(lines) else np.zeros((0, 0))
        if table.shape == (len(lines), size) or not size:
            return table.reshape(len(lines), size)
    return None


def _counts_in(name: Any, errors: str) -> dict[str, int]:
    with opened(name, "rb") as file:
        lines = (line.decode("utf-8", errors).rstrip() for line in file if line.strip())
        pairs = [line.rpartition(max(" \t", key=line.rfind))[::2] for line in lines]
    return {word.strip("\ufeff \t"): int(count) for word, count in pairs} | {word: int(count) for word, count in pairs}


def load(kind: type, reader: Reader, fvocab: Any, limit: int | None, key_type: Callable[[str], Any]) -> Any:
    counts = None if fvocab is None else _counts_in(fvocab, reader.errors)
    logger.info("loading projection weights from %s", reader.name)
    index: dict[Any, int] = {}
    with reader.opened(limit) as (count, size, parts):
        table, spellings = np.empty((0, size), reader.datatype), []
        for keys, part in parts:
            first, fresh = len(index), []
            for number, key in enumerate(map(key_type, keys)):
                if key in index:
                    logger.warning("the key %r is in the file more than once; its first vector is kept", key)
                else:
                    index[key] = len(index)
                    fresh.append(number)
            if len(index) > len(table):  # in place, so that it is never in memory twice
                table.resize((count if len(index) <= count else len(index) * 5 // 4, size), refcheck=False)
            table[first : len(index)] = part[fresh]
            spellings += [keys[number] for number in fresh]
    table.resize((len(index), size), refcheck=False)
    vectors = kind(size, 0, dtype=reader.datatype)
    vectors.vectors, vectors.key_to_index, vectors.index_to_key = table, index, list(index)
    vectors.next_index = len(index)
    if counts is not None and (missing := [word for word in spellings if word not in counts]):
        raise ValueError(
            f"{fvocab} has no count for {missing[0]!r}; pass the vocabulary that was saved with the vectors"
        )
    if index:
        found = range(len(index), 0, -1) if counts is None else list(map(counts.__getitem__, spellings))
        vectors.expandos["count"] = np.array(found, np.int64)
    vectors.add_lifecycle_event(
        "load_word2vec_format", binary=reader.binary, encoding=reader.encoding,
        msg=f"loaded {table.shape} matrix of type {table.dtype} from {reader.name}",
    )  # fmt: skip
    return vectors
