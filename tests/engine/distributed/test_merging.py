"""Merging replicas, within one process."""

import numpy as np
import pytest

from gensim_torchwild.engine.distributed.damping import decompose
from gensim_torchwild.engine.distributed.merging import Replica, new_records


def replicas(count, rows, width, stiff=()):
    found = [Replica(np.zeros((rows, width), np.float32)) for _ in range(count)]
    for replica in found:
        replica.curvature = decompose(np.diag(np.float32(np.isin(np.arange(width), stiff))))
    return found


def merge(ranks, at_rest=True, meanwhile=lambda: None):
    ids = np.arange(len(ranks[0].base))
    sent = [replica.changes(ids) for replica in ranks]
    agreed = ranks[0].combine(len(ids), [changes.records for changes in sent], 0.025)
    meanwhile()
    for replica, changes in zip(ranks, sent, strict=True):
        replica.adopt(changes, agreed, at_rest)


@pytest.mark.parametrize("width", [2, 19, 100])
def test_deltas_are_averaged_where_a_row_has_settled_and_summed_elsewhere(width):
    first, idle, second = ranks = replicas(3, 6, width, stiff=[width - 1])
    first.updates[:] = second.updates[:] = [1e6, 1e-6, 1e6, 0, 0, 1e6]
    first.weights[[0, 1, 5], -2:] = [[1, 4], [2, 2], [3, 4]]
    second.weights[[0, 1, 2], -2:] = [[1, 2], [2, 2], [7, 8]]
    merge(ranks)
    np.testing.assert_allclose(idle.weights[:, -2:], [[2, 3], [4, 4], [7, 8], [0, 0], [0, 0], [3, 4]], atol=0.05)
    assert not idle.weights[:, :-2].any()
    assert len({table.tobytes() for replica in ranks for table in (replica.weights, replica.base)}) == 1


@pytest.mark.parametrize("width", [1, 7, 8, 9, 100, 301])
def test_a_change_arrives_within_half_a_step_and_the_rest_is_kept(width):
    sender, receiver = ranks = replicas(2, 50, width)
    change = sender.weights[:] = np.random.default_rng(0).normal(size=(50, width)).astype(np.float32)
    step = np.abs(change).max(axis=1, keepdims=True) / 127
    for merges in (1, 2):
        merge(ranks, at_rest=False)
        assert (np.abs(receiver.weights - change) <= 0.501 * step / 254 ** (merges - 1) + 1e-6).all()
        np.testing.assert_allclose(sender.weights, change, atol=1e-5)


def test_a_hundred_floats_travel_in_112_bytes():
    assert new_records(1, 100).nbytes == 112


def test_a_merge_keeps_what_workers_add_meanwhile():
    first, second = ranks = replicas(2, 2, 3)
    first.weights[1], second.weights[1] = [7, 0, 0], [0, 7, 0]
    merge(ranks, at_rest=False, meanwhile=lambda: np.add.at(first.weights, (slice(None), 2), 5))
    np.testing.assert_allclose(first.weights, [[0, 0, 5], [7, 7, 5]], atol=1e-5)
    np.testing.assert_allclose(first.base, [[0, 0, 0], [7, 7, 0]], atol=1e-5)


def test_a_row_that_has_diverged_does_so_on_every_rank():
    first, second = ranks = replicas(2, 1, 20)
    first.weights[0, 3] = np.nan
    merge(ranks)
    assert np.isnan(first.weights).any() and np.isnan(second.weights).any()


def test_rows_and_records_are_checked():
    (replica,), (wider,) = replicas(1, 4, 3), replicas(1, 4, 30)
    replica.weights[:] = wider.weights[:] = 1
    everything, one = replica.changes(np.arange(4)), replica.changes(np.array([0]))
    for attempt in (
        lambda: replica.changes(np.array([4])),
        lambda: replica.changes(np.array([-1])),
        lambda: replica.combine(3, [everything.records], 0.025),
        lambda: replica.adopt(one, everything.records, True),
        lambda: replica.adopt(everything, wider.changes(np.arange(4)).records, True),
    ):
        with pytest.raises(ValueError, match="refusing"):
            attempt()


def test_the_documents_that_tell_the_curvature_are_those_in_training():
    (replica,), random = replicas(1, 100_000, 2), np.random.default_rng(0)
    assert len(replica.changed_rows(random)) > 1000
    replica.weights[50:100] = 1
    found = replica.changed_rows(random)
    assert len(found) > 20 and replica.weights[found].all()
