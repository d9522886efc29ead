import pytest

from gensim_torchwild.engine.worker_group import ThreadExecutor


@pytest.mark.timeout(60)
def test_a_first_wait_that_is_overdue_as_it_begins_still_ends():
    """On a busy machine the caller can lose its core for longer than it meant to wait."""
    for _ in range(20_000):
        executor = ThreadExecutor(1, pin=False)
        executor._running = 1  # a worker that waits for the caller's next job
        assert not executor.wait(1e-9)
