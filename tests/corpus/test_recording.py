"""`Corpus`: texts that are read once, and its file."""

import dataclasses
import mmap
import os
import pickle

import gensim
import pytest
from gensim.models.doc2vec import TaggedDocument
from helpers import ALWAYS, ROOT, Counted, assert_same, built, lee, make
from hypothesis import given
from hypothesis import strategies as st

from gensim_torchwild import Corpus, Doc2Vec
from gensim_torchwild.corpus import recording, storage

DOCUMENTS = [
    TaggedDocument(words + [7, (1, "a"), b"\xff"] * (n == 200), [n, f"label {n % 3}", -1][: n % 4])
    for n, words in enumerate([*lee(), [], sum(lee(130), [])])
]


def test_it_is_read_once_and_iterates_as_its_texts():
    corpus = Corpus(document for document in DOCUMENTS)
    assert len(corpus) == 302 and list(corpus) == list(corpus) == DOCUMENTS
    assert list(Corpus([])) == [] and list(Corpus(Corpus(lee(3)))) == lee(3)
    words = Corpus(iter(lee()))
    assert gensim.models.Phrases(words).vocab == gensim.models.Phrases(lee()).vocab
    assert_same(make("cbow", words, library=gensim.models), make("cbow", lee(), library=gensim.models))


@pytest.mark.parametrize("settings", [{}, {"min_count": 9, "batch_words": 300}, {"max_vocab_size": 2000}], ids=str)
def test_it_trains_as_its_texts(settings):
    corpus = Corpus(DOCUMENTS)
    assert_same(make("dm", corpus, backend=ALWAYS, **settings), make("dm", Counted(DOCUMENTS), **settings))
    assert_same(make("skipgram", Corpus(lee()), **settings), make("skipgram", Counted(lee()), **settings))
    others = [built("dbow", DOCUMENTS[:90], **settings) for _ in range(2)]  # most words and tags are unknown to these
    for model, texts in zip(others, (corpus, Counted(DOCUMENTS)), strict=True):
        model.train(texts, total_examples=302, epochs=1)
    assert_same(*others)


def test_the_wrong_kind_of_corpus_is_named():
    with pytest.raises(AttributeError, match="TaggedDocument"):
        Doc2Vec(Corpus(lee()))
    with pytest.raises(TypeError, match="text 1 of the corpus .* is None"):
        Corpus([["a"], None])


def test_a_large_one_spills_to_disk(monkeypatch):
    monkeypatch.setattr(recording, "IN_MEMORY_BYTES", 1000)
    corpus = Corpus(DOCUMENTS)
    assert isinstance(corpus._recording.codes.base.obj, mmap.mmap) and list(corpus) == DOCUMENTS
    assert_same(make("dm", corpus), make("dm", Counted(DOCUMENTS)))


def test_saving_loading_and_pickling(tmp_path):
    corpus, path = Corpus(DOCUMENTS), tmp_path / "corpus"
    assert list(pickle.loads(pickle.dumps(corpus))) == DOCUMENTS
    corpus.save(path)
    loaded = Corpus.load(path)
    assert path.stat().st_size < 6 * sum(len(words) for words, _ in DOCUMENTS) and os.listdir(tmp_path) == ["corpus"]
    assert_same(make("dm", loaded), make("dm", corpus))
    pickled = pickle.dumps(loaded)
    assert len(pickled) < 400 and list(pickle.loads(pickled)) == DOCUMENTS
    Corpus(lee(2)).save(path)
    assert list(loaded) == list(pickle.loads(pickle.dumps(loaded))) == DOCUMENTS
    with pytest.raises(ValueError, match="holds another corpus"):
        pickle.loads(pickled)
    with pytest.raises(TypeError, match="type frozenset"):
        Corpus([[frozenset()]]).save(path)
    assert list(Corpus.load(path)) == lee(2) and os.listdir(tmp_path) == ["corpus"]


def test_version_1_opens():
    """This file is never to be edited."""
    expected = [TaggedDocument(["é", 7, ("a", 1), b"\xff", "é"], [3, "x"]), TaggedDocument([], [])]
    assert list(Corpus.load(ROOT / "tests/released/corpus1")) == expected


@given(st.data())
def test_a_damaged_file_is_refused(tmp_path_factory, data):
    path = tmp_path_factory.mktemp("damaged") / "corpus"
    Corpus(DOCUMENTS[:3]).save(path)
    sound = path.read_bytes()
    at = data.draw(st.integers(0, len(sound) - 1))
    path.write_bytes(sound[:at] + data.draw(st.sampled_from([b"", bytes([sound[at] ^ 1]) + sound[at + 1 :]])))
    with pytest.raises(ValueError, match="damaged|not written by Corpus.save"):
        Corpus.load(path)


@pytest.mark.parametrize(("name", "value"), [("codes", 10**6), ("codes", -1), ("word_bounds", 9999), ("tags", -9)])
def test_a_wrong_file_with_the_right_checksum_is_refused(tmp_path, name, value):
    found = Corpus(DOCUMENTS[:4])._recording
    array = getattr(found, name).copy()
    array[1] = value
    with open(tmp_path / "corpus", "wb") as file:
        storage.write(dataclasses.replace(found, **{name: array}), file)
    with pytest.raises(ValueError, match="damaged"):
        Corpus.load(tmp_path / "corpus")
