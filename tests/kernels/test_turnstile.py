"""Turns at the root of the tree. Every path is the root alone, and the one input is small and never changes."""

import dataclasses
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from kernel_helpers import WORDS, job_of, tables_for, team_of, with_weights

from gensim_torchwild.kernels.compiled.loops import INTERVAL
from gensim_torchwild.kernels.interface import Settings
from gensim_torchwild.kernels.tables import Lists, Locks

SETTINGS = Settings("dbow", 100, 0, 0, True, private_rows=True)
OLD, COUNTER = 10**7, -24


def team(settings=SETTINGS, size=2, age=OLD):
    tables = tables_for(settings)._replace(locks=Locks(np.float32([0]), np.float32([0])))
    tables = tables._replace(paths=Lists(np.arange(WORDS + 1), np.full(WORDS, 2 * (WORDS - 1) + 1, np.uint32)))
    tables = with_weights(tables, nodes=np.zeros((WORDS, settings.size), np.float32))
    tables.weights.docs[:] = 2.0**-20
    kernels = team_of(settings, tables, size, age)
    return kernels, tables.weights.nodes[-1], kernels[0]._peers.counters


def turns(alpha, tags=(0,), **options):
    kernels, _, counters = team(**options)
    kernels[0].train(job_of([3] * 1000, tags, alpha))
    return counters[COUNTER] / 2


def test_steps_take_turns_only_while_the_root_is_common():
    assert turns(0.1) == turns(0.025, age=0) == 1000
    assert turns(0.025, settings=dataclasses.replace(SETTINGS, private_rows=False)) == 1000
    assert turns(0.025) == INTERVAL  # until its first review


def test_a_lone_worker_and_the_steps_of_a_window_take_none():
    assert turns(0.1, size=1) == 0
    assert turns(0.1, (), settings=dataclasses.replace(SETTINGS, mode="skipgram", window=2)) == 0


@pytest.mark.timeout(120)
def test_a_worker_that_died_inside_stops_nobody():
    (usual, _), expected, _ = team()
    (kernel, _), root, counters = team()
    counters[COUNTER] = 7
    for each in (usual, kernel):
        each.train(job_of([3] * 100, [0], 0.1))
    assert (root == expected).all() and root.all() and counters[COUNTER] == 8 + 200


@pytest.mark.timeout(120)
def test_two_workers_lose_no_update_of_the_root():
    """One that is stopped inside can lose some, so most trials count and not all."""
    job = job_of([3] * 60_000, [0], 0.1)
    (alone,), expected, _ = team(size=1)
    for _ in range(2):
        alone.train(job)

    def whole():
        (kernels, root, _), start = team(), threading.Barrier(2)
        list(threads.map(lambda kernel: (start.wait(), kernel.train(job)), kernels))
        return (root == expected).all()

    with ThreadPoolExecutor(2) as threads:
        assert sum(whole() for _ in range(41)) > 20


@pytest.mark.timeout(120)
def test_patience_is_counted_by_the_clock():
    (kernel, _), _, counters = team()
    kernel.train(job_of([3], [0], 0.1))
    counters[COUNTER], started = 7, time.process_time()
    kernel.train(job_of([3], [0], 0.1))
    assert time.process_time() - started >= 0.001
