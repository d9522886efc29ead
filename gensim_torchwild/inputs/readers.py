"""gensim's readers of files: which files are behind one, and how workers can read them instead."""

from __future__ import annotations

import codecs
import copy
import itertools
import os
from collections.abc import Iterator
from typing import Any

from gensim.models.doc2vec import TaggedBrownCorpus, TaggedLineDocument
from gensim.models.word2vec import BrownCorpus, LineSentence, PathLineSentences, Text8Corpus
from smart_open.compression import get_supported_extensions

from ..corpus.errors import naming_bad_files, open_source
from ..corpus.text.ranges import DECOMPRESSORS, TextFiles, open_text

_LINE_READERS = (LineSentence, TaggedLineDocument)
_MARK = "\ufeff"
#: How much of a compressed file is read both ways, to see that smart_open has not been told to read it otherwise.
_PROBE_BYTES = 64


def origins(corpus: Any) -> list[Any]:
    """Return the files behind one of gensim's own readers, and none for any other corpus."""
    kind = type(corpus)
    if kind is PathLineSentences:
        return list(corpus.input_files)
    if kind in (BrownCorpus, TaggedBrownCorpus):
        return list(filter(os.path.isfile, (os.path.join(corpus.dirname, name) for name in os.listdir(corpus.dirname))))
    if kind in _LINE_READERS:
        return [corpus.source]
    return [corpus.fname] if kind is Text8Corpus else []


class _Lines:
    """The lines of a file, without a byte-order mark. To gensim's readers it is a file that is open already."""

    def __init__(self, source: Any) -> None:
        self._source = source

    def seek(self, position: int) -> None:
        """Do nothing, since every iteration starts from the beginning anyway."""

    def __iter__(self) -> Iterator[Any]:
        with open_source(self._source) as file:
            lines = iter(file)
            for first in itertools.islice(lines, 1):
                yield from filter(None, [first.removeprefix(_MARK if isinstance(first, str) else codecs.BOM_UTF8)])
            for line in lines:  # noqa: UP028 (`yield from` would close the user's file along with this generator)
                yield line


class _Cleaned:
    def __init__(self, reader: Any) -> None:
        self._reader = reader

    def __iter__(self) -> Iterator[Any]:
        with naming_bad_files(origins(self._reader)):
            yield from self._texts(self._reader)

    @staticmethod
    def _texts(reader: Any) -> Iterator[Any]:
        if type(reader) is PathLineSentences:
            each = (LineSentence(_Lines(path), reader.max_sentence_length, reader.limit) for path in reader.input_files)
            return itertools.chain.from_iterable(each)
        if type(reader) in _LINE_READERS:
            reader = copy.copy(reader)
            reader.source = _Lines(reader.source)
            return iter(reader)
        return _without_mark(reader) if type(reader) is Text8Corpus else iter(reader)


def _without_mark(reader: Any) -> Iterator[list[str]]:
    """Read a `Text8Corpus` without its byte-order mark. It is one run of words, cut into texts of equal length."""
    words = itertools.chain.from_iterable(reader)
    first = [word.removeprefix(_MARK) for word in itertools.islice(words, 1)]
    words = itertools.chain(filter(None, first), words)
    return iter(lambda: list(itertools.islice(words, reader.max_sentence_length)), [])


def cleaned(corpus: Any) -> Any:
    """Make one of gensim's readers skip byte-order marks and name a bad file. Any other corpus is unchanged."""
    if type(corpus) is PathLineSentences:
        for folder in filter(os.path.isdir, corpus.input_files):
            raise IsADirectoryError(
                f"{folder} is a folder, and PathLineSentences reads only the files directly in {corpus.source}; "
                "move that folder out, or its files up"
            )
    return _Cleaned(corpus) if origins(corpus) else corpus


def is_local(source: Any) -> bool:
    return isinstance(source, (str, os.PathLike)) and os.path.isfile(source)


def is_stream(source: Any) -> bool:
    """Return whether a source is the path of a pipe or the like, which can be read only once."""
    return isinstance(source, (str, os.PathLike)) and os.path.exists(source) and not os.path.isfile(source)


def text_files(corpus: Any, tagged: bool) -> TextFiles | None:
    """Return a corpus as files that any process can read, or None if only its own reader can."""
    kinds = (TaggedLineDocument,) if tagged else (LineSentence, PathLineSentences)
    if type(corpus) not in kinds or not (paths := origins(corpus)) or not all(map(is_local, paths)):
        return None
    if not tagged and (corpus.limit is not None or not 0 < corpus.max_sentence_length < 2**62):
        return None
    # /dev/stdin, /dev/fd/N and links mean something else in another process. A file that has no name stays here.
    real = tuple(map(os.path.realpath, paths))
    if not all(
        os.path.isfile(found) and os.path.samefile(found, path) for found, path in zip(real, paths, strict=True)
    ):
        return None
    known = get_supported_extensions()
    suffixes = tuple(suffix if (suffix := os.path.splitext(path)[1].lower()) in known else "" for path in paths)
    if not all(itertools.starmap(_decompresses_alike, dict(zip(suffixes, paths, strict=True)).items())):
        return None
    return TextFiles(real, suffixes, None if tagged else int(corpus.max_sentence_length))


def _decompresses_alike(suffix: str, path: Any) -> bool:
    """Return whether workers would read a file as smart_open does, which a program can give other decompressors."""
    if suffix not in DECOMPRESSORS:
        return not suffix
    try:
        with open_source(path) as theirs, open_text(path, suffix) as ours:
            start = theirs.read(_PROBE_BYTES).removeprefix(codecs.BOM_UTF8)
            return bool(ours.read(len(start)) == start)
    except Exception:  # reading it as an iterable will tell
        return False
