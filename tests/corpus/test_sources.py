"""How often a corpus is read."""

import pytest
from helpers import ALWAYS, Counted, Hook, assert_same, built, lee, make, tagged, train

from gensim_torchwild import Torchwild
from gensim_torchwild.corpus import spool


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
