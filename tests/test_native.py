"""Native tables: what comes back, what a scan skips, and what damage and small memory do."""

import os
import random
from pathlib import Path

import pytest
from helpers import bounded, lines, refused, save, spillway, write


def data_file(table="t.swt"):
    (path,) = Path(table, "data").glob("*.swb")
    return path


def write_events(rows):
    rng = random.Random(1)
    body = (
        f"{i},{rng.randrange(50000) / 100},{rng.choice(['a', 'bb', ''])},https://x.example/{rng.getrandbits(40):x}\n"
        for i in range(rows)
    )
    write("t.csv", "i,price,kind,url\n" + "".join(body))
    save('scan("t.csv")', "t.swt")


def test_every_type_comes_back():
    casts = {
        "bool": "true",
        "int8": "-128",
        "uint64": "18446744073709551615",
        "float32": "0.1",
        "float": "-0.0",
        "decimal(9,2)": "-1234567.89",
        "decimal(38,10)": "-1234567890123456789012345678.0123456789",
        "binary": "bytes",
        "date": "0001-01-01",
        "time": "23:59:59.5",
        "timestamp(ns)": "2026-01-02T09:30:00.123456789",
        "timestamp(ms, Asia/Kathmandu)": "2026-01-02T09:30:00+05:45",
    }
    columns = ", ".join(f'"c{i}": ["{text}", None]' for i, text in enumerate(casts.values()))
    typed = ", ".join(f'col("c{i}").cast("{name}")' for i, name in enumerate(casts))
    others = 'col("c0").str_split("r").alias("list"), lit(None).alias("null"), duration("90m").alias("span")'
    plan = f"frame({{{columns}}}).select([{typed}, {others}])"
    save(plan, "t.swt")
    assert lines('scan("t.swt")') == lines(plan)
    assert lines('scan("t.swt").schema()') == lines(plan + ".schema()")


def test_filters_and_cutoffs_agree_with_the_text():
    write_events(150_000)
    for steps in (
        'filter((col("i") >= 70000) & (col("i") < 70010))',
        'filter(col("kind").is_null() & (col("price") > 499.0)).select("url")',
        'filter(col("url") >= "https://x.example/fff")',
        'filter(col("url").str_ends_with("abc") | (col("i") == 5))',
        'filter(col("i") < 0)',
        'top_k(20, ["price", "i"])',
        'bottom_k(20, ["kind", "url"])',
        'filter(col("kind") == "bb").top_k(5, "url")',
        "select(len())",
    ):
        assert lines(f'scan("t.swt").{steps}') == lines(f'scan("t.csv").{steps}'), steps


def test_only_what_is_needed_is_read_and_damage_there_is_refused():
    write_events(150_000)
    data = bytearray(data_file().read_bytes())
    data[len(data) // 10] ^= 1
    data_file().write_bytes(data)
    assert lines('scan("t.swt").filter(col("i") == 149999).select(col("url").count())') == ["url", "1"]
    refused('scan("t.swt")', 65, data_file().name, "checksum")
    spillway("verify", "t.swt", code=65)


@pytest.mark.parametrize("damage", [lambda path: os.truncate(path, 30), os.remove])
def test_a_cut_or_missing_file_is_damage(damage):
    save('frame({"n": [1]})', "t.swt")
    damage(data_file())
    refused('scan("t.swt")', 65, "t.swt/data/")


def test_tables_are_matched_by_name_and_widened():
    save('frame({"n": [1], "s": ["x"]}).with_columns(col("n").cast("int16"))', "a.swt")
    save('frame({"new": [True], "n": [70000]})', "b.swt")
    assert lines('scan("*.swt")') == ["n,s,new", "1,x,", "70000,,true"]
    assert lines('scan("*.swt").filter(col("new").is_null() & (col("n") < 5))') == ["n,s,new", "1,x,"]
    save('frame({"n": ["text"]})', "c.swt")
    refused('scan("*.swt")', 65, "c.swt", '"n"')


@pytest.mark.parametrize("name", ["t.swt", "t.parquet"])
def test_schema_casts_a_typed_file_exactly(name):
    save('frame({"x": [2.0, 300.0]})', name)
    assert lines(f'scan("{name}", schema={{"x": "int"}}).filter(col("x") > 2)') == ["x", "300"]
    refused(f'scan("{name}", schema={{"x": "int8"}})', 65, name, "300")
    refused(f'scan("{name}", schema={{"y": "int"}})', 78, '"y"')


def assert_copied_in_little_memory(text):
    write("t.csv", text)
    save('scan("t.csv")', "t.swt", "--memory", "1GiB")
    bounded('scan("t.swt")', "u.swt", 32)
    bounded('scan("u.swt")', "u.csv", 32)
    assert Path("u.csv").read_text() == text


def test_a_wide_table_written_with_much_memory_is_copied_with_little():
    rng = random.Random(2)
    cells = [[f"{rng.randrange(10**6)}" if c % 2 else f"v{rng.randrange(999)}" for c in range(2000)] for _ in range(7)]
    rows = [",".join(row) + "\n" for row in cells]
    text = ",".join(f"c{c}" for c in range(2000)) + "\n" + "".join(rng.choices(rows, k=1500))
    assert_copied_in_little_memory(text)


def test_long_strings_in_little_memory():
    rng = random.Random(3)
    text = "i,s\n" + "".join(f"{i},x{rng.randbytes(250_000).hex()}\n" for i in range(80))
    assert_copied_in_little_memory(text)


def test_prose_is_compressed():
    rng = random.Random(4)
    words = [rng.randbytes(4).hex() for _ in range(50)]
    write("t.csv", "s\n" + "".join(" ".join(rng.choices(words, k=12)) + "\n" for _ in range(30_000)))
    save('scan("t.csv")', "t.swt")
    assert data_file().stat().st_size < Path("t.csv").stat().st_size / 3
    assert lines('scan("t.swt")') == Path("t.csv").read_text().splitlines()
