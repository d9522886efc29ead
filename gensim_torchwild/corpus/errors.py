"""Errors that say which text is wrong, and what to do about it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any


def fault_of(text: Any, position: int, tagged: bool) -> Exception | None:
    """What is wrong with one item of a corpus, as the type of error that gensim raises for it."""
    where = f"text {position} of the corpus (counting from 0)"
    if not tagged:
        return _fault_of_list(text, where, "token")
    for field in ("words", "tags"):
        if not hasattr(text, field):
            return AttributeError(
                f"{where} is {_describe(text)}, which has no .{field}; "
                "Doc2Vec needs each text as TaggedDocument(words, tags)"
            )
    return _fault_of_list(text.words, f".words of {where}", "token") or _fault_of_list(
        text.tags, f".tags of {where}", "tag"
    )


def _describe(value: Any) -> str:
    return "None" if value is None else f"of type {type(value).__name__}"


def _fault_of_list(items: Any, where: str, noun: str) -> Exception | None:
    if not hasattr(items, "__iter__" if noun == "tag" else "__len__"):
        return TypeError(f"{where} is {_describe(items)}; make it a list of {noun}s, or leave the text out")
    for item in items:
        try:
            hash(item)
        except TypeError:
            return TypeError(
                f"{where} holds an unhashable {noun} {_describe(item)}; "
                f"use strings or other hashable {noun}s, and check for lists nested one level too deep"
            )
    return None


def locate_bad_utf8(sources: Iterable[Any], error: UnicodeDecodeError) -> UnicodeDecodeError:
    """Read the files again to find the line behind a decoding error."""
    from .files import open_binary

    for source in sources:
        with open_binary(source) as file:
            for number, line in enumerate(file, 1):
                try:
                    if isinstance(line, bytes):
                        line.decode()
                except UnicodeDecodeError as bad:
                    advice = f"{bad.reason} on line {number} of {source}; convert the file to UTF-8"
                    return UnicodeDecodeError(bad.encoding, bad.object, bad.start, bad.end, advice)
    return error
