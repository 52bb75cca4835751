"""The jobs under jobs/ do what they say."""

import datetime
import json
import re
import shutil
import subprocess
import time
from pathlib import Path

from helpers import BINARY, ROOT, lines, save, spillway, write


def copy_example(name):
    shutil.copytree(ROOT / "jobs" / name, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns("out", "generated"))


def test_demo():
    copy_example("demo")
    subprocess.run(["./run", "20"], env={"SPILLWAY": BINARY, "PATH": "/usr/bin:/bin"}, check=True)
    cents = {}
    for order in range(20_000):
        noise = order * order % 1000000007
        cents[noise % 5000] = cents.get(noise % 5000, 0) + (noise % 7 + 1) * (noise % 19900 + 100)
    ranked = sorted((-total, f"customer-{customer}@example.com") for customer, total in cents.items())
    assert lines('scan("out/revenue.swt").select(["email", "revenue"])')[1:] == [
        f"{email},{-total / 100}" for total, email in ranked
    ]


def test_nightly_load():
    copy_example("nightly")
    for day in ("2026-01-01", "2026-01-02", "2026-01-02"):
        spillway("run", "orders.ini", "-p", f"day={day}")
    assert lines('scan("out/orders.swt").sort("order_id").select(["order_id", "status", "amount"])')[1:] == [
        "1,shipped,19.90",
        "3,shipped,7.25",
        "4,placed,64.00",
    ]
    assert "twelve" in Path("out/rejects-2026-01-02.csv").read_text()
    assert json.loads(Path("out/orders-2026-01-02.json").read_text())["rows"] == 4


def test_make_build():
    def rebuilt():
        done = subprocess.run(["make", "-j2", f"SPILLWAY={BINARY}"], capture_output=True, text=True, check=True)
        time.sleep(0.02)  # File times move in clock ticks.
        return sorted(re.findall(r"run (\w+)\.plan", done.stdout))

    copy_example("make")
    assert rebuilt() == ["customers", "orders", "regions", "spending"]
    assert Path("out/regions.csv").read_text() == "region,orders,cents\nnorth,2,4200\nsouth,2,1449\n"
    assert rebuilt() == []
    write("data/customers.csv", "customer_id,region\n1,West\n2,West\n3,West\n")
    assert rebuilt() == ["customers", "regions"]
    Path("data/orders-2026-02.csv").unlink()
    assert rebuilt() == ["orders", "regions", "spending"]
    assert Path("out/regions.csv").read_text() == "region,orders,cents\nwest,2,1650\n"


def test_backfill_with_a_look_back():
    copy_example("backfill")
    backfill = ("backfill", "active_users.ini", "--over", "day=2026-01-01..2026-03-31")
    spillway("run", "visits.plan", "-o", "generated/visits.parquet", "--partition-by", "day", "--mode", "replace")
    spillway(*backfill, "--jobs", "2")
    expected = []
    for last in range(6, 96):
        visits = [user for n in range(last - 6, last + 1) for user in range(1, 101) if n % user == 0]
        expected.append(f"{datetime.date(2025, 12, 26) + datetime.timedelta(last)},{len(set(visits))},{len(visits)}")
    assert lines('scan("out/active_users.swt").sort("day").select(["day", "users", "visits"])')[1:] == expected

    late = 'frame({"day": [date(2026, 2, 1)], "user_id": [777]})'
    save(late, "generated/visits.parquet", "--partition-by", "day", "--mode", "replace_partitions")
    stale = [line for line in spillway(*backfill, "--dry-run").out.splitlines() if line.startswith("run")]
    assert stale == [f"run  day=2026-02-0{day}" for day in range(1, 8)]
