"""Random typed plans, each as plan text and as DuckDB's SQL with the same meaning.

random_plan(seed, tables) gives the last Frame of a plan. In SQL each frame has a further column, _o, which
holds the order of its rows where the product promises one.
"""

import json
import random
from dataclasses import dataclass, replace

import random_exprs as exprs
from random_exprs import ROW_BITS, SQL_TYPES, of_column, random_expr, random_scalar
from random_tables import Column

ROWS_MAX = 30000
COLUMNS_MAX = 14


@dataclass(frozen=True)
class Frame:
    name: str
    definition: str
    query: str
    inputs: tuple
    columns: tuple
    most_rows: int
    ordered: bool

    def history(self):
        """It and every frame that it rests on, earliest first."""
        found = {frame.name: frame for each in self.inputs for frame in each.history()}
        return [*found.values(), self]

    @property
    def plan(self):
        return "".join(f"{frame.name} = {frame.definition}\n" for frame in self.history()) + self.name

    @property
    def sql(self):
        steps = ",\n".join(f"{frame.name} AS ({frame.query})" for frame in self.history())
        return f"WITH {steps}\nSELECT {listed(self.columns)} FROM {self.name}{' ORDER BY _o' * self.ordered}"

    @property
    def exact(self):
        return [column for column in self.columns if column.kind != "approx"]


def listed(columns, prefix=""):
    return ", ".join(prefix + column.name for column in columns)


def names(columns):
    return json.dumps([column.name for column in columns])


def ordering(keys, descending):
    return "".join(
        f"{key.name} {'DESC NULLS LAST' if down else 'NULLS FIRST'}, "
        for key, down in zip(keys, descending, strict=True)
    )


def renumbered(order):
    return f"row_number() OVER (ORDER BY {order}) AS _o"


