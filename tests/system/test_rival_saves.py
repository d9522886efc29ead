"""Saves beside other savers, signals and unusual file systems."""

import errno
import io
import os
import signal
import threading
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import gensim
import pytest
import smart_open
from helpers import assert_same, lee, make, program, start

from gensim_torchwild import Checkpoint, KeyedVectors, Word2Vec
from gensim_torchwild.system import locks


def letters(keys):
    vectors = KeyedVectors(1)
    vectors.add_vectors(list(keys), [[ord(key)] for key in keys])
    return vectors


def keys_in(path):
    """Load with plain gensim, and check that the keys and the vectors are of one save."""
    found = gensim.models.KeyedVectors.load(str(path))
    assert found.vectors.ravel().tolist() == list(map(ord, found.index_to_key))
    return "".join(found.index_to_key)


class LikeParamiko(io.BytesIO):
    def write(self, data):
        return super().write(bytes(data)[: len(data)])

    def close(self):
        pass


def test_a_checkpoint_to_a_file_that_takes_len_for_bytes(monkeypatch):
    remote = LikeParamiko()
    monkeypatch.setattr(smart_open, "open", lambda name, mode: remote)
    monkeypatch.setattr(smart_open, "parse_uri", str)
    model = make("cbow", lee(), vector_size=100, callbacks=[Checkpoint("ssh://127.0.0.1/model", every=2)])
    assert_same(Word2Vec.load(io.BytesIO(remote.getvalue())), model)


def test_savers_on_threads_all_succeed_and_one_wins_whole(tmp_path):
    with ThreadPoolExecutor(3) as savers:
        for _ in range(40):
            list(savers.map(lambda keys: letters(keys).save(tmp_path / "file", sep_limit=1), ["ab", "ba", "cab"]))
            assert keys_in(tmp_path / "file") in ("ab", "ba", "cab")
    assert sorted(os.listdir(tmp_path)) == ["file", "file.vectors.npy"]


def test_savers_in_processes_all_succeed(tmp_path):
    savers = [start("saves_letters", tmp_path / "file", keys, 300) for keys in ("abc", "cba")]
    errors = [saver.communicate(timeout=100)[1] for saver in savers]
    assert [saver.returncode for saver in savers] == [0, 0], errors
    assert keys_in(tmp_path / "file") in ("abc", "cba")


def test_a_killed_saver_blocks_nobody(tmp_path):
    program("saves_letters", tmp_path / "file", "abc", 1, "dies", status=-signal.SIGKILL)
    assert list(tmp_path.glob("*.lock"))
    letters("ba").save(tmp_path / "file", sep_limit=1)
    assert keys_in(tmp_path / "file") == "ba" and not list(tmp_path.glob("*.lock"))


def test_a_file_system_without_locks(tmp_path, monkeypatch):
    fcntl = pytest.importorskip("fcntl")

    def refuse(*_):
        raise OSError(errno.ENOLCK, "no locks here")

    monkeypatch.setattr(fcntl, "flock", refuse)
    for keys in ("ab", "ba"):
        letters(keys).save(tmp_path / "file", sep_limit=1)
    assert keys_in(tmp_path / "file") == "ba" and len(os.listdir(tmp_path)) == 2


def test_the_lock_keeps_a_second_saver_out(tmp_path):
    order = []

    def second():
        with locks.locked(str(tmp_path / "file")):
            order.append("second")

    with locks.locked(str(tmp_path / "file")):
        (thread := threading.Thread(target=second)).start()
        thread.join(0.2)
        order.append("first")
    thread.join()
    assert order == ["first", "second"] and not os.listdir(tmp_path)


@pytest.mark.parametrize("moves", [0, 1, 2])
def test_when_ctrl_c_comes_out_the_save_has_ended(tmp_path, moves):
    assert program("interrupts_a_save", tmp_path / "file", moves).stdout == "['b', 'a'] [[98.0], [97.0]] 2\n"


def test_no_save_lists_the_folder_that_it_saves_into(tmp_path, monkeypatch):
    listed = []
    for name in ("listdir", "scandir"):
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda path, real=real: listed.append(str(path)) or real(path))
    for sep_limit in (99, 1, 1, 99):
        letters("ab").save(tmp_path / "file", sep_limit=sep_limit)
        KeyedVectors.load(tmp_path / "file")
    assert listed and str(tmp_path) not in listed


def test_files_that_macos_adds_and_names_that_it_decomposes(tmp_path, monkeypatch):
    def as_on_macos(path, listdir=os.listdir):
        names = [unicodedata.normalize("NFD", name) for name in listdir(path)]
        return names if path == "/dev/fd" else [*names, *(f"._{name}" for name in names)]

    with monkeypatch.context() as patch:
        patch.setattr(os, "listdir", as_on_macos)
        for keys in ("ab", "ba"):
            letters(keys).save(tmp_path / "modèle", sep_limit=1)
    assert keys_in(tmp_path / "modèle") == "ba" and len(os.listdir(tmp_path)) == 2


def test_a_file_has_a_new_time_where_chmod_fails(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(errno.EPERM, "not on this mount")

    letters("ab").save(tmp_path / "file")
    os.utime(tmp_path / "file", (1, 1))
    monkeypatch.setattr(os, "chmod", refuse)
    letters("ba").save(tmp_path / "file")
    assert keys_in(tmp_path / "file") == "ba" and (tmp_path / "file").stat().st_mtime > 1e9


def test_through_a_link_to_a_link(tmp_path):
    (tmp_path / "store").mkdir()
    letters("ab").save(tmp_path / "store/file", sep_limit=1)
    (tmp_path / "stable").symlink_to("store/file")
    (tmp_path / "current").symlink_to("stable")
    letters("cba").save(tmp_path / "current", sep_limit=1)
    assert [keys_in(tmp_path / name) for name in ("current", "stable", "store/file")] == ["cba"] * 3
