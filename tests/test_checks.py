"""[checks] block the commit, and show the rows at fault."""

import pytest
from helpers import bounded, files, lines, refused, save, write

ROWS = 'frame({"day": [1, 1, 2, None], "name": ["a", "b", "b", "c"], "n": [5, -1, None, 7]})'


@pytest.mark.parametrize(
    "flags, words",
    [
        (["--min-rows", "5"], ["min_rows = 5", "has 4 rows"]),
        (["--not-null", "name, day"], ["1 row has a null", 'day=null, name="c", n=7']),
        (["--not-null", "n", "--not-null", "day"], ["2 rows have a null"]),
        (["--unique", "name"], ["1 key is repeated", 'name="b", (rows)=2']),
        (["--require", 'col("n") >= 0'], ["2 rows make it false or null", "n=-1", "n=null"]),
        (["--require", 'col("n").fill_null(9) > ${least}', "-p", "least=-1"], ["1 row", "n=-1"]),
        (["--min-rows", "9", "--unique", "day"], ["min_rows", "day=1, (rows)=2"]),
    ],
)
def test_a_failed_check_publishes_nothing(flags, words):
    refused(ROWS, 65, *words, flags=flags)
    assert files() == []


def test_checks_that_hold():
    flags = ["--min-rows", "4", "--not-null", "name", "--unique", "day,name", "--require", 'col("name") != "${x}"']
    assert len(lines(ROWS, *flags, "-p", 'x=a" | "')) == 5


def test_a_check_of_an_unknown_column():
    refused(ROWS, 78, '"nmae"', 'did you mean "name"', flags=["--unique", "nmae"])


def test_the_first_offenders_are_shown_in_order():
    write("t.csv", "n\n" + "".join(f"{n}\n" for n in range(900_000)))
    err = refused('scan("t.csv")', 65, "9 rows", flags=["--threads", "3", "--require", 'col("n") % 100000 != 7'])
    assert err.split()[-6:] == ["n=7", "n=100007", "n=200007", "n=300007", "n=400007", "..."]


def test_unique_spills():
    write("t.csv", "k\n" + "".join(f"a key as long as a web address is number {n}\n" for n in range(900_000)))
    bounded('scan("t.csv")', "t.swt", 32, "--unique", "k")
    twice = 'concat([scan("t.csv"), scan("t.csv").limit(1)])'
    assert "number 0" in bounded(twice, "t.swt", 32, "--unique", "k", code=65).err
    assert lines('scan("t.swt").select(len().alias("n"))') == ["n", "900000"]


def test_rejects_are_published_only_with_the_output():
    write("t.csv", "n\n1\nx\n")
    plan = 'scan("t.csv", schema={"n": "int"}, rejects="bad.csv")'
    save(plan, "out.csv", "--min-rows", "2", code=65)
    assert files() == ["t.csv"]
    save(plan, "out.csv", "--min-rows", "1")
    assert files() == ["bad.csv", "out.csv", "t.csv"]
