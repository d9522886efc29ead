import errno
import os
import stat
import threading

import pytest
from helpers import lee, make, warnings_in

from gensim_torchwild import Checkpoint, Corpus, Word2Vec
from gensim_torchwild.system import atomic_file, table_file


def refusing(number):
    def refuse(*args, **kwargs):
        raise OSError(number, os.strerror(number))

    return refuse


@pytest.fixture(params=["unnamed", "named", "no linkat", "mounted on its own"])
def system(request, monkeypatch):
    if request.param == "named":
        monkeypatch.setattr(atomic_file, "_unnamed_file", lambda folder: None)
    elif request.param == "no linkat":
        monkeypatch.setattr(os, "link", refusing(errno.EPERM))
    elif request.param == "mounted on its own":
        monkeypatch.setattr(os, "replace", refusing(errno.EBUSY))


def test_the_mode_and_a_link_stay(tmp_path, system):
    (tmp_path / "file").touch(0o600)
    (tmp_path / "link").symlink_to("file")
    Corpus(lee(3)).save(tmp_path / "link")
    assert list(Corpus.load(tmp_path / "file")) == lee(3)
    make("cbow", lee(3), callbacks=[Checkpoint((tmp_path / "link").as_uri())])
    assert len(Word2Vec.load(str(tmp_path / "file")).history) == 2
    assert (tmp_path / "link").is_symlink() and stat.S_IMODE((tmp_path / "file").stat().st_mode) == 0o600
    assert sorted(os.listdir(tmp_path)) == ["file", "link"]


def test_two_writers_and_a_failure(tmp_path, system):
    path = str(tmp_path / "file")
    with atomic_file.replacing(path) as outer:
        outer.write(b"outer")
        with atomic_file.replacing(path) as inner:
            inner.write(b"a longer inner one")
    with pytest.raises(KeyError), atomic_file.replacing(path):
        raise KeyError
    assert (tmp_path / "file").read_bytes() == b"outer" and os.listdir(tmp_path) == ["file"]


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = threading.Thread(target=lambda: (tmp_path / "copy").write_bytes(pipe.read_bytes()), daemon=True)
    reader.start()
    Corpus(lee(3)).save(pipe)
    reader.join(60)
    assert pipe.is_fifo() and list(Corpus.load(tmp_path / "copy")) == lee(3)


def test_where_a_mapped_file_cannot_be_replaced_nothing_is_lost(tmp_path, monkeypatch, caplog):
    Corpus(lee(3)).save(path := tmp_path / "file")
    monkeypatch.setattr(os, "replace", refusing(errno.EACCES))
    Corpus.load(path).save(path)
    assert make("cbow", lee(3), epochs=1, callbacks=[Checkpoint(path)]).history
    (kept,) = tmp_path.glob(".partial.*")
    assert str(kept) in warnings_in(caplog)[0] and Word2Vec.load(str(kept)).history and len(Corpus.load(path)) == 3


def test_addresses_of_files_on_windows(monkeypatch):
    monkeypatch.setattr(atomic_file, "_WINDOWS", True)
    assert atomic_file.local_path("file:///C:/models/run") == "C:/models/run"


def test_a_file_system_that_reports_no_size(tmp_path, monkeypatch):
    monkeypatch.setattr(table_file.shutil, "disk_usage", lambda path: (0, 0, 0))
    assert table_file.create(str(tmp_path / "table"), b"label", (1, 2), [[[1, 2]]]).tolist() == [[1, 2]]
