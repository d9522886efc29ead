"""The last line of defence. Compiled code checks no bounds, so every array and index passes here first."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from .interface import WEIGHTS, Array, Job, Settings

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


def _is_partition(ends: Array, total: int) -> bool:
    if len(ends) == 0:
        return total == 0
    return bool(ends[0] >= 0 and ends[-1] == total and (len(ends) == 1 or (ends[1:] >= ends[:-1]).all()))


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
        _require(2 <= len(alias) <= 2 * words and _within(alias[1::2], 0, words), "negatives out of range")
    if settings.hs:
        ends, paths = arrays["path_ends"], arrays["paths"]
        _require(len(ends) == words + 1 and _is_partition(ends, len(paths)), "bad Huffman paths")
        _require(_within(paths, 0, 2 * len(arrays["nodes"])), "Huffman node out of range")


def check_job(job: Job, words: int, docs: int) -> None:
    _require(len(job.word_ends) == len(job.tag_ends), "texts and tags do not pair up")
    _require(_is_partition(job.word_ends, len(job.words)), "bad text boundaries")
    _require(_is_partition(job.tag_ends, len(job.tags)), "bad tag boundaries")
    _require(_within(job.words, -1, words), "word out of range")
    _require(_within(job.tags, 0, docs), "tag out of range")
    if job.lead or job.trail:
        fits = min(job.lead, job.trail) >= 0 and job.lead + job.trail <= len(job.words)
        _require(fits and len(job.word_ends) == 1, "bad piece of a long text")
