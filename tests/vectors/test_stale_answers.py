"""Nothing that was computed from a table outlives it, and no edit of a table is lost."""

import copy
import pickle

import gensim
import numpy as np
import pytest
from helpers import Hook, lee

import gensim_torchwild
from gensim_torchwild.vectors import subwords


def assign(wv, table):
    wv.vectors = table


def scale_in_place(wv, table):
    wv.vectors *= table / wv.vectors


def stretched(wv):
    return wv.vectors * np.linspace(1, 9, len(wv), dtype=np.float32)[:, None]


def assert_true_cosines(wv):
    units = wv.vectors / np.linalg.norm(wv.vectors, axis=1, keepdims=True)
    np.testing.assert_allclose(wv.most_similar(wv.index_to_key[3], topn=None), units @ units[3], atol=1e-5)


@pytest.mark.parametrize("edit", [assign, scale_in_place])
@pytest.mark.parametrize("kind", ["Word2Vec", "FastText"])
def test_computed_norms_go_with_their_table(library, tmp_path, kind, edit):
    model = getattr(library, kind)(lee(20), epochs=1, **{"bucket": 99} if kind == "FastText" else {})
    model.wv.most_similar("the")
    edit(model.wv, stretched(model.wv))
    assert_true_cosines(model.wv)
    assert model.wv.most_similar_batch(["the"], 1)[1][0, 0] == pytest.approx(model.wv.most_similar("the")[0][1], 1e-5)
    model.save(str(tmp_path / "model"))
    assert_true_cosines(gensim.models.Word2Vec.load(str(tmp_path / "model")).wv)


def test_stale_norms_in_a_file_of_gensims_are_dropped(tmp_path):
    wv = gensim.models.Word2Vec(lee(20), epochs=1).wv
    wv.fill_norms()
    wv.vectors = stretched(wv)
    wv.save(str(tmp_path / "vectors"))
    assert_true_cosines(gensim_torchwild.KeyedVectors.load(tmp_path / "vectors"))


def test_norms_that_a_user_set_are_theirs(library, tmp_path):
    wv = library.Word2Vec(lee(20), epochs=1).wv
    wv.norms = np.ones(len(wv), np.float32)
    wv.vectors = stretched(wv)
    wv.save(str(tmp_path / "vectors"))
    for each in (wv, copy.deepcopy(wv), pickle.loads(pickle.dumps(wv)), type(wv).load(str(tmp_path / "vectors"))):
        assert each.norms.tolist() == [1] * len(wv)
    wv.fill_norms(force=True)
    wv.vectors = wv.vectors * 2
    assert wv.norms is None


@pytest.mark.parametrize("bucket", [0, 99])
@pytest.mark.parametrize("sep_limit", [9, 10**9])
@pytest.mark.parametrize("edit", [lambda wv: assign(wv, stretched(wv)), lambda wv: wv.unit_normalize_all()])
def test_fasttext_saves_a_table_that_composing_would_not_give(library, tmp_path, edit, sep_limit, bucket):
    model = library.FastText(lee(20), epochs=1, bucket=bucket, max_n=6 if bucket else 0)
    edit(model.wv)
    model.save(path := str(tmp_path / "model"), sep_limit=sep_limit)
    gensim_torchwild.unpatch()
    for kind in (gensim.models.FastText, gensim_torchwild.FastText):
        np.testing.assert_array_equal(kind.load(path).wv.vectors, model.wv.vectors)


def test_fasttext_leaves_out_a_table_that_composing_gives(tmp_path):
    gensim_torchwild.FastText(lee(20), epochs=1, bucket=99).save(tmp_path / "model", sep_limit=9)
    assert (tmp_path / "model.wv.vectors_vocab.npy").exists() and not (tmp_path / "model.wv.vectors.npy").exists()


@pytest.mark.parametrize("edited", [None, 0, 99, 100, -1])
def test_fasttext_compares_every_part_of_a_large_table(tmp_path, monkeypatch, edited):
    monkeypatch.setattr(subwords, "_WORDS_AT_ONCE", 100)
    wv = gensim_torchwild.FastText(lee(20), epochs=1, bucket=99, min_count=1).wv
    assert len(wv) > 300 and len(wv) % 100
    if edited is not None:
        wv.vectors[edited] += 1
    wv.save(tmp_path / "vectors", sep_limit=9)
    assert (tmp_path / "vectors.vectors.npy").exists() == (edited is not None)
    np.testing.assert_array_equal(gensim.models.KeyedVectors.load(str(tmp_path / "vectors")).vectors, wv.vectors)


def test_fasttext_keeps_the_vectors_of_keys_that_were_renamed(library, tmp_path):
    wv = library.FastText(lee(20), epochs=1, bucket=99).wv
    wv.index_to_key = [f"en/{word}" for word in wv.index_to_key]
    wv.key_to_index = {word: row for row, word in enumerate(wv.index_to_key)}
    wv.save(str(tmp_path / "vectors"))
    np.testing.assert_array_equal(gensim.models.KeyedVectors.load(str(tmp_path / "vectors")).vectors, wv.vectors)


@pytest.mark.parametrize("kept", [np.s_[:0], np.s_[:9], np.s_[:, :9]], ids=["no rows", "few rows", "few columns"])
def test_fasttext_keeps_its_vectors_when_the_ngrams_were_cut(library, tmp_path, kept):
    wv = library.FastText(lee(20), epochs=1, bucket=99).wv
    wv.vectors_ngrams = wv.vectors_ngrams[kept].copy()
    wv.save(str(tmp_path / "vectors"))
    np.testing.assert_array_equal(gensim.models.KeyedVectors.load(str(tmp_path / "vectors")).vectors, wv.vectors)


def test_fasttext_saves_no_table_that_training_has_left_behind(tmp_path):
    def save(model):
        model.callbacks = ()  # FastText keeps them, and this one cannot be pickled
        model.save(tmp_path / "model")
        model.wv.adjust_vectors()
        np.testing.assert_array_equal(type(model).load(tmp_path / "model").wv.vectors, model.wv.vectors)

    gensim_torchwild.FastText(lee(20), bucket=99, backend="gensim", callbacks=[Hook(on_epoch_end=save)])
    assert (tmp_path / "model").exists()
