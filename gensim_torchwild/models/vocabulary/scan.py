"""The scan of a corpus for its vocabulary: gensim's own loop, or a count in compiled code with the same result."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import itertools
import logging
import types
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._options import Torchwild
from ...corpus.arrays import IntegerTexts
from ...corpus.errors import fault_of, naming_bad_files
from ...corpus.iterables import Chunk, chunks
from ...corpus.jobs import LARGE_CHUNKS
from ...corpus.recording import Recorder, Recording
from ...corpus.sources import Mapper
from ...corpus.spool import NoRoomError
from ...corpus.text.counting import add_up, count_range
from ...corpus.text.files import TextFiles, ranges
from ...system.threads import threaded_map
from ..reading import mistakes
from ..reading.inputs import Input
from ..training import planning
from ..training.spec import outline_of
from ..training.state import state_of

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
        self, model: Any, options: Torchwild, gensims: Callable[..., Any], corpus: Any, progress_per: int
    ) -> None:
        """`gensims` is gensim's `_scan_vocab` for this kind of model."""
        self._model, self._options, self._gensims, self._progress_per = model, options, gensims, progress_per
        self._corpus, self._state = Input(model, corpus), state_of(model)
        self._watch = mistakes.Watch(self._corpus.tagged, self._state.known_tags, 4 * model.vector_size)
        self._next_plan: float = planning.FEW_WORDS

    def run(self, trim_rule: Any, subclassed: bool) -> tuple[int, int]:
        """Set `raw_vocab` and the tags, and give the numbers of words and of texts."""
        corpus = self._corpus
        mistakes.check_type(corpus.given)
        texts = corpus.texts()
        if subclassed or not planning.counts_fast(self._model, self._options, corpus):
            words, count = self._by_gensim(texts, trim_rule)
        else:
            constructing = self._state.constructing
            keep = constructing is not None and planning.keeps_ids(
                self._model, self._options, corpus, constructing.disturbed
            )
            words, count, recording = self._fast(texts, keep)
            if constructing and keep:
                constructing.scanned = recording
        mistakes.check_words(self._model.raw_vocab, count, corpus.origins)
        return words, count

    def _has_read(self, words: float) -> None:
        if words >= self._next_plan:
            settings = outline_of(self._model, self._options)
            started = planning.start_early(self._model, self._options, settings, self._corpus, words)
            self._next_plan = np.inf if started else words + _WORDS_BETWEEN_PLANS

    def _by_gensim(self, texts: Iterable[Any], trim_rule: Any) -> tuple[int, int]:
        current: tuple[int, Any] | None = None  # None while the corpus itself is running

        def counted() -> Iterator[Any]:
            nonlocal current
            words = 0
            for current in enumerate(self._watch.over(texts)):
                yield current[1]
                words += len(current[1].words if self._corpus.tagged else current[1])
                self._has_read(words)
                current = None

        try:
            found: tuple[int, int] = self._gensims(self._model, counted(), self._progress_per, trim_rule)
        except (TypeError, AttributeError) as error:
            if fault := current and fault_of(current[1], current[0], self._corpus.tagged):
                raise fault from error
            raise
        return found

    def _fast(self, texts: Iterable[Any], keep: bool) -> tuple[int, int, Recording | None]:
        corpus = self._corpus
        if corpus.numbers is None and not corpus.files:
            return self._count_texts(texts if corpus.plain is None else corpus.plain, keep)
        self._has_read(corpus.guess_words(self._model))
        if corpus.files:
            recording = self._count_files(corpus.files, keep)
        else:
            assert corpus.numbers is not None
            # Workers look integers up as quickly as codes, so those are never kept.
            integers = isinstance(corpus.numbers, IntegerTexts)
            recording = corpus.numbers.record(False) if isinstance(corpus.numbers, IntegerTexts) else corpus.numbers
            keep = keep and not integers
            if corpus.tagged:
                self._count_tags(zip(np.diff(recording.word_bounds).tolist(), recording.tag_lists(), strict=True))
        self._set_counts(recording.words, recording.counts)
        return int(recording.word_bounds[-1]), len(recording), recording if keep else None

    def _count_files(self, files: TextFiles, keep: bool) -> Recording:
        threads = planning.thread_count(self._model)
        mapper = functools.partial(threaded_map, threads=threads)
        counters: contextlib.AbstractContextManager[tuple[Mapper, int]] = contextlib.nullcontext((mapper, threads))
        if self._options.distributed:
            from ...engine.distributed import scanning

            counters = scanning.shared(files, mapper, threads, trains=self._state.constructing is not None)
        with counters as (count_all, cores), naming_bad_files(files.paths):
            parts = ranges(files, min(files.size() // cores + 1, _LARGEST_RANGE))
            recording = add_up(files, count_all(functools.partial(count_range, keep_codes=keep), parts))
        if not self._corpus.tagged:
            return recording
        self._model.dv.index_to_key = list(range(len(recording)))
        numbers = np.arange(len(recording) + 1, dtype=np.int64)
        return dataclasses.replace(recording, tag_bounds=numbers, tags=numbers[:-1])

    def _count_texts(self, texts: Iterable[Any], keep: bool) -> tuple[int, int, Recording | None]:
        tagged = self._corpus.tagged
        recorder, words, count = Recorder(tagged), 0, 0

        def counted() -> Iterator[Chunk]:
            nonlocal words, count, keep
            for chunk in filter(None, chunks(self._watch.over(texts), tagged, LARGE_CHUNKS)):
                if -count % self._progress_per < len(chunk.texts):
                    _gensim_logger.info(
                        "PROGRESS: at text #%i, processed %i words, keeping %i word types",
                        count, words, len(recorder.tokens.words),
                    )  # fmt: skip
                codes = recorder.tokens.add(chunk)
                try:
                    if keep:
                        recorder.keep(chunk, codes)
                except NoRoomError:
                    keep = False
                words, count = words + chunk.words, count + len(chunk.texts)
                self._has_read(words)
                yield chunk

        def documents(chunk: Chunk) -> Iterable[tuple[int, Any]]:
            with chunk.naming_faults():
                set(chunk.flat_tags())
            return zip(map(len, chunk.texts), chunk.tags or (), strict=True)

        if tagged:
            self._count_tags(itertools.chain.from_iterable(map(documents, counted())), watched=True)
        else:
            for _ in counted():
                pass
        if self._watch.first_string is not None:  # for gensim to give its own warning
            odd = _Document(self._watch.first_string[:0], ()) if tagged else self._watch.first_string[:0]
            self._gensims(types.SimpleNamespace(max_vocab_size=None, dv=types.SimpleNamespace()), [odd], 1, None)
        self._set_counts(recorder.tokens.words, recorder.tokens.counts)
        return words, count, recorder.finish() if keep else None

    def _count_tags(self, documents: Iterable[tuple[int, Any]], watched: bool = False) -> None:
        """Takes the length and the tags of each document."""
        stand_in = functools.lru_cache(maxsize=4096)(_Length)
        bare: Iterable[Any] = (_Document(stand_in(length), tags) for length, tags in documents)
        self._gensims(self._model, bare if watched else self._watch.over(bare), 2**62, None)

    def _set_counts(self, words: list[Any], counts: Any) -> None:
        self._model.raw_vocab = defaultdict(int, zip(words, counts.tolist(), strict=True))
