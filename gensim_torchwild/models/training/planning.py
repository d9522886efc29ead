"""How to run a call: its workers, threads or processes, the size of its jobs, and how it draws negatives."""

from __future__ import annotations

import dataclasses
import logging
import math
import os
from typing import Any

import numpy as np

from ..._options import Torchwild
from ...bridge import gensim_api
from ...bridge.protocols import Model
from ...corpus.job import FEW_WORDS, Limits, Texts
from ...corpus.recording import IN_MEMORY_BYTES
from ...engine.processes import pool, torch_import
from ...engine.worker_group import Parallelism, group_bytes
from ...inputs.recognise import Use
from ...kernels.interface import MODES, Settings
from ...system import machine, memory, table_file
from .spec import DEFAULT_ALPHA, mode_of, outline_of

logger = logging.getLogger("gensim_torchwild")

#: The floats that one core trains in a second, within a factor of two; and how many times fewer on the torch kernel.
_FLOATS_A_SECOND, _TORCH_KERNEL = 3e9, 10
#: Processes repay their start from this many seconds of one core's work, and more for each byte that has to move.
_LONG_SECONDS, _SECONDS_A_BYTE = 60, 30e-9
#: Threads put tables on cache lines from this many floats trained for each of their bytes.
_FLOATS_A_BYTE = 20
#: In an epoch. With fewer, workers would wait long for the last of them.
_JOBS_A_WORKER = 80
#: Where nothing tells the length of a text.
_WORDS_A_TEXT = 50


def worker_count(workers: Any) -> int:
    """A positive count, since gensim trains nothing with any other."""
    count = int(os.environ.get(machine.WORKERS_VARIABLE) or workers)
    if count == -1:
        return machine.usable_cpus()
    if count < 1:
        raise ValueError(f"workers must be at least 1, or -1 for all usable CPUs, not {workers}")
    return count


def thread_count(model: Model) -> int:
    return min(worker_count(model.workers), machine.usable_cpus())


def table_bytes(model: Model) -> int:
    """Of the tables that processes would need a copy of."""
    parts = [model, *(getattr(model, name, None) for name in ("wv", "dv"))]
    names = "syn1", "syn1neg", "vectors", "vectors_ngrams"
    tables = (getattr(part, name, None) for part in parts for name in names)
    arrays = (table for table in tables if isinstance(table, np.ndarray))
    return sum(table.nbytes for table in arrays if not (table_file.file_of(table) or memory.region_under(table)))


def core_seconds(settings: Settings, words: float) -> float:
    return words * settings.floats_per_word / _FLOATS_A_SECOND * (_TORCH_KERNEL if settings.kernel == "torch" else 1)


def _processes(
    options: Torchwild, settings: Settings, workers: int, words: float, model_bytes: int
) -> tuple[bool, str]:
    """Whether workers are processes, and why."""
    if options.processes != "auto":
        return options.processes == "always", f"processes={options.processes!r}"
    if workers == 1:
        return False, "one worker needs no process"
    seconds, least = core_seconds(settings, words), _LONG_SECONDS + _SECONDS_A_BYTE * model_bytes
    if seconds > least and (obstacle := pool.obstacle()):
        return False, f"no processes, as {obstacle}"
    if seconds > least and 2 * model_bytes > machine.free_memory():
        return False, "no processes, as they would need a second copy of the weights"
    return seconds > least, f"about {seconds:.0f} s of work for one core, and processes repay from {least:.0f} s"


def parallelism(model: Model, options: Torchwild, settings: Settings, words: float, model_bytes: int) -> Parallelism:
    """`words` is for all epochs."""
    workers = model.workers = worker_count(model.workers)
    if options.processes != "always" and workers > 1 and workers > (usable := machine.usable_cpus()):
        logger.info("using %i workers and not %i, as there are only %i usable CPUs", usable, workers, usable)
        workers = usable
    processes, reason = _processes(options, settings, workers, words, model_bytes)
    long_run = words * settings.floats_per_word > _FLOATS_A_BYTE * model_bytes
    return Parallelism(workers, processes, reason, options.pin_workers, long_run, model_bytes)


