"""`Phrases`, and its frozen form. See `disguise` for how these methods reach gensim's."""

from __future__ import annotations

import functools
import itertools
import logging
import weakref
from collections.abc import Iterator
from typing import Any

from .._options import Backend, options_of
from ..bridge import disguise, gensim_api, state
from ..bridge.disguise import UNSET, like
from ..files import saving
from ..kernels.expected import compile_ahead
from ..system import bars
from . import applying, compiled

logger = logging.getLogger("gensim.models.phrases")

#: Not on the models, whose attributes are all saved.
_backends: weakref.WeakKeyDictionary[Any, Backend] = weakref.WeakKeyDictionary()
#: Those whose `vocab` may not be a dictionary yet.
_packed: weakref.WeakSet[Any] = weakref.WeakSet()
#: Fewer words are quicker to count in Python.
_FEW_WORDS = 2000


def _backend(phrases: Any) -> Backend:
    own = isinstance(phrases, (Phrases, FrozenPhrases))
    return _backends.get(phrases) or ("torchwild" if own else state.patched_backend or "gensim")


def _apply(phrases: Any, corpus: Any, chunksize: int | None = None, **kwargs: Any) -> Any:
    kind = applying.Phrased if options_of(_backend(phrases)) else applying.TransformedCorpus
    return kind(phrases, corpus, chunksize, **kwargs)


def _getitem(phrases: Any, sentence: Any) -> Any:
    """As in gensim."""
    plain = type(sentence) in (list, tuple) and sentence and type(sentence[0]) is str
    if plain and options_of(_backend(phrases)) and (found := applying.one_text(phrases, sentence)) is not None:
        return found
    return gensim_api.transformation["__getitem__"](phrases, sentence)


def _copy(phrases: Any) -> Any:
    getattr(phrases, "vocab", None)  # both are to share one dictionary
    twin = disguise.twin(phrases)
    if phrases in _backends:
        _backends[twin] = _backends[phrases]
    return twin


def unpack_all() -> None:
    """Once the patch is gone, gensim's own objects must hold what gensim's would."""
    for phrases in list(_packed):
        if not isinstance(phrases, Phrases):
            _Vocab().__get__(phrases)


def _load(cls: Any, *args: Any, **kwargs: Any) -> Any:
    """As in gensim, but the model comes back as this package's class."""
    found = saving.load_as(gensim_api.Phrases.__base__, gensim_api.transformation["load"], id, *args, **kwargs)
    return disguise.adopt(found) if issubclass(cls, disguise.StandIn) else found


@disguise.stands_for(gensim_api.FrozenPhrases)
class FrozenPhrases(gensim_api.FrozenPhrases, disguise.Disguised):
    """What `Phrases.freeze()` gives."""

    def __init__(self, phrases_model: Any) -> None:
        apart: set[tuple[str, ...]] = set()
        if options_of(_backend(phrases_model)) and applying.is_ours(phrases_model, "export_phrases"):
            found, apart = _export(phrases_model)
            phrases_model = disguise.twin(phrases_model)
            phrases_model.export_phrases = found.copy
        gensim_api.frozen_phrases["__init__"](self, phrases_model)
        if apart:
            setattr(self, applying.APART, apart)

    def score_candidate(self, word_a: Any, word_b: Any, in_between: Any) -> Any:
        """As in gensim, which would join any words that are spelt as a phrase."""
        found = gensim_api.frozen_phrases["score_candidate"](self, word_a, word_b, in_between)
        return (
            (None, None) if found[0] and (word_a, *in_between, word_b) in vars(self).get(applying.APART, ()) else found
        )

    _apply, __getitem__, __copy__ = _apply, _getitem, _copy
    load: Any = classmethod(_load)
    save = saving.save


class _Vocab:
    """The attribute `vocab`: whoever reads it gets a plain dictionary."""

    def __get__(self, phrases: Any, kind: Any = None) -> Any:
        if phrases is None or "vocab" not in vars(phrases):
            raise AttributeError("vocab")
        if type(counts := vars(phrases)["vocab"]) is compiled.Counts:
            vars(phrases)["vocab"] = counts.data
        return vars(phrases)["vocab"]

    def __set__(self, phrases: Any, value: Any) -> None:
        vars(phrases)["vocab"] = value

    def __delete__(self, phrases: Any) -> None:
        del vars(phrases)["vocab"]


