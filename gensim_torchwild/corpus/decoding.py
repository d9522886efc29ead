"""The worker's side of the corpus: parcels become ids."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from ..kernels.interface import Array
from .files import Stream, TextFiles, sentence_ends
from .index import FileJob
from .jobs import FILE_JOBS, IDS, NOTHING, TEXT, Parcel
from .lexicon import Lexicon
from .tokens import split_joined, split_lines


def to_ids(parcel: Parcel, lexicon: Lexicon | None) -> Parcel:
    if parcel.kind != TEXT:
        return parcel
    assert lexicon is not None
    return parcel._replace(kind=IDS, data=lexicon.encode(split_joined(parcel.data)))


def lexicon_in(arrays: Mapping[str, Array]) -> Lexicon | None:
    return Lexicon(*(arrays[name] for name in Lexicon._fields)) if "slots" in arrays else None


class Decoder:
    def __init__(self, arrays: Mapping[str, Array], files: TextFiles | None, tag_rows: int) -> None:
        self._arrays, self._files, self._tag_rows = arrays, files, tag_rows
        self._lexicon = lexicon_in(arrays)
        self._stream = Stream(files, arrays["file_ends"]) if files else None

    def jobs(self, parcel: Parcel) -> Iterator[Parcel]:
        """The jobs of a parcel, each of kind `IDS`."""
        if parcel.kind == FILE_JOBS:
            for number in range(*parcel.data.view(np.int64).tolist()):
                yield self._read(number, FileJob(*self._arrays["file_jobs"][number].tolist()))
        else:
            yield to_ids(parcel, self._lexicon)

    def _read(self, number: int, job: FileJob) -> Parcel:
        assert self._stream and self._files and self._lexicon
        words, line_ends = split_lines(self._stream.read(job.start, job.stop))
        ids = self._lexicon.encode(words)[job.skip : job.skip + job.words]
        ends = np.concatenate([[0], line_ends - job.skip, [job.words]]).clip(0, job.words)
        tags, tag_ends = NOTHING, np.zeros(job.texts, np.int64)
        if self._files.sentence_length is None:
            lines = np.arange(job.texts, dtype=np.int64)
            ends = ends.take(lines + job.first_line + 1, mode="clip")
            tags = (lines + job.first_text)[: max(self._tag_rows - job.first_text, 0)]
            tag_ends = np.minimum(lines + 1, len(tags))
        else:
            ends = sentence_ends(ends, 0, self._files.sentence_length)
        if len(ids) != job.words or len(ends) != job.texts or ends[-1] != job.words:
            raise RuntimeError(
                f"the corpus changed while it was being read ({self._files.paths[0]}); "
                "train on a copy that nothing writes to"
            )
        return Parcel(IDS, number, job.texts_before, job.words_before, job.lead, job.trail, ends, tag_ends, tags, ids)

    def close(self) -> None:
        if self._stream:
            self._stream.close()
