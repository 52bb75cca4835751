"""Random typed expressions, each as plan text and as DuckDB's SQL with the same meaning."""

import json
from dataclasses import dataclass

from random_tables import WORDS, random_date, random_timestamp

KINDS = ["int", "int", "float", "dec", "str", "str", "bool", "date", "ts", "u64", "time"]
SQL_TYPES = {"int": "BIGINT", "dec": "DECIMAL(38,2)", "str": "VARCHAR", "bool": "BOOLEAN", "date": "DATE"}
SQL_TYPES |= {
    "ts": "TIMESTAMP",
    "float": "DOUBLE",
    "real": "DOUBLE",
    "approx": "DOUBLE",
    "u64": "UBIGINT",
    "time": "TIME",
}

# Sums and products take operands of at most this many bits, and a frame has fewer than 2 ** ROW_BITS rows.
SMALL_BITS = 24
ROW_BITS = 20

CAST_LITERALS = {
    "dec": ("decimal(6,2)", ["0", "1.5", "-2.25", "30.01"]),
    "u64": ("uint64", [7, 2**63 + 5, 2**64 - 1]),
    "time": ("time", ["00:00:00", "09:30:00", "17:00:00"]),
}

FLOOR_MOD = "(({0} % nullif({1}, 0) + {1}) % nullif({1}, 0))"

