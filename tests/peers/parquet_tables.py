"""Tables for the Parquet tests."""

import functools
import random
from decimal import Decimal

import pyarrow as pa


@functools.cache
def every_type(rows):
    """A column of each type, with its extremes, scattered nulls and a long run of them."""
    rng = random.Random(rows)

    def column(kind, make):
        values = [None if rng.random() < 0.1 or rows // 3 < row < rows // 2 else make() for row in range(rows)]
        return pa.array(values, kind)

    def between(low, high):
        return lambda: rng.choice([low, high, rng.randint(low, high), rng.randint(0, 9)])

    def decimal(digits, scale):
        whole = between(1 - 10**digits, 10**digits - 1)
        return column(pa.decimal128(digits, scale), lambda: Decimal(f"{whole()}e-{scale}"))

    def text():
        return rng.choice(["", "prefix/", "prefix/é€😀", "long " * 30]) + str(rng.randrange(500)) * rng.randrange(3)

    def real():
        return rng.choice([0.0, -0.0, float("inf"), float("nan"), 2**-20, rng.randrange(-999, 999) / 8])

    instant = between(-(10**12), 10**12)
    columns = {
        "row": pa.array(range(rows)),
        "null": pa.nulls(rows),
        "bool": column(pa.bool_(), lambda: rng.random() < 0.5),
    }
    for bits in (8, 16, 32, 64):
        columns[f"i{bits}"] = column(f"int{bits}", between(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1))
        columns[f"u{bits}"] = column(f"uint{bits}", between(0, 2**bits - 1))
    return pa.table(
        columns
        | {
            "f16": column(pa.float32(), real).cast(pa.float16()),
            "f32": column(pa.float32(), real),
            "f64": column(pa.float64(), real),
            "d9": decimal(9, 2),
            "d18": decimal(18, 0),
            "d19": decimal(19, 19),
            "d38": decimal(38, 10),
            "str": column(pa.utf8(), text),
            "binary": column(pa.binary(), lambda: rng.randbytes(rng.randrange(9))),
            "fixed": column(pa.binary(5), lambda: rng.randbytes(5)),
            "date": column(pa.date32(), between(-700_000, 2_000_000)),
            "time_ms": column(pa.time32("ms"), between(0, 86_399_999)),
            "time_us": column(pa.time64("us"), between(0, 86_399_999_999)),
            "ms": column(pa.timestamp("ms", "UTC"), instant),
            "us": column(pa.timestamp("us", "America/New_York"), instant),
            "ns": column(pa.timestamp("ns"), instant),
            "duration": column(pa.duration("ms"), instant),
            "ints": column(pa.list_(pa.int32()), lambda: [rng.choice([None, 1, -7]) for _ in range(rng.randrange(4))]),
            "strs": column(pa.list_(pa.utf8()), lambda: [text() for _ in range(rng.randrange(3))]),
            "instants": column(pa.list_(pa.timestamp("us", "Asia/Tokyo")), lambda: [instant(), None]),
        }
    )


def same(found, want):
    """Equal in names, types and values. Floats go by their text, so that NaN and the sign of zero count."""
    assert found.schema == want.schema
    for name in want.column_names:
        if pa.types.is_floating(want[name].type):
            assert found[name].cast(pa.float64()).cast(pa.utf8()) == want[name].cast(pa.float64()).cast(pa.utf8()), name
        else:
            assert found[name].equals(want[name]), name
