"""The worker's side of the corpus: parcels become ids."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...system.arrays import Array
from ..integers import IntegerTable
from ..parcels import CODES, FILE_JOBS, IDS, INTEGERS, NOTHING, TEXT, WALKS, Parcel
from ..walks import Walker
from .files import Stream, sentence_ends
from .index import FileIndex, FileJob
from .lexicon import Lexicon
from .tokens import split_joined, split_lines


class Lookups(NamedTuple):
    """What a worker needs to decode the parcels of one source."""

    lexicon: Lexicon | None = None  # for TEXT and FILE_JOBS
    rows_by_code: Array | None = None  # for CODES and WALKS
    integers: IntegerTable | None = None  # for INTEGERS
    files: FileIndex | None = None  # for FILE_JOBS
    tag_rows: int = 0  # lines past this many have no tag
    walker: Walker | None = None

    def ids(self, kind: int, data: Array | bytes) -> Array:
        if kind == TEXT and self.lexicon:
            return self.lexicon.encode(split_joined(data))
        if kind == CODES and self.rows_by_code is not None:
            return self.rows_by_code.take(np.frombuffer(data, np.int32))
        if kind == INTEGERS and self.integers:
            return self.integers.encode(np.frombuffer(data, np.int64))
        if kind == WALKS and self.walker:
            return self.ids(CODES, self.walker.between(*np.frombuffer(data, np.int64).tolist()))
        assert kind == IDS
        return np.frombuffer(data, np.int32)

    def contents(self, parcel: Parcel) -> Any:
        """The same for the same words, however they travel. The jobs of files are known by their numbers."""
        if parcel.kind == WALKS and self.walker:  # one walk of each job tells one graph and seed from another
            return self.walker.walks(parcel.data[0], parcel.data[0] + 1)[0]
        return parcel.data if parcel.kind == FILE_JOBS else self.ids(parcel.kind, parcel.data)


class Decoder:
    def __init__(self, lookups: Lookups) -> None:
        self._lookups = lookups
        self._stream = Stream(lookups.files.files, lookups.files.file_ends) if lookups.files else None

    def jobs(self, parcel: Parcel) -> Iterator[Parcel]:
        """The jobs of a parcel, each of kind `IDS`."""
        if parcel.kind == FILE_JOBS:
            yield from map(self._read, range(*parcel.data.view(np.int64).tolist()))
        else:
            yield parcel.holding(IDS, self._lookups.ids(parcel.kind, parcel.data))

    def _read(self, number: int) -> Parcel:
        index, lexicon = self._lookups.files, self._lookups.lexicon
        assert self._stream and index and lexicon
        job = FileJob(*index.jobs[number].tolist())
        words, line_ends = split_lines(self._stream.read(job.start, job.stop))
        ids = lexicon.encode(words)[job.skip : job.skip + job.words]
        ends = np.concatenate([[0], line_ends - job.skip, [job.words]]).clip(0, job.words)
        tags, tag_ends = NOTHING, np.zeros(job.texts, np.int64)
        if index.files.sentence_length is None:
            lines = np.arange(job.texts, dtype=np.int64)
            ends = ends.take(lines + job.first_line + 1, mode="clip")
            tags = (lines + job.first_text)[: max(self._lookups.tag_rows - job.first_text, 0)]
            tag_ends = np.minimum(lines + 1, len(tags))
        else:
            ends = sentence_ends(ends, 0, index.files.sentence_length)
        if len(ids) != job.words or len(ends) != job.texts or ends[-1] != job.words:
            raise RuntimeError(
                f"the corpus changed while it was being read ({index.files.paths[0]}); "
                "train on a copy that nothing writes to"
            )
        return Parcel(IDS, number, job.texts_before, job.words_before, job.lead, job.trail, ends, tag_ends, tags, ids)

    def close(self) -> None:
        if self._stream:
            self._stream.close()