# For each kind: its operands' kinds, the plan text and the SQL.
RULES = {
    "int": [
        ("int int", "({0} + {1})", "({0} + {1})"),
        ("int int", "({0} - {1})", "({0} - {1})"),
        ("int int", "({0} * {1})", "({0} * {1})"),
        ("int int", "({0} % {1})", FLOOR_MOD),
        ("int int", "({0} // {1})", f"(({{0}} - {FLOOR_MOD}) // nullif({{1}}, 0))"),
        ("int", "(-{0})", "(- {0})"),
        ("int", "{0}.abs()", "abs({0})"),
        ("int", "{0}.pow(2)", "({0} * {0})"),
        ("int", "{0}.round(-1)", "round({0}::DECIMAL(18,0), -1)"),
        ("bool", '{0}.cast("int")', "{0}"),
        ("dec", '{0}.cast("int")', "trunc({0})"),
        ("float", '{0}.cast("int", strict=False)', "try_cast(trunc({0}) AS BIGINT)"),
        ("str", "{0}.str_len()", "length({0})"),
        ("str", '{0}.str_split("-").list_len()', "len(string_split({0}, '-'))"),
        ("str", '{0}.recode({{"a": 1, "": 2}}, default=0)', "CASE {0} WHEN 'a' THEN 1 WHEN '' THEN 2 ELSE 0 END"),
        ("date", "{0}.weekday()", "isodow({0})"),
        ("date date", '(({0} - {1}) // duration("1d"))', "({0} - {1})"),
        *[("date", f"{{0}}.{field}()", f"{field}({{0}})") for field in ("year", "month", "day")],
        *[("ts", f"{{0}}.{field}()", f"{field}({{0}})") for field in ("year", "day", "hour", "minute", "second")],
        (
            "ts",
            '{0}.convert_time_zone("America/New_York").hour()',
            "hour({0} AT TIME ZONE 'UTC' AT TIME ZONE 'America/New_York')",
        ),
    ],
    "float": [
        ("float float", "({0} + {1})", "({0} + {1})"),
        ("float int", "({0} - {1})", "({0} - {1})"),
        ("float float", "({0} * {1})", "({0} * {1})"),
        ("int", '{0}.cast("float")', "{0}"),
        ("int", "({0} / 4)", "({0} / 4)"),
        *[("float", f"{{0}}.{name}()", f"{name}({{0}})") for name in ("abs", "floor", "ceil", "round")],
    ],
    "real": [
        ("int int", "({0} / {1})", "({0} / {1})"),
        ("float int", "({0} / {1})", "({0} / {1})"),
        ("dec", '{0}.cast("float")', "{0}::DECIMAL(18,2)"),
        ("int", "{0}.abs().sqrt()", "sqrt(abs({0}))"),
    ],
    "approx": [
        ("int", "({0}.abs() + 1).log()", "ln(abs({0}) + 1)"),
        ("int", "({0} % 9).exp()", "exp(({0} % 9 + 9) % 9)"),
        ("int", "{0}.abs().pow(0.3)", "pow(abs({0}), 0.3)"),
    ],
    "dec": [
        ("dec dec", "({0} + {1})", "({0} + {1})"),
        ("dec int", "({0} - {1})", "({0} - {1})"),
        ("dec int", "({0} * {1})", "({0} * {1})"),
        ("dec dec", '({0} * {1}).cast("decimal(30,2)")', "round({0} * {1}, 2)"),
        ("int", '{0}.cast("decimal(18,2)")', "{0}"),
        ("dec", "{0}.round(1)", "round({0}, 1)"),
        ("dec", "{0}.floor()", "floor({0})"),
    ],
    "str": [
        ("str str", "({0} + {1})", "({0} || {1})"),
        ("str int", 'concat_str([{0}, {1}], separator="-")', "({0} || '-' || {1})"),
        ("str", "{0}.str_upper()", "upper({0})"),
        ("str", "{0}.str_lower()", "lower({0})"),
        ("str", "{0}.str_strip()", "trim({0})"),
        ("str", '{0}.str_strip("aé")', "trim({0}, 'aé')"),
        ("str", "{0}.str_slice(1, 3)", "substring({0}, 2, 3)"),
        ("str", "{0}.str_slice(-2)", "right({0}, 2)"),
        ("str", '{0}.str_replace("ab", "é")', "replace({0}, 'ab', 'é')"),
        ("str", '{0}.str_replace("(a+)-", "$1", regex=True)', "regexp_replace({0}, '(a+)-', '\\1', 'g')"),
        ("str", '{0}.str_extract("-([ab]+)")', "nullif(regexp_extract({0}, '-([ab]+)', 1), '')"),
        ("str", '{0}.str_split("-").list_get(1)', "string_split({0}, '-')[2]"),
        ("str", '{0}.recode({{"a": "b", "b": None}})', "CASE {0} WHEN 'a' THEN 'b' WHEN 'b' THEN NULL ELSE {0} END"),
        ("ts", '{0}.strftime("%d %b %Y %H:%M")', "strftime({0}, '%d %b %Y %H:%M')"),
        *[(kind, '{0}.cast("str")', "{0}") for kind in ("int", "date", "bool")],
    ],
    "bool": [
        ("bool bool", "({0} & {1})", "({0} AND {1})"),
        ("bool bool", "({0} & {1})", "({0} AND {1})"),
        ("bool bool", "({0} | {1})", "({0} OR {1})"),
        ("bool", "(~{0})", "(NOT {0})"),
        ("float", "{0}.is_nan()", "isnan({0})"),
        ("int float", "({0} < {1})", "({0} < {1})"),
        ("real real", "({0} >= {1})", "({0} >= {1})"),
        ("dec int", "({0} >= {1})", "({0} >= {1})"),
        ("date ts", "({0} <= {1})", "({0} <= {1})"),
        ("str str", "{0}.str_contains({1})", "contains({0}, {1})"),
        ("str str", "{0}.str_starts_with({1})", "starts_with({0}, {1})"),
        ("str str", "{0}.str_ends_with({1})", "ends_with({0}, {1})"),
        ("str", '{0}.str_contains("^a|b.$", regex=True)', "regexp_matches({0}, '^a|b.$')"),
    ],
    "u64": [("u64", "({0} // 2)", "({0} // 2)"), ("int", '{0}.abs().cast("uint64")', "abs({0})")],
    "time": [("ts", '{0}.cast("time")', "{0}"), ("time", '{0}.truncate("1h")', "make_time(hour({0}), 0, 0)")],
    "date": [
        ("ts", '{0}.cast("date")', "{0}"),
        ("date", "({0} + 3)", "({0} + 3)"),
        ("date", '{0}.truncate("1w")', "date_trunc('week', {0})"),
        ("date", '{0}.truncate("3mo")', "date_trunc('quarter', {0})"),
        ("date", '{0}.offset_by("-1mo")', "({0} - INTERVAL 1 MONTH)"),
        ("date", '{0}.strftime("%j/%Y").strptime("%j/%Y")', "{0}"),
    ],
    "ts": [
        ("date", '{0}.cast("timestamp")', "{0}"),
        ("ts", '({0} - duration("1h30m"))', "({0} - INTERVAL 90 MINUTE)"),
        ("ts", '{0}.truncate("15m")', "time_bucket(INTERVAL 15 MINUTE, {0})"),
        ("ts", '{0}.truncate("1mo")', "date_trunc('month', {0})"),
        ("ts", '{0}.offset_by("1y")', "({0} + INTERVAL 1 YEAR)"),
        ("ts", '{0}.cast("str").cast("timestamp")', "{0}"),
    ],
}

