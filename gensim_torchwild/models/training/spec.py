"""Describing a gensim model in plain values and arrays that the engine can use, and checking it on the way."""

from __future__ import annotations

import functools
import logging
import math
import operator
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..._options import Torchwild
from ...bridge import disguise, gensim_api
from ...bridge.protocols import Model, Vectors
from ...bridge.state import state_of
from ...corpus.job import Limits, Vocabulary
from ...engine.trainer import ModelSpec
from ...engine.weights import Attribute
from ...inputs.values import plain_number
from ...kernels.interface import MODES, Mode, Settings
from ...kernels.negatives import guide_table
from ...kernels.tables import GuideTable, Lists, Locks, Tables
from ...system.arrays import Array, bounds_of, for_reading
from ...vectors import subwords
from ...vectors.editing import ALWAYS_KEPT

logger = logging.getLogger("gensim_torchwild")

_REBUILD = "call build_vocab() after changing hs, negative, sample or the vocabulary"
PADDING_WORD = "\0"


def mode_of(model: Model) -> Mode:
    if isinstance(model, gensim_api.FastText):
        return "subword_skipgram" if model.sg else "subword_cbow"
    if not isinstance(model, gensim_api.Doc2Vec):
        return "skipgram" if model.sg else "cbow"
    if model.sg:
        return "dbow_words" if model.dbow_words else "dbow"
    return "concat" if model.dm_concat else "dm"


def outline_of(model: Model, options: Torchwild, mode: Mode | None = None, **more: Any) -> Settings:
    """Return the settings, unchecked, as far as they are known before there is a vocabulary."""
    mode = mode or mode_of(model)
    traits = MODES[mode]
    return Settings(
        mode=mode,
        size=int(model.wv.vector_size),
        window=min(int(model.window), 2**31 - 1) if traits.reads_words else 0,
        negative=int(model.negative),
        hs=bool(model.hs),
        shrink_windows=bool(model.shrink_windows),
        mean=bool(model.cbow_mean),
        tag_count=int(model.dm_tag_count) if traits.concatenates else 1,
        share_negatives=bool(options.share_negatives),
        ns_exponent=float(model.ns_exponent) if model.negative else 0.0,
        alpha=float(model.alpha),
        reuse_negatives=bool(options.reuse_negatives),
        private_rows=bool(options.private_rows),
        compute_loss=bool(getattr(model, "compute_loss", False)),
        kernel=options.kernel,
        batch_size=options.batch_size,
        objective=options.objective,
        **more,
    )


def settings_of(model: Model, options: Torchwild, mode: Mode | None = None, small_part: bool = False) -> Settings:
    traits = MODES[mode or mode_of(model)]
    has_padding = traits.reads_tags and PADDING_WORD in model.wv
    if traits.concatenates and not has_padding:
        raise ValueError(
            "dm_concat pads with the word '\\0', which this model's vocabulary lacks, as it does after reset_from() a "
            "model without dm_concat=1; call build_vocab() on this model, and reset_from() it on the others"
        )
    null_word = int(model.wv.get_index(PADDING_WORD)) if traits.concatenates else 0
    settings = outline_of(model, options, mode, null_word=null_word, small_part=small_part)
    for name, value, least in (
        ("window", settings.window, 0),
        ("negative", settings.negative, 0),
        ("vector_size", settings.size, 1),
    ):
        if value < least:
            raise ValueError(f"{name} must be at least {least}, not {value}")
    return settings


def trainable_words(model: Model) -> int:
    """Return how many words can train. Those from `wv.add_vectors` come after them, and have no output rows."""
    known = getattr(model, "cum_table", None) if model.negative else model.wv.expandos.get("code")
    if known is None or (model.hs and "code" not in model.wv.expandos):
        raise ValueError(f"the model has no {'Huffman tree' if model.hs else 'cum_table'}; {_REBUILD}")
    if np.ndim(known) != 1 or not len(known) or (model.negative and len(known) > len(model.wv)):
        raise ValueError(f"cum_table has shape {np.shape(known)} for {len(model.wv)} words; call make_cum_table()")
    words = min(len(known), len(model.wv))
    outputs: Any = getattr(model, "syn1neg" if model.negative else "syn1", None)
    # A word that was added has a count of zero. If a counted word lacks an output row, `places_of` will say so.
    if np.ndim(outputs) == 2 and len(outputs) < words and not model.wv.expandos["count"][len(outputs) :].any():
        return len(outputs)
    return words


