"""What a job costs when it has almost nothing to do."""

import statistics
import subprocess
import time
from datetime import date, timedelta
from pathlib import Path


def median_millis(command: list[str], folder: Path) -> float:
    times = []
    for _ in range(21):
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def report_overheads(binary: str, folder: Path) -> None:
    days = [date(2025, 1, 1) + timedelta(n) for n in range(365)]
    for day in days:
        (folder / f"{day}.csv").write_text("k,n\n" + "".join(f"{n % 7},{n}\n" for n in range(100)))
    plan = 'scan("${day}.csv").group_by("k").agg(col("n").sum()).with_columns(param("day", "date").alias("day"))'
    (folder / "day.plan").write_text(plan)
    small = [binary, "run", "-q", "day.plan", "-p", f"day={days[0]}", "-o"]
    backfill = [binary, "backfill", "-q", "day.plan", "-o", "days.swt", "--partition-by", "day"]
    backfill += ["--over", f"day={days[0]}..{days[-1]}"]
    subprocess.run(backfill, cwd=folder, check=True)
    commands = {
        "a small job to standard output": [*small, "-"],
        "the same to a file, with its syncs": [*small, "out.csv"],
        "a 365-day backfill with nothing changed": backfill,
    }
    for name, command in commands.items():
        print(f"{name}: {median_millis(command, folder):.1f} ms")
