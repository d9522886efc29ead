"""Each argument, with each kind of value that gensim accepts for it, gives gensim's result."""

import copy
import functools
import inspect

import gensim
import numpy as np
import pytest
from beside_gensim import Refused, assert_close, assert_documented, outcome_in_gensim
from gensim.models.callbacks import CallbackAny2Vec
from helpers import EXACT, lee, tagged, weights

import gensim_torchwild

TEXTS = [text[:40] for text in lee(8)]
SMALL = {"vector_size": 8, "min_count": 1, "epochs": 1, **EXACT}
COMMON = {
    "vector_size": 8,
    "alpha": 0.03125,
    "window": 3,
    "min_count": 2,
    "max_vocab_size": 90,
    "sample": 0,
    "seed": 3,
    "workers": 1,
    "min_alpha": 0.0078125,
    "hs": 1,
    "negative": 0,
    "ns_exponent": 1,
    "cbow_mean": 1,
    "hashfxn": hash,
    "epochs": 2,
    "trim_rule": None,
    "sorted_vocab": 1,
    "batch_words": 100,
    "callbacks": [CallbackAny2Vec()],
    "max_final_vocab": 50,
    "shrink_windows": False,
}
#: A usual value of each argument.
CONSTRUCTORS = {
    "Word2Vec": COMMON | {"sg": 1, "null_word": 1, "compute_loss": True, "comment": "a"},
    "Doc2Vec": COMMON
    | {
        "dm": 1,
        "dm_mean": 1,
        "dbow_words": 1,
        "dm_concat": 1,
        "dm_tag_count": 1,
        "dv": None,
        "dv_mapfile": None,
        "comment": "a",
    },
    "FastText": COMMON | {"sg": 1, "null_word": 1, "word_ngrams": 1, "min_n": 2, "max_n": 4, "bucket": 60},
    "Phrases": {
        "min_count": 1,
        "threshold": 2,
        "max_vocab_size": 200,
        "delimiter": "-",
        "progress_per": 3,
        "scoring": "default",
        "connector_words": ["the", "of"],
    },
}
BUILD_VOCAB = {
    "update": False,
    "progress_per": 3,
    "keep_raw_vocab": True,
    "trim_rule": None,
    "min_count": 2,
    "sample": 0,
}
TRAIN = {
    "total_examples": 8,
    "total_words": 320,
    "epochs": 2,
    "start_alpha": 0.03125,
    "end_alpha": 0.0078125,
    "word_count": 0,
    "queue_factor": 2,
    "report_delay": 1,
    "compute_loss": True,
    "callbacks": [CallbackAny2Vec()],
}
KEYS = ["the", "of", "in", "to", "and", "for"]
VECTOR = np.arange(8, dtype=np.float32)
SEARCH = {"positive": KEYS[:2], "negative": KEYS[2:3], "topn": 3, "restrict_vocab": 20}
QUERIES = {
    "__getitem__": {"key_or_keys": KEYS},
    "get_index": {"key": 3, "default": 7},
    "get_vector": {"key": "the", "norm": True},
    "get_mean_vector": {
        "keys": KEYS,
        "weights": [1, 2, 3, -4, 5, 6],
        "pre_normalize": True,
        "post_normalize": True,
        "ignore_missing": True,
    },
    "most_similar": SEARCH | {"restrict_vocab": None, "clip_start": 2, "clip_end": 30, "indexer": None},
    "most_similar_cosmul": SEARCH,
    "similar_by_key": {"key": "the", "topn": 3, "restrict_vocab": 20},
    "similar_by_vector": {"vector": VECTOR, "topn": 3, "restrict_vocab": 20},
    "distances": {"word_or_vector": "the", "other_words": KEYS},
    "n_similarity": {"ws1": KEYS, "ws2": KEYS[:2]},
    "doesnt_match": {"words": KEYS},
    "vectors_for_all": {"keys": [*KEYS, "unheard"], "allow_inference": True, "copy_vecattrs": False},
}
#: The arguments and values that are refused or read otherwise on purpose, with the row that says so.
ON_PURPOSE = {
    ("workers", "False"): "`workers=-1`; `workers=0`",
    ("start_alpha", "False"): "`train(start_alpha=0)`",
    ("alpha", "False"): "`train(start_alpha=0)`",
    ("dm_tag_count", "False"): "wrong tag count",
    ("dv_mapfile", "True"): "`dv_mapfile`",
    **{("vector", form): "a list of floats as a vector" for form in ("list", "tuple", "objects", "NumPy's scalars")},
    **{
        (name, flag): "a boolean mask"
        for name in ("key", "key_or_keys", "positive", "negative", "word_or_vector", "vector", "other_words")
        for flag in ("True", "False")
    },
}
#: With these, gensim's own results are random, or blow up.
RANDOM = {("seed", "None"), ("negative", "True"), ("sample", "True"), ("shrink_windows", "True"), ("sample", "None")}
RANDOM |= {(name, "True") for name in ("alpha", "min_alpha", "start_alpha", "end_alpha")}


