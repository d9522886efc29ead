"""`Phrases`, and its frozen form.

The docstring of a method that replaces one of gensim's says only what differs. `disguise` puts gensim's text before it.
"""

from __future__ import annotations

import functools
import itertools
import logging
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from .._options import Backend, options_of
from ..bridge import disguise, gensim_api
from ..bridge.disguise import UNSET, like
from ..files import saving
from ..inputs.recognise import Use
from ..system import bars
from . import applying, backends, compiled
from .backends import options_for

logger = logging.getLogger("gensim.models.phrases")

#: The models whose `vocab` may not have been made a dictionary yet.
_packed: weakref.WeakSet[Any] = weakref.WeakSet()
#: Fewer words than this are counted faster in Python.
_FEW_WORDS = 2000
_score_frozen = gensim_api.frozen_phrases["score_candidate"]


def _apply(phrases: Any, corpus: Any, chunksize: int | None = None, **kwargs: Any) -> Any:
    kind = applying.Phrased if options_for(phrases) else applying.TransformedCorpus
    return kind(phrases, corpus, chunksize, **kwargs)


def _getitem(self: Any, sentence: Any) -> Any:
    """Given a whole corpus, it returns one that is phrased in compiled code."""
    if options_for(self):
        if type(sentence) not in (list, tuple):
            if applying.is_known_corpus(sentence):  # a look at its first text would count as a change to the stream
                return self._apply(sentence)
        elif sentence and type(sentence[0]) is str and (found := applying.one_text(self, sentence)) is not None:
            return found
    return gensim_api.transformation["__getitem__"](self, sentence)


@disguise.NotInherited
def __copy__(phrases: Any) -> Any:
    getattr(phrases, "vocab", None)  # this makes the dictionary, which both are to share
    twin = disguise.twin(phrases)
    backends.pass_on(phrases, twin)
    return twin


def unpack_all() -> None:
    """Make `vocab` a dictionary in all of gensim's own objects, as they must have once the patch is gone."""
    for phrases in list(_packed):
        if not isinstance(phrases, Phrases):
            _Vocab().__get__(phrases)


def _load(cls: Any, *args: Any, **kwargs: Any) -> Any:
    """The model comes back as this package's class."""
    found = saving.load_as(gensim_api.Phrases.__base__, gensim_api.transformation["load"], id, *args, **kwargs)
    return disguise.adopt(found) if issubclass(cls, disguise.StandIn) else found


@disguise.stands_for(gensim_api.FrozenPhrases)
class FrozenPhrases(gensim_api.FrozenPhrases, disguise.Disguised):
    """What `Phrases.freeze()` gives."""

    def __init__(self, phrases_model: Any) -> None:
        apart: set[tuple[str, ...]] = set()
        if options_for(phrases_model) and applying.is_ours(phrases_model, "export_phrases"):
            found, apart = _export(phrases_model)
            phrases_model = disguise.twin(phrases_model)
            phrases_model.export_phrases = found.copy
        gensim_api.frozen_phrases["__init__"](self, phrases_model)
        if apart:
            setattr(self, applying.APART, apart)

    def score_candidate(self, word_a: Any, word_b: Any, in_between: Any) -> Any:
        """Words that are only spelt like a phrase, because one of them holds the delimiter, are not joined."""
        found = _score_frozen(self, word_a, word_b, in_between)
        if found[0] and (word_a, *in_between, word_b) in vars(self).get(applying.APART, ()):
            return None, None
        return found

    _apply = _apply
    __getitem__ = _getitem
    __copy__ = __copy__
    load: Any = classmethod(_load)
    save = saving.save


