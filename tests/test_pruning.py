"""Which partitions a plan drops before it opens any file."""

import re

import pytest
from helpers import lines, spillway, write

ONE = '.filter(col("p") == 1)'
KEYS = 'frame({"n": [10, 20], "p": [2, 1]})'


@pytest.mark.parametrize(
    "calls, opened, numbers",
    [
        ('.select(["n", "p"])' + ONE, 1, [10]),
        ('.select([col("p"), col("n") + 1])' + ONE, 1, [11]),
        ('.with_columns(m=col("p"), q=lit("z"))' + ONE + '.filter(col("q") == "z")', 1, [10]),
        ('.with_columns((col("p") * 2).alias("m")).sort("n").drop("m").rename({"q": "r"})' + ONE, 1, [10]),
        (f'.inner_join({KEYS}, "n")' + ONE, 1, [10]),
        # The filter sees another column of that name, or the method sees other rows.
        ('.with_columns(col("p") - 1)' + ONE, 2, [20]),
        ('.with_columns(3 - col("p"))' + ONE, 2, [20]),
        ('.with_columns(p=col("n") - 19)' + ONE, 2, [20]),
        ('.select(["n", (col("n") - 19).alias("p")])' + ONE, 2, [20]),
        (f'.select("n").inner_join({KEYS}, "n")' + ONE, 2, [20]),
        (f'.drop("p").left_join({KEYS}, "n")' + ONE, 2, [20]),
        ('.with_columns(m=col("n") - 19).rename({"p": "old", "m": "p"})' + ONE, 2, [20]),
        ('.with_columns(col("n").sum())' + ONE, 2, [30]),
        ('.with_columns(col("n").shift(-1))' + ONE, 2, [20]),
        (".tail(1)" + ONE, 2, []),
    ],
)
def test_a_later_filter(calls, opened, numbers):
    write("d/p=1/q=a/t.csv", "n\n10\n")
    write("d/p=2/q=a/t.csv", "n\n20\n")
    plan = f'scan("d"){calls}.select("n")'
    assert re.findall(r"\((\d) file", spillway("explain", "-e", plan).out) == [str(opened)]
    assert lines(plan)[1:] == [str(n) for n in numbers]
