"""`Word2Vec` and `Doc2Vec`, which inherit from each other as gensim's do.

The docstring of a method that replaces one of gensim's says only what differs. `disguise` puts gensim's text before it.
"""

from __future__ import annotations

import copy
import functools
import inspect
import logging
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from gensim.models.callbacks import CallbackAny2Vec

from .._options import Backend, Torchwild, options_of
from ..bridge import disguise, gensim_api
from ..bridge.disguise import UNSET, like
from ..bridge.protocols import Model
from ..bridge.state import backend_of, engine_options, set_backend, why_not_engine
from ..files import facebook, mapfile, saving, writing
from ..inputs import cached, mistakes
from ..inputs.recognise import check, recognise
from ..kernels.compiled.ahead import compile_ahead
from ..kernels.interface import MODES
from ..system.arrays import Array, padded
from ..system.atomic_file import replacing
from ..vectors import editing, keys, prediction
from ..vectors.classes import KeyedVectors
from . import tables
from .training import arguments, inference, planning, rates
from .training.report import History
from .training.run import mark_outdated
from .training.spec import mode_of
from .vocabulary import rebuilding, warm_start
from .vocabulary.scan import Scan

logger = logging.getLogger("gensim_torchwild")

#: A constructor recognises its corpus once for all of these. If a user overrides one, it gets the user's own object.
_STAGES = "_check_corpus_sanity", "build_vocab", "scan_vocab", "_scan_vocab", "prepare_vocab", "train"
_RENAMED = {"size": "vector_size", "iter": "epochs"}


@functools.cache
def _positional_names(function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD][1:]


_TRAIN_ARGUMENTS = frozenset(inspect.signature(arguments.train).parameters) - {"model", "options"}


def by_name(original: Callable[..., Any], model: Model, args: Any, kwargs: Any) -> dict[str, Any]:
    """Return all the arguments of a call to one of gensim's methods as keywords."""
    for old, new in _RENAMED.items():
        if old in kwargs and original.__name__ == "__init__":
            raise TypeError(f"{old}= is gensim 3's name; since gensim 4, pass {new}={kwargs[old]!r}")
    named = dict(zip(_positional_names(original), args, strict=False))
    if len(named) < len(args) or named.keys() & kwargs.keys():
        inspect.signature(original).bind(model, *args, **kwargs)  # this raises the `TypeError` that says what is wrong
    return named | dict(kwargs)


def _train(model: Model, options: Torchwild, named: dict[str, Any]) -> tuple[int, int]:
    if unknown := sorted(named.keys() - _TRAIN_ARGUMENTS - {"word_count", "queue_factor"}):
        fault = f"train() takes no {', '.join(unknown)}: give a model's settings to its constructor"
        if named.get("corpus_file") is None:
            raise TypeError(fault)
        logger.warning("%s. This run ignores them, as gensim does with a corpus_file", fault)
    return arguments.train(model, options, **{name: named[name] for name in named.keys() & _TRAIN_ARGUMENTS})


class _Outdating(CallbackAny2Vec):
    """Notes that an epoch is about to leave FastText's word vectors behind, whatever a callback has done to them."""

    def on_epoch_begin(self, model: Model) -> None:
        mark_outdated(model)


def _train_on_gensims_loop(model: Model, named: dict[str, Any]) -> Any:
    if options_of(backend_of(model)):
        logger.warning("%s trains on gensim's own loop: %s", type(model).__name__, why_not_engine(model))
    if named.get("compute_loss") and (kind := gensim_api.kind_of(model)) is not gensim_api.Word2Vec:
        logger.warning("gensim's own loop computes no loss for %s; use backend='torchwild'", kind.__name__)
    model.workers = planning.worker_count(model.workers)
    if not arguments.only_measures(named.get("start_alpha")):
        if isinstance(model, gensim_api.FastText):
            named["callbacks"] = [*named.get("callbacks", ()), _Outdating()]
        return gensim_api.word2vec["train"](model, **named)
    # gensim takes a `start_alpha` of zero for none, but does train at a rate of zero that it finds on the model.
    twin = disguise.twin(model)
    twin.alpha = twin.min_alpha = 0.0
    twin.random = copy.deepcopy(model.random)
    twin._clear_post_train = lambda: None
    counts = gensim_api.word2vec["train"](twin, **named | {"end_alpha": None})
    model.running_training_loss = twin.running_training_loss
    return counts


def with_engine(model: Model, report: dict[str, int], more: int = 0) -> dict[str, int]:
    """Add the engine's two entries to a report of `estimate_memory`. `more` bytes are missing from gensim's part."""
    if options := engine_options(model):
        report["engine"] = more + planning.engine_bytes(model, options)
        report["peak"] = report["total"] + report["engine"]
        logger.info("with the engine, training will take about %i bytes", report["peak"])
    return report


