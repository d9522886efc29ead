"""A signal handler's exception can come at any instruction. It must leave no descriptor open."""

import contextlib
import gc
import itertools
import sys

import psutil
import pytest

from gensim_torchwild.engine.processes import channel
from gensim_torchwild.system import memory


def interrupt(action, after):
    """Whether it had that many instructions."""
    steps = itertools.count()

    def handler(frame, event, argument):
        frame.f_trace_opcodes = True
        if event == "opcode" and next(steps) == after:
            raise KeyboardInterrupt
        return handler if frame.f_globals["__name__"].startswith("gensim_torchwild") else None

    with contextlib.suppress(KeyboardInterrupt):
        try:
            sys.settrace(handler)
            action()
        finally:
            sys.settrace(None)
    return next(steps) > after


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning", "ignore::ResourceWarning")
@pytest.mark.parametrize("what", ["socket", "region"])
def test_an_interruption_leaves_none_open(what):
    ends = channel.pair()
    actions = {"socket": lambda: channel._as_socket(ends[0]).close(), "region": lambda: memory.Region((9,), int)}
    gc.collect()
    before, after = psutil.Process().num_fds(), 0
    while interrupt(actions[what], after):
        after += 1
    gc.collect()
    assert after > 9 and psutil.Process().num_fds() == before
