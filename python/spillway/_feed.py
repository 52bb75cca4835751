"""Feeds Python's values to the engine, as an Arrow stream."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Mapping, Sequence, Sized
from errno import EIO
from typing import Any

from ._native import ArrowArray, ArrowArrayStream, ArrowSchema, Data, Getter, LastError, Release, lib, stream_in
from ._node import DICT, LIST, Node
from ._query import Query, c_text
from ._values import Layout, layouts_of, pointers_to, write_column
from .errors import ArgumentError, SchemaError

Columns = Sequence[Sequence[Any]]
BATCH_ROWS = 2048


def checked_schema(schema: object) -> dict[str, str]:
    if not isinstance(schema, Mapping) or not all(isinstance(text, str) for pair in schema.items() for text in pair):
        raise ArgumentError('`schema` must be a dict of names and types, such as {"qty": "int"}')
    return dict(schema)


@functools.lru_cache(256)
def _layout_of(kind: str) -> Layout:
    query = Query(settings={"threads": 1})
    node = Node("frame", Node(DICT, "x", Node(LIST)), Node(DICT, "x", kind))
    try:
        return layouts_of(query.run(lambda: Data(lib.sw_query_collect(query.handle, query.build(node)))))[0]
    except SchemaError as error:
        raise ArgumentError(f"`schema`: {error}") from None


def _describe(name: str, layout: Layout, children: Sequence[ArrowSchema] = ()) -> ArrowSchema:
    children = [_describe("item", layout.item)] if layout.item else children
    return ArrowSchema(
        format=layout.format.encode(),
        name=c_text(name, "a column's name"),
        n_children=len(children),
        children=pointers_to(ArrowSchema, children),
    )


def _releaser(query: Query, kind: Any) -> Any:
    """Only marks a struct as released, since Python owns what it points to."""
    return query.callback(Release, lambda address: setattr(kind.from_address(address), "release", Release()), None)


def _frame_of(query: Query, get_schema: Any, get_next: Any, get_last_error: Any) -> int:
    stream = ArrowArrayStream(
        query.callback(Getter, get_schema, EIO),
        query.callback(Getter, get_next, EIO),
        query.callback(LastError, get_last_error, None),
        _releaser(query, ArrowArrayStream),
    )
    part: int = lib.sw_from_stream(query.handle, ctypes.byref(stream))
    return part


class ArrowSource:
    """A table gives a new stream for each run. A reader gives one, which a plan that is only explained must not end."""

    def __init__(self, source: Any) -> None:
        self._source = source
        self._capsule: object = None
        self._spent = False

    def make(self, query: Query, _: object) -> Any:
        if isinstance(self._source, Sized):
            capsule = query.ask(self._source.__arrow_c_stream__)  # type: ignore[attr-defined]
            return lib.sw_from_stream(query.handle, stream_in(capsule))
        if self._spent:
            raise ArgumentError("the stream of from_arrow has been read; collect the frame first to use it twice")
        self._capsule = self._capsule or query.ask(self._source.__arrow_c_stream__)
        address = stream_in(self._capsule)
        stream = ArrowArrayStream.from_address(address)

        def get_next(_: int, out: int) -> Any:
            self._spent = True
            return query.ask(lambda: stream.get_next(address, out))

        return _frame_of(
            query, lambda _, out: stream.get_schema(address, out), get_next, lambda _: stream.get_last_error(address)
        )


def feed(query: Query, schema: Mapping[str, str], next_columns: Callable[[], Columns | None]) -> int:
    """A frame of the columns that come until None does. The engine is done with a batch when it asks for more."""
    layouts = [_layout_of(kind) for kind in schema.values()]
    described = _describe("", Layout("+s"), list(map(_describe, schema, layouts)))
    latest = ArrowArray()

    def give(struct: ctypes.Structure, out: int) -> int:
        ctypes.memmove(out, ctypes.byref(struct), ctypes.sizeof(struct))
        return 0

    def get_next(_: int, out: int) -> int:
        nonlocal latest
        latest = ArrowArray()
        if (columns := next_columns()) is not None:
            arrays = list(map(write_column, schema, schema.values(), layouts, columns))
            latest.length, latest.release = len(columns[0]) if columns else 0, release_array
            latest.children, latest.n_children = pointers_to(ArrowArray, arrays), len(arrays)
        return give(latest, out)

    described.release, release_array = _releaser(query, ArrowSchema), _releaser(query, ArrowArray)
    return _frame_of(query, lambda _, out: give(described, out), get_next, lambda _: None)


def data_of(schema: Mapping[str, str], columns: Columns) -> Data:
    rows, step = len(columns[0]) if columns else 0, 32 * BATCH_ROWS
    pieces = ([column[first : first + step] for column in columns] for first in range(0, rows, step))
    query = Query(settings={"threads": 1})
    return query.run(lambda: Data(lib.sw_query_collect(query.handle, feed(query, schema, lambda: next(pieces, None)))))
