"""What the modes have in common: windows, and predictions from a list of input rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...native.jit import inline
from ...system.arrays import Array
from ..sampling import draw_radius
from . import plan
from .descent import BLOCK
from .hot_rows import claim_row, common_row
from .outputs import list_path, prefetch_path, sample, vector
from .plan import INPUT_MARKS, WARM, Pool, Prediction
from .state import ERROR, HIDDEN, ZEROS, Model, Scratch, Strand

_F = np.float32
_U = np.uint64


@inline
def lock(locks: Array, index: Any) -> Any:
    if len(locks) == 1:
        return locks[0]
    return locks[_U(index) if index < len(locks) else _U(index) % _U(len(locks))]


@inline
def word_at(scratch: Scratch, position: int) -> Any:
    """In whichever text. Past the end of them all, the last word."""
    return scratch.kept[_U(min(position, scratch.counters[0].kept - 1))]


@inline
def draw_window(model: Model, scratch: Scratch, strand: Strand) -> None:
    radius = draw_radius(scratch.streams, strand.centre, model.window, model.shrink_windows)
    strand.start = max(strand.centre - radius, strand.begin)
    strand.words = min(strand.centre + radius + 1, strand.end) - strand.start - 1


@inline
def neighbour(start: int, k: int, centre: int) -> int:
    """The position of word `k` of a window."""
    return start + k + (start + k >= centre)


@inline
def path_to(model: Model, scratch: Scratch, position: int, steps: int) -> tuple[int, int]:
    """`list_path` for the word at a position."""
    prefetch_path(model, word_at(scratch, position + 4), word_at(scratch, position + 8))
    return list_path(model, scratch, scratch.kept[_U(position)], steps)


@inline
def input_row(model: Model, scratch: Scratch, key: Any) -> tuple[int, Any, int]:
    """For a word or `~tag` that the next step takes: its row, its lock factor, and the steps since one last took it."""
    if key >= 0:
        row, factor = claim_row(model.words, key, 1), lock(model.word_locks, key)
    else:
        row, factor = common_row(model.docs, ~key), lock(model.doc_locks, ~key)
    clear = plan.mark(scratch.plan, INPUT_MARKS, key, scratch.plan.head[0].steps)
    plan.fetch(scratch.plan, row, clear > model.warm)
    return row, factor, clear


@inline
def list_window(model: Model, scratch: Scratch, strand: Strand, first: int, clear: int) -> int:
    """From that place on, list the `input_row` of each word of the window. Gives `clear`, or their fewest steps."""
    head, centre, position = scratch.plan.head[0], strand.centre, strand.start
    now, fetches = head.steps, head.fetch_count
    for place in range(first, first + strand.words):
        position += position == centre
        word = np.int64(np.uint32(scratch.kept[_U(position)]))
        row, between = claim_row(model.words, word, 1), plan.mark(scratch.plan, INPUT_MARKS, word, now)
        plan.list_row(scratch.plan, place, row, lock(model.word_locks, word))
        fetches = plan.fetch_after(scratch.plan, fetches, row, between > WARM)
        position, clear = position + 1, min(clear, between)
    head.fetch_count = fetches
    return clear


@inline
def predict_centre(model: Model, scratch: Scratch, strand: Strand, rows: tuple[int, int, int], clear: int) -> None:
    """The mean or the sum of the rows that were just listed predicts the centre. See `plan.step` for `clear`.

    `rows` says how many they are, how many of them take the error, and how many inputs they stand for.
    """
    head, (listed, learners, count), zeros = scratch.plan.head[0], rows, vector(scratch, ZEROS)
    hidden, error = vector(scratch, HIDDEN + head.steps % BLOCK), vector(scratch, ERROR + head.steps % BLOCK)
    first, fraction, word, base = head.listed, _F(1) / _F(max(count, 1)), scratch.kept[_U(strand.centre)], zeros
    forward, backward = (fraction, _F(1)) if model.mean else (_F(1), fraction)
    head.listed = first + listed
    if model.hs:
        path, length = path_to(model, scratch, strand.centre, 1)
        waits = model.one_error and model.negative > 0
        pool = Pool(first, listed, 0 if waits else learners, forward)
        plan.make_room(scratch.plan)
        prediction = Prediction(hidden, error, zeros, backward, strand.alpha, pool)
        plan.step(scratch.plan, path, length, 0, model.tree_misses, prediction, 0)
        base = error if waits else zeros
    if model.negative:
        prediction = Prediction(hidden, error, base, backward, strand.alpha, Pool(first, listed, learners, forward))
        sample(model, scratch, strand, word, prediction, clear)
    scratch.counters[0].predictions += 1
