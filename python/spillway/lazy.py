"""Frames that describe a plan, and the calls that run one."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from copy import copy
from typing import Any, TypeVar

from ._feed import ArrowSource, checked_schema
from ._methods import FrameMethods, GroupMethods, col
from ._native import Data, Mapper, Visitor, lib
from ._node import Node
from ._query import Query, QueryCtx, c_text
from ._rows import RowSource
from .dataframe import DataFrame
from .errors import ArgumentError

T = TypeVar("T")
Row = dict[str, Any]
Path = str | os.PathLike[str]


def _need_function(fn: object, method: str) -> None:
    if not callable(fn):
        raise ArgumentError(f"`fn` of {method} must be a function, not {type(fn).__name__}")


def _lent(address: int) -> DataFrame:
    return DataFrame._of(Data(lib.sw_data_retain(address)))


def _empty(schema: Mapping[str, str]) -> DataFrame:
    return DataFrame({name: [] for name in checked_schema(schema)}, schema)


class GroupBy(GroupMethods):
    """The groups of a frame, which `agg` makes one row each."""

    __slots__ = ()


class LazyFrame(FrameMethods):
    """A plan. Each method returns a new frame, and nothing but schemas is read until one runs.

    The methods that run take `settings`: the flags of `spillway run`, such as memory="512MiB", threads=4,
    spill_dir=, timeout= or unique=["id"]; params={"day": day}; and config= for a job file. They release the GIL,
    and stop on Ctrl-C.
    """

    __slots__ = ()

    def __init__(self, data: Any) -> None:
        """Takes whatever DataFrame does."""
        super().__init__(data if isinstance(data, Node) else DataFrame(data).lazy()._node)

    def _run(self, function: Any, *args: object, ctx: QueryCtx | None = None, settings: Mapping[str, Any]) -> Any:
        query = Query(ctx, settings)
        return query.run(lambda: function(query.handle, query.build(self._node), *args))

    def collect(self, ctx: QueryCtx | None = None, **settings: Any) -> DataFrame:
        """The whole result. It lives outside the memory limit."""
        return DataFrame._of(self._run(lambda *args: Data(lib.sw_query_collect(*args)), ctx=ctx, settings=settings))

    def collect_distributed(self, workers: Any, ctx: QueryCtx | None = None, **settings: Any) -> DataFrame:
        """As `collect`, on a Dask client's workers or those of a scheduler's address. Takes shuffle_dir=, path_map=.

        `write`, `explain` and the other calls that run take the same as workers=.
        """
        from ._cluster import Link

        return self.collect(ctx, workers=Link(workers), **settings)

    def collect_on(self, address: str, ctx: QueryCtx | None = None, **settings: Any) -> DataFrame:
        """As `collect_distributed`, but the whole plan runs on the one Dask worker at that address."""
        from ._cluster import Link

        return self.collect(ctx, workers=Link(address, alone=True), **settings)

    def _collect_here(self) -> DataFrame:
        """For the package's own small steps."""
        return self.collect(threads=1)

    def write(self, path: Path, ctx: QueryCtx | None = None, **settings: Any) -> int:
        """Writes all or nothing, and returns the number of rows. Takes mode=, partition_by=, key= and the checks."""
        ctx = QueryCtx() if ctx is None else ctx
        self._run(lib.sw_query_write, c_text(path, "`path`"), ctx=ctx, settings=settings)
        return ctx.progress().rows

    def collect_to_native(self, path: Path, ctx: QueryCtx | None = None, **settings: Any) -> int:
        """As `write`, to a native table under any name."""
        return self.write(path, ctx, format="native", **settings)

    def explain(self, analyze: bool = False, ctx: QueryCtx | None = None, **settings: Any) -> str:
        """The optimized plan. `analyze` runs it, and adds each operator's rows, time, memory and spill."""
        text: bytes = self._run(lib.sw_query_explain, bool(analyze), ctx=ctx, settings=settings)
        return text.decode(errors="replace")

    def serialize(self, directory: Path | None = None, **settings: Any) -> bytes:
        """The wire form, for a file in that directory or the working one. Parameters stay open."""
        base = None if directory is None else c_text(directory, "`directory`")
        wire: bytes = self._run(lib.sw_query_serialize, base, settings=settings)
        return wire

    @staticmethod
    def deserialize(data: bytes | str, directory: Path | None = None) -> LazyFrame:
        """Reads a wire form or plan text, as if from a file in that directory or the working one."""
        if not isinstance(data, bytes | bytearray | memoryview | str):
            raise ArgumentError(f"`data` must be bytes or a str, not {type(data).__name__}")
        text = data.encode() if isinstance(data, str) else bytes(data)
        base = None if directory is None else c_text(directory, "`directory`")
        frame = LazyFrame(Node("plan", make=lambda query, _: lib.sw_parse(query.handle, text, len(text), base)))
        query = Query()
        query.run_here(lambda: query.build(frame._node))
        return frame

    def show(self, n: int = 10, **settings: Any) -> None:
        """Prints the first rows."""
        print(self.limit(n).collect(**settings))

    def iter_batches(self, ctx: QueryCtx | None = None, **settings: Any) -> Generator[DataFrame, None, None]:
        """The result in pieces, as they come. An empty result is one empty piece."""
        query = Query(ctx, settings)

        def visit(_: int, rows: int) -> bool:
            query.emit(_lent(rows))
            return True

        return query.stream(
            lambda: lib.sw_query_visit(
                query.handle, query.build(self._node), query.callback(Visitor, visit, False), None
            )
        )

    def iter_rows(self, ctx: QueryCtx | None = None, **settings: Any) -> Generator[Row, None, None]:
        """Each row as a dict, as they come."""
        with closing(self.iter_batches(ctx, **settings)) as batches:
            for batch in batches:
                yield from batch

    def __iter__(self) -> Iterator[Row]:
        return self.iter_rows()

    def reduce(self, fn: Callable[[T, Row], T], initial: T, ctx: QueryCtx | None = None, **settings: Any) -> T:
        """Runs the plan, and folds its rows in order: value = fn(value, row)."""
        _need_function(fn, "reduce")
        with closing(self.iter_rows(ctx, **settings)) as rows:
            return functools.reduce(fn, rows, initial)

    def map_batches(self, fn: Callable[[DataFrame], Any], schema: Mapping[str, str] | None = None) -> LazyFrame:
        """Replaces each batch by what `fn` makes of it: anything that DataFrame takes, with the columns of `schema`.

        Without a schema, the columns stay as they are. Batches come in order, on the thread that runs the plan.
        """
        _need_function(fn, "map_batches")
        like = None if schema is None else _empty(schema)

        def apply(rows: DataFrame) -> DataFrame:
            made = fn(rows)
            if isinstance(made, DataFrame):
                return made
            types = (rows if like is None else like).schema
            return DataFrame(made, None if hasattr(made, "__arrow_c_stream__") else types)

        def make(query: Query, inputs: Sequence[int]) -> Any:
            def step(_: int, address: int) -> Any:
                made = query.ask(functools.partial(apply, _lent(address)))
                return lib.sw_data_retain(made._data)

            promised = None if like is None else like._data
            return lib.sw_map_batches(query.handle, inputs[0], promised, query.callback(Mapper, step, None), None)

        return LazyFrame(Node("map_batches", self._node, make=make))

    def map(self, fn: Callable[[Row], Any], schema: Mapping[str, str] | None = None) -> LazyFrame:
        """Replaces each row, a dict, by the dict or tuple that `fn` makes of it."""
        _need_function(fn, "map")
        return self.map_batches(lambda rows: [copy(fn(row)) for row in rows], schema)

    def filter(self, predicate: Any) -> LazyFrame:
        """The rows for which an expression is true, or a function that takes each row as a dict."""
        if not callable(predicate):
            return super().filter(predicate)

        def keep(rows: DataFrame) -> DataFrame:
            name = "k" * (1 + max(map(len, rows.columns), default=0))
            kept = DataFrame({name: [bool(predicate(row)) for row in rows]})
            return rows.lazy().hstack(kept.lazy()).filter(col(name)).drop(name)._collect_here()

        return self.map_batches(keep)

    def __repr__(self) -> str:
        return f"<LazyFrame that ends in {self._node.name}; see explain(), show() and collect()>"


