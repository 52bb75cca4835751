"""A plan as Python holds it: a graph of calls by name. The engine gives it a meaning when it runs."""

from __future__ import annotations

import datetime as dt
import decimal
import numbers
import os
from collections.abc import Callable, Mapping, Sequence, Set
from typing import TYPE_CHECKING, TypeAlias

from .errors import ArgumentError

if TYPE_CHECKING:
    from ._query import Query

Term: TypeAlias = "Node | bool | int | float | str | None"

LIST, TUPLE, DICT = "[]", "()", "{}"
_NESTING_MAX = 200


class Node:
    """A call, or a list, tuple or dict. With `make`, it is a part that has no name in the function table."""

    __slots__ = ("args", "keywords", "make", "name")

    def __init__(
        self,
        name: str,
        *args: Term,
        keywords: Mapping[str, Term] | None = None,
        make: Callable[..., int] | None = None,
    ) -> None:
        self.name, self.args, self.keywords = name, args, keywords or {}
        self.make: Callable[[Query, Sequence[int]], int] | None = make

    def items(self) -> tuple[Term, ...]:
        return (*self.args, *self.keywords.values())

    def __repr__(self) -> str:
        items = [*map(repr, self.args), *(f"{name}={value!r}" for name, value in self.keywords.items())]
        if self.name == DICT:
            items = [f"{key}: {value}" for key, value in zip(items[::2], items[1::2], strict=True)]
        opening, closing = tuple(self.name) if self.name in (LIST, TUPLE, DICT) else (self.name + "(", ")")
        return opening + ", ".join(items) + closing


class Described:
    """Whatever stands for a node: an expression, a frame or groups."""

    __slots__ = ("_node",)

    def __init__(self, node: Node) -> None:
        self._node = node


def plain(text: str) -> str:
    """Text in which the engine finds no ${parameter}."""
    return text.replace("${", "$${")


def zone_name(value: dt.datetime) -> str:
    return getattr(value.tzinfo, "key", None) or "UTC"


def nanos_of(value: object) -> int:
    """What a time has past its microseconds, if it is ours or that of pandas."""
    return int(getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0))


def _temporal(value: dt.date | dt.time | dt.timedelta) -> Node:
    nanos = nanos_of(value)
    unit = "ns" if nanos else "us"
    if isinstance(value, dt.timedelta):
        micros = value // dt.timedelta(microseconds=1)
        return Node("cast", micros * 1000 + nanos if nanos else micros, f"duration({unit})")
    digits = f"{nanos:03}" if nanos else ""
    if isinstance(value, dt.time):
        return Node("lit", value.isoformat("microseconds") + digits, f"time({unit})")
    if not isinstance(value, dt.datetime):
        return Node("date", value.year, value.month, value.day)
    clock = value.astimezone(dt.timezone.utc) if value.tzinfo else value
    text = clock.replace(tzinfo=None).isoformat(timespec="microseconds") + digits
    if value.tzinfo:
        return Node("lit", text + "Z", f"timestamp({unit}, {zone_name(value)})")
    return Node("lit", text, f"timestamp({unit})")


def _decimal(value: decimal.Decimal) -> Node:
    whole, _, fraction = f"{value:f}".lstrip("-").partition(".")
    return Node("lit", f"{value:f}", f"decimal({max(len(whole.lstrip('0')) + len(fraction), 1)},{len(fraction)})")


def term_of(value: object, where: str, depth: int = 0) -> Term:
    """Freezes an argument. `where` names it in errors."""
    if value is None or isinstance(value, bool | float | str):
        return value
    if isinstance(value, Described):
        return value._node
    if isinstance(value, numbers.Integral):
        if abs(int(value)) >= 10**38:
            raise ArgumentError(f"{where} has more than 38 digits; give it as a float")
        return int(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, dt.date | dt.time | dt.timedelta):
        return _temporal(value)
    if isinstance(value, decimal.Decimal):
        return _decimal(value)
    if isinstance(value, bytes) and value.isascii():
        return Node("lit", plain(value.decode()), "binary")
    if depth == _NESTING_MAX:
        raise ArgumentError(f"{where} is nested too deep")
    if isinstance(value, Mapping):
        return Node(DICT, *(term_of(item, where, depth + 1) for pair in value.items() for item in pair))
    if isinstance(value, list | tuple | range | Set):
        # A set has another order in each process, and the same plan must give the same bytes.
        items = sorted(value, key=repr) if isinstance(value, Set) else value
        return Node(TUPLE if isinstance(value, tuple) else LIST, *(term_of(item, where, depth + 1) for item in items))
    return _foreign(value, where, depth)


def is_numpy_time(value: object) -> bool:
    """NumPy would list it as a bare int."""
    return type(value).__module__ == "numpy" and getattr(getattr(value, "dtype", None), "kind", "") in ("M", "m")


def _foreign(value: object, where: str, depth: int) -> Term:
    if isinstance(value, type) and value in (bool, int, float, str):
        return value.__name__
    kind = type(value)
    package = kind.__module__.partition(".")[0]
    if package == "polars" and hasattr(value, "meta"):
        from ._from_polars import from_polars

        return from_polars(value)
    if is_numpy_time(value):
        raise ArgumentError(f"{where} is a time of NumPy; give a datetime or a timedelta")
    for method in ("to_list", "to_pylist", "tolist"):
        if hasattr(kind, method):
            return term_of(getattr(value, method)(), where, depth + 1)
    if hasattr(kind, "__arrow_c_stream__"):
        from .dataframe import DataFrame

        return DataFrame(value).lazy()._node
    raise ArgumentError(f"{where} cannot be {'bytes outside ASCII' if kind is bytes else 'of type ' + kind.__name__}")
