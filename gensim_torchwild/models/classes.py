"""`Word2Vec` and `Doc2Vec`.

They inherit from each other as gensim's do. `disguise` says how their methods reach gensim's.
"""

from __future__ import annotations

import functools
import inspect
import logging
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .._options import Backend, Torchwild, options_of
from ..bridge import disguise, gensim_api
from ..bridge.disguise import UNSET, like
from ..bridge.protocols import Model
from ..bridge.state import backend_of, engine_options, set_backend, why_not_engine
from ..files import facebook, mapfile, saving, writing
from ..inputs import mistakes
from ..inputs.recognise import check, recognise
from ..kernels.expected import compile_ahead
from ..kernels.interface import MODES
from ..system.arrays import Array, padded
from ..system.atomic_file import replacing
from ..vectors import editing, keys, prediction
from ..vectors.classes import KeyedVectors
from ..vectors.key_list import tracked
from . import tables
from .training import arguments, inference, planning
from .training.report import History
from .training.spec import mode_of, outline_of
from .vocabulary import rebuilding, warm_start
from .vocabulary.scan import Scan

logger = logging.getLogger("gensim_torchwild")

#: A constructor recognises its corpus once for all of these, unless one is the user's, which must get their own.
_STAGES = "_check_corpus_sanity", "build_vocab", "scan_vocab", "_scan_vocab", "prepare_vocab", "train"
_RENAMED = {"size": "vector_size", "iter": "epochs"}
_signature = functools.cache(inspect.signature)


def by_name(original: Callable[..., Any], model: Model, args: Any, kwargs: Any) -> dict[str, Any]:
    """A call's arguments by name."""
    for old, new in _RENAMED.items():
        if old in kwargs and original.__name__ == "__init__":
            raise TypeError(f"{old}= is gensim 3's name; since gensim 4, pass {new}={kwargs[old]!r}")
    named = dict(_signature(original).bind(model, *args, **kwargs).arguments)
    del named["self"]
    extra: dict[str, Any] = named.pop("kwargs", {})
    return named | extra


def _train(model: Model, options: Torchwild, named: dict[str, Any]) -> tuple[int, int]:
    unused = named.keys() - _signature(arguments.train).parameters.keys()
    if unknown := sorted(unused - {"word_count", "queue_factor"}):
        fault = f"train() takes no {', '.join(unknown)}: give a model's settings to its constructor"
        if named.get("corpus_file") is None:
            raise TypeError(fault)
        logger.warning("%s. This run ignores them, as gensim does with a corpus_file", fault)
    return arguments.train(model, options, **{name: value for name, value in named.items() if name not in unused})


def with_engine(model: Model, report: dict[str, int], more: int = 0) -> dict[str, int]:
    if options := engine_options(model):
        report["engine"] = more + planning.engine_bytes(model, options, outline_of(model, options))
        report["peak"] = report["total"] + report["engine"]
        logger.info("with the engine, training will take about %i bytes", report["peak"])
    return report


def _scan(model: Model, gensims: Callable[..., Any], corpus: Any, progress_per: int, trim_rule: Any) -> Any:
    if options := engine_options(model):
        compile_ahead(isinstance(model, gensim_api.FastText))
        return Scan(model, options, gensims, corpus, progress_per).run(trim_rule)
    return gensims(model, corpus, progress_per, trim_rule)