# These take operands of any one kind, which is written "_".
CHOICES = [
    ("bool _ _", "if_else({0}, {1}, {2})", "CASE WHEN {0} THEN {1} ELSE {2} END"),
    ("_ _", "{0}.fill_null({1})", "coalesce({0}, {1})"),
    ("_ _ _", "coalesce({0}, {1}, {2})", "coalesce({0}, {1}, {2})"),
    ("_ _", "min_horizontal({0}, {1})", "least({0}, {1})"),
    ("_ _", "max_horizontal({0}, {1})", "greatest({0}, {1})"),
]
TESTS = [
    *[("_ _", f"({{0}} {sign} {{1}})", f"({{0}} {sign} {{1}})") for sign in ("==", "!=", "<", "<=", ">", ">=")],
    ("_", "{0}.is_null()", "({0} IS NULL)"),
    ("_", "{0}.is_not_null()", "({0} IS NOT NULL)"),
    ("_ _", "{0}.eq_missing({1})", "({0} IS NOT DISTINCT FROM {1})"),
    ("_ _ _", "{0}.is_between({1}, {2})", "({0} >= {1} AND {0} <= {2})"),
]


@dataclass(frozen=True)
class Expr:
    plan: str
    sql: str
    kind: str
    bits: int = 0


def typed(plan, sql, kind, bits=0):
    return Expr(plan, f"({sql})::{SQL_TYPES[kind]}", kind, bits)


def of_column(column):
    return Expr(f'col("{column.name}")', column.name, column.kind, column.bits)


def random_literal(rng, kind):
    """Its plan text is bare, as in a list."""
    if kind == "int":
        number = rng.choice([0, 1, 2, 3, 5, -1, -7, 100, 1000])
        return typed(str(number), number, kind, 10)
    if kind in ("float", "real", "approx"):
        number = rng.choice(["0.0", "0.25", "2.5", "-3.0", "40.75", "nan"])
        return typed('float("nan")' if number == "nan" else number, f"'{number}'", kind, 8)
    if kind in CAST_LITERALS:
        type_name, texts = CAST_LITERALS[kind]
        text = rng.choice(texts)
        return typed(f'lit("{text}").cast("{type_name}")', f"'{text}'", kind, 12 * (kind == "dec"))
    if kind == "str":
        word = rng.choice(WORDS)
        return typed(json.dumps(word, ensure_ascii=False), f"'{word}'", kind)
    if kind == "date":
        day = random_date(rng)
        return typed(f"date({day.year}, {day.month}, {day.day})", f"'{day}'", kind)
    if kind == "ts":
        moment = random_timestamp(rng).replace(microsecond=0)
        return typed(f"datetime{moment.timetuple()[:6]}", f"'{moment}'", kind)
    truth = rng.choice(["True", "False"])
    return typed(truth, truth, kind)


def random_leaf(rng, columns, kind, literal_share):
    candidates = [column for column in columns if column.kind == kind]
    if candidates and rng.random() >= literal_share:
        return of_column(rng.choice(candidates))
    literal = random_literal(rng, kind)
    return Expr(literal.plan if kind in CAST_LITERALS else f"lit({literal.plan})", literal.sql, kind, literal.bits)


def made_small(rng, value):
    if value.bits <= SMALL_BITS:
        return value
    if value.kind != "int":
        return random_leaf(rng, [], value.kind, 1)
    return typed(f"({value.plan} % 1009)", FLOOR_MOD.format(value.sql, 1009), "int", 10)


def random_membership(rng, columns, depth):
    value = random_expr(rng, columns, rng.choice(KINDS), depth - 1)
    items = [random_literal(rng, value.kind) for _ in range(rng.choice([1, 3, 12]))]
    plan = f"{value.plan}.is_in([{', '.join(item.plan for item in items)}])"
    return typed(plan, f"{value.sql} IN ({', '.join(item.sql for item in items)})", "bool")


