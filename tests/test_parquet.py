"""Round trips through Parquet. The tests against other engines are in peers/."""

import random
from pathlib import Path

import pytest
from helpers import lines, refused, save, write

FORCED = {"SPILLWAY_DEBUG": "force-spill"}
TYPED = """scan("t.csv").with_columns([
    (col("n") % 100).cast("int8").alias("tiny"), col("n").cast("uint64").alias("huge"),
    (col("n") % 3 == 0).alias("flag"),
    col("x").cast("decimal(30,2)").alias("exact"), col("x").cast("float32").alias("narrow"),
    col("at").cast("date").alias("day"), col("at").cast("timestamp(ns, Asia/Tokyo)").alias("zoned"),
    (col("at") - datetime(2026, 1, 1, 0, 0)).alias("since"), col("s").str_split("a").alias("parts")])"""


def write_rows(count):
    rng = random.Random(count)
    rows = ["n,x,s,at"]
    for i in range(count):
        fields = [i * 7, rng.randrange(10**5) / 100, f"é{rng.getrandbits(40):x}", f"2026-01-{1 + i % 28:02}T09:30:00"]
        rows.append(",".join("" if i and rng.random() < 0.1 else str(field) for field in fields))
    write("t.csv", "\n".join(rows) + "\n")


@pytest.mark.parametrize("env", [None, FORCED], ids=["ample", "forced"])
@pytest.mark.parametrize("count", [1, 513, 20_000])
def test_values_and_types_come_back(count, env):
    write_rows(count)
    save(TYPED, "t.parquet", env=env)
    for step in ("", ".schema()", '.filter(col("n").is_between(700, 90000) & (col("x") > 900.0))'):
        assert lines(f'scan("t.parquet"){step}', env=env) == lines(TYPED + step)


def test_seconds_become_milliseconds():
    save('frame({"t": [datetime(1969, 7, 20, 20, 17)]}).select(col("t").cast("timestamp(s)"))', "t.parquet")
    assert lines('scan("t.parquet")') == ["t", "1969-07-20T20:17:00"]
    assert "timestamp(ms)" in lines('scan("t.parquet").schema()')[1]


def test_the_same_run_gives_the_same_bytes():
    write_rows(40_000)
    for name in ("a.parquet", "b.parquet"):
        save('scan("t.csv").filter(col("x") > 300.0)', name, "--threads", "3")
    assert Path("a.parquet").read_bytes() == Path("b.parquet").read_bytes()


def test_a_sort_order_comes_back():
    write_rows(100)
    plan = 'scan("t.csv").xdesc(["at", "s"])'
    save(plan, "t.parquet")
    assert lines('scan("t.parquet").flag()') == lines(plan + ".flag()") != lines('scan("t.csv").flag()')


def test_a_flipped_bit_in_a_page_is_caught():
    write_rows(2000)
    save('scan("t.csv").select("x")', "t.parquet")
    data = bytearray(Path("t.parquet").read_bytes())
    data[len(data) // 2] ^= 4
    write("t.parquet", bytes(data))
    refused('scan("t.parquet")', 65, "t.parquet", "at byte", '"x"', "checksum")


def test_what_is_not_a_parquet_file_is_refused():
    write("t.parquet", "a,b\n1,2\n" * 10)
    refused('scan("t.parquet")', 65, "t.parquet", "not Parquet")
    refused('scan_parquet("-")', 78, "pipe")
