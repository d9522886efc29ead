"""How often a corpus is read."""

import collections
import dataclasses
import tracemalloc

import gensim
import pandas as pd
import pytest
from helpers import ALWAYS, EXACT, Counted, Hook, assert_same, built, distance, lee, make, tagged, train

import gensim_torchwild
from gensim_torchwild import Torchwild
from gensim_torchwild.corpus import recording, sources, spool
from gensim_torchwild.corpus.jobs import Limits
from gensim_torchwild.corpus.sources import ReadOptions
from gensim_torchwild.corpus.text.lexicon import Lexicon
from gensim_torchwild.corpus.vocabulary import Vocabulary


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
    monkeypatch.setattr(spool, "IN_MEMORY_BYTES", 50_000)
    assert_same(make("dbow", corpus, epochs=90, vector_size=4), expected)
    monkeypatch.setattr(spool.tempfile, "TemporaryFile", lambda **_: open("/dev/full", "wb", buffering=0))  # noqa: SIM115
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
    assert caplog.text.count("waited for the corpus") == 1 and "into a Corpus" in caplog.text
    assert model.history[1]["busy"] < 0.5


@pytest.mark.parametrize("form", ["list", "series", "named tuples", "dataclasses"])
def test_plain_data_is_read_once(monkeypatch, form):
    record = collections.namedtuple("Review", "stars words tags")
    if form == "dataclasses":
        record = dataclasses.make_dataclass("Review", ["stars", "words", "tags"])
    corpus = [record(5, *document) for document in tagged(lee())]
    model, passes, chunks = built("dbow", corpus), [], sources.chunks
    for module in (sources, recording):
        monkeypatch.setattr(module, "chunks", lambda *args: passes.append(1) or chunks(*args))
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


def test_tables_are_derived_once_and_again_only_after_a_change(monkeypatch):
    model, made, of_vocabulary = built("cbow", lee(), hs=1), [], Lexicon.of_vocabulary
    monkeypatch.setattr(Lexicon, "of_vocabulary", lambda index: made.append(1) or of_vocabulary(index))
    for _ in range(2):
        train(model, Counted(lee()), epochs=3, callbacks=[Hook()])
    assert made == [1]
    model.wv.key_to_index["THE"] = model.wv.key_to_index.pop("the")
    before = model.wv.vectors[0].copy()
    train(model, Counted(lee()))
    assert made == [1, 1] and (model.wv.vectors[0] == before).all()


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
    _, parcels = sources.IterableSource(lee(90), 0).epoch(ReadOptions(Vocabulary({}), Limits.of(4)))
    assert len(list(filter(None, parcels))) == 2