def random_predicate(rng, column):
    """In `predicates`, None and NaN are one missing value."""
    sign = rng.choice(["==", "!=", "<", "<=", ">", ">=", "in"])
    missing = f"({column.name} IS NULL{f' OR isnan({column.name})' * (column.kind == 'float')})"
    value = random_literal(rng, column.kind)
    if "nan" in value.plan or rng.random() < 0.15:
        sign = rng.choice(["==", "!="])
        return f'("{column.name}", "{sign}", None)', f"{'NOT' * (sign == '!=')} {missing}"
    if sign == "in":
        return f'("{column.name}", "in", [{value.plan}, None])', f"({column.name} = {value.sql} OR {missing})"
    sql = f"({column.name} {sign} {value.sql} {'OR' if sign == '!=' else 'AND NOT'} {missing})"
    return f'("{column.name}", "{sign}", {value.plan})', sql


def random_predicates(rng, columns):
    usable = [column for column in columns if column.kind not in CAST_LITERALS]
    groups = [
        [random_predicate(rng, rng.choice(usable)) for _ in range(rng.randint(1, 2))] for _ in range(rng.randint(1, 2))
    ]
    plan = ", ".join(f"[{', '.join(text for text, _ in group)}]" for group in groups)
    return f"[{plan}]", " OR ".join(" AND ".join(sql for _, sql in group) for group in groups)


def random_expr(rng, columns, kind, depth=2, literal_share=0.03):
    has_column = any(column.kind == kind for column in columns)
    if depth <= 0 or (has_column and rng.random() < (0.15 if kind == "bool" else 0.35)):
        return random_leaf(rng, columns, kind, literal_share)
    draw, any_kind, computes = rng.random(), kind, False
    if kind == "bool" and draw < 0.08:
        return random_membership(rng, columns, depth)
    if kind == "bool" and draw < 0.55:
        any_kind = rng.choice([column.kind for column in columns if column.kind != "approx"] or KINDS)
        kinds, plan, sql = rng.choice(TESTS)
    elif draw > 0.8 and kind != "approx":
        kinds, plan, sql = rng.choice(CHOICES)
    else:
        kinds, plan, sql = rng.choice(RULES[kind])
        computes = True
    operands = [
        random_expr(rng, columns, operand, depth - 1 - (place > 0), 0.5 if place else 0.03)
        for place, operand in enumerate(kinds.replace("_", any_kind).split())
    ]
    if computes:
        operands = [made_small(rng, operand) for operand in operands]
    sizes = [operand.bits for operand in operands]
    multiplies = "*" in sql
    bits = sizes[0] + sizes[-1] if multiplies else (max(sizes) or 16) + 7 * (kind == "dec") + 2
    plan, sql = plan.format(*(each.plan for each in operands)), sql.format(*(each.sql for each in operands))
    return typed(plan, sql, kind, bits if kind in ("int", "float", "dec") else 0)


def random_scalar(rng, columns, depth=2):
    return random_expr(rng, columns, rng.choice([*KINDS, "real", "approx"]), depth)


def random_operand(rng, columns, kinds=KINDS):
    """Mostly a bare column."""
    present = [column.kind for column in columns if column.kind in kinds]
    return random_expr(rng, columns, rng.choice(present or kinds), rng.choice([0, 0, 1]))


def random_addend(rng, columns, kinds=("int", "float", "dec")):
    return made_small(rng, random_operand(rng, columns, kinds))


def random_aggregate(rng, columns, ordered, over=""):
    """`over` is the SQL of a window. Rows are in the order of the column _o, if they have one."""
    name = rng.choice(
        "sum sum sum count len mean min max n_unique std var median quantile corr any all".split()
        + ["first", "last"] * 2 * ordered
    )
    if name == "len":
        return typed("len()", f"count(*) {over}", "int", ROW_BITS)
    if name in ("any", "all"):
        value = random_expr(rng, columns, "bool", 1)
        sql = f"coalesce(bool_{'or' if name == 'any' else 'and'}({value.sql}) {over}, {name == 'all'})"
        return typed(f"{value.plan}.{name}()", sql, "bool")
    if name in ("sum", "mean"):
        value = random_addend(rng, columns)
        kind = value.kind if name == "sum" else "approx"
        return typed(f"{value.plan}.{name}()", f"{name}({value.sql}) {over}", kind, value.bits + ROW_BITS)
    if name in ("std", "var", "median", "quantile", "corr"):
        return random_statistic(rng, columns, name, over)
    value = random_operand(rng, columns)
    if name == "n_unique" and value.kind == "float":
        value = typed(f"({value.plan} + 0.0)", value.sql, "float")
    if name in ("count", "n_unique"):
        distinct = "DISTINCT" * (name == "n_unique")
        return typed(f"{value.plan}.{name}()", f"count({distinct} {value.sql}) {over}", "int", ROW_BITS)
    sql = f"{name}({value.sql}{' ORDER BY _o' * (name in ('first', 'last') and not over)}) {over}"
    return typed(f"{value.plan}.{name}()", sql, value.kind, value.bits)


