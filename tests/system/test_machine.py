"""CPUs: their limits, and pinning."""

import contextlib
import logging
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ALWAYS, Hook, assert_same, lee, make, workers_of

import gensim_torchwild
from gensim_torchwild import Torchwild
from gensim_torchwild.system import cores, machine
from gensim_torchwild.system.memory import Region


def test_affinity_and_pinning(caplog):
    mask, found = os.sched_getaffinity(0), []

    def masks(**options):
        busy = Hook(on_epoch_end=lambda m: found.append([
            set(w.cpu_affinity()) for w in workers_of() if "memfd:" in Path(f"/proc/{w.pid}/maps").read_text()
        ]))  # fmt: skip
        make("cbow", lee(9), workers=2, backend=Torchwild(processes="always", **options), callbacks=[busy])
        return sorted(found[-1], key=min)

    best = cores.by_core(mask) * 2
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


def test_pinning_prefers_physical_cores(tmp_path):
    for cpu, siblings in enumerate(["0-1", "0-1", "2-3", "2-3"]):
        (tmp_path / f"cpu{cpu}/topology").mkdir(parents=True)
        (tmp_path / f"cpu{cpu}/topology/thread_siblings_list").write_text(siblings)
    assert cores.by_core({0, 1, 2, 3}, tmp_path) == [0, 2, 1, 3]


@pytest.mark.parametrize(
    ("membership", "files", "quota"),
    [
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "max 100000"}, 1),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("4:cpu,cpuacct:/docker/x", {"cpu,cpuacct/cpu.cfs_quota_us": "100", "cpu,cpuacct/cpu.cfs_period_us": "100"}, 1),
        ("4:cpuacct,cpu:/", {"cpu,cpuacct/cpu.cfs_quota_us": "100", "cpu,cpuacct/cpu.cfs_period_us": "100"}, 1),
        ("4:cpu,cpuacct:/", {"cpuacct,cpu/cpu.cfs_quota_us": "100", "cpuacct,cpu/cpu.cfs_period_us": "100"}, 1),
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


def test_two_jobs_pin_to_different_cpus(monkeypatch):
    monkeypatch.setattr(machine, "affinity", lambda: {9001, 9002, 9003})  # CPUs that no other test claims
    with contextlib.ExitStack() as first, contextlib.ExitStack() as second:
        assert cores.placements(2, True, first) == [{9001}, {9002}]
        assert cores.placements(2, True, second) == [{9003}, {9001}]
        first.close()
        assert cores.placements(1, True, second) == [{9001}]


def test_shared_tables_are_spread_over_numa_nodes(tmp_path, monkeypatch):
    for node, cpu in ((0, min(machine.affinity())), (3, max(machine.affinity())), (4, 9999)):
        (tmp_path / f"node{node}/cpu{cpu}").mkdir(parents=True)
    monkeypatch.setattr(machine, "_NODES", tmp_path)
    assert machine.numa_nodes() == [0, 3]
    region, maps = Region.zeros((1000, 1000), np.float32), Path("/proc/self/numa_maps")
    if not maps.exists():
        pytest.skip("this kernel has no NUMA")
    assert f"{region.array.ctypes.data:x} interleave:0" in maps.read_text()


def test_the_workers_own_memory_counts_in_the_check_for_room(monkeypatch):
    monkeypatch.setattr(machine, "free_memory", lambda: 500e6)
    with pytest.raises(MemoryError, match="for 200 workers; only 500.0 MB are free"):
        make("cbow", lee(9), workers=200, backend=ALWAYS)
