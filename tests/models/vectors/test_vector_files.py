"""word2vec's and Facebook's formats, beside gensim's readers and writers."""

import codecs
import gzip
import pickle
from pathlib import Path

import gensim
import numpy as np
import pytest
from gensim.test.utils import datapath
from helpers import lee, make, program, train, warnings_in
from hypothesis import given, settings
from hypothesis import strategies as st

import gensim_torchwild as ours
from gensim_torchwild import KeyedVectors
from gensim_torchwild.corpus.text.floats import read_rows, spell_rows

STOCK = gensim.models.KeyedVectors


def assert_alike(found, expected):
    for name in ("index_to_key", "key_to_index", "next_index", "expandos", "vectors", "vector_size"):
        np.testing.assert_equal(getattr(found, name), getattr(expected, name), name)
    assert found.vectors.dtype == expected.vectors.dtype and vars(found).keys() == vars(expected).keys()


def test_floats_are_spelt_as_numpy_spells_them():
    random = np.random.default_rng(0)
    tables = [
        random.integers(2**32, size=(50, 200), dtype=np.uint32).view(np.float32),
        np.float32(10 ** random.uniform(-4.2, 3.2, (500, 200)) * random.choice([-1, 1], (500, 200))),
        np.float32([[0, -0.0, 1, 0.5, 0.1, 1e-4, 999.99994, 9.9999995, 100, 0.375, 12.5, np.inf]]),
        np.float32(random.integers(1, 2**12, (50, 200)) / 2.0 ** random.integers(14, size=(50, 200))),
    ]
    for table in tables:
        assert spell_rows(table) == [" ".join(map(str, row)).encode() for row in table]


@given(
    st.lists(st.text("0123456789", max_size=17) | st.sampled_from("-+.e"), min_size=1, max_size=6)
    .map("".join)
    .filter(bool)
)
@settings(max_examples=1500)
def test_floats_are_read_as_python_reads_them(text):
    try:
        expected = [[1.5, float(text)]]
    except ValueError:
        with pytest.raises(ValueError):
            read_rows([f"1.5 {text}".encode()], 2)
    else:
        assert read_rows([f"1.5 {text}".encode()], 2).tolist() == expected


@pytest.mark.parametrize("name", ["vectors", "vectors.gz"])
@pytest.mark.parametrize(
    "more", [{}, {"binary": True}, {"prefix": "*", "total_vec": 7}, {"write_header": False}], ids=str
)
def test_the_same_bytes_are_written(tmp_path, name, more):
    model, written = make("cbow", [*lee(30), ["naïve", "中文"] * 2], vector_size=300), []
    for vectors in (model.wv, model.to_gensim().wv):
        vectors.save_word2vec_format(str(tmp_path / name), str(tmp_path / "counts"), **more)
        written += [gensim.utils.open(tmp_path / each, "rb").read() for each in (name, "counts")]
    assert written[:2] == written[2:]


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    "more", [{}, {"limit": 50}, {"datatype": np.float16}, {"datatype": np.float64}, {"encoding": "latin-1"}], ids=str
)
def test_the_same_vectors_are_read(tmp_path, binary, more):
    path, counts = str(tmp_path / "vectors"), str(tmp_path / "counts")
    make("cbow", [*lee(30), ["naïve", "#", '"'] * 2], vector_size=300).wv.save_word2vec_format(path, counts, binary)
    more = {**more, "binary": binary, "fvocab": counts if "limit" in more else None}
    assert_alike(KeyedVectors.load_word2vec_format(path, **more), STOCK.load_word2vec_format(path, **more))


LINES = b"a 1 2\nb 3e0 -4\na 5 6\nc 7 8\n"


@pytest.mark.parametrize("header", [b"4 2\n", b""])
@pytest.mark.parametrize(
    "saved",
    [bytes, lambda data: data.replace(b"\n", b" \r\n"), lambda data: codecs.BOM_UTF8 + data + b"\n", bytes.strip],
)
def test_files_as_people_save_them(tmp_path, header, saved):
    (tmp_path / "clean").write_bytes(header + LINES)
    (tmp_path / "saved").write_bytes(saved(header + LINES))
    expected = STOCK.load_word2vec_format(str(tmp_path / "clean"), no_header=not header)
    assert_alike(KeyedVectors.load_word2vec_format(tmp_path / "saved", no_header=not header), expected)


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"2 2\na 1 2\nb 3\n", "line 3 of"),
        (b"2 2\na 1 2\nb 3 4 5\n", "line 3 of"),
        (b"2 2\na 1 2\nb 3,5 4\n", "line 3 of"),
        (b"3 2\na 1 2\n", "ends after 1 of its 3"),
        (b"1 2\n\xe9 1 2\n", "key 1 of"),
        ("1 2\na 1 2\n".encode("utf-16"), "UTF-16"),
    ],
)
def test_a_fault_is_named(tmp_path, data, said):
    (tmp_path / "vectors").write_bytes(data)
    with pytest.raises((ValueError, EOFError), match=said):
        KeyedVectors.load_word2vec_format(tmp_path / "vectors")


