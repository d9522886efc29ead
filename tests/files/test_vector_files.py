"""word2vec's and Facebook's formats, beside gensim's readers and writers."""

import gzip
import io
import pickle
from pathlib import Path

import gensim
import numpy as np
import pytest
from gensim.models.doc2vec import TaggedDocument
from gensim.test.utils import datapath
from helpers import lee, make, program, train, warnings_in
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import gensim_torchwild as ours
from gensim_torchwild import KeyedVectors
from gensim_torchwild.files import trees
from gensim_torchwild.files.floats import spell_rows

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


KEYS = ["a", "long lane", "route 9", '"', "12", "naïve"]
TABLE = np.float32([[1.5, 2], [3, -4], [0.5, 6], [7, 8e-7], [1, 1], [0.25, 0]])
LINES = [[key, *map(str, row)] for key, row in zip(KEYS, TABLE, strict=True)]


def read(data, **more):
    return KeyedVectors.load_word2vec_format(io.BytesIO(data), **more)


@pytest.mark.parametrize("count", [6, 7, 3, None], ids=["header", "counts a repeat", "too few", "no header"])
@pytest.mark.parametrize(
    ("start", "before", "between", "end"),
    [("", "", " ", "\n"), ("\ufeff", "", " ", " \r\n"), ("", "", "\t", "\t\n"), ("\n", " ", "  ", "\n\n")],
)
def test_files_as_people_save_them(tmp_path, count, start, before, between, end):
    lines = [[str(count), "2"]] * bool(count) + LINES[:2] + [["a", "9.0", "9.0"]] + LINES[2:]
    text = start + "".join(before + between.join(line) + end for line in lines)
    (path := tmp_path / "saved").write_bytes(text.encode())
    for source in (path, io.BytesIO(text.encode().rstrip()), io.StringIO(text)):
        found = KeyedVectors.load_word2vec_format(source, no_header=not count)
        assert found.index_to_key == KEYS and found.vectors.tolist() == TABLE.tolist()
        assert len(found.expandos["count"]) == found.next_index == 6


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"a 0,5 0,25 0\nb 0,1 0,7 1\n", "could end the key or begin the vector"),
        (b"a,0.5,0.2\nb,0.1,0.7\n", "do not end in numbers"),
        (b"a 0.5 0.2\rb 0.1 0.7\r", "carriage return"),
        (b"2 2\na 0.5 0.2\nb 0.1 0.7\n", "leave no_header out"),
        (b"word\t0\t1\na\t0.5\t0.2\nb\t0.1\t0.7\n", "numbers of its columns"),
        (b"0 a 0.5 0.2\n1 b 0.1 0.7\n", "number of each row"),
        (b'"a" 0.5 0.2\n"b" 0.1 0.7\n', "quotation marks"),
        (b'a 0.5 0.2\n"b c" 0.1 0.7\n', "quotation marks"),
        (b"a 0.5 0.2\nb 0.1 0.7\nc 0.1\n", "line 3"),
        (b"a 0.5 NA 0.25 0.75\nb 0.5 NA 0.25 0.75\n", "line 1"),
        (b"a 0.5 0.2 0.3\nb 0.1 0.7\nc 0.1 0.2\n", "line 1"),
    ],
)
def test_without_a_header_nothing_is_guessed(data, said):
    with pytest.raises(ValueError, match=said):
        read(data, no_header=True)


def test_keys_that_look_like_decimals_load_with_a_warning(caplog):
    found = read(b"0.5 0.25 0.75\n1.5 0.5 1.0\n", no_header=True)
    assert found.index_to_key == ["0.5", "1.5"] and found.vectors.tolist() == [[0.25, 0.75], [0.5, 1]]
    (warning,) = warnings_in(caplog)
    assert "If it has no keys" in warning


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    ("ending", "warns"), [(b"\0" * 70, False), (b"\n \n\x1a", False), (b"# made by a tool, in 2020\nand more\n", True)]
)
def test_what_follows_the_last_row_is_left_out(tmp_path, caplog, binary, ending, warns):
    vectors = KeyedVectors(3)
    vectors.add_vectors(["a", "b"], [[1, 2, 3], [4, 5, 6]])
    vectors.save_word2vec_format(path := tmp_path / "file", binary=binary)
    path.write_bytes(path.read_bytes() + ending)
    found = KeyedVectors.load_word2vec_format(path, binary=binary)
    assert found.index_to_key == ["a", "b"] and np.array_equal(found.vectors, vectors.vectors)
    assert len(warnings_in(caplog)) == warns


