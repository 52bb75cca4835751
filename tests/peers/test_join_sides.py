"""A join reads first the side that a filter makes small, and gives DuckDB's answer whichever side that is."""

import json
from pathlib import Path

import duckdb
import pytest
from helpers import bounded, save

# A filter on the larger side, the same in SQL, and whether the join then fits in memory.
FILTERS = {
    "few": ('col("lot") == 7', "lot = 7", True),
    "most": ('col("lot") != 7', "lot != 7", False),
    "none_at_first": ('col("id") * 2 > 400000', "id * 2 > 400000", False),
    "few_at_first": ('(col("lot") == 7) | (col("id") * 2 > 400000)', "lot = 7 OR id * 2 > 400000", False),
}


@pytest.mark.parametrize("suffix", ["parquet", "swt"])
@pytest.mark.parametrize("name", FILTERS)
def test_a_filtered_side(name, suffix):
    condition, sql, fits = FILTERS[name]
    queries = {
        "sales": "SELECT i AS id, hash(i) % 600000 AS item, hash(i, 1) % 200 AS lot FROM range(1500000) t(i)",
        "items": "SELECT i::UBIGINT AS item, md5(i::TEXT) AS label FROM range(600000) t(i)",
    }
    for table, query in queries.items():
        duckdb.sql(f"COPY ({query}) TO '{table}.parquet' (ROW_GROUP_SIZE 50000)")
        save(f'scan("{table}.parquet")', f"{table}.swt")
    joined = f'scan("sales.{suffix}").filter({condition}).inner_join(scan("items.{suffix}"), [("item", "item")])'
    bounded(f'{joined}.select([col("id").sum(), col("label").max()])', "out.csv", 48, "--summary", "summary.json")
    want = f"SELECT sum(id), max(label) FROM 'sales.parquet' JOIN 'items.parquet' USING (item) WHERE {sql}"
    assert duckdb.sql("FROM 'out.csv'").fetchall() == duckdb.sql(want).fetchall()
    assert (json.loads(Path("summary.json").read_text())["spilled_bytes"] == 0) == fits
