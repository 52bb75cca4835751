"""Job files, flags, the environment and their defaults."""

import datetime
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from helpers import BINARY, lines, spillway, write

JOB = "[job]\nplan = p.plan\n[params]\nname = ann\n[output]\npath = out.csv\n[checks]\nnot_null = n, name\n"


@pytest.fixture(autouse=True)
def plan(empty_folder):
    write("p.plan", 'frame({"n": [1], "name": ["${name}"]})')


def result(job, *flags, **how):
    write("j.ini", job)
    spillway("run", "j.ini", *flags, **how)
    return Path("out.csv").read_text().splitlines()[1]


@pytest.mark.parametrize(
    "saved",
    [
        JOB.replace("\n", "\r\n"),
        JOB.replace("\n", "\r"),
        "\ufeff" + JOB,
        JOB.rstrip(),
        JOB.replace("\n", "  \n\n\t"),
        JOB.replace(" = ", "="),
        JOB.replace(" = ", ": "),
        JOB.replace(" ", "\xa0"),
        JOB.replace("n, name", '"n, name"'),
        JOB.replace("\n", " # a remark\n"),
        JOB.replace("\n", " ;a remark\n"),
        JOB.replace("[job]", "[ Job ]").replace("plan =", "PLAN =").replace("[params]", "[PARAMS]"),
        JOB.replace("ann", '"ann"').replace("out.csv", "'out.csv'").replace("n, name", '"n", "name",'),
        "# " + "long = " * 500 + "\n" + JOB,
    ],
)
def test_job_files_as_people_save_them(saved):
    assert result(saved) == "1,ann"


@pytest.mark.parametrize(
    "written, value",
    [(";", '";"'), ("#fff", "#fff"), ("no. #5", "no. #5"), ('"a # b"', "a # b"), ("o'b # c", "o'b"), ("x" * 999,) * 2],
)
def test_values_keep_their_signs(written, value):
    assert result(JOB.replace("ann", written)) == f"1,{value}"


