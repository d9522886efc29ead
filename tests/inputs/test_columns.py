"""Documents from two columns, and Arrow's less usual ones."""

import datetime
import decimal

import gensim
import numpy as np
import pytest
from gensim.models.doc2vec import TaggedDocument
from helpers import assert_same, lee, make

from gensim_torchwild import Corpus, Word2Vec

arrow, pandas, polars = map(pytest.importorskip, ("pyarrow", "pandas", "polars"))


@pytest.mark.parametrize("column", [list, pandas.Series, polars.Series, arrow.array])
@pytest.mark.parametrize("tag", [lambda n: 19 - n, lambda n: f"d{n % 7}", lambda n: [f"d{n}", "all"][: 1 + n % 2]])
def test_tags_from_a_column(tmp_path, column, tag):
    tags = list(map(tag, range(20)))
    documents = [TaggedDocument(text, t if type(t) is list else [t]) for text, t in zip(lee(20), tags, strict=True)]
    Corpus(column(lee(20)), tags=column(tags)).save(tmp_path / "corpus")
    corpus = Corpus.load(tmp_path / "corpus")
    assert list(corpus) == documents
    assert_same(make("dm", corpus), make("dm", documents))


@pytest.mark.parametrize(
    ("tags", "said"),
    [([1], "2 texts"), ("id", "the column itself"), (["a", None], "text 1"), (arrow.array([1, None]), "text 1")],
)
def test_bad_tags(tags, said):
    with pytest.raises((TypeError, ValueError), match=said):
        Corpus(lee(2), tags=tags)


def test_a_chunk_for_each_row():
    for texts in (lee(), np.arange(900).reshape(-1, 3).tolist()):
        whole = arrow.array(texts)
        assert list(Corpus(arrow.chunked_array([whole.slice(n, 1) for n in range(300)]))) == texts


def test_bytes_tensors_and_wide_integers():
    for kind in (arrow.binary(), arrow.binary(2)):
        assert list(Corpus(arrow.array([[b"\xff\0", b"ab"]], arrow.list_(kind)))) == [[b"\xff\0", b"ab"]]
    walks = np.arange(6).reshape(2, 3)
    assert list(Corpus(arrow.FixedShapeTensorArray.from_numpy_ndarray(walks))) == walks.tolist()
    assert list(Corpus(arrow.array([[decimal.Decimal(2**100)]]))) == [[2**100]]
    assert list(Corpus(polars.Series([[2**100]], dtype=polars.List(polars.Int128)))) == [[2**100]]


@pytest.mark.parametrize("token", [0.5, True, datetime.date(2020, 1, 2), decimal.Decimal("1.5")], ids=repr)
def test_a_column_of_another_kind_trains_as_in_gensim(token):
    column = arrow.array([[token] * 5] * 3).to_pandas(types_mapper=pandas.ArrowDtype)
    found, expected = Word2Vec(column, epochs=1), gensim.models.Word2Vec(column, epochs=1)
    assert found.wv.index_to_key == expected.wv.index_to_key == [token] and found.corpus_total_words == 15


@pytest.mark.parametrize("dtype", ["Int64", "UInt64", "category"])
def test_pandas_own_integers_are_plain_and_exact(dtype):
    ids = [2**60 + 1, 2**60 + 2]
    column = pandas.Series([*ids, None], dtype=object).astype(dtype)
    for keys in (Word2Vec([column[:2]], min_count=1).wv.index_to_key, next(iter(Corpus([column])))[:2]):
        assert sorted(keys) == ids and set(map(type, keys)) == {int}
    assert [each.tags for each in Corpus([["a"], ["b"]], tags=column[:2])] == [[ids[0]], [ids[1]]]
    baskets = pandas.DataFrame({"order": [1, 1], "item": column[:2]}).groupby("order")["item"].apply(list)
    assert set(map(type, Word2Vec(baskets, min_count=1).wv.index_to_key)) == {int}
