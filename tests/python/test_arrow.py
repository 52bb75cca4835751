"""Frames go to and from other libraries."""

import datetime as dt
import gc
import random
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import spillway as sw
from spillway import col

SMALL, TEXTS = [0, 1, 100], ["", "short", "é" * 7, "long " * 30]
BYTES, DECIMALS = [text.encode() for text in TEXTS], [Decimal("-1.25"), Decimal("99.00")]
LISTS = [[], ["a", None], TEXTS]
UNITS = ("s", "ms", "us", "ns")

# The type that goes in, some values, and the type that comes out if that is another.
COLUMNS = [
    *((pa.type_for_alias(f"int{bits}"), [-(2 ** (bits - 1)), 5], None) for bits in (8, 16, 32, 64)),
    *((pa.type_for_alias(f"uint{bits}"), [2**bits - 1, 5], None) for bits in (8, 16, 32, 64)),
    *((kind, [0.5, -2.0], None) for kind in (pa.float16(), pa.float32(), pa.float64())),
    *((kind, TEXTS, pa.string()) for kind in (pa.string(), pa.large_string(), pa.string_view())),
    *((kind, BYTES, pa.binary()) for kind in (pa.binary(), pa.large_binary(), pa.binary_view())),
    *((pa.timestamp(unit, zone), [-1, 10**9], None) for unit in UNITS for zone in (None, "Asia/Tokyo", "+01:00")),
    *((pa.duration(unit), [-1, 10**9], None) for unit in UNITS),
    *((kind, SMALL, None) for kind in (pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns"))),
    *((kind, [dt.date(1969, 1, 1), dt.date.max], pa.date32()) for kind in (pa.date32(), pa.date64())),
    *((kind(9, 2), DECIMALS, pa.decimal128(9, 2)) for kind in (pa.decimal32, pa.decimal64, pa.decimal128)),
    *(
        (kind(38, 2), [*DECIMALS, Decimal("-" + "9" * 36)], pa.decimal128(38, 2))
        for kind in (pa.decimal128, pa.decimal256)
    ),
    (pa.null(), [None], None),
    (pa.bool_(), [True, False], None),
    (pa.binary(3), [b"abc", b"\0\0\0"], None),
    (pa.list_(pa.string()), LISTS, None),
    (pa.large_list(pa.string_view()), LISTS, pa.list_(pa.string())),
    (pa.list_(pa.bool_()), [[True, None, False] * 5, []], None),
    (pa.list_(pa.int64(), 2), [[1, 2], [None, 3]], pa.list_(pa.int64())),
    (pa.dictionary(pa.uint8(), pa.string()), TEXTS, pa.string()),
    (pa.dictionary(pa.int32(), pa.int64()), SMALL, pa.int64()),
]


@pytest.mark.parametrize("kind, values, gives", COLUMNS, ids=[str(column[0]) for column in COLUMNS])
def test_each_layout_passes_through_the_engine(kind, values, gives):
    values = random.Random(1).choices([*values, None], k=5000)
    array = pa.array(values, kind)
    table = pa.table({"x": pa.chunked_array([array[:3], array[3:3], array[3:4500], array[4500:]])})
    expected = pa.table({"x": pa.array(values, gives or kind)})
    assert pa.table(sw.DataFrame(table)) == table
    for frame in (sw.DataFrame(table).lazy(), sw.from_arrow(table).map_batches(lambda rows: rows)):
        out = frame.collect()
        pa.table(out).validate(full=True)
        assert pa.table(out) == expected
    if "[ns" not in str(kind):
        assert out.to_dict() == expected.to_pydict()
    assert pa.table(sw.DataFrame(out.to_dict(), out.schema)) == expected


def test_structs_become_columns():
    rows = [{"a": 1, "b": {"c": "x"}}, None, {"a": None, "b": None}, {"a": 4, "b": {"c": "y"}}]
    frame = sw.DataFrame(pa.table({"s": rows}).slice(1))
    assert frame.to_dict() == {"s.a": [None, None, 4], "s.b.c": [None, None, "y"]}


def test_what_cannot_be_read_is_named():
    with pytest.raises(ValueError, match='"deep"'):
        sw.DataFrame(pa.table({"deep": [[[1]]]}))
    with pytest.raises(ValueError, match='named "a"'):
        sw.DataFrame(pa.table([[1], [2]], names=["a", "a"]))
    with pytest.raises(ValueError, match="one column"):
        sw.DataFrame(pa.chunked_array([[1]]))

    def broken():
        yield pa.record_batch({"a": [1]})
        raise OSError("the line dropped")

    with pytest.raises(sw.DataError, match="the line dropped"):
        sw.from_arrow(pa.RecordBatchReader.from_batches(pa.schema({"a": pa.int64()}), broken())).collect()


def test_frames_are_shared_and_outlive_each_other():
    gc.collect()
    before = pa.total_allocated_bytes()
    table = pa.table({"a": range(1000)})
    frame = sw.DataFrame(table)
    frame.__arrow_c_stream__()
    assert pa.table(frame)["a"].chunk(0).buffers()[1].address == table["a"].chunk(0).buffers()[1].address
    column = pa.table(frame.lazy().select(col("a") + 1).collect())["a"]
    del table, frame
    gc.collect()
    assert column.to_pylist() == list(range(1, 1001))
    assert pa.total_allocated_bytes() == before


def test_polars_pandas_and_duckdb():
    columns = {"k": ["a", None, "a"], "n": [1, 2, 3]}
    theirs = pl.DataFrame(columns)
    for source in (theirs, theirs.cast({"k": pl.Categorical}), pd.DataFrame(columns), duckdb.sql("from theirs")):
        frame = sw.DataFrame(source).lazy().sort("n").collect()
        assert frame.to_dict() == columns
    assert frame.to_polars().equals(theirs) and frame.to_pandas()["n"].sum() == 6
    assert duckdb.sql("select sum(n) from frame where k = 'a'").fetchall() == [(4,)]
    assert frame.lazy().filter(False).collect().to_polars().schema == theirs.schema
    assert frame.lazy().semi_join(theirs.head(1), [("n", "n")]).select(sw.len()).collect().to_dict() == {"len": [1]}


def test_a_reader_is_read_once_and_never_as_empty():
    table = pa.table({"a": [1, 2]})
    once, often = sw.from_arrow(table.to_reader()), sw.from_arrow(table)
    once.explain()
    assert once.collect().to_dict() == often.collect().to_dict() == often.collect().to_dict() == {"a": [1, 2]}
    with pytest.raises(ValueError, match="has been read"):
        once.collect()


def test_a_typed_column_keeps_its_type():
    fine = pa.array([1, None], pa.timestamp("ns"))
    columns = {"a": fine, "b": pl.Series(fine), "c": pd.Series(fine.to_pandas().values, index=[5, 9])}
    frame = sw.DataFrame(columns | {"d": sw.Series.timestamp("x", [1, None]), "e": sw.Series("x", fine).to_list()})
    assert pa.table(frame) == pa.table(dict.fromkeys("abcde", fine))
    assert len(frame.lazy().filter(col("a") == frame["b"][0]).collect()) == 1


LARGE = "x" * 500_000


@pytest.mark.parametrize(
    "make",
    [
        lambda: pa.array([LARGE] * 100),
        lambda: pa.DictionaryArray.from_arrays([0] * 100, [LARGE]),
        lambda: pl.Series([LARGE]).gather([0] * 100),
        lambda: pa.FixedSizeListArray.from_arrays(pa.repeat(0.5, 2000 * 2000), 2000),
        lambda: pa.repeat(1, 5_000_000),
    ],
    ids=["texts", "dictionary", "views", "lists", "rows"],
)
def test_large_batches_pass_in_the_least_memory(make):
    rows = pl.DataFrame({"x": make()}) if isinstance(make(), pl.Series) else pa.table({"x": make()})
    frame = sw.DataFrame(rows)
    grown = sw.frame({"n": [1]}).map_batches(lambda _: rows, frame.schema)
    for plan in (frame.lazy().map_batches(lambda some: some), grown):
        assert sum(map(len, plan.iter_batches(memory="32MiB", threads=2))) == len(frame)