@pytest.mark.parametrize(
    "addition, words",
    [
        ("[resources]\nmemroy = 1GiB", ["j.ini:10", '"memory"']),
        ("[job]\nmemory = 1GiB", ["j.ini:10", "[resources]"]),
        ("[output]\npartition-by = n", ["j.ini:10", "partition_by"]),
        ("[resorces]\nmemory = 1GiB", ["j.ini:10", "[resources]"]),
        ("[job]\nplan = p.plan", ["j.ini:10", "repeated", "line 2"]),
        ("[params]\nname = bob", ["j.ini:10", "repeated", "line 4"]),
        ("[params]\nmy name = bob", ["j.ini:10", "parameter"]),
        ("[params]\nday = ${nmae}", ["j.ini:10", "nmae"]),
        ("[resources]\nmemory = lots", ["j.ini:10", "512MiB"]),
        ("[resources]\nmemory = 512", ["j.ini:10", "32MiB"]),
        ("[resources]\nmemory = 1,5GiB", ["j.ini:10", "size"]),
        ("[resources]\nthreads = 0", ["j.ini:10", "from 1"]),
        ("[job]\ntimeout = 1mo", ["j.ini:10", "duration"]),
        ("[job]\nlock = maybe", ["j.ini:10", "wait|skip|fail"]),
        ("[job]\nsummary = j.ini", ["write over j.ini"]),
        ("just words", ["j.ini:9", "key = value"]),
        ('require = col("m") > 0', ["j.ini:9", '"m"']),
        ("require = ${name} > 0", ["j.ini:9", "not a number"]),
        ("\0", ["UTF-8"]),
        ("#" * 70_000, ["64 KiB"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_mistakes_have_a_place_and_a_fix(addition, words):
    write("j.ini", JOB + addition)
    err = spillway("run", "j.ini", code=78).err
    assert all(word in err for word in words), err
    assert not Path("out.csv").exists()


def test_a_flag_beats_the_environment_which_beats_the_file():
    write("j.ini", JOB + "[resources]\nmemory = 1MiB")
    assert "j.ini:10" in spillway("run", "j.ini", code=78).err
    assert "SPILLWAY_MEMORY" in spillway("run", "j.ini", env={"SPILLWAY_MEMORY": "2MiB"}, code=78).err
    assert "--memory" in spillway("run", "j.ini", "--memory", "3MiB", env={"SPILLWAY_MEMORY": "1G"}, code=64).err
    spillway("run", "j.ini", env={"SPILLWAY_MEMORY": "1G"})
    spillway("run", "j.ini", "--memory=0.5 gb", env={"SPILLWAY_MEMORY": "2MiB"})
    assert result(JOB, "-p", "name=${bob}") == "1,${bob}"


def test_a_mistyped_parameter_does_not_leave_the_default_in_force():
    write("j.ini", JOB)
    assert 'did you mean "name"' in spillway("run", "j.ini", "-p", "nmae=bob", code=64).err
    assert 'did you mean "name"' in spillway("backfill", "j.ini", "--over", "nmae=bob", code=64).err
    assert 'does not use the parameter "region"' in spillway("run", "j.ini", "-p", "region=eu").err


def test_paths_are_relative_to_what_names_them():
    write("a/plans/t.csv", "n\n1\n")
    write("a/plans/p.plan", 'scan("t.csv")')
    write("a/j.ini", "[job]\nplan = plans/p.plan\nsummary = s.json\n[output]\npath = out/t.csv\n")
    spillway("run", "a/j.ini")
    spillway("run", "a/j.ini", "-o", "here.csv")
    assert Path("a/out/t.csv").read_text() == Path("here.csv").read_text() == "n\n1\n"
    assert json.loads(Path("a/s.json").read_text())["rows"] == 1


def test_config_gives_settings_to_a_bare_plan():
    write("c.ini", JOB)
    assert lines('frame({"n": [2], "name": ["${name}"]})', "--config", "c.ini") == ["n,name", "2,ann"]


def test_parameters_build_on_each_other():
    job = JOB.replace("name = ann", "day = ${today-1d}\nname = ${day-7d:%Y/%m/%d}")
    assert result(job, "-p", "day=2026-03-05") == "1,2026/02/26"
    before = datetime.datetime.now(datetime.timezone.utc)
    found = result(job, env={"TZ": "Pacific/Kiritimati"})
    assert found in [f"1,{before - datetime.timedelta(days):%Y/%m/%d}" for days in (8, 7.99)]


@pytest.mark.parametrize(
    "args, words",
    [
        ([], "--help"),
        (["rnu"], '"run"'),
        (["run"], "usage"),
        (["run", "p.plan", "--memroy", "1G"], "--memory?"),
        (["run", "p.plan", "--over", "a=1"], "--over"),
        (["run", "p.plan", "-x"], "-x"),
        (["run", "p.plan", "-o"], "needs a value"),
        (["run", "p.plan", "-o", ""], "path"),
        (["run", "p.plan", "--quiet=yes"], "no value"),
        (["run", "p.plan", "-p", "name"], "NAME=VALUE"),
        (["run", "p.plan", "p.plan"], "too many"),
        (["run", "p.plan", "-e", "x"], "not both"),
        (["run", "p.plan", "--mode", "append"], "no output"),
    ],
)
def test_wrong_command_lines(args, words):
    assert words in spillway(*args, code=64).err


def test_help_and_the_manual_cover_every_flag_and_key():
    assert re.fullmatch(r"spillway \d+\.\d+\.\d+\n", spillway("--version").out)
    docs = Path(__file__).parent.parent / "docs"
    manual = "".join(page.read_text() for page in docs.glob("*.md"))
    for command in re.findall(r"^  (\w+)", spillway("--help").out, re.M):
        flags = re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", spillway(command, "--help").out, re.M)
        assert flags and [flag for flag in flags if flag not in manual] == []
    keys = re.findall(r"^([a-z_]+) =", spillway("help", "job").out, re.M)
    assert "memory" in keys and [key for key in keys if f"`{key}`" not in manual] == []


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one thread needs no slot")
def test_job_slots_are_taken_from_make_and_given_back():
    os.mkfifo("slots")
    os.mkfifo("in.csv")
    slots = os.open("slots", os.O_RDWR | os.O_NONBLOCK)
    os.write(slots, b"x")
    make = os.environ | {"MAKEFLAGS": " -j2 --jobserver-auth=fifo:slots"}
    job = subprocess.Popen([BINARY, "run", "-q", "-e", 'scan("in.csv")', "-o", "t.csv"], env=make)
    with open("in.csv", "w"):
        with pytest.raises(BlockingIOError):
            os.read(slots, 9)
        job.terminate()
        assert job.wait(30) == 143
    assert os.read(slots, 9) == b"x"
    os.close(slots)


def test_descriptors_that_are_not_the_jobserver_are_left_alone():
    assert lines('scan_csv("-")', stdin="n\n1\n", env={"MAKEFLAGS": "-j8 --jobserver-auth=0,1"}) == ["n", "1"]


def test_an_unknown_format_is_refused_with_its_line():
    write("j.ini", "[job]\nplan = p.plan\n[output]\npath = -\nformat = xlsx\n")
    err = spillway("run", "j.ini", code=78).err
    assert "j.ini:5" in err and "csv|tsv|jsonl|parquet|native" in err
