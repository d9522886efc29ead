"""How much of the sum of several ranks' deltas to believe.

Near its goal, each update moves a row a share `alpha * curvature` of the remaining way. After `n` updates a
rank has gone `1 - exp(-x)` of it, where `x = n * alpha * curvature`. One machine making the updates of `k`
ranks would have gone `1 - exp(-k x)`. So the sum of their deltas is scaled by

    (1 - exp(-k x)) / (k (1 - exp(-x)))

which is a plain sum for a rare row, and the mean for one that has settled. The curvature is that of the
second moment of the vectors that the row is multiplied with, and it is large along only a few directions.
Scaling each of its eigenvectors apart is what lets the others learn at full speed; a rule with one factor
for a whole row, such as Adasum, must either overshoot in the few or crawl in the rest.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...kernels.interface import Settings
from ...native.arrays import Array

#: The slope of the sigmoid, over a step's rows. Accuracy changes little from a fifth of this to twice it.
_SLOPE = 0.3
_SAMPLE_FLOATS = 300_000


class Curvature(NamedTuple):
    values: Array
    directions: Array


def damp(total: Array, ranks: Array, steps: Array, curvature: Curvature) -> Array:
    """Scale summed deltas, given for each row how many ranks changed it and `updates * alpha` on each."""
    size = len(curvature.values)
    x = np.outer(steps.astype(np.float32), curvature.values) + np.float32(1e-9)
    k = ranks.astype(np.float32)[:, None]
    factors = np.expm1(-k * x) / (k * np.expm1(-x))
    # A concatenated row is several vectors, each scaled alike.
    turned = (total.reshape(-1, size) @ curvature.directions).reshape(len(total), -1, size) * factors[:, None]
    damped: Array = (turned.reshape(-1, size) @ curvature.directions.T).reshape(total.shape)
    return damped


def _moments(table: Array, rows: Array, weights: Array, size: int) -> tuple[Array, Array]:
    """The weighted mean and second moment of the first of these rows."""
    count = max(_SAMPLE_FLOATS // table.shape[1], 1)
    vectors = table[rows[:count]].reshape(-1, size)
    shares = np.repeat(weights[rows[:count]], table.shape[1] // size).astype(np.float32)
    shares /= max(shares.sum(), 1e-30)
    return shares @ vectors, (vectors.T * shares) @ vectors


def _decompose(moment: Array) -> Curvature:
    values, directions = np.linalg.eigh(np.nan_to_num(moment))
    return Curvature(_SLOPE * values.clip(min=0), directions)


def curvatures(
    settings: Settings, tables: Mapping[str, Array], uses: Mapping[str, tuple[Array, Array]]
) -> dict[str, Curvature]:
    """For each table. `uses` gives a table's rows, most used first, and how much each is used."""
    moments = {name: _moments(tables[name], *uses[name], settings.size) for name in uses}
    nothing = np.zeros((settings.size, settings.size), np.float32)
    of_outputs = sum((moments[name][1] for name in ("nodes", "outputs") if name in moments), nothing)
    mean, hidden = moments.get("words") or moments.get("docs") or (nothing[0], nothing)
    if settings.traits.pools or settings.traits.concatenates:
        count = settings.hidden // settings.size if settings.traits.concatenates else settings.window + 1
        hidden = (hidden + (count - 1) * np.outer(mean, mean)) / count  # of the mean of `count` inputs
        hidden *= count if settings.traits.concatenates else 1 if settings.mean else count**2
    for_inputs, for_outputs = _decompose(of_outputs), _decompose(hidden)
    return {"words": for_inputs, "docs": for_inputs, "ngrams": for_inputs, "nodes": for_outputs, "outputs": for_outputs}
