"""The last line of defence. Compiled code checks no bounds, so every array and index passes here first."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from .interface import WEIGHTS, Array, Job, Settings
from .jit import Entry, inline

_DTYPES: dict[str, Any] = {
    **dict.fromkeys((*WEIGHTS, "word_locks", "doc_locks"), np.float32),
    "keep": np.uint32,
    "alias": np.uint32,
    "path_ends": np.int64,
    "paths": np.int64,
}


def _require(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(f"refusing to run a kernel: {what}")


def _within(values: Array, low: int, limit: int) -> bool:
    return len(values) == 0 or bool(values.min() >= low and values.max() < limit)


def check_alias(alias: Array, words: int) -> None:
    _require(len(alias) and len(alias) % 4 == 0, "bad alias table")
    _, other, first, length = alias.reshape(-1, 4).T.astype(np.int64)
    _require(_within(other, 0, len(alias)) and not (other % 4).any(), "bad alias table")
    _require(length.min() > 0 and (first + length).max() <= words, "negatives out of range")


def check_arrays(settings: Settings, arrays: Mapping[str, Array]) -> None:
    for name, dtype in _DTYPES.items():
        array = arrays[name]
        _require(array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned, f"bad layout of {name}")
        _require(array.ndim == (2 if name in WEIGHTS else 1), f"wrong rank of {name}")
    _require(settings.size > 0 and min(settings.negative, settings.tag_count) >= 0, "a negative setting")
    _require(0 <= settings.window < 2**31, "window out of range")
    words = len(arrays["keep"])
    _require(0 < words <= len(arrays["words"]) and words < 2**31, "wrong number of word vectors")
    _require(0 <= settings.null_word < words, "null word out of range")
    for name in WEIGHTS:
        width = settings.size if name in ("words", "docs") else settings.hidden
        _require(arrays[name].shape[1] == width, f"wrong width of {name}")
    _require(len(arrays["word_locks"]) and len(arrays["doc_locks"]), "no lock factors")
    if settings.negative:
        alias = arrays["alias"]
        _require(len(arrays["outputs"]) >= words, "too few output rows")
        check_alias(alias, words)
    if settings.hs:
        ends, paths = arrays["path_ends"], arrays["paths"]
        _require(
            len(ends) == words + 1 and ends[0] == 0 and ends[-1] == len(paths) and np.diff(ends).min() >= 0,
            "bad Huffman paths",
        )
        _require(_within(paths, 0, 2 * len(arrays["nodes"])), "Huffman node out of range")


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


@functools.partial(Entry, release_gil=False)
def _job_fault(job: Job, words: int, docs: int) -> int:
    paired = len(job.word_ends) == len(job.tag_ends)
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
    _require(not fault, _JOB_FAULTS[fault])
