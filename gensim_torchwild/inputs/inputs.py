"""gensim's ways of giving a corpus, checked and described."""

from __future__ import annotations

import contextlib
import functools
import inspect
import operator
import os
import types
from collections.abc import Iterable, Iterator
from typing import Any

from gensim.models.doc2vec import TaggedDocument, TaggedLineDocument
from gensim.models.word2vec import LineSentence

from .._memo import Same
from ..bridge import gensim_api
from ..bridge.protocols import Model
from ..corpus.arrays import IntegerTexts
from ..corpus.recording import Recording
from ..corpus.spool import NoRoomError
from ..corpus.text.files import Range, TextFiles, blocks
from ..corpus.walks import WalkedTexts
from ..phrases import phrased
from . import columns, mistakes, readers
from .corpus import Corpus
from .walks import Walks

_ONE_SHOT = (
    "Pass a list, Corpus(texts), or an object whose __iter__ starts again from the first text, "
    "or call build_vocab() and train() apart with Torchwild(cache_corpus=True)."
)
#: For guessing at the size of a corpus.
_BYTES_A_WORD, _WORDS_A_TEXT, _TEXTS_SAMPLED = 6, 50, 100


def check_corpus(model: Model, corpus_iterable: Any, corpus_file: Any, passes: int) -> None:
    """gensim's checks, but for any file that smart_open can read, and for every kind of one-shot iterator."""
    if corpus_iterable is None and corpus_file is not None:
        named = isinstance(corpus_file, (str, os.PathLike))
        if not (hasattr(corpus_file, "seek") or (named and (os.path.isfile(corpus_file) or "://" in str(corpus_file)))):
            raise TypeError(
                f"corpus_file must be the path or URL of a file that exists, not {corpus_file!r:.200}; "
                "pass texts as the first argument"
            )
        return
    mistakes.check_type(corpus_iterable)
    check = gensim_api.word2vec["_check_corpus_sanity"]
    check(model, corpus_iterable=corpus_iterable, corpus_file=corpus_file, passes=1)
    # An iterator written in Python may rewind in its __iter__; a built-in one never does.
    if passes > 1 and isinstance(corpus_iterable, Iterator) and not inspect.isfunction(type(corpus_iterable).__iter__):
        kind = type(corpus_iterable).__name__
        raise TypeError(
            f"the corpus is a {kind}, which can be read only once, but {passes} passes are needed. {_ONE_SHOT}"
        )


