"""Partitioned outputs: native tables, and Parquet and text datasets."""

import os
import shutil
from pathlib import Path

import pytest
from helpers import bounded, files, lines, save, spillway, write
from output_helpers import frame, rows, snapshot

each_format = pytest.mark.parametrize("out", ["t.swt", "t.parquet", "t.csv.gz"])
BY_N = '.select(["day", "n"]).sort("n")'
NOTHING = frame(day=[0], n=[0]) + '.filter(col("n") < 0)'


def replace_partitions(plan, out, by="day", *flags, **how):
    return save(plan, out, "--partition-by", by, "--mode", "replace_partitions", *flags, **how)


def own(day, plan, out, by="day", **how):
    return save(plan, out, "--partition-by", by, "-p", f"day={day}", **how)


def visible(folder):
    return [name for name in files(folder) if "/_" not in name]


@each_format
def test_only_partitions_with_rows_are_replaced(out):
    replace_partitions(frame(day=[1, 2, 3, 1], n=[1, 2, 3, 4]), out)
    replace_partitions(frame(day=[2], n=[5]), out)
    replace_partitions(frame(day=[4, 1], n=[6, 7]), out)
    replace_partitions(NOTHING, out)
    assert rows(out, BY_N) == ["3,3", "2,5", "4,6", "1,7"]
    assert os.listdir() == [out]


@each_format
def test_a_parameter_owns_its_partition(out):
    for day in (1, 2):
        own(day, frame(day=[day], n=[day]), out)
    err = own(2, frame(day=[2, 1, 2], n=[7, 8, 9]), out, code=65).err
    assert "day = 1" in err and "merge" in err
    own(3, NOTHING, out)
    own(1, NOTHING, out)
    assert rows(out, BY_N) == ["2,2"]
    own(2, NOTHING, out)
    assert lines(f'scan("{out}").select(["day", "n"])') == ["day,n"]
    own(3, frame(day=[3], n=[3]), out)
    assert rows(out, BY_N) == ["3,3"]
    assert "soon" in own("soon", NOTHING, out, code=78).err


@each_format
@pytest.mark.parametrize("by", ["day,shop", "shop,day"])
def test_a_parameter_owns_all_below_and_beside_it(out, by):
    own(1, frame(day=[1, 1], shop=["a", "b"], n=[1, 2]), out, by)
    own(2, frame(day=[2], shop=["a"], n=[3]), out, by)
    own(1, frame(day=[1], shop=["c"], n=[4]), out, by)
    replace_partitions(frame(day=[5], shop=["e"], n=[5]), out, by)
    assert rows(out, '.select(["day", "shop", "n"]).sort("n")') == ["2,a,3", "1,c,4", "5,e,5"]
    assert not list(Path(out).rglob("shop=b"))


@each_format
def test_values_come_back_with_their_type_and_text(out):
    texts = ["007", "a/b", "../up", "..", "x=1 %", "%41", "", None, "NULL", "__HIVE_DEFAULT_PARTITION__", "é\n", " "]
    plan = frame(_key=texts, n=list(range(len(texts))))
    replace_partitions(plan, out, "_key")
    assert lines(f'scan("{out}").select(["_key", "n"]).sort("n")') == lines(plan)
    assert os.listdir() == [out]


@pytest.mark.parametrize(
    "value",
    [
        'lit("12")',
        "lit(True)",
        "lit(-0.25)",
        'lit(7).cast("uint8")',
        'lit(1.5).cast("decimal(9,2)")',
        "date(2026, 1, 2)",
        "datetime(2026, 1, 2, 9, 30)",
        'lit(1).cast("timestamp(ns, Europe/Paris)")',
        'duration("90m")',
        'lit("a/b").cast("binary")',
    ],
)
def test_a_dataset_keeps_the_type_of_a_partition(value):
    plan = frame(n=[1]) + f'.with_columns({value}.alias("p"))'
    replace_partitions(plan, "t.parquet", "p")
    for then in ("", ".schema()"):
        assert lines('scan("t.parquet")' + then) == lines(plan + then)


def test_the_two_zeros_are_different_partitions():
    replace_partitions(frame(day=[0.0, -0.0, 0.0], n=[1, 2, 3]), "t.parquet")
    assert rows("t.parquet", BY_N) == ["0.0,1", "-0.0,2", "0.0,3"]