class _OwnTags(Mapping[Any, int]):
    """The rows of the tags, as a user's subclass of `KeyedVectors` finds them."""

    def __init__(self, dv: Vectors) -> None:
        self._dv = dv

    def __getitem__(self, tag: Any) -> int:
        if tag not in self._dv:
            raise KeyError(tag)
        return self._dv.get_index(tag)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._dv.index_to_key)

    def __len__(self) -> int:
        return len(self._dv)


def vocabulary_of(model: Model, words: int, with_tags: bool) -> Vocabulary:
    if words != len(model.wv):
        logger.warning("%i words were added without build_vocab(update=True), and do not train", len(model.wv) - words)
    found = Vocabulary(model.wv.key_to_index, added=range(words, len(model.wv)))
    if not with_tags:
        return found
    if disguise.overrides(model.dv, "__contains__", "has_index_for", "get_index"):
        return found._replace(tags=_OwnTags(model.dv))
    return found._replace(tags=model.dv.key_to_index, tag_rows=len(model.dv))


def places_of(model: Model, settings: Settings, words: int, with_docs: bool = True) -> dict[str, Attribute]:
    """Return where the mode's tables are, by their names in `Weights`. Each is checked for its shape."""
    wanted: dict[str, tuple[str, int, int]] = {}
    if settings.traits.subwords:
        wanted["words"] = "wv.vectors_vocab", words, settings.size
        if model.wv.bucket:
            wanted["ngrams"] = "wv.vectors_ngrams", model.wv.bucket, settings.size
        elif model.wv.vectors is model.wv.vectors_vocab:
            wanted["the same words"] = "wv.vectors", words, settings.size
    elif settings.traits.reads_words:
        wanted["words"] = "wv.vectors", words, settings.size
    if settings.traits.reads_tags and with_docs:
        wanted["docs"] = "dv.vectors", len(getattr(model, "dv", None) or ()), settings.size
    if settings.hs:
        wanted["nodes"] = "syn1", words - 1, settings.hidden
    if settings.negative:
        wanted["outputs"] = "syn1neg", words, settings.hidden
    return {table: _checked_place(model, *need) for table, need in wanted.items()}


def _checked_place(model: Model, name: str, rows: int, width: int) -> Attribute:
    part, _, attribute = name.rpartition(".")
    owner = getattr(model, part, None) if part else model
    array = getattr(owner, attribute, None)
    if array is None:
        raise ValueError(f"the model has no {name}, which this needs; if it was not dropped on purpose, {_REBUILD}")
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "fiu":
        raise TypeError(f"{name} must be a NumPy array of real numbers; convert it with np.asarray(..., np.float32)")
    if array.ndim != 2 or len(array) < rows or array.shape[1] != width:
        raise ValueError(
            f"{name} has shape {array.shape}, but the vocabulary and settings need {(rows, width)}; "
            "give it an array of that shape"
        )
    return owner, attribute


def _locks(model: Model, part: str, attribute: str) -> Array:
    locks = getattr(getattr(model, part, None), attribute, None)
    if locks is None:
        return Locks().words
    locks = np.atleast_1d(locks)
    if not locks.size or locks.size != len(locks):
        raise ValueError(f"{part}.{attribute} has shape {locks.shape}; give it one factor, or one for each vector")
    return for_reading(locks.ravel(), np.float32)


def _with_locks(model: Model, settings: Settings, tables: Tables) -> Tables:
    whole = _locks(model, "wv", "vectors_lockf")
    if not settings.traits.subwords:
        return tables._replace(locks=Locks(whole, _locks(model, "dv", "vectors_lockf")))
    locks = Locks(_locks(model, "wv", "vectors_vocab_lockf"), ngrams=_locks(model, "wv", "vectors_ngrams_lockf"))
    return tables._replace(
        locks=locks if (whole == 1).all() else subwords.with_whole_word_locks(locks, whole, tables.subwords)
    )


