"""Ranks that count the words of the same files together, each its own ranges."""

from __future__ import annotations

import collections
import contextlib
import logging
import os
import time
from collections.abc import Iterator

import torch  # not `torch.distributed`, which would not wait for a thread that is importing torch

from ...corpus.job import Mapper
from ...corpus.text.ranges import TextFiles
from . import agreement
from .ranks import Ranks

logger = logging.getLogger("gensim_torchwild")

#: How long a rank waits for the others to begin the same scan, before it scans alone.
_ROLL_CALL_SECONDS = 10
_roll_calls: collections.Counter[str] = collections.Counter()


def _everyone_is_here(purpose: str) -> bool:
    """Ask through torchrun's store. Unlike a collective, this lets a rank be absent; all who ask get one answer."""
    if os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True":
        return False
    _roll_calls[purpose] += 1
    key = f"gensim_torchwild/{os.environ.get('TORCHELASTIC_RESTART_COUNT')}/{purpose}/{_roll_calls[purpose]}"
    store = torch.distributed.TCPStore(os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
    size, deadline = int(os.environ["WORLD_SIZE"]), time.monotonic() + _ROLL_CALL_SECONDS
    present = store.add(key, 1)
    while present < size and time.monotonic() < deadline:
        time.sleep(0.01)
        present = store.add(key, 0)
    return bool(store.compare_set(f"{key}/answer", "", "yes" if present == size else "no") == b"yes")


@contextlib.contextmanager
def shared(files: TextFiles, mapper: Mapper, cores: int, trains: bool) -> Iterator[tuple[Mapper, int]]:
    """Widen a `map` over this machine's cores to all ranks if they are there. Also gives the cores that it then has.

    A scan that `trains` next has every rank with it. A script may run any other on one rank alone.
    """
    if not (trains or _everyone_is_here(f"scan of {files.size()} bytes")):
        yield mapper, cores
        return
    with contextlib.closing(Ranks()) as ranks:
        agreement.check(ranks, agreement.file_facts(files))
        cores = max(ranks.gather(cores))
        logger.info("%i ranks share the scan", ranks.size)
        yield ranks.widened(mapper, cores), cores * ranks.size
