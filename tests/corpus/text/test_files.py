"""Files train as their texts do."""

import bz2
import gzip
import http.server
import logging
import os
import threading
from collections import Counter
from functools import partial
from unittest import mock

import gensim
import numpy as np
import pytest
from gensim.models.doc2vec import TaggedLineDocument
from gensim.models.word2vec import LineSentence, PathLineSentences
from helpers import ALWAYS, Hook, assert_same, built, distance, joined, lee, make, tagged, train, weights

from gensim_torchwild import Torchwild
from gensim_torchwild.corpus import files
from gensim_torchwild.corpus.job import Vocabulary
from gensim_torchwild.inputs import recognise
from gensim_torchwild.kernels.compiled.kernel import CompiledKernel
from gensim_torchwild.models.training import planning

SAVED_AS = {
    "plain": lambda texts: joined(texts),
    "blank": lambda texts: b"\n\n" + joined(texts, newline="\n \n"),
    "crlf": lambda texts: joined(texts, newline="\r\n"),
    "bom": lambda texts: b"\xef\xbb\xbf" + joined(texts),
    "tabs": lambda texts: joined(texts, space="\t"),
    "unfinished": lambda texts: joined(texts)[:-1],
    "greek": lambda texts: joined(texts, space="\u3000").decode().replace("a", "ά").encode(),
    "one line": lambda texts: joined(texts * 3, newline=" "),
    "packed.gz": lambda texts: gzip.compress(joined(texts)),
    "packed.bz2": lambda texts: bz2.compress(joined(texts)),
}


@pytest.fixture
def indexed(monkeypatch):
    """However small a file is, workers may read it. Its calls tell whether they did."""
    monkeypatch.setattr(Vocabulary, "table_repays", lambda self, words: True)
    monkeypatch.setattr(files, "build_index", spy := mock.Mock(wraps=files.build_index))
    return spy


@pytest.mark.parametrize("callbacks", [(), [Hook()]], ids=["ids kept", "read in each epoch"])
@pytest.mark.parametrize("mode", ["dm", "cbow"])
@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_trains_like_its_texts(tmp_path, indexed, form, mode, callbacks):
    path = tmp_path / form
    path.write_bytes(SAVED_AS["plain" if form == "bom" else form](lee(70)))
    texts = list((TaggedLineDocument if mode == "dm" else LineSentence)(str(path)))
    path.write_bytes(SAVED_AS[form](lee(70)))
    backend = Torchwild(processes="always", parallel_vocab=True)
    model, expected = (
        make(mode, corpus_file=path, backend=backend, min_count=1, sample=0, callbacks=callbacks),
        make(mode, texts, min_count=1, sample=0),
    )
    assert_same(model, expected)
    assert model.wv.index_to_key == expected.wv.index_to_key and model.corpus_count == len(texts)
    assert model.history[0]["effective_words"] == model.corpus_total_words + (len(texts) if mode == "dm" else 0)
    assert indexed.called == (bool(callbacks) and "packed" not in form)


@pytest.mark.parametrize("exponent", [0.75, 0, 1, -0.5])
def test_parallel_vocab_gives_gensims_own_tables(tmp_path, exponent):
    (tmp_path / "texts").write_bytes(joined(lee()))
    model, expected = (
        make("cbow", corpus_file=str(tmp_path / "texts"), backend=backend, ns_exponent=exponent, epochs=1)
        for backend in (Torchwild(parallel_vocab=True), "gensim")
    )
    assert model.wv.key_to_index == expected.wv.key_to_index
    np.testing.assert_array_equal(model.cum_table, expected.cum_table, strict=True)
    np.testing.assert_equal(model.wv.expandos, expected.wv.expandos)


def test_urls_and_open_files(tmp_path):
    (tmp_path / "texts").write_bytes(joined(lee(20)))
    expected = make("dm", tagged(lee(20)))
    with open(tmp_path / "texts", "rb") as file:
        assert_same(make("dm", corpus_file=file), expected)
    assert_same(make("dm", corpus_file=(tmp_path / "texts").as_uri()), expected)
    pytest.importorskip("requests")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            with mock.patch.dict(os.environ, no_proxy="127.0.0.1"):
                assert_same(make("dm", corpus_file=f"http://127.0.0.1:{server.server_port}/texts"), expected)
        finally:
            server.shutdown()


def test_workers_read_a_folder_themselves(tmp_path, indexed):
    for number, name in enumerate(["0.gz", "1.txt", "2.bz2", "3.gz"]):
        (tmp_path / name).write_bytes(SAVED_AS.get(f"packed{name[1:]}", joined)(lee()[number * 75 :][:75]))
    with mock.patch.object(LineSentence, "__iter__", side_effect=AssertionError("the caller read the files")):
        backend = Torchwild(processes="always", parallel_vocab=True)
        for callbacks in ((), [Hook()]):
            folder = partial(make, "cbow", PathLineSentences(str(tmp_path)), backend=backend, callbacks=callbacks)
            assert_same(folder(), make("cbow", lee()))
            assert folder(workers=3).history[1]["raw_words"] == sum(map(len, lee()))
    assert not indexed.called  # compressed files are read into ids


