"""Training works, and uses workers, wherever gensim runs."""

import shutil
import subprocess
from pathlib import Path

import psutil
import pytest
from helpers import (
    ALWAYS,
    PROGRAMS,
    ROOT,
    assert_same,
    environment,
    lee,
    make,
    program,
    run,
    tagged,
    trains_in_workers,
    warnings_in,
)

import gensim_torchwild
from gensim_torchwild.system import machine, memory


def private_mounts(*commands):
    """A prefix that runs a program after these commands, in a mount namespace of its own."""
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", " && ".join([*commands, 'exec "$@"']), "sh"]
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("this system allows no private mount namespace")
    return prefix


def test_script_without_a_main_guard():
    assert program("in_workers").stdout == "started\n"


def test_python_dash_c():
    assert run("-c", (PROGRAMS / "in_workers.py").read_text(), PYTHONWARNINGS="error::ResourceWarning").stderr == ""


@pytest.mark.slow
def test_jupyter_kernel():
    manager = pytest.importorskip("jupyter_client.manager").KernelManager(transport="ipc")
    manager.start_kernel(env=environment())
    client, shown = manager.client(), []
    try:
        client.start_channels()
        client.wait_for_ready(60)
        for name in ("in_workers", "own_objective", "slow_run"):
            cell = (PROGRAMS / f"{name}.py").read_text()
            reply = client.execute_interactive(cell, timeout=120, output_hook=shown.append)["content"]
            assert reply["status"] == "ok", reply
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert "words/s" in str(shown)


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.slow
def test_multiprocessing_pool(method):
    program("multiprocessing_pool", method)


@pytest.mark.slow
def test_joblib_workers():
    program("joblib_workers")


def test_two_threads_train_two_models():
    program("two_threads_train_two_models")


def test_after_threaded_torch_and_blas_with_settings_left_alone():
    program("after_threaded_torch_and_blas_with_settings_left_alone")


def test_forked_child_leaves_its_parents_workers_alone():
    program("forked_child_leaves_its_parents_workers_alone")


def test_model_larger_than_dev_shm():
    program("model_larger_than_dev_shm", prefix=private_mounts("mount -t tmpfs -o size=64m none /dev/shm"))


@pytest.mark.slow
def test_500_models_with_256_descriptors():
    program("500_models_with_256_descriptors")


@pytest.mark.slow
def test_read_only_install_with_nowhere_to_cache(tmp_path):
    shutil.copytree(
        Path(gensim_torchwild.__file__).parent,
        tmp_path / "gensim_torchwild",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    prefix = private_mounts(f"mount --bind -o ro {tmp_path} {tmp_path}")
    variables = {"XDG_CACHE_HOME": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path)}
    done = program("shows_config", tmp_path, prefix=prefix, PYTHONPATH=f"{tmp_path}:{ROOT / 'tests'}", **variables)
    assert "which is read-only" in done.stdout and str(tmp_path) in done.stdout


def test_shared_memory_is_private_and_nameless(tmp_path):
    program("shared_memory_is_private_and_nameless", TMPDIR=str(tmp_path))
    assert not list(tmp_path.iterdir())


def test_threads_where_there_is_no_memfd(monkeypatch, caplog):
    monkeypatch.setattr(memory, "_memfd_create", None)
    assert_same(make("dm", tagged(lee(30)), backend=ALWAYS), make("dm", tagged(lee(30))))
    (warning,) = warnings_in(caplog)
    assert "memfd, which this system lacks" in warning


@pytest.mark.parametrize("executable", ["/no/such/python", "/bin/false", ""])
@pytest.mark.slow
def test_threads_where_no_process_can_start(executable):
    done = program("threads_where_no_process_can_start", executable)
    assert "cannot use worker processes" in done.stderr and "1 threads instead" in done.stderr


def test_idle_workers_use_no_cpu_and_hold_no_model():
    workers = [psutil.Process(pid) for pid in trains_in_workers()]
    psutil.wait_procs(workers, timeout=1)
    switches = [worker.num_ctx_switches() for worker in workers]
    psutil.wait_procs(workers, timeout=1)
    assert [worker.num_ctx_switches() for worker in workers] == switches
    assert not any("memfd:" in Path(f"/proc/{worker.pid}/maps").read_text() for worker in workers)


@pytest.mark.parametrize("name", ["Word2Vec", "FastText"])
def test_build_vocab_leaves_nothing_running_that_a_fork_could_trip_over(name):
    program("forks_after_build_vocab", name)


def test_signals_that_the_script_handles_spare_the_workers():
    program("scheduler_warns")


@pytest.mark.skipif(machine.usable_cpus() < 2, reason="binding shows only on several CPUs")
@pytest.mark.slow
def test_openmp_binding_leaves_the_workers_all_cpus():
    program("bound_by_openmp", OMP_PROC_BIND="true")


@pytest.mark.parametrize("torch", ["missing", "broken"])
def test_without_torch(torch):
    (warning,) = program("without_torch", torch).stderr.splitlines()
    assert "torch, which holds the shared weights, cannot be imported" in warning and "2 threads instead" in warning


def test_a_frozen_program_trains_on_threads_without_waiting_for_torch():
    (warning,) = program("frozen").stderr.splitlines()
    assert "no Python interpreter to start" in warning
