"""Mistakes that would give a useless model in silence. Each is judged by the corpus's type, or by what a scan found."""

from __future__ import annotations

import itertools
import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from gensim.utils import RULE_DEFAULT, RULE_DISCARD, RULE_KEEP

from ..bridge.protocols import Model
from ..corpus.errors import HALF_A_CHARACTER, is_stray, open_source
from .columns import is_a
from .padding import TEXTS_JUDGED, Padding
from .readers import is_local

logger = logging.getLogger("gensim_torchwild")

_TABLES = ("pandas.DataFrame", "polars.DataFrame", "polars.LazyFrame", "pyarrow.Table", "pyarrow.RecordBatch")
_DATASETS = ("datasets.Dataset", "datasets.DatasetDict", "datasets.IterableDataset", "datasets.IterableDatasetDict")
#: Text in a script that puts spaces between words has far more of them; Chinese, or DNA, has far fewer.
_CHARACTERS_A_SPACE = 20
#: Integer tags are too sparse if they leave this many rows unused, and this many for each tag that was seen.
_UNUSED_ROWS, _UNUSED_A_TAG = 100_000, 10
#: Longer than nearly any word of Thai, Japanese or Chinese.
_UNSEGMENTED = re.compile("[\u3040-\u30ff\u3400-\u9fff]{7}|[\u0e00-\u0e7f]{20}")
_WORDS_FOLLOWED = 100_000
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
        self._characters = self._spaces = self._strings = self._tag_strings = 0
        self.padding = Padding()
        self.first_string: str | bytes | None = None

    def over(self, corpus: Iterable[Any]) -> Iterable[Any]:
        if type(corpus) is list or type(corpus) is tuple:  # it must stay a list, which is quicker to read
            self.padding.look_over(corpus[:: len(corpus) // TEXTS_JUDGED + 1])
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
                self._tag_strings += isinstance(own, str) and len(own) > 1
                for tag in own if type(own) in (list, tuple, np.ndarray) else ():  # type: ignore[union-attr]
                    tags += 1
                    if isinstance(tag, (int, np.integer)) and tag > highest:
                        highest = int(tag)
            if self.padding.wanted:
                self.padding.look_at(text)
            if type(text) is not list and text is not None:
                self._look_at(text)
            yield item
        self._warn_of_strings()
        if self._tag_strings:
            logger.warning(
                "%i documents have a string as their tags, so each of its characters is a tag; "
                "put it in a list, as in TaggedDocument(words, [tag])",
                self._tag_strings,
            )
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
    """After a scan. `origins` are the files behind the corpus, if any. Gives at most one warning."""
    judged = {word: count for word, count in itertools.islice(counts.items(), _WORDS_JUDGED) if isinstance(word, str)}

    def most(test: Callable[[str], bool]) -> bool:
        return 2 * sum(count for word, count in judged.items() if test(word)) > sum(judged.values())

    name = origins[0] if len(origins) == 1 else "the corpus"
    few_spaces = sum(counts.values()) < 3 * texts
    local = list(filter(is_local, origins))
    if not "".join(judged).isascii() and most(lambda word: bool(_UNSEGMENTED.search(word))):
        logger.warning(
            "most tokens of %s are whole clauses, since this script puts no spaces between words; "
            "segment the texts first, for example with jieba for Chinese or MeCab for Japanese",
            name,
        )
    elif not origins:
        return
    elif stray := next(filter(is_stray, local), None):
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


def check_keys(keys: list[Any]) -> None:
    """Of a new vocabulary. gensim trains on such a token, and fails when the vectors are exported."""
    try:
        "".join(key for key in keys if isinstance(key, str) and not key.isascii()).encode()
    except UnicodeEncodeError as error:
        half = error.object[error.start]
        token = next(key for key in keys if isinstance(key, str) and half in key)
        logger.warning("the token %a %s", token, HALF_A_CHARACTER)


class Pruning:
    """A `trim_rule` for gensim's scan, which notes what `max_vocab_size` makes it forget."""

    def __init__(self, model: Model, own_rule: Any) -> None:
        self._model, self._own_rule = model, own_rule
        self._forgotten: dict[Any, int] = {}

    def __call__(self, word: Any, count: int, least: int) -> Any:
        verdict = self._own_rule(word, count, least) if self._own_rule else RULE_DEFAULT
        followed = word in self._forgotten or len(self._forgotten) < _WORDS_FOLLOWED
        if followed and count < least and verdict not in (RULE_KEEP, RULE_DISCARD):
            self._forgotten[word] = self._forgotten.get(word, 0) + count
        return verdict

    def warn(self) -> None:
        counts, least = self._model.raw_vocab, self._model.min_count
        if lost := [
            word for word, n in self._forgotten.items() if counts.get(word, 0) < least <= counts.get(word, 0) + n
        ]:
            logger.warning(
                "max_vocab_size=%i pruned at least %i words that min_count=%i would have kept, such as %r; "
                "raise it, or limit the model's size with max_final_vocab instead",
                self._model.max_vocab_size, len(lost), least, lost[0],
            )  # fmt: skip
