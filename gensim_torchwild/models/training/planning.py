"""Deciding how a call runs: its workers, threads or processes, where its tables live, and the size of its jobs.

`plan_for` is the only place that decides. `train()`, `build_vocab()` and `estimate_memory()` all ask it.
"""

from __future__ import annotations

import math
import os
from typing import Any, NamedTuple

import numpy as np

from ..._options import Torchwild
from ...bridge import gensim_api
from ...bridge.protocols import Model
from ...bridge.state import state_of
from ...corpus.job import Limits, Texts
from ...corpus.recording import IN_MEMORY_BYTES
from ...corpus.streamed import WORDS_A_TEXT
from ...engine.plan import Placement, Plan, bytes_to_start, worker_bytes
from ...engine.processes import pool
from ...inputs.recognise import Use
from ...inputs.values import plain_number
from ...kernels.interface import Settings
from ...system import machine, memory, table_file
from .spec import outline_of

#: The floats that one core trains in a second, within a factor of two.
_FLOATS_A_SECOND = 3e9
#: The torch kernel takes about this many times as long.
_TORCH_KERNEL = 10
#: The words that one thread reads in a second from a stream that only splits lines.
_STREAMED_WORDS_A_SECOND = 7e6
#: Processes take over a second to start, and about a second for each GB of tables that has to move. They repay that
#: soon where threads would compete for the GIL: with the thread that reads a stream, or in the torch kernel.
_CONTENDED_SECONDS = 8
_CONTENDED_SECONDS_A_BYTE = 4e-9
#: Otherwise they gain only what threads lose between jobs, which shows in long runs and on many cores.
_LONG_SECONDS = 30
_LONG_SECONDS_A_BYTE = 15e-9
#: Threads repay copying the tables onto cache lines once they train this many floats for each byte of them.
_FLOATS_A_BYTE = 20
#: Each worker should get this many jobs in an epoch. With fewer, workers would wait long for the last of them.
_JOBS_A_WORKER = 80


class Work(NamedTuple):
    """What a call has to train."""

    #: The best estimate of the words of an epoch.
    words: float
    #: The same by the call's totals alone. Jobs are sized by this, so that they do not depend on the corpus's form.
    promised: float
    epochs: int
    is_stream: bool

    @classmethod
    def of_call(cls, model: Model, corpus: Texts, total_examples: Any, total_words: Any, epochs: int) -> Work:
        counted = getattr(model, "corpus_total_words", None) or 0
        promised = float(total_words or (total_examples or 0) * counted / (model.corpus_count or math.inf))
        words = corpus.size if corpus.size is not None else promised or (total_examples or 0) * WORDS_A_TEXT
        return cls(float(words), promised, epochs, corpus.is_stream)

    @classmethod
    def counted(cls, model: Model) -> Work:
        """Return the work of training on the corpus that the model has counted, for the model's own epochs."""
        words = float(getattr(model, "corpus_total_words", None) or 0)
        return cls(words, words, model.epochs or 1, state_of(model).counted_a_stream)


def worker_count(workers: Any) -> int:
    """Return a model's number of workers, which the runner's `--workers` overrides."""
    return machine.worker_count(os.environ.get(machine.WORKERS_VARIABLE) or workers)


def thread_count(model: Model) -> int:
    workers = worker_count(model.workers)
    return min(workers, machine.usable_cpus()) if workers > 1 else 1


def use_for(model: Model, options: Torchwild) -> Use:
    tagged = isinstance(model, gensim_api.Doc2Vec)
    return Use(tagged, cached=options.cache_corpus, shared=options.distributed, progress=options.progress)


def _table_bytes(model: Model) -> int:
    """Return the bytes of the tables that processes would need a copy of."""
    tables = [getattr(model, "syn1", None), getattr(model, "syn1neg", None)]
    for vectors in (model.wv, getattr(model, "dv", None)):
        tables += getattr(vectors, "vectors", None), getattr(vectors, "vectors_ngrams", None)
    total = 0
    for table in tables:
        if isinstance(table, np.ndarray) and not (table_file.file_of(table) or memory.region_under(table)):
            total += table.nbytes
    return total


def _choose(
    model: Model, options: Torchwild, settings: Settings, work: Work, workers: int, table_bytes: int, job_words: float
) -> tuple[bool, str]:
    """Return whether the workers are to be processes, and why."""
    if options.processes == "never":
        return False, "processes='never'"
    if options.processes == "always":
        return (False, obstacle) if (obstacle := pool.obstacle()) else (True, "processes='always'")
    if workers == 1:
        return False, "one worker needs no process"

    words = work.words * work.epochs
    seconds = words * settings.floats_per_word / _FLOATS_A_SECOND / workers
    if settings.kernel == "torch":
        seconds *= _TORCH_KERNEL
    if work.is_stream:
        seconds = max(seconds, words / _STREAMED_WORDS_A_SECOND)
    if work.is_stream or settings.kernel == "torch":
        least = _CONTENDED_SECONDS + _CONTENDED_SECONDS_A_BYTE * table_bytes
    else:
        least = _LONG_SECONDS + _LONG_SECONDS_A_BYTE * table_bytes
    reason = f"about {seconds:.0f} s of training, and processes repay their start from {least:.0f} s"
    if seconds <= least:
        return False, reason

    if obstacle := pool.obstacle():
        return False, f"no processes, as {obstacle}"
    # The copy of the tables is counted twice, so that the program has as much again to spare.
    needed = bytes_to_start(settings, Limits.of(plain_number(model.batch_words), job_words), workers) + 2 * table_bytes
    if needed > machine.free_memory():
        return False, f"no processes, as they and their copy of the weights would need {needed / 1e6:,.0f} MB"
    return True, reason


def plan_for(model: Model, options: Torchwild, work: Work, has_tables: bool = True) -> Plan:
    """Decide how some work runs. Unless the model `has_tables`, they will be made wherever the plan says."""
    settings = outline_of(model, options)
    asked = worker_count(model.workers)
    # Larger jobs spend less time in Python. Ranks must cut them alike, whatever their workers.
    job_words = work.promised / (_JOBS_A_WORKER * (2 if options.distributed else asked))
    workers = asked if options.processes == "always" else thread_count(model)
    table_bytes = _table_bytes(model) if has_tables else 0
    processes, reason = _choose(model, options, settings, work, workers, table_bytes, job_words)
    if processes:
        placement = Placement.SHARED
    elif work.words * work.epochs * settings.floats_per_word > _FLOATS_A_BYTE * table_bytes:
        placement = Placement.ALIGNED
    else:
        placement = Placement.IN_PLACE
    return Plan(workers, processes, reason, placement, job_words, options.pin_workers, table_bytes)


def engine_bytes(model: Model, options: Torchwild) -> int:
    """Return about how much memory training on the counted corpus takes, beside the model's tables."""
    work = Work.counted(model)
    plan = plan_for(model, options, work)
    limits = Limits.of(plain_number(model.batch_words), plan.job_words)
    ids = min(4 * int(work.words), IN_MEMORY_BYTES)
    copies = plan.table_bytes if plan.processes else 0
    return ids + copies + worker_bytes(outline_of(model, options), limits, plan.workers, plan.processes)
