"""Expressions at the smallest memory limit, on the shapes that strain their buffers."""

from pathlib import Path

from helpers import bounded, lines, write


def result(plan):
    bounded(plan, "out.csv", 32)
    return Path("out.csv").read_text().split()


def test_a_huge_string_repeated_over_a_batch():
    write("big.csv", "s\n" + "ab" * 250_000 + "\n")
    write("rows.csv", "n\n" + "1\n" * 300)
    built = '(col("s") + col("n").cast("str")).str_upper().str_replace("B", "bb")'
    pairs = 'scan("rows.csv").cross_join(scan("big.csv"))'
    assert result(f'{pairs}.filter({built}.str_ends_with("1")).select({built}.str_len().sum())') == ["s", "225000300"]


def test_short_strings_that_grow_a_thousandfold():
    write("t.csv", "s\n" + ("a" * 40 + "\n") * 3000)
    grown = f'col("s").str_replace("a", "{"x" * 1000}")'
    assert result(f'scan("t.csv").select({grown}.str_len().sum())') == ["s", "120000000"]


def test_two_thousand_computed_columns():
    write("t.csv", "n\n" + "".join(f"{n}\n" for n in range(3000)))
    columns = ", ".join(f'(n * {i} + 1).cast("str").alias("c{i}")' for i in range(2000))
    bounded(f'n = col("n")\nscan("t.csv").select([{columns}])', "out.csv", 32)
    assert Path("out.csv").read_text().split()[-1] == ",".join(str(2999 * i + 1) for i in range(2000))


def test_a_long_chain_and_one_that_doubles():
    write("t.csv", "n\n" + "1\n" * 5000)
    chain = "".join(f"x = x + {i}\n" for i in range(1500)) + "x = (x + x) // 2\n" * 100
    assert result(f'x = col("n")\n{chain}scan("t.csv").select(x.max())') == ["n", str(1 + sum(range(1500)))]


def test_a_regular_expression_that_needs_a_deep_stack():
    write("t.csv", "s\n" + "ab" * 3000 + "c\n")
    assert lines('scan("t.csv").select(col("s").str_replace("^(a|b)*", "$1", regex=True))') == ["s", "bc"]


def test_thousands_of_aggregates_and_windows_that_repeat():
    names = [f"c{i}" for i in range(3000)]
    write("t.csv", ",".join(names) + "\n" + (",".join(map(str, range(3000))) + "\n") * 2)
    # The two deep ones differ only beyond the parts that an expression's hash covers.
    deep = " + 0" * 70
    for total, last_row in (("sum", 1), ("cum_sum", 2)):
        items = [f'(col("{name}").{total}() + col("{name}").{total}()).alias("{name}")' for name in names]
        items += [f'(col("{name}"){deep}).{total}().alias("deep_{name}")' for name in ("c1", "c2")]
        write("t.plan", f'scan("t.csv").select([{", ".join(items)}])')
        found = lines(Path("t.plan"))
        assert found[last_row] == ",".join([*(str(4 * i) for i in range(3000)), "2", "4"])