def binary(keys, table):
    rows = (key.encode() + b" " + row.tobytes() for key, row in zip(keys, table, strict=True))
    return b"%i %i\n" % table.shape + b"".join(rows)


@pytest.mark.parametrize("start", [b"1\n", b"1 2 ", b"abc "])
def test_a_binary_file_may_begin_like_anything(tmp_path, start):
    table = np.random.default_rng(0).normal(size=(3, 20)).astype(np.float32)
    table.view(np.uint8)[0, : len(start)] = list(start)
    (tmp_path / "vectors").write_bytes(binary("abc", table))
    assert (KeyedVectors.load_word2vec_format(tmp_path / "vectors", binary=True).vectors == table).all()


def test_a_space_in_a_binary_key_is_named_where_it_spoils_the_keys_or_the_length():
    for keys in (["new york", "ash"], ["ash", "new york"]):
        with pytest.raises((ValueError, EOFError), match="space"):
            read(binary(keys, -np.ones((2, 8), np.float32)), binary=True)


SCRIPTS = st.sampled_from(["abc", "слово", "中文字", "0123.-e", "\t\r\0\xa0\u2028\x85'#", "😀é"])


@st.composite
def vectors_of(draw, kind, more=""):
    keys = draw(st.lists(st.text(draw(SCRIPTS) + draw(SCRIPTS) + more, max_size=6), min_size=1, unique=True))
    size = draw(st.sampled_from([1, 2, 3, 8, 25]))
    table = draw(arrays(np.float32, (len(keys), size), elements=st.floats(width=32)))
    (vectors := kind(size)).add_vectors(keys, table)
    return vectors


@given(vectors_of(STOCK), st.booleans(), st.sampled_from([None, 1, 2.0, 1e9]))
def test_whatever_gensim_reads_loads_with_its_vectors(tmp_path_factory, vectors, packed, limit):
    vectors.save_word2vec_format(path := str(tmp_path_factory.getbasetemp() / "any"), binary=packed)
    expected = STOCK.load_word2vec_format(path, binary=packed, limit=limit and int(limit))
    assert_alike(KeyedVectors.load_word2vec_format(path, binary=packed, limit=limit), expected)


@given(vectors_of(KeyedVectors, " \n_\ufeff"), st.booleans())
def test_an_export_reads_back_with_every_vector(tmp_path_factory, vectors, packed):
    vectors.expandos["count"], folder = np.arange(len(vectors), 0, -1), tmp_path_factory.getbasetemp()
    vectors.save_word2vec_format(path := str(folder / "any"), folder / "counts", packed)
    for kind, counts in ((KeyedVectors, folder / "counts"), (STOCK, None)):
        back = kind.load_word2vec_format(path, counts, packed)
        np.testing.assert_equal((back.vectors, back.expandos), (vectors.vectors, vectors.expandos))
        pairs = zip(vectors.index_to_key, back.index_to_key, strict=True)
        assert all(key == spelt or set(key) & set(" \n\ufeff") for key, spelt in pairs)


def test_text_is_not_read_as_binary():
    with pytest.raises(ValueError, match="text format"):
        read(b"9 2\n" + b"a 0.125 0.5\n" * 9, binary=True, limit=2)


def test_a_binary_file_past_its_header():
    assert read(binary("abc", TABLE[:3]).replace(b"3", b"2", 1), binary=True).index_to_key == list("abc")


