"""The types that Spillway and Polars share."""

import re
from typing import Any

from .errors import ArgumentError

_SIZES = (8, 16, 32, 64)
_PLAIN = {
    **{f"Int{bits}": f"int{bits}" for bits in _SIZES},
    **{f"UInt{bits}": f"uint{bits}" for bits in _SIZES},
    **{f"Float{bits}": f"float{bits}" for bits in _SIZES[1:]},
    **{"Boolean": "bool", "String": "str", "Binary": "binary", "Date": "date", "Time": "time(ns)"},
}
_SYNONYMS = {"int": "int64", "float": "float64", "string": "str", "time": "time(ns)", "time(us)": "time(ns)"}
_UNITS = {"Milliseconds": "ms", "Microseconds": "us", "Nanoseconds": "ns"}


def type_from_polars(form: Any) -> str:
    """From a type's JSON form."""
    match form:
        case {"Literal": inner}:
            return type_from_polars(inner)
        case str() if form in _PLAIN:
            return _PLAIN[form]
        case {"Datetime": [unit, zone]}:
            return f"timestamp({_UNITS[unit]}{', ' + zone['inner'] if zone else ''})"
        case {"Duration": unit}:
            return f"duration({_UNITS[unit]})"
        case {"Decimal": [precision, scale]}:
            return f"decimal({precision or 38},{scale})"
        case {"List": item}:
            return f"list({type_from_polars(item)})"
    raise ArgumentError(f"Spillway lacks Polars' type {next(iter(form)) if isinstance(form, dict) else form}")


def type_to_polars(text: str) -> Any:
    import polars as pl

    for theirs, ours in _PLAIN.items():
        if ours == _SYNONYMS.get(text, text):
            return getattr(pl, theirs)
    match re.findall(r"[^\s(),]+", text):
        case ["list", *_]:
            return pl.List(type_to_polars(text[text.index("(") + 1 : -1]))
        case ["decimal", precision, *scale]:
            return pl.Decimal(int(precision), int(scale[0]) if scale else 0)
        case ["timestamp", *details] if details[:1] != ["s"]:
            return pl.Datetime(*details)
        case ["duration", *details] if details != ["s"]:
            return pl.Duration(*details)
    raise ArgumentError(f"Polars lacks the type {text}")