def _compile_ahead(model: Model, options: Torchwild) -> None:
    if options.kernel == "compiled":
        compile_ahead(subwords=isinstance(model, gensim_api.FastText))


def _scan(model: Model, gensims: Callable[..., Any], corpus: Any, progress_per: int, trim_rule: Any) -> Any:
    if options := engine_options(model):
        _compile_ahead(model, options)
        return Scan(model, options, gensims, corpus, progress_per).run(trim_rule)
    return gensims(model, corpus, progress_per, trim_rule)


def _check_corpus(options: Torchwild, corpus_iterable: Any, corpus_file: Any, passes: int) -> None:
    check(corpus_iterable, corpus_file, 1 if options.cache_corpus else passes)


@disguise.stands_for(gensim_api.Word2Vec)
class Word2Vec(gensim_api.Word2Vec, disguise.StandIn):
    """gensim's `Word2Vec`, trained on the engine. It takes all of gensim's arguments, and `backend`.

    >>> model = Word2Vec([["tea", "and", "cake"]] * 20, vector_size=8, workers=-1)
    >>> model.wv["tea"].shape
    (8,)
    """

    __module__ = "gensim_torchwild"
    _default_backend = "torchwild"
    history = History()

    @like(gensim_api.word2vec["__init__"], backend="torchwild")
    def __init__(self, *args: Any, backend: Backend = UNSET, **kwargs: Any) -> None:
        """`backend` is `"torchwild"`, `"gensim"` or a `Torchwild(...)`. `workers=-1` means all usable CPUs."""
        if backend is not UNSET:
            set_backend(self, backend)
        named = by_name(gensim_api.word2vec["__init__"], self, args, kwargs)
        if "compute_loss" in vars(self):  # gensim's FastText passes no such argument on
            named.setdefault("compute_loss", self.compute_loss)
        if "workers" in named:
            named["workers"] = planning.worker_count(named["workers"])
        if isinstance(self, Word2Vec):  # under the patch, gensim's own vectors have the same methods
            if not hasattr(self, "wv"):
                self.wv: Any = KeyedVectors(named.get("vector_size", 100))
            saving.adopt_vectors(self)
        texts = named.get("sentences")
        file = named.get("corpus_file")
        options = engine_options(self)
        if options and (texts is not None or file is not None) and gensim_api.is_stock(self, *_STAGES):
            _check_corpus(options, texts, file, passes=named.get("epochs", 5) + 1)
            _compile_ahead(self, options)
            has_callbacks = type(named.get("callbacks", ())) not in (list, tuple) or bool(named.get("callbacks"))
            use = planning.use_for(self, options)._replace(keeps=not has_callbacks)
            named.update(sentences=recognise(texts, use, file), corpus_file=None)
        gensim_api.word2vec["__init__"](self, **named)

    def __setstate__(self, state: Any) -> None:
        attributes, slots = state if isinstance(state, tuple) else (state, None)  # a subclass may have `__slots__`
        self.__dict__.update(attributes or {})
        for name, value in (slots or {}).items():
            setattr(self, name, value)
        saving.adopt_vectors(self)

    @disguise.NotInherited
    def __copy__(self) -> Any:
        return disguise.twin(self)  # `__setstate__` would change the class of vectors that another model has too

    @property
    def backend(self) -> Backend:
        """What the next `train()` runs on: `"torchwild"`, `"gensim"` or a `Torchwild(...)`. It can be assigned."""
        return backend_of(self)

    @backend.setter
    def backend(self, backend: Backend) -> None:
        set_backend(self, backend)

    @like(gensim_api.word2vec["build_vocab"])
    def build_vocab(self, *args: Any, **kwargs: Any) -> None:
        """A large corpus is counted in compiled code. With `update=True`, a stream that is cached is read afresh."""
        named = by_name(gensim_api.word2vec["build_vocab"], self, args, kwargs)
        if named.get("update"):
            cached.forget(named.get("corpus_iterable"))
        gensim_api.word2vec["build_vocab"](self, **named)

    @like(gensim_api.word2vec["train"])
    def train(self, *args: Any, **kwargs: Any) -> Any:
        """`compute_loss=True` gives the true loss in every mode, and each epoch is added to `history`.

        With `start_alpha=0` nothing in the model changes, so `compute_loss=True` then measures a held-out loss.
        `word_count` and `queue_factor` are ignored.
        """
        named = by_name(gensim_api.word2vec["train"], self, args, kwargs)
        if self.hs:
            facebook.keep_to_its_loss(self)
        if options := engine_options(self):
            return _train(self, options, named)
        return _train_on_gensims_loop(self, named)

    def resume(
        self,
        corpus_iterable: Iterable[Any] | None = None,
        corpus_file: Any = None,
        *,
        callbacks: Iterable[Any] = (),
        report_delay: float = 1.0,
    ) -> Any:
        """Run the epochs that a checkpoint has left, on the original schedule.

        Args:
            corpus_iterable: The corpus that the run began on.
            corpus_file: Or its file.
            callbacks: As for `train`. A checkpoint does not hold them.
            report_delay: The seconds between lines of progress in the log.

        Returns:
            What `train` does.

        >>> texts = [["tea", "and", "cake"]] * 20
        >>> model = Word2Vec(texts, epochs=3, callbacks=[Checkpoint("run.model")])
        >>> effective_words, raw_words = Word2Vec.load("run.model").resume(texts)
        >>> raw_words
        180
        """
        options = engine_options(self)
        if options is None:
            raise ValueError("gensim's own loop cannot resume a run; set model.backend = 'torchwild'")
        counts = arguments.resume(self, options, corpus_iterable, corpus_file, callbacks, report_delay)
        return None if isinstance(self, gensim_api.Doc2Vec) else counts

    def predict_output_word(self, context_words_list: Any, topn: int = 10) -> Any:
        """In FastText, a word outside the vocabulary takes part through its n-grams. See `predict_output_batch` too."""
        if not (self.negative and hasattr(self.wv, "vectors") and hasattr(self, "syn1neg")):
            return gensim_api.word2vec["predict_output_word"](self, context_words_list, topn)  # says what it lacks
        return prediction.output_word(self, context_words_list, topn)

    def predict_output_batch(
        self, contexts: Any, topn: int = 10, *, among: Any = None, prior: float | None = None
    ) -> tuple[Array, Array]:
        """Find the keys that each of many contexts predicts, as in recommending items for baskets.

        Args:
            contexts: Each is a list of keys, or a mapping of keys to weights. Its own keys are left out of its answers.
            topn: The number of answers for each context.
            among: The keys that may be answers. `None` allows all.
            prior: The power of a key's count by which its score is multiplied. A larger one favours common keys.

        Returns:
            The keys and their scores, as two arrays with a row for each context, best first.

        >>> model = Word2Vec([["tea", "cake"], ["fish", "chips"]] * 500, sg=1, sample=0, workers=1)
        >>> keys, scores = model.predict_output_batch([["tea"], ["fish"]], topn=1)
        >>> keys.tolist()
        [['cake'], ['chips']]
        """
        return prediction.output_batch(self, MODES[mode_of(self)], contexts, topn, among, prior)

    def to_gensim(self) -> Any:
        """Return this model as a plain gensim object, which shares its arrays.

        >>> type(Word2Vec().to_gensim())
        <class 'gensim.models.word2vec.Word2Vec'>
        """
        return saving.to_gensim(self)

    def warm_start(self, vectors: Any, *, freeze: bool = False) -> int:
        """Start the model's words from pretrained vectors. Call it between `build_vocab` and `train`.

        Args:
            vectors: `KeyedVectors`, or a whole model, whose output rows and documents are then taken too.
            freeze: Whether training leaves those words as they are.

        Returns:
            The number of words that were found.

        >>> pretrained = Word2Vec([["tea", "and", "cake"]] * 20).wv
        >>> model = Word2Vec()
        >>> model.build_vocab([["tea", "or", "coffee"]] * 20)
        >>> model.warm_start(pretrained, freeze=True)
        1
        """
        return warm_start.warm_start(self, vectors, freeze)

    @like(gensim_api.word2vec["save"])
    def save(self, *args: Any, **kwargs: Any) -> None:
        """Plain gensim loads the files, and they replace old ones only when all are whole. The backend is not saved."""
        saving.save(self, *args, **kwargs)

    @classmethod
    @like(gensim_api.word2vec["load"].__func__)
    def load(cls, *args: Any, **kwargs: Any) -> Any:
        """It takes every name and open file that `save` does, and the model comes back as this package's class."""
        return saving.load(cls, *args, **kwargs)

    def _check_corpus_sanity(self, corpus_iterable: Any = None, corpus_file: Any = None, passes: int = 1) -> None:
        if options := engine_options(self):
            _check_corpus(options, corpus_iterable, corpus_file, passes)
        else:
            gensim_api.word2vec["_check_corpus_sanity"](self, corpus_iterable, corpus_file, passes)

    @like(gensim_api.word2vec["prepare_vocab"])
    def prepare_vocab(self, *args: Any, **kwargs: Any) -> Any:
        """Without `update`, a word that the model has already keeps its own vector."""
        named = by_name(gensim_api.word2vec["prepare_vocab"], self, args, kwargs)
        prepare = functools.partial(gensim_api.word2vec["prepare_vocab"], self, **named)
        known = len(self.wv) if named.get("update") else 0
        if named.get("update"):
            try:
                if not disguise.overrides(self.wv, "has_index_for", "get_index"):
                    # An update asks this of each word, and a new id must not pass for a row.
                    self.wv.has_index_for = self.wv.key_to_index.__contains__
                report = facebook.keeping_its_tree(self, prepare)
            finally:
                self.wv.__dict__.pop("has_index_for", None)
        else:
            report = prepare() if named.get("dry_run") else rebuilding.replace_words(self, prepare)
        if engine_options(self) and not getattr(self.wv, "bucket", 0):  # with n-grams, it is an error
            mistakes.check_keys(self.wv.index_to_key[known:])
        return report

    def init_weights(self) -> None:
        """Large tables are filled on all cores, with the same values."""
        if isinstance(self, Word2Vec):  # `reset_from` has made new vectors
            saving.adopt_vectors(self)
        tables.make_inputs(self)
        gensim_api.word2vec["init_weights"](self)
        tables.make_outputs(self)

    def estimate_memory(self, vocab_size: Any = None, report: Any = None) -> Any:
        """The report has two more entries: what the `"engine"` adds while it trains, and the `"peak"` with that."""
        return with_engine(self, gensim_api.word2vec["estimate_memory"](self, vocab_size, report))

    def make_cum_table(self, domain: int = 2**31 - 1) -> None:
        """Words that are integers get their own counts, and not those of the rows with their numbers."""
        tables.fill_cum_table(self, domain)

    def create_binary_tree(self) -> None:
        """Words that are integers get their own counts, and not those of the rows with their numbers."""
        tables.build_tree(self)

    def update_weights(self) -> None:
        """Keys from `wv.add_vectors` get output rows too, and new words get a lock factor of 1."""
        known = len(self.wv.vectors)
        gensim_api.word2vec["update_weights"](self)
        editing.unlock_new_keys(self.wv, known)
        for name in tables.output_names(self):
            setattr(self, name, padded(getattr(self, name)[: len(self.wv)], len(self.wv)))

    def _scan_vocab(self, sentences: Any, progress_per: int, trim_rule: Any) -> Any:
        return _scan(self, gensim_api.word2vec["_scan_vocab"], sentences, progress_per, trim_rule)


