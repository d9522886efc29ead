"""How much to believe of changes that several trainers made to one row, each without seeing the others'.

Near its goal, each update moves a row a share `alpha * curvature` of the remaining way. After `n` updates a trainer
has gone `1 - exp(-x)` of it, where `x = n * alpha * curvature`. One trainer making the updates of `k` would have
gone `1 - exp(-k x)`. So each of their changes is scaled by

    (1 - exp(-k x)) / (k (1 - exp(-x)))

which makes a plain sum for a rare row, and the mean for one that has settled. Workers and ranks both merge so.
"""

from __future__ import annotations

from typing import Any

from numba.types import float32

from ..native.vectors import I32, Lanes, primitive


def _spent(lanes: Lanes, x: Any) -> Any:
    """`x / (1 - exp(-x))`, within 1%."""
    series = lanes.polynomial(x, 1 / 24, 1 / 6, 1 / 2, 1)
    return lanes.builder.fadd(x, lanes.builder.fdiv(lanes.constant(1), series))


def believed(lanes: Lanes, x: Any, trainers: Any) -> Any:
    return lanes.builder.fdiv(_spent(lanes, x), _spent(lanes, lanes.builder.fmul(x, trainers)))


@primitive(float32(float32, float32))
def believed_share(builder: Any, x: Any, trainers: Any) -> Any:
    lanes = Lanes(builder, 1)
    return builder.extract_element(believed(lanes, lanes.splat(x), lanes.splat(trainers)), I32(0))
