"""`FastText`, and the functions for Facebook's files."""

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
from . import tables
from .classes import Word2Vec, by_name, with_engine

_gensim_logger = logging.getLogger("gensim.models.fasttext")

#: These are gensim's estimates, so that `estimate_memory` gives its figures.
_BYTES_A_WORD = 500
_BYTES_A_WORD_WITH_CODE = 700
_BYTES_A_LIST = 64
_BYTES_AN_ARRAY = 100


@disguise.stands_for(gensim_api.FastText)
class FastText(gensim_api.FastText, Word2Vec):
    """gensim's `FastText`, trained on the engine. It takes all of gensim's arguments, `backend` and `compute_loss`.

    >>> model = FastText([["tea", "and", "cake"]] * 20, vector_size=8, bucket=1000)
    >>> model.wv["cakes"].shape
    (8,)
    """

    __module__ = "gensim_torchwild"
    wv: Any

    @like(gensim_api.fasttext["__init__"], backend="torchwild", compute_loss=False)
    def __init__(self, *args: Any, backend: Backend = UNSET, compute_loss: bool = False, **kwargs: Any) -> None:
        """`backend` is `"torchwild"`, `"gensim"` or a `Torchwild(...)`. `compute_loss` is as for `Word2Vec`."""
        if backend is not UNSET:
            set_backend(self, backend)
        if compute_loss:
            self.compute_loss = compute_loss  # where `Word2Vec.__init__` finds it
        gensim_api.fasttext["__init__"](self, **by_name(gensim_api.fasttext["__init__"], self, args, kwargs))

    def reset_from(self, other_model: Any) -> None:
        """The model keeps its settings for n-grams, and can be trained afterwards."""
        wv = type(self.wv)(self.vector_size, self.wv.min_n, self.wv.max_n, self.wv.bucket)
        wv.index_to_key = other_model.wv.index_to_key
        wv.key_to_index = other_model.wv.key_to_index
        wv.expandos = other_model.wv.expandos
        wv.vectors_lockf, wv.vectors_vocab_lockf, wv.vectors_ngrams_lockf = np.ones((3, 1), np.float32)
        self.wv = wv
        self.cum_table = other_model.cum_table
        self.corpus_count = other_model.corpus_count
        self.init_weights()

    def estimate_memory(self, vocab_size: Any = None, report: Any = None) -> Any:
        """The report has two more entries: what the `"engine"` adds while it trains, and the `"peak"` with that."""
        wv: Any = self.wv
        if not (engine_options(self) and wv.bucket > 0):
            return with_engine(self, gensim_api.fasttext["estimate_memory"](self, vocab_size, report))
        row_bytes = 4 * self.vector_size
        report = report or {}
        report["vocab"] = len(wv) * (_BYTES_A_WORD_WITH_CODE if self.hs else _BYTES_A_WORD)
        report["syn0_vocab"] = len(wv) * row_bytes
        for name in tables.output_names(self):
            report[name] = 4 * self.layer1_size * len(wv)
        report["syn0_ngrams"] = wv.bucket * row_bytes
        hashes = subwords.hashed(wv, wv.index_to_key).values
        report["buckets_word"] = _BYTES_A_LIST + _BYTES_AN_ARRAY * len(wv) + hashes.nbytes
        report["total"] = sum(report.values())
        _gensim_logger.info("%i words and %i buckets will take about %i bytes", len(wv), wv.bucket, report["total"])
        return with_engine(self, report, more=len(wv) * row_bytes)  # gensim leaves out `wv.vectors`

    def _clear_post_train(self) -> None:
        if engine_options(self):
            self.wv.adjust_vectors()
            gensim_api.word2vec["_clear_post_train"](self)
        else:
            gensim_api.fasttext["_clear_post_train"](self)

    @classmethod
    @utils.deprecated("use load_facebook_vectors or load_facebook_model instead")
    def load_fasttext_format(cls, model_file: Any, encoding: str = "utf8") -> Any:
        """The model comes back as this package's class."""
        return facebook.load(cls, model_file, encoding)


def load_facebook_model(path: Any, encoding: str = "utf-8") -> FastText:
    """Load a whole model that Facebook's fastText wrote, ready for further training on the engine.

    Args:
        path: A `.bin` file, which may be compressed. Supervised and quantised models are refused.
        encoding: That of its words.

    Returns:
        The `FastText` model.

    >>> save_facebook_model(FastText([["tea", "and", "cake"]] * 20, bucket=1000), "menu.bin")
    >>> len(load_facebook_model("menu.bin").wv)
    3
    """
    model: FastText = facebook.load(FastText, path, encoding)
    return model


def load_facebook_vectors(path: Any, encoding: str = "utf-8", *, mmap: str | None = None) -> Any:
    """Load only the vectors of a model that Facebook's fastText wrote, in less memory than gensim needs.

    Args:
        path: A `.bin` file, which may be compressed.
        encoding: That of its words.
        mmap: With `"r"`, the table of n-grams stays in the file, which must be local and not compressed.

    Returns:
        The `FastTextKeyedVectors`.

    >>> save_facebook_model(FastText([["tea", "and", "cake"]] * 20, vector_size=8, bucket=1000), "menu.bin")
    >>> load_facebook_vectors("menu.bin")["cakes"].shape
    (8,)
    """
    return facebook.load(FastText, path, encoding, whole=False, mmap=mmap).wv


def save_facebook_model(
    model: Any, path: Any, encoding: str = "utf-8", lr_update_rate: int = 100, word_ngrams: int = 1
) -> None:
    """Write a `FastText` model in the format of Facebook's fastText.

    Args:
        model: The model.
        path: A name, a `Path` or an open file. It is compressed if its name says so.
        encoding: That of the words.
        lr_update_rate: A setting of fastText's, which is only written to the file.
        word_ngrams: Another such setting.

    >>> save_facebook_model(FastText([["tea", "and", "cake"]] * 20, bucket=1000), "menu.bin.gz")
    """
    facebook.save(model, path, {"lr_update_rate": lr_update_rate, "word_ngrams": word_ngrams}, encoding)
