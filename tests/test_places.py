"""Training works, and uses workers, wherever gensim runs."""

import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from helpers import Hook, assert_same, environment, lee, make, python, run, script, trains_in_workers, workers_of

import gensim_torchwild
from gensim_torchwild import Torchwild
from gensim_torchwild.engine import machine

IN_WORKERS = "from helpers import *; trains_in_workers()"


def private_mounts(*commands):
    """A prefix that runs a program after these commands, in a mount namespace of its own."""
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", " && ".join([*commands, 'exec "$@"']), "sh"]
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("this system allows no private mount namespace")
    return prefix


def test_script_without_a_main_guard(tmp_path):
    assert run(script(tmp_path, f"print('started'); {IN_WORKERS}")).stdout == "started\n"


def test_python_dash_c():
    assert python(IN_WORKERS, PYTHONWARNINGS="error::ResourceWarning").stderr == ""


def test_jupyter_kernel():
    manager = pytest.importorskip("jupyter_client.manager").KernelManager(transport="ipc")
    manager.start_kernel(env=environment())
    client, shown = manager.client(), []
    try:
        client.start_channels()
        client.wait_for_ready(60)
        for cell in (
            IN_WORKERS,
            "def loss(h, p, n): return ((h - p) ** 2).sum()",
            "make('cbow', lee(9), backend=Torchwild(kernel='torch', objective=loss, processes='always'))",
            "make('cbow', lee(9), callbacks=[Hook(on_epoch_begin=lambda model: time.sleep(1.1))])",
        ):
            reply = client.execute_interactive(cell, timeout=120, output_hook=shown.append)["content"]
            assert reply["status"] == "ok", reply
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert "words/s" in str(shown)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing_pool(method):
    python(f"""
        import multiprocessing
        from helpers import *
        with multiprocessing.get_context({method!r}).Pool(2) as pool:
            assert len(pool.map(trains_in_workers, [1, 2])) == 2
    """)


def test_joblib_workers():
    python("""
        import joblib
        from helpers import *
        assert len(joblib.Parallel(2)(joblib.delayed(trains_in_workers)(seed) for seed in (1, 2))) == 2
    """)


def test_two_threads_train_two_models():
    python("""
        import threading
        from concurrent.futures import ThreadPoolExecutor
        from helpers import *
        together = threading.Barrier(2)
        def one(seed):
            meet = Hook(on_epoch_begin=lambda model: together.wait(99))
            return make("dm", tagged(lee()), seed=seed, backend=ALWAYS, callbacks=[meet])
        for seed, model in enumerate(ThreadPoolExecutor(2).map(one, [0, 1])):
            assert_same(model, make("dm", tagged(lee()), seed=seed))
        assert len(workers_of()) == 2
    """)


def test_after_threaded_torch_and_blas_with_settings_left_alone():
    python("""
        import signal, threading, threadpoolctl, torch
        import numba, scipy.linalg
        from helpers import *
        torch.set_num_threads(3)
        torch.ones(900, 900) @ torch.ones(900, 900), np.ones((900, 900)) @ np.ones((900, 900))
        def settings():
            fresh = []
            thread = threading.Thread(target=lambda: fresh.append(torch.get_num_threads()))
            thread.start(), thread.join()
            pools = {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
            return (torch.get_num_threads(), fresh, torch.get_num_interop_threads(), pools, dict(os.environ),
                    os.sched_getaffinity(0), signal.getsignal(signal.SIGINT), numba.config.CACHE_DIR,
                    torch.random.get_rng_state().tolist(), np.random.get_state()[1].tolist())
        before = settings()
        trains_in_workers()
        make("cbow", lee(20), workers=2, backend=Torchwild(kernel="torch", pin_workers=True))
        assert settings() == before
    """)


def test_forked_child_leaves_its_parents_workers_alone():
    python("""
        from helpers import *
        pids = trains_in_workers()
        if not (child := os.fork()):
            sys.exit(0 if not set(trains_in_workers()) & set(pids) else 1)
        assert os.waitpid(child, 0)[1] == 0
        assert trains_in_workers() == pids
    """)


def test_model_larger_than_dev_shm():
    code = """
        from helpers import *
        model = make("cbow", lee(), vector_size=6000, epochs=1, workers=2, backend=ALWAYS)
        assert model.syn1neg.nbytes > 9e7 and model.syn1neg.any() and workers_of()
    """
    python(code, prefix=private_mounts("mount -t tmpfs -o size=64m none /dev/shm"))


def test_500_models_with_256_descriptors():
    python("""
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        from helpers import *
        models = [make("dm", tagged(lee(2)), workers=2, epochs=1, backend=ALWAYS) for _ in range(500)]
        assert len(workers_of()) == 2
        for process in (psutil.Process(), *workers_of()):
            assert process.num_fds() < 20 and "memfd:" not in open(f"/proc/{process.pid}/maps").read()
    """)


