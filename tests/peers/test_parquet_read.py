"""Reads Parquet that PyArrow, DuckDB and Polars write."""

import datetime as dt
import json
import random
import re
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import bounded, lines, refused, save, spillway
from parquet_tables import every_type, same

STAGED = {"SPILLWAY_DEBUG": "force-spill"}


def read(plan, *flags, **how):
    save(plan, "out.parquet", *flags, **how)
    return pq.read_table("out.parquet")


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "lz4", "zstd"])
def test_codecs_and_page_versions(codec, version):
    table = every_type(3000)
    options = {"compression": codec, "data_page_version": version, "use_dictionary": codec < "m"}
    pq.write_table(table, "t.parquet", data_page_size=700, write_batch_size=301, write_page_checksum=True, **options)
    same(read('scan("t.parquet")'), table)


@pytest.mark.parametrize(
    ("encoding", "columns"),
    [
        ("DELTA_BINARY_PACKED", ["i8", "i32", "i64", "u32", "u64", "date", "ns"]),
        ("DELTA_LENGTH_BYTE_ARRAY", ["str", "binary"]),
        ("DELTA_BYTE_ARRAY", ["str", "binary", "fixed", "d38"]),
        ("BYTE_STREAM_SPLIT", ["i32", "i64", "f16", "f32", "f64", "fixed", "d38"]),
        ("RLE", ["bool"]),
    ],
)
@pytest.mark.parametrize("env", [None, STAGED], ids=["direct", "staged"])
def test_encodings_under_a_filter(encoding, columns, env):
    table = every_type(9000).select(["row", *columns])
    pq.write_table(table, "t.parquet", use_dictionary=False, column_encoding=dict.fromkeys(columns, encoding))
    same(read('scan("t.parquet")', env=env), table)
    kept = read('scan("t.parquet").filter((col("row") > 4500) & (col("row") % 7 == 3))', env=env)
    same(kept, table.take([row for row in range(4501, 9000) if row % 7 == 3]))


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("env", [None, STAGED], ids=["direct", "staged"])
def test_filters_across_pages_and_groups(index, env):
    table = every_type(9000)
    pq.write_table(table, "t.parquet", row_group_size=4000, max_rows_per_page=333, write_page_index=index)
    plan = 'scan("t.parquet").filter(col("row").is_between(3900, 4700) & (col("row") % 3 > 0))'
    same(read(plan, env=env), table.take([row for row in range(3900, 4701) if row % 3]))


def test_files_of_duckdb_and_polars():
    table = every_type(5000).drop_columns(["f16", "null"])
    pl.from_arrow(table).write_parquet("polars.parquet")
    duckdb.sql("COPY (FROM 'polars.parquet') TO 'duck1.parquet'")
    duckdb.sql("COPY (FROM 'polars.parquet') TO 'duck2.parquet' (PARQUET_VERSION v2, COMPRESSION zstd)")
    for name in ("polars.parquet", "duck1.parquet", "duck2.parquet"):
        want = pq.read_table(name)
        same(read(f'scan("{name}")').cast(want.schema), want)


def test_structs_flatten_and_deeper_values_are_json():
    rows = [
        {"s": {"a": 1, "tags": ["x", None], "in": {"b": 2.5}}, "m": [(1, "one"), (2, None)], "ll": [[1], [], None]},
        {"s": None, "m": [], "ll": None},
        {"s": {"a": None, "tags": [], "in": None}, "m": None, "ll": []},
    ]
    schema = pa.Table.from_pylist([{**rows[0], "m": None}]).schema.set(1, pa.field("m", pa.map_(pa.int8(), pa.utf8())))
    pq.write_table(pa.Table.from_pylist(rows * 700, schema), "t.parquet", data_page_size=100, write_batch_size=77)
    want = [
        {"s.a": 1, "s.tags": ["x", None], "s.in": '{"b":2.5}', "m": '{"1":"one","2":null}', "ll": "[[1],[],null]"},
        {"s.a": None, "s.tags": None, "s.in": None, "m": "{}", "ll": None},
        {"s.a": None, "s.tags": [], "s.in": None, "m": None, "ll": "[]"},
    ]
    assert read('scan("t.parquet")').to_pylist() == want * 700


def test_long_lists():
    table = pa.table({"l": [[str(i) for i in range(size)] for size in (0, 511, 1, 5000, 512, 3)]})
    pq.write_table(table, "t.parquet")
    assert read('scan("t.parquet")').equals(table)


