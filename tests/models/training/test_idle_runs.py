"""A run that measures changes nothing, and one that learns nothing says so."""

import pickle

import numpy as np
import pytest
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.doc2vec import TaggedDocument
from helpers import ALWAYS, MODES, Hook, assert_same, built, corpus_for, lee, make, tagged, train, warnings_in, weights

from gensim_torchwild import EarlyStopping, FastText


def held_out_loss(model, texts):
    model.train(texts, total_examples=len(texts), epochs=1, start_alpha=0, compute_loss=True)
    return model.get_latest_training_loss()


@pytest.mark.parametrize("backend", ["torchwild", ALWAYS], ids=["threads", "processes"])
@pytest.mark.parametrize("mode", MODES)
def test_a_rate_of_zero_only_measures(mode, backend):
    corpus = corpus_for(mode, lee(60))
    model = built(mode, corpus, backend=backend, workers=2, epochs=9)
    untrained = held_out_loss(model, corpus[50:])
    train(model, corpus, epochs=20)
    model.running_training_loss = 0.0
    before = weights(model), pickle.dumps(model.to_gensim())
    losses = [held_out_loss(model, corpus[50:]) for _ in range(2)]
    model.running_training_loss = 0.0
    assert_same(model, before[0])
    assert pickle.dumps(model.to_gensim()) == before[1] and 0 < losses[0] == pytest.approx(losses[1]) != untrained


@pytest.mark.parametrize("backend", ["torchwild", "gensim"])
def test_it_changes_no_fasttext_and_nothing_on_gensims_loop(backend):
    model = FastText(lee(20), bucket=99, backend=backend)
    model.wv.unit_normalize_all()
    before = weights(model), model.wv.vectors_ngrams.copy()
    held_out_loss(model, lee(20))
    assert_same(model, before[0])
    assert np.array_equal(model.wv.vectors_ngrams, before[1]) and (model.alpha, model.epochs) == (0.025, 5)


def test_early_stopping_on_a_held_out_loss_leaves_the_run_as_it_is():
    losses = []
    stop = EarlyStopping(99, score=lambda model: losses.append(held_out_loss(model, lee()[250:])) or -losses[-1])
    watched, plain = (make("cbow", lee(250), epochs=5, compute_loss=True, callbacks=[each]) for each in (stop, Hook()))
    assert_same(watched, plain)
    assert watched.get_latest_training_loss() == plain.get_latest_training_loss()
    assert len(watched.history) == len(losses) == 5 and losses[-1] < losses[0]
    stop = EarlyStopping(2, score=lambda model: -held_out_loss(model, lee()[250:]))
    assert 3 <= len(make("skipgram", lee(10), epochs=500, callbacks=[stop]).history) < 500


@pytest.mark.parametrize(
    ("mode", "texts", "cause"),
    [
        ("cbow", [["unheard", "unseen"]], "none of its words"),
        ("dbow", [TaggedDocument(["unheard"], [0])], "none of its words"),
        ("dbow", [TaggedDocument(["the", "of"], ["new"])], "none of its tags"),
        ("dm", [TaggedDocument(["the", "of"], [999])], "none of its tags"),
        ("cbow", [["the"], ["unheard", "of"]], "no known word has another"),
        ("skipgram", [["the"]] * 30_000, "no known word has another"),
    ],
)
def test_a_run_that_learns_nothing_says_why_once(caplog, mode, texts, cause):
    model = make(mode, corpus_for(mode, lee(20)))
    for _ in range(9):
        model.train(texts, total_examples=len(texts), epochs=2)
    (warning,) = warnings_in(caplog)
    assert cause in warning


def test_a_small_call_that_subsampling_empties_is_no_idle_run(caplog):
    model = make("cbow", lee(20), sample=1e-9)
    for _ in range(20):
        model.train([["the", "of"]], total_examples=1, epochs=1)
    assert not warnings_in(caplog)


def test_a_callback_that_is_never_called_is_named(caplog):
    class Batches(CallbackAny2Vec):
        def on_batch_end(self, model):
            raise AssertionError

    model = make("cbow", lee(9), callbacks=[Batches(), Hook(on_batch_end=print, on_epoch_end=id)])
    train(model, lee(9), callbacks=[Batches()])
    (warning,) = warnings_in(caplog)
    assert "Batches is never called" in warning


@pytest.mark.parametrize("total", [0, 9])
def test_an_empty_batch_is_an_error_only_for_an_untrained_model(total):
    trained = make("cbow", lee(9))
    before = weights(trained)
    for batch in ([], iter([]), (text for text in ())):
        assert trained.train(batch, total_examples=total, epochs=1) == (0, 0)
    assert_same(trained, before)
    spent = iter(lee(9))
    with pytest.raises(TypeError, match="only once"):
        train(built("cbow", spent), spent)


def found_themselves(model, documents):
    vectors = model.infer_vectors([document.words for document in documents])
    return np.mean(model.dv.most_similar_batch(vectors, 1)[0][:, 0].astype(int) == np.arange(len(documents)))


def test_inference_after_a_loop_of_single_epochs(tmp_path):
    documents = tagged(lee(100))
    model = built("dbow", documents, vector_size=50, epochs=40)
    for alpha in np.linspace(0.025, 0.001, 40):
        train(model, documents, start_alpha=alpha, end_alpha=alpha)
    model.save(tmp_path / "model")
    for each in (model, type(model).load(tmp_path / "model")):
        assert np.array_equal(each.infer_vector(lee()[0]), each.infer_vector(lee()[0], 0.025, 0.001, 40))
    assert found_themselves(model, documents) > 0.95
    del model._torchwild_first_settings  # as in a file of an earlier release
    assert found_themselves(model, documents) < 0.5


def test_inference_after_one_call_takes_that_calls_settings():
    model = built("dbow", tagged(lee(30)), epochs=40)
    train(model, tagged(lee(30)), epochs=3, start_alpha=0.01, end_alpha=0.00005)
    assert np.array_equal(model.infer_vector(lee()[0]), model.infer_vector(lee()[0], 0.01, 0.00005, 3))
