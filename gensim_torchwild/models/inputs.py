"""gensim's ways of giving a corpus become the engine's sources."""

from __future__ import annotations

import inspect
import itertools
import os
from collections.abc import Iterable, Iterator, Sized
from typing import Any

from gensim.models.doc2vec import TaggedDocument, TaggedLineDocument
from gensim.models.word2vec import LineSentence, PathLineSentences
from smart_open.compression import get_supported_extensions

from .._options import Torchwild
from ..corpus.files import TextFiles
from ..corpus.sources import CachedSource, FileSource, IterableSource, ListSource, Source
from . import stock
from .workers import SMALL_JOB

_ONE_SHOT = (
    "Pass a list, or an object whose __iter__ starts again from the first text, "
    "or call build_vocab() and train() apart with Torchwild(cache_corpus=True)."
)


def check_corpus(model: Any, corpus_iterable: Any, corpus_file: Any, passes: int) -> None:
    """gensim's checks, but for any file that smart_open can read, and for every kind of one-shot iterator."""
    if corpus_iterable is None and corpus_file is not None:
        named = isinstance(corpus_file, (str, os.PathLike))
        if not (hasattr(corpus_file, "seek") or (named and (os.path.isfile(corpus_file) or "://" in str(corpus_file)))):
            raise TypeError(
                f"corpus_file must be the path or URL of a file that exists, not {corpus_file!r:.200}; "
                "pass texts as the first argument"
            )
        return
    stock.word2vec["_check_corpus_sanity"](model, corpus_iterable=corpus_iterable, corpus_file=corpus_file, passes=1)
    # An iterator written in Python may rewind in its __iter__; a built-in one never does.
    if passes > 1 and isinstance(corpus_iterable, Iterator) and not inspect.isfunction(type(corpus_iterable).__iter__):
        kind = type(corpus_iterable).__name__
        raise TypeError(
            f"the corpus is a {kind}, which can be read only once, but {passes} passes are needed. {_ONE_SHOT}"
        )


def check_not_spent(corpus: Iterable[Any], epoch: int, epochs: int) -> None:
    """Called when an epoch that should have had texts had none."""
    if not isinstance(corpus, Sized) and not origins(corpus) and (epochs > 1 or isinstance(corpus, Iterator)):
        raise TypeError(f"the corpus gave no texts in epoch {epoch}, so it can probably be read only once. {_ONE_SHOT}")


def as_iterable(model: Any, corpus_iterable: Any, corpus_file: Any) -> Any:
    """A `corpus_file` means exactly what gensim's vocabulary scan takes it to mean."""
    if corpus_iterable is not None:
        return corpus_iterable
    return (TaggedLineDocument if isinstance(model, stock.Doc2Vec) else LineSentence)(corpus_file)


def origins(corpus: Any) -> list[Any]:
    """The files behind one of gensim's own readers."""
    if type(corpus) is PathLineSentences:
        return list(corpus.input_files)
    return [corpus.source] if type(corpus) in (LineSentence, TaggedLineDocument) else []


def text_files(model: Any, corpus: Any) -> TextFiles | None:
    """The same corpus as files that workers can read, if it is one."""
    paths, tagged = origins(corpus), type(corpus) is TaggedLineDocument
    local = all(isinstance(path, (str, os.PathLike)) and os.path.isfile(path) for path in paths)
    if not paths or not local or tagged != isinstance(model, stock.Doc2Vec):
        return None
    if not tagged and (corpus.limit is not None or not 0 < corpus.max_sentence_length < 2**62):
        return None
    suffixes = get_supported_extensions()
    compressed = tuple(os.path.splitext(path)[1].lower() in suffixes for path in paths)
    return TextFiles(
        tuple(map(os.path.abspath, paths)), compressed, None if tagged else int(corpus.max_sentence_length)
    )


def source_of(
    model: Any, corpus: Any, options: Torchwild, workers: int, expected_words: float, undisturbed: bool
) -> Source:
    """`undisturbed` says that there are several epochs, and no callback between them."""
    files = text_files(model, corpus)
    # A compressed file can only be read through by one reader, so there must be enough to go round.
    divisible = files and (
        not any(files.compressed) or (len(files.paths) >= max(workers, 2) and not options.distributed)
    )
    numbered = not isinstance(model, stock.Doc2Vec) or not model.dv.key_to_index  # line n is row n
    if files and divisible and numbered and not (options.cache_corpus and any(files.compressed)):
        return FileSource(files)
    kind = IterableSource
    if options.cache_corpus:
        kind = CachedSource
    elif undisturbed and expected_words >= SMALL_JOB and _is_plain_data(corpus):
        kind = ListSource
    return kind(corpus, expected_words, origins(corpus))


def _is_plain_data(corpus: Any) -> bool:
    """Whether reading a corpus runs none of its owner's code."""
    if type(corpus) not in (list, tuple):
        return False
    kinds = set(map(type, corpus))
    if kinds == {TaggedDocument}:
        kinds = set(map(type, itertools.chain.from_iterable(corpus)))
    return kinds <= {list, tuple}


def words_in(model: Any, corpus: Any, total_examples: Any, total_words: Any) -> float:
    """A guess at the words of an epoch, for choosing how to run it."""
    if total_words:
        return float(total_words)
    if files := text_files(model, corpus):
        return files.size() / 6
    known = getattr(model, "corpus_total_words", None) and model.corpus_count
    return float(total_examples or 0) * (model.corpus_total_words / model.corpus_count if known else 50)


def measure(model: Any, corpus: Iterable[Any]) -> tuple[int, int]:
    """The texts and words of a corpus."""
    texts = words = 0
    for text in corpus:
        texts += 1
        words += model._raw_word_count([text])
    return texts, words
