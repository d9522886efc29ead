"""What this package reads and writes on gensim's objects, which have no annotations of their own."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np

from ..system.arrays import Array


class Vectors(Protocol):
    """`KeyedVectors`. Only FastText's have the second group."""

    vector_size: int
    index_to_key: list[Any]
    key_to_index: dict[Any, int]
    expandos: dict[str, Array]
    vectors: Array
    vectors_lockf: Array
    norms: Any
    next_index: int
    mapfile_path: Any

    min_n: int
    max_n: int
    bucket: int
    buckets_word: list[Array]
    vectors_vocab: Array
    vectors_ngrams: Array

    def __len__(self) -> int: ...
    def __contains__(self, key: Any) -> bool: ...
    def get_index(self, key: Any, default: int | None = None) -> int: ...
    def get_vector(self, key: Any, norm: bool = False) -> Array: ...
    def get_mean_vector(self, keys: Any, *args: Any, **kwargs: Any) -> Array: ...
    def allocate_vecattrs(self, attrs: Any = None, types: Any = None) -> None: ...
    def fill_norms(self, force: bool = False) -> None: ...
    def adjust_vectors(self) -> None: ...
    def add_lifecycle_event(self, event_name: str, **event: Any) -> None: ...


class Model(Protocol):
    """`Word2Vec` or `FastText`. Only a `Doc2Vec` has the last group."""

    wv: Vectors
    syn1: Array
    syn1neg: Array
    cum_table: Array
    raw_vocab: dict[Any, int]
    random: np.random.RandomState

    vector_size: int
    layer1_size: int
    sg: int
    hs: int
    negative: int
    ns_exponent: float
    cbow_mean: int
    window: int
    shrink_windows: bool
    sample: float
    min_count: int
    max_vocab_size: int | None
    null_word: int
    alpha: float
    min_alpha: float
    epochs: int
    seed: int
    workers: int
    batch_words: int
    compute_loss: bool

    corpus_count: int
    corpus_total_words: int
    train_count: int
    total_train_time: float
    min_alpha_yet_reached: float
    running_training_loss: float
    history: Any

    dv: Vectors
    dbow_words: int
    dm_concat: int
    dm_tag_count: int

    def save(self, *args: Any, **kwargs: Any) -> None: ...
    def add_lifecycle_event(self, event_name: str, **event: Any) -> None: ...
    def _check_corpus_sanity(self, corpus_iterable: Any, corpus_file: Any, passes: int) -> None: ...
    def _check_training_sanity(self, **counts: Any) -> None: ...
    def _clear_post_train(self) -> None: ...
    def _log_progress(self, *facts: Any) -> None: ...
    def _log_epoch_end(self, *facts: Any) -> None: ...
    def _log_train_end(self, *facts: Any) -> None: ...