def test_the_layout_of_a_dataset():
    replace_partitions(frame(day=[2, 1, 2], n=[1, 2, 3]), "t.csv")
    assert visible("t.csv") == ["t.csv/day=1/part-00000.csv", "t.csv/day=2/part-00000.csv"]
    assert Path("t.csv/day=2/part-00000.csv").read_text() == "n\n1\n3\n"
    assert all(os.path.getsize(name) == 0 for name in files("t.csv/_spillway"))


def test_a_commit_keeps_other_files_and_their_times():
    replace_partitions(frame(day=[1, 2, 3], n=[1, 2, 3]), "t.parquet")
    write("t.parquet/_README", "mine")
    os.chmod("t.parquet/day=2", 0o750)
    kept = ["t.parquet/day=3", "t.parquet/day=3/part-00000.parquet", "t.parquet/_README"]
    before = [os.stat(path).st_mtime_ns for path in kept]
    replace_partitions(frame(day=[1, 2], n=[4, 5]), "t.parquet")
    assert [os.stat(path).st_mtime_ns for path in kept] == before
    assert os.stat("t.parquet/day=2").st_mode & 0o777 == 0o750


def test_a_value_too_long_for_a_directory():
    assert ".swt" in replace_partitions(frame(day=["x" * 300], n=[1]), "t.parquet", code=65).err
    assert os.listdir() == []


@each_format
def test_partitions_must_agree_with_the_output(out):
    replace_partitions(frame(day=[1], n=[1], m=[1]), out)
    before = snapshot(out)
    assert "partitioned by day" in replace_partitions(frame(day=[1], n=[1], m=[1]), out, "n", code=78).err
    assert '"day"' in replace_partitions(frame(day=["x"], n=[1], m=[1]), out, code=78).err
    assert '"m"' in replace_partitions(frame(day=[2], n=[1]), out, code=78).err
    assert snapshot(out) == before


@each_format
def test_extend_adds_a_column_to_later_partitions(out):
    replace_partitions(frame(day=[1], n=[1]), out)
    replace_partitions(frame(m=["x"], day=[2], n=[2]), out, "day", "--schema-change", "extend")
    replace_partitions(frame(n=[3], m=["y"], day=[3]), out)
    assert rows(out, '.select(["day", "n", "m"])') == ["1,1,", "2,2,x", "3,3,y"]


@pytest.mark.parametrize("out", ["t.swt", "t.parquet"])
def test_many_partitions_take_one_file_each_and_few_descriptors(out):
    write("in.csv", "day,n\n" + "".join(f"{n % 1000},{n}\n" for n in range(200_000)))
    flags = ("--partition-by", "day", "--mode", "replace_partitions")
    bounded('scan("in.csv")', out, 32, *flags, under=("prlimit", "--nofile=32"))
    assert len([name for name in files(out) if name.endswith((".swb", ".parquet"))]) == 1000
    assert rows(out, '.select([col("day").n_unique(), col("n").sum()])') == ["1000,19999900000"]


def backfill(out, *flags, plan='scan("in/${day}.csv")', **how):
    write("p.plan", plan)
    write("j.ini", f"[job]\nplan = p.plan\n[output]\npath = {out}\n")
    return spillway("backfill", "j.ini", *flags, **how)


@pytest.mark.parametrize("out", ["t.swt", "t.parquet"])
def test_a_backfill_redoes_only_what_no_longer_stands(out):
    for day in range(60):
        write(f"in/{day}.csv", f"day,n\n{day},{day}\n")

    def written():
        before = {(name, os.stat(name).st_mtime_ns) for name in files(out)}
        backfill(out, "--over", "day=0..59", "--partition-by", "day", "--jobs", "2")
        after = {(name, os.stat(name).st_mtime_ns) for name in files(out)}
        return len([name for name, _ in after - before if name.endswith((".swb", ".parquet"))])

    assert written() == 60 and written() == 0
    replace_partitions(frame(day=[5, 6], n=[0, 0]), out)
    os.unlink([name for name in visible(out) if name.endswith((".swb", ".parquet"))][0])
    assert written() == 3
    assert rows(out, BY_N) == [f"{day},{day}" for day in range(60)]
    shutil.rmtree(out)
    assert written() == 60


@pytest.mark.parametrize("out", ["t.swt", "t.parquet"])
def test_values_may_not_replace_each_other(out):
    plan = frame(day=[1]) + '.with_columns(param("n", "int").alias("n"))'
    flags = ("--over", "n=1..2", "--partition-by", "day", "--mode", "replace_partitions")
    assert "replace" in backfill(out, *flags, plan=plan, code=78).err
    assert not os.path.exists(out) or rows(out, BY_N) == ["1,1"]
