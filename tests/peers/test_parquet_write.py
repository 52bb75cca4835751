"""PyArrow, DuckDB and Polars read the Parquet that we write."""

from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import lines, save
from parquet_tables import every_type, same
from polars.testing import assert_frame_equal

# Each leads the writer to another encoding.
SHAPES = {
    "counter": "i",
    "steps": "(i * 1000 + hash(i) % 900)::INT",
    "noise": "hash(i)",
    "wrapping": "(hash(i) % 4294967296)::UINTEGER",
    "few": "hash(i) % 20",
    "runs": "i // 500",
    "cents": "(hash(i) % 50000) / 100",
    "reals": "hash(i) / 7e18",
    "narrow_reals": "(hash(i) / 7e18)::FLOAT",
    "hex": "md5(i::VARCHAR)",
    "digits": "(hash(i) % 1000000000000)::VARCHAR",
    "two_letters": "bin(hash(i))",
    "base64": "to_base64(unhex(md5(i::VARCHAR)[1:30]))",
    "hex_then_any": "md5(i::VARCHAR) || CASE WHEN i > 30000 THEN chr((200 + i % 500)::INT) ELSE '' END",
    "sorted_text": "printf('customer/%09d', i * 3)",
    "urls": "'https://example.org/' || ['a', 'bb', 'ccc'][1 + i % 3] || '/page-' || hash(i) % 1000000",
    "labels": "'label ' || hash(i) % 300",
    "sparse": "CASE WHEN hash(i) % 100 = 0 THEN i END",
    "late_values": "CASE WHEN i > 40000 THEN 'v' || i % 10 END",
    "outgrows_its_dictionary": "CASE WHEN i < 9000 THEN hash(i) % 5 ELSE hash(i) END",
    "text_outgrows": "CASE WHEN i < 9000 THEN 'v' || hash(i) % 5 ELSE md5(i::VARCHAR) END",
}


def check_copy(source, *flags):
    save(f'scan("{source}")', "out.parquet", *flags)
    same(pq.read_table("out.parquet", page_checksum_verification=True), pq.read_table(source))
    assert_frame_equal(pl.read_parquet("out.parquet"), pl.read_parquet(source), check_exact=True)
    assert duckdb.sql("DESCRIBE FROM 'out.parquet'").fetchall() == duckdb.sql(f"DESCRIBE FROM '{source}'").fetchall()
    assert duckdb.sql(f"SELECT count(*) FROM (FROM '{source}' EXCEPT ALL FROM 'out.parquet')").fetchone() == (0,)
    save('scan("out.parquet")', "again.parquet")
    same(pq.read_table("again.parquet"), pq.read_table(source))


@pytest.mark.parametrize("rows", [0, 1, 9000])
def test_every_type(rows):
    pq.write_table(every_type(rows), "t.parquet")
    check_copy("t.parquet")


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes_are_read_back_and_no_larger_than_usual(shape):
    query = f"SELECT {SHAPES[shape]} v FROM range(50000) t(i)"
    duckdb.sql(f"COPY ({query}) TO 't.parquet' (COMPRESSION zstd, COMPRESSION_LEVEL 1)")
    check_copy("t.parquet")
    assert Path("out.parquet").stat().st_size <= 1.15 * Path("t.parquet").stat().st_size + 4000


def test_statistics_are_those_of_pyarrow():
    table = every_type(3000).drop_columns(["f16", "f32", "f64", "str", "ints", "strs", "instants", "null"])
    pq.write_table(table, "t.parquet", store_decimal_as_integer=True)
    save('scan("t.parquet")', "out.parquet")
    ours, theirs = (pq.read_metadata(name).row_group(0) for name in ("out.parquet", "t.parquet"))
    for i, name in enumerate(table.column_names):
        found, want = ours.column(i).statistics, theirs.column(i).statistics
        assert (found.min_raw, found.max_raw, found.null_count) == (want.min_raw, want.max_raw, want.null_count), name


def test_loose_bounds_lose_no_rows():
    texts = ["a" + "é" * 100, "z" * 63 + "€" * 50]
    pq.write_table(pa.table({"s": texts, "f": [1.0, float("nan")], "zero": [0.0, 0.0]}), "t.parquet")
    save('scan("t.parquet")', "out.parquet")
    bounds = pq.read_metadata("out.parquet").row_group(0).column(0).statistics
    assert bounds.min <= texts[0] and bounds.max >= texts[1] and len(bounds.max_raw) <= 64
    assert duckdb.sql("SELECT count(*) FROM 'out.parquet' WHERE f > 5").fetchone() == (1,)
    assert lines(f'scan("out.parquet").filter(col("s") == "{texts[1]}").select("f")') == ["f", "NaN"]
    assert len(lines('scan("out.parquet").filter(col("zero") <= -0.0)')) == 3


def test_a_sort_is_recorded():
    save('frame({"a": [2, 1, None], "b": ["x", "y", "z"]}).sort(["b", "a"], descending=[True, False])', "out.parquet")
    recorded = pq.read_metadata("out.parquet").row_group(0).sorting_columns
    assert recorded == (pq.SortingColumn(1, descending=True), pq.SortingColumn(0, nulls_first=True))


def test_a_uuid_keeps_its_type():
    ids = "CASE WHEN i % 9 > 0 THEN md5((i % 4)::TEXT)::UUID END id, [md5(i::TEXT)::UUID] ids"
    duckdb.sql(f"COPY (SELECT {ids}, i FROM range(99) t(i)) TO 't.parquet'")
    want = duckdb.sql("FROM 't.parquet'")
    save('scan("t.parquet")', "t.swt", "--partition-by", "id", "--mode", "replace")
    save('scan("t.swt")', "d.parquet", "--partition-by", "id", "--mode", "replace")
    save('scan("d.parquet").select(["id", "ids", "i"]).sort("i")', "out.parquet")
    found = duckdb.sql("FROM 'out.parquet'")
    assert found.types == want.types and found.fetchall() == want.fetchall()
    one = str(want.fetchall()[1][0])
    assert Path(f"d.parquet/id={one}").is_dir()
    for path in ("t.parquet", "t.swt", "d.parquet", "out.parquet"):
        assert lines(f'scan("{path}", predicates=[[("id", "==", "{one}")]]).select(len())') == ["len", "22"]


@pytest.mark.parametrize("out", ["out.parquet", "out.csv", "out.jsonl"])
def test_idle_lanes_help_with_one_wide_row_group(out):
    kinds = ["hash(i, {0}) % 99999", "(hash(i, {0}) % 9999) / 100", "nullif('v' || hash(i, {0}) % 50, 'v0')"]
    columns = ", ".join(f"{kinds[n % 3].format(n)} AS c{n}" for n in range(300))
    duckdb.sql(f"COPY (SELECT {columns} FROM range(3000) t(i)) TO 't.parquet'")
    written = set()
    for _ in range(3):
        save('scan("t.parquet")', out, "--threads", 4, "--memory", "512MiB")
        written.add(Path(out).read_bytes())
    assert len(written) == 1
    read = {"out.parquet": pl.read_parquet, "out.csv": pl.read_csv, "out.jsonl": pl.read_ndjson}[out]
    want = pl.read_parquet("t.parquet")
    assert read(out).select(want.columns).rows() == want.rows()
