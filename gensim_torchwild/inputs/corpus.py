"""`Corpus`: texts that have been read once."""

from __future__ import annotations

import dataclasses
import itertools
import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from gensim.models.doc2vec import TaggedDocument

from ..corpus import storage
from ..corpus.job import Counting, Texts
from ..corpus.recording import Recording, new_numbering, tag_codes
from ..corpus.stored import IntegerTexts, Stored
from ..corpus.streamed import Streamed
from ..system import machine
from ..system.arrays import bounds_of
from ..system.atomic_file import local_path, replacing
from . import mistakes
from .recognise import Use, kind_for, recognise, streamed
from .values import is_missing, plain_column


class Corpus:
    """Texts read once and held as ids, at about 4 bytes a token, for any number of models.

    `texts` is any iterable of token lists or of tagged documents, a 2-D array of integers, a list of 1-D ones, or an
    Arrow column of lists. `tags` makes documents of them: it has a tag, or a list of tags, for each text.
    A `Corpus` has a length, and iterates as those texts.
    """

    __module__ = "gensim_torchwild"

    def __init__(self, texts: Iterable[Any], tags: Iterable[Any] | None = None) -> None:
        recording = _record(recognise(texts, Use(tagged=None)))
        self._recording: Recording = recording if tags is None else _with_tags(recording, tags)
        #: The file that holds the same, and its checksum.
        self._stored: tuple[str, int] | None = None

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
        """Write a local file, which is replaced only once the new one is whole."""
        path = os.path.realpath(local_path(os.fspath(path)))
        if self._stored and self._stored[0] == path and storage.is_intact(*self._stored):
            return  # it may be mapped, and Windows cannot replace such a file
        with replacing(path) as (staged,), open(staged, "wb") as file:
            checksum = storage.write(self._recording, file)
        self._stored = (path, checksum) if os.path.isfile(path) else None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Corpus:
        """Check a saved corpus, and map it: processes that load one file share its memory."""
        corpus, path = object.__new__(cls), os.path.realpath(local_path(os.fspath(path)))
        corpus._recording, checksum = storage.read(path)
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
            self._recording, self._stored = Recording(**state["recording"]), None
            return
        vars(self).update(vars(Corpus.load(state["path"])))
        if self._stored != (state["path"], state["checksum"]):
            raise ValueError(f"{state['path']} holds another corpus than when this one was pickled; load it anew")


@kind_for.register
def _(corpus: Corpus, use: Use) -> Texts:
    return Stored(corpus._recording) if use.tagged in (None, corpus._recording.tagged) else streamed(corpus, use)


def _record(texts: Texts) -> Recording:
    if isinstance(texts, Stored):
        return texts.recording
    if isinstance(texts, IntegerTexts):
        return texts.record()
    stream = texts if isinstance(texts, Streamed) else Streamed(texts, texts.tagged)
    recording = stream.record(Counting(cores=machine.usable_cpus()), keep=True, must_keep=True)
    texts.warn()
    mistakes.refuse_tensors(recording.words, recording.tag_names)
    if texts.origins:
        counts = dict(zip(recording.words, recording.counts.tolist(), strict=True))
        mistakes.check_words(counts, len(recording), texts.origins)
    return recording


def _with_tags(recording: Recording, column: Any) -> Recording:
    """`column` has a tag, or a list of tags, for each text."""
    if recording.tagged:
        raise ValueError("the texts are documents that have tags already; pass their words, or leave tags out")
    if isinstance(column, (str, bytes)):
        raise TypeError(f"tags must have an item for each text, and not be {column!r:.60}; pass the column itself")
    lists = [each if isinstance(each, (list, tuple)) else [each] for each in plain_column(column, "tags")]
    if len(lists) != len(recording):
        raise ValueError(f"there are {len(recording)} texts, and {len(lists)} items of tags; give each text one")
    tags, names = list(itertools.chain.from_iterable(lists)), new_numbering([])
    for row, own in enumerate(lists) if not set(map(type, tags)) <= {int, str} else ():
        if any(map(is_missing, own)):
            raise ValueError(f"the tag of text {row} (counting from 0) is missing; drop or fill the nulls first")
        if any(isinstance(tag, (bool, np.bool_)) for tag in own):
            raise TypeError(f"the tag of text {row} is True or False, which would be the tag 1 or 0; use strings")
    codes, bounds = tag_codes(tags, names), bounds_of(list(map(len, lists)))
    mistakes.refuse_tensors(names)
    return dataclasses.replace(recording, tag_bounds=bounds, tags=codes, tag_names=list(names))
