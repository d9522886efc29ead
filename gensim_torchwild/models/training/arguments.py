"""`train()` and `resume()`: their arguments, with gensim's checks in gensim's order."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any

from ..._options import Torchwild
from ...bridge import disguise
from ...bridge.protocols import Model
from ...bridge.state import FORMAT, POSITION_KEY, Position, check_format
from ...corpus.job import Counting
from ...inputs.recognise import recognise
from ...inputs.values import plain_number
from ...kernels.interface import kernel_class
from . import planning
from .rates import checked_alpha, training_alphas
from .run import Measurement, Run, check_idle
from .spec import settings_of


def _name_of(objective: Any) -> str | None:
    return None if objective is None else str(getattr(objective, "__name__", type(objective).__name__))


def _check_same_run(position: Position, options: Torchwild) -> None:
    """A saved model has no backend, and the default one would go on with another loss, or on each rank alone."""
    now = _name_of(options.objective)
    began = position.get("objective", now)
    if began != now:
        before, after = (f"the objective {name}" if name else "the built-in loss" for name in (began, now))
        raise ValueError(f"the run began with {before}, and not {after}; set model.backend as it was, then resume")
    if position.get("distributed") and not options.distributed:
        raise ValueError(
            "the run began across ranks; set model.backend = Torchwild(distributed=True) on every rank, then resume"
        )


def only_measures(start_alpha: Any) -> bool:
    return start_alpha is not None and bool(start_alpha == 0)


def train(
    model: Model,
    options: Torchwild,
    *,
    corpus_iterable: Any = None,
    corpus_file: Any = None,
    total_examples: Any = None,
    total_words: Any = None,
    epochs: Any = None,
    start_alpha: Any = None,
    end_alpha: Any = None,
    report_delay: float = 1.0,
    compute_loss: bool = False,
    callbacks: Iterable[Any] = (),
) -> tuple[int, int]:
    check_idle(model)
    measures = only_measures(start_alpha)
    checked_alpha("alpha", start_alpha or 0)
    checked_alpha("min_alpha", end_alpha or 0)
    # gensim's checks read the new settings from the model. A measurement must leave those, so it checks a copy.
    checked = disguise.twin(model) if measures else model
    before = checked.alpha, checked.min_alpha, checked.epochs
    try:
        checked.epochs = epochs
        if measures:
            checked.alpha = checked.min_alpha = 0.0
        else:
            checked.alpha = start_alpha or model.alpha
            checked.min_alpha = end_alpha or model.min_alpha
            training_alphas(model)
        checked._check_training_sanity(epochs=epochs, total_examples=total_examples, total_words=total_words)
        checked._check_corpus_sanity(corpus_iterable=corpus_iterable, corpus_file=corpus_file, passes=epochs)
        position = Position(
            format=FORMAT,
            train_count=model.train_count,
            epochs=operator.index(epochs),
            next_epoch=0,
            total_examples=plain_number(total_examples),
            total_words=plain_number(total_words),
            corpus_size=None,
            effective_words=0,
            raw_words=0,
            jobs=0,
            objective=_name_of(options.objective),
            distributed=options.distributed,
        )
        kernel_class(options.kernel).prepare(settings_of(model, options))
        texts = recognise(corpus_iterable, planning.use_for(model, options), corpus_file)
    except BaseException:
        checked.alpha, checked.min_alpha, checked.epochs = before
        raise
    from_file = corpus_iterable is None
    if measures:
        run = Measurement(model, options, position, texts, from_file, bool(compute_loss))
        return run.finish(callbacks, report_delay)

    model.compute_loss = compute_loss
    model.running_training_loss = 0.0
    return Run(model, options, position, texts, from_file).finish(callbacks, report_delay)


def resume(
    model: Model,
    options: Torchwild,
    corpus_iterable: Any,
    corpus_file: Any,
    callbacks: Iterable[Any],
    report_delay: float,
) -> tuple[int, int]:
    check_idle(model)
    position: Position | None = vars(model).get(POSITION_KEY)
    if position is not None:
        check_format(position["format"])
    if position is None or position["train_count"] != model.train_count:
        raise RuntimeError(
            "this model has no unfinished training to resume; load a file that Checkpoint wrote, or call train()"
        )
    _check_same_run(position, options)
    passes = position["epochs"] - position["next_epoch"] + 1
    model._check_corpus_sanity(corpus_iterable=corpus_iterable, corpus_file=corpus_file, passes=passes)
    corpus = recognise(corpus_iterable, planning.use_for(model, options), corpus_file)
    counted = corpus.count(Counting())
    found = len(counted), int(counted.word_bounds[-1])
    expected = position["corpus_size"] or (position["total_examples"] or found[0], position["total_words"] or found[1])
    if found != tuple(expected):
        raise ValueError(
            f"the run began on {expected[0]} texts of {expected[1]} words, but this corpus has {found[0]} texts of "
            f"{found[1]} words; resume with the same corpus, or call train() to start a new run"
        )
    return Run(model, options, position.copy(), corpus, corpus_iterable is None).finish(callbacks, report_delay)
