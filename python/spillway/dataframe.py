"""Rows in memory. They live outside any memory limit, and are shared with other Arrow libraries without a copy."""

from __future__ import annotations

import builtins
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _display
from ._feed import checked_schema, data_of
from ._methods import scan
from ._native import Data, lib, stream_in
from ._node import Node, is_numpy_time, plain
from ._query import Query
from ._rows import columns_of, infer_schema
from ._values import infer_type, read_columns
from .errors import ArgumentError

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

    from .lazy import LazyFrame


def _listed(name: str, values: Any) -> list[Any]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise ArgumentError(f'the values of column "{name}" must be a list, not {type(values).__name__}')
    if is_numpy_time(values):
        raise ArgumentError(f'column "{name}" is a NumPy array of times; give it through pandas or PyArrow')
    return list(values.tolist() if hasattr(values, "tolist") else values)


class Series:
    """One named column. None is null. Without a type, it takes that of the values."""

    def __init__(self, name: str, values: Iterable[Any], type: str | None = None) -> None:
        self._frame = DataFrame({name: values}, None if type is None else {name: type})

    @classmethod
    def _of(cls, frame: DataFrame) -> Series:
        series = cls.__new__(cls)
        series._frame = frame
        return series

    @property
    def name(self) -> str:
        return self._frame.columns[0]

    @property
    def dtype(self) -> str:
        return self._frame.schema[self.name]

    def to_list(self) -> list[Any]:
        return self._frame.to_dict()[self.name]

    def __len__(self) -> builtins.int:
        return len(self._frame)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.to_list())

    def __getitem__(self, row: builtins.int) -> Any:
        return self._frame.lazy().slice(range(len(self))[row], 1)._collect_here().to_dict()[self.name][0]

    def __repr__(self) -> str:
        return repr(self._frame)

    @classmethod
    def _temporal(cls, kind: str, name: str, values: Iterable[Any]) -> Series:
        values = _listed(name, values if (typed := _typed_column(name, values)) is None else Series._of(typed))
        found = infer_type(name, values)
        return cls(name, values, f"{kind}(ns)" if found == "int" else found if found.startswith(f"{kind}(") else kind)

    @classmethod
    def bool(cls, name: str, values: Iterable[Any]) -> Series:
        return cls(name, values, "bool")

    @classmethod
    def int(cls, name: str, values: Iterable[Any]) -> Series:
        return cls(name, values, "int")

    @classmethod
    def float(cls, name: str, values: Iterable[Any]) -> Series:
        return cls(name, values, "float")

    @classmethod
    def string(cls, name: str, values: Iterable[Any]) -> Series:
        return cls(name, values, "str")

    @classmethod
    def date(cls, name: str, values: Iterable[Any]) -> Series:
        """From dates, or days since 1970."""
        return cls(name, values, "date")

    @classmethod
    def time(cls, name: str, values: Iterable[Any]) -> Series:
        """From times, or nanoseconds since midnight."""
        return cls._temporal("time", name, values)

    @classmethod
    def timestamp(cls, name: str, values: Iterable[Any]) -> Series:
        """From datetimes, or nanoseconds since 1970."""
        return cls._temporal("timestamp", name, values)


def _check_heights(heights: Mapping[str, int]) -> None:
    if len(set(heights.values())) > 1:
        listed = ", ".join(f'"{name}" has {height}' for name, height in heights.items())
        raise ArgumentError(f"the columns must be equally long, but {listed:.300}")


def _from_series(columns: Sequence[Series]) -> DataFrame:
    heights = {column.name: len(column) for column in columns}
    if len(heights) < len(columns):
        names = [column.name for column in columns]
        raise ArgumentError(f'two columns are named "{max(names, key=names.count)}"')
    _check_heights(heights)
    frames = [column._frame.lazy() for column in columns]
    while len(frames) > 1:
        frames = [
            frames[at].hstack(frames[at + 1]) if frames[at + 1 :] else frames[at] for at in range(0, len(frames), 2)
        ]
    return frames[0]._collect_here()


def _typed_column(name: str, values: Any) -> DataFrame | None:
    """A column that has a type, ours or another library's, keeps it."""
    library = type(values).__module__.partition(".")[0]
    if isinstance(values, Series):
        return values._frame.lazy().xrename([plain(name)])._collect_here()
    if library == "pyarrow":
        import pyarrow

        return DataFrame(pyarrow.table({name: values}))
    if library in ("polars", "pandas") and hasattr(values, "to_frame"):
        frame = values.to_frame(name=name)
        return DataFrame(frame.reset_index(drop=True) if library == "pandas" else frame)
    return None


def _from_columns(columns: Mapping[str, Any], types: Mapping[str, str]) -> Data:
    if unnamed := [name for name in columns if not isinstance(name, str)]:
        raise ArgumentError(f"the name of a column must be a str, not {unnamed[0]!r:.80}")
    if absent := [name for name in types if name not in columns]:
        raise ArgumentError(f'`schema` has "{absent[0]}", which is none of the columns')
    typed = {name: _typed_column(name, values) for name, values in columns.items()}
    if any(frame is not None for frame in typed.values()):
        return _from_series([_as_series(name, columns[name], typed[name], types.get(name)) for name in columns])._data
    lists = {name: _listed(name, values) for name, values in columns.items()}
    _check_heights({name: len(values) for name, values in lists.items()})
    schema = {name: types.get(name) or infer_type(name, values) for name, values in lists.items()}
    return data_of(schema, list(lists.values()))


