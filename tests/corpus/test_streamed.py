"""How often a corpus is read."""

import collections
import dataclasses
import tracemalloc

import gensim
import numpy as np
import pandas as pd
import pytest
from helpers import (
    ALWAYS,
    EXACT,
    PROGRAMS,
    Counted,
    Hook,
    assert_same,
    built,
    corpus_for,
    distance,
    lee,
    make,
    run,
    tagged,
    train,
)

import gensim_torchwild
from gensim_torchwild import Torchwild
from gensim_torchwild.corpus import recording
from gensim_torchwild.corpus.job import Limits, Reading, Vocabulary
from gensim_torchwild.corpus.streamed import Streamed


@pytest.mark.parametrize(("cache", "passes"), [(False, 3), (True, 1)])
def test_passes_over_an_iterable(cache, passes):
    corpus = Counted(tagged(lee()))
    model = built("dm", corpus.texts, backend=Torchwild(processes="always", cache_corpus=cache))
    train(model, corpus, epochs=3)
    assert corpus.passes == passes
    assert_same(model, make("dm", corpus.texts, epochs=3))


def test_replaying_a_plain_list_changes_nothing(monkeypatch):
    corpus = tagged(lee())
    expected = make("dbow", Counted(corpus), epochs=90, vector_size=4)
    assert_same(make("dbow", corpus, epochs=90, vector_size=4), expected)
    monkeypatch.setattr(recording, "IN_MEMORY_BYTES", 50_000)
    assert_same(make("dbow", corpus, epochs=90, vector_size=4), expected)
    monkeypatch.setattr(recording.tempfile, "TemporaryFile", lambda **_: open("/dev/full", "wb", buffering=0))  # noqa: SIM115
    assert_same(make("dbow", corpus, epochs=90, vector_size=4), expected)
    with pytest.raises(OSError, match="no room for the corpus.*4 bytes a word"):
        make("dbow", corpus, backend=Torchwild(cache_corpus=True))


def test_a_list_shuffled_by_a_callback_is_read_again():
    corpus = lee()
    model = make("cbow", corpus, epochs=90, vector_size=4, callbacks=[Hook(on_epoch_end=lambda m: corpus.pop())])
    assert model.history[-1]["raw_words"] == sum(map(len, lee(211)))


def test_a_slow_corpus_is_reported_once(caplog):
    model = built("cbow", lee(120), backend=ALWAYS)
    train(model, Counted(lee(120), pause=0.01), epochs=2)
    assert caplog.text.count("waited for the corpus") == 1 and "--cache-corpus" in caplog.text
    assert model.history[1]["busy"] < 0.5


@pytest.mark.parametrize("form", ["list", "series", "named tuples", "dataclasses"])
def test_plain_data_is_read_once(monkeypatch, form):
    record = collections.namedtuple("Review", "stars words tags")
    if form == "dataclasses":
        record = dataclasses.make_dataclass("Review", ["stars", "words", "tags"])
    corpus = [record(5, *document) for document in tagged(lee())]
    model, passes, chunks = built("dbow", corpus), [], Streamed.chunks
    monkeypatch.setattr(Streamed, "chunks", lambda *args, **more: passes.append(1) or chunks(*args, **more))
    train(model, {"list": tagged(lee()), "series": pd.Series(tagged(lee()))}.get(form, corpus), epochs=3)
    assert passes == [1]
    assert_same(model, make("dbow", Counted(corpus), epochs=3))


def test_documents_that_compute_their_words_are_read_in_every_epoch():
    class Lazy:
        tags = [0]

        @property
        def words(self):
            reads.append(1)
            return sum(lee(), [])

    reads = []
    model = built("dbow", tagged(lee()))
    model.train([Lazy()], total_words=60_000, epochs=3)
    assert len(reads) == 3


def test_a_key_that_is_renamed_between_calls_is_followed():
    train(model := built("cbow", lee(), hs=1), Counted(lee()))
    model.wv.key_to_index["THE"] = model.wv.key_to_index.pop("the")
    before = model.wv.vectors[:2].copy()
    train(model, Counted(lee()))
    assert (model.wv.vectors[:2] == before).all(axis=1).tolist() == [True, False]


@pytest.mark.parametrize("odd", ["a\nb", "", "\n", 7, ("a", 1), np.str_("the"), "\ud800"], ids=ascii)
@pytest.mark.parametrize("mode", ["cbow", "dm"])
def test_a_stream_with_odd_tokens_trains_as_gensims_scan_and_a_dictionary_would(mode, odd):
    texts = [*lee(150), [odd], [], [odd, "the", odd], sum(lee(), []), *lee()[150:]]
    corpus, expected = corpus_for(mode, texts), built(mode, corpus_for(mode, texts), backend="gensim")
    expected.backend = "torchwild"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Vocabulary, "table_repays", lambda *_: False)
        train(expected, corpus, epochs=2)
    found = make(mode, Counted(corpus))
    assert_same(found, expected)
    assert found.wv.index_to_key == expected.wv.index_to_key


@pytest.mark.parametrize("mode", ["cbow", "dm"])
def test_a_callbacks_change_to_one_token_is_seen(mode):
    def change(model):
        texts[250][place] = "unheard of"

    place = lee()[250].index("the")
    texts, plain = lee(), make(mode, corpus_for(mode, lee()), sample=0)
    model = make(mode, corpus_for(mode, texts), sample=0, callbacks=[Hook(on_epoch_end=change)])
    pairs = zip(plain.history, model.history, strict=True)
    assert [first["effective_words"] - second["effective_words"] for first, second in pairs] == [0, 1]


def test_the_runner_can_read_a_stream_once():
    script = PROGRAMS / "counts_its_passes.py"
    assert [run("-m", "gensim_torchwild", *flag, script).stdout for flag in ([], ["--cache-corpus"])] == ["4\n", "1\n"]


@pytest.mark.parametrize("losses", [{}, {"hs": 1, "negative": 0, "sample": 0}])
def test_one_sentence_costs_nothing_that_grows_with_the_model(tmp_path, losses):
    model = make("cbow", vector_size=4, workers=2, **losses)
    model.build_vocab_from_freq({f"w{n}": 200_000 - n for n in range(120_000)})
    (tmp_path / "text").write_text("w1 w2 w50000 w4\n")
    calls = [{"corpus_iterable": [["w1", "w2", "w50000"]]}, {"corpus_file": tmp_path / "text"}]
    model.train(**calls[0], total_examples=1, epochs=1)
    tracemalloc.start()
    counts = [model.train(**call, total_examples=1, epochs=1) for call in calls]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts == [(3, 3), (4, 4)] and peak < 4 * len(model.wv)


def test_tiny_batches_share_jobs_and_keep_their_own_alphas():
    ours, theirs = (
        make("cbow", lee(90), library=each, **EXACT, batch_words=4) for each in (gensim_torchwild, gensim.models)
    )
    assert distance(ours.syn1, theirs.syn1) < 1e-3 and ours.min_alpha_yet_reached == pytest.approx(
        theirs.min_alpha_yet_reached
    )
    _, epoch = Streamed(lee(90)).jobs(Reading(Vocabulary({}), Limits.of(4)))
    assert len(list(filter(None, epoch()))) == 2
