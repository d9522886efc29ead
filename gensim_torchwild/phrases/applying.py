"""Applying phrases: to one text in Python, and to `phrases[texts]` in compiled code."""

from __future__ import annotations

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
from ..inputs import cached, readers
from ..inputs.recognise import Use, kind_for, recognise, streamed
from ..native import jit
from .backends import options_for
from .compiled import Phraser

#: The attribute in which frozen phrases keep the runs of words that are spelt as a phrase, but are not one.
APART = "_torchwild_apart"
#: Setting up compiled code takes as long as phrasing this many words one text at a time.
_FEW_WORDS = 20_000


def is_ours(phrases: Any, *names: str) -> bool:
    """Return whether compiled code can stand in for these methods, as no subclass overrides them."""
    return gensim_api.is_stock(phrases, *names) and isinstance(phrases.delimiter, str) and not jit.DISABLED


def least_count(phrases: Any) -> Any:
    """Return the lowest count at which an entry of a model's `vocab` could score above its threshold."""
    rare_fail = phrases.scoring is npmi_scorer or (phrases.scoring is original_scorer and phrases.threshold >= 0)
    return phrases.min_count if rare_fail else 1


def possible(phrases: Any) -> list[Any]:
    least = least_count(phrases)
    return [entry for entry, count in phrases.vocab.items() if count >= least]


def view(phrases: Any) -> Any:
    """Return a stand-in for gensim's methods to run on. It shares the attributes, and shows `vocab` as it is stored."""
    found = _namespace(type(phrases).__name__)()
    found.__dict__ = vars(phrases)
    return found


@functools.cache
def _namespace(name: str) -> type:
    return type(name, (), {each: gensim_api.phrases[each] for each in ("__str__", "_learn_vocab")})


def one_text(phrases: Any, text: Any) -> list[str] | None:
    """Return `phrases[text]`, scoring only candidates that the model has. Return None if gensim's loop is needed."""
    if "" in text or (disguise.is_users(phrases) and not is_ours(phrases, "analyze_sentence", "score_candidate")):
        return None
    connectors = phrases.connector_words
    try:
        # Candidate `k` runs from the word at `places[k]` to the one at `places[k + 1]`.
        places = [at for at, word in enumerate(text) if word not in connectors] if connectors else range(len(text))
        runs = [text[a : b + 1] for a, b in pairwise(places)] if connectors else pairwise(text)
        candidates = list(map(phrases.delimiter.join, runs))
    except TypeError:
        return None
    frozen = isinstance(phrases, gensim_api.FrozenPhrases)
    if frozen:
        table = phrases.phrasegrams
        least = phrases.threshold
        score = phrases.score_candidate
    else:
        table = phrases.vocab
        least = least_count(phrases)
        score = functools.partial(gensim_api.phrases["score_candidate"], view(phrases))
    needs_no_score = frozen and APART not in vars(phrases)
    found: list[str] = []
    done = 0
    for k in compress(range(len(candidates)), map(table.__contains__, candidates)):
        first = places[k]
        last = places[k + 1]
        value = table[candidates[k]]
        if first < done or not (value > least if frozen else value >= least):
            continue
        if needs_no_score or score(text[first], text[last], list(text[first + 1 : last]))[1] is not None:
            found += text[done:first]
            found.append(candidates[k])
            done = last + 1
    found += text[done:]
    return found


def is_phrased(corpus: Any) -> bool:
    if type(corpus) not in (TransformedCorpus, Phrased) or corpus.chunksize:
        return False
    known = isinstance(corpus.obj, (gensim_api.Phrases, gensim_api.FrozenPhrases))
    return known and is_ours(corpus.obj, "__getitem__", "analyze_sentence", "score_candidate")


def is_known_corpus(given: Any) -> bool:
    """Return whether something is known to hold texts, so that `phrases[given]` need not look at its first item."""
    while is_phrased(given):
        given = given.corpus
    return cached.recording_of(given) is not None


def use_of(phrases: Any, outer: Use) -> Use:
    """Return how the texts beneath some phrases are read. They are cached if the phrases or their reader say so."""
    options = options_for(phrases)
    if options and options.cache_corpus:
        return Use(cached=True, progress=options.progress)
    return Use(cached=outer.cached, progress=outer.progress)


def is_at_rest(corpus: Any, use: Use) -> bool:
    """Return whether a corpus may be read again, or ahead of its consumer, with the same result."""
    if is_phrased(corpus):
        return is_at_rest(corpus.corpus, use_of(corpus.obj, use))
    if use.cached:
        return True
    if files := readers.origins(corpus):
        return all(map(readers.is_local, files))
    return hasattr(corpus, "_recording") or (type(corpus) in (list, tuple) and set(map(type, corpus)) <= {list, tuple})


def phraser(phrases: Any) -> Phraser:
    def judge(first: str, between: list[str], last: str) -> bool:
        return phrases.score_candidate(first, last, between)[1] is not None

    if not isinstance(phrases, gensim_api.FrozenPhrases):
        return Phraser(possible(phrases), judge, phrases.delimiter, phrases.connector_words)
    joined = [each for each, score in phrases.phrasegrams.items() if score > phrases.threshold]
    return Phraser(joined, judge if APART in vars(phrases) else None, phrases.delimiter, phrases.connector_words)


def texts(corpus: Any, use: Use) -> Iterable[Any]:
    """Return any corpus as something that is fast to read through."""
    if is_phrased(corpus):
        return _ReadAhead(corpus, use)
    if type(corpus) in (list, tuple):
        return corpus
    found = recognise(corpus, use)
    return found.items if isinstance(found, Streamed) else found


@kind_for.register(TransformedCorpus)
def _(corpus: Any, use: Use) -> Texts:
    """The phrases are applied once if the texts cannot change, and otherwise in each epoch."""
    if not is_phrased(corpus) or use.tagged:
        return streamed(corpus, use)
    if is_at_rest(corpus, use):
        try:
            found = Stored(phraser(corpus.obj).record(texts(corpus.corpus, use_of(corpus.obj, use))))
        except NoRoomError:
            if use.cached:
                raise
        else:
            found.renew = None if use.cached else functools.partial(kind_for, corpus, use)
            if use.cached and not len(found.recording):  # the stream beneath may have been spent
                found.rereadable = type(corpus.corpus) in (list, tuple)
            return found
    return streamed(_ReadAhead(corpus, use), use)


class _ReadAhead:
    """`phrases[texts]`, phrased in compiled code a chunk at a time."""

    def __init__(self, corpus: Any, use: Use) -> None:
        self._corpus = corpus
        self._use = use_of(corpus.obj, use)

    def __iter__(self) -> Iterator[list[str]]:
        return phraser(self._corpus.obj).texts(texts(self._corpus.corpus, self._use))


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
        ahead = is_phrased(self) and is_at_rest(self, Use()) and _repays_table(self)
        return iter(_ReadAhead(self, Use())) if ahead else super().__iter__()
