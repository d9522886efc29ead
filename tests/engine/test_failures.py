"""Whatever goes wrong surfaces promptly, and leaves a model that can be saved and trained."""

import errno
import itertools
import os
import signal
import threading
import time

import psutil
import pytest
from helpers import (
    ALWAYS,
    Hook,
    assert_same,
    built,
    gone,
    lee,
    program,
    start,
    tagged,
    train,
    trains_in_workers,
    wait_until,
    weights,
    workers_of,
)

from gensim_torchwild import Doc2Vec, WorkerError
from gensim_torchwild.engine.processes import pool
from gensim_torchwild.system import machine


def assert_recovers(model, tmp_path):
    settled = weights(model)
    time.sleep(0.2)
    model.save(str(tmp_path / "model"))
    assert_same(Doc2Vec.load(str(tmp_path / "model")), settled)
    assert model.wv.vectors.flags.owndata and model.wv.vectors.any(axis=1).all()
    train(model, tagged(lee()))
    assert (model.dv.vectors != settled["docs"]).any(axis=1).all()


class Endless:
    """Calls `action` from inside an epoch, once the workers have had some texts."""

    def __init__(self, action, pause=0.0):
        self.action, self.pause = action, pause

    def __iter__(self):
        yield from tagged(lee()) * 10
        self.action()
        for _ in range(100_000):
            time.sleep(self.pause)
            yield tagged(lee(1))[0]


@pytest.mark.parametrize("stage", ["start-up", "mid-job", "slow corpus", "between epochs"])
def test_a_killed_worker(tmp_path, stage):
    trains_in_workers()  # so that imports and compilation are over
    model, killed = built("dbow", tagged(lee()), workers=2, backend=ALWAYS), []
    pool.shut_down()

    def kill(*_):
        wait_until(workers_of)[0].kill()
        killed.append(time.monotonic())

    corpus = {"mid-job": Endless(kill), "slow corpus": Endless(kill, 0.1)}.get(stage, tagged(lee()))
    if stage == "start-up":
        threading.Thread(target=kill).start()
    with pytest.raises(WorkerError, match="killed by SIGKILL.*out of memory"):
        train(model, corpus, epochs=2, callbacks=[Hook(on_epoch_end=kill)] * (stage == "between epochs"))
    assert time.monotonic() - killed[0] < 2
    assert not workers_of()
    assert_recovers(model, tmp_path)


@pytest.mark.slow
def test_a_worker_killed_while_torch_is_still_loading():
    program("a_worker_killed_while_torch_is_still_loading")


def test_a_worker_lost_while_idle_is_replaced():
    pids = trains_in_workers()
    os.kill(pids[0], signal.SIGTERM)
    assert pids[0] not in trains_in_workers()


class OwnError(Exception):
    pass


@pytest.mark.parametrize("backend", ["torchwild", ALWAYS], ids=["caller", "worker"])
@pytest.mark.parametrize("source", ["corpus", "on_epoch_begin", "on_epoch_end"])
def test_exceptions_arrive_as_themselves(tmp_path, backend, source):
    model, error = built("dbow", tagged(lee()), workers=2, backend=backend), OwnError()

    def fail(*_):
        raise error

    with pytest.raises(OwnError) as caught:
        train(model, Endless(fail) if source == "corpus" else tagged(lee()), callbacks=[Hook(**{source: fail})])
    assert caught.value is error
    assert_recovers(model, tmp_path)


def test_an_exception_in_a_worker_arrives_with_its_traceback(tmp_path):
    path = tmp_path / "texts"
    path.write_text("the of and\n" * 10_000)
    model = built("dbow", tagged(lee()), backend=ALWAYS)

    def overwrite_unnoticed(model):
        before = path.stat()
        path.write_text("the_of_and\n" * 10_000)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    with pytest.raises(RuntimeError, match="corpus changed while it was being read") as caught:
        model.train(corpus_file=path, total_words=30_000, epochs=2, callbacks=[Hook(on_epoch_end=overwrite_unnoticed)])
    assert "files.py" in str(caught.value.__cause__)
    assert_recovers(model, tmp_path)


def start_long_run(tmp_path, processes):
    (tmp_path / "scratch").mkdir()
    child = start("long_run", processes, variables={"TMPDIR": str(tmp_path / "scratch")}, start_new_session=True)
    assert child.stdout.readline() == "training\n", child.communicate()
    caller = psutil.Process(child.pid)
    busy = wait_until(lambda: workers_of(caller))[0] if processes == "always" else caller
    spent = busy.cpu_times().user
    wait_until(lambda: busy.cpu_times().user > spent + 2)
    return child


@pytest.mark.parametrize("processes", ["always", "never"])
def test_ctrl_c(tmp_path, processes):
    child = start_long_run(tmp_path, processes)
    os.killpg(child.pid, signal.SIGINT)
    pressed = time.monotonic()
    assert child.stdout.readline() == "interrupted\n"
    assert time.monotonic() - pressed < 1
    errors = child.communicate(timeout=100)[1]
    assert errors.count("Traceback") == 1 and errors.strip().endswith("KeyboardInterrupt"), errors


def test_a_killed_caller_leaves_nothing_behind(tmp_path):
    child = start_long_run(tmp_path, "always")
    workers = workers_of(psutil.Process(child.pid))
    assert len(workers) == 2
    child.kill()
    wait_until(lambda: all(map(gone, workers)), seconds=2)
    child.communicate()
    assert not list((tmp_path / "scratch").iterdir())


def test_a_shortage_halfway_through_a_move_loses_nothing(monkeypatch, tmp_path):
    model = built("dm", tagged(lee()), vector_size=2000, backend=ALWAYS)
    before, reserve, large = weights(model), os.posix_fallocate, itertools.count()

    def only_one_large_table(descriptor, start, size):
        if size > 20e6 and next(large) % 2:
            raise OSError(errno.ENOSPC, "no more")
        reserve(descriptor, start, size)

    with monkeypatch.context() as patch:
        patch.setattr(os, "posix_fallocate", only_one_large_table)
        for writeable in (True, False):
            model.wv.vectors.flags.writeable = writeable
            with pytest.raises(MemoryError, match="no more"):
                train(model, tagged(lee()))
            assert_same(model, before)
    train(model, tagged(lee()))
    assert_recovers(model, tmp_path)


def test_too_little_memory_gives_the_size(monkeypatch, tmp_path):
    model = built("dbow", tagged(lee()), vector_size=2000, backend=ALWAYS)
    before, held = weights(model), model.syn1neg
    with monkeypatch.context() as patch:
        patch.setattr(machine, "free_memory", lambda: 20e6)
        with pytest.raises(MemoryError, match=f"needs {held.nbytes / 1e6:.1f} MB more"):
            train(model, tagged(lee()))
    assert_same(model, before)
    assert_recovers(model, tmp_path)


def test_too_little_address_space_gives_the_size():
    done = program("too_little_address_space_gives_the_size")
    assert "training needs 142.4 MB more" in done.stdout