@functools.lru_cache(1)
def _keep_all(words: int) -> Array:
    return np.full(words, ALWAYS_KEPT, np.uint32)


def _keep(model: Model, words: int) -> Array:
    if not model.sample:
        return _keep_all(words)
    keep = model.wv.expandos.get("sample_int")
    if keep is None or len(keep) < words:
        raise ValueError(f"some words have no sample_int; {_REBUILD}")
    return for_reading(keep[:words], np.uint32)


def _paths(codes: Array, points: Array, words: int) -> Lists:
    try:
        lengths = list(map(len, codes[:words]))
        if len(lengths) < words or list(map(len, points[:words])) != lengths:
            raise TypeError
    except TypeError:
        raise ValueError("some words have no Huffman code; call create_binary_tree()") from None
    labels = np.concatenate(list(codes[:words])) == 0
    steps = 2 * np.concatenate(list(points[:words])).astype(np.int64) + labels
    return Lists(bounds_of(lengths), steps.clip(-1, 2**32 - 1).astype(np.uint32))  # a bad node stays out of range


def _guide(cum_table: Any) -> GuideTable:
    weights = np.diff(np.asarray(cum_table, np.float64), prepend=0)
    if not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise ValueError("cum_table must rise from word to word; call make_cum_table()")
    return guide_table(weights)


def paths_of(model: Model, words: int, rows: Array | None) -> Lists:
    """Return the Huffman paths. They are made anew if the tree has changed for these rows, or with None for any."""
    state = state_of(model)
    codes, points = (model.wv.expandos.get(name, np.zeros(0))[:words] for name in ("code", "point"))
    old_codes, old_points, paths = state.tree or (codes, points, Lists())
    used = slice(None) if rows is None else rows[(rows >= 0) & (rows < words)]
    is_current = (
        len(paths) == len(codes) == len(points) == words
        and all(map(operator.is_, codes[used], old_codes[used]))
        and all(map(operator.is_, points[used], old_points[used]))
    )
    if not is_current:
        paths = _paths(codes, points, words)
        state.tree = codes.copy(), points.copy(), paths
    if paths.limit > 2 * len(model.syn1):
        raise ValueError("the Huffman tree does not fit syn1; call create_binary_tree()")
    return paths


def tables_of(model: Model, settings: Settings, words: int, guided: bool) -> Tables:
    """Return all but the weights, their locks and the paths. Unless negatives are `guided`, no whole table is read."""
    tables = Tables(keep=_keep(model, words))
    if settings.negative:
        cum_table = model.cum_table[:words]
        guide = _guide(cum_table) if guided else tables.guide
        tables = tables._replace(cumulative=for_reading(cum_table, np.uint32), guide=guide)
    if settings.traits.subwords:
        tables = tables._replace(subwords=subwords.sorted_lists(model.wv.buckets_word, words))
    return tables


def describe(model: Model, options: Torchwild, job_words: float = 0, promised: float = math.inf) -> ModelSpec:
    """Describe a model for epochs of the `promised` number of words."""
    # A guide table for negatives takes a pass over the vocabulary, which a short call does not repay.
    guided = promised >= len(model.wv) / 2
    small_part = not guided or promised < np.sum(model.wv.expandos.get("count", 0)) / 2
    settings = settings_of(model, options, small_part=bool(small_part))
    words = trainable_words(model)
    places = places_of(model, settings, words)
    vocabulary = vocabulary_of(model, words, settings.traits.reads_tags)
    made: dict[str, Any] = {}  # once for all the epochs that are described

    def tables(rows: Array | None) -> Tables:
        if not made:
            made["fixed"] = _with_locks(model, settings, tables_of(model, settings, words, guided))
        fixed: Tables = made["fixed"]
        if not settings.hs:
            return fixed
        if rows is not None:
            return fixed._replace(paths=paths_of(model, words, rows))
        if "paths" not in made:
            made["paths"] = paths_of(model, words, None)
        return fixed._replace(paths=made["paths"])

    limits = Limits.of(plain_number(model.batch_words), job_words, team=model.workers != 1 or options.distributed)
    return ModelSpec(settings, places, tables, vocabulary, limits)
