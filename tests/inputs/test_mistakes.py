"""A mistake that would give a useless model gets one message, with its cause and its fix. Sound corpora get none."""

import functools
import gzip
import importlib
import io
import re
import zipfile

import gensim
import numpy as np
import pandas as pd
import pytest
from gensim.models.doc2vec import TaggedDocument, TaggedLineDocument
from gensim.models.word2vec import LineSentence, PathLineSentences, Text8Corpus
from gensim.test.utils import datapath
from helpers import Counted, Hook, assert_same, joined, lee, make, tagged, warnings_in

import gensim_torchwild
from gensim_torchwild import Corpus, Doc2Vec, Torchwild, Word2Vec

SIZES = pytest.mark.parametrize("count", [20, 300], ids=["gensim's scan", "ours"])


@pytest.mark.parametrize("epochs", [1, 3])
@pytest.mark.parametrize("total", [None, 9])
def test_a_spent_iterator_behind_a_wrapper(epochs, total):
    from tqdm import tqdm

    with pytest.raises(TypeError, match="read only once.*Pass a list"):
        make("cbow", tqdm((text for text in lee(9)), total=total, disable=True), epochs=epochs)


def test_a_whole_table_or_a_tensor():
    import torch

    columns = {"tokens": lee(3), "label": [0, 1, 0]}
    tables = [pd.DataFrame(columns)]
    for module, maker in (("polars", "DataFrame"), ("pyarrow", "table"), ("datasets", "Dataset")):
        if importlib.util.find_spec(module):
            kind = getattr(importlib.import_module(module), maker)
            tables.append(kind.from_dict(columns) if module == "datasets" else kind(columns))
    tensor = torch.arange(12).view(3, 4)
    for corpus in [*tables, list(map(list, tensor))]:
        for call in (Word2Vec, Corpus):
            with pytest.raises(TypeError, match=r"pass (the column that holds|tensor.tolist\(\))"):
                call(corpus)


@pytest.mark.parametrize("name", ["Word2Vec", "Doc2Vec", "FastText", "Phrases", "Corpus"])
def test_the_advice_for_a_path_works(tmp_path, name):
    (path := tmp_path / "texts").write_bytes(joined(lee(9)))
    call = functools.partial(getattr(gensim_torchwild, name), **{"bucket": 9} if name == "FastText" else {})
    with pytest.raises(TypeError, match="name of a file") as raised:
        call(str(path))
    advised, module = re.search(r"pass (.*), from (.*)", str(raised.value)).groups()
    made = call(eval(advised, vars(importlib.import_module(module))))
    assert (len(made) if name == "Corpus" else made.vocab["the"] if name == "Phrases" else made.corpus_count) >= 9


@SIZES
@pytest.mark.parametrize("form", [list, Counted, pd.Series, tagged])
def test_raw_strings(caplog, count, form):
    texts = [lee()[0], *(" ".join(text) for text in lee(count))]  # gensim looks only at the first
    (Doc2Vec if form is tagged else Word2Vec)().build_vocab(form(texts))
    (warning,) = warnings_in(caplog)
    assert f"{count} texts are plain strings" in warning and "split()" in warning


def zipped(data):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("texts", data)
    return file.getvalue()


FILES = {
    "commas.csv": (lambda texts: joined(texts, space=","), "commas.csv are separated by commas"),
    "spaced.csv": (lambda texts: joined(texts, space=", "), "separated by commas"),
    "mac.txt": (lambda texts: joined(texts, newline="\r"), "mac.txt end in a carriage return alone"),
    "marked.txt": (lambda texts: joined(texts).decode().encode("utf-16"), "marked.txt; convert .* UTF-16"),
    "unmarked.txt": (lambda texts: joined(texts).decode().encode("utf-16-le"), "UTF-16; convert"),
    "texts.zip": (lambda texts: zipped(joined(texts)), "texts.zip.* a zip archive: unpack"),
}


def complaints(caplog, call):
    try:
        call()
    except (UnicodeDecodeError, IsADirectoryError) as error:
        return [*warnings_in(caplog), str(error)]
    return warnings_in(caplog)


@SIZES
@pytest.mark.parametrize("kind", [Word2Vec, Doc2Vec])
@pytest.mark.parametrize("name", FILES)
def test_files(tmp_path, caplog, count, kind, name):
    (tmp_path / name).write_bytes(FILES[name][0](lee(count)))
    (message,) = complaints(caplog, lambda: kind().build_vocab(corpus_file=tmp_path / name))
    assert re.search(FILES[name][1], message)


@pytest.mark.parametrize("reader", ["LineSentence", "Text8Corpus", "PathLineSentences", "BrownCorpus"])
def test_every_reader_names_an_undecodable_file(tmp_path, caplog, reader):
    (tmp_path / "latin").write_bytes(b"the/at caf\xe9/nn is/bez\n")
    corpus = getattr(gensim.models.word2vec, reader)(str(tmp_path / "latin" if reader[0] in "LT" else tmp_path))
    (message,) = complaints(caplog, lambda: Word2Vec(corpus))
    assert f"line 1 of {tmp_path / 'latin'}" in message


