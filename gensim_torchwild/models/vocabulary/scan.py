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
from ...bridge import disguise, gensim_api
from ...bridge.protocols import Model
from ...bridge.state import state_of
from ...corpus.errors import fault_of
from ...corpus.job import FEW_WORDS, Counting, Mapper, Texts
from ...corpus.recording import Recording
from ...inputs import mistakes
from ...inputs.recognise import recognise
from ...inputs.values import plain, plain_number
from ...system import bars
from ...system.threads import threaded_map
from ...vectors.keys import INTEGERS
from ..training import planning

_gensim_logger = logging.getLogger("gensim.models.word2vec")
logger = logging.getLogger("gensim_torchwild")


class Scan:
    def __init__(
        self, model: Model, options: Torchwild, gensims: Callable[..., Any], corpus: Any, progress_per: int
    ) -> None:
        """`gensims` is gensim's `_scan_vocab` for this kind of model."""
        self._model = model
        self._options = options
        self._gensims = gensims
        self._progress_per = progress_per
        # Only a constructor passes a corpus that is recognised already, and a constructor trains next.
        self._trains = isinstance(corpus, Texts)
        self._corpus = recognise(corpus, planning.use_for(model, options))
        self._texts = 0
        self._words = 0

    def run(self, trim_rule: Any) -> tuple[int, int]:
        """Set `raw_vocab` and the tags, and return the numbers of words and of texts."""
        model = self._model
        corpus = self._corpus
        with bars.counting(self._options.progress, "vocabulary", "words") as self._advance:
            self._has_read(0)
            if self._counts_fast():
                words, count = self._fast()
            else:
                pruning = mistakes.Pruning(model, trim_rule)
                words, count = self._by_gensim(pruning if model.max_vocab_size else trim_rule)
                pruning.warn()
        if corpus.is_column:  # its rows may be lists of NumPy's scalars
            model.raw_vocab = defaultdict(int, zip(plain(list(model.raw_vocab)), model.raw_vocab.values(), strict=True))
        state_of(model).counted_a_stream = corpus.is_stream
        corpus.warn()
        mistakes.refuse_tensors(model.raw_vocab, model.dv.key_to_index if corpus.tagged else ())
        mistakes.check_padding(corpus.sample(mistakes.TEXTS_JUDGED))
        mistakes.check_words(model.raw_vocab, count, corpus.origins)
        return words, count

    def _counts_fast(self) -> bool:
        """Return whether the words are counted in compiled code, rather than by gensim's loop."""
        model = self._model
        wanted = self._options.parallel_vocab
        if model.max_vocab_size and wanted:
            logger.info("parallel_vocab does not apply: max_vocab_size prunes in the order of reading")
        if model.max_vocab_size or not gensim_api.is_stock(model, "_scan_vocab", "scan_vocab"):
            return False
        if self._corpus.tagged and disguise.overrides(model.dv, "set_vecattr"):
            return False
        if wanted is not None:
            return bool(wanted)
        return self._corpus.numeric or self._corpus.size is None or self._corpus.size >= FEW_WORDS

    def _has_read(self, words: int) -> None:
        self._words += words
        self._advance(words)

    def _check_rows(self, highest: int, tags: int) -> None:
        mistakes.check_rows(highest, state_of(self._model).known_tags, tags, 4 * self._model.vector_size)

    def _by_gensim(self, trim_rule: Any) -> tuple[int, int]:
        current: tuple[int, Any] | None = None  # the text that gensim has, or None while the corpus itself is running

        def counted() -> Iterator[Any]:
            nonlocal current
            highest: Any = 0
            tags = 0
            for current in enumerate(self._corpus):
                words = text = current[1]
                yield text
                if self._corpus.tagged:
                    words = text.words
                    tags += len(text.tags)
                    highest = max([highest, *(tag for tag in text.tags if isinstance(tag, INTEGERS))])
                self._has_read(len(words))
                current = None
            self._check_rows(int(highest), tags)

        try:
            found: tuple[int, int] = self._gensims(self._model, counted(), self._progress_per, trim_rule)
        except TypeError as error:
            if fault := current and fault_of(current[1], current[0], self._corpus.tagged):
                raise fault from error
            raise
        return found

    def _seen(self, texts: int, words: int) -> None:
        to_next_line = -self._texts % plain_number(self._progress_per)
        if to_next_line < texts:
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
        """As in gensim, the integers up to the highest tag are rows, and the other tags follow with their counts."""
        dv = self._model.dv
        names = found.tag_names
        is_name = ~np.fromiter(map(isinstance, names, repeat(INTEGERS)), np.bool_, len(names))
        highest = int(max([found.tags.max(initial=-1), *compress(names, ~is_name)]))
        self._check_rows(highest, len(found.tags))
        dv.index_to_key = [*range(highest + 1), *compress(names, is_name)]
        dv.key_to_index = dict(zip(dv.index_to_key[highest + 1 :], range(highest + 1, len(dv)), strict=True))
        if not dv.key_to_index:
            return
        named = found.tags < 0
        lengths = np.diff(found.word_bounds).repeat(np.diff(found.tag_bounds))[named]
        for name, amounts in (("word_count", lengths), ("doc_count", None)):
            counts = np.bincount(~found.tags[named], amounts, len(names))[is_name]
            dv.expandos[name] = np.concatenate([np.zeros(highest + 1), counts]).astype(np.int64)
