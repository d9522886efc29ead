"""Steps take turns at the tree while its root is in the common table."""

import time

import numpy as np
import pytest
from kernel_helpers import WORDS, job_of, tables_for, team_of, with_weights

from gensim_torchwild.kernels.compiled import turnstile
from gensim_torchwild.kernels.interface import Settings
from gensim_torchwild.kernels.tables import Lists

pytestmark = pytest.mark.timeout(120)


def member(mode, age=0, size=2):
    settings = Settings(mode, 4, 1, 0, True, private_rows=True)
    tables = tables_for(settings)._replace(paths=Lists(np.arange(WORDS + 1), np.arange(WORDS, dtype=np.uint32) % 2))
    tables = with_weights(tables, nodes=np.zeros((1, settings.hidden), np.float32))
    return team_of(settings, tables, size, age)[0], tables.weights.nodes


@pytest.mark.parametrize(("mode", "tags"), [("skipgram", []), ("cbow", []), ("dbow", [0]), ("dm", [0])])
def test_each_step_goes_in_and_out(mode, tags):
    kernel, _ = member(mode)
    steps = kernel.train(job_of([3, 4, 5] * 100, tags, alpha=0.1)).predictions
    assert kernel.worker.steps.turnstile[0] == 2 * steps > 0


def test_a_private_root_and_a_lone_worker_need_no_turns():
    kernel, _ = member("skipgram", age=10**7)
    steps = kernel.train(job_of([3, 4, 5] * 1000)).predictions
    assert kernel.worker.steps.turnstile[0] < steps / 10
    assert not len(member("skipgram", size=1)[0].worker.steps.turnstile)


def test_a_concatenation_never_waits():
    assert not len(member("concat")[0].worker.steps.turnstile)


def test_a_worker_that_died_in_its_turn_is_passed_over():
    (hindered, nodes), (free, expected) = member("cbow"), member("cbow")
    hindered.worker.steps.turnstile[0] = 1
    for kernel in (hindered, free):
        kernel.train(job_of([3, 4, 5] * 10, alpha=0.1))
    assert hindered.worker.steps.turnstile[0] % 2 == 0 and expected.any() and np.array_equal(nodes, expected)


def test_patience_is_a_workers_own_time_however_busy_the_other_threads_are():
    """The turnstile calls no clock, which would count all threads' time. It gives up after so many looks."""
    kernel, _ = member("cbow")
    kernel.train(job_of([3, 4]))
    kernel.worker.steps.turnstile[0] = 1
    started = time.thread_time()
    kernel.train(job_of([3, 4]))
    assert time.thread_time() - started > turnstile.PATIENCE / 1e10  # no core makes ten looks in a nanosecond
