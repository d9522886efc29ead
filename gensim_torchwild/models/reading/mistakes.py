"""Mistakes that would give a useless model in silence. Each is judged by the corpus's type, or by what a scan found."""

from __future__ import annotations

import itertools
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ...corpus.errors import is_stray, open_source
from .columns import is_a
from .readers import is_local

logger = logging.getLogger("gensim_torchwild")

_TABLES = ("pandas.DataFrame", "polars.DataFrame", "polars.LazyFrame", "pyarrow.Table", "pyarrow.RecordBatch")
_DATASETS = ("datasets.Dataset", "datasets.DatasetDict", "datasets.IterableDataset", "datasets.IterableDatasetDict")
#: Text in a script that puts spaces between words has far more of them; Chinese, or DNA, has far fewer.
_CHARACTERS_A_SPACE = 20
#: Integer tags are too sparse if they leave this many rows unused, and this many for each tag that was seen.
_UNUSED_ROWS, _UNUSED_A_TAG = 100_000, 10
_WORDS_JUDGED, _BYTES_JUDGED = 2000, 1 << 16


def check_type(corpus: Any) -> None:
    first = corpus[0] if type(corpus) in (list, tuple) and corpus else corpus
    if type(first) is list:
        return
    if is_a(corpus, *_TABLES, *_DATASETS):
        raise TypeError(
            f"the corpus is a whole {type(corpus).__name__}, so its texts would be the names of its columns; "
            "pass the column that holds the token lists, such as table['tokens']"
        )
    if isinstance(corpus, str) and os.path.isfile(corpus):
        raise TypeError(f"the corpus is a string, whose characters would be its texts; pass corpus_file={corpus!r}")
    _refuse_tensor(first)


def _refuse_tensor(text: Any) -> None:
    if is_a(text, "torch.Tensor"):
        raise TypeError(
            "the corpus is made of torch tensors, of which every element would be a word of its own; "
            "pass tensor.numpy(), or tensor.tolist()"
        )


class Watch:
    """Looks at each text on its way to a scan."""

    def __init__(self, tagged: bool, known_tags: int = 0, row_bytes: int = 0) -> None:
        """A model has `known_tags` rows already, and each more takes `row_bytes`."""
        self._tagged, self._known_tags, self._row_bytes = tagged, known_tags, row_bytes
        self._characters = self._spaces = self._strings = 0
        self.first_string: str | bytes | None = None

    def over(self, corpus: Iterable[Any]) -> Iterable[Any]:
        if type(corpus) in (list, tuple):  # it must stay a list, which is quicker to read
            if self._tagged or set(map(type, corpus)) != {list}:
                for _ in self._watched(corpus):
                    pass
            return corpus
        return self._watched(corpus)

    def _watched(self, corpus: Iterable[Any]) -> Iterator[Any]:
        tags = highest = 0
        for item in corpus:
            text = item
            if self._tagged and isinstance(item, tuple):  # any other document may compute its parts when asked
                text, own = getattr(item, "words", None), getattr(item, "tags", None)
                for tag in own if type(own) in (list, tuple, np.ndarray) else ():  # type: ignore[union-attr]
                    tags += 1
                    if isinstance(tag, (int, np.integer)) and tag > highest:
                        highest = int(tag)
            if type(text) is not list and text is not None:
                self._look_at(text)
            yield item
        self._warn_of_strings()
        unused = highest - self._known_tags - tags
        if self._row_bytes and unused > max(_UNUSED_ROWS, _UNUSED_A_TAG * tags):
            logger.warning(
                "an integer tag is its own row, so the tag %i allocates %.0f MB of vectors for only %i tags; "
                "number the documents from 0, or use strings as tags, such as str(id)",
                highest, unused * self._row_bytes / 1e6, tags,
            )  # fmt: skip

    def _look_at(self, text: Any) -> None:
        if isinstance(text, (str, bytes)):
            self.first_string = text if self.first_string is None else self.first_string
            self._strings += 1
            self._characters += len(text)
            self._spaces += text.count(" ") if isinstance(text, str) else text.count(b" ")
        elif type(text).__module__.startswith("torch"):
            _refuse_tensor(text)

    def _warn_of_strings(self) -> None:
        if self._strings and self._spaces * _CHARACTERS_A_SPACE >= max(self._characters, 1):
            logger.warning(
                "%i texts are plain strings, so their characters are taken for words; "
                "split each into a list of tokens, for example with text.split()",
                self._strings,
            )


def check_words(counts: Mapping[Any, int], texts: int, origins: list[Any]) -> None:
    """After a scan of files. Gives at most one warning."""
    if not origins:
        return
    judged = {word: count for word, count in itertools.islice(counts.items(), _WORDS_JUDGED) if isinstance(word, str)}

    def most(test: Callable[[str], bool]) -> bool:
        return 2 * sum(count for word, count in judged.items() if test(word)) > sum(judged.values())

    name = origins[0] if len(origins) == 1 else "the corpus"
    few_spaces = sum(counts.values()) < 3 * texts
    local = list(filter(is_local, origins))
    if stray := next(filter(is_stray, local), None):
        logger.warning("%s is a stray file that the system made, and no text: remove it from the folder", stray)
    elif archive := next((path for path in local if os.fspath(path).lower().endswith(".zip")), None):
        logger.warning("%s is a zip archive: unpack it, and pass the text files", archive)
    elif most(lambda word: "\0" in word):
        logger.warning("most words of %s hold NUL characters, as in UTF-16; convert the file to UTF-8", name)
    elif most(lambda word: word.endswith((",", ";")) or (few_spaces and ("," in word or ";" in word))):
        logger.warning(
            "the words of %s are separated by commas or semicolons, but only white space splits them; "
            "replace those by spaces, or pass lists of words, for example from csv.reader",
            name,
        )
    elif unbroken := next(filter(_has_only_carriage_returns, local[:1]), None):
        logger.warning(
            "the lines of %s end in a carriage return alone, so all of it is read as one line; "
            "save it with LF or CRLF line ends",
            unbroken,
        )


def _has_only_carriage_returns(path: Any) -> bool:
    with open_source(path) as file:
        start = file.read(_BYTES_JUDGED).rstrip()
    return b"\r" in start and b"\n" not in start
