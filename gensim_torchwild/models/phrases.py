"""`Phrases`, and its frozen form. See `classes` for how these methods reach gensim's."""

from __future__ import annotations

import functools
import logging
import types
import weakref
from typing import Any

from .._options import Backend, options_of
from ..corpus.text import phrases as compiled
from . import bars, disguise, gensim_api
from .classes import UNSET, like
from .reading import mistakes, phrased
from .training import state

logger = logging.getLogger("gensim.models.phrases")

#: Not on the models, whose attributes are all saved.
_backends: weakref.WeakKeyDictionary[Any, Backend] = weakref.WeakKeyDictionary()


def _backend(phrases: Any) -> Backend:
    own = isinstance(phrases, (Phrases, FrozenPhrases))
    return _backends.get(phrases) or ("torchwild" if own else state.patched_backend or "gensim")


def _apply(phrases: Any, corpus: Any, chunksize: int | None = None, **kwargs: Any) -> Any:
    kind = phrased.Phrased if options_of(_backend(phrases)) else phrased.TransformedCorpus
    return kind(phrases, corpus, chunksize, **kwargs)


def _load(cls: Any, *args: Any, **kwargs: Any) -> Any:
    """As in gensim, but the model comes back as this package's class."""
    return disguise.adopt(gensim_api.Phrases.load(*args, **kwargs))


@disguise.stands_for(gensim_api.FrozenPhrases)
class FrozenPhrases(gensim_api.FrozenPhrases, disguise.Disguised):
    """What `Phrases.freeze()` gives."""

    _apply = _apply
    load: Any = classmethod(_load)


class _Vocab:
    """The attribute `vocab`: whoever reads it gets a plain dictionary."""

    def __get__(self, phrases: Any, kind: Any = None) -> Any:
        if phrases is None or "vocab" not in vars(phrases):
            raise AttributeError("vocab")
        if isinstance(counts := vars(phrases)["vocab"], compiled.Counts):
            vars(phrases)["vocab"] = counts.data
        return vars(phrases)["vocab"]

    def __set__(self, phrases: Any, value: Any) -> None:
        vars(phrases)["vocab"] = value

    def __delete__(self, phrases: Any) -> None:
        del vars(phrases)["vocab"]


def _view(phrases: Any, vocab: Any) -> Any:
    """For gensim's methods: the same model, but for its `vocab`."""
    return type(type(phrases).__name__, (types.SimpleNamespace,), {})(**vars(phrases) | {"vocab": vocab})


@disguise.stands_for(gensim_api.Phrases)
class Phrases(gensim_api.Phrases, disguise.Disguised):
    """gensim's `Phrases`, with the same results, and one more argument: `backend`, as for `Word2Vec`."""

    __module__ = "gensim_torchwild"
    _apply = _apply
    load: Any = classmethod(_load)
    vocab = _Vocab()

    @like(gensim_api.phrases["__init__"], backend="torchwild")
    def __init__(self, *args: Any, backend: Backend = UNSET, **kwargs: Any) -> None:
        if backend is not UNSET:
            options_of(backend)
            _backends[self] = backend
        gensim_api.phrases["__init__"](self, *args, **kwargs)

    def __str__(self) -> str:
        return str(gensim_api.phrases["__str__"](_view(self, vars(self)["vocab"])))

    def add_vocab(self, sentences: Any) -> None:
        """As in gensim."""
        options = options_of(_backend(self))
        if options and phrased.is_ours(self, "_learn_vocab"):
            mistakes.check_type(sentences)
            self.__dict__["_learn_vocab"] = functools.partial(_count, options.progress)
        try:
            gensim_api.phrases["add_vocab"](self, sentences)
        finally:
            self.__dict__.pop("_learn_vocab", None)

    def export_phrases(self) -> Any:
        """As in gensim, which is spared the entries that are too rare to be phrases."""
        if not phrased.is_ours(self, "score_candidate"):
            return gensim_api.phrases["export_phrases"](self)
        scorer = self
        if isinstance(counts := vars(self)["vocab"], compiled.Counts):
            entries, get = counts.frequent(phrased.least_count(self), self.delimiter)
            known = type("Known", (), {"get": get, "__len__": range(len(counts)).__len__})
            scorer = _view(self, known())
        else:
            entries = phrased.possible(self)
        exporter = _view(self, entries)
        exporter.score_candidate = functools.partial(gensim_api.phrases["score_candidate"], scorer)
        return gensim_api.phrases["export_phrases"](exporter)

    def freeze(self) -> Any:
        """As in gensim."""
        frozen = (FrozenPhrases if isinstance(self, Phrases) else gensim_api.FrozenPhrases)(self)
        if self in _backends:
            _backends[frozen] = _backends[self]
        return frozen


def _count(
    progress: bool | None,
    sentences: Any,
    max_vocab_size: float,
    delimiter: str,
    connector_words: Any,
    progress_per: int,
) -> tuple[int, compiled.Counts, int]:
    logger.info("collecting all words and their counts")
    with bars.counting(progress, "phrases", "words") as add:
        least, counts, words = compiled.count(phrased.texts(sentences), delimiter, connector_words, max_vocab_size, add)
    logger.info("collected %i token types (unigram + bigrams) from a corpus of %i words", len(counts), words)
    return least, counts, words
