"""Gathering texts that are Python objects into chunks, each of which is the texts of one job.

There are two ways. A list of lists is taken a slice at a time. Any other corpus runs the user's code, which may refill
the list that it yields, so each of its texts is joined into one string, or copied, as soon as it comes.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
import operator
import types
from collections.abc import Callable, Iterable, Iterator, Sequence
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from ..system.arrays import NOTHING, Array, bounds_of
from .errors import fault_of
from .job import Limits, job_stops
from .text.lexicon import NEWLINE

#: A slow corpus lets the engine look at its workers this often, in seconds.
_HEARTBEAT = 0.2
#: It stands among the texts for a moment at which the engine may do so.
_BEAT = object()
#: A list is taken this many texts at a time, which stay in the cache.
_TEXTS_AT_ONCE = 1024
#: Where texts have fewer words than this, joining each of them takes longer than listing all their words first.
_SHORT_TEXT = 4
_join = "\n".join


class Chunk(NamedTuple):
    """The texts of one job, or one long text. Either all are lists of words, or all are `joined` by newlines."""

    position: int  # of the first text in the corpus
    texts: list[Any]
    joined: bool
    word_bounds: Array
    tags: list[Any]  # end to end
    tag_bounds: Array

    @property
    def words(self) -> int:
        return int(self.word_bounds[-1])

    def piece(self, start: int, stop: int) -> Chunk:
        """Return those words of a long text, so that memory does not grow with it. Any other chunk stays whole."""
        if self.joined or len(self.texts) > 1 or (start == 0 and stop >= self.words):
            return self
        words = self.texts[0][start:stop]
        return self._replace(texts=[words], word_bounds=bounds_of([len(words)]))

    def pieces(self, size: int) -> Iterator[Chunk]:
        return (self.piece(start, start + size) for start in range(0, self.words, size))

    def lists(self, count: int | None = None) -> list[Any]:
        """Return the texts, or the first `count` of them, as lists of words."""
        texts = self.texts[:count]
        return list(map(_split, texts, np.diff(self.word_bounds).tolist())) if self.joined else texts

    def utf8(self) -> Array | None:
        """Return every word with a newline after it, or None if a word is no string or holds a newline itself."""
        strings: Iterable[Any]
        if not self.joined and self.words < _SHORT_TEXT * len(self.texts):
            strings = functools.reduce(operator.iconcat, self.texts, [])
        else:
            strings = itertools.compress(self.texts, np.diff(self.word_bounds).tolist())  # an empty text has no line
            if not self.joined:
                strings = map(_join, strings)
        try:
            text = _join([*strings, ""]).encode("utf-8", "surrogatepass")
        except TypeError:
            return None
        found = np.frombuffer(text, np.uint8)
        return found if self.joined or np.count_nonzero(found == NEWLINE) == self.words else None

    @contextlib.contextmanager
    def naming_faults(self) -> Iterator[None]:
        """If the block fails to hash a word or a tag, raise a `TypeError` that says which text is wrong."""
        try:
            yield
        except TypeError as error:
            tagged = len(self.tag_bounds) > 0
            for k, text in enumerate(self.lists()):
                if tagged:
                    text = types.SimpleNamespace(words=text, tags=self.tags[slice(*self.tag_bounds[k : k + 2])])
                if fault := fault_of(text, self.position + k, tagged):
                    raise fault from error
            raise


def _split(text: Any, length: int) -> Any:
    return text.split("\n")[:length] if type(text) is str else text


class Pending:
    """Texts that have been read, and are not in a chunk yet."""

    def __init__(self, limits: Limits, tagged: bool) -> None:
        self.limits = limits
        self.tagged = tagged
        self.position = 0  # of the first of them in the corpus
        self.texts: list[Any] = []
        self.lengths: list[int] = []
        self.words = 0
        self.tags: list[Any] = []
        self.tag_counts: list[int] = []
        self.any_joined = False

    @property
    def read(self) -> int:
        """How many texts of the corpus have been read."""
        return self.position + len(self.texts)

    def take(self, final: bool) -> Iterator[Chunk]:
        """Yield the chunks that more texts could not change, or all if these texts are the `final` ones."""
        word_bounds = bounds_of(self.lengths)
        tag_bounds = bounds_of(self.tag_counts) if self.tagged else NOTHING
        stops = job_stops(word_bounds, tag_bounds, self.limits, final)
        for first, stop in itertools.pairwise([0, *stops]):
            yield self._chunk(first, stop, word_bounds[first : stop + 1], tag_bounds[first : stop + 1])
        if stops:
            count = stops[-1]
            del self.texts[:count], self.lengths[:count], self.tag_counts[:count]
            del self.tags[: tag_bounds[count] if self.tagged else 0]
            self.position += count
            self.words -= int(word_bounds[count])

    def _chunk(self, first: int, stop: int, word_bounds: Array, tag_bounds: Array) -> Chunk:
        texts = self.texts[first:stop]
        kinds = set(map(type, texts)) if self.any_joined else set()
        if kinds > {str}:
            texts = list(map(_split, texts, self.lengths[first:stop]))
        tags = self.tags[tag_bounds[0] : tag_bounds[-1]] if self.tagged else []
        joined = kinds == {str}
        return Chunk(
            self.position + first, texts, joined, word_bounds - word_bounds[0], tags, tag_bounds - tag_bounds[:1]
        )


def is_record(kind: type) -> bool:
    """Return whether a class's `words` and `tags` are plain fields, as in a named tuple or a dataclass."""
    fields = (type(None), type(Chunk.position), types.MemberDescriptorType)
    computed = hasattr(kind, "__getattr__") or inspect.isfunction(kind.__getattribute__)
    return not computed and all(type(inspect.getattr_static(kind, name, None)) in fields for name in ("words", "tags"))


