"""Input past a stated limit is refused with that limit, under a cap on memory and on processor time."""

import re
from pathlib import Path

import pytest
from helpers import ROOT, SANITIZED, bounded, save, spillway, write

CAPS = () if SANITIZED else ("prlimit", "--cpu=5")
ONE = 'frame({"n": [1]})'


def names(count):
    return [f"c{i}" for i in range(count)]


def refusal(plan, code, *flags, **how):
    write("job.plan", plan)
    err = bounded(Path("job.plan"), "never.swt", 32, *flags, code=code, under=CAPS, **how).err
    assert not Path("never.swt").exists() and len(err) < 1000
    return err.replace(",", "")


PLANS = {
    "size": (lambda: ONE + "\n#" + "x" * 2**23, "4096 KiB"),
    "brackets": (lambda: f"{ONE}.select({'(' * 10**6}1{')' * 10**6})", "200"),
    "signs": (lambda: f"{ONE}.select({'-' * 10**6}1)", "nested"),
    "wire brackets": (lambda: '{"version": 1, "steps": [{"call": "frame", "args": ' + "[" * 10**4, "depth"),
    "chained calls": (lambda: ONE + ".head()" * 10**5, "2500"),
    "chained operators": (lambda: f'{ONE}.select(col("n"){" + 1" * 10**5})', "2500"),
    "columns": (lambda: f"{ONE}.with_columns({', '.join(f'{name}=lit(1)' for name in names(17000))})", "16384"),
    "doubling columns": (
        lambda: (
            f"t = {ONE}\n"
            + "".join(f"t = t.hstack(t.xrename({names(2 ** (n + 1))[2**n :]}))\n" for n in range(15))
            + "t"
        ),
        "16384",
    ),
    "digits": (lambda: f'{ONE}.select(col("n").cast("decimal(39,0)"))', "38"),
    "scans": (lambda: "concat([" + 'scan("t.csv"), ' * 2000 + "])", "the plan itself does not fit"),
    "many steps": (lambda: "concat([" + f"{ONE}.head(), " * 100_000 + "])", "the plan itself does not fit"),
    "many values": (lambda: 'frame({"n": [' + "1," * 2_000_000 + "]})", "the plan itself does not fit"),
}


@pytest.mark.parametrize("name", PLANS)
def test_plan(name):
    write("t.csv", "a,b,c,d\n1,2,3,4\n")
    plan, limit = PLANS[name]
    assert limit in refusal(plan(), 78)


INPUTS = {
    "columns.csv": (lambda: ",".join(names(200_000)) + "\n" + "1," * 199_999 + "1\n", "16384"),
    "columns.jsonl": (lambda: "{" + ",".join(f'"{name}":1' for name in names(100_000)) + "}\n", "16384"),
    "new keys.jsonl": (lambda: "".join(f'{{"{name}":1}}\n' for name in names(200_000)), "16384"),
    "nesting.jsonl": (lambda: '{"a":' + "[" * 500_000 + "]" * 500_000 + "}\n", "200"),
    "row.csv": (lambda: "a\n" + "x" * 2**25 + "\n", "row.csv:2"),
    "row.jsonl": (lambda: '{"a":"' + "x" * 2**25 + '"}\n', "row.jsonl:1"),
}


@pytest.mark.parametrize("name", INPUTS)
def test_input(name):
    content, limit = INPUTS[name]
    write(name, content())
    assert limit in refusal(f'scan("{name}")', 65)


def test_columns_that_a_pivot_makes():
    write("t.csv", "n,k,v\n" + "".join(f"{n},1,1\n" for n in range(100_000)))
    assert "4096" in refusal('scan("t.csv").pivot("n", "k", "v")', 78)


def test_partition_columns():
    plan = f"frame({ {name: [1] for name in names(18)} })"
    assert "16" in refusal(plan, 78, "--mode", "replace", "--partition-by", ",".join(names(17)))


def test_job_file():
    write("job.ini", "[job]\n" + "# remark\n" * 10**6)
    assert "64 KiB" in spillway("run", "job.ini", code=78, under=CAPS).err
    write("job.ini", "[params]\n" + "".join(f"{name} = 1\n" for name in names(1001)))
    assert "1000" in spillway("run", "job.ini", code=78, under=CAPS).err.replace(",", "")


def test_backfill_values():
    write("job.ini", "[job]\nplan = job.plan\n[output]\npath = out/${n}.csv\n")
    write("job.plan", ONE)
    err = spillway("backfill", "job.ini", "--over", "n=1..9999999999", code=64, under=CAPS).err
    assert "100000" in err.replace(",", "")


def test_too_little_memory():
    assert "32MiB" in save(ONE, "never.csv", "--memory", "31MiB", code=64).err


def test_the_manual_states_the_limits_of_the_header():
    header = (ROOT / "core/limits.h").read_text()
    table = (ROOT / "docs/guarantees.md").read_text().replace(",", "")
    for name, number in re.findall(r"(SW_\w+_MAX)[ =(]+(\d+)", header):
        assert re.search(rf"\| {number}\b", table), name
