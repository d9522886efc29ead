"""CPUs: their limits, and pinning."""

import logging
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from helpers import ALWAYS, Hook, assert_same, lee, make, workers_of
from threadpoolctl import threadpool_limits

from gensim_torchwild import Torchwild
from gensim_torchwild.system import blas, machine


def test_affinity_and_pinning(caplog):
    mask, found = os.sched_getaffinity(0), []

    def masks(**options):
        busy = Hook(on_epoch_end=lambda m: found.append([
            set(w.cpu_affinity()) for w in workers_of() if "memfd:" in Path(f"/proc/{w.pid}/maps").read_text()
        ]))  # fmt: skip
        make("cbow", lee(9), workers=2, backend=Torchwild(processes="always", **options), callbacks=[busy])
        return sorted(found[-1], key=min)

    best = sorted(mask) * 2
    assert masks(pin_workers=True) == [{cpu} for cpu in sorted(best[:2])]
    assert masks() == [mask, mask]
    os.sched_setaffinity(0, {max(mask)})
    try:
        assert masks(pin_workers=True) == masks() == [{max(mask)}] * 2
        with caplog.at_level(logging.INFO):
            assert_same(make("cbow", lee(), workers=2), make("cbow", lee(), workers=-1))
        assert "using 1 workers and not 2" in caplog.text
    finally:
        os.sched_setaffinity(0, mask)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/a/b", {"a/memory.max": "5000", "a/memory.stat": "anon 900 file 7 shmem 100", "a/b/memory.max": "max"}),
        ("4:memory:/docker/x", {"memory/memory.limit_in_bytes": "4100", "memory/memory.stat": "total_rss 100"}),
    ],
)
def test_a_cgroup_limits_the_free_memory(tmp_path, monkeypatch, membership, files):
    for name, text in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    assert machine.free_memory() == pytest.approx(4000 + psutil.swap_memory().free, rel=1e-3)


def test_the_workers_own_memory_counts_in_the_check_for_room(monkeypatch):
    monkeypatch.setattr(machine, "free_memory", lambda: 500e6)
    with pytest.raises(MemoryError, match="for 200 workers; only 500.0 MB are free"):
        make("cbow", lee(9), workers=200, backend=ALWAYS)


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/a/b", {"a/cpu.max": "250000 100000", "a/b/cpu.max": "max 100000"}, 3),
        ("3:cpu,cpuacct:/docker/x", {"cpu,cpuacct/cpu.cfs_quota_us": "50", "cpu,cpuacct/cpu.cfs_period_us": "100"}, 1),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, 16),
    ],
)
@pytest.mark.parametrize("bound", [False, True])
def test_only_the_mask_and_a_quota_lower_the_cpus(tmp_path, monkeypatch, membership, files, expected, bound):
    for name, text in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: set(range(1 if bound else 16)))
    monkeypatch.setattr(machine, "_openmp_places", lambda: set(range(16 * bound)))
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setattr(machine, "_cpu_quota", machine._cpu_quota.__wrapped__)
    assert machine.usable_cpus() == expected


def test_blas_has_one_thread_meanwhile_and_its_own_limits_afterwards():
    def limits(_=None):
        return [each["num_threads"] for each in blas._libraries().info()]

    def meanwhile():
        return list(blas.one_thread_each(limits, range(50), 2))

    before = limits()
    with ThreadPoolExecutor(1) as server:
        theirs, own = server.submit(meanwhile), meanwhile()
        assert theirs.result() == own == [[1] * len(before)] * 50 and limits() == before
        with threadpool_limits(1, "blas"):  # no other thread has kept the right to set them
            assert limits() == [1] * len(before)
