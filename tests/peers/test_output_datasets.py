"""Other engines read the datasets that Spillway writes."""

import duckdb
import polars as pl
import pyarrow.parquet as pq
import pytest
from helpers import save
from output_helpers import frame

KEYS = ["a/b", "../up", "x=1 %", "%41", "é +", "NULL", None]
ENGINES = {
    "duckdb": lambda: duckdb.sql("SELECT k FROM 'd.parquet/**/*.parquet' ORDER BY n").pl()["k"].to_list(),
    "polars": lambda: pl.read_parquet("d.parquet").sort("n")["k"].to_list(),
    "pyarrow": lambda: [row["k"] for row in sorted(pq.read_table("d.parquet").to_pylist(), key=lambda row: row["n"])],
}
each_engine = pytest.mark.parametrize("read", ENGINES.values(), ids=ENGINES)


@each_engine
def test_partition_values_come_back(read):
    save(frame(k=KEYS, n=list(range(len(KEYS)))), "d.parquet", "--partition-by", "k", "--mode", "replace")
    assert read() == KEYS


@each_engine
def test_an_empty_dataset_has_its_columns(read):
    save(frame(k=["a"], n=[1]) + '.filter(col("n") < 0)', "d.parquet", "--partition-by", "k", "--mode", "replace")
    assert read() == []
