"""Fails each call of a job in turn. The job gives its right result, or an error and nothing new on disk."""

import random
import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from helpers import SANITIZED, SOAK, save, spillway, write
from seam import in_parallel, plant, run_with_fault, tree

SAMPLE_RUNS = 150 if SOAK else 6  # In all but the full sweep, which is too slow under a sanitizer.
ROUGH_RUNS = 10

CSV, JSONL, PARQUET, TABLE = (f'scan("../in/t.{ending}")' for ending in ("csv.gz", "jsonl.zst", "parquet", "swt"))
SOME = f'{TABLE}.filter(col("p") > 0).with_columns(v=col("v") + 1)'
AGGREGATES = (
    '[col("v").sum(), col("s").max(), col("v").median().alias("m"), col("s").n_unique().alias("u"), col("n").implode()]'
)
WINDOWS = 'a=col("v").cum_sum().over("k"), b=col("v").mean().over("p"), c=col("n").rolling_sum(3), d=col("v").rank()'
EXPRESSIONS = (
    'a=col("s").str_replace("[0-4]+", "x", regex=True).str_upper(), b=col("k").is_in([1, 2, 3]),'
    ' c=col("n").cast("timestamp").convert_time_zone("Europe/Paris").strftime("%H"), d=col("s").str_split("1")'
)

