"""`Corpus`: texts that have been read once."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable, Iterator
from typing import Any

from gensim.models.doc2vec import TaggedDocument

from ..corpus import storage
from ..corpus.arrays import IntegerTexts
from ..corpus.recording import Recording, record
from ..phrases import phrased
from ..system.atomic_file import local_path, replacing
from . import columns, mistakes, readers


class Corpus:
    """Texts read once and held as ids, at about 4 bytes a token, for any number of models.

    `texts` is any iterable of token lists or of tagged documents, a 2-D array of integers, a list of 1-D ones, or an
    Arrow column of lists. `tags` makes documents of them: it has a tag, or a list of tags, for each text.
    A `Corpus` has a length, and iterates as those texts.
    """

    __module__ = "gensim_torchwild"

    def __init__(self, texts: Iterable[Any], tags: Iterable[Any] | None = None) -> None:
        recording = texts._recording if isinstance(texts, Corpus) else _record(columns.unmasked(texts))
        self._recording: Recording = recording if tags is None else columns.with_tags(recording, tags)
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


def _record(texts: Any) -> Recording:
    mistakes.check_type(texts)
    if (stored := columns.as_numbers(texts)) is not None:
        return stored.record() if isinstance(stored, IntegerTexts) else stored
    if phrased.is_phrased(texts):
        return phrased.phraser(texts.obj).record(phrased.texts(texts.corpus))
    texts = columns.as_list(texts)
    items = iter(readers.cleaned(texts))
    first = list(itertools.islice(items, 1))
    tagged = any(hasattr(item, "words") and hasattr(item, "tags") for item in first)
    everything = texts if type(texts) in (list, tuple) else itertools.chain(first, items)
    recording = record(mistakes.Watch(tagged).over(everything), tagged)
    if origins := readers.origins(texts):
        mistakes.check_words(
            dict(zip(recording.words, recording.counts.tolist(), strict=True)), len(recording), origins
        )
    return recording
