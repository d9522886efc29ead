"""How much of the sum of several ranks' deltas to believe.

`kernels.damping` has the rule. The curvature in it is the second moment of the vectors that the row is multiplied
with, and it is large along only a few directions.
Scaling each of those apart is what lets the others learn at full speed; a rule with one factor for a whole row,
such as Adasum, must either overshoot in the few or crawl in the rest.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numba.types import float32, int64, void

from ...kernels.damping import believed
from ...kernels.interface import Settings
from ...native.jit import inline
from ...native.simd import address_of
from ...native.vectors import F32, I64, Lanes, buffer, item, loop, pick, primitive, sweep, variable
from ...system.arrays import Array, aligned

#: The slopes of the sigmoid: summed over a target and its negatives, and at one node of a path of the usual length.
_SAMPLING_SLOPE, _NODE_SLOPE, _NODES = 0.75, 0.2, 11
#: Measured corrections to the curvature of input and of output rows. Without them inputs grow at the outputs' cost,
#: and similarities suffer.
_OF_INPUTS, _OF_OUTPUTS = 2.5, 0.8
#: Those of a tree, whose nodes overshoot sooner. A pooled input is a small part of what predicts, and needs none.
_OF_TREE_INPUTS, _OF_NODES = 5.0, 1.4
_SAMPLE_FLOATS = 150_000
#: The lanes of one vector: the stiffest directions, and a last for all the others.
_LANES = 16
_SUMS = 4  # of the projection, which do not wait for each other


class Curvature(NamedTuple):
    values: Array  # `_LANES` of them
    directions: Array  # one a row; the last is zeros
    transposed: Array  # with rows of zeros up to a multiple of `_SUMS`


@primitive(void(int64, int64, int64, int64, int64, float32, float32))
def _damp(
    builder: Any, total: Any, size: Any, values: Any, directions: Any, transposed: Any, ranks: Any, steps: Any
) -> None:
    lanes = Lanes(builder, _LANES)
    x = builder.fmul(lanes.load(values), lanes.splat(steps))
    factors = believed(lanes, x, lanes.splat(ranks))
    sums = [variable(builder, lanes.type(None)) for _ in range(_SUMS)]
    with loop(builder, I64(0), size, _SUMS) as first:
        for k, partial in enumerate(sums):
            at = builder.add(first, I64(k))
            column = Lanes(builder, _LANES, builder.mul(at, I64(_LANES))).load(transposed)
            builder.store(lanes.fma(lanes.splat(item(builder, total, F32, at)), column, builder.load(partial)), partial)
    along = builder.fadd(*(builder.fadd(*map(builder.load, pair)) for pair in (sums[:2], sums[2:])))
    corrections = buffer(builder, _LANES)
    lanes.store(corrections, builder.fmul(along, builder.fsub(factors, pick(builder, factors, [_LANES - 1] * _LANES))))
    for part in sweep(builder, size):
        damped = builder.fmul(part.load(total), pick(builder, factors, [_LANES - 1] * part.width))
        for k in range(_LANES - 1):
            direction = builder.add(directions, builder.mul(size, I64(4 * k)))
            damped = part.fma(part.splat(item(builder, corrections, F32, I64(k))), part.load(direction), damped)
        part.store(total, damped)


def new_total(width: int) -> Array:
    """A row of zeros for `damp`, which reads a little past its end."""
    return aligned(width + _SUMS, np.float32)


@inline
def damp(total: int, width: int, curvature: Curvature, ranks: Any, steps: Any) -> None:
    """Scale a sum of deltas, given how many ranks changed the row and `updates * alpha` on each."""
    size = curvature.directions.shape[1]
    arrays = address_of(curvature.values), address_of(curvature.directions), address_of(curvature.transposed)
    for at in range(0, width, size):  # a concatenated row is several vectors, each scaled alike
        _damp((total + 4 * at, size, arrays, ranks, steps))


def _moments(table: Array, rows: Array, size: int) -> tuple[Array, Array]:
    """The mean and the second moment of the first of these rows."""
    vectors = table[rows[: max(_SAMPLE_FLOATS // table.shape[1], 1)]].reshape(-1, size)
    return vectors.mean(axis=0), vectors.T @ vectors / len(vectors)


def decompose(moment: Array) -> Curvature:
    size, (values, vectors) = len(moment), np.linalg.eigh(np.nan_to_num(moment))
    values, stiff = values[::-1].clip(min=0), min(size, _LANES - 1)
    found = Curvature(
        np.full(_LANES, values[stiff:].mean() if size > stiff else 0, np.float32),
        np.zeros((_LANES, size), np.float32),
        aligned((size + -size % _SUMS) * _LANES, np.float32).reshape(-1, _LANES),
    )
    found.values[:stiff], found.directions[:stiff] = values[:stiff], vectors.T[::-1][:stiff]
    found.transposed[:size] = found.directions.T
    return found


def curvatures(settings: Settings, tables: Mapping[str, Array], samples: Mapping[str, Array]) -> dict[str, Curvature]:
    """For each table. `samples` holds rows of each, drawn in proportion to their use."""
    moments = {name: _moments(tables[name], rows, settings.size) for name, rows in samples.items()}
    of_path = _NODE_SLOPE * _NODES * (1 if settings.traits.pools else _OF_TREE_INPUTS)
    slopes = {"nodes": of_path, "outputs": _SAMPLING_SLOPE * _OF_INPUTS}
    nothing = np.zeros((settings.size, settings.size), np.float32)
    of_outputs = sum((slope * moments[name][1] for name, slope in slopes.items() if name in moments), nothing)
    mean, hidden = moments.get("words") or moments.get("docs") or (nothing[0], nothing)
    if settings.traits.pools or settings.traits.concatenates:
        count = settings.hidden // settings.size if settings.traits.concatenates else settings.window + 1
        hidden = (hidden + (count - 1) * np.outer(mean, mean)) / count  # of the mean of `count` inputs
        hidden *= count if settings.traits.concatenates else 1 if settings.mean else count**2
    for_inputs, for_outputs = decompose(of_outputs), decompose(hidden)
    return dict.fromkeys(("words", "docs", "ngrams"), for_inputs) | {
        name: for_outputs._replace(values=np.float32(slope) * for_outputs.values)
        for name, slope in (
            ("nodes", _NODE_SLOPE * _OF_NODES),
            ("outputs", _SAMPLING_SLOPE / (1 + settings.negative) * _OF_OUTPUTS),
        )
    }
