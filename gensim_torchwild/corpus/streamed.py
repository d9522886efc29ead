"""A corpus of Python objects: a list, or any other iterable.

The thread that reads it does only what needs the GIL. It joins the words of each text into one string, and other
threads count them or look them up.
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..kernels.interface import Job
from ..system.arrays import NOTHING, Array
from ..system.threads import threaded_map
from .chunks import Chunk, Pending, by_slices, is_plain_data, is_record, one_by_one, with_heartbeat
from .errors import fault_of
from .job import LARGE_CHUNKS, Counting, Decoder, Jobs, Limits, Reading, Texts, cut
from .recording import Coded, NoRoomError, Recording, Spool, new_numbering, tag_codes
from .stored import Document, Stored
from .text.lexicon import Lexicon
from .tokens import PLAIN_STRINGS, TokenCounter

#: The size of a list is estimated from this many of its texts.
_TEXTS_SAMPLED = 100
#: The length that is assumed for a text that does not tell its own.
WORDS_A_TEXT = 50
#: `coded` starts its numbering anew after this many distinct words, so that its memory stays bounded.
_MOST_CODED_WORDS = 1 << 19


def _rows(lexicon: Lexicon, words: Array) -> Array:
    """A job's words come as UTF-8, unless the reading thread had to look them up itself."""
    return lexicon.encode_joined(words) if words.dtype == np.uint8 else words


