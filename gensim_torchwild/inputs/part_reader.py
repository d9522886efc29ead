"""Turning the texts of a part of a corpus into numbers, in the caller or in a worker process.

A worker imports this module, so it needs neither gensim nor numba.
"""

from __future__ import annotations

import array
import contextlib
import gc
import os
import pickle
import signal
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from ..corpus.errors import fault_of
from ..corpus.recording import new_numbering, newest_keys
from ..engine.errors import Failure
from .values import is_document, plain

#: A piece ends after this many seconds, so that the caller can look up from a long part.
_PIECE_SECONDS = 0.05
#: A reader starts its numbering anew after this many distinct words, so that many workers do not each hold them all.
_MOST_WORDS = 1 << 20


class Piece(NamedTuple):
    """Some consecutive texts. Each word is sent only the first time that a reader meets it."""

    #: The numbering that the codes belong to.
    numbering: str
    #: The words that this piece adds to that numbering.
    words: list[Any]
    codes: array.array[int]
    #: Where each text ends in `codes`.
    ends: list[int]
    #: The tags of each text, or nothing if the texts are not documents.
    tags: list[list[Any]]
    seconds: float


def _words_of(text: Any) -> Any:
    if isinstance(text, (str, bytes)):
        raise TypeError(
            f"a text is the string {text!r:.60}, whose characters would be its words; "
            "make your function give a list of tokens for each text, for example with text.split()"
        )
    return plain(text)


class PartReader:
    def __init__(self, read: Callable[[Any], Iterable[Any]]) -> None:
        self._read = read
        #: How many texts of the current part have been read.
        self.done = 0
        self._start_numbering()

    def _start_numbering(self) -> None:
        self._name = uuid.uuid4().hex
        self._numbering = new_numbering([])

    def pieces(self, part: Any) -> Iterator[Piece]:
        self.done = 0
        texts = iter(self._read(part))
        while (piece := self._piece(texts)).ends:
            yield piece

    def _piece(self, texts: Iterator[Any]) -> Piece:
        if len(self._numbering) > _MOST_WORDS:
            self._start_numbering()
        known = len(self._numbering)
        code_of = self._numbering.__getitem__
        codes: list[int] = []
        ends = []
        tags = []
        started = time.perf_counter()
        for text in texts:
            words = text
            if type(words) is not list and is_document(text):
                words = text.words
                tags.append(list(plain(text.tags)))
            if type(words) is not list:
                words = _words_of(words)
            try:
                codes += map(code_of, words)
            except TypeError as error:
                raise fault_of(words, None, tagged=False) or error from None
            ends.append(len(codes))
            self.done += 1
            if time.perf_counter() - started > _PIECE_SECONDS:
                break
        fresh = newest_keys(self._numbering, known)
        return Piece(self._name, fresh, array.array("i", codes), ends, tags, time.perf_counter() - started)


class Reply(NamedTuple):
    """What a worker made of a part. If it failed, `done` is the number of texts before the failure."""

    pieces: list[Piece]
    failure: Failure | None = None
    done: int = 0


#: In a worker: the reader of the user's function, or why that function could not be received.
_reader: PartReader | Failure


def _leave_with_caller(lifeline: Any) -> None:
    """Wait on a pipe to which the caller never writes. It ends when the caller dies, even if that was earlier."""
    with contextlib.suppress(EOFError, OSError):
        lifeline.recv_bytes()
    os._exit(1)


def start_worker(pickled_read: bytes, lifeline: Any) -> None:
    global _reader
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller hears Ctrl-C too, and ends its workers
    threading.Thread(target=_leave_with_caller, args=(lifeline,), daemon=True).start()
    gc.disable()  # what the function imports and holds will live to the end, so collecting it is wasted time
    try:
        _reader = PartReader(pickle.loads(pickled_read))
    except Exception as error:
        _reader = Failure.of(error)
    gc.freeze()
    gc.enable()


def read_in_worker(pickled_part: bytes) -> Reply | Failure:
    """Return a bare `Failure` if the function itself did not arrive."""
    if isinstance(_reader, Failure):
        return _reader
    try:
        return Reply(list(_reader.pieces(pickle.loads(pickled_part))))
    except Exception as error:
        return Reply([], Failure.of(error), _reader.done)


class Snapshot(bytes):
    """The pickle of a record as it was when it was taken. A stream may go on to refill the same object."""


class Batch(NamedTuple):
    """Some consecutive records, as a part of a corpus."""

    first: int
    records: Iterable[Any]


class Tokenising:
    """The function that reads a `Batch`, for the user's function of one record."""

    def __init__(self, tokenize: Callable[[Any], Any]) -> None:
        self._tokenize = tokenize

    def __call__(self, batch: Batch) -> Iterator[Any]:
        for record in batch.records:
            yield self._tokenize(pickle.loads(record) if type(record) is Snapshot else record)
