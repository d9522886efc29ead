"""What this process may use: CPUs and memory, under affinity masks and cgroup limits."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import math
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
#: How `python -m gensim_torchwild --workers N` reaches the models of a program and of its children.
WORKERS_VARIABLE = "_GENSIM_TORCHWILD_WORKERS"
#: These make an OpenMP runtime bind threads to CPUs.
OPENMP_BINDING = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")
#: The environment of a worker process. Thread pools read these only once, so they are set before it starts.
ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OMP_THREAD_LIMIT": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "RAYON_NUM_THREADS": "1",
}
#: The most processes in a pool. Windows cannot wait for more at once.
MOST_PROCESSES = 60 if sys.platform == "win32" else sys.maxsize


def read_words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError as error:
        if error.errno is None:  # a signal handler raised it
            raise
        return []


def _groups(controller: str) -> Iterator[Path]:
    """Yield this process's cgroup and its ancestors, of version 1 or 2. A limit on any of them applies."""
    for _, controllers, name in (line.split(":", 2) for line in read_words(_MEMBERSHIP) if line.count(":") > 1):
        if not controllers or controller in controllers.split(","):
            own = Path(name.lstrip("/"))
            yield from (_CGROUPS / controllers / part for part in (own, *own.parents))


def affinity() -> set[int] | None:
    """Return the CPUs that this process was given, or None where that is unknown.

    With OMP_PROC_BIND, loading torch binds the loading thread to one CPU. OpenMP's own places still name them all.
    """
    if not hasattr(os, "sched_getaffinity"):
        return None
    return os.sched_getaffinity(0) | _openmp_places()


def _openmp_places() -> set[int]:
    torch = sys.modules.get("torch._C")
    if torch is None or not any(name in os.environ for name in OPENMP_BINDING):
        return set()
    cpus: set[int] = set()
    with contextlib.suppress(AttributeError):
        openmp = ctypes.CDLL(torch.__file__)
        for place in range(openmp.omp_get_num_places()):
            listed = (ctypes.c_int * openmp.omp_get_place_num_procs(place))()
            openmp.omp_get_place_proc_ids(place, listed)
            cpus.update(listed)
    return cpus


@functools.lru_cache(1)
def _cpu_quota(second: int) -> float:
    """Return the CPUs that a container's quota allows. Reading that takes longer than a small `train()`."""
    least = math.inf
    for group in _groups("cpu"):
        files = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        limit = [word for name in files for word in read_words(group / name)]
        if len(limit) == 2 and limit[0].isdigit():
            least = min(least, math.ceil(int(limit[0]) / int(limit[1])))
    return least


def usable_cpus() -> int:
    """Return the number of CPUs that the affinity mask and a container's quota allow."""
    count = len(affinity() or ()) or os.cpu_count() or 1
    return int(max(min(count, _cpu_quota(second=int(time.monotonic()))), 1))


def placements(workers: int, pin: bool) -> list[set[int] | None]:
    """Return the CPUs on which each worker may run."""
    mask = affinity()
    return [{cpu} for cpu in (sorted(mask) * workers)[:workers]] if pin and mask else [mask] * workers


def confine(process: int, cpus: set[int] | None) -> None:
    if cpus:
        with contextlib.suppress(PermissionError, ProcessLookupError):
            os.sched_setaffinity(process, cpus)


def free_memory() -> float:
    """Return the bytes that could still be allocated, erring on the high side, or infinity where that is unknown."""
    meminfo = read_words(Path("/proc/meminfo"))
    if "MemAvailable:" not in meminfo:
        return math.inf
    available, swap = (1024 * int(meminfo[meminfo.index(key) + 1]) for key in ("MemAvailable:", "SwapFree:"))
    for group in _groups("memory"):
        limit = read_words(group / "memory.max") or read_words(group / "memory.limit_in_bytes")
        if limit and limit[0].isdigit():
            stat = read_words(group / "memory.stat")
            pinned = {"anon", "shmem"} if "anon" in stat else {"total_rss", "total_shmem"}  # not the page cache
            used = sum(int(value) for key, value in zip(stat[::2], stat[1::2], strict=False) if key in pinned)
            available = min(available, int(limit[0]) - used)
    return available + swap


def worker_count(workers: Any) -> int:
    """Return the number that an argument `workers` stands for."""
    count = int(workers)
    if count == -1:
        return usable_cpus()
    if count < 1:
        raise ValueError(f"workers must be at least 1, or -1 for all usable CPUs, not {workers}")
    return count


def worker_environment() -> dict[str, str]:
    """Return this process's environment, with one compute thread that OpenMP does not bind to a CPU."""
    return {name: value for name, value in os.environ.items() if name not in OPENMP_BINDING} | ONE_THREAD


def has_interpreter() -> bool:
    return bool(sys.executable) and not getattr(sys, "frozen", False)


def working_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return "/"


def import_path() -> list[str]:
    """Return this program's import path, made to work from any folder and sure to hold this package."""
    entries = (os.path.join(working_folder(), entry) for entry in sys.path if isinstance(entry, str))
    return [*entries, str(Path(__file__).parents[2])]
