"""Depfiles and --if-changed."""

import os
import subprocess
import time
from pathlib import Path

import pytest
from helpers import BINARY, lines, save, spillway, write


def tick():
    time.sleep(0.02)  # File times move in clock ticks.


def rebuilds():
    tick()
    done = subprocess.run(["make", "-r"], capture_output=True, text=True, check=False)
    assert done.returncode == 0 and done.stderr == "", done.stderr
    tick()
    return "run -q" in done.stdout


def makefile(plan, target="t.swt"):
    write("p.plan", plan)
    write("Makefile", f"{target}:\n\t{BINARY} run -q p.plan -o $@ --depfile t.d\n-include t.d\n")


@pytest.mark.parametrize(
    "name", ["a b", "a#b", "a$(shell touch x)b", "a:b", "a=b", "a%b", "a*b", "a[1]", "a (1)", "é'\""]
)
def test_any_name_is_followed(name):
    makefile('scan("in")')
    write("in/0.csv", "n\n0\n")
    write(f"in/{name}.csv", "n\n1\n")
    assert rebuilds() and not rebuilds()
    os.utime(f"in/{name}.csv")
    assert rebuilds() and not rebuilds()
    os.unlink(f"in/{name}.csv")
    assert rebuilds() and not rebuilds()
    assert lines('scan("t.swt")') == ["n", "0"] and not Path("x").exists()


@pytest.mark.parametrize("name", ["a\nb", "a;touch x;b", "a|b", "a\\ b", "a(b"])
def test_a_name_that_make_cannot_spell_always_rebuilds(name):
    makefile('scan("in")')
    write(f"in/{name}.csv", "n\n1\n")
    assert rebuilds() and rebuilds() and not Path("x").exists()


@pytest.mark.parametrize("target", ["t.swt", "t.parquet"])
def test_inputs_beside_the_output(target):
    makefile('scan("*.csv")', target)
    write("a.csv", "n\n1\n")
    assert rebuilds() and not rebuilds()
    write("b.csv", "n\n2\n")
    assert rebuilds() and not rebuilds()
    write("p.plan", 'scan("a.csv")')
    assert rebuilds() and not rebuilds()


def test_the_rule_names_the_job_and_leaves_out_the_output():
    write("jobs/a.csv", "n\n1\n")
    write("jobs/p.plan", 'concat([scan("../t.swt", missing_ok=True, schema={"n": "int"}), scan("./a.csv")])')
    write("jobs/j.ini", "[job]\nplan = p.plan\ndepfile = ../t.d\n[output]\npath = ../t.swt/\n")
    for _ in range(2):
        spillway("run", "jobs/j.ini")
    rule = Path("t.d").read_text().replace("\\\n", "").splitlines()[0]
    assert rule.split() == ["t.swt:", "jobs/j.ini", "jobs/p.plan", "jobs/a.csv"]


@pytest.mark.parametrize("out", ["t.swt", "t.parquet", "t.csv"])
def test_if_changed(out):
    def ran(*flags, plan='scan("in/*.csv")'):
        tick()
        before = os.path.exists(out) and os.stat(out).st_mtime_ns
        save(plan, out, "--if-changed", *flags)
        return os.stat(out).st_mtime_ns != before

    write("in/a.csv", "n\n1\n")
    assert ran() and not ran() and not ran("--threads", "1", plan='# The same.\nscan( "in/*.csv" )')
    write("in/a.csv", "n\n2\n")
    assert ran() and not ran()
    write("in/b.csv", "n\n3\n")
    assert ran() and not ran()
    assert ran("-p", "a=1") and ran("-p", "a=2") and ran("-p", "a=1") and ran()
    assert ran("--min-rows", "1") and ran(plan='scan("in/*.csv").limit(1)') and ran()
    save('frame({"n": [9]})', out)
    assert ran() and lines(f'scan("{out}")') == ["n", "2", "3"]


def test_a_pipe_always_counts_as_changed():
    for n in (1, 2):
        save('scan_csv("-")', "t.swt", "--if-changed", stdin=f"n\n{n}\n")
    assert lines('scan("t.swt")') == ["n", "2"]
