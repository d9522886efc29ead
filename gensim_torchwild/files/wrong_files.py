"""Telling what kind of file a loader was given, so that an error can name the right one."""

from __future__ import annotations

import contextlib
import os
import re
import struct
from collections.abc import Iterator
from typing import Any

from gensim import utils

FASTTEXT_MAGIC = struct.pack("<i", 793712314)
FACEBOOK = "a model from Facebook's fastText: use load_facebook_vectors(path) or load_facebook_model(path)"
TEXT = "word2vec's text format: use KeyedVectors.load_word2vec_format(path)"
BINARY = "word2vec's binary format: use KeyedVectors.load_word2vec_format(path, binary=True)"
HEADLESS = "text vectors without a header: use KeyedVectors.load_word2vec_format(path, no_header=True)"
SAVED = "a file from gensim's save(): use Word2Vec.load(path) for any model, or KeyedVectors.load(path) for vectors"
CORPUS = "a saved corpus: use Corpus.load(path)"
ZIP = "a zip archive: unpack it, and pass the file that it holds"
POINTER = "a Git LFS pointer, and not the file itself: fetch that with `git lfs pull`"
_NUMBERS = rb"(?: [-+]?(?:[0-9.]+(?:e[-+]?[0-9]+)?|nan|inf))"
#: How each other kind of file begins, as a regular expression.
_BEGINNINGS = {
    FACEBOOK: FASTTEXT_MAGIC,
    CORPUS: b"TWCORPUS",
    SAVED: rb"\x80[\x02-\x05]",
    ZIP: b"PK\x03\x04",
    POINTER: b"version https://git-lfs",
    HEADLESS: rb"[^ \n]+" + _NUMBERS + rb"{2,}\s*\n",
}
_BYTES_JUDGED = 1 << 14


def kind_of(path: Any) -> str | None:
    """Return what a file is, with its loader. Return None if that is unknown, or if reading it would use it up."""
    if not (isinstance(path, (str, os.PathLike)) and os.path.isfile(path)):
        return None
    try:
        with utils.open(os.fspath(path), "rb") as file:
            start = file.read(_BYTES_JUDGED).removeprefix(b"\xef\xbb\xbf")
    except (OSError, EOFError):
        return None
    if header := re.match(rb"[0-9]+ ([0-9]+) *\r?\n[^ ]*", start):
        vector = start[header.end() :]
        if re.match(_NUMBERS + rb"+\s*(\n|$)", vector, re.IGNORECASE):
            return TEXT
        return BINARY if re.search(rb"[\0-\x08\x0e-\x1f]", vector) else None
    return next((kind for kind, beginning in _BEGINNINGS.items() if re.match(beginning, start)), None)


@contextlib.contextmanager
def explaining(path: Any, expected: str, raised: type[Exception] = ValueError) -> Iterator[None]:
    """If loading a file fails, look at what kind it is, and name the right loader if that is not the `expected` one."""
    try:
        yield
    except Exception as error:
        if (kind := kind_of(path)) and kind != expected:
            raise raised(f"{path} is {kind}") from error
        raise


@contextlib.contextmanager
def naming_side_files(path: Any, sides: list[str]) -> Iterator[None]:
    """Explain an error in reading the `sides`, the arrays that gensim saved beside a file."""
    try:
        yield
    except FileNotFoundError as error:
        cause = f"{path} keeps a large array in a file beside it, which is missing; copy all the files named {path}*"
        raise FileNotFoundError(error.errno, cause, error.filename) from None
    except ValueError as error:
        for side in sides:
            if kind_of(side) == POINTER:
                raise ValueError(f"{side} is {POINTER}") from error
        raise
