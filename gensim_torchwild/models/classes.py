"""`Word2Vec` and `Doc2Vec`.

They inherit from each other as gensim's do. `patch()` copies these same methods onto gensim's classes, so
the methods reach gensim's originals through `stock`, never through `super()`.
"""

from __future__ import annotations

import inspect
import logging
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from .._options import Backend, Torchwild, options_of
from ..kernels.interface import Array
from . import inference, inputs, stock, training, vocabulary
from .attachment import KEY, backend_of, engine_options, set_backend
from .workers import worker_count

logger = logging.getLogger("gensim_torchwild")

stock.check_gensim()

F = TypeVar("F", bound=Callable[..., Any])
_UNSET: Any = object()


def _like(original: Callable[..., Any], backend: bool = False) -> Callable[[F], F]:
    """Show gensim's signature on a method that passes its arguments on."""

    def decorate(method: F) -> F:
        signature = inspect.signature(original)
        if backend:
            added = inspect.Parameter("backend", inspect.Parameter.KEYWORD_ONLY, default="torchwild")
            signature = signature.replace(
                parameters=sorted([*signature.parameters.values(), added], key=lambda p: p.kind)
            )
        method.__signature__ = signature  # type: ignore[attr-defined]
        return method

    return decorate


def _named(original: Callable[..., Any], model: Any, args: Any, kwargs: Any) -> dict[str, Any]:
    """A call's arguments by name."""
    named = dict(inspect.signature(original).bind(model, *args, **kwargs).arguments)
    del named["self"]
    extra: dict[str, Any] = named.pop("kwargs", {})
    return named | extra


def _train(model: Any, options: Torchwild, named: dict[str, Any]) -> tuple[int, int]:
    unused = {"word_count", "queue_factor"}
    if named.get("corpus_file") is not None:  # gensim lets unknown keywords pass in this mode
        unused |= named.keys() - inspect.signature(training.train).parameters.keys()
    return training.train(model, options, **{name: value for name, value in named.items() if name not in unused})


class _History:
    """`model.history`: one dict for each epoch that the engine has trained."""

    def __get__(self, model: Any, owner: Any = None) -> Any:
        return self if model is None else vars(model).setdefault("history", [])


class Word2Vec(stock.Word2Vec):
    """gensim's `Word2Vec`, with one more argument: `backend` is `"torchwild"`, `"gensim"` or a `Torchwild(...)`."""

    __module__ = "gensim_torchwild"
    _default_backend = "torchwild"
    history = _History()

    @_like(stock.word2vec["__init__"], backend=True)
    def __init__(self, *args: Any, backend: Backend = _UNSET, **kwargs: Any) -> None:
        if backend is not _UNSET:
            set_backend(self, backend)
        named = _named(stock.word2vec["__init__"], self, args, kwargs)
        if "workers" in named:
            named["workers"] = worker_count(named["workers"])
        stock.word2vec["__init__"](self, **named)

    @property
    def backend(self) -> Backend:
        """What the next `train()` runs on."""
        return backend_of(self)

    @backend.setter
    def backend(self, backend: Backend) -> None:
        set_backend(self, backend)

    @_like(stock.word2vec["train"])
    def train(self, *args: Any, **kwargs: Any) -> Any:
        """As in gensim: returns the effective and the raw number of words."""
        named = _named(stock.word2vec["train"], self, args, kwargs)
        if options := engine_options(self):
            return _train(self, options, named)
        if options_of(backend_of(self)):
            logger.warning("%s trains on gensim's own loop: %s", type(self).__name__, stock.why_not_engine(self))
        if named.get("compute_loss") and isinstance(self, stock.Doc2Vec):
            logger.warning("gensim's own loop computes no loss for Doc2Vec; use backend='torchwild'")
        self.workers: int = worker_count(self.workers)
        return stock.word2vec["train"](self, **named)

    def resume(
        self,
        corpus_iterable: Iterable[Any] | None = None,
        corpus_file: Any = None,
        *,
        callbacks: Iterable[Any] = (),
        report_delay: float = 1.0,
    ) -> Any:
        """Run the epochs that a checkpoint has left, on the original schedule. Returns what `train()` does."""
        options = engine_options(self)
        if options is None:
            raise ValueError("gensim's own loop cannot resume a run; set model.backend = 'torchwild'")
        counts = training.resume(self, options, corpus_iterable, corpus_file, callbacks, report_delay)
        return None if isinstance(self, stock.Doc2Vec) else counts

    def to_gensim(self) -> Any:
        """This model as a plain gensim object. Its arrays are shared, not copied."""
        kind = next(kind for kind in (stock.FastText, stock.Doc2Vec, stock.Word2Vec) if isinstance(self, kind))
        plain = object.__new__(kind)
        vars(plain).update({name: value for name, value in vars(self).items() if name != KEY})
        return plain

    @_like(stock.word2vec["save"])
    def save(self, *args: Any, **kwargs: Any) -> None:
        """As in gensim, in gensim's format and under gensim's class. The backend is not saved."""
        model: Any = self.to_gensim() if type(self) in (Word2Vec, Doc2Vec) else self
        # An earlier save or load leaves its list of side files, which a save to a handle would repeat.
        for part in (model, model.wv, getattr(model, "dv", model)):
            for stale in ("__numpys", "__scipys", "__ignoreds", "__recursive_saveloads"):
                vars(part).pop(stale, None)
        attachment = vars(model).pop(KEY, None)
        try:
            stock.word2vec["save"](model, *args, **kwargs)
        finally:
            if attachment is not None:
                vars(model)[KEY] = attachment

    @classmethod
    @_like(stock.word2vec["load"].__func__)
    def load(cls, *args: Any, **kwargs: Any) -> Any:
        """As in gensim, but the model comes back as this package's class."""
        model = stock.word2vec["load"].__func__(cls, *args, **kwargs)
        model.__class__ = {stock.Word2Vec: Word2Vec, stock.Doc2Vec: Doc2Vec}.get(type(model), type(model))
        return model

    def _check_corpus_sanity(self, corpus_iterable: Any = None, corpus_file: Any = None, passes: int = 1) -> None:
        check = inputs.check_corpus if engine_options(self) else stock.word2vec["_check_corpus_sanity"]
        check(self, corpus_iterable, corpus_file, passes)

    def make_cum_table(self, domain: int = 2**31 - 1) -> None:
        """As in gensim."""
        if not vocabulary.fill_sampling_table(self, domain):
            stock.word2vec["make_cum_table"](self, domain)

    def _scan_vocab(self, sentences: Any, progress_per: int, trim_rule: Any) -> Any:
        return vocabulary.scan(self, stock.word2vec["_scan_vocab"], sentences, progress_per, trim_rule)


