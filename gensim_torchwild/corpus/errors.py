"""Errors that say which text is wrong, and what to do about it."""

from __future__ import annotations

import contextlib
import io
import os
from collections.abc import Iterable, Iterator
from typing import Any

HALF_A_CHARACTER = (
    "holds half of a character, as an emoji that was cut in two does; "
    "clean the texts with text.encode('utf-8', 'ignore').decode()"
)


def fault_of(text: Any, position: int | None, tagged: bool) -> Exception | None:
    """Return what is wrong with one item of a corpus, if anything, as the type of error that gensim raises for it."""
    where = "a text" if position is None else f"text {position} of the corpus (counting from 0)"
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


@contextlib.contextmanager
def open_source(source: Any) -> Iterator[Any]:
    """Open whatever smart_open does, or rewind a file that is open already."""
    if hasattr(source, "seek"):
        source.seek(0)
        yield source
    else:
        import smart_open

        with smart_open.open(source, "rb") as file:
            yield file


@contextlib.contextmanager
def naming_bad_files(sources: Iterable[Any]) -> Iterator[None]:
    """If the block fails to decode one of these files, raise an error that names the file, the line and the fix."""
    try:
        yield
    except UnicodeDecodeError as error:
        for source in sources:
            if located := _undecodable(source):
                raise located from error.__cause__
        raise


def _undecodable(source: Any) -> UnicodeDecodeError | None:
    number = 0
    name = getattr(source, "name", source) if hasattr(source, "seek") else source
    try:
        with open_source(source) as file:
            for number, line in enumerate(file, 1):  # noqa: B007
                if isinstance(line, bytes):
                    line.decode()
    except UnicodeDecodeError as bad:
        where = f"in {name}" if isinstance(source, io.TextIOBase) else f"on line {number} of {name}"
        return UnicodeDecodeError(bad.encoding, bad.object, bad.start, bad.end, f"{bad.reason} {where}; {_fix(name)}")
    return None


def is_stray(path: Any) -> bool:
    """Return whether a file is one of those that macOS and Windows leave in folders."""
    name = os.path.basename(str(path)).lower()
    return name.startswith("._") or name in (".ds_store", "thumbs.db", "desktop.ini")


def _fix(name: Any) -> str:
    if is_stray(name):
        return "it is a stray file that the system made, and no text: remove it from the folder"
    if str(name).lower().endswith(".zip"):
        return "it is a zip archive: unpack it, and pass the text files"
    return "convert the file to UTF-8 (from UTF-16, if Windows saved it as 'Unicode'), or unpack it if it is an archive"
