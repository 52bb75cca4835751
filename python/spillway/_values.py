"""Converts between Python's values and Arrow arrays, in the layouts that the engine gives."""

from __future__ import annotations

import ctypes
import datetime as dt
import decimal
import numbers
import operator
import re
import struct
import zoneinfo
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from ._native import ArrowArray, ArrowArrayStream, ArrowSchema, Data, stream_in
from ._node import nanos_of, zone_name
from .errors import ArgumentError, DataError

_STRUCT_CODES = dict(zip("cCsSiIlLefg", "bBhHiIqQefd", strict=True))
_UNIT_NANOS = {"s": 10**9, "m": 10**6, "u": 10**3, "n": 1}
_EPOCH = dt.datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=dt.timezone.utc)
_MICROSECOND = dt.timedelta(microseconds=1)
_EXACT = decimal.Context(prec=80, traps=[decimal.Inexact, decimal.InvalidOperation])
_MISFITS = (TypeError, ValueError, ArithmeticError, AttributeError, struct.error)


class Layout(NamedTuple):
    format: str
    item: Layout | None = None


def _layout(schema: ArrowSchema) -> Layout:
    return Layout(schema.format.decode(), _layout(schema.children[0][0]) if schema.n_children else None)


def _struct_code(form: str) -> str:
    return _STRUCT_CODES.get(form) or ("i" if form in ("tdD", "tts", "ttm") else "q")


def _zone(name: str) -> dt.tzinfo | None:
    if re.fullmatch(r"[+-]\d\d:?\d\d", name):
        return dt.datetime.strptime(name, "%z").tzinfo
    return dt.timezone.utc if name == "UTC" else zoneinfo.ZoneInfo(name)


class FineDatetime(dt.datetime):
    """Python's times end at microseconds. These three carry the rest, so that a value that is handed back is whole."""

    nanosecond = 0


class FineTime(dt.time):
    nanosecond = 0


class FineTimedelta(dt.timedelta):
    nanosecond = 0


def _with_nanos(value: Any, nanos: int) -> object:
    if not nanos:
        return value
    fine: FineDatetime | FineTime | FineTimedelta
    if isinstance(value, dt.datetime):
        fine = FineDatetime.combine(value, value.timetz())
    elif isinstance(value, dt.time):
        fine = FineTime(value.hour, value.minute, value.second, value.microsecond)
    else:
        fine = FineTimedelta(value.days, value.seconds, value.microseconds)
    fine.nanosecond = nanos
    return fine


