"""The classes and the engine, as a user sees them."""

import inspect
import logging
import os
import subprocess
import sys

import gensim
import numpy as np
import pytest
from gensim.models.doc2vec import TaggedDocument
from helpers import (
    ALWAYS,
    MODES,
    Hook,
    assert_same,
    built,
    corpus_for,
    lee,
    make,
    python,
    tagged,
    train,
    trains_in_workers,
    weights,
)  # fmt: skip

import gensim_torchwild
from gensim_torchwild import Doc2Vec, Torchwild, Word2Vec
from gensim_torchwild.engine import machine, trainer
from gensim_torchwild.engine.memory import Region
from gensim_torchwild.models import stock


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


def test_worker_counts(caplog):
    assert Word2Vec(workers=-1).workers == machine.usable_cpus()
    with pytest.raises(ValueError, match="workers must be at least 1"):
        Doc2Vec(workers=0)
    with caplog.at_level(logging.INFO):
        assert make("cbow", lee(20), workers=999).workers == 999
        make("cbow", lee(20), workers=3, backend=ALWAYS)
    assert f"using {machine.usable_cpus()} workers and not 999" in caplog.text
    assert "with 3 worker processes" in caplog.text


@pytest.mark.parametrize("mode", MODES)
def test_one_worker_gives_the_same_bits_anywhere(mode):
    corpus = corpus_for(mode, lee(80))
    first = make(mode, corpus, hs=1)
    assert_same(first, make(mode, corpus, hs=1, backend=ALWAYS))
    assert_same(first, make(mode, corpus, hs=1, backend=Torchwild(cache_corpus=True)))
    assert not np.array_equal(first.syn1neg, make(mode, corpus, hs=1, seed=2).syn1neg)


def test_same_bits_under_any_hash_seed():
    code = """
        from helpers import *
        model = make("dm", tagged(lee(40)))
        print(model.dv.vectors.tobytes().hex(), model.infer_vector(lee()[50]).tobytes().hex())
    """
    assert python(code, PYTHONHASHSEED="1").stdout == python(code, PYTHONHASHSEED="2").stdout


def test_repeated_training_draws_afresh():
    model = built("cbow", lee(50))
    assert len({train(model, lee(50))[0] for _ in range(4)}) > 1


def test_workers_are_reused_and_light():
    code = """
        from helpers import *
        pids = trains_in_workers()
        assert trains_in_workers() == pids
        for pid in pids:
            maps = open(f"/proc/{pid}/maps").read()
            assert "llvmlite" in maps and "libtorch" not in maps and "word2vec_inner" not in maps
    """
    python(code)


def test_small_jobs_stay_in_the_caller_and_large_ones_do_not():
    code = """
        from helpers import *
        make("dbow", tagged(lee()), epochs=40, workers=2)
        assert "torch" not in sys.modules and not workers_of()
        make("dbow", tagged(lee()), epochs=100, workers=2, backend=Torchwild(processes="never"))
        assert "torch" not in sys.modules and not workers_of()
        make("dbow", tagged(lee()), epochs=100, workers=2)
        assert len(workers_of()) == 2
    """
    python(code)


def test_cached_kernels_load_without_numbas_compiler(tmp_path):
    code = """
        from helpers import *
        model = make("dbow", tagged(lee(30)))
        print("numba.np.linalg" in sys.modules, model.dv.vectors.tobytes().hex())
    """
    compiling, loading = (python(code, NUMBA_CACHE_DIR=str(tmp_path)).stdout.split() for _ in range(2))
    assert (compiling[0], loading[0]) == ("True", "False")
    assert compiling[1] == loading[1]


def test_a_finished_crew_stays_finished(monkeypatch):
    """A progress report also asks whether the workers are done, and must not use up the answer."""
    monkeypatch.setattr(trainer, "_REPORT_SECONDS", 1e-5)
    for backend in ("torchwild", ALWAYS):
        assert len(make("cbow", lee(9), epochs=200, workers=2, backend=backend).history) == 200


def test_weights_are_shared_tensors():
    region = Region.holding(np.ones((3, 4), np.float32))
    tensor = region.tensor()
    region.array[1, 2] = 5
    assert tensor.is_shared() and tensor[1, 2] == 5
    trains_in_workers()


