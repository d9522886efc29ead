"""Machines that are larger than this one, or of another kind, each by a mock."""

import configparser

import numpy as np
import pytest
from helpers import ROOT, lee, make
from packaging.requirements import Requirement

from gensim_torchwild import KeyedVectors
from gensim_torchwild.engine.ring import Ring
from gensim_torchwild.engine.worker_group import ThreadExecutor
from gensim_torchwild.system import blas, machine
from gensim_torchwild.vectors.neighbours import Search


@pytest.mark.parametrize(("queries", "threads"), [(1, 1), (1000, 15), (100_000, 64)])
def test_a_search_on_192_cores(monkeypatch, queries, threads):
    seen = []

    def spy(function, items, threads):
        seen.append((threads, items.step))
        yield from map(function, items)

    monkeypatch.setattr(machine, "usable_cpus", lambda: 192)
    monkeypatch.setattr(blas, "one_thread_each", spy)
    vectors = KeyedVectors(2)
    vectors.add_vectors(["a", "b"], np.eye(2))
    assert (vectors.most_similar_batch(np.full((queries, 2), [0.1, 0.5]), 1)[0] == "b").all()
    ((used, in_a_part),) = seen
    assert used == threads and min(queries, 64) <= in_a_part <= Search.QUERIES


def test_the_caller_makes_no_timed_wait_while_it_has_jobs_to_give(monkeypatch):
    """On Windows such a wait lasts for 15.6 ms, in which a large team empties the ring."""
    events, wait, offer = [], ThreadExecutor.wait, Ring.offer
    monkeypatch.setattr(ThreadExecutor, "wait", lambda self, seconds: events.append(seconds) or wait(self, seconds))
    monkeypatch.setattr(
        Ring, "offer", lambda self, job: events.append("taken" if offer(self, job) else "full") or events[-1] == "taken"
    )
    make("skipgram", lee() * 20, epochs=1, vector_size=100)
    while_feeding = events[: len(events) - events[::-1].index("taken")]
    assert "full" in while_feeding and set(while_feeding) == {"taken", "full", 0}


@pytest.mark.parametrize(("system", "cpu", "allowed"), [("darwin", "x86_64", False), ("darwin", "arm64", True)])
def test_an_intel_mac_gets_a_numba_that_has_a_wheel(system, cpu, allowed):
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    needs = map(Requirement, setup["options"]["install_requires"].strip().splitlines())
    there = {"sys_platform": system, "platform_machine": cpu}
    ranges = [
        need.specifier for need in needs if need.name == "numba" and (not need.marker or need.marker.evaluate(there))
    ]
    assert all("0.62.1" in each for each in ranges) and all("0.63.0" in each for each in ranges) == allowed
