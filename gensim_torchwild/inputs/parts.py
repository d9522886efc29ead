"""Running the user's tokeniser on every core, for `Corpus(records, tokenize=...)` and `Corpus.from_parts`.

    caller --parts--> worker processes --codes, and each new word once--> caller, which merges them in order

The caller begins alone, and starts workers only once the input has proved long enough to repay them. They are loky's:
fresh interpreters on every system, which get the function by cloudpickle and never import the user's `__main__`.
"""

from __future__ import annotations

import collections
import itertools
import multiprocessing
import operator
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from time import perf_counter
from typing import Any

import cloudpickle
import numpy as np

from ..corpus.recording import Recording, Spool, new_numbering, tag_codes
from ..engine.errors import Failure, WorkerError
from ..system import bars, machine
from ..system.arrays import NOTHING, Array
from .part_reader import Batch, PartReader, Piece, Snapshot, Tokenising, read_in_worker, start_worker

#: The caller reads alone for this many seconds. If it knows the input's length, it also does when less than
#: `_START_SECONDS` of work is left, which is about what workers take to start.
_TRIAL_SECONDS = 0.03
_START_SECONDS = 0.5
#: A batch of records grows until it takes a worker this many seconds, and the caller a few hundredths of that.
_BATCH_SECONDS = 0.2
#: A batch is in memory whole, so it has at most this many records.
_MOST_RECORDS = 1 << 14
_IMMUTABLE = frozenset({str, bytes, int, float})
_CODES_AT_ONCE = 1 << 20


class _Parts:
    """The parts of a corpus, taken one at a time."""

    #: Whether later parts may be taken while the caller is still reading one.
    independent = True

    def __init__(self, items: Iterable[Any]) -> None:
        #: The number of items, or 0 if that is not known.
        self.total = operator.length_hint(items)
        self.taken = 0
        self._items = iter(items)

    def take(self) -> tuple[int, Any] | None:
        """Return the next part with its number, or None at the end."""
        for part in self._items:
            self.taken += 1
            return self.taken - 1, part
        return None

    def packed(self, number: int, part: Any) -> bytes:
        return _pickled(part, f"part {number} (counting from 0)", "pass a description of it, such as a path")

    def has_read(self, piece: Piece) -> None:
        """Note how long some texts took."""

    def name_of(self, number: int, part: Any, texts_done: int) -> str:
        return f"part {number} (counting from 0), {part!r:.200}, after {texts_done} of its texts"


class _Records(_Parts):
    """Single records, gathered into batches that are the parts."""

    independent = False

    def __init__(self, items: Iterable[Any]) -> None:
        super().__init__(items)
        self._size = 1

    def take(self) -> tuple[int, Any] | None:
        for record in self._items:
            records = itertools.chain([record], itertools.islice(self._items, self._size - 1))
            first = self.taken
            self.taken += self._size  # only the last batch can be shorter
            return first, Batch(first, records)
        return None

    def packed(self, number: int, part: Any) -> bytes:
        records = [
            record if type(record) in _IMMUTABLE else self._snapshot(record, position)
            for position, record in enumerate(part.records, number)
        ]
        return _pickled(Batch(number, records), "a batch of records", "pass strings")

    @staticmethod
    def _snapshot(record: Any, position: int) -> Snapshot:
        return Snapshot(_pickled(record, f"record {position} (counting from 0)", "pass plain data, such as its text"))

    def has_read(self, piece: Piece) -> None:
        fitting = int(len(piece.ends) * _BATCH_SECONDS / max(piece.seconds, 1e-6))
        self._size = max(min(fitting, 2 * self._size, _MOST_RECORDS), 1)

    def name_of(self, number: int, part: Any, texts_done: int) -> str:
        return f"record {number + texts_done} (counting from 0)"


def _unsendable(what: str, fix: str, error: BaseException) -> TypeError:
    return TypeError(f"{what} cannot be sent to worker processes ({error}); {fix}, or pass workers=1")


def _pickled(value: Any, what: str, fix: str) -> bytes:
    try:
        return cloudpickle.dumps(value)
    except Exception as error:
        raise _unsendable(what, fix, error) from error


_FIX_FOR_FUNCTION = "have it open or load what it needs when it is first called"


def _name(error: BaseException, place: str) -> None:
    """Say in an exception where it arose. It keeps its type, which the program may be catching."""
    if len(error.args) == 1 and error.args[0] == str(error):
        error.args = (f"{error}, in {place}",)
    elif hasattr(error, "add_note"):
        error.add_note(f"in {place}")
    else:  # Python 3.10 shows no notes
        cause = RuntimeError(f"in {place}")
        cause.__cause__ = error.__cause__
        error.__cause__ = cause