@pytest.mark.parametrize("backend", ["torchwild", ALWAYS], ids=["caller", "worker"])
@pytest.mark.parametrize("size", [20, 1500], ids=["small", "moved in chunks"])
def test_live_weights_and_held_arrays(backend, size):
    corpus, seen, kept = tagged(lee()), [], []
    expected = make("dm", corpus, vector_size=size)
    model = built("dm", corpus, backend=backend, vector_size=size)
    held, row = model.syn1neg, model.dv.vectors[3]

    def look(model):
        seen.append(weights(model))
        kept.append(model.dv.vectors)

    train(model, corpus, epochs=2, callbacks=[Hook(on_epoch_end=look)])
    assert_same(model, expected)
    assert_same(seen[1], expected)
    assert not np.array_equal(seen[0]["words"], seen[1]["words"])
    assert held is model.syn1neg and np.array_equal(row, expected.dv.vectors[3])
    np.testing.assert_array_equal(kept[0], expected.dv.vectors)


def test_a_large_table_is_not_held_twice():
    code = """
        from helpers import *
        me, corpus, during = psutil.Process(), [TaggedDocument(lee()[0], [999_999])], []
        make("dbow", tagged(lee(5)), backend=ALWAYS)
        model = built("dbow", corpus, vector_size=100, backend=ALWAYS)
        last = model.dv.vectors[-2].copy()
        before = me.memory_info().rss
        with open("/proc/self/clear_refs", "w") as file:
            file.write("5")
        train(model, corpus)
        peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
        assert peak - before < 0.25 * model.dv.vectors.nbytes, (before, peak)
        assert (model.dv.vectors[-2] == last).all() and model.dv.vectors.any(axis=1).all()
    """
    python(code)


@pytest.mark.parametrize("backend", ["torchwild", ALWAYS], ids=["caller", "worker"])
def test_callbacks_may_replace_arrays_and_settings(backend):
    def meddle(model):
        model.wv.vectors = model.wv.vectors * 0.5
        model.window = 2
        model.build_vocab([["brand", "new"] * 5], update=True)

    def run(library, **more):
        model = built("cbow", lee(20), library=library, hs=1, negative=0, sample=0, shrink_windows=False, **more)
        model.train(
            lee(20) + [["brand", "new"] * 5], total_examples=21, epochs=2, callbacks=[Hook(on_epoch_end=meddle)]
        )
        return model.wv.vectors

    np.testing.assert_allclose(run(gensim_torchwild, backend=backend), run(gensim.models), atol=2e-4)


def test_a_forked_child_cannot_change_the_trained_model():
    code = """
        from helpers import *
        model = make("cbow", lee(20), backend=ALWAYS)
        if not (child := os.fork()):
            model.wv.vectors[:] = 0
            os._exit(0)
        os.waitpid(child, 0)
        assert model.wv.vectors.any()
    """
    python(code)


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
    code = (
        "import gensim; gensim.models.Word2Vec._log_train_end = lambda self, x: 0; from gensim_torchwild import patch"
    )
    assert "does not fit gensim" in python(code, status=1).stderr
    stock.check_gensim()


def test_first_compilation_is_logged_once_and_serves_every_size(tmp_path):
    code = """
        import logging; logging.basicConfig(level=logging.INFO)
        from helpers import *
        make("dbow", tagged(lee()), workers=2, backend=ALWAYS, vector_size=int(sys.argv[1]), epochs=3)
    """
    command = [sys.executable, "-c", inspect.cleandoc(code)]
    variables = {**os.environ, "PYTHONPATH": os.path.dirname(__file__), "NUMBA_CACHE_DIR": str(tmp_path)}
    rivals = [
        subprocess.Popen([*command, str(size)], env=variables, stderr=subprocess.PIPE, text=True)
        for size in (8, 50, 300)
    ]
    logs = "".join(rival.communicate(timeout=200)[1] for rival in rivals)
    assert [rival.returncode for rival in rivals] == [0, 0, 0], logs
    assert logs.count("compiling train_") == logs.count("compiling train_dbow") == 1
