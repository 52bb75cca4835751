"""Input that is 500 times the memory limit, made inside the plan. Each answer is known without running it."""

import json
from pathlib import Path

import pytest
from helpers import SOAK, bounded, measures_resources

pytestmark = measures_resources

# A row is two ints and 112 bytes of text, so there are 16 GiB in all; or 128 MiB in the quick form.
ROW_BYTES = 128
ROWS = 2**27 if SOAK else 2**20
ODD = 2654435761  # Multiplying by it shuffles the numbers below a power of two.

ROWS_PLAN = f"""
digits = frame({{"n": {list(range(1024))}}})
thousands = digits.cross_join(digits.rename({{"n": "m"}})).select(m=col("n") * 1024 + col("m"))
numbers = thousands.filter(col("m") < {ROWS // 1024}).cross_join(digits).select(n=col("m") * 1024 + col("n"))
shuffled = numbers.with_columns(k=col("n") * {ODD} % {ROWS})
text = (col("n").hash() % 9000000000000000 + 1000000000000000).cast("str")
rows = shuffled.with_columns(s=concat_str([text, text, text, text, text, text, text]))
"""

TOTALS = 'select(rows=len(), bytes=col("s").str_len().sum() + len() * 16, wrong=({}).cast("int").sum())'
MISMATCH = f'col("n") * {ODD} % {ROWS} != col("k")'

PLANS = {
    "aggregate": 'rows.group_by("k").agg([col("n").sum(), col("s").max()]).' + TOTALS.format(MISMATCH),
    "sort": 'rows.sort("k").with_columns(place=col("k").row_number()).'
    + TOTALS.format(f'({MISMATCH}) | (col("place") != col("k") + 1)'),
    "join": 'rows.inner_join(shuffled.rename({"n": "m"}), [("k", "k")]).' + TOTALS.format('col("n") != col("m")'),
}


@pytest.mark.parametrize("name", PLANS)
def test_far_more_than_memory(name):
    flags = ("--summary", "summary.json", "--spill-max", "40GiB")
    done = bounded(ROWS_PLAN + PLANS[name], "out.csv", 32, *flags, quiet=False)
    assert Path("out.csv").read_text().split()[1] == f"{ROWS},{ROWS * ROW_BYTES},0"
    assert "starting again on one" not in done.err
    summary = json.loads(Path("summary.json").read_text())
    print(summary)
    assert summary["spilled_bytes"] > ROWS * ROW_BYTES / 4