class _Vocab:
    """The attribute `vocab`. It is stored as packed `Counts` until someone reads it, who gets a plain dictionary."""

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
    """gensim's `Phrases`, counted and applied in compiled code, with the same counts and scores.

    It takes gensim's arguments, and `backend` as `Word2Vec` does.

    >>> phrases = Phrases([["new", "york"], ["in", "new", "york"], ["a", "b"]], min_count=1, threshold=1)
    >>> phrases[["to", "new", "york"]]
    ['to', 'new_york']
    """

    __module__ = "gensim_torchwild"
    _apply = _apply
    __getitem__ = _getitem
    __copy__ = __copy__
    load: Any = classmethod(_load)
    save = saving.save
    vocab = _Vocab()

    @like(gensim_api.phrases["__init__"], backend="torchwild")
    def __init__(self, *args: Any, backend: Backend = UNSET, **kwargs: Any) -> None:
        """`backend` is `"torchwild"`, `"gensim"`, or a `Torchwild` of which `cache_corpus` and `progress` apply."""
        if backend is not UNSET:
            options_of(backend)
            backends.chosen[self] = backend
        gensim_api.phrases["__init__"](self, *args, **kwargs)

    def __str__(self) -> str:
        return str(applying.view(self))

    def add_vocab(self, sentences: Any) -> None:
        """The words are counted in compiled code."""
        options = options_for(self)
        if not (options and applying.is_ours(self, "_learn_vocab")):
            gensim_api.phrases["add_vocab"](self, sentences)
            return
        if not _is_small(sentences):
            use = Use(cached=options.cache_corpus, progress=options.progress)
            self.__dict__["_learn_vocab"] = functools.partial(_count, use)
            _packed.add(self)
        try:
            _Vocab().__get__(self)  # what is merged into must be a dictionary
            gensim_api.phrases["add_vocab"](applying.view(self), sentences)
        finally:
            self.__dict__.pop("_learn_vocab", None)

    def export_phrases(self) -> Any:
        """These are exactly the phrases that the model joins, even where a word holds the delimiter."""
        ours = options_for(self) and isinstance(self.delimiter, str)
        return _export(self)[0] if ours else gensim_api.phrases["export_phrases"](self)

    def freeze(self) -> Any:
        """The frozen phrases join exactly what this model does."""
        frozen = (FrozenPhrases if isinstance(self, Phrases) else gensim_api.FrozenPhrases)(self)
        backends.pass_on(self, frozen)
        return frozen


def _is_small(texts: Any) -> bool:
    if type(texts) not in (list, tuple) or len(texts) >= _FEW_WORDS or not set(map(type, texts)) <= {list}:
        return False
    return sum(map(len, texts)) < _FEW_WORDS and set(map(type, itertools.chain(*texts))) <= {str}


class _SomeCounts:
    """Stands for a whole `vocab` while its frequent entries are scored. It knows only those, and their words."""

    def __init__(self, get: Callable[[str, int], int], size: int) -> None:
        self.get = get
        self._size = size

    def __len__(self) -> int:
        return self._size


def _export(phrases: Any) -> tuple[dict[str, float], set[tuple[str, ...]]]:
    """Return the phrases with their scores, and the runs of words that are spelt like one but are not joined."""
    splits = functools.partial(_splits, phrases.delimiter, phrases.connector_words)

    def end_words(entry: str) -> Iterator[str]:
        for first, last, _ in splits(entry):
            yield from (first, last)

    scorer = phrases
    counts = vars(phrases)["vocab"]
    if not applying.is_ours(phrases, "score_candidate"):
        entries = list(phrases.vocab)
    elif isinstance(counts, compiled.Counts):
        entries, get = counts.frequent(applying.least_count(phrases), end_words)
        scorer = disguise.twin(phrases, gensim_api.Phrases)
        vars(scorer)["vocab"] = _SomeCounts(get, len(counts))
    else:
        entries = applying.possible(phrases)
    found: dict[str, float] = {}
    apart: set[tuple[str, ...]] = set()
    for entry in entries:
        if phrases.delimiter not in entry:
            continue
        ways = {(a, *between, b): scorer.score_candidate(a, b, between) for a, b, between in splits(entry)}
        if joined := [(phrase, score) for phrase, score in ways.values() if score is not None]:
            phrase, score = max(joined, key=lambda pair: pair[1])
            found[phrase] = score
            apart.update(run for run, (_, score) in ways.items() if score is None)
    return found, apart


def _cuts(text: str, delimiter: str) -> Iterator[tuple[str, str]]:
    at = -1
    while (at := text.find(delimiter, at + 1)) >= 0:
        yield text[:at], text[at + len(delimiter) :]


def _splits(delimiter: str, connectors: Any, entry: str) -> Iterator[tuple[str, str, list[str]]]:
    """Yield each way of reading an entry as a first word, a last word, and the connectors between them."""
    for first, rest in _cuts(entry, delimiter):
        pending: list[tuple[str, list[str]]] = [(rest, [])] if first and first not in connectors else []
        while pending:
            last, between = pending.pop()
            if last not in connectors:
                yield first, last, between
            if connectors:
                pending += [(b, [*between, a]) for a, b in _cuts(last, delimiter) if a in connectors and b != last]


def _count(
    use: Use,
    sentences: Any,
    max_vocab_size: float,
    delimiter: str,
    connector_words: Any,
    progress_per: int,
) -> tuple[int, compiled.Counts, int]:
    logger.info("collecting all words and their counts")
    with bars.counting(use.progress, "phrases", "words") as add:
        least, counts, words = compiled.count(
            applying.texts(sentences, use), delimiter, connector_words, max_vocab_size, add
        )
    logger.info("collected %i token types (unigram + bigrams) from a corpus of %i words", len(counts), words)
    return least, counts, words
