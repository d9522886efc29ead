"""With `cache_corpus`, a stream is read once for as long as it lives."""

import gc
import pickle
import weakref

import numpy as np
import pytest
from helpers import Counted, Hook, assert_same, lee, make, run, tagged, train

from gensim_torchwild import Corpus, Doc2Vec, FastText, Phrases, Torchwild, Word2Vec
from gensim_torchwild.corpus import recording
from gensim_torchwild.inputs import cached

ONCE = Torchwild(cache_corpus=True)


def test_one_pass_serves_everything():
    stream = Counted(lee())
    bigrams = Phrases(stream, backend=ONCE).freeze()
    trigrams = Phrases(bigrams[stream], backend=ONCE)
    phrased = trigrams[bigrams[stream]]
    model = make("cbow", backend=ONCE)
    model.build_vocab(phrased)
    for _ in range(3):
        train(model, phrased, callbacks=[Hook()])
    FastText(stream, bucket=9, epochs=2, backend=ONCE)
    Word2Vec(stream, max_vocab_size=500, epochs=2, backend=ONCE)
    assert stream.passes == 1 and vars(stream).keys() == {"texts", "pause", "passes"}

    texts = list(Phrases(Phrases(lee()).freeze()[lee()])[Phrases(lee()).freeze()[lee()]])
    expected = make("cbow")
    expected.build_vocab(texts)
    for _ in range(3):
        train(expected, texts)
    assert list(phrased) == texts and stream.passes == 1
    assert_same(model, expected)


def test_documents_and_the_default():
    stream = Counted(tagged(lee(50)))
    assert_same(make("dm", stream, backend=ONCE), make("dm", stream, backend=ONCE))
    assert stream.passes == 1
    Doc2Vec(stream, epochs=2)
    assert stream.passes == 4


def test_an_update_reads_afresh():
    files = {"today": lee(20)}

    class Nightly:
        def __iter__(self):
            return iter(files["today"])

    model = make("cbow", stream := Nightly(), backend=ONCE)
    files["today"] = [["brand", "new"]] * 9
    model.build_vocab(stream, update=True)
    assert "brand" in model.wv and train(model, stream)[1] == 18


class Slotted:
    __slots__ = "__weakref__", "texts"

    def __init__(self, texts):
        self.texts = texts

    def __iter__(self):
        return iter(self.texts)


@pytest.mark.parametrize("kind", [Counted, Slotted])
@pytest.mark.parametrize("grows", [False, True])
def test_an_assigned_attribute_makes_it_read_afresh(kind, grows):
    stream = kind(lee(20))
    make("cbow", stream, backend=ONCE)
    if grows:
        stream.texts += lee(10)
    else:
        stream.texts = lee(30)
    assert make("cbow", stream, backend=ONCE).corpus_count == 30


def test_the_ids_go_with_the_stream_and_spill_to_disk(monkeypatch):
    monkeypatch.setattr(recording, "IN_MEMORY_BYTES", 100)
    stream = Counted(lee(20))
    stream.method = stream.__iter__  # which refers back to it
    model = make("cbow", stream, backend=ONCE)
    kept = cached.recording_of(stream)
    assert not kept.codes.flags.writeable and type(kept.codes.base.obj).__name__ == "mmap"
    gone = weakref.ref(kept), weakref.ref(stream)
    del stream, kept
    gc.collect()
    assert [each() for each in gone] == [None, None] and model.wv


def test_a_pass_that_fails_is_not_kept():
    class Flaky(Counted):
        def __iter__(self):
            yield from super().__iter__()
            if self.passes == 1:
                raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        make("cbow", stream := Flaky(lee(9)), backend=ONCE)
    assert make("cbow", stream, backend=ONCE).corpus_count == 9 and stream.passes == 2


def test_a_generator_serves_several_calls():
    texts = (text for text in lee(20))
    assert_same(make("cbow", texts, backend=ONCE), make("cbow", texts, backend=ONCE))


def test_the_runners_flag(tmp_path):
    (tmp_path / "script.py").write_text(
        "from gensim.models import Phrases, Word2Vec\n"
        "from helpers import Counted, lee\n"
        "stream = Counted(lee(50))\n"
        "Word2Vec(Phrases(stream).freeze()[stream])\n"
        "print(stream.passes)\n"
    )
    assert run("-m", "gensim_torchwild", "--cache-corpus", tmp_path / "script.py").stdout == "1\n"


@pytest.mark.parametrize("documents", [False, True])
@pytest.mark.parametrize(
    "index", [slice(3, 20, 4), slice(None, None, -1), slice(5, 5), [7, -1, 7], np.arange(30) % 3 == 0], ids=str
)
def test_a_part_of_a_corpus_is_what_reading_those_texts_gives(index, documents):
    texts = [*lee(29), []]
    if documents:
        texts = [each._replace(tags=[*each.tags, f"label {n % 4}"]) for n, each in enumerate(tagged(texts))]
    chosen = [texts[number] for number in np.arange(30)[index]]
    corpus = Corpus(texts)
    assert list(corpus[index]) == list(pickle.loads(pickle.dumps(corpus[index]))) == chosen
    assert [corpus[3], corpus[np.int8(-1)]] == [texts[3], texts[-1]]
    if chosen:
        assert_same(*(make("dm" if documents else "cbow", each) for each in (corpus[index], chosen)))


def test_a_bad_index_is_named():
    corpus = Corpus(lee(3))
    for index in (3, -4, [0, 3]):
        with pytest.raises(IndexError, match="has 3 texts"):
            corpus[index]
    for index in ("a", 1.0, [[0]], [True, False]):
        with pytest.raises(TypeError, match="is indexed by"):
            corpus[index]
