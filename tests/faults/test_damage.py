"""Flipped bits, inputs that change, and who may read what a run writes."""

import os
import random
from pathlib import Path

import pytest
from helpers import SOAK, files, save, spillway, write
from seam import Stepped, in_parallel, plant, tree

SORT = 'scan("t.csv").sort("s")'


def write_rows(count):
    write("t.csv", "n,p,s\n" + "".join(f"{n},{n % 3},text {n * 7919 % count}\n" for n in range(count)))


def flip(path, bit):
    with open(path, "r+b", buffering=0) as file:
        byte = os.pread(file.fileno(), 1, bit // 8)[0]
        os.pwrite(file.fileno(), bytes([byte ^ 1 << bit % 8]), bit // 8)
        os.fsync(file.fileno())


def test_a_flipped_bit_in_a_spill_page():
    """The bit may lie in the padding after a page, where it does no harm."""
    write_rows(60_000)
    right = save(SORT, "-").stdout
    caught = 0
    for seed in range(100 if SOAK else 5):
        run = Stepped("run", "-e", SORT, "-o", "out.csv", "--threads", "1", debug="force-spill,no-uring")
        flipped = False
        for kind, path in run:
            if kind == "read" and "spill file" in path and not flipped:
                [spill] = run.spill_files()
                flip(spill, random.Random(seed).randrange(8 * spill.stat().st_size))
                flipped = True
        if run.code == 0:
            assert Path("out.csv").read_bytes() == right
            os.unlink("out.csv")
        else:
            assert run.code == 74 and "spill" in run.err and files() == ["t.csv"], run.err
            caught += 1
    print(f"{caught} caught")
    assert caught


def test_a_flipped_bit_in_each_byte_of_a_table():
    write_rows(200)
    save(SORT, "t.swt")
    table, right = tree("t.swt"), save('scan("t.swt")', "-").stdout
    places = [(name, at) for name, content in sorted(table.items()) for at in range(len(content or b""))]

    def check(place):
        name, at = place
        copy = f"{Path(name).stem}-{at}.swt"
        plant(copy, table)
        flip(f"{copy}/{name}", 8 * at + at % 8)
        assert copy in spillway("verify", copy, code=65).err
        done = save(f'scan("{copy}")', "-", code=None)
        assert done.code == 65 or (done.code == 0 and done.stdout == right), done.err

    print(f"{len(places)} bytes")
    in_parallel(check, places if SOAK else random.Random(1).sample(places, 20))


def grow(path, other):
    with open(path, "ab") as file:
        file.write(other[-40:])


def shrink(path, other):
    os.truncate(path, len(other) // 2)


def overwrite(path, other):
    with open(path, "r+b") as file:
        file.write(other)


@pytest.mark.parametrize("change", [grow, shrink, overwrite])
@pytest.mark.parametrize("name", ["in.csv", "in.jsonl.gz", "in.parquet"])
def test_an_input_that_changes_while_it_is_read(name, change):
    """The run fails, or gives the rows of the file as it was before or after."""
    write_rows(150_000 if SOAK else 3000)
    save('scan("t.csv")', name)
    save('scan("t.csv").sort("n", descending=True)', f"other-{name}")
    first, other = Path(name).read_bytes(), Path(f"other-{name}").read_bytes()
    plan = f'scan("{name}")'
    before = save(plan, "-").stdout

    def run_with_change_at(moment):
        write(name, first)
        os.utime(name, (0, 0))
        run, reads = Stepped("run", "-e", plan, "-o", "out.csv", "--threads", "1", "--memory", "32MiB"), 0
        for kind, path in run:
            if kind == "read" and path.endswith(name):
                if reads == moment:
                    change(name, other)
                reads += 1
        return run, reads

    _, reads = run_with_change_at(None)
    for moment in range(reads) if SOAK else [reads - 1]:
        run, _ = run_with_change_at(moment)
        assert run.code in (0, 65), run.err
        if run.code == 0:
            assert Path("out.csv").read_bytes() in (before, save(plan, "-", code=None).stdout)
        else:
            assert name in run.err


def others_can_reach(path):
    return all(part.stat().st_mode & 0o077 for part in [path, *path.parents[:-1]])


@pytest.mark.parametrize(
    "output", ["out.csv", "out.swt", "out.swt --mode append", "out.parquet --mode replace_partitions --partition-by p"]
)
def test_spill_files_and_drafts_are_private(output):
    """A private output stays so throughout its replacement, even under a umask that hides nothing."""
    write_rows(3000)
    out, *flags = output.split()
    save(SORT, out, *flags)
    os.chmod(out, 0o700)
    umask = os.umask(0)
    run = Stepped("run", "-e", SORT, "-o", out, *flags, "--threads", "1", debug="force-spill")
    os.umask(umask)
    spill_modes = set()
    for _ in run:
        spill_modes |= {spill.stat().st_mode & 0o777 for spill in run.spill_files()}
        assert [name for name in files() if others_can_reach(Path(name))] == ["t.csv"]
    assert run.code == 0 and spill_modes == {0o600} and os.stat(out).st_mode & 0o777 == 0o700