def forms_of(usual):
    """The value in each form that a program may hold it in, and the values that stand for "none", "on" and "off"."""
    found = {"usual": usual, "None": None, "True": True, "False": False}
    if isinstance(usual, bool):
        found |= {"np.bool_": np.bool_(usual), "int": int(usual)}
    elif isinstance(usual, int):
        kinds = np.int64, np.int32, np.uint32, float, np.float32, np.array
        found |= {kind.__name__: kind(usual) for kind in kinds} | {"tuple": (usual,), "1-D array": np.array([usual])}
    elif isinstance(usual, float):
        found |= {kind.__name__: kind(usual) for kind in (np.float64, np.float32, np.array)}
    elif isinstance(usual, str):
        found |= {"np.str_": np.str_(usual), "list": [usual], "tuple": (usual,)}
    elif isinstance(usual, list | np.ndarray):
        found |= {
            "list": list(usual),
            "tuple": tuple(usual),
            "array": np.array(usual),
            "objects": np.array(usual, object),
        }
        found |= {"NumPy's scalars": list(np.array(usual)), "empty": [], "empty tuple": ()}
    return found


def compare(call, name, usual, check):
    compared = 0
    for form, value in forms_of(usual).items():
        expected = outcome_in_gensim(functools.partial(call, gensim.models, {name: copy.copy(value)}))
        if isinstance(expected, Refused):
            continue
        if row := ON_PURPOSE.get((name, form)):
            assert_documented(row)
            continue
        try:
            check(call(gensim_torchwild, {name: value}), expected, exact=(name, form) not in RANDOM)
        except Exception as error:
            raise AssertionError(f"{name}={value!r} ({form}) differs from gensim: {error!r:.400}") from error
        compared += 1
    assert compared


def same_model(found, expected, exact):
    if hasattr(expected, "export_phrases"):
        assert found.vocab == expected.vocab
        assert list(found[TEXTS]) == list(expected[TEXTS])
        return
    assert found.wv.index_to_key == expected.wv.index_to_key and found.corpus_count == expected.corpus_count
    for name in ("alpha", "min_alpha", "epochs", "train_count", "raw_vocab", "min_count"):
        assert getattr(found, name) == getattr(expected, name), name
    for name, table in weights(expected).items():
        assert weights(found)[name].shape == table.shape
        if exact:
            assert_close(weights(found)[name], table, tolerance=0.02)


def corpus_of(kind):
    return tagged(TEXTS) if kind == "Doc2Vec" else TEXTS


def made(library, kind, corpus=None, **more):
    settings = {"Phrases": {}, "FastText": SMALL | {"bucket": 60}}.get(kind, SMALL)
    return getattr(library, kind)(corpus, **settings | more)


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind, names in CONSTRUCTORS.items() for name in names])
def test_constructors(kind, name):
    compare(
        lambda library, given: made(library, kind, corpus_of(kind), **given), name, CONSTRUCTORS[kind][name], same_model
    )


