"""word2vec's own files: a line with the numbers of vectors and of dimensions, then each key and its vector."""

from __future__ import annotations

import codecs
import contextlib
import dataclasses
import itertools
import logging
import os
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np
from gensim import utils

from ...corpus.errors import HALF_A_CHARACTER
from ...corpus.text.floats import read_rows, spell_rows
from ...system.arrays import Array
from .. import wrong_files
from ..protocols import Vectors

logger = logging.getLogger("gensim.models.keyedvectors")

_FLOATS_AT_ONCE = 1 << 18
Rows = Iterator[tuple[list[str], Array]]


def _open(name: Any, mode: str) -> Any:
    return utils.open(os.fspath(name) if isinstance(name, os.PathLike) else name, mode)


def _is_number(text: bytes) -> bool:
    with contextlib.suppress(ValueError):
        float(text)
        return True
    return False


@dataclasses.dataclass
class Reader:
    name: Any
    binary: bool
    encoding: str
    errors: str
    datatype: Any = np.float32
    no_header: bool = False

    @contextlib.contextmanager
    def opened(self, limit: int | None = None) -> Iterator[tuple[int, int, Rows]]:
        """The number of vectors, their size, and the keys and vectors in parts."""
        if self.binary and self.no_header:
            raise NotImplementedError("a binary file needs its header; no_header is for text")
        texts = (wrong_files.HEADLESS, wrong_files.TEXT) if self.no_header else (wrong_files.TEXT,)
        wrong_files.refuse_unless(self.name, *([wrong_files.BINARY] if self.binary else texts))
        if self.no_header:
            with _open(self.name, "rb") as file:
                lines = filter(bytes.strip, itertools.islice(file, limit or None))
                size = sum(1 for _ in itertools.takewhile(_is_number, next(lines, b"").rstrip().split(b" ")[:0:-1]))
                count = bool(size) + sum(1 for _ in lines)
        with _open(self.name, "rb") as file:
            first = file.readline().removeprefix(codecs.BOM_UTF8)
            if not self.no_header:
                if len(first.split()) != 2 or not all(map(bytes.isdigit, first.split())):
                    raise ValueError(
                        f"{self.name} begins with {first[:40]!r}, and not with the numbers of vectors and of "
                        "dimensions; pass no_header=True if it has no such line, and convert UTF-16 to UTF-8"
                    )
                count, size = map(int, first.split())
            count = min(count, limit or count)
            if self.binary:
                yield count, size, self._binary(file, count, size)
            else:
                yield count, size, self._text(itertools.chain([first] * self.no_header, file), count, size)

    def _cut_short(self, found: int, count: int) -> EOFError:
        return EOFError(f"{self.name} ends after {found} of its {count} vectors; copy it again, or correct its header")

    def _key(self, key: bytes, number: int) -> str:
        try:
            return key.decode(self.encoding, self.errors)
        except UnicodeDecodeError as error:
            error.reason += f" in key {number + 1} of {self.name}; pass its encoding, or unicode_errors='replace'"
            raise

    def _binary(self, file: IO[bytes], count: int, size: int) -> Rows:
        data, done = b"", 0
        while done < count:
            if not (more := file.read(4 * max(_FLOATS_AT_ONCE, size))):
                raise self._cut_short(done, count)
            data, keys, parts, at = data + more, [], [], 0
            while done < count and 0 < (start := data.find(b" ", at) + 1) <= len(data) - 4 * size:
                keys.append(self._key(data[at : start - 1], done).lstrip("\n"))
                parts.append(data[start : start + 4 * size])
                at, done = start + 4 * size, done + 1
            data = data[at:]
            yield keys, np.frombuffer(b"".join(parts), np.float32).reshape(len(keys), size)

    def _text(self, file: Iterator[bytes], count: int, size: int) -> Rows:
        step = _FLOATS_AT_ONCE // max(size, 1) + 1
        for first in range(0, count, step):
            lines = list(map(bytes.rstrip, itertools.islice(file, min(step, count - first))))
            if len(lines) < min(step, count - first):
                raise self._cut_short(first + len(lines), count)
            keys, _, numbers = zip(*(line.partition(b" ") for line in lines), strict=True)
            table: Array = np.zeros(0)
            with contextlib.suppress(ValueError):
                if all(numbers):
                    table = read_rows(numbers, size)
            if table.shape != (len(lines), size):
                keys, rows = zip(*(self._line(line, n, size) for n, line in enumerate(lines, first)), strict=True)
                table = np.array(rows, self.datatype)
            yield [self._key(key, number) for number, key in enumerate(keys, first)], table

    def _line(self, line: bytes, number: int, size: int) -> tuple[bytes, list[Any]]:
        """Its key may hold spaces, as some of GloVe's do, unless that would pass numbers off as a part of it."""
        key, *numbers = line.rsplit(b" ", size)
        if len(numbers) != size or not all(map(_is_number, numbers)) or _is_number((b"x" + key).rsplit(b" ")[-1]):
            raise ValueError(
                f"line {number + 1 + (not self.no_header)} of {self.name} is not a key and {size} numbers, with single "
                f"spaces between them: {line[:60]!r}; correct it, or pass binary=True if the file is binary"
            )
        return key, [self.datatype(each.decode()) for each in numbers]


