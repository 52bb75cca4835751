"""Times Spillway beside DuckDB and Polars on the same files, and checks each answer against a peer's."""

import argparse
import json
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
from chart import draw
from engines import duckdb_source
from formats import format_jobs
from overheads import report_overheads
from suites import Job, suite_jobs

PEERS = ["duckdb", "polars"]
INTERFACES = ["program", "library", "package"]
HERE = Path(__file__).resolve().parent
BINARY = os.environ.get("SPILLWAY", str(HERE.parent.parent / "build/spillway"))


@dataclass
class Run:
    seconds: float  # Infinite if it failed.
    peak_mib: float
    error: str


def timed(request: dict[str, Any], scratch: Path) -> Run:
    report = scratch / "peak"
    wrapper = ["/usr/bin/time", "-f", "%M", "-o", str(report), "timeout", "60"]
    command = [sys.executable, str(HERE / "engines.py"), json.dumps(request)]
    done = subprocess.run(wrapper + command, capture_output=True, text=True, check=False)
    peak_mib = int(report.read_text().split()[-1]) / 1024
    return Run(math.inf, peak_mib, done.stderr) if done.returncode else Run(float(done.stdout), peak_mib, "")


def fresh_output(job: Job, scratch: Path, engine: str) -> Path:
    shutil.rmtree(scratch / engine, ignore_errors=True)
    (scratch / engine).mkdir()
    return scratch / engine / f"out.{job.options.get('output', ['parquet'])[0]}"


def run_peer(engine: str, job: Job, inputs: dict[str, str], scratch: Path, threads: int, memory: int) -> Run:
    """DuckDB gets twice the memory whenever it runs out. Polars has no limit."""
    request = {"engine": engine, "sql": job.sql, "options": job.options, "inputs": inputs, "threads": threads}
    request |= {"memory": memory, "out": str(fresh_output(job, scratch, engine))}
    run = timed(request, scratch)
    if "Out of Memory" in run.error and memory < 8192:
        return run_peer(engine, job, inputs, scratch, threads, 2 * memory)
    return run


def convert(source: str | Path, target: Path) -> None:
    subprocess.run([BINARY, "run", "-q", "-e", f'scan("{source}")', "-o", target], check=True)


def run_spillway(job: Job, inputs: dict[str, str], scratch: Path, args: argparse.Namespace) -> Run:
    out = target = fresh_output(job, scratch, "spillway")
    settings = {"threads": args.threads, "memory": f"{args.memory}MiB", "spill_dir": str(scratch)}
    if "partition_by" in job.options:
        settings |= {"partition_by": job.options["partition_by"][0], "mode": "replace"}
    if "merge" in job.options:
        table, key = job.options["merge"]
        target = out.with_suffix(".swt")
        convert(inputs[table], target)
        settings |= {"mode": "merge", "key": key}
    plan = "".join(f'{name} = scan("{path}")\n' for name, path in inputs.items()) + job.plan
    request = {"engine": args.interface, "program": BINARY, "plan": plan, "out": str(target), "settings": settings}
    run = timed(request, scratch)
    if target != out:
        convert(target, out)
    return run


def digest(folder: Path) -> tuple[list[int], list[float]]:
    """Order-free: a hash of each row's text columns, and each number column summed with that hash as weight."""
    out = next(path for path in folder.glob("out.*") if path.suffix in (".parquet", ".csv", ".jsonl"))
    files = f"{out}/*=*/[!_.]*" if out.is_dir() else str(out)
    rows = duckdb.sql(f"FROM {duckdb_source(files, out.suffix)}")
    is_number = [bool(re.search("INT|DECIMAL|DOUBLE", str(kind))) for kind in rows.types]
    texts = [f"#{i + 1}::TEXT" for i, number in enumerate(is_number) if not number]
    weight = f"hash({', '.join(texts) or 0}) % 1009"
    numbers = [f"nullif(#{i + 1}::DOUBLE, 'nan')" for i, number in enumerate(is_number) if number]
    counts = ["count(*)", f"sum({weight})", *(f"count({column})" for column in numbers)]
    sums = [f"fsum({column} * (1 + {weight}))" for column in numbers]
    sums += [f"fsum({column} * {numbers[0]})" for column in numbers]
    found = rows.query("result", f"SELECT {', '.join(counts + sums)} FROM result").fetchall()[0]
    return list(found[: len(counts)]), [total or 0 for total in found[len(counts) :]]


