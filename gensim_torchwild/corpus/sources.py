"""The kinds of corpus, as the engine sees them: each gives the parcels of one epoch."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._memo import Memo, Same
from ..system.arrays import Array
from .arrays import IntegerTexts
from .errors import naming_bad_files
from .iterables import Chunk, chunks
from .jobs import Limits, job_stops, spans
from .parcels import CODES, FILE_JOBS, IDS, INTEGERS, NOTHING, TEXT, WALKS, Parcel
from .recording import Codes, Recording, record
from .text.decoding import Lookups
from .text.files import TextFiles, ranges
from .text.index import FileJob, build_index, survey
from .vocabulary import Vocabulary, known_tags
from .walks import WalkedTexts

#: Like the built-in `map`, but on several cores.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]

_RANGE_BYTES = 1 << 22
_USE_A_FILE = "pass a plain text file as corpus_file, which the workers read for themselves"


class ReadOptions(NamedTuple):
    """How an epoch is to be read."""

    vocabulary: Vocabulary
    limits: Limits
    mapper: Mapper = map
    #: Whether words are left for the workers to look up. Threads would only queue for the GIL to do it.
    by_workers: bool = True


class Source(Protocol):
    #: The files that workers read for themselves, if any.
    files: TextFiles | None
    #: What would make this corpus faster to read.
    remedy: str

    def epoch(self, how: ReadOptions) -> tuple[Lookups, Iterator[Parcel | None]]:
        """What workers need to decode this epoch's jobs, and the jobs in order. None is a sign of life."""


class IterableSource:
    """An iterable that is read afresh in every epoch, since its owner may shuffle it in between."""

    files: TextFiles | None = None
    remedy = f"{_USE_A_FILE}, or read the texts only once, into a Corpus"

    def __init__(self, corpus: Iterable[Any], expected_words: float) -> None:
        """`expected_words` is for all epochs together."""
        self._corpus, self._words, self._memo = corpus, expected_words, Memo()

    def epoch(self, how: ReadOptions) -> tuple[Lookups, Iterator[Parcel | None]]:
        vocabulary = how.vocabulary
        lookups = Lookups(self._memo.get("lexicon", [Same(vocabulary)], lambda: vocabulary.lexicon_for(self._words)))

        return lookups, self._parcels(how, lookups)

    @staticmethod
    def _encode(chunk: Chunk, how: ReadOptions, lookups: Lookups) -> tuple[int, Any]:
        if lookups.lexicon and (text := chunk.joined()) is not None:
            return (TEXT, text) if how.by_workers else (IDS, lookups.ids(TEXT, text))
        return IDS, how.vocabulary.word_rows(chunk.texts, chunk.words)

    def _parcels(self, how: ReadOptions, lookups: Lookups) -> Iterator[Parcel | None]:
        vocabulary, limits = how.vocabulary, how.limits
        number = words = 0
        for chunk in chunks(self._corpus, vocabulary.tags is not None, limits):
            if chunk is None:
                yield None
                continue
            with chunk.naming_faults():
                tags = np.zeros(len(chunk.texts), np.int64), NOTHING
                if chunk.tags is not None:
                    rows = vocabulary.rows_of_tags(chunk.flat_tags())
                    tags = known_tags(rows, chunk.tag_bounds[1:], chunk.position, limits)
            for span in spans(chunk.word_bounds, [len(chunk.texts)], limits):
                parcel = Parcel.of(number, span, chunk.word_bounds, tags, chunk.position, words)
                with chunk.naming_faults():
                    parcel = parcel.holding(*self._encode(chunk.piece(span.low, span.high), how, lookups))
                if parcel.kind == TEXT and not parcel.fits(limits):
                    parcel = parcel.holding(IDS, lookups.ids(TEXT, parcel.data))
                yield parcel
                number += 1
            words += chunk.words


