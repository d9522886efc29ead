"""Making sure that all ranks have the same model, and naming what differs."""

from __future__ import annotations

import dataclasses
import functools
import zlib
from collections.abc import Mapping
from typing import Any

from ...corpus.job import Vocabulary
from ...corpus.text.ranges import TextFiles
from ...system.arrays import Array
from ..epoch import EpochConfig
from .ranks import Ranks


def _digest(index: Mapping[Any, int] | None) -> int:
    return zlib.crc32(ascii(list((index or {}).items())).encode())


def _checksum(*arrays: Array) -> list[int]:
    return [zlib.crc32(array.reshape(-1).data) for array in arrays]


@functools.lru_cache(1)
def _file_checksums(files: TextFiles, stamp: Any) -> list[int]:
    found = []
    for path in files.paths:
        with open(path, "rb") as file:
            blocks = iter(functools.partial(file.read, 1 << 20), b"")
            found.append(functools.reduce(lambda so_far, block: zlib.crc32(block, so_far), blocks, 0))
    return found


def file_facts(files: TextFiles | None) -> dict[str, Any]:
    return {"the contents of the corpus files": files and _file_checksums(files, files.stamp())}


def model_facts(config: EpochConfig, vocabulary: Vocabulary) -> dict[str, Any]:
    settings, tables = config.settings, config.tables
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
