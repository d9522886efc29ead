"""`FastText` and `load_facebook_model`. See `classes` for how these methods reach gensim's."""

from __future__ import annotations

import logging
from typing import Any

import gensim
import numpy as np

from .._options import Backend
from . import gensim_api, views
from .classes import OURS, UNSET, Word2Vec, like
from .training.state import engine_options, set_backend
from .vocabulary import subwords

_gensim_logger = logging.getLogger("gensim.models.fasttext")

#: gensim's guesses: for a word without and with a Huffman code, and for the lists of n-grams.
_BYTES_A_WORD, _BYTES_A_LIST, _BYTES_AN_ARRAY = (500, 700), 64, 100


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
        gensim_api.fasttext["__init__"](self, *args, **kwargs)

    def init_weights(self) -> None:
        """As in gensim."""
        with views.quickened(self, engine_options(self)):
            gensim_api.word2vec["init_weights"](self)

    def update_weights(self) -> None:
        """As for `Word2Vec`."""
        with views.quickened(self, engine_options(self)):
            Word2Vec.update_weights(self)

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
            return gensim_api.fasttext["estimate_memory"](self, vocab_size, report)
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
        return report

    def _load_specials(self, *args: Any, **kwargs: Any) -> None:
        with views.quickened(self, engine_options(self)):
            gensim_api.fasttext["_load_specials"](self, *args, **kwargs)

    def _clear_post_train(self) -> None:
        if engine_options(self):
            views.quick_view(self.wv).adjust_vectors()
            gensim_api.word2vec["_clear_post_train"](self)
        else:
            gensim_api.fasttext["_clear_post_train"](self)


OURS[gensim_api.FastText] = FastText


def load_facebook_model(path: Any, encoding: str = "utf-8") -> FastText:
    """As in gensim: a model that Facebook's fastText wrote, ready for further training, here on the engine."""
    model: FastText = gensim.models.fasttext.load_facebook_model(path, encoding=encoding)
    model.__class__ = FastText
    return model
