import pytest
from gensim_suite import run_suite


@pytest.mark.timeout(900)
@pytest.mark.parametrize(("way", "processes"), [("subclasses", "auto"), ("subclasses", "always"), ("patch", "auto")])
def test_gensims_own_tests(way, processes):
    """The patch with processes="always" is in tests/test_package.py."""
    run_suite(way, processes)
