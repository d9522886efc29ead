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

from ...kernels.damping import believed_share
from ...kernels.interface import Settings
from ...kernels.rows import add_scaled, dot, row_of
from ...native.jit import inline
from ...native.primitives import as_floats
from ...native.structs import Float32s
from ...system.arrays import Array

#: The slopes of the sigmoid: summed over a target and its negatives, and at one node of a path of the usual length.
_SAMPLING_SLOPE, _NODE_SLOPE, _NODES = 0.75, 0.2, 11
#: Measured corrections to the curvature of input and of output rows. Without them inputs grow at the outputs' cost,
#: and similarities suffer.
_OF_INPUTS, _OF_OUTPUTS = 2.5, 0.8
#: Those of a tree, whose nodes overshoot sooner. A pooled input is a small part of what predicts, and needs none.
_OF_TREE_INPUTS, _OF_NODES = 5.0, 1.4
_SAMPLE_FLOATS = 150_000
#: The stiffest directions, which are scaled apart.
STIFF = 15


class Curvature(NamedTuple):
    values: Array  # along each direction, and then along all others
    directions: Array  # one a row


@inline
def damp(total: Float32s, curvature: Curvature, ranks: Any, steps: Any, along: Array) -> None:
    """Scale a sum of deltas, given how many ranks changed the row and `updates * alpha` on each."""
    (stiff, size), directions = curvature.directions.shape, as_floats(curvature.directions)
    others = believed_share(curvature.values[stiff] * steps, ranks)
    for number in range(len(total) // size):  # a concatenated row is several vectors, each scaled alike
        vector = row_of(total, number, size)
        for k in range(stiff):
            extra = believed_share(curvature.values[k] * steps, ranks) - others
            along[k] = extra * dot(vector, row_of(directions, k, size), size)
        add_scaled(vector, others - np.float32(1), vector, size)
        for k in range(stiff):
            add_scaled(vector, along[k], row_of(directions, k, size), size)


def _moments(table: Array, rows: Array, size: int) -> tuple[Array, Array]:
    """The mean and the second moment of the first of these rows."""
    vectors = table[rows[: max(_SAMPLE_FLOATS // table.shape[1], 1)]].reshape(-1, size)
    return vectors.mean(axis=0), vectors.T @ vectors / len(vectors)


def decompose(moment: Array) -> Curvature:
    size, (values, vectors) = len(moment), np.linalg.eigh(np.nan_to_num(moment))
    values, stiff = values[::-1].clip(min=0), min(size, STIFF)
    values = np.r_[values[:stiff], values[stiff:].mean() if size > stiff else 0]
    return Curvature(values.astype(np.float32), np.array(vectors.T[::-1][:stiff], np.float32, order="C"))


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
