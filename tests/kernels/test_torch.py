"""The torch kernel, and users' objectives."""

import numpy as np
import pytest
import torch
from helpers import assert_same, built, corpus_for, distance, lee, make, program, tagged, train, weights
from kernel_helpers import CASES, changed, job_of, tables_for
from objectives import textbook

from gensim_torchwild import Torchwild
from gensim_torchwild.kernels.compiled.kernel import CompiledKernel
from gensim_torchwild.kernels.interface import Peers, Settings
from gensim_torchwild.kernels.negatives import guide_table
from gensim_torchwild.kernels.torch.kernel import TorchKernel

TORCH_MODES = ["skipgram", "cbow", "cbow_sum", "dbow", "dbow_words", "dm"]


def changes(kind, case, alpha, **more):
    """What one job does. Its only negative is the last word, which is never a target."""
    own, tags = CASES[case]
    settings = Settings(size=19, window=2, negative=1, hs=False, shrink_windows=False, compute_loss=True, **own, **more)
    before, tables = tables_for(settings, 0.3), tables_for(settings, 0.3)._replace(guide=guide_table(np.eye(40)[-1]))
    tally = kind(settings, tables, Peers()).train(job_of([3, -1, 7, 3, 9], tags[:1], alpha))
    return tally, np.vstack(list(changed(before, tables).values()))


@pytest.mark.parametrize("case", [*TORCH_MODES, "shared"])
def test_steps_agree(case):
    tally, built_in = changes(TorchKernel, case, 0.5, batch_size=256)  # the whole job
    own_tally, own = changes(TorchKernel, case, 0.5, batch_size=256, objective=textbook)
    assert distance(own, built_in) < 1e-4 and own_tally.loss == pytest.approx(tally.loss, rel=1e-4)
    # At a small alpha a batch is the sum of its steps, but for the bias of gensim's sigmoid.
    compiled_tally, compiled = changes(CompiledKernel, case, 0.002)
    assert distance(built_in * 0.004, compiled) < 0.04 and tally[:3] == pytest.approx(compiled_tally[:3], rel=0.01)
    assert ((built_in != 0).any(axis=1) == (compiled != 0).any(axis=1)).all()


@pytest.mark.parametrize("mode", TORCH_MODES)
def test_trains_in_workers_like_the_compiled_kernel(mode):
    corpus = corpus_for(mode, lee())
    found = make(
        mode, corpus, workers=2, epochs=4, compute_loss=True, backend=Torchwild(kernel="torch", processes="always")
    )
    expected = make(mode, corpus, epochs=4, compute_loss=True)
    assert found.history[-1]["loss"] == pytest.approx(expected.history[-1]["loss"], rel=0.05)
    assert found.history[0]["effective_words"] == pytest.approx(expected.history[0]["effective_words"], rel=0.02)


def test_same_bits_in_a_worker_and_in_the_caller():
    models = [make("dm", tagged(lee(60)), backend=Torchwild(kernel="torch", processes=p)) for p in ("always", "never")]
    assert_same(*models)


@pytest.mark.parametrize("mode", ["dbow", "dm"])
def test_long_documents_learn_as_much_as_in_gensim(mode):
    words = sum(lee(), [])
    corpus = tagged([words[at : at + 4000] for at in range(0, 48_000, 4000)])

    def length(backend):
        model = make(mode, corpus, sample=0, epochs=2, backend=backend)
        return np.linalg.norm(model.dv.vectors, axis=1).mean()

    expected = length("gensim")
    assert length(Torchwild(kernel="torch")) == pytest.approx(expected, rel=0.1)
    assert length(Torchwild(kernel="torch", batch_size=256)) < 0.8 * expected


@pytest.mark.parametrize(
    ("batch_size", "tags", "alpha", "negative", "largest"),
    [(None, [], 0.025, 5, 256), (None, [0], 0.025, 5, 16), (None, [0], 0, 5, 16), (None, [0], 0.125, 8, 4),
     (None, [0], 0.125, 64, 1), (100, [0], 0.125, 64, 100)],
)  # fmt: skip
def test_a_default_batch_shrinks_for_a_busy_row_and_a_given_one_does_not(batch_size, tags, alpha, negative, largest):
    sizes = []

    def recorded(hidden, positive, negatives):
        sizes.append(len(hidden))
        return textbook(hidden, positive, negatives)

    own, _ = CASES["dbow" if tags else "skipgram"]
    settings = Settings(
        size=19, window=2, negative=negative, hs=False, objective=recorded, batch_size=batch_size, **own
    )
    TorchKernel(settings, tables_for(settings, 0.3, words=800), Peers()).train(job_of(range(800), tags, alpha))
    assert max(sizes) == largest


def test_one_long_document_in_large_batches_does_not_diverge():
    corpus = tagged([sum(lee(), [])])
    model = make(
        "dbow", corpus, sample=0, epochs=5, compute_loss=True, backend=Torchwild(kernel="torch", batch_size=5000)
    )
    assert model.history[-1]["loss"] < model.history[0]["loss"] < 4.2
    assert model.history[0]["effective_words"] == make("dbow", corpus, sample=0).history[0]["effective_words"]


@pytest.mark.parametrize(("mode", "settings"), [("cbow", {"hs": 1}), ("concat", {})])
def test_unsupported_modes_are_refused(mode, settings):
    with pytest.raises(ValueError, match="torch kernel does not train.*kernel='compiled'"):
        make(mode, corpus_for(mode, lee(5)), backend=Torchwild(kernel="torch"), **settings)


@pytest.mark.parametrize(
    "objective",
    [lambda h, p, n: (h * p).sum(1), lambda h, p, n: 1.0, lambda h, p, n: h.detach().sum(), lambda h, p, n: None,
     lambda h, p, n: torch.ones((), requires_grad=True) * 2],
)  # fmt: skip
def test_a_result_that_is_no_differentiable_scalar(objective):
    model = built("cbow", lee(9), backend=Torchwild(kernel="torch", objective=objective, processes="always"))
    before = weights(model)
    with pytest.raises(TypeError, match="differentiable scalar"):
        train(model, lee(9))
    assert_same(model, before)


def test_objectives_from_a_script_and_their_errors():
    assert program("objectives_from_a_script_and_their_errors").stdout.split() == ["True"] * 3


@pytest.mark.parametrize("mode", ["dbow", "dm"])
def test_inference_uses_the_objective(mode):
    model = make(mode, tagged(lee()), epochs=20)
    compiled = model.infer_vectors(lee(8))

    def cosines(objective):
        model.backend = Torchwild(kernel="torch", objective=objective)
        found = model.infer_vectors(lee(8))
        np.testing.assert_array_equal(found[2], model.infer_vector(lee()[2]))
        return (found * compiled).sum(1) / np.linalg.norm(found, axis=1) / np.linalg.norm(compiled, axis=1)

    before = weights(model)
    assert cosines(textbook).mean() > 0.9 and cosines(lambda h, p, n: (h * p).sum()).mean() < 0.5
    assert_same(model, before)


@pytest.mark.slow
def test_a_worker_has_one_compute_thread():
    program("a_worker_has_one_compute_thread", OMP_NUM_THREADS="4")  # fmt: skip


def test_a_thread_in_the_caller_starts_no_pool():
    program("a_thread_in_the_caller_starts_no_pool", OMP_NUM_THREADS="4", MKL_NUM_THREADS="4")


def test_inference_uses_one_thread_and_restores_the_callers():
    program("inference_uses_one_thread_and_restores_the_callers")