def random_statistic(rng, columns, name, over):
    x, y = (random_addend(rng, columns, ["int"]) for _ in range(2))
    if name == "corr":
        # Engines differ on whether a correlation that does not exist is null or NaN.
        plan = f'corr({x.plan}, {y.plan}).fill_null(float("nan"))'
        return None if over else typed(plan, f"coalesce(corr({x.sql}, {y.sql}), 'nan')", "approx")
    if name in ("std", "var"):
        return typed(f"{x.plan}.{name}()", f"{'stddev' if name == 'std' else 'var'}_samp({x.sql}) {over}", "approx")
    share = 0.5 if name == "median" else rng.choice([0, 0.1, 0.75, 1])
    plan = f"{x.plan}.{name}({share if name == 'quantile' else ''})"
    return typed(plan, f"quantile_cont({x.sql}::DOUBLE, {share}) {over}", "approx")


def random_running(rng, columns, partition, order):
    """A window that depends on the order of the rows. `partition` and `order` are SQL."""
    name = rng.choice("cum_sum shift diff rank row_number forward_fill rolling rolling_by".split())
    so_far = f"OVER ({partition} {order} ROWS UNBOUNDED PRECEDING)"
    value, number, step = random_operand(rng, columns), random_addend(rng, columns), rng.choice([1, 1, 2, -1, 50])
    shifted = f"{'lag' if step > 0 else 'lead'}({{}}, {abs(step)}) OVER ({partition} {order})"
    if name == "cum_sum":
        sql = f"CASE WHEN {number.sql} IS NOT NULL THEN sum({number.sql}) {so_far} END"
        return typed(f"{number.plan}.cum_sum()", sql, number.kind, number.bits + ROW_BITS)
    if name == "shift":
        return typed(f"{value.plan}.shift({step})", shifted.format(value.sql), value.kind, value.bits)
    if name == "diff":
        sql = f"{number.sql} - {shifted.format(number.sql)}"
        return typed(f"{number.plan}.diff({step})", sql, number.kind, number.bits + 1)
    if name == "rank":
        descending = rng.random() < 0.5
        rank = f"rank() OVER ({partition} ORDER BY {value.sql} {'DESC' * descending} NULLS LAST)"
        sql = f"CASE WHEN {value.sql} IS NOT NULL THEN {rank} END"
        return typed(f"{value.plan}.rank(descending={descending})", sql, "int", ROW_BITS)
    if name == "row_number":
        return typed("row_number()", f"row_number() {so_far}", "int", ROW_BITS)
    if name == "forward_fill":
        sql = f"last_value({value.sql} IGNORE NULLS) {so_far}"
        return typed(f"{value.plan}.forward_fill()", sql, value.kind, value.bits)
    return random_rolling(rng, columns, partition, order, name == "rolling_by")


def random_rolling(rng, columns, partition, order, by_time):
    name = rng.choice(["sum", "mean", "std"])
    value = random_addend(rng, columns, ["int"] if name == "std" else ["int", "float", "dec"])
    clocks = [column.name for column in columns if column.kind == "ts"]
    if by_time and clocks and order == "ORDER BY _o":
        arguments, enough = f'"2h", by="{clocks[0]}"', f"{clocks[0]} IS NOT NULL"
        window = f"OVER ({partition} ORDER BY epoch_us({clocks[0]}) RANGE {2 * 3600 * 10**6 - 1} PRECEDING)"
    else:
        size = rng.choice([1, 2, 3, 40])
        least = rng.choice([1, size])
        window = f"OVER ({partition} {order} ROWS {size - 1} PRECEDING)"
        arguments, enough = f"{size}, min_samples={least}", f"count({value.sql}) {window} >= {least}"
    sql = f"CASE WHEN {enough} THEN {'stddev' if name == 'std' else name}({value.sql}) {window} END"
    kind = value.kind if name == "sum" else "approx"
    return typed(f"{value.plan}.rolling_{name}({arguments})", sql, kind, value.bits + ROW_BITS)
