"""The classes, as a user sees them."""

import copy
import inspect
import json
import os
import re
import types

import gensim
import numpy as np
import pytest
from gensim.models.doc2vec import TaggedDocument
from helpers import ALWAYS, ROOT, assert_same, built, lee, make, program, tagged, train

import gensim_torchwild
from gensim_torchwild import Doc2Vec, Torchwild, Word2Vec, show_config, to_embedding
from gensim_torchwild.bridge import gensim_api


def test_to_embedding_shares_memory():
    import torch

    model = make("dm", tagged(lee(9)))
    for vectors in (model.wv, model.dv):
        embedding = to_embedding(vectors)
        model.backend = ALWAYS
        train(model, tagged(lee(9)))
        assert isinstance(embedding, torch.nn.Embedding) and embedding.weight.data_ptr() == vectors.vectors.ctypes.data
        np.testing.assert_array_equal(embedding(torch.tensor(3)).numpy(), vectors.vectors[3])
    assert to_embedding(model.wv, freeze=False).weight.requires_grad
    with pytest.raises(TypeError, match="model.wv or model.dv"):
        to_embedding(model)
    model.wv.vectors.flags.writeable = False
    with pytest.raises(ValueError, match="mmap='c'"):
        to_embedding(model.wv)


def test_show_config(capsys):
    show_config()
    rows = dict(map(str.strip, line.split(":", 1)) for line in capsys.readouterr().out.splitlines())
    assert rows["gensim"] == gensim.__version__ and rows["shared memory"] == "memfd"
    assert (
        rows["usable CPUs"].endswith(f" of {os.cpu_count()}")
        and rows["vector instructions"]
        and os.path.isdir(rows["kernel cache"])
    )


@pytest.mark.parametrize("name", ["Word2Vec", "Doc2Vec"])
def test_signatures_are_gensims_plus_backend(name):
    ours, theirs = getattr(gensim_torchwild, name), getattr(gensim.models, name)
    assert issubclass(ours, theirs)
    for method, original in inspect.getmembers(theirs, inspect.isroutine):
        if method == "__init__" or not method.startswith("__"):
            found, expected = (inspect.signature(f).parameters.values() for f in (getattr(ours, method), original))
            found, expected = ([(p.name, p.kind, p.default) for p in each] for each in (found, expected))
            if method == "__init__":
                found.remove(("backend", inspect.Parameter.KEYWORD_ONLY, "torchwild"))
            assert found == expected, method


def test_positional_arguments():
    model = Word2Vec(lee(20), None, 12, 0.03, 3)
    assert (model.vector_size, model.alpha, model.window, len(model.history)) == (12, 0.03, 3, 5)
    assert model.train(lee(20), None, 20, None, 1)[1] == model.corpus_total_words
    with pytest.raises(TypeError, match="typo"):
        train(model, lee(20), typo=1)


def test_backend_can_be_swapped():
    corpus = tagged(lee(20))
    model, plain = make("dm", corpus, backend="gensim"), make("dm", corpus, library=gensim.models)
    assert_same(model, plain)
    assert (model.backend, model.history, Doc2Vec().backend) == ("gensim", [], "torchwild")
    model.backend = ALWAYS
    assert train(model, corpus) is None
    assert (model.backend, len(model.history), model.train_count) == (ALWAYS, 1, 2)
    for attempt in (lambda: Word2Vec(backend="cuda"), lambda: setattr(model, "backend", None)):
        with pytest.raises(ValueError, match="'torchwild', 'gensim' or a Torchwild"):
            attempt()


