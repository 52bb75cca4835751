"""Turns Python's rows into columns."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import chain, islice
from typing import Any

from ._feed import BATCH_ROWS, Columns, feed
from ._query import Query
from ._values import infer_type
from .errors import ArgumentError

BATCH_BYTES = 4 << 20


def _values_of(row: object, names: Mapping[str, object]) -> Sequence[Any]:
    if isinstance(row, Mapping):
        if not row.keys() <= names.keys():
            stray = next(name for name in row if name not in names)
            raise ArgumentError(f"a row has the column {stray!r}, which is not in the schema; give it in `schema`")
        return [row.get(name) for name in names]
    if not isinstance(row, list | tuple) or len(row) != len(names):
        raise ArgumentError(f"a row must be a dict, or a tuple of {len(names)} values, not {row!r:.80}")
    return row


def columns_of(rows: Sequence[object], names: Mapping[str, object]) -> Columns:
    return list(zip(*(_values_of(row, names) for row in rows), strict=True)) or [[] for _ in names]


def infer_schema(rows: Sequence[Any]) -> dict[str, str]:
    if not rows or not all(isinstance(row, Mapping) or hasattr(row, "_fields") for row in rows):
        raise ArgumentError("`schema` is needed unless there are rows, and they are dicts or named tuples")
    names = dict.fromkeys(name for row in rows for name in getattr(row, "_fields", row))
    return {name: infer_type(name, values) for name, values in zip(names, columns_of(rows, names), strict=True)}


def _take(rows: Iterable[Any]) -> list[Any]:
    """One batch: fewer rows if they are large."""
    batch, size = [], 0
    for row in islice(rows, BATCH_ROWS):
        batch.append(row)
        size += sum(
            map(sys.getsizeof, row if isinstance(row, tuple) else row.values() if isinstance(row, dict) else ())
        )
        if size > BATCH_BYTES:
            break
    return batch


class RowSource:
    def __init__(self, rows: Iterable[Any], schema: dict[str, str] | None) -> None:
        self._rows, self._schema = rows, schema
        self._runs_once = isinstance(rows, Iterator)
        self._spent = False

    def _start(self) -> tuple[dict[str, str], Iterator[Any]]:
        if self._spent:
            raise ArgumentError("the iterator of from_rows has been read; give it a list, or collect the frame first")
        rows = iter(self._rows)
        if self._schema is not None:
            return self._schema, rows
        head = _take(map(copy, rows))
        rows = chain(head, rows)
        if self._runs_once:
            # A plan that is only explained must lose no rows.
            self._rows, self._schema = rows, infer_schema(head)
        return self._schema or infer_schema(head), rows

    def make(self, query: Query, _: object) -> int:
        schema, rows = query.ask(self._start)

        def next_columns() -> Columns | None:
            self._spent = self._runs_once
            # A generator may refill one object, so each row's values are taken at once.
            batch = _take(tuple(_values_of(row, schema)) for row in rows)
            return list(zip(*batch, strict=True)) or None

        return feed(query, schema, lambda: query.ask(next_columns))
