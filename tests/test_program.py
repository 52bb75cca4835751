"""What the program shows, and how it stops."""

import json
import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from helpers import BINARY, SANITIZED, files, lines, save, spillway, wait_until, write

ONE = 'frame({"n": [1]})'
SLOW = 'scan("slow.csv", schema={"n": "int"})'


def numbers(count):
    write("t.csv", "n\n" + "".join(f"{n}\n" for n in range(count)))


def on_terminal(*args, then=None):
    """What a terminal gets from both streams. `then` is called with the process once it holds "stage"."""
    ours, theirs = pty.openpty()
    job = subprocess.Popen([BINARY, *args], stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    try:
        while True:
            shown += os.read(ours, 65536)
            if then and b"stage" in shown:
                then(job)
    except OSError:
        os.close(ours)
    job.wait(30)
    return shown.decode().replace("\r\n", "\n")


def test_a_small_result_is_shown_whole():
    done = spillway("run", "-e", 'frame({"name": ["ann", None, "日本"], "n": [1, 250, None]})')
    assert done.out.splitlines() == [
        "name     n",
        "str    int",
        "----  ----",
        "ann      1",
        "null   250",
        "日本  null",
        "(3 rows, 2 columns)",
    ]
    assert re.fullmatch(r"spillway: 3 rows in .* s; peak memory .* MiB, spilled .*B\n", done.err)


@pytest.mark.parametrize("count", [0, 20, 21, 2049, 600_000])
def test_a_long_result_shows_both_ends(count):
    numbers(count)
    shown = [line.strip() for line in spillway("run", "-e", 'scan("t.csv")', "--threads", "3").out.splitlines()]
    every = [str(n) for n in range(count)]
    assert shown[3:-1] == (every if count <= 20 else [*every[:10], "...", *every[-10:]])
    assert shown[-1] == f"({count:,} rows, 1 column)"


@pytest.mark.parametrize(
    "args",
    [
        ["run", "-e", 'scan("*.csv")'],
        ["run", "-e", 'scan("*.csv")', "-o", "-"],
        ["run", "-e", 'scan("*.csv")', "-o", "/dev/stdout", "--format", "jsonl"],
        ["run", "-e", 'scan("*.csv")', "--require", 'col("v") == ""'],
        ["run", "-e", 'scan("no\x1b]0;x.csv")'],
        ["explain", "-e", 'scan("*.csv")'],
        ["inspect", "a\x1b[2J.csv"],
        ["inspect", "a\x1b[2J.csv", "--json"],
    ],
)
def test_control_characters_never_reach_a_terminal(args):
    write("a\x1b[2J.csv", 'k\x1b[31m\x9b,v\n1,"\x1b]0;x\x07\r\x9b\u202e\x7f"\n')
    shown = on_terminal(*args).replace("\r\x1b[K", "")
    assert re.search(r"\\(x|u00)1b", shown, re.I) and not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f\u202e]", shown)


def test_a_terminal_gets_a_progress_bar():
    os.mkfifo("slow.csv")
    shown = on_terminal("run", "-e", SLOW, "-o", "t.swt", then=lambda job: job.terminate())
    assert re.search(r"\rstage \d+/\d+, .*memory .* MiB", shown)


def test_quiet_prints_nothing_in_a_bare_environment():
    done = subprocess.run([BINARY, "run", "-q", "-e", ONE, "-o", "t.csv"], env={}, capture_output=True, check=True)
    assert done.stdout + done.stderr == b"" and Path("t.csv").read_text() == "n\n1\n"


def test_closed_standard_streams_do_no_harm():
    spillway("run", "-e", ONE, "-o", "t.csv", under=("sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"))
    assert Path("t.csv").read_text() == "n\n1\n"
    spillway("run", "-e", ONE, under=("sh", "-c", 'exec "$@" >/dev/full', "sh"), code=74)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_the_run_and_cleans_up(number):
    os.mkfifo("slow.csv")
    write("t.csv", "old\n")
    command = ["env", "--default-signal", BINARY, "run", "-e", SLOW, "-o", "t.csv", "--summary", "s.json"]
    job = subprocess.Popen(command, stderr=subprocess.PIPE)
    with open("slow.csv", "w") as feed:
        print("n\n1", file=feed, flush=True)
        started = time.monotonic()
        job.send_signal(number)
        assert job.wait(30) == 128 + number
    assert SANITIZED or time.monotonic() - started < 1.5
    assert files() == ["s.json", "t.csv"] and Path("t.csv").read_text() == "old\n"
    assert json.loads(Path("s.json").read_text())["status"] == "cancelled"


