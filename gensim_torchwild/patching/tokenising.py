"""A faster `simple_preprocess` with gensim's results, which takes no step in Python for each match."""

from __future__ import annotations

import re
import types
from typing import Any

from gensim import utils

_STOCK = utils.PAT_ALPHABETIC, utils.tokenize, utils.simple_tokenize
_GENSIMS = types.FunctionType(utils.simple_preprocess.__code__, vars(utils))
_WORD = re.compile(r"[^\W\d]+")
#: This table puts ASCII in lower case, and a space for whatever is no part of a word.
_ASCII = bytes(ord(chr(code).lower()) if _WORD.match(chr(code)) else 32 for code in range(128)).ljust(256)


def tokens(doc: Any, deacc: bool, min_len: int, max_len: int) -> Any:
    if (utils.PAT_ALPHABETIC, utils.tokenize, utils.simple_tokenize) != _STOCK:  # a script may replace them
        return _GENSIMS(doc, deacc, min_len, max_len)
    text = utils.to_unicode(doc, "utf8", errors="ignore")
    if text.isascii():
        words = text.encode().translate(_ASCII).decode().split()
    else:
        words = _WORD.findall(utils.deaccent(text.lower()) if deacc else text.lower())
    return [word for word in words if min_len <= len(word) <= max_len and word[0] != "_"]


def simple_preprocess(doc: Any, deacc: bool = False, min_len: int = 2, max_len: int = 15) -> Any:
    """The patch gives gensim's function this code, so that earlier imports run it too. It runs among gensim's names."""
    return globals()["_torchwild_tokens"](doc, deacc, min_len, max_len)
