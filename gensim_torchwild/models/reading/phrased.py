"""Recognising `phrases[texts]`, so that the phrases are applied in compiled code."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from gensim.interfaces import TransformedCorpus
from gensim.models.phrases import npmi_scorer, original_scorer

from ...corpus.text.phrases import Phraser
from ...native import jit
from .. import disguise, gensim_api
from . import readers

#: The attribute in which frozen phrases keep the runs of words that are spelt as a phrase, but are not one.
APART = "_torchwild_apart"


def is_ours(phrases: Any, *names: str) -> bool:
    """Whether compiled code can stand in for these methods, as none is a subclass's own."""
    return gensim_api.is_stock(phrases, *names) and isinstance(phrases.delimiter, str) and not jit.DISABLED


def least_count(phrases: Any) -> Any:
    """Of an entry of a model's `vocab` that could score above its threshold."""
    rare_fail = phrases.scoring is npmi_scorer or (phrases.scoring is original_scorer and phrases.threshold >= 0)
    return phrases.min_count if rare_fail else 1


def possible(phrases: Any) -> list[Any]:
    least = least_count(phrases)
    return [entry for entry, count in phrases.vocab.items() if count >= least]


def is_phrased(corpus: Any) -> bool:
    if type(corpus) not in (TransformedCorpus, Phrased) or corpus.chunksize:
        return False
    known = isinstance(corpus.obj, (gensim_api.Phrases, gensim_api.FrozenPhrases))
    return known and is_ours(corpus.obj, "__getitem__", "analyze_sentence", "score_candidate")


def is_at_rest(corpus: Any) -> bool:
    """Whether reading it again, or ahead, runs none of the user's code and gives the same texts."""
    if is_phrased(corpus):
        return is_at_rest(corpus.corpus)
    if files := readers.origins(corpus):
        return all(map(readers.is_local, files))
    return hasattr(corpus, "_recording") or (type(corpus) in (list, tuple) and set(map(type, corpus)) <= {list, tuple})


def phraser(phrases: Any) -> Phraser:
    rules = phrases.delimiter, phrases.connector_words

    def judge(first: str, between: list[str], last: str) -> bool:
        return phrases.score_candidate(first, last, between)[1] is not None

    if isinstance(phrases, gensim_api.FrozenPhrases):
        joined = [each for each, score in phrases.phrasegrams.items() if score > phrases.threshold]
        return Phraser(joined, judge if APART in vars(phrases) else None, *rules)
    return Phraser(possible(phrases), judge, *rules)


def texts(corpus: Any) -> Iterable[Any]:
    """Any corpus, ready to be read through."""
    return _ReadAhead(corpus) if is_phrased(corpus) else readers.cleaned(corpus)


class _ReadAhead:
    def __init__(self, corpus: Any) -> None:
        self._corpus = corpus

    def __iter__(self) -> Iterator[list[str]]:
        return phraser(self._corpus.obj).texts(texts(self._corpus.corpus))


#: Making the table of phrases takes as long as gensim does for about this many texts.
_FEW_TEXTS = 100


@disguise.stands_for(TransformedCorpus)
class Phrased(TransformedCorpus, disguise.Disguised):
    """What `phrases[texts]` gives. Texts that the user's code makes are still taken one at a time."""

    def __iter__(self) -> Iterator[Any]:
        few = type(self.corpus) in (list, tuple) and len(self.corpus) < _FEW_TEXTS
        return iter(_ReadAhead(self)) if not few and is_phrased(self) and is_at_rest(self) else super().__iter__()
