"""Power cuts at each step of each kind of commit, and kills at random among writers and readers."""

import os
import random
import shlex
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import BINARY, SOAK, lines, save, spillway
from output_helpers import frame
from seam import Stepped, in_parallel, plant, tree


class Disk:
    """What a power cut may leave of a folder, by the rules of POSIX alone. A file's bytes are safe once it is
    synced, and a name once its directory is. Any other change may be kept or lost."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.handles = {}  # Holding each inode open keeps its number from being used again.
        self.names, self.safe_names, self.safe_bytes = {}, {}, {}
        self.sync_all()

    def look(self, path):
        inode = path.stat().st_ino
        if inode not in self.handles:
            self.handles[inode] = os.open(path, os.O_RDONLY)
        if path.is_dir():
            self.names[inode] = {child.name: self.look(child) for child in path.iterdir()}
        return inode

    def sync(self, path):
        inode = self.look(Path(path))
        if inode in self.names:
            self.safe_names[inode] = self.names[inode]
        else:
            self.safe_bytes[inode] = Path(path).read_bytes()

    def sync_all(self):
        for path in [self.folder, *self.folder.rglob("*")]:
            self.sync(path)

    def changes(self):
        """The names that are not safe yet, each with its directory."""
        return {
            (inode, name)
            for inode, now in self.names.items()
            for name, _ in now.items() ^ self.safe_names.get(inode, {}).items()
        }

    def remains(self, kept, inode, prefix=""):
        safe = self.safe_names.get(inode, {})
        for name in safe.keys() | self.names[inode].keys():
            child = (self.names[inode] if (inode, name) in kept else safe).get(name)
            if child in self.names:
                yield prefix + name, None
                yield from self.remains(kept, child, f"{prefix}{name}/")
            elif child:
                yield prefix + name, self.safe_bytes.get(child, b"")

    def cuts(self):
        """With none of the changes, all, each one alone, and all but each one."""
        root = self.look(self.folder)
        changes = self.changes()
        choices = [set(), changes, *({one} for one in changes), *(changes - {one} for one in changes)]
        return {frozenset(self.remains(kept, root)) for kept in choices}

    def close(self):
        for handle in self.handles.values():
            os.close(handle)


OLD = frame(p=[1, 1, 2, 3], n=[1, 2, 3, 4])
ONE, TWO = frame(p=[1], n=[9]), frame(p=[1, 4], n=[7, 3])
MANY = frame(p=list(range(34)), n=list(range(34)))  # Enough files to sync their filesystem instead.
BY_P = "--partition-by p --mode"

COMMITS = {
    "first.csv": (ONE, ""),
    "replace.csv": (ONE, ""),
    "first/in/a/folder.parquet": (ONE, ""),
    "first.swt": (ONE, ""),
    "replace.swt": (ONE, ""),
    "append.swt": (ONE, "--mode append"),
    "keep_last.swt": (ONE, "--mode append --keep-last 3"),
    "merge.swt": (TWO, f"{BY_P} merge --key n"),
    "partitions.swt": (TWO, f"{BY_P} replace_partitions"),
    "many.swt": (MANY, f"{BY_P} replace_partitions"),
    "first.parquet": (TWO, f"{BY_P} replace"),
    "replace.parquet": (TWO, f"{BY_P} replace"),
    "partition.parquet": (ONE, f"{BY_P} replace_partitions"),
    "new_partition.parquet": (frame(p=[5], n=[5]), f"{BY_P} replace_partitions"),
    "cleared.parquet": (f"{ONE}.head(0)", "--partition-by p -p p=1"),
    "partitions.parquet": (TWO, f"{BY_P} replace_partitions"),
    "many.parquet": (MANY, f"{BY_P} replace_partitions"),
}


def rows_in(folder, out):
    return Path(folder, out).exists() and sorted(lines(f'scan("{out}")', cwd=folder))


def files_of(folder):
    return {name for name, content in tree(folder).items() if content is not None or ".spillway" in name}


@pytest.mark.parametrize("out", [out for out in COMMITS if SOAK or not out.startswith("many")])
def test_a_power_cut_at_each_step(out):
    plan, flags = COMMITS[out]
    flags = shlex.split(flags)
    os.mkdir("disk")
    if not out.startswith("first"):
        save(OLD, f"disk/{out}", *(["--partition-by", "p", "--mode", "replace"] if "p" in flags else []))
    old, old_files = rows_in("disk", out), files_of("disk")

    disk, cuts = Disk("disk"), set()
    run = Stepped("run", "-q", "-e", plan, "-o", f"disk/{out}", "--threads", "1", *flags)
    for kind, path in run:
        if kind not in ("open", "read", "write"):
            cuts |= disk.cuts()
        if kind == "sync":
            disk.sync(path)
        elif kind == "sync_all":
            disk.sync_all()
    final_cuts = disk.cuts()
    disk.close()
    assert run.code == 0, run.err
    new, new_files = rows_in("disk", out), files_of("disk")
    assert new != old

    def check(cut):
        with tempfile.TemporaryDirectory(dir=".") as folder:
            plant(folder, dict(cut))
            found = rows_in(folder, out)
            assert found == new or (found == old and cut not in final_cuts), sorted(dict(cut))
            save('scan("absent.csv")', out, *flags, code=66, cwd=folder)
            assert files_of(folder) == (new_files if found == new else old_files), sorted(dict(cut))

    cuts = sorted(cuts | final_cuts, key=lambda cut: sorted(map(str, cut)))
    print(f"{len(cuts)} cuts")
    in_parallel(check, random.Random(out).sample(cuts, min(len(cuts), 1000 if SOAK else 6)))


class Crowd:
    """Two writers and two readers of one output. Each commit is the same rows under a new number."""

    ROWS = 6000

    def __init__(self, out, flags, kills):
        self.out, self.flags, self.kills_wanted = out, flags, kills
        self.kills, self.committed, self.stop = [], [], threading.Event()
        Path("t.csv").write_text("n,p\n" + "".join(f"{n},{n % 3}\n" for n in range(self.ROWS)))
        self.reading = ["-e", f'scan("{out}").group_by("commit").agg([len().alias("rows"), col("n").sum()])', "-o", "-"]

    def writing(self, commit):
        plan = f'scan("t.csv").with_columns(commit=lit({commit})).sort("n", descending=True)'
        return ["-e", plan, "-o", self.out, "--spill-dir", "spill", *self.flags]

    def run(self, args, rng):
        """Gives the output, or None if the run was killed."""
        env = os.environ | {"SPILLWAY_DEBUG": "force-spill"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen([BINARY, "run", "-q", *args], env=env, text=True, **pipes) as job:
            if rng and rng.random() < 0.7:
                time.sleep(rng.random() * 2 * self.seconds)
                job.kill()
            out, err = job.communicate()
        if job.returncode == -9:
            self.kills.append(args)
            return None
        assert job.returncode == 0, err
        return out

    def read(self, rng):
        before = set(self.committed)
        out = self.run(self.reading, rng)
        if out is not None:
            commits = dict(line.split(",", 1) for line in out.split()[1:])
            assert set(commits.values()) == {f"{self.ROWS},{sum(range(self.ROWS))}"}
            assert before <= set(map(int, commits)) if "append" in self.flags else len(commits) == 1

    def write(self, rng):
        commit = rng.getrandbits(60)
        if self.run(self.writing(commit), rng) is not None:
            self.committed.append(commit)

    def repeat(self, seed, action):
        rng = random.Random(seed)
        try:
            while len(self.kills) < self.kills_wanted and not self.stop.is_set():
                action(rng)
        finally:
            self.stop.set()

    def start(self):
        began = time.monotonic()
        self.run(self.writing(0), None)
        self.seconds = time.monotonic() - began
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self.repeat, range(4), [self.write, self.write, self.read, self.read]))


@pytest.mark.parametrize(
    ("out", "flags"),
    [
        ("file.parquet", ""),
        ("dataset.parquet", f"{BY_P} replace_partitions"),
        ("partitions.swt", f"{BY_P} replace_partitions"),
        ("append.swt", "--mode append"),
        ("merge.swt", "--mode merge --key n"),
    ],
)
def test_kills_among_writers_and_readers(out, flags):
    os.mkdir("spill")
    crowd = Crowd(out, flags.split(), kills=200 if SOAK else 6)
    crowd.start()
    print(f"{len(crowd.kills)} kills, {len(crowd.committed)} commits")
    crowd.read(None)
    assert tree("spill") == {}

    save('scan("t.csv")', out, "--mode", "replace")
    save('scan("t.csv")', f"fresh/{out}")
    assert sorted(os.listdir()) == sorted(["fresh", "spill", "t.csv", out])
    assert len(tree(out)) == len(tree(f"fresh/{out}"))
    if out.endswith(".swt"):
        spillway("verify", out)