@pytest.mark.parametrize("seed", [None, [1, 2], np.array([1, 2])], ids=str)
def test_a_seed_that_is_no_number_fills_a_large_table(seed):
    first, second = (
        library.Word2Vec(vector_size=9000, min_count=1, seed=seed) for library in (gensim_torchwild, gensim.models)
    )
    for model in (first, second):
        model.build_vocab([list(map(str, range(1000)))])
    assert np.array_equal(first.wv.vectors, second.wv.vectors) == (seed is not None)
    assert len(np.unique(first.wv.vectors[:, :4], axis=0)) == 1000


@pytest.mark.parametrize("kind", ["Word2Vec", "Doc2Vec", "FastText"])
@pytest.mark.parametrize("name", BUILD_VOCAB)
def test_build_vocab(kind, name):
    def build(library, given):
        model = made(library, kind)
        model.build_vocab(corpus_of(kind) * 200, **given)  # enough to be counted in compiled code
        return model

    compare(build, name, BUILD_VOCAB[name], same_model)


@pytest.mark.parametrize("kind", ["Word2Vec", "Doc2Vec", "FastText"])
@pytest.mark.parametrize("name", TRAIN)
def test_train(kind, name):
    def train(library, given):
        model = made(library, kind, batch_words=100)
        model.build_vocab(corpus_of(kind))
        model.train(corpus_of(kind), **{"total_examples": 8, "total_words": 320, "epochs": 1} | given)
        return model

    compare(train, name, TRAIN[name], same_model)


@functools.cache
def trained(kind):
    model = made(gensim_torchwild, kind, corpus_of(kind), hs=0, negative=5, epochs=20)
    return {gensim_torchwild: model, gensim.models: copy.deepcopy(model).to_gensim()}


@pytest.mark.parametrize("kind", ["Word2Vec", "FastText"])
@pytest.mark.parametrize(("method", "name"), [(method, name) for method, names in QUERIES.items() for name in names])
def test_queries(kind, method, name):
    def ask(library, given):
        arguments = QUERIES[method] | given
        return getattr(trained(kind)[library].wv, method)(*[arguments.pop(next(iter(arguments)))], **arguments)

    compare(ask, name, QUERIES[method][name], lambda found, expected, exact: assert_close(found, expected))


@pytest.mark.parametrize(("name", "usual"), [("context_words_list", KEYS), ("topn", 3)])
def test_predict_output_word(name, usual):
    def ask(library, given):
        return trained("Word2Vec")[library].predict_output_word(**{"context_words_list": KEYS} | given)

    compare(ask, name, usual, lambda found, expected, exact: assert_close(found, expected))


@pytest.mark.parametrize(("name", "usual"), [("doc_words", KEYS), ("alpha", 0.25), ("min_alpha", 0.125), ("epochs", 3)])
def test_infer_vector(name, usual):
    def ask(library, given):
        return trained("Doc2Vec")[library].infer_vector(**{"doc_words": KEYS} | given)

    def check(found, expected, exact):
        assert found.shape == expected.shape and found.dtype == expected.dtype

    compare(ask, name, usual, check)
    answers = [ask(gensim_torchwild, {name: form}) for form in (usual, np.array(usual))]
    assert np.array_equal(*answers)


def test_no_argument_is_left_out():
    corpora = {"self", "sentences", "documents", "corpus_iterable", "corpus_file", "kwargs"}
    tables = [(getattr(gensim.models, kind).__init__, names) for kind, names in CONSTRUCTORS.items()]
    tables += [(gensim.models.Word2Vec.build_vocab, BUILD_VOCAB), (gensim.models.Word2Vec.train, TRAIN)]
    tables += [(getattr(gensim.models.KeyedVectors, method), names) for method, names in QUERIES.items()]
    for function, names in tables:
        assert inspect.signature(function).parameters.keys() - corpora <= names.keys(), function