@disguise.stands_for(gensim_api.Word2Vec)
class Word2Vec(gensim_api.Word2Vec, disguise.StandIn):
    """gensim's `Word2Vec`, with one more argument: `backend` is `"torchwild"`, `"gensim"` or a `Torchwild(...)`."""

    __module__ = "gensim_torchwild"
    _default_backend = "torchwild"
    history = History()

    @like(gensim_api.word2vec["__init__"], backend="torchwild")
    def __init__(self, *args: Any, backend: Backend = UNSET, **kwargs: Any) -> None:
        if backend is not UNSET:
            set_backend(self, backend)
        named = by_name(gensim_api.word2vec["__init__"], self, args, kwargs)
        if "compute_loss" in vars(self):  # gensim's FastText passes no such argument on
            named.setdefault("compute_loss", self.compute_loss)
        if "workers" in named:
            named["workers"] = planning.worker_count(named["workers"])
        if isinstance(self, Word2Vec):  # under the patch, gensim's own vectors have the same methods
            self.__dict__.setdefault("wv", KeyedVectors(named.get("vector_size", 100)))
            saving.adopt_vectors(self)
        texts, file, options = named.get("sentences"), named.get("corpus_file"), engine_options(self)
        if options and (texts is not None or file is not None) and gensim_api.is_stock(self, *_STAGES):
            check(texts, file, passes=named.get("epochs", 5) + 1)
            use = planning.use_for(self, options)._replace(keeps=not named.get("callbacks"))
            named.update(sentences=recognise(texts, use, file), corpus_file=None)
        gensim_api.word2vec["__init__"](self, **named)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        saving.adopt_vectors(self)
        for name in ("wv", "dv"):
            if hasattr(state.get(name), "index_to_key"):
                tracked(state[name])

    def __copy__(self) -> Any:
        return disguise.twin(self)  # `__setstate__` would change the class of vectors that another model has too

    @property
    def backend(self) -> Backend:
        """What the next `train()` runs on."""
        return backend_of(self)

    @backend.setter
    def backend(self, backend: Backend) -> None:
        set_backend(self, backend)

    @like(gensim_api.word2vec["train"])
    def train(self, *args: Any, **kwargs: Any) -> Any:
        """As in gensim: returns the effective and the raw number of words."""
        named = by_name(gensim_api.word2vec["train"], self, args, kwargs)
        if self.hs:
            facebook.keep_to_its_loss(self)
        if options := engine_options(self):
            return _train(self, options, named)
        if options_of(backend_of(self)):
            logger.warning("%s trains on gensim's own loop: %s", type(self).__name__, why_not_engine(self))
        if named.get("compute_loss") and (kind := gensim_api.kind_of(self)) is not gensim_api.Word2Vec:
            logger.warning("gensim's own loop computes no loss for %s; use backend='torchwild'", kind.__name__)
        self.workers: int = planning.worker_count(self.workers)
        return gensim_api.word2vec["train"](self, **named)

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
        counts = arguments.resume(self, options, corpus_iterable, corpus_file, callbacks, report_delay)
        return None if isinstance(self, gensim_api.Doc2Vec) else counts

    def predict_output_word(self, context_words_list: Any, topn: int = 10) -> Any:
        """As in gensim. In FastText, a word that is not in the vocabulary takes part through its n-grams."""
        if not (self.negative and hasattr(self.wv, "vectors") and hasattr(self, "syn1neg")):
            return gensim_api.word2vec["predict_output_word"](self, context_words_list, topn)  # says what it lacks
        return prediction.output_word(self, context_words_list, topn)

    def predict_output_batch(
        self, contexts: Any, topn: int = 10, *, among: Any = None, prior: float | None = None
    ) -> tuple[Array, Array]:
        """The keys that each context predicts, and their scores, with a row for each context, best first.

        A context is a list of keys, or a mapping of keys to weights. They are left out of its row. `among` lists the
        keys that may be answers. A larger `prior` favours common keys.
        """
        return prediction.output_batch(self, MODES[mode_of(self)], contexts, topn, among, prior)

    def to_gensim(self) -> Any:
        """This model as a plain gensim object. Its arrays are shared, not copied."""
        return saving.to_gensim(self)

    def warm_start(self, vectors: Any, *, freeze: bool = False) -> int:
        """Start each word that pretrained `KeyedVectors` have from its vector there, and return how many they had.

        A whole model gives its output rows and its tags too. Call it between `build_vocab` and `train`.
        With `freeze=True` training leaves those words as they are.
        """
        return warm_start.warm_start(self, vectors, freeze)

    @like(gensim_api.word2vec["save"])
    def save(self, *args: Any, **kwargs: Any) -> None:
        """As in gensim, in gensim's format and under gensim's class. The backend is not saved."""
        saving.save(self, *args, **kwargs)

    @classmethod
    @like(gensim_api.word2vec["load"].__func__)
    def load(cls, *args: Any, **kwargs: Any) -> Any:
        """As in gensim, but the model comes back as this package's class."""
        return saving.load(cls, *args, **kwargs)

    def _check_corpus_sanity(self, corpus_iterable: Any = None, corpus_file: Any = None, passes: int = 1) -> None:
        if engine_options(self):
            check(corpus_iterable, corpus_file, passes)
        else:
            gensim_api.word2vec["_check_corpus_sanity"](self, corpus_iterable, corpus_file, passes)

    @like(gensim_api.word2vec["prepare_vocab"])
    def prepare_vocab(self, *args: Any, **kwargs: Any) -> Any:
        """As in gensim."""
        named = by_name(gensim_api.word2vec["prepare_vocab"], self, args, kwargs)
        prepare = functools.partial(gensim_api.word2vec["prepare_vocab"], self, **named)
        known = len(self.wv) if named.get("update") else 0
        if named.get("update"):
            try:
                # An update asks this of each word, and a new id must not pass for a row.
                self.wv.has_index_for = self.wv.key_to_index.__contains__
                report = facebook.keeping_its_tree(self, prepare)
            finally:
                self.wv.__dict__.pop("has_index_for", None)
        else:
            report = prepare() if named.get("dry_run") else rebuilding.replace_words(self, prepare)
        tracked(self.wv)
        if engine_options(self) and not getattr(self.wv, "bucket", 0):  # with n-grams, it is an error
            mistakes.check_keys(self.wv.index_to_key[known:])
        return report

    def init_weights(self) -> None:
        """As in gensim."""
        if isinstance(self, Word2Vec):  # `reset_from` has made new vectors
            saving.adopt_vectors(self)
        tables.make_inputs(self)
        gensim_api.word2vec["init_weights"](self)
        tables.make_outputs(self)

    def estimate_memory(self, vocab_size: Any = None, report: Any = None) -> Any:
        """As in gensim, with two more entries: what the `"engine"` adds while it trains, and the `"peak"` of both."""
        return with_engine(self, gensim_api.word2vec["estimate_memory"](self, vocab_size, report))

    def make_cum_table(self, domain: int = 2**31 - 1) -> None:
        """As in gensim."""
        tables.fill_cum_table(self, domain)

    def create_binary_tree(self) -> None:
        """As in gensim."""
        tables.build_tree(self)

    def update_weights(self) -> None:
        """As in gensim. Keys from `wv.add_vectors` get output rows too, and new words a lock factor of 1."""
        known = len(self.wv.vectors)
        gensim_api.word2vec["update_weights"](self)
        editing.unlock_new_keys(self.wv, known)
        for name in ["syn1"] * bool(self.hs) + ["syn1neg"] * bool(self.negative):
            setattr(self, name, padded(getattr(self, name)[: len(self.wv)], len(self.wv)))

    def _scan_vocab(self, sentences: Any, progress_per: int, trim_rule: Any) -> Any:
        return _scan(self, gensim_api.word2vec["_scan_vocab"], sentences, progress_per, trim_rule)


