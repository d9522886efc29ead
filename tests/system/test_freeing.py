"""Python drops an exception that a signal handler raises inside a finalizer, so freeing shared memory runs none."""

import os
import sys

import numpy as np
import pytest
from helpers import ALWAYS, assert_same, built, lee, make, train

from gensim_torchwild.models import tables
from gensim_torchwild.system import memory


@pytest.mark.skipif(not memory.available(), reason="no shared memory")
def test_a_region_is_closed_without_running_python():
    array, events = memory.Region((4, 4), np.float32).private(), []
    descriptor = memory.region_under(array).descriptor
    sys.setprofile(lambda frame, event, _: events.append(event))
    del array
    sys.setprofile(None)
    assert "call" not in events
    with pytest.raises(OSError, match="Bad file descriptor"):
        os.fstat(descriptor)


@pytest.mark.skipif(not memory.available(), reason="no shared memory")
def test_a_table_that_threads_train_leaves_its_region(monkeypatch):
    def regions():
        return sum("memfd:" in os.path.realpath(f"/proc/self/fd/{each}") for each in os.listdir("/proc/self/fd"))

    monkeypatch.setattr(tables, "_LEAST_BYTES", 0)
    before, model = regions(), built("cbow", lee(), backend=ALWAYS)
    table, model.backend = model.wv.vectors, "torchwild"
    assert regions() == before + 2
    train(model, lee(), epochs=2)
    assert regions() == before and model.wv.vectors is table
    assert_same(model, make("cbow", lee()))