def test_read_only_install_with_nowhere_to_cache(tmp_path):
    shutil.copytree(
        Path(gensim_torchwild.__file__).parent,
        tmp_path / "gensim_torchwild",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    prefix = private_mounts(f"mount --bind -o ro {tmp_path} {tmp_path}")
    code = f"import tempfile; tempfile.tempdir = {str(tmp_path)!r}; {IN_WORKERS}"
    code += "; gensim_torchwild.show_config(); print(gensim_torchwild)"
    done = python(
        code, prefix=[*prefix, "env", "-C", str(tmp_path)], XDG_CACHE_HOME=str(tmp_path), NUMBA_CACHE_DIR=str(tmp_path)
    )
    assert "no folder is writable" in done.stdout and str(tmp_path) in done.stdout


@pytest.mark.parametrize("memfd", [True, False])
def test_shared_memory_is_private_and_nameless(tmp_path, memfd):
    python(
        f"""
        import os
        if not {memfd}:
            del os.memfd_create
        from helpers import *
        found = []
        def look(model):
            for name in os.listdir("/proc/self/fd"):
                path = f"/proc/self/fd/{{name}}"
                if os.path.exists(path) and ("memfd:" if {memfd} else os.environ["TMPDIR"]) in os.readlink(path):
                    found.append((os.stat(path).st_mode & 0o777, os.stat(path).st_nlink))
            assert workers_of() and not any(worker.net_connections("inet") for worker in workers_of())
        model = make("dm", tagged(lee(30)), backend=ALWAYS, callbacks=[Hook(on_epoch_end=look)])
        assert set(found) == {{(0o600, 0)}}, found
        assert_same(model, make("dm", tagged(lee(30))))
        trains_in_workers()
        """,
        TMPDIR=str(tmp_path),
    )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("executable", ["/no/such/python", "/bin/false", ""])
def test_threads_where_no_process_can_start(executable):
    done = python(f"""
        from helpers import *
        sys.executable = {executable!r}
        assert_same(make("dm", tagged(lee(30)), backend=ALWAYS), make("dm", tagged(lee(30))))
    """)
    assert "cannot start worker processes" in done.stderr and "threads in this process" in done.stderr


def test_affinity_and_pinning(caplog):
    mask, found = os.sched_getaffinity(0), []

    def masks(**options):
        busy = Hook(on_epoch_end=lambda m: found.append([
            set(w.cpu_affinity()) for w in workers_of() if "memfd:" in Path(f"/proc/{w.pid}/maps").read_text()
        ]))  # fmt: skip
        make("cbow", lee(9), workers=2, backend=Torchwild(processes="always", **options), callbacks=[busy])
        return sorted(found[-1], key=min)

    cores = machine.cpus_by_core(mask) * 2
    assert masks(pin_workers=True) == [{cpu} for cpu in sorted(cores[:2])]
    assert masks() == [mask, mask]
    os.sched_setaffinity(0, {max(mask)})
    try:
        assert masks(pin_workers=True) == masks() == [{max(mask)}] * 2
        with caplog.at_level(logging.INFO):
            assert_same(make("cbow", lee(), workers=2), make("cbow", lee(), workers=-1))
        assert "using 1 workers and not 2" in caplog.text
    finally:
        os.sched_setaffinity(0, mask)


def test_pinning_prefers_physical_cores(tmp_path):
    for cpu, siblings in enumerate(["0-1", "0-1", "2-3", "2-3"]):
        (tmp_path / f"cpu{cpu}/topology").mkdir(parents=True)
        (tmp_path / f"cpu{cpu}/topology/thread_siblings_list").write_text(siblings)
    assert machine.cpus_by_core({0, 1, 2, 3}, tmp_path) == [0, 2, 1, 3]


@pytest.mark.parametrize(
    ("membership", "files", "quota"),
    [
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "max 100000"}, 1),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("4:cpu,cpuacct:/docker/x", {"cpu,cpuacct/cpu.cfs_quota_us": "100", "cpu,cpuacct/cpu.cfs_period_us": "100"}, 1),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, None),
    ],
)
def test_cgroup_quotas(tmp_path, monkeypatch, membership, files, quota):
    for name, text in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    assert machine.cpu_limits().get("the cgroup quota") == quota
    assert gensim_torchwild.Word2Vec(workers=-1).workers == min(quota or sys.maxsize, len(os.sched_getaffinity(0)))


def test_idle_workers_use_no_cpu_and_hold_no_model():
    workers = [psutil.Process(pid) for pid in trains_in_workers()]
    psutil.wait_procs(workers, timeout=1)
    switches = [worker.num_ctx_switches() for worker in workers]
    psutil.wait_procs(workers, timeout=1)
    assert [worker.num_ctx_switches() for worker in workers] == switches
    assert not any("memfd:" in Path(f"/proc/{worker.pid}/maps").read_text() for worker in workers)


@pytest.mark.skipif(machine.usable_cpus() < 2, reason="one CPU gets no worker processes")
def test_workers_start_during_the_scan_of_a_large_corpus():
    python("""
        from helpers import *
        documents = tagged(lee())
        built("dbow", documents, workers=2, epochs=5)
        built("dbow", documents, workers=1, epochs=500)
        built("dbow", documents, workers=2, epochs=500, backend=Torchwild(processes="never"))
        built("dbow", documents, workers=2, epochs=500, backend="gensim")
        assert not workers_of()
        for _ in range(2):
            built("dbow", documents, workers=2, epochs=500)
        early = sorted(worker.pid for worker in workers_of())
        assert trains_in_workers() == early
    """)


def test_a_worker_that_fails_to_start_early_stops_nothing():
    done = python("""
        import shutil
        from helpers import *
        for sys.executable in ("/no/such/python", shutil.which("false")):
            model = built("cbow", lee(), workers=2, epochs=500, backend=ALWAYS)
            assert train(model, lee())[1] == model.corpus_total_words
    """)
    assert done.stderr.count("cannot start worker processes") == 2


def test_too_little_disk_gives_the_size(tmp_path):
    code = """
        import os; del os.memfd_create
        from helpers import *
        model = built("cbow", lee(), vector_size=2000, backend=ALWAYS)
        before = weights(model)
        try:
            train(model, lee())
        except OSError as error:
            print(error)
        assert_same(model, before)
    """
    done = python(code, prefix=private_mounts(f"mount -t tmpfs -o size=24m none {tmp_path}"), TMPDIR=str(tmp_path))
    assert "training needs 33.6 MB more" in done.stdout and "TMPDIR" in done.stdout
