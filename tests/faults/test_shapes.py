"""Each operator on each hard shape of data, with the least memory, 32 descriptors and 16 threads asked for.
The rows must be those of a run with ample memory, and no run may fall back to one thread."""

import os
import random
import zlib
from pathlib import Path

import pytest
from helpers import SOAK, bounded, lines, measures_resources, save, write

pytestmark = measures_resources

ROWS = 800_000 if SOAK else 400_000
FEW_DESCRIPTORS = ("prlimit", "--nofile=32")


def table(count, key, size=40, extra=0):
    """`t` ascends, `k` is the key, and `s` is text that stands for it."""
    names = "".join(f",c{i}" for i in range(extra))
    rests = ["".join(f",{'w' * (i % 2)}{(i + 1) * n % 1009}" for i in range(extra)) for n in range(7)]
    filler = random.Random(1).randbytes(size).hex()[: size - 8]
    yield f"t,k,s,v{names}\n"
    yield from (f"{t},{(k := key(t))},x{k:07}{filler},{t * 31 % 1000}{rests[t % 7]}\n" for t in range(count))


SHAPES = {
    "one giant key": lambda: table(ROWS, lambda t: 7 if t % 1000 else t),
    "distinct keys": lambda: table(ROWS, lambda t: t * 7919 % ROWS),
    "sorted": lambda: table(ROWS, lambda t: t // 3),
    "reversed": lambda: table(ROWS, lambda t: (ROWS - t) // 3),
    "long strings": lambda: table(100, lambda t: t * 7 % 60, size=512 * 1024),
    "wide": lambda: table(3000, lambda t: t * 7 % 2000, extra=1996),
}

# A plan, and whether its rows have an order.
OPERATORS = {
    "copy": ('t.filter(col("v") > 3).with_columns(u=col("s").str_upper())', True),
    "sort": ('t.sort("k")', True),
    "sort by text": ('t.sort(["s", "v"], descending=[True, False])', True),
    "top_k": ('t.top_k(300000, "s")', True),
    "tail": ("t.tail(300000)", True),
    "unique": ("t.unique()", True),
    "unique last": ('t.unique("s", keep="last")', True),
    "aggregate": ('t.group_by("k").agg([col("v").sum(), col("s").max(), col("t").first()])', False),
    "aggregate by text": ('t.group_by("s").agg([col("v").median(), col("t").n_unique()])', False),
    "whole aggregate": ('t.select([col("s").n_unique(), col("v").quantile(0.9)])', True),
    "inner join": ('t.inner_join(t, [("t", "t")])', False),
    "left join": ('t.left_join(t.unique("k"), [("k", "k")])', False),
    "full join": ('t.unique("s").full_join(t.filter(col("v") > 3), [("s", "s")])', False),
    "anti join": ('t.anti_join(t.filter(col("v") > 500), [("s", "s")])', False),
    "cross join": ("t.head(1).cross_join(t)", False),
    "as-of join": ('t.join_asof(t, ("t", "t"), by=[("k", "k")])', True),
    "window": ('t.with_columns(a=col("v").cum_sum().over("k"), b=col("s").shift(1).over("k"))', True),
    "window of groups": ('t.with_columns(a=col("v").sum().over("s"), b=col("v").rank().over("k"))', True),
    "rolling": ('t.with_columns(a=col("v").rolling_sum(100000))', True),
    "hstack": ('t.hstack(t.sort("v").select(z="s"))', True),
    "concat": ('concat([t, t.sort("v")])', True),
    "explode": ('t.with_columns(z=col("s").str_split("x")).explode("z")', True),
    "pivot": ('t.with_columns(p=col("v") % 3).pivot("p", "s", "t", agg="sum").select(["s", "0"])', False),
    "unpivot": ('t.unpivot(["k", "v"], ["t", "s"])', False),
    "describe": ('t.describe().filter(col("statistic") != "std")', True),
}

QUICK = [
    ("one giant key", "left join", "pipe"),
    ("reversed", "sort", "file"),
    ("long strings", "aggregate by text", "pipe"),
    ("wide", "sort", "pipe"),
]
ALL = [(shape, operator, source) for shape in SHAPES for operator in OPERATORS for source in ("file", "pipe")]


@pytest.fixture(scope="module")
def shape_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")

    def make(shape):
        path = folder / f"{shape}.csv"
        if not path.exists():
            path.write_text("".join(SHAPES[shape]()))
        return path

    yield make
    for path in folder.iterdir():
        path.unlink()


def within(plan, out, *flags, mib=32, **how):
    write("job.plan", plan)
    done = bounded(Path("job.plan"), out, mib, *flags, threads=16, quiet=False, under=FEW_DESCRIPTORS, **how)
    assert "starting again on one" not in done.err


def digest(path, ordered):
    """Also removes the file, which is large."""
    with open(path, "rb") as file:
        os.unlink(path)
        return zlib.crc32(file.read()) if ordered else sum(map(zlib.crc32, file))


def with_ample_memory(plan, ordered):
    write("ample.plan", plan)
    save(Path("ample.plan"), "ample.csv", "--memory", "2GiB")
    return digest("ample.csv", ordered)


@pytest.fixture(scope="module")
def right_digests():
    return {}


@pytest.mark.parametrize(("shape", "operator", "source"), ALL if SOAK else QUICK)
def test_operator(shape, operator, source, shape_file, right_digests):
    path, (plan, ordered) = shape_file(shape), OPERATORS[operator]
    from_file = f't = scan("{path}")\n{plan}'
    if source == "file":
        within(from_file, "out.csv")
    else:
        within(f't = scan_csv("-")\n{plan}', "out.csv", stdin=path.read_bytes())
    if from_file not in right_digests:
        right_digests[from_file] = with_ample_memory(from_file, ordered)
    assert digest("out.csv", ordered) == right_digests[from_file]


@pytest.mark.skipif(not SOAK, reason="part of make soak")
@pytest.mark.parametrize("shape", ["distinct keys", "long strings", "wide"])
@pytest.mark.parametrize("out", ["t.parquet", "t.swt", "t.jsonl.gz", "t.csv.zst"])
@pytest.mark.parametrize("mib", [32, 192])
def test_format(shape, out, mib, shape_file):
    """192 MiB is the least that lets all 16 threads run."""
    path = shape_file(shape)
    within('scan_csv("-").sort("k")', out, mib=mib, stdin=path.read_bytes())
    within(f'scan("{out}").sort("t")', "out.csv", mib=mib)
    assert digest("out.csv", True) == zlib.crc32(path.read_bytes())


@pytest.mark.parametrize("out", ["t.parquet", "t.swt", "t.csv"] if SOAK else ["t.swt"])
def test_thousands_of_partitions(out):
    count = 3000 if SOAK else 300
    write("in.csv", "".join(table(count * 20, lambda t: t % count)))
    within('scan("in.csv")', out, "--partition-by", "k", "--mode", "replace")
    within(f'scan("{out}").select(["t", "k", "s", "v"]).sort("t")', "out.csv")
    assert digest("out.csv", True) == digest("in.csv", True)


def test_describe_in_parts():
    write("t.csv", "".join(table(30, lambda t: t, extra=200)))
    names = ["statistic", "t", "s", "c59", "c60", "c199"]
    assert lines(f'scan("t.csv").describe().select({names})') == lines(f'scan("t.csv").select({names[1:]}).describe()')


LONG_PLANS = {
    "concat of scans": "concat([" + ", ".join(f'scan("t.csv").head({n + 1})' for n in range(500)) + "])",
    "chained columns": 'scan("t.csv")' + "".join(f'.with_columns(c{n}=col("v") + {n})' for n in range(1000)),
    "dependent columns": 'scan("t.csv").with_columns(c0=col("v"))'
    + "".join(f'.with_columns(c{n + 1}=col("c{n}") + col("k"))' for n in range(1000)),
    "chained filters": 'scan("t.csv")'
    + "".join(f'.with_columns(v=col("v") + 1).filter(col("v") != {3 * n})' for n in range(500)),
    "chained joins": 't = scan("t.csv")\nt'
    + "".join(f'.inner_join(t.select(["t", col("s").alias("s{n}")]), [("t", "t")])' for n in range(100))
    + '.sort("t")',
    "chained sorts": 'scan("t.csv")' + '.sort("v").with_columns(k=col("k").cum_sum() % 999).unique("t")' * 50,
}


@pytest.mark.parametrize("name", LONG_PLANS)
def test_long_plan(name):
    write("t.csv", "".join(table(5000 if SOAK or "filters" in name else 100, lambda t: t * 7 % 5000)))
    within(LONG_PLANS[name], "out.csv")
    assert digest("out.csv", True) == with_ample_memory(LONG_PLANS[name], True)