class Builder:
    """Each method in STEPS takes a frame, whose first column is never approx, and gives another."""

    def __init__(self, seed, tables):
        self.rng, self.tables, self.made, self.count = random.Random(seed), tables, [], 0

    def fresh(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def derive(self, frame, call, query, *others, **changes):
        """`query` calls its input "$"."""
        made = replace(frame, name=self.fresh("f"), inputs=(frame, *others), **changes)
        made = replace(made, definition=frame.name + call, query=query.replace("FROM $", f"FROM {frame.name}"))
        self.made.append(made)
        return made

    def some(self, columns, most=3):
        return self.rng.sample(columns, self.rng.randint(1, min(most, len(columns))))

    def source(self):
        table = self.rng.choice(self.tables)
        scan, query = table.scan(), f"SELECT {listed(table.columns)}, _o FROM {table.name}"
        if self.rng.random() < 0.12:
            plan, sql = exprs.random_predicates(self.rng, table.columns)
            scan, query = table.scan(f", predicates={plan}"), f"{query} WHERE {sql}"
        self.made.append(Frame(self.fresh("f"), scan, query, (), table.columns, table.data.num_rows, True))
        return self.made[-1]

    def grow(self, frame, steps):
        for _ in range(steps):
            frame = self.rng.choice(STEPS)(self, frame)
            if len(frame.columns) > COLUMNS_MAX:
                frame = self.keep(frame, frame.columns[:2] + frame.columns[-6:])
        return frame

    def other(self):
        """A new frame, or one that the plan has already."""
        earlier = [frame for frame in self.made if frame.columns[0].kind != "approx"]
        return self.rng.choice(earlier) if self.rng.random() < 0.3 else self.grow(self.source(), self.rng.randrange(2))

    # ---- Columns ----

    def keep(self, frame, columns):
        return self.derive(
            frame, f".select({names(columns)})", f"SELECT {listed(columns)}, _o FROM $", columns=tuple(columns)
        )

    def assign(self, frame, values):
        """with_columns, by name."""
        columns = {column.name: column for column in frame.columns}
        columns |= {name: Column(name, value.kind, value.bits) for name, value in values.items()}
        plan = ", ".join(f'{value.plan}.alias("{name}")' for name, value in values.items())
        sql = ", ".join(f"{values[name].sql} AS {name}" if name in values else name for name in columns)
        return self.derive(
            frame, f".with_columns([{plan}])", f"SELECT {sql}, _o FROM $", columns=tuple(columns.values())
        )

    def with_columns(self, frame):
        targets = [self.fresh("x") for _ in range(self.rng.randint(1, 3))]
        targets += [column.name for column in frame.columns[1:] if self.rng.random() < 0.1]
        return self.assign(
            frame, {name: random_scalar(self.rng, frame.exact, self.rng.randint(1, 3)) for name in targets}
        )

    def select(self, frame):
        kept = list(dict.fromkeys(self.some(frame.exact, 2) + self.some(frame.columns, 5)))
        how = self.rng.choice(["select", "drop", "xreorder"])
        rest = [column for column in frame.columns if column not in kept and column != frame.columns[0]]
        if how == "select" or not rest:
            return self.keep(frame, kept)
        others = [column for column in frame.columns if column not in (rest if how == "drop" else kept)]
        columns = others if how == "drop" else kept + others
        call = f".{how}({names(rest if how == 'drop' else kept)})"
        return self.derive(frame, call, f"SELECT {listed(columns)}, _o FROM $", columns=tuple(columns))

    def renamed(self, frame, new_names):
        columns = tuple(replace(column, name=name) for column, name in zip(frame.columns, new_names, strict=True))
        pairs = {old.name: new.name for old, new in zip(frame.columns, columns, strict=True)}
        call = self.rng.choice([f".xrename({names(columns)})", f".rename({json.dumps(pairs)})"])
        sql = ", ".join(f"{old} AS {new}" for old, new in pairs.items())
        return self.derive(frame, call, f"SELECT {sql}, _o FROM $", columns=columns)

    def rename(self, frame):
        return self.renamed(frame, self.rng.sample([column.name for column in frame.columns], len(frame.columns)))

    def apart(self, frame):
        return self.renamed(frame, [self.fresh("r") for _ in frame.columns])

    def as_keys(self, frame, keys):
        """The product groups -0.0 apart from 0.0, and DuckDB does not."""
        floats = [of_column(key) for key in keys if key.kind in ("float", "real")]
        zeroed = {value.sql: replace(value, plan=f"({value.plan} + 0.0)") for value in floats}
        return self.assign(frame, zeroed) if zeroed else frame

    # ---- Rows ----

    def filter(self, frame):
        test = random_expr(self.rng, frame.exact, "bool", self.rng.randint(1, 3))
        draw = self.rng.random()
        if draw < 0.25:
            test = exprs.typed(f"(~{test.plan})", f"NOT {test.sql}", "bool")
        elif draw < 0.45:
            test = exprs.typed(f"{test.plan}.fill_null(True)", f"coalesce({test.sql}, true)", "bool")
        return self.derive(frame, f".filter({test.plan})", f"SELECT * FROM $ WHERE {test.sql}")

    def guarded_cast(self, frame):
        """The cast would fail on the rows that the first filter drops, so it must not move ahead of that."""
        text, number = Column(self.fresh("x"), "str"), exprs.random_addend(self.rng, frame.exact, ["int"])
        guard = random_expr(self.rng, frame.exact, "bool")
        plan, sql = (
            f'if_else({guard.plan}, {number.plan}.cast("str"), "n/a")',
            f"if({guard.sql}, {number.sql}::TEXT, 'n/a')",
        )
        frame = self.assign(self.in_order(frame), {text.name: exprs.typed(plan, sql, "str")})
        frame = self.derive(frame, f".filter({guard.plan})", f"SELECT * FROM $ WHERE {guard.sql}")
        frame = self.rng.choice([Builder.sort, Builder.window, Builder.stack, Builder.filter, Builder.cross_join])(
            self, frame
        )
        query = f"SELECT * FROM $ WHERE {text.name}::BIGINT != 1"
        return self.derive(frame, f'.filter(col("{text.name}").cast("int") != 1)', query)

    def drop_nulls(self, frame):
        return self.without_nulls(frame, self.some(frame.exact, 2))

    def without_nulls(self, frame, keys):
        test = " AND ".join(f"{key.name} IS NOT NULL" for key in keys)
        return self.derive(frame, f".drop_nulls({names(keys)})", f"SELECT * FROM $ WHERE {test}")

    def sorted_by(self, frame, keys, descending, call=None, limit=None):
        call = call or f".sort({names(keys)}, descending={descending})"
        query = f"SELECT {listed(frame.columns)}, {renumbered(ordering(keys, descending) + '_o')} FROM $"
        if limit is not None:
            query = f"SELECT * FROM ({query}) WHERE _o <= {limit}"
        return self.derive(frame, call, query, ordered=frame.ordered or len(keys) == len(frame.columns))

    def in_order(self, frame):
        if frame.ordered:
            return frame
        if len(frame.exact) < len(frame.columns):
            frame = self.keep(frame, frame.exact)
        keys = self.rng.sample(frame.columns, len(frame.columns))
        return self.sorted_by(frame, keys, [self.rng.random() < 0.3 for _ in keys])

    def sort(self, frame):
        keys, how = self.some(frame.exact), self.rng.choice(["sort", "sort", "xasc", "xdesc"])
        if how == "sort":
            return self.sorted_by(frame, keys, [self.rng.random() < 0.4 for _ in keys])
        return self.sorted_by(frame, keys, [how == "xdesc"] * len(keys), f".{how}({names(keys)})")

    def any_count(self):
        return self.rng.choice([0, 1, 2, 5, 5, 12, 30, 30, 150, 150, 3000])

    def top_k(self, frame):
        frame, count, top = self.in_order(frame), self.any_count(), self.rng.random() < 0.5
        keys = self.some(frame.exact)
        call = f".{'top' if top else 'bottom'}_k({count}, {names(keys)})"
        return self.sorted_by(frame, keys, [top] * len(keys), call, count)

    def sliced(self, frame, call, count, offset=0, from_end=False):
        query = f"SELECT * FROM $ ORDER BY _o {'DESC' * from_end} LIMIT {count} OFFSET {offset}"
        return self.derive(self.in_order(frame), call, query, most_rows=min(frame.most_rows, count))

    def slice(self, frame):
        how, count, offset = (
            self.rng.choice(["limit", "head", "tail", "slice"]),
            self.any_count(),
            self.any_count() // 4,
        )
        if how == "slice":
            return self.sliced(frame, f".slice({offset}, {count})", count, offset)
        return self.sliced(frame, f".{how}({count})", count, from_end=how == "tail")

    def at_most(self, frame, count):
        return frame if frame.most_rows <= count else self.sliced(frame, f".limit({count})", count)

    def unique_on(self, frame, keys, keep, subset=None):
        call = f'.unique({subset or names(keys)}, keep="{keep}")'
        window = f"PARTITION BY {listed(keys)} ORDER BY _o {'DESC' * (keep == 'last')}"
        return self.derive(self.as_keys(frame, keys), call, f"SELECT * FROM $ QUALIFY row_number() OVER ({window}) = 1")

    def unique(self, frame):
        keep = self.rng.choice(["first", "last"])
        if self.rng.random() < 0.3:
            frame = self.keep(frame, self.some(frame.exact))
            return self.unique_on(frame, frame.columns, keep, "None")
        frame = self.in_order(frame)
        return self.unique_on(frame, self.some(frame.exact), keep)

    def stack(self, frame):
        frame = self.at_most(frame, ROWS_MAX // 2)
        how = self.rng.choice(["vstack", "extend", "concat", "upsert", "upsertn", "insert"])
        keys, count = (
            self.some(frame.exact[:1] + [each for each in frame.exact[1:] if each.kind == "int"]),
            self.any_count(),
        )
        if how in ("upsertn", "insert"):
            frame = self.as_keys(self.in_order(frame), keys)
        rows = self.rng.choice([Builder.filter, Builder.sort, Builder.drop_nulls])(self, frame)
        both = f"SELECT *, 0 AS _side FROM $ UNION ALL SELECT *, 1 FROM {rows.name}"
        query = f"SELECT {listed(frame.columns)}, {renumbered('_side, _o')} FROM ({both})"
        call = f".{how}({rows.name})"
        if how == "upsertn":
            call, query = f".upsertn({rows.name}, {count})", f"SELECT * FROM ({query}) ORDER BY _o DESC LIMIT {count}"
        if how == "insert":
            last = f"row_number() OVER (PARTITION BY {listed(keys)} ORDER BY _o DESC) = 1"
            call, query = f".insert({rows.name}, {names(keys)})", f"SELECT * FROM ({query}) QUALIFY {last}"
        made = self.derive(frame, call, query, rows, most_rows=2 * frame.most_rows)
        if how == "concat":
            made = self.made[-1] = replace(made, definition=f"concat([{frame.name}, {rows.name}])")
        return made

    def hstack(self, frame):
        frame = self.in_order(frame)
        right = self.apart(self.select(self.sort(frame)))
        sides = [f"(SELECT {listed(side.columns)}, {renumbered('_o')} FROM {side.name})" for side in (frame, right)]
        columns = frame.columns + right.columns
        query = f"SELECT {listed(columns)}, _o FROM {sides[0]} JOIN {sides[1]} USING (_o)"
        return self.derive(frame, f".hstack({right.name})", query, right, columns=columns)

    def explode(self, frame):
        frame, piece = self.at_most(frame, ROWS_MAX // 7), Column(self.fresh("x"), "str")
        text = random_expr(self.rng, frame.exact, "str", 1)
        call = (
            f'.with_columns({text.plan}.str_slice(0, 6).str_split("-").alias("{piece.name}")).explode("{piece.name}")'
        )
        pieces = f"SELECT *, coalesce(string_split(left({text.sql}, 6), '-'), [NULL]) AS _list FROM $"
        rows = f"SELECT *, unnest(_list) AS {piece.name}, generate_subscripts(_list, 1) AS _place FROM ({pieces})"
        columns = (*frame.columns, piece)
        query = f"SELECT {listed(columns)}, {renumbered('_o, _place')} FROM ({rows})"
        return self.derive(frame, call, query, columns=columns, most_rows=7 * frame.most_rows)

    # ---- Groups and windows ----

    def aggregates(self, frame):
        values = [exprs.random_aggregate(self.rng, frame.exact, frame.ordered) for _ in range(self.rng.randint(1, 4))]
        if values[0].kind == values[-1].kind == "int" and max(values[0].bits, values[-1].bits) < 60:
            first, last = values[0], values[-1]
            values.append(exprs.typed(f"({first.plan} - {last.plan})", f"{first.sql} - {last.sql}", "int", 61))
        if values[0].kind == "approx":
            values.insert(0, exprs.typed("len()", "count(*)", "int", ROW_BITS))
        return {self.fresh("a"): value for value in values}

    def grouped(self, frame, call, keys, key_sql):
        values = self.aggregates(frame)
        plan = ", ".join(f'{value.plan}.alias("{name}")' for name, value in values.items())
        sql = [f"{text} AS {key.name}" for key, text in zip(keys, key_sql, strict=True)]
        sql += [f"{value.sql} AS {name}" for name, value in values.items()]
        places = ", ".join(str(place + 1) for place in range(len(keys)))
        query = f"SELECT {', '.join(sql)}, 0 AS _o FROM $ GROUP BY {places or '()'}"
        columns = (*keys, *(Column(name, value.kind, value.bits) for name, value in values.items()))
        rows = max(frame.most_rows, 1) if keys else 1
        return self.derive(frame, f"{call}([{plan}])", query, columns=columns, ordered=not keys, most_rows=rows)

    def group_by(self, frame):
        clocks, draw = [column for column in frame.columns if column.kind == "ts"], self.rng.random()
        if draw < 0.15:
            return self.grouped(frame, ".group_by([]).agg", [], [])
        if draw < 0.3 and clocks:
            bar = f"time_bucket(INTERVAL 6 HOUR, {clocks[0].name})"
            return self.grouped(frame, f'.group_by_bar("{clocks[0].name}", "6h").agg', clocks[:1], [bar])
        if draw < 0.45:
            key, name = random_expr(self.rng, frame.exact, self.rng.choice(["int", "str", "bool"])), self.fresh("g")
            call = f'.group_by({key.plan}.alias("{name}")).agg'
            return self.grouped(frame, call, [Column(name, key.kind, key.bits)], [key.sql])
        keys = self.some(frame.exact)
        return self.grouped(
            self.as_keys(frame, keys), f".group_by({names(keys)}).agg", keys, [key.name for key in keys]
        )

    def implode(self, frame):
        keys, value = self.some(frame.exact, 2), self.rng.choice(frame.exact)
        frame, item = self.as_keys(self.in_order(frame), keys), replace(value, name=self.fresh("a"))
        call = f'.group_by({names(keys)}).agg(col("{value.name}").implode().alias("{item.name}"))'
        if self.rng.random() < 0.5:
            call += f'.explode("{item.name}")'
            query = f"SELECT {listed(keys)}, {value.name} AS {item.name}, _o FROM $"
        else:
            call += f'.with_columns(col("{item.name}").list_get(1))'
            query = (
                f"SELECT {listed(keys)}, list({value.name} ORDER BY _o)[2] AS {item.name}, 0 AS _o FROM $ GROUP BY ALL"
            )
        return self.derive(frame, call, query, columns=(*keys, item), ordered=False)

    def window(self, frame):
        frame = self.in_order(frame) if self.rng.random() < 0.8 else frame
        keys = self.some(frame.exact, 2) if self.rng.random() < 0.75 else []
        frame, values = self.as_keys(frame, keys), {}
        for _ in range(self.rng.randint(1, 3)):
            by = self.some(frame.exact, 2) if frame.ordered and self.rng.random() < 0.3 else []
            partition = f"PARTITION BY {listed(keys)}" if keys else ""
            order = f"ORDER BY {ordering(by, [False] * len(by))}_o"
            if frame.ordered and self.rng.random() < 0.65:
                value = exprs.random_running(self.rng, frame.exact, partition, order)
            else:
                whole = f"OVER ({partition} {order} ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)"
                value = exprs.random_aggregate(self.rng, frame.exact, frame.ordered, whole)
            over = f".over({names(keys)}{f', order_by={names(by)}' * bool(by)})" if keys or by else ""
            if value:
                values[self.fresh("x")] = replace(value, plan=value.plan + over)
        for value in values.values():
            if value.kind != "approx" and self.rng.random() < 0.1:
                other = random_expr(self.rng, frame.exact, value.kind, 0)
                query = f"SELECT * FROM $ QUALIFY {value.sql} >= {other.sql}"
                return self.derive(frame, f".filter({value.plan} >= {other.plan})", query)
        return self.assign(frame, values) if values else frame

    def pivot(self, frame):
        """Two rows of nulls make sure that both columns appear."""
        index, value = self.rng.choice(frame.exact), exprs.random_addend(self.rng, frame.exact)
        test, (yes, no) = random_expr(self.rng, frame.exact, "bool"), (self.fresh("p"), self.fresh("p"))
        on = exprs.typed(f'if_else({test.plan}, "{yes}", "{no}")', f"if({test.sql}, '{yes}', '{no}')", "str")
        frame = self.assign(self.as_keys(self.at_most(frame, ROWS_MAX - 2), [index]), {yes: on, no: value})
        frame, agg = self.keep(frame, [index, *frame.columns[-2:]]), self.rng.choice(["sum", "min", "max"])
        columns = (index, *(Column(name, value.kind, value.bits + ROW_BITS) for name in (yes, no)))
        call = f'.xrename(["{index.name}", "on", "v"]).upsert([None, "{yes}", None]).upsert([None, "{no}", None])'
        call += f'.pivot("on", "{index.name}", "v", agg="{agg}").select({names(columns)})'
        cells = ", ".join(
            f"({agg}(_v) FILTER (_on = '{name}'))::{SQL_TYPES[value.kind]} AS {name}" for name in (yes, no)
        )
        rows = f"SELECT {index.name}, {yes} AS _on, {no} AS _v FROM $ UNION ALL SELECT NULL, NULL, NULL"
        query = f"SELECT {index.name}, {cells}, 0 AS _o FROM ({rows}) GROUP BY 1"
        return self.derive(frame, call, query, columns=columns, ordered=False, most_rows=frame.most_rows + 2)

    def unpivot(self, frame):
        frame = self.apart(self.at_most(frame, ROWS_MAX // 3))
        kind = self.rng.choice(frame.exact).kind
        on = self.some([column for column in frame.columns if column.kind == kind])
        index = [column for column in frame.exact if column not in on][:2]
        parts = [f"SELECT *, '{column.name}' AS variable, {column.name} AS value FROM $" for column in on]
        columns = (*index, Column("variable", "str"), Column("value", kind, max(column.bits for column in on) + 2))
        query = f"SELECT {listed(columns)}, _o FROM ({' UNION ALL '.join(parts)})"
        call = f".unpivot({names(on)}, {names(index)})"
        return self.apart(
            self.derive(frame, call, query, columns=columns, ordered=False, most_rows=3 * frame.most_rows)
        )

    def describe(self, frame):
        name, value = self.fresh("x"), exprs.random_addend(self.rng, frame.exact, ["int"])
        figures = {"count": "count(v)", "nulls": "count(*) - count(v)", "mean": "mean(v)", "std": "stddev(v)"}
        figures |= {"min": "min(v)", **{f"{n}%": f"quantile_cont(v, {n / 100})" for n in (25, 50, 75)}, "max": "max(v)"}
        row = f"SELECT unnest({list(figures)}), unnest([{', '.join(figures.values())}]), unnest(range(9))"
        query = f"FROM ({row} FROM (SELECT {value.sql}::DOUBLE AS v FROM $)) t(statistic, {name}, _o)"
        call = f'.with_columns({value.plan}.alias("{name}")).select("{name}").describe()'
        columns = (Column("statistic", "str"), Column(name, "approx"))
        return self.apart(self.derive(frame, call, query, columns=columns, ordered=True, most_rows=9))

    def transpose(self, frame):
        counts = [f'col("{column.name}").count()' for column in frame.columns]
        columns = (Column(self.fresh("x"), "str"), Column(self.fresh("x"), "int", ROW_BITS))
        call = f".select([{', '.join(counts)}]).transpose(include_header=True).xrename({names(columns)})"
        labels, counts = [each.name for each in frame.columns], [f"count({each.name})" for each in frame.columns]
        rows = f"SELECT unnest({labels}), unnest([{', '.join(counts)}]), unnest(range({len(labels)})) FROM $"
        query = f"FROM ({rows}) t({listed(columns)}, _o)"
        return self.derive(frame, call, query, columns=columns, ordered=True, most_rows=len(labels))

    def fn_select(self, frame):
        frame, limit = self.in_order(frame), self.any_count() * self.rng.choice([1, -1])
        test, columns = random_expr(self.rng, frame.exact, "bool"), self.some(frame.exact)
        call = f".fn_select([], [{test.plan}], [], [{', '.join(of_column(each).plan for each in columns)}], {limit})"
        query = f"SELECT {listed(columns)}, _o FROM $ WHERE {test.sql} ORDER BY _o {'DESC' * (limit < 0)}"
        return self.derive(frame, call, query + f" LIMIT {abs(limit)}" * (limit != 0), columns=tuple(columns))

    # ---- Joins ----

    def key_pairs(self, left, right, most):
        pairs = [(a, b) for a in left.exact for b in right.exact if a.kind == b.kind]
        alike = [(a, b) for a, b in pairs if a.bits == b.bits]
        chosen = self.some(alike or pairs, most) if pairs else []
        return chosen if len({a for a, _ in chosen}) == len({b for _, b in chosen}) == len(chosen) else chosen[:1]

    def beside(self, left, right, keys):
        """The right side under the names that a join gives it, and its keys' names in the plan.

        Half the time only SQL renames it, so that the product has to settle the clashes."""
        taken = {column.name for column in left.columns}
        if self.rng.random() < 0.5 or any(column.name.endswith("_right") for column in left.columns + right.columns):
            made = self.apart(right)
            return made, made.name, [made.columns[right.columns.index(key)].name for key in keys]
        made = self.renamed(
            right,
            [
                self.fresh("r") if each in keys else each.name + "_right" * (each.name in taken)
                for each in right.columns
            ],
        )
        return made, right.name, [key.name for key in keys]

    def join(self, left):
        kind = self.rng.choice(["inner", "inner", "left", "left", "right", "full", "semi", "anti"])
        given = self.other()
        pairs = self.key_pairs(left, given, 2)
        if not pairs:
            return self.cross_join(left)
        keys, rows = [b for _, b in pairs], (left.most_rows + 1) * (given.most_rows + 1)
        where = self.rng.random() < 0.25
        if rows > ROWS_MAX and (where or kind not in ("semi", "anti")):
            given = self.unique_on(self.in_order(given), keys, "first")
            rows = left.most_rows + given.most_rows
        places = [given.columns.index(key) for key in keys]
        right, right_name, key_names = self.beside(left, given, keys)
        pairs = [(a, right.columns[place]) for (a, _), place in zip(pairs, places, strict=True)]
        added = [column for place, column in enumerate(right.columns) if place not in places]
        on = " AND ".join(f"{a.name} = {b.name}" for a, b in pairs)
        named = [(a.name, name) for (a, _), name in zip(pairs, key_names, strict=True)]
        call = f".{kind}_join({right_name}, {named}".replace("'", '"')
        if where:
            test = random_expr(self.rng, left.exact + [column for column in right.exact if column in added], "bool")
            call, on = f"{call}, where={test.plan}", f"{on} AND {test.sql}"
        if kind in ("semi", "anti"):
            query = f"SELECT * FROM $ WHERE {'NOT' * (kind == 'anti')} EXISTS (FROM {right.name} WHERE {on})"
            return self.derive(left, call + ")", query, right, ordered=False)
        partner = dict(pairs)
        shown = [f"coalesce({a.name}, {partner[a].name}) AS {a.name}" if a in partner else a.name for a in left.columns]
        query = f"SELECT {', '.join(shown + [b.name for b in added])}, 0 AS _o FROM $ {kind} JOIN {right.name} ON {on}"
        columns = [replace(a, bits=max(a.bits, partner.get(a, a).bits)) for a in left.columns] + added
        return self.derive(left, call + ")", query, right, columns=tuple(columns), ordered=False, most_rows=rows)

    def cross_join(self, left):
        right = self.apart(self.at_most(self.other(), min(ROWS_MAX // max(left.most_rows, 1), 6)))
        columns, rows = left.columns + right.columns, left.most_rows * right.most_rows
        query = f"SELECT {listed(columns)}, 0 AS _o FROM $ CROSS JOIN {right.name}"
        return self.derive(
            left, f".cross_join({right.name})", query, right, columns=columns, ordered=False, most_rows=rows
        )

    def asof_side(self, frame, by, key):
        keys = [*by, key] if self.rng.random() < 0.4 else [key]
        return self.sorted_by(self.without_nulls(frame, [key]), keys, [False] * len(keys))

    def join_asof(self, left):
        left, right = self.in_order(left), self.apart(self.in_order(self.other()))
        pairs = self.key_pairs(left, right, 3)
        usable = [(a, b) for a, b in pairs if a.kind in ("int", "date", "ts")]
        if not usable:
            return left
        (a, b), by = usable[0], [pair for pair in pairs if pair != usable[0]]
        left, right = self.asof_side(left, [x for x, _ in by], a), self.asof_side(right, [y for _, y in by], b)
        strategy, limited = self.rng.choice(["backward", "forward", "nearest"]), self.rng.random() < 0.4
        tolerance = ("3" if a.kind == "int" else '"2d"') if limited else None
        call = f".join_asof({right.name}, {(a.name, b.name)}, by={[(x.name, y.name) for x, y in by]}".replace("'", '"')
        call += f', strategy="{strategy}", tolerance={tolerance})'
        added = [column for column in right.columns if column not in [y for _, y in pairs]]
        query = asof_query(left, right, (a, b), by, added, strategy, limited)
        return self.derive(left, call, query, right, columns=(*left.columns, *added))


def asof_query(left, right, on, by, added, strategy, limited):
    """Finds the row before and the row after, then picks one."""
    number = "{}" if on[0].kind == "int" else "epoch_us({}::TIMESTAMP)"
    key, joins = number.format(f"l.{on[0].name}"), ""
    for side, pick, sign in (("back", "max", ">="), ("forth", "min", "<=")):
        groups = "".join(f"{y.name}, " for _, y in by)
        rows = f"SELECT {groups}{number.format(on[1].name)} AS _key, {pick}(_o) AS _row FROM {right.name} GROUP BY ALL"
        equal = "".join(f"l.{x.name} = {side}.{y.name} AND " for x, y in by)
        joins += f" ASOF LEFT JOIN ({rows}) {side} ON {equal}{key} {sign} {side}._key"
    nearer = f"forth._key IS NULL OR {key} - back._key <= forth._key - {key}"
    takes_back = {"backward": "true", "forward": "false", "nearest": nearer}[strategy]
    most = (3 if on[0].kind == "int" else 2 * 86400 * 10**6) if limited else 2**63 - 1
    distance = f"abs({key} - if({takes_back}, back._key, forth._key))"
    row = f"if({distance} <= {most}, if({takes_back}, back._row, forth._row), NULL)"
    matched = f"SELECT l.*, {row} AS _row FROM {left.name} l{joins}"
    return f"SELECT {listed([*left.columns, *added])}, m._o FROM ({matched}) m LEFT JOIN {right.name} r ON _row = r._o"


STEPS = [
    *[Builder.filter, Builder.with_columns, Builder.join] * 6,
    *[Builder.group_by, Builder.window] * 5,
    *[Builder.sort, Builder.select, Builder.unique, Builder.slice, Builder.join_asof] * 3,
    *[Builder.rename, Builder.drop_nulls, Builder.top_k, Builder.stack, Builder.hstack, Builder.explode],
    *[Builder.implode, Builder.pivot, Builder.unpivot, Builder.cross_join],
    *[Builder.describe, Builder.transpose, Builder.fn_select, Builder.guarded_cast],
]


def random_plan(seed, tables):
    builder = Builder(seed, tables)
    return builder.grow(builder.source(), builder.rng.randint(1, 5))
