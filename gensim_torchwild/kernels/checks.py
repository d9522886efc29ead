"""The last line of defence. Compiled code checks no bounds, so every array and index passes here first."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..system.arrays import Array
from .interface import Job, Settings
from .tables import Tables, require, within


def _check_layout(name: str, array: Array, dtype: Any, rank: int) -> None:
    flags = array.flags
    require(array.dtype == dtype and array.ndim == rank and flags.c_contiguous and flags.aligned, f"bad {name}")


def check_tables(settings: Settings, tables: Tables) -> None:
    """Takes the same time for a model of any size."""
    weights, words = tables.weights, len(tables.keep)
    for name, table in weights._asdict().items():
        _check_layout(name, table, np.float32, 2)
        width = settings.hidden if name in ("nodes", "outputs") else settings.size
        require(not len(table) or table.shape[1] == width, f"wrong width of {name}")
    for locks in tables.locks:
        _check_layout("lock factors", locks, np.float32, 1)
        require(len(locks), "no lock factors")
    _check_layout("subsampling thresholds", tables.keep, np.uint32, 1)
    _check_layout("weights of negatives", tables.cumulative, np.uint32, 1)
    require(settings.size > 0 and min(settings.negative, settings.tag_count) >= 0, "a negative setting")
    require(0 <= settings.window < 2**31, "window out of range")
    require(0 < words < 2**31 and 0 <= settings.null_word < words, "wrong number of words")
    require(words <= len(weights.words) or not settings.traits.reads_words, "too few word vectors")
    if settings.negative:
        require(len(weights.outputs) >= words, "too few output rows")
        require(0 < len(tables.cumulative) <= words and 0 < tables.wheel.limit <= words, "negatives out of range")
    if settings.hs:
        require(len(tables.paths) == words, "a word with no Huffman path")
        require(tables.paths.limit <= 2 * len(weights.nodes), "Huffman node out of range")
    if settings.traits.subwords:
        require(len(tables.subwords) == words and tables.subwords.limit <= len(weights.ngrams), "n-gram out of range")


def _is_partition(ends: Array, total: int) -> bool:
    return ends[0] >= 0 and ends[-1] == total and not (ends[1:] < ends[:-1]).any() if len(ends) else total == 0


def check_job(job: Job, words: int, docs: int) -> None:
    paired = len(job.word_ends) == len(job.tag_ends) == len(job.alphas)
    whole = paired and _is_partition(job.word_ends, len(job.words)) and _is_partition(job.tag_ends, len(job.tags))
    require(whole, "bad text boundaries")
    if job.lead or job.trail:
        fits = min(job.lead, job.trail) >= 0 and job.lead + job.trail <= len(job.words)
        require(fits and len(job.word_ends) == 1, "bad piece of a long text")
    require(within(job.words, -1, words), "word out of range")
    require(within(job.tags, 0, docs), "tag out of range")
