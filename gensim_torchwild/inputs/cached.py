"""`cache_corpus`: a stream is read once, and its ids are kept for as long as the stream object lives.

Nothing is put on the user's object. Its attributes are noted when its pass ends, and once one of them has been assigned
anew, the stream may give other texts, and so is read again.
"""

from __future__ import annotations

import contextlib
import types
import weakref
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from gensim.interfaces import TransformedCorpus

from ..corpus.job import Counting, Jobs, Reading, Texts
from ..corpus.recording import Recording
from ..corpus.stored import Stored
from ..system import bars, machine

_UNSET = object()


class _Noted:
    """The value that an attribute had. It is held weakly if it can be, as it may refer back to the stream."""

    def __init__(self, value: Any) -> None:
        self._size = _size_of(value)
        self._weak = None
        self._strong = _UNSET
        try:
            self._weak = weakref.ref(value)
        except TypeError:
            self._strong = value

    def is_still(self, value: Any) -> bool:
        same = self._strong is value or (self._weak is not None and value is not None and self._weak() is value)
        return same and self._size == _size_of(value)


def _size_of(value: Any) -> int:
    """`stream.files += more` assigns the same list again, so only its length shows the change."""
    return len(value) if isinstance(value, (list, dict, set)) else 0


class _Kept(NamedTuple):
    recording: Recording
    attributes: dict[Any, _Noted]


#: By the `id` of the stream.
_kept: dict[int, _Kept] = {}


def _slots_of(kind: type) -> list[str]:
    members = (pair for base in kind.__mro__ if "__slots__" in vars(base) for pair in vars(base).items())
    return [name for name, member in members if isinstance(member, types.MemberDescriptorType)]


def _layers(stream: Any) -> Iterator[Any]:
    """Yield a stream, and any that it only transforms, as `phrases[stream]` does."""
    yield stream
    if isinstance(stream, TransformedCorpus):
        yield from _layers(stream.corpus)


def _attributes(stream: Any) -> dict[Any, Any]:
    found: dict[Any, Any] = {}
    for depth, layer in enumerate(_layers(stream)):
        slots = {name: getattr(layer, name, _UNSET) for name in _slots_of(type(layer))}
        found |= {(depth, name): value for name, value in {**getattr(layer, "__dict__", {}), **slots}.items()}
    return found


def recording_of(stream: Any) -> Recording | None:
    """Return the texts of a stream, if they have been kept and it has not changed since."""
    kept = _kept.get(id(stream))
    if kept is None:
        return None
    now = _attributes(stream)
    if now.keys() == kept.attributes.keys() and all(kept.attributes[name].is_still(now[name]) for name in now):
        return kept.recording
    _kept.pop(id(stream), None)
    return None


def _keep(stream: Any, recording: Recording) -> None:
    with contextlib.suppress(TypeError):  # a list, or a `map`, cannot be referred to weakly, and is kept for one call
        weakref.finalize(stream, _kept.pop, id(stream), None)
        _kept[id(stream)] = _Kept(recording, {name: _Noted(value) for name, value in _attributes(stream).items()})


def forget(stream: Any) -> None:
    """Have a stream read afresh the next time."""
    for layer in _layers(stream):
        _kept.pop(id(layer), None)


class Cached(Texts):
    """A corpus that is read at most once, when it is first needed."""

    def __init__(self, stream: Any, source: Texts, progress: bool | None) -> None:
        """`stream` is the user's object, and `source` reads it."""
        self._stream = stream
        self._source = source
        self._progress = progress
        self.tagged = source.tagged
        self.origins = source.origins
        self.is_column = source.is_column
        self.size = source.size
        self._stored: Stored | None = None
        kept = recording_of(stream)
        if kept is not None and kept.tagged == self.tagged:
            self._hold(kept)

    def _hold(self, recording: Recording) -> Stored:
        self._stored = Stored(recording)
        self.size = self._stored.size
        self.rereadable = self._source.rereadable or len(recording) > 0  # if it gave nothing, it may have been spent
        return self._stored

    def record(self, how: Counting) -> Recording:
        if self._stored:
            return self._stored.record(how)
        recording = self._source.record(how)
        if len(recording):
            _keep(self._stream, recording)
        return self._hold(recording).recording

    count = record

    def _ready(self, threads: int) -> Stored:
        if not self._stored:
            with bars.counting(self._progress, "reading", "words") as add:
                self.record(Counting.on(threads)._replace(seen=lambda texts, words: add(words)))
        assert self._stored
        return self._stored

    def __iter__(self) -> Iterator[Any]:
        return iter(self._ready(machine.usable_cpus()))

    def jobs(self, how: Reading) -> Jobs:
        return self._ready(how.workers).jobs(how)

    def sample(self, count: int) -> Iterable[Any]:
        return self._stored.sample(count) if self._stored else ()

    def warn(self) -> None:
        self._source.warn()
