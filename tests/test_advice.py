"""A newcomer's mistakes are answered with what to write instead."""

import pytest
from helpers import lines, refused, spillway, write

T = 'frame({"a": [1, 3], "b": [2, None]})'


@pytest.mark.parametrize(
    "mistake, advice",
    [
        ('.filter(pl.col("a") > 1)', "no prefix"),
        ('.filter(col("a") > 1, col("b") > 1)', "join conditions with &"),
        ('.select(col("a").cast(Float64))', "a type is a string"),
        ('.select(when(col("a") > 1).then(1).otherwise(2))', "if_else(test, a, b)"),
        ('.select(col("a").filter(col("a") > 1).sum())', "if_else(test, x, None)"),
        ('.select(col("b").fill_null(strategy="forward"))', "forward_fill"),
        ('.select(f"{x}")', "${day}"),
        ('.group_by("a").len()', ".agg([len(),"),
        ('.drop("a", "b")', '["a", "b"]'),
        (f'.join({T}, on="a", how="left")', "left_join"),
        (f'.left_join({T}, left_on="a", right_on="b")', "pair the keys"),
        ('.sink_parquet("x.parquet")', "-o PATH"),
        (".collect()", "leave it out"),
        ('["a"]', ".select("),
    ],
)
def test_habits_from_polars(mistake, advice):
    refused(T + mistake, 78, advice)


def test_the_advised_spellings_work():
    advised = 'index=row_number() - 1, change=col("a") / col("a").shift() - 1'
    assert lines(f'{T}.sort([col("b").is_null(), col("b")]).select({advised})') == ["index,change", "0,", "1,2.0"]


@pytest.mark.parametrize(
    "words, advice",
    [(["t.csv"], "-e 'scan(\"t.csv\")'"), (['scan("t.csv")'], "put -e before"), (["j.ini", "day=1"], "-p day=1")],
)
def test_command_lines(words, advice):
    assert advice in spillway("run", *words, code=64).err


def test_help_for_a_function():
    assert spillway("help", "sort").out.startswith("sort(frame, cols, descending=False)\n")


def test_inspect_shows_the_columns_before_a_bad_row():
    write("t.csv", "a,b\n1,x\n2\n3,y\n")
    done = spillway("inspect", "t.csv", code=65)
    assert done.out.split() == ["columns", "2", "a", "int", "b", "str"] and "t.csv:3" in done.err


def test_json_lines_on_standard_input_are_not_read_as_csv():
    assert "scan_jsonl" in spillway("run", "-e", 'scan("-")', stdin='{"a":1}\n{"a":2}\n', code=65).err


def test_a_comparison_with_none_points_to_the_test_for_nulls():
    done = spillway("run", "-e", 'frame({"a": [1, None]}).filter(col("a") != None)', "-o", "-")
    assert done.out == "a\n" and done.err.count(".is_not_null()") == 1