@pytest.mark.parametrize(
    "options",
    [{"processes": "yes"}, {"kernel": "c"}, {"cache_corpus": "no"}, {"progress": 3}, {"objective": abs},
     {"batch_size": 8}, {"batch_size": 0, "kernel": "torch"}, {"batch_size": 1.5, "kernel": "torch"},
     {"objective": 1, "kernel": "torch"}],
)  # fmt: skip
def test_options_are_checked(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        Torchwild(**options)


def test_to_gensim_shares_arrays():
    model = make("dm", tagged(lee(20)), backend=ALWAYS)
    plain = model.to_gensim()
    assert type(plain) is gensim.models.Doc2Vec
    assert plain.syn1neg is model.syn1neg and plain.dv.vectors is model.dv.vectors
    assert type(model) is Doc2Vec and model.backend is ALWAYS


def test_word2vec_vocabulary_update():
    model = make("skipgram", lee(30), hs=1, backend=ALWAYS)
    more = [["zebra", "quagga", "the"] * 9] * 5
    model.build_vocab(more, update=True)
    before = model.wv["zebra"].copy()
    train(model, more)
    assert (model.wv["zebra"] != before).all() and model.syn1neg[model.wv.get_index("quagga")].any()


def test_words_added_without_build_vocab_do_not_stop_training(caplog):
    model = built("cbow", lee(20))
    model.wv.add_vectors(["padding"], np.ones((1, 20), np.float32))
    assert train(model, [*lee(19), ["padding"] * 9])[0] > 0
    assert (model.wv["padding"] == 1).all() and "1 words were added without build_vocab" in caplog.text


def test_dm_mean_is_reported_as_ignored(caplog):
    assert Doc2Vec(dm_mean=0).cbow_mean == 1
    assert "pass cbow_mean=0" in caplog.text


def test_a_subclass_with_its_own_step_stays_on_gensims_loop(caplog):
    jobs = []

    class Counting(Doc2Vec):
        def _do_train_job(self, job, alpha, inits):
            jobs.append(job)
            return super()._do_train_job(job, alpha, inits)

    Counting([TaggedDocument(["a", "b"] * 9, [0])], epochs=2)
    assert len(jobs) == 2 and caplog.text.count("it has its own _do_train_job") == 1


def test_a_gensim_that_does_not_fit():
    assert "does not fit gensim" in program("with_another_gensim", status=1).stderr


def test_every_private_name_of_gensims_that_the_package_uses_is_checked(monkeypatch):
    owners = gensim.models.Doc2Vec, gensim.models.FastText, gensim.models.KeyedVectors, gensim.models.Phrases
    private = {name for owner in (*owners, gensim.models.fasttext) for name in dir(owner) if re.match("_[a-z]", name)}
    source = "".join(path.read_text("utf-8") for path in (ROOT / "gensim_torchwild").rglob("*.py"))
    used = private.intersection(re.findall(r"""(?:[."]|def )(_\w+)""", source))
    assert len(used) > 15
    for name in used:
        with monkeypatch.context() as patch:
            for owner in {base for kind in owners for base in kind.__mro__} | {gensim.models.fasttext}:
                if name in vars(owner):
                    patch.delattr(owner, name)
            with pytest.raises(ImportError, match=f"{name} is missing"):
                gensim_api.check_gensim()


def test_a_saved_model_says_what_trained_it(tmp_path):
    make("cbow", lee(9), backend=gensim_torchwild.Torchwild(cache_corpus=np.True_)).save(str(tmp_path / "model"))
    events = gensim.models.Word2Vec.load(str(tmp_path / "model")).lifecycle_events
    (event,) = json.loads(json.dumps([each for each in events if "torchwild" in each]))
    assert (event["torchwild"], event["workers"]) == (gensim_torchwild.__version__, 1)
    assert event["options"] == vars(gensim_torchwild.Torchwild(cache_corpus=True))


@pytest.mark.parametrize("how", ["subclass", "wrapper"])
def test_a_constructor_trains_on_the_corpus_that_train_is_given(how):
    scanned, other, ours = lee(), lee(40), gensim_torchwild.Word2Vec

    def swapped(self, **named):
        return ours.train(self, **{**named, "corpus_iterable": other, "total_examples": len(other)})

    if how == "wrapper":  # it passes for one of this package's own methods
        swapped = types.FunctionType(
            swapped.__code__, {"__name__": "gensim.x", "len": len}, closure=swapped.__closure__
        )
    model = type("Own", (ours,), {"train": swapped})(scanned, epochs=1, workers=1)
    assert model.history[0]["raw_words"] == sum(map(len, other))


@pytest.mark.parametrize("kind", ["Word2Vec", "Doc2Vec", "FastText"])
@pytest.mark.parametrize("deep", [False, True])
def test_a_mixin_is_reached_and_the_engine_still_trains(kind, deep):
    calls = []

    def audited(base, name):
        class Audited(base):
            def train(self, *args, **kwargs):
                calls.append(name)
                return super().train(*args, **kwargs)

        return Audited

    ours = getattr(gensim_torchwild, kind)
    both = type("Both", (audited(ours, "own") if deep else ours, audited(gensim.models.Word2Vec, "mixin")), {})
    model = both(
        tagged(lee(9)) if kind == "Doc2Vec" else lee(9), epochs=1, **{"bucket": 9} if kind == "FastText" else {}
    )
    assert calls == ["own"] * deep + ["mixin"] and len(model.history) == 1


def test_a_copy_changes_the_class_of_nothing_else():
    plain, model = gensim.models.Word2Vec(lee(9)), gensim_torchwild.Word2Vec()
    model.wv = plain.wv
    assert copy.copy(model).wv is plain.wv and type(plain.wv) is gensim.models.KeyedVectors
