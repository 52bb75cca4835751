"""Backfills: their values, what they skip, and how they fail."""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from helpers import BINARY, SANITIZED, lines, save, spillway, write

DAYS = ["2026-02-27", "2026-02-28", "2026-03-01"]
OVER = ("--over", f"day={DAYS[0]}..{DAYS[-1]}")
DAILY = 'scan("in/${day}.csv").with_columns(param("day", "date").alias("day"))'


def job(output, plan=DAILY):
    write("p.plan", plan)
    write("j.ini", f"[job]\nplan = p.plan\n[params]\nday = ${{today-1d}}\n[output]\n{output}\n")
    for n, day in enumerate(DAYS):
        feed(day, n)


def feed(day, n):
    path = f"in/{day}.csv"
    before = os.stat(path).st_mtime_ns if os.path.exists(path) else 0
    write(path, f"n\n{n}\n")
    os.utime(path, ns=(0, max(before + 1, time.time_ns())))


def ran(*flags, **how):
    return re.findall(r"^spillway: day=(\S+): \d", spillway("backfill", "j.ini", *OVER, *flags, **how).err, re.M)


def stored(path):
    return [int(n) for n in lines(f'scan("{path}").sort("day").select("n")')[1:]]


@pytest.mark.parametrize(
    "over, step, values",
    [
        ("2024-02-28..2024-03-01", None, "2024-02-28 2024-02-29 2024-03-01"),
        ("2026-01-31..2026-04-29", "1mo", "2026-01-31 2026-02-28 2026-03-31"),
        ("2026-01-01..2026-01-15", "1w", "2026-01-01 2026-01-08 2026-01-15"),
        ("2026-01-01..2026-01-01", "12h", "2026-01-01T00:00:00 2026-01-01T12:00:00"),
        ("2026-01-01T23:00:00..2026-01-02T00:00:00", "1h", "2026-01-01T23:00:00 2026-01-02T00:00:00"),
        ("2025-12..2026-01", None, "2025-12 2026-01"),
        ("20260131..20260201", None, "20260131 20260201"),
        ("08..10", None, "08 09 10"),
        ("-2..5", "3", "-2 1 4"),
        ("b, a,'c,d'", None, "b a c,d"),
    ],
)
def test_values(over, step, values):
    plan = ("-e", 'frame({"v": ["${v}"]})', "-o", "out/t.swt", "--mode", "append")
    out = spillway("backfill", *plan, "--over", f"v={over}", *(["--step", step] if step else []), "--dry-run").out
    assert out.splitlines() == [f"run  v={value}" for value in values.split()]
    assert os.listdir() == []


@pytest.mark.parametrize(
    "flags, words",
    [
        ([], "--over"),
        (["--over", "day="], "no values"),
        (["--over", "day=a,b,a"], "twice"),
        (["--over", "day=5..1"], "before it starts"),
        (["--over", "day=2026-02-01..2026-02-30"], "2026-02-30"),
        (["--over", "day=1..9223372036854775807"], "at most"),
        ([*OVER, "--step", "0d"], "--step"),
        ([*OVER, "--step", "1s"], "at most"),
        ([*OVER, "--jobs", "0"], "--jobs"),
    ],
)
def test_wrong_values(flags, words):
    job("path = t.swt\npartition_by = day")
    assert words in spillway("backfill", "j.ini", *flags, code=64).err


@pytest.mark.parametrize("jobs", ["1", "3"])
@pytest.mark.parametrize(
    "output, path",
    [
        ("path = t.swt\npartition_by = day", "t.swt"),
        ("path = t.parquet\npartition_by = day", "t.parquet"),
        ("path = t.swt\nmode = append", "t.swt"),
        ("path = t.swt\nmode = merge\nkey = day\norder_by = day", "t.swt"),
        ("path = out/${day}.csv", "out"),
    ],
)
def test_only_what_changed_runs_again(output, path, jobs):
    job(output)
    assert ran("--jobs", jobs) == DAYS and ran("--jobs", jobs) == []
    feed(DAYS[1], 7)
    assert ran("--jobs", jobs) == [DAYS[1]] and stored(path) == [0, 7, 2]
    write("p.plan", DAILY + '.with_columns((col("n") + param("more", "int")).alias("n"))')
    assert ran("-p", "more=1") == DAYS and ran("-p", "more=2") == DAYS and ran("-p", "more=2") == []
    assert ran("-p", "more=2", "--force", "--jobs", jobs) == DAYS and stored(path) == [2, 9, 4]


