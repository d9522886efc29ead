"""With randomness off, every architecture must give stock gensim's weights and counters."""

import logging
import re

import gensim
import numpy as np
import pytest
from gensim.models.doc2vec import TaggedDocument
from helpers import ALWAYS, EXACT, MODES, Hook, built, corpus_for, distance, lee, train, weights


def both(mode, corpus, adjust=lambda model: None, backend="torchwild", totals=None, **settings):
    settings = {**EXACT, "batch_words": 1000, **settings}
    pair = [built(mode, corpus, backend=backend, **settings), built(mode, corpus, library=gensim.models, **settings)]
    results = []
    for model in pair:
        adjust(model)
        results.append(model.train(corpus, epochs=1, **(totals or {"total_examples": len(corpus)})))
    ours, theirs = pair
    assert results[0] == results[1]
    assert ours.min_alpha_yet_reached == pytest.approx(theirs.min_alpha_yet_reached)
    assert np.abs(theirs.syn1).max() > 1e-3
    for name, expected in weights(theirs).items():
        assert distance(weights(ours)[name], expected) < 1e-3, name
    return ours


@pytest.mark.parametrize("backend", ["torchwild", ALWAYS], ids=["caller", "worker"])
@pytest.mark.parametrize("mode", MODES)
def test_one_epoch_of_several_jobs(mode, backend):
    both(mode, corpus_for(mode, lee(30)), backend=backend, vector_size=23)


@pytest.mark.parametrize("mode", MODES)
def test_both_losses_together(mode):
    def draw_only_the_first_word(model):
        model.cum_table[:] = 2**31 - 1

    both(mode, corpus_for(mode, lee(20)), adjust=draw_only_the_first_word, negative=1)


@pytest.mark.parametrize("size", [1, 3, 4, 16, 100, 197])
def test_vector_sizes(size):
    both("dm", corpus_for("dm", lee(20)), vector_size=size, window=2)


def test_schedule_by_words():
    texts = lee(30)
    both("cbow", texts, totals={"total_words": sum(map(len, texts))})


@pytest.mark.parametrize("mode", ["dbow", "dbow_words", "dm", "dm_sum"])
def test_mixed_missing_and_unknown_tags(mode):
    tags = [[0, "a"], ["a", "b", 3], [], [np.int64(2)], ("b",), [1, 1]]
    corpus = [TaggedDocument(words, tags[n % 6]) for n, words in enumerate(lee(24))]

    def add_unknown_tags(model):
        corpus[3] = TaggedDocument(corpus[3].words, ["never seen", 2, 99, -1])

    both(mode, corpus, add_unknown_tags)


def test_concat_with_two_tags():
    corpus = [TaggedDocument(words, [n, f"group {n % 3}"]) for n, words in enumerate(lee(20))]
    both("concat", corpus, dm_tag_count=2, window=3)


@pytest.mark.parametrize("mode", ["skipgram", "cbow", "dbow_words", "concat"])
def test_lock_factors(mode):
    def lock(model):
        model.wv.vectors_lockf = np.resize(np.float32([0, 0.5, 1]), len(model.wv))
        if hasattr(model, "dv"):
            model.dv.vectors_lockf = np.float32([1, 0, 0.25])

    both(mode, corpus_for(mode, lee(20)), lock)


def test_dm_locks_words_by_their_own_factors():
    corpus = corpus_for("dm", lee(20))
    model = built("dm", corpus, sample=0)
    model.wv.vectors_lockf = np.resize(np.float32([1, 0]), len(model.wv))
    before = model.wv.vectors.copy()
    train(model, corpus, epochs=2)
    assert (model.wv.vectors != before).any(axis=1).tolist() == model.wv.vectors_lockf.astype(bool).tolist()


@pytest.mark.parametrize(
    "token",
    [
        lambda w: (w, 1),
        str.encode,
        lambda w: w + "\n" * (len(w) == 3),
        lambda w: " ".join(w[3:]),
        lambda w: w + "\ud800",
    ],
    ids=["tuple", "bytes", "newline", "spaces and empty", "surrogate"],
)
def test_any_hashable_token(token):
    both("cbow", [[token(word) for word in text] for text in lee(10)] * 8, alpha=0.01)


def test_a_string_trains_its_characters():
    both("cbow", [" ".join(text)[:300] for text in lee(12)])


def test_logs_events_and_callbacks_follow_gensim(caplog):
    def trace(**more):
        caplog.clear()
        model = built("cbow", lee(10), **EXACT, **more)
        stages = ("on_train_begin", "on_epoch_begin", "on_epoch_end", "on_train_end")
        log = logging.getLogger("gensim.test").info
        hook = Hook(**{stage: lambda m, stage=stage: log(f"{stage} {'x' * m.train_count}") for stage in stages})
        with caplog.at_level(logging.INFO):
            model.train(lee(10), total_examples=11, epochs=2, start_alpha=0.02, end_alpha=0.01, callbacks=[hook])
        lines = [record.getMessage() for record in caplog.records if record.name.startswith("gensim.")]
        lines = [re.sub(r"took .*|'datetime.*", "", line) for line in lines if "PROGRESS" not in line]
        return lines, model.alpha, model.min_alpha, model.epochs, model.train_count, model.total_train_time > 0

    assert trace() == trace(library=gensim.models)
