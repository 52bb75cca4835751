"""A filter on row_number thins the window's input, and must not change its result."""

import random

import pytest
from helpers import lines, spillway, write


@pytest.mark.parametrize("order", ['col("n")', '-col("n")', 'col("s")', '[col("n") % 3, col("s")]'])
@pytest.mark.parametrize("test", ["<= 3", "== 2", "< 2"])
def test_first_rows_of_each_partition(order, test):
    draw = random.Random(1)
    rows = (
        f"{draw.choice(['', draw.randrange(300)])},{draw.choice(['', *[draw.randrange(900)] * 200])},"
        f"prefix{draw.randrange(500)},{i}\n"
        for i in range(20_000)
    )
    write("t.csv", "k,n,s,i\n" + "".join(rows))
    plan = f'scan("t.csv").filter(row_number().over("k", order_by={order}) {test})'
    assert " first " in spillway("explain", "-e", plan).out
    assert lines(plan) == lines(plan, env={"SPILLWAY_DEBUG": "no-optimizer"})
