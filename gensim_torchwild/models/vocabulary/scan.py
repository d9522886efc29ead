"""The scan of a corpus for its vocabulary: gensim's own loop, or a count in compiled code with the same result."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import logging
import types
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._options import Torchwild
from ...bridge.protocols import Model
from ...bridge.state import state_of
from ...corpus.arrays import IntegerTexts
from ...corpus.errors import fault_of, naming_bad_files
from ...corpus.iterables import Chunk
from ...corpus.recording import Recording, record
from ...corpus.sources import Mapper
from ...corpus.text.counting import add_up, count_range
from ...corpus.text.files import TextFiles, ranges
from ...corpus.walks import WalkedTexts
from ...inputs import mistakes
from ...inputs.inputs import Input
from ...inputs.padding import TEXTS_JUDGED
from ...system import bars
from ...system.threads import threaded_map
from ..training import planning
from ..training.spec import outline_of

_gensim_logger = logging.getLogger("gensim.models.word2vec")

_LARGEST_RANGE = 1 << 26
#: How often, in words, the scan asks whether to start worker processes.
_WORDS_BETWEEN_PLANS = 500_000


class _Document(NamedTuple):
    words: Any
    tags: Any


class _Length:
    """Stands for a document's words in gensim's scan, which is left to count only tags."""

    def __init__(self, length: int) -> None:
        self._length = length

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        return iter(())


class Scan:
    def __init__(
        self, model: Model, options: Torchwild, gensims: Callable[..., Any], corpus: Any, progress_per: int
    ) -> None:
        """`gensims` is gensim's `_scan_vocab` for this kind of model."""
        self._model, self._options, self._gensims, self._progress_per = model, options, gensims, progress_per
        self._corpus, self._state = Input(model, corpus), state_of(model)
        self._watch = mistakes.Watch(self._corpus.tagged, self._state.known_tags, 4 * model.vector_size)
        self._next_plan: float = planning.FEW_WORDS
        self._words = 0

    def run(self, trim_rule: Any, subclassed: bool) -> tuple[int, int]:
        """Set `raw_vocab` and the tags, and give the numbers of words and of texts."""
        model, corpus, constructing = self._model, self._corpus, self._state.constructing
        mistakes.check_type(corpus.given)
        with bars.counting(self._options.progress, "vocabulary", "words") as self._advance:
            if subclassed or not planning.counts_fast(model, self._options, corpus):
                pruning = mistakes.Pruning(model, trim_rule)
                words, count = self._by_gensim(corpus.texts(), pruning if model.max_vocab_size else trim_rule)
                pruning.warn()
            else:
                keep = constructing is not None and planning.keeps_ids(self._options, corpus, constructing.disturbed)
                recording = self._fast(keep)
                words, count = int(recording.word_bounds[-1]), len(recording)
                if constructing and keep and recording.has_codes:
                    constructing.scanned = corpus.identity(), recording
        self._watch.padding.warn()
        mistakes.check_words(model.raw_vocab, count, corpus.origins)
        return words, count

    def _has_read(self, words: int, expected: float = 0) -> None:
        """That many more. Worker processes start as soon as the corpus is known to be large enough for them."""
        self._words += words
        self._advance(words)
        if (known := max(self._words, expected)) >= self._next_plan:
            started = planning.start_early(self._model, self._options, outline_of(self._model, self._options), known)
            self._next_plan = np.inf if started else known + _WORDS_BETWEEN_PLANS

    def _by_gensim(self, texts: Iterable[Any], trim_rule: Any) -> tuple[int, int]:
        current: tuple[int, Any] | None = None  # None while the corpus itself is running

        def counted() -> Iterator[Any]:
            nonlocal current
            for current in enumerate(self._watch.over(texts)):
                yield current[1]
                self._has_read(len(current[1].words if self._corpus.tagged else current[1]))
                current = None

        try:
            found: tuple[int, int] = self._gensims(self._model, counted(), self._progress_per, trim_rule)
        except (TypeError, AttributeError) as error:
            if fault := current and fault_of(current[1], current[0], self._corpus.tagged):
                raise fault from error
            raise
        return found

    def _fast(self, keep: bool) -> Recording:
        corpus = self._corpus
        if corpus.files:
            self._has_read(0, corpus.guess_words())
            recording = self._count_files(corpus.files, keep)
        elif isinstance(corpus.numbers, WalkedTexts):
            recording = corpus.numbers.counted
            self._has_read(int(recording.word_bounds[-1]))
        elif corpus.numbers is None:
            recording = self._count_texts(corpus.texts() if corpus.plain is None else corpus.plain, keep)
        else:
            self._has_read(int(corpus.numbers.word_bounds[-1]))
            # Workers look integers up as quickly as codes, so those are never kept.
            recording = corpus.numbers.record(False) if isinstance(corpus.numbers, IntegerTexts) else corpus.numbers
        if corpus.files or corpus.numbers is not None:
            self._watch.padding.look_over(corpus.sample(TEXTS_JUDGED))
        if corpus.tagged:
            self._count_tags(recording, watched=corpus.numbers is None)
        self._model.raw_vocab = defaultdict(int, zip(recording.words, recording.counts.tolist(), strict=True))
        return recording

    def _count_files(self, files: TextFiles, keep: bool) -> Recording:
        threads = planning.thread_count(self._model)
        mapper = functools.partial(threaded_map, threads=threads)
        counters: contextlib.AbstractContextManager[tuple[Mapper, int]] = contextlib.nullcontext((mapper, threads))
        if self._options.distributed:
            from ...engine.distributed import scanning

            counters = scanning.shared(files, mapper, threads, trains=self._state.constructing is not None)
        with counters as (count_all, cores), naming_bad_files(files.paths):
            parts = ranges(files, min(files.size() // cores + 1, _LARGEST_RANGE))
            counted = count_all(functools.partial(count_range, keep_codes=keep), parts)
            recording = add_up(files, counted, self._advance)
        if not self._corpus.tagged:
            return recording
        numbers = np.arange(len(recording) + 1, dtype=np.int64)
        return dataclasses.replace(recording, tag_bounds=numbers, tags=numbers[:-1])

    def _count_texts(self, texts: Iterable[Any], keep: bool) -> Recording:
        def seen(chunk: Chunk, distinct: int) -> None:
            if -chunk.position % self._progress_per < len(chunk.texts):
                _gensim_logger.info(
                    "PROGRESS: at text #%i, processed %i words, keeping %i word types",
                    chunk.position, self._words, distinct,
                )  # fmt: skip
            self._has_read(chunk.words)

        tagged = self._corpus.tagged
        recording = record(self._watch.over(texts), tagged, "if there is room" if keep else "unwanted", seen)
        if self._watch.first_string is not None:  # for gensim to give its own warning
            odd = _Document(self._watch.first_string[:0], ()) if tagged else self._watch.first_string[:0]
            self._gensims(types.SimpleNamespace(max_vocab_size=None, dv=types.SimpleNamespace()), [odd], 1, None)
        return recording

    def _count_tags(self, recording: Recording, watched: bool) -> None:
        if not recording.tag_names and (highest := int(recording.tags.max(initial=-1))) < len(recording):
            self._model.dv.index_to_key = list(range(highest + 1))
            return
        lengths = map(functools.lru_cache(maxsize=4096)(_Length), np.diff(recording.word_bounds).tolist())
        bare = map(_Document, lengths, recording.tag_lists())
        self._gensims(self._model, bare if watched else self._watch.over(bare), 2**62, None)
