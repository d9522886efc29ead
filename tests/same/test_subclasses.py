"""Whatever method a subclass overrides, it is still called wherever gensim would call it."""

import contextlib
import copy
import functools
import inspect
import pickle
import threading
import types

import gensim
import numpy as np
import pytest
from beside_gensim import GENSIMS
from gensim.models.doc2vec import TaggedDocument
from helpers import lee

import gensim_torchwild
from benchmarks.methods import CALLS, MODEL_CALLS, Models, Table

pytestmark = pytest.mark.filterwarnings("ignore")
SPECIAL = "__getitem__", "__contains__", "__getstate__"


def overridable(kind):
    names = (name for name in dir(kind) if name[0] != "_" or name in SPECIAL)
    return [name for name in names if inspect.isfunction(inspect.getattr_static(kind, name))] + ["__getstate__"]


def spying(kind, names, called):
    """A subclass that overrides those methods, and notes each call."""

    def override(name):
        def method(self, *args, **kwargs):
            called.add((GENSIMS.get(kind, kind), name))
            return dict(vars(self)) if name == "__getstate__" else getattr(kind, name)(self, *args, **kwargs)

        return method

    found = globals()[f"Own{kind.__name__}"] = type(
        f"Own{kind.__name__}", (kind,), {name: override(name) for name in names}
    )
    found.__module__ = __name__
    return found


def methods_called(given, name, chosen):
    """Make a call, while every object and class that it could use is of a subclass that overrides the `chosen`."""
    called, library = set(), given.library
    objects = list(vars(given).values())
    objects += [vars(each).get(part) for each in objects if hasattr(each, "wv") for part in ("wv", "dv")]
    objects = [each for each in objects if GENSIMS.get(type(each), type(each)) in GENSIMS.values()]
    kinds = [type(each) for each in objects]
    subclasses = {kind: spying(kind, chosen(GENSIMS.get(kind, kind)), called) for kind in set(kinds)}
    classes = {kind: getattr(library, kind) for kind in ("Word2Vec", "Doc2Vec", "FastText", "Phrases", "KeyedVectors")}
    given.library = types.SimpleNamespace(**{kind: subclasses.get(value, value) for kind, value in classes.items()})
    for each, kind in zip(objects, kinds, strict=True):
        each.__class__ = subclasses[kind]
    try:
        CALLS[name](given)
    finally:
        given.library = library
        for each, kind in zip(objects, kinds, strict=True):
            each.__class__ = kind
    return called


@pytest.fixture(scope="module")
def given_for(tmp_path_factory):
    @functools.cache
    def make(library, kind, patched):
        scratch = tmp_path_factory.mktemp("given")
        return Models(library, lee(12), scratch) if kind == "models" else Table(library, kind, 2100, scratch)

    return make


@pytest.mark.parametrize("patched", [False, True], ids=["subclass", "patch"])
@pytest.mark.parametrize("name", CALLS)
def test_no_overridden_method_is_skipped(request, given_for, name, patched):
    kinds = ["models"] if name in MODEL_CALLS else ["words", "FastText"]
    kinds = [kind for kind in kinds if given_for(gensim.models, kind, False).takes(name)]
    expected = {kind: methods_called(given_for(gensim.models, kind, False), name, overridable) for kind in kinds}
    with contextlib.ExitStack() as stack:
        if patched:
            gensim_torchwild.patch()
            stack.callback(gensim_torchwild.unpatch)
        skipped = set()
        for kind, calls in expected.items():
            given = given_for(gensim.models if patched else gensim_torchwild, kind, patched)
            for owner, method in calls:
                only_that = lambda each: [method] if each is owner else []  # noqa: B023, E731
                if (owner, method) not in methods_called(given, name, only_that):
                    skipped.add(f"{owner.__name__}.{method}")
    assert not skipped
    assert any(expected.values()) or name.endswith(".load")  # what that returns is of the class that was saved


def test_a_subclass_that_finds_keys_its_own_way(library, tmp_path):
    class Caseless(library.KeyedVectors):
        def get_index(self, key, default=None):
            return super().get_index(key.lower(), default)

    vectors = Caseless(2)
    vectors.add_vectors(["a", "b"], np.eye(2))
    keys = ["A", "A", "A", "A", "b"]
    np.testing.assert_allclose([vectors.get_mean_vector(keys), *vectors.get_mean_vectors([keys])], [[0.8, 0.2]] * 2)
    assert vectors[keys].sum(axis=0).tolist() == [4, 1] and vectors.vectors_for_all(["B"])["B"].tolist() == [0, 1]


def test_document_vectors_that_find_tags_their_own_way(library):
    class Caseless(library.KeyedVectors):
        def get_index(self, key, default=None):
            return super().get_index(key.lower(), default)

    model = library.Doc2Vec(dv=Caseless(8), vector_size=8, min_count=1)
    model.build_vocab([TaggedDocument(text, [tag]) for text, tag in zip(lee(2), "ab", strict=True)])
    model.dv.__class__, before = Caseless, model.dv.vectors.copy()
    model.train([TaggedDocument(lee(2)[1], ["B"])], total_examples=1, epochs=2)
    assert (model.dv.vectors != before).any(axis=1).tolist() == [False, True]


@pytest.mark.parametrize("name", ["KeyedVectors", "Word2Vec", "Phrases"])
@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_subclass_that_leaves_its_lock_out_of_its_state(library, name, clone):
    def state(self):
        return {key: value for key, value in vars(self).items() if key != "lock"}

    kind = globals()["Served"] = type(
        "Served", (getattr(library, name),), {"__getstate__": state, "__module__": __name__}
    )
    served = kind(3) if name == "KeyedVectors" else kind(lee(3))
    served.lock = threading.Lock()
    twin = clone(served)
    assert type(twin) is kind and vars(twin).keys() == vars(served).keys() - {"lock"}


def test_a_subclass_with_slots(library):
    kind = globals()["Slotted"] = type("Slotted", (library.Word2Vec,), {"__slots__": ["note"], "__module__": __name__})
    model = kind(lee(3))
    model.note = "kept"
    assert pickle.loads(pickle.dumps(model)).note == copy.deepcopy(model).note == "kept"