@disguise.stands_for(gensim_api.Doc2Vec)
class Doc2Vec(gensim_api.Doc2Vec, Word2Vec):
    """gensim's `Doc2Vec`, trained on the engine. It takes all of gensim's arguments, and `backend`.

    >>> model = Doc2Vec([TaggedDocument(["tea", "and", "cake"], ["menu"])] * 20, vector_size=8)
    >>> model.dv["menu"].shape
    (8,)
    """

    __module__ = "gensim_torchwild"

    @like(gensim_api.doc2vec["__init__"], backend="torchwild")
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """`backend` is `"torchwild"`, `"gensim"` or a `Torchwild(...)`. `dv_mapfile` keeps the documents on disk."""
        named = by_name(gensim_api.doc2vec["__init__"], self, args, kwargs)
        mean = named.get("dm_mean")
        pooled = named.get("dm", 1) and not named.get("dm_concat")
        if pooled and mean is not None and bool(mean) != bool(named.get("cbow_mean", 1)):
            logger.warning("gensim ignores dm_mean=%s, and so does this model; pass cbow_mean=%i", mean, bool(mean))
        gensim_api.doc2vec["__init__"](self, **named)

    @like(gensim_api.doc2vec["train"])
    def train(self, *args: Any, **kwargs: Any) -> None:
        """It takes `compute_loss=True` too. With that and `start_alpha=0`, it only measures the loss."""
        rates.note_first_settings(self)
        if engine_options(self) is None:
            gensim_api.doc2vec["train"](self, *args, **kwargs)
            return
        named = by_name(gensim_api.doc2vec["train"], self, args, kwargs)
        check(named.get("corpus_iterable"), named.get("corpus_file"), passes=1)
        super(gensim_api.Doc2Vec, self).train(**named)  # gensim's own method would first scan a file again

    @like(gensim_api.doc2vec["build_vocab"])
    def build_vocab(self, *args: Any, **kwargs: Any) -> None:
        """With `update=True` it adds words and tags, and every old tag keeps its vector."""
        named = by_name(gensim_api.doc2vec["build_vocab"], self, args, kwargs)
        if engine_options(self) and mapfile.wanted(self) and not len(self.dv.vectors):
            mapfile.check(self)  # before the scan, which is long
        if named.get("update"):
            rebuilding.refuse_reused_tags(self, named.get("corpus_iterable"), named.get("corpus_file"))
            cached.forget(named.get("corpus_iterable"))
            rebuilding.grow(self, lambda: gensim_api.doc2vec["build_vocab"](self, **named))
        else:
            gensim_api.doc2vec["build_vocab"](self, **named)

    def init_weights(self) -> None:
        """With `dv_mapfile`, the document vectors are made in that file."""
        if engine_options(self) and mapfile.wanted(self):
            mapfile.initialise(self)
        gensim_api.doc2vec["init_weights"](self)

    def infer_vector(self, doc_words: Any, alpha: Any = None, min_alpha: Any = None, epochs: Any = None) -> Any:
        """The same tokens always give the same vector, from any thread. For many documents, use `infer_vectors`.

        After several calls of `train`, the defaults are at least the epochs and the rates that the model was made with.
        """
        if options := engine_options(self):
            return inference.infer_vector(self, options, doc_words, alpha, min_alpha, epochs)
        return gensim_api.doc2vec["infer_vector"](
            self, doc_words, *rates.inference_schedule(self, alpha, min_alpha, epochs)
        )

    def infer_vectors(
        self,
        documents: Iterable[Iterable[Any]],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> Array:
        """Infer the vectors of many documents, on `workers` threads.

        Args:
            documents: Any iterable of token lists, an array, a tensor, a column or a `Corpus`.
            alpha: The first learning rate, as for `infer_vector`.
            min_alpha: The last learning rate.
            epochs: The number of passes over each document.

        Returns:
            A float32 array with `infer_vector` of each document as a row.

        >>> model = Doc2Vec([TaggedDocument(["tea", "and", "cake"], [0])] * 20, vector_size=8)
        >>> model.infer_vectors([["tea"], ["cake", "and", "tea"]]).shape
        (2, 8)
        """
        if options := engine_options(self):
            return inference.infer_vectors(self, options, documents, alpha, min_alpha, epochs)
        logger.warning("gensim's own loop infers one document at a time, on one core; use backend='torchwild'")
        vectors = [self.infer_vector(words, alpha, min_alpha, epochs) for words in documents]
        return np.array(vectors, np.float32).reshape(-1, self.vector_size)

    def _scan_vocab(self, corpus_iterable: Any, progress_per: int, trim_rule: Any) -> Any:
        scan = functools.partial(_scan, self, gensim_api.doc2vec["_scan_vocab"], corpus_iterable, progress_per)
        return rebuilding.replace_tags(self, lambda: scan(trim_rule))

    def reset_from(self, other_model: Any) -> None:
        """The model's old vectors do not pass to the other's words and tags."""
        self.wv.vectors = np.zeros((0, self.vector_size), np.float32)
        self.dv.vectors = np.zeros((0, self.vector_size), np.float32)
        gensim_api.doc2vec["reset_from"](self, other_model)

    def __getitem__(self, tag: Any) -> Any:
        """A document's integer tag gives that document, and not the word in the row of that number."""
        if type(tag) is str:
            return self.wv[tag] if tag in self.wv else self.dv[tag]
        if isinstance(tag, keys.INTEGERS) and tag not in self.wv.key_to_index and keys.own_row(self.dv, tag) >= 0:
            return self.dv[tag]
        return gensim_api.doc2vec["__getitem__"](self, tag)

    def save_word2vec_format(
        self,
        fname: Any,
        doctag_vec: bool = False,
        word_vec: bool = True,
        prefix: str = "*dt_",
        fvocab: Any = None,
        binary: bool = False,
    ) -> None:
        """The words and the documents replace an old file together."""
        if any(disguise.overrides(vectors, "save_word2vec_format") for vectors in (self.wv, self.dv)):
            gensim_api.doc2vec["save_word2vec_format"](self, fname, doctag_vec, word_vec, prefix, fvocab, binary)
            return
        total = len(self.wv) + len(self.dv) if doctag_vec else None
        taken: set[str] = set()
        with replacing(fvocab, fname) as (fvocab, fname):
            if word_vec:
                writing.save(self.wv, fname, fvocab, binary, total, True, "", False, "count", taken)
            if doctag_vec:
                writing.save(self.dv, fname, fvocab, binary, None, not word_vec, prefix, word_vec, "doc_count", taken)
