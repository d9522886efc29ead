"""`FastText`, and Facebook's files. See `disguise` for how these methods reach gensim's."""

from __future__ import annotations

import logging
from typing import Any

import numpy as np
from gensim import utils

from .._options import Backend
from ..bridge import disguise, gensim_api
from ..bridge.disguise import UNSET, like
from ..bridge.state import engine_options, set_backend
from ..files import facebook
from ..vectors import subwords
from .classes import Word2Vec, by_name, with_engine

_gensim_logger = logging.getLogger("gensim.models.fasttext")

#: gensim's guesses: for a word without and with a Huffman code, and for the lists of n-grams.
_BYTES_A_WORD, _BYTES_A_LIST, _BYTES_AN_ARRAY = (500, 700), 64, 100


@disguise.stands_for(gensim_api.FastText)
class FastText(gensim_api.FastText, Word2Vec):
    """gensim's `FastText`, with two more arguments: `backend`, and `compute_loss` as for `Word2Vec`."""

    __module__ = "gensim_torchwild"
    wv: Any

    @like(gensim_api.fasttext["__init__"], backend="torchwild", compute_loss=False)
    def __init__(self, *args: Any, backend: Backend = UNSET, compute_loss: bool = False, **kwargs: Any) -> None:
        if backend is not UNSET:
            set_backend(self, backend)
        if compute_loss:
            self.compute_loss = compute_loss  # where `Word2Vec.__init__` finds it
        gensim_api.fasttext["__init__"](self, **by_name(gensim_api.fasttext["__init__"], self, args, kwargs))

    def reset_from(self, other_model: Any) -> None:
        """Take another model's vocabulary, and start from fresh weights. Unlike gensim's, it keeps the subwords."""
        theirs, wv = other_model.wv, type(self.wv)(self.vector_size, self.wv.min_n, self.wv.max_n, self.wv.bucket)
        wv.index_to_key, wv.key_to_index, wv.expandos = theirs.index_to_key, theirs.key_to_index, theirs.expandos
        wv.vectors_lockf, wv.vectors_vocab_lockf, wv.vectors_ngrams_lockf = np.ones((3, 1), np.float32)
        self.wv, self.cum_table, self.corpus_count = wv, other_model.cum_table, other_model.corpus_count
        self.init_weights()

    def estimate_memory(self, vocab_size: Any = None, report: Any = None) -> Any:
        """As in gensim."""
        wv: Any = self.wv
        if not (engine_options(self) and wv.bucket > 0):
            return with_engine(self, gensim_api.fasttext["estimate_memory"](self, vocab_size, report))
        row, outputs = 4 * self.vector_size, 4 * self.layer1_size * len(wv)
        report = report or {}
        report |= {"vocab": len(wv) * _BYTES_A_WORD[bool(self.hs)], "syn0_vocab": len(wv) * row}
        report |= {name: outputs for name, used in (("syn1", self.hs), ("syn1neg", self.negative)) if used}
        report |= {
            "syn0_ngrams": wv.bucket * row,
            "buckets_word": _BYTES_A_LIST + _BYTES_AN_ARRAY * len(wv) + subwords.hashed(wv).values.nbytes,
        }
        report["total"] = sum(report.values())
        _gensim_logger.info("%i words and %i buckets will take about %i bytes", len(wv), wv.bucket, report["total"])
        return with_engine(self, report, more=len(wv) * row)  # gensim leaves out `wv.vectors`

    def _clear_post_train(self) -> None:
        if engine_options(self):
            self.wv.adjust_vectors()
            gensim_api.word2vec["_clear_post_train"](self)
        else:
            gensim_api.fasttext["_clear_post_train"](self)

    @classmethod
    @utils.deprecated("use load_facebook_vectors or load_facebook_model instead")
    def load_fasttext_format(cls, model_file: Any, encoding: str = "utf8") -> Any:
        """As in gensim."""
        return facebook.load(cls, model_file, encoding)


def load_facebook_model(path: Any, encoding: str = "utf-8") -> FastText:
    """As in gensim: a model that Facebook's fastText wrote, ready for further training, here on the engine."""
    model: FastText = facebook.load(FastText, path, encoding)
    return model


def load_facebook_vectors(path: Any, encoding: str = "utf-8", *, mmap: str | None = None) -> Any:
    """As in gensim, in less memory. With `mmap="r"` the table of n-grams stays in the file."""
    return facebook.load(FastText, path, encoding, whole=False, mmap=mmap).wv


def save_facebook_model(
    model: Any, path: Any, encoding: str = "utf-8", lr_update_rate: int = 100, word_ngrams: int = 1
) -> None:
    """As in gensim. `path` may be a `Path`, and is compressed if its name says so."""
    facebook.save(model, path, {"lr_update_rate": lr_update_rate, "word_ngrams": word_ngrams}, encoding)