def _temporal_reader(form: str) -> Callable[[int], object]:
    if form == "tdD":
        first_day = _EPOCH.toordinal()
        return lambda days: dt.date.fromordinal(first_day + days)
    nanos = _UNIT_NANOS[form[2]]

    def length(count: int) -> dt.timedelta:
        return dt.timedelta(0, 0, count * nanos // 1000)

    if form[1] == "D":
        return length
    if form[1] == "t":
        return lambda count: (_EPOCH + length(count)).time()
    if not form[4:]:
        return lambda count: _EPOCH + length(count)
    zone = _zone(form[4:])
    return lambda count: (_UTC_EPOCH + length(count)).astimezone(zone)


def _bytes_at(address: int, size: int) -> bytes:
    return ctypes.string_at(address, size) if size else b""


def _bits(address: int, count: int) -> str:
    return f"{int.from_bytes(_bytes_at(address, (count + 7) // 8), 'little'):0{count}b}"[::-1][:count]


def _numbers(code: str, address: int, count: int) -> list[Any]:
    return list(struct.unpack(f"{count}{code}", _bytes_at(address, count * struct.calcsize(code))))


def _read_stored(layout: Layout, array: ArrowArray) -> list[Any]:
    form, count, address = layout.format, array.length, array.buffers[1]
    if form == "b":
        return [bit == "1" for bit in _bits(address, count)]
    if form in ("u", "z", "+l"):
        ends = _numbers("i", address, count + 1)
        whole = _read(layout.item, array.children[0][0]) if layout.item else _bytes_at(array.buffers[2], ends[-1])
        return [whole[start:end] for start, end in pairwise(ends)]
    if form[0] in "dw":
        width = 16 if form[0] == "d" else int(form[2:])
        raw = _bytes_at(address, count * width)
        return [raw[start : start + width] for start in range(0, len(raw), width)]
    return _numbers(_struct_code(form), address, count)


def _read(layout: Layout, array: ArrowArray) -> list[Any]:
    form = layout.format
    if form == "n":
        return [None] * int(array.length)
    values = _read_stored(layout, array)
    if array.null_count:
        valid = _bits(array.buffers[0], array.length)
        values = [value if bit == "1" else None for value, bit in zip(values, valid, strict=True)]
    if form[0] == "d":
        scale = int(form.split(",")[1])
        return _each(lambda raw: decimal.Decimal(f"{int.from_bytes(raw, 'little', signed=True)}e-{scale}"), values)
    if form[0] == "t":
        read = _temporal_reader(form)
        return _each((lambda count: _with_nanos(read(count), count % 1000)) if form[2] == "n" else read, values)
    return _each(bytes.decode, values) if form == "u" else values


def _each(convert: Callable[[Any], object], values: Sequence[Any]) -> list[Any]:
    return [None if value is None else convert(value) for value in values]


def _fetch(getter: Any, stream: ArrowArrayStream, into: ArrowSchema | ArrowArray) -> Iterator[Any]:
    """Gives the struct, unless the stream has ended, and then releases it."""
    if getter(ctypes.byref(stream), ctypes.byref(into)):
        raise MemoryError
    if into.release:
        try:
            yield into
        finally:
            into.release(ctypes.byref(into))


def layouts_of(data: Data) -> list[Layout]:
    capsule = data.capsule()
    stream = ArrowArrayStream.from_address(stream_in(capsule))
    fetched = _fetch(stream.get_schema, stream, ArrowSchema())
    return [_layout(schema.children[at][0]) for schema in fetched for at in range(schema.n_children)]


def read_columns(data: Data, names: Sequence[str]) -> list[list[Any]]:
    layouts, capsule = layouts_of(data), data.capsule()
    stream = ArrowArrayStream.from_address(stream_in(capsule))
    columns: list[list[Any]] = [[] for _ in names]
    more = True
    while more:
        more = False
        for batch in _fetch(stream.get_next, stream, ArrowArray()):
            more = True
            for at, name in enumerate(names):
                try:
                    columns[at] += _read(layouts[at], batch.children[at][0])
                except (OverflowError, ValueError) as error:
                    raise DataError(f'column "{name}" has a value that Python cannot hold: {error}') from None
    return columns


_KINDS: list[tuple[Any, str]] = [
    (numbers.Integral, "int"),
    (decimal.Decimal, "decimal"),
    (numbers.Real, "float"),
    (str, "str"),
    (bytes, "binary"),
    (dt.datetime, "timestamp"),
    (dt.date, "date"),
    (dt.time, "time"),
    (dt.timedelta, "duration"),
    (list | tuple, "list"),
]


def _kind_of(python_type: type) -> str:
    if python_type.__name__ in ("bool", "bool_"):  # NumPy's is no subclass.
        return "bool"
    return next((kind for of, kind in _KINDS if issubclass(python_type, of)), "")


def infer_type(name: str, values: Sequence[Any]) -> str:
    present = [value for value in values if value is not None]
    found = set(map(_kind_of, set(map(type, present))))
    if found in ({"int", "float"}, {"int", "decimal"}):
        found.remove("int")
    if "" in found or len(found) > 1:
        types = sorted({type(value).__name__ for value in present})
        raise ArgumentError(f'column "{name}" cannot hold values of type {" and ".join(types)}')
    kind = found.pop() if found else "null"
    if kind == "list":
        return f"list({infer_type(name, [item for value in present for item in value])})"
    if kind == "decimal":
        return f"decimal(38,{max(len(f'{decimal.Decimal(value):f}'.partition('.')[2]) for value in present)})"
    unit = "ns" if kind in ("timestamp", "time", "duration") and any(map(nanos_of, present)) else "us"
    if kind == "timestamp" and present[0].tzinfo:
        return f"timestamp({unit}, {zone_name(present[0])})"
    return kind if unit == "us" else f"{kind}(ns)"


def _temporal_writer(form: str) -> Callable[[Any], int]:
    def length(value: Any) -> dt.timedelta:
        if form[1] == "t":
            value = dt.datetime.combine(_EPOCH, value)
        elif form[1] == "d" and not isinstance(value, dt.datetime):
            value = dt.datetime.combine(value, dt.time())
        since: dt.timedelta = value if form[1] == "D" else value - (_UTC_EPOCH if form[4:] else _EPOCH)
        return since

    unit = 86400 * 10**9 if form == "tdD" else _UNIT_NANOS[form[2]]

    def write(value: Any) -> int:
        if isinstance(value, numbers.Integral):
            count, rest = int(value), 0
        else:
            count, rest = divmod(length(value) // _MICROSECOND * 1000 + nanos_of(value), unit)
        if rest or (form[1] == "t" and not 0 <= count * unit < 86400 * 10**9):
            raise ValueError
        return count

    return write


def _decimal_bytes(form: str, value: Any) -> bytes:
    precision, scale = map(int, form[2:].split(","))
    scaled = int(_EXACT.to_integral_exact(_EXACT.scaleb(decimal.Decimal(str(value)), scale)))
    if abs(scaled) >= 10**precision:
        raise ValueError
    return scaled.to_bytes(16, "little", signed=True)


def _pack_bits(flags: Sequence[bool]) -> bytes:
    digits = "".join(["1" if flag else "0" for flag in reversed(flags)])
    return int(digits or "0", 2).to_bytes(len(flags) // 8 + 1, "little")


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError


def _buffers(form: str, values: Sequence[Any]) -> list[bytes]:
    """All but the mask. It raises one of _MISFITS for a value that the type would not keep."""
    if form == "b":
        _require(all(value in (None, True, False) for value in values))
        return [_pack_bits(values)]
    if form in ("u", "z", "+l"):
        if form == "u":
            values = _each(str.encode, values)
        _require(set(map(type, values)) <= {type(None), *((list, tuple) if form == "+l" else (bytes, bytearray))})
        ends = accumulate((len(value) if value else 0 for value in values), initial=0)
        offsets = struct.pack(f"{len(values) + 1}i", *ends)
        return [offsets] if form == "+l" else [offsets, b"".join(filter(None, values))]
    if form[0] == "d":
        return [b"".join(_decimal_bytes(form, 0 if value is None else value) for value in values)]
    if form[0] == "w":
        _require(all(value is None or len(value) == int(form[2:]) for value in values))
        return [b"".join(value or bytes(int(form[2:])) for value in values)]
    if form[0] == "t":
        values = _each(_temporal_writer(form), values)
    elif form in "efg" and set(map(type, values)) - {float, type(None)}:
        _require(all(float(value) == operator.index(value) for value in values if isinstance(value, numbers.Integral)))
    return [struct.pack(f"{len(values)}{_struct_code(form)}", *[0 if value is None else value for value in values])]


def pointers_to(kind: Any, structs: Sequence[Any]) -> Any:
    return (ctypes.POINTER(kind) * len(structs))(*map(ctypes.pointer, structs))


def _write(layout: Layout, values: Sequence[Any]) -> ArrowArray:
    valid = [value is not None for value in values]
    array = ArrowArray(length=len(values), null_count=valid.count(False))
    if layout.format == "n":
        _require(not any(valid))
        return array
    buffers = [_pack_bits(valid) if array.null_count else None, *_buffers(layout.format, values)]
    # ctypes keeps alive whatever is stored in a struct.
    array.buffers = ctypes.cast((ctypes.c_char_p * len(buffers))(*buffers), ctypes.POINTER(ctypes.c_void_p))
    array.n_buffers = len(buffers)
    if layout.item:
        items = _write(layout.item, [item for value in values if value for item in value])
        array.children, array.n_children = pointers_to(ArrowArray, [items]), 1
    return array


def write_column(name: str, kind: str, layout: Layout, values: Sequence[Any]) -> ArrowArray:
    try:
        return _write(layout, values)
    except _MISFITS:
        pass
    for value in values:
        try:
            _write(layout, [value])
        except _MISFITS:
            raise ArgumentError(f'{value!r:.80} does not fit column "{name}" of type {kind}') from None
    raise ArgumentError(f'column "{name}" has over 2 GiB of text in a few rows')
