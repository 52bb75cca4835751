"""Operators against plain Python, on seeded tables that span several batches, and within the memory limit."""

import bisect
import csv
import itertools
import random
import statistics
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from helpers import BINARY, bounded, lines, write

ROWS = 9000
SCAN = 'scan("t.csv")'


@pytest.fixture(params=["", "force-spill"], autouse=True)
def debug(request, monkeypatch):
    monkeypatch.setenv("SPILLWAY_DEBUG", request.param)


def cell(text):
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            pass
    return text or None


def result(plan):
    return [tuple(map(cell, row)) for row in csv.reader(lines(plan, "--threads", "3")[1:])]


def table(name, header, rows):
    write(name, header + "\n" + "".join(",".join("" if v is None else str(v) for v in row) + "\n" for row in rows))
    return rows


def events(seed, name="t.csv", count=ROWS):
    """Rows of (i, g, t, v): one group has half of them, t rises with ties, and g and v have nulls."""
    rng = random.Random(seed)
    times = itertools.accumulate(rng.choice([0, 0, 1, 5]) for _ in range(count))
    groups = [None, *(f"g{n}" for n in range(300))]
    rows = [
        (i, rng.choice(["big", rng.choice(groups)]), t, rng.randrange(-50, 50) if rng.random() < 0.9 else None)
        for i, t in enumerate(times)
    ]
    return table(name, "i,g,t,v", rows)


def grouped(rows):
    groups = defaultdict(list)
    for row in rows:
        groups[row[1]].append(row)
    return groups


def known(values):
    return [v for v in values if v is not None]


def test_aggregates():
    calls = "sum mean median n_unique first last var".split()
    listed = ", ".join(f'col("v").{call}().alias("{call}")' for call in calls)
    groups = grouped(events(1))
    found = result(f'{SCAN}.group_by("g").agg([{listed}, col("t").quantile(0.9)])')
    assert len(found) == len(groups)
    for key, *results in found:
        rows = groups[key]
        v = known(row[3] for row in rows)
        decile = statistics.quantiles([row[2] for row in rows], n=10, method="inclusive")[-1]
        middles = [statistics.mean(v), statistics.median(v)]
        assert results == pytest.approx(
            [sum(v), *middles, len(set(v)), rows[0][3], rows[-1][3], statistics.variance(v), decile]
        )


def test_implode_then_explode_gives_each_group_in_order():
    rows = events(2)
    found = result(f'{SCAN}.group_by("g").agg([col("i").implode(), col("v").implode()]).explode(["i", "v"])')
    assert grouped((i, g, v) for g, i, v in found) == grouped((i, g, v) for i, g, _, v in rows)


@pytest.mark.parametrize("keep", ["first", "last"])
def test_unique(keep):
    rows = events(3)
    winners = {(row[1], row[3]): row for row in (rows if keep == "last" else reversed(rows))}
    assert result(f'{SCAN}.unique(["g", "v"], keep="{keep}")') == sorted(winners.values())


@pytest.mark.parametrize("k", [2, 700])
def test_top_k_and_tail(k):
    rows = events(4)
    for column, name in enumerate("igtv"):

        def key(row, column=column):
            return (row[column] is not None, row[column])

        assert result(f'{SCAN}.top_k({k}, "{name}")') == sorted(rows, key=key, reverse=True)[:k]
        assert result(f'{SCAN}.bottom_k({k}, "{name}")') == sorted(rows, key=key)[:k]
    assert result(f"{SCAN}.tail({k})") == rows[-k:]


def window_results(rows):
    v, t = [row[3] for row in rows], [row[2] for row in rows]
    totals = [0, *itertools.accumulate(x or 0 for x in v)]
    counts = [0, *itertools.accumulate(x is not None for x in v)]
    filled = list(itertools.accumulate(v, lambda latest, x: latest if x is None else x))
    ordered = sorted(known(v))

    def total(start, end):
        return totals[end] - totals[max(start, 0)] if counts[end] > counts[max(start, 0)] else None

    for n, x in enumerate(v):
        recent = known(v[max(n - 2, 0) : n + 1])
        yield {
            "cum_sum()": None if x is None else totals[n + 1],
            "shift(1)": v[n - 1] if n else None,
            "shift(2500)": v[n - 2500] if n >= 2500 else None,
            "shift(-3)": v[n + 3] if n + 3 < len(v) else None,
            "rank()": None if x is None else bisect.bisect_left(ordered, x) + 1,
            "forward_fill()": filled[n],
            "rolling_sum(4200, min_samples=1)": total(n - 4199, n + 1),
            "rolling_std(3)": statistics.stdev(recent) if len(recent) == 3 else None,
            'rolling_sum(9, by="t")': total(bisect.bisect(t, t[n] - 9), bisect.bisect(t, t[n])),
            'rolling_sum(8000, by="t")': total(bisect.bisect(t, t[n] - 8000), bisect.bisect(t, t[n])),
            "max()": ordered[-1],
        }


@pytest.mark.parametrize("over", ["", '.over("g")'])
def test_windows(over):
    rows = events(5)
    expected = {}
    for group in grouped(rows).values() if over else [rows]:
        expected.update(zip(group, window_results(group), strict=True))
    calls = ", ".join(f'col("v").{call}{over}.alias("c{n}")' for n, call in enumerate(expected[rows[0]]))
    for row, found in zip(rows, result(f"{SCAN}.with_columns([{calls}])"), strict=True):
        wanted = (*row, *expected[row].values())
        assert found == wanted or found == pytest.approx(wanted)


