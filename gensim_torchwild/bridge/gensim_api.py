"""gensim's own classes and methods as they were before any patch, and whether the engine fits them."""

from __future__ import annotations

import inspect
from typing import Any

import gensim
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

#: The private functions of gensim's that this package calls or replaces, and their parameters.
RELIED_ON = {
    "Word2Vec._check_corpus_sanity": "corpus_iterable corpus_file passes",
    "Word2Vec._check_training_sanity": "epochs total_examples total_words kwargs",
    "Word2Vec._clear_post_train": "",
    "Word2Vec._log_epoch_end": "cur_epoch example_count total_examples raw_word_count total_words trained_word_count "
    "elapsed is_corpus_file_mode",
    "Word2Vec._log_progress": "job_queue progress_queue cur_epoch example_count total_examples raw_word_count "
    "total_words trained_word_count elapsed",
    "Word2Vec._log_train_end": "raw_word_count trained_word_count total_elapsed job_tally",
    "Word2Vec._scan_vocab": "sentences progress_per trim_rule",
    "Word2Vec._smart_save": "fname separately sep_limit ignore pickle_protocol",
    "Doc2Vec._scan_vocab": "corpus_iterable progress_per trim_rule",
    "FastText._clear_post_train": "",
    "KeyedVectors._adapt_by_suffix": "fname",
    "KeyedVectors._load_specials": "args kwargs",
    "KeyedVectors._save_specials": "fname separately sep_limit ignore pickle_protocol compress subname",
    "Phrases._apply": "corpus chunksize kwargs",
    "Phrases._learn_vocab": "sentences max_vocab_size delimiter connector_words progress_per",
    "Phrases._load_specials": "fname mmap compress subname",
    "fasttext._load_fasttext_format": "model_file encoding full_model",
    "_fasttext_bin.save": "model fout fb_fasttext_parameters encoding",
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


def check_gensim() -> None:
    for name, expected in (dict.fromkeys(f"Word2Vec.{name}" for name in _THE_LOOP) | RELIED_ON).items():
        owner, attribute = name.split(".")
        function = getattr(getattr(gensim.models, owner, None), attribute, None)
        found = function and " ".join(each for each in inspect.signature(function).parameters if each != "self")
        if found is None or expected not in (None, found):
            raise ImportError(
                f"gensim_torchwild does not fit gensim {gensim.__version__}: {name} "
                f"{'is missing' if found is None else 'takes other arguments'}. "
                "Install gensim 4.3.3 or 4.4.0, or a newer gensim_torchwild."
            )


check_gensim()
save_facebook = gensim.models._fasttext_bin.save


def kind_of(model: Model) -> type:
    """Return which of gensim's three classes a model belongs to."""
    return FastText if isinstance(model, FastText) else Doc2Vec if isinstance(model, Doc2Vec) else Word2Vec


#: The functions of the loop, for each of gensim's three classes.
_LOOPS = {
    kind: {name: own.get(name, word2vec[name]) for name in _THE_LOOP}
    for kind, own in ((Word2Vec, word2vec), (Doc2Vec, doc2vec), (FastText, fasttext))
}


def own_part_of_the_loop(model: Model) -> str | None:
    """Return the name of a method of gensim's loop that the model has its own version of, if there is one."""
    kind = type(model)
    attributes = vars(model)
    for name, function in _LOOPS[kind_of(model)].items():
        if name in attributes or getattr(kind, name) is not function:
            return name
    return None


def is_stock(model: object, *names: str) -> bool:
    """Return whether each of these methods of an object is gensim's or this package's, and not a user's."""
    homes = (getattr(getattr(model, name), "__globals__", {}).get("__name__", "") for name in names)
    return all(home.partition(".")[0] in ("gensim", "gensim_torchwild") for home in homes)
