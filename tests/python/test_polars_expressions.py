"""A translated expression gives the values that the original does."""

import datetime as dt
from decimal import Decimal

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import spillway as sw

DATA = pl.DataFrame(
    {
        "g": ["p", "p", "q", "q", "r", "p"],
        "i": [7, -7, 0, 7, None, 2],
        "f": [2.5, -0.5, 3.5, 0.125, None, -1.25],
        "s": [" a,b ", "Éa.", "", "${x}", None, "aXa"],
        "d": ["2026-01-02"] * 5 + [None],
        "t": [dt.datetime(2026, 1, day, 9, 30, day) for day in range(1, 7)],
    }
)
BOTH = """i + 1; 1 - i; i * f; i / 2; i // 2; i % 3; i // (i - 7); -i; i ** 2; (i > 0) & (f < 3) | ~(s == "")
    i.eq_missing(None); i.is_null(); f.is_nan(); i.is_between(0, 7, closed="left"); s.is_in(["", "aXa"]); f.abs()
    f.round(); f.round(1); f.round(2); i.round(); f.floor(); f.abs().sqrt(); f.abs().log(); f.abs().log(2); f.exp()
    i.fill_null(0); s.fill_null("g"); f < float("inf"); t > dt.datetime(2026, 1, 3); t + dt.timedelta(hours=-1.5)
    i.sum(); i.count(); i.len(); f.mean(); s.min(); f.max(); i.first(); i.last(); i.n_unique(); f.std(); f.var()
    f.median(); (i > 0).any(); (i > 0).all(); i.implode(); i.sum() / i.count(); i.sum().over("g")
    i.n_unique().over("g"); (i > 0).all().over("g"); (i > 0).any().over("g")
    i.cum_sum().over("g", order_by="t"); i.shift(2); i.diff()
    i.forward_fill(); f.rolling_sum(2); f.rolling_mean(3, min_samples=1); f.rolling_std(2); i.alias("x")
    t.is_null() | (t.max() - t < dt.timedelta(2))"""
POLARS = """pl.when(i > 0).then(s).otherwise(pl.lit("g")); pl.coalesce(i, 5); pl.max_horizontal(i, f); pl.len()
    pl.lit("g") + g; s == "${x}"; i.ne_missing(7); i.cast(pl.String); s.cast(pl.Int8, strict=False); pl.corr(i, f)
    f.quantile(0.3, "linear"); i.rank("min"); s.str.len_chars(); s.str.slice(1, 2); s.str.strip_chars()
    s.str.to_uppercase(); s.str.contains("a."); s.str.contains("a.", literal=True); s.str.extract("(.)a")
    s.str.replace("a", "b"); s.str.replace_all("a", "b"); g.str.split("p").list.len(); t.dt.weekday()
    pl.concat_str(s, g, separator="-"); d.str.to_date("%Y-%m-%d"); t.dt.strftime("%d.%m"); t.dt.truncate("1w")
    t.dt.offset_by("1mo"); t.dt.date() == dt.date(2026, 1, 2); i.name.suffix("_x"); pl.all_horizontal(i > 0, f > 0)
    i.cast(pl.Decimal(9, 2)) > Decimal("1.5"); i.cum_sum().over("g", order_by=["i", "t"])"""
SPILLWAY = """sw.if_else(i > 0, s, "g"); sw.coalesce(s, "g"); sw.min_horizontal(i, f); sw.len(); i.cast("str")
    f.quantile(0.3); i.corr(f); i.rank(descending=True); sw.row_number().over("g"); s.str_len(); s.str_slice(1)
    s.str_strip(); s.str_lower(); s.str_contains("a."); s.str_replace("a", "b"); s == "$${x}"; t.weekday()
    sw.concat_str([s, "g"], "-"); d.strptime("%Y-%m-%d", "date"); t.truncate("1d"); t + sw.duration("1h30m")
    g.recode({"p": "x"}); g.recode({"p": 1}); g.str_split("p").list_get(1); i.rolling_sum("2d", by="t")
    t.cast("time") > dt.time(9, 30, 2)
    t.cast("timestamp(us, UTC)") > dt.datetime(2026, 1, 3, tzinfo=dt.timezone.utc)
    t.cast("date") > sw.date(2026, 1, 2); i.shift().over(order_by="f", descending=True)"""


def cases(*texts):
    return [case.strip() for text in texts for case in text.replace("\n", ";").split(";")]


def evaluate(library, text):
    return eval(
        text, {"pl": pl, "sw": sw, "dt": dt, "Decimal": Decimal} | {name: library.col(name) for name in DATA.columns}
    )


def ours(expr):
    return sw.DataFrame(DATA).lazy().select(expr).collect(threads=1).to_polars()


@pytest.mark.parametrize("text", cases(BOTH, POLARS))
def test_from_polars(text):
    expr = evaluate(pl, text)
    assert_frame_equal(ours(expr), DATA.select(expr), check_dtypes=False)


@pytest.mark.parametrize("text", cases(BOTH, SPILLWAY))
def test_to_polars(text):
    expr = evaluate(sw, text).alias("x")
    assert_frame_equal(DATA.select(expr.to_polars()), ours(expr), check_dtypes=False)


@pytest.mark.parametrize(
    "text, named",
    [
        ("f.sin()", "Sin"),
        ("i.rank()", "Average"),
        ("f.std(0)", "Std"),
        ("f.quantile(0.5)", "Nearest"),
        ("i ^ i", "Xor"),
    ],
)
def test_what_spillway_lacks_is_named(text, named):
    with pytest.raises(ValueError, match=named):
        ours(evaluate(pl, text))


def test_what_polars_lacks_is_named():
    for expr, named in ((sw.col("i").hash(), "hash"), (sw.param("day"), "param"), (sw.lit("${day}"), "day")):
        with pytest.raises(ValueError, match=named):
            expr.to_polars()
