"""Writes _methods.pyi into a folder, from `spillway functions --json` on standard input."""

import json
import runpy
import sys
from pathlib import Path

KINDS = runpy.run_path(str(Path(__file__).parent / "spillway/_kinds.py"))
HEAD = """# Written from the function table.
from typing import Any

from ._node import Described
from .expr import Expr
from .lazy import GroupBy, LazyFrame
"""


def parameter(text: str) -> str:
    name, _, default = text.partition("=")
    return f"{name}: Any = {default}" if default else f"{name}: Any"


def definition(row: dict[str, str], owner: str) -> str:
    parameters = [parameter(text) for text in row["signature"].split(", ")]
    takes_any_number = parameters[-1][0] == "*"
    if owner:
        parameters = ["self", *(parameters if parameters[0][0] == "*" else parameters[1:])]
    if takes_any_number and row["section"] == "Frame methods":
        parameters.append("**named: Any")
    indent = "    " if owner else ""
    head = f"def {row['name']}({', '.join(parameters)}) -> {KINDS['result'](row)}:"
    return f"{indent}{head}\n{indent}    {row['help']!r}\n"


def stubs(rows: list[dict[str, str]]) -> str:
    sections = {owner: f"class {owner}(Described):\n" for owner in ("ExprMethods", "FrameMethods", "GroupMethods")}
    sections[""] = f"__all__ = {[row['name'] for row in rows if '' in KINDS['owners'](row)]}\n"
    for row in rows:
        for owner in KINDS["owners"](row):
            sections[owner] += definition(row, owner)
    return "\n".join([HEAD, *sections.values()])


if __name__ == "__main__":
    Path(sys.argv[1], "_methods.pyi").write_text(stubs(json.load(sys.stdin)))
