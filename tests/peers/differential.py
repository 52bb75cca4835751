"""Runs random plans, and compares each with DuckDB: once as it comes, and once under other settings.

    PYTHONPATH=tests python tests/peers/differential.py FIRST END [--keep FOLDER]

tries the seeds from FIRST up to END. A failure shows the shortest start of the plan that is wrong.
"""

import argparse
import math
import random
import sys
import tempfile
from itertools import groupby
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from helpers import spillway
from random_exprs import SQL_TYPES
from random_plans import random_plan
from random_tables import random_tables

PLANS_PER_TABLES = 25
ARROW_TYPES = {"int": pa.int64(), "dec": pa.decimal128(38, 2), "str": pa.string(), "bool": pa.bool_()}
ARROW_TYPES |= {"date": pa.date32(), "ts": pa.timestamp("us"), "u64": pa.uint64(), "time": pa.time64("us")}
FAMILIES = {"int": "int", "dec": "decimal", "str": "string", "bool": "bool", "date": "date", "ts": "timestamp"}
FAMILIES |= {"u64": "uint64", "time": "time"}


def connect(tables):
    """Without its optimizer, DuckDB is a plainer witness."""
    peer = duckdb.connect(config={"threads": 1})
    for table in tables:
        peer.register("given", table.data.append_column("_o", pa.array(range(table.data.num_rows), pa.int64())))
        columns = ", ".join(f"{column.name}::{SQL_TYPES[column.kind]} AS {column.name}" for column in table.columns)
        peer.execute(f"CREATE TABLE {table.name} AS SELECT {columns}, _o FROM given")
    peer.execute("PRAGMA disable_optimizer")
    return peer


def comparable(table, frame):
    """One type for each kind, no NaN or infinity, and the rows in a known order."""
    assert table.column_names == [column.name for column in frame.columns], f"the columns are {table.column_names}"
    columns, exact_keys, rough_keys = [], [], []
    for column, values in zip(frame.columns, table.columns, strict=True):
        is_float = column.kind not in FAMILIES
        fits = pa.types.is_floating(values.type) if is_float else FAMILIES[column.kind] in str(values.type)
        assert fits, f"{column.name} is {values.type}, not {column.kind}"
        values = values.cast(ARROW_TYPES.get(column.kind, pa.float64()))
        if is_float:
            finite = pc.if_else(pc.is_inf(values), pc.multiply(pc.sign(values), 1e200), pc.add(values, 0.0))
            values = pc.if_else(pc.is_nan(values), 2e200, finite)
        columns.append(values)
        if column.kind == "approx":
            rough_keys.append(pc.add(values, math.pi).cast(pa.float32(), safe=False))
        else:
            exact_keys.append(values)
    result = pa.table(columns, names=table.column_names)
    if frame.ordered or result.num_rows < 2:
        return result
    keys = pa.table({str(place): values for place, values in enumerate(exact_keys + rough_keys)})
    return result.take(pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names]))


def check_same(found, expected, frame):
    assert found.num_rows == expected.num_rows, f"{found.num_rows} rows, expected {expected.num_rows}"
    for column, ours, theirs in zip(frame.columns, found.columns, expected.columns, strict=True):
        if ours.equals(theirs):
            continue
        same = pc.equal(ours, theirs)
        if column.kind == "approx":
            same = pc.less_equal(pc.abs(pc.subtract(ours, theirs)), pc.add(pc.multiply(pc.abs(theirs), 1e-9), 1e-7))
        row = pc.index(pc.fill_null(same, pc.and_(ours.is_null(), theirs.is_null())), False).as_py()
        if row >= 0:
            rows = [str(table.slice(row, 1).to_pylist())[:600] for table in (found, expected)]
            raise AssertionError(f"{column.name} differs in row {row}:\n{rows[0]}, expected\n{rows[1]}")


def random_settings(seed):
    """Flags, SPILLWAY_DEBUG, and whether the plan goes through the wire form."""
    rng = random.Random(seed)
    flags = ("--memory", rng.choice(["32MiB", "48MiB", "2GiB"]), "--threads", rng.choice("1235"))
    shares = {"force-spill": 0.6, "no-optimizer": 0.4, "no-uring": 0.2}
    return flags, ",".join(name for name, share in shares.items() if rng.random() < share), rng.random() < 0.3


def run(frame, folder, flags=(), debug="", by_wire=False):
    plan = ("-e", frame.plan)
    if by_wire:
        spillway("compile", *plan, "-o", "plan.json", cwd=folder)
        plan = ("plan.json",)
    options = ("-q", "-o", "-", "--format", "parquet", *flags)
    done = spillway("run", *plan, *options, cwd=folder, env={"SPILLWAY_DEBUG": debug})
    return pyarrow.parquet.ParquetFile(pa.BufferReader(done.stdout)).read(use_threads=False)


def fault_in(frame, peer, folder, settings):
    """What is wrong, or None."""
    try:
        expected = comparable(pa.table(peer.sql(frame.sql)), frame)
    except duckdb.Error as error:
        return f"DuckDB fails: {error}\n{frame.sql}"
    for each in ((), settings):
        try:
            check_same(comparable(run(frame, folder, *each), frame), expected, frame)
        except (AssertionError, OSError, pa.ArrowException) as fault:
            return f"with {each or 'the defaults'}: {fault}"
    return None


def faults(seeds, keep=None):
    """A report for each seed that fails. `keep` is a folder for the tables."""
    for tables_seed, group in groupby(seeds, lambda seed: seed // PLANS_PER_TABLES):
        tables = random_tables(tables_seed)
        with tempfile.TemporaryDirectory(prefix="spillway-differential-") as temporary, connect(tables) as peer:
            folder = Path(keep, str(tables_seed)) if keep else Path(temporary)
            folder.mkdir(parents=True, exist_ok=True)
            for table in tables:
                table.write(folder)
            for seed in group:
                whole, settings = random_plan(seed, tables), random_settings(seed)
                if fault := fault_in(whole, peer, folder, settings):
                    earlier = ((frame, fault_in(frame, peer, folder, settings)) for frame in whole.history())
                    frame, fault = next(((frame, found) for frame, found in earlier if found), (whole, fault))
                    yield f"seed {seed}: {fault}\n{frame.plan}\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("first", type=int)
    parser.add_argument("end", type=int)
    parser.add_argument("--keep", help="leave the tables in this new folder")
    options = parser.parse_args()
    failed = 0
    for report in faults(range(options.first, options.end), options.keep):
        print(report, flush=True)
        failed += 1
    print(f"{options.end - options.first - failed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