@SIZES
@pytest.mark.parametrize("contents", [b"\0\0\0\1Bud1\x80\xff", b"\0\0\0\1Bud1", None])
def test_strays_in_a_folder(tmp_path, caplog, count, contents):
    (tmp_path / "texts").write_bytes(joined(lee(count)))
    (tmp_path / ".DS_Store").write_bytes(contents) if contents else (tmp_path / "older").mkdir()
    (message,) = complaints(caplog, lambda: Word2Vec(PathLineSentences(str(tmp_path))))
    assert (".DS_Store" if contents else "older is a folder") in message and "convert" not in message


@SIZES
@pytest.mark.parametrize("start", [b"", b" ", b"\n"])
@pytest.mark.parametrize("reader", [LineSentence, TaggedLineDocument, PathLineSentences, Text8Corpus, "open", "gz"])
def test_a_byte_order_mark_changes_nothing(tmp_path, count, start, reader):
    def model_of(mark):
        (folder := tmp_path / str(len(mark))).mkdir()
        for name in ("a", "b"):
            (folder / name).write_bytes(mark + start + joined(lee(count)))
        if reader == "gz":
            (folder / "b").rename(folder / "b.gz").write_bytes(gzip.compress(mark + start + joined(lee(count))))
        with open(folder / "a", encoding="utf-8") as file:
            kind = {"open": LineSentence, "gz": PathLineSentences}.get(reader, reader)
            corpus = kind(file if reader == "open" else str(folder if kind is PathLineSentences else folder / "a"))
            return make("dm" if kind is TaggedLineDocument else "cbow", corpus, min_count=1, callbacks=[Hook()])

    marked, clean = model_of(b"\xef\xbb\xbf"), model_of(b"")
    assert marked.wv.index_to_key == clean.wv.index_to_key
    assert_same(marked, clean)


@SIZES
@pytest.mark.parametrize("form", [list, Counted, Corpus])
def test_sparse_integer_tags(caplog, count, form):
    documents = [TaggedDocument(words, [500_000 + n]) for n, words in enumerate(lee(count))]
    model = make("dbow", form(documents), vector_size=2)
    (warning,) = warnings_in(caplog)
    assert f"the tag {499_999 + count} allocates 4 MB" in warning and "use strings" in warning
    model.build_vocab([TaggedDocument(lee()[0], [500_400])], update=True)
    assert len(warnings_in(caplog)) == 1


def test_a_second_file_would_reuse_the_tags(tmp_path, caplog):
    (tmp_path / "texts").write_bytes(joined(lee(9)))
    model = make("dm", corpus_file=tmp_path / "texts")
    with pytest.raises(ValueError, match="would overwrite") as raised:
        model.build_vocab(corpus_file=tmp_path / "texts", update=True)
    names = {"TaggedDocument": TaggedDocument, "TaggedLineDocument": TaggedLineDocument}
    advice = eval(str(raised.value).partition("new, pass ")[2], {**names, "path": str(tmp_path / "texts")})
    assert advice == [TaggedDocument(words, [9 + n]) for n, words in enumerate(lee(9))]
    model.build_vocab(advice, update=True)
    assert len(model.dv) == 18 and not warnings_in(caplog)


def test_sound_corpora_get_no_message(tmp_path, caplog):
    random = np.random.default_rng(0)
    chinese = ["".join(map(chr, random.integers(0x4E00, 0x4F00, 60))) + "，" + " " * (n % 2) for n in range(900)]
    genes = ["".join(random.choice(list("ACGT"), 90)) for _ in range(900)]
    walks, kmers = random.integers(500, size=(2000, 40)), [[gene[k : k + 3] for k in range(88)] for gene in genes]
    for corpus in (
        chinese,
        genes,
        kmers,
        walks,
        lee(),
        [[f"{x},{y}" for x, y in pairs] for pairs in walks.reshape(-1, 20, 2)],
    ):
        Word2Vec().build_vocab(corpus)
        (tmp_path / "texts").write_bytes(joined([list(map(str, text)) for text in corpus], newline="\r\n"))
        Doc2Vec().build_vocab(corpus_file=tmp_path / "texts")
    Doc2Vec().build_vocab(corpus_file=datapath("lee_background.cor"))  # with its punctuation
    assert warnings_in(caplog) == []


@pytest.mark.parametrize("fast", [False, True])
def test_strings_without_spaces_are_remarked_on_as_in_gensim(caplog, fast):
    Word2Vec(min_count=1, backend=Torchwild(parallel_vocab=fast)).build_vocab(["acgt", "ttga"])
    assert ("2 texts are strings" if fast else "item should be a list of words") in caplog.text