def _as_series(name: str, values: Any, typed: DataFrame | None, kind: str | None) -> Series:
    if typed is None:
        return Series(name, values, kind)
    series = Series._of(typed)
    return series if kind in (None, series.dtype) else Series(name, series.to_list(), kind)


def _from_arrow(source: Any) -> Data:
    capsule, query = source.__arrow_c_stream__(), Query()
    return query.run(lambda: Data(lib.sw_data_import(query.handle, stream_in(capsule))))


class DataFrame:
    """Takes a list of Series, a dict of columns, a list of rows, or anything with __arrow_c_stream__.

    `schema` gives the types of Python's values, such as {"qty": "int32"}.
    """

    _data: Data
    _is_foreign = False  # In any of Arrow's layouts, and not only in those that the engine gives.

    def __init__(self, data: Any, schema: Mapping[str, str] | None = None) -> None:
        types = {} if schema is None else checked_schema(schema)
        is_series = isinstance(data, list | tuple) and bool(data) and all(isinstance(item, Series) for item in data)
        if is_series or hasattr(data, "__arrow_c_stream__"):
            if types:
                raise ArgumentError("`schema` is for Python's values; these columns have their types")
            self._is_foreign = not is_series
            self._data = _from_series(data)._data if is_series else _from_arrow(data)
        elif isinstance(data, Mapping):
            self._data = _from_columns(data, types)
        elif isinstance(data, list | tuple):
            types = types or (infer_schema(data) if data else {})
            self._data = data_of(types, columns_of(data, types))
        else:
            raise ArgumentError(f"`data` of DataFrame cannot be of type {type(data).__name__}")

    @classmethod
    def _of(cls, data: Data) -> DataFrame:
        frame = cls.__new__(cls)
        frame._data = data
        return frame

    @property
    def shape(self) -> tuple[int, int]:
        return lib.sw_data_rows(self._data), lib.sw_data_columns(self._data)

    @property
    def schema(self) -> dict[str, str]:
        data = self._data
        return {lib.sw_data_name(data, at).decode(): lib.sw_data_type(data, at).decode() for at in range(self.shape[1])}

    @property
    def columns(self) -> list[str]:
        return list(self.schema)

    def __len__(self) -> int:
        return self.shape[0]

    def lazy(self) -> LazyFrame:
        from .lazy import LazyFrame

        return LazyFrame(Node("DataFrame", make=lambda query, _: lib.sw_from_data(query.handle, self._data)))

    def column(self, name: str) -> Series:
        if not isinstance(name, str):
            raise ArgumentError(f"`name` of column must be a str, not {type(name).__name__}")
        return Series._of(self.lazy().select(plain(name))._collect_here())

    __getitem__ = column

    def to_dict(self) -> dict[str, list[Any]]:
        """A list of Python's values for each column."""
        own = self.lazy()._collect_here() if self._is_foreign else self
        return dict(zip(self.columns, read_columns(own._data, self.columns), strict=True))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each row as a dict."""
        columns = self.to_dict()
        return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))

    def drop_nulls(self, subset: str | Sequence[str] | None = None) -> DataFrame:
        """Without the rows that have a null in those columns, or in any."""
        return self.lazy().drop_nulls([plain(name) for name in self.columns] if subset is None else subset).collect()

    def write_native(self, path: str | os.PathLike[str], **settings: Any) -> None:
        self.lazy().collect_to_native(path, **settings)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._data.capsule()

    def to_arrow(self) -> pyarrow.Table:
        import pyarrow

        return pyarrow.table(self)

    def to_polars(self) -> polars.DataFrame:
        import polars

        return polars.DataFrame(self)

    def to_pandas(self) -> pandas.DataFrame:
        return self.to_arrow().to_pandas()

    def __reduce__(self) -> tuple[Any, ...]:
        return loads, (dumps(self, "rows.parquet"), "rows.parquet")

    def __repr__(self) -> str:
        return _display.as_text(self)

    def _repr_html_(self) -> str:
        return _display.as_html(self)


def _file_in(folder: str, name: str) -> Path:
    """Only the ending of a name matters."""
    if not isinstance(name, str) or name.endswith(".swt"):
        raise ArgumentError(f'`name` must be that of one file, such as "rows.parquet" or "rows.csv.gz", not {name!r}')
    endings = Path("rows." + Path(name).name).suffixes[-2:]
    return Path(folder, "rows" + "".join(ending for ending in endings if ending[1:].isalnum()))


def dumps(df: Any, name: str) -> bytes:
    """The bytes of a file of that name, such as "rows.parquet", that holds the frame."""
    with tempfile.TemporaryDirectory(prefix="spillway-") as folder:
        path = _file_in(folder, name)
        DataFrame(df).lazy().write(path)
        return path.read_bytes()


def loads(data: bytes, name: str, **options: Any) -> DataFrame:
    """The frame in a file of that name with these bytes. It takes the options of `scan`."""
    if not isinstance(data, bytes | bytearray | memoryview):
        raise ArgumentError(f"`data` must be bytes, not {type(data).__name__}")
    with tempfile.TemporaryDirectory(prefix="spillway-") as folder:
        path = _file_in(folder, name)
        path.write_bytes(data)
        return scan(path, **options).collect()
