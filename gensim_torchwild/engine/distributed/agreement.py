"""Making sure that all ranks have the same corpus and the same model, and naming what differs."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import functools
import logging
import os
import time
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from ...corpus.job import Mapper, Vocabulary
from ...corpus.text.ranges import TextFiles
from ...system.arrays import Array
from ..epoch import EpochConfig
from .ranks import Ranks

logger = logging.getLogger("gensim_torchwild")

#: How long a rank waits for the others to begin the same scan, before it scans alone.
_ROLL_CALL_SECONDS = 10
_roll_calls: collections.Counter[str] = collections.Counter()


def _digest(index: Mapping[Any, int] | None) -> int:
    return zlib.crc32(ascii(list((index or {}).items())).encode())


def _checksum(*arrays: Array) -> list[int]:
    return [zlib.crc32(array.reshape(-1).data) for array in arrays]


@functools.lru_cache(1)
def _file_checksums(files: TextFiles, stamp: Any) -> list[int]:
    found = []
    for path in files.paths:
        with open(path, "rb") as file:
            checksum = 0
            while block := file.read(1 << 20):
                checksum = zlib.crc32(block, checksum)
            found.append(checksum)
    return found


def file_facts(files: TextFiles | None) -> dict[str, Any]:
    return {"the contents of the corpus files": files and _file_checksums(files, files.stamp())}


def model_facts(config: EpochConfig, vocabulary: Vocabulary) -> dict[str, Any]:
    settings = config.settings
    tables = config.tables
    return {
        "vocabulary": _digest(vocabulary.words),
        "tags": (vocabulary.tag_rows, _digest(vocabulary.tags)),
        "word counts or sample": _checksum(tables.keep, tables.cumulative),
        **{field.name: getattr(settings, field.name) for field in dataclasses.fields(settings)},
        "objective": settings.objective is not None,
        "lock factors": _checksum(*tables.locks),
        "initial weights": _checksum(*tables.weights),
    }


def check(ranks: Ranks, facts: dict[str, Any]) -> None:
    everyone = ranks.gather(facts)
    for rank, theirs in enumerate(everyone):
        if differing := [name for name in theirs | everyone[0] if theirs.get(name) != everyone[0].get(name)]:
            raise ValueError(
                f"rank {rank} differs from rank 0 in: {', '.join(differing)}. "
                "Every rank must build the same model from the same corpus, with the same seed."
            )


def _everyone_is_here(purpose: str) -> bool:
    """Ask torchrun's store whether all ranks have come. Unlike a collective, this lets a rank be absent.

    All who ask get the same answer.
    """
    if os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True":
        return False
    _roll_calls[purpose] += 1
    key = f"gensim_torchwild/{os.environ.get('TORCHELASTIC_RESTART_COUNT')}/{purpose}/{_roll_calls[purpose]}"
    store = torch.distributed.TCPStore(os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
    size = int(os.environ["WORLD_SIZE"])
    deadline = time.monotonic() + _ROLL_CALL_SECONDS
    present = store.add(key, 1)
    while present < size and time.monotonic() < deadline:
        time.sleep(0.01)
        present = store.add(key, 0)
    return bool(store.compare_set(f"{key}/answer", "", "yes" if present == size else "no") == b"yes")


@contextlib.contextmanager
def shared_scan(files: TextFiles, mapper: Mapper, cores: int, trains: bool) -> Iterator[tuple[Mapper, int]]:
    """Yield a `map` over the cores of all ranks if they are there, or else of this one, and the number of its cores.

    A scan that `trains` next has every rank with it. A script may run any other on one rank alone.
    """
    if not (trains or _everyone_is_here(f"scan of {files.size()} bytes")):
        yield mapper, cores
        return
    with contextlib.closing(Ranks()) as ranks:
        check(ranks, file_facts(files))
        cores = max(ranks.gather(cores))
        logger.info("%i ranks share the scan", ranks.size)
        yield ranks.widened(mapper, cores), cores * ranks.size
