"""Noticing walks or sessions that were padded to one length, from a sample of them."""

from __future__ import annotations

import collections
import itertools
import logging
from collections.abc import Iterable
from typing import Any

import numpy as np

logger = logging.getLogger("gensim_torchwild")

TEXTS_JUDGED, _FEWEST_TEXTS, _LONGEST_TEXT = 100, 10, 5000
#: Padding makes a run at an end of this share of the texts, and hardly occurs anywhere else.
_PADDED_SHARE, _ELSEWHERE = 0.1, 0.1
_NAN = float("nan")


def _runs(text: list[Any], token: Any) -> list[int]:
    """Of a token, at the start of a text and at its end."""
    ends = text, reversed(text)
    return [sum(1 for _ in itertools.takewhile(lambda each: each is token or each == token, end)) for end in ends]


class Padding:
    def __init__(self) -> None:
        self._texts: list[list[Any]] = []
        #: False once there are enough texts, or two differ in length, as they soon do in most corpora.
        self.wanted = True

    def look_at(self, text: Any) -> None:
        plain = type(text) in (list, tuple) or (type(text) is np.ndarray and text.ndim == 1)
        if plain and 1 < len(text) <= _LONGEST_TEXT and len(text) == len((self._texts or [text])[0]):
            self._texts.append(text.tolist() if type(text) is np.ndarray else list(text))
            self.wanted = len(self._texts) < TEXTS_JUDGED
        else:
            self._texts, self.wanted = [], False

    def look_over(self, items: Iterable[Any]) -> None:
        """Texts or documents from all over the corpus. No others are wanted afterwards."""
        for item in itertools.takewhile(lambda _: self.wanted, items):
            self.look_at(getattr(item, "words", item) if isinstance(item, tuple) else item)
        self.wanted = False

    def warn(self) -> None:
        if len(self._texts) < _FEWEST_TEXTS:
            return
        texts = [[_NAN if isinstance(t, (float, np.floating)) and t != t else t for t in text] for text in self._texts]
        repeated = collections.Counter(
            text[end] for text in texts for end, step in ((0, 1), (-1, -2)) if text[end] in text[step:][:1]
        )
        for token, count in repeated.most_common(1):
            runs = [_runs(text, token) for text in texts]
            at_ends = sum(min(sum(each), len(texts[0])) for each in runs)
            elsewhere = sum(text.count(token) for text in texts) - at_ends
            varies = len({tuple(each) for each in runs if sum(each) < len(texts[0])}) > 1
            if count >= max(_PADDED_SHARE * len(texts), 3) and elsewhere <= _ELSEWHERE * at_ends and varies:
                logger.warning(
                    "the texts look padded to one length with %r, which will be trained as the most common item; "
                    "pass them without it, or mask it, as numpy.ma.masked_equal or masked_invalid does",
                    token,
                )