# The plan, the output and its flags. An old output is there before each run, unless its name says "first".
JOBS = {
    "aggregate": (f'{CSV}.group_by("k").agg({AGGREGATES}).sort("k")', "out.parquet", ""),
    "joins": (
        f'{PARQUET}.full_join({TABLE}.select(["n", "s"]), [("k", "n")]).anti_join({CSV}.head(9), [("n", "k")])'
        '.cross_join(frame({"z": [1]}))',
        "out.jsonl.gz",
        "",
    ),
    "windows": (f"{JSONL}.with_columns({WINDOWS})", "out.csv.zst", ""),
    "asof": (f'{TABLE}.join_asof({PARQUET}, ("n", "n"), by=[("p", "p")]).unique("k").tail(20)', "out.tsv", ""),
    "expressions": (f'{PARQUET}.with_columns({EXPRESSIONS}).explode("d").top_k(50, "n")', "first.swt", ""),
    "reshape": (
        f't = {CSV}.pivot("p", "k", "v", agg="sum").sort("k")\n'
        'concat([t, t]).hstack(concat([t, t]).select(z="k")).unpivot(["0", "1"], "k")',
        "first.csv",
        "",
    ),
    "describe": (f'{TABLE}.select(["n", "v"]).describe().drop("statistic").transpose()', "out.csv", ""),
    "rejects": ('scan("../in/bad.csv", rejects="bad.csv", encoding="latin1")', "out.csv", "--depfile out.d"),
    "checks": ('scan("../in/parts.parquet")', "out.swt", "--unique n --not-null k --min-rows 1 --if-changed"),
    "append": (SOME, "out.swt", "--mode append --keep-last 400"),
    "merge": (SOME, "out.swt", "--mode merge --key n --order-by v --delete-when 'col(\"k\") == 3' --partition-by p"),
    "table partitions": (SOME, "out.swt", "--mode replace_partitions --partition-by p"),
    "dataset partitions": (SOME, "out.parquet", "--mode replace_partitions --partition-by p"),
    "dataset": (SOME, "out.csv", "--mode replace --partition-by p"),
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep") / "in"
    rows = "n,k,p,v,s\n" + "".join(f"{n},{n * 7 % 41},{n % 3},{n % 17 / 4},text {n % 29}\n" for n in range(300))
    write(folder / "bad.csv", rows + "1,2,3,4,5,6\n1,2,3,4,5\n")
    for ending in ("csv.gz", "jsonl.zst", "parquet", "swt"):
        save('scan_csv("-")', folder / f"t.{ending}", stdin=rows)
    save('scan_csv("-")', folder / "parts.parquet", "--mode", "replace", "--partition-by", "p", stdin=rows)
    return folder


@dataclass
class Outcome:
    code: int
    message: str
    calls: dict
    entries: dict


class Sweep:
    def __init__(self, name, inputs):
        plan, self.out, flags = JOBS[name]
        self.root, self.known_rows = inputs.parent, {}
        self.args = ["run", "-q", "-o", self.out, *shlex.split(flags), "--memory", "64MiB", "--threads", "2"]
        self.args += ["--spill-dir", ".", "-e", plan]
        with self.folder({}) as folder:
            if not self.out.startswith("first"):
                layout = ["--partition-by", "p"] if "--partition-by" in flags else []
                save(TABLE, self.out, "--mode", "replace", *layout, cwd=folder)
            self.old = tree(folder)
        clean = self.run("", "force-spill")
        assert clean.code == 0, clean.message
        self.new = clean.entries
        self.old_rows, self.new_rows = self.rows(self.old), self.rows(self.new)
        assert self.old_rows != self.new_rows

    def folder(self, entries):
        folder = tempfile.TemporaryDirectory(dir=self.root)
        plant(folder.name, entries)
        return folder

    def run(self, fault, debug):
        with self.folder(self.old) as folder:
            return Outcome(*run_with_fault(self.args, fault, debug, folder), tree(folder))

    def rows(self, entries):
        key = frozenset(entries.items())
        if key not in self.known_rows and self.out in entries:
            with self.folder(entries) as folder:
                self.known_rows[key] = sorted(save(f'scan("{self.out}")', "-", cwd=folder).out.splitlines())
        return self.known_rows.get(key)

    def after_next_run(self, entries):
        with self.folder(entries) as folder:
            spillway(*self.args[:-1], 'scan("absent.csv")', code=66, cwd=folder)
            return tree(folder)

    def faults(self):
        for debug in ("force-spill", "force-spill,no-uring"):
            calls = self.run("", debug).calls
            kinds = ["read", "write"] if "no-uring" in debug else [kind for kind in calls if kind != "reap"]
            for manner in ("once", "lasting"):
                yield from ((f"{manner} {kind} {n}", debug) for kind in kinds for n in range(calls[kind]))
            yield from ((f"rough {seed}", debug) for seed in range(ROUGH_RUNS))

    def check(self, fault, debug):
        done = self.run(fault, debug)
        manner, kind = fault.split()[:2]
        if done.code == 0:
            assert done.entries == self.new or self.rows(done.entries) == self.new_rows, "the result is wrong"
        else:
            assert manner != "rough", done.message
            assert done.code in ((65, 74, 78) if kind == "alloc" else (74,)), f"exit {done.code}: {done.message}"
            assert any(cause in done.message for cause in ("memory", "Input/output", "No space")), done.message
            # The last sync comes after the rename, as do the files beside the output.
            whole = done.entries in (self.old, self.new) or self.rows(done.entries) in (self.old_rows, self.new_rows)
            assert whole, "the output is neither the old nor the new one"

        known = self.old.keys() | self.new.keys()
        # Removing a draft takes a listing of it.
        if done.entries.keys() - known and kind in ("remove", "open"):
            done.entries = self.after_next_run(done.entries)
        assert not done.entries.keys() - known, f"{sorted(done.entries.keys() - known)} stayed: {done.message}"

    def failure(self, run):
        try:
            self.check(*run)
        except AssertionError as error:
            return f"{run}: {error}"
        return None


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.parametrize("calls", ["files", "memory"])
def test_each_fault_in_turn(calls, name, inputs):
    sweep = Sweep(name, inputs)
    faults = [run for run in sweep.faults() if ("alloc" in run[0]) == (calls == "memory")]
    if SANITIZED or not SOAK:
        faults = random.Random(name).sample(faults, min(len(faults), SAMPLE_RUNS))
    failures = [text for text in in_parallel(sweep.failure, faults) if text]
    print(f"{len(faults)} faults")
    assert not failures, f"{len(failures)} failed:\n" + "\n".join(text[:600] for text in failures[:40])


@pytest.mark.parametrize("plan", ['scan("{inputs}/t.swt").cols()', 'scan_csv("-")'], ids=["table", "pipe"])
def test_a_restart_takes_no_half_read_input_for_the_whole(plan, inputs):
    args = ["run", "-q", "-e", plan.format(inputs=inputs), "--threads", "2", "-o"]
    rows = b"n,s\n1,a\n2,b\n"
    allocations = run_with_fault([*args, "right.csv"], stdin=rows)[2]["alloc"]

    def check(number):
        code, message, _ = run_with_fault([*args, f"{number}.csv"], f"once alloc {number}", stdin=rows)
        if code == 0:
            assert Path(f"{number}.csv").read_text() == Path("right.csv").read_text()
        else:
            assert "memory" in message

    in_parallel(check, range(0, allocations, 10 if SANITIZED else 1))
