"""Plans, results and errors, through the package."""

import datetime as dt
import inspect
import os
import pickle
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from helpers import spillway as program
from helpers import wait_until, write

import spillway as sw
from spillway import col
from spillway._table import TABLE


def numbers(count):
    """0 to count - 1, for a count that is a square."""
    side = sw.frame({"n": range(round(count**0.5))})
    return side.cross_join(side).select(n=col("n") * round(count**0.5) + col("n_right"))


def endless():
    return numbers(10**6).cross_join(numbers(10**6)).select(col("n").hash().max())


@pytest.mark.parametrize("row", TABLE.values(), ids=TABLE)
def test_each_example_of_the_reference_is_python_too(row):
    *statements, result = re.sub(r"\n\s*\.", ".", row["example"]).split("\n")
    names = dict(vars(sw))
    exec("\n".join(statements), names)
    eval(result, names).write("out.csv", threads=1)
    assert Path("out.csv").read_text() == row["result"]


def test_help_and_stubs_come_from_the_table():
    assert TABLE["sort"]["help"] in sw.LazyFrame.sort.__doc__
    assert str(inspect.signature(col("a").round)) == "(decimals=0)"
    stubs = Path(sw.__file__).with_name("_methods.pyi").read_text()
    assert all(f"def {name}(" in stubs for name in TABLE)
    assert "col" in sw.__all__ and "sum" not in sw.__all__


def test_series_make_a_frame():
    frame = sw.DataFrame([sw.Series.string("sym", ["a", "b"]), sw.Series.int("qty", [1, 2])])
    ctx = sw.QueryCtx()
    out = frame.lazy().filter(col("qty") > 1).collect(ctx)
    assert (out.shape, out.column("qty").to_list(), out.to_dict()) == ((1, 2), [2], {"sym": ["b"], "qty": [2]})
    assert ctx.progress().rows == 1 and not ctx.is_cancelled()
    assert frame["sym"][-1] == "b"
    assert sw.Series.timestamp("t", [10**9]).to_list() == [dt.datetime(1970, 1, 1, 0, 0, 1)]
    assert sw.Series.date("d", [1]).to_list() == [dt.date(1970, 1, 2)]
    assert sw.Series.float("f", [1, None]).to_list() == [1.0, None]


VALUES = {
    "bool": [True, False],
    "int": [-(2**63), 2**63 - 1],
    "float": [-0.5, float("inf")],
    "str": ["", "é${x}\0"],
    "binary": [b"", b"\xff\0"],
    "decimal(38,2)": [Decimal("-1.25"), Decimal("9" * 36)],
    "date": [dt.date.min, dt.date.max],
    "time": [dt.time(0), dt.time(23, 59, 59, 999999)],
    "timestamp": [dt.datetime.min, dt.datetime(1969, 12, 31, 23, 59, 59, 1)],
    "timestamp(us, Europe/Oslo)": [dt.datetime(2026, 7, 1, 9, tzinfo=ZoneInfo("Europe/Oslo"))] * 2,
    "duration": [dt.timedelta(-1, 5, 7), dt.timedelta(0)],
    "list(str)": [[], ["a", None]],
}


@pytest.mark.parametrize("kind", VALUES)
def test_values_come_back_as_they_were(kind):
    values = [*VALUES[kind], None]
    frame = sw.DataFrame({"x": values})
    assert (frame.schema, frame.to_dict()) == ({"x": kind}, {"x": values})
    assert pickle.loads(pickle.dumps(frame)).to_dict() == {"x": values}
    assert frame.drop_nulls().shape == (2, 1) and "3 rows" in repr(frame)
    if kind != "list(str)":
        assert frame.lazy().filter(col("x") == values[0]).collect().to_dict()["x"][0] == values[0]


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda: sw.Series.int("qty", [1, "2"]), "'2' does not fit column \"qty\""),
        (lambda: sw.Series.int("qty", [1.5]), "1.5 does not fit"),
        (lambda: sw.Series.int("qty", [2**63]), "qty"),
        (lambda: sw.Series.float("x", [2**53 + 1]), "does not fit"),
        (lambda: sw.Series.bool("x", [2]), "does not fit"),
        (lambda: sw.Series.string("x", "abc"), "must be a list"),
        (lambda: sw.Series.string("x", ["\ud800"]), "does not fit"),
        (lambda: sw.Series.date("x", [dt.datetime(2026, 1, 1, 9)]), "does not fit"),
        (lambda: sw.Series("x", [Decimal("0.125")], "decimal(9,2)"), "does not fit"),
        (lambda: sw.Series("x", [1], "integr"), "integr"),
        (lambda: sw.DataFrame({"a": [1], "b": []}), '"b" has 0'),
        (lambda: sw.DataFrame({"a": [1, "x"]}), "int and str"),
        (lambda: sw.DataFrame([sw.Series.int("a", [1])] * 2), 'named "a"'),
        (lambda: sw.DataFrame(3), "`data`"),
        (lambda: sw.scan(object()), "`path` of scan"),
        (lambda: numbers(1).sort("n", decending=True), "decending"),
        (lambda: numbers(1).collect(memory="a lot"), "memory"),
        (lambda: numbers(1).collect(memry="1GiB"), 'did you mean "memory"'),
        (lambda: numbers(1).collect(threads=0), "threads"),
        (lambda: numbers(1).collect("ctx"), "`ctx`"),
        (lambda: numbers(1).write(None), "`path`"),
        (lambda: numbers(1).write("a\0b.csv"), "`path`"),
        (lambda: numbers(1).map(3), "`fn`"),
        (lambda: col("a") and col("b"), "(a) & (b)"),
        (lambda: sw.LazyFrame.deserialize(b'{"version": 99}'), "version 99"),
    ],
)
def test_a_wrong_argument_is_named(call, words):
    with pytest.raises(ValueError, match=re.escape(words)):
        call()


