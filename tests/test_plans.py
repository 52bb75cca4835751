"""The optimizer, explain, the wire form, the reference page and the planner's limits."""

import json
import re
from pathlib import Path

import pytest
from helpers import ROOT, bounded, lines, refused, spillway, write

TABLES = 't = scan("t.csv")\nu = scan("u.csv")\n'


@pytest.fixture(autouse=True)
def tables():
    write("t.csv", "k,a,b\n1,5,x\n2,6,7\n2,7,8\n")
    write("u.csv", "k,c\n2,10\n3,20\n")


def explain(plan, *flags):
    """The lines of the plan, with each scan cut down to its file and what follows it."""
    text = spillway("explain", "-e", TABLES + plan, *flags).out
    return [re.sub(r'SCAN csv "(\w).csv" \(1 file\) columns', r"SCAN \1", line.strip()) for line in text.splitlines()]


REWRITES = {
    't.sort("a").filter(col("k") > 1).select("a")': ["SORT by [a]", "SCAN t [a] predicate (k > 1)"],
    't.rename({"k": "j"}).filter(col("j") > 1 + 1).select("j")': ["SELECT [j = k]", "SCAN t [k] predicate (k > 2)"],
    't.limit(2).filter(col("k") > 1).select("k")': ["FILTER (k > 1)", "LIMIT 2", "SCAN t [k]"],
    't.inner_join(u, "k").filter((col("k") > 1) & (col("c") > 2) & (col("a") < col("c"))).select("a")': [
        "FILTER (a < c)",
        "JOIN inner on [k] = [k]",
        "SCAN t [k, a] predicate (k > 1)",
        "SCAN u [k, c] predicate ((k > 1) & (c > 2))",
    ],
    't.left_join(u, "k").filter(col("c").is_null()).select("k")': [
        "FILTER is_null(c)",
        "JOIN left on [k] = [k]",
        "SCAN t [k]",
        "SCAN u [k, c]",
    ],
    't.left_join(u, "k").filter(col("c") > 2).select("k")': [
        "JOIN inner on [k] = [k]",
        "SCAN t [k]",
        "SCAN u [k] predicate (c > 2)",
    ],
    't.sort("b").group_by("k").agg(col("a").sum(), col("b").max()).filter(col("k") > 1).select("a")': [
        "AGGREGATE [a = sum(a)] by [k]",
        "SCAN t [k, a] predicate (k > 1)",
    ],
    't.with_columns(n=col("a").cum_sum()).select("k")': ["SCAN t [k]"],
    't.select("a").sort("a", descending=True).limit(2)': ["TOP 2 by [a descending]", "SCAN t [a] cutoff [a]"],
    't.sort(["k", "a"]).filter(col("a") > 0).sort("k").select("a")': [
        "SORT by [k, a]",
        "SCAN t [k, a] predicate (a > 0)",
    ],
    't.sort("a").sort("k").select("a")': ["SORT by [k, a]", "SCAN t [k, a]"],
    'concat([u.filter(col("k") == 2), u]).select("c")': ["CONCAT", "SCAN u [c] predicate (k == 2)", "SCAN u [c]"],
    's = u.unique()\nconcat([s.filter(col("k") == 2), s])': [
        "CONCAT",
        "FILTER (k == 2)",
        "SHARED 1: UNIQUE first of [k, c]",
        "SCAN u [k, c]",
        "SHARED 1, as above",
    ],
    "t.select(n=len())": ["AGGREGATE [n = len(None)]", "SCAN t []"],
}


@pytest.mark.parametrize("plan", REWRITES)
def test_rewrite(plan):
    assert explain(plan) == REWRITES[plan]
    as_written = lines(TABLES + plan, env={"SPILLWAY_DEBUG": "no-optimizer"})
    assert sorted(lines(TABLES + plan)) == sorted(as_written)


@pytest.mark.parametrize(
    "guard",
    [
        '.filter(col("k") > 1)',
        '.semi_join(u, "k")',
        '.with_columns(z=col("k") * 2).filter(col("z") > 2).drop("z")',
        '.left_join(u, "k").filter(col("c").fill_null(0) > 0).drop("c")',
        '.filter(col("a") > col("a").min())',
        ".slice(1)",
    ],
)
def test_a_condition_that_can_fail_stays_behind_its_guard(guard):
    assert lines(f'{TABLES}t{guard}.filter(col("b").cast("int") > 7)') == ["k,a,b", "2,7,8"]


