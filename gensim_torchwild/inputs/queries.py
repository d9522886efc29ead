"""Texts that a trained model is asked about, in `infer_vectors` and `get_mean_vectors`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..corpus.job import Texts
from ..corpus.streamed import Streamed
from .corpus import Corpus
from .recognise import Use, recognise
from .values import is_document, plain, refuse_table


def tokens_of(document: Any, position: int) -> list[Any]:
    """Return one text as a list of plain tokens. Unlike in training, a string is refused."""
    if type(document) is not list:
        document = plain(document)
        refuse_table(document, f"document {position}")
        if isinstance(document, str):
            raise TypeError(f"document {position} must be a list of tokens, not a single string; split it first")
        if is_document(document):
            raise TypeError(f"document {position} must be a list of tokens; pass its .words")
        if not isinstance(document, Iterable):
            raise TypeError(f"document {position} must be a list of tokens, not {document!r:.80}")
        document = list(document)
    tokens: list[Any] = document if document and type(document[0]) is str else plain(document)
    return tokens


def texts_to_query(documents: Iterable[Any]) -> Texts:
    texts = recognise(documents, Use(tagged=None if isinstance(documents, Corpus) else False))
    if isinstance(texts, Streamed) and not (texts.rereadable and set(map(type, texts.items)) <= {list}):
        return Streamed(tokens_of(document, position) for position, document in enumerate(texts.items))
    return texts
