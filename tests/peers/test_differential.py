"""The first few hundred plans of differential.py."""

import pytest
from differential import PLANS_PER_TABLES, faults


@pytest.mark.parametrize("first", range(0, 400, PLANS_PER_TABLES))
def test_random_plans_agree_with_duckdb(first):
    reports = list(faults(range(first, first + PLANS_PER_TABLES)))
    assert not reports, "\n".join(reports)
