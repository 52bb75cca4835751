"""Makes the Polars expression that gives the same values as one of ours."""

from __future__ import annotations

import datetime as dt
import math
import operator
import re
from collections.abc import Callable
from typing import Any

import polars as pl

from ._node import DICT, LIST, TUPLE, Node, Term
from ._polars_types import type_to_polars
from ._table import TABLE, signature_of
from .errors import ArgumentError

_NANOS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}
_NANOS |= {unit: seconds * 10**9 for unit, seconds in {"m": 60, "h": 3600, "d": 86400, "w": 604800}.items()}


def _expr(value: Any) -> Any:
    return value if isinstance(value, pl.Expr) else pl.lit(value)


def _all(values: Any) -> list[Any]:
    return [_expr(item) for value in values for item in (value if isinstance(value, list) else [value])]


def _lit(value: Any, kind: str | None) -> Any:
    if kind is None:
        return _expr(value)
    theirs = type_to_polars(kind)
    if isinstance(value, str) and theirs == pl.Datetime:
        return pl.lit(
            pl.Series([value]).str.to_datetime(time_unit=theirs.time_unit, time_zone=theirs.time_zone)
        ).first()
    if isinstance(value, str) and theirs == pl.Time:
        return pl.lit(value).str.to_time("%H:%M:%S%.f")
    return _expr(value).cast(theirs)


def _duration(text: str) -> Any:
    parts = re.findall(r"(\d+)([a-z]+)", text)
    if not re.fullmatch(r"-?(\d+[a-z]+)+", text) or any(unit not in _NANOS for _, unit in parts):
        raise ArgumentError(f'"{text}" is no duration of a fixed length')
    nanos = sum(int(count) * _NANOS[unit] for count, unit in parts) * (-1 if text[0] == "-" else 1)
    return pl.lit(nanos).cast(pl.Duration("ns")) if nanos % 1000 else dt.timedelta(microseconds=nanos // 1000)


def _rolling(name: str) -> Callable[..., Any]:
    def make(x: Any, size: Any, by: Any, least: int | None) -> Any:
        if by is None:
            return getattr(x, name)(size, min_samples=least)
        return getattr(x, f"{name}_by")(by, size, min_samples=least or 1)

    return make


def _recode(x: Any, mapping: dict[Any, Any], default: Any) -> Any:
    if default is None and {type(key) for key in mapping} >= {type(value) for value in mapping.values()}:
        return x.replace(mapping)
    return x.replace_strict(mapping, default=default)


def _strptime(x: Any, spelling: str, kind: str | None, strict: bool) -> Any:
    if kind is None:
        raise ArgumentError("Polars needs the `type` of strptime")
    return x.str.strptime(type_to_polars(kind), spelling, strict=strict)


def _binary(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda x, y: function(x, _expr(y))


def _method(path: str) -> Callable[..., Any]:
    return lambda x, *args: operator.attrgetter(path)(x)(*args)


_SAME_NAME = """alias is_null is_not_null is_nan abs floor ceil sqrt exp pow count mean min max first last std var
    median any all implode cum_sum shift diff forward_fill not_ neg""".split()

# Each takes all arguments of the signature. The first is an expression, unless the function is a value.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _method(name) for name in _SAME_NAME},
    **{name: _method(f"dt.{name}") for name in "year month day weekday hour minute second".split()},
    **{name: _method(f"dt.{name}") for name in "truncate offset_by strftime convert_time_zone".split()},
    **{f"str_{name}": _method(f"str.{name}") for name in "slice starts_with ends_with extract split".split()},
    **{
        name: _binary(getattr(operator, name)) for name in "add sub mul floordiv mod eq ne lt le gt ge and_ or_".split()
    },
    **{name: _rolling(name) for name in ("rolling_sum", "rolling_mean", "rolling_std")},
    "col": pl.col,
    "lit": _lit,
    "date": dt.date,
    "datetime": dt.datetime,
    "time": dt.time,
    "duration": _duration,
    "float": float,
    "div": _binary(operator.truediv),
    "eq_missing": _binary(pl.Expr.eq_missing),
    "fill_null": _binary(pl.Expr.fill_null),
    "is_between": lambda x, low, high, closed: x.is_between(_expr(low), _expr(high), closed),
    "is_in": _method("is_in"),
    "if_else": lambda condition, then, otherwise: pl.when(condition).then(_expr(then)).otherwise(_expr(otherwise)),
    "coalesce": lambda *values: pl.coalesce(_all(values)),
    "min_horizontal": lambda *values: pl.min_horizontal(_all(values)),
    "max_horizontal": lambda *values: pl.max_horizontal(_all(values)),
    "cast": lambda x, kind, strict: x.cast(type_to_polars(kind), strict=strict),
    "recode": _recode,
    "round": lambda x, decimals: x.round(decimals, mode="half_away_from_zero"),
    "log": lambda x, base: x.log(math.e if base is None else base),
    "str_len": _method("str.len_chars"),
    "str_strip": _method("str.strip_chars"),
    "str_lower": _method("str.to_lowercase"),
    "str_upper": _method("str.to_uppercase"),
    "str_contains": lambda x, pattern, regex: x.str.contains(pattern, literal=not regex),
    "str_replace": lambda x, pattern, value, regex, every: (x.str.replace_all if every else x.str.replace)(
        pattern, value, literal=not regex
    ),
    "concat_str": lambda parts, separator: pl.concat_str(_all([parts]), separator=separator),
    "list_len": _method("list.len"),
    "list_get": lambda x, index: x.list.get(index, null_on_oob=True),
    "strptime": _strptime,
    "sum": lambda x: pl.when(x.count() > 0).then(x.sum()),  # With no values, ours is null.
    "len": lambda x: pl.len() if x is None else x.len(),
    "n_unique": lambda x: x.n_unique() - x.is_null().any().cast(pl.UInt32),
    "quantile": lambda x, quantile: x.quantile(quantile, "linear"),
    "corr": pl.corr,
    "rank": lambda x, descending: x.rank("min", descending=descending),
    "row_number": lambda _: pl.int_range(1, pl.len() + 1),
    "over": lambda x, keys, order_by, descending: x.over(
        keys if isinstance(keys, pl.Expr) else keys or pl.lit(1),
        order_by=order_by,
        descending=descending,
        nulls_last=descending,
    ),
}


def _value(term: Term) -> Any:
    if isinstance(term, str):
        if re.search(r"(?<!\$)\$\{", term):
            raise ArgumentError(f'Polars lacks parameters, as in "{term}"')
        return term.replace("$${", "${")
    if not isinstance(term, Node):
        return term
    args = [_value(item) for item in term.args]
    if term.name in (LIST, TUPLE, DICT):
        return dict(zip(args[::2], args[1::2], strict=True)) if term.name == DICT else args
    if term.name not in _FUNCTIONS:
        raise ArgumentError(f"Polars lacks `{term.name}`")
    bound = signature_of(term.name).bind(*args, **{name: _value(item) for name, item in term.keywords.items()})
    bound.apply_defaults()
    first, *rest = bound.args
    if term.name == "rank" and first is None:
        raise ArgumentError("Polars lacks `rank` without a value")
    stays = TABLE[term.name]["section"] == "Values" and term.name not in ("alias", "over")
    stays = stays or isinstance(first, list) or (first is None and term.name == "len")
    return _FUNCTIONS[term.name](first if stays else _expr(first), *rest)


def to_polars(node: Node) -> pl.Expr:
    result: pl.Expr = _expr(_value(node))
    return result