class Streamed(Texts):
    """It is read afresh in every epoch, since its owner may change it, unless nothing can."""

    numeric = False
    remedy = (
        "if the texts are the same in every epoch, read them only once: run python -m gensim_torchwild --cache-corpus, "
        "pass Torchwild(cache_corpus=True), or put them into a Corpus"
    )

    def __init__(self, items: Any, tagged: bool = False, keeps: bool = False) -> None:
        """With `keeps`, training follows the count at once, and so may use its ids."""
        self.items = items
        self.tagged = tagged
        self.rereadable = type(items) in (list, tuple)
        self.is_stream = not self.rereadable
        self._keeps = keeps
        self._stored: Stored | None = None
        self._sample: list[Any] = []
        if self.rereadable:
            self._sample = items[:: len(items) // _TEXTS_SAMPLED + 1]
            if tagged:
                self._sample = [
                    getattr(each, "words", None) if is_record(type(each)) else None for each in self._sample
                ]
            words = sum(operator.length_hint(text, WORDS_A_TEXT) for text in self._sample)
            self.size = len(items) * words / max(len(self._sample), 1)

    def words_of(self, text: Any) -> list[Any]:
        """Return the words of a text that is not a list."""
        return list(itertools.islice(text, len(text)))

    def tags_of(self, tags: Any) -> list[Any]:
        return list(tags)

    def __iter__(self) -> Iterator[Any]:
        for position, item in enumerate(self.items):
            words, tags = self._parts(item, position, keeps_strings=True)  # gensim's loops warn of those
            if self.size is None and position < _TEXTS_SAMPLED:
                self._sample.append(words[:])
            yield Document(words, tags) if self.tagged else words

    def _parts(self, item: Any, position: int, keeps_strings: bool = False) -> tuple[Any, list[Any]]:
        try:
            words, tags = (item.words, item.tags) if self.tagged else (item, [])
            if type(words) is not list:
                listed = self.words_of(words)
                words = words if keeps_strings and type(words) is str else listed
            return words, tags if type(tags) is list else self.tags_of(tags)
        except (TypeError, AttributeError) as error:
            raise fault_of(item, position, self.tagged) or error from None

    def sample(self, count: int) -> Iterable[Any]:
        return self._sample[:count]

    def chunks(
        self, limits: Limits, joins: bool = False, only_str: bool = False, heartbeat: bool = False
    ) -> Iterator[Any]:
        """Make one pass, and yield each `Chunk`. With `heartbeat`, a slow corpus also yields None now and then."""
        pending = Pending(limits, self.tagged)
        rest = self.items
        if type(rest) in (list, tuple):
            yield from by_slices(rest, pending)
            rest = itertools.islice(rest, pending.read, None) if pending.read < len(rest) else None
        if rest is not None:
            yield from one_by_one(with_heartbeat(rest) if heartbeat else rest, pending, self._parts, joins, only_str)
        yield from pending.take(final=True)

    def _read(self, how: Counting, keep: bool, must_keep: bool = False) -> Recording:
        """Read it once, and `keep` the texts as ids. Unless it `must_keep` them, it gives up when there is no room."""
        tokens = TokenCounter()
        tag_names = new_numbering([])
        codes = Spool(np.int32)
        tags = Spool(np.int64)
        word_bounds = Spool(np.int64)
        tag_bounds = Spool(np.int64)
        word_bounds.append([0])
        if self.tagged:
            tag_bounds.append([0])

        def pieces() -> Iterator[tuple[Chunk, Array | None]]:
            words = 0
            for chunk in self.chunks(LARGE_CHUNKS, joins=True, only_str=True):
                self._sample = self._sample or chunk.lists(_TEXTS_SAMPLED)
                word_bounds.append(chunk.word_bounds[1:] + words)
                tag_bounds.append(chunk.tag_bounds[1:] + tags.length)
                with chunk.naming_faults():
                    tags.append(tag_codes(chunk.tags, tag_names))
                for piece in chunk.pieces(LARGE_CHUNKS.job):
                    yield piece, piece.utf8()
                words += chunk.words
                how.seen(len(chunk.texts), chunk.words)

        for found in threaded_map(lambda piece: tokens.add(*piece), pieces(), 1, apart=how.cores > 1):
            try:
                codes.append(found if keep else NOTHING)
            except NoRoomError:
                if must_keep:
                    raise
                keep = False
                codes = Spool(np.int32)
        arrays = word_bounds.finish(), codes.finish(), tag_bounds.finish(), tags.finish()
        recording = Recording(tokens.words, tokens.counts.copy(), *arrays, list(tag_names))
        self._stored = Stored(recording) if keep else None
        return recording

    def record(self, how: Counting) -> Recording:
        return self._read(how, keep=True, must_keep=True)

    def count(self, how: Counting) -> Recording:
        return self._read(how, keep=self._keeps and is_plain_data(self.items, self.tagged))

    def coded(self) -> Iterator[Coded]:
        tokens = TokenCounter()
        for chunk in self.chunks(LARGE_CHUNKS, joins=True, only_str=True):
            if len(tokens.words) > _MOST_CODED_WORDS:
                tokens = TokenCounter()
            codes = [tokens.add(piece, piece.utf8()) for piece in chunk.pieces(LARGE_CHUNKS.job)]
            yield Coded(tokens.words, np.concatenate([np.zeros(0, np.int32), *codes]), chunk.word_bounds)

    def jobs(self, how: Reading) -> Jobs:
        vocabulary = how.vocabulary
        repays = vocabulary.table_repays(how.words)
        if not self._stored and how.epochs > 1 and repays and is_plain_data(self.items, self.tagged):
            self._read(Counting.on(how.workers), keep=True)
        if self._stored:
            return self._stored.jobs(how)
        if not (repays and PLAIN_STRINGS.issuperset(map(type, vocabulary.words))):
            return Decoder(), functools.partial(self._epoch, how, as_utf8=False)
        lexicon = Lexicon.of_vocabulary(vocabulary.trainable())
        return Decoder(functools.partial(_rows, lexicon)), functools.partial(self._epoch, how, as_utf8=True)

    def _epoch(self, how: Reading, as_utf8: bool) -> Iterator[Job | None]:
        """With `as_utf8`, workers look the words up wherever they can."""
        vocabulary = how.vocabulary
        limits = how.limits
        numbers = itertools.count()
        words = 0
        for chunk in self.chunks(limits, joins=as_utf8, heartbeat=True):
            if chunk is None:
                yield None
                continue
            tags = NOTHING
            if chunk.tags:
                with chunk.naming_faults():
                    tags = vocabulary.rows_of_tags(chunk.tags)
            for job in cut(chunk.word_bounds, [len(chunk.texts)], limits, chunk.tag_bounds, tags, chunk.position):
                piece = chunk.piece(*job.words.tolist())
                found = piece.utf8() if as_utf8 else None
                room = limits.most_bytes - 2 * job.word_ends.nbytes - job.tags.nbytes
                if found is None or len(found) > room:
                    with chunk.naming_faults():
                        found = vocabulary.word_rows(itertools.chain.from_iterable(piece.lists()), piece.words)
                yield job._replace(words=found, number=next(numbers), words_before=words + job.words_before)
            words += chunk.words
