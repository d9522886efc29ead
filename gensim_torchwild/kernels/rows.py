"""Arithmetic on whole rows of floats. The first row of each call sets the length."""

from __future__ import annotations

from typing import Any

from ..native.jit import inline
from ..native.primitives import part, prefetch, sums_across, sweep, zeros_for
from ..native.structs import Row

#: The floats of a cache line, and those of a row that are prefetched. Past them the CPU's own prefetcher takes over.
LINE, _PREFETCHED = 16, 128


@inline
def row_of(table: Row, index: int, size: int) -> Row:
    return part(table, index * size, size)


@inline
def prefetch_row(row: Row, write: bool) -> None:
    at, last = 0, min(len(row), _PREFETCHED) - 1
    while at < last:
        prefetch(row, at, write)
        at += LINE
    prefetch(row, last, write)


@inline
def products(at: Any, rows: Any, other: Row) -> Any:
    return rows[at] * other[at]


@inline
def dot(first: Row, second: Row) -> Any:
    return sums_across(sweep(products, len(first), zeros_for(first), (first, second)))[0]


@inline
def _copy(at: Any, target: Row, source: Row) -> None:
    target[at] = source[at]


@inline
def copy(target: Row, source: Row) -> None:
    sweep(_copy, len(target), None, (target, source))


@inline
def _add_scaled(at: Any, target: Row, factor: Any, source: Row) -> None:
    target[at] = target[at] + factor * source[at]


@inline
def add_scaled(target: Row, factor: Any, source: Row) -> None:
    sweep(_add_scaled, len(target), None, (target, factor, source))