def asof_match(right, time, strategy):
    after = bisect.bisect_left(right, time, key=lambda row: row[2])
    before = bisect.bisect_right(right, time, key=lambda row: row[2])
    backward, forward = right[max(before - 1, 0) : before], right[after : after + 1]
    choices = {"backward": backward, "forward": forward, "nearest": backward + forward}[strategy]
    near = [row for row in choices if abs(row[2] - time) <= 400]
    return min(near, key=lambda row: abs(row[2] - time))[0] if near else None


@pytest.mark.parametrize("strategy", ["backward", "forward", "nearest"])
@pytest.mark.parametrize("shape", ["whole", "groups", "left by group", "right by group"])
def test_asof(strategy, shape):
    left, right = events(6, "l.csv", 6000), events(7, "r.csv")
    if shape == "left by group":
        left = table("l.csv", "i,g,t,v", left[:3000] + sorted(left[3000:], key=lambda row: row[1] or ""))
    if shape == "right by group":
        table("r.csv", "i,g,t,v", sorted(right, key=lambda row: row[1] or ""))
    by = "[]" if shape == "whole" else '[("g", "g")]'
    groups = grouped(row for row in right if row[1])
    joined = f'scan("l.csv").join_asof(scan("r.csv"), ("t", "t"), by={by}, strategy="{strategy}", tolerance=400)'
    assert result(f'{joined}.select(["i", "i_right"])') == [
        (i, asof_match(right if shape == "whole" else groups[g], t, strategy)) for i, g, t, _ in left
    ]


LONG_TEXT_PLANS = {
    f'{SCAN}.top_k(60, "i")': range(89, 29, -1),
    f"{SCAN}.tail(60)": range(30, 90),
    f'{SCAN}.unique(["s"], keep="last")': range(90),
    f'{SCAN}.with_columns(col("s").shift(-1).over("g"))': [*range(2, 90), None, None],
    f'{SCAN}.drop("s").join_asof({SCAN}, ("i", "i"), by=[("g", "g")])': range(90),
}


@pytest.mark.parametrize("plan", LONG_TEXT_PLANS)
def test_half_megabyte_strings_stay_within_the_limit(plan):
    table("t.csv", "i,g,s", [(i, i % 2, f"{i:02}" + "x" * 500_000) for i in range(90)])
    bounded(f'{plan}.select([col("s").str_slice(0, 2), "g"])', "out.csv", 32)
    found = [cell(line.split(",")[0]) for line in Path("out.csv").read_text().split()[1:]]
    assert found == list(LONG_TEXT_PLANS[plan])


def test_asof_goes_on_when_its_groups_outgrow_memory():
    table("t.csv", "t,g", [(t, t % 200_000) for t in range(250_000)])
    right = f'{SCAN}.with_columns(col("t").alias("v"))'
    agrees = '(col("v") == col("t")) & (col("t") + 1 == row_number())'
    joined = f'{SCAN}.join_asof({right}, ("t", "t"), by=[("g", "g")]).select(({agrees}).alias("n"))'
    bounded(f'{joined}.select(col("n").sum())', "out.csv", 32)
    assert Path("out.csv").read_text() == "n\n250000\n"


def test_hundreds_of_medians_stay_within_the_limit():
    names = [f"c{n}" for n in range(200)]
    table("t.csv", ",".join(names), [range(row, row + 200) for row in range(3)])
    medians = ", ".join(f'col("{name}").median()' for name in names)
    bounded(f"{SCAN}.select([{medians}])", "out.csv", 32)
    assert Path("out.csv").read_text().split()[1] == ",".join(f"{n}.0" for n in range(1, 201))


def test_limit_stops_an_endless_input():
    with subprocess.Popen(["yes", "7"], stdout=subprocess.PIPE) as endless:
        plan = 'scan_csv("-", header=False).limit(3000000).select(len().alias("n"))'
        command = [BINARY, "run", "-q", "-e", plan, "-o", "-", "--threads", "3"]
        done = subprocess.run(command, stdin=endless.stdout, capture_output=True, timeout=60, check=True)
        endless.kill()
    assert done.stdout == b"n\n3000000\n"


def labels(rng, count):
    """Most share a start and an end, which stop in the middle of a character. The rest only come close."""
    start, end = "https://example.org/"[: rng.randrange(21)] * rng.choice([1, 3]), rng.choice(["", ".html", "x" * 40])
    odd = [None, start, end, start + end, (start + end)[1:], start[:-1], start + "y" * 256 + end, start + "y" * 999]
    usual = (start + rng.choice("éè") + str(rng.randrange(10**6)) + rng.choice("éĩ") + end for _ in range(count))
    return [(rng.choice(odd) or None) if rng.random() < row / count / 4 else text for row, text in enumerate(usual)]


@pytest.mark.parametrize("width", [1, 2, 6])
def test_strings_with_a_shared_start_and_end_spill_whole(width):
    rng = random.Random(width)
    count, names = 70_000, [f"s{n}" for n in range(width)]
    rows = list(zip(rng.sample(range(count), count), *(labels(rng, count) for _ in names), strict=True))
    table("t.csv", ",".join(["k", *names]), rows)
    bounded(f'{SCAN}.sort("k")', "out.csv", 32)
    found = csv.reader(Path("out.csv").read_text().splitlines()[1:])
    assert [(int(k), *(text or None for text in texts)) for k, *texts in found] == sorted(rows)
    counts = result(f'{SCAN}.group_by("s0").agg(len())')
    assert dict(counts) == Counter(row[1] for row in rows)