@pytest.mark.parametrize("finer_row", [None, 0, 9000])
def test_int96_is_microseconds_unless_it_has_finer_digits(finer_row):
    nanos = [1_700_000_000_000_000_000 + row * 1000 + (row == finer_row) for row in range(10_000)]
    table = pa.table({"t": pa.array(nanos, pa.timestamp("ns"))})
    pq.write_table(table, "t.parquet", use_deprecated_int96_timestamps=True, use_dictionary=False)
    found = read('scan("t.parquet")')
    assert found["t"].type.unit == ("us" if finer_row is None else "ns")
    assert found.cast(table.schema).equals(table)


def test_files_match_by_name_and_widen():
    Path("d").mkdir()
    for i in range(40):
        columns = {"n": pa.array([i], pa.int64() if i == 30 else pa.int8()), "day": [dt.date(2026, 1, 1)]}
        if i == 35:
            columns = {"late": ["x"], "day": [dt.datetime(2026, 1, 2, 3)], "n": pa.array([i], pa.uint16())}
        pq.write_table(pa.table(columns), f"d/{i:02}.parquet")
    found = read('scan("d").filter(col("n") >= 34)', under=("prlimit", "--nofile=32"))
    assert found.schema == pa.schema({"n": pa.int64(), "day": pa.timestamp("us"), "late": pa.utf8()})
    assert found["late"].to_pylist() == [None, "x", None, None, None, None]
    assert lines('scan("d").filter(col("day") > datetime(2026, 1, 2, 0, 0)).select("n")') == ["n", "35"]
    pq.write_table(pa.table({"n": ["text"]}), "d/99.parquet")
    refused('scan("d")', 65, "99.parquet", '"n"', "str")


@pytest.mark.parametrize("index", [False, True])
def test_what_statistics_rule_out_is_not_read(index):
    table = pa.table({"k": range(6000), "v": [f"value {i:05}" for i in range(6000)]})
    options = {"compression": "none", "use_dictionary": False, "write_page_checksum": True}
    pq.write_table(table, "t.parquet", row_group_size=3000, max_rows_per_page=1000, write_page_index=index, **options)
    data = Path("t.parquet").read_bytes()
    for row in (500, 3500, 5500):
        data = data.replace(f"value {row:05}".encode(), b"VALUE ?????").replace(row.to_bytes(8, "little"), bytes(8), 1)
    Path("t.parquet").write_bytes(data)
    assert lines('scan("t.parquet").filter(col("k") == 4500)') == ["k,v", "4500,value 04500"]
    refused('scan("t.parquet")', 65, "t.parquet", "checksum")


def test_a_page_that_is_wrongly_marked_null_is_read():
    pq.write_table(pa.table({"k": range(30)}), "t.parquet", max_rows_per_page=10, write_page_index=True)
    data, no_null_pages = Path("t.parquet").read_bytes(), re.compile(b"\x19[\x31\x32]\x02\x02\x02")
    marked, count = no_null_pages.subn(b"\x19\x31\x01\x01\x01", data)
    assert count == 1
    Path("t.parquet").write_bytes(marked)
    assert lines('scan("t.parquet").filter(col("k") == 15)') == ["k", "15"]


def test_one_large_row_group_keeps_its_order():
    table = pa.table({"i": range(700_000), "s": pa.array(["a", None, "bc", "d"] * 175_000)})
    pq.write_table(table, "t.parquet")
    assert read('scan("t.parquet")', "--threads", "3").equals(table)


def test_an_order_is_believed_only_across_all_groups():
    def flags(keys):
        sorting = [pq.SortingColumn(0)]
        pq.write_table(pa.table({"k": keys}), "t.parquet", row_group_size=2, sorting_columns=sorting)
        return lines('scan("t.parquet").flag()'), lines('scan("t.parquet").sort("k")')[1:]

    assert flags([1, 2, 2, 4])[0] != flags([3, 4, 1, 2])[0]
    assert flags([3, 4, 1, 2])[1] == ["1", "2", "3", "4"]


def test_large_pages_fit_the_least_memory():
    columns = ", ".join(f"md5((i * {n})::VARCHAR) s{n}" for n in range(1, 6))
    duckdb.sql(f"COPY (SELECT i, {columns} FROM range(250000) t(i)) TO 't.parquet'")
    bounded('scan("t.parquet")', "out.parquet", 32)
    assert pq.read_table("out.parquet").equals(pq.read_table("t.parquet"))
    refused('scan("t.parquet")', 74, "quota", flags=("--memory", "32MiB", "--spill-max", "1MiB"))


