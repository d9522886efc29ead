"""Which CPUs the workers run on."""

from __future__ import annotations

import contextlib
import itertools
import logging
import os
import socket
from pathlib import Path

from . import machine

logger = logging.getLogger("gensim_torchwild")


def by_core(mask: set[int], topology: Path = Path("/sys/devices/system/cpu")) -> list[int]:
    """The CPUs of a mask: one for each physical core first, then their hyperthreads."""
    seen: dict[str, int] = {}
    ranked = []
    for cpu in sorted(mask):
        core = "".join(machine.read_words(topology / f"cpu{cpu}/topology/thread_siblings_list")) or str(cpu)
        seen[core] = seen.get(core, 0) + 1
        ranked.append((seen[core], cpu))
    return [cpu for _, cpu in sorted(ranked)]


def placements(workers: int, pin: bool, claims: contextlib.ExitStack) -> list[set[int] | None]:
    """Where each worker may run. Pinned ones first take CPUs that no other job has, until `claims` is closed."""
    mask = machine.affinity()
    if not pin:
        return [mask] * workers
    if not mask:
        logger.warning("pin_workers has no effect: this system does not let a process choose its CPUs")
        return [None] * workers
    cpus = by_core(mask)
    free = (cpu for cpu in cpus if _claim(cpu, claims))
    return [{cpu} for cpu in itertools.islice(itertools.chain(free, itertools.cycle(cpus)), workers)]


def _claim(cpu: int, claims: contextlib.ExitStack) -> bool:
    """A claim is a name in Linux's abstract namespace: it takes no connection, and ends with its process."""
    try:
        with socket.socket(socket.AF_UNIX) as claim:
            claim.bind(f"\0gensim_torchwild/cpu{cpu}/0")
            claims.callback(os.close, claim.detach())
    except OSError:
        return False
    return True


def confine(process: int, cpus: set[int] | None) -> None:
    if cpus:
        with contextlib.suppress(OSError):
            os.sched_setaffinity(process, cpus)