def test_errors_have_their_kinds():
    mistaken = numbers(4).filter(col("m") > 1).sort("n")
    for end in (mistaken.collect, mistaken.explain, mistaken.serialize, lambda: list(mistaken)):
        with pytest.raises(sw.SchemaError, match='unknown column "m"'):
            end()
    with pytest.raises(FileNotFoundError):
        sw.scan("absent.csv").collect()
    with pytest.raises(sw.DataError, match="min_rows"):
        numbers(4).write("out.csv", min_rows=5)
    with pytest.raises(TimeoutError):
        endless().collect(timeout="10ms")
    assert not os.listdir()


def test_deep_plans_run_or_are_refused():
    frame = numbers(1)
    for _ in range(1200):
        frame = frame.with_columns(col("n") + 1)
    assert frame.collect().to_dict() == {"n": [1200]}
    for _ in range(20000):
        frame = frame.head()
    with pytest.raises(sw.SchemaError, match="too deep"):
        frame.collect()


def test_the_wire_form_goes_to_the_program_and_back():
    write("in/t.csv", "a\n1\n2\n3\n")
    os.mkdir("jobs")
    frame = sw.scan("in/t.csv").filter(col("a") >= sw.param("least", "int"))
    write("jobs/p.json", frame.serialize("jobs"))
    assert program("run", "jobs/p.json", "-p", "least=3", "-o", "-").out == "a\n3\n"
    for read in (sw.LazyFrame.deserialize(frame.serialize()), sw.read_plan("jobs/p.json")):
        assert read.select(col("a").sum()).collect(params={"least": 2}).to_dict() == {"a": [5]}
    with pytest.raises(sw.SchemaError, match="make one kind absolute"):
        sw.read_plan("jobs/p.json").vstack(frame).collect(params={"least": 2})
    for local in (sw.DataFrame({"a": [1]}).lazy(), frame.filter(bool)):
        with pytest.raises(sw.SchemaError, match="cannot be serialized"):
            local.serialize()
    write("jobs/j.ini", "[job]\nplan = p.json\n[output]\npath = out.csv\n")
    assert sw.run_job("jobs/j.ini", params={"least": 2}) == 2


def test_writes_take_the_settings_of_a_job():
    sw.DataFrame({"k": [1, 2], "v": ["a", "b"]}).write_native("t.swt")
    assert sw.frame({"k": [2], "v": ["c"]}).write("t.swt", mode="merge", key=["k"]) == 1
    assert sw.scan("t.swt").sort("k").collect().to_dict() == {"k": [1, 2], "v": ["a", "c"]}
    frame = sw.DataFrame({"a": [1, None], "b": ["x", "y"]})
    assert sw.dumps(frame, "t.csv") == b"a,b\n1,x\n,y\n"
    for name in ("../t.csv.gz", "t.jsonl", ".parquet"):
        assert sw.loads(sw.dumps(frame, name), name).to_dict() == frame.to_dict()


def test_a_widened_type_starts_the_collection_again():
    write("t.csv", "a\n" + "1\n" * 3_000_000 + "x\n")
    out = sw.scan("t.csv").collect()
    assert (out.shape, out.schema) == ((3_000_001, 1), {"a": "str"})


def test_results_keep_their_order_and_may_pass_the_limit():
    frame = numbers(4 * 10**6).sort("n").with_columns(text=col("n").cast("str"))
    whole = frame.collect(memory="32MiB", threads=2)
    assert whole.lazy().filter(col("text").cast("int") != sw.row_number() - 1).collect().shape == (0, 2)
    firsts, rows = [], 0
    for piece in frame.iter_batches(memory="32MiB", threads=2):
        firsts.append(piece["n"][0] - rows)
        rows += len(piece)
    assert rows == len(whole) == 4 * 10**6 and set(firsts) == {0} and len(firsts) > 10


def test_queries_run_at_once():
    both = threading.Barrier(2, timeout=30)

    def total(factor):
        met = numbers(100).map_batches(lambda rows: (both.wait(), rows)[1])
        return met.select((col("n") * factor).sum()).collect().to_dict()["n"]

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(total, [1, 2])) == [[4950], [9900]]


@pytest.mark.parametrize("error", [sw.CancelledError, KeyboardInterrupt])
def test_a_running_query_stops(error):
    ctx = sw.QueryCtx()

    def stop():
        wait_until(lambda: ctx.progress().stage)
        ctx.cancel() if error is sw.CancelledError else os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=stop).start()
    with pytest.raises(error):
        endless().write("out.csv", ctx)
    signal.signal(signal.SIGINT, previous)
    assert not os.listdir()
    assert all(thread.name != "spillway" for thread in threading.enumerate())


def test_a_cancelled_context_stays_so():
    ctx = sw.QueryCtx()
    ctx.cancel()
    with pytest.raises(sw.CancelledError):
        numbers(1).collect(ctx)
    assert ctx.is_cancelled()


def test_shown_data_stays_text(capsys):
    frame = sw.DataFrame({"<b>": ["<img src=x>", "\x1b[2J", "$x$"]})
    assert not re.search(r"<b>|<img|\x1b|\$x\$", frame._repr_html_())
    frame.lazy().show()
    assert "\\x1b[2J" in capsys.readouterr().out


def test_watch_shows_the_plan_and_the_counts(monkeypatch):
    shown = []
    monkeypatch.setattr("IPython.display.display", shown.append)
    assert sw.jupyter.watch(numbers(100).filter(col("n").cast("str") != "<script>")).shape == (100, 1)
    plan, bar, status = shown[0].children
    assert "&lt;script&gt;" in plan.value and bar.value == 1 and "100 rows out" in status.value