def test_the_working_directory_and_the_date_do_not_matter():
    job("path = t.swt\npartition_by = day")
    ran()
    assert "skipped 3" in spillway("backfill", "../j.ini", *OVER, "-p", "today=2001-01-01", cwd="in").err


def test_a_removed_partition_is_made_again():
    job("path = t.parquet\npartition_by = day")
    ran()
    shutil.rmtree(f"t.parquet/day={DAYS[1]}")
    assert ran() == [DAYS[1]] and stored("t.parquet") == [0, 1, 2]


@pytest.mark.parametrize("output", ["partition_by = day", "mode = append"])
def test_a_nightly_run_counts(output):
    job(f"path = t.swt\n{output}\n[params]\nweek_before = ${{day-7d}}")
    spillway("run", "j.ini", "-p", "today=2026-02-28")
    spillway("run", "j.ini", "-p", f"day={DAYS[1]}")
    assert ran() == [DAYS[2]] and stored("t.swt") == [0, 1, 2]


def test_two_jobs_append_to_one_table():
    job("path = t.swt\nmode = append")
    shutil.copy("j.ini", "other.ini")
    spillway("backfill", "other.ini", *OVER)
    assert ran() == DAYS and stored("t.swt") == [0, 0, 1, 1, 2, 2]


def test_two_plans_append_to_one_table():
    job("")
    shutil.copy("p.plan", "q.plan")
    for plan in ("p.plan", "q.plan", "p.plan"):
        spillway("backfill", plan, *OVER, "-o", "t.swt", "--mode", "append", "--force")
    assert stored("t.swt") == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize("other", [("copy/j.ini",), ("j.ini", "-p", "from=copy/in")])
def test_an_append_asks_before_it_replaces_rows_from_elsewhere(other):
    job(f"path = {os.getcwd()}/t.swt\nmode = append\n[params]\nfrom = in", DAILY.replace("in/", "${from}/"))
    shutil.copytree(".", "copy")
    write(f"copy/in/{DAYS[0]}.csv", "n\n55\n")
    ran()
    assert "--force replaces them" in spillway("backfill", *other, *OVER, code=78).err
    assert stored("t.swt") == [0, 1, 2]
    spillway("backfill", *other, *OVER, "--force")
    assert stored("t.swt") == [55, 1, 2]


def test_a_nightly_run_with_more_parameters_counts():
    job("path = t.swt\nmode = append")
    for day in DAYS[:2]:
        spillway("run", "j.ini", "-p", f"day={day}", "-p", "region=eu")
    feed(DAYS[1], 7)
    assert ran("-p", "region=eu") == DAYS[1:] and stored("t.swt") == [0, 7, 2]
    assert ran("-p", "region=eu") == []


@pytest.mark.parametrize("jobs", ["1", "3"])
@pytest.mark.parametrize("rule, expected", [("", [2]), ("order_by = day\ndelete_when = col('n') == 2", [])])
def test_a_merge_ends_with_the_last_value(rule, expected, jobs):
    job(f"path = t.swt\nmode = merge\nkey = id\n{rule}", DAILY + ".with_columns(id=1)")
    assert ran("--jobs", jobs) == DAYS and ran("--jobs", jobs) == []
    feed(DAYS[1], 7)
    assert spillway("backfill", "j.ini", *OVER, "--dry-run").out.split()[::2] == ["skip", "run", "run"]
    assert ran("--jobs", jobs) == DAYS[1:] and stored("t.swt") == expected

    # As if a backfill had been killed after its first value.
    spillway("run", "j.ini", "-p", f"day={DAYS[0]}")
    assert ran("--jobs", jobs) == DAYS[1:] and stored("t.swt") == expected and ran("--jobs", jobs) == []


