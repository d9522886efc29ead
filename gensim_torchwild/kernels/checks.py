"""The last line of defence. Compiled code checks no bounds, so every array and index passes here first."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..native.jit import BriefEntry, inline
from ..system.arrays import Array
from .interface import Job, Settings
from .tables import Tables, require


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
        require(0 < len(tables.cumulative) <= words and tables.wheel.limit <= words, "negatives out of range")
    if settings.hs:
        require(len(tables.paths) == words, "a word with no Huffman path")
        require(tables.paths.limit <= 2 * len(weights.nodes), "Huffman node out of range")
    if settings.traits.subwords:
        require(len(tables.subwords) == words and tables.subwords.limit <= len(weights.ngrams), "n-gram out of range")


@inline
def _is_partition(ends: Array, total: int) -> bool:
    previous = 0
    for end in ends:
        if end < previous:
            return False
        previous = end
    return previous == total


@inline
def _any_outside(values: Array, low: int, limit: int) -> bool:
    outside = False
    for i in range(len(values)):
        outside |= (values[i] < low) | (values[i] >= limit)
    return outside


_JOB_FAULTS = ("", "bad text boundaries", "bad piece of a long text", "word out of range", "tag out of range")


@BriefEntry
def _job_fault(job: Job, words: int, docs: int) -> int:
    paired = len(job.word_ends) == len(job.tag_ends) == len(job.alphas)
    if not (paired and _is_partition(job.word_ends, len(job.words)) and _is_partition(job.tag_ends, len(job.tags))):
        return 1
    if job.lead or job.trail:
        fits = 0 <= job.lead <= len(job.words) and 0 <= job.trail <= len(job.words) - job.lead
        if not fits or len(job.word_ends) != 1:
            return 2
    if _any_outside(job.words, -1, words):
        return 3
    return 4 if _any_outside(job.tags, 0, docs) else 0


def check_job(job: Job, words: int, docs: int) -> None:
    fault = _job_fault(job, words, docs)
    require(not fault, _JOB_FAULTS[fault])