class _Pool:
    """Worker processes, which start when they are first given parts."""

    def __init__(self, parts: _Parts, read: Callable[[Any], Iterable[Any]], workers: int) -> None:
        self._parts = parts
        self._read = read
        self._workers = workers
        self._executor: Any = None
        #: Both ends of a pipe, by which workers notice that the caller has died.
        self._lifeline: tuple[Any, ...] = ()
        self._waiting = collections.deque[tuple[int, Any, Future[Any]]]()

    def fill(self) -> None:
        """Hand out parts until each worker has one to read and one to wait."""
        tasks: list[tuple[int, Any, bytes]] = []
        while len(self._waiting) + len(tasks) < 2 * self._workers and (taken := self._parts.take()):
            tasks.append((*taken, self._parts.packed(*taken)))
        if tasks and self._executor is None:
            import loky

            pickled_read = _pickled(self._read, "the function", _FIX_FOR_FUNCTION)
            self._lifeline = multiprocessing.Pipe(duplex=False)
            self._executor = loky.ProcessPoolExecutor(
                min(self._workers, len(tasks)),
                initializer=start_worker,
                initargs=(pickled_read, self._lifeline[0]),
                env={**machine.ONE_THREAD, "OMP_PROC_BIND": "false"},
            )
        for number, part, packed in tasks:
            self._waiting.append((number, part, self._executor.submit(read_in_worker, packed)))

    @property
    def started(self) -> bool:
        return self._executor is not None

    def pieces(self) -> Iterator[Piece]:
        """Yield the pieces of all the parts that are left, in order."""
        self.fill()
        while self._waiting:
            number, part, future = self._waiting.popleft()
            reply = future.result()
            if isinstance(reply, Failure):
                error = reply.exception()
                raise _unsendable("the function", _FIX_FOR_FUNCTION, error) from error
            if reply.failure:
                error = reply.failure.exception()
                _name(error, self._parts.name_of(number, part, reply.done))
                raise error
            yield from reply.pieces
            self.fill()

    def close(self, at_once: bool) -> None:
        if self._executor is not None:
            self._executor.shutdown(kill_workers=at_once)
        for end in self._lifeline:
            end.close()


def _pieces(parts: _Parts, read: Callable[[Any], Iterable[Any]], pool: _Pool | None) -> Iterator[Piece]:
    """Yield the whole corpus in order: first from the caller, and then from the workers if they are worth starting."""
    reader = PartReader(read)
    started = perf_counter()

    def workers_repay() -> bool:
        spent = perf_counter() - started
        left = spent * (parts.total - parts.taken) / parts.taken
        return spent > _TRIAL_SECONDS and (not parts.total or left > _START_SECONDS)

    while taken := parts.take():
        number, part = taken
        for piece in _named(reader, parts, number, part):
            yield piece
            if pool and parts.independent and workers_repay():
                pool.fill()
        if pool and (pool.started or workers_repay()):
            yield from pool.pieces()
            return


def _named(reader: PartReader, parts: _Parts, number: int, part: Any) -> Iterator[Piece]:
    try:
        yield from reader.pieces(part)
    except Exception as error:
        _name(error, parts.name_of(number, part, reader.done))
        raise


class _Merger:
    """Joins pieces into one recording, in which words are numbered as one reader would have numbered them.

    Each reader gets its parts in their order. So a word that is new to the corpus is new to its reader too.
    """

    def __init__(self) -> None:
        self._words = new_numbering([])
        self._tag_names = new_numbering([])
        #: For each reader's numbering, the common code of each of its words.
        self._common: dict[str, Array] = {}
        self._codes = Spool(np.int32)
        self._tags = Spool(np.int64)
        self._word_bounds = Spool(np.int64)
        self._tag_bounds = Spool(np.int64)
        self._word_bounds.append([0])
        self._tag_bounds.append([0])

    def add(self, piece: Piece) -> None:
        fresh = np.fromiter(map(self._words.__getitem__, piece.words), np.int32, len(piece.words))
        common = self._common[piece.numbering] = np.concatenate([self._common.get(piece.numbering, fresh[:0]), fresh])
        self._word_bounds.append(np.array(piece.ends, np.int64) + self._codes.length)
        self._codes.append(common.take(np.frombuffer(piece.codes, np.int32)))
        if piece.tags:
            self._tag_bounds.append(np.cumsum(list(map(len, piece.tags))) + self._tags.length)
            self._tags.append(tag_codes(list(itertools.chain.from_iterable(piece.tags)), self._tag_names))
        if self._tag_bounds.length not in (1, self._word_bounds.length):
            raise TypeError(
                "some texts are documents with tags and others are not; give all as TaggedDocument, or none"
            )

    def finish(self) -> Recording:
        codes = self._codes.finish()
        counts = np.zeros(len(self._words), np.int64)
        for first in range(0, len(codes), _CODES_AT_ONCE):
            counts += np.bincount(codes[first : first + _CODES_AT_ONCE], minlength=len(counts))
        tag_bounds = self._tag_bounds.finish() if self._tag_bounds.length > 1 else NOTHING
        word_bounds = self._word_bounds.finish()
        return Recording(
            list(self._words), counts, word_bounds, codes, tag_bounds, self._tags.finish(), list(self._tag_names)
        )


def _record(parts: _Parts, read: Callable[[Any], Iterable[Any]], workers: int, texts: int | None) -> Recording:
    may_have_children = machine.has_interpreter() and not multiprocessing.current_process().daemon
    workers = min(machine.worker_count(workers), machine.MOST_PROCESSES)
    pool = _Pool(parts, read, workers) if workers > 1 and may_have_children else None
    merger = _Merger()
    whole = False
    try:
        with bars.counting(None, "reading", "texts", texts) as add:
            for piece in _pieces(parts, read, pool):
                merger.add(piece)
                parts.has_read(piece)
                add(len(piece.ends))
        whole = True
    except BrokenExecutor as error:
        if not (pool and pool.started):
            raise
        raise WorkerError(
            "a worker process died while it read the corpus. It may have run out of memory, or the function may have "
            f"crashed; try fewer workers, or workers=1 to see the crash here ({error})"
        ) from None
    finally:
        if pool:
            pool.close(at_once=not whole)
    return merger.finish()


def record_parts(parts: Iterable[Any], read: Callable[[Any], Iterable[Any]], workers: int) -> Recording:
    return _record(_Parts(parts), read, workers, None)


def record_tokenised(records: Iterable[Any], tokenize: Callable[[Any], Any], workers: int) -> Recording:
    batches = _Records(records)
    return _record(batches, Tokenising(tokenize), workers, batches.total or None)
