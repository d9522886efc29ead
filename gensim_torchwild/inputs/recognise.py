"""Telling which kind of corpus something is. A class that is a corpus of its own registers itself with `kind_for`."""

from __future__ import annotations

import functools
import inspect
import itertools
import logging
import os
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
from gensim.models.doc2vec import TaggedLineDocument
from gensim.models.word2vec import LineSentence

from ..corpus.files import BYTES_A_WORD, Files
from ..corpus.job import Texts
from ..corpus.stored import IntegerTexts
from ..corpus.streamed import Streamed
from ..system import machine
from ..system.arrays import bounds_of
from . import readers
from .arrow import arrow_texts
from .cached import Cached
from .values import in_place, is_arrow, is_document, plain, refuse_table

logger = logging.getLogger("gensim_torchwild")
_gensim_logger = logging.getLogger("gensim.models.word2vec")

ONE_SHOT = (
    "Pass a list, Corpus(texts), or an object whose __iter__ starts again from the first text, "
    "or use Torchwild(cache_corpus=True)."
)
#: Text in a script that puts spaces between words has far more of them; Chinese, or DNA, has far fewer.
_CHARACTERS_A_SPACE = 20
#: A file's ids are kept if they take no more than this part of the free memory, of which at most 32 GB are counted.
_KEPT_PART = 0.1
_MOST_MEMORY = 32e9
_BYTES_AN_ID = 4


class Use(NamedTuple):
    """What a corpus is wanted for."""

    #: Whether its texts are documents with tags. None leaves that to its first text.
    tagged: bool | None = False
    #: Whether it is read only once: see `cached`.
    cached: bool = False
    #: Whether training follows the count at once, and so may use the count's ids.
    keeps: bool = False
    #: Whether ranks count it together, each only a share.
    shared: bool = False
    progress: bool | None = None


def check(corpus_iterable: Any, corpus_file: Any, passes: int) -> None:
    """Make gensim's checks, but allow any file that smart_open can read, and refuse every one-shot iterator."""
    if (corpus_iterable is None) == (corpus_file is None):
        raise TypeError("pass either texts, as the first argument, or a corpus_file, and not both")
    if corpus_file is not None:
        is_address = isinstance(corpus_file, str) and "://" in corpus_file
        if not (hasattr(corpus_file, "seek") or readers.is_local(corpus_file) or is_address):
            raise TypeError(
                f"corpus_file must be the path or URL of a file that exists, not {corpus_file!r:.200}; "
                "pass texts as the first argument"
            )
    elif not hasattr(corpus_iterable, "__iter__"):
        refuse_table(corpus_iterable, "the corpus")
        raise TypeError(f"the corpus must be an iterable of lists of tokens, and not {corpus_iterable!r:.60}")
    # An iterator written in Python may rewind in its __iter__; a built-in one never does.
    elif passes > 1 and issubclass(kind := type(corpus_iterable), Iterator) and not inspect.isfunction(kind.__iter__):
        cause = f"the corpus is a {kind.__name__}, which can be read only once, but {passes} passes are needed"
        raise TypeError(f"{cause}. {ONE_SHOT}")


def recognise(given: Any, use: Use, corpus_file: Any = None) -> Texts:
    """Return a corpus as its kind. A `corpus_file` means exactly what gensim's vocabulary scan takes it to mean."""
    if isinstance(given, Texts):
        return given
    if given is None:
        given = (TaggedLineDocument if use.tagged else LineSentence)(corpus_file)
    if type(given) not in (list, tuple):
        refuse_table(given, "the corpus")
    refuse_path(given, use)
    return kind_for(given, use)


def refuse_path(given: Any, use: Use) -> None:
    if isinstance(given, (str, PurePath)) and os.path.isfile(given):
        reader = TaggedLineDocument if use.tagged else LineSentence
        raise TypeError(
            f"the corpus is the name of a file, and not its texts; pass {reader.__name__}({os.fspath(given)!r}), "
            f"from {reader.__module__}"
        )


@functools.singledispatch
def kind_for(given: Any, use: Use) -> Texts:
    if type(given) not in (list, tuple) and (origins := readers.origins(given)):
        return _from_reader(given, origins, use)
    rows = _rows(given)
    if is_arrow(rows):
        if not use.tagged and (column := arrow_texts(rows)):
            return column
        rows = _other_column(given, rows)
    integers = None if use.tagged else _integer_texts(rows)
    found = integers or _Watched.of(rows, use)
    found.is_column = rows is not given
    if use.cached:
        return integers or Cached(rows, found, use.progress)
    if type(rows) in (list, tuple) and (found.is_column or found.numeric):
        found.renew = functools.partial(kind_for, given, use)
    return found


