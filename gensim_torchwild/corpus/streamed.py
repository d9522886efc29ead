"""A corpus of Python objects: a list, or any other iterable.

The thread that reads it does only what needs the GIL. It joins the words of each text into one string, and other
threads count them or look them up.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import inspect
import itertools
import operator
import types
from collections.abc import Iterable, Iterator
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from ..kernels.interface import Job
from ..system.arrays import NOTHING, Array, bounds_of
from ..system.threads import threaded_map
from .errors import fault_of
from .job import LARGE_CHUNKS, Counting, Decoder, Jobs, Limits, Reading, Texts, cut, job_stops
from .recording import NoRoomError, Recording, Spool, new_numbering, tag_codes
from .stored import Document, Stored
from .text.lexicon import NEWLINE, Lexicon, WordCounter, split_joined

#: A slow corpus lets the engine look at its workers this often, in seconds.
_HEARTBEAT = 0.2
#: For guessing at the size of a list.
_TEXTS_SAMPLED, _WORDS_A_TEXT = 100, 50
#: Another subclass of str may compare in a way that its bytes do not.
PLAIN_STRINGS = frozenset({str, np.str_})
_TEXTS_AT_ONCE = 1024
_join = "\n".join


class Chunk(NamedTuple):
    """The texts of one job, or one long text. Either all are lists of words, or all are `joined` by newlines."""

    position: int  # of the first in the corpus
    texts: list[Any]
    joined: bool
    word_bounds: Array
    tags: list[Any]  # end to end
    tag_bounds: Array

    @property
    def words(self) -> int:
        return int(self.word_bounds[-1])

    def piece(self, start: int, stop: int) -> Chunk:
        """Those words of a long text, so that what is made of them does not grow with it. Other chunks are whole."""
        if self.joined or len(self.texts) > 1 or (start == 0 and stop >= self.words):
            return self
        words = self.texts[0][start:stop]
        return self._replace(texts=[words], word_bounds=bounds_of([len(words)]))

    def lists(self) -> list[Any]:
        return list(map(_split, self.texts, np.diff(self.word_bounds).tolist())) if self.joined else self.texts

    def spelt(self) -> Array | None:
        """Every word and a newline, in UTF-8. None if a word is no string, or holds a newline itself."""
        texts = itertools.compress(self.texts, np.diff(self.word_bounds).tolist())
        try:
            text = _join([*(texts if self.joined else map(_join, texts)), ""]).encode("utf-8", "surrogatepass")
        except TypeError:
            return None
        found = np.frombuffer(text, np.uint8)
        return found if self.joined or np.count_nonzero(found == NEWLINE) == self.words else None

    @contextlib.contextmanager
    def naming_faults(self) -> Iterator[None]:
        """Around code that hashes the words or tags: its `TypeError` will say which text is wrong."""
        try:
            yield
        except TypeError as error:
            for k, words in enumerate(self.lists()):
                bounds = self.tag_bounds[k : k + 2]
                text = types.SimpleNamespace(words=words, tags=self.tags[slice(*bounds)]) if len(bounds) else words
                if fault := fault_of(text, self.position + k, len(bounds) > 0):
                    raise fault from error
            raise


def _split(text: Any, length: int) -> Any:
    return text.split("\n")[:length] if type(text) is str else text


def _chunks(
    position: int, texts: list[Any], lengths: list[int], tags: list[Any], tag_bounds: Array, limits: Limits, final: bool
) -> Iterator[Chunk]:
    word_bounds = bounds_of(lengths)
    for first, stop in itertools.pairwise([0, *job_stops(word_bounds, tag_bounds, limits, final)]):
        own, kinds, bounds = texts[first:stop], set(map(type, texts[first:stop])), tag_bounds[first : stop + 1]
        yield Chunk(
            position + first, list(map(_split, own, lengths[first:stop])) if kinds > {str} else own, kinds == {str},
            word_bounds[first : stop + 1] - word_bounds[first],
            tags[bounds[0] : bounds[-1]] if len(bounds) else [], bounds - bounds[:1],
        )  # fmt: skip


def _is_record(kind: type) -> bool:
    """Whether a class's `words` and `tags` are plain fields, as in a named tuple or a dataclass."""
    fields = (type(None), type(Chunk.position), types.MemberDescriptorType)
    computed = hasattr(kind, "__getattr__") or inspect.isfunction(kind.__getattribute__)
    return not computed and all(type(inspect.getattr_static(kind, name, None)) in fields for name in ("words", "tags"))


def _parts_of(items: Any) -> Iterator[Any]:
    """Few enough texts at a time to stay in the cache."""
    return (items[first : first + _TEXTS_AT_ONCE] for first in range(0, len(items), _TEXTS_AT_ONCE))


def _fields(items: Any, tagged: bool, arrays: bool = False) -> tuple[Any, Any] | None:
    """The words and the tags of some texts, if they are lists, or `arrays`, and no code of the owner's gives them."""
    if tagged and not all(map(_is_record, set(map(type, items)))):
        return None
    try:
        words, tags = (list(map(operator.attrgetter(n), items)) for n in ("words", "tags")) if tagged else (items, ())
    except AttributeError:
        return None
    kinds = {*map(type, words), *map(type, tags)} - {list, tuple}
    return (words, tags) if all(arrays and kind.__module__ == "numpy" for kind in kinds) else None


