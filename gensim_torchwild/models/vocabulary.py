"""Around gensim's vocabulary scan: errors that name the text, counting in workers, and growing a Doc2Vec."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from gensim.models.keyedvectors import KeyedVectors

from .._options import Torchwild
from ..corpus.counting import add_up, compile_counting, count_range
from ..corpus.errors import fault_of, locate_bad_utf8
from ..corpus.files import TextFiles, ranges
from ..engine.crews import hire
from . import inputs, stock
from .attachment import engine_options
from .workers import SMALL_JOB, staffing, start_early

logger = logging.getLogger("gensim_torchwild")

_LARGEST_RANGE = 1 << 26


def scan(model: Any, stock_scan: Callable[..., Any], corpus: Any, progress_per: int, trim_rule: Any) -> Any:
    options = engine_options(model)
    if options is None:
        return stock_scan(model, corpus, progress_per, trim_rule)
    try:
        if options.parallel_vocab:
            files = inputs.text_files(model, corpus)
            if files and not model.max_vocab_size:
                return _count_in_workers(model, options, files)
            why = "max_vocab_size prunes in the order of reading" if files else "the corpus is not a local file"
            logger.info("parallel_vocab does not apply: %s", why)
        return _scan_with_positions(model, options, stock_scan, corpus, progress_per, trim_rule)
    except UnicodeDecodeError as error:
        raise locate_bad_utf8(inputs.origins(corpus), error) from error.__cause__


def _scan_with_positions(
    model: Any,
    options: Torchwild,
    stock_scan: Callable[..., Any],
    corpus: Iterable[Any],
    progress_per: int,
    trim_rule: Any,
) -> Any:
    """gensim's scan uses one core. Once the corpus has proved large, workers start up on the others."""
    current: tuple[int, Any] | None = None  # None while the corpus itself is running

    def watched() -> Iterator[Any]:
        nonlocal current
        words_left = SMALL_JOB / max(model.epochs or 1, 1)
        for current in enumerate(corpus):
            yield current[1]
            if words_left > 0 and (words_left := words_left - model._raw_word_count([current[1]])) <= 0:
                start_early(model, options)
            current = None

    try:
        return stock_scan(model, watched(), progress_per, trim_rule)
    except (TypeError, AttributeError) as error:
        fault = current and fault_of(current[1], current[0], isinstance(model, stock.Doc2Vec))
        if not fault:
            raise
        raise fault from error


def _count_in_workers(model: Any, options: Torchwild, files: TextFiles) -> tuple[int, int]:
    size = files.size()
    # Counting a byte takes about a thirtieth of the time of a prediction.
    workers, processes = staffing(model, options, size / 30)
    compile_counting()
    crew, orderly = hire(workers, processes, options.pin_workers), False
    try:
        parts = ranges(files, min(size // workers + 1, _LARGEST_RANGE))
        model.raw_vocab, words, texts = add_up(files, crew.map(count_range, parts))
        orderly = True
    finally:
        crew.close(orderly)
    if files.sentence_length is None:
        model.dv.index_to_key = list(range(texts))
    return words, texts


def fill_sampling_table(model: Any, domain: int) -> bool:
    """With `parallel_vocab`, gensim's loop over the words for `cum_table` would take half as long as counting them."""
    options = engine_options(model)
    counts: Any = model.wv.expandos.get("count", ()) if options and options.parallel_vocab else ()
    if not len(counts) or len(counts) != len(model.wv) or counts.dtype.kind != "i" or counts.min() < 1:
        return False
    distinct, places = np.unique(counts, return_inverse=True)
    # One at a time, because NumPy's power of a whole array may round otherwise.
    totals = np.array([count ** float(model.ns_exponent) for count in distinct])[places].cumsum()
    model.cum_table = np.rint(totals / totals[-1] * domain).astype(np.uint32)
    return True


def grow(model: Any, build: Callable[[], Any]) -> None:
    """Run gensim's `build_vocab(update=True)` on a Doc2Vec, and keep the tags that it would forget."""
    if not len(model.wv.vectors):
        raise RuntimeError("there is no vocabulary to update yet; call build_vocab() without update=True first")
    known, null_word = model.dv, model.null_word
    # With null_word set, gensim would add the padding word a second time and orphan the trained one.
    model.dv, model.null_word = KeyedVectors(known.vector_size), null_word and "\0" not in model.wv.key_to_index
    try:
        build()
        found = model.dv
    finally:
        model.dv, model.null_word = known, null_word
    _add_tags(known, found, model.seed + 7919 + len(known))


def _add_tags(known: Any, found: Any, seed: int) -> None:
    """Integer tags are their own rows and the others follow them, so new integers push the others down."""
    old_numbered = len(known) - len(known.key_to_index)
    numbered = max(old_numbered, len(found) - len(found.key_to_index))
    old_named = known.index_to_key[old_numbered:]
    named = old_named + [tag for tag in found.key_to_index if tag not in known.key_to_index]
    moved = np.r_[0:old_numbered, numbered : numbered + len(old_named)]
    count = numbered + len(named)

    def spread(old: Any, new: Any) -> Any:
        new[moved[: len(old)]] = old[: len(moved)]
        return new

    fresh = np.random.default_rng(seed).random((count, known.vector_size), np.float32)
    fresh -= 0.5
    fresh *= 2 / known.vector_size
    known.vectors = spread(known.vectors, fresh)
    if len(getattr(known, "vectors_lockf", ())) > 1:
        known.vectors_lockf = spread(np.resize(known.vectors_lockf, len(moved)), np.ones(count, np.float32))
    known.expandos = {name: spread(old, np.zeros(count, old.dtype)) for name, old in known.expandos.items()}
    known.index_to_key = [*range(numbered), *named]
    known.key_to_index = {tag: row for row, tag in enumerate(named, numbered)}
    known.norms = None
    rows = [known.key_to_index[tag] for tag in found.key_to_index]
    for name, counts in found.expandos.items():
        known.expandos.setdefault(name, np.zeros(count, counts.dtype))[rows] += counts[
            list(found.key_to_index.values())
        ]
