"""How much to believe of changes that several trainers made to one row, each without seeing the others'.

Near its goal, each update moves a row a share `alpha * curvature` of the remaining way. After `n` updates a trainer
has gone `1 - exp(-x)` of it, where `x = n * alpha * curvature`. One trainer making the updates of `k` would have
gone `1 - exp(-k x)`. So each of their changes is scaled by

    (1 - exp(-k x)) / (k (1 - exp(-x)))

which makes a plain sum for a rare row, and the mean for one that has settled. Workers and ranks both merge so.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..native.jit import inline

_F = np.float32


@inline
def _spent(x: Any) -> Any:
    """Return `x / (1 - exp(-x))`, within 1%."""
    return x + _F(1) / (_F(1) + x * (_F(1 / 2) + x * (_F(1 / 6) + x * _F(1 / 24))))


@inline
def believed_share(x: Any, trainers: Any) -> Any:
    """Return the factor by which each trainer's change is scaled. Both arguments are float32."""
    return _spent(x) / _spent(x * trainers)
