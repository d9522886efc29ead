"""Maps over threads."""

import threading
import time

import pytest
from helpers import program, run

from gensim_torchwild.system.threads import threaded_map

pytestmark = pytest.mark.timeout(240)


def test_a_signal_handler_may_save_or_fork_at_any_call():
    program("handler_inside_a_map", timeout=60)


def test_results_and_errors_come_in_order_and_the_threads_end():
    before, read = set(threading.enumerate()), []
    found = threaded_map(
        lambda n: time.sleep(0.01 * (n % 2)) or 12 // (3 - n), (read.append(n) or n for n in range(99)), 2
    )
    assert [next(found) for _ in range(3)] == [4, 6, 12]
    own = set(threading.enumerate()) - before
    with pytest.raises(ZeroDivisionError):
        next(found)
    for thread in own:
        thread.join()
    assert len(own) == 2 and len(read) == 8


def test_where_no_thread_can_start_the_caller_does_the_work(monkeypatch):
    def refuse(self):
        raise RuntimeError("can't create new thread at interpreter shutdown")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert set(threaded_map(lambda _: threading.get_ident(), range(5), 2)) == {threading.get_ident()}


def test_a_handlers_exception_is_not_lost_as_a_thread_starts(monkeypatch):
    def interrupted(self):
        try:
            raise TimeoutError
        except Exception:
            del {}[self]  # as threading does, once the new thread has taken itself off its list

    monkeypatch.setattr(threading.Thread, "start", interrupted)
    with pytest.raises(TimeoutError):
        list(threaded_map(abs, range(5), 2))


def test_an_exit_waits_for_the_work_in_hand_and_not_for_an_abandoned_map():
    script = """
import time
from gensim_torchwild.system.threads import threaded_map
found = threaded_map(lambda n: time.sleep(n) or print(n, flush=True), [0, 1], 2)
next(found)
"""
    assert run("-c", script, timeout=60).stdout.split() == ["0", "1"]