@pytest.mark.parametrize(
    "output",
    [
        "path = t.swt",
        "path = out/${day:%Y-%m}.csv",
        "path = t.swt\npartition_by = month\n[params]\nmonth = ${day:%Y-%m}",
        "path = t.swt\npartition_by = day\nmode = replace",
    ],
)
def test_values_that_would_replace_each_other_are_refused(output):
    job(output)
    assert "would replace each other" in spillway("backfill", "j.ini", *OVER, code=78).err
    assert sorted(os.listdir()) == ["in", "j.ini", "p.plan"]


@pytest.mark.parametrize("jobs", ["1", "3"])
def test_failures(jobs):
    job("path = t.swt\npartition_by = day\n[checks]\nrequire = col('n') >= 0\n[job]\nsummary = s.json")
    os.unlink(f"in/{DAYS[1]}.csv")
    assert ran("--jobs", jobs, code=66) == [DAYS[0]] and stored("t.swt") == [0]
    assert ran("--jobs", jobs, "--keep-going", code=66) == [DAYS[2]]
    feed(DAYS[0], -1)
    err = spillway("backfill", "j.ini", *OVER, "--jobs", jobs, "--keep-going", code=65).err
    assert f"2 of 3 values failed: day={DAYS[0]}, {DAYS[1]}" in err and stored("t.swt") == [0, 2]
    assert json.loads(Path("s.json").read_text())["exit_code"] == 65


RUNNING_TOTAL = """
before = scan("%s", missing_ok=True, schema={"n": "int", "day": "date"})
  .filter(col("day") == lit("${day-1d}").cast("date"))
concat([before.select("n"), scan("in/${day}.csv")])
  .select(col("n").sum())
  .with_columns(param("day", "date").alias("day"))
"""


@pytest.mark.parametrize(
    "output, source, path",
    [("path = t.swt\npartition_by = day", "t.swt", "t.swt"), ("path = out/${day}.csv", "out/${day-1d}.csv", "out")],
)
def test_a_plan_that_reads_its_output_runs_in_order(output, source, path):
    job(output, RUNNING_TOTAL % source)
    assert ran("--jobs", "3") == DAYS and stored(path) == [0, 1, 3] and ran("--jobs", "3") == []
    feed(DAYS[1], 10)
    assert ran("--jobs", "3") == DAYS[1:] and stored(path) == [0, 10, 12]

    # A backfill that ends early leaves the later values stale.
    feed(DAYS[0], 100)
    spillway("backfill", "j.ini", "--over", f"day={DAYS[0]}..{DAYS[1]}")
    assert ran() == [DAYS[2]] and stored(path) == [100, 110, 112]


@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_a_stopped_backfill_resumes(stop):
    job("path = t.swt\nmode = append")
    os.unlink(f"in/{DAYS[1]}.csv")
    os.mkfifo(f"in/{DAYS[1]}.csv")
    backfill = subprocess.Popen([BINARY, "backfill", "-q", "j.ini", *OVER])
    with open(f"in/{DAYS[1]}.csv", "w"):
        save('frame({"n": [1]})', "t.swt", "--lock", "fail", code=75)
        getattr(backfill, stop)()
        assert backfill.wait(30) in (143, -9)
    os.unlink(f"in/{DAYS[1]}.csv")
    feed(DAYS[1], 1)
    assert ran() == DAYS[1:] and stored("t.swt") == [0, 1, 2]


def test_parallel_values_share_one_memory_limit():
    write("t.csv", "s\n" + "".join(f"{n * 2654435761 % 2**32:064x}\n" for n in range(600_000)))
    plan = ("-e", 'scan("t.csv").sort("s")', "-o", "${v}.swt", "--summary", "s.json", "--depfile", "t.d")
    err = spillway("backfill", *plan, "--over", "v=1..3", "--jobs", "3", "--memory", "64MiB").err
    summary = json.loads(Path("s.json").read_text())
    assert "2 of the 3 jobs" in err and summary["rows"] == 1_800_000 and summary["spilled_bytes"] > 0
    assert SANITIZED or summary["peak_memory_bytes"] <= 64 << 20
    assert sorted(re.findall(r"^(\d)\.swt:", Path("t.d").read_text(), re.M)) == ["1", "2", "3"]