def fault_of(run: Run, reference: Path | None, scratch: Path, memory: float) -> str:
    if math.isinf(run.seconds):
        return run.error.strip()
    if run.peak_mib > memory:
        return f"peak RSS is {run.peak_mib:.0f} MiB"
    if not reference:
        return ""
    (counts, sums), (want_counts, want_sums) = digest(scratch / "spillway"), digest(reference)
    close = all(math.isclose(a, b, rel_tol=1e-9) for a, b in zip(sums, want_sums, strict=False))
    return (
        "" if counts == want_counts and close else f"the answer differs: {counts} {sums}, not {want_counts} {want_sums}"
    )


def measure(job: Job, args: argparse.Namespace, scratch: Path) -> tuple[dict[str, tuple[float, float]], str]:
    """Median seconds and peak MiB for each engine. They take turns, so that a drift in the machine falls on all."""
    inputs = {table.name: str(table.make(args.data, args.scale)) for table in job.tables}
    runs: dict[str, list[Run]] = {}
    for _ in range(args.runs):
        for peer in args.peers:
            runs.setdefault(peer, []).append(run_peer(peer, job, inputs, scratch, args.threads, args.memory))
        runs.setdefault("spillway", []).append(run_spillway(job, inputs, scratch, args))
    worst = max(runs["spillway"], key=lambda run: (math.isinf(run.seconds), run.peak_mib))
    figures = {
        engine: (statistics.median(run.seconds for run in found), max(run.peak_mib for run in found))
        for engine, found in runs.items()
    }
    # In a host program the limit covers the query alone.
    limit = args.memory if args.interface == "program" else math.inf
    answers = [scratch / peer for peer in args.peers if math.isfinite(runs[peer][-1].seconds)]
    if args.peers and not answers:
        return figures, "no peer finished, so the answer is not checked"
    return figures, fault_of(worst, answers[0] if answers else None, scratch, limit)


def parse_arguments() -> argparse.Namespace:
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help="names of jobs or suites, or overheads (default: all)")
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--memory", type=int, default=64, help="MiB")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--runs", type=int, default=1, help="the median is reported")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="with none, answers are not checked")
    parser.add_argument("--interface", choices=INTERFACES, default="program", help="the command, C or Python")
    parser.add_argument("--data", type=Path, default=cache / "spillway/bench", help="where the tables are kept")
    parser.add_argument("--chart", type=Path, help="draw the jobs in this SVG file")
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    args.data.mkdir(parents=True, exist_ok=True)
    ratios: dict[tuple[str, str], list[float]] = {}
    figures: dict[str, dict[str, tuple[float, float]]] = {}
    faults = 0
    with tempfile.TemporaryDirectory(dir=args.data) as scratch:
        for job in [*suite_jobs(), *format_jobs()]:
            if args.jobs and not {job.name, job.suite} & set(args.jobs):
                continue
            figures[job.name], fault = measure(job, args, Path(scratch))
            seconds = {engine: found[0] for engine, found in figures[job.name].items()}
            faults += bool(fault)
            line = f"{job.name:20} spillway {seconds['spillway']:7.4f}s {figures[job.name]['spillway'][1]:4.0f}M"
            for peer in args.peers:
                ratio = seconds[peer] / seconds["spillway"]
                if math.isfinite(ratio) and not fault:
                    ratios.setdefault((job.suite, peer), []).append(ratio)
                    line += f" | {peer} {seconds[peer]:7.4f}s {figures[job.name][peer][1]:4.0f}M {ratio:5.2f}x"
            print(line + (f" FAULT: {fault}" if fault else ""), flush=True)
        if not args.jobs or "overheads" in args.jobs:
            report_overheads(BINARY, Path(scratch))
    if args.chart:
        title = f"Time and peak memory with {args.threads} threads and a limit of {args.memory} MiB"
        args.chart.write_text(draw(title, figures))
    for (suite, peer), found in ratios.items():
        mean = statistics.geometric_mean(found)
        print(f"{suite} against {peer}: {mean:.2f}x, worst {min(found):.2f}x, {len(found)} jobs")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
