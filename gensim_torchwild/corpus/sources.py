"""The kinds of corpus, as the engine sees them: each gives the parcels of one epoch."""

from __future__ import annotations

import dataclasses
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, Protocol

import numpy as np

from ..kernels.interface import Array
from . import iterables
from .decoding import to_ids
from .errors import locate_bad_utf8
from .files import TextFiles, ranges
from .index import FileIndex, FileJob, build_index, survey
from .iterables import Vocabulary
from .jobs import ELSEWHERE, FILE_JOBS, TEXT, Limits, Parcel, Share
from .lexicon import Lexicon
from .tokens import split_lines

#: Like the built-in `map`, but spread over the workers.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]

_RANGE_BYTES = 1 << 22


class Source(Protocol):
    #: The files that workers read for themselves, if any.
    files: TextFiles | None
    #: What would make this corpus faster to read.
    remedy: str

    def prepare(self, vocabulary: Vocabulary, limits: Limits, mapper: Mapper) -> dict[str, Array]:
        """Get ready for an epoch, and give the arrays that workers need for it."""

    def parcels(self, share: Share) -> Iterator[Parcel | None]:
        """Every job in order. Those of other machines are of kind `ELSEWHERE`."""

    def close(self) -> None:
        """Let go of anything kept between epochs."""


class IterableSource:
    """An iterable that is read afresh in every epoch, since its owner may shuffle it in between."""

    files: TextFiles | None = None
    remedy = (
        "pass a plain text file as corpus_file, which the workers read for themselves, "
        "or use Torchwild(cache_corpus=True) to read the corpus only once"
    )

    def __init__(self, corpus: Iterable[Any], expected_words: float, origins: Iterable[Any] = ()) -> None:
        """`origins` are the files behind the iterable, where they are known."""
        self._corpus, self._expected_words, self._origins = corpus, expected_words, origins
        self._vocabulary: Vocabulary | None = None
        self._lexicon: Lexicon | None = None

    def prepare(self, vocabulary: Vocabulary, limits: Limits, mapper: Mapper) -> dict[str, Array]:
        self._limits = limits
        if vocabulary is not self._vocabulary:
            self._vocabulary, words = vocabulary, vocabulary.words
            worthwhile = iterables.lexicon_repays(words, self._expected_words)
            self._lexicon = Lexicon.of_vocabulary(words) if worthwhile else None
            if self._lexicon:
                to_ids(Parcel(TEXT, 0, 0, 0), self._lexicon)  # compile once, before the workers need it
        return self._lexicon._asdict() if self._lexicon else {}

    def parcels(self, share: Share) -> Iterator[Parcel | None]:
        assert self._vocabulary
        vocabulary = dataclasses.replace(self._vocabulary, as_bytes=self._lexicon is not None)
        try:
            yield from iterables.parcels(self._corpus, vocabulary, self._limits, share)
        except UnicodeDecodeError as error:
            raise locate_bad_utf8(self._origins, error) from error.__cause__

    def close(self) -> None:
        pass


class CachedSource(IterableSource):
    """An iterable that is read once. Its ids go to an unnamed file, which the system spills to disk at need."""

    remedy = "later epochs replay the cache; for the first, pass a plain text file as corpus_file"
    _cache: IO[bytes] | None = None
    _cached_for: Any = None

    def parcels(self, share: Share) -> Iterator[Parcel | None]:
        assert self._vocabulary
        words, tags = self._vocabulary.words, self._vocabulary.tags
        key = (id(words), len(words), id(tags), self._vocabulary.tag_rows, self._limits)
        if self._cache and key == self._cached_for:
            self._cache.seek(0)
            while size := self._cache.read(8):
                yield Parcel.read(self._cache.read(int.from_bytes(size, "little")))
            return
        self.close()
        self._cache = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        for parcel in super().parcels(share):
            if parcel is not None:
                parcel = to_ids(parcel, self._lexicon)
                self._append(self._cache, b"".join(parcel.buffers()))
            yield parcel
        self._cached_for = key

    def _append(self, cache: IO[bytes], record: bytes) -> None:
        rest = memoryview(len(record).to_bytes(8, "little") + record)
        try:
            while rest:
                rest = rest[cache.write(rest) :]
        except OSError as error:
            raise OSError(
                error.errno,
                f"cache_corpus ran out of room in {tempfile.gettempdir()} after {cache.tell() / 1e6:.1f} MB; it needs "
                "4 bytes a word and 24 a text. Point TMPDIR at a larger disk, or turn cache_corpus off",
            ) from error

    def close(self) -> None:
        if self._cache:
            self._cache.close()
        self._cache = self._cached_for = None


class ListSource(CachedSource):
    """A list that nothing can change between epochs, so that replaying it is the same as reading it again."""

    remedy = "pass a plain text file as corpus_file, which the workers read for themselves"
    _no_room = False

    def parcels(self, share: Share) -> Iterator[Parcel | None]:
        if not self._no_room and not self._cache:
            try:
                self._no_room = shutil.disk_usage(tempfile.gettempdir()).free < 8 * self._expected_words
            except OSError:
                self._no_room = True
        if self._no_room:
            self.close()
            return IterableSource.parcels(self, share)
        return super().parcels(share)

    def _append(self, cache: IO[bytes], record: bytes) -> None:
        try:
            if not self._no_room:
                super()._append(cache, record)
        except OSError:  # nobody asked for this cache, so its failure is no error
            self._no_room = True


class FileSource:
    """Files that the workers read. The caller hands out nothing but job numbers."""

    remedy = "split the corpus into more files of about the same size, or decompress it"

    def __init__(self, files: TextFiles) -> None:
        self._files = files
        self.files: TextFiles | None = files
        self._indexed_for: Any = None
        self._vocabulary: Vocabulary | None = None

    def prepare(self, vocabulary: Vocabulary, limits: Limits, mapper: Mapper) -> dict[str, Array]:
        if vocabulary is not self._vocabulary:
            self._vocabulary, self._lexicon = vocabulary, Lexicon.of_vocabulary(vocabulary.words)
            self._lexicon.encode(split_lines("é".encode())[0])  # compile once, before the workers need it
        if (key := (self._files.stamp(), limits)) != self._indexed_for:
            try:
                self._index: FileIndex = build_index(
                    self._files, mapper(survey, ranges(self._files, _RANGE_BYTES)), limits
                )
            except UnicodeDecodeError as error:
                raise locate_bad_utf8(self._files.paths, error) from None
            self._indexed_for = key
        return {**self._lexicon._asdict(), "file_jobs": self._index.jobs, "file_ends": self._index.file_ends}

    def parcels(self, share: Share) -> Iterator[Parcel | None]:
        jobs = self._index.jobs
        homes = self._index.file_ends.searchsorted(jobs[:, 0], "right").clip(max=len(self._files.paths) - 1)
        number = 0
        while number < len(jobs):
            # All the jobs that start in one compressed file go to one worker, which reads it through.
            home = homes[number]
            stop = int(homes.searchsorted(home, "right")) if self._files.compressed[home] else number + 1
            last = FileJob(*jobs[stop - 1].tolist())
            kind = FILE_JOBS if share.owner(number) == share.rank else ELSEWHERE
            yield Parcel(kind, number, last.texts_before, last.words_before, data=np.array([number, stop], np.int64))
            number = stop

    def close(self) -> None:
        pass
