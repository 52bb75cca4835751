"""Times two one-thread workers beside one two-thread process, and beside Dask DataFrame on the same workers.

Each reads the same Parquet files. Spillway writes a native table and a Parquet file. Dask writes Parquet parts.
The cluster is up and its client connected before any clock starts.
"""

import argparse
import shutil
import sys
import time
from pathlib import Path

import dask
import dask.dataframe as dd
import duckdb

import spillway as sw
from spillway import col

sys.path.append(str(Path(__file__).resolve().parent.parent))
from local_cluster import LocalCluster

ROWS_PER_FILE = 1_000_000
ORDERS = """SELECT i AS id, (hash(i, 1) % {customers} * 7919)::BIGINT AS customer, 'shop-' || hash(i, 2) % 900 AS shop,
            (1 + hash(i, 3) % 12)::BIGINT AS items, hash(i, 4) % 90000 / 100 AS paid FROM range({first}, {end}) t(i)"""
CUSTOMERS = """SELECT i * 7919 AS customer, left(md5(i::TEXT), 14) AS name, hash(i, 5) % 1000 / 10 AS score
               FROM range({first}, {end}) t(i)"""

JOBS = {
    "aggregate": (
        lambda orders, _: orders.group_by("customer").agg([col("paid").sum(), col("items").max()]),
        lambda orders, _: orders.groupby("customer").agg({"paid": "sum", "items": "max"}, split_out=2).reset_index(),
    ),
    "join": (
        lambda orders, customers: orders.inner_join(customers, [("customer", "customer")]),
        lambda orders, customers: orders.merge(customers, on="customer"),
    ),
    "sort": (
        lambda orders, _: orders.sort(["customer", "id"]),
        lambda orders, _: orders.sort_values(["customer", "id"]),
    ),
}


def make_inputs(folder: Path, rows: int) -> list[Path]:
    made = []
    for name, query, count in (("orders", ORDERS, rows), ("customers", CUSTOMERS, rows // 3)):
        made.append(folder / f"{name}-{rows}")
        made[-1].mkdir(parents=True, exist_ok=True)
        for first in range(0, count, ROWS_PER_FILE):
            path = made[-1] / f"{first:012}.parquet"
            text = query.format(customers=rows // 3, first=first, end=min(first + ROWS_PER_FILE, count))
            if not path.exists():
                duckdb.sql(f"COPY ({text}) TO '{path}'")
    return made


def best_time(work, out: Path, runs: int) -> tuple[float, int]:
    """With the rows that it wrote."""
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        work(str(out))
        times.append(time.perf_counter() - started)
        rows = sw.scan(str(out)).select(sw.len()).collect().to_dict()["len"][0]
        shutil.rmtree(out) if out.is_dir() else out.unlink()
    return min(times), rows


def time_job(name: str, inputs: list[Path], client, options: argparse.Namespace) -> None:
    plan = JOBS[name][0](*(sw.scan(str(path)) for path in inputs))
    each, both = f"{options.memory}MiB", f"{2 * options.memory}MiB"
    found = {}
    for kind in options.outputs:
        out = options.folder / f"out.{kind}"
        found[f"process, .{kind}"] = best_time(lambda to: plan.write(to, threads=2, memory=both), out, options.runs)
        found[f"workers, .{kind}"] = best_time(
            lambda to: plan.write(to, workers=client, memory=each), out, options.runs
        )
    if not options.no_dask:
        with client.as_current(), dask.config.set(scheduler=client):
            found["Dask DataFrame"] = best_time(
                lambda to: JOBS[name][1](*map(dd.read_parquet, inputs)).to_parquet(to, write_index=False),
                options.folder / "out-dask",
                min(options.runs, 2),
            )
    assert len({rows for _, rows in found.values()}) == 1, f"the rows differ: {found}"
    print(f"{name}:", "; ".join(f"{who} {seconds:.2f} s" for who, (seconds, _) in found.items()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the inputs, which are kept, and the outputs")
    parser.add_argument("--jobs", nargs="*", choices=JOBS, default=list(JOBS), help="none only makes the inputs")
    parser.add_argument("--outputs", nargs="+", default=["swt", "parquet"])
    parser.add_argument("--rows", type=int, default=12_000_000)
    parser.add_argument("--memory", type=int, default=512, help="MiB for each thread")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--no-dask", action="store_true")
    options = parser.parse_args()
    options.folder = options.folder.resolve()
    inputs = make_inputs(options.folder, options.rows)
    with LocalCluster(2) as cluster:
        for name in options.jobs:
            time_job(name, inputs, cluster.client, options)


if __name__ == "__main__":
    main()
