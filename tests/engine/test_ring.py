"""The order in which jobs train, when a worker loses its core."""

import threading
import time

import numpy as np
import pytest
from helpers import lee, make

from gensim_torchwild.engine import ring as ring_module
from gensim_torchwild.engine.ring import Ring, Shape
from gensim_torchwild.kernels.compiled.kernel import CompiledKernel
from gensim_torchwild.kernels.interface import Job
from gensim_torchwild.system import machine

pytestmark = pytest.mark.timeout(120)


@pytest.fixture
def ring():
    return Ring(np.zeros(Shape(2, 64).size, np.uint8), Shape(2, 64))


def test_a_worker_that_sleeps_holds_no_job(ring, monkeypatch):
    taken = []

    def meanwhile(seconds):
        monkeypatch.undo()
        ring.offer(Job(np.int32([7]), np.int64([1])))
        ring.close()
        taken.append(ring.take())

    monkeypatch.setattr(ring_module.time, "sleep", meanwhile)
    assert ring.take() is None and taken[0].words.tolist() == [7]


@pytest.mark.parametrize(("rate", "waits"), [(0.03, False), (0.01, False), (0.009, True), (0, True)])
def test_a_job_waits_only_for_one_of_over_twice_its_rate_and_not_past_a_stop(ring, monkeypatch, rate, waits):
    monkeypatch.setattr(ring_module.time, "sleep", lambda seconds: ring.stop())
    ring.begin(0, 0.02)
    ring.begin(1, rate)
    assert ring.stop_flag[0] == waits


def test_a_run_ends_on_its_small_steps_though_its_first_job_is_held_up(monkeypatch):
    train, ended, others = CompiledKernel.train, [], threading.Event()

    def held_up(self, job):
        if job.number == 0:
            assert others.wait(60)
            time.sleep(0.5)
        tally = train(self, job)
        ended.append(job.alphas[0])
        others.set()
        return tally

    monkeypatch.setattr(CompiledKernel, "train", held_up)
    monkeypatch.setattr(machine, "usable_cpus", lambda: 2)
    make("cbow", lee(), workers=2, epochs=1, alpha=0.04, batch_words=2000)
    place = ended.index(0.04)
    assert place > 0 and min(ended[:place]) >= 0.02 and ended[-1] < 0.004