def test_a_closed_pipe_ends_quietly():
    numbers(200_000)
    job = subprocess.Popen(
        [BINARY, "run", "-e", 'scan("t.csv")', "-o", "-"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    assert job.stdout.readline() == b"n\n"
    job.stdout.close()
    assert job.wait(30) == 141 and job.stderr.read() == b""


def test_a_file_size_limit_is_an_io_error():
    numbers(50_000)
    assert "out.csv" in save('scan("t.csv")', "out.csv", under=("prlimit", "--fsize=9999"), code=74).err
    assert files() == ["t.csv"]


def test_timeout():
    os.mkfifo("slow.csv")
    assert "timeout" in save(SLOW, "t.swt", "--timeout", "100ms", code=75).err
    assert os.listdir() == ["slow.csv"]


def test_lock_policies():
    os.mkfifo("slow.csv")
    holder = subprocess.Popen([BINARY, "run", "-q", "-e", SLOW, "-o", "t.swt"])
    with open("slow.csv", "w") as feed:
        save(ONE, "t.swt", "--lock", "fail", code=75)
        save(ONE, "t.swt", "--timeout", "50ms", code=75)
        assert "another run" in spillway("run", "-e", ONE, "-o", "t.swt", "--lock", "skip", "--summary", "s.json").err
        feed.write("n\n7\n")
    wait_until(lambda: holder.poll() == 0)
    assert lines('scan("t.swt")') == ["n", "7"] and json.loads(Path("s.json").read_text())["status"] == "locked"


def test_summary_of_success_and_of_failure():
    def summary(plan, *flags, code=0):
        save(plan, "t.csv", "--summary", "logs/s.json", *flags, code=code)
        return json.loads(Path("logs/s.json").read_text())

    good = summary(ONE)
    assert (good["status"], good["rows"], good["bytes"], good["spilled_bytes"]) == ("ok", 1, 4, 0)
    assert good["seconds"] > 0 and good["peak_memory_bytes"] > 1 << 20
    bad = summary('scan("absent.csv")', code=66)
    assert (bad["status"], bad["exit_code"]) == ("failed", 66) and "absent.csv" in bad["error"]
    assert summary(ONE, "--memory", "1", code=64)["exit_code"] == 64


def test_a_late_value_restarts_the_run():
    write("t.csv", "n\n" + "1\n" * 3_000_000 + "0.5\n")
    assert spillway("run", "-e", 'scan("t.csv")').out.split()[3:5] == ["1.0", "1.0"]
    assert json.loads(spillway("inspect", "t.csv", "--json").out)["schema"] == [{"name": "n", "type": "float"}]


def test_a_row_that_cannot_fit_says_what_it_needs():
    write("t.csv", "s\n" + "x" * 40_000_000 + "\n")
    assert re.search(r"\d+ MiB", save('scan("t.csv")', "out.csv", "--memory", "32MiB", code=65).err)
    assert files() == ["t.csv"]


def test_explain_and_compile():
    write("in/t.csv", "n,m\n1,2\n5,6\n")
    write("in/p.plan", 'scan("t.csv").filter(col("n") > param("least", "int")).select("n")')
    assert "SCAN" in spillway("explain", "in/p.plan", "-p", "least=1").out
    assert "rows" in spillway("explain", "in/p.plan", "-p", "least=1", "--analyze", "-o", "never.csv").out
    spillway("compile", "in/p.plan", "-o", "wire/p.json")
    assert spillway("run", "wire/p.json", "-p", "least=1", "-o", "-").out == "n\n5\n"
    assert files() == ["in/p.plan", "in/t.csv", "wire/p.json"]
    assert "group_by" in spillway("functions").out and json.loads(spillway("functions", "--json").out)


@pytest.mark.parametrize("path", ["t.swt", "t.parquet"])
def test_inspect(path):
    rows = 'frame({"n": [3, 1, 2], "day": ["a", "b", "a"]})'
    save(rows, path, "--partition-by", "day", "--mode", "replace")
    facts = json.loads(spillway("inspect", path, "--json").out)
    assert (facts["rows"], facts["partitions"], facts["partition_by"]) == (3, 2, ["day"]) and facts["bytes"] > 0
    assert facts["schema"] == [{"name": "n", "type": "int"}, {"name": "day", "type": "str"}]
    assert "partitions  2, by day\n" in spillway("inspect", path).out

    save(rows + '.xdesc("n")', "sorted-" + path)
    assert "sorted by   n descending\n" in spillway("inspect", "sorted-" + path).out
    spillway("inspect", "absent-" + path, code=66)


def test_verify():
    save(ONE, "t.swt")
    assert spillway("verify", "t.swt").out.startswith("t.swt: ok; 1 row,")
    spillway("verify", "absent.swt", code=66)
