"""Each reader and writer on one small file, one large, one wide and a thousand small ones."""

from collections.abc import Iterator

from suites import Job, Table

FORMATS = ["csv", "jsonl", "parquet"]
NUMBERS = {"id": "i", "shop": "rnd(i, 1, 1000)", "price": "rnd(i, 2, 100000) / 100"}
OTHERS = {"day": "DATE '2026-01-01' + rnd(i, 5, 365)::INT", "colour": "colour(i, 3)", "remark": "words(i, 4)"}
WIDE = {f"c{n}": f"rnd(i, {n}, 100000)" + (" / 100" if n % 2 else "") for n in range(1000)}

# The columns that are summed, the others, the rows, and the files.
SHAPES = {
    "small": (NUMBERS, OTHERS, "1000", 1),
    "large": (NUMBERS, OTHERS, "scaled(4000000)", 1),
    "wide": (WIDE, {}, "scaled(20000)", 1),
    "many": (NUMBERS, OTHERS, "200000", 1000),
}


def format_jobs() -> Iterator[Job]:
    for shape, (numbers, others, rows, files) in SHAPES.items():
        columns = ", ".join(f"{sql} AS {name}" for name, sql in (numbers | others).items())
        query = f"SELECT {columns} FROM range({rows}) t(i)"
        totals = [(name, "sum") for name in numbers] + [(name, "max") for name in others]
        plan = "source.select([" + ", ".join(f'col("{name}").{total}()' for name, total in totals) + "])"
        sql = "SELECT " + ", ".join(f"{total}({name}) AS {name}" for name, total in totals) + " FROM source"
        for kind in FORMATS:
            yield Job("read", f"read_{kind}_{shape}", plan, sql, tables=[Table("source", query, kind, files)])
        for kind in FORMATS:
            options = {"output": [kind]} | ({"partition_by": ["shop"]} if files > 1 else {})
            yield Job(
                "write", f"write_{kind}_{shape}", "source", "SELECT * FROM source", options, [Table("source", query)]
            )