def test_a_zstd_page_larger_than_the_memory_is_streamed():
    text = "CASE WHEN i % 7 > 0 THEN repeat(md5(i::VARCHAR), CASE WHEN i < 3000 THEN 300 ELSE i % 9 END) END"
    duckdb.sql(f"COPY (SELECT i, {text} s FROM range(100000) t(i)) TO 't.parquet' (COMPRESSION zstd)")
    assert pq.read_metadata("t.parquet").row_group(0).column(1).total_uncompressed_size > 32 << 20
    bounded('scan("t.parquet")', "out.parquet", 32, "--spill-max", "1MiB")
    assert pq.read_table("out.parquet").equals(pq.read_table("t.parquet"))
    few = read('scan("t.parquet").filter(col("i") % 9001 == 5)', "--memory", "32MiB")
    assert few.equals(pq.read_table("t.parquet").take(list(range(5, 100000, 9001))))


def test_streamed_pages_of_every_type():
    table = every_type(3000)
    pq.write_table(table, "t.parquet", compression="zstd", use_dictionary=False, data_page_size=5000)
    same(read('scan("t.parquet")', env=STAGED), table)


def test_damage_to_a_streamed_page_is_refused_or_harmless():
    table = pa.table({"s": [str(n) * (n % 40) or None for n in range(300)], "n": range(300)})
    pq.write_table(table, "good.parquet", compression="zstd", use_dictionary=False, write_statistics=False)
    good, rng, codes = Path("good.parquet").read_bytes(), random.Random(1), set()
    for _ in range(100):
        data = bytearray(good)
        data[rng.randrange(len(data) // 2)] ^= 1 << rng.randrange(8)
        Path("t.parquet").write_bytes(data)
        done = save('scan("t.parquet")', "out.parquet", code=None, env=STAGED)
        assert "t.parquet" in done.err if done.code else pq.read_metadata("out.parquet").num_rows == 300
        codes.add(done.code)
    assert codes == {0, 65}


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_threads_share_the_first_pages_of_a_lone_row_group(use_dictionary):
    table = every_type(30000)
    pq.write_table(table, "t.parquet", use_dictionary=use_dictionary)
    same(read('scan("t.parquet")', "--threads", "3", "--memory", "1GiB"), table)


def test_many_columns_fit_the_least_memory_in_long_row_groups():
    rng = random.Random(1)
    noise = pa.array([rng.choice([None, rng.getrandbits(60)]) for _ in range(3000)])
    table = pa.table(
        {f"c{n}": noise.slice(n, 1000).cast(pa.utf8() if n % 100 == 0 else pa.int64()) for n in range(2000)}
    )
    pq.write_table(table, "t.parquet")
    bounded('scan("t.parquet")', "once.parquet", 32)
    bounded('scan("once.parquet")', "out.parquet", 32)
    assert pq.read_metadata("out.parquet").num_row_groups == 1
    assert pq.read_table("out.parquet").equals(table)


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY"])
def test_long_strings_fit_the_least_memory(encoding):
    table = pa.table({"s": ["x" * 500_000 + str(row) for row in range(70)]})
    pq.write_table(table, "t.parquet", use_dictionary=False, column_encoding=encoding, write_batch_size=1)
    bounded('scan("t.parquet")', "out.parquet", 32)
    assert pq.read_table("out.parquet").equals(table)


def test_a_page_that_cannot_fit_is_refused_with_its_need():
    pq.write_table(pa.table({"s": ["x" * 40_000_000]}), "t.parquet", write_statistics=False)
    refused('scan("t.parquet")', 65, "t.parquet", "needs memory", flags=("--memory", "32MiB"))


def test_text_that_is_not_utf8_is_refused():
    pq.write_table(pa.table({"s": ["fine", "spoilt"]}), "t.parquet", compression="none", write_statistics=False)
    Path("t.parquet").write_bytes(Path("t.parquet").read_bytes().replace(b"spoilt", b"spo\xffl\xc3"))
    refused('scan("t.parquet")', 65, "t.parquet", '"s"', "UTF-8")


def test_damage_is_refused_or_harmless():
    pq.write_table(every_type(40), "good.parquet", compression="none", store_schema=False)
    good, rng = Path("good.parquet").read_bytes(), random.Random(1)
    for size in (0, 7, len(good) // 2, len(good) - 1):
        Path("t.parquet").write_bytes(good[:size])
        refused('scan("t.parquet")', 65, "t.parquet", "truncated")
    for _ in range(100):
        data = bytearray(good)
        for _ in range(3):
            data[rng.randrange(len(data))] = rng.randrange(256)
        Path("t.parquet").write_bytes(data)
        done = spillway("run", "-q", "-e", 'scan("t.parquet")', "-o", "-", "--format", "jsonl", code=None)
        assert done.code == 0 or (done.code == 65 and "t.parquet" in done.err), done.err
        assert done.code or len([json.loads(line) for line in done.out.split("\n")[:-1]]) == 40
