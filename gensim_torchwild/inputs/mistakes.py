"""Mistakes that would give a useless model in silence. Each is judged by the corpus's type, or by what a scan found."""

from __future__ import annotations

import collections
import itertools
import logging
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from gensim.utils import RULE_DEFAULT, RULE_DISCARD, RULE_KEEP

from ..bridge.protocols import Model
from ..corpus.errors import HALF_A_CHARACTER, is_stray, open_source
from .readers import is_local
from .values import names_of, plain

logger = logging.getLogger("gensim_torchwild")

#: Padding is looked for in this many texts. It needs at least `_FEWEST_TEXTS`, each shorter than `_LONGEST` tokens.
TEXTS_JUDGED = 100
_FEWEST_TEXTS = 10
_LONGEST = 5000
#: Padding makes a run at one end of at least this share of the texts.
_PADDED_SHARE = 0.1
#: Away from the ends, it occurs at most this share as often.
_ELSEWHERE = 0.1
#: Every NaN is replaced by this one object, so that they count as one token.
_NAN = float("nan")
#: Integer tags are too sparse if they leave this many rows unused, and this many for each tag that was seen.
_UNUSED_ROWS = 100_000
_UNUSED_A_TAG = 10
#: This matches a run of letters that is longer than nearly any word of Thai, Japanese or Chinese.
_UNSEGMENTED = re.compile("[\u3040-\u30ff\u3400-\u9fff]{7}|[\u0e00-\u0e7f]{20}")
#: The most pruned words whose counts `Pruning` keeps.
_WORDS_FOLLOWED = 100_000
#: A vocabulary is judged by this many of its words, and a file's line ends by this many of its bytes.
_WORDS_JUDGED = 2000
_BYTES_JUDGED = 1 << 16


def refuse_tensors(*keys: Iterable[Any]) -> None:
    for each in keys:
        if any("torch.Tensor" in names_of(kind) for kind in set(map(type, each))):
            raise TypeError(
                "a token or a tag is a torch tensor, and each of those would be a key of its own; "
                "pass tensor.tolist() in place of list(tensor)"
            )


def check_rows(highest: int, known: int, tags: int, row_bytes: int) -> None:
    """Warn if the `highest` of that many integer tags leaves most rows unused, in a model that has `known` rows."""
    if (unused := highest - known - tags) > max(_UNUSED_ROWS, _UNUSED_A_TAG * tags):
        logger.warning(
            "an integer tag is its own row, so the tag %i allocates %.0f MB of vectors for only %i tags; "
            "number the documents from 0, or use strings as tags, such as str(id)",
            highest,
            unused * row_bytes / 1e6,
            tags,
        )


def _runs(text: list[Any], token: Any) -> list[int]:
    """Return how many times a token is repeated at the start of a text, and at its end."""
    ends = text, reversed(text)
    return [sum(1 for _ in itertools.takewhile(lambda each: each is token or each == token, end)) for end in ends]


def _of_one_length(sample: Iterable[Any]) -> list[list[Any]]:
    """Return some texts as lists if all have the same length, and otherwise none of them."""
    texts: list[list[Any]] = []
    for text in map(plain, sample):
        if type(text) not in (list, tuple) or not 1 < len(text) < _LONGEST:
            return []
        if texts and len(text) != len(texts[0]):
            return []
        texts.append([_NAN if isinstance(token, float) and token != token else token for token in text])
    return texts


def check_padding(sample: Iterable[Any]) -> None:
    """Warn if walks or sessions seem to have been padded to one length."""
    texts = _of_one_length(sample)
    # `in` takes an object for equal to itself, as `_NAN` needs.
    repeated = collections.Counter(
        text[end] for text in texts for end, beside in ((0, 1), (-1, -2)) if text[end] in [text[beside]]
    )
    if len(texts) < _FEWEST_TEXTS or not repeated:
        return
    ((token, count),) = repeated.most_common(1)
    length = len(texts[0])
    runs = [_runs(text, token) for text in texts]
    at_ends = sum(min(sum(each), length) for each in runs)
    elsewhere = sum(text.count(token) for text in texts) - at_ends
    varies = len({tuple(each) for each in runs if sum(each) < length}) > 1
    if count >= max(_PADDED_SHARE * len(texts), 3) and elsewhere <= _ELSEWHERE * at_ends and varies:
        logger.warning(
            "the texts look padded to one length with %r, which will be trained as the most common item; "
            "pass them without it, or mask it, as numpy.ma.masked_equal or masked_invalid does",
            token,
        )


def check_words(counts: Mapping[Any, int], texts: int, origins: Sequence[Any]) -> None:
    """Give at most one warning about the words that a scan has found. `origins` are the corpus's files, if any."""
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
    """Warn of a new key that is not valid Unicode. gensim trains on it, and fails when the vectors are exported."""
    try:
        "".join(key for key in keys if isinstance(key, str) and not key.isascii()).encode()
    except UnicodeEncodeError as error:
        half = error.object[error.start]
        token = next(key for key in keys if isinstance(key, str) and half in key)
        logger.warning("the token %a %s", token, HALF_A_CHARACTER)


class Pruning:
    """A `trim_rule` for gensim's scan, which notes what `max_vocab_size` makes it forget."""

    def __init__(self, model: Model, own_rule: Any) -> None:
        self._model = model
        self._own_rule = own_rule
        self._forgotten: dict[Any, int] = {}

    def __call__(self, word: Any, count: int, least: int) -> Any:
        verdict = self._own_rule(word, count, least) if self._own_rule else RULE_DEFAULT
        followed = word in self._forgotten or len(self._forgotten) < _WORDS_FOLLOWED
        if followed and count < least and verdict not in (RULE_KEEP, RULE_DISCARD):
            self._forgotten[word] = self._forgotten.get(word, 0) + count
        return verdict

    def warn(self) -> None:
        counts = self._model.raw_vocab
        least = self._model.min_count
        lost = [word for word, n in self._forgotten.items() if counts.get(word, 0) < least <= counts.get(word, 0) + n]
        if lost:
            logger.warning(
                "max_vocab_size=%s pruned at least %i words that min_count=%s would have kept, such as %r; "
                "raise it, or limit the model's size with max_final_vocab instead",
                self._model.max_vocab_size,
                len(lost),
                least,
                lost[0],
            )