def _slices(items: Sequence[Any]) -> Iterator[Sequence[Any]]:
    return (items[first : first + _TEXTS_AT_ONCE] for first in range(0, len(items), _TEXTS_AT_ONCE))


def _fields(items: Sequence[Any], tagged: bool) -> tuple[Sequence[Any], Sequence[Any]] | None:
    """Return the words and the tags of some texts, unless getting them could run the user's code."""
    if not tagged:
        return items, ()
    if all(map(is_record, set(map(type, items)))):
        with contextlib.suppress(AttributeError):
            return list(map(operator.attrgetter("words"), items)), list(map(operator.attrgetter("tags"), items))
    return None


def _other_types(words: Sequence[Any], tags: Sequence[Any]) -> set[type]:
    return {*map(type, words), *map(type, tags)} - {list, tuple}


def is_plain_data(items: Any, tagged: bool) -> bool:
    """Return whether a corpus is lists and arrays alone, so that reading it runs none of the user's code."""
    if type(items) not in (list, tuple):
        return False
    for part in _slices(items):
        fields = _fields(part, tagged)
        if not fields or any(kind.__module__ != "numpy" for kind in _other_types(*fields)):
            return False
    return True


def by_slices(items: Sequence[Any], pending: Pending) -> Iterator[Chunk]:
    """Read a list for as long as its texts are plain lists. `pending.read` then says how far that was."""
    most = pending.limits.job
    for part in _slices(items):
        fields = _fields(part, pending.tagged)
        if not fields or _other_types(*fields):
            return
        words, tags = fields
        lengths = list(map(len, words))
        pending.texts += words
        pending.lengths += lengths
        pending.words += sum(lengths)
        pending.tags += itertools.chain.from_iterable(tags)
        pending.tag_counts += map(len, tags)
        if max(pending.words, len(pending.texts), len(pending.tags)) > 2 * most:
            yield from pending.take(final=False)


def with_heartbeat(items: Iterable[Any]) -> Iterator[Any]:
    """Put a beat among the texts now and then, which `one_by_one` turns into None."""
    deadline = monotonic() + _HEARTBEAT
    for item in items:
        yield item
        if monotonic() > deadline:
            yield _BEAT
            deadline = monotonic() + _HEARTBEAT


def one_by_one(
    items: Iterable[Any], pending: Pending, parts_of: Callable[[Any, int], Any], joins: bool, only_str: bool
) -> Iterator[Chunk | None]:
    """Read any iterable. `parts_of(item, position)` gives the words and the tags of an item as lists.

    With `joins`, a text of strings becomes one string. With `only_str`, one with any subclass of `str` does not.
    """
    # This loop runs for every text of a stream in every epoch, so it keeps what it needs in local names.
    texts = pending.texts
    lengths = pending.lengths
    tags = pending.tags
    tagged = pending.tagged
    most = pending.limits.job
    longest_joined = most if joins else -1
    for text in items:
        if text is _BEAT:
            yield None
            continue
        if tagged:
            text, own_tags = parts_of(text, pending.position + len(texts))
            tags += own_tags
            pending.tag_counts.append(len(own_tags))
        elif type(text) is not list:
            text, _ = parts_of(text, pending.position + len(texts))
        length = len(text)
        joined = None
        if length <= longest_joined and (not only_str or operator.countOf(map(type, text), str) == length):
            try:
                joined = _join(text)
            except TypeError:
                longest_joined = -1  # exceptions are slow, so no more texts are tried in this chunk
        if joined is None or joined.count("\n") >= length > 0:  # in the second case, a word holds a newline
            texts.append(text[:])
        else:
            texts.append(joined)
            pending.any_joined = True
        lengths.append(length)
        pending.words += length
        if pending.words > most or len(texts) > most or (tagged and len(tags) > most):
            yield from pending.take(final=False)
            longest_joined = most if joins else -1