def _other_column(given: Any, column: Any) -> list[Any]:
    """Return the rows of an Arrow column that is not of one of the fast kinds, as gensim would see them."""
    if given is column and not hasattr(column.type, "value_field"):  # gensim cannot train it either
        raise TypeError(
            f"the Arrow column is of type {column.type}, and must hold a list of tokens in each row; "
            "split each text into tokens first, for example with pyarrow.compute.utf8_split_whitespace"
        )
    rows: list[Any] = column.to_pylist()
    return rows


def _rows(given: Any) -> Any:
    """Return an array or a column in place, or as a list if its rows are objects or have masked cells."""
    held = given if type(given) in (list, tuple) else in_place(given)
    if isinstance(held, np.ma.MaskedArray) and held.ndim == 2:
        return np.split(held.compressed(), (~np.ma.getmaskarray(held)).sum(axis=1).cumsum())[:-1]
    if type(held) is np.ndarray and held.ndim == 1 and held.dtype == object:
        return held.tolist()
    return held


def _integer_texts(arrays: Any) -> IntegerTexts | None:
    """Return a 2-D array of integers, or a list of 1-D ones, as a corpus. Return None for anything else."""
    kinds = (np.ndarray, np.memmap)  # a masked array means something else
    if type(arrays) in kinds and arrays.ndim == 2 and arrays.dtype.kind in "iu":
        bounds = np.arange(len(arrays) + 1, dtype=np.int64) * arrays.shape[1]
        return IntegerTexts(np.asarray(arrays), bounds, bounds, arrays.dtype.kind == "u")
    if type(arrays) not in (list, tuple) or not arrays or type(arrays[0]) not in kinds:
        return None
    if not all(type(each) in kinds and each.ndim == 1 for each in arrays):
        return None
    types = {each.dtype for each in arrays if len(each)}
    unsigned = any(kind.kind == "u" and kind.itemsize == 8 for kind in types)
    if not types or not {kind.kind for kind in types} <= ({"u"} if unsigned else {"i", "u"}):
        return None
    bounds = bounds_of(list(map(len, arrays)))
    return IntegerTexts(arrays, bounds, bounds, unsigned)


def _from_reader(reader: Any, origins: list[Any], use: Use) -> Texts:
    found: Texts = _Watched.of(readers.cleaned(reader), use)
    found.origins = origins
    found.rereadable = not any(map(readers.is_stream, origins))
    if files := readers.text_files(reader, found.tagged):
        fits = files.size() / BYTES_A_WORD * _BYTES_AN_ID < _KEPT_PART * min(machine.free_memory(), _MOST_MEMORY)
        found = Files(files, found, fits, use.keeps and not use.shared)
        if not any(files.compressed):  # workers read these as fast as they would read ids
            return found
    return Cached(reader, found, use.progress) if use.cached else found


def streamed(items: Any, use: Use) -> Texts:
    """Return any iterable as a corpus, whatever its class."""
    found = _Watched.of(items, use)
    return Cached(items, found, use.progress) if use.cached else found


class _Watched(Streamed):
    """A corpus that makes each text plain, and counts the strings that were given in place of lists."""

    _strings = _characters = _spaces = _tag_strings = 0
    _needs_length = True

    @classmethod
    def of(cls, items: Any, use: Use) -> _Watched:
        tagged = use.tagged
        if tagged is None:
            rest = iter(items)
            first = list(itertools.islice(rest, 1))
            tagged = any(map(is_document, first))
            if type(items) not in (list, tuple):
                items = itertools.chain(first, rest)
        found = cls(items, tagged, use.keeps)
        found._needs_length = not use.cached  # `Phrases` may be the reader, and takes a generator as a text
        return found

    def words_of(self, text: Any) -> list[Any]:
        if isinstance(text, (str, bytes)):
            self._strings += 1
            self._characters += len(text)
            self._spaces += text.count(" ") if isinstance(text, str) else text.count(b" ")
        found = plain(text)
        if type(found) is list:
            return found
        return super().words_of(found) if self._needs_length else list(found)

    def tags_of(self, tags: Any) -> list[Any]:
        self._tag_strings += isinstance(tags, str) and len(tags) > 1
        return list(plain(tags))

    def warn(self) -> None:
        if self._strings and self._spaces * _CHARACTERS_A_SPACE >= max(self._characters, 1):
            logger.warning(
                "%i texts are plain strings, so their characters are taken for words; "
                "split each into a list of tokens, for example with text.split()",
                self._strings,
            )
        elif self._strings:
            _gensim_logger.warning("%i texts are strings, and not lists of words", self._strings)
        if self._tag_strings:
            logger.warning(
                "%i documents have a string as their tags, so each of its characters is a tag; "
                "put it in a list, as in TaggedDocument(words, [tag])",
                self._tag_strings,
            )
