"""Mistakes that gensim trains on in silence get one warning, and clean corpora none."""

import numpy as np
import pytest
from gensim.models.doc2vec import TaggedDocument
from helpers import Counted, assert_same, built, joined, lee, make, tagged, train, warnings_in

from gensim_torchwild import Corpus, FastText

RANDOM = np.random.default_rng(0)
WALKS = RANDOM.integers(1, 300, size=(400, 20))
SHORT = np.arange(20) >= RANDOM.integers(3, 21, size=(400, 1))
FORMS = {
    "array": lambda walks: walks,
    "lists": np.ndarray.tolist,
    "rows": list,
    "streamed": lambda walks: Counted(walks.tolist()),
    "Corpus": Corpus,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("filler", [-1, 0, np.nan])
def test_padding(caplog, filler, step, form):
    built("cbow", FORMS[form](np.where(SHORT, filler, WALKS)[:, ::step]))
    (said,) = warnings_in(caplog)
    assert f"padded to one length with {filler}" in said


def test_padding_in_a_file_and_in_documents(caplog, tmp_path):
    texts = np.where(SHORT, "<pad>", WALKS.astype(str)).tolist()
    (tmp_path / "texts").write_bytes(joined(texts * 40))
    make("cbow").build_vocab(corpus_file=tmp_path / "texts")
    built("dbow", tagged(texts))
    assert ["'<pad>'" in said for said in warnings_in(caplog)] == [True, True]


@pytest.mark.parametrize(
    "walks", [WALKS, WALKS % 2, RANDOM.zipf(2.5, (400, 20)), np.c_[WALKS, [[0, 0]] * 400], WALKS * 0]
)
def test_texts_of_one_length_are_not_padded_for_that(caplog, walks):
    built("cbow", walks)
    assert not warnings_in(caplog)


def test_masked_cells_are_left_out(caplog):
    walks = np.ma.masked_array(WALKS, SHORT)
    expected = make("cbow", [row.compressed().tolist() for row in walks])
    for form in (walks, list(walks), Corpus(walks)):
        assert_same(make("cbow", form), expected)
    assert not warnings_in(caplog)


@pytest.mark.parametrize("count", [20, 300])
def test_a_string_for_a_list_of_tags(caplog, count):
    built("dbow", [TaggedDocument(text, f"doc{n}") for n, text in enumerate(lee(count))])
    (said,) = warnings_in(caplog)
    assert f"{count} documents have a string as their tags" in said


def test_settings_given_to_train(caplog, tmp_path):
    model = built("cbow", lee(9))
    with pytest.raises(TypeError, match="no sg, window: give a model's settings to its constructor"):
        train(model, lee(9), sg=1, window=2)
    (tmp_path / "texts").write_bytes(joined(lee(9)))
    train(model, None, corpus_file=tmp_path / "texts", sg=1)
    assert "no sg" in warnings_in(caplog)[0] and model.train_count == 1


def test_text_that_was_never_segmented(caplog):
    lines = ["".join(map(chr, 0x4E00 + row)) for row in WALKS]
    built("cbow", [[line[at : at + 2] for at in range(0, 20, 2)] for line in lines], min_count=1)
    assert not warnings_in(caplog)
    built("cbow", [line.split() for line in lines], min_count=1)
    assert "segment the texts" in warnings_in(caplog)[0]


def test_pruning_that_loses_words(caplog):
    assert len(built("cbow", lee(), max_vocab_size=6900, min_count=50).wv) == len(built("cbow", lee(), min_count=50).wv)
    assert not warnings_in(caplog)
    built("cbow", lee(), max_vocab_size=2000)
    assert "max_final_vocab" in warnings_in(caplog)[0]


def test_fasttext_predicts_from_unknown_words():
    model = FastText(lee(50), bucket=999, vector_size=9, epochs=1)
    assert model.predict_output_word(["the", "of"]) == model.to_gensim().predict_output_word(["the", "of"])
    scores = np.exp(model.syn1neg @ model.wv["unheardof"])
    ((word, chance),) = model.predict_output_word(["unheardof"], 1)
    assert word == model.wv.index_to_key[scores.argmax()] and chance == pytest.approx(scores.max() / scores.sum())


def test_half_an_emoji(caplog, tmp_path):
    texts = [["a", "broken\ud83d", "\ud83d" + "\ude00", "😀"]] * 9
    with pytest.raises(UnicodeEncodeError, match="half of a character"):
        FastText(texts, bucket=9)
    built("cbow", [text[:2] for text in texts])
    assert "broken" in warnings_in(caplog)[0]
    Corpus(texts).save(tmp_path / "corpus")
    assert list(Corpus.load(tmp_path / "corpus")) == texts
