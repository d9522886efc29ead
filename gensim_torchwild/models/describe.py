"""A gensim model becomes a plain description of the work, and is checked on the way."""

from __future__ import annotations

import logging
from typing import Any

import numpy as np

from .._options import Torchwild
from ..corpus.iterables import Vocabulary
from ..corpus.jobs import Limits
from ..engine.trainer import Work
from ..engine.weights import Place
from ..kernels.interface import Array, Mode, Settings
from ..kernels.sampling import alias_table
from . import stock
from .attachment import attachment_of

logger = logging.getLogger("gensim_torchwild")

_REBUILD = "call build_vocab() after changing hs, negative, sample or the vocabulary"


def mode_of(model: Any) -> Mode:
    if not isinstance(model, stock.Doc2Vec):
        return "skipgram" if model.sg else "cbow"
    if model.sg:
        return "dbow_words" if model.dbow_words else "dbow"
    return "concat" if model.dm_concat else "dm"


def settings_of(model: Any, options: Torchwild) -> Settings:
    mode = mode_of(model)
    window = 0 if mode == "dbow" else min(int(model.window), 2**31 - 1)
    for name, value, least in (
        ("window", window, 0),
        ("negative", model.negative, 0),
        ("vector_size", model.wv.vector_size, 1),
    ):
        if value < least:
            raise ValueError(f"{name} must be at least {least}, not {value}")
    if mode == "concat" and "\0" not in model.wv.key_to_index:
        raise ValueError("dm_concat pads with the word '\\0', which this model lacks; build it with dm_concat=1")
    return Settings(
        mode=mode,
        size=int(model.wv.vector_size),
        window=window,
        negative=int(model.negative),
        hs=bool(model.hs),
        shrink_windows=bool(model.shrink_windows),
        mean=bool(model.cbow_mean),
        tag_count=int(model.dm_tag_count) if mode == "concat" else 1,
        null_word=int(model.wv.key_to_index["\0"]) if mode == "concat" else 0,
        share_negatives=bool(options.share_negatives),
        compute_loss=bool(getattr(model, "compute_loss", False)),
        kernel=options.kernel,
        batch_size=options.batch_size,
        objective=options.objective,
    )


def trainable_words(model: Any) -> int:
    """Words that were added with `wv.add_vectors` come after these, and have no output rows."""
    known = getattr(model, "cum_table", None) if model.negative else model.wv.expandos.get("code")
    if known is None or (model.hs and "code" not in model.wv.expandos):
        raise ValueError(f"the model has no {'Huffman tree' if model.hs else 'cum_table'}; {_REBUILD}")
    if np.ndim(known) != 1 or not len(known) or (model.negative and len(known) > len(model.wv)):
        raise ValueError(f"cum_table has shape {np.shape(known)} for {len(model.wv)} words; call make_cum_table()")
    return min(len(known), len(model.wv))


def word_index(model: Any, words: int) -> dict[Any, int]:
    index: dict[Any, int] = model.wv.key_to_index
    if words == len(model.wv):
        return index
    logger.warning("%i words were added without build_vocab(update=True), and do not train", len(model.wv) - words)
    return {word: row for word, row in index.items() if row < words}


def places_of(model: Any, settings: Settings, words: int, with_docs: bool = True) -> dict[str, Place]:
    """Where the weights are, each checked for its shape."""
    wanted = {"words": (model.wv, "vectors", "wv.vectors", words, settings.size)}
    if with_docs and isinstance(model, stock.Doc2Vec):
        wanted["docs"] = (model.dv, "vectors", "dv.vectors", len(model.dv), settings.size)
    if settings.hs:
        wanted["nodes"] = (model, "syn1", "syn1", words - 1, settings.hidden)
    if settings.negative:
        wanted["outputs"] = (model, "syn1neg", "syn1neg", words, settings.hidden)
    for owner, attribute, name, rows, width in wanted.values():
        array = getattr(owner, attribute, None)
        if array is None:
            raise ValueError(f"the model has no {name}; {_REBUILD}")
        if not isinstance(array, np.ndarray) or array.dtype.kind not in "fiu":
            raise TypeError(
                f"{name} must be a NumPy array of real numbers; convert it with np.asarray(..., np.float32)"
            )
        if array.ndim != 2 or len(array) < rows or array.shape[1] != width:
            raise ValueError(
                f"{name} has shape {array.shape}, but the vocabulary and settings need {(rows, width)}; "
                "give it an array of that shape"
            )
    return {key: found[:2] for key, found in wanted.items()}


