"""Merging replicas, within one process."""

import numpy as np
import pytest

from gensim_torchwild.engine.distributed.damping import Curvature
from gensim_torchwild.engine.distributed.merging import Replica, Rows, combine


def test_deltas_are_averaged_where_a_row_has_settled_and_summed_elsewhere():
    replica = Replica(np.zeros((6, 2), np.float32))
    replica.updates[:] = [1e6, 0, 1e6, 0, 0, 1e6]
    replica.curvature = Curvature(np.float32([1, 0]), np.float32([[0, 1], [1, 0]]))  # stiff along the second axis
    first = Rows(np.array([0, 1, 5]), np.float32([[1, 4], [2, 2], [3, 4]]))
    second = Rows(np.array([0, 1, 2]), np.float32([[1, 2], [2, 2], [7, 8]]))
    ids, values = combine([first, Rows(np.zeros(0, int), np.zeros((0, 2), np.float32)), second], replica, 0.025)
    assert ids.tolist() == [0, 1, 2, 5]
    np.testing.assert_allclose(values, [[2, 3], [4, 4], [7, 8], [3, 4]], rtol=1e-5)


def test_a_merge_keeps_what_workers_add_meanwhile():
    replica = Replica(np.ones((4, 3), np.float32))
    replica.weights[2] = [1, 1, 4]
    snapshot, deltas = replica.changes(np.array([0, 2, 3]))
    assert (snapshot.ids.tolist(), snapshot.values.tolist(), deltas.values.tolist()) == ([2], [[1, 1, 4]], [[0, 0, 3]])
    replica.adopt(Rows(np.array([1, 2]), np.full((2, 3), 7, np.float32)))
    assert replica.weights[1:].tolist() == [[7, 7, 7], [7, 7, 10], [1, 1, 1]] and (replica.base[1:3] == 7).all()
    for ids, width in (([4], 3), ([-1], 3), ([0], 2)):
        with pytest.raises(ValueError, match="refusing"):
            replica.adopt(Rows(np.array(ids), np.zeros((1, width), np.float32)))
