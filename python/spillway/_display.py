"""Shows the first and last rows of a frame. Whatever the data holds stays text."""

from __future__ import annotations

import html
from typing import TYPE_CHECKING

from ._methods import col, concat
from ._node import plain

if TYPE_CHECKING:
    from .dataframe import DataFrame

END_ROWS, COLUMNS_MAX, CELL_MAX = 5, 40, 40


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def _cell(value: object) -> str:
    text = "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    return printable(text if len(text) <= CELL_MAX else text[: CELL_MAX - 1] + "…")


def _cells(frame: DataFrame) -> list[list[str]]:
    """Names, types, and then rows."""
    schema = dict(list(frame.schema.items())[:COLUMNS_MAX])
    if not schema:
        return [[], []]
    # The engine prints all digits of a time, and years that Python lacks.
    shown = [
        col(plain(name)).cast("str") if kind.startswith(("date", "time")) else plain(name)
        for name, kind in schema.items()
    ]
    rows = frame.lazy()
    is_cut = len(frame) > 2 * END_ROWS
    ends = concat([rows.head(END_ROWS), rows.slice(len(frame) - END_ROWS)]) if is_cut else rows
    table = [list(schema), list(schema.values()), *(list(row.values()) for row in ends.select(shown)._collect_here())]
    if is_cut:
        table.insert(2 + END_ROWS, ["…"] * len(schema))
    more = ["…"] if frame.shape[1] > COLUMNS_MAX else []
    return [[*map(_cell, row), *more] for row in table]


def _size(frame: DataFrame) -> str:
    rows, columns = frame.shape
    return f"{rows:,} row{'s' * (rows != 1)}, {columns:,} column{'s' * (columns != 1)}"


def as_text(frame: DataFrame) -> str:
    cells = _cells(frame)
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join([*("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells), _size(frame)])


def escape(text: str) -> str:
    """A notebook would typeset whatever stands between two dollar signs, unless an element parts them."""
    return html.escape(text).replace("$", "<span>$</span>")


def as_html(frame: DataFrame) -> str:
    def row(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}><code>{escape(cell)}</code></{tag}>" for cell in cells) + "</tr>"

    names, types, *rows = _cells(frame)
    body = "".join(row(cells, "td") for cells in rows)
    return (
        f"<table><thead>{row(names, 'th')}{row(types, 'td')}</thead><tbody>{body}</tbody></table><p>{_size(frame)}</p>"
    )
