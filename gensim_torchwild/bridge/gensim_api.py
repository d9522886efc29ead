"""gensim's own classes and methods as they were before any patch, and whether the engine fits them."""

from __future__ import annotations

import functools
import inspect
from typing import Any

import gensim
from gensim.models import _fasttext_bin
from gensim.models.doc2vec import Doc2Vec
from gensim.models.fasttext import FastText, FastTextKeyedVectors
from gensim.models.keyedvectors import KeyedVectors
from gensim.models.phrases import FrozenPhrases, Phrases
from gensim.models.word2vec import Word2Vec

from .protocols import Model

word2vec: dict[str, Any] = dict(vars(Word2Vec))
doc2vec: dict[str, Any] = dict(vars(Doc2Vec))
fasttext: dict[str, Any] = dict(vars(FastText))
vectors: dict[str, Any] = dict(vars(KeyedVectors))
subword_vectors: dict[str, Any] = dict(vars(FastTextKeyedVectors))
phrases: dict[str, Any] = dict(vars(Phrases))
frozen_phrases: dict[str, Any] = dict(vars(FrozenPhrases))
transformation: dict[str, Any] = dict(vars(Phrases.__base__))
save_facebook = _fasttext_bin.save

#: The private methods that this package calls or replaces, and their parameters.
_RELIED_ON = {
    "_check_corpus_sanity": "corpus_iterable corpus_file passes",
    "_check_training_sanity": "epochs total_examples total_words kwargs",
    "_clear_post_train": "",
    "_log_epoch_end": "cur_epoch example_count total_examples raw_word_count total_words trained_word_count elapsed "
    "is_corpus_file_mode",
    "_log_progress": "job_queue progress_queue cur_epoch example_count total_examples raw_word_count total_words "
    "trained_word_count elapsed",
    "_log_train_end": "raw_word_count trained_word_count total_elapsed job_tally",
    "_scan_vocab": "sentences progress_per trim_rule",
    "_do_train_job": "sentences alpha inits",
}

#: The engine stands in for these. A model with its own version of one needs gensim's loop to call it.
_THE_LOOP = (
    "_do_train_job",
    "_do_train_epoch",
    "_train_epoch",
    "_train_epoch_corpusfile",
    "_worker_loop",
    "_worker_loop_corpusfile",
    "_job_producer",
    "_log_epoch_progress",
    "_get_next_alpha",
)


@functools.cache
def check_gensim() -> None:
    for name, expected in _RELIED_ON.items():
        found = list(inspect.signature(word2vec[name]).parameters)[1:] if name in word2vec else None
        if found != expected.split():
            raise ImportError(
                f"gensim_torchwild does not fit gensim {gensim.__version__}: Word2Vec.{name} "
                f"{'is missing' if found is None else 'takes other arguments'}. "
                "Install gensim 4.3.3 or 4.4.0, or a newer gensim_torchwild."
            )


def kind_of(model: Model) -> type:
    """Which of gensim's three classes a model belongs to."""
    return next(kind for kind in (FastText, Doc2Vec, Word2Vec) if isinstance(model, kind))


def own_part_of_the_loop(model: Model) -> str | None:
    """The name of a method of gensim's loop that the model has its own version of, if there is one."""
    own = {Doc2Vec: doc2vec, FastText: fasttext}.get(kind_of(model), word2vec)
    for name in _THE_LOOP:
        if getattr(getattr(model, name, None), "__func__", None) is not own.get(name, word2vec.get(name)):
            return name
    return None


def is_stock(model: object, *names: str) -> bool:
    """Whether none of these methods is a subclass's own."""
    homes = (getattr(getattr(model, name), "__globals__", {}).get("__name__", "") for name in names)
    return all(home.partition(".")[0] in ("gensim", "gensim_torchwild") for home in homes)