def from_rows(iterable: Iterable[Any], schema: Mapping[str, str] | None = None) -> LazyFrame:
    """A frame that reads dicts or tuples when it runs. Without a schema, the first batch gives the types."""
    if not isinstance(iterable, Iterable):
        raise ArgumentError(f"`iterable` of from_rows cannot be of type {type(iterable).__name__}")
    return LazyFrame(
        Node("from_rows", make=RowSource(iterable, None if schema is None else checked_schema(schema)).make)
    )


def from_arrow(source: Any) -> LazyFrame:
    """A frame that streams from anything with __arrow_c_stream__, such as a reader of record batches."""
    if not hasattr(source, "__arrow_c_stream__"):
        raise ArgumentError(f"`source` of from_arrow cannot be of type {type(source).__name__}")
    return LazyFrame(Node("from_arrow", make=ArrowSource(source).make))


def read_plan(path: Path) -> LazyFrame:
    """The frame of a file of plan text or of a wire form. The file is read when the frame runs."""
    name = c_text(path, "`path`")
    return LazyFrame(Node("plan", make=lambda query, _: lib.sw_parse_file(query.handle, name)))


def run_job(path: Path, ctx: QueryCtx | None = None, **settings: Any) -> int:
    """Runs a job file as `spillway run` does, and returns the number of rows written."""
    query = Query(ctx, {**settings, "config": path})
    query.run(lambda: lib.sw_query_write(query.handle, None, None))
    return int(query.state().rows)
