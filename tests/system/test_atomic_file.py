"""A save replaces all of its files, or none."""

import errno
import os
import stat
import struct
import threading

import gensim
import numpy as np
import pytest
from helpers import assert_same, lee, make, tagged, train, weights

import gensim_torchwild as ours
from gensim_torchwild import Checkpoint, Corpus, Word2Vec
from gensim_torchwild.system import atomic_file, table_file

SAVES = {
    "model": lambda library, n: library.Word2Vec(lee(n), epochs=1).save,
    "side files": lambda library, n: lambda path: library.Doc2Vec(tagged(lee(n)), epochs=1).save(path, sep_limit=9),
    "vectors": lambda library, n: lambda path: library.Word2Vec(lee(n), epochs=1).wv.save(path, sep_limit=9),
    "export": lambda library, n: lambda path: library.Word2Vec(lee(n)).wv.save_word2vec_format(path, f"{path}.counts"),
    "documents": lambda library, n: lambda path: library.Doc2Vec(tagged(lee(n))).save_word2vec_format(path, True),
    "phrases": lambda library, n: library.Phrases(lee(n)).save,
    "frozen": lambda library, n: library.Phrases(lee(n)).freeze().save,
    "facebook": lambda library, n: lambda path: ours.save_facebook_model(library.FastText(lee(n), bucket=9), path),
    "corpus": lambda library, n: Corpus(lee(n)).save,
}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture(params=["subclass", "patch"])
def library(request):
    if request.param == "patch":
        request.getfixturevalue("patched")
    return gensim.models if request.param == "patch" else ours


@pytest.mark.parametrize("kind", SAVES)
def test_where_a_rename_fails_neither_file_is_lost(tmp_path, monkeypatch, library, kind):
    SAVES[kind](library, 3)(path := str(tmp_path / "file"))
    before, rename = contents(tmp_path), os.replace

    def busy(source, target):
        if path in (source, target):
            raise OSError(errno.EBUSY, "busy")
        rename(source, target)

    monkeypatch.setattr(os, "replace", busy)
    with pytest.raises(OSError, match="cannot replace") as raised:
        SAVES[kind](library, 6)(path)
    kept = {each.name: each for each in tmp_path.glob(".partial.*/*")}
    assert contents(tmp_path) == before and kept.keys() == before.keys() and str(kept["file"]) in str(raised.value)
    assert kept["file"].read_bytes() != before["file"]


@pytest.mark.parametrize("kind", SAVES)
def test_the_mode_the_acl_and_a_link_stay(tmp_path, kind):
    (file := tmp_path / "file").touch(0o640)
    (tmp_path / "link").symlink_to("file")
    entries = (1, 6, -1), (2, 4, 12345), (4, 0, -1), (16, 4, -1), (32, 0, -1)  # another user may read it
    acl = struct.pack("<i", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(file, atomic_file._ACL, acl)
    except OSError:  # this file system has none
        acl = None
    SAVES[kind](ours, 3)(tmp_path / "link")
    assert (tmp_path / "link").is_symlink() and file.stat().st_size and stat.S_IMODE(file.stat().st_mode) == 0o640
    assert (not acl or os.getxattr(file, atomic_file._ACL) == acl) and not list(tmp_path.glob(".partial.*"))


def test_a_model_is_saved_over_the_files_that_it_is_mapped_from(tmp_path, library):
    make("dbow", tagged(lee(9))).save(path := str(tmp_path / "model"), sep_limit=9)
    train(model := library.Doc2Vec.load(path, mmap="r"), tagged(lee(9)))
    expected = weights(model)
    model.save(path, sep_limit=9)
    assert_same(model, expected)
    assert_same(library.Doc2Vec.load(path), expected)


class Own(Word2Vec):
    pass


@pytest.mark.parametrize("kind", [Word2Vec, Own])
def test_a_save_that_fails_leaves_the_files_and_the_model(tmp_path, monkeypatch, kind):
    (model := kind(lee(9), epochs=1)).save(path := tmp_path / "model", sep_limit=9)
    train(model, lee(9))
    before, expected, write, written = contents(tmp_path), weights(model), np.save, []

    def fill_up(name, array):
        if written:
            raise OSError(errno.ENOSPC, "full")
        written.append(write(name, array))

    monkeypatch.setattr(np, "save", fill_up)
    with pytest.raises(OSError, match="full"):
        model.save(path, sep_limit=9)
    assert contents(tmp_path) == before and len(os.listdir(tmp_path)) == len(before)
    assert_same(model, expected)


def test_a_failed_append_leaves_the_file(tmp_path, monkeypatch):
    (vectors := make("cbow", lee(9)).wv).save_word2vec_format(path := tmp_path / "vectors")
    before = path.read_bytes()
    monkeypatch.setattr("gensim_torchwild.models.vectors.writing.spell_rows", lambda table: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        vectors.save_word2vec_format(path, append=True)
    assert path.read_bytes() == before


def test_a_checkpoint_by_its_address(tmp_path):
    make("cbow", lee(3), callbacks=[Checkpoint((tmp_path / "file").as_uri())])
    assert len(Word2Vec.load(tmp_path / "file").history) == 2 and os.listdir(tmp_path) == ["file"]


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = threading.Thread(target=lambda: (tmp_path / "copy").write_bytes(pipe.read_bytes()), daemon=True)
    reader.start()
    Corpus(lee(3)).save(pipe)
    reader.join(60)
    assert pipe.is_fifo() and list(Corpus.load(tmp_path / "copy")) == lee(3)


def test_addresses_of_files_on_windows(monkeypatch):
    monkeypatch.setattr(atomic_file, "_WINDOWS", True)
    assert atomic_file.local_path("file:///C:/models/run") == "C:/models/run"


def test_a_file_system_that_reports_no_size(tmp_path, monkeypatch):
    monkeypatch.setattr(table_file.shutil, "disk_usage", lambda path: (0, 0, 0))
    assert table_file.create(str(tmp_path / "table"), b"label", (1, 2), [[[1, 2]]]).tolist() == [[1, 2]]
