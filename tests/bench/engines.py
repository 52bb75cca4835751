"""Runs one job on one engine, as the JSON argument says, and prints its seconds.

The clock leaves out Python's start and imports. It includes the start of Spillway's program, and syncing the output.
"""

import ctypes
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


def duckdb_source(path: str, suffix: str) -> str:
    """Left to itself, DuckDB reads a JSON object with many keys as one map."""
    options = ", map_inference_threshold = -1" if suffix == ".jsonl" else ""
    reader = {".jsonl": "json", ".parquet": "parquet"}.get(suffix, "csv")
    return f"read_{reader}('{path}'{options})"


def duckdb_job(request: dict[str, Any]) -> Callable[[], object]:
    import duckdb

    db = duckdb.connect()
    db.execute(f"""SET threads = {request["threads"]}; SET memory_limit = '{request["memory"]}MiB';
        SET preserve_insertion_order = false; SET enable_progress_bar = false;
        SET temp_directory = '{request["out"]}.spill'""")
    query, options, inputs = request["sql"], request["options"], request["inputs"]
    formats = {".csv": "csv", ".jsonl": "json", ".parquet": "parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1"}
    how = f"FORMAT {formats[Path(request['out']).suffix]}"
    if "partition_by" in options:
        how += f", PARTITION_BY {options['partition_by'][0]}"
    if "merge" in options:
        table, key = options["merge"]
        query = f"WITH new AS ({query}) (FROM {table} ANTI JOIN new USING ({key})) UNION ALL (FROM new)"
    views = "".join(
        f"CREATE VIEW {name} AS FROM {duckdb_source(path, Path(path).suffix)};" for name, path in inputs.items()
    )
    return lambda: db.execute(f"{views} COPY ({query}) TO '{request['out']}' ({how})")


def polars_job(request: dict[str, Any]) -> Callable[[], object]:
    os.environ["POLARS_MAX_THREADS"] = str(request["threads"])
    import polars as pl

    def scan(path: str) -> pl.LazyFrame:
        if path.endswith((".csv", ".csv.gz")):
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
            rows.sink_ndjson(out, mkdir=True)
        elif options.get("output") == ["csv"]:
            rows.sink_csv(out, mkdir=True)
        else:
            rows.sink_parquet(out, compression="zstd", compression_level=1, mkdir=True)

    return run


def program_job(request: dict[str, Any]) -> Callable[[], object]:
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in request["settings"].items()]
    command = [request["program"], "run", "-q", "-e", request["plan"], "-o", request["out"], *flags]
    return lambda: subprocess.run(command, check=True)


def package_job(request: dict[str, Any]) -> Callable[[], object]:
    sys.path.insert(0, str(Path(request["program"]).parent / "python"))
    import spillway

    return lambda: spillway.LazyFrame.deserialize(request["plan"]).write(request["out"], **request["settings"])


def library_job(request: dict[str, Any]) -> Callable[[], object]:
    """The calls that a C program makes."""
    lib = ctypes.CDLL(str(Path(request["program"]).with_name("libspillway.so")))
    lib.sw_query_new.restype = lib.sw_parse.restype = ctypes.c_void_p
    lib.sw_query_message.restype = ctypes.c_char_p
    settings = [(name.replace("_", "-").encode(), str(value).encode()) for name, value in request["settings"].items()]
    plan, out = request["plan"].encode(), request["out"].encode()

    def run() -> None:
        query = ctypes.c_void_p(lib.sw_query_new())
        for name, value in settings:
            lib.sw_query_set(query, name, value)
        rows = ctypes.c_void_p(lib.sw_parse(query, plan, ctypes.c_size_t(len(plan)), None))
        if lib.sw_query_write(query, rows, out):
            sys.exit(lib.sw_query_message(query).decode())
        lib.sw_query_free(query)

    return run


def sync(out: Path) -> None:
    for path in [out, *out.rglob("*")]:
        descriptor = os.open(path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


def main() -> None:
    request = json.loads(sys.argv[1])
    engines = {"duckdb": duckdb_job, "polars": polars_job}
    engines |= {"program": program_job, "library": library_job, "package": package_job}
    run = engines[request["engine"]](request)
    start = time.perf_counter()
    run()
    if request["engine"] in ("duckdb", "polars"):
        sync(Path(request["out"]))
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