def _counts_in(name: Any, errors: str) -> dict[str, int]:
    with _open(name, "rb") as file:
        return {word: int(count) for word, count in (line.decode("utf-8-sig", errors).split() for line in file)}


def load(kind: type, reader: Reader, fvocab: Any, limit: int | None, key_type: Callable[[str], Any]) -> Any:
    counts = None if fvocab is None else _counts_in(fvocab, reader.errors)
    logger.info("loading projection weights from %s", reader.name)
    with reader.opened(limit) as (count, size, parts):
        vectors = kind(size, count, dtype=reader.datatype)
        index, spellings = vectors.key_to_index, []
        for keys, table in parts:
            first, fresh = len(index), []
            for number, key in enumerate(map(key_type, keys)):
                if key in index:
                    logger.warning("the key %r is in the file more than once; its first vector is kept", key)
                else:
                    index[key] = len(index)
                    fresh.append(number)
            vectors.vectors[first : len(index)] = table[fresh]
            spellings += [keys[number] for number in fresh]
    vectors.index_to_key[: len(index)], vectors.next_index = index, len(index)
    if counts is not None and (missing := [word for word in spellings if word not in counts]):
        raise ValueError(
            f"{fvocab} has no count for {missing[0]!r}; pass the vocabulary that was saved with the vectors"
        )
    if index:
        found = range(count, count - len(index), -1) if counts is None else list(map(counts.__getitem__, spellings))
        vectors.expandos["count"] = np.pad(np.array(found, np.int64), (0, count - len(index)))
    vectors.add_lifecycle_event(
        "load_word2vec_format", binary=reader.binary, encoding=reader.encoding,
        msg=f"loaded {vectors.vectors.shape} matrix of type {vectors.vectors.dtype} from {reader.name}",
    )  # fmt: skip
    return vectors


def _spelt(keys: list[Any], prefix: str) -> list[bytes]:
    """Before anything is written."""
    try:
        spelt = [f"{prefix}{key}".encode() for key in keys]
    except UnicodeEncodeError as error:
        error.reason = f"the key {error.object!a} {HALF_A_CHARACTER}"
        raise
    if odd := [key for key, each in zip(keys, spelt, strict=True) if b" " in each or b"\n" in each]:
        logging.getLogger("gensim_torchwild").warning(
            "%i keys, such as %r, hold a space or a line break, at which readers of word2vec's format end a key, so "
            "the file may not load; replace those characters by '_', or use save()", len(odd), odd[0],
        )  # fmt: skip
    return spelt


def save(
    vectors: Vectors, name: Any, fvocab: Any, binary: bool, header: str, prefix: str, append: bool, sort_attr: str
) -> None:
    mode, rows, counted = "ab" if append else "wb", list(range(len(vectors))), []
    if sort_attr in vectors.expandos:
        counts = vectors.expandos[sort_attr]
        counted = sorted(vectors.key_to_index.values(), key=lambda row: -counts[row])
        # A document's integer tag is its row, and has no count.
        numbered = itertools.takewhile(lambda row: vectors.index_to_key[row] == row, rows)
        rows = [row for row in numbered if row not in vectors.key_to_index] + counted
    elif fvocab is not None:
        raise ValueError(f"there is no vocabulary to write, as these vectors have no {sort_attr!r}; leave fvocab out")
    if vectors.vectors.shape != (len(vectors), vectors.vector_size):
        raise ValueError(f"there are {len(vectors)} keys, and vectors of shape {vectors.vectors.shape}")
    keys = _spelt([vectors.index_to_key[row] for row in rows], prefix)
    if fvocab is not None:
        with _open(fvocab, mode) as file:
            for key, row in zip(keys[len(rows) - len(counted) :], counted, strict=True):
                file.write(key + f" {counts[row]}\n".encode())
    logger.info("storing %i vectors of %i dimensions into %s", len(rows), vectors.vector_size, name)
    step = _FLOATS_AT_ONCE // max(vectors.vector_size, 1) + 1
    with _open(name, mode) as file:
        file.write(header.encode())
        for first in range(0, len(rows), step):
            table = np.asarray(vectors.vectors[rows[first : first + step]])
            spelt = [row.tobytes() for row in table.astype(np.float32)] if binary else spell_rows(table)
            layout = b"%b %b" if binary else b"%b %b\n"
            file.write(b"".join(layout % pair for pair in zip(keys[first : first + step], spelt, strict=True)))
