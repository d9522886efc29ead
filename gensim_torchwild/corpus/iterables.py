"""Reading a Python iterable of texts, one job's worth at a time."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from time import monotonic
from types import SimpleNamespace
from typing import Any, NamedTuple

from ..system.arrays import Array
from .errors import fault_of
from .jobs import NO_TAGS, Limits, bounds_of, job_stops
from .text.tokens import count_newlines

#: A slow corpus lets the engine look at its workers this often, in seconds.
_HEARTBEAT = 0.2


class Chunk(NamedTuple):
    """The texts of one job, or one long text."""

    position: int  # of the first in the corpus
    texts: list[list[Any]]
    word_bounds: Array
    tags: list[list[Any]] | None
    tag_bounds: Array

    @property
    def words(self) -> int:
        return int(self.word_bounds[-1])

    def piece(self, start: int, stop: int) -> Chunk:
        """Those words of a long text, so that what is made of them does not grow with it. Other chunks are whole."""
        if len(self.texts) > 1 or (start == 0 and stop >= self.words):
            return self
        words = self.texts[0][start:stop]
        return self._replace(texts=[words], word_bounds=bounds_of([len(words)]))

    def flat_tags(self) -> list[Any]:
        return list(chain.from_iterable(self.tags or ()))

    def joined(self) -> bytes | None:
        """Every word and a newline, in UTF-8. None if a word is no string, or holds a newline itself."""
        try:
            text = "\n".join([*map("\n".join, filter(None, self.texts)), ""]).encode("utf-8", "surrogatepass")
        except TypeError:
            return None
        return text if count_newlines(text) == self.words else None

    @contextlib.contextmanager
    def naming_faults(self) -> Iterator[None]:
        """Around code that hashes the words or tags: its `TypeError` will say which text is wrong."""
        try:
            yield
        except TypeError as error:
            for k, words in enumerate(self.texts):
                text = words if self.tags is None else SimpleNamespace(words=words, tags=self.tags[k])
                if fault := fault_of(text, self.position + k, self.tags is not None):
                    raise fault from error
            raise


def chunks(corpus: Iterable[Any], tagged: bool, limits: Limits) -> Iterator[Chunk | None]:
    """One pass over the corpus. A slow corpus also yields None now and then."""
    # Code that runs between two texts may refill the lists that it gave for the last one.
    at_rest = type(corpus) in (list, tuple) and (not tagged or isinstance(next(iter(corpus), None), tuple))
    if at_rest and not tagged and set(map(type, corpus)) == {list}:
        yield from _whole_jobs(0, list(corpus), None, limits, final=True)
        return
    trusted = list if at_rest else None
    texts: list[list[Any]] = []
    tags: list[list[Any]] = []
    first = words = labels = 0
    deadline, most = monotonic() + _HEARTBEAT, limits.job
    for position, item in enumerate(corpus):
        try:
            text = item
            if tagged:
                text = item.words
                tags.append(list(item.tags))
                labels += len(tags[-1])
            words += len(text)
            texts.append(text if type(text) is trusted else list(text))
        except (TypeError, AttributeError) as error:
            if fault := fault_of(item, position, tagged):
                raise fault from error
            raise
        if words > most or labels > most or len(texts) > most:
            for chunk in list(_whole_jobs(first, texts, tags if tagged else None, limits, final=False)):
                yield chunk
                del texts[: len(chunk.texts)], tags[: len(chunk.texts)]
                first, words, labels = first + len(chunk.texts), sum(map(len, texts)), sum(map(len, tags))
        elif not trusted and monotonic() > deadline:
            yield None
            deadline = monotonic() + _HEARTBEAT
    yield from _whole_jobs(first, texts, tags if tagged else None, limits, final=True)


def _whole_jobs(
    position: int, texts: list[Any], tags: list[Any] | None, limits: Limits, final: bool
) -> Iterator[Chunk]:
    word_bounds = _bounds(texts)
    tag_bounds = NO_TAGS if tags is None else _bounds(tags)
    stops = job_stops(word_bounds, tag_bounds, limits, final)
    return (
        Chunk(
            position + first,
            texts[first:stop],
            word_bounds[first : stop + 1] - word_bounds[first],
            None if tags is None else tags[first:stop],
            NO_TAGS if tags is None else tag_bounds[first : stop + 1] - tag_bounds[first],
        )
        for first, stop in zip([0, *stops], stops, strict=False)
    )


def _bounds(lists: Sequence[Sequence[Any]]) -> Array:
    return bounds_of(list(map(len, lists)))