class Input:
    """A corpus, in each of the forms in which it can be read."""

    def __init__(self, model: Model, corpus_iterable: Any, corpus_file: Any = None) -> None:
        """A `corpus_file` means exactly what gensim's vocabulary scan takes it to mean."""
        self._model = model
        self.tagged = isinstance(model, gensim_api.Doc2Vec)
        reader = TaggedLineDocument if self.tagged else LineSentence
        self.given: Any = reader(corpus_file) if corpus_iterable is None else corpus_iterable
        self._as_passed = self.given
        self.given = columns.unmasked(self.given)
        self.origins = readers.origins(self.given)
        self.phrased = phrased.is_phrased(self.given)

    @functools.cached_property
    def files(self) -> TextFiles | None:
        return readers.text_files(self.given, self.tagged)

    @functools.cached_property
    def numbers(self) -> Recording | IntegerTexts | WalkedTexts | None:
        """The texts, if they are held as numbers and are of the model's kind."""
        if isinstance(self.given, Corpus):
            return self.given._recording if self.given._recording.tagged == self.tagged else None
        if type(self.given) is Walks and not self.tagged:
            return self.given._texts
        if self.phrased and not self.tagged and phrased.is_at_rest(self.given):
            with contextlib.suppress(NoRoomError):
                return phrased.phraser(self.given.obj).record(phrased.texts(self.given.corpus))
        return None if self.tagged or self.origins else columns.as_numbers(self.given)

    def identity(self) -> Any:
        """Equal for two inputs only if they are one corpus."""
        return (self.files, self.files.stamp()) if self.files else Same(self._as_passed)

    def texts(self) -> Iterable[Any]:
        """The texts as Python objects."""
        if self.numbers is None or isinstance(self.given, Corpus):
            return phrased.texts(self.given)
        return self.numbers.texts() if isinstance(self.numbers, Recording) else self.numbers

    @functools.cached_property
    def plain(self) -> list[Any] | None:
        """The texts as a list, if reading them runs none of their owner's code."""
        texts = columns.as_list(self.given)
        if type(texts) not in (list, tuple):
            return None
        kinds = set(map(type, texts))
        if self.tagged:
            if not all(map(_is_record, kinds)):
                return None
            try:
                kinds = {
                    kind for part in ("words", "tags") for kind in map(type, map(operator.attrgetter(part), texts))
                }
            except AttributeError:
                return None
        return texts if all(kind in (list, tuple) or kind.__module__ == "numpy" for kind in kinds) else None

    def sample(self, count: int) -> Iterable[Any]:
        """Some texts of a corpus that is not read as Python objects."""
        if self.files:
            start = next(blocks(Range(0, self.files.paths[0], self.files.compressed[0], 0, None)), b"")
            return map(str.split, start.decode().split("\n", count)[:-1])
        assert self.numbers is not None
        if isinstance(self.numbers, WalkedTexts):  # they are never padded
            return ()
        bounds, found = self.numbers.word_bounds, self.numbers
        spans = ((bounds[text], bounds[text + 1]) for text in range(0, len(found), len(found) // count + 1))
        texts = (found.values(*span).tolist() for span in spans)
        return ([found.words[code] for code in text] for text in texts) if isinstance(found, Recording) else texts

    def guess_words(self, total_examples: Any = None, total_words: Any = None) -> float:
        """Of one epoch, for choosing how to run it."""
        if self.numbers is not None:
            return float(self.numbers.word_bounds[-1])
        if self.files:
            return self.files.size() / _BYTES_A_WORD
        if type(self.given) in (list, tuple):
            sample = self.given[:: len(self.given) // _TEXTS_SAMPLED + 1]
            records = self.tagged and all(map(_is_record, set(map(type, sample))))
            words = [getattr(text, "words", text) for text in sample] if records else sample
            return (
                len(self.given) * sum(operator.length_hint(text, _WORDS_A_TEXT) for text in words) / max(len(words), 1)
            )
        if total_words:
            return float(total_words)
        model = self._model
        known = getattr(model, "corpus_total_words", None) and model.corpus_count
        return float(total_examples or 0) * (model.corpus_total_words / model.corpus_count if known else _WORDS_A_TEXT)

    def measure(self) -> tuple[int, int]:
        """The numbers of texts and of words."""
        if self.numbers is not None:
            return len(self.numbers), int(self.numbers.word_bounds[-1])
        texts = words = 0
        for text in self.texts():
            texts += 1
            words += self._model._raw_word_count([text])
        return texts, words

    def check_not_spent(self, epoch: int) -> None:
        """Called when an epoch that should have had texts had none."""
        rereadable = self.origins and all(readers.is_local(source) or not _is_path(source) for source in self.origins)
        if not (rereadable or self.numbers is not None or self.plain is not None or isinstance(self.given, Corpus)):
            raise TypeError(
                f"the corpus gave no texts in epoch {epoch}, so it can probably be read only once. {_ONE_SHOT}"
            )


def _is_path(source: Any) -> bool:
    return isinstance(source, (str, os.PathLike)) and os.path.exists(source)


def _is_record(kind: type) -> bool:
    """Whether a class's `words` and `tags` are plain fields, as in a named tuple or a dataclass."""
    fields = (type(None), type(TaggedDocument.words), types.MemberDescriptorType)
    computed = hasattr(kind, "__getattr__") or inspect.isfunction(kind.__getattribute__)
    return not computed and all(type(inspect.getattr_static(kind, name, None)) in fields for name in ("words", "tags"))
