"""Arithmetic on whole rows of floats."""

from __future__ import annotations

from typing import Any

from ..native.jit import inline
from ..native.primitives import numbers, prefetch, row_at, sums_across, sweep, zeros_for
from ..native.structs import Row

#: The floats of a cache line.
LINE = 16
#: This many floats of a row are prefetched. Past them the CPU's own prefetcher takes over.
_PREFETCHED = 128


@inline
def row_of(table: Any, index: Any, size: int) -> Row:
    return row_at(table, index * size, size)


@inline
def stride_of(size: int) -> int:
    """Return the distance, in floats, between rows of that size which each begin a cache line."""
    return size + -size % LINE


@inline
def prefetch_row(row: Row, size: int, write: bool) -> None:
    """Prefetch a row. The counts are constants, since a loop's branches would cost more than the prefetches."""
    for line in range(4):
        prefetch(row, LINE * line, write)
    if size > 4 * LINE:
        for line in range(4, 7):
            prefetch(row, LINE * line, write)
    prefetch(row, min(size, _PREFETCHED) - 1, write)


@inline
def products(at: Any, rows: Any, other: Row) -> Any:
    return rows[at] * other[at]


@inline
def dot(first: Row, second: Row, size: int) -> Any:
    return numbers(sums_across(sweep(products, size, zeros_for(first), (first, second))))[0]


@inline
def _copy(at: Any, target: Row, source: Row) -> None:
    target[at] = source[at]


@inline
def copy(target: Row, source: Row, size: int) -> None:
    sweep(_copy, size, None, (target, source))


@inline
def _add_scaled(at: Any, target: Row, factor: Any, source: Row) -> None:
    target[at] = target[at] + factor * source[at]


@inline
def add_scaled(target: Row, factor: Any, source: Row, size: int) -> None:
    sweep(_add_scaled, size, None, (target, factor, source))
