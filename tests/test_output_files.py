"""What holds for every kind of output: drafts, locks, permissions and modification times."""

import os
import stat
import subprocess
import time
from pathlib import Path

import pytest
from helpers import files, save, spillway, write
from output_helpers import drafts, frame, rows, snapshot, stalled_writer, start

ONE = frame(day=[1], n=[5])
TWO = frame(day=[2, 1], n=[6, 7])
FAILING = frame(day=[1], n=["x"]) + '.with_columns(col("n").cast("int"))'
BY_DAY = ("--partition-by", "day", "--mode", "replace")
KINDS = {
    "file": ("t.csv",),
    "table": ("t.swt",),
    "dataset": ("t.parquet", *BY_DAY),
}
each_kind = pytest.mark.parametrize("out", KINDS.values(), ids=KINDS)
BY_N = '.select(["day", "n"]).sort("n")'


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@each_kind
def test_a_replace_leaves_only_the_output(out):
    save(ONE, *out)
    save(TWO, *out)
    assert rows(out[0], BY_N) == ["2,6", "1,7"]
    assert os.listdir() == [out[0]] and not drafts()


@each_kind
def test_a_failed_run_changes_nothing(out):
    save(FAILING, *out, code=65)
    assert os.listdir() == []
    save(ONE, *out)
    before, modified = snapshot("."), os.stat(out[0]).st_mtime_ns
    time.sleep(0.02)
    save(FAILING, *out, code=65)
    assert snapshot(".") == before and os.stat(out[0]).st_mtime_ns == modified


@each_kind
def test_a_commit_leaves_the_output_no_older_than_its_directory(out):
    for _ in range(2):
        started = time.time_ns()
        time.sleep(0.02)
        save(ONE, *out, "--summary", "summary.json", "--depfile", "t.d")
        assert os.stat(out[0]).st_mtime_ns >= os.stat(".").st_mtime_ns > started


@each_kind
def test_the_output_may_be_the_input(out):
    save(TWO, *out)
    count = len(files())
    save(f'scan("{out[0]}").with_columns((col("n") + 1).alias("n"))', *out)
    assert rows(out[0], BY_N) == ["2,7", "1,8"] and len(files()) == count


@each_kind
def test_an_empty_result_keeps_its_columns(out):
    save(ONE, *out)
    save(ONE + '.filter(col("n") < 0)', *out)
    assert save(f'scan("{out[0]}")', "-").out == "day,n\n"


@each_kind
def test_missing_directories_are_made(out):
    save(ONE, f"a/b/{out[0]}", *out[1:])
    assert rows(f"a/b/{out[0]}", BY_N) == ["1,5"]


@each_kind
def test_a_symbolic_link_is_followed(out):
    os.mkdir("real")
    os.symlink(f"real/{out[0]}", out[0])
    save(ONE, *out)
    save(TWO, *out)
    assert os.path.islink(out[0]) and rows(f"real/{out[0]}", BY_N) == ["2,6", "1,7"]


@each_kind
def test_permissions_come_from_the_umask_and_then_stay(out):
    save(ONE, *out, under=("sh", "-c", 'umask 027; exec "$@"', "sh"))
    assert {mode_of(path) for path in files()} == {0o640}
    kept = 0o705 if os.path.isdir(out[0]) else 0o604
    os.chmod(out[0], kept)
    save(TWO, *out)
    assert mode_of(out[0]) == kept


@each_kind
def test_a_directory_of_someone_else_is_left_alone(out):
    write(f"{out[0]}/thesis.txt", "years of work")
    assert "did not write" in save(ONE, *out, code=78).err
    assert files() == [f"{out[0]}/thesis.txt"]
    os.unlink(f"{out[0]}/thesis.txt")
    save(ONE, *out)
    assert rows(out[0], BY_N) == ["1,5"]


@each_kind
def test_a_held_lock(out):
    with stalled_writer(*out) as holder:
        assert all(mode_of(draft) & 0o077 == 0 for draft in drafts())
        assert "locked" in save(TWO, *out, "--lock", "fail", code=75).err
        save(TWO, *out, "--lock", "skip")
        save(TWO, *out, "--timeout", "100ms", code=75)
        save(TWO, "other.csv", "--lock", "fail")
        assert not os.path.exists(out[0])
        waiter = start(frame(day=[3], n=[3]), *out)
    assert holder.returncode == 0 and waiter.wait(30) == 0
    assert rows(out[0], BY_N) == ["3,3"]