def test_analyze_counts_rows():
    found = explain('t.filter(col("k") > 1).group_by("k").agg(len())', "--analyze")
    usage = r"\(rows (\d+), time [\d.]+ s, memory [\d.]+ MiB, spill [\d.]+ MiB\)$"
    assert [re.search(usage, line)[1] for line in found] == ["1", "2"]


def test_analyze_gives_the_spill_to_its_operator():
    write("big.csv", "n\n" + "".join(f"{n * 7919 % 100003}\n" for n in range(100000)))
    text = spillway("explain", "--analyze", "-e", 'scan("big.csv").sort("n")', env={"SPILLWAY_DEBUG": "force-spill"})
    sort, scan = (float(size) for size in re.findall(r"spill ([\d.]+) MiB", text.out))
    assert sort > 0 and scan == 0


def test_explain_shows_the_scan_behind_a_pivot():
    assert explain('t.pivot("b", "k", "a")')[-1] == "SCAN t [k, a, b]"


def test_data_in_a_message_or_a_plan_stays_text():
    write("t.csv", "\x1b[2Jk\n1\n")
    assert "\x1b" not in spillway("explain", "-e", 'scan("t.csv")').out
    assert "\x1b" not in refused('scan("t.csv").select("other") # \x1b[2J', 78, "other")


@pytest.mark.parametrize("plan", ["concat([t, t]).select(n=len())", 't.pivot("k", [], "n").hstack(t.select(n=len()))'])
def test_a_pipe_that_is_used_twice_is_read_once(plan):
    found = lines(f't = scan_csv("-")\n{plan}', stdin="k,n\na,1\nb,2\n")
    assert found in (["n", "4"], ["a,b,n", "1,2,2"])


def test_a_pivot_starts_again_when_a_type_widens():
    write("t.csv", "k,v\n" + "a,1\n" * 600000 + "b,0.5\n" + "a,1\n" * 100000)
    assert lines('scan("t.csv").pivot("k", [], "v", agg="sum")') == ["a,b", "700000.0,0.5"]


def test_a_late_json_key_can_be_named():
    write("t.jsonl", '{"a": 1}\n' * 300000 + '{"late": 2}\n' + '{"a": 1}\n' * 100000)
    assert lines('scan("t.jsonl").select(col("late").sum())') == ["late", "2"]


# The wire form


def test_the_wire_form_keeps_every_kind_of_value():
    plan = """names = ["k"]
    frame({"k": [1], "f": [0.1], "s": ["a\\0\\"é"], "b": [True], "n": [None]})
      .inner_join(frame({"j": [1]}), ("k", "j")).rename({"f": "g"}).sort(names, descending=False).drop(names)
      .with_columns(big=lit(-99999999999999999999), inf=float("inf"), zero=lit(-0.0))"""
    spillway("compile", "-e", plan, "-o", "p.json")
    assert json.loads(Path("p.json").read_text())["version"] == 1
    assert spillway("run", "-q", "p.json", "-o", "-").out.splitlines() == lines(plan)


def test_the_wire_form_moves_with_its_files_and_leaves_parameters_open():
    write("old/in/1.csv", "n\n1\n5\n")
    write("old/in/2.csv", "n\n2.5\n0\n")
    write("old/src/p.plan", 'scan("../in/${day}.csv").filter(col("n") > param("least", "int"))')
    spillway("compile", "old/src/p.plan", "-p", "day=1", "-o", "old/out/wire/p.json")
    Path("old").rename("new")
    scan = json.loads(Path("new/out/wire/p.json").read_text())["steps"][0]
    assert (scan["schema"], scan["inferred"]) == ({"n": "int"}, True)
    Path("new/src/p.plan").unlink()
    Path("new/src").rmdir()
    assert spillway("run", "new/out/wire/p.json", "-p", "day=2", "-p", "least=1", "-o", "-").out == "n\n2.5\n"


def test_compile_checks_past_an_open_parameter():
    plan = 'scan("t.csv").filter(col("k") > param("least", "int")).select("z")'
    assert 'unknown column "z"' in spillway("compile", "-e", plan, "-o", "p.json", code=78).err
    assert not Path("p.json").exists()


