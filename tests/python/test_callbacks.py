"""Python's code inside a plan."""

import itertools
import sqlite3
import subprocess
import sys

import polars as pl
import pytest

import spillway as sw
from spillway import col


def counting(count):
    return sw.from_rows([{"n": n} for n in range(count)])


def test_steps_keep_the_order():
    frame = counting(5000).filter(lambda row: row["n"] % 3 == 0).map(lambda row: (row["n"] / 3,), {"x": "float"})
    assert [row["x"] for row in frame] == list(range(1667))
    doubled = counting(5000).map_batches(lambda rows: pl.DataFrame(rows).select(m=pl.col("n") * 2), {"m": "int"})
    assert doubled.reduce(lambda total, row: total + row["m"], 0) == 4999 * 5000


def test_an_endless_source_streams():
    def endless():
        return sw.from_rows({"n": n} for n in itertools.count()).map(lambda row: row)

    assert endless().filter(col("n") > 5000).head(2).collect().to_dict() == {"n": [5001, 5002]}
    assert next(iter(endless())) == {"n": 0}


def test_callbacks_run_on_the_calling_thread():
    database = sqlite3.connect(":memory:")
    rows = sw.from_rows(database.execute("select 1, 'a' union select 2, null"), {"n": "int8", "s": "str"})
    assert rows.filter(lambda row: database.execute("select ? > 1", [row["n"]]).fetchone()[0]).collect().to_dict() == {
        "n": [2],
        "s": [None],
    }


def test_an_exception_comes_back_as_itself():
    raised = KeyError("mine")

    def fail(*_):
        raise raised

    for run in (
        counting(3).map(fail).collect,
        counting(3).filter(fail).sort("n").collect,
        lambda: counting(3).map_batches(fail).write("out.csv"),
        lambda: counting(3).reduce(fail, 0),
        sw.from_rows(map(fail, [1])).collect,
        sw.from_rows(map(fail, [1]), {"n": "int"}).collect,
    ):
        with pytest.raises(KeyError) as caught:
            run()
        assert caught.value is raised


def test_rows_that_break_the_schema_are_refused():
    with pytest.raises(sw.DataError, match='"n" of type float'):
        counting(3).map_batches(lambda _: sw.DataFrame({"n": [0.5]})).collect()
    for late, words in (({"n": 0.5}, "0.5 does not fit"), ({"n": 1, "m": 2}, "'m'")):
        with pytest.raises(ValueError, match=words):
            sw.from_rows([{"n": 1}] * 3000 + [late]).collect()


def test_an_iterator_is_read_once_and_never_as_empty():
    def refilled():
        row = {}
        for row["n"] in range(3):
            yield row

    frame = sw.from_rows(refilled())
    frame.explain()
    assert frame.inner_join(frame, [("n", "n")]).sort("n").collect().to_dict() == {"n": [0, 1, 2]}
    with pytest.raises(ValueError, match="has been read"):
        frame.collect()


def test_python_exits_with_a_query_half_read():
    code = (
        "import spillway as sw, itertools\nrows = iter(sw.from_rows({'n': n} for n in itertools.count()))\nnext(rows)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=30, check=True)
    assert not done.stderr
