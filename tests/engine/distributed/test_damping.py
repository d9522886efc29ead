"""The curvature by which each table's merged changes are damped."""

import numpy as np
import pytest
from helpers import built, lee

from gensim_torchwild import Torchwild
from gensim_torchwild.engine.distributed.damping import curvatures
from gensim_torchwild.models.training.spec import describe


@pytest.mark.parametrize("mode, along_nodes", [("skipgram", 99), ("cbow", 19.8)])
def test_a_table_is_stiff_along_the_rows_that_it_meets(mode, along_nodes):
    """The values are those with which docs/distributed.md was measured."""
    settings = describe(built(mode, lee(), hs=1, negative=5), Torchwild()).settings
    axes = np.eye(settings.size, dtype=np.float32)
    tables = {"words": 2 * axes[:1], "outputs": axes[1:2], "nodes": 3 * axes[2:3]}
    found = curvatures(settings, tables, dict.fromkeys(tables, np.zeros(4, np.int64)))
    for name, expected in {"words": [0, 1.875, along_nodes], "outputs": [0.4, 0, 0], "nodes": [1.12, 0, 0]}.items():
        along_axes = found[name].values[:-1] @ found[name].directions ** 2
        assert along_axes[:3] == pytest.approx(expected, abs=1e-4) and not along_axes[3:].any()
