"""A save works wherever gensim's does, and never leaves one save's keys with another's vectors."""

import errno
import io
import itertools
import os
import stat
import struct
import tempfile
import threading
from pathlib import Path

import gensim
import numpy as np
import pytest
from helpers import assert_same, lee, make, tagged, train, weights

import gensim_torchwild as ours
from gensim_torchwild import Checkpoint, Corpus, KeyedVectors, Word2Vec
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


def unsupported(*_):
    raise OSError(errno.ENOSYS, "not on this mount")


@pytest.mark.parametrize("kind", SAVES)
@pytest.mark.parametrize("lacking", ["replace", "fsync", "mkdir"])
def test_a_mount_that_cannot_do_everything(tmp_path, monkeypatch, kind, lacking):
    SAVES[kind](ours, 3)(path := str(tmp_path / "file"))
    before, mkdir = contents(tmp_path), os.mkdir
    here = lambda name, *mode: unsupported() if str(tmp_path) in name else mkdir(name, *mode)  # noqa: E731
    monkeypatch.setattr(os, lacking, here if lacking == "mkdir" else unsupported)
    SAVES[kind](ours, 9)(path)
    assert sorted(os.listdir(tmp_path)) == sorted(before)
    assert all(len(data) > len(before[name]) for name, data in contents(tmp_path).items())


@pytest.mark.parametrize("kind", SAVES)
def test_a_file_that_the_program_holds_open(tmp_path, library, kind):
    with tempfile.NamedTemporaryFile(dir=tmp_path) as file:
        for count in (9, 3):
            SAVES[kind](library, count)(file.name)
            file.seek(0)
            assert file.read() == Path(file.name).read_bytes() != b""


def letters(keys):
    (vectors := KeyedVectors(1)).add_vectors(list(keys), [[ord(key)] for key in keys])
    return vectors


def test_where_nothing_can_be_written_the_new_files_are_kept(tmp_path, monkeypatch):
    letters("ab").save(path := tmp_path / "file", sep_limit=1)
    before, move = contents(tmp_path), atomic_file._move
    failing = lambda source, *rest, **more: unsupported() if ".npy" in source else move(source, *rest, **more)  # noqa: E731
    monkeypatch.setattr(atomic_file, "_move", failing)
    with pytest.raises(OSError, match="cannot replace") as raised:
        letters("ba").save(path, sep_limit=1)
    kept = KeyedVectors.load(str(raised.value).rpartition(" ")[2] + "/file")
    assert contents(tmp_path) == before and kept.index_to_key == ["b", "a"]


@pytest.mark.parametrize("old", [False, True])
def test_a_side_file_that_lost_its_last_bytes_is_an_error(tmp_path, monkeypatch, old):
    if old:
        letters("ab").save(tmp_path / "file", sep_limit=1)
    before, write = contents(tmp_path), np.save
    monkeypatch.setattr(np, "save", lambda name, array: write(name, array) or os.truncate(name, 133))
    with pytest.raises(OSError, match="not written in full"):
        letters("ba").save(tmp_path / "file", sep_limit=1)
    assert not old or contents(tmp_path) == before


@pytest.mark.parametrize("held", [False, True])
def test_between_any_two_moves_a_load_is_right_or_fails(tmp_path, monkeypatch, held):
    def look(*arguments, **more):
        move(*arguments, **more)
        try:
            seen.append(gensim.models.KeyedVectors.load(path)["a"][0])
        except (FileNotFoundError, EOFError):
            seen.append(None)

    letters("ab").save(path := str(tmp_path / "file"), sep_limit=1)
    move, seen = atomic_file._move, []
    monkeypatch.setattr(atomic_file, "_move", look)
    with open(path if held else __file__, "rb"):
        letters("ba").save(path, sep_limit=1)
    assert seen == [None, None, 97]


def test_a_load_that_a_save_overtakes(tmp_path, monkeypatch, library):
    letters("ab").save(path := tmp_path / "file", sep_limit=1)
    load = np.load
    monkeypatch.setattr(np, "load", lambda *a, **k: letters("bac").save(path, sep_limit=1) or load(*a, **k))
    with pytest.raises(OSError, match="saved anew"):
        library.KeyedVectors.load(path)


def test_links_that_are_saved_through_and_turned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, keys in (("first", "ab"), ("second", "cab")):
        letters(keys).save(name, sep_limit=1)
    os.symlink("first", "current")
    letters("ba").save("current", sep_limit=1)
    for library, name in itertools.product((ours, gensim.models), ("first", "current")):
        assert library.KeyedVectors.load(name)[["b", "a"]].tolist() == [[98], [97]]
    os.remove("current"), os.symlink("second", "current")
    assert KeyedVectors.load("current")[["c", "a"]].tolist() == [[99], [97]]


@pytest.mark.parametrize("name", ["Word2Vec", "Doc2Vec", "FastText", "KeyedVectors", "Phrases"])
def test_load_takes_whatever_save_takes(tmp_path, monkeypatch, library, name):
    monkeypatch.setenv("HOME", str(tmp_path))
    kind, texts = getattr(library, name), tagged(lee(3)) if name == "Doc2Vec" else lee(3)
    saved = letters("ab") if name == "KeyedVectors" else kind(texts, **{"bucket": 9} if name == "FastText" else {})
    for target in ("~/home", (tmp_path / "url").as_uri(), tmp_path / "path", "~/packed.gz"):
        saved.save(target, sep_limit=1)
        assert str(kind.load(target)) == str(saved)
    saved.save(file := io.BytesIO())
    file.seek(0)
    assert str(back := kind.load(file)) == str(saved) and type(back) is kind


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
    monkeypatch.setattr("gensim_torchwild.files.writing.spell_rows", lambda table: 1 / 0)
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