def _rows(lexicon: Lexicon, words: Array) -> Array:
    return lexicon.encode_joined(words) if words.dtype == np.uint8 else words


class Streamed(Texts):
    """It is read afresh in every epoch, since its owner may change it, unless nothing can or it is to be `cached`."""

    numeric = False
    remedy = (
        "if the texts are the same in every epoch, read them only once: run python -m gensim_torchwild --cache-corpus, "
        "pass Torchwild(cache_corpus=True), or put them into a Corpus"
    )

    def __init__(self, items: Any, tagged: bool = False, cached: bool = False, keeps: bool = False) -> None:
        """With `keeps`, training follows the count at once, and so may use its ids."""
        self.items, self.tagged, self._cached, self._keeps = items, tagged, cached, keeps
        self._stored: Stored | None = None
        self._head: list[Any] = []
        self.rereadable = type(items) in (list, tuple)
        if self.rereadable:
            self._head, count = items[:: len(items) // _TEXTS_SAMPLED + 1], len(items)
            if tagged:
                self._head = [getattr(each, "words", 0) if _is_record(type(each)) else 0 for each in self._head]
            words = sum(operator.length_hint(text, _WORDS_A_TEXT) for text in self._head)
            self.size = count * words / max(len(self._head), 1)

    def words_of(self, text: Any) -> list[Any]:
        """Of a text that is no list."""
        return list(itertools.islice(text, len(text)))

    def tags_of(self, tags: Any) -> list[Any]:
        return list(tags)

    def __iter__(self) -> Iterator[Any]:
        for position, item in enumerate(self.items):
            words, tags = self._parts(item, position, keeps_strings=True)  # gensim's loops warn of those
            if self.size is None and position < _TEXTS_SAMPLED:
                self._head.append(words[:])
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
        return self._head[:count]

    def _at_rest(self) -> bool:
        return type(self.items) in (list, tuple) and all(
            _fields(part, self.tagged, True) for part in _parts_of(self.items)
        )

    def chunks(self, limits: Limits, joins: bool = False, only_str: bool = False) -> Iterator[Chunk | None]:
        """One pass. A slow corpus also yields None now and then. With `only_str`, no subclass of str is joined.

        No list that the owner's code gives is held, as it may be refilled, and its words would leave the cache.
        """
        texts, lengths, tags, tag_counts = list[Any](), list[int](), list[Any](), list[int]()
        position, words, tagged, most = 0, 0, self.tagged, limits.job
        deadline, longest = monotonic() + _HEARTBEAT, most if joins else -1

        def ready(final: bool) -> Iterator[Chunk]:
            nonlocal position, words
            bounds = bounds_of(tag_counts) if tagged else NOTHING
            for chunk in list(_chunks(position, texts, lengths, tags, bounds, limits, final)):
                self._head = self._head or chunk.lists()[:_TEXTS_SAMPLED]
                yield chunk
                count = len(chunk.texts)
                del texts[:count], lengths[:count], tag_counts[:count], tags[: len(chunk.tags)]
                position, words = position + count, words - chunk.words

        rest = self.items
        for part in _parts_of(rest) if type(rest) in (list, tuple) else ():
            if not (fields := _fields(part, tagged)):
                break
            texts += fields[0]
            lengths += map(len, fields[0])
            tags += itertools.chain.from_iterable(fields[1])
            tag_counts += map(len, fields[1])
            yield from ready(False)
        words = sum(lengths)
        for text in itertools.islice(rest, position + len(texts), None) if position or texts else rest:
            if tagged:
                text, own = self._parts(text, position + len(texts))
                tags += own
                tag_counts.append(len(own))
            elif type(text) is not list:
                text = self._parts(text, position + len(texts))[0]
            length, joined = len(text), None
            if length <= longest and (not only_str or operator.countOf(map(type, text), str) == length):
                try:
                    joined = _join(text)
                except TypeError:
                    longest = -1  # until the next chunk, as errors are slow
            texts.append(text[:] if joined is None or joined.count("\n") >= length > 0 else joined)
            lengths.append(length)
            words += length
            if words > most or len(texts) > most or (tagged and len(tags) > most):
                yield from ready(False)
                longest = most if joins else -1
            elif monotonic() > deadline:
                yield None
                deadline = monotonic() + _HEARTBEAT
        yield from ready(True)

    def record(self, how: Counting, keep: bool, must_keep: bool = False) -> Recording:
        """Read it once. Unless it `must_keep` the texts, it gives them up when there is no room."""
        tokens, names, codes, words = _Tokens(), new_numbering([]), Spool(np.int32), 0
        word_bounds, tag_bounds, tags = Spool(np.int64), Spool(np.int64), Spool(np.int64)
        word_bounds.append([0])
        tag_bounds.append([0] * self.tagged)

        def pieces() -> Iterator[tuple[Chunk, Array | None]]:
            nonlocal words
            for chunk in filter(None, self.chunks(LARGE_CHUNKS, joins=True, only_str=True)):
                word_bounds.append(chunk.word_bounds[1:] + words)
                tag_bounds.append(chunk.tag_bounds[1:] + tags.length)
                with chunk.naming_faults():
                    tags.append(tag_codes(chunk.tags, names))
                for start in range(0, chunk.words, LARGE_CHUNKS.job):
                    yield (piece := chunk.piece(start, start + LARGE_CHUNKS.job)), piece.spelt()
                words += chunk.words
                how.seen(len(chunk.texts), chunk.words)

        for found in threaded_map(tokens.add, pieces(), 1, apart=how.cores > 1):
            try:
                codes.append(found if keep else NOTHING)
            except NoRoomError:
                if must_keep:
                    raise
                keep, codes = False, Spool(np.int32)
        arrays = word_bounds.finish(), codes.finish(), tag_bounds.finish(), tags.finish()
        recording = Recording(tokens.words, tokens.counts.copy(), *arrays, list(names))
        self._stored = Stored(recording) if keep else None
        return recording

    def count(self, how: Counting) -> Recording:
        return self.record(how, self._keeps and (self._cached or self._at_rest()))

    def jobs(self, how: Reading) -> Jobs:
        vocabulary = how.vocabulary
        repays = vocabulary.table_repays(how.words)
        if not self._stored and (self._cached or (how.epochs > 1 and repays and self._at_rest())):
            self.record(Counting(cores=int(min(how.readers, 2))), True, self._cached)
        if self._stored:
            return self._stored.jobs(how)
        if not (repays and PLAIN_STRINGS.issuperset(map(type, vocabulary.words))):
            return Decoder(), functools.partial(self._epoch, how, False)
        lexicon = Lexicon.of_vocabulary(vocabulary.trainable())
        return Decoder(functools.partial(_rows, lexicon)), functools.partial(self._epoch, how, True)

    def _epoch(self, how: Reading, spelt: bool) -> Iterator[Job | None]:
        vocabulary, limits, numbers, words = how.vocabulary, how.limits, itertools.count(), 0
        for chunk in self.chunks(limits, spelt):
            if chunk is None:
                yield None
                continue
            with chunk.naming_faults():
                tags = vocabulary.rows_of_tags(chunk.tags) if chunk.tags else NOTHING
            for job in cut(chunk.word_bounds, [len(chunk.texts)], limits, chunk.tag_bounds, tags, chunk.position):
                piece, room = chunk.piece(*job.words), limits.most_bytes - 2 * job.word_ends.nbytes - job.tags.nbytes
                if (found := piece.spelt() if spelt else None) is None or len(found) > room:
                    with chunk.naming_faults():
                        found = vocabulary.word_rows(itertools.chain.from_iterable(piece.lists()), piece.words)
                yield job._replace(words=found, number=next(numbers), words_before=words + job.words_before)
            words += chunk.words


class _Tokens:
    """Numbers and counts the tokens of chunks: in compiled code while all are plain strings, then in a dictionary.

    As in a dictionary, each of `words` has the type of the token that came first.
    """

    def __init__(self) -> None:
        self.words: list[Any] = []
        self._counter = WordCounter()
        self._numbering: collections.defaultdict[Any, int] | None = None

    def add(self, given: tuple[Chunk, Array | None]) -> Array:
        """Gives the code of each token of a chunk, which comes with its spelling."""
        chunk, spelt = given
        if self._numbering is None:
            if spelt is not None and (codes := self._add_strings(chunk, spelt)) is not None:
                return codes
            self._numbering, self._counts = new_numbering(self.words), self._counter.counts[: len(self.words)].copy()
        with chunk.naming_faults():
            tokens = itertools.chain.from_iterable(chunk.lists())
            codes = np.fromiter(map(self._numbering.__getitem__, tokens), np.int32, chunk.words)
        self.words += list(itertools.islice(reversed(self._numbering), len(self._numbering) - len(self.words)))[::-1]
        if len(self.words) > len(self._counts):
            self._counts = np.pad(self._counts, (0, len(self.words)))
        np.add.at(self._counts, codes, 1)
        return codes

    def _add_strings(self, chunk: Chunk, spelt: Array) -> Array | None:
        used = self._counter.used
        codes, firsts = self._counter.add(split_joined(spelt))
        if chunk.joined:
            self.words += self._counter.spellings(used).decode("utf-8", "surrogatepass").split("\n")[:-1]
            return codes
        homes = chunk.word_bounds.searchsorted(firsts, "right") - 1
        texts, places = map(chunk.texts.__getitem__, homes.tolist()), (firsts - chunk.word_bounds[homes]).tolist()
        if not PLAIN_STRINGS.issuperset(map(type, fresh := list(map(operator.getitem, texts, places)))):
            np.subtract.at(self._counter.counts, codes, 1)
            return None
        self.words += fresh
        return codes

    @property
    def counts(self) -> Array:
        return (self._counter.counts if self._numbering is None else self._counts)[: len(self.words)]
