"""The curvature by which each table's merged changes are damped."""

import numpy as np
import pytest
from helpers import built, lee

from gensim_torchwild import Torchwild
from gensim_torchwild.engine.distributed.damping import curvatures
from gensim_torchwild.models.training.spec import describe


def test_a_table_is_stiff_along_the_rows_that_it_meets():
    """The values are those with which docs/distributed.md was measured."""
    settings = describe(built("skipgram", lee()), Torchwild()).settings
    axes = np.eye(settings.size, dtype=np.float32)
    tables = {"words": 2 * axes[:1], "outputs": axes[1:2]}
    found = curvatures(settings, tables, dict.fromkeys(tables, np.zeros(4, np.int64)))
    for name, expected in {"words": [0, 1.35, 0], "outputs": [0.3, 0, 0]}.items():
        along_axes = found[name].values[:-1] @ found[name].directions ** 2
        assert along_axes[:3] == pytest.approx(expected, abs=1e-4) and not along_axes[3:].any()
