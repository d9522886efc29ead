"""The corpora that are timed, as files with one text a line."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from gensim.models.doc2vec import TaggedDocument

from .common import plain_file
from .tasks import blogcatalog_table, random_walks


class Reviews:
    """A corpus class as users write them."""

    def __init__(self, path: Path | str) -> None:
        self.path = path

    def __iter__(self) -> Iterator[TaggedDocument]:
        with open(self.path, encoding="utf-8") as lines:
            for number, line in enumerate(lines):
                yield TaggedDocument(line.split(), [number])


def item_sessions(items: int, sessions: int, seed: int = 0) -> Any:
    """Sessions of 20 items, whose popularity falls as one over their rank."""
    return (items ** np.random.default_rng(seed).random((sessions, 20))).astype(np.int64) - 1


def made_up_text(words: int) -> str:
    """Lines of 200 words, which follow Zipf's law and share syllables as a language's do."""
    random = np.random.default_rng(0)
    syllables = [first + vowel + last for last in ("", "n", "r", "s") for first in "tsdlmkbgpfh" for vowel in "eaoiu"]
    picks = (len(syllables) ** random.random((50_000, 4))).astype(int) - 1
    spellings = np.array(
        ["".join(syllables[k] for k in each[: len(str(n))]) for n, each in enumerate(picks, 2)], object
    )
    return "".join(
        " ".join(text) + "\n" for text in spellings[item_sessions(50_000, words // 200 * 10).reshape(-1, 200)]
    )


def _made_up(data: Path, name: str, scale: float) -> Any:
    if name == "walks":
        return random_walks(blogcatalog_table(data, "edges"), max(int(80 * scale), 1))
    items = 20 * int(50_000 * scale)  # each of which occurs
    everything = np.random.default_rng(1).permutation(items).reshape(-1, 20)
    return np.random.default_rng(2).permutation(np.vstack([everything, item_sessions(items, items // 20)]))


@contextlib.contextmanager
def corpus_file(data: Path, name: str, scale: float = 1.0) -> Iterator[Path]:
    """`walks` and `items` are made here, `scale` times their usual size. Any other name is a file in `data`."""
    if name not in ("walks", "items"):
        with plain_file(data, name) as path:
            yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, name), _made_up(data, name, scale), "%d")
        yield Path(folder, name)
