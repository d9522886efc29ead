import tracemalloc

import numpy as np
import pytest
from helpers import lee, warnings_in

from gensim_torchwild import FastText, KeyedVectors


def vectors_of(table, keys=None):
    found = KeyedVectors(table.shape[1], dtype=table.dtype)
    found.add_vectors(keys or [f"w{n}" for n in range(len(table))], table)
    return found


def assert_as_a_loop(vectors, queries, found, topn=10):
    expected = [vectors.most_similar([query], topn=topn) for query in queries]
    assert found[0].tolist() == [[key for key, _ in row] for row in expected]
    np.testing.assert_allclose(found[1], [[score for _, score in row] for row in expected], atol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_it_gives_most_similars_results(dtype):
    random = np.random.default_rng(0)
    vectors = vectors_of((random.normal(size=(2500, 9)) * random.random((2500, 1))).astype(dtype))
    queries = ["w2499", random.normal(size=9), "w0", "w0"]
    assert_as_a_loop(vectors, queries, vectors.most_similar_batch(queries))
    assert_as_a_loop(
        vectors, vectors.index_to_key[::99], [each[::99] for each in vectors.most_similar_batch(topn=3)], 3
    )


def test_among_chosen_ids():
    vectors = vectors_of(np.random.default_rng(0).normal(size=(3000, 5)), list(range(6000, 0, -2)))
    among = np.arange(4, 6000, 4)
    keys, _ = vectors.most_similar_batch(np.array([8, 10]), 5, among=among)
    assert keys.dtype == np.int64
    assert keys.tolist() == [[k for k, _ in vectors.most_similar(q, topn=999) if k in among][:5] for q in (8, 10)]
    for arguments in ({"queries": [17]}, {"among": [17]}):
        with pytest.raises(KeyError, match="17"):
            vectors.most_similar_batch(**arguments)


def test_a_row_is_padded_and_shortens_no_other(caplog):
    vectors = vectors_of(np.eye(4), [10, 20, 30, 40])
    keys, scores = vectors.most_similar_batch([[10], [10, 20, 30]], 9, among=[20, 99, 30, 40, 98])
    assert keys.tolist() == [[20, 30, 40], [40, -(2**63), -(2**63)]] and np.isneginf(scores[1, 1:]).all()
    assert warnings_in(caplog) == ["skipped 2 keys of among that cannot be scored, such as 99"]


def test_ties_zeros_and_sizes():
    vectors = vectors_of(np.float32([[1, 0], [2, 0], [0, 0], [4, 0], [-1, 0], [np.nan, 1]]))
    keys, scores = vectors.most_similar_batch(["w1", "w2"], topn=99)
    assert keys.tolist() == [["w0", "w3", "w2", "w5", "w4", None], ["w0", "w1", "w3", "w4", "w5", None]]
    assert scores.tolist() == [[1, 1, 0, 0, -1, -np.inf], [0] * 5 + [-np.inf]]
    for query in ("w5", [np.array([np.nan, 1])], [["w0", "w5"]]):
        assert vectors.most_similar_batch(query, 4)[1].tolist() == [[0] * 4]
    assert vectors.most_similar_batch(np.float32([[1, 0]]), 2)[0].tolist() == [["w0", "w1"]]
    assert vectors.most_similar_batch(np.float32([[1, 0]]), 99)[0].shape == (1, 6)
    assert vectors.most_similar_batch([], 3)[0].shape == (0, 3) and vectors.most_similar_batch(topn=0)[1].shape == (
        6,
        0,
    )
    with pytest.raises(ValueError, match="a vector of 2 floats"):
        vectors.most_similar_batch([np.ones(3)])


def test_fasttexts_unknown_words():
    vectors, queries = FastText(lee(20), vector_size=9, bucket=999, epochs=1, alpha=1e-3).wv, ["the", "unheardof"]
    assert_as_a_loop(vectors, queries, vectors.most_similar_batch(queries))


def test_mapped_vectors_are_not_copied(tmp_path):
    vectors_of(np.random.default_rng(0).random((40_000, 400), np.float32)).save(str(tmp_path / "vectors"))
    mapped = KeyedVectors.load(str(tmp_path / "vectors"), mmap="r")
    mapped.most_similar_batch(["w1"])
    tracemalloc.start()
    keys, _ = mapped.most_similar_batch(mapped.index_to_key[:600])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.vectors.nbytes / 4 and keys[1, 0] == mapped.most_similar("w1")[0][0]