@pytest.mark.parametrize(("start", "said"), [(b"PK\x03\x04", "zip"), (b"version https://git-lfs.github.com/\n", "LFS")])
def test_what_is_no_model_at_all_is_named(tmp_path, start, said):
    (tmp_path / "file").write_bytes(start + bytes(range(200)))
    for load in (KeyedVectors.load_word2vec_format, KeyedVectors.load, ours.Word2Vec.load, ours.load_facebook_model):
        with pytest.raises((ValueError, pickle.UnpicklingError), match=said):
            load(tmp_path / "file")


def test_a_missing_side_file_is_named(tmp_path):
    make("cbow", lee(9)).save(tmp_path / "model", sep_limit=9)
    (side := tmp_path / "model.syn1neg.npy").write_bytes(b"version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(ValueError, match="syn1neg.npy is a Git LFS"):
        ours.Word2Vec.load(tmp_path / "model")
    side.unlink()
    with pytest.raises(FileNotFoundError, match="copy all the files.*syn1neg.npy"):
        ours.Word2Vec.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"2 2\na 1 2\nb 3\n", "line 3 of"),
        (b"2 2\na 1 2\nb 3 4 5\n", "line 3 of"),
        (b"2 2\na 1 2\nb 3,5 4\n", "line 3 of"),
        (b"2 2\na 0.5 0.25b 0.75 0.125\nc 1.0 2.0\n", "line 2 of"),
        (b"2 1\n the 0.5\nthe 1.5\n", "line 3 of .* one key or two"),
        (b"2 1\n\nthe 0.5\nthe 1.5\n", "line 4 of .* one key or two"),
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
    (vectors := KeyedVectors(1)).add_vectors(["a b", "a_b", "\n", " ", "c\ud83d", 7, "7"], np.arange(7)[:, None])
    vectors.save_word2vec_format(path := tmp_path / "vectors")
    assert KeyedVectors.load_word2vec_format(path).index_to_key == ["a_b_", "a_b", "_", "__", "c_", "7_", "7"]
    assert "5 keys" in warnings_in(caplog)[0] and "'a b' as 'a_b_', '\\n' as '_'" in warnings_in(caplog)[0]
    make("dm", [TaggedDocument(["a", "a"], ["a"])]).save_word2vec_format(path, doctag_vec=True, prefix="")
    assert KeyedVectors.load_word2vec_format(path).index_to_key == ["a", "a_"]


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


def mean_loss(model):
    model.train(lee(40), total_examples=40, epochs=1, start_alpha=1e-9, end_alpha=1e-9, compute_loss=True)
    return model.history[-1]["loss"]


def test_a_tree_keeps_what_it_has_learnt_through_facebooks_format(tmp_path):
    model = ours.FastText(lee(40), sg=1, hs=1, negative=0, sample=0, min_count=2, bucket=999, vector_size=20, workers=1)
    ours.save_facebook_model(model, tmp_path / "first.bin.gz")
    back, learnt = ours.load_facebook_model(tmp_path / "first.bin.gz"), mean_loss(model)
    ours.save_facebook_model(back, tmp_path / "second.bin")
    np.testing.assert_array_equal(ours.load_facebook_model(tmp_path / "second.bin").syn1, back.syn1)
    model.syn1[:] = 0
    nothing = mean_loss(model)
    assert mean_loss(back) < (learnt + nothing) / 2
    back.build_vocab(lee(60)[40:], update=True)
    updated = mean_loss(back)
    back.syn1[:] = 0
    assert updated < mean_loss(back) - (nothing - learnt) / 3


def test_facebooks_tree_and_its_ties():
    tree = trees.facebooks_tree([4, 2, 1, 1])  # a node goes before a word that is as heavy, and gets the label 0
    assert [path.tolist() for path in tree.points] == [[2], [2, 1], [2, 1, 0], [2, 1, 0]]
    assert [(1 - path).tolist() for path in tree.codes] == [[1], [0, 1], [0, 0, 1], [0, 0, 0]]
    nodes = np.float32([[1, 2], [3, 5], [-7, 4], [0, 0]])
    np.testing.assert_allclose(trees.node_rows(tree, trees.word_rows(tree, nodes)), nodes)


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
