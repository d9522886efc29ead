"""Python drops an exception that a signal handler raises inside a finalizer, so freeing shared memory runs none."""

import os
import sys

import numpy as np
import pytest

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
