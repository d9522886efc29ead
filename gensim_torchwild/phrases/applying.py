"""Recognising `phrases[texts]`, so that the phrases are applied in compiled code."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable, Iterator
from itertools import compress, pairwise
from typing import Any

from gensim.interfaces import TransformedCorpus
from gensim.models.phrases import npmi_scorer, original_scorer

from ..bridge import disguise, gensim_api
from ..corpus.job import Texts
from ..corpus.recording import NoRoomError
from ..corpus.stored import Stored
from ..corpus.streamed import Streamed
from ..inputs import readers
from ..inputs.recognise import Use, kind_for, recognise, streamed
from ..native import jit
from .compiled import Phraser

#: The attribute in which frozen phrases keep the runs of words that are spelt as a phrase, but are not one.
APART = "_torchwild_apart"
_FEW_WORDS = 20_000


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


def view(phrases: Any) -> Any:
    """For gensim's methods: the same attributes, with `vocab` as it is stored and as quick to reach as any other."""
    found = _namespace(type(phrases).__name__)()
    found.__dict__ = vars(phrases)
    return found


@functools.cache
def _namespace(name: str) -> type:
    return type(name, (), {each: gensim_api.phrases[each] for each in ("__str__", "_learn_vocab")})


def one_text(phrases: Any, text: Any) -> list[str] | None:
    """`phrases[text]`, which scores only the candidates that the model has. None if it needs gensim's own loop."""
    if "" in text or (disguise.is_users(phrases) and not is_ours(phrases, "analyze_sentence", "score_candidate")):
        return None
    connectors, frozen = phrases.connector_words, isinstance(phrases, gensim_api.FrozenPhrases)
    table, least = (phrases.phrasegrams, phrases.threshold) if frozen else (phrases.vocab, least_count(phrases))
    try:
        places = [at for at, word in enumerate(text) if word not in connectors] if connectors else range(len(text))
        runs = [text[a : b + 1] for a, b in pairwise(places)] if connectors else pairwise(text)
        spelt = list(map(phrases.delimiter.join, runs))
    except TypeError:
        return None
    found, done, certain = list[str](), 0, frozen and APART not in vars(phrases)
    score = functools.partial(gensim_api.phrases["score_candidate"], view(phrases))
    score = phrases.score_candidate if frozen else score
    for k in compress(range(len(spelt)), map(table.__contains__, spelt)):
        first, last, value = places[k], places[k + 1], table[spelt[k]]
        if first < done or not (value > least if frozen else value >= least):
            continue
        if certain or score(text[first], text[last], list(text[first + 1 : last]))[1] is not None:
            found += text[done:first]
            found.append(spelt[k])
            done = last + 1
    found += text[done:]
    return found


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
    if is_phrased(corpus):
        return _ReadAhead(corpus)
    found = recognise(corpus, Use())
    return found.items if isinstance(found, Streamed) else found


@kind_for.register(TransformedCorpus)
def _(corpus: Any, use: Use) -> Texts:
    """The phrases are applied once if the texts cannot change, and otherwise in each epoch."""
    if not is_phrased(corpus) or use.tagged:
        return streamed(corpus, use)
    with contextlib.suppress(NoRoomError):
        if is_at_rest(corpus):
            found = Stored(phraser(corpus.obj).record(texts(corpus.corpus)))
            found.renew = None if use.cached else functools.partial(kind_for, corpus, use)
            return found
    return streamed(_ReadAhead(corpus), use)


class _ReadAhead:
    def __init__(self, corpus: Any) -> None:
        self._corpus = corpus

    def __iter__(self) -> Iterator[list[str]]:
        return phraser(self._corpus.obj).texts(texts(self._corpus.corpus))


def _repays_table(corpus: Any) -> bool:
    """Making the table of phrases takes as long for each entry as one text at a time does for each word."""
    inner = corpus.corpus
    while is_phrased(inner):
        inner = inner.corpus
    entries = len(vars(corpus.obj).get("vocab") or getattr(corpus.obj, "phrasegrams", ()))
    return type(inner) not in (list, tuple) or sum(map(len, inner)) > entries + _FEW_WORDS


@disguise.stands_for(TransformedCorpus)
class Phrased(TransformedCorpus, disguise.Disguised):
    """What `phrases[texts]` gives. Texts that the user's code makes are still taken one at a time."""

    def __iter__(self) -> Iterator[Any]:
        ahead = is_phrased(self) and is_at_rest(self) and _repays_table(self)
        return iter(_ReadAhead(self)) if ahead else super().__iter__()
