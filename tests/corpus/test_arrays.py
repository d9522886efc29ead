"""Arrays and columns train, bit for bit, as the same texts in lists."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from helpers import ALWAYS, Hook, assert_same, built, make, tagged, train

from gensim_torchwild import Corpus, Torchwild, Word2Vec

IDS_2D = np.random.default_rng(0).zipf(1.3, (1500, 40)) % 120
RAGGED = [row[: n % 41] for n, row in enumerate(IDS_2D)] + [IDS_2D.ravel()[:25_000], IDS_2D[0, :0]]
LISTS = [row.tolist() for row in RAGGED]
STRINGS = [[f"é{number}\n"[: 2 + number % 4] for number in row] for row in LISTS]


def assert_trains_as(corpus, lists, **more):
    expected = make("cbow", lists, backend=Torchwild(parallel_vocab=False), hs=1)
    apart = built("cbow", corpus, hs=1, **more)
    train(apart, corpus, epochs=2, callbacks=[Hook()])
    for model in (make("cbow", corpus, hs=1, **more), apart, make("cbow", Corpus(corpus), hs=1, **more)):
        assert_same(model, expected)
        assert [(type(key), key) for key in model.wv.index_to_key] == [(type(k), k) for k in expected.wv.index_to_key]
    assert list(Corpus(corpus)) == lists


def mapped(array, folder):
    np.save(folder / "walks.npy", array)
    return np.load(folder / "walks.npy", mmap_mode="r")


FORMS = {
    "int8": lambda a, _: a.astype(np.int8) - 60,
    "big-endian": lambda a, _: a.astype(">u2"),
    "columns first": lambda a, _: np.asfortranarray(a),
    "strided": lambda a, _: a[::-2, 1::3],
    "mapped": mapped,
    "huge and negative": lambda a, _: (a - 60) * 2**56,
    "past int64": lambda a, _: np.uint64(2**64 - 1) - a.astype(np.uint64) * np.uint64(2**57),
    "one long row": lambda a, _: a.reshape(1, -1),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_2d_array(form, tmp_path):
    array = FORMS[form](IDS_2D, tmp_path)
    assert_trains_as(array, array.tolist(), backend=ALWAYS if form == "mapped" else "torchwild")


def test_lists_and_series_of_arrays():
    assert_trains_as([row.astype(np.int16 if n % 2 else np.uint8) for n, row in enumerate(RAGGED)], LISTS)
    assert_trains_as(pd.Series(RAGGED, index=range(len(RAGGED), 0, -1)), LISTS)
    assert_trains_as(pd.Series(STRINGS), STRINGS)


def test_a_list_of_arrays_that_a_callback_shuffles():
    def model_of(corpus):
        return make("cbow", corpus, callbacks=[Hook(on_epoch_end=lambda model: corpus.reverse())])

    assert_same(model_of(list(RAGGED)), model_of(list(LISTS)))


@pytest.mark.parametrize("lists", [LISTS, STRINGS], ids=["integers", "strings"])
@pytest.mark.parametrize("form", ["sliced", "chunked", "dictionary", "parquet", "polars", "pandas", "datasets"])
def test_arrow_columns(tmp_path, lists, form):
    arrow = pytest.importorskip("pyarrow")
    column = arrow.array([lists[9], *lists, None]).slice(1, len(lists))
    if form == "chunked":
        column = arrow.chunked_array([column[:7], column[7:7], column[7:]]).cast(
            arrow.large_list(column.type.value_type)
        )
    elif form == "dictionary":
        coded = arrow.array([lists[40][::-1], *lists])
        column = arrow.ListArray.from_arrays(coded.offsets, coded.values.dictionary_encode())[1:]
    elif form == "parquet":
        parquet = pytest.importorskip("pyarrow.parquet")
        parquet.write_table(arrow.table({"items": column}), tmp_path / "file", row_group_size=400)
        column = parquet.read_table(tmp_path / "file")["items"]
    elif form == "polars":
        column = (
            pytest.importorskip("polars").Series(lists[1:]).append(pytest.importorskip("polars").Series(lists[1:3]))
        )
        lists = lists[1:] + lists[1:3]
    elif form == "pandas":
        column = column.to_pandas(types_mapper=pd.ArrowDtype)
    elif form == "datasets":
        dataset = pytest.importorskip("datasets").Dataset.from_dict({"items": lists[::-1], "other": lists})
        column = dataset.select(range(len(lists) - 1, -1, -1))["items"]
    assert_trains_as(column, lists)


def test_a_null_names_its_row():
    arrow = pytest.importorskip("pyarrow")
    for rows, message in (([[1], None], "row 3 .* is null"), ([[], [2, None]], "row 3 .* holds a null")):
        with pytest.raises(ValueError, match=message):
            Word2Vec(arrow.chunked_array([[[1, 2], [3]], rows]))
    with pytest.raises(TypeError, match="of type string.*split each text"):
        Word2Vec(arrow.array(["not split"]))


def test_no_object_is_made_for_a_token():
    walks = np.random.default_rng(0).integers(1000, 2000, (25_000, 40))
    make("cbow", walks[:2000], vector_size=4)
    tracemalloc.start()
    make("cbow", walks, vector_size=4, epochs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # the ring and the counter; the tokens as objects would take 40 MB


def test_inference_takes_arrays_and_a_corpus():
    model = make("dm", tagged(LISTS[:300]))
    expected = model.infer_vectors(LISTS, epochs=1)
    for documents in (RAGGED, Corpus(LISTS), Corpus(tagged(LISTS))):
        np.testing.assert_array_equal(model.infer_vectors(documents, epochs=1), expected)