@disguise.stands_for(gensim_api.Doc2Vec)
class Doc2Vec(gensim_api.Doc2Vec, Word2Vec):
    """gensim's `Doc2Vec`, with one more argument: `backend` is `"torchwild"`, `"gensim"` or a `Torchwild(...)`."""

    __module__ = "gensim_torchwild"

    @like(gensim_api.doc2vec["__init__"], backend="torchwild")
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        named = by_name(gensim_api.doc2vec["__init__"], self, args, kwargs)
        mean, pooled = named.get("dm_mean"), named.get("dm", 1) and not named.get("dm_concat")
        if pooled and mean is not None and bool(mean) != bool(named.get("cbow_mean", 1)):
            logger.warning("gensim ignores dm_mean=%s, and so does this model; pass cbow_mean=%i", mean, bool(mean))
        gensim_api.doc2vec["__init__"](self, **named)

    @like(gensim_api.doc2vec["train"])
    def train(self, *args: Any, **kwargs: Any) -> None:
        """As in gensim, and with `compute_loss=True`."""
        if engine_options(self) is None:
            gensim_api.doc2vec["train"](self, *args, **kwargs)
            return
        named = by_name(gensim_api.doc2vec["train"], self, args, kwargs)
        check(named.get("corpus_iterable"), named.get("corpus_file"), passes=1)
        super(gensim_api.Doc2Vec, self).train(**named)  # as gensim's does, which would first scan a file again

    @like(gensim_api.doc2vec["build_vocab"])
    def build_vocab(self, *args: Any, **kwargs: Any) -> None:
        """As in gensim. With `update=True` it adds words and tags, and keeps every old tag with its vector."""
        named = by_name(gensim_api.doc2vec["build_vocab"], self, args, kwargs)
        if engine_options(self) and mapfile.wanted(self) and not len(self.dv.vectors):
            mapfile.check(self)  # before the scan, which is long
        if named.get("update"):
            rebuilding.refuse_reused_tags(self, named.get("corpus_iterable"), named.get("corpus_file"))
            rebuilding.grow(self, lambda: gensim_api.doc2vec["build_vocab"](self, **named))
        else:
            gensim_api.doc2vec["build_vocab"](self, **named)

    def init_weights(self) -> None:
        """As in gensim. With `dv_mapfile`, the document vectors are made in that file."""
        if engine_options(self) and mapfile.wanted(self):
            mapfile.initialise(self)
        gensim_api.doc2vec["init_weights"](self)

    def infer_vector(self, doc_words: Any, alpha: Any = None, min_alpha: Any = None, epochs: Any = None) -> Any:
        """As in gensim, but the same tokens always give the same vector. Safe from several threads."""
        if options := engine_options(self):
            return inference.infer_vector(self, options, doc_words, alpha, min_alpha, epochs)
        return gensim_api.doc2vec["infer_vector"](self, doc_words, alpha, min_alpha, epochs)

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
        return np.array(vectors, np.float32).reshape(-1, self.vector_size)

    def _scan_vocab(self, corpus_iterable: Any, progress_per: int, trim_rule: Any) -> Any:
        scan = functools.partial(_scan, self, gensim_api.doc2vec["_scan_vocab"], corpus_iterable, progress_per)
        found = rebuilding.replace_tags(self, lambda: scan(trim_rule))
        tracked(self.dv)
        return found

    def reset_from(self, other_model: Any) -> None:
        """As in gensim, and the model's old vectors do not pass to the other's words and tags."""
        self.wv.vectors, self.dv.vectors = (np.zeros((0, self.vector_size), np.float32) for _ in range(2))
        gensim_api.doc2vec["reset_from"](self, other_model)

    def __getitem__(self, tag: Any) -> Any:
        """As in gensim, but a document's integer tag is not the number of a word's row."""
        if isinstance(tag, keys.INTEGERS) and tag not in self.wv.key_to_index and keys.own_row(self.dv, tag) >= 0:
            return self.dv[tag]
        return gensim_api.doc2vec["__getitem__"](self, tag)

    def save_word2vec_format(
        self, fname: Any, doctag_vec: bool = False, word_vec: bool = True, prefix: str = "*dt_", fvocab: Any = None,
        binary: bool = False,
    ) -> None:  # fmt: skip
        """As in gensim. The words and the documents replace an old file together."""
        total, taken = len(self.wv) + len(self.dv) if doctag_vec else None, set[str]()
        with replacing(fvocab, fname) as (fvocab, fname):
            if word_vec:
                writing.save(self.wv, fname, fvocab, binary, total, True, "", False, "count", taken)
            if doctag_vec:
                writing.save(self.dv, fname, fvocab, binary, None, not word_vec, prefix, word_vec, "doc_count", taken)
