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

#: The slope of the sigmoid, summed over a target and its negatives.
_SLOPE = 0.75
#: Measured corrections to the curvature of input and of output rows. Without them inputs grow at the outputs' cost,
#: and similarities suffer.
_OF_INPUTS = 1.8
_OF_OUTPUTS = 0.6
#: A believed share above this counts as 1, within the formula's own error.
_ALL = 0.99
#: This many of the directions with the most curvature are scaled apart.
STIFF = 15


class Curvature(NamedTuple):
    values: Array  # along each direction, and then along all others
    directions: Array  # one a row


@inline
def damp(total: Float32s, curvature: Curvature, ranks: Any, steps: Any, along: Array) -> None:
    """Scale a sum of deltas, given how many ranks changed the row and `updates * alpha` on each."""
    (stiff, size) = curvature.directions.shape
    directions = as_floats(curvature.directions)
    if believed_share(curvature.values[0] * steps, ranks) > _ALL:  # as for most rows
        return
    others = believed_share(curvature.values[stiff] * steps, ranks)
    vector = row_of(total, 0, size)
    for k in range(stiff):
        extra = believed_share(curvature.values[k] * steps, ranks) - others
        along[k] = extra * dot(vector, row_of(directions, k, size), size)
    add_scaled(vector, others - np.float32(1), vector, size)
    for k in range(stiff):
        add_scaled(vector, along[k], row_of(directions, k, size), size)


def decompose(moment: Array) -> Curvature:
    size = len(moment)
    (values, vectors) = np.linalg.eigh(np.nan_to_num(moment))
    values = values[::-1].clip(min=0)
    stiff = min(size, STIFF)
    values = np.r_[values[:stiff], values[stiff:].mean() if size > stiff else 0]
    return Curvature(values.astype(np.float32), np.array(vectors.T[::-1][:stiff], np.float32, order="C"))


def curvatures(settings: Settings, tables: Mapping[str, Array], samples: Mapping[str, Array]) -> dict[str, Curvature]:
    """Return the curvature of each table. `samples` holds rows of each, drawn in proportion to their use."""
    inputs = "words" if "words" in samples else "docs"
    vectors = (tables[name][samples[name]] for name in (inputs, "outputs"))
    hidden, outputs = (each.T @ each / len(each) for each in vectors)
    found = dict.fromkeys(("words", "docs"), decompose(_SLOPE * _OF_INPUTS * outputs))
    return found | {"outputs": decompose(_SLOPE * _OF_OUTPUTS / (1 + settings.negative) * hidden)}
