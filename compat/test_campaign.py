"""A thousand signals, forks and reads at random moments."""

import ast

import pytest
from helpers import program


@pytest.mark.timeout(1800)
def test_no_row_is_lost_and_nothing_is_left_behind():
    counts = ast.literal_eval(program("campaign", 1000, 2, timeout=1700).stdout)
    print(counts)
    assert sum(counts.values()) == 1000 and len(counts) == 7
