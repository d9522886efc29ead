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
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import numpy as np

from ..bridge import disguise
from ..system.arrays import Array
from . import wrong_files
from .saving import opened

logger = logging.getLogger("gensim.models.keyedvectors")
_our_logger = logging.getLogger("gensim_torchwild")

FLOATS_AT_ONCE = 1 << 18
#: What programs pad a file with: blanks, zero bytes, and the end-of-file mark of DOS.
_PADDING = b" \t\r\n\0\x1a"
Parts = Iterator[tuple[list[str], Array]]
#: A file without a header is judged by this many lines.
_LINES_JUDGED = 100
_NUMBER = re.compile(rb"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE).fullmatch
#: This matches what is no number but begins like a decimal, and a number with other punctuation, such as "0,5".
_MISSPELT = re.compile(rb"\W*(\d*[.,]\d.*|\d[\d.,;]*(e[-+]?\d+)?\W*)", re.IGNORECASE).fullmatch


def _trailing_numbers(line: bytes) -> int:
    """Count the numbers that end a line. Its first field is the key, unless the line begins with a blank."""
    fields = line.split()[1:] if line[:1].strip() else line.split()
    return sum(1 for _ in itertools.takewhile(_NUMBER, reversed(fields)))


def _binary_rows(data: bytes, size: int, most: float) -> tuple[list[bytes], Array, int]:
    """Read up to `most` whole rows. Return their keys, their vectors, and the number of bytes that they took."""
    width = 4 * size
    keys: list[bytes] = []
    vectors = []
    at = 0
    while len(keys) < most and 0 < (start := data.find(b" ", at) + 1) <= len(data) - width:
        keys.append(data[at : start - 1].lstrip(b"\n"))
        at = start + width
        vectors.append(data[start:at])
    return keys, np.frombuffer(b"".join(vectors), np.float32).reshape(len(keys), size), at


def _fault_without_header(lines: list[bytes], size: int) -> str | None:
    """Return why the first lines of a file cannot be read as keys with vectors of that size, if they cannot."""
    if not size:
        return "lines that do not end in numbers; put spaces or tabs between those, with decimal points, in UTF-8"
    if b"\r" in lines[0].strip():
        return "lines that end in a carriage return alone; save it with LF or CRLF line ends"
    if len(lines) < 2:
        return None
    rows = [line.split() for line in lines]
    if len(rows[0]) == 2 < len(rows[1]) and all(map(bytes.isdigit, rows[0])):
        return "a header; leave no_header out"
    has_decimals = any(b"." in field for row in rows[1:] for field in row[1:])
    for base in (0, 1):
        if size > 1 and has_decimals and rows[0][-size:] == [b"%i" % (base + column) for column in range(size)]:
            return "the numbers of its columns on its first line; delete that line"
        if all(len(row) > size + 1 and row[0] == b"%i" % number for number, row in enumerate(rows, base)):
            return "the number of each row before its key; delete that column"
    if all(re.fullmatch(rb'".+"', b" ".join(row[:-size])) for row in rows):
        return "quotation marks around its keys; save it without them"
    return None


@dataclasses.dataclass
class Reader:
    name: Any
    binary: bool
    encoding: str
    errors: str
    datatype: Any = np.float32
    no_header: bool = False
    #: What follows the last vector.
    footer: bytes = dataclasses.field(default=b"", init=False)

    @contextlib.contextmanager
    def opened(self, limit: int | None = None) -> Iterator[tuple[int, int, Parts]]:
        """Yield the number of vectors that the header promises, their size, and the keys and vectors in parts."""
        if self.binary and self.no_header:
            raise NotImplementedError("a binary file needs its header; no_header is for text")
        kind = wrong_files.BINARY if self.binary else wrong_files.HEADLESS if self.no_header else wrong_files.TEXT
        most = int(min(limit or sys.maxsize, sys.maxsize))
        with wrong_files.explaining(self.name, kind), opened(self.name, "rb") as file:
            if self.binary and isinstance(file, io.TextIOBase):
                raise TypeError("a binary file must be opened with mode 'rb'")
            lines = self._numbered_lines(file)
            if self.no_header:
                head = list(itertools.islice(lines, _LINES_JUDGED))
                count = 0
                size = self._size_of([line for _, line in head])
                lines = itertools.chain(head, lines)
            else:
                count, size = self._header(next(lines, (0, b""))[1])
                count = min(count, most)
                lines = self._before_footer(lines, count, size)
            if self.binary:
                parts = self._binary(file, size, count, most)
            else:
                parts = self._text(itertools.islice(lines, most), size)
            yield count, size, self._at_least(count, parts)

    def _numbered_lines(self, file: IO[Any]) -> Iterator[tuple[int, bytes]]:
        """Yield each line that is not blank, with its number. Nothing is read ahead."""
        for number, line in enumerate(itertools.takewhile(bool, iter(file.readline, None)), 1):
            if isinstance(line, str):
                line = line.encode(self.encoding)
            if number == 1:
                line = line.removeprefix(codecs.BOM_UTF8)
            if line.strip():
                yield number, line

    def _before_footer(self, lines: Iterator[tuple[int, bytes]], count: int, size: int) -> Iterator[tuple[int, bytes]]:
        """Yield the `count` rows that the header promises, and any more up to the first line that is no row."""
        yield from itertools.islice(lines, count)
        for number, line in lines:
            try:
                self._split(line, number, size)
            except ValueError:
                self.footer = line
                return
            yield number, line

    def _header(self, line: bytes) -> tuple[int, int]:
        if len(line.split()) != 2 or not all(map(bytes.isdigit, line.split())):
            raise ValueError(
                f"{self.name} begins with {line[:40]!r}, and not with the numbers of vectors and of "
                "dimensions; pass no_header=True if it has no such line, and convert UTF-16 to UTF-8"
            )
        count, size = map(int, line.split())
        return count, size

    def _size_of(self, lines: list[bytes]) -> int:
        """Return the size of the vectors in a file without a header. Refuse the forms that spreadsheets save."""
        sizes = collections.Counter(map(_trailing_numbers, lines))
        size = max(sorted(sizes), key=sizes.__getitem__, default=0)
        if fault := _fault_without_header(lines, size):
            raise ValueError(f"{self.name} has {fault}. It begins {b''.join(lines[:1])[:60]!r}")
        keys = [line.split()[0] for line in lines]
        if all(_NUMBER(key) and b"." in key for key in keys):
            _our_logger.warning(
                "the keys of %s are decimal numbers, such as %r. If it has no keys, each vector has lost its first "
                "number; begin each line with a key",
                self.name,
                keys[0].decode(),
            )
        return size

    def _at_least(self, count: int, parts: Parts) -> Parts:
        found = 0
        for keys, table in parts:
            found += len(keys)
            yield keys, table
        if found < count:
            doubt = ", unless a key holds a space" if self.binary else ""
            raise EOFError(
                f"{self.name} ends after {found} of its {count} vectors; copy it again, or correct its header{doubt}"
            )
        if self.footer.strip(_PADDING):
            _our_logger.warning(
                "ignoring what follows the last vector of %s, which begins %r", self.name, self.footer[:60]
            )

    def _decoded(self, keys: Iterable[bytes], before: int) -> list[str]:
        """Decode some keys, of which the first has that many `before` it in the file."""
        found = []
        try:
            for key in keys:
                found.append(key.decode(self.encoding, self.errors))
        except UnicodeDecodeError as error:
            error.reason += (
                f" in key {before + len(found) + 1} of {self.name}; pass its encoding, or unicode_errors='replace'"
            )
            if self.binary:
                error.reason += ". Or the key before it holds a space, at which this format ends a key"
            raise
        return found

    def _binary(self, file: IO[bytes], size: int, count: int, most: int) -> Parts:
        """Yield the `count` rows that the header promises, and any more that follow them, up to `most`."""
        data = last_vector = b""
        done = 0
        while done < count and (more := file.read(4 * max(FLOATS_AT_ONCE, size))):
            data += more
            if not done:
                self._refuse_text(data, size)
            keys, table, used = _binary_rows(data, size, count - done)
            yield self._decoded(keys, done), table
            data = data[used:]
            done += len(keys)
            last_vector = table[-1:].tobytes() or last_vector
        if done == count < most:
            yield from self._past_the_header(data + file.read(), size, most - done, last_vector)

    def _refuse_text(self, start: bytes, size: int) -> None:
        lines = start.split(b"\n", _LINES_JUDGED)[:-1]
        if lines and all(_trailing_numbers(line) >= max(size, 2) for line in lines):
            raise ValueError(f"{self.name} is {wrong_files.TEXT}")

    def _past_the_header(self, rest: bytes, size: int, most: int, last_vector: bytes) -> Parts:
        """What follows the promised rows is more rows if it divides into them exactly, and otherwise a footer."""
        keys, table, used = _binary_rows(rest, size, most)
        if keys and (len(keys) == most or not rest[used:].strip(_PADDING)):
            with contextlib.suppress(UnicodeDecodeError):
                yield [key.decode(self.encoding, self.errors) for key in keys], table
                return
        # If the last key held a space, its end was read as the start of the vector, and as many bytes are left over.
        left_over = len(rest.removesuffix(b"\n"))
        if rest.strip(_PADDING) and last_vector[left_over - 1 : left_over] == b" ":
            raise EOFError(f"the last key of {self.name} seems to hold a space, which ends a key; write the file again")
        self.footer = rest

    def _text(self, lines: Iterator[tuple[int, bytes]], size: int) -> Parts:
        done = 0
        next_number = 1 if self.no_header else 2
        written: dict[bytes, bytes] = {}  # each key, with the blanks around it
        while part := list(itertools.islice(lines, FLOATS_AT_ONCE // max(size, 1) + 1)):
            wholes, _, numbers = zip(*(line.rstrip().partition(b" ") for _, line in part), strict=True)
            keys = wholes
            table = _table(numbers, size)
            if table is None:  # some line is not just as the format has it
                wholes, keys, numbers = zip(*(self._split(line, number, size) for number, line in part), strict=True)
                table = _table(numbers, size)
            assert table is not None
            for (number, _), key, whole in zip(part, keys, wholes, strict=True):
                if number > next_number:
                    whole = b"\n" + whole  # the blank line before it may be a line break in the key
                next_number = number + 1
                if written.setdefault(key, whole) != whole:
                    raise ValueError(
                        f"line {number} of {self.name} has the key {whole!r}, and an earlier one {written[key]!r}, "
                        "which may be one key or two; delete one, or write '_' for the blanks in a key"
                    )
            yield self._decoded(keys, done), table
            done += len(keys)

    def _split(self, line: bytes, number: int, size: int) -> tuple[bytes, bytes, bytes]:
        """Return a line's key with its blanks, its key, and its numbers. A number of the vector never joins the key."""
        first, *numbers = line.rstrip().split(b" ")
        if len(numbers) == size and all(map(_NUMBER, numbers)):  # just as the format has it
            return first, first, b" ".join(numbers)
        whole, *numbers = (b"x" + line).rsplit(None, size)  # the "x" keeps a key of blanks from vanishing
        whole = whole[1:]
        key = whole.strip()
        if fault := _fault_of_row(key, numbers, size):
            raise ValueError(f"line {number} of {self.name} is not a key and {size} numbers: {line[:60]!r}; {fault}")
        blanks = len(line) - len(line.lstrip())
        return whole, key or line[: blanks - 1], b" ".join(numbers)


def _fault_of_row(key: bytes, numbers: list[bytes], size: int) -> str | None:
    if len(numbers) != size or not all(map(_NUMBER, numbers)):
        return "correct it, with decimal points in its numbers, or pass binary=True if the file is binary"
    words = key.split()
    for word in words[1:]:
        whole_among_decimals = word.isdigit() and b"." in numbers[0]  # as in "route 9"
        if (_NUMBER(word) or _MISSPELT(word)) and not whole_among_decimals:
            return f"{word!r} could end the key or begin the vector; correct it, or join the key's words by '_'"
    if len(words) > 1 and (b"\t" in key or key[:1] == key[-1:] == b'"'):
        return "its key has quotation marks around it, or a tab in it; save the file without them"
    return None


def _table(lines: tuple[bytes, ...], size: int) -> Array | None:
    """Parse lines of numbers. Return None unless each line has exactly `size` of them."""
    with contextlib.suppress(ValueError):
        table = np.loadtxt(lines, delimiter=" ", comments=None, ndmin=2) if all(lines) else np.zeros((0, 0))
        if table.shape == (len(lines), size) or not size:
            return table.reshape(len(lines), size)
    return None


def _counts_in(name: Any, errors: str) -> dict[str, int]:
    """Read a vocabulary file, in which each line has a word and its count."""
    with opened(name, "rb") as file:
        lines = (line.decode("utf-8", errors).rstrip() for line in file if line.strip())
        pairs = [line.rpartition(max(" \t", key=line.rfind)) for line in lines]
    exact = {word: int(count) for word, _, count in pairs}
    return {word.strip("\ufeff \t"): count for word, count in exact.items()} | exact


def _read_all(
    reader: Reader, limit: int | None, key_type: Callable[[str], Any]
) -> tuple[dict[Any, int], list[str], Array]:
    """Return the row of each distinct key, how each is spelt in the file, and their vectors."""
    index: dict[Any, int] = {}
    spellings: list[str] = []
    with reader.opened(limit) as (count, size, parts):
        table = np.empty((0, size), reader.datatype)
        for keys, part in parts:
            first = len(index)
            fresh = []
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
    return index, spellings, table


def load(kind: type, reader: Reader, fvocab: Any, limit: int | None, key_type: Callable[[str], Any]) -> Any:
    """Do the work of `load_word2vec_format`, for vectors of the class `kind`."""
    known = None if fvocab is None else _counts_in(fvocab, reader.errors)
    logger.info("loading projection weights from %s", reader.name)
    index, spellings, table = _read_all(reader, limit, key_type)
    if known is not None and (missing := [word for word in spellings if word not in known]):
        raise ValueError(
            f"{fvocab} has no count for {missing[0]!r}; pass the vocabulary that was saved with the vectors"
        )
    counts = range(len(index), 0, -1) if known is None else [known[word] for word in spellings]
    vectors = kind(table.shape[1], len(index), dtype=reader.datatype)
    if disguise.overrides(vectors, "add_vector", "has_index_for", "get_index", "set_vecattr", "allocate_vecattrs"):
        for key, vector, count in zip(index, table, counts, strict=True):
            if not (isinstance(key, str) and vectors.has_index_for(key)):
                vectors.add_vector(key, vector)
                vectors.set_vecattr(key, "count", count)
    else:
        vectors.vectors = table
        vectors.key_to_index = index
        vectors.index_to_key = list(index)
        vectors.next_index = len(index)
        if index:
            vectors.expandos["count"] = np.array(counts, np.int64)
    message = f"loaded {table.shape} matrix of type {table.dtype} from {reader.name}"
    vectors.add_lifecycle_event("load_word2vec_format", msg=message, binary=reader.binary, encoding=reader.encoding)
    return vectors