def test_keys_that_the_format_cannot_hold(tmp_path, caplog):
    vectors, path = make("cbow", [["new york", ". . .", "a"] * 2]).wv, tmp_path / "vectors"
    vectors.save_word2vec_format(path)
    assert "2 keys, such as" in warnings_in(caplog)[0]
    assert (KeyedVectors.load_word2vec_format(path)["new york"] == vectors["new york"]).all()
    before = path.read_bytes()
    with pytest.raises(UnicodeEncodeError, match="broken"):
        make("cbow", [["broken\ud83d", "a"] * 2]).wv.save_word2vec_format(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["lee_fasttext.bin", "lee_fasttext_new.bin", "crime-and-punishment.bin"])
def test_facebooks_files(tmp_path, name):
    path, packed = datapath(name), tmp_path / "model.bin.gz"
    packed.write_bytes(gzip.compress(Path(path).read_bytes(), 1))
    expected, mapped = gensim.models.fasttext.load_facebook_model(path), ours.load_facebook_vectors(path, mmap="r")
    model = ours.load_facebook_model(packed)
    for found in (model.wv, ours.load_facebook_vectors(packed), mapped):
        assert_alike(found, expected.wv)
        np.testing.assert_array_equal(found["unheardof"], expected.wv["unheardof"])
    np.testing.assert_array_equal(model.syn1neg, expected.syn1neg)
    assert isinstance(mapped.vectors_ngrams, np.memmap) and isinstance(mapped, KeyedVectors)
    with pytest.deprecated_call():
        assert type(ours.FastText.load_fasttext_format(path)) is ours.FastText
    with pytest.raises(ValueError, match="unpack it"):
        ours.load_facebook_vectors(packed, mmap="r")
    for length in (30, 200, Path(path).stat().st_size - 9):
        (tmp_path / "short").write_bytes(Path(path).read_bytes()[:length])
        with pytest.raises(ValueError, match="cut short"):
            ours.load_facebook_model(tmp_path / "short")


def test_a_tree_model_trains_its_one_loss_under_the_patch_too(tmp_path, patched):
    path = tmp_path / "model.bin"
    gensim.models.fasttext.save_facebook_model(ours.FastText(lee(9), hs=1, negative=5, bucket=99, epochs=1), path)
    (tmp_path / "model.gz").write_bytes(gzip.compress(path.read_bytes()))
    for model in (ours.load_facebook_model(path), gensim.models.fasttext.load_facebook_model(tmp_path / "model.gz")):
        before = model.syn1.copy()
        model.train(lee(9), total_examples=9, epochs=1)
        assert (model.hs, model.negative) == (1, 0) and (model.syn1 != before).any()


def test_fasttext_keeps_intersected_vectors(tmp_path):
    old, model = make("cbow", lee(9)).wv, ours.FastText(vector_size=20, min_count=2, bucket=99_999)
    old.save_word2vec_format(tmp_path / "vectors")
    model.build_vocab(lee(20))
    model.wv.intersect_word2vec_format(tmp_path / "vectors")
    train(model, lee(20))
    np.testing.assert_allclose(model.wv[old.index_to_key], old.vectors, atol=1e-6)


def test_each_loader_names_the_right_one(tmp_path, caplog):
    model, files = (
        ours.FastText(lee(9), bucket=99, epochs=1),
        {n: str(tmp_path / n) for n in ["bin", "vec", "w2v", "model", "kv"]},
    )
    ours.save_facebook_model(model, Path(files["bin"]))
    model.wv.save_word2vec_format(files["vec"])
    model.wv.save_word2vec_format(files["w2v"], binary=True)
    model.save(files["model"])
    model.wv.save(files["kv"])
    right = {"bin": "load_facebook_vectors", "vec": r"format\(path\)", "w2v": "binary=True", "model": "Word2Vec.load"}
    loaders = {
        "bin": ours.load_facebook_vectors,
        "vec": KeyedVectors.load_word2vec_format,
        "w2v": lambda path: KeyedVectors.load_word2vec_format(path, binary=True),
        "model": ours.Word2Vec.load,
    }
    for loader in loaders:
        for name in (files.keys() - {loader}) & right.keys() | {"kv"}:
            with pytest.raises(
                (ValueError, pickle.UnpicklingError, AttributeError), match=right.get(name, "Vectors.load")
            ):
                loaders[loader](files[name])
    assert KeyedVectors.load(files["model"]).wv and "whole model" in warnings_in(caplog)[0]
    with pytest.raises(NotImplementedError, match="fasttext.load_model"):
        ours.load_facebook_vectors(datapath("pang_lee_polarity_fasttext.bin"))


def test_serving_imports_no_torch(tmp_path):
    assert program("serves_vectors").stdout == "(2, 10) False\n"