def engine_bytes(model: Model, options: Torchwild, settings: Settings) -> int:
    """About the memory that training the counted corpus takes, beside the model's tables."""
    words, workers = getattr(model, "corpus_total_words", None) or 0, thread_count(model)
    workers = worker_count(model.workers) if options.processes == "always" else workers
    processes = expects_processes(model, options)
    limits = Limits.of(model.batch_words, job_words(model, options, words))
    return (
        min(4 * words, IN_MEMORY_BYTES)
        + processes * table_bytes(model)
        + group_bytes(settings, limits, workers, processes)
    )


def use_for(model: Model, options: Torchwild) -> Use:
    return Use(isinstance(model, gensim_api.Doc2Vec), options.cache_corpus, shared=options.distributed)


def promised_words(model: Model, total_examples: Any, total_words: Any) -> float:
    """The words of an epoch by the call's totals, which are the same whatever form the corpus has."""
    counted = getattr(model, "corpus_total_words", None) or 0
    return float(total_words or (total_examples or 0) * counted / (model.corpus_count or math.inf))


def epoch_words(model: Model, corpus: Texts, total_examples: Any, total_words: Any) -> float:
    """The best guess at them."""
    if corpus.size is not None:
        return float(corpus.size)
    return promised_words(model, total_examples, total_words) or float(total_examples or 0) * _WORDS_A_TEXT


def job_words(model: Model, options: Torchwild, promised: float) -> float:
    """Larger jobs spend less time in Python. Ranks must cut them alike, whatever their workers."""
    return promised / (_JOBS_A_WORKER * (2 if options.distributed else worker_count(model.workers)))


def guides_draws(model: Model, promised: float) -> bool:
    """Whether a call is long enough to go through the whole vocabulary, for a guide table."""
    return promised >= len(model.wv) / 2


def options_for(model: Model, options: Torchwild, words: float) -> Torchwild:
    """Negatives are fresh in two kinds of call.

    The words of a small part of what the vocabulary counted may be drawn so seldom that a reused draw is noise. And
    above the default alpha, reuse delays the take-off of document vectors that train alone, by up to four points.
    """
    small_part = not guides_draws(model, words) or words < model.wv.expandos.get("count", np.zeros(0)).sum() / 2
    steep = model.alpha > DEFAULT_ALPHA and not MODES[mode_of(model)].reads_words
    return dataclasses.replace(options, reuse_negatives=False) if small_part or steep else options


def expects_processes(model: Model, options: Torchwild) -> bool:
    """For the corpus that has just been counted."""
    words = (getattr(model, "corpus_total_words", None) or 0) * (model.epochs or 1)
    return _processes(options, outline_of(model, options), thread_count(model), words, 0)[0] and not pool.obstacle()


def start_early(model: Model, options: Torchwild, settings: Settings, words: float) -> bool:
    """During a scan that has seen this many words: start the processes that training will want, if it will."""
    workers = thread_count(model)
    if wanted := _processes(options, settings, workers, words * (model.epochs or 1), 0)[0] and not pool.obstacle():
        pool.start_early(workers)
        torch_import.begin()
    return wanted


def counts_fast(model: Model, options: Torchwild, corpus: Texts) -> bool:
    """Whether the vocabulary is counted in compiled code, and not by gensim's loop."""
    if model.max_vocab_size and options.parallel_vocab:
        logger.info("parallel_vocab does not apply: max_vocab_size prunes in the order of reading")
    if model.max_vocab_size or options.parallel_vocab is False:
        return False
    return bool(options.parallel_vocab or corpus.numeric or corpus.size is None or corpus.size >= FEW_WORDS)
