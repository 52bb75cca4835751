"""Seeded random plans give the same rows when optimized, as written, and through the wire form."""

import os
import random

import pytest
from helpers import lines, spillway, write

PLANS = int(os.environ.get("SPILLWAY_RANDOM_PLANS", "100"))
JOINS = ["inner", "left", "right", "full", "semi", "anti"]


class Builder:
    """Writes one statement for each frame. All columns are ints, and a frame may be used many times."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.statements = []
        self.frames = []  # Of (variable, columns, whether the order of its rows is specified).
        self.names = 0
        for table in "tu":
            self.add(f'scan("{table}.csv")', ["k", f"{table}1", f"{table}2"], True)

    def add(self, text, columns, ordered):
        variable = f"f{len(self.frames)}"
        self.statements.append(f"{variable} = {text}")
        self.frames.append((variable, columns, ordered))

    def name(self):
        self.names += 1
        return f"c{self.names}"

    def some(self, columns):
        return self.random.sample(columns, self.random.randint(1, min(3, len(columns))))

    def column(self, columns):
        return f'col("{self.random.choice(columns)}")'

    def condition(self, columns, depth=2):
        if depth and self.random.random() < 0.4:
            sign = self.random.choice("&&|")
            return f"({self.condition(columns, depth - 1)} {sign} {self.condition(columns, depth - 1)})"
        x, y, n = self.column(columns), self.column(columns), self.random.randint(0, 3)
        tests = [
            f"{x} > {n}",
            f"{x} != {n}",
            f"{x} <= {y}",
            f"{x}.is_null()",
            f"{x} + 1 > {n}",
            f"{x}.fill_null(1) < 3",
        ]
        return f"({self.random.choice(tests)})"

    def pick(self):
        return self.frames[-1] if self.random.random() < 0.7 else self.random.choice(self.frames)

    def any_order_steps(self, columns, ordered):
        """Each is a method, the columns after it, and whether the order is then specified."""
        new, some, x = self.name(), self.some(columns), self.column(columns)
        shuffled = self.random.sample(columns, len(columns))
        return [
            *[(f"filter({self.condition(columns)})", columns, ordered)] * 4,
            (f"select({some})", some, ordered),
            (f"xrename({shuffled})", shuffled, ordered),
            (f"with_columns({new}={x} % 3)", [*columns, new], ordered),
            (f"with_columns({some[0]}={x})", columns, ordered),
            (f"with_columns({new}={x}.max().over({some}))", [*columns, new], ordered),
            (f"group_by({some}).agg({new}={x}.min())", [*some, new], False),
            (f"sort({some}, descending={self.random.random() < 0.5})", columns, ordered),
            (f"sort({shuffled})", columns, True),
            ("unique()", columns, ordered),
        ]

    def ordered_steps(self, columns):
        new, some, x = self.name(), self.some(columns), self.column(columns)
        return [
            (f"slice({self.random.randint(-3, 3)}, 6)", columns, True),
            (f"top_k(5, {some})", columns, True),
            (f"unique({some}, keep={self.random.choice(['first', 'last'])!r})", columns, True),
            (f"with_columns({new}={x}.shift(1).over({some}))", [*columns, new], True),
            (f"group_by({some}).agg({new}={x}.last())", [*some, new], False),
        ]

    def join(self, variable, columns):
        other, theirs, _ = self.random.choice(self.frames)
        renamed = [self.name() for _ in theirs]
        kind, key = self.random.choice(JOINS), self.random.choice(renamed)
        where = self.condition(columns + renamed, 0) if self.random.random() < 0.3 else None
        keys = [(self.random.choice(columns), key)]
        shown = [] if kind in ("semi", "anti") else [name for name in renamed if name != key]
        right = (
            f"{other}.xrename({renamed}).sort({renamed}).head(20)"
            if len(self.frames) > 4
            else f"{other}.xrename({renamed})"
        )
        self.add(f"{variable}.{kind}_join({right}, {keys}, where={where})", columns + shown, False)

    def step(self):
        variable, columns, ordered = self.pick()
        choice = self.random.random()
        if choice < 0.2:
            self.join(variable, columns)
        elif choice < 0.27:
            self.add(f"{variable}.vstack({variable}.filter({self.condition(columns)}))", columns, ordered)
        else:
            steps = self.any_order_steps(columns, ordered) + (self.ordered_steps(columns) if ordered else [])
            method, columns, ordered = self.random.choice(steps)
            self.add(f"{variable}.{method}", columns, ordered)


@pytest.mark.parametrize("first_seed", range(0, PLANS, 25))
def test_random_plans(first_seed):
    values = random.Random(first_seed)
    for table in "tu":
        rows = [",".join([str(n % 4), *values.choices(["", "0", "1", "2", "3", "4"], k=2)]) for n in range(14)]
        write(f"{table}.csv", "\n".join([f"k,{table}1,{table}2", *rows, ",1,1\n"]))
    for seed in range(first_seed, first_seed + 25):
        builder = Builder(seed)
        for _ in range(builder.random.randint(2, 9)):
            builder.step()
        result, _, ordered = builder.frames[-1]
        plan = "\n".join([*builder.statements, result])
        arrange = list if ordered else sorted
        as_written = arrange(lines(plan, env={"SPILLWAY_DEBUG": "no-optimizer"}))
        spillway("compile", "-e", plan, "-o", "p.json")
        assert arrange(spillway("run", "-q", "p.json", "-o", "-").out.splitlines()) == as_written, plan
