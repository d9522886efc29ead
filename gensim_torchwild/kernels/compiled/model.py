"""One worker's view of the model: its `Tables`, and those of its `Settings` that say which steps there are."""

from __future__ import annotations

from ...native.structs import Int64s, Struct, Uint32s
from .hot_rows import Table


class Model(Struct):
    words: Table
    docs: Table
    ngrams: Table
    nodes: Table
    outputs: Table
    keep: Uint32s
    path_ends: Int64s
    paths: Uint32s
    size: int
    window: int
    negative: int
    tag_count: int  # a text with another number of tags is skipped, unless this is -1
    null_word: int
    pools: bool
    concatenates: bool
    hs: bool
    shrink_windows: bool
    mean: bool
    one_error: bool  # whether both losses share one hidden vector and one error
    share_negatives: bool
    learns: bool  # if not, only `docs` changes