@each_kind
@pytest.mark.parametrize("first_run", [True, False])
def test_the_next_run_removes_the_drafts_of_a_dead_one(out, first_run):
    if not first_run:
        save(ONE, *out)
    before = snapshot(".")
    with stalled_writer(*out) as job:
        job.kill()
    assert drafts()
    save(FAILING, *out, code=65)
    assert not drafts() and snapshot(".") == before


@each_kind
def test_the_same_run_gives_the_same_bytes(out):
    write("in.csv", "day,n\n" + "".join(f"{n % 7},{n}\n" for n in range(50_000)))
    for folder in "ab":
        save('scan("in.csv")', f"{folder}/{out[0]}", *out[1:], "--threads", "2")
    first, second = (
        {name: data for name, data in snapshot(folder).items() if "manifest" not in name} for folder in "ab"
    )
    assert first == second


@each_kind
def test_an_unchanged_run_is_skipped_while_its_output_stands(out):
    write("in.csv", "day,n\n1,5\n")

    def ran():
        before = os.stat(out[0]).st_mtime_ns
        time.sleep(0.02)
        save('scan("in.csv")', *out, "--if-changed")
        return os.stat(out[0]).st_mtime_ns != before

    save('scan("in.csv")', *out)
    assert not ran()
    save(TWO, *out)
    assert ran() and not ran()
    data = max(files(out[0]) or [out[0]], key=lambda path: (path.endswith((".swb", ".parquet")), path))
    Path(data).write_bytes(b"cut")
    assert ran() and rows(out[0], BY_N) == ["1,5"]


@each_kind
def test_a_full_disk_names_the_output(out):
    write("in.csv", "day,n\n" + "".join(f"1,{n * n % 1000003}\n" for n in range(20_000)))
    err = save('scan("in.csv")', *out, code=74, under=("prlimit", "--fsize=9999")).err
    assert f"cannot write {out[0]}: File too large" in err and os.listdir() == ["in.csv"]


@each_kind
def test_a_reader_sees_one_commit_or_another(out):
    plans = [frame(day=list(range(days)), n=[days] * days) for days in (5, 8)]
    save(plans[0], *out)
    for turn in range(1, 13):
        writer = start(plans[turn % 2], *out)
        while writer.poll() is None:
            assert rows(out[0], '.select([len(), col("n").sum()])') in (["5,25"], ["8,64"])
        assert writer.returncode == 0


def test_a_file_and_a_dataset_replace_each_other():
    save(ONE, "t.parquet")
    save(TWO, "t.parquet", *BY_DAY)
    assert rows("t.parquet", BY_N) == ["2,6", "1,7"]
    save(ONE, "t.parquet")
    assert files() == ["t.parquet"] and rows("t.parquet") == ["1,5"]


def test_the_longest_name():
    name = "n" * 251 + ".csv"
    save(ONE, name)
    assert os.listdir() == [name]


def test_devices_and_fifos_are_written_in_place():
    save(ONE, "/dev/null")
    assert stat.S_ISCHR(os.stat("/dev/null").st_mode)
    os.mkfifo("pipe.csv")
    job = start(ONE, "pipe.csv")
    assert Path("pipe.csv").read_text() == "day,n\n1,5\n" and job.wait(30) == 0
    assert stat.S_ISFIFO(os.stat("pipe.csv").st_mode)


def test_dev_stdout_adds_to_a_redirected_file():
    write("log", "before\n")
    with open("log", "a") as log:
        assert start(ONE, "/dev/stdout", stdout=log, stderr=subprocess.DEVNULL).wait(30) == 0
    assert Path("log").read_text() == "before\nday,n\n1,5\n"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("t.xlsx", "format"),
        ("t.csv --mode append", ".swt"),
        ("t.parquet --mode merge --key n", ".swt"),
        ("- --format native", "directory"),
        ("- --partition-by day --mode replace", "directory"),
        ("t.swt --partition-by day", "needs a mode"),
        ("t.swt --mode replace_partitions", "partition_by"),
        ("t.swt --mode merge", "key"),
        ("t.swt --key n", "merge"),
        ("t.swt --keep-last 3", "append"),
        ("t.swt --mode merge --key n,n", "twice"),
        ("t.swt --mode merge --key dya", 'did you mean "day"'),
        ("t.swt --mode merge --key n --order-by at", '"at"'),
        ("t.swt --mode append --partition-by dya", 'did you mean "day"'),
        ("t.parquet --mode replace --partition-by day,n", "every column"),
        ("s3://bucket/t.parquet", "URL"),
    ],
)
def test_settings_that_do_not_fit(flags, words):
    assert words in spillway("run", "-e", ONE, "-o", *flags.split(), code=78).err
    assert os.listdir() == []
