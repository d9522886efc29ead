import pytest
from gensim_suite import SUITES, run_suite


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("suite", "way", "processes"),
    [
        *((suite, "subclasses", "always") for suite in SUITES),
        ("fasttext", "patch", "auto"),
        ("vectors and phrases", "patch", "auto"),
    ],
)
def test_gensims_own_tests(suite, way, processes):
    """Word2Vec and Doc2Vec under the patch are in tests/test_package.py."""
    run_suite(suite, way, processes)
