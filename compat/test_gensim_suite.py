import pytest
from gensim_suite import SUITES, run_suite


@pytest.mark.timeout(900)
@pytest.mark.parametrize(("way", "processes"), [("subclasses", "always"), ("patch", "auto")])
@pytest.mark.parametrize("suite", SUITES)
def test_gensims_own_tests(suite, way, processes):
    run_suite(suite, way, processes)
