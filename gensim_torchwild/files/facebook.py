"""The `.bin` files of Facebook's fastText: settings, a dictionary, the input rows, and the output rows."""

from __future__ import annotations

import logging
import os
import struct
from collections.abc import Callable
from typing import IO, Any

import numpy as np
from smart_open.compression import get_supported_extensions

from ..bridge import disguise, gensim_api
from ..system.arrays import Array, padded
from ..system.atomic_file import replacing
from . import trees, wrong_files
from .saving import as_name, opened

logger = logging.getLogger("gensim_torchwild")

#: fastText's codes for its loss and for its model.
_HIERARCHICAL_SOFTMAX = 1
_SKIP_GRAM = 2
_BYTES_AT_ONCE = 1 << 22
_LONGEST_WORD = 1 << 20


class _File:
    """Reads the fields of a file in their order. `position` is how many bytes they have taken."""

    def __init__(self, file: IO[bytes], path: Any) -> None:
        self._file = file
        self._path = path
        self._held = b""
        self._at = 0
        self.position = 0

    def damaged(self) -> ValueError:
        return ValueError(f"{self._path} is cut short, or is no model from fastText; download or copy it again")

    def _read_on(self) -> None:
        if not (more := self._file.read(1 << 16)) or len(self._held) - self._at > _LONGEST_WORD:
            raise self.damaged()
        self._held = self._held[self._at :] + more
        self._at = 0

    def _take(self, count: int) -> bytes:
        self._at = self._at + count
        self.position = self.position + count
        return self._held[self._at - count : self._at]

    def numbers(self, layout: str) -> tuple[Any, ...]:
        while len(self._held) - self._at < struct.calcsize(layout):
            self._read_on()
        return struct.unpack(layout, self._take(struct.calcsize(layout)))

    def word(self) -> bytes:
        while (end := self._held.find(0, self._at)) < 0:
            self._read_on()
        return self._take(end + 1 - self._at)[:-1]

    def rows(self, count: int, size: int) -> Array:
        table = np.empty((count, size), np.float32)
        room = table.reshape(-1).view(np.uint8)
        at = 0
        part = self._take(min(table.nbytes, len(self._held) - self._at))
        while True:
            room[at : at + len(part)] = np.frombuffer(part, np.uint8)
            at = at + len(part)
            if at == len(room):
                return table
            if not (part := self._file.read(min(_BYTES_AT_ONCE, len(room) - at))):
                raise self.damaged()

    def mapped_rows(self, count: int, size: int, mode: Any) -> Array:
        start = self.position
        self.position = self.position + 4 * count * size
        if os.path.getsize(self._path) < self.position:
            raise self.damaged()
        return (
            np.memmap(self._path, np.float32, mode, start, (count, size)) if count else np.zeros((0, size), np.float32)
        )


def _words(file: _File, count: int, encoding: str) -> dict[str, int]:
    counts = {}
    for _ in range(count):
        spelling = file.word()
        try:
            word = spelling.decode(encoding)
        except UnicodeDecodeError:
            word = spelling.decode(encoding, "backslashreplace")
            logger.warning("the word %r is not valid %s, and becomes %r", spelling, encoding, word)
        counts[word] = file.numbers("<qb")[0]
    return counts


