"""Which kind of corpus something is. A class that is a corpus of its own registers itself with `kind_for`."""

from __future__ import annotations

import functools
import inspect
import itertools
import logging
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gensim.models.doc2vec import TaggedLineDocument
from gensim.models.word2vec import LineSentence

from ..corpus.files import Files
from ..corpus.job import Texts
from ..corpus.stored import IntegerTexts
from ..corpus.streamed import Streamed
from ..system import machine
from ..system.arrays import bounds_of
from . import readers
from .arrow import arrow_texts
from .values import in_place, is_arrow, plain, refuse_table

logger = logging.getLogger("gensim_torchwild")
_gensim_logger = logging.getLogger("gensim.models.word2vec")

ONE_SHOT = (
    "Pass a list, Corpus(texts), or an object whose __iter__ starts again from the first text, "
    "or call build_vocab() and train() apart with Torchwild(cache_corpus=True)."
)
#: Text in a script that puts spaces between words has far more of them; Chinese, or DNA, has far fewer.
_CHARACTERS_A_SPACE = 20
#: Counting keeps a file's ids if they take no more than this part of the free memory, or of that many bytes.
_KEPT_PART, _ASSUMED_MEMORY = 0.1, 32e9


class Use(NamedTuple):
    """What a corpus is wanted for."""

    tagged: bool | None = False  # None leaves that to its first text
    cached: bool = False  # see `Streamed`
    keeps: bool = False
    shared: bool = False  # whether ranks count it together, each only a share


def check(corpus_iterable: Any, corpus_file: Any, passes: int) -> None:
    """gensim's checks, but for any file that smart_open can read, and for every kind of one-shot iterator."""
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
    """A `corpus_file` means exactly what gensim's vocabulary scan takes it to mean."""
    if isinstance(given, Texts):
        return given
    if given is None:
        given = (TaggedLineDocument if use.tagged else LineSentence)(corpus_file)
    if type(given) not in (list, tuple):
        refuse_table(given, "the corpus")
    if isinstance(given, str) and os.path.isfile(given):
        raise TypeError(f"the corpus is a string, whose characters would be its texts; pass corpus_file={given!r}")
    return kind_for(given, use)


@functools.singledispatch
def kind_for(given: Any, use: Use) -> Texts:
    if type(given) not in (list, tuple) and (origins := readers.origins(given)):
        return _from_reader(given, origins, use)
    if is_arrow(held := _rows(given)) and not use.tagged:
        return arrow_texts(held)
    found = (None if use.tagged else _integer_texts(held)) or streamed(held, use)
    if type(held) in (list, tuple) and (held is not given or found.numeric) and not use.cached:
        found.renew = functools.partial(kind_for, given, use)
    return found


def _rows(given: Any) -> Any:
    """Arrays and columns in place, unless their rows are objects or have masked cells: those are listed."""
    held = given if type(given) in (list, tuple) else in_place(given)
    if isinstance(held, np.ma.MaskedArray) and held.ndim == 2:
        return np.split(held.compressed(), (~np.ma.getmaskarray(held)).sum(axis=1).cumsum())[:-1]
    if type(held) is np.ndarray and held.ndim == 1 and held.dtype == object:
        return held.tolist()
    return held


def _integer_texts(arrays: Any) -> IntegerTexts | None:
    """For a 2-D array of integers, or a list of 1-D ones. None for anything else."""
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
    lines = streamed(readers.cleaned(reader), use)
    lines.origins, lines.rereadable = origins, not any(map(readers.is_stream, origins))
    if files := readers.text_files(reader, lines.tagged):
        fits = files.size() < _KEPT_PART * min(machine.free_memory(), _ASSUMED_MEMORY) * 6 / 4  # bytes of a word, an id
        return Files(files, lines, use.keeps and fits and not use.shared)
    return lines


def streamed(items: Any, use: Use) -> Streamed:
    tagged = use.tagged
    if tagged is None:
        first = list(itertools.islice(rest := iter(items), 1))
        tagged = any(hasattr(item, "words") and hasattr(item, "tags") for item in first)
        items = items if type(items) in (list, tuple) else itertools.chain(first, rest)
    return _Watched(items, tagged, use.cached, use.keeps)


class _Watched(Streamed):
    """It makes each text plain, and notes the strings that were given in place of lists."""

    _strings = _characters = _spaces = _tag_strings = 0

    def words_of(self, text: Any) -> list[Any]:
        if isinstance(text, (str, bytes)):
            self._strings, self._characters = self._strings + 1, self._characters + len(text)
            self._spaces += text.count(" ") if isinstance(text, str) else text.count(b" ")
        return found if type(found := plain(text)) is list else super().words_of(found)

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