def compressed_folder(folder, parts):
    for number, texts in enumerate(parts):
        (folder / f"{number}.gz").write_bytes(gzip.compress(joined(texts)))
    return PathLineSentences(str(folder))


@pytest.mark.parametrize("workers", [1, 2, 3])
def test_compressed_files_train_in_the_order_of_the_corpus(tmp_path, workers):
    corpus = compressed_folder(tmp_path, [lee(), lee()[::-1]])
    model = built("cbow", corpus, workers=workers, backend=ALWAYS)
    with mock.patch.object(LineSentence, "__iter__", side_effect=AssertionError("the caller read the files")):
        train(model, corpus)
    assert model.min_alpha_yet_reached < 0.1 * model.alpha
    if workers == 1:
        expected = built("cbow", lee() + lee()[::-1])
        train(expected, lee() + lee()[::-1])
        assert_same(model, expected)


def test_without_room_for_ids_the_rate_follows_the_progress_of_the_run(tmp_path, monkeypatch):
    corpus = compressed_folder(tmp_path, [lee() * 10] * 2)
    model = built("cbow", corpus, workers=2)
    rates, train_job = [], CompiledKernel.train
    monkeypatch.setattr(recognise, "_KEPT_PART", 0)
    monkeypatch.setattr(planning, "thread_count", lambda model: 2)
    monkeypatch.setattr(
        CompiledKernel, "train", lambda kernel, job: rates.append(job.alphas[0]) or train_job(kernel, job)
    )
    with mock.patch.object(LineSentence, "__iter__", side_effect=AssertionError("the caller read the files")):
        train(model, corpus)
    assert len(rates) > 50 and np.abs(rates - np.linspace(0.025, 0, len(rates))).max() < 0.0025


@pytest.mark.parametrize("name", ["texts", "texts.gz"])
@pytest.mark.parametrize("stage", ["scan", "parallel scan", "train", "train on workers"])
def test_invalid_utf8_names_its_line(tmp_path, request, name, stage):
    data = b"\n" + joined(lee(40)) + b"caf\xe9 au lait\n" + joined(lee(3))
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    model = built("cbow", lee(40), backend=Torchwild(processes="always", parallel_vocab=stage == "parallel scan"))
    action = partial(model.train, total_words=9000, epochs=1) if "train" in stage else model.build_vocab
    indexed = stage == "train on workers" and request.getfixturevalue("indexed")
    with pytest.raises(UnicodeDecodeError, match=r"line 42 of .*texts.*convert the file to UTF-8"):
        action(corpus_file=tmp_path / name)
    assert not indexed or indexed.called == (name == "texts")


@pytest.mark.parametrize("reader", ["caller", "workers"])
def test_a_file_rewritten_between_epochs_is_read_anew(tmp_path, request, reader):
    path, indexed = tmp_path / "texts", reader == "workers" and request.getfixturevalue("indexed")
    path.write_bytes(joined(lee(30)))
    model = make("cbow", corpus_file=path, callbacks=[Hook(on_epoch_end=lambda m: path.write_bytes(joined(lee(9))))])
    assert [epoch["raw_words"] for epoch in model.history] == [sum(map(len, lee(n))) for n in (30, 9)]
    assert not indexed or indexed.call_count == 2


@pytest.mark.parametrize("mode", ["cbow", "dm"])
@pytest.mark.parametrize("settings", [{}, {"sorted_vocab": 0, "max_final_vocab": 900}, {"max_vocab_size": 2000}])
def test_parallel_vocabulary_is_identical(tmp_path, caplog, mode, settings):
    path = tmp_path / "texts"
    path.write_bytes(b"\n" + joined(lee()) + SAVED_AS["one line"](lee(90)) + SAVED_AS["greek"](lee()))
    ours = make(mode, workers=3, backend=Torchwild(processes="always", parallel_vocab=True), **settings)
    theirs = make(mode, library=gensim.models, **settings)
    with caplog.at_level(logging.INFO):
        ours.build_vocab(corpus_file=str(path), keep_raw_vocab=True)
    assert ("PROGRESS" in caplog.text) == ("max_vocab_size" in settings)
    theirs.build_vocab(corpus_file=str(path), keep_raw_vocab=True)
    assert list(ours.raw_vocab.items()) == list(theirs.raw_vocab.items()) and Counter(ours.raw_vocab)["the"] > 0
    assert list(ours.wv.key_to_index.items()) == list(theirs.wv.key_to_index.items())
    assert (ours.corpus_count, ours.corpus_total_words) == (theirs.corpus_count, theirs.corpus_total_words)
    assert all(distance(table, weights(theirs)[name]) == 0 for name, table in weights(ours).items())