@disguise.stands_for(gensim_api.Phrases)
class Phrases(gensim_api.Phrases, disguise.Disguised):
    """gensim's `Phrases`, with the same counts and scores, and one more argument: `backend`, as for `Word2Vec`."""

    __module__ = "gensim_torchwild"
    _apply, __getitem__, __copy__ = _apply, _getitem, _copy
    load: Any = classmethod(_load)
    save = saving.save
    vocab = _Vocab()

    @like(gensim_api.phrases["__init__"], backend="torchwild")
    def __init__(self, *args: Any, backend: Backend = UNSET, **kwargs: Any) -> None:
        if backend is not UNSET:
            options_of(backend)
            _backends[self] = backend
        gensim_api.phrases["__init__"](self, *args, **kwargs)

    def __str__(self) -> str:
        return str(applying.view(self))

    def add_vocab(self, sentences: Any) -> None:
        """As in gensim."""
        options = options_of(_backend(self))
        if not (options and applying.is_ours(self, "_learn_vocab")):
            gensim_api.phrases["add_vocab"](self, sentences)
            return
        if not _is_small(sentences):
            compile_ahead()  # a model usually follows
            self.__dict__["_learn_vocab"] = functools.partial(_count, options.progress)
            _packed.add(self)
        try:
            _Vocab().__get__(self)  # what is merged into must be a dictionary
            gensim_api.phrases["add_vocab"](applying.view(self), sentences)
        finally:
            self.__dict__.pop("_learn_vocab", None)

    def export_phrases(self) -> Any:
        """Every phrase that the model would join, with its score. Its words may hold the delimiter themselves."""
        ours = options_of(_backend(self)) and isinstance(self.delimiter, str)
        return _export(self)[0] if ours else gensim_api.phrases["export_phrases"](self)

    def freeze(self) -> Any:
        """As in gensim, and it joins just what this model does."""
        frozen = (FrozenPhrases if isinstance(self, Phrases) else gensim_api.FrozenPhrases)(self)
        if self in _backends:
            _backends[frozen] = _backends[self]
        return frozen


def _is_small(texts: Any) -> bool:
    plain = type(texts) in (list, tuple) and len(texts) < _FEW_WORDS and set(map(type, texts)) <= {list}
    return plain and sum(map(len, texts)) < _FEW_WORDS and set(map(type, itertools.chain(*texts))) <= {str}


def _export(phrases: Any) -> tuple[dict[str, float], set[tuple[str, ...]]]:
    """The phrases with their scores; and the runs of words that are spelt as one, but that it does not join."""
    splits, scorer = functools.partial(_splits, phrases.delimiter, phrases.connector_words), phrases
    if not applying.is_ours(phrases, "score_candidate"):
        entries = list(phrases.vocab)
    elif isinstance(counts := vars(phrases)["vocab"], compiled.Counts):
        entries, get = counts.frequent(
            applying.least_count(phrases), lambda entry: (word for split in splits(entry) for word in split[:2])
        )
        scorer = disguise.twin(phrases, gensim_api.Phrases)
        vars(scorer)["vocab"] = type("Known", (), {"get": get, "__len__": range(len(counts)).__len__})()
    else:
        entries = applying.possible(phrases)
    found, apart = dict[str, float](), set[tuple[str, ...]]()
    for entry in (entry for entry in entries if phrases.delimiter in entry):
        ways = {(a, *between, b): scorer.score_candidate(a, b, between) for a, b, between in splits(entry)}
        if joined := [way for way in ways.values() if way[1] is not None]:
            found.update([max(joined, key=lambda way: way[1])])
            apart.update(run for run, way in ways.items() if way[1] is None)
    return found, apart


def _cuts(text: str, delimiter: str) -> Iterator[tuple[str, str]]:
    at = -1
    while (at := text.find(delimiter, at + 1)) >= 0:
        yield text[:at], text[at + len(delimiter) :]


def _splits(delimiter: str, connectors: Any, entry: str) -> Iterator[tuple[str, str, list[str]]]:
    """Each way of reading an entry as a first word, a last word, and the connectors between them."""
    for first, rest in _cuts(entry, delimiter):
        pending: list[tuple[str, list[str]]] = [(rest, [])] if first and first not in connectors else []
        while pending:
            last, between = pending.pop()
            if last not in connectors:
                yield first, last, between
            if connectors:
                pending += [(b, [*between, a]) for a, b in _cuts(last, delimiter) if a in connectors and b != last]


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
        least, counts, words = compiled.count(
            applying.texts(sentences), delimiter, connector_words, max_vocab_size, add
        )
    logger.info("collected %i token types (unigram + bigrams) from a corpus of %i words", len(counts), words)
    return least, counts, words
