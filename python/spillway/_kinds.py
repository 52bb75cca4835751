"""Where each row of the function table goes. The stubs are written from this too, so it imports nothing."""

from collections.abc import Mapping


def owners(row: Mapping[str, str]) -> list[str]:
    """The classes that have it as a method, and "" for the module."""
    first = row["signature"].split(",")[0].split("=")[0]
    if row["section"] == "Frame methods":
        return ["GroupMethods" if first == "groups" else "FrameMethods"]
    is_method = row["section"] != "Sources" and (row["section"] != "Values" or first == "x")
    return ["", "ExprMethods"] if is_method else [""]


def result(row: Mapping[str, str]) -> str:
    if row["name"].startswith("group_by"):
        return "GroupBy"
    return "LazyFrame" if row["section"] in ("Sources", "Frame methods") else "Expr"