class StoredSource:
    """Texts that are numbers already, or walks. The caller only copies slices, and the workers do the rest."""

    files: TextFiles | None = None
    remedy = "keep the corpus on a faster disk"

    def __init__(self, texts: Recording | IntegerTexts | WalkedTexts) -> None:
        self._texts, self._memo = texts, Memo()

    def epoch(self, how: ReadOptions) -> tuple[Lookups, Iterator[Parcel | None]]:
        texts, limits = self._texts, how.limits
        stops = self._memo.get("jobs", [limits], lambda: job_stops(texts.word_bounds, texts.tag_bounds, limits))
        lookups, tag_rows = self._memo.get("rows", [Same(how.vocabulary)], lambda: self._rows(how.vocabulary))
        return lookups, self._parcels(how, stops, tag_rows)

    def _rows(self, vocabulary: Vocabulary) -> tuple[Lookups, Array]:
        """The tables for the words, and the row of each tag or -1."""
        texts = self._texts
        if isinstance(texts, IntegerTexts):
            return Lookups(integers=vocabulary.integer_table(texts.unsigned)), NOTHING
        if isinstance(texts, WalkedTexts):
            rows = vocabulary.word_rows([texts.nodes], len(texts.nodes))
            return Lookups(rows_by_code=rows, walker=texts.walker), NOTHING
        rows, named = np.where(texts.tags < vocabulary.tag_rows, texts.tags, -1), texts.tags < 0
        if vocabulary.tags:  # it is asked first, for integers too
            numbers, places = np.unique(texts.tags[~named], return_inverse=True)
            rows[~named] = vocabulary.rows_of_tags(numbers.tolist())[places]
        rows[named] = vocabulary.rows_of_tags(texts.tag_names)[~texts.tags[named]]
        return Lookups(rows_by_code=vocabulary.word_rows([texts.words], len(texts.words))), rows

    def _parcels(self, how: ReadOptions, stops: list[int], tag_rows: Array) -> Iterator[Parcel]:
        texts, limits = self._texts, how.limits
        kind = INTEGERS if isinstance(texts, IntegerTexts) else CODES
        for number, span in enumerate(spans(texts.word_bounds, stops, limits)):
            if len(bounds := texts.tag_bounds[span.first : span.stop + 1]):
                tags = known_tags(tag_rows[bounds[0] : bounds[-1]], bounds[1:] - bounds[0], span.first, limits)
            else:
                tags = np.zeros(span.stop - span.first, np.int64), NOTHING
            parcel = Parcel.of(number, span, texts.word_bounds, tags)
            if isinstance(texts, WalkedTexts):
                words = np.array([span.low, span.high]) - texts.word_bounds[span.first]
                yield parcel.holding(WALKS, np.array([span.first, span.stop, *words], np.int64))
            else:
                yield parcel.holding(kind, texts.values(span.low, span.high))


class RecordedSource:
    """An iterable that is recorded before its first epoch."""

    files: TextFiles | None = None
    remedy = StoredSource.remedy

    def __init__(self, corpus: Iterable[Any], codes: Codes) -> None:
        self._corpus, self._codes = corpus, codes
        self._source: Source | None = None

    def epoch(self, how: ReadOptions) -> tuple[Lookups, Iterator[Parcel | None]]:
        if self._source is None:
            found = record(self._corpus, how.vocabulary.tags is not None, self._codes)
            self._source = StoredSource(found) if found.has_codes else IterableSource(self._corpus, np.inf)
        return self._source.epoch(how)


class FileSource:
    """Files that the workers read. The caller hands out nothing but job numbers."""

    remedy = "split the corpus into more files of about the same size, or decompress it"

    def __init__(self, files: TextFiles) -> None:
        self._files, self._memo = files, Memo()
        self.files: TextFiles | None = files

    def epoch(self, how: ReadOptions) -> tuple[Lookups, Iterator[Parcel | None]]:
        files, vocabulary = self._files, how.vocabulary
        lexicon = self._memo.get("lexicon", [Same(vocabulary)], vocabulary.lexicon)
        with naming_bad_files(files.paths):
            index = self._memo.get(
                "index",
                [files.stamp(), how.limits],
                lambda: build_index(files, how.mapper(survey, ranges(files, _RANGE_BYTES)), how.limits),
            )
        lookups = Lookups(lexicon, files=index, tag_rows=vocabulary.tag_rows)
        return lookups, self._parcels(index.jobs, index.file_ends)

    def _parcels(self, jobs: Array, file_ends: Array) -> Iterator[Parcel]:
        homes = file_ends.searchsorted(jobs[:, 0], "right").clip(max=len(self._files.paths) - 1)
        number = 0
        while number < len(jobs):
            # All the jobs that start in one compressed file go to one worker, which reads it through.
            home = homes[number]
            stop = int(homes.searchsorted(home, "right")) if self._files.compressed[home] else number + 1
            last = FileJob(*jobs[stop - 1].tolist())
            yield Parcel(
                FILE_JOBS, number, last.texts_before, last.words_before, data=np.array([number, stop], np.int64)
            )
            number = stop