class Doc2Vec(stock.Doc2Vec, Word2Vec):
    """gensim's `Doc2Vec`, with one more argument: `backend` is `"torchwild"`, `"gensim"` or a `Torchwild(...)`."""

    __module__ = "gensim_torchwild"

    @_like(stock.doc2vec["__init__"], backend=True)
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        named = _named(stock.doc2vec["__init__"], self, args, kwargs)
        mean, pooled = named.get("dm_mean"), named.get("dm", 1) and not named.get("dm_concat")
        if pooled and mean is not None and bool(mean) != bool(named.get("cbow_mean", 1)):
            logger.warning("gensim ignores dm_mean=%s, and so does this model; pass cbow_mean=%i", mean, bool(mean))
        stock.doc2vec["__init__"](self, **named)

    @_like(stock.doc2vec["train"])
    def train(self, *args: Any, **kwargs: Any) -> None:
        """As in gensim, and with `compute_loss=True`."""
        options = engine_options(self)
        if options is None:
            stock.doc2vec["train"](self, *args, **kwargs)
            return
        named = _named(stock.doc2vec["train"], self, args, kwargs)
        inputs.check_corpus(self, named.get("corpus_iterable"), named.get("corpus_file"), passes=1)
        _train(self, options, named)

    @_like(stock.doc2vec["build_vocab"])
    def build_vocab(self, *args: Any, **kwargs: Any) -> None:
        """As in gensim. With `update=True` it adds words and tags, and keeps every old tag with its vector."""
        named = _named(stock.doc2vec["build_vocab"], self, args, kwargs)
        if named.get("update"):
            vocabulary.grow(self, lambda: stock.doc2vec["build_vocab"](self, **named))
        else:
            stock.doc2vec["build_vocab"](self, **named)

    def infer_vector(self, doc_words: Any, alpha: Any = None, min_alpha: Any = None, epochs: Any = None) -> Any:
        """As in gensim, but the same tokens always give the same vector. Safe from several threads."""
        if options := engine_options(self):
            return inference.infer_vector(self, options, doc_words, alpha, min_alpha, epochs)
        return stock.doc2vec["infer_vector"](self, doc_words, alpha, min_alpha, epochs)

    def infer_vectors(
        self,
        documents: Iterable[Iterable[Any]],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> Array:
        """`infer_vector` for each list of tokens, on all workers: an array with one row a document."""
        if options := engine_options(self):
            return inference.infer_vectors(self, options, documents, alpha, min_alpha, epochs)
        logger.warning("gensim's own loop infers one document at a time, on one core; use backend='torchwild'")
        vectors = [self.infer_vector(words, alpha, min_alpha, epochs) for words in documents]
        return np.array(vectors, np.float32).reshape(-1, self.dv.vector_size)

    def _scan_vocab(self, corpus_iterable: Any, progress_per: int, trim_rule: Any) -> Any:
        return vocabulary.scan(self, stock.doc2vec["_scan_vocab"], corpus_iterable, progress_per, trim_rule)
