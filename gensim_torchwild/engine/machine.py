"""What this process may use: CPUs and memory, under affinity masks and cgroup limits."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")


def _read(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def _cgroups(controller: str) -> Iterator[Path]:
    """This process's cgroup and its ancestors, version 1 or 2. A limit on any of them applies."""
    for line in _read(_MEMBERSHIP):
        with contextlib.suppress(ValueError):
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = Path(name.lstrip("/"))
                yield from (_CGROUPS / controllers / part for part in (own, *own.parents))


def affinity() -> set[int] | None:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None


def cpu_limits() -> dict[str, int]:
    """Every limit on the number of CPUs, by name."""
    limits = {"the machine": os.cpu_count() or 1}
    if mask := affinity():
        limits["the affinity mask"] = len(mask)
    quotas = []
    for group in _cgroups("cpu"):
        found = _read(group / "cpu.max") or _read(group / "cpu.cfs_quota_us") + _read(group / "cpu.cfs_period_us")
        if len(found) == 2 and found[0].isdigit():
            quotas.append(math.ceil(int(found[0]) / int(found[1])))
    if quotas:
        limits["the cgroup quota"] = max(min(quotas), 1)
    return limits


def usable_cpus() -> int:
    return min(cpu_limits().values())


def cpus_by_core(mask: set[int], topology: Path = Path("/sys/devices/system/cpu")) -> list[int]:
    """The CPUs of a mask: one for each physical core first, then their hyperthreads."""
    seen: dict[str, int] = {}
    ranked = []
    for cpu in sorted(mask):
        core = "".join(_read(topology / f"cpu{cpu}/topology/thread_siblings_list")) or str(cpu)
        seen[core] = seen.get(core, 0) + 1
        ranked.append((seen[core], cpu))
    return [cpu for _, cpu in sorted(ranked)]


def free_memory() -> float:
    """The bytes that could still be allocated, erring on the high side; infinite where unknown."""
    meminfo = _read(Path("/proc/meminfo"))
    if "MemAvailable:" not in meminfo:
        return math.inf
    available, swap = (1024 * int(meminfo[meminfo.index(key) + 1]) for key in ("MemAvailable:", "SwapFree:"))
    for group in _cgroups("memory"):
        limit = _read(group / "memory.max") or _read(group / "memory.limit_in_bytes")
        if limit and limit[0].isdigit():
            stat = _read(group / "memory.stat")
            pinned = {"anon", "shmem"} if "anon" in stat else {"total_rss", "total_shmem"}  # not the page cache
            used = sum(int(value) for key, value in zip(stat[::2], stat[1::2], strict=False) if key in pinned)
            available = min(available, int(limit[0]) - used)
    return available + swap
