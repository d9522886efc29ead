"""The scan of a corpus for its vocabulary: gensim's own loop, or a count in compiled code with the same result."""

from __future__ import annotations

import contextlib
import functools
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import compress, repeat
from typing import Any

import numpy as np

from ..._options import Torchwild
from ...bridge import gensim_api
from ...bridge.protocols import Model
from ...bridge.state import state_of
from ...corpus.errors import fault_of
from ...corpus.job import Counting, Mapper, Texts
from ...corpus.recording import Recording
from ...inputs import mistakes
from ...inputs.recognise import recognise
from ...system import bars
from ...system.threads import threaded_map
from ...vectors.key_list import KeyList
from ...vectors.keys import INTEGERS
from ..training import planning
from ..training.spec import outline_of

_gensim_logger = logging.getLogger("gensim.models.word2vec")

#: How often, in words, the scan asks whether to start worker processes.
_WORDS_BETWEEN_PLANS = 500_000


class Scan:
    def __init__(
        self, model: Model, options: Torchwild, gensims: Callable[..., Any], corpus: Any, progress_per: int
    ) -> None:
        """`gensims` is gensim's `_scan_vocab` for this kind of model."""
        self._model, self._options, self._gensims, self._progress_per = model, options, gensims, progress_per
        #: Only a constructor has recognised it already, and that trains next.
        self._trains, self._corpus = isinstance(corpus, Texts), recognise(corpus, planning.use_for(model, options))
        self._next_plan, self._texts, self._words = 0.0, 0, 0

    def run(self, trim_rule: Any) -> tuple[int, int]:
        """Set `raw_vocab` and the tags, and give the numbers of words and of texts."""
        model, corpus = self._model, self._corpus
        stock = gensim_api.is_stock(model, "_scan_vocab", "scan_vocab")
        with bars.counting(self._options.progress, "vocabulary", "words") as self._advance:
            self._has_read(0)
            if stock and planning.counts_fast(model, self._options, corpus):
                words, count = self._fast()
            else:
                pruning = mistakes.Pruning(model, trim_rule)
                words, count = self._by_gensim(pruning if model.max_vocab_size else trim_rule)
                pruning.warn()
        corpus.warn()
        mistakes.refuse_tensors(model.raw_vocab, model.dv.key_to_index if corpus.tagged else ())
        mistakes.check_padding(corpus.sample(mistakes.TEXTS_JUDGED))
        mistakes.check_words(model.raw_vocab, count, corpus.origins)
        return words, count

    def _has_read(self, words: int) -> None:
        """That many more. Worker processes start as soon as the corpus is known to be large enough for them."""
        self._words += words
        self._advance(words)
        if (known := max(self._words, self._corpus.size or 0)) >= self._next_plan and known > planning.FEW_WORDS:
            started = planning.start_early(self._model, self._options, outline_of(self._model, self._options), known)
            self._next_plan = np.inf if started else known + _WORDS_BETWEEN_PLANS

    def _check_rows(self, highest: int, tags: int) -> None:
        mistakes.check_rows(highest, state_of(self._model).known_tags, tags, 4 * self._model.vector_size)

    def _by_gensim(self, trim_rule: Any) -> tuple[int, int]:
        current: tuple[int, Any] | None = None  # None while the corpus itself is running

        def counted() -> Iterator[Any]:
            nonlocal current
            highest: Any = 0
            count = 0
            for current in enumerate(self._corpus):
                yield current[1]
                words, tags = current[1] if self._corpus.tagged else (current[1], ())
                highest, count = max([highest, *(tag for tag in tags if isinstance(tag, INTEGERS))]), count + len(tags)
                self._has_read(len(words))
                current = None
            self._check_rows(int(highest), count)

        try:
            found: tuple[int, int] = self._gensims(self._model, counted(), self._progress_per, trim_rule)
        except TypeError as error:
            if fault := current and fault_of(current[1], current[0], self._corpus.tagged):
                raise fault from error
            raise
        return found

    def _seen(self, texts: int, words: int) -> None:
        if -self._texts % self._progress_per < texts:
            _gensim_logger.info("PROGRESS: at text #%i, processed %i words", self._texts, self._words)
        self._texts += texts
        self._has_read(words)

    def _fast(self) -> tuple[int, int]:
        threads = planning.thread_count(self._model)
        mapper = functools.partial(threaded_map, threads=threads)
        counters: contextlib.AbstractContextManager[tuple[Mapper, int]] = contextlib.nullcontext((mapper, threads))
        if self._options.distributed and self._corpus.files:
            from ...engine.distributed import agreement

            counters = agreement.shared_scan(self._corpus.files, mapper, threads, self._trains)
        with counters as how:
            recording = self._corpus.count(Counting(self._seen, *how))
        if self._corpus.tagged:
            self._count_tags(recording)
        self._model.raw_vocab = defaultdict(int, zip(recording.words, recording.counts.tolist(), strict=True))
        return int(recording.word_bounds[-1]), len(recording)

    def _count_tags(self, found: Recording) -> None:
        """As in gensim: the integers are rows, up to the highest, and the other tags follow with their counts."""
        dv, names, named = self._model.dv, found.tag_names, found.tags < 0
        is_name = ~np.fromiter(map(isinstance, names, repeat(INTEGERS)), np.bool_, len(names))
        highest = int(max([found.tags.max(initial=-1), *compress(names, ~is_name)]))
        self._check_rows(highest, len(found.tags))
        dv.index_to_key = KeyList([*range(highest + 1), *compress(names, is_name)])
        dv.key_to_index = dict(zip(dv.index_to_key[highest + 1 :], range(highest + 1, len(dv)), strict=True))
        lengths = np.diff(found.word_bounds).repeat(np.diff(found.tag_bounds))[named]
        for name, amounts in (("word_count", lengths), ("doc_count", None)) if dv.key_to_index else ():
            counts = np.bincount(~found.tags[named], amounts, len(names))[is_name]
            dv.expandos[name] = np.concatenate([np.zeros(highest + 1), counts]).astype(np.int64)
