"""The file format of `Corpus.save`, which holds a `Recording`.

    magic (8 bytes) | version (uint32) | CRC-32 of all that follows (uint32) | length of the index (uint64)
    index: JSON, with the words, the names of tags, and the length of each array
    the arrays, in the order of `_ARRAYS`, each starting at a multiple of 64 bytes

Numbers are little-endian. Nothing in it is a pickle, so reading it runs no code.
"""

from __future__ import annotations

import json
import mmap
import struct
import zlib
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from ..system.arrays import CACHE_LINE, Array
from .recording import Recording

VERSION = 1
_MAGIC = b"TWCORPUS"
_START = struct.Struct("<8sII")
_LENGTH = struct.Struct("<Q")
_ARRAYS = {"counts": "<i8", "word_bounds": "<i8", "tag_bounds": "<i8", "tags": "<i8", "codes": "<i4"}
_AT_ONCE = 1 << 22


def _to_json(token: Any) -> Any:
    if isinstance(token, np.generic):
        return token.item()
    if isinstance(token, bytes):
        return {"hex": token.hex()}
    raise TypeError(
        f"cannot save a corpus with a token or tag of type {type(token).__name__}; "
        "use strings, numbers, bytes, or tuples of those"
    )


def _from_json(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_from_json, value))
    return bytes.fromhex(value["hex"]) if isinstance(value, dict) else value


def _parts(recording: Recording) -> Iterator[Any]:
    arrays = {name: np.ascontiguousarray(getattr(recording, name), kind) for name, kind in _ARRAYS.items()}
    lengths = {name: len(array) for name, array in arrays.items()}
    contents = {"words": recording.words, "tag_names": recording.tag_names, **lengths}
    # With ASCII escapes, two halves of a character that stand side by side would be read back as one character.
    index = json.dumps(contents, default=_to_json, ensure_ascii=False).encode("utf-8", "surrogatepass")
    yield _LENGTH.pack(len(index)) + index
    at = _START.size + _LENGTH.size + len(index)
    for array in arrays.values():
        yield bytes(-at % CACHE_LINE)
        yield array.data
        at += -at % CACHE_LINE + array.nbytes


def write(recording: Recording, file: IO[bytes]) -> int:
    """Write a recording, and return its checksum."""
    parts = list(_parts(recording))
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    file.writelines([_START.pack(_MAGIC, VERSION, checksum), *parts])
    return checksum


def checksum_of(path: str) -> int | None:
    """Return the checksum that a file's header states, or None if there is no such file."""
    try:
        with open(path, "rb") as file:
            return int(_START.unpack(file.read(_START.size))[2])
    except (OSError, struct.error):
        return None


def is_intact(path: str, checksum: int) -> bool:
    try:
        return read(path)[1] == checksum
    except (OSError, ValueError):
        return False


def read(path: str) -> tuple[Recording, int]:
    """Map a file and check all of it. Return its recording and its checksum."""
    with open(path, "rb") as file:
        start = file.read(_START.size)
        if len(start) < _START.size or not start.startswith(_MAGIC):
            raise ValueError(
                f"{path} was not written by Corpus.save; to read a text file, use Corpus(LineSentence(path))"
            )
        _, version, checksum = _START.unpack(start)
        if version > VERSION:
            raise ValueError(f"{path} is damaged, or was saved by a newer gensim_torchwild; upgrade to use it")
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    try:
        if version < 1 or zlib.crc32(data[_START.size :]) != checksum:
            raise ValueError("its checksum is wrong")
        return _checked(_parse(data)), checksum
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError, struct.error) as error:
        raise ValueError(f"{path} is damaged ({error}); copy it again, or build and save the Corpus anew") from None


def _parse(data: memoryview) -> Recording:
    (length,) = _LENGTH.unpack_from(data, _START.size)
    at = _START.size + _LENGTH.size + length
    index = json.loads(bytes(data[at - length : at]))
    arrays = {}
    for name, kind in _ARRAYS.items():
        at += -at % CACHE_LINE
        arrays[name] = np.frombuffer(data, kind, index[name], at)
        at += arrays[name].nbytes
    words, tag_names = (list(map(_from_json, index[name])) for name in ("words", "tag_names"))
    return Recording(words=words, tag_names=tag_names, **arrays)


def _are_bounds(bounds: Array, total: int) -> bool:
    return bool(len(bounds) and bounds[0] == 0 and bounds[-1] == total and (bounds[:-1] <= bounds[1:]).all())


def _checked(found: Recording) -> Recording:
    codes = found.codes
    words = len(found.words)
    if not _are_bounds(found.word_bounds, len(codes)) or len(found.counts) != words or found.counts.sum() != len(codes):
        raise ValueError("its texts do not add up")
    if any(codes[at : at + _AT_ONCE].view(np.uint32).max() >= words for at in range(0, len(codes), _AT_ONCE)):
        raise ValueError("a word is out of range")
    whole = _are_bounds(found.tag_bounds, len(found.tags)) and len(found.tag_bounds) == len(found.word_bounds)
    if (found.tagged or len(found.tags)) and not (whole and found.tags.min(initial=0) >= -len(found.tag_names)):
        raise ValueError("its tags do not add up")
    return found