def _locks(vectors: Any, name: str) -> Array:
    locks = np.array(getattr(vectors, "vectors_lockf", 1), np.float32, ndmin=1)
    if not locks.size or locks.size != len(locks):
        raise ValueError(f"{name}.vectors_lockf has shape {locks.shape}; give it one factor, or one for each vector")
    return locks.ravel()


def _keep(model: Any, words: int) -> Array:
    if not model.sample:
        return np.full(words, 2**32 - 1, np.uint32)
    keep = model.wv.expandos.get("sample_int")
    if keep is None or len(keep) < words:
        raise ValueError(f"some words have no sample_int; {_REBUILD}")
    return np.array(keep[:words], np.uint32)


def _paths(model: Any, words: int) -> tuple[Array, Array]:
    codes, points = (model.wv.expandos[name][:words] for name in ("code", "point"))
    try:
        ends = np.cumsum([0, *map(len, codes)], dtype=np.int64)
        if len(codes) < words or list(map(len, points)) != np.diff(ends).tolist():
            raise TypeError
    except TypeError:
        raise ValueError("some words have no Huffman code; call create_binary_tree()") from None
    paths = 2 * np.concatenate(list(points)).astype(np.int64) + (np.concatenate(list(codes)) == 0)
    return ends, paths


def _derive(model: Any, words: int, keep: Array, counts: Array) -> dict[str, Array]:
    share = counts * (keep / 2**32)
    share = share / share.sum() if share.sum() > 0 else np.full(words, 1 / words)
    tables = {"keep": keep, "word_share": share, "output_share": share, "node_share": share[:0]}
    tables |= {"alias": np.zeros(2, np.uint32), "path_ends": np.zeros(1, np.int64), "paths": np.zeros(0, np.int64)}
    if model.negative:
        weights = np.diff(np.asarray(model.cum_table, np.float64), prepend=0)
        if not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
            raise ValueError("cum_table must rise from word to word; call make_cum_table()")
        tables["alias"] = alias_table(weights)
        tables["output_share"] = share + model.negative * weights / weights.sum()
    if model.hs:
        ends, paths = tables["path_ends"], tables["paths"] = _paths(model, words)
        if len(paths) and not 0 <= paths.min() <= paths.max() < 2 * len(model.syn1):
            raise ValueError("the Huffman tree does not fit syn1; call create_binary_tree()")
        tables["node_share"] = np.bincount(paths >> 1, np.repeat(share, np.diff(ends)))
    return tables


def tables_of(model: Any, words: int) -> dict[str, Array]:
    """The read-only arrays. Those that take long to derive are kept while their sources stay equal."""
    keep = _keep(model, words)
    counts = np.zeros(words)
    known = model.wv.expandos.get("count", counts)[:words]
    counts[: len(known)] = known
    # The bytes of an object array are its pointers; the copy keeps them from being used again.
    sources = [keep, counts, np.array([model.negative, model.hs])]
    sources += [np.array(model.cum_table)] if model.negative else []
    sources += [model.wv.expandos[name].copy() for name in ("code", "point")] if model.hs else []
    key = [source.tobytes() for source in sources]
    cache = attachment_of(model).cache
    found = cache.get("tables")
    if found is None or found[0] != key:
        found = cache["tables"] = key, _derive(model, words, keep, counts), sources[-2:]
    locks = {"word_locks": _locks(model.wv, "wv"), "doc_locks": _locks(getattr(model, "dv", None), "dv")}
    return {**found[1], **locks}


def describe(model: Any, options: Torchwild) -> Work:
    settings, words = settings_of(model, options), trainable_words(model)
    places = places_of(model, settings, words)
    tags = (model.dv.key_to_index, len(model.dv)) if "docs" in places else (None, 0)
    vocabulary = Vocabulary(word_index(model, words), *tags)
    return Work(settings, places, tables_of(model, words), vocabulary, Limits.of(model.batch_words))
