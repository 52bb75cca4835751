"""Runs one job on DuckDB or Polars, as the JSON argument says, and prints its seconds.

The clock leaves out start-up and imports. It includes syncing the output, as Spillway's does.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


def duckdb_job(request: dict[str, Any]) -> Callable[[], object]:
    import duckdb

    db = duckdb.connect()
    db.execute(f"""SET threads = {request["threads"]}; SET memory_limit = '{request["memory"]}MiB';
        SET preserve_insertion_order = false; SET enable_progress_bar = false;
        SET temp_directory = '{request["out"]}.spill'""")
    query, options, inputs = request["sql"], request["options"], request["inputs"]
    how = (
        "FORMAT json" if request["out"].endswith(".jsonl") else "FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1"
    )
    if "partition_by" in options:
        how += f", PARTITION_BY {options['partition_by'][0]}"
    if "merge" in options:
        table, key = options["merge"]
        query = f"WITH new AS ({query}) (FROM {table} ANTI JOIN new USING ({key})) UNION ALL (FROM new)"
    views = "".join(f"CREATE VIEW {name} AS FROM '{path}';" for name, path in inputs.items())
    return lambda: db.execute(f"{views} COPY ({query}) TO '{request['out']}' ({how})")


def polars_job(request: dict[str, Any]) -> Callable[[], object]:
    os.environ["POLARS_MAX_THREADS"] = str(request["threads"])
    import polars as pl

    def scan(path: str) -> pl.LazyFrame:
        if path.endswith(".csv.gz"):
            return pl.scan_csv(path, try_parse_dates=True)
        return pl.scan_ndjson(path) if path.endswith(".jsonl") else pl.scan_parquet(path)

    def run() -> None:
        frames = {name: scan(path) for name, path in request["inputs"].items()}
        rows, out, options = pl.SQLContext(frames).execute(request["sql"]), request["out"], request["options"]
        if "merge" in options:
            table, key = options["merge"]
            rows = pl.concat([frames[table].join(rows, on=key, how="anti"), rows])
        if "partition_by" in options:
            out = pl.PartitionBy(out, key=options["partition_by"], include_key=False)
        if options.get("output") == ["jsonl"]:
            rows.sink_ndjson(out)
        else:
            rows.sink_parquet(out, compression="zstd", compression_level=1, mkdir=True)

    return run


def main() -> None:
    request = json.loads(sys.argv[1])
    run = {"duckdb": duckdb_job, "polars": polars_job}[request["engine"]](request)
    start = time.perf_counter()
    run()
    out = Path(request["out"])
    for path in [out, *out.rglob("*")]:
        descriptor = os.open(path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