def load(kind: Any, path: Any, encoding: str, whole: bool = True, mmap: str | None = None) -> Any:
    """Read a model of the class `kind`. Unless it is read `whole`, only its `wv` is of use."""
    path = as_name(path)
    if mmap and (str(path).endswith(tuple(get_supported_extensions())) or "://" in str(path)):
        raise ValueError(f"{path} cannot be mapped; unpack it into a local file, or leave mmap out")
    with wrong_files.explaining(path, wrong_files.FACEBOOK), opened(path, "rb") as source:
        file = _File(source, path)
        start = file.numbers("<2i")
        versioned = struct.pack("<i", start[0]) == wrong_files.FASTTEXT_MAGIC  # the oldest files have no such mark
        size, window = file.numbers("<2i") if versioned else start
        epochs, min_count, negative, _, loss, mode, bucket, min_n, max_n, _, sample = file.numbers("<10id")
        entries, words, labels, tokens = file.numbers("<3iq")
        if min(size - 1, bucket, words - 1, labels) < 0 or entries != words + labels:
            raise file.damaged()
        pruned = file.numbers("<q")[0] if versioned else -1
        counts = _words(file, entries, encoding)
        # The index of pruned n-grams is skipped, and the flag after it says whether the model is quantised.
        if labels or (versioned and file.numbers(f"<{8 * max(pruned, 0)}x?")[0]):
            raise NotImplementedError(
                f"{path} is a supervised or a quantised (.ftz) model, which only fastText itself reads: "
                "use fasttext.load_model(path)"
            )
        if max_n < min_n:
            bucket = 0
        if file.numbers("<2q") != (words + bucket, size) or len(counts) != words:
            raise file.damaged()
        model = kind(
            vector_size=size,
            window=window,
            epochs=epochs,
            sg=int(mode == _SKIP_GRAM),
            bucket=bucket,
            sample=sample,
            hs=int(whole and loss == _HIERARCHICAL_SOFTMAX),
            negative=negative,
            min_count=min_count,
            min_n=min_n,
            max_n=max_n,
        )
        tables = [file.mapped_rows(n, size, mmap) if mmap else file.rows(n, size) for n in (words, bucket)]
        model.wv.vectors_vocab, model.wv.vectors_ngrams = tables
        if whole:
            if file.numbers("<x2q" if versioned else "<2q") != (words, size):
                raise file.damaged()
            model.syn1neg = file.rows(words, size)
            if model.hs:
                model.syn1 = model.syn1neg
    model.corpus_total_words = tokens
    model.nwords = words
    model.vocab_size = entries
    model.raw_vocab = {word: max(count, 1) for word, count in counts.items()}  # a count of zero would drop the word
    model.prepare_vocab(update=True, min_count=1)
    model.num_original_vectors = words + bucket
    if model.hs:
        trees.facebooks_tree(list(counts.values())).give_to(model.wv)
    model.wv.recalc_char_ngram_buckets()
    model.wv.adjust_vectors()
    model.add_lifecycle_event("load_fasttext_format", msg=f"loaded {words} words and {bucket} buckets from {path}")
    return model


def keep_to_its_loss(model: Any) -> None:
    """Switch negative sampling off in a model that fastText trained with hierarchical softmax.

    fastText records a number of negatives even then, and gensim's loader keeps it.
    """
    if model.hs and model.negative and hasattr(model, "num_original_vectors"):
        logger.info("this model from fastText was trained with -loss hs, so negative is set to 0")
        model.negative = 0
        vars(model).pop("syn1neg", None)


def keeping_its_tree(model: Any, update: Callable[[], Any]) -> Any:
    """Run an update of the vocabulary, which builds gensim's Huffman tree. Carry over what fastText's had learnt."""
    if not (model.hs and hasattr(model, "num_original_vectors")):
        return update()
    keep_to_its_loss(model)
    first_path = model.wv.expandos["point"][0]
    words = trees.word_rows(trees.Tree.of(model.wv), model.syn1)
    report = update()
    if model.wv.expandos["point"][0] is not first_path:  # it was no dry run
        model.syn1 = trees.node_rows(trees.Tree.of(model.wv), padded(words, len(model.wv)))
    return report


def save(model: Any, path: Any, settings: Any, encoding: str) -> None:
    """Write a model. A reader builds fastText's own Huffman tree from the counts, so the nodes are written for that."""
    twin = disguise.twin(model)
    twin.wv = wv = disguise.twin(model.wv)
    wv.expandos = wv.expandos | {"count": padded(wv.expandos["count"], len(wv)).clip(min=1)}
    if model.hs:
        own = trees.Tree.of(wv)
        theirs = trees.facebooks_tree(wv.expandos["count"].tolist())
        same = all(map(np.array_equal, own.points + own.codes, theirs.points + theirs.codes))
        rows = model.syn1 if same else trees.node_rows(theirs, padded(trees.word_rows(own, model.syn1), len(wv)))
    else:
        rows = model.syn1neg
    twin.syn1 = twin.syn1neg = padded(rows, len(wv))
    with replacing(as_name(path)) as (staged,), opened(staged, "wb") as file:
        gensim_api.save_facebook(twin, file, settings, encoding)