def test_a_mistake_in_a_wire_form_names_its_source():
    write("p.plan", 'scan("t.csv")\n  .limit(param("n", "int"))')
    spillway("compile", "p.plan", "-o", "p.json")
    assert "p.plan:2" in spillway("run", "p.json", code=78).err


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"version": 2, "steps": []}', "version 2"),
        ('{"steps": []}', "version"),
        ('{"version": 1, "steps": [', "not valid JSON"),
        ('{"version": 1, "steps": []}', "damaged"),
        ('{"version": 1, "steps": [{"call": "head", "args": [{"step": 0}]}]}', "earlier step"),
        ('{"version": 1, "steps": [{"call": "frame", "args": [{"dict": ["a"]}]}]}', "damaged"),
        ('{"version": 1, "steps": [{"call": "frome", "args": []}]}', "did you mean `frame`"),
    ],
)
def test_a_damaged_wire_form(text, words):
    write("p.json", text)
    assert words in spillway("run", "p.json", code=78).err


# The reference page


def test_the_reference_page_is_current():
    assert spillway("functions").out == (ROOT / "docs/reference.md").read_text(), "run `make docs`"


def test_every_example_gives_its_result():
    functions = json.loads(spillway("functions", "--json").out)
    assert len({row["name"] for row in functions}) == len(functions) > 100
    found = {row["name"]: spillway("run", "-q", "-e", row["example"], "-o", "-", code=None) for row in functions}
    results = {name: done.err or done.out.rstrip("\n") for name, done in found.items()}
    assert results == {row["name"]: row["result"].rstrip("\n") for row in functions}


# Large plans

ONE = 'frame({"n": [1]})'


def run_file(plan, *flags, code=0):
    write("p.plan", plan)
    return spillway("run", "-q", "p.plan", "-o", "-", *flags, code=code)


@pytest.mark.parametrize(
    "plan",
    [
        f'{ONE}.select({"(" * 5000}col("n"){")" * 5000})',
        f'{ONE}.select({"-" * 5000}col("n"))',
        ONE + ".head(1)" * 5000,
        ONE + '.select(col("n")' + " + 1" * 5000 + ")",
        "a = [1]\n" + "a = [a]\n" * 5000 + ONE,
    ],
    ids=["brackets", "signs", "methods", "operators", "lists"],
)
def test_a_plan_that_is_too_deep(plan):
    assert "too deep" in run_file(plan, code=78).err


def test_a_long_chain():
    plan = ONE + '.with_columns(col("n") + 1).filter(col("n") > 0)' * 1000
    assert run_file(plan, "--memory", "256MiB").out == "n\n1001\n"


@pytest.mark.parametrize(
    ("start", "step", "end"),
    [
        ('x = col("n")', "x = (x + x) // 2", f"{ONE}.select(x)"),
        ('x = col("n") > 0', "x = (x & x) | x", f'{ONE}.rename({{"n": "n"}}).filter(x)'),
        (f"x = {ONE}", 'x = concat([x.filter(col("n") > 1), x])', "x"),
    ],
)
def test_shared_parts_are_planned_and_run_once(start, step, end):
    plan = "\n".join([start, *[step] * 60, end])
    assert run_file(plan).out == "n\n1\n"
    assert len(spillway("explain", "p.plan").out) < 100000
    spillway("compile", "p.plan", "-o", "p.json")
    assert Path("p.json").stat().st_size < 100000


def test_two_thousand_columns_in_the_least_memory():
    names = [f"c{i}" for i in range(2000)]
    write("wide.csv", ",".join(names) + "\n" + ",".join(["1"] * 2000) + "\n")
    doubled = "".join(f'.with_columns(col("{name}") * 2)' for name in names)
    swaps = '.rename({"c0": "c1", "c1": "c0"}).xreorder("c0")' * 200
    bounded(f'scan("wide.csv"){doubled}{swaps}', "out.csv", 32)
    total = " + ".join(f'col("{name}")' for name in names)
    bounded(f'scan("out.csv").select({total})', "total.csv", 32)
    assert Path("total.csv").read_text() == "c0\n4000\n"


@pytest.mark.parametrize("method", ['pivot("n", [], "n")', "transpose()"])
def test_too_many_columns_from_data(method):
    write("t.csv", "n\n" + "".join(f"{n}\n" for n in range(5000)))
    refused(f'scan("t.csv").{method}', 78, "more than 4096 columns")


def test_a_pivot_larger_than_memory():
    write("t.csv", "k,c,v\n" + "".join(f"{n // 4},{n % 4},{'v' * 100}{n}\n" for n in range(400000)))
    bounded('scan("t.csv").pivot("c", "k", "v")', "wide.swt", 32)
    back = 'scan("wide.swt").unpivot(index="k").with_columns(col("variable").cast("int")).xrename(["k", "c", "v"])'
    assert lines(f'{back}.inner_join(scan("t.csv"), ["k", "c", "v"]).select(n=len())') == ["n", "400000"]
