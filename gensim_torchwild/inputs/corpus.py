"""`Corpus`: texts that have been read once."""

from __future__ import annotations

import dataclasses
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePath
from typing import Any

import numpy as np
from gensim.models.doc2vec import TaggedDocument

from ..corpus import storage
from ..corpus.job import Counting, Texts
from ..corpus.recording import Recording, new_numbering, tag_codes
from ..corpus.selection import select
from ..corpus.stored import Stored
from ..system import machine
from ..system.arrays import Array, bounds_of
from ..system.atomic_file import local_path, replacing
from . import mistakes
from . import parts as _parts
from .recognise import Use, kind_for, recognise, streamed
from .values import in_place, is_missing, plain, plain_column, refuse_table


class Corpus:
    """Texts that are read once and held as ids, at about 4 bytes a token, for any number of models.

    A `Corpus` has a length, iterates as its texts, and can be indexed and sliced.

    Args:
        texts: Any iterable of token lists or of tagged documents, a 2-D array of integers, a list of 1-D ones, or a
            column of lists. With `tokenize`, any iterable of records.
        tags: A tag, or a list of tags, for each text, which makes documents of them.
        tokenize: A function from one record to its list of tokens, or to a `TaggedDocument`. The result is that of
            `Corpus(map(tokenize, texts))`, but the function runs in worker processes if the input is large.
        workers: The number of those processes, or -1 for all usable CPUs.

    >>> corpus = Corpus(["Tea and cake", "More tea"], tokenize=lambda line: line.lower().split())
    >>> len(corpus), corpus[1]
    (2, ['more', 'tea'])
    """

    __module__ = "gensim_torchwild"

    _recording: Recording
    #: The file that holds the same texts, and its checksum.
    _stored: tuple[str, int] | None = None

    def __init__(
        self,
        texts: Iterable[Any],
        tags: Iterable[Any] | None = None,
        *,
        tokenize: Callable[[Any], Any] | None = None,
        workers: int = -1,
    ) -> None:
        machine.worker_count(workers)
        if tokenize is None:
            recording = _record(recognise(texts, Use(tagged=None)))
        else:
            _check_input(texts, "the records", tokenize, "tokenize")
            recording = _parts.record_tokenised(texts, tokenize, workers)
            mistakes.refuse_tensors(recording.words, recording.tag_names)
        # The tags are read afterwards, since a stream may fill that list as it goes.
        self._recording = recording if tags is None else _with_tags(recording, _tag_lists(tags))

    @classmethod
    def _of(cls, recording: Recording) -> Corpus:
        corpus = object.__new__(cls)
        corpus._recording = recording
        return corpus

    @classmethod
    def from_parts(cls, parts: Iterable[Any], read: Callable[[Any], Iterable[Any]], *, workers: int = -1) -> Corpus:
        """Read the parts of a corpus, such as files, side by side in worker processes.

        Args:
            parts: What `read` is called with, such as paths.
            read: A function that yields the texts of one part, as lists of tokens or as `TaggedDocument`s.
            workers: The number of processes, or -1 for all usable CPUs. A small input is read in the caller.

        Returns:
            A `Corpus` of all the parts' texts, in their order.

        >>> list(Corpus.from_parts(["a b. c", "d"], lambda page: map(str.split, page.split("."))))
        [['a', 'b'], ['c'], ['d']]
        """
        _check_input(parts, "the parts", read, "read")
        recording = _parts.record_parts(parts, read, workers)
        mistakes.refuse_tensors(recording.words, recording.tag_names)
        return cls._of(recording)

    def __getitem__(self, index: Any) -> Any:
        """Return one text for a number, and a `Corpus` of those texts for a slice, an array of numbers or a mask."""
        recording = self._recording
        if isinstance(index, slice):
            return self._of(select(recording, np.arange(*index.indices(len(self)), dtype=np.int64)))
        numbers = _numbers_of(index, len(self))
        if numbers.ndim:
            return self._of(select(recording, numbers))
        number = int(numbers)
        (words,) = recording[number : number + 1]
        if not recording.tagged:
            return words
        return TaggedDocument(words, recording.tags_between(*recording.tag_bounds[number : number + 2]))

    def __len__(self) -> int:
        return len(self._recording)

    def __iter__(self) -> Iterator[Any]:
        recording = self._recording
        return map(TaggedDocument, recording.texts(), recording.tag_lists()) if recording.tagged else recording.texts()

    def __repr__(self) -> str:
        recording = self._recording
        kind = "documents" if recording.tagged else "texts"
        return f"<Corpus of {len(self):,} {kind}, {len(recording.codes):,} tokens, {len(recording.words):,} distinct>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the corpus to a local file. An old file is replaced only once the new one is whole.

        Args:
            path: The file. Tokens and tags may be strings, numbers, bytes, or tuples of those.

        >>> Corpus([["tea", "cake"]]).save("menu.corpus")
        """
        path = os.path.realpath(local_path(os.fspath(path)))
        if self._stored and self._stored[0] == path and storage.is_intact(*self._stored):
            return  # it may be mapped, and Windows cannot replace such a file
        with replacing(path) as (staged,), open(staged, "wb") as file:
            checksum = storage.write(self._recording, file)
        self._stored = (path, checksum) if os.path.isfile(path) else None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Corpus:
        """Check a saved corpus and map it, so that processes which load one file share its memory.

        Args:
            path: A file that `save` wrote.

        Returns:
            The corpus. It pickles as its path.

        >>> Corpus([["tea", "cake"]]).save("menu.corpus")
        >>> list(Corpus.load("menu.corpus"))
        [['tea', 'cake']]
        """
        path = os.path.realpath(local_path(os.fspath(path)))
        recording, checksum = storage.read(path)
        corpus = cls._of(recording)
        corpus._stored = path, checksum
        return corpus

    def __getstate__(self) -> dict[str, Any]:
        if self._stored and storage.checksum_of(self._stored[0]) == self._stored[1]:
            return {"format": storage.VERSION, "path": self._stored[0], "checksum": self._stored[1]}
        return {"format": storage.VERSION, "recording": dict(vars(self._recording))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] > storage.VERSION:
            raise ValueError("this corpus was pickled by a newer gensim_torchwild; upgrade to use it")
        if "recording" in state:
            self._recording = Recording(**state["recording"])
            self._stored = None
            return
        vars(self).update(vars(Corpus.load(state["path"])))
        if self._stored != (state["path"], state["checksum"]):
            raise ValueError(f"{state['path']} holds another corpus than when this one was pickled; load it anew")


@kind_for.register
def _(corpus: Corpus, use: Use) -> Texts:
    return Stored(corpus._recording) if use.tagged in (None, corpus._recording.tagged) else streamed(corpus, use)


def _check_input(items: Any, what: str, function: Any, argument: str) -> None:
    refuse_table(items, "the input")
    if isinstance(items, (str, bytes, PurePath)):
        raise TypeError(f"{what} must be an iterable, such as a list or an open file, and not {items!r:.60}")
    if not callable(function):
        raise TypeError(f"{argument} must be a function, and not {function!r:.60}")


def _numbers_of(index: Any, count: int) -> Array:
    """Return the numbers of the texts that an index other than a slice selects, from 0."""
    numbers = np.asarray(in_place(index))
    if numbers.dtype == np.bool_ and numbers.shape == (count,):
        return np.flatnonzero(numbers)
    if numbers.ndim > 1 or (numbers.size and numbers.dtype.kind not in "iu"):
        raise TypeError(
            f"a Corpus is indexed by a number, a slice, an array of numbers or a mask of its {count} texts, "
            f"and not by {index!r:.60}"
        )
    if numbers.size and not -count <= int(numbers.min()) <= int(numbers.max()) < count:
        raise IndexError(f"the corpus has {count} texts, so {index!r:.60} is out of range")
    return np.where(numbers < 0, numbers.astype(np.int64) + count, numbers.astype(np.int64))


def _record(texts: Texts) -> Recording:
    recording = texts.record(Counting.on(machine.usable_cpus()))
    texts.warn()
    mistakes.refuse_tensors(recording.words, recording.tag_names)
    if texts.is_column:
        recording = dataclasses.replace(recording, words=plain(recording.words))
    if texts.origins:
        counts = dict(zip(recording.words, recording.counts.tolist(), strict=True))
        mistakes.check_words(counts, len(recording), texts.origins)
    return recording


def _tag_lists(column: Any) -> list[Any]:
    """Return the list of tags of each text, from a column that has a tag or a list of tags for each."""
    if isinstance(column, (str, bytes)):
        raise TypeError(f"tags must have an item for each text, and not be {column!r:.60}; pass the column itself")
    lists = [each if isinstance(each, (list, tuple)) else [each] for each in plain_column(column, "tags")]
    if set(map(type, itertools.chain.from_iterable(lists))) <= {int, str}:
        return lists
    for row, tags in enumerate(lists):
        if any(map(is_missing, tags)):
            raise ValueError(f"the tag of text {row} (counting from 0) is missing; drop or fill the nulls first")
        if any(isinstance(tag, (bool, np.bool_)) for tag in tags):
            raise TypeError(f"the tag of text {row} is True or False, which would be the tag 1 or 0; use strings")
    return lists


def _with_tags(recording: Recording, lists: list[Any]) -> Recording:
    if recording.tagged:
        raise ValueError("the texts are documents that have tags already; pass their words, or leave tags out")
    if len(lists) != len(recording):
        raise ValueError(f"there are {len(recording)} texts, and {len(lists)} items of tags; give each text one")
    names = new_numbering([])
    codes = tag_codes(list(itertools.chain.from_iterable(lists)), names)
    mistakes.refuse_tensors(names)
    return dataclasses.replace(
        recording, tag_bounds=bounds_of(list(map(len, lists))), tags=codes, tag_names=list(names)
    )
