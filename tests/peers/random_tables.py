"""Seeded tables with nulls, NaN, skew, runs and long strings, in each format that a plan can scan."""

import random
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from helpers import save

WORDS = ["", "a", "b", "ab", "a-b", "A b ", " é€", "abcdefgh", "abcdefghi", "abcdefghijklmnop-q", "12", "-7", 'x,"y']
FLOATS = [float("nan"), float("inf"), float("-inf"), 0.0, -0.0]
SIZES = [0, 1, 3, 9, *[40] * 6, *[200] * 6, *[700] * 4, 2500, 2500, 9000]
MANY_ROWS = 70000  # More than a morsel, and enough to spill unforced at 32 MiB.


@dataclass(frozen=True)
class Column:
    """`bits` bounds a number's significant bits, so that a plan neither overflows nor rounds a sum.

    Beside the kinds of the product, a `real` is a float that no sum may take exactly, and an `approx` is one
    whose last digits depend on the order of the work.
    """

    name: str
    kind: str
    bits: int = 0


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple
    data: pa.Table
    form: str

    @property
    def path(self):
        return self.name + {"files": "", "partitions": "", "native": ".swt"}.get(self.form, f".{self.form}")

    def scan(self, options=""):
        if self.form != "csv":
            return f'scan("{self.path}"{options})'
        types = {"dec": "decimal(12,2)", "ts": "timestamp", "u64": "uint64"}
        schema = ", ".join(f'"{column.name}": "{types.get(column.kind, column.kind)}"' for column in self.columns)
        return f'scan("{self.path}", schema={{{schema}}}{options})'

    def write(self, folder):
        path, rows = Path(folder, self.path), self.data.num_rows
        layout = {"row_group_size": max(rows // 5, 2), "use_dictionary": rows % 3 > 0, "write_page_index": True}
        if self.form == "csv":
            pyarrow.csv.write_csv(self.data, path)
        elif self.form == "files":
            path.mkdir()
            for part, (first, end) in enumerate([(0, rows // 3), (rows // 3, rows // 3), (rows // 3, rows)]):
                pyarrow.parquet.write_table(self.data[first:end], path / f"{part}.parquet", **layout)
        elif self.form == "partitions":
            for part in range(3):
                (path / f"p={part}").mkdir(parents=True)
                data = self.data.filter(pc.field("p") == part).drop_columns("p")
                pyarrow.parquet.write_table(data, path / f"p={part}/0.parquet", **layout)
        else:
            pyarrow.parquet.write_table(self.data, path.with_suffix(".parquet"), **layout)
        if self.form == "native":
            save(f'scan("{self.name}.parquet")', self.path, cwd=folder)


def random_text(rng):
    if rng.random() < 0.5:
        return rng.choice(WORDS)
    long_start = "ab-" * rng.choice([10, 100, 1500]) if rng.random() < 0.05 else ""
    return long_start + "".join(rng.choices("ab-é 1", k=rng.randrange(14)))


def random_float(rng):
    return rng.choice(FLOATS) if rng.random() < 0.04 else rng.randint(-400, 400) / 4


def random_date(rng):
    return date(1970, 1, 1) + timedelta(days=rng.randint(-70, 70) if rng.random() < 0.8 else rng.randint(-9000, 30000))


def random_timestamp(rng):
    micros = rng.randint(-500, 500) * rng.choice([1, 10**6, 600 * 10**6, 86400 * 10**6])
    return datetime(1970, 1, 1) + timedelta(microseconds=micros)


# A column, the Arrow types that it may have, and its values.
SHAPES = [
    (Column("k", "int", 4), [pa.int8(), pa.int32(), pa.int64()], lambda rng: rng.randint(-2, 9)),
    (Column("n", "int", 12), [pa.int16(), pa.int64()], lambda rng: rng.randint(-300, 3000)),
    (Column("w", "int", 61), [pa.int64()], lambda rng: rng.randint(-(2**60), 2**60) >> rng.choice([0, 0, 30, 58])),
    (Column("f", "float", 10), [pa.float64(), pa.float32()], random_float),
    (
        Column("m", "dec", 14),
        [pa.decimal128(12, 2), pa.decimal128(25, 2)],
        lambda rng: Decimal(rng.randint(-999, 9999)) / 100,
    ),
    (Column("s", "str"), [pa.string()], random_text),
    (Column("c", "str"), [pa.string()], lambda rng: rng.choice(WORDS[:6])),
    (Column("b", "bool"), [pa.bool_()], lambda rng: rng.random() < 0.5),
    (Column("d", "date"), [pa.date32()], random_date),
    (Column("t", "ts"), [pa.timestamp("us")], random_timestamp),
    (Column("u", "u64"), [pa.uint64()], lambda rng: rng.choice([0, 2**63, 2**64 - 40]) + rng.randrange(40)),
    (Column("h", "time"), [pa.time64("us")], lambda rng: time(rng.randrange(24), rng.choice([0, 30]))),
]


def random_values(rng, draw, rows):
    values = [draw(rng) for _ in range(rows)]
    shape = rng.random()
    if shape < 0.2:
        values = [values[0] if rng.random() < 0.8 else value for value in values]
    elif shape < 0.45:
        values.sort(key=lambda value: (value != value, value), reverse=shape < 0.25)
    nulls = rng.choice([0, 0, 0, 0.02, 0.1, 0.1, 0.3, 0.3, 0.9, 1])
    return [None if rng.random() < nulls else value for value in values]


def random_tables(seed):
    rng = random.Random(seed)
    tables = []
    for number in range(4):
        rows = MANY_ROWS if rng.random() < 0.005 else rng.choice(SIZES)
        shapes = SHAPES[:1] + rng.sample(SHAPES[1:], rng.randint(4, 9))
        data = {
            column.name: pa.array(random_values(rng, draw, rows), rng.choice(types)) for column, types, draw in shapes
        }
        columns, form = [shape[0] for shape in shapes], rng.choice(["parquet", "files", "partitions", "native", "csv"])
        if form == "partitions":
            columns.append(Column("p", "int", 4))
            data["p"] = pa.array([3 * row // rows for row in range(rows)], pa.int64())
        tables.append(Table(f"t{number}", tuple(columns), pa.table(data), form))
    return tables
